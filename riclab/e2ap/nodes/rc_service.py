"""A node's RAN control: copies of its UEs' measurement reports, and controls as riclab's own."""

from collections.abc import Callable, Collection, Iterable
from typing import NamedTuple

import numpy as np

from e2proto import NO_CELL
from e2proto.errors import listing
from e2proto.tables import Array
from e2sim.agent.controls import CONTROLS
from e2sim.agent.face import Entity, Reading
from riclab.e2ap.codec import rc, rrc
from riclab.e2ap.codec.identities import UeId
from riclab.e2ap.nodes.layout import NetworkLayout, NodeLayout, rows_of_ue
from riclab.e2ap.nodes.source import Tables
from riclab.e2ap.vocabulary import OWN_ACTIONS

_OF_SERVING = ("serving_cell", "rsrp_dbm", "rsrq_db", "sinr_db")
RRC_INPUTS = (*_OF_SERVING, "neighbour_cell", "neighbour_rsrp_dbm", "neighbour_rsrq_db", "neighbour_sinr_db")
_REPORT_INTERVAL_MS = 240  # One of TS 38.331's.
_TURNS = 6  # The UEs take turns within it, so that no step has to encode them all.


class RrcReporter:
    granularity_ms = _REPORT_INTERVAL_MS // _TURNS

    def __init__(
        self,
        chosen: Collection[UeId],
        node: NodeLayout,
        layout: NetworkLayout,
        emit: Callable[[int, Iterable[bytes]], None],
    ) -> None:
        self._chosen = chosen
        self._node = node
        self._layout = layout
        self._emit = emit

    def wanted(self) -> dict[str, set[str]]:
        return {"ues": set(RRC_INPUTS)}

    def take(self, report: Tables, start_us: int, end_us: int) -> None:
        ues = report["ues"]
        turn_us = self.granularity_ms * 1000
        turns = np.arange(start_us // turn_us, end_us // turn_us) % _TURNS
        is_due = np.isin(ues["id"] % _TURNS, turns) & np.isin(ues["serving_cell"], self._node.cells)
        rows: list[int] = np.flatnonzero(is_due).tolist()
        if self._chosen:
            rows = [row for ue in self._chosen for row in rows_of_ue(ue, ues["id"]) if is_due[row]]
        messages = []
        for row in rows:
            measured = [ues[name][row].tolist() for name in RRC_INPUTS]
            serving = self._result(*measured[: len(_OF_SERVING)])
            neighbours = zip(*measured[len(_OF_SERVING) :], strict=True)
            heard = [self._result(*neighbour) for neighbour in neighbours if neighbour[0] != NO_CELL]
            message = rrc.encode_measurement_report(serving, heard)
            messages.append(rc.encode_message_copy(message, self._layout.ue_id(int(ues["id"][row]))))
        self._emit(start_us, messages)

    def _result(self, cell: int, rsrp_dbm: float, rsrq_db: float, sinr_db: float) -> rrc.CellResult:
        return rrc.CellResult(self._layout.pci[cell], rsrp_dbm, rsrq_db, sinr_db)


def control_names(offered: Collection[str]) -> dict[rc.ActionId, str]:
    """riclab's control for each action. Where only a UE can be capped, the quota does that, as it does in OCUDU."""
    names = {action: name for name, action in OWN_ACTIONS.items() if name in offered}
    if "UePrbCap" in offered:
        names.setdefault(rc.QUOTA, "UePrbCap")
    return names


def declared_action(action: rc.ActionId, name: str) -> rc.ControlAction:
    parameters = {number: rc.printable(each.name) for number, each in enumerate(CONTROLS[name].parameters, 1)}
    return rc.STANDARD_ACTIONS.get(action) or rc.ControlAction(name, parameters)


class ControlRefusedError(Exception):
    """The node itself refuses a control, with one of riclab's causes."""

    def __init__(self, cause: str, detail: str) -> None:
        self.cause = cause
        self.detail = detail


class _Ue(NamedTuple):
    id: int
    cell: int


def control_columns(name: str, control: rc.RcControl, node: NodeLayout, reading: Reading) -> dict[str, Array]:
    if name == "PrbQuota":
        return _quota_columns(control.parameters, node)
    parameters = CONTROLS[name].parameters
    if control.action == rc.HANDOVER:
        row = {"target_cell": float(rc.handover_target(control.parameters))}
    elif control.action == rc.QUOTA:
        row = {"max_pct": rc.quotas(control.parameters)[0].max_pct}
    else:
        numbered = [(number, each) for number, each in enumerate(parameters, 1) if each.entity is not Entity.UE]
        row = {each.name: rc.number(control.parameters.get(number)) for number, each in numbered}
    if parameters[0].entity is Entity.UE:
        ue = _find_ue(control.ue, reading)
        if ue.cell != NO_CELL and ue.cell not in node.cells:
            cause = "already_serving" if row.get("target_cell") == ue.cell else "unknown_ue"
            raise ControlRefusedError(cause, f"cell {ue.cell}, of another node, serves the UE")
        row["ue"] = ue.id
    else:
        _check_own(row["cell"], node)
    return {each.name: _column(row[each.name], is_id=each.entity is not None) for each in parameters}


def _column(value: float, *, is_id: bool) -> Array:
    return np.array([value], np.int64 if is_id else np.float64)


def _find_ue(ue: UeId, reading: Reading) -> _Ue:
    ids = reading.ids("ues")
    for row in rows_of_ue(ue, ids):
        return _Ue(int(ids[row]), int(reading.column("ues", "serving_cell")[row]))
    raise ControlRefusedError("unknown_ue", "no UE has that id")


def _check_own(cell: float, node: NodeLayout) -> None:
    if cell not in node.cells:
        raise ControlRefusedError("unknown_cell", f"the node has no cell {cell}. Its cells: {listing(node.cells)}")


def _quota_columns(parameters: rc.Parameters, node: NodeLayout) -> dict[str, Array]:
    """The header must name a UE, but a slice's quota is not for one."""
    quotas = rc.quotas(parameters)
    cell = rc.quota_cell(parameters)
    if cell is not None:
        _check_own(cell, node)
    cells = node.cells if cell is None else (cell,)
    return {
        "cell": np.repeat(cells, len(quotas)),
        "slice": np.array([quota.slice for quota in quotas] * len(cells)),
        "min_pct": np.array([quota.min_pct for quota in quotas] * len(cells), float),
        "max_pct": np.array([quota.max_pct for quota in quotas] * len(cells), float),
    }
