"""Tables on the wire, to and from NumPy arrays."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from e2proto.v1 import table_pb2 as pb

Array = NDArray[Any]

_DTYPES: dict[pb.DataType.ValueType, np.dtype[Any]] = {
    pb.DATA_TYPE_BOOL: np.dtype("?"),
    pb.DATA_TYPE_INT64: np.dtype("<i8"),
    pb.DATA_TYPE_FLOAT32: np.dtype("<f4"),
    pb.DATA_TYPE_FLOAT64: np.dtype("<f8"),
}
_TYPES = {dtype: code for code, dtype in _DTYPES.items()}


class TableError(ValueError):
    """Columns that do not make a table."""


def encode(columns: Mapping[str, Array], table: pb.Table | None = None) -> pb.Table:
    """Writes arrays of shape (rows,) or (rows, width) into an empty `table`, or into a new one."""
    table = pb.Table() if table is None else table
    outline, dtypes = _outline(*[(name, values.dtype, values.shape) for name, values in columns.items()])
    table.MergeFromString(outline)
    for column, values, dtype in zip(table.columns, columns.values(), dtypes, strict=True):
        column.data = (values if dtype is None else values.astype(dtype)).tobytes()
    return table


@lru_cache(maxsize=1024)
def _outline(*columns: tuple[str, np.dtype[Any], tuple[int, ...]]) -> tuple[bytes, list[np.dtype[Any] | None]]:
    """A table without its data, which parses far faster than it is built; and any type that a column must become."""
    table = pb.Table()
    if columns:
        _, _, first_shape = columns[0]
        table.rows = first_shape[0]
    conversions = []
    for name, dtype, shape in columns:
        if shape[:1] != (table.rows,) or len(shape) > 2:
            raise TableError(f"column '{name}' has shape {shape}, in a table of {table.rows} rows")
        if dtype.kind not in "biuf":
            raise TableError(f"column '{name}' must hold numbers, not {dtype.name}")
        sent = _wire_dtype(dtype)
        width = shape[1] if len(shape) == 2 else 0
        table.columns.add(name=name, type=_TYPES[sent], width=width)
        conversions.append(None if sent is dtype else sent)
    return table.SerializeToString(), conversions


def _wire_dtype(dtype: np.dtype[Any]) -> np.dtype[Any]:
    if dtype in _TYPES:
        return dtype
    return np.dtype("<f8" if dtype.kind == "f" else "<i8")


def decode_column(column: pb.Column, rows: int) -> Array:
    """A read-only array that shares no memory with any other."""
    dtype = _DTYPES.get(column.type)
    if dtype is None:
        raise TableError(f"column '{column.name}' has no valid type")
    width = column.width
    data = column.data
    expected = rows * (width or 1) * dtype.itemsize
    if len(data) != expected:
        raise TableError(f"column '{column.name}' has {len(data)} bytes where {rows} rows need {expected}")
    return np.ndarray((rows, width) if width else rows, dtype, data)


def decode(table: pb.Table) -> dict[str, Array]:
    """Every column, by name."""
    columns = {column.name: decode_column(column, table.rows) for column in table.columns}
    if len(columns) != len(table.columns):
        raise TableError("two columns have the same name")
    return columns
