"""The handovers that cells start by themselves: on event A3 within a carrier, and on A5 between carriers."""

import numpy as np

from e2proto.arrays import Indexes, Values
from e2proto.triggers import TriggerTimers, a3_margin_db, a5_margin_db
from e2sim.radio.cells import Cells
from e2sim.radio.channel import Signals
from e2sim.ran.ues import CONNECTED, Ues
from e2sim.randomness import evenly_spread
from e2sim.scenario.settings import Scenario

_FIRST_CHOICE_DB = 1000  # More than any difference of RSRPs.
_NOBODY: Indexes = np.empty(0, np.intp)


class HandoverRules:
    """Each cell's parameters, and each UE's timers. It sees what the UEs measure, and never the true channel."""

    def __init__(self, scenario: Scenario, cells: Cells) -> None:
        settings = scenario.handover
        self.are_used = settings.by == "network"
        self.hysteresis_db: Values = np.full(len(cells), settings.hysteresis_db, np.float32)
        self.ttt_ms: Values = np.full(len(cells), settings.ttt_ms, np.float32)
        self.offset_db: Values = np.zeros((len(cells), len(cells)), np.float32)
        """(cells, cells): what each cell adds to the RSRP of each neighbour."""

        self._cells = cells
        self._step_ms = scenario.step_ms
        self._protection_steps = scenario.steps(settings.protection_ms)
        self._most_unseen_ms = scenario.step_ms if scenario.has_long_steps else 0
        self._leave_under_dbm = np.array([carrier.leave_under_dbm for carrier in cells.carriers], np.float32)
        self._enter_over_dbm = np.array([carrier.enter_over_dbm for carrier in cells.carriers], np.float32)
        self._timers = TriggerTimers()

    def protect(self, table: Ues, ues: Indexes, now: int) -> None:
        """Leaves these UEs where an xApp has sent them, for a while."""
        table.protected_until[ues] = now + self._protection_steps

    def first_choices(self, rsrp_dbm: Values, carrier: Indexes) -> Indexes:
        """Where UEs that arrive would soon be anyway: on their strongest cell, or on the carrier that A5 prefers.

        It takes (UEs, candidates) and each column's carrier, and gives columns.
        """
        rsrp_dbm = np.fmax(rsrp_dbm, -np.inf)
        strongest: Indexes = rsrp_dbm.argmax(axis=1)
        serving_dbm = rsrp_dbm.max(axis=1, keepdims=True)
        own_carrier = carrier[strongest, None]
        margin_db = self._a5_margin_db(serving_dbm, rsrp_dbm, own_carrier, carrier)
        is_preferred = (margin_db > 0) & (own_carrier != carrier)
        preferred = np.where(is_preferred, rsrp_dbm, -np.inf).argmax(axis=1)
        return np.where(is_preferred.any(axis=1), preferred, strongest)

    def due(self, table: Ues, signals: Signals, now: int) -> tuple[Indexes, Indexes]:
        """The UEs to hand over in this step, and their targets."""
        candidates = signals.candidates
        cell = table.cell
        rows = np.arange(len(table))
        serving = candidates.column_of(rows, cell)
        serving_dbm = signals.measured_dbm[rows, serving][:, None]
        neighbour_dbm = signals.measured_dbm + candidates.of_pairs(self.offset_db, cell)
        own_carrier = self._cells.carrier[cell, None]
        margin_db = a3_margin_db(serving_dbm, neighbour_dbm, 0)
        if len(self._cells.carriers) > 1:
            between_db = self._a5_margin_db(serving_dbm, neighbour_dbm, own_carrier, candidates.carrier)
            margin_db = np.where(own_carrier == candidates.carrier, margin_db, between_db)
        is_entered = margin_db > self.hysteresis_db[cell, None]
        is_entered[rows, serving] = False
        is_entered[table.phase != CONNECTED] = False
        neighbours = candidates.ids(len(table))
        self._timers.update(now * self._step_ms, table.id, neighbours, is_entered)
        if not self._timers.any_held_for(float(self.ttt_ms.min()) - self._most_unseen_ms):
            return _NOBODY, _NOBODY

        # A condition that is first seen after a long step began at any time in it.
        unseen_ms = self._most_unseen_ms * evenly_spread(table.id + now)
        has_fired = self._timers.held_ms() >= (self.ttt_ms[cell] - unseen_ms)[:, None]
        is_free = (table.protected_until <= now) | (table.t310_steps > 0)
        ues = np.flatnonzero(has_fired.any(axis=1) & is_free)
        # RSRPs on different carriers do not compare, so the UE's own carrier comes first.
        rank_db = neighbour_dbm[ues] + np.where(own_carrier[ues] == candidates.carrier, _FIRST_CHOICE_DB, 0)
        return ues, candidates.cell_at(ues, np.where(has_fired[ues], rank_db, -np.inf).argmax(axis=1))

    def _a5_margin_db(self, serving_dbm: Values, other_dbm: Values, own_carrier: Indexes, carrier: Indexes) -> Values:
        return a5_margin_db(serving_dbm, other_dbm, self._leave_under_dbm[own_carrier], self._enter_over_dbm[carrier])
