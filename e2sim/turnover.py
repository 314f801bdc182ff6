"""Keeps arrays in line with a sorted list of ids, as ids come and go."""

from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from e2proto.arrays import Ids, Indexes

_Value = TypeVar("_Value", bound=np.generic)


def same_ids(before: Ids, after: Ids) -> bool:
    # Mostly they are one object, and this is asked several times in each step.
    return before is after or np.array_equal(before, after)


class Turnover:
    """The change from one sorted list of ids to another."""

    def __init__(self, before: Ids, after: Ids) -> None:
        self._rows_before = before.searchsorted(after)
        has_stayed = np.zeros(len(after), bool)
        if len(before):
            has_stayed = before.take(self._rows_before, mode="clip") == after
        has_left = np.ones(len(before), bool)
        has_left[self._rows_before[has_stayed]] = False
        self.left: Indexes = has_left.nonzero()[0]
        """Rows of the list before."""
        self.arrived: Indexes = (~has_stayed).nonzero()[0]
        """Rows of the list after."""

    def carry(self, values: NDArray[_Value], fill: float) -> NDArray[_Value]:
        """A copy with a row for each id of the list after, and `fill` in the rows that arrived."""
        if not len(values):
            return np.full((len(self._rows_before), *values.shape[1:]), fill, values.dtype)
        carried = values.take(self._rows_before, axis=0, mode="clip")
        carried[self.arrived] = fill
        return carried
