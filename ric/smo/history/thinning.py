"""Fewer rows for a chart, with every peak and every trough."""

import polars as pl

from ric.recording.names import id_columns
from ric.smo.history.streams import time_column

_IN_ORDER = {"number", "time_ms", "from_ms", "to_ms", "best_neighbour_cell"}


def thinned(rows: pl.DataFrame, table: str, points: int, span_ms: tuple[float, float]) -> pl.DataFrame:
    """At most `points` rows for each id. `rows` are in the order of time, and so is the result.

    Each stretch of the span gives two rows, with each column's lowest and highest value in the order in which they
    came. Thinning again with the same span loses nothing more, so a long table may be thinned piece by piece.
    """
    ids = ["id"] if "id" in rows.columns else []
    count = pl.len().over(ids) if ids else pl.len()
    dense = rows.filter(count > points)
    if dense.is_empty():
        return rows
    stretches = points // 2
    from_ms, to_ms = span_ms
    place = (pl.col(time_column(table)) - from_ms) / max(to_ms - from_ms, 1)
    stretch = (place * stretches).floor().clip(0, stretches - 1).alias("_stretch")

    unordered = _IN_ORDER | id_columns(table)
    amounts = [
        name
        for name, dtype in rows.schema.items()
        if (dtype.is_numeric() or dtype == pl.Boolean) and name not in unordered
    ]
    others = [name for name in rows.columns if name not in amounts and name not in ids]
    aggregates = [pl.len().alias("_rows")]
    early = {name: pl.col(f"_first {name}") for name in others}
    late = {name: pl.col(f"_last {name}") for name in others}
    for name in others:
        aggregates += [pl.col(name).first().alias(f"_first {name}"), pl.col(name).last().alias(f"_last {name}")]
    for name in amounts:
        values = pl.col(name)
        aggregates += [
            values.min().alias(f"_low {name}"),
            values.max().alias(f"_high {name}"),
            (values.arg_min() <= values.arg_max()).alias(f"_rises {name}"),
        ]
        early[name], late[name] = _in_order(name, name)
    if "outage_cause" in others and "outage_pct" in amounts:
        causes = pl.col("outage_cause").sort_by("outage_pct")
        aggregates += [causes.first().alias("_low outage_cause"), causes.last().alias("_high outage_cause")]
        early["outage_cause"], late["outage_cause"] = _in_order("outage_cause", by="outage_pct")

    known = dense.lazy().with_columns(pl.col(pl.Float32, pl.Float64).fill_nan(None))
    groups = known.group_by(*ids, stretch).agg(aggregates).collect()
    pieces = [
        rows.filter(count <= points),
        groups.select(*ids, **early),
        groups.filter(pl.col("_rows") > 1).select(*ids, **late),
    ]
    return pl.concat([piece.select(rows.columns) for piece in pieces]).sort("number")


def _in_order(name: str, by: str) -> tuple[pl.Expr, pl.Expr]:
    rises = pl.when(pl.col(f"_rises {by}"))
    low = pl.col(f"_low {name}")
    high = pl.col(f"_high {name}")
    return rises.then(low).otherwise(high), rises.then(high).otherwise(low)
