"""Makes the reports of an event out of periodic measurements, in an agent, in the broker or in a unit test."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from e2proto import NO_CELL, tables
from e2proto.arrays import Flags, Ids, Indexes, Values
from e2proto.leads import Heard, Leads
from e2proto.subscriptions import needed_by
from e2proto.tables import Array, TableError
from e2proto.triggers import TriggeredCells, a2_margin_db, a3_margin_db, a5_margin_db
from e2proto.v1 import e2_pb2 as e2

Measured = Mapping[str, Mapping[str, Array]]
"""By table and column: the ids, and those of `subscriptions.inputs_of` that the network has."""


class Firing(NamedTuple):
    """The UEs that report at one instant."""

    rows: Indexes
    """Among the network's UEs."""
    columns: Mapping[str, Array]
    """What the event adds to those rows."""

    def encode(self, ues: Mapping[str, Array], report: e2.Report) -> None:
        """Gives a report its UEs, from the columns that a periodic one would have at that instant."""
        columns = {name: values[self.rows] for name, values in ues.items()}
        columns.update(self.columns)
        tables.encode(columns, report.tables["ues"])
        report.all_ues = ues["id"].astype("<i8", copy=False).tobytes()

    def narrow(self, report: e2.Report) -> None:
        """Turns the periodic report of that instant into the event's."""
        ues = tables.decode(report.tables["ues"])
        report.tables["ues"].Clear()
        self.encode(ues, report)


class EventEvaluator:
    def __init__(self, event: e2.MeasurementEvent) -> None:
        self._event = event
        ttt_ms = event.ttt_us / 1000
        self._triggered = TriggeredCells(
            hysteresis_db=event.hysteresis_db, ttt_ms=ttt_ms, interval_ms=event.interval_us / 1000
        )
        self._leads = Leads(hysteresis_db=event.hysteresis_db, offset_db=event.offset_db, ttt_ms=ttt_ms)
        self.takes_heard = event.kind == e2.EVENT_KIND_LEAD
        """Whether `evaluate_heard` may stand in for `evaluate`, so that nobody has to rank the neighbours."""

    def evaluate_heard(self, time_us: int, heard: Heard) -> Firing | None:
        fired = self._leads.update(time_us / 1000, heard)
        if fired is None:
            return None
        rows, columns = fired
        return Firing(np.array(rows), columns)

    def evaluate(self, time_us: int, measured: Measured) -> Firing | None:
        """Takes one period's measurements. None if no UE reports."""
        if self.takes_heard:
            return self.evaluate_heard(time_us, _heard(measured["ues"]))
        ues = measured["ues"]
        ids = ues["id"].astype(np.int64)
        serving_dbm = ues["rsrp_dbm"].astype(np.float32)[:, None]
        serving = ues.get("serving_cell", np.full(len(ids), NO_CELL)).astype(np.int64)
        neighbour_dbm = _matrix(ues.get("neighbour_rsrp_dbm", np.empty((len(ids), 0)))).astype(np.float32)

        if self._event.kind == e2.EVENT_KIND_A2:
            cells = serving[:, None]
            margin_db = a2_margin_db(serving_dbm, self._event.threshold1_dbm)
        else:
            cells = _matrix(ues["neighbour_cell"]).astype(np.int64)
            margin_db = self._neighbours_margin_db(serving_dbm, neighbour_dbm)
            margin_db[_is_repeated(cells)] = np.nan
            if self._event.kind == e2.EVENT_KIND_A3:
                margin_db[_is_on_another_carrier(serving, cells, measured.get("cells", {}))] = np.nan
        # NaN means that the serving cell is not heard only if there is one, and the UE has measured some other.
        has_measured_others = (serving != NO_CELL) & ~np.isnan(neighbour_dbm).all(axis=1)
        margin_db[np.isnan(serving_dbm[:, 0]) & ~has_measured_others] = np.nan

        reports = self._triggered.update(time_us / 1000, ids, serving, cells, margin_db)
        rows = reports.nonzero()[0]
        if not len(rows):
            return None
        if self._event.kind == e2.EVENT_KIND_A2:
            return Firing(rows, {"triggered_cell": np.full(len(rows), NO_CELL)})
        is_listed = self._triggered.is_listed[rows]
        strongest = np.where(is_listed, neighbour_dbm[rows], -np.inf).argmax(axis=1)
        return Firing(rows, {"triggered_cell": cells[rows, strongest], "neighbour_triggered": is_listed})

    def filter(self, encoded: bytes) -> bytes | None:
        """The event's report, if this periodic one makes any. An unusable one raises DecodeError or TableError."""
        report = e2.Report.FromString(encoded)
        measured = {name: tables.decode(table) for name, table in report.tables.items()}
        self._check(measured)
        firing = self.evaluate(report.time_us, measured)
        if firing is None:
            return None
        firing.narrow(report)
        return report.SerializeToString()

    def _neighbours_margin_db(self, serving_dbm: Values, neighbour_dbm: Values) -> Values:
        event = self._event
        if event.kind == e2.EVENT_KIND_A3:
            return a3_margin_db(serving_dbm, neighbour_dbm, event.offset_db)
        return a5_margin_db(serving_dbm, neighbour_dbm, event.threshold1_dbm, event.threshold2_dbm)

    def _check(self, measured: Measured) -> None:
        ues = measured.get("ues", {})
        cells = measured.get("cells", {})
        needed = needed_by(self._event)
        for name in ("id", *needed):
            if name not in ues:
                raise TableError(f"the table ues lacks the column '{name}'")
        for table, name in (
            (ues, "id"),
            (ues, "serving_cell"),
            (ues, "rsrp_dbm"),
            (ues, "in_handover"),
            (cells, "id"),
            (cells, "frequency_ghz"),
        ):
            if name in table and table[name].ndim > 1:
                raise TableError(f"column '{name}' must have one number in each row")
        if "neighbour_cell" in needed and ues["neighbour_cell"].shape != ues["neighbour_rsrp_dbm"].shape:
            raise TableError("neighbour_cell and neighbour_rsrp_dbm differ in width")
        if len(np.unique(ues["id"].astype(np.int64))) < len(ues["id"]):
            raise TableError("two UEs have the same id")


