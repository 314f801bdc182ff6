"""Keeps arrays in line with a sorted list of ids, as ids come and go."""

from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from e2proto.arrays import Flags, Ids, Indexes

_Value = TypeVar("_Value", bound=np.generic)


def same_ids(before: Ids, after: Ids) -> bool:
    # Mostly they are one object, and this is asked several times in each step.
    return before is after or (len(before) == len(after) and np.array_equal(before, after))


def find_sorted(known: Ids, ids: Ids) -> tuple[Indexes, Flags]:
    """The row of each id in a sorted list, and whether it is there at all. If not, the row is any."""
    if not len(known):
        return np.zeros(len(ids), np.intp), np.zeros(len(ids), bool)
    rows = np.minimum(known.searchsorted(ids), len(known) - 1)
    return rows, known[rows] == ids


class Turnover:
    """The change from one sorted list of ids to another."""

    def __init__(self, before: Ids, after: Ids) -> None:
        self._rows_before, self._has_stayed = find_sorted(before, after)
        self._count_before = len(before)
        self.arrived: Indexes = (~self._has_stayed).nonzero()[0]
        """Rows of the list after."""

    @property
    def left(self) -> Indexes:
        """Rows of the list before."""
        has_stayed = np.zeros(self._count_before, bool)
        has_stayed[self._rows_before[self._has_stayed]] = True
        return (~has_stayed).nonzero()[0]

    def carry(self, values: NDArray[_Value], fill: float) -> NDArray[_Value]:
        """A copy with a row for each id of the list after, and `fill` in the rows that arrived."""
        if not len(values):
            return np.full((len(self._rows_before), *values.shape[1:]), fill, values.dtype)
        carried = values[self._rows_before]
        if len(self.arrived):
            carried[self.arrived] = fill
        return carried
