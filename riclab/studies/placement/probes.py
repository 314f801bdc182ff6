"""Listeners that measure what the KPIs do not. They send nothing, so the run is the same without them."""

import numpy as np

from ric.sdk import CellReport, XApp, on
from riclab_xapps.placement.problem import CONTROLLER_CHARGE, MEASUREMENTS, MOVE_CHARGE, PlacementProblem


class CostProbe(XApp):
    """The cost of the placement in force each second from `from_ms`, as a share of the best single site's latency."""

    one_orchestrator: bool
    from_ms: float

    @on.start
    def begin(self) -> None:
        self.costs: list[float] = []
        self._sites: set[int] = set()

    # Twice a second, to look halfway between decisions, when the last has arrived.
    @on.cells(period_ms=500, measurements=MEASUREMENTS)
    def count(self, cells: CellReport) -> None:
        if cells.time_ms % 1000 == 0:
            return
        sites = set(cells.site.tolist())
        new_sites = sites - self._sites
        self._sites = sites
        problem = PlacementProblem.of(cells, one_orchestrator=self.one_orchestrator)
        if cells.time_ms >= self.from_ms and problem.scale_ms > 0:
            path_ms = problem.path_ms[np.arange(len(cells)), cells.at(cells.site).node_index]
            charges = CONTROLLER_CHARGE * len(sites) + MOVE_CHARGE * len(new_sites)
            self.costs.append(float(problem.ue_share @ path_ms / problem.scale_ms + charges))
