"""The table `controls`, from the broker's audit records."""

import json
import zlib
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import polars as pl

from e2proto.audit import EndedRows, ended_rows
from e2proto.errors import cause_name
from e2proto.tables import Array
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
    "other_cell": pl.Int64(),
    "vectors_crc": pl.Int64(),
}


def controls_frame(records: Iterable[bus.AuditRecord], declared: Iterable[e2.ControlType]) -> pl.DataFrame:
    """It works a column at a time, since an xApp may send a row for each UE many times a second."""
    kinds = {kind.name: kind for kind in declared}
    table: dict[str, list[Any]] = {name: [] for name in SCHEMA}
    for record in records:
        ended = ended_rows(record)
        count = len(ended.reasons)
        kind = kinds.get(record.control.name)
        ues = id_values(ended.values, kind, e2.ENTITY_UE)
        cells = id_values(ended.values, kind, e2.ENTITY_CELL)
        nothing = [None] * count
        table["sent_ms"] += [record.sent_us / 1000] * count
        table["ended_ms"] += [record.ended_us / 1000] * count
        table["xapp"] += [record.sender] * count
        table["control"] += [record.control.name] * count
        table["values"] += _as_json(ended.values, count)
        table["reason"] += ended.reasons
        table["outcome"] += [cause_name(record.outcome.cause)] * count
        table["detail"] += [record.outcome.detail] * count
        table["ue"] += ues[0] if ues else nothing
        table["cell"] += cells[0] if cells else nothing
        table["other_cell"] += cells[1] if len(cells) > 1 else nothing
        table["vectors_crc"] += checksums(ended)
    return pl.DataFrame(table, SCHEMA)


def id_values(columns: Mapping[str, Array], kind: e2.ControlType | None, entity: int) -> list[list[int | None]]:
    """The values of each parameter that holds such ids, with None for a value that can be no id."""
    names = [parameter.name for parameter in kind.parameters if parameter.entity == entity] if kind else []
    return [_as_ids(columns[name]) for name in names if name in columns and columns[name].ndim == 1]


def checksums(ended: EndedRows) -> list[int | None]:
    """Of each row's vectors, which are too large to keep."""
    vectors = [values for _, values in sorted(ended.vectors.items())]
    rows = range(len(ended.reasons))
    if not vectors:
        return [None] * len(rows)
    return [zlib.crc32(b"".join(vector[row].tobytes() for vector in vectors)) for row in rows]


def _as_ids(values: Array) -> list[int | None]:
    if values.dtype.kind == "i":
        return list(values.tolist())
    return [int(value) if abs(value) < 2**63 else None for value in values.tolist()]


def _as_json(columns: Mapping[str, Array], count: int) -> list[str]:
    """An object for each row."""
    if not columns or not count:
        return ["{}"] * count
    members = [f"{json.dumps(name).replace('%', '%%')}: %s" for name in columns]
    template = f"{{{', '.join(members)}}}"
    return [template % row for row in zip(*map(_json_numbers, columns.values()), strict=True)]


def _json_numbers(values: Array) -> list[str]:
    numbers = values.tolist()
    if values.dtype.kind == "f":
        for row in np.flatnonzero(~np.isfinite(values)):
            numbers[row] = None
    return json.dumps(numbers)[1:-1].split(", ")
