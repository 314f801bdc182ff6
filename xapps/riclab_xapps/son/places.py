"""Where cells serve, from what they report of their masts. A place is east + 1j * north, in metres."""

import numpy as np
from numpy.typing import NDArray

from ric.sdk import CellReport, Values

MEASUREMENTS = ["x_m", "y_m", "azimuth_deg"]
SAME_SITE_M = 20

Places = NDArray[np.complex128]


def masts(cells: CellReport) -> Places:
    return np.asarray(cells.x_m + 1j * cells.y_m, complex)


def boresights(cells: CellReport) -> Places:
    """One metre in the direction that each sector faces. NaN for an omnidirectional cell."""
    return np.asarray(np.exp(1j * np.radians(90 - cells.azimuth_deg)), complex)


def site_spacing_m(cells: CellReport) -> Values:
    """From each cell to the nearest sector of another site. NaN if there is none."""
    distance_m = np.abs(masts(cells)[:, None] - masts(cells))
    is_other_site = (distance_m > SAME_SITE_M) & np.isfinite(cells.azimuth_deg)
    return np.asarray(np.fmin.reduce(np.where(is_other_site, distance_m, np.nan), axis=1, initial=np.nan))


def centres(cells: CellReport) -> Places:
    """The middle of each cell's area. On a grid of hexagons, a sector's is a third of the way to the next site."""
    return np.asarray(masts(cells) + np.nan_to_num(boresights(cells) * site_spacing_m(cells) / 3))
