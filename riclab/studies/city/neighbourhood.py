"""Measures the UEs around a mast. It sends nothing, so the run is the same without it."""

import numpy as np

from ric.sdk import UeReport, Values, XApp, on
from riclab.experiments.runs import Row
from riclab.testbed.bed import Testbed

AROUND_M = 250  # Half the way from one site to the next.
_ROUNDING = 1e-4  # A report's goodput has been through kbit/s.


class Neighbourhood(XApp):
    """Once a second after `from_ms`, it samples the UEs that are truly near. No xApp can change which those are."""

    from_ms: float
    step_ms: float

    def watch(self, bed: Testbed, cell: int) -> None:
        self._bed = bed
        self._mast = bed.positions()[cell]
        self._goodputs_mbps: list[Values] = []
        self._demands_mbps: list[Values] = []

    # A longer period would give the goodput as a mean, beside the demand of an instant.
    @on.ues("step_ms", ["goodput_mbps", "demand_mbps"], cell_measurements=[])
    def sample(self, ues: UeReport) -> None:
        if ues.time_ms <= self.from_ms or ues.time_ms % 1000:
            return
        places = self._bed.positions("ues")
        ways = np.array([places[ue] for ue in ues.id.tolist()]) - self._mast
        near = ues[np.linalg.norm(ways, axis=1) <= AROUND_M]
        self._goodputs_mbps.append(near.goodput_mbps)
        self._demands_mbps.append(near.demand_mbps)

    def kpis(self, outage_mbps: float) -> Row:
        goodput_mbps = np.concatenate(self._goodputs_mbps)
        demand_mbps = np.concatenate(self._demands_mbps)
        in_outage = goodput_mbps < np.minimum(demand_mbps, outage_mbps) * (1 - _ROUNDING)
        return {
            "goodput_p05_around_mbps": float(np.percentile(goodput_mbps[demand_mbps > 0], 5)),
            "outage_around_pct": float(100 * in_outage.mean()),
        }
