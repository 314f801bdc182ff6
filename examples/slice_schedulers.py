"""Chooses each slice's scheduler in each cell from the slice's own reports, as ColO-RAN's xApps do.

Those learn their choice. This one has a rule for each of their slices, whose aims differ.
"""

import numpy as np

from ric.sdk import Scheduler, SliceReport, XApp, on


class SliceSchedulers(XApp):
    broadband: int = 1  # The slice that wants the most throughput. Any other wants all its UEs served.

    @on.slices(
        period_ms=250,
        measurements=["cell", "slice", "prbs_used", "demand_prbs", "scheduler"],
        cell_measurements=["on_air"],
    )
    def choose(self, slices: SliceReport) -> None:
        # A slice that gets all it asks for is served alike by every scheduler, so it keeps the one that it has.
        short = slices[(slices.demand_prbs > slices.prbs_used) & slices.cells.at(slices.cell).on_air]
        policy = np.where(short.slice == self.broadband, Scheduler.BEST_CHANNEL, Scheduler.EQUAL_RATES)
        changes = policy != short.scheduler
        self.send(Scheduler(short.cell[changes], short.slice[changes], policy[changes], reason="it is short of PRBs"))
