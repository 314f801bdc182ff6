"""Each UE's own story: its link, its PRBs, its outage with the cause, and its controls. timelines.js draws it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import polars as pl

from e2proto import NO_CELL
from e2proto.errors import InputError
from riclab.experiments.report import CAUSES, Report
from riclab.recording import Recording
from riclab.recording_page.controls import controls_of
from riclab.recording_page.rows import bin_ms, binned_s, has_rows, measured_columns

MOST_UES = 200
_MOST_POINTS = 100_000  # Of all UEs together, which bounds the page's size.
_MOST_BINS = 10_000
_OF_STEPS = ("prbs", "demand_prbs", "goodput_mbps", "outage_pct")
# Each panel's title, and the names of its lines by their columns.
_PANELS = {
    "RSRP, dBm": {"rsrp_dbm": "Serving RSRP", "best_neighbour_rsrp_dbm": "Best neighbour's RSRP"},
    "SINR, dB": {"sinr_db": "SINR"},
    "PRBs": {"prbs": "PRBs given", "demand_prbs": "PRBs wanted"},
    "Goodput, Mbit/s": {"goodput_mbps": "Goodput"},
}


def draw(report: Report, recording: Recording, outage: pl.LazyFrame | None, chosen: Sequence[int]) -> None:
    reports = _with_best_neighbour(recording.table("ues"))
    rows = reports if outage is None else outage
    if not has_rows(rows):
        return
    labels, ue_count = _labels(recording, rows, chosen)
    length_ms = bin_ms(recording, rows, min(_MOST_POINTS // len(labels), _MOST_BINS))
    measured = measured_columns(reports) if has_rows(reports) else []
    panels = _panels([*measured, *(() if outage is None else outage.collect_schema())])
    if not panels and measured:
        panels = {measured[0]: {measured[0]: measured[0]}}
    columns = [column for lines in panels.values() for column in lines]
    series = _series(reports, outage, list(labels), columns, length_ms).partition_by("id", as_dict=True)
    cells = {cell for of_ue in series.values() for cell in of_ue["serving_cell"].drop_nulls().unique()}

    order = "" if outage is None else ", those with the most outage first"
    report.heading("Each UE")
    report.paragraph(
        f"{len(labels)} of {ue_count} UEs{order}. Point at a moment to see how the UE fared and why, and at a "
        "control's mark for the report that it answered. Drag to zoom, and double-click to go back. "
        "To see other UEs, or these in finer detail, run riclab report with --ue."
    )
    data = {
        "binS": length_ms / 1000,
        "panels": [{"title": title, "lines": list(lines.items())} for title, lines in panels.items()],
        "causes": {cause: look._asdict() for cause, look in CAUSES.items()},
        # Ids are text, since JavaScript's numbers cannot hold every one.
        "ues": [{"id": str(ue), "label": label, "series": _lists(series[ue,])} for ue, label in labels.items()],
        **controls_of(recording, ues=list(labels), cells=sorted(cells)),
    }
    report.widget(Path(__file__).with_suffix(".js"), data)


def _with_best_neighbour(reports: pl.LazyFrame) -> pl.LazyFrame:
    """Neighbours come strongest first. A live network's recording has these columns already."""
    for column in ("neighbour_cell", "neighbour_rsrp_dbm"):
        schema = reports.collect_schema()
        if isinstance(schema.get(column), pl.Array) and f"best_{column}" not in schema:
            reports = reports.with_columns(pl.col(column).arr.first().alias(f"best_{column}"))
    return reports


def _labels(recording: Recording, rows: pl.LazyFrame, chosen: Sequence[int]) -> tuple[dict[int, str], int]:
    """Those of the UEs to show, in their order; and how many UEs there are."""
    outage_pct = pl.mean("outage_pct") if "outage_pct" in rows.collect_schema() else pl.lit(None, pl.Float64)
    everyone = rows.group_by("id").agg(outage_pct=outage_pct).collect(engine="streaming")
    everyone = everyone.sort("outage_pct", "id", descending=[True, False])
    if absent := set(chosen) - set(everyone["id"]):
        raise InputError(f"the recording has no UE {min(absent)}")
    shown = everyone.filter(pl.col("id").is_in(chosen)) if chosen else everyone.head(MOST_UES)
    named = recording.table("names").collect()
    names = dict(named.filter(entity="ue").select("id", "name").rows()) if len(named) else {}
    labels = {}
    for ue, share_pct in shown.rows():
        labels[ue] = f"UE {names.get(ue, ue)}"
        if share_pct is not None:
            labels[ue] += f": {share_pct:.1f}% outage"
    return labels, len(everyone)


def _panels(columns: Sequence[str]) -> dict[str, dict[str, str]]:
    """Those for which the recording has something."""
    known = {
        title: {column: name for column, name in lines.items() if column in columns} for title, lines in _PANELS.items()
    }
    return {title: lines for title, lines in known.items() if lines}


def _series(
    reports: pl.LazyFrame, outage: pl.LazyFrame | None, ues: Sequence[int], columns: Sequence[str], length_ms: float
) -> pl.DataFrame:
    """A row for each UE in each stretch of time. What the steps tell is not taken from the reports."""

    def binned(rows: pl.LazyFrame, amounts: Sequence[str], ids: Sequence[str], *more: pl.Expr) -> pl.DataFrame:
        schema = rows.collect_schema()
        means = [pl.col(name).cast(pl.Float64).fill_nan(None).mean().round(2) for name in amounts if name in schema]
        lasts = [pl.col(name).sort_by("time_ms").drop_nulls().last() for name in ids if name in schema]
        groups = rows.filter(pl.col("id").is_in(ues)).group_by("id", time_s=binned_s(length_ms))
        return groups.agg(*means, *lasts, *more).collect()

    if outage is None:
        series = binned(reports, columns, ["serving_cell", "best_neighbour_cell"])
    else:
        leading_cause = pl.col("outage_cause").drop_nulls().mode().min()
        series = binned(outage, _OF_STEPS, ["serving_cell"], leading_cause)
        if has_rows(reports):
            others = [column for column in columns if column not in series.columns]
            series = series.join(binned(reports, others, ["best_neighbour_cell"]), on=["id", "time_s"], how="left")
    if "serving_cell" not in series.columns:
        series = series.with_columns(serving_cell=pl.lit(None, pl.Int64))
    return series.sort("time_s")


def _lists(series: pl.DataFrame) -> dict[str, list[Any]]:
    cells = pl.col("^(serving|best_neighbour)_cell$").cast(pl.String).replace(str(NO_CELL), "none")
    return series.drop("id").with_columns(cells).to_dict(as_series=False)
