"""Mobility load balancing (TS 38.300 clause 15.5.1): by offsets within a band, and by handovers between bands."""

import numpy as np
from pydantic import Field

from ric.sdk import NO_CELL, CellOffset, CellReport, Flags, Handover, UeReport, Values, XApp, on
from riclab_xapps.son import targets
from riclab_xapps.son.load import SmoothedLoad

_MOST_OFFSET_DB = 24  # The range of TS 38.331.
_STEP_DB = 1
_MOST_SINR_LOSS_DB = 3
_UE_MEASUREMENTS = [*targets.MEASUREMENTS, "sinr_db", "prbs", "demand_prbs"]
_CELL_MEASUREMENTS = ["load_pct", "on_air", "frequency_ghz", "hysteresis_db", "offset_db", "cell_index"]


class LoadBalancer(XApp):
    """Moves the borders of busy cells inwards by offsets, and sends their weakest UEs to a lower band with room."""

    period_ms: float = Field(1000, gt=0)
    """How often it gets a report and decides."""
    busy_pct: float = Field(90, gt=0, le=100)
    """A cell above this load sheds UEs."""
    room_pct: float = Field(80, ge=0, le=100)
    """A cell under this load may take them."""
    most_shift_db: float = Field(2, ge=0, le=_MOST_OFFSET_DB)
    """The most by which the border between two cells is moved."""
    moves_per_cell: int = Field(2, ge=0)
    """The most UEs that are sent to one cell of a lower band in a period."""

    @on.start
    def begin(self) -> None:
        self._load = SmoothedLoad(weight=0.5)

    @on.ues("period_ms", _UE_MEASUREMENTS, _CELL_MEASUREMENTS)
    def balance(self, ues: UeReport) -> None:
        cells = ues.cells
        load_pct = self._load.update(cells)
        is_usable = cells.on_air & np.isfinite(cells.hysteresis_db + load_pct) & (cells.cell_index >= 0)
        if np.count_nonzero(is_usable) > 1:
            self._shift_borders(ues, cells[is_usable], load_pct[is_usable])
            self._change_bands(ues, cells[is_usable], load_pct[is_usable])

    def _shift_borders(self, ues: UeReport, cells: CellReport, load_pct: Values) -> None:
        """Every matrix here is (cells, cells), from the row's cell to the column's."""
        offset_db = cells.offset_db[:, cells.cell_index]
        found_db, is_ours = self._found_offsets(cells, offset_db)
        has_room = load_pct < min(self.room_pct, self.busy_pct)
        sheds = (load_pct[:, None] > self.busy_pct) & has_room & _are_neighbours(ues, cells)
        is_calm = has_room[:, None] & has_room

        # Opposite shifts move a border and keep its width, so a UE that has crossed it has no reason to return.
        shift_db = offset_db - found_db
        shift_db = (shift_db - shift_db.T) / 2
        shift_db[sheds] += _STEP_DB
        shift_db[sheds.T] -= _STEP_DB
        shift_db[is_calm] -= shift_db[is_calm].clip(-_STEP_DB, _STEP_DB)
        shift_db = shift_db.clip(-self.most_shift_db, self.most_shift_db)
        wanted_db = (found_db + shift_db).clip(-_MOST_OFFSET_DB, _MOST_OFFSET_DB)

        changes = np.abs(wanted_db - offset_db) > 0.01
        self._keep_found_offsets(cells, found_db, changes | (is_ours & ~is_calm))
        source, target = np.nonzero(changes)
        loads = zip(load_pct[source], load_pct[target], strict=True)
        reasons = [f"the cell's load is {own:.0f}%, and the neighbour's {other:.0f}%" for own, other in loads]
        self.send(CellOffset(cells.id[source], cells.id[target], wanted_db[changes], reason=reasons))

    def _change_bands(self, ues: UeReport, cells: CellReport, load_pct: Values) -> None:
        """No offset can do this: event A5 lets a UE leave its band only under a threshold that takes none."""
        is_short = np.isin(ues.serving_cell, cells.id[load_pct > self.busy_pct]) & (ues.prbs < ues.demand_prbs)
        short = ues[is_short & ~ues.in_handover]
        short = short[np.argsort(short.sinr_db, kind="stable")]
        has_room = np.isin(short.neighbour_cell, cells.id[load_pct < self.room_pct])
        neighbours = cells.at(np.where(has_room, short.neighbour_cell, NO_CELL))
        is_lower = neighbours.frequency_ghz < cells.at(short.serving_cell).frequency_ghz[:, None]
        is_good = short.neighbour_sinr_db > np.maximum(short.sinr_db - _MOST_SINR_LOSS_DB, 0)[:, None]
        target = targets.best_neighbours(short, is_lower & is_good)
        go = np.zeros(len(short), bool)
        for cell in np.unique(target[target != NO_CELL]):
            go[np.flatnonzero(target == cell)[: self.moves_per_cell]] = True
        self.send(Handover(short.id[go], target[go], reason="its cell is full, and a lower band has room"))

    def _found_offsets(self, cells: CellReport, offset_db: Values) -> tuple[Values, Flags]:
        """The offsets as they were before this xApp shifted them, and which it has shifted."""
        rows = {cell: row for row, cell in enumerate(cells.id.tolist())}
        found_db = offset_db.copy()
        is_ours = np.zeros(offset_db.shape, bool)
        for cell, neighbour, stored_db in self.store.get(self.served_network.name, []):
            if cell in rows and neighbour in rows:
                found_db[rows[cell], rows[neighbour]] = stored_db
                is_ours[rows[cell], rows[neighbour]] = True
        return found_db, is_ours

    def _keep_found_offsets(self, cells: CellReport, found_db: Values, is_ours: Flags) -> None:
        ids = cells.id.tolist()
        in_sight = set(ids)
        stored = self.store.get(self.served_network.name, [])
        kept = [entry for entry in stored if not in_sight.issuperset(entry[:2])]
        kept += [[ids[row], ids[column], float(found_db[row, column])] for row, column in np.argwhere(is_ours)]
        if kept != stored:
            self.store[self.served_network.name] = kept


def _are_neighbours(ues: UeReport, cells: CellReport) -> Flags:
    """Whether two cells share a carrier, and a UE of the row's reports the column's."""
    reported = [np.isin(cells.id, ues.neighbour_cell[ues.serving_cell == cell]) for cell in cells.id]
    return np.asarray(np.array(reported) & (cells.frequency_ghz[:, None] == cells.frequency_ghz))
