"""The whole check: every case in turn, up to the first failure."""

import re
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field, replace

from e2proto.errors import InputError
from e2sim.inputs.scenarios import load_scenario
from riclab.checking.cases import Case, Failure
from riclab.checking.judge import HANG_S, Judge, is_endless
from riclab.checking.networks import choose_network
from riclab.checking.shrinking import shrink
from riclab.checking.troubles import AFTER_S, Troubles
from riclab.testbed.networks import NETWORK, Emulated

_SEQUENCES_S = 72  # By default, the spans of the random sequences add up to this much simulated time.
_LONGEST_WAIT_S = 120  # For a handler whose period is longer than the other cases.
_PROGRAMS_SEQUENCES = 2  # Each of its runs starts three processes, and every step crosses sockets.


@dataclass(frozen=True)
class Finding:
    title: str
    """That of the case in which it was found."""
    failure: Failure
    case: Case
    """Shrunk."""
    test: str


@dataclass
class CheckResult:
    scenario: str
    passed: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """What could not be checked."""
    finding: Finding | None = None


def check(
    xapp: str,
    *,
    scenario: str | None = None,
    seed: int = 1,
    sequences: int | None = None,
    hang_s: float = HANG_S,
    tell: Callable[[str], None] = lambda _: None,
) -> CheckResult:
    """`tell` gets a line for people as each case ends."""
    with closing(Judge(hang_s)) as judge:
        calm, seen = choose_network(judge, xapp, scenario, seed)
        result = CheckResult(calm.scenario)
        tell(f"{xapp} on {calm.scenario}, seed {seed}")

        def found(title: str, case: Case, failure: Failure) -> CheckResult:
            tell(f"FAILED   {title}")
            if case is not calm:
                case, failure = shrink(judge, case, failure)
            result.finding = Finding(title, failure, case, _test(title, case, hang_s))
            return result

        if seen.failure:
            return found("no trouble", calm, seen.failure)
        if sequences is None:
            sequences = _PROGRAMS_SEQUENCES if seen.is_program else int(_SEQUENCES_S / calm.seconds)
        troubles = Troubles(calm, calm.seconds, seen.nodes, seen.names)
        cases = dict(troubles.usual())
        long_periods_s = sorted({period_s for period_s in seen.periods_s if period_s > calm.seconds})
        for period_s in long_periods_s:
            if period_s <= _LONGEST_WAIT_S and is_endless(calm):
                cases["a long wait"] = replace(calm, seconds=period_s + AFTER_S)
                result.notes.append(f"A handler with a period of {period_s:g} s was waited for only with no trouble.")
            else:
                result.notes.append(f"A handler with a period of {period_s:g} s was not waited for.")
        cases |= {f"sequence {number}": troubles.sequence(number) for number in range(1, sequences + 1)}
        for title, case in cases.items():
            if obstacle := _obstacle(case, calm):
                tell(f"skipped  {title}")
                result.notes.append(f"{calm.scenario} cannot have {title}: {obstacle}")
            elif failure := judge.failure(case):
                return found(title, case, failure)
            else:
                tell(f"passed   {title}")
                result.passed.append(title)
        if not judge.has_acted:
            result.notes.append("It sent no control. If it should have, give a --scenario in which it acts.")
        elif judge.silence_unjudged:
            result.notes.append(f"A silence after a fault could not be judged: {judge.silence_unjudged}.")
        return result


def _obstacle(case: Case, calm: Case) -> str:
    """Why the user's scenario cannot take this case, as when a trace fixes its cells and UEs."""
    events = [event.model_dump() for event in load_scenario(calm.scenario, calm.settings).events] + case.events
    try:
        scenario = load_scenario(case.scenario, {"events": events, **case.settings})
        if case.settings != calm.settings or scenario.channel.trace:
            Emulated(scenario, case.seed).open(NETWORK, lockstep=True)
    except InputError as error:
        return str(error)
    return ""


def _test(title: str, case: Case, hang_s: float) -> str:
    arguments = [repr(case.xapp), f"scenario={case.scenario!r}"]
    if case.settings:
        arguments.append(f"settings={case.settings!r}")
    arguments += [f"seed={case.seed}", f"seconds={case.seconds:g}"]
    if case.events:
        events = "".join(f"            {event!r},\n" for event in case.events)
        arguments.append(f"events=[\n{events}        ]")
    if case.repeat:
        arguments.append("repeat=True")
    if hang_s != HANG_S:
        arguments.append(f"hang_s={hang_s:g}")
    name = re.sub(r"\W+", "_", title.lower())
    lines = "".join(f"        {argument},\n" for argument in arguments)
    return f"from riclab.checking import assert_survives\n\n\ndef test_{name}():\n    assert_survives(\n{lines}    )\n"
