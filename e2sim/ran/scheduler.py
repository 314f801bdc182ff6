"""The scheduling stage: it shares each cell's PRBs among its UEs."""

from dataclasses import dataclass

import numpy as np

from e2proto.arrays import Counts, Indexes, Values
from e2proto.schedulers import BEST_CHANNEL, EQUAL_PRBS, EQUAL_RATES
from e2sim.radio.cells import Cells
from e2sim.radio.nr import LinkTable
from e2sim.ran.availability import Availability
from e2sim.ran.link_adaptation import Links, Serving
from e2sim.ran.slices import Slices, whole_prbs
from e2sim.ran.ues import Ues
from e2sim.randomness import evenly_spread
from e2sim.sums import running_total, sum_by


@dataclass(slots=True)
class Allocation:
    requested_prbs: Counts
    """(UEs,)"""
    prbs: Counts
    """(UEs,)"""
    activity: Values
    """(cells,): the share of its full power that each radiates."""


class PrbScheduler:
    def __init__(self, cells: Cells, ues: Ues, slices: Slices, availability: Availability, table: LinkTable) -> None:
        self._cells = cells
        self._ues = ues
        self._slices = slices
        self._availability = availability
        self._table = table
        # With fixed PRBs, UEs often want just what they did in the step before.
        self._last_serving: Serving | None = None
        self._last_wanted = b""
        self._last_shares: FairShares | None = None
        self._last_activity: Values | None = None

    def allocate(self, links: Links, requested_prbs: Counts, *, turn: int) -> Allocation:
        cell = links.cell
        cell_prbs = self._cells.prbs
        slices = self._slices
        is_served = links.has_data
        if not self._availability.all_on_air:
            is_served = is_served & self._availability.on_air[cell]
        wanted_prbs = requested_prbs * is_served
        if self._ues.have_prb_caps:
            wanted_prbs = np.minimum(wanted_prbs, whole_prbs(self._ues.prb_cap_pct, cell_prbs[cell]))
        if slices.have_quotas or slices.have_policies:
            prbs = self._share_among_slices(links, wanted_prbs, turn)
            return Allocation(requested_prbs, prbs, self._activity(links, prbs))

        wanted = wanted_prbs.tobytes()
        shares = self._last_shares
        if shares is None or links.serving is not self._last_serving or wanted != self._last_wanted:
            shares = FairShares(wanted_prbs, cell, cell_prbs)
            self._last_serving = links.serving
            self._last_wanted = wanted
            self._last_shares = shares
            self._last_activity = None
        prbs = shares.at(turn)
        if self._last_activity is None or shares.take_turns:
            self._last_activity = self._activity(links, prbs)
        return Allocation(requested_prbs, prbs, self._last_activity)

    def _activity(self, links: Links, prbs: Counts) -> Values:
        cell_prbs = self._cells.prbs
        radiated_prbs = np.bincount(links.cell, prbs * links.serving.power_share, len(cell_prbs))
        return (radiated_prbs / cell_prbs).astype(np.float32)

    def _share_among_slices(self, links: Links, wanted_prbs: Counts, turn: int) -> Counts:
        cell = links.cell
        cell_prbs = self._cells.prbs
        slices = self._slices
        prbs = share_cells(wanted_prbs, cell=cell, slice=self._ues.slice, cell_prbs=cell_prbs, slices=slices, turn=turn)
        if slices.have_policies:
            row = slices.row(cell, self._ues.slice)
            prbs = share_by_policies(
                prbs,
                wanted_prbs,
                pool=row,
                policy=slices.scheduler[row],
                sinr=links.sinr,
                mbps_per_prb=self._table.carrier_mbps[links.mode] / cell_prbs[cell],
                turn=turn,
            )
        return prbs


def share_cells(
    requested: Counts, *, cell: Indexes, slice: Indexes, cell_prbs: Counts, slices: Slices, turn: int
) -> Counts:
    """A slice gets no more than its maximum, and first what it wants of its minimum. All UEs share the rest."""
    if not slices.have_quotas:
        return share_fairly(requested, cell, cell_prbs, turn)
    row = slices.row(cell, slice)
    allowed = share_fairly(requested, row, slices.max_prbs, turn)
    promised = share_fairly(allowed, row, slices.min_prbs, turn)
    left = cell_prbs - np.bincount(cell, promised, len(cell_prbs)).astype(np.int64)
    return promised + share_fairly(allowed - promised, cell, left, turn)


