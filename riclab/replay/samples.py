"""The rows of one table of a recording that hold at a time."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
import polars as pl

from e2proto import NO_CELL
from e2proto.arrays import Counts, Flags, Ids, Indexes, Values
from e2proto.tables import Array

_FILLERS = {"f": np.nan, "b": False, "i": NO_CELL}


def times_us(rows: pl.DataFrame) -> Counts:
    return (rows["time_ms"] * 1000).round().cast(pl.Int64).to_numpy()


class _Rows:
    """Those that are in memory, with each column converted when it is first used."""

    def __init__(self, frame: pl.DataFrame) -> None:
        self.frame = frame
        self.times_us = times_us(frame)
        self.ids: Ids = frame["id"].to_numpy()
        self._columns: dict[str, tuple[Array, Flags]] = {}

    def column(self, name: str) -> tuple[Array, Flags]:
        """Its values, and which rows have one. A log's row has none for what only another file measures."""
        if name not in self._columns:
            series = self.frame[name]
            is_given = series.is_not_null().to_numpy()
            given = series.drop_nulls().to_numpy()
            values = np.zeros((len(series), *given.shape[1:]), given.dtype)
            values[is_given] = given
            self._columns[name] = values, is_given
        return self._columns[name]


class Held:
    """One step's view of a table. The rows from `first_new` on have come since the step before."""

    def __init__(self, rows: _Rows, first: int, first_new: int, end: int, ids: Ids | None) -> None:
        self._rows = rows
        self._held = np.arange(first, end)
        self._new = np.arange(max(first_new, first), end)
        self._fixed_ids = ids

    @cached_property
    def ids(self) -> Ids:
        return np.unique(self._rows.ids[self._held]) if self._fixed_ids is None else self._fixed_ids

    def latest(self, name: str) -> Array:
        values, places = self._given(name, self._held)
        latest = np.full((len(self.ids), *values.shape[1:]), _FILLERS[values.dtype.kind], values.dtype)
        latest[places] = values  # Of several for one place, NumPy keeps the last.
        return latest

    def new_sum(self, name: str) -> Values:
        return self._new_totals(name)[0]

    def new_mean(self, name: str) -> Values:
        """NaN for a row with no new sample."""
        total, count = self._new_totals(name)
        return total / np.where(count > 0, count, np.nan)

    def _new_totals(self, name: str) -> tuple[Values, Values]:
        values, places = self._given(name, self._new)
        total = np.zeros((len(self.ids), *values.shape[1:]))
        count = np.zeros(total.shape)
        np.add.at(total, places, np.nan_to_num(values))
        np.add.at(count, places, ~np.isnan(values))
        return total, count

    def _given(self, name: str, rows: Indexes) -> tuple[Array, Indexes]:
        """The values that those rows have, and the place of each one's id."""
        values, is_given = self._rows.column(name)
        rows = rows[is_given[rows]]
        return values[rows], self.ids.searchsorted(self._rows.ids[rows])


class Samples:
    """It only goes forward, and keeps in memory about one of the table's files."""

    def __init__(self, parts: Iterator[pl.DataFrame], max_age_us: int, ids: Ids | None) -> None:
        """With `ids`, every step has those rows, sampled or not."""
        self._parts = parts
        self._max_age_us = max_age_us
        self._ids = ids
        self._rows = _Rows(next(parts, pl.DataFrame(schema={"time_ms": pl.Float64, "id": pl.Int64})))

    def at(self, before_us: int, now_us: int) -> Held:
        too_old_us = now_us - self._max_age_us
        while not len(self._rows.ids) or self._rows.times_us[-1] <= now_us:
            if (part := next(self._parts, None)) is None:
                break
            kept = self._rows.frame.slice(int(self._rows.times_us.searchsorted(too_old_us, "right")))
            self._rows = _Rows(pl.concat([kept, part]))
        first, first_new, end = self._rows.times_us.searchsorted([too_old_us, before_us, now_us], "right").tolist()
        return Held(self._rows, first, first_new, end, self._ids)
