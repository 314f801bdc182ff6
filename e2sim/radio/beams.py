"""Adds the sectors' beams to gains, and keeps them in line with the cells' tilts."""

import numpy as np

from e2proto.arrays import Positions, Values
from e2sim.radio.antennas import array_gain_db
from e2sim.radio.cells import Cells, ways_from


class Beams:
    """For fixed points at known heights. `without_db` has their shape and then an axis of cells, and is not changed."""

    def __init__(self, cells: Cells, points: Positions, height_m: Values | float, without_db: Values) -> None:
        self._cells = cells
        self._points = points
        self._height_m = height_m
        self._without_db = without_db
        self._tilt_deg = np.full(len(cells), np.nan)
        self.gain_db = without_db.copy() if cells.is_sector.any() else without_db
        """Written to by `follow`."""
        self.follow()

    def follow(self) -> None:
        cells = self._cells
        for cell in np.flatnonzero(cells.is_sector & (cells.tilt_deg != self._tilt_deg)).tolist():
            ways = ways_from(cells.position[cell], self._points, cells.wrap)
            drop_m = cells.height_m[cell] - self._height_m
            beam_db = array_gain_db(ways, drop_m, cells.tilt_deg[cell], cells.elements)
            self.gain_db[..., cell] = self._without_db[..., cell] + beam_db
        self._tilt_deg = cells.tilt_deg
