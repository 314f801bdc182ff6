"""State for each UE or cell."""

import numpy as np
from numpy.typing import ArrayLike

from e2proto.arrays import Ids
from e2proto.tables import Array
from ric.sdk.tables import find


class PerId:
    """One value for each id, kept in line with the rows of reports as ids come and go.

    `initial`, a number or an array, is the value of an id not seen before, and gives the type.
    """

    def __init__(self, initial: ArrayLike) -> None:
        self._initial = np.asarray(initial)
        self._ids: Ids = np.empty(0, np.int64)
        self._values: Array = np.empty((0, *self._initial.shape), self._initial.dtype)

    def align(self, ids: Ids) -> Array:
        """The values in the order of `ids`, to change in place. Any other id is forgotten."""
        ids = np.asarray(ids)
        # Handlers call this many times in a step, and for 100 ids np.array_equal takes ten times as long.
        if ids.tobytes() != self._ids.tobytes():
            rows, found = find(self._ids, ids)
            values = np.full((len(ids), *self._initial.shape), self._initial)
            values[found] = self._values[rows[found]]
            self._ids = ids.copy()
            self._values = values
        return self._values

    def put(self, ids: Ids, value: ArrayLike) -> None:
        """Sets the values of those ids, where they are known: one for all, or one for each."""
        rows, found = find(self._ids, ids)
        values = np.empty((len(ids), *self._initial.shape), self._initial.dtype)
        values[...] = value
        self._values[rows[found]] = values[found]
