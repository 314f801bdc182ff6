"""Between decibels and ratios, in the precision of the argument."""

import math

import numpy as np

from e2proto.arrays import Values

_NEPERS_PER_DB = np.float32(math.log(10) / 10)


def to_linear(db: Values) -> Values:
    return np.asarray(np.exp(db * _NEPERS_PER_DB))


def to_db(linear: Values) -> Values:
    """NaN stays NaN, and no power at all is -200 dB."""
    return 10 * np.log10(np.maximum(linear, 1e-20))


def received_mw(power_dbm: Values) -> Values:
    """What is not heard at all is NaN in dBm, and 0 in mW."""
    return np.fmax(to_linear(power_dbm), 0)
