"""Puts a log's rows in the order of time, with one row for each UE or cell at each time."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from e2proto import NO_CELL
from riclab.importing.neighbours import as_vectors
from riclab.importing.reading import FILE, TIME

_PART_ROWS = 50_000


class LoggedSamples:
    def __init__(self, frames: Sequence[pl.DataFrame]) -> None:
        self._rows = pl.concat(frames, how="diagonal", rechunk=False)
        keys = self._rows.select(TIME, "id", FILE).with_row_index("row").sort(TIME, "id", FILE, "row")
        is_replaced = pl.all_horizontal(pl.col(key) == pl.col(key).shift(-1) for key in (TIME, "id", FILE))
        keys = keys.with_columns(is_replaced=is_replaced.fill_null(False))
        self.replaced_rows: dict[int, int] = dict(keys.group_by(FILE).agg(pl.sum("is_replaced")).rows())
        """By file: the rows that a later one of that file follows, with the same time and id."""
        keys = keys.filter(~pl.col("is_replaced"))
        self._order = keys["row"]
        self.times_us = keys[TIME].to_numpy()

    def ids_in(self, *measurements: str) -> set[int]:
        columns = [name for name in self._rows.columns if name.partition(" ")[0] in measurements]
        return {id_ for name in columns for id_ in self._rows[name].drop_nulls().unique()} - {NO_CELL}

    def parts(self, start_us: int) -> Iterator[pl.DataFrame]:
        """The recording's rows. Only one part at a time is copied, so a large log is held just once."""
        starts = np.unique(self.times_us.searchsorted(self.times_us[::_PART_ROWS])).tolist()
        for start, end in zip(starts, [*starts[1:], len(self.times_us)], strict=True):
            rows = as_vectors(_joined(self._rows[self._order[start:end]].drop(FILE)))
            yield rows.select(((pl.col(TIME) - start_us) / 1000).alias("time_ms"), "id", pl.exclude(TIME, "id"))


def _joined(rows: pl.DataFrame) -> pl.DataFrame:
    """What several files say of one UE or cell at one time. The last value that is known counts."""
    if not rows.select(pl.struct(TIME, "id").is_duplicated().any()).item():
        return rows
    known = []
    for name, dtype in rows.drop(TIME, "id").schema.items():
        column = pl.col(name)
        is_known = column.is_not_nan() if dtype.is_float() else column.cast(pl.Int64) != NO_CELL
        known.append(column.filter(is_known).last().fill_null(column.drop_nulls().last()))
    return rows.group_by(TIME, "id", maintain_order=True).agg(known)
