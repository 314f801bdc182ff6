"""The table `controls`, from the broker's audit records."""

import json
import zlib
from collections.abc import Iterator, Mapping

import polars as pl

from e2proto import tables
from e2proto.audit import control_rows
from e2proto.errors import cause_name
from e2proto.v1 import bus_pb2 as bus
from e2proto.v1 import e2_pb2 as e2

SCHEMA = {
    "sent_ms": pl.Float64(),
    "ended_ms": pl.Float64(),
    "xapp": pl.String(),
    "control": pl.String(),
    "values": pl.String(),
    "reason": pl.String(),
    "outcome": pl.String(),
    "detail": pl.String(),
    "ue": pl.Int64(),
    "cell": pl.Int64(),
    "vectors_crc": pl.Int64(),
}

Row = dict[str, object]


def rows(record: bus.AuditRecord, declared: e2.ControlType | None) -> list[Row]:
    entities = {parameter.name: parameter.entity for parameter in declared.parameters} if declared else {}

    def first_id(values: Mapping[str, float | None], entity: int) -> int | None:
        ids = (value for name, value in values.items() if entities.get(name) == entity)
        return next((int(id_) for id_ in ids if id_ is not None and abs(id_) < 2**63), None)

    of_all_rows = {
        "sent_ms": record.sent_us / 1000,
        "ended_ms": record.ended_us / 1000,
        "xapp": record.sender,
        "control": record.control.name,
        "outcome": cause_name(record.outcome.cause),
        "detail": record.outcome.detail,
    }
    return [
        {
            **of_all_rows,
            "values": json.dumps(values),
            "reason": reason,
            "ue": first_id(values, e2.ENTITY_UE),
            "cell": first_id(values, e2.ENTITY_CELL),
            "vectors_crc": checksum,
        }
        for values, reason, checksum in contents(record)
    ]


def contents(record: bus.AuditRecord) -> Iterator[tuple[dict[str, int | float | None], str, int | None]]:
    """Each row's values, its reason, and a checksum of its vectors, which are too large to keep."""
    vectors = []
    if any(column.width for column in record.control.table.columns):
        try:
            columns = sorted(tables.decode(record.control.table).items())
        except tables.TableError:
            columns = []
        vectors = [values for _, values in columns if values.ndim == 2]
    numbers = record.outcome.rows or range(record.control.table.rows)
    for row, (values, reason) in zip(numbers, control_rows(record), strict=False):
        checksum = zlib.crc32(b"".join(vector[row].tobytes() for vector in vectors)) if vectors else None
        yield values, reason, checksum
