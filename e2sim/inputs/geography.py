"""From longitude and latitude to metres. A place on the Earth is the complex number lon + i lat, in degrees."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from e2proto.arrays import Positions, Values

Places = NDArray[np.complex128]

LON_LAT_ALIASES = {"longitude": "lon", "lng": "lon", "long": "lon", "latitude": "lat"}
_MEAN_RADIUS_M = 6_371_008.8
_EQUATOR_RADIUS_M = 6_378_137.0  # This and the next are WGS 84's.
_ECCENTRICITY_SQUARED = 6.694_379_990_14e-3


class Anchor(NamedTuple):
    """Ties a plane to the Earth: it touches at `place`, which is at `position` on it."""

    place: complex
    position: complex = 0j


def are_on_earth(places: Places) -> bool:
    return bool((np.abs(places.real) <= 180).all() and (np.abs(places.imag) <= 90).all())


def middle(places: Places) -> complex:
    # Medians that are among the values, since the mean of 179 and -179 is on the other side of the Earth.
    return complex(np.quantile(places.real, 0.5, method="lower"), np.quantile(places.imag, 0.5, method="lower"))


def great_circle_m(a: Places | complex, b: Places | complex) -> Values:
    """The haversine formula."""
    step = (b - a) * np.pi / 180
    cosines = np.cos(np.radians(a.imag)) * np.cos(np.radians(b.imag))
    haversine = np.sin(step.imag / 2) ** 2 + cosines * np.sin(step.real / 2) ** 2
    return np.asarray(2 * _MEAN_RADIUS_M * np.arcsin(np.sqrt(np.minimum(haversine, 1))))


def project(places: Places, anchor: Anchor) -> Positions:
    """Metres east and north on the plane that touches the ellipsoid. Within 250 km, lengths are right to 0.1%."""
    from_axis_m, from_equator_m = _on_meridian(places.imag)
    anchor_from_axis_m, anchor_from_equator_m = _on_meridian(anchor.place.imag)
    turn = np.radians(places.real - anchor.place.real)
    latitude = np.radians(anchor.place.imag)
    east_m = from_axis_m * np.sin(turn)
    outwards_m = from_axis_m * np.cos(turn) - anchor_from_axis_m
    north_m = (from_equator_m - anchor_from_equator_m) * np.cos(latitude) - outwards_m * np.sin(latitude)
    return np.asarray(east_m + 1j * north_m + anchor.position)


def _on_meridian(latitude_deg: Values | float) -> tuple[Values, Values]:
    """The distances from the Earth's axis and from the equator's plane."""
    latitude = np.radians(latitude_deg)
    normal_m = _EQUATOR_RADIUS_M / np.sqrt(1 - _ECCENTRICITY_SQUARED * np.sin(latitude) ** 2)
    return normal_m * np.cos(latitude), normal_m * (1 - _ECCENTRICITY_SQUARED) * np.sin(latitude)
