"""The broker's side of an xApp, from its Hello to the end of its lease."""

import re
import secrets
from collections import deque

from e2proto import MAX_STORE_BYTES
from e2proto.names import xapp_of
from e2proto.v1 import bus_pb2 as bus
from e2proto.v1 import e2_pb2 as e2
from ric.broker.accounts import Account
from ric.broker.mailboxes import InFlight, Mailbox

MAX_OPEN_ROWS = 1_000_000
MAX_OPEN_CONTROLS = 20_000
MAX_TEXT = 10_000  # Of an error or a stack.
LEASE_S = 10.0
STARTING_LEASE_S = 60.0  # A library that loads a model may keep the xApp's other thread from renewing its lease.
_PROVING_PERIOD_US = 10_000_000


def _wants(hello: bus.Hello) -> tuple[object, ...]:
    """The parts of a Hello that cannot change within a session."""
    return hello.name, list(hello.subscriptions), list(hello.timers_us), list(hello.topics), list(hello.policy_types)


def _to_prove(hello: bus.Hello) -> set[int | None]:
    """The subscriptions whose reports it must answer, and None for any tick. Others may never bring one."""
    wanted = enumerate(hello.subscriptions)
    periodic = {i: each for i, each in wanted if not each.HasField("event") and not each.only_with_policies}
    return {None, *(i for i, each in periodic.items() if each.period_us <= _PROVING_PERIOD_US)}


