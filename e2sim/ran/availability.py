"""Which cells are on the air: sleep, waking and faults."""

import numpy as np

from e2proto.arrays import Counts, Flags, Indexes, Values
from e2sim.infra.energy import EnergyModels
from e2sim.radio.cells import Cells
from e2sim.ran.outcomes import NO_TICKET, Cause, Outcomes, Tickets
from e2sim.ran.ues import NEVER
from e2sim.scenario.settings import Scenario


class Availability:
    """One row for each cell. Times are in steps."""

    def __init__(self, scenario: Scenario, cells: Cells, outcomes: Outcomes) -> None:
        self._energy = EnergyModels(scenario.energy, cells)
        self._wake_steps = scenario.steps(scenario.energy.wake_up_ms)
        self._outcomes = outcomes
        self.asleep: Flags = np.zeros(len(cells), bool)
        self.failed: Flags = np.zeros(len(cells), bool)
        self.capacity_share: Values = np.ones(len(cells), np.float32)
        """Of its throughput, what a degraded cell delivers."""
        self._awake_at: Counts = np.full(len(cells), NEVER)
        self._wake_ticket: Tickets = np.full(len(cells), NO_TICKET)
        self._update()

    @property
    def waking(self) -> Flags:
        return np.asarray(self._awake_at != NEVER)

    def set_failed(self, cell: int, *, failed: bool) -> None:
        self.failed[cell] = failed
        self._update()

    def sleep(self, cells: Indexes) -> None:
        self.asleep[cells] = True
        self._update()

    def wake(self, cells: Indexes, tickets: Tickets, now: int) -> None:
        """A waking cell draws its full power, and serves nobody yet."""
        self.asleep[cells] = False
        self._awake_at[cells] = now + self._wake_steps
        self._wake_ticket[cells] = tickets
        self._update()

    def finish_waking(self, now: int) -> None:
        if self.all_on_air:
            return
        awake = np.flatnonzero(self._awake_at == now)
        if len(awake):
            self._awake_at[awake] = NEVER
            self._outcomes.close(self._wake_ticket[awake], Cause.APPLIED)
            self._update()

    def note_new_power(self) -> None:
        self._update()

    def _update(self) -> None:
        self.on_air: Flags = ~(self.asleep | self.failed | self.waking)
        self.all_on_air = bool(self.on_air.all())
        self.power_draw = self._energy.power_draw(asleep=self.asleep, failed=self.failed)
