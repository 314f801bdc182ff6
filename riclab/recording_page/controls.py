"""The controls that the UEs' timelines show, each with the report that it answered."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from ric.sdk.reports import CellReport, InCells, UeReport
from ric.sdk.tables import Table
from riclab.recording import Recording
from riclab.recording.ticks import reports_in
from riclab.recording_page.rows import has_rows

_MOST_CONTROLS = 12_000  # Which bounds the page's size.
_SHOWN = ("sent_ms", "xapp", "control", "values", "reason", "outcome", "detail", "entity", "id")
_MOST_EXACT = 2**53  # JavaScript would round a larger id.
_MOST_VALUES = 8  # Of a vector, such as a UE's neighbours.


class _Answered(NamedTuple):
    """The row of a report that is about a control's UE or cell."""

    time_ms: float
    values: dict[str, Any]


def controls_of(recording: Recording, *, ues: Sequence[int], cells: Sequence[int]) -> dict[str, Any]:
    """Those that name one of the UEs, or else one of the cells, as timelines.js takes them."""
    rows = recording.table("controls")
    if not has_rows(rows):
        return {"controls": []}
    is_of_ue = pl.col("ue").is_not_null()
    rows = rows.filter(pl.when(is_of_ue).then(pl.col("ue").is_in(ues)).otherwise(pl.col("cell").is_in(cells)))
    rows = rows.with_columns(
        entity=pl.when(is_of_ue).then(pl.lit("ue")).otherwise(pl.lit("cell")), id=pl.coalesce("ue", "cell")
    )
    controls, thinned = _thinned(rows)
    has_ticks = has_rows(recording.table("ticks"))
    answered = dict(_from_ticks(recording, controls) if has_ticks else _from_tables(recording, controls))

    layouts: dict[tuple[str, ...], int] = {}  # Most reports have the same columns, whose names are stored once.
    listed = []
    for index, control in enumerate(controls.with_columns(pl.col("id").cast(pl.String)).iter_rows(named=True)):
        control["values"] = {name: _plain(value) for name, value in json.loads(control["values"]).items()}
        report = None
        if found := answered.get(index):
            report = [found.time_ms, layouts.setdefault(tuple(found.values), len(layouts)), list(found.values.values())]
        listed.append([*control.values(), report])
    return {
        "controlKeys": [*_SHOWN, "report"],
        "controls": listed,
        "reportColumns": list(layouts),
        "hasTicks": has_ticks,
        "thinned": thinned,
    }


def _thinned(rows: pl.LazyFrame) -> tuple[pl.DataFrame, list[str]]:
    """All of the rare controls, and an even choice of the frequent ones; and the names of those."""
    kind = ["entity", "id", "xapp", "control"]
    counts = rows.group_by(kind).len().collect(engine="streaming")
    most = max(_MOST_CONTROLS // max(len(counts), 1), 1)
    stride = (pl.len().over(kind) + most - 1) // most
    kept = rows.filter(pl.int_range(pl.len()).over(kind) % stride == 0).select(_SHOWN)
    thinned = counts.filter(pl.col("len") > most)["control"].unique().sort()
    return kept.sort("sent_ms", maintain_order=True).collect(), thinned.to_list()


def _from_ticks(recording: Recording, controls: pl.DataFrame) -> Iterator[tuple[int, _Answered]]:
    """By the control's row. One that was sent on a timer or a message answered no report."""
    waiting = defaultdict(list)
    for index, (xapp, sent_ms, entity, id_) in enumerate(controls.select("xapp", "sent_ms", "entity", "id").rows()):
        waiting[xapp, sent_ms].append((index, entity, id_))
    for part in recording.parts("ticks"):
        ticks = part.join(controls, left_on=["xapp", "time_ms"], right_on=["xapp", "sent_ms"], how="semi")
        for (xapp, time_ms), of_moment in ticks.group_by("xapp", "time_ms"):
            reports = list(reports_in(of_moment))
            for index, entity, id_ in waiting[xapp, time_ms]:
                if found := _find(reports, entity, id_):
                    yield index, found


def _find(reports: Sequence[Table], entity: str, id_: int) -> _Answered | None:
    """A tick may hold the reports of several subscriptions, and then this has the columns of them all."""
    found = None
    for report in reports:
        table = report.cells if entity == "cell" and isinstance(report, InCells) else report
        if isinstance(table, UeReport if entity == "ue" else CellReport):
            for row in np.flatnonzero(table.id == id_)[:1]:
                values = {name: _plain(table[name][row].tolist()) for name in table.columns if name != "id"}
                found = _Answered(report.time_ms, found.values | values if found else values)
    return found


def _from_tables(recording: Recording, controls: pl.DataFrame) -> Iterator[tuple[int, _Answered]]:
    """By the control's row: the last stored measurements before it, for a recording that has no ticks."""
    for entity, table in (("ue", "ues"), ("cell", "cells")):
        rows = recording.table(table)
        asked = controls.with_row_index("_control").filter(entity=entity).select("_control", "id", "sent_ms")
        if not len(asked) or not has_rows(rows):
            continue
        rows = rows.filter(pl.col("id").is_in(asked["id"].unique().to_list())).sort("time_ms")
        joined = asked.lazy().join_asof(rows, left_on="sent_ms", right_on="time_ms", by="id", check_sortedness=False)
        for row in joined.drop("id", "sent_ms").drop_nulls("time_ms").collect().iter_rows(named=True):
            index = row.pop("_control")
            time_ms = row.pop("time_ms")
            yield index, _Answered(time_ms, {name: _plain(value) for name, value in row.items()})


def _plain(value: Any) -> Any:
    if isinstance(value, list):
        more = ["…"] if len(value) > _MOST_VALUES else []
        return [*map(_plain, value[:_MOST_VALUES]), *more]
    if isinstance(value, float):
        return float(f"{value:.4g}") if abs(value) < 1000 else round(value, 1)
    if isinstance(value, int) and abs(value) > _MOST_EXACT:
        return str(value)
    return value
