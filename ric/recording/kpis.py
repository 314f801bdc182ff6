"""The table `kpis`."""

from collections.abc import Iterable, Mapping

import polars as pl

Span = tuple[int, int, Mapping[str, float | None]]  # From when, to when, and its KPIs.


def kpis_frame(spans: Iterable[Span]) -> pl.DataFrame:
    rows = [{"from_ms": from_us / 1000, "to_ms": to_us / 1000, **kpis} for from_us, to_us, kpis in spans]
    return pl.DataFrame(rows, schema=dict.fromkeys(rows[0], pl.Float64))
