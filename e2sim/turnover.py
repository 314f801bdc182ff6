"""Keeps arrays in line with a sorted list of ids, as ids come and go."""

from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from e2proto.arrays import Ids, Indexes

_Value = TypeVar("_Value", bound=np.generic)


def same_ids(before: Ids, after: Ids) -> bool:
    # Mostly they are one object, and this is asked several times in each step.
    return before is after or (len(before) == len(after) and np.array_equal(before, after))


class Turnover:
    """The change from one sorted list of ids to another."""

    def __init__(self, before: Ids, after: Ids) -> None:
        # For a row that arrives this is any row, which is then overwritten.
        self._rows_before = np.minimum(before.searchsorted(after), len(before) - 1)
        has_stayed = before[self._rows_before] == after if len(before) else np.zeros(len(after), bool)
        self._has_stayed = has_stayed
        self._count_before = len(before)
        self.arrived: Indexes = (~has_stayed).nonzero()[0]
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
