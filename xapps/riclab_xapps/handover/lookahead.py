"""Our own controller: it moves a UE where the whole network will be better off in a moment."""

import numpy as np
from pydantic import Field

from ric.sdk import NO_CELL, CellReport, Flags, Indexes, Outcome, PerId, TxPower, UeReport, Values, on
from riclab_xapps.handover.link import (
    DB_PER_NEPER,
    TOP_RATE_SINR_DB,
    Forecast,
    Slopes,
    needed_sinr_db,
    service_chance,
    sum_by_cell,
    usual_prbs,
)
from riclab_xapps.handover.room import NO_SOURCE, ChosenMove, Moves, choose
from riclab_xapps.handover.steering import (
    APPLIED,
    DEMAND,
    MEASUREMENTS,
    SteeringWithHistory,
    reserved_prbs,
    with_serving,
)
from riclab_xapps.handover.trimming import Restorer, Trimmer, radiated_share, trim_db

_NOISE_MW = 10 ** (-120.2 / 10)
_TYPICAL_PRBS = 10
_LOWEST_SINR_DB = -8  # Under this a handover fails.
_BACK_MS = 1200  # A return within about this long is a ping-pong.
_OF_UES = [*MEASUREMENTS, *DEMAND, "sinr_db", "neighbour_sinr_db", "speed_mps"]
_OF_CELLS = ["load_pct", "free_prbs", "prbs_available"]


