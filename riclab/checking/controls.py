"""Tells the controls that can never be right from those that were only unlucky."""

import numpy as np

from e2proto import tables
from e2proto.arrays import Flags
from e2proto.dapps import e2_name
from e2proto.errors import cause_name
from e2proto.tables import Array
from e2proto.v1 import bus_pb2 as bus
from e2proto.v1 import e2_pb2 as e2
from riclab.catalogue import DAPPS
from riclab.checking.cases import Failure, Kind
from riclab.testbed.bed import Testbed

_ALWAYS_WRONG = (
    e2.CAUSE_UNKNOWN_CONTROL,
    e2.CAUSE_MALFORMED,
    e2.CAUSE_NOT_PERMITTED,
    e2.CAUSE_UNKNOWN_CELL,
    e2.CAUSE_UNKNOWN_SLICE,
    e2.CAUSE_DUPLICATE,
)


class ControlAudit:
    def __init__(self, bed: Testbed, *, has_faults: bool) -> None:
        self._bed = bed
        self._has_faults = has_faults
        self._ue_ids: set[int] = set()
        self._sectors = bed.cells.id[np.isfinite(bed.cells.azimuth_deg)]
        self._most_power_w = float(bed.cells.max_power_w.max())
        self.lacks = ""
        """What a control needed, and this network does not have."""

    def note_ues(self) -> None:
        """A control for one of these is not wrong, even once it has left."""
        self._ue_ids.update(self._bed.ues.id.tolist())

    def mistake(self, record: bus.AuditRecord) -> Failure | None:
        control = record.control
        outcome = record.outcome
        if outcome.cause == e2.CAUSE_APPLIED:
            return None
        if lacks := self._lacking(control.name, outcome.cause):
            self.lacks = lacks
            return None
        ended = f"It ended as {cause_name(outcome.cause)}: {outcome.detail}"
        if outcome.cause in (e2.CAUSE_UNKNOWN_SLICE, e2.CAUSE_UNKNOWN_CELL):
            ended += "\nIf the xApp is meant for a network that has it, give that as --scenario."
        if outcome.cause in (e2.CAUSE_MALFORMED, e2.CAUSE_UNKNOWN_CONTROL):
            return _wrong(record, control.name, ended)
        columns = {name: values for name, values in tables.decode(control.table).items() if values.ndim == 1}
        is_ended = np.full(control.table.rows, not outcome.rows)
        is_ended[list(outcome.rows)] = True
        is_wrong = is_ended & self._wrong_rows(control, outcome.cause, columns)
        if not is_wrong.any():
            # A cell that has failed refuses a row before it looks at the values.
            for values in columns.values():
                is_wrong |= ~np.isfinite(values)
            ended = "Its values must be finite."
        if not is_wrong.any():
            return None
        row = ", ".join(f"{name}={values[is_wrong][0]}" for name, values in columns.items())
        return _wrong(record, f"{control.name}({row})", ended)

    def _lacking(self, control: str, cause: int) -> str:
        if cause == e2.CAUSE_UNKNOWN_CONTROL:
            return next((f"the dApp {dapp}" for dapp in DAPPS if e2_name(dapp) == control), "")
        if cause != e2.CAUSE_OUT_OF_RANGE:
            return ""
        if control in ("CellOffset", "HandoverParameters") and self._bed.scenario.handover.by != "network":
            return f"handover.by: network, for {control}"
        if control == "Tilt" and not len(self._sectors):
            return "sectors, for Tilt"
        return ""

    def _wrong_rows(self, control: e2.Control, cause: int, columns: dict[str, Array]) -> Flags:
        rows = control.table.rows
        if cause == e2.CAUSE_UNKNOWN_UE:
            return ~np.isin(columns["ue"], list(self._ue_ids))
        if cause != e2.CAUSE_OUT_OF_RANGE:
            return np.full(rows, cause in _ALWAYS_WRONG)
        if control.name == "Tilt":
            return np.isin(columns["cell"], self._sectors)
        if control.name == "TxPower":  # The UE may since have moved to a cell with a lower limit.
            return np.asarray((columns["power_w"] < 0) | (columns["power_w"] > self._most_power_w))
        if control.name == "PrbQuota" and self._has_faults:  # It may build on a quota that a fault has kept out.
            least = columns["min_pct"]
            most = columns["max_pct"]
            _, cell_of_row = np.unique(columns["cell"], return_inverse=True)
            total = np.bincount(cell_of_row, weights=least)[cell_of_row]
            return np.asarray((least < 0) | (least > most) | (most > 100) | (total > 100 + 1e-4))
        return np.ones(rows, bool)


def _wrong(record: bus.AuditRecord, row: str, why: str) -> Failure:
    cause = f"xApp '{record.sender}' sent {row} at {record.sent_us / 1000:g} ms, which can never be right.\n{why}"
    return Failure(Kind.WRONG_CONTROL, cause, place=record.control.name)
