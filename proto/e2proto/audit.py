"""Audit records as rows for people."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from e2proto import tables
from e2proto.tables import Array
from e2proto.v1 import bus_pb2 as bus


class EndedRows(NamedTuple):
    """The rows of a control that one outcome covers."""

    values: dict[str, Array]
    """The columns with one number for each row."""
    vectors: dict[str, Array]
    """The others, as (rows, width)."""
    reasons: list[str]
    """One for each row, which may be empty."""


def ended_rows(record: bus.AuditRecord) -> EndedRows:
    control = record.control
    try:
        columns = tables.decode(control.table)
    except tables.TableError:
        columns = {}
    # A table that cannot be read still shows, as one empty row.
    rows = list(record.outcome.rows or range(control.table.rows if columns else 1))
    if record.outcome.rows:
        columns = {name: values[rows] for name, values in columns.items()}
    given = list(control.reasons) or [""]  # A control has no reason, one for all its rows, or one for each.
    return EndedRows(
        values={name: values for name, values in columns.items() if values.ndim == 1},
        vectors={name: values for name, values in columns.items() if values.ndim == 2},
        reasons=[given[row] if row < len(given) else given[0] for row in rows],
    )


def control_rows(record: bus.AuditRecord) -> Iterator[tuple[dict[str, int | float | None], str]]:
    """The values and the reason of each row that the outcome covers. Vectors are left out, and NaN is None."""
    ended = ended_rows(record)
    columns = {name: values.tolist() for name, values in ended.values.items()}
    for row, reason in enumerate(ended.reasons):
        yield {name: column[row] if math.isfinite(column[row]) else None for name, column in columns.items()}, reason
