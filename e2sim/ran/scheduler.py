"""The scheduling stage: it shares each cell's PRBs among its UEs."""

from typing import NamedTuple

import numpy as np

from e2proto.arrays import Counts, Indexes, Values
from e2sim.ran.slices import Slices
from e2sim.sums import running_total


class Allocation(NamedTuple):
    requested_prbs: Counts
    """(UEs,)"""
    prbs: Counts
    """(UEs,)"""
    activity: Values
    """(cells,): the share of its full power that each radiates."""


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
    hungry = np.flatnonzero(granted < requested)
    their_pool = pool[hungry]
    place = running_total(their_pool, np.ones(len(hungry), np.int64)) + turn * spare[their_pool]
    is_their_turn = place % np.bincount(their_pool)[their_pool] < spare[their_pool]
    granted[hungry[is_their_turn]] += 1
    return granted
