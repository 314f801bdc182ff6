"""The measurement events of TS 38.331 clause 5.5.4, for whoever evaluates them: a node, a RIC or an xApp.

Each event is a margin in dB. It is entered while that is above the hysteresis, and left once it is under minus the
hysteresis. A margin of NaN, for a cell that is not heard, enters nothing.
"""

import numpy as np

from e2proto.arrays import Flags, Ids, Indexes, Values

_ROUNDING_MS = 0.0005  # Times are whole microseconds, which milliseconds as floats do not hold exactly.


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
        self._pairs: list[tuple[int, int]] = []  # In the order of `_holds`. A UE may list a cell twice.
        self._places: Indexes = np.empty(0, np.intp)  # Of those, in the flattened matrix.
        self._now_ms = 0.0
        self._holds: Flags = np.empty((0, 0), bool)

    def update(self, now_ms: float, ues: Ids, neighbours: Ids, holds: Flags) -> None:
        """All but `ues` are (UEs, neighbours)."""
        places = holds.ravel().nonzero()[0]  # With rows and columns instead, this takes up to half as long again.
        rows = places // holds.shape[1]
        self._places = places
        self._pairs = list(zip(ues[rows].tolist(), neighbours.take(places).tolist(), strict=True))
        self._since_ms = {pair: self._since_ms.get(pair, now_ms) for pair in self._pairs}
        self._now_ms = now_ms
        self._holds = holds

    def any_held_for(self, duration_ms: float) -> bool:
        return self._now_ms - self.earliest_ms() >= duration_ms

    def earliest_ms(self) -> float:
        """When the timer that has run longest started. Infinity if none runs."""
        return min(self._since_ms.values(), default=np.inf)

    def places_since(self, now_ms: float, duration_ms: float) -> list[int]:
        """In the flattened matrix, those whose timers have run that long by that time."""
        pairs = zip(self._places.tolist(), self._pairs, strict=True)
        return [place for place, pair in pairs if now_ms - self._since_ms[pair] >= duration_ms]

    def held_ms(self) -> Values:
        """(UEs, neighbours), with NaN where the condition does not hold."""
        held_ms = np.full(self._holds.shape, np.nan)
        held_ms[self._holds] = [self._now_ms - self._since_ms[pair] for pair in self._pairs]
        return held_ms

    def restart(self, ues: Ids) -> None:
        """Call it before `update`, for which these UEs' conditions are then new."""
        restarted = set(ues.tolist())
        self._since_ms = {pair: since_ms for pair, since_ms in self._since_ms.items() if pair[0] not in restarted}


class TriggeredCells:
    """Each UE's `cellsTriggeredList` for one event, and when the UE reports it.

    A cell joins the list once the event has been entered for the time-to-trigger, and goes once it has been left for
    as long, or is no longer measured. A UE reports when a cell joins, and again after each interval while one remains.
    """

    def __init__(self, *, hysteresis_db: float, ttt_ms: float, interval_ms: float) -> None:
        self._hysteresis_db = hysteresis_db
        self._ttt_ms = ttt_ms - _ROUNDING_MS
        self._interval_ms = interval_ms - _ROUNDING_MS
        self._entering = TriggerTimers()
        self._leaving = TriggerTimers()
        self._ues: Ids = np.empty(0, np.int64)
        self._serving: Ids = np.empty(0, np.int64)
        self._reported_ms: Values = np.empty(0)
        self._cells: Ids = np.empty((0, 0), np.int64)
        self.is_listed: Flags = np.empty((0, 0), bool)
        """(UEs, cells), in the order of the last update."""

    def update(self, now_ms: float, ues: Ids, serving: Ids, cells: Ids, margin_db: Values) -> Flags:
        """Which UEs report now. `cells` and `margin_db` are (UEs, cells). A new serving cell starts a UE afresh."""
        _, rows, rows_before = np.intersect1d(ues, self._ues, assume_unique=True, return_indices=True)
        has_stayed = serving[rows] == self._serving[rows_before]
        if not has_stayed.all():
            self._entering.restart(ues[rows[~has_stayed]])
        goes_on = has_stayed & self.is_listed[rows_before].any(axis=1)
        rows = rows[goes_on]
        rows_before = rows_before[goes_on]
        is_same_cell = cells[rows, :, None] == self._cells[rows_before, None, :]
        was_listed = np.zeros(cells.shape, bool)
        was_listed[rows] = (is_same_cell & self.is_listed[rows_before, None, :]).any(axis=2)
        was_listed &= ~np.isnan(margin_db)
        reported_ms = np.full(len(ues), np.nan)
        reported_ms[rows] = self._reported_ms[rows_before]

        self._entering.update(now_ms, ues, cells, ~was_listed & (margin_db > self._hysteresis_db))
        self._leaving.update(now_ms, ues, cells, was_listed & (margin_db < -self._hysteresis_db))
        joins = self._entering.held_ms() >= self._ttt_ms
        goes = self._leaving.held_ms() >= self._ttt_ms
        self.is_listed = (was_listed & ~goes) | joins
        repeats = self.is_listed.any(axis=1) & (now_ms - reported_ms >= self._interval_ms)
        reports: Flags = joins.any(axis=1) | repeats

        reported_ms[reports] = now_ms
        self._reported_ms = reported_ms
        self._ues = ues.copy()
        self._serving = serving.copy()
        self._cells = cells.copy()
        return reports
