"""Each cell's virtual base station (vBS): the CPU that it needs, and what it gets. 1 is a full quota."""

from typing import NamedTuple

import numpy as np

from e2proto.arrays import Flags, Indexes, Values
from e2sim.radio.cells import Cells
from e2sim.scenario.settings import CpuSettings
from e2sim.sums import sum_by

# One for each of `terms`. Fitted by scripts/fit_cpu_curve.py to Salvat et al.'s measurements (doi:10.21227/64s5-q431).
CURVE = np.array([0.47782, 0.00519, 0.01316, 0.01547, 0.11472, 0.0, 0.0, 0.07731, 0.11096])

# The measured cells had 50 PRBs in 1 ms subframes. A larger carrier's traffic is scaled down to theirs.
_MEASURED_PRBS_PER_MS = 50
_LEAST_NEED = 1e-3

DOWNLINK, UPLINK = range(2)


def terms(loads: Values) -> Values:
    """A constant, the loads and their square roots. `loads` has the rows: Mbit/s down, up; PRB share down, up."""
    return np.concatenate([np.ones((1, *loads.shape[1:])), loads, np.sqrt(loads)])


class Load(NamedTuple):
    """The traffic that each cell is offered. The arrays are (2, cells): DOWNLINK and UPLINK."""

    demand_mbps: Values
    carried_share: Values
    """Of the demand, what the air can carry. The rest costs no CPU."""
    prb_share: Values
    """Of the carrier, what that takes."""
    mcs: Values
    """The mean over those PRBs, or NaN."""


def offered_load(cell_count: int, *, cell: Indexes, demand_mbps: Values, level: Indexes, carrier_mbps: Values) -> Load:
    """From each UE's cell; and, as (2, UEs), its demand, its link level and what the whole carrier would give it."""
    direction_and_cell = np.concatenate([cell, cell + cell_count])

    def by_cell(values: Values) -> Values:
        return sum_by(direction_and_cell, values.ravel(), 2 * cell_count).reshape(2, cell_count)

    in_reach_mbps = demand_mbps * (level > 0)
    ue_share = in_reach_mbps / np.maximum(carrier_mbps, 1e-9)
    wanted_share = by_cell(ue_share)
    carried_share = 1 / np.maximum(wanted_share, 1)
    return Load(
        demand_mbps=by_cell(in_reach_mbps),
        carried_share=carried_share,
        prb_share=wanted_share * carried_share,
        mcs=by_cell(ue_share * (level - 1)) / np.where(wanted_share > 0, wanted_share, np.nan),
    )


class CpuState(NamedTuple):
    need: Values
    quota: Values
    """After any cut to fit the pool."""
    usage: Values
    throughput_share: Values
    """A vBS with less than it needs delivers that fraction."""


class BaseStations:
    """One for each cell. `state` is replaced and never changed."""

    def __init__(self, settings: CpuSettings, cells: Cells, rng: np.random.Generator) -> None:
        self._settings = settings
        self._rng = rng
        self._to_measured = _MEASURED_PRBS_PER_MS / (cells.prbs / cells.slot_ms)
        self._asked_quota = np.ones(len(cells))
        self._need_if_running: Values = np.zeros(len(cells))
        self._failed: Indexes = np.empty(0, np.intp)
        self._quota = self._fit_pool()
        nothing = np.zeros((2, len(cells)))
        self.load = Load(nothing, nothing, nothing, nothing)
        self.state = self._state()

    def start_period(self, load: Load) -> None:
        self.load = load
        carried_mbps = load.demand_mbps * load.carried_share * self._to_measured
        need = CURVE @ terms(np.concatenate([carried_mbps, load.prb_share]))
        need += self._settings.noise * self._rng.standard_normal(len(need))
        self._need_if_running = np.maximum(self._settings.scale * need, _LEAST_NEED)
        self.state = self._state()

    def set_quota(self, cells: Indexes, quota: Values) -> None:
        self._asked_quota[cells] = quota
        self._quota = self._fit_pool()
        self.state = self._state()

    def set_failed(self, failed: Flags) -> None:
        """The vBS of a failed cell needs nothing, and takes nothing from the pool."""
        self._failed = np.flatnonzero(failed)
        self._quota = self._fit_pool()
        self.state = self._state()

    def _fit_pool(self) -> Values:
        pool = self._settings.pool * len(self._asked_quota)
        asked = self._asked_quota.copy()
        asked[self._failed] = 0
        return np.asarray(asked * (pool / max(asked.sum(), pool)))

    def _state(self) -> CpuState:
        need = self._need_if_running.copy()
        need[self._failed] = 0
        usage = np.minimum(need, self._quota)
        throughput_share = (usage / np.maximum(need, _LEAST_NEED)).astype(np.float32)
        return CpuState(need=need, quota=self._quota, usage=usage, throughput_share=throughput_share)
