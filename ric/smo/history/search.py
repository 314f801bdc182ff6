"""Finds rows in a run's files, and opens only those that may have some."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import polars as pl

from e2proto.errors import InputError
from ric.recording.parquet import READ_ERRORS, stacked
from ric.smo.history.runs import Run
from ric.smo.history.streams import Part, Source, time_column
from ric.smo.history.thinning import thinned
from ric.smo.views import MOST_VALUES

_THIN_AT_VALUES = 4_000_000  # So memory stays small, however long the range.
_TRIES = 5


@dataclass(frozen=True)
class Match:
    """A row matches if one of these columns has one of these values."""

    columns: Sequence[str]
    values: Sequence[int] | Sequence[str]


@dataclass(frozen=True)
class Search:
    table: str
    from_ms: float = -math.inf
    to_ms: float = math.inf
    after: int = 0
    xapp: str | None = None
    matches: Sequence[Match] = ()
    columns: Sequence[str] | None = None
    limit: int | None = None
    last: int | None = None
    points: int | None = None


class _MergedAwayError(Exception):
    """A file has gone since the search began, and its rows may be in another now."""


def find(run: Run, search: Search) -> pl.DataFrame:
    """In the order of their numbers. A table that has never had a row has no columns either."""
    for _ in range(_TRIES - 1):
        try:
            return _find(run, search, skips_gone=False)
        except _MergedAwayError:
            continue
    return _find(run, search, skips_gone=True)


def known_columns(run: Run, table: str, wanted: Sequence[str]) -> list[str]:
    """Those of the newest rows, and of older ones as far as it takes to find all that are wanted."""
    known: dict[str, None] = {}
    for source in reversed(run.sources(table)):
        try:
            known |= dict.fromkeys(source.schema)
        except READ_ERRORS:
            continue
        if known.keys() >= set(wanted):
            break
    return list(known)


def _find(run: Run, search: Search, *, skips_gone: bool) -> pl.DataFrame:
    sources = [source for source in run.sources(search.table, search.xapp) if _may_have_rows(source, search)]
    if not sources:
        return _no_rows(run, search)
    span_ms = (
        max(search.from_ms, min(source.extent.from_ms for source in sources)),
        min(search.to_ms, max(source.extent.to_ms for source in sources)),
    )
    if search.limit:
        sources.sort(key=lambda source: source.extent.first)
    else:  # The newest files are the first to be merged away.
        sources.sort(key=lambda source: -source.extent.last)
    most_rows = search.limit or search.last
    frames: list[pl.DataFrame] = []
    values = 0
    for source in sources:
        if most_rows and sum(map(len, frames)) >= most_rows:
            frames = [_cut(frames, search)]
            if _is_beyond(source, frames[0], search):
                break
        rows = _read(source, search, skips_gone=skips_gone)
        if rows is None:
            continue
        frames.append(rows)
        values += _count_values(rows)
        if search.points and not most_rows and values > _THIN_AT_VALUES:
            frames = [thinned(_cut(frames, search), search.table, search.points, span_ms)]
            values = _count_values(frames[0])
            _check_size(values)
        elif not search.points and not most_rows:
            _check_size(values)
    if not frames:
        return _no_rows(run, search)
    rows = _cut(frames, search)
    if search.points and len(rows):
        if most_rows:
            times_ms = rows[time_column(search.table)]
            span_ms = (times_ms[0], times_ms[-1])
        rows = thinned(rows, search.table, search.points, span_ms)
    _check_size(_count_values(rows))
    return rows


def _no_rows(run: Run, search: Search) -> pl.DataFrame:
    """With the table's columns, so that a program can treat it like any other answer."""
    for source in reversed(run.sources(search.table)):
        with suppress(*READ_ERRORS):
            return pl.DataFrame(schema=source.schema)
    return pl.DataFrame()


def _may_have_rows(source: Source, search: Search) -> bool:
    extent = source.extent
    return extent.last > search.after and extent.to_ms >= search.from_ms and extent.from_ms <= search.to_ms


def _is_beyond(source: Source, found: pl.DataFrame, search: Search) -> bool:
    if search.limit:
        return bool(source.extent.first > found["number"][-1])
    return bool(source.extent.last < found["number"][0])


def _cut(frames: Sequence[pl.DataFrame], search: Search) -> pl.DataFrame:
    return _within_count(stacked(frames).lazy().sort("number"), search).collect()


def _within_count(rows: pl.LazyFrame, search: Search) -> pl.LazyFrame:
    if search.limit:
        return rows.head(search.limit)
    return rows.tail(search.last) if search.last else rows


def _read(source: Source, search: Search, *, skips_gone: bool) -> pl.DataFrame | None:
    try:
        present = source.schema
        time_ms = pl.col(time_column(search.table))
        conditions = [pl.col("number") > search.after, time_ms >= search.from_ms, time_ms <= search.to_ms]
        for match in search.matches:
            hits = [pl.col(name).is_in(match.values) for name in match.columns if name in present]
            if not hits or _lacks_controls(source, match):
                return None
            conditions.append(pl.any_horizontal(hits))
        columns = [name for name in search.columns or present if name in present]
        return _within_count(source.scan().filter(conditions).select(columns), search).collect()
    except READ_ERRORS:
        if isinstance(source, Part):
            source.is_suspect = True
            if not skips_gone and not source.path.exists():
                raise _MergedAwayError from None
        return None


def _lacks_controls(source: Source, match: Match) -> bool:
    return isinstance(source, Part) and list(match.columns) == ["control"] and source.controls.isdisjoint(match.values)


def _count_values(rows: pl.DataFrame) -> int:
    return len(rows) * sum(dtype.size if isinstance(dtype, pl.Array) else 1 for dtype in rows.dtypes)


def _check_size(values: int) -> None:
    if values > MOST_VALUES:
        raise InputError(
            f"the answer would have over {MOST_VALUES:,} values, which is the limit. Ask for less time, fewer ids or "
            "fewer `columns`; thin it with `points`; or take it in pages with `limit` and `after`."
        )
