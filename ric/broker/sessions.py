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
# In real time, where one xApp's flood would take the broker's and the network's time from the others.
CONTROLS_PER_S, ROWS_PER_S = 1000, 500_000
MAX_CONTROLS_PER_TICK = 1000
_PROVING_PERIOD_US = 10_000_000


def wants(hello: bus.Hello) -> tuple[object, ...]:
    """The parts of a Hello that cannot change within a session."""
    return hello.name, list(hello.subscriptions), list(hello.timers_us), list(hello.topics), list(hello.policy_types)


def _to_prove(hello: bus.Hello) -> set[int | None]:
    """The subscriptions whose reports it must answer, and None for any tick."""
    return {None, *(i for i, wanted in enumerate(hello.subscriptions) if wanted.period_us <= _PROVING_PERIOD_US)}


class Session:
    def __init__(self, peer: bytes, hello: bus.Hello, account: Account, now_s: float) -> None:
        self.peer, self.hello, self.account = peer, hello, account
        self.name, self.is_managed = xapp_of(hello.name), "." in hello.name
        self.holder = hello.family if re.fullmatch(rf"{re.escape(hello.family)}-\d+", self.name) else self.name
        self.grant = bus.Grant(priority=hello.priority, controls=["*"], keeps_store=not self.is_managed)
        self.joined = False  # Whether it gets ticks.
        self.secret = secrets.token_bytes(16)
        self.started_at_s = self.heard_at_s = self._refilled_at_s = now_s
        self.stack = self.refusal = ""
        self.sequence = self.store_version = 0
        self.open_rows = self.open_controls = 0
        self.mailboxes: deque[Mailbox] = deque()
        self.in_flight: InFlight | None = None
        self._starting_since_s: float | None = None
        self._busy_since_s = now_s
        self._unproven = _to_prove(hello)
        self._allowance_s = 1.0

    def greeted(self, hello: bus.Hello) -> None:
        if hello.grant.config != self.hello.grant.config:
            self._unproven = _to_prove(hello)
        self.hello = hello

    def kept_alive(self, keep_alive: bus.KeepAlive, now_s: float) -> None:
        self.heard_at_s = now_s
        self.stack = keep_alive.stack[-10_000:]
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
        if self.in_flight is not None or not (mailbox := next((box for box in self.mailboxes if box.released), None)):
            return None
        self.mailboxes.remove(mailbox)
        tick, self.in_flight = mailbox.take(now_s)
        self.stack = ""
        self._busy_since_s = now_s
        if not tick.left:
            self.mailboxes.append(mailbox)
        if not mailbox.network.lockstep:
            tick.most_controls = MAX_CONTROLS_PER_TICK
        if self.account.store.version > self.store_version:
            tick.store.CopyFrom(self.account.store)
            self.store_version = tick.store.version
        return tick

    def answered(self, tick: InFlight, done: bus.Done, now_s: float) -> None:
        """Takes all of an answer that is not for the network."""
        self.in_flight = None
        self._starting_since_s = None
        tick.mailbox.verdicts.take(done.enforcements, tick.time_us)
        if self._unproven:
            self._unproven -= {None, *tick.subscriptions}
        self._allowance_s, self._refilled_at_s = min(self._allowance_s + now_s - self._refilled_at_s, 1), now_s
        self.account.handler_s.add(now_s - tick.sent_at_s)
        self.account.count_unsent(done.overloaded_rows, "overload")
        if done.controls and tick.reported_at_s is not None:
            self.account.loop_s.add(now_s - tick.reported_at_s)
        if done.HasField("store"):
            self.keep(done.store)

    def keep(self, store: bus.Store) -> None:
        if (
            self.grant.keeps_store
            and self.account.store.version < store.version < 2**53
            and len(store.json) <= MAX_STORE_BYTES
        ):
            self.account.store, self.store_version = bus.Store(version=store.version, json=store.json), store.version

    def objection(self, control: e2.Control, *, lockstep: bool) -> e2.Error | None:
        """Why this xApp may not send that control now. If it may, the control counts against its rate."""
        if "*" not in self.grant.controls and control.name not in self.grant.controls:
            return e2.Error(
                cause=e2.CAUSE_NOT_PERMITTED, detail=f"the descriptor of {self.name} does not list {control.name}"
            )
        if self.open_rows + control.table.rows > MAX_OPEN_ROWS or self.open_controls >= MAX_OPEN_CONTROLS:
            detail = f"at most {MAX_OPEN_ROWS:,} rows in {MAX_OPEN_CONTROLS:,} controls may wait for their outcomes"
            return e2.Error(cause=e2.CAUSE_OVERLOAD, detail=detail)
        if not lockstep:
            if (cost_s := max(1 / CONTROLS_PER_S, control.table.rows / ROWS_PER_S)) > self._allowance_s:
                detail = f"the limit is {CONTROLS_PER_S:,} controls or {ROWS_PER_S:,} rows a second: send arrays"
                return e2.Error(cause=e2.CAUSE_OVERLOAD, detail=detail)
            self._allowance_s -= cost_s
        return None

    def encode(self, now_s: float) -> bus.SessionStatus:
        tick = self.in_flight
        status = bus.SessionStatus(
            hello=self.hello,
            connected_s=now_s - self.started_at_s,
            busy_s=self.busy_s(now_s),
            starting_s=self.starting_s(now_s),
            proven=not self._unproven,
            acting=bool(
                self.open_rows or (tick and not tick.shadow) or any(box.holds_real_events for box in self.mailboxes)
            ),
            refusal=self.refusal,
            refused_by_all=bool(self.mailboxes) and all(mailbox.has_refusal for mailbox in self.mailboxes),
        )
        status.hello.token, status.hello.grant.signature, status.hello.left_session = "", "", b""
        for mailbox in () if self.grant.shadow else self.mailboxes:
            status.enforcements.extend(mailbox.verdicts.encode())
        return status
