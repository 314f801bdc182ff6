"""Energy saving (TS 38.300 clause 15.4): cells that only add capacity sleep while the rest can carry the load."""

import numpy as np
from pydantic import Field

from ric.sdk import NO_CELL, CellReport, CellSleep, Flags, Handover, Ids, PerId, UeReport, Values, XApp, on
from riclab_xapps.son import places, targets
from riclab_xapps.son.load import SmoothedLoad

_CELL_MEASUREMENTS = ["load_pct", "on_air", "asleep", "frequency_ghz", "power_draw_w", "energy_class"]
_MACRO = 0
_IDLE_PCT = 5  # A small cell draws so little that moving more than this to a macro cell would save nothing.
_LOAD_FACTOR = 1.5  # The same traffic takes about so much more of a cell in the lowest band.
_LEAST_SINR_DB = -3
_MOST_SPACINGS = 0.7  # How far from a cell one may be that relieves it, in distances to the next site.
_MOST_EMPTYING_MS = 6000
_SETTLE_MS = 20_000  # After this long, no control is still on its way.
_RELIEF_MS = 4000  # The time in which a cell that has woken takes UEs from a busy one.


class CarrierSaver(XApp):
    """Empties quiet cells above the lowest band and puts them to sleep, and wakes them when cells nearby get busy."""

    period_ms: float = Field(2000, gt=0)
    """How often it gets a report and decides."""
    quiet_pct: float = Field(60, ge=0, le=100)
    """A macro cell may sleep under this load, if the cells that take its UEs stay under it too."""
    busy_pct: float = Field(90, ge=0, le=100)
    """A cell above this load has the nearest sleeping cell woken."""
    rest_ms: float = Field(20_000, ge=0)
    """For how long a cell is left alone after it was woken, or could not be emptied."""

    @on.start
    def begin(self) -> None:
        self._load = SmoothedLoad(weight=0.3)
        self._disturbed_ms = PerId(-np.inf)
        self._emptying_since_ms: dict[int, float] = {}
        self._sent_to_sleep_ms: dict[int, float] = {}

    @on.ues("period_ms", targets.MEASUREMENTS, [*_CELL_MEASUREMENTS, *places.MEASUREMENTS])
    def save(self, ues: UeReport) -> None:
        cells = ues.cells
        load_pct = self._load.update(cells)
        lowest_ghz = np.fmin.reduce(cells.frequency_ghz, initial=np.inf)
        is_capacity = cells.frequency_ghz > lowest_ghz
        if not is_capacity.any():
            return
        is_coverage = cells.frequency_ghz == lowest_ghz
        centres = places.centres(cells)
        distance_m = np.abs(centres[:, None] - centres)
        is_far = distance_m > _MOST_SPACINGS * places.site_spacing_m(cells)[:, None]
        distance_m = np.where(is_far, np.inf, np.nan_to_num(distance_m))  # Where places are unknown, all are near.
        needs_help = (is_coverage & ~cells.on_air) | (cells.on_air & (load_pct > self.busy_pct))
        self._wake(cells, needs_help, distance_m)

        is_allowed = np.isin(ues.neighbour_cell, cells.id[is_coverage & cells.on_air])
        target = targets.best_neighbours(ues, is_allowed & (ues.neighbour_sinr_db > _LEAST_SINR_DB))
        is_needed = np.isfinite(distance_m[is_coverage & ~cells.on_air]).any(axis=0)
        is_needed |= needs_help[np.where(is_coverage, distance_m, np.inf).argmin(axis=1)]
        may_sleep = is_capacity & cells.on_air & ~is_needed
        self._choose(ues, target, may_sleep, load_pct)
        self._empty(ues, target, may_sleep)
        self._forget_woken(cells)

    def _wake(self, cells: CellReport, needs_help: Flags, distance_m: Values) -> None:
        """For each cell that needs help, the nearest of those that this xApp has put to sleep."""
        disturbed_ms = self._disturbed_ms.align(cells.id)
        has_failed = cells.power_draw_w == 0
        can_wake = cells.asleep & ~has_failed & np.isin(cells.id, self.store.get(self.served_network.name, []))
        for row in np.flatnonzero(needs_help & (self.now_ms - disturbed_ms >= _RELIEF_MS)):
            to_sleepers_m = np.where(can_wake, distance_m[row], np.inf)
            if np.isfinite(to_sleepers_m).any():
                nearest = to_sleepers_m.argmin()
                can_wake[nearest] = False
                disturbed_ms[[row, nearest]] = self.now_ms
                self.send(CellSleep(cells.id[nearest], asleep=False, reason=f"cell {cells.id[row]} is busy or down"))

    def _choose(self, ues: UeReport, target: Ids, may_sleep: Flags, load_pct: Values) -> None:
        """Starts to empty the quietest cells, if all their UEs have a target that would still be quiet with them."""
        if self._emptying_since_ms:
            return
        cells = ues.cells
        has_rested = self.now_ms - self._disturbed_ms.align(cells.id) > self.rest_ms
        is_quiet = load_pct < np.where(cells.energy_class == _MACRO, self.quiet_pct, _IDLE_PCT)
        rows = np.flatnonzero(may_sleep & has_rested & is_quiet)
        expected_pct = load_pct
        for row in rows[np.argsort(load_pct[rows], kind="stable")]:
            own_targets = target[ues.serving_cell == cells.id[row]]
            share = (own_targets[:, None] == cells.id).sum(axis=0) / max(len(own_targets), 1)
            after_pct = expected_pct + _LOAD_FACTOR * share * load_pct[row]
            if NO_CELL not in own_targets and (after_pct[share > 0] < self.quiet_pct).all():
                expected_pct = after_pct
                self._emptying_since_ms[int(cells.id[row])] = self.now_ms

    def _empty(self, ues: UeReport, target: Ids, may_sleep: Flags) -> None:
        for cell, since_ms in list(self._emptying_since_ms.items()):
            is_own = ues.serving_cell == cell
            if cell not in ues.cells.id[may_sleep] or self.now_ms - since_ms > max(_MOST_EMPTYING_MS, self.period_ms):
                del self._emptying_since_ms[cell]
                self._disturbed_ms.put(np.array([cell]), self.now_ms)
            elif is_own.any():
                go = is_own & (target != NO_CELL) & ~ues.in_handover
                self.send(Handover(ues.id[go], target[go], reason=f"to empty cell {cell}"))
            else:
                del self._emptying_since_ms[cell]
                ours = self.store.get(self.served_network.name, [])
                self.store[self.served_network.name] = sorted({*ours, cell})
                self._sent_to_sleep_ms[cell] = self.now_ms
                self.send(CellSleep(cell, reason="it is empty, and the lowest band has room"))

    def _forget_woken(self, cells: CellReport) -> None:
        """If someone else later puts one of them to sleep, it is not this xApp's to wake."""
        ours = self.store.get(self.served_network.name, [])
        on_air = set(cells.id[cells.on_air].tolist())
        recent = {cell for cell, sent_ms in self._sent_to_sleep_ms.items() if self.now_ms - sent_ms < _SETTLE_MS}
        kept = [cell for cell in ours if cell not in on_air or cell in recent]
        if kept != ours:
            self.store[self.served_network.name] = kept
