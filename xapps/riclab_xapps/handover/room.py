"""Which of the moves that would gain can be made now, and who should make room for those that cannot."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ric.sdk import Indexes, Values

NO_SOURCE = -1
_LONGEST_CHAIN = 3


@dataclass(frozen=True)
class Moves:
    """Possible moves, one for each item. UEs and cells go by their rows."""

    ue: Indexes
    source: Indexes  # NO_SOURCE for a UE with no link, which cannot be moved but takes any room by itself.
    target: Indexes
    prbs: Values
    gain: Values


class ChosenMove(NamedTuple):
    move: int
    makes_room_for: int | None  # A blocked move, or None if this one is made for its own gain.


def choose(moves: Moves, room: Values, leaving: Values, usual_prbs: float) -> list[ChosenMove]:
    """The moves to make now.

    `room` is the PRBs that each cell can admit, negative if it is oversubscribed. `leaving` is those on their way out.
    """
    missing_prbs = moves.prbs - (room + leaving)[moves.target]
    evictions = np.ceil(missing_prbs / usual_prbs).clip(0)
    eviction_cost, cheapest_eviction = _cheapest_evictions(moves, evictions, len(room))
    net_gain = moves.gain - _cost_of_room(moves, evictions, eviction_cost)
    best_first = (-net_gain).argsort(kind="stable")[: np.count_nonzero(net_gain > 0)]

    room = room.copy()
    busy_ues = set()
    claimed_cells = set()
    chosen = []
    for wanted in best_first.tolist():
        if moves.ue[wanted] in busy_ues or moves.target[wanted] in claimed_cells:
            continue
        busy_ues.add(moves.ue[wanted])
        move = wanted
        # Only the last link of a chain fits now. The others follow in later periods, if they still pay.
        while evictions[move] and moves.target[move] not in claimed_cells:
            claimed_cells.add(moves.target[move])
            move = int(cheapest_eviction[moves.target[move]])
        if evictions[move] or (move != wanted and moves.ue[move] in busy_ues):
            continue
        fits = moves.prbs[move] <= room[moves.target[move]]
        room[moves.target[move]] -= moves.prbs[move]
        if fits and moves.source[move] != NO_SOURCE:
            busy_ues.add(moves.ue[move])
            chosen.append(ChosenMove(move, makes_room_for=None if move == wanted else wanted))
    return chosen


def _cost_of_room(moves: Moves, evictions: Values, eviction_cost: Values) -> Values:
    """What each move's evictions lose. A cost can be infinite, which times no evictions would be NaN."""
    return np.where(evictions > 0, eviction_cost[moves.target], 0) * evictions


def _cheapest_evictions(moves: Moves, evictions: Values, cells: int) -> tuple[Values, Indexes]:
    """For each cell, the least loss at which one UE can leave it, and that move: Bellman-Ford over chains of cells."""
    cost = np.full(cells, np.inf)
    cheapest = np.zeros(cells, int)
    if not evictions.any():
        return cost, cheapest
    for _ in range(_LONGEST_CHAIN):
        loss = np.maximum(-moves.gain, 0) + _cost_of_room(moves, evictions, cost)
        order = loss.argsort(kind="stable")
        order = order[moves.source[order] != NO_SOURCE]
        sources, first = np.unique(moves.source[order], return_index=True)
        best_move = order[first]
        better = loss[best_move] < cost[sources]
        cost[sources[better]] = loss[best_move[better]]
        cheapest[sources[better]] = best_move[better]
    return cost, cheapest
