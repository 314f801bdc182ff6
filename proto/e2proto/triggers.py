"""The measurement events of TS 38.331 clause 5.5.4, for whoever evaluates them: a node, a RIC or an xApp.

Each event is a margin in dB. It is entered while that is above the hysteresis, and left once it is under minus the
hysteresis. A margin of NaN, for a cell that is not heard, enters nothing.
"""

import numpy as np

from e2proto.arrays import Flags, Ids, Values


def a2_margin_db(serving_dbm: Values, threshold_dbm: Values | float) -> Values:
    """The serving cell becomes worse than a threshold. One that is no longer heard is worse than any."""
    return np.asarray(threshold_dbm - np.fmax(serving_dbm, -np.inf))


def a3_margin_db(serving_dbm: Values, neighbour_dbm: Values, offset_db: Values | float) -> Values:
    """A neighbour becomes better than the serving cell by an offset."""
    return np.asarray(neighbour_dbm - np.fmax(serving_dbm, -np.inf) - offset_db)


def a5_margin_db(
    serving_dbm: Values, neighbour_dbm: Values, threshold1_dbm: Values | float, threshold2_dbm: Values | float
) -> Values:
    """The serving cell becomes worse than the first threshold, and a neighbour better than the second."""
    return np.asarray(np.minimum(a2_margin_db(serving_dbm, threshold1_dbm), neighbour_dbm - threshold2_dbm))


class TriggerTimers:
    """How long a condition has held without a break, for each UE and each of its neighbours on its own."""

    def __init__(self) -> None:
        self._since_ms: dict[tuple[int, int], float] = {}  # By UE and cell, for the few pairs where it holds.
        self._now_ms = 0.0
        self._holds: Flags = np.empty((0, 0), bool)

    def update(self, now_ms: float, ues: Ids, neighbours: Ids, holds: Flags) -> None:
        """All but `ues` are (UEs, neighbours)."""
        places = holds.ravel().nonzero()[0]  # With rows and columns instead, this takes up to half as long again.
        rows = places // holds.shape[1]
        pairs = zip(ues[rows].tolist(), neighbours.flat[places].tolist(), strict=True)
        self._since_ms = {pair: self._since_ms.get(pair, now_ms) for pair in pairs}
        self._now_ms = now_ms
        self._holds = holds

    def any_held_for(self, duration_ms: float) -> bool:
        return self._now_ms - min(self._since_ms.values(), default=np.inf) >= duration_ms

    def held_ms(self) -> Values:
        """(UEs, neighbours), with NaN where the condition does not hold."""
        held_ms = np.full(self._holds.shape, np.nan)
        held_ms[self._holds] = [self._now_ms - since_ms for since_ms in self._since_ms.values()]
        return held_ms
