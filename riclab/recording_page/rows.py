"""What the parts of the page share: each UE's outage, and the stretches of time into which rows are gathered."""

import math

import polars as pl

from riclab.experiments.report import UNKNOWN_CAUSE
from riclab.recording import Recording

_REPORT_PERIOD_MS = 100


def has_rows(table: pl.LazyFrame) -> bool:
    return bool(table.collect_schema()) and bool(table.select(pl.len()).collect().item())


def outage_rows(recording: Recording) -> pl.LazyFrame | None:
    """The UEs' rows with `outage_pct` and `outage_cause`, or None if the recording does not know of outage."""
    rows = recording.table("ue_steps")
    if has_rows(rows):
        outage_mbps = pl.lit(recording.manifest["scenario"]["traffic"]["outage_mbps"], pl.Float32)
        needed_mbps = pl.min_horizontal(pl.col("demand_mbps").fill_nan(None), outage_mbps)
        in_outage = pl.col("goodput_mbps") < needed_mbps
        rows = rows.with_columns(outage_pct=in_outage.cast(pl.Float64) * 100)
        if "outage_cause" in rows.collect_schema():
            return rows
        return rows.with_columns(outage_cause=pl.when(in_outage).then(pl.lit(UNKNOWN_CAUSE)))
    rows = recording.table("ues")
    if not {"outage_pct", "outage_cause"} <= set(rows.collect_schema()):
        return None
    rows = rows.with_columns(pl.col("outage_pct").cast(pl.Float64).fill_nan(None)).drop_nulls("outage_pct")
    return rows if has_rows(rows) else None


def bin_ms(recording: Recording, rows: pl.LazyFrame, most_bins: int) -> float:
    """The length of the stretches: a whole number of the recording's periods, so that none is empty."""
    period_ms = 1.0
    if "scenario" in recording.manifest:
        step_ms = recording.manifest["scenario"]["step_ms"]
        period_ms = step_ms * math.ceil(_REPORT_PERIOD_MS / step_ms)
    elif "period_ms" in rows.collect_schema():
        period_ms = rows.select(pl.max("period_ms")).collect().item() or period_ms
    span_ms = rows.select(pl.max("time_ms") - pl.min("time_ms")).collect().item()
    return period_ms * max(math.ceil(span_ms / most_bins / period_ms), 1)


def binned_s(length_ms: float) -> pl.Expr:
    """The end of each row's stretch."""
    return ((pl.col("time_ms") / length_ms).ceil() * length_ms / 1000).round(3)


def measured_columns(rows: pl.LazyFrame) -> list[str]:
    """Those that hold amounts, unless none is known."""
    schema = rows.collect_schema()
    floats = [name for name, dtype in schema.items() if dtype.is_float() and name not in ("time_ms", "period_ms")]
    counts = rows.select(pl.col(floats).fill_nan(None).count()).collect(engine="streaming")
    return [name for name in floats if counts[name].item()]
