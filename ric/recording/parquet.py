"""A table's files. Each is complete when it appears."""

import io
from collections import defaultdict
from collections.abc import Sequence

import polars as pl

READ_ERRORS = (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError)


def as_parquet(rows: pl.DataFrame) -> bytes:
    file = io.BytesIO()
    rows.write_parquet(file)
    return file.getvalue()


def stacked(frames: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """The rows of all. A real network may change a column's type or width, or leave it out for a while."""
    shapes = defaultdict(set)
    for frame in frames:
        for name, dtype in zip(frame.columns, frame.dtypes, strict=True):
            if isinstance(dtype, pl.Array | pl.List):
                shapes[name].add(dtype.shape if isinstance(dtype, pl.Array) else None)
    ragged = {name for name, found in shapes.items() if len(found) > 1}
    if ragged:
        frames = [_with_lists(frame, ragged) for frame in frames]
    return pl.concat(frames, how="diagonal_relaxed")


def _with_lists(frame: pl.DataFrame, names: set[str]) -> pl.DataFrame:
    arrays = [column for column in frame.iter_columns() if column.name in names and column.dtype == pl.Array]
    return frame.with_columns(column.arr.to_list() for column in arrays)
