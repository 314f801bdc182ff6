"""Empties lightly used cells and puts them to sleep, and wakes one when the others struggle."""

import numpy as np

from ric.sdk import CellSleep, Handover, UeReport, XApp, on


class EnergySaver(XApp):
    most_asleep: float = 0.4  # Of the cells.
    good_sinr_db: float = 3
    busy_pct: float = 70

    @on.ues(period_ms=200)
    def save(self, ues: UeReport) -> None:
        cells = ues.cells
        if (cells.load_pct > self.busy_pct).any():
            self.send(CellSleep(cells.id[cells.asleep][:1], asleep=False, reason="the others are busy"))
            return
        all_quiet = not (cells.load_pct > self.busy_pct / 2).any()
        one_more_may_sleep = np.count_nonzero(cells.asleep) + 1 <= self.most_asleep * len(cells)
        if not (all_quiet and one_more_may_sleep):
            return
        awake = cells[cells.on_air]
        emptiest_first = awake.id[np.argsort(awake.connected_ues, kind="stable")]
        for cell in emptiest_first:
            own = ues[ues.serving_cell == cell]
            if not len(own):
                self.send(CellSleep(cell, reason="it is empty"))
                return
            if (own.neighbour_sinr_db[:, 0] > self.good_sinr_db).all():
                own = own[~own.in_handover]
                self.send(Handover(ue=own.id, target_cell=own.neighbour_cell[:, 0], reason=f"to empty cell {cell}"))
                return
