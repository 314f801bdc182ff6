"""One run of a case, and what is seen in it. This runs the user's code, so it belongs in the child process."""

import functools
import hashlib
import time
import traceback
from collections.abc import Sequence
from dataclasses import dataclass, field

from e2proto.errors import RunError
from e2proto.v1 import bus_pb2 as bus
from ric.sdk import XApp
from ric.sdk.xapp import copied_configuration
from riclab.checking.cases import Case, Failure, Kind
from riclab.checking.controls import ControlAudit
from riclab.testbed.bed import Testbed

SETTLE_S = 1  # What it sends so soon after a fault may still answer what came before.
_LOOK_S = 0.5  # The simulated time between two looks at the controls.


@dataclass(frozen=True)
class CaseRun:
    case: Case
    hang_s: float
    wait_s: float = 0
    """How long to run on, at most, for a control after the last event."""
    try_new: bool = False
    """If none comes, whether to see what a new copy of the xApp does in its place."""
    pause_s: float = 0
    """Wall time to waste during the run, as a slower machine would."""
    same_class: bool = False
    """Whether to use the class that is loaded, rather than read the xApp's file again."""


@dataclass
class Behaviour:
    failure: Failure | None = None
    names: list[str] = field(default_factory=list)
    """The xApp's, or those of its shards."""
    is_program: bool = False
    """Whether it runs in a process or a container of its own."""
    hellos: list[bus.Hello] = field(default_factory=list)
    nodes: dict[int, int] = field(default_factory=dict)
    """Each cell's node, by their ids."""
    lacks: str = ""
    reached_s: float = 0
    active_s: list[float] = field(default_factory=list)
    """The start of each stretch of the run in which it sent a control."""
    new_one_acts: bool = False
    controls: list[tuple[int, str, bytes]] = field(default_factory=list)
    """Of each control that ended: when it was sent in µs, its name, and a hash of its rows."""
    digest: str = ""

    @property
    def periods_s(self) -> list[float]:
        """Those of its subscriptions and timers."""
        periods_us = [subscription.period_us for hello in self.hellos for subscription in hello.subscriptions]
        periods_us += [period_us for hello in self.hellos for period_us in hello.timers_us]
        return [period_us / 1e6 for period_us in periods_us]

    def acts_from(self, time_s: float) -> bool:
        return bool(self.active_s) and self.active_s[-1] >= time_s


class _WrongControlError(Exception):
    """Ends a run, whose Behaviour has the failure."""


def observe(trial: CaseRun) -> Behaviour:
    case = trial.case
    seen = Behaviour()
    try:
        loaded = _loaded(case.xapp)
        seen.names = list(loaded)
        objects = [xapp for xapp in loaded.values() if isinstance(xapp, XApp)]
        seen.is_program = not objects
        xapps: Sequence[str | XApp] = [case.xapp]
        if trial.same_class:
            xapps = [type(xapp)(**copied_configuration(xapp)) for xapp in objects]
        with Testbed(case.scenario, xapps, case.seed, case.settings, hang_s=trial.hang_s) as bed:
            _Run(bed, trial, seen).play()
    except _WrongControlError:
        pass
    except RunError as error:
        seen.failure = seen.failure or _crash(error)
    return seen


@functools.cache
def _loaded(xapp: str) -> dict[str, object]:
    """By name. These objects never run."""
    return dict(Testbed("hex", [xapp]).xapps)


def _crash(error: RunError) -> Failure:
    raised = error.__cause__
    if raised is None or not (frames := traceback.extract_tb(raised.__traceback__)):
        return Failure(Kind.CRASH, str(error))
    return Failure(
        Kind.CRASH, str(error), place=f"{type(raised).__name__} at {frames[-1].filename}:{frames[-1].lineno}"
    )


class _Run:
    def __init__(self, bed: Testbed, trial: CaseRun, seen: Behaviour) -> None:
        self._bed = bed
        self._trial = trial
        self._seen = seen
        self._audit = ControlAudit(bed, has_faults=bool(trial.case.troubles))
        self._last_record = 0
        self._sent = 0
        scenario = bed.scenario
        self._step_s = scenario.step_ms / 1000
        ues_come_unasked = scenario.events or scenario.ues.routes or scenario.channel.trace
        self._look_s = self._step_s if ues_come_unasked else _LOOK_S

    def play(self) -> None:
        bed = self._bed
        seen = self._seen
        case = self._trial.case
        seen.nodes = dict(zip(bed.cells.id.tolist(), bed.cells.node.tolist(), strict=True))
        own = [xapp for xapp in bed.wiring.operate().xapps if xapp.name in seen.names]
        seen.hellos = [session.hello for xapp in own for session in xapp.sessions]
        self._look()
        for event in case.events:
            self._run_to(event["at_s"])
            bed.event(**{key: value for key, value in event.items() if key != "at_s"})
            self._look()
        settled_s = case.calm_from_s + SETTLE_S
        self._run_to(min(settled_s, case.seconds))
        self._run_to(case.seconds)
        if self._trial.wait_s:
            self._run_to(settled_s)
            if not self._acts(from_s=settled_s) and self._trial.try_new:
                self._try_new()

    def _try_new(self) -> None:
        active_s = list(self._seen.active_s)
        for name in self._seen.names:
            self._bed.remove(name)
        self._bed.deploy(self._trial.case.xapp)
        self._seen.new_one_acts = self._acts(from_s=self._seen.reached_s)
        self._seen.active_s = active_s

    def _acts(self, from_s: float) -> bool:
        while not self._seen.acts_from(from_s) and self._seen.reached_s < from_s + self._trial.wait_s:
            self._run_to(self._seen.reached_s + _LOOK_S)
        return self._seen.acts_from(from_s)

    def _run_to(self, time_s: float) -> None:
        seen = self._seen
        while (left_s := round(time_s - seen.reached_s, 6)) > 0:
            start_s = seen.reached_s
            seconds = min(left_s, self._look_s)
            seen.reached_s = round(start_s + seconds, 6)  # Where a failure in this stretch has shown.
            result = self._bed.run(seconds)
            seen.reached_s = round(start_s + result.sim_seconds, 6)
            seen.digest = result.digest
            time.sleep(self._trial.pause_s * seconds / self._trial.case.seconds)
            sent_before = self._sent
            self._look()
            if self._sent > sent_before:
                seen.active_s.append(start_s)

    def _look(self) -> None:
        seen = self._seen
        self._audit.note_ues()
        while (status := self._bed.wiring.operate(audit_after=self._last_record)).audit:
            self._last_record = status.audit[-1].number
            for record in status.audit:
                if record.sender not in seen.names:
                    continue
                rows = hashlib.sha256(record.control.table.SerializeToString(deterministic=True)).digest()
                seen.controls.append((record.sent_us, record.control.name, rows))
                seen.failure = self._audit.mistake(record)
                seen.lacks = self._audit.lacks
                if seen.failure:
                    raise _WrongControlError
        self._sent = sum(xapp.sent for xapp in status.xapps if xapp.name in seen.names)
