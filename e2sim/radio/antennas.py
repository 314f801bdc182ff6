"""A sector's antenna by TR 38.901 clause 7.3: a column of elements, whose beam is tilted electrically."""

import numpy as np

from e2proto.arrays import Positions, Values

# Table 7.3-1.
_ELEMENT_GAIN_DBI = 8
_BEAMWIDTH_DEG = 65
_MOST_ATTENUATION_DB = 30

_NULL = 1e-6  # Of the array's gain, in place of 0.


def depression(ways: Positions, drop_m: Values | float) -> Values:
    """Radians under the horizon, to UEs that are `ways` off and `drop_m` lower than the antenna."""
    return np.asarray(np.arctan2(drop_m, np.abs(ways)))


def element_gain_db(ways: Positions, drop_m: Values | float, azimuth_deg: float) -> Values:
    boresight = np.exp(1j * np.radians(90 - azimuth_deg))
    aside_deg = np.angle(ways / boresight, deg=True)
    down_deg = np.degrees(depression(ways, drop_m))
    attenuation_db = 12 * (aside_deg**2 + down_deg**2) / _BEAMWIDTH_DEG**2
    return np.asarray(_ELEMENT_GAIN_DBI - np.minimum(attenuation_db, _MOST_ATTENUATION_DB))


def array_gain_db(ways: Positions, drop_m: Values | float, tilt_deg: float, elements: int) -> Values:
    """Over one element's, for elements half a wavelength apart. It is `elements` times that along the beam."""
    half_turns = (np.sin(depression(ways, drop_m)) - np.sin(np.radians(tilt_deg))) / 2
    gain = elements * (np.sinc(elements * half_turns) / np.sinc(half_turns)) ** 2
    return np.asarray(10 * np.log10(np.maximum(gain, _NULL)))
