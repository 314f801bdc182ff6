"""The path gain from every cell to every point of an area."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from e2proto.arrays import Flags, Ids, Indexes, Positions, Values

_EDGE_DB = 3


class Pixels(NamedTuple):
    """Where positions lie on a map. A pixel is the square between four of its points."""

    number: Indexes
    """That of the pixel's lower left point."""
    across: Values
    """From 0 at its left to 1 at its right."""
    up: Values

    def weights(self) -> Values:
        """(positions, 4): those of the corners, for bilinear interpolation."""
        left = 1 - self.across
        low = 1 - self.up
        return np.column_stack([left * low, self.across * low, left * self.up, self.across * self.up])


@dataclass(frozen=True)
class GainMap:
    """A grid of points, `resolution_m` apart, that starts at the origin."""

    cell_ids: Ids
    cell_positions: Positions
    resolution_m: float
    gain_db: Values
    """(rows along y, columns along x, cells)"""
    outdoors: Flags
    """(rows, columns)"""
    buildings: tuple[Positions, ...] = ()
    """The corners of each, for pictures."""

    @property
    def corner(self) -> complex:
        rows, columns = self.outdoors.shape
        return complex(columns - 1, rows - 1) * self.resolution_m

    def gains_db(self, positions: Positions) -> Values:
        """Bilinear interpolation. The result has the shape of `positions`, and then an axis of cells."""
        pixels = self.pixels(positions)
        lower_left, lower_right, upper_left, upper_right = self.corners_db(pixels.number)
        # Broadcasting along so short an axis is slow.
        across = pixels.across[..., None].repeat(len(self.cell_ids), axis=-1)
        below = _blend(lower_left, lower_right, across)
        above = _blend(upper_left, upper_right, across)
        return _blend(below, above, pixels.up[..., None].repeat(len(self.cell_ids), axis=-1))

    def pixels(self, positions: Positions) -> Pixels:
        rows, columns = self.outdoors.shape
        x = positions.real / self.resolution_m
        y = positions.imag / self.resolution_m
        column = x.astype(int).clip(0, columns - 2)
        row = y.astype(int).clip(0, rows - 2)
        return Pixels(row * columns + column, (x - column).astype(np.float32), (y - row).astype(np.float32))

    def corners_db(self, pixels: Indexes) -> list[Values]:
        """Lower left, lower right, upper left and upper right. Each has the shape of `pixels`, and an axis of cells."""
        _, columns, cells = self.gain_db.shape
        points = self.gain_db.reshape(-1, cells)
        return [points[offset:].take(pixels, axis=0) for offset in (0, 1, columns, columns + 1)]

    def is_outdoors(self, positions: Positions) -> Flags:
        """False in a building, and off the map."""
        rows, columns = self.outdoors.shape
        x = positions.real / self.resolution_m
        y = positions.imag / self.resolution_m
        is_on_map = (np.minimum(x, y) >= 0) & (x <= columns - 1) & (y <= rows - 1)
        nearest_point = (np.rint(y) * columns + np.rint(x)).astype(int)
        return np.asarray(is_on_map & self.outdoors.take(nearest_point, mode="clip"))

    def all_points(self) -> Positions:
        """(rows, columns)"""
        return self._points(np.ones_like(self.outdoors)).reshape(self.outdoors.shape)

    def outdoor_points(self) -> Positions:
        return self._points(self.outdoors)

    def wall_points(self) -> Positions:
        """Outdoor points next to a building; all of them, if there are none."""
        is_built = np.pad(~self.outdoors, 1)
        is_next = is_built[2:, 1:-1] | is_built[:-2, 1:-1] | is_built[1:-1, 2:] | is_built[1:-1, :-2]
        is_next &= self.outdoors
        return self._points(is_next if is_next.any() else self.outdoors)

    @cached_property
    def edge_points(self) -> Positions:
        """Outdoor points where the two strongest cells are about equal; all of them, if there are none."""
        is_edge = np.zeros_like(self.outdoors)
        if len(self.cell_ids) > 1:
            for row, gains_db in enumerate(self.gain_db):  # By rows, so as not to copy the whole map.
                best_two_db = np.partition(gains_db, -2)[:, -2:]
                is_edge[row] = np.ptp(best_two_db, axis=1) < _EDGE_DB
        is_edge &= self.outdoors
        return self._points(is_edge if is_edge.any() else self.outdoors)

    def _points(self, chosen: Flags) -> Positions:
        row, column = np.nonzero(chosen)
        return np.asarray((column + 1j * row) * self.resolution_m)


def _blend(start: Values, end: Values, weight: Values) -> Values:
    """Overwrites `end`: these arrays are the emulator's largest."""
    end -= start
    end *= weight
    end += start
    return end


def megabytes_to_make(shape: Sequence[int], cells: int) -> float:
    """Making one cell's layer takes about as much memory again as 40 finished ones."""
    return math.prod(shape) * (cells + 40) * 4 / 2**20
