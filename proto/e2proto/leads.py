"""The event on which a handover is due: a neighbour has led the serving cell, without a break, for long enough."""

import math
from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from e2proto import NO_CELL
from e2proto.arrays import Ids, Values
from e2proto.tables import Array
from e2proto.triggers import TriggerTimers


class Heard(NamedTuple):
    """What the UEs measure at one instant, with the cells in any order. None of it changes afterwards."""

    ues: Ids
    to_beat_dbm: Values
    """The serving cell's RSRP. It is -inf if that is not heard, and inf for a UE with no cell or in a handover."""
    cells: Ids
    """(UEs, cells)"""
    cell_dbm: Values
    """(UEs, cells), with NaN for the serving cell and for one that is not heard."""


class Leads:
    def __init__(self, *, hysteresis_db: float, offset_db: float, ttt_ms: float) -> None:
        # NumPy takes twice as long with a Python number.
        self._hysteresis_db = np.array(hysteresis_db, np.float32)
        self._offset_db = np.array(offset_db, np.float32)
        self._ttt_ms = ttt_ms
        self._timers = TriggerTimers()
        self._timed: Heard | None = None  # What the timers were last given, which often stays true for a while.
        self._timed_leads = b""
        self._earliest_ms = math.inf

    def update(self, now_ms: float, heard: Heard) -> tuple[list[int], Mapping[str, Array]] | None:
        """The rows of the UEs that report, and their columns. None if there are none."""
        lead_db = heard.cell_dbm - heard.to_beat_dbm[:, None]
        leads = lead_db - self._hysteresis_db > self._offset_db
        timed = self._timed
        leads_bytes = leads.tobytes()
        has_same_pairs = timed is not None and timed.ues is heard.ues and timed.cells is heard.cells
        if leads_bytes != self._timed_leads or not has_same_pairs:
            self._timers.update(now_ms, heard.ues, heard.cells, leads)
            self._timed = heard
            self._timed_leads = leads_bytes
            self._earliest_ms = self._timers.earliest_ms()
        if now_ms - self._earliest_ms < self._ttt_ms:
            return None
        return _report(heard, lead_db, self._timers.places_since(now_ms, self._ttt_ms))


def _report(heard: Heard, lead_db: Values, places: list[int]) -> tuple[list[int], Mapping[str, Array]]:
    """Few UEs report at once, so lists are quicker here than arrays."""
    by_row = defaultdict(list)
    for place in places:
        leader = (-heard.cell_dbm.item(place), heard.cells.item(place), lead_db.item(place))
        by_row[place // lead_db.shape[1]].append(leader)
    width = max(map(len, by_row.values()))
    padding = [(0.0, NO_CELL, math.nan)] * width
    table = [(sorted(leaders) + padding)[:width] for leaders in by_row.values()]
    cells = np.array([[cell for _, cell, _ in leaders] for leaders in table])
    leads_db = np.array([[lead for _, _, lead in leaders] for leaders in table], np.float32)
    return list(by_row), {"triggered_cell": cells[:, 0], "leading_cell": cells, "lead_db": leads_db}
