"""What a controller may assume about a link, and how its power is changing."""

from typing import NamedTuple

import numpy as np

from ric.sdk import NO_CELL, CellReport, Indexes, PerId, UeReport, Values
from riclab_xapps.handover.steering import with_serving

THRESHOLD_MBPS = 1.0
TOP_RATE_SINR_DB = 22  # Above this no MCS is faster.
DB_PER_NEPER = 10 / np.log(10)
_SESSION_PRBS = 8
_CELLS = 9  # In a UE's report: the serving cell and eight neighbours.

# A few points of NR's MCS table 1 with a 2 dB margin: the SINR, and the goodput of one PRB.
_SINR_DB = (-4.05, -4.04, -2.0, 0.4, 2.6, 5.3, 10.1, 15.8, 21.7)
_MBPS_PER_PRB = (0.0, 0.054, 0.087, 0.142, 0.208, 0.315, 0.58, 0.93, 1.32)


class Forecast(NamedTuple):
    """Each UE's links in a moment: (UEs, 9), with the serving cell first."""

    cell: Indexes
    """Rows of the cell report."""
    sinr_db: Values
    """At the UE's full power."""
    interference_share: Values
    """What each cell at full load would radiate to the UE, over all its interference and noise. 0 for its own."""


def expected_goodput_mbps(sinr_db: Values, prbs: Values) -> Values:
    return np.asarray(np.interp(sinr_db, _SINR_DB, _MBPS_PER_PRB) * prbs)


def needed_sinr_db(prbs: Values) -> Values:
    """Where that many PRBs reach the service threshold."""
    return np.asarray(np.interp(THRESHOLD_MBPS / prbs, _MBPS_PER_PRB, _SINR_DB))


def service_chance(spare_db: Values, softness_db: float) -> Values:
    """That a link with this much SINR over its need, give or take `softness_db`, clears the service threshold."""
    return np.asarray(0.5 + 0.5 * np.tanh(spare_db / (2 * softness_db)))  # The logistic function.


def sum_by_cell(cells: CellReport, rows: Indexes, amounts: Values) -> Values:
    return np.bincount(rows.ravel(), weights=amounts.ravel(), minlength=len(cells)).astype(float)


def usual_prbs(ues: UeReport) -> Values:
    """What a UE can count on. A session's demand for PRBs follows its link, so it says little about another link."""
    return np.where(np.isnan(ues.demand_mbps), np.maximum(ues.demand_prbs, 1), _SESSION_PRBS)


class Slopes:
    """How fast each cell's RSRP changes for each UE, smoothed over `memory_ms`."""

    def __init__(self, memory_ms: float) -> None:
        self.memory_ms = memory_ms
        self._time_ms = -np.inf
        self._cell = PerId(np.full(_CELLS, NO_CELL))
        self._rsrp_dbm = PerId(np.zeros(_CELLS))
        self._slope = PerId(np.zeros(_CELLS))

    def update(self, ues: UeReport) -> Values:
        """(UEs, 9) in dB/s, with the serving cell first. 0 for a cell that is new or unheard."""
        cell = with_serving(ues.serving_cell, ues.neighbour_cell)
        rsrp_dbm = with_serving(ues.rsrp_dbm, ues.neighbour_rsrp_dbm)
        old_cell = self._cell.align(ues.id)
        old_dbm = self._rsrp_dbm.align(ues.id)
        slope = self._slope.align(ues.id)
        elapsed_ms = ues.time_ms - self._time_ms

        # Cells change places as their powers do, so find the column that each had in the last report.
        row = np.arange(len(ues))[:, None]
        old_column = (cell[:, :, None] == old_cell[:, None, :]).argmax(axis=2)
        was_reported = old_cell[row, old_column] == cell
        old_slope = slope[row, old_column]
        latest_slope = (rsrp_dbm - old_dbm[row, old_column]) * 1000 / elapsed_ms
        weight = -np.expm1(-elapsed_ms / self.memory_ms)
        smoothed = old_slope + weight * (latest_slope - old_slope)

        slope[:] = np.where(was_reported & ~np.isnan(smoothed), smoothed, 0)
        old_cell[:] = cell
        old_dbm[:] = rsrp_dbm
        self._time_ms = ues.time_ms
        return slope.copy()
