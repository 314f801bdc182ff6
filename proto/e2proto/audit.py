"""Audit records as rows for people."""

import math
from collections.abc import Iterator, Sequence

from e2proto import tables
from e2proto.v1 import bus_pb2 as bus


def control_rows(record: bus.AuditRecord) -> Iterator[tuple[dict[str, int | float | None], str]]:
    """The values and the reason of each row that the outcome covers. Vectors are left out, and NaN is None."""
    control = record.control
    try:
        columns = {name: values.tolist() for name, values in tables.decode(control.table).items() if values.ndim == 1}
    except tables.TableError:
        columns = {}
    row_count = control.table.rows if columns else 1  # A table that cannot be read still shows, as one empty row.
    for row in record.outcome.rows or range(row_count):
        values = {name: column[row] if math.isfinite(column[row]) else None for name, column in columns.items()}
        yield values, _reason(control.reasons, row)


def _reason(reasons: Sequence[str], row: int) -> str:
    """A control has no reason, one for all its rows, or one for each."""
    if row < len(reasons):
        return reasons[row]
    return reasons[0] if reasons else ""
