"""Cell outage compensation: the cells around a failed one reach further, until it returns."""

from typing import NamedTuple

import numpy as np
from pydantic import Field

from ric.sdk import NO_CELL, CellPower, CellReport, Flags, HandoverParameters, Ids, PerId, Tilt, Values, XApp, on
from riclab_xapps.son import places
from riclab_xapps.son.load import SmoothedLoad

_MOST_ASIDE_DEG = 60
_MOST_SPACINGS = 1.1  # How far a cell may be from the area that it helps, in distances to the next site.
_STEP = 1  # In degrees or in dB.
_SETTLE_MS = 20_000  # After this long, no control is still on its way.
_MEASUREMENTS = ["on_air", "asleep", "load_pct", "frequency_ghz", "highest_power_dbm"]


class _CellSettings(NamedTuple):
    """What it changes in each cell. Each is also a measurement, which is NaN where a cell has no such setting."""

    tilt_deg: Values
    power_dbm: Values
    hysteresis_db: Values
    ttt_ms: Values


class Coverage(XApp):
    """Tilts up and turns up the cells around a failed one as far as they have room, and has them hand over sooner."""

    priority = 1  # It sets the same parameters as mobility-robustness, and a failed cell is more urgent.

    period_ms: float = Field(1000, gt=0)
    """How often it gets a report and decides."""
    confirm_ms: float = Field(1000, ge=0)
    """For how long a cell must be off the air to count as failed."""
    most_uptilt_deg: float = Field(3, ge=0, le=30)
    """The most by which a helping sector is tilted up."""
    most_boost_db: float = Field(3, ge=0, le=30)
    """The most by which a helping cell's power is raised."""
    room_pct: float = Field(60, ge=0, le=100)
    """A helping sector under this load raises its power."""
    busy_pct: float = Field(80, ge=0, le=100)
    """A helping sector above this load lowers its power again."""
    idle_pct: float = Field(15, ge=0, le=100)
    """A helping sector under this load tilts up, and above twice this load it tilts back."""
    hysteresis_db: float = Field(1, ge=0, le=15)
    """The highest handover hysteresis that a cell keeps while it helps."""
    ttt_ms: float = Field(80, ge=0, le=5120)
    """The longest time-to-trigger that a cell keeps while it helps."""

    @on.start
    def begin(self) -> None:
        self._load = SmoothedLoad(weight=0.3)
        self._well_ms = PerId(np.nan)
        self._helped_ms = self.now_ms

    @on.cells("period_ms", [*_MEASUREMENTS, *_CellSettings._fields, *places.MEASUREMENTS])
    def compensate(self, cells: CellReport) -> None:
        load_pct = self._load.update(cells)
        helped = _whom_each_helps(cells, self._have_failed(cells))
        helps = helped != NO_CELL
        if helps.any():
            self._helped_ms = self.now_ms
        found = self._found_settings(cells, helps)

        # A sector that reaches further takes more UEs and interferes more, so a busy one draws back.
        power_step_db = np.select([load_pct > self.busy_pct, load_pct < self.room_pct], [-_STEP, _STEP])
        power_step_db = np.where(np.isnan(cells.azimuth_deg), self.most_boost_db, power_step_db)
        boost_db = (cells.power_dbm - found.power_dbm + power_step_db).clip(0, self.most_boost_db)
        # A degree of tilt gives several dB far beyond the failed cell too, so it takes a sector that is nearly idle.
        tilt_step_deg = np.select([load_pct > 2 * self.idle_pct, load_pct < self.idle_pct], [-_STEP, _STEP])
        uptilt_deg = (found.tilt_deg - cells.tilt_deg + tilt_step_deg).clip(
            0, found.tilt_deg.clip(0, self.most_uptilt_deg)
        )
        tilt_deg = found.tilt_deg - np.where(helps, uptilt_deg, 0)
        power_dbm = np.minimum(found.power_dbm + np.where(helps, boost_db, 0), cells.highest_power_dbm)
        # In the gap several far cells are about as strong, so a UE that clings to the second best has no usable SINR.
        hysteresis_db = np.minimum(found.hysteresis_db, np.where(helps, self.hysteresis_db, np.inf))
        ttt_ms = np.minimum(found.ttt_ms, np.where(helps, self.ttt_ms, np.inf))

        reasons = np.where(helps, [f"to cover for cell {cell}" for cell in helped], "no cell near it is down")
        tilts = cells.on_air & (np.abs(tilt_deg - cells.tilt_deg) > 0.01)
        powers = cells.on_air & (np.abs(power_dbm - cells.power_dbm) > 0.01)
        differs = (np.abs(hysteresis_db - cells.hysteresis_db) > 0.01) | (np.abs(ttt_ms - cells.ttt_ms) > 0.01)
        rules = cells.on_air & differs
        self.send(HandoverParameters(cells.id[rules], hysteresis_db[rules], ttt_ms[rules], reasons[rules].tolist()))
        self.send(Tilt(cells.id[tilts], tilt_deg[tilts], reason=reasons[tilts].tolist()))
        self.send(CellPower(cells.id[powers], power_dbm[powers], reason=reasons[powers].tolist()))
        if self.now_ms - self._helped_ms > _SETTLE_MS:
            self._forget(cells.id[cells.on_air & np.isfinite(cells.power_dbm) & ~(tilts | powers | rules)])

    def _have_failed(self, cells: CellReport) -> Flags:
        """A cell that is waking is neither asleep nor on the air, just like a failed one, but not for long."""
        well_ms = self._well_ms.align(cells.id)
        well_ms[cells.on_air | cells.asleep | np.isnan(well_ms)] = self.now_ms
        return np.asarray(self.now_ms - well_ms > self.confirm_ms)

    def _found_settings(self, cells: CellReport, helps: Flags) -> _CellSettings:
        """Each cell's settings from before it began to help, or NaN. It stores those of a new helper."""
        found = self.store.get(self.served_network.name, {})
        is_known = np.isfinite(cells.power_dbm) & (np.isfinite(cells.tilt_deg) | np.isnan(cells.azimuth_deg))
        new = {
            str(cell.id): [None if np.isnan(cell[name]) else cell[name] for name in _CellSettings._fields]
            for cell in cells[helps & is_known].rows()
            if str(cell.id) not in found
        }
        if new:
            found |= new
            self.store[self.served_network.name] = found
        unknown = [None] * len(_CellSettings._fields)
        settings = np.array([found.get(str(cell), unknown) for cell in cells.id], float)
        return _CellSettings(*settings.reshape(len(cells), len(unknown)).T)

    def _forget(self, ids: Ids) -> None:
        found = self.store.get(self.served_network.name, {})
        kept = {cell: settings for cell, settings in found.items() if int(cell) not in ids}
        if kept != found:
            self.store[self.served_network.name] = kept


def _whom_each_helps(cells: CellReport, has_failed: Flags) -> Ids:
    """For each cell, a failed one on its carrier whose area is near and in front of it, or NO_CELL."""
    if not has_failed.any():
        return np.full(len(cells), NO_CELL)
    failed = cells[has_failed]
    ways = places.centres(cells)[has_failed] - places.masts(cells)[:, None]  # (cells, failed cells)
    is_aside = np.abs(np.angle(ways * places.boresights(cells).conj()[:, None], deg=True)) > _MOST_ASIDE_DEG
    is_near = np.abs(ways) < _MOST_SPACINGS * places.site_spacing_m(cells)[:, None]
    can_help = is_near & ~is_aside & (cells.frequency_ghz[:, None] == failed.frequency_ghz) & ~has_failed[:, None]
    return np.where(can_help.any(axis=1), failed.id[can_help.argmax(axis=1)], NO_CELL)
