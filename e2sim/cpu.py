"""Each cell's virtual base station: the CPU that it needs, and what it gets. 1 is a full quota."""

import numpy as np

from e2proto.tables import Array
from e2sim.randomness import stream
from e2sim.settings import Scenario

# One for each of `terms`. Fitted by scripts/fit_cpu_curve.py to Salvat et al.'s measurements (doi:10.21227/64s5-q431).
CURVE = np.array([0.47782, 0.00519, 0.01316, 0.01547, 0.11472, 0.0, 0.0, 0.07731, 0.11096])
# The measured cells had 50 PRBs in 1 ms subframes. A larger carrier's traffic is scaled down to theirs.
_MEASURED_PRBS_PER_MS = 50
_LEAST_NEED = 1e-3


def terms(loads: Array) -> Array:
    """A constant, the loads and their square roots. `loads` has the rows: Mbit/s down, up; PRB share down, up."""
    return np.concatenate([np.ones_like(loads[:1]), loads, np.sqrt(loads)])


class BaseStations:
    def __init__(self, scenario: Scenario, count: int, seed: int) -> None:
        self._settings, self._rng = scenario.cpu, stream(seed, "cpu noise")
        self._to_measured = _MEASURED_PRBS_PER_MS / (scenario.carrier.prbs / scenario.carrier.slot_ms)
        self.quota, self.need = np.ones(count), np.zeros(count)
        self._working, self._working_need = np.ones(count, bool), self.need
        self.demand_mbps = np.zeros((2, count))  # Down and up.
        self.mcs = np.full((2, count), np.nan)
        self._grant()

    def start_period(self, cell: Array, mbps: Array, level: Array, carrier_mbps: Array) -> None:
        """Sets the need from UEs' demand, link levels, and what the whole carrier would give each: all (2, UEs)."""
        count = len(self.need)
        slots = np.concatenate([cell, cell + count])

        def by_cell(values: Array) -> Array:
            return np.bincount(slots, values.ravel(), 2 * count).reshape(2, count).astype(float, copy=False)

        mbps = np.where(level > 0, mbps, 0)
        self.demand_mbps = by_cell(mbps)
        ue_share = mbps / np.maximum(carrier_mbps, 1e-9)
        share = by_cell(ue_share)
        self.mcs = by_cell(ue_share * (level - 1)) / np.where(share > 0, share, np.nan)
        fits = 1 / np.maximum(share, 1)  # What the air cannot carry costs no CPU.
        self.uplink_share, self.uplink_mbps = (share * fits)[1], mbps[1] * fits[1, cell]
        need = CURVE @ terms(np.concatenate([self.demand_mbps * fits * self._to_measured, share * fits]))
        need += self._settings.noise * self._rng.standard_normal(count)
        self._working_need = np.maximum(self._settings.scale * need, _LEAST_NEED)
        self._use()

    def set_quota(self, cells: Array, quota: Array) -> None:
        self.quota[cells] = quota
        self._grant()

    def set_failed(self, failed: Array) -> None:
        self._working = ~failed
        self._grant()

    def _grant(self) -> None:
        pool = self._settings.pool * len(self.quota)
        quota = self.quota * self._working
        self.granted = quota * (pool / max(quota.sum(), pool))
        self._use()

    def _use(self) -> None:
        self.need = self._working_need * self._working
        self.usage = np.minimum(self.need, self.granted)
        self.throughput_share = (self.usage / np.maximum(self.need, _LEAST_NEED)).astype(np.float32)
