"""Time-to-trigger, as TS 38.331 clause 5.5.4 has it."""

import numpy as np

from ric.sdk import Flags, Ids, Values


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
        pairs = zip(ues[rows].tolist(), neighbours.take(places).tolist(), strict=True)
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