class FairShares:
    """Max-min fair whole PRBs for each UE, from its pool. The few that do not divide go round from turn to turn."""

    def __init__(self, requested: Counts, pool: Indexes, pool_prbs: Counts) -> None:
        pools = len(pool_prbs)
        self._granted = requested
        self.take_turns = bool(np.count_nonzero(np.bincount(pool, requested, pools) > pool_prbs))
        if not self.take_turns:
            return
        # above[p, n] UEs in pool p want more than n, so raising its water level from n to n + 1 costs that many PRBs.
        top = int(requested.max()) + 1
        at_most = np.bincount(pool * top + requested, minlength=pools * top).reshape(pools, top).cumsum(axis=1)
        above = at_most[:, -1:] - at_most
        water_level = np.add.reduce(above.cumsum(axis=1) <= pool_prbs[:, None], axis=1)
        self._granted = np.minimum(requested, water_level[pool])

        self._hungry = (self._granted < requested).nonzero()[0]
        their_pool = pool[self._hungry]
        self._spare = (pool_prbs - np.bincount(pool, self._granted, pools).astype(np.int64))[their_pool]
        self._place = running_total(their_pool, np.ones(len(their_pool), np.int64))
        self._rivals = np.bincount(their_pool)[their_pool]

    def at(self, turn: int) -> Counts:
        if not self.take_turns:
            return self._granted
        prbs = self._granted.copy()
        prbs[self._hungry] += (self._place + turn * self._spare) % self._rivals < self._spare
        return prbs


def share_fairly(requested: Counts, pool: Indexes, pool_prbs: Counts, turn: int) -> Counts:
    return FairShares(requested, pool, pool_prbs).at(turn)


def share_by_policies(
    prbs: Counts, requested: Counts, *, pool: Indexes, policy: Indexes, sinr: Values, mbps_per_prb: Values, turn: int
) -> Counts:
    """Shares out again what the UEs of each pool got together, where their policy is not that of equal PRBs."""
    pool_prbs = np.bincount(pool, prbs).astype(np.int64)
    can_carry = mbps_per_prb > 0
    prbs = np.where(policy == EQUAL_PRBS, prbs, 0)

    ues = np.flatnonzero((policy == BEST_CHANNEL) & can_carry)
    ues = ues[np.argsort(-sinr[ues], kind="stable")]
    taken_before = running_total(pool[ues], requested[ues]) - requested[ues]
    prbs[ues] = np.clip(pool_prbs[pool[ues]] - taken_before, 0, requested[ues])

    ues = np.flatnonzero((policy == EQUAL_RATES) & can_carry)
    ues = ues[np.argsort(requested[ues] * mbps_per_prb[ues], kind="stable")]
    prbs[ues] = _equal_rates(requested[ues], pool[ues], pool_prbs, mbps_per_prb[ues].astype(float), turn)
    return prbs


def _equal_rates(requested: Counts, pool: Indexes, pool_prbs: Counts, mbps_per_prb: Values, turn: int) -> Counts:
    """Max-min fair in rate, for UEs in the order of the rates that they want."""
    pools = len(pool_prbs)
    prbs_per_mbps = 1 / mbps_per_prb
    # What the pool would spend if this UE and those before it had all that they want, and the rest had its rate.
    later_prbs_per_mbps = sum_by(pool, prbs_per_mbps, pools)[pool] - running_total(pool, prbs_per_mbps)
    spent = running_total(pool, requested) + requested * mbps_per_prb * later_prbs_per_mbps
    hungry = np.flatnonzero(spent > pool_prbs[pool] + 1e-6)

    granted = requested.copy()
    granted[hungry] = 0
    their_pool = pool[hungry]
    left = pool_prbs - sum_by(pool, granted, pools)
    exact = left[their_pool] * prbs_per_mbps[hungry] / sum_by(their_pool, prbs_per_mbps[hungry], pools)[their_pool]
    # Rounding the running total, at a point that moves with the turn, spends the pool and is right on average.
    reached = running_total(their_pool, exact) + 0.01 + 0.98 * evenly_spread(turn)
    granted[hungry] = np.minimum(np.floor(reached) - np.floor(reached - exact), requested[hungry])
    return granted
