"""Makes whole tables, as a network would report them, from the few columns that a test gives."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from e2proto import NO_CELL, dapps
from e2proto.errors import InputError, unknown
from e2proto.tables import Array
from e2proto.v1 import e2_pb2 as e2
from ric.sdk.reports import REPORTS
from ric.sdk.tables import unknown_value

NEIGHBOURS = 8
CQI_LEVELS = 16
_BY_CELL = {"too_late_handovers", "too_early_handovers", "wrong_cell_handovers", "ping_pongs", "offset_db"}
ON_REQUEST = {
    "ues": {"pdr_pct", "load_pct", "uplink_load_pct", "uplink_prbs_used", "uplink_volume_mbit", "age_ms"},
    "cells": {
        *_BY_CELL,
        "cell_index",
        "cqi_counts",
        "ue_share",
        "latency_ms",
        "node_index",
        "best_single_latency_ms",
        "uplink_mbps",
        "uplink_prbs_available",
        "age_ms",
    },
    "slices": {"age_ms"},
}
"""The columns that a report has only if the handler names them."""

_DAPP_PREFIX = dapps.e2_name("")


class GivenTable:
    """The columns that a test gave for one table, checked, under the names and in the units that they have on E2."""

    def __init__(
        self, table: str, given: Mapping[str, Any], subscribed: Collection[str], default_ids: Sequence[int] = ()
    ) -> None:
        """`subscribed` is what the xApp asks of this table. It may name measurements that only another network has."""
        self._table = table
        self._report = REPORTS[table]
        self._attributes = {column.measurement: name for name, column in self._report.typed.items()}
        self._check_names(given, subscribed)
        if default_ids and "id" not in given:
            given = {"id": default_ids, **given}
        self.rows = self._count_rows(given)
        neighbour_counts = self._count_neighbours(given)
        self.columns: dict[str, Array] = {"id": np.arange(1, self.rows + 1)}
        for name, values in given.items():
            measurement = self._report.measurement(name)
            if _is_of_neighbours(name):
                self.columns[measurement] = self._neighbour_column(name, values, neighbour_counts)
            else:
                self.columns[measurement] = self._column(name, values)
        ids = self.columns["id"].tolist()
        if len(set(ids)) < len(ids):
            raise InputError(f"each row of {table} needs an id of its own, but they are {ids!s:.200}")

    def cells_named(self) -> list[int]:
        """The ids of the cells that its rows refer to, in ascending order."""
        named: set[int] = set()
        for name in ("serving_cell", "neighbour_cell", "cell"):
            if name in self.columns:
                named.update(self.columns[name].ravel().tolist())
        return sorted(named - {NO_CELL})

    def include(self, ids: Sequence[int]) -> None:
        """Adds a row of unknown values for each of the ids that has none."""
        missing = np.setdiff1d(np.array(ids, np.int64), self.columns["id"])
        for name, values in self.columns.items():
            added = missing if name == "id" else _unknown((len(missing), *values.shape[1:]), values.dtype)
            self.columns[name] = np.concatenate([values, added])
        self.rows += len(missing)

    def select(self, selection: e2.Selection) -> dict[str, Array]:
        """The columns of a subscription, and no others."""
        names = ["id", *selection.measurements]
        if selection.defaults:
            on_request = ON_REQUEST[self._table]
            names += [name for name, attribute in self._attributes.items() if attribute not in on_request]
        return {name: self.columns[name] if name in self.columns else self._unknown_column(name) for name in names}

    def _check_names(self, given: Collection[str], subscribed: Collection[str]) -> None:
        valid = dict.fromkeys([*self._report.typed, *self._attributes, *subscribed])
        for name in given:
            if name not in valid:
                raise InputError(unknown(f"column of {self._table}", name, valid))
            measurement = self._report.measurement(name)
            if measurement != name and measurement in given:
                raise InputError(f"{name} and {measurement} are one column of {self._table}: give only one of them")

    def _count_rows(self, given: Mapping[str, Any]) -> int:
        lengths = {name: len(values) for name, values in given.items() if _is_list(values)}
        if len(set(lengths.values())) > 1:
            found = ", ".join(f"{name} has {length}" for name, length in lengths.items())
            raise InputError(f"the columns of {self._table} must be single values or of one length, but {found}")
        if lengths:
            return max(lengths.values())
        return 1 if given else 0

    def _count_neighbours(self, given: Mapping[str, Any]) -> list[int]:
        """For each row. Where no column has a list for it, it has one neighbour."""
        listed = {name: values for name, values in given.items() if _is_of_neighbours(name) and _is_list(values)}
        counts = []
        for row in range(self.rows):
            lengths = {name: len(values[row]) for name, values in listed.items() if _is_list(values[row])}
            count = max(lengths.values(), default=1)
            if len(set(lengths.values())) > 1:
                found = ", ".join(f"{name} has {length}" for name, length in lengths.items())
                raise InputError(f"the neighbour columns of row {row} must be of one length, but {found}")
            if count > NEIGHBOURS:
                raise InputError(f"row {row} has {count} neighbours, but a report holds at most {NEIGHBOURS}")
            counts.append(count)
        return counts

    def _neighbour_column(self, name: str, values: Any, counts: list[int]) -> Array:
        """(UEs, NEIGHBOURS), padded."""
        column = self._unknown_column(name)
        for row, count in enumerate(counts):
            column[row, :count] = self._numbers(name, values[row] if _is_list(values) else values)
        return column

    def _column(self, name: str, values: Any) -> Array:
        numbers = self._numbers(name, values)
        measurement = self._report.measurement(name)
        if measurement not in self._attributes:  # The SDK knows nothing of its shape.
            return np.full(self.rows, numbers) if numbers.ndim == 0 else numbers
        shape = self._shape(measurement)
        is_matrix = measurement == "latency_ms" or self._attributes[measurement] in _BY_CELL
        if is_matrix and numbers.ndim == 2:  # A network may have more cells and nodes than these.
            return numbers
        if numbers.ndim > 0 and numbers.shape != shape and self.rows > 0:
            raise InputError(f"{name} of {self._table} should have the shape {shape}, not {numbers.shape}")
        return np.full(shape, numbers) if numbers.ndim == 0 else numbers.reshape(shape)

    def _numbers(self, name: str, values: Any) -> Array:
        """In the column's type and E2's unit. None is an unknown value."""
        attribute = self._attributes.get(self._report.measurement(name))
        try:
            numbers = np.array(values)
            if numbers.dtype == object:
                numbers = numbers.astype(float)
        except (TypeError, ValueError):
            raise InputError(f"{name} must hold numbers, as many in each row, not {values!r:.60}") from None
        if numbers.dtype.kind not in "biuf":
            raise InputError(f"{name} must hold numbers, not {values!r:.60}")
        if attribute is None:
            return numbers
        column = self._report.typed[attribute]
        dtype = np.dtype(column.dtype)
        if dtype.kind == "f":
            per_unit = column.per_unit if name == attribute else 1
            return np.asarray(numbers.astype(float) * per_unit, dtype)
        numbers = np.where(np.isnan(numbers), unknown_value(dtype), numbers)
        if not np.isfinite(numbers).all() or not np.array_equal(numbers.astype(dtype), numbers):
            wanted = "True or False" if dtype.kind == "b" else "whole numbers"
            raise InputError(f"{name} must hold {wanted}, not {values!r:.60}")
        return numbers.astype(dtype)

    def _unknown_column(self, measurement: str) -> Array:
        if measurement.startswith(_DAPP_PREFIX):
            return dapps.pack_replies([np.empty(0)])[np.zeros(self.rows, int)]  # Each row has an empty reply.
        if measurement not in self._attributes:
            detail = unknown(f"measurement of {self._table}", measurement, [*self._report.typed, *self._attributes])
            raise InputError(f"the handler asks for an {detail} If your network has it, give it as a column.")
        if measurement in ("cell_index", "node_index"):  # The matrices have a column for each row.
            return np.arange(self.rows)
        column = self._report.typed[self._attributes[measurement]]
        return _unknown(self._shape(measurement), np.dtype(column.dtype))

    def _shape(self, measurement: str) -> tuple[int, ...]:
        attribute = self._attributes[measurement]
        if _is_of_neighbours(attribute):
            return (self.rows, NEIGHBOURS)
        if attribute == "cqi_counts":
            return (self.rows, CQI_LEVELS)
        if attribute == "latency_ms" or attribute in _BY_CELL:
            return (self.rows, self.rows)
        return (self.rows,)


def _unknown(shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
    return np.full(shape, unknown_value(dtype), dtype)


def _is_of_neighbours(name: str) -> bool:
    return name.startswith("neighbour_") and name in REPORTS["ues"].typed


def _is_list(values: Any) -> bool:
    if isinstance(values, np.ndarray):
        return values.ndim > 0
    return hasattr(values, "__len__") and not isinstance(values, str)