class Lookahead(SteeringWithHistory):
    """Values each cell by the SINR that it will soon give, less what the UE would cost that cell's other users.

    Values are in units of one UE's escape from outage. The defaults for handovers are from `riclab tune lookahead`.
    With `power`, it also lowers the power of UEs that have SINR to spare, where other cells' UEs gain by it.
    """

    horizon_ms: float = Field(default=475, ge=0)
    """How far ahead RSRPs are extrapolated."""
    slope_memory_ms: float = Field(default=325, gt=0)
    """The time over which the slope of an RSRP is averaged."""
    slow_mps: float = Field(default=0.652, gt=0)
    """At this speed, half of a slope is taken for noise."""
    softness_db: float = Field(default=1.44, gt=0)
    """The doubt in a predicted SINR."""
    rate_weight: float = Field(default=0.0294, ge=0)
    """The value of one more dB of SINR, where one UE's escape from outage is worth 1."""
    interference_weight: float = Field(default=0.12, ge=0)
    """How much the interference that a UE's traffic causes to other cells' UEs counts."""
    full_price: float = Field(default=0.171, ge=0)
    """The cost of taking a cell's last PRBs."""
    place_value: float = Field(default=0.421, ge=0)
    """The cost of leaving a cell that is too full to admit the UE again."""
    move_cost: float = Field(default=0.412, ge=0)
    """The cost of any handover. A higher one makes fewer."""
    return_cost: float = Field(default=0.767, ge=0)
    """The further cost of going back to the cell that the UE has just left."""
    period_ms: float = Field(default=100, gt=0)
    """How often it gets a report and decides."""
    power: bool = False
    """Also lower the power of UEs that have SINR to spare, where others gain by it."""
    goodput_weight: float = Field(default=0.08, ge=0)
    """With `power`: the value of 1 Mbit/s of goodput."""

    # `steer` has two subscriptions, of which one is on: without `power`, it does not ask for powers.
    @property
    def _period_without_power_ms(self) -> float | None:
        return None if self.power else self.period_ms

    @property
    def _period_with_power_ms(self) -> float | None:
        return self.period_ms if self.power else None

    @on.start
    def start_tracking(self) -> None:
        self._slopes = Slopes(self.slope_memory_ms)
        self._target = PerId(0)  # The row of the cell that each UE was last sent to.
        self._trimmer = Trimmer()
        self._restorer = Restorer(self.store, self.served_network.name)

    def obey(self, ues: UeReport) -> None:
        """This report always has the UEs' powers, so it also serves to restore them."""
        super().obey(ues)
        if not self.power and self._restorer.is_due:
            self.send(self._restorer.control(ues))

    def ended(self, outcome: Outcome) -> None:
        if isinstance(outcome.control, TxPower):
            self._restorer.ended(outcome)
        else:
            super().ended(outcome)

    @on.ues("_period_without_power_ms", _OF_UES, _OF_CELLS)
    @on.ues("_period_with_power_ms", [*_OF_UES, "tx_power_w", "prbs"], [*_OF_CELLS, "max_power_w"])
    def steer(self, ues: UeReport) -> None:
        if not self.power:
            self._move(ues, self._predict(ues, self._restorer.remaining_db(ues), load=ues.cells.load_pct / 100))
            return
        trims_db = trim_db(ues)
        self._restorer.note(ues, trims_db)
        forecast = self._predict(ues, trims_db, load=radiated_share(ues, trims_db))
        self._move(ues, forecast)
        powers = self._trimmer.control(
            ues, forecast, settled=self.movable(ues), softness_db=self.softness_db, goodput_weight=self.goodput_weight
        )
        self.send(powers)

    def _move(self, ues: UeReport, forecast: Forecast) -> None:
        """Arrays of (UEs, 9) have the serving cell first, and then the neighbours."""
        cell, sinr_db, interference_share = forecast
        serving = cell[:, 0]
        attached = ues.serving_cell != NO_CELL
        prbs = usual_prbs(ues)
        reserved = reserved_prbs(ues)

        value, value_per_db = self._value(sinr_db, prbs)
        room = _room(ues.cells, held_prbs=sum_by_cell(ues.cells, serving[attached], reserved[attached]))
        harm = value_per_db[:, :1] * interference_share
        price = self._price(ues.cells, room, sum_by_cell(ues.cells, cell[attached], harm[attached]))

        worth = value - price[cell] * (prbs / _TYPICAL_PRBS)[:, None]
        worth[~attached, 0] = value[~attached, 0]
        gain = worth - worth[:, :1] - self.move_cost - np.where(self._would_return(ues), self.return_cost, 0)

        is_candidate = (sinr_db[:, 1:] > _LOWEST_SINR_DB) & (self.open_to(ues) | ~attached[:, None])
        row, neighbour = np.nonzero(is_candidate)
        moves = Moves(
            ue=row,
            source=np.where(attached, serving, NO_SOURCE)[row],
            target=cell[row, neighbour + 1],
            prbs=reserved[row],
            gain=gain[row, neighbour + 1],
        )

        # A handover under way takes its room in the target only when it is admitted, and frees the source's last.
        moving = attached & ~self.movable(ues)
        target = self._target.align(ues.id)
        leaving = sum_by_cell(ues.cells, serving[moving], reserved[moving])
        arriving = sum_by_cell(ues.cells, target[moving], reserved[moving])
        chosen = choose(moves, room - arriving, leaving, _TYPICAL_PRBS)

        made = np.array([choice.move for choice in chosen], int)
        target[row[made]] = moves.target[made]
        reasons = [_reason(ues, moves, choice, neighbour[choice.move], sinr_db, price) for choice in chosen]
        self.hand_over(ues, row[made], neighbour[made], reasons)

    def _predict(self, ues: UeReport, trims_db: Values, load: Values) -> Forecast:
        """The links at the horizon. `load` is the share of its power that each cell radiates."""
        cell = _cell_rows(ues)
        self._slopes.memory_ms = self.slope_memory_ms  # The field can change while it runs.
        trust = np.nan_to_num(ues.speed_mps**2 / (ues.speed_mps**2 + self.slow_mps**2), nan=1)
        change_db = (self._slopes.update(ues) * trust[:, None] * self.horizon_ms / 1000).clip(-20, 20)
        rsrp_dbm = with_serving(ues.rsrp_dbm, ues.neighbour_rsrp_dbm).astype(float)
        now_mw = np.nan_to_num(10 ** (rsrp_dbm / 10))
        soon_mw = now_mw * 10 ** (change_db / 10)
        interference_now_mw = _interference_and_noise_mw(now_mw, load[cell])
        interference_soon_mw = _interference_and_noise_mw(soon_mw, load[cell])
        interference_change_db = 10 * np.log10(interference_soon_mw / interference_now_mw)
        sinr_db = with_serving(ues.sinr_db, ues.neighbour_sinr_db) + change_db - interference_change_db
        sinr_db += trims_db[:, None]  # Reported SINRs are at the power setting.
        share = soon_mw / interference_soon_mw[:, :1]
        share[:, 0] = 0
        return Forecast(cell, np.fmax(sinr_db, -50), share)

    def _value(self, sinr_db: Values, prbs: Values) -> tuple[Values, Values]:
        """The chance of clearing the service threshold plus a reward for the rate, and its slope in dB: (UEs, 9)."""
        spare_db = sinr_db - needed_sinr_db(prbs)[:, None]
        chance = service_chance(spare_db, self.softness_db)
        chance_per_db = chance * (1 - chance) / self.softness_db
        rate_db = sinr_db.clip(2 * _LOWEST_SINR_DB, TOP_RATE_SINR_DB)
        rate_value_per_db = np.where(rate_db == sinr_db, self.rate_weight, 0)
        return chance + self.rate_weight * rate_db, chance_per_db + rate_value_per_db

    def _price(self, cells: CellReport, room: Values, harm: Values) -> Values:
        """What one more typical UE in each cell takes from the UEs of all the others, and from the cell's last PRBs."""
        harm_per_load = DB_PER_NEPER * harm
        price = self.interference_weight * harm_per_load * _TYPICAL_PRBS / cells.prbs_available
        price += self.full_price * np.exp(-room.clip(0) / (2 * _TYPICAL_PRBS))
        # A cell that is over the admission limit will not take a UE back, so leaving it costs the network a place.
        return np.where(room < 0, -self.place_value, price)

    def _would_return(self, ues: UeReport) -> Flags:
        """(UEs, 9): whether going to that cell would be a ping-pong."""
        moved_recently = ues.time_ms - self.moved_ms.align(ues.id) < _BACK_MS
        arrived = self.last_outcome.align(ues.id) == APPLIED
        came_from = with_serving(ues.serving_cell, ues.neighbour_cell) == self.previous_cell.align(ues.id)[:, None]
        return np.asarray(came_from & (moved_recently & arrived)[:, None])


