"""Event A3: a neighbour becomes better than the serving cell."""

import math
from collections.abc import Callable, Sequence

import numpy as np
from pydantic import Field

from ric.sdk import NO_CELL, EventLead, EventReport, Flags, Outcome, Policy, UeReport, on
from riclab_xapps.handover.steering import (
    CLASSES,
    DEMAND,
    MEASUREMENTS,
    POLICY_CELL_MEASUREMENTS,
    POLICY_MEASUREMENTS,
    POLICY_PERIOD_MS,
    Steering,
    reserved_prbs,
    unheard_as_lowest,
)

_Pair = tuple[int, int]  # A UE and a cell.


class A3(Steering):
    """Hands a UE over once a neighbour has been stronger by the offset and the hysteresis for the time-to-trigger."""

    hysteresis_db: float = Field(default=3.0, ge=0, le=30)
    """By how much a neighbour must be stronger than the serving cell, beyond the offset."""
    offset_db: float = Field(default=0.0, ge=-30, le=30)
    """Event A3's offset, which adds to the hysteresis. A negative one hands over sooner."""
    ttt_ms: float = Field(default=640, ge=0, le=60_000)
    """The time-to-trigger: for how long the neighbour must keep its lead."""
    prb_filter: bool = False
    """Pass over a neighbour that has too few free PRBs for the UE."""
    period_ms: float = Field(default=20, gt=0)
    """How often the UEs' measurements are looked at."""

    @on.start
    def start_timers(self) -> None:
        # The network runs the timers, but does not know that a lead counts only while this xApp may act on it.
        # These say from when it has counted again, and are infinite while it does not.
        self._ue_since_ms: dict[int, float] = {}
        self._pair_since_ms: dict[_Pair, float] = {}
        self._asked_ms: dict[int, float] = {}  # For each handover that has not ended.
        self._room_report: UeReport | None = None

    @property
    def filter_period_ms(self) -> float | None:
        return self.period_ms if self.prb_filter else None

    @on.ues(POLICY_PERIOD_MS, POLICY_MEASUREMENTS, POLICY_CELL_MEASUREMENTS, only_with_policies=True)
    def obey(self, ues: UeReport) -> None:
        super().obey(ues)

    @on.ues("period_ms", MEASUREMENTS + CLASSES, cell_measurements=[], only_with_policies=True)
    def find_barred_cells(self, ues: UeReport) -> None:
        """Notes the leading neighbours that a policy rules out."""
        self.note_classes(ues)
        lead_db = ues.neighbour_rsrp_dbm - unheard_as_lowest(ues.rsrp_dbm)[:, None]  # (UEs, neighbours)
        leads = lead_db - self.hysteresis_db > self.offset_db
        self._count_pairs_from(ues.time_ms)
        self._pair_since_ms.update(dict.fromkeys(_pairs(ues, leads & ~self.open_to(ues)), math.inf))

    @on.ues("filter_period_ms", DEMAND, cell_measurements=["free_prbs"])
    def note_room(self, ues: UeReport) -> None:
        self._room_report = ues

    @on.ues(
        period_ms="period_ms",
        when=EventLead(hysteresis_db="hysteresis_db", offset_db="offset_db", ttt_ms="ttt_ms"),
        measurements=["serving_cell", "rsrp_dbm"],
        cell_measurements=[],
    )
    def steer(self, ues: EventReport) -> None:
        long_ago_ms = ues.time_ms - self.ttt_ms
        self._ue_since_ms = {ue: since for ue, since in self._ue_since_ms.items() if since > long_ago_ms}
        has_room = self._room_for(ues)
        moved = []
        targets = []
        reasons = []
        for ue, cells, leads_db in zip(ues.id.tolist(), ues.leading_cell.tolist(), ues.lead_db.tolist(), strict=True):
            if ue in self.waiting:
                self._ue_since_ms[ue] = math.inf
                continue
            for cell, lead_db in zip(cells, leads_db, strict=True):  # The strongest comes first.
                if cell != NO_CELL and self._has_led(ue, cell, ues.time_ms) and has_room(ue, cell):
                    moved.append(ue)
                    targets.append(cell)
                    reasons.append(f"A3: {lead_db:.1f} dB stronger for {self.ttt_ms:g} ms")
                    break
        self.ask_for(moved, targets, reasons)

    def ask_for(self, ues: list[int], targets: list[int], reasons: Sequence[str]) -> None:
        super().ask_for(ues, targets, reasons)
        self._asked_ms.update(dict.fromkeys(ues, self.now_ms))

    def take_policy(self, policy: Policy) -> None:
        super().take_policy(policy)
        self._count_pairs_from(self._next_look_ms())  # If that was the last policy, `find_barred_cells` stops.

    def ended(self, outcome: Outcome) -> None:
        super().ended(outcome)
        next_look_ms = self._next_look_ms()
        last_look_ms = next_look_ms - self.period_ms
        for ue in outcome["ue"].tolist():
            # A look that fell within the wait broke every lead, also one that was too young to be reported.
            if self._asked_ms.pop(ue, math.inf) < last_look_ms or self._ue_since_ms.get(ue) == math.inf:
                self._ue_since_ms[ue] = next_look_ms

    def _has_led(self, ue: int, cell: int, now_ms: float) -> bool:
        since_ms = max(self._ue_since_ms.get(ue, -math.inf), self._pair_since_ms.get((ue, cell), -math.inf))
        return now_ms - since_ms >= self.ttt_ms

    def _room_for(self, ues: EventReport) -> Callable[[int, int], bool]:
        """Whether one of these UEs gets through the PRB filter to a cell."""
        room = self._room_report
        if room is None or not self.prb_filter:
            return lambda *_: True
        own = room[np.isin(room.id, ues.id)]
        needed_prbs = dict(zip(own.id.tolist(), reserved_prbs(own).tolist(), strict=True))
        free_prbs = dict(zip(room.cells.id.tolist(), room.cells.free_prbs.tolist(), strict=True))
        return lambda ue, cell: bool(free_prbs.get(cell, -math.inf) >= needed_prbs.get(ue, math.inf))

    def _count_pairs_from(self, time_ms: float) -> None:
        long_ago_ms = self.now_ms - self.ttt_ms
        pairs = self._pair_since_ms.items()
        self._pair_since_ms = {pair: min(since, time_ms) for pair, since in pairs if since > long_ago_ms}

    def _next_look_ms(self) -> float:
        return math.ceil(self.now_ms / self.period_ms) * self.period_ms


def _pairs(ues: UeReport, chosen: Flags) -> list[_Pair]:
    """`chosen` is (UEs, neighbours)."""
    rows, columns = chosen.nonzero()
    return list(zip(ues.id[rows].tolist(), ues.neighbour_cell[rows, columns].tolist(), strict=True))
