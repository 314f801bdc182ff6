"""Two xApps: one finds a cell that delivers far less than its radio quality promises, and one steers UEs off it."""

import numpy as np

from ric.sdk import Handover, Message, UeReport, XApp, on


class Detector(XApp):
    worst_share: float = 0.5  # Of what the usual cell delivers.

    @on.ues(period_ms=500)
    def watch(self, ues: UeReport) -> None:
        ues = ues[(ues.prbs > 0) & (ues.sinr_db > 0)]
        shannon_bits = np.log2(1 + 10 ** (ues.sinr_db.clip(max=22) / 10))  # Above 22 dB no MCS is faster.
        efficiency = ues.goodput_mbps / ues.prbs / shannon_bits
        cells = np.unique(ues.serving_cell)
        medians = np.array([np.median(efficiency[ues.serving_cell == cell]) for cell in cells])
        if len(cells) < 3:
            return  # Too few to say what is usual.
        degraded = medians < self.worst_share * np.median(medians)
        if degraded.any():
            self.publish("degraded", cells[degraded])


class Evacuator(XApp):
    """Hands over as usual, but not to a degraded cell, and out of one wherever it can."""

    margin_db: float = 3
    suspect_ms: float = 10_000  # An empty cell shows no symptoms, so it is tried again after this long.

    @on.start
    def begin(self) -> None:
        self.suspect_until_ms: dict[int, float] = {}

    @on.message("degraded")
    def hear(self, message: Message) -> None:
        self.suspect_until_ms |= dict.fromkeys(message.data, self.now_ms + self.suspect_ms)

    @on.ues(period_ms=200)
    def steer(self, ues: UeReport) -> None:
        suspects = [cell for cell, until_ms in self.suspect_until_ms.items() if until_ms > self.now_ms]
        # These are (UEs, neighbours).
        stronger = ues.neighbour_rsrp_dbm > ues.rsrp_dbm[:, None] + self.margin_db
        escape = np.isin(ues.serving_cell, suspects)[:, None] & (ues.neighbour_sinr_db > -2)
        good = (stronger | escape) & ~np.isin(ues.neighbour_cell, suspects) & ~ues.in_handover[:, None]
        go = good.any(axis=1)
        strongest_good = good[go].argmax(axis=1)
        self.send(Handover(ue=ues.id[go], target_cell=ues.neighbour_cell[go, strongest_good]))