class Session:
    def __init__(self, peer: bytes, hello: bus.Hello, account: Account, now_s: float) -> None:
        self.peer = peer
        self.hello = hello
        self.account = account
        self.name = xapp_of(hello.name)
        self.is_managed = self.name != hello.name
        """Whether it is an instance that the SMO started."""
        is_shard = re.fullmatch(rf"{re.escape(hello.family)}-\d+", self.name)
        self.holder = hello.family if is_shard else self.name
        """Its name in conflicts."""
        self.timers_us = list(hello.timers_us)
        self.secret = secrets.token_bytes(16)
        self.grant = bus.Grant(priority=hello.priority, controls=["*"], keeps_store=not self.is_managed)
        self.joined = False
        """Whether it gets ticks."""
        self.may_leave = False
        """Whether an operator has said, since the last step, that it will end."""
        self.mailboxes: deque[Mailbox] = deque()
        self.in_flight: InFlight | None = None
        self.sequence = 0
        """That of its last control."""
        self.open_rows = 0
        self.open_controls = 0
        self.allowance_s = 1.0
        """How many seconds' worth of its rate it may still send."""
        self.stack = ""
        self.heard_at_s = now_s
        self._started_at_s = now_s
        self._refilled_at_s = now_s
        self._busy_since_s = now_s
        self._starting_since_s: float | None = None
        self._store_version = 0
        self._unproven = _to_prove(hello)
        self._awaited_events = {i for i, each in enumerate(hello.subscriptions) if each.HasField("event")}

    def is_ended_by(self, hello: bus.Hello, now_s: float) -> bool:
        # An xApp says Hello when it is idle. If its tick has long been in flight, the tick or its answer was lost.
        is_lost = self.in_flight is not None and now_s - self.in_flight.sent_at_s > LEASE_S
        return is_lost or hello.left_session == self.secret or _wants(hello) != _wants(self.hello)

    def silence(self, now_s: float) -> str | None:
        """Says so if its lease has run out."""
        lease_s = LEASE_S if self._starting_since_s is None else STARTING_LEASE_S
        if now_s - self.heard_at_s > lease_s:
            return f"has been silent for {lease_s:g} s: its process died or froze"
        return None

    def failure(self, what: str) -> e2.Error:
        return e2.Error(cause=e2.CAUSE_XAPP_FAILED, detail=f"xApp '{self.name}' {what}")

    def greeted(self, hello: bus.Hello) -> None:
        if hello.grant.config != self.hello.grant.config:
            self._unproven = _to_prove(hello)
        self.hello = hello
        self.follow_permit()

    def follow_permit(self) -> None:
        if not self.is_managed:
            permit = self.account.permit
            self.grant.priority = permit.priority if permit.HasField("priority") else self.hello.priority
            self.grant.controls[:] = permit.controls

    def kept_alive(self, keep_alive: bus.KeepAlive, now_s: float) -> None:
        self.heard_at_s = now_s
        self.stack = keep_alive.stack[-MAX_TEXT:]
        was_starting = self._starting_since_s is not None
        if keep_alive.starting and not was_starting and self.in_flight:
            self._starting_since_s = now_s
        elif was_starting and not keep_alive.starting:
            self._starting_since_s = None
            self._busy_since_s = now_s

    def starting_s(self, now_s: float) -> float | None:
        return None if self._starting_since_s is None else now_s - self._starting_since_s

    def busy_s(self, now_s: float) -> float:
        """For how long its handlers, other than those for a start, have had the present tick."""
        return now_s - self._busy_since_s if self.in_flight and self._starting_since_s is None else 0

    def next_tick(self, now_s: float) -> bus.Tick | None:
        """Networks take turns, and only one tick is in flight."""
        if self.in_flight is not None:
            return None
        for mailbox in self.mailboxes:
            if mailbox.released:
                return self._tick_from(mailbox, now_s)
        return None

    def _tick_from(self, mailbox: Mailbox, now_s: float) -> bus.Tick:
        self.mailboxes.remove(mailbox)
        tick, self.in_flight = mailbox.take(now_s)
        self.stack = ""
        self._busy_since_s = now_s
        if not tick.left:
            self.mailboxes.append(mailbox)
        if self.account.store.version > self._store_version:
            tick.store.CopyFrom(self.account.store)
            self._store_version = tick.store.version
        return tick

    def answered(self, tick: InFlight, done: bus.Done, now_s: float) -> None:
        """Takes all of an answer that is not for the network."""
        self.in_flight = None
        self._starting_since_s = None
        if tick.mailbox.verdicts.has_policies:
            tick.mailbox.verdicts.take(done.enforcements, tick.time_us)
        if self._unproven:
            self._unproven -= {None, *tick.subscriptions}
        if self._awaited_events:
            self._awaited_events -= tick.subscriptions
        if controls := done.controls:
            self.sequence = controls[-1].sequence
            if tick.reported_at_s is not None:
                self.account.loop_s.add(now_s - tick.reported_at_s)
        self.allowance_s = min(self.allowance_s + now_s - self._refilled_at_s, 1)
        self._refilled_at_s = now_s
        self.account.handler_s.add(now_s - tick.sent_at_s)
        self.account.count_unsent(done.overloaded_rows, "overload")
        if done.HasField("store"):
            self.keep(done.store)

    def count_as_unknown(self, done: bus.Done) -> None:
        """For an answer whose network has left. The xApp fails these rows itself, when it is told so."""
        self.account.count_unsent(sum(numbered.control.table.rows for numbered in done.controls), "unknown")

    def keep(self, store: bus.Store) -> None:
        is_newer = self.account.store.version < store.version < 2**53
        if self.grant.keeps_store and is_newer and len(store.json) <= MAX_STORE_BYTES:
            self.account.store = bus.Store(version=store.version, json=store.json)
            self._store_version = store.version

    def objection(self, control: e2.Control) -> e2.Error | None:
        """Why this xApp may not send that control now."""
        if "*" not in self.grant.controls and control.name not in self.grant.controls:
            return e2.Error(
                cause=e2.CAUSE_NOT_PERMITTED, detail=f"the descriptor of {self.name} does not list {control.name}"
            )
        if self.open_rows + control.table.rows > MAX_OPEN_ROWS or self.open_controls >= MAX_OPEN_CONTROLS:
            detail = f"at most {MAX_OPEN_ROWS:,} rows in {MAX_OPEN_CONTROLS:,} controls may wait for their outcomes"
            return e2.Error(cause=e2.CAUSE_OVERLOAD, detail=detail)
        return None

    def encode(self, now_s: float) -> bus.SessionStatus:
        has_real_tick = self.in_flight is not None and not self.in_flight.shadow
        has_real_events = any(mailbox.holds_real_events for mailbox in self.mailboxes)
        refusals = [mailbox.refusal for mailbox in self.mailboxes if mailbox.refusal]
        status = bus.SessionStatus(
            hello=self.hello,
            connected_s=now_s - self._started_at_s,
            busy_s=self.busy_s(now_s),
            starting_s=self.starting_s(now_s),
            proven=not self._unproven,
            awaits_event=bool(self._awaited_events),
            acting=self.open_rows > 0 or has_real_tick or has_real_events,
            refusal=min(refusals, default=""),  # Not the first, since mailboxes take turns.
            refused_by_all=0 < len(refusals) == len(self.mailboxes),
        )
        status.hello.token = ""
        status.hello.grant.signature = ""
        status.hello.left_session = b""
        if not self.grant.shadow:
            for mailbox in self.mailboxes:
                status.enforcements.extend(mailbox.verdicts.encode())
        return status
