"""Holds each cell's load under a target, by capping its UEs' shares of the PRBs. It needs only what OCUDU has."""

import numpy as np

from ric.sdk import Outcome, PerId, UePrbCap, UeReport, XApp, on


class LoadLimiter(XApp):
    target_pct: float = 50

    @on.start
    def begin(self) -> None:
        self.cap_pct = PerId(100.0)  # Of each cell: one cap for all its UEs, so that only the heaviest lose.
        self.sent_pct = PerId(100.0)  # Of each UE.

    @on.ues(period_ms=1000, measurements=["serving_cell", "load_pct"], cell_measurements=["load_pct"])
    def limit(self, ues: UeReport) -> None:
        cells = ues.cells
        cap_pct = self.cap_pct.align(cells.id)
        for row, (cell, load_pct) in enumerate(zip(cells.id, cells.load_pct, strict=True)):
            if load_pct > self.target_pct:
                shares_pct = ues.load_pct[ues.serving_cell == cell]
                heaviest_pct = np.nanmax(shares_pct, initial=1)
                cap_pct[row] = max(min(cap_pct[row], heaviest_pct) * self.target_pct / load_pct, 1)
            elif load_pct < 0.7 * self.target_pct:
                cap_pct[row] = min(cap_pct[row] * 1.2, 100)

        cap_of_cell = dict(zip(cells.id.tolist(), np.floor(cap_pct), strict=True))  # A real gNB takes whole percents.
        wanted_pct = np.array([cap_of_cell.get(cell, 100.0) for cell in ues.serving_cell.tolist()])
        sent_pct = self.sent_pct.align(ues.id)
        changed = wanted_pct != sent_pct
        sent_pct[:] = wanted_pct
        self.send(UePrbCap(ues.id[changed], wanted_pct[changed], reason=f"to load cells under {self.target_pct:g}%"))

    @on.outcome
    def ended(self, outcome: Outcome) -> None:
        if not outcome.accepted:  # A real gNB only acknowledges, so `applied` would never hold.
            self.sent_pct.put(outcome["ue"], np.nan)