def _cell_rows(ues: UeReport) -> Indexes:
    """(UEs, 9): where each UE's cells are in the cell report. NO_CELL gets any row."""
    order = ues.cells.id.argsort()
    return order[ues.cells.id.searchsorted(with_serving(ues.serving_cell, ues.neighbour_cell), sorter=order)]


def _interference_and_noise_mw(rsrp_mw: Values, load: Values) -> Values:
    """(UEs, 9): what a UE would get from all its other cells if that one served it."""
    loaded_mw = rsrp_mw * load
    return np.asarray(loaded_mw.sum(axis=1, keepdims=True) - loaded_mw + _NOISE_MW)


def _room(cells: CellReport, held_prbs: Values) -> Values:
    """What each cell can admit, or how far it is over. The cells that have room show what admission allows."""
    has_room = cells.free_prbs > 0
    allowed_prbs = (cells.free_prbs + held_prbs).max(initial=0, where=has_room)
    return np.where(has_room, cells.free_prbs, np.minimum(allowed_prbs - held_prbs, 0))


def _reason(ues: UeReport, moves: Moves, choice: ChosenMove, neighbour: int, sinr_db: Values, price: Values) -> str:
    move, blocked = choice
    here_db = sinr_db[moves.ue[move], 0]
    there_db = sinr_db[moves.ue[move], neighbour + 1]
    prices = f"price {price[moves.source[move]]:.2f} to {price[moves.target[move]]:.2f}"
    reason = f"predicted SINR {here_db:.1f} to {there_db:.1f} dB, {prices}, gain {moves.gain[move]:.2f}"
    if blocked is not None:
        reason += f"; makes room for UE {ues.id[moves.ue[blocked]]}, which gains {moves.gain[blocked]:.2f}"
    return reason
