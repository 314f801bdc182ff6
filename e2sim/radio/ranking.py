"""Finds each UE's strongest cells."""

from functools import lru_cache

import numpy as np

from e2proto.arrays import Indexes, Values

_MOST_SORTED = 16  # With more cells, picking the strongest one by one is faster than sorting them all.
_SURE_PLACE_DB = 1000  # More than any difference of powers.


def strongest(powers_dbm: Values, count: int) -> tuple[Indexes, Values]:
    """From (UEs, cells), the cells and the powers of each UE's `count` highest, as (UEs, count).

    Of equals the first comes first. NaN comes last, and its cell means nothing.
    """
    if powers_dbm.shape[1] <= _MOST_SORTED:
        return _by_sorting(powers_dbm, count)
    return _by_picking(powers_dbm, count)


def strongest_of_each(powers_dbm: Values, carrier: Indexes, count: int) -> tuple[Indexes, Values]:
    """The same, but each carrier has an equal share of the places, so that a low band does not take them all."""
    carriers = int(carrier.max()) + 1
    rows = np.arange(len(powers_dbm))[:, None]
    rank_db = powers_dbm.copy()
    for each in range(carriers):
        members = np.flatnonzero(carrier == each)
        best, best_dbm = strongest(powers_dbm[:, members], max(count // carriers, 1))
        ues, places = np.nonzero(~np.isnan(best_dbm))
        rank_db[ues, members[best[ues, places]]] += _SURE_PLACE_DB
    chosen, chosen_rank_db = strongest(rank_db, count)
    order, found_dbm = strongest(np.where(np.isnan(chosen_rank_db), np.nan, powers_dbm[rows, chosen]), count)
    return chosen[rows, order], found_dbm


def _by_sorting(powers_dbm: Values, count: int) -> tuple[Indexes, Values]:
    ues, cells = powers_dbm.shape
    losses_db = np.empty((ues, max(cells, count)), np.float32)
    losses_db.fill(np.nan)
    np.negative(powers_dbm, out=losses_db[:, :cells])
    order = losses_db.argsort(kind="stable")[:, :count]
    return np.minimum(order, cells - 1), -losses_db.take(order + _row_starts(*losses_db.shape, count))


def _by_picking(powers_dbm: Values, count: int) -> tuple[Indexes, Values]:
    ues, cells = powers_dbm.shape
    order = np.empty((count, ues), np.intp)
    found_dbm = np.empty((count, ues), np.float32)
    left_dbm = np.fmax(powers_dbm, -np.inf)
    row_starts = np.arange(ues) * cells
    for rank in range(count):
        chosen = row_starts + left_dbm.argmax(axis=1, out=order[rank])
        found_dbm[rank] = left_dbm.take(chosen)
        left_dbm.put(chosen, -np.inf)
    return order.T, np.where(found_dbm == -np.inf, np.nan, found_dbm).T


@lru_cache(maxsize=4)
def _row_starts(rows: int, columns: int, repeats: int) -> Indexes:
    """(rows, repeats): where each row of a flattened matrix starts. Broadcasting along so short an axis is slow."""
    return np.repeat(np.arange(rows)[:, None] * columns, repeats, axis=1)
