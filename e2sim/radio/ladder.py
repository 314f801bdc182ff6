"""Searches a rising array. For thousands of keys, NumPy's binary search takes ten times as long as this."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from e2proto.arrays import Indexes, Values

_FEW_KEYS = 128  # Up to here, one call of NumPy is quicker than several.
_MOST_BUCKETS = 2**21


class Ladder:
    """Its rungs and all keys are 0 or more. It cuts their range into buckets of one rung at most."""

    def __init__(self, rungs: Values, *, counts_equal: bool) -> None:
        """With `counts_equal`, a rung that equals a key counts as under it."""
        self._rungs = rungs
        self._counts_equal = counts_equal

    def count_under(self, keys: Values) -> Indexes:
        """For each key, how many rungs are under it."""
        if len(keys) <= _FEW_KEYS or self._buckets is None:
            count: Indexes = self._rungs.searchsorted(keys, "right" if self._counts_equal else "left")
            return count
        buckets_per_unit, rungs_before = self._buckets
        bucket = (keys * buckets_per_unit).astype(np.intp)
        next_rung = self._rungs.take(rungs_before.take(bucket, mode="clip"), mode="clip")
        bucket += keys >= next_rung if self._counts_equal else keys > next_rung
        return rungs_before.take(bucket, mode="clip").astype(np.intp)

    @cached_property
    def _buckets(self) -> tuple[np.float64, NDArray[np.int32]] | None:
        """How many make a unit, and how many rungs lie before each. None if they would be too many."""
        gaps = np.diff(self._rungs)
        # A NumPy number, so that keys and rungs of any type find their buckets in the same precision.
        buckets_per_unit = 1.01 / np.float64(gaps.min(where=gaps > 0, initial=np.inf))
        if not 0 < self._rungs[-1] * buckets_per_unit < _MOST_BUCKETS:
            return None
        bucket_of_rung = (self._rungs * buckets_per_unit).astype(np.intp)
        buckets_up_to_rung = np.diff(bucket_of_rung, prepend=-1, append=bucket_of_rung[-1] + 1)
        return buckets_per_unit, np.arange(len(self._rungs) + 1, dtype=np.int32).repeat(buckets_up_to_rung)
