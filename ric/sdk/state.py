"""State for each UE or cell."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import numpy as np
from numpy.typing import ArrayLike

from e2proto.arrays import Ids
from e2proto.tables import Array
from ric.sdk.tables import find

# `align` is given bare ids, which cannot say that they come from a report that has only some of the UEs.
_present_ues: ContextVar[Ids | None] = ContextVar("present_ues", default=None)


@contextmanager
def remembering(ues: Ids) -> Iterator[None]:
    """Meanwhile no PerId forgets these ids."""
    token = _present_ues.set(ues)
    try:
        yield
    finally:
        _present_ues.reset(token)


class PerId:
    """One value for each id, kept in line with the rows of reports as ids come and go.

    `initial`, a number or an array, is the value of an id not seen before, and gives the type.
    """

    def __init__(self, initial: ArrayLike) -> None:
        self._initial = np.asarray(initial)
        self._ids: Ids = np.empty(0, np.int64)  # Those last aligned, and then any that are only silent.
        self._values: Array = np.empty((0, *self._initial.shape), self._initial.dtype)
        self._aligned_ids = b""

    def align(self, ids: Ids) -> Array:
        """The values in the order of `ids`, to change in place. Any other id is forgotten.

        In the handler of an event, UEs that are still in the network are not forgotten.
        """
        ids = np.asarray(ids)
        # Handlers call this many times in a step, and for 100 ids np.array_equal takes ten times as long.
        if ids.tobytes() != self._aligned_ids:
            kept = ids.copy()
            present = _present_ues.get()
            if present is not None:
                is_silent = np.isin(self._ids, present) & ~np.isin(self._ids, ids)
                kept = np.concatenate([ids, self._ids[is_silent]])
            rows, found = find(self._ids, kept)
            values = np.full((len(kept), *self._initial.shape), self._initial)
            values[found] = self._values[rows[found]]
            self._ids = kept
            self._values = values
            self._aligned_ids = ids.tobytes()
        return self._values[: len(ids)]

    def put(self, ids: Ids, value: ArrayLike) -> None:
        """Sets the values of those ids, where they are known: one for all, or one for each."""
        rows, found = find(self._ids, ids)
        values = np.empty((len(ids), *self._initial.shape), self._initial.dtype)
        values[...] = value
        self._values[rows[found]] = values[found]
