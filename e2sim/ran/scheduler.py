"""The scheduling stage: it shares each cell's PRBs among its UEs."""

from dataclasses import dataclass
from typing import NamedTuple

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


class _EasyStep(NamedTuple):
    """One in which every UE got what it wanted. With fixed PRBs the next is often just the same."""

    serving: Serving
    wanted: bytes
    activity: Values


class Scheduler:
    def __init__(self, cells: Cells, ues: Ues, slices: Slices, availability: Availability, table: LinkTable) -> None:
        self._cells = cells
        self._ues = ues
        self._slices = slices
        self._availability = availability
        self._table = table
        self._easy: _EasyStep | None = None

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
        is_plain = not slices.have_quotas and not slices.have_policies
        easy = self._easy
        if easy and is_plain and easy.serving is links.serving and easy.wanted == wanted_prbs.tobytes():
            return Allocation(requested_prbs, wanted_prbs, easy.activity)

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
        radiated_prbs = np.bincount(cell, prbs * links.serving.power_share, len(cell_prbs))
        activity = (radiated_prbs / cell_prbs).astype(np.float32)
        if prbs is wanted_prbs:
            self._easy = _EasyStep(links.serving, wanted_prbs.tobytes(), activity)
        return Allocation(requested_prbs, prbs, activity)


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


def share_fairly(requested: Counts, pool: Indexes, pool_prbs: Counts, turn: int) -> Counts:
    """Max-min fair whole PRBs for each UE, from its pool. The few that do not divide go round with `turn`."""
    pools = len(pool_prbs)
    if not np.count_nonzero(np.bincount(pool, requested, pools) > pool_prbs):
        return requested

    # above[p, n] UEs in pool p want more than n, so raising its water level from n to n + 1 costs that many PRBs.
    top = int(requested.max()) + 1
    wanting = np.bincount(pool * top + requested, minlength=pools * top).reshape(pools, top)
    above = wanting.sum(axis=1, keepdims=True) - wanting.cumsum(axis=1)
    water_level = (above.cumsum(axis=1) <= pool_prbs[:, None]).sum(axis=1)
    granted: Counts = np.minimum(requested, water_level[pool])

    spare = pool_prbs - np.bincount(pool, granted, pools).astype(np.int64)
    hungry = (granted < requested).nonzero()[0]
    their_pool = pool[hungry]
    place = running_total(their_pool, np.ones(len(hungry), np.int64)) + turn * spare[their_pool]
    is_their_turn = place % np.bincount(their_pool)[their_pool] < spare[their_pool]
    granted[hungry[is_their_turn]] += 1
    return granted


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
