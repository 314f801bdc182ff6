"""A network's latest measurements of cells and slices, for Prometheus."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from e2proto.arrays import Ids, Values
from e2proto.kpis import Kpis
from e2proto.v1 import e2_pb2 as e2
from ric.recording.names import column_name
from ric.recording.reports import Columns

_LABELS = {"cells": {"cell": "id"}, "slices": {"cell": "cell", "slice": "slice"}}  # Each with its column.


class Series(NamedTuple):
    """One measurement of each row of a table."""

    table: str
    name: str
    description: str
    is_total: bool
    """Whether it is added up since the SMO started. A sum over one period would change with the period's length."""
    labels: dict[str, Ids]
    values: Values


class Kpms:
    def __init__(self) -> None:
        self.kpis: Kpis = {}
        """The true ones of the last second."""
        self._tables: dict[str, tuple[Ids, dict[str, Series]]] = {}
        self._until_us = 0

    def take(self, tables: Mapping[str, Columns], declared: e2.Network, until_us: int) -> None:
        """The values of a report hold until that time, unless another comes."""
        self._tables = {
            table: (tables[table]["id"], self._series(table, tables[table], declared))
            for table, labels in _LABELS.items()
            if table in tables and tables[table].keys() >= set(labels.values())
        }
        self._until_us = until_us

    def series(self, now_us: int) -> Iterator[Series]:
        if now_us <= self._until_us:
            for _, found in self._tables.values():
                yield from found.values()

    def _series(self, table: str, columns: Columns, declared: e2.Network) -> dict[str, Series]:
        labels = {label: columns[column] for label, column in _LABELS[table].items()}
        found = {}
        for measurement in declared.measurements:
            if measurement.table != table:
                continue
            name = column_name(table, measurement.name)
            if name in columns and name not in labels and columns[name].ndim == 1:
                is_total = measurement.window == e2.WINDOW_SUM
                values = columns[name].astype(float)
                if is_total:
                    values = np.nan_to_num(values) + self._totals_before(table, name, columns["id"])
                found[name] = Series(table, name, measurement.description, is_total, labels, values)
        return found

    def _totals_before(self, table: str, name: str, ids: Ids) -> Values:
        ids_before, found = self._tables.get(table, (ids, {}))
        if name not in found:
            return np.zeros(len(ids))
        if np.array_equal(ids, ids_before):
            return found[name].values
        totals = dict(zip(ids_before.tolist(), found[name].values.tolist(), strict=True))
        return np.array([totals.get(id_, 0.0) for id_ in ids.tolist()])
