"""Nodes that serve on without their E2 link: what the RIC then no longer sees, and no longer reaches."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np

from e2proto import NO_CELL
from e2proto.arrays import Flags, Ids, Indexes
from e2proto.tables import Array
from e2sim.agent.face import ControlType, Entity, Reading

_CELL_COLUMNS = {"ues": "serving_cell", "slices": "cell"}


class ConnectedPart:
    """A reading without the disconnected cells, their slices and their UEs, and with no such cell as a neighbour."""

    def __init__(self, whole: Reading, disconnected: Ids) -> None:
        self._whole = whole
        self._disconnected = disconnected
        self._kept: dict[str, Flags] = {}

    @property
    def time_us(self) -> int:
        return self._whole.time_us

    def ids(self, table: str) -> Ids:
        return self._whole.ids(table)[self._rows(table)]

    def column(self, table: str, name: str) -> Array:
        values = self._whole.column(table, name)
        if table == "ues" and name.startswith("neighbour_"):
            padding = NO_CELL if name == "neighbour_cell" else np.nan
            values = np.where(self._is_lost_neighbour, padding, values)
            values = np.take_along_axis(values, self._neighbour_order, axis=1)
        return values[self._rows(table)]

    def heard(self) -> None:
        """It has only the columns."""

    def unreachable_rows(self, control: ControlType, columns: Mapping[str, Array], rows: int) -> Flags:
        """Those that name a disconnected cell, or one of its UEs. The agent refuses malformed columns."""
        lost = {Entity.CELL: self._disconnected, Entity.UE: self._whole.ids("ues")[~self._rows("ues")]}
        is_unreachable = np.zeros(rows, bool)
        for parameter in control.parameters:
            ids = columns.get(parameter.name)
            if parameter.entity in lost and ids is not None and ids.ndim == 1:
                is_unreachable |= np.isin(ids, lost[parameter.entity])
        return is_unreachable

    def _rows(self, table: str) -> Flags:
        if table not in self._kept:
            cells = self._whole.ids(table) if table == "cells" else self._whole.column(table, _CELL_COLUMNS[table])
            self._kept[table] = ~np.isin(cells, self._disconnected)
        return self._kept[table]

    @cached_property
    def _is_lost_neighbour(self) -> Flags:
        """(UEs, neighbours)"""
        return np.isin(self._whole.column("ues", "neighbour_cell"), self._disconnected)

    @cached_property
    def _neighbour_order(self) -> Indexes:
        """(UEs, neighbours): the others close up, so that the padding stays at the end."""
        return np.argsort(self._is_lost_neighbour, axis=1, kind="stable")
