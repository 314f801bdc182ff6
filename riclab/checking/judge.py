"""Whether an xApp survives one case."""

from collections.abc import Iterable, Mapping
from contextlib import closing
from dataclasses import replace
from itertools import zip_longest
from typing import Any

from e2proto.errors import InputError
from e2sim.inputs.scenarios import load_scenario
from e2sim.scenario.events import parse_event
from ric.sdk.store import to_json
from riclab.checking.cases import Case, Event, Failure, Kind
from riclab.checking.trial import SETTLE_S, Behaviour, CaseRun
from riclab.checking.worker import Worker

HANG_S = 5
SILENCE_S = 30  # An xApp may wait this long before it tries again.
_GLANCE_S = 3  # Most act much sooner, and so spare the long runs.
_PARTS = 3  # With no fault, it must act in each of so many parts of that time to be missed in it.
_PAUSE_S = 2
_LONGEST_HANG_S = 3600


class Judge:
    def __init__(self, hang_s: float) -> None:
        if not 0 < hang_s <= _LONGEST_HANG_S:
            raise InputError(f"the time for a hang is {hang_s:g} s, but should be above 0, up to {_LONGEST_HANG_S}")
        self.hang_s = hang_s
        self.has_acted = False
        self.silence_unjudged = ""
        """Why a silence after a fault could not be held against the xApp, if one could not."""
        self.reached_s = 0.0
        """How far the last case ran."""
        self._worker = Worker(hash_seed=1)
        self._other_worker = Worker(hash_seed=2)
        self._calm: tuple[Case, Behaviour] | None = None

    def close(self) -> None:
        self._worker.close()
        self._other_worker.close()

    def observe(self, case: Case, **how: Any) -> Behaviour:
        seen = self._worker.observe(CaseRun(case, self.hang_s, **how))
        if seen.active_s:
            self.has_acted = True
        return seen

    def failure(self, case: Case) -> Failure | None:
        wait_s = _GLANCE_S if case.troubles else 0
        if wait_s and not is_endless(case):
            self.silence_unjudged = "the scenario's trace or routes may end too soon"
            wait_s = 0
        seen = self.observe(case, wait_s=wait_s)
        self.reached_s = seen.reached_s
        if seen.lacks:
            raise InputError(f"{case.xapp} needs {seen.lacks}, which {case.scenario} lacks: give another --scenario")
        if seen.failure:
            return seen.failure
        if case.repeat and (difference := self._difference(case, seen, wait_s)):
            return difference
        if wait_s and not seen.acts_from(case.calm_from_s + SETTLE_S):
            return self._silence(case)
        return None

    def _difference(self, case: Case, first: Behaviour, wait_s: float) -> Failure | None:
        slower = self._other_worker.observe(CaseRun(case, self.hang_s, wait_s=wait_s, pause_s=_PAUSE_S))
        hint = "Look for random numbers that are not from self.rng, the wall clock, or state that outlives a run."
        failure = _compare(first, slower, "A second run, in a slower process,", hint)
        if failure or first.is_program or case.troubles:
            return failure
        earlier = self.observe(case, same_class=True)
        later = self.observe(case, same_class=True)
        hint = "Look for state in the class or the module, and set it in a handler for @on.start."
        return _compare(earlier, later, "A second object of the same class", hint)

    def _silence(self, case: Case) -> Failure | None:
        from_s = case.calm_from_s + SETTLE_S
        calm = self._without_faults(case, until_s=from_s + SILENCE_S)
        parts = {(time_s - from_s) * _PARTS // SILENCE_S for time_s in calm.active_s}
        if calm.failure or not parts.issuperset(range(_PARTS)):
            self.silence_unjudged = "it acts seldom even with no fault"
            return calm.failure
        seen = self.observe(case, wait_s=SILENCE_S, try_new=True)
        self.reached_s = seen.reached_s
        if seen.failure or not seen.new_one_acts:  # Or else the faults have left a network with nothing to do.
            return seen.failure
        last = f"Its last control came at about {seen.active_s[-1]:g} s" if seen.active_s else "It sent no control"
        cause = (
            f"{last}. The last event had passed at {case.calm_from_s:g} s, and none came in the next {SILENCE_S} s.\n"
            "With no fault it goes on acting, and so does a new copy in its place.\n"
            "Look for a wait that only `applied` ends, or for a report or a time that it must not miss."
        )
        return Failure(Kind.STOPS_ACTING, cause)

    def _without_faults(self, case: Case, until_s: float) -> Behaviour:
        """One long run serves all the cases on a network."""
        calm = replace(case, troubles=(), repeat=False, seconds=SILENCE_S)
        if self._calm is None or self._calm[0] != calm or self._calm[1].reached_s < until_s:
            self._calm = (calm, self.observe(replace(calm, seconds=max(until_s, case.seconds + SILENCE_S))))
        self.reached_s = self._calm[1].reached_s
        return self._calm[1]


def is_endless(case: Case) -> bool:
    scenario = load_scenario(case.scenario, case.settings)
    return not (scenario.ues.routes or scenario.channel.trace)


def _compare(first: Behaviour, second: Behaviour, subject: str, hint: str) -> Failure | None:
    if first.failure or second.failure:
        return first.failure or second.failure
    for pair in zip_longest(sorted(first.controls), sorted(second.controls)):
        if pair[0] != pair[1]:
            time_us, name, _ = min(filter(None, pair))
            return Failure(Kind.NOT_REPEATABLE, f"{subject} differs in its {name} at {time_us / 1000:g} ms.\n{hint}")
    if first.digest != second.digest:
        return Failure(Kind.NOT_REPEATABLE, f"{subject} gives another digest.\n{hint}")
    return None


def assert_survives(
    xapp: str,
    *,
    scenario: str,
    seconds: float,
    settings: Mapping[str, Any] | None = None,
    seed: int = 1,
    events: Iterable[Event] = (),
    repeat: bool = False,
    hang_s: float = HANG_S,
) -> None:
    """Runs one case as `riclab check` does, in a child process. Raises AssertionError with the cause of a failure."""
    __tracebackhide__ = True
    troubles = tuple(({"at_s": 0, **event},) for event in events)
    for (event,) in troubles:
        parse_event(to_json(event))
    if not seconds > 0:
        raise InputError(f"the case lasts {seconds:g} seconds, but should last more than 0")
    with closing(Judge(hang_s)) as judge:
        failure = judge.failure(Case(xapp, scenario, settings or {}, seed, seconds, troubles, repeat))
    if failure:
        raise AssertionError(f"{failure.kind}: {failure.cause}")
