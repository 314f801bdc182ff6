"""All that differs between a network that waits for its xApps, and one that waits for nobody."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Protocol

from e2proto.starting import MAX_START_S
from e2proto.v1 import bus_pb2 as bus
from e2proto.v1 import e2_pb2 as e2
from ric.broker.limits import BrokerLimits
from ric.broker.mailboxes import InFlight
from ric.broker.refusals import RefusedError
from ric.broker.sessions import Session

# In real time, where one xApp's flood would take the broker's and the network's time from the others.
CONTROLS_PER_S = 1000
ROWS_PER_S = 500_000
MAX_CONTROLS_PER_TICK = 1000

PROCEED = e2.RicMessage(proceed=e2.Proceed())


@dataclass(slots=True)
class Answer:
    session: Session
    tick: InFlight
    done: bus.Done


class Pacing(Protocol):
    limits: BrokerLimits

    def check_turn(self) -> None:
        """Refuses the agent's message if it may not speak now."""

    def fault_taken(self) -> None: ...

    def step_taken(self, ticked: Iterable[Session]) -> None:
        """These xApps get a tick for the step."""

    def take(self, answer: Answer) -> None:
        """Passes it on, now or in its turn."""

    def waiting_answers(self) -> list[Answer]:
        """Those that it has taken, and not passed on."""

    def charge(self, session: Session, control: e2.Control) -> e2.Error | None:
        """Counts the control against the xApp's rate, or says that it is over it."""

    def overrun(self, session: Session, now_s: float) -> str | None:
        """How an xApp that has a tick of this network has taken too long, if it has."""

    def xapp_left(self, error: e2.Error) -> None:
        """A session has ended, and no operator had said that it would."""


class RealTime:
    limits = BrokerLimits(
        ticks_between_steps=True,
        can_be_watched=True,
        audits_overload=False,  # A flood must not push everyone else out of the log.
        most_controls=MAX_CONTROLS_PER_TICK,
        drops_publications=True,
        restart_keeps_stream=False,
    )

    def __init__(self, act: Callable[[Answer], None]) -> None:
        self._act = act

    def check_turn(self) -> None:
        pass

    def fault_taken(self) -> None:
        pass

    def step_taken(self, ticked: Iterable[Session]) -> None:
        pass

    def take(self, answer: Answer) -> None:
        self._act(answer)

    def waiting_answers(self) -> list[Answer]:
        return []

    def charge(self, session: Session, control: e2.Control) -> e2.Error | None:
        cost_s = max(1 / CONTROLS_PER_S, control.table.rows / ROWS_PER_S)
        if cost_s > session.allowance_s:
            detail = f"the limit is {CONTROLS_PER_S:,} controls or {ROWS_PER_S:,} rows a second: send arrays"
            return e2.Error(cause=e2.CAUSE_OVERLOAD, detail=detail)
        session.allowance_s -= cost_s
        return None

    def overrun(self, session: Session, now_s: float) -> str | None:
        return None  # It delays nobody, and whether it hangs is for the SMO to say.

    def xapp_left(self, error: e2.Error) -> None:
        pass


class Lockstep:
    """Nothing here may depend on the wall clock or on who answers first, except to end a run that cannot go on."""

    limits = BrokerLimits(
        ticks_between_steps=False,
        can_be_watched=False,
        audits_overload=True,
        most_controls=0,
        drops_publications=False,
        restart_keeps_stream=True,
    )

    def __init__(
        self,
        act: Callable[[Answer], None],
        send: Callable[[e2.RicMessage], None],
        quiet_until_us: Callable[[], int],
        hang_s: float,
    ) -> None:
        self._quiet_until_us = quiet_until_us
        self._act = act
        self._send = send
        self._hang_s = hang_s
        self._awaited: set[Session] = set()
        self._answers: list[Answer] = []

    def check_turn(self) -> None:
        if self._awaited:
            raise RefusedError(e2.CAUSE_MALFORMED, "in lockstep, wait for Proceed after each Step")

    def fault_taken(self) -> None:
        self._send(PROCEED)

    def step_taken(self, ticked: Iterable[Session]) -> None:
        self._awaited.update(ticked)
        if not self._awaited:
            self._proceed()

    def take(self, answer: Answer) -> None:
        if answer.session not in self._awaited:  # Its step has failed.
            self._act(answer)
            return
        self._awaited.remove(answer.session)
        self._answers.append(answer)
        if not self._awaited:
            if len(self._answers) > 1:
                self._answers.sort(key=_rank)
            for each in self._answers:
                self._act(each)
            self._answers.clear()
            self._proceed()

    def waiting_answers(self) -> list[Answer]:
        return self._answers

    def charge(self, session: Session, control: e2.Control) -> e2.Error | None:
        return None

    def overrun(self, session: Session, now_s: float) -> str | None:
        if session.busy_s(now_s) > self._hang_s:
            return f"has hung for {self._hang_s:g} s in:\n{session.stack}"
        starting_s = session.starting_s(now_s)
        start_limit_s = max(MAX_START_S, self._hang_s)
        if starting_s is not None and starting_s > start_limit_s:
            return f"has not finished starting in {start_limit_s:g} s, and is in:\n{session.stack}"
        return None

    def xapp_left(self, error: e2.Error) -> None:
        self._awaited.clear()
        self._answers.clear()
        self._send(e2.RicMessage(error=error))

    def _proceed(self) -> None:
        message = e2.RicMessage()
        message.proceed.quiet_until_us = self._quiet_until_us()
        self._send(message)


def _rank(answer: Answer) -> tuple[int, str]:
    return -answer.session.grant.priority, answer.session.hello.name
