"""Turns a subscription into reports."""

import numpy as np

from e2proto import tables
from e2proto.tables import Array
from e2proto.v1 import e2_pb2 as e2
from e2sim.measurements import MEASUREMENTS, Catalogue
from e2sim.network import Network
from e2sim.view import View

_OVER_TIME = (e2.WINDOW_SUM, e2.WINDOW_PERIOD)


class Reporter:
    """Keeps the means of one subscription between its reports."""

    def __init__(self, subscription: e2.Subscription, catalogue: Catalogue) -> None:
        self.period_us = subscription.period_us
        self._tables = {
            selection.table: {name: catalogue[selection.table][name] for name in selection.measurements}
            for selection in subscription.selections
        }
        self._sums: dict[tuple[str, str], Array] = {}  # Of each column: its values, and the steps that had one.

    def accumulate(self, view: View) -> None:
        """Takes in a step that has no report of its own."""
        for table, measurements in self._tables.items():
            for name, measurement in measurements.items():
                if measurement.window in _OVER_TIME:
                    values = measurement.read(view)
                    known = ~np.isnan(values)
                    if table == "ues":
                        known[~view.network.present] = False
                    sums = np.array([np.where(known, values, 0), known], float)
                    if (before := self._sums.get((table, name))) is not None:
                        sums[:, : before.shape[1]] += before
                    self._sums[table, name] = sums

    def report(self, view: View) -> e2.Report:
        """Takes in the period's last step, and reports."""
        if self._sums:
            self.accumulate(view)
        network = view.network
        report = e2.Report(time_us=network.time_us)
        for table, measurements in self._tables.items():
            ids = _ids(network, table)
            columns = {"id": ids}
            for name, measurement in measurements.items():
                if (sums := self._sums.pop((table, name), None)) is None:
                    values = measurement.read(view)
                elif measurement.window == e2.WINDOW_SUM:
                    values = sums[0]
                else:
                    values = sums[0] / np.where(sums[1] > 0, sums[1], np.nan)
                columns[name] = values.astype(measurement.dtype, copy=False)
            if table == "ues" and np.count_nonzero(network.present) < len(ids):
                columns = {name: values[network.present] for name, values in columns.items()}
            tables.encode(columns, report.tables[table])
        return report


def _ids(network: Network, table: str) -> Array:
    if table == "slices":
        return np.asarray((network.cell_ids[:, None] * 64 + np.arange(network.slices.count)).ravel())
    return network.ue_ids if table == "ues" else network.cell_ids


def everything(*, on_request: bool) -> Reporter:
    selections = [
        e2.Selection(table=table, measurements=[name for name, m in known.items() if on_request or not m.on_request])
        for table, known in MEASUREMENTS.items()
    ]
    return Reporter(e2.Subscription(selections=selections), MEASUREMENTS)
