"""The mobility stage, which decides which cell serves each UE: handover, radio link failure and re-establishment."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum, auto
from typing import TypeVar

import numpy as np

from e2proto.arrays import Counts, Flags, Indexes, Values
from e2proto.outage import CONGESTION, INTERRUPTION
from e2sim.radio.cells import Cells
from e2sim.radio.reception import Pairs, Reception
from e2sim.ran.availability import Availability
from e2sim.ran.mishaps import Mishap, Mishaps
from e2sim.ran.outage import why_no_link
from e2sim.ran.outcomes import Cause, Outcomes, Tickets
from e2sim.ran.ues import COMPLETING, CONNECTED, DETACHED, EXECUTING, NEVER, PREPARING, Ues
from e2sim.scenario.settings import Scenario
from e2sim.sums import running_total

_Key = TypeVar("_Key")
_ONE = np.array(1)  # NumPy takes twice as long with a Python number.


class Milestone(Enum):
    """What is counted for the cell that a UE is leaving."""

    PREPARATION = auto()
    EXECUTION = auto()
    COMPLETION = auto()
    LINK_FAILURE = auto()


@dataclass(slots=True)
class Totals:
    """Since time 0."""

    attempts: int
    ended: defaultdict[Cause, int]
    mishaps: defaultdict[Mishap, int]
    link_failures: int
    rsrp_gain_db: float
    """Summed over completed handovers."""

    def copy(self) -> "Totals":
        return Totals(self.attempts, self.ended.copy(), self.mishaps.copy(), self.link_failures, self.rsrp_gain_db)

    def __sub__(self, earlier: "Totals") -> "Totals":
        return Totals(
            attempts=self.attempts - earlier.attempts,
            ended=_since(earlier.ended, self.ended),
            mishaps=_since(earlier.mishaps, self.mishaps),
            link_failures=self.link_failures - earlier.link_failures,
            rsrp_gain_db=self.rsrp_gain_db - earlier.rsrp_gain_db,
        )


def _since(earlier: Mapping[_Key, int], later: Mapping[_Key, int]) -> defaultdict[_Key, int]:
    return defaultdict(int, {key: count - earlier.get(key, 0) for key, count in later.items()})


class Mobility:
    """It works on the table's columns for mobility. UEs and cells go by index, and time by steps."""

    def __init__(
        self, scenario: Scenario, cells: Cells, ues: Ues, availability: Availability, outcomes: Outcomes
    ) -> None:
        self._cells = cells
        self._ues = ues
        self._availability = availability
        self._outcomes = outcomes

        handover = scenario.handover
        link_failure = scenario.link_failure
        self._phase_steps = {
            PREPARING: _whole_steps(scenario, handover.preparation_ms),
            EXECUTING: _whole_steps(scenario, handover.execution_ms),
            COMPLETING: _whole_steps(scenario, handover.completion_ms),
            DETACHED: max(scenario.steps(link_failure.reestablishment_ms), 1),
        }
        self._has_long_steps = scenario.has_long_steps
        self._execution_share = handover.execution_ms / scenario.step_ms
        waiting_steps, self._reestablishment_share = divmod(link_failure.reestablishment_ms / scenario.step_ms, 1)
        if scenario.has_long_steps:  # A UE has data in the step that ends its wait, less what is left of the wait.
            self._phase_steps[DETACHED] = int(waiting_steps) + 1
        self._ping_pong_steps = scenario.steps(handover.ping_pong_ms)
        self._t310_steps = np.array(scenario.steps(link_failure.t310_ms))
        self._q_out = np.float32(10 ** (link_failure.q_out_db / 10))
        q_in = np.float32(10 ** (link_failure.q_in_db / 10))
        self._q_in = q_in
        self._loud_mw = q_in * cells.noise_mw
        self._t310_runs_under = np.array([self._q_out, np.nextafter(q_in, np.inf)])  # Until it has started, and after.
        self.admissible_prbs: Counts = (cells.prbs * (1 - scenario.traffic.admission_margin) + 1e-9).astype(np.int64)

        self.mishaps = Mishaps(ues, len(cells), scenario.steps(handover.short_stay_ms))
        self.totals = Totals(
            attempts=0, ended=defaultdict(int), mishaps=self.mishaps.totals, link_failures=0, rsrp_gain_db=0.0
        )
        self.flowing_share: Values | None = None
        """Of this step, what interruptions that are shorter than it leave each UE. None if there are none."""
        self._now = 0
        self._milestones: list[tuple[Milestone, Indexes]] = []  # Those of this step, each with its cells.
        self._endings: defaultdict[int, set[int]] = defaultdict(set)  # By step, the phases that some UE may end in it.
        self._room_prbs: Values | None = None  # Kept until a UE changes its phase.

    def start_step(self, now: int) -> None:
        self._now = now
        self._milestones = []
        self.mishaps.start_step()
        self.flowing_share = None

    def join(self, ues: Indexes, cells: Indexes, *, is_heard: Flags) -> None:
        """UEs that arrive camp on those cells, if they hear them."""
        self._ues.move(ues, cells)
        self._enter(ues, CONNECTED)
        self._enter(ues[~is_heard], DETACHED)

    def leave(self, ues: Indexes) -> None:
        """Call it while they are still in the table."""
        if not len(ues):
            return
        in_handover = ues[self._ues.in_handover[ues]]
        self._outcomes.close(self._ues.handover_ticket[in_handover], Cause.UNKNOWN_UE, "the UE left the network")
        self._room_prbs = None

    def start_handover(self, ues: Indexes, targets: Indexes, tickets: Tickets) -> None:
        self._ues.handover_target[ues] = targets
        self._ues.handover_ticket[ues] = tickets
        self.totals.attempts += len(ues)
        self._milestones.append((Milestone.PREPARATION, self._ues.cell[ues]))
        self._enter(ues, PREPARING)

    def end_phases(self, reception: Reception) -> None:
        """Ends the phases that are due. One of no length ends in the step that it starts."""
        if self._now not in self._endings:
            return
        for phase, end in (
            (PREPARING, self._admit),
            (EXECUTING, self._arrive),
            (COMPLETING, self._confirm),
            (DETACHED, self._reestablish),
        ):
            if phase in self._endings[self._now]:
                ues = (self._ues.phase_ends_at == self._now).nonzero()[0]
                ues = ues[self._ues.phase[ues] == phase]
                if len(ues):
                    end(ues, reception)
        del self._endings[self._now]

    def monitor(self, reception: Reception, full_power_sinr: Values, has_data: Flags) -> None:
        """Runs T310 on each UE's link, and fails the links where it expires."""
        table = self._ues
        is_running = (full_power_sinr < self._t310_runs_under.take(table.t310_steps, mode="clip")) & has_data
        table.t310_steps = (table.t310_steps + _ONE) * is_running
        expired = (table.t310_steps > self._t310_steps).nonzero()[0]
        if len(expired):
            phase = table.phase[expired]
            self._end_handover(expired[phase == PREPARING], Cause.PREPARATION_FAILED, "T310 expired")
            self._end_handover(expired[phase == COMPLETING], Cause.COMPLETION_FAILED, "T310 expired")
            self._lose_link(expired)
            self._note_why_no_link(expired, reception, *self._prospects(expired, reception))

    def count(self, milestone: Milestone) -> Counts:
        """(cells,): how often it was reached in the latest step."""
        counts = np.zeros(len(self._cells), np.int64)
        for reached, cells in self._milestones:
            if reached is milestone:
                counts += np.bincount(cells, minlength=len(counts))
        return counts

    def free_prbs(self) -> Values:
        """(cells,): what admission can still give. A UE in execution holds PRBs in both of its cells."""
        if self._room_prbs is None:
            table = self._ues
            cell_count = len(self.admissible_prbs)
            held = np.bincount(table.cell, table.reserved_prbs * table.attached, cell_count)
            executing = (table.phase == EXECUTING).nonzero()[0]
            if len(executing):
                held += np.bincount(table.handover_target[executing], table.reserved_prbs[executing], cell_count)
            self._room_prbs = np.maximum(self.admissible_prbs - held, 0.0)
        return self._room_prbs * self._availability.on_air

    def _admit(self, ues: Indexes, reception: Reception) -> None:
        table = self._ues
        hears_source = reception.power_mw(ues, table.cell[ues]) > 0
        ues = self._require(ues, hears_source, Cause.PREPARATION_FAILED, "the UE no longer hears its serving cell")
        is_on_air = self._availability.on_air[table.handover_target[ues]]
        ues = self._require(ues, is_on_air, Cause.CELL_UNAVAILABLE, "the target is asleep, or has failed")
        fits = self._fit(ues, table.handover_target[ues])
        ues = self._require(ues, fits, Cause.ADMISSION_REFUSED, "the target had too few free PRBs")
        self._milestones.append((Milestone.EXECUTION, table.cell[ues]))
        self.mishaps.note_command(ues, self._now)
        table.set_stop_cause(ues, INTERRUPTION)
        self._enter(ues, EXECUTING)
        self._interrupt(ues, self._execution_share)

    def _arrive(self, ues: Indexes, reception: Reception) -> None:
        table = self._ues
        ues = self._reach_target(ues, reception, Cause.EXECUTION_FAILED)
        source = table.cell[ues]
        target = table.handover_target[ues]
        table.handover_source[ues] = source
        table.move(ues, target)
        source_mw = reception.power_mw(ues, source)
        target_mw = reception.power_mw(ues, target)
        table.handover_gain_db[ues] = 10 * np.log10(target_mw / np.where(source_mw > 0, source_mw, target_mw))
        self._enter(ues, COMPLETING)

    def _confirm(self, ues: Indexes, reception: Reception) -> None:
        table = self._ues
        ues = self._reach_target(ues, reception, Cause.COMPLETION_FAILED)
        source = table.handover_source[ues]
        has_returned = table.came_from[ues] == table.cell[ues]
        is_soon = table.came_at[ues] >= self._now - self._ping_pong_steps
        is_ping_pong = has_returned & is_soon
        self.mishaps.note(Mishap.PING_PONG, table.cell[ues[is_ping_pong]], source[is_ping_pong])
        self.totals.rsrp_gain_db += float(table.handover_gain_db[ues].sum())
        self._milestones.append((Milestone.COMPLETION, source))
        table.came_from[ues] = source
        table.came_at[ues] = self._now
        self._end_handover(ues, Cause.APPLIED)

    def _reestablish(self, ues: Indexes, reception: Reception) -> None:
        """Each tries the strongest cell that is above Qout and has room. One that finds none waits again."""
        sinr, has_room = self._prospects(ues, reception)
        is_usable = (sinr >= self._q_out) & has_room
        self._set_timer(ues, DETACHED)
        can_try: Flags = np.logical_or.reduce(is_usable, axis=1)
        trying = can_try.nonzero()[0]
        if len(trying) < len(ues):
            stuck = (~can_try).nonzero()[0]
            self._note_why_no_link(ues[stuck], reception, sinr[stuck], has_room[stuck])
        if len(trying):
            columns = (reception.received_mw.take(ues, axis=0) * is_usable).argmax(axis=1)[trying]
            ues = ues[trying]
            best = reception.candidates.cell_at(ues, columns)
            fits = self._fit(ues, best)
            if np.count_nonzero(fits) < len(ues):
                self._ues.set_stop_cause(ues[~fits], CONGESTION)
            ues = ues[fits]
            self.mishaps.note_reestablishment(ues, best[fits])
            self._ues.move(ues, best[fits])
            self._enter(ues, CONNECTED)
            self._interrupt(ues, self._reestablishment_share)

    def _prospects(self, ues: Indexes, reception: Reception) -> tuple[Values, Flags]:
        """(UEs, candidates): the SINR that each would give, and whether it has room."""
        cells = reception.candidates.cells_of(ues)
        sinr = reception.sinr(Pairs(self._cells, reception.candidates, ues[:, None], cells))
        return sinr, self._ues.reserved_prbs[ues][:, None] <= self.free_prbs()[cells]

    def _note_why_no_link(self, ues: Indexes, reception: Reception, sinr: Values, has_room: Flags) -> None:
        causes = why_no_link(
            is_on_air=self._availability.on_air[self._ues.cell[ues]],
            is_loud=reception.received_mw.take(ues, axis=0) > self._loud_mw[reception.candidates.cells_of(ues)],
            is_clear=sinr > self._q_in,
            has_room=has_room,
        )
        self._ues.set_stop_cause(ues, causes)

    def _interrupt(self, ues: Indexes, share: float) -> None:
        """Takes that share of a long step from them."""
        if self._has_long_steps and len(ues):
            if self.flowing_share is None:
                self.flowing_share = np.ones(len(self._ues), np.float32)
            self.flowing_share[ues] *= 1 - share

    def _reach_target(self, ues: Indexes, reception: Reception, cause: Cause) -> Indexes:
        """The UEs that hear their target. The others have left their source, so they lose the link."""
        targets = Pairs(self._cells, reception.candidates, ues, self._ues.handover_target[ues])
        hears_target = reception.sinr(targets) >= self._q_out
        arrived = self._require(ues, hears_target, cause, "the target's SINR was under Qout")
        if len(arrived) < len(ues):
            self._lose_link(ues[~hears_target])
        return arrived

    def _require(self, ues: Indexes, condition: Flags, cause: Cause, detail: str) -> Indexes:
        """Fails the handovers for which the condition is false, and returns the other UEs."""
        passed = ues[condition]
        if len(passed) < len(ues):
            self._end_handover(ues[~condition], cause, detail)
        return passed

    def _fit(self, ues: Indexes, cells: Indexes) -> Flags:
        """Whether each has room in its cell, if they are admitted in turn."""
        return running_total(cells, self._ues.reserved_prbs[ues]) <= self.free_prbs()[cells]

    def _end_handover(self, ues: Indexes, cause: Cause, detail: str = "") -> None:
        if len(ues):
            self._outcomes.close(self._ues.handover_ticket[ues], cause, detail)
            self.totals.ended[cause] += len(ues)
            self._enter(ues, CONNECTED)

    def _lose_link(self, ues: Indexes) -> None:
        self.totals.link_failures += len(ues)
        self._milestones.append((Milestone.LINK_FAILURE, self._ues.cell[ues]))
        self.mishaps.note_failure(ues, self._now, self._availability.on_air)
        self._ues.t310_steps[ues] = 0
        self._ues.came_from[ues] = -1
        self._ues.protected_until[ues] = 0
        self._enter(ues, DETACHED)

    def _enter(self, ues: Indexes, phase: int) -> None:
        if not len(ues):
            return
        self._ues.set_phase(ues, phase)
        self._room_prbs = None
        if phase == CONNECTED:
            self._ues.phase_ends_at[ues] = NEVER
        else:
            self._set_timer(ues, phase)

    def _set_timer(self, ues: Indexes, phase: int) -> None:
        ends_at = self._now + self._phase_steps[phase]
        self._ues.phase_ends_at[ues] = ends_at
        self._endings[ends_at].add(phase)


def _whole_steps(scenario: Scenario, ms: float) -> int:
    """A phase that is shorter than a long step ends in the step that it starts."""
    return 0 if scenario.has_long_steps and ms < scenario.step_ms else scenario.steps(ms)
