"""Time-to-trigger, as TS 38.331 clause 5.5.4 has it."""

import numpy as np

from ric.sdk import Flags, Ids, Values


class TriggerTimers:
    """How long a condition has held without a break, for each UE and each of its neighbours on its own."""

    def __init__(self) -> None:
        self._since_ms: dict[tuple[int, int], float] = {}  # By UE and cell, for the few pairs where it holds.

    def update(self, now_ms: float, ues: Ids, neighbours: Ids, holds: Flags) -> Values:
        """Milliseconds, or NaN where the condition does not hold. All but `ues` are (UEs, neighbours)."""
        places = np.flatnonzero(holds)  # With rows and columns instead, this method takes up to half as long again.
        rows = places // holds.shape[1]
        pairs = list(zip(ues[rows].tolist(), neighbours.take(places).tolist(), strict=True))
        self._since_ms = {pair: self._since_ms.get(pair, now_ms) for pair in pairs}
        held_ms = np.full(holds.shape, np.nan)
        held_ms.put(places, [now_ms - self._since_ms[pair] for pair in pairs])
        return held_ms
