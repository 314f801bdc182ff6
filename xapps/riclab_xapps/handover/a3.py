"""Event A3: a neighbour becomes better than the serving cell."""

import numpy as np
from pydantic import Field

from ric.sdk import TriggerTimers, UeReport, on
from riclab_xapps.handover.steering import DEMAND, MEASUREMENTS, Steering, reserved_prbs, unheard_as_lowest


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
    """How often it gets a report and decides."""

    @on.start
    def start_timers(self) -> None:
        self._timers = TriggerTimers()

    @property
    def plain_period_ms(self) -> float | None:
        return None if self.prb_filter else self.period_ms

    @property
    def filter_period_ms(self) -> float | None:
        return self.period_ms if self.prb_filter else None

    @on.ues(period_ms="plain_period_ms", measurements=MEASUREMENTS, cell_measurements=[])
    @on.ues(period_ms="filter_period_ms", measurements=MEASUREMENTS + DEMAND, cell_measurements=["free_prbs"])
    def steer(self, ues: UeReport) -> None:
        lead_db = ues.neighbour_rsrp_dbm - unheard_as_lowest(ues.rsrp_dbm)[:, None]  # (UEs, neighbours)
        entered = (lead_db - self.hysteresis_db > self.offset_db) & self.open_to(ues)
        self._timers.update(ues.time_ms, ues.id, ues.neighbour_cell, entered)
        if not self._timers.any_held_for(self.ttt_ms):
            return
        fired = self._timers.held_ms() >= self.ttt_ms
        if self.prb_filter:
            fired &= ues.cells.at(ues.neighbour_cell).free_prbs >= reserved_prbs(ues)[:, None]
        rows = np.flatnonzero(fired.any(axis=1))
        best = fired[rows].argmax(axis=1)  # Neighbours come strongest first.
        reasons = [f"A3: {lead:.1f} dB stronger for {self.ttt_ms:g} ms" for lead in lead_db[rows, best].tolist()]
        self.hand_over(ues, rows, best, reasons)
