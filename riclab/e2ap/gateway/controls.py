"""The broker's controls as RC's, and the nodes' answers as outcomes. Every row gets exactly one."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from e2proto import tables
from e2proto.errors import listing
from e2proto.v1 import e2_pb2 as e2
from e2sim.agent.controls import CONTROLS
from e2sim.agent.face import Entity
from e2sim.agent.transit import fault_in_columns
from e2sim.scenario.limits import MAX_CELL_ID
from riclab.e2ap.codec import pdus, rc
from riclab.e2ap.codec.identities import UeId
from riclab.e2ap.codec.pdus import Pdu, RequestId
from riclab.e2ap.gateway.nodes import Nodes
from riclab.e2ap.gateway.offers import Vendor
from riclab.e2ap.gateway.unit import UE_IDS, Unit

_ANSWER_US = 10_000_000
_NO_UE = UeId(f1ap=0)  # The header must name a UE, even where the control is for a cell.
_MOST_ID = {Entity.UE: 2**63 - 1, Entity.CELL: MAX_CELL_ID, Entity.SLICE: 2**32 - 1}
_UNKNOWN = {Entity.UE: e2.CAUSE_UNKNOWN_UE, Entity.CELL: e2.CAUSE_UNKNOWN_CELL, Entity.SLICE: e2.CAUSE_UNKNOWN_SLICE}

_Row = dict[str, float]


class _RefusedError(Exception):
    def __init__(self, cause: e2.Cause.ValueType, detail: str) -> None:
        self.cause = cause
        self.detail = detail


class _Awaited(NamedTuple):
    unit: Unit
    control: int
    rows: list[int]
    until_us: int


class ControlRelay:
    def __init__(self, nodes: Nodes, requests: Iterator[RequestId], default_slice: int) -> None:
        self._nodes = nodes
        self._requests = requests
        self._default_slice = default_slice
        self._awaited: dict[RequestId, _Awaited] = {}  # Oldest first.
        self._outcomes: list[e2.Outcome] = []

    def submit(self, request: e2.ControlRequest, now_us: int) -> None:
        name = request.control.name
        try:
            rows = _rows(request.control)
        except _RefusedError as refused:
            self._end(request.id, [], refused.cause, refused.detail)
            return
        key = CONTROLS[name].parameters[0]
        owners = self._units_of_ues(name, now_us) if key.entity is Entity.UE else self._units_of_cells()
        targets = set()
        # A cell's quotas go together, since each may be valid only with the others.
        batches: defaultdict[tuple[Unit, float], list[int]] = defaultdict(list)
        for number, row in enumerate(rows):
            target = tuple(row[each] for each in CONTROLS[name].keys)
            try:
                _check_values(name, row)
                if target in targets:
                    raise _RefusedError(e2.CAUSE_DUPLICATE, "an earlier row has the same target")
                targets.add(target)
                unit = self._unit_for(name, row, owners)
            except _RefusedError as refused:
                self._end(request.id, [number], refused.cause, refused.detail)
            else:
                batches[unit, row["cell"] if name == "PrbQuota" else number].append(number)
        for (unit, _), numbers in batches.items():
            control = self._translate(name, [rows[number] for number in numbers], unit)
            self._send(unit, control, _Awaited(unit, request.id, numbers, now_us + _ANSWER_US))

    def _units_of_ues(self, name: str, now_us: int) -> dict[int, Unit]:
        """Where each was last reported, by a unit that has the control if there is one."""
        samples = [(unit, sample) for unit in self._nodes.units for sample in unit.samples("ues", now_us)]
        owners: dict[int, Unit] = {}
        for unit, sample in sorted(samples, key=lambda each: (name in each[0].offer.controls, each[1].at_us)):
            owners.update(dict.fromkeys(sample.ids.tolist(), unit))
        return owners

    def _units_of_cells(self) -> dict[int, Unit]:
        return {cell: unit for unit in self._nodes.units for cell in self._nodes.place(unit).cells}

    def _unit_for(self, name: str, row: _Row, owners: Mapping[int, Unit]) -> Unit:
        key = CONTROLS[name].parameters[0]
        target = int(row[key.name])
        unit = owners.get(target)
        if unit is None and key.entity is Entity.UE:
            unit = self._unit_of_unreported(name, target)
        if unit is None:
            assert key.entity
            known = listing(sorted(owners), 20)
            raise _RefusedError(_UNKNOWN[key.entity], f"no node reports the {key.name} {target}. Known: {known}")
        if name not in unit.offer.controls:
            raise _RefusedError(e2.CAUSE_UNKNOWN_CONTROL, f"{unit.id} has no {name}")
        if unit.offer.vendor is not Vendor.RICLAB and not 0 <= row.get("max_pct", 0) <= 100:
            raise _RefusedError(e2.CAUSE_OUT_OF_RANGE, "max_pct must be from 0 to 100")
        return unit

    def _unit_of_unreported(self, name: str, ue: int) -> Unit | None:
        """A DU or one of our own nodes needs only the number, and knows best whether it has the UE."""
        for unit in self._nodes.units:
            takes_a_number = unit.offer.is_emulated or unit.offer.controls.get(name) == rc.QUOTA
            if takes_a_number and name in unit.offer.controls and 0 <= ue - unit.first_ue < min(UE_IDS, 2**32):
                return unit
        return None

    def _translate(self, name: str, rows: list[_Row], unit: Unit) -> rc.RcControl:
        action = unit.offer.controls[name]
        plmn = unit.id.gnb.plmn
        row = rows[0]
        ue = _NO_UE
        if "ue" in row:
            ue = unit.ues.get(int(row["ue"])) or UeId(f1ap=int(row["ue"] - unit.first_ue) % 2**32)
        if name == "PrbQuota":
            quotas = [rc.Quota(int(each["slice"]), _ratio(each["min_pct"]), _ratio(each["max_pct"])) for each in rows]
            parameters = rc.quota_parameters(plmn, quotas, int(row["cell"]))
        elif action == rc.QUOTA:
            slices = [each for cell in unit.cells for each in cell.slices] or [self._default_slice]
            parameters = rc.quota_parameters(plmn, [rc.Quota(slices[0], 0, round(row["max_pct"]))])
        elif action == rc.HANDOVER:
            target = int(row["target_cell"])
            plmn = self._nodes.cells[target].gnb.plmn if target in self._nodes.cells else plmn
            parameters = rc.handover_parameters(plmn, target, with_preamble=unit.offer.vendor is not Vendor.OTHER)
        else:
            parameters = {number: row[each.name] for number, each in enumerate(CONTROLS[name].parameters, 1)}
        return rc.RcControl(ue, action, parameters)

    def _send(self, unit: Unit, control: rc.RcControl, awaited: _Awaited) -> None:
        request = next(self._requests)
        self._awaited[request] = awaited
        header, message = rc.encode_control(control)
        pdu = pdus.encode(
            "RICcontrolRequest",
            RICrequestID=pdus.request_ie(request),
            RANfunctionID=unit.offer.rc_function,
            RICcontrolHeader=header,
            RICcontrolMessage=message,
            RICcontrolAckRequest="ack",  # Without it OCUDU does not answer, and FlexRIC's agent crashes.
        )
        unit.link.send(pdu)

    def answered(self, unit: Unit, pdu: Pdu) -> None:
        awaited = self._awaited.get(pdu.request)
        if awaited is None or awaited.unit is not unit:
            return
        del self._awaited[pdu.request]
        endings = _own_endings(pdu) if unit.offer.vendor is Vendor.RICLAB else []
        if len(endings) == 1:  # The node refused the whole of it.
            endings *= len(awaited.rows)
        if len(endings) == len(awaited.rows):
            for row, (cause, detail) in zip(awaited.rows, endings, strict=True):
                self._end(awaited.control, [row], cause, detail)
        elif pdu.name == "RICcontrolAcknowledge":
            detail = "the node acknowledged it, and does not say whether anything changed"
            self._end(awaited.control, awaited.rows, e2.CAUSE_ACKNOWLEDGED, detail)
        else:
            self._end(awaited.control, awaited.rows, e2.CAUSE_NODE_REFUSED, f"{unit.id} refused it: {pdu.cause}")

    def abandon(self, unit: Unit, detail: str) -> None:
        for request, awaited in list(self._awaited.items()):
            if awaited.unit is unit:
                del self._awaited[request]
                self._end(awaited.control, awaited.rows, e2.CAUSE_UNKNOWN, detail)

    def forget(self) -> None:
        """The broker that sent them is gone."""
        self._awaited.clear()
        self._outcomes.clear()

    def take_outcomes(self, now_us: int) -> list[e2.Outcome]:
        while self._awaited and next(iter(self._awaited.values())).until_us < now_us:
            awaited = self._awaited.pop(next(iter(self._awaited)))
            detail = f"the node did not answer in {_ANSWER_US / 1e6:g} s"
            self._end(awaited.control, awaited.rows, e2.CAUSE_UNKNOWN, detail)
        taken = self._outcomes
        self._outcomes = []
        return taken

    def _end(self, control: int, rows: list[int], cause: e2.Cause.ValueType, detail: str) -> None:
        self._outcomes.append(e2.Outcome(control=control, rows=rows, cause=cause, detail=detail))


def _rows(control: e2.Control) -> list[_Row]:
    if control.name not in CONTROLS:
        raise _RefusedError(e2.CAUSE_UNKNOWN_CONTROL, f"no node has the control {control.name}")
    try:
        columns = tables.decode(control.table)
    except tables.TableError as error:
        raise _RefusedError(e2.CAUSE_MALFORMED, str(error)) from None
    if fault := fault_in_columns(control.name, columns, CONTROLS[control.name]):
        raise _RefusedError(e2.CAUSE_MALFORMED, fault)
    lists = [values.tolist() for values in columns.values()]
    return [dict(zip(columns, row, strict=True)) for row in zip(*lists, strict=True)]


def _check_values(name: str, row: _Row) -> None:
    """Only that they can go on the wire. The node judges the rest."""
    for parameter in CONTROLS[name].parameters:
        value = row[parameter.name]
        if parameter.entity and not (0 <= value <= _MOST_ID[parameter.entity] and value == int(value)):
            raise _RefusedError(_UNKNOWN[parameter.entity], f"no {parameter.entity.name.lower()} has the id {value}")
        if not np.isfinite(value):
            raise _RefusedError(e2.CAUSE_OUT_OF_RANGE, f"{parameter.name} must be finite")


def _ratio(pct: float) -> float:
    """The standard has whole numbers. Our own nodes take any."""
    return int(pct) if pct == int(pct) and abs(pct) <= 100 else float(pct)


def _own_endings(pdu: Pdu) -> list[tuple[e2.Cause.ValueType, str]]:
    try:
        named = rc.decode_outcomes(pdu.ies.get("RICcontrolOutcome", b""))
        return [(e2.Cause.Value(f"CAUSE_{cause.upper()}"), detail) for cause, detail in named]
    except ValueError:  # Bad bytes, or a cause of a newer riclab's.
        return []