def _heard(ues: Mapping[str, Array]) -> Heard:
    ids = ues["id"].astype(np.int64)
    serving_dbm = ues["rsrp_dbm"].astype(np.float32)
    is_free = ues["serving_cell"] != NO_CELL if "serving_cell" in ues else ~np.isnan(serving_dbm)
    if "in_handover" in ues:
        is_free &= ues["in_handover"] != 1
    cells = _matrix(ues["neighbour_cell"]).astype(np.int64)
    cell_dbm = np.where(cells == NO_CELL, np.nan, _matrix(ues["neighbour_rsrp_dbm"])).astype(np.float32)
    return Heard(ids, np.where(is_free, np.fmax(serving_dbm, -np.inf), np.inf), cells, cell_dbm)


def _matrix(values: Array) -> Array:
    """An agent that reports one neighbour may send a plain column."""
    return values[:, None] if values.ndim == 1 else values


def _is_repeated(cells: Ids) -> Flags:
    """(UEs, neighbours). A log may name a cell twice in a row, and then the first counts."""
    is_repeated = np.zeros(cells.shape, bool)
    for distance in range(1, cells.shape[1]):
        is_repeated[:, distance:] |= cells[:, distance:] == cells[:, :-distance]
    return is_repeated


def _is_on_another_carrier(serving: Ids, neighbours: Ids, cells: Mapping[str, Array]) -> Flags:
    """(UEs, neighbours). False where either carrier is not known."""
    if "id" not in cells or len(np.unique(cells.get("frequency_ghz", []))) < 2:
        return np.zeros(neighbours.shape, bool)
    ids = np.column_stack([serving, neighbours])
    order = cells["id"].argsort(kind="stable")
    rows = order.take(cells["id"].searchsorted(ids, sorter=order), mode="clip")
    frequency_ghz = np.where(cells["id"][rows] == ids, cells["frequency_ghz"][rows], np.nan)
    return np.asarray(np.abs(frequency_ghz[:, 1:] - frequency_ghz[:, :1]) > 0)
