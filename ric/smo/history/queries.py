"""History as the API gives it: times in seconds, and filters by what they mean."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import polars as pl

from e2proto.errors import InputError, listing, unknown
from e2proto.v1 import e2_pb2 as e2
from ric.recording import REPORT_TABLES
from ric.recording.parquet import stacked
from ric.recording.reports import columns_frame, report_columns
from ric.smo.history.answers import about
from ric.smo.history.runs import ANSWERED, Run
from ric.smo.history.search import Match, Search, find, known_columns
from ric.smo.history.streams import Part, time_column
from ric.smo.views import (
    HISTORY_TABLES,
    HISTORY_TIMES,
    AnsweredView,
    AuditEntry,
    AuditQuery,
    HistoryQuery,
    RunView,
    SpanView,
)

_CELLS_OF_CONTROL = ("cell", "other_cell")
# By table: each filter that it takes, with the columns in which that looks.
_FILTERS: dict[str, dict[str, tuple[str, ...]]] = {
    "kpis": {},
    "ues": {"id": ("id",), "ue": ("id",), "cell": ("serving_cell",), "slice": ("slice",)},
    "cells": {"id": ("id",), "cell": ("id",)},
    "slices": {"id": ("id",), "cell": ("cell",), "slice": ("slice",)},
    "controls": {
        "id": ("ue", *_CELLS_OF_CONTROL, "from_cell"),
        "ue": ("ue",),
        "cell": (*_CELLS_OF_CONTROL, "from_cell"),
        "xapp": ("xapp",),
        "control": ("control",),
        "outcome": ("outcome",),
    },
    "events": {"event": ("event",)},
}
_ALL_FILTERS = {name for filters in _FILTERS.values() for name in filters}
_NEAR_MS = 120_000  # Twice the longest period.


def rows_of(run: Run, table: str, query: HistoryQuery) -> pl.DataFrame:
    """In the order of time."""
    search = Search(
        table,
        from_ms=_in_ms(query.from_s, float("-inf")),
        to_ms=_in_ms(query.to_s, float("inf")),
        after=query.after,
        xapp=query.xapp[0] if len(query.xapp) == 1 else None,
        matches=list(_matches(table, query)),
        limit=query.limit,
        last=query.last,
        points=query.points,
    )
    if query.points and table in ("controls", "events"):
        raise InputError(f"{table} cannot be thinned with `points`: ask for the `last` ones")
    if query.columns is None:
        return _in_seconds(find(run, search), table)
    shown = _stored_names(run, table, [name.strip() for name in query.columns.split(",") if name.strip()])
    needed = [*shown, "outage_pct"] if "outage_cause" in shown and "outage_pct" not in shown else shown
    rows = find(run, replace(search, columns=needed))
    return _in_seconds(rows.select(name for name in shown if name in rows.columns), table)


def as_json(rows: pl.DataFrame) -> str:
    if "values" in rows.columns and rows.schema["values"] == pl.String:
        # That column is JSON already, and goes in as it is.
        others = pl.struct(pl.exclude("values")).struct.json_encode().str.strip_suffix("}")
        objects = rows.select(pl.concat_str(others, pl.lit(',"values":'), pl.col("values"), pl.lit("}")).str.join(","))
        return f"[{objects.item()}]"
    return rows.write_json()


def audit(runs: Iterable[Run], query: AuditQuery) -> list[AuditEntry]:
    """Newest first."""
    asked = [(("ue",), query.ue), (_CELLS_OF_CONTROL, query.cell), (("control",), query.control)]
    matches = [Match(columns, [value]) for columns, value in asked if value is not None]  # type: ignore[arg-type]
    search = Search("controls", xapp=query.xapp, matches=matches, last=query.limit)
    found = [(run, find(run, search)) for run in runs if query.network in (None, run.network)]
    frames = [rows.with_columns(network=pl.lit(run.network)) for run, rows in found if len(rows)]
    if not frames:
        return []
    rows = stacked(frames).sort("wall_time", "ended_ms", "number", descending=True).head(query.limit)
    return [
        AuditEntry(
            network=row["network"],
            sent_s=round(row["sent_ms"] / 1000, 6),
            ended_s=round(row["ended_ms"] / 1000, 6),
            xapp=row["xapp"],
            revision=row["revision"],
            control=row["control"],
            values=json.loads(row["values"]),
            reason=row["reason"],
            outcome=row["outcome"],
            detail=row["detail"],
        )
        for row in rows.iter_rows(named=True)
    ]


def answered_report(run: Run, number: int) -> AnsweredView | None:
    """None if the run has no such control."""
    controls = find(run, Search("controls", after=number - 1, limit=1))
    if not len(controls) or controls["number"][0] != number:
        return None
    control = controls.row(0, named=True)
    ues = {control["ue"]} - {None}
    cells = {control["cell"], control["other_cell"], control["from_cell"]} - {None}
    if tables := _handed_rows(run, control, ues, cells):
        note = f"These are the rows that {control['xapp']} was handed."
        return _answered_view(tables, note, exact=True)
    tables = _nearest_rows(run, control["sent_ms"], ues, cells)
    note = f"{control['xapp']} answered a timer or a message, or the report that it was handed is not kept. "
    note += "These rows are from the nearest stored report." if tables else "No stored report is near that time."
    return _answered_view(tables, note, exact=False)


def run_view(run: Run, *, is_current: bool, error: str) -> RunView:
    spans = {}
    size = 0
    for table in (*HISTORY_TABLES, ANSWERED):
        sources = run.sources(table)
        size += sum(source.size for source in sources if isinstance(source, Part))
        if sources and table != ANSWERED:
            from_ms = min(source.extent.from_ms for source in sources)
            spans[table] = SpanView(from_s=from_ms / 1000, to_s=max(source.extent.to_ms for source in sources) / 1000)
    time_s = run.progress.time_us / 1e6
    return RunView(
        network=run.network,
        run=run.number,
        current=is_current,
        connected=run.is_connected,
        started_at=run.progress.started_at,
        from_s=min((span.from_s for span in spans.values()), default=time_s),
        to_s=time_s,
        bytes=size,
        tables=spans,
        error=error,
    )


def _in_ms(time_s: float | None, otherwise: float) -> float:
    return otherwise if time_s is None else round(time_s * 1e6) / 1000


def _matches(table: str, query: HistoryQuery) -> Iterator[Match]:
    for name in sorted(_ALL_FILTERS):
        if values := getattr(query, name):
            if name not in _FILTERS[table]:
                raise InputError(
                    f"{table} has no filter `{name}`. It has: {listing(['from_s', 'to_s', *_FILTERS[table]])}"
                )
            yield Match(_FILTERS[table][name], values)


def _stored_names(run: Run, table: str, names: list[str]) -> list[str]:
    """Those that always come, and then these."""
    times = HISTORY_TIMES[table]
    stored = [times.get(name, name) for name in names]
    known = known_columns(run, table, stored)
    shown_as = {column: name for name, column in times.items()}
    for name, column in zip(names, stored, strict=True):
        if known and (column not in known or name in shown_as):
            raise InputError(unknown(f"column of {table}", name, [shown_as.get(each, each) for each in known]))
    return list(dict.fromkeys([time_column(table), "number", "id", *stored]))


def _in_seconds(rows: pl.DataFrame, table: str) -> pl.DataFrame:
    if not rows.columns:
        return rows
    times = {column: name for name, column in HISTORY_TIMES[table].items() if column in rows.columns}
    rows = rows.drop(times.values(), strict=False).with_columns((pl.col(list(times)) / 1000).round(6)).rename(times)
    first = [name for name in ("time_s", "number") if name in rows.columns]
    return rows.sort(first).select(*first, pl.exclude(first))


def _handed_rows(run: Run, control: dict[str, Any], ues: set[int], cells: set[int]) -> dict[str, pl.DataFrame]:
    sender = f"{control['xapp']}.{control['revision']}" if control["revision"] else control["xapp"]
    sent_ms = control["sent_ms"]
    search = Search(ANSWERED, sent_ms, sent_ms, xapp=control["xapp"], matches=[Match(["sender"], [sender])])
    kept = find(run, search)
    reports = [about(e2.Report.FromString(data), ues, cells) for data in kept["report"]] if len(kept) else []
    tables = {}
    for table in REPORT_TABLES:
        if columns := [report_columns(report, table) for report in reports if table in report.tables]:
            tables[table] = columns_frame(columns)
    return tables


def _nearest_rows(run: Run, sent_ms: float, ues: set[int], cells: set[int]) -> dict[str, pl.DataFrame]:
    """Of the last report before that time, or else the first after it."""
    tables = {}
    for table, key, ids in (("ues", "id", ues), ("cells", "id", cells), ("slices", "cell", cells)):
        if not ids:
            continue
        matches = [Match([key], sorted(ids))]
        nearest = find(run, Search(table, sent_ms - _NEAR_MS, sent_ms, matches=matches, last=1))
        if not len(nearest):
            nearest = find(run, Search(table, sent_ms, sent_ms + _NEAR_MS, matches=matches, limit=1))
        if len(nearest):
            time_ms = nearest["time_ms"][0]
            tables[table] = find(run, Search(table, time_ms, time_ms, matches=matches))
    return tables


def _answered_view(tables: dict[str, pl.DataFrame], note: str, *, exact: bool) -> AnsweredView:
    rows = {table: json.loads(_in_seconds(frame, table).write_json()) for table, frame in tables.items()}
    times_s = [row["time_s"] for each in rows.values() for row in each]
    return AnsweredView(exact=exact, time_s=max(times_s, default=None), note=note, tables=rows)
