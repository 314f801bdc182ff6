"""The tables `ues`, `cells` and `slices`, whose columns have the names and the units that xApps know them by."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby

import numpy as np
import polars as pl

from e2proto import tables
from e2proto.outage import OUTAGE_CAUSES
from e2proto.tables import Array, TableError
from e2proto.v1 import e2_pb2 as e2
from e2proto.v1.table_pb2 import Table
from ric.recording.parquet import stacked
from ric.sdk.reports import REPORTS

Columns = dict[str, Array]


def report_columns(report: e2.Report, table: str) -> Columns:
    """Raises a TableError for a table that makes no sense."""
    rows = REPORTS[table].decode(report.tables[table], report.time_us)
    columns = {name: rows[name] for name in rows.columns if name != "time_ms"}
    if "id" not in columns or columns["id"].ndim != 1 or columns["id"].dtype.kind != "i":
        raise TableError(f"its table {table} has no column 'id' of whole numbers")
    return {"time_ms": np.full(len(rows), report.time_us / 1000), **columns}


def reports_frame(reports: Sequence[e2.Report], table: str) -> pl.DataFrame:
    """For reports whose table has the same columns in each, as an emulator's. It is then decoded only once."""
    parts = [report.tables[table] for report in reports]
    whole = e2.Report()
    whole.tables[table].rows = sum(part.rows for part in parts)
    for columns in zip(*(part.columns for part in parts), strict=True):
        first = columns[0]
        data = b"".join([column.data for column in columns])
        whole.tables[table].columns.add(name=first.name, type=first.type, width=first.width, data=data)
    times_ms = np.repeat([report.time_us / 1000 for report in reports], [part.rows for part in parts])
    return pl.DataFrame(report_columns(whole, table) | {"time_ms": times_ms})


def columns_frame(reports: Sequence[Mapping[str, Array]]) -> pl.DataFrame:
    """The rows of one table in several reports."""
    return stacked([_frame_of_alike(list(alike)) for _, alike in groupby(reports, _layout)])


def cause_names() -> pl.Expr:
    """The column `outage_cause`, from its codes. It is null where there is no outage."""
    names = dict(enumerate(OUTAGE_CAUSES, 1))
    return pl.col("outage_cause").replace_strict(names, default=None, return_dtype=pl.String)


def narrowed(table: Table, key: str, ids: Iterable[int]) -> Columns:
    """The rows whose column `key` is one of `ids`, as they are on E2."""
    columns = tables.decode(table)
    if key not in columns or columns[key].ndim != 1:
        return {}
    is_wanted = np.isin(columns[key], list(ids))
    return {name: values[is_wanted] for name, values in columns.items()} if is_wanted.any() else {}


def _layout(columns: Mapping[str, Array]) -> list[tuple[str, tuple[int, ...]]]:
    return [(name, values.shape[1:]) for name, values in columns.items()]


def _frame_of_alike(reports: Sequence[Mapping[str, Array]]) -> pl.DataFrame:
    return pl.DataFrame({name: np.concatenate([report[name] for report in reports]) for name in reports[0]})
