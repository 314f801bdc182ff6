"""The broker's logic: bytes and the time in, messages out. It does no I/O and reads no clock."""

import secrets
from collections import defaultdict
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import partial

from e2proto import HOLD_MS
from e2proto.credentials import OPERATOR, matches, peer_token, sign
from e2proto.errors import unknown
from e2proto.names import xapp_of
from e2proto.starting import MAX_START_S
from e2proto.v1 import bus_pb2 as bus
from e2proto.v1 import e2_pb2 as e2
from ric.broker import refusals
from ric.broker.accounts import Account
from ric.broker.journal import AUDIT_BYTES, TAP_BYTES, Journal
from ric.broker.ledger import Sent
from ric.broker.links import Link
from ric.broker.refusals import RefusedError
from ric.broker.sessions import Session, wants

LEASE_S = 10.0
STARTING_LEASE_S = 60.0  # A library that loads a model may keep the xApp's other thread from renewing its lease.
_PROCEED = e2.RicMessage(proceed=e2.Proceed())


@dataclass(frozen=True)
class Rules:
    hold_ms: float = HOLD_MS  # How long an accepted control holds its targets. 0 turns conflict mitigation off.
    hang_s: float = 30  # In lockstep, the longest that a tick may take.


class Broker:
    """An agent is any value that names its stream, and a peer is its routing id.

    `to_agent` and `to_peer` must only queue a message. `to_agent(agent, None)` ends that stream.
    """

    def __init__(
        self,
        agent_token: str,
        bus_key: str,
        to_agent: Callable[[Hashable, e2.RicMessage | None], None],
        to_peer: Callable[[bytes, bus.BrokerMessage], None],
        rules: Rules,
    ) -> None:
        self._agent_token, self._bus_key, self._rules = agent_token, bus_key, rules
        self._to_agent, self._to_peer = to_agent, to_peer
        self._epoch = secrets.randbits(63)
        self._links: dict[Hashable, Link] = {}
        self._sessions: dict[bytes, Session] = {}
        self._accounts: defaultdict[str, Account] = defaultdict(Account)
        self._audit = Journal(bus.AuditRecord, AUDIT_BYTES)
        self._tap: Journal[bus.TickRecord] | None = None  # Until an operator asks.
        self._directives: bus.Directives | None = None

    def from_agent(self, agent: Hashable, data: bytes, now_s: float) -> None:
        try:
            message = refusals.parse(e2.AgentMessage, data)
            kind, link = message.WhichOneof("kind"), self._links.get(agent)
            if link is None and kind == "setup":
                self._set_up(agent, message.setup)
            elif link is None or kind == "setup":
                raise RefusedError(e2.CAUSE_MALFORMED, "a stream starts with one Setup, and has no other")
            elif kind == "subscription_response":
                link.subscription_answered(message.subscription_response)
            elif link.answers is not None:
                raise RefusedError(e2.CAUSE_MALFORMED, "in lockstep, wait for Proceed after each Step")
            elif kind == "step":
                self._step(link, message.step, now_s)
            else:
                link.send(_PROCEED)
        except RefusedError as refused:
            self._to_agent(agent, e2.RicMessage(error=refused.error))
            if agent not in self._links:
                self._to_agent(agent, None)
        self._send_ticks(now_s)

    def agent_left(self, agent: Hashable, now_s: float) -> None:
        self._close(agent)
        self._send_ticks(now_s)

    def from_peer(self, peer: bytes, data: bytes, now_s: float) -> None:
        if session := self._sessions.get(peer):
            session.heard_at_s = now_s
        try:
            message = refusals.parse(bus.PeerMessage, data)
            match message.WhichOneof("kind"):
                case "hello":
                    self._greet(peer, message.hello, now_s)
                case "done":
                    self._take_answer(session, message.done, now_s)
                case "keep_alive":
                    self._keep_alive(message.keep_alive, now_s)
                case "goodbye" if session:
                    session.keep(message.goodbye.store)
                    self._end(session, message.goodbye.error if message.goodbye.HasField("error") else None)
                case "operator_request":
                    self._to_peer(peer, bus.BrokerMessage(status=self._operate(message.operator_request, now_s)))
        except RefusedError as refused:
            self._to_peer(peer, bus.BrokerMessage(error=refused.error))
            if session and self._sessions.get(peer) is session:
                # Its tick may now never be answered, and its rows never counted. A new session puts both right.
                self._end(session, _failure(session, f"sent a bad message: {refused.error.detail}"))
        self._send_ticks(now_s)

    def check_clocks(self, now_s: float) -> None:
        """Ends the leases that have run out, and the xApps that hang a lockstep run. Call it a few times a second."""
        for session in list(self._sessions.values()):
            if overrun := self._overrun(session, now_s):
                self._end(session, _failure(session, overrun))

    def _overrun(self, session: Session, now_s: float) -> str | None:
        starting_s = session.starting_s(now_s)
        lease_s = LEASE_S if starting_s is None else STARTING_LEASE_S
        if now_s - session.heard_at_s > lease_s:
            return f"has been silent for {lease_s:g} s: its process died or froze"
        if session.in_flight is None or not session.in_flight.mailbox.network.lockstep:
            return None
        if session.busy_s(now_s) > self._rules.hang_s:
            return f"has hung for {self._rules.hang_s:g} s in:\n{session.stack}"
        start_limit_s = max(MAX_START_S, self._rules.hang_s)
        if starting_s is not None and starting_s > start_limit_s:
            return f"has not finished starting in {start_limit_s:g} s, and is in:\n{session.stack}"
        return None

    def status(self, now_s: float) -> bus.Status:
        directives = self._directives or bus.Directives()
        xapps = {name: account.encode(name, now_s) for name, account in sorted(self._accounts.items())}
        for session in self._sessions.values():
            xapps[session.name].sessions.append(session.encode(now_s))
        saved = {name: store.version for name, store in directives.stores.items()}
        return bus.Status(
            networks=[link.network for link in self._links.values()],
            xapps=xapps.values(),
            epoch=self._epoch,
            revision=directives.revision,
            stores={name: a.store for name, a in self._accounts.items() if a.store.version > saved.get(name, 0)},
        )

    def _set_up(self, agent: Hashable, setup: e2.Setup) -> None:
        network = setup.network
        refusals.check_caller("network", network.name, setup.protocol_version, matches(setup.token, self._agent_token))
        for other, link in list(self._links.items()):
            if link.network.name == network.name:
                if link.network.epoch != network.epoch:
                    raise RefusedError(e2.CAUSE_NAME_IN_USE, f"a network named '{network.name}' is already connected")
                self._to_agent(other, None)  # The same network again: its old stream is dead, and does not know yet.
                self._close(other)
        hold_us = round(self._rules.hold_ms * 1000)
        self._links[agent] = link = Link(network, hold_us, self._audit, partial(self._to_agent, agent))
        link.send(e2.RicMessage(setup_response=e2.SetupResponse()))
        for session in self._sessions.values():
            if session.joined:
                link.join(session, self._directives.policies if self._directives else None)

    def _close(self, agent: Hashable) -> None:
        if link := self._links.pop(agent, None):
            for session, answer in (link.answers or {}).items():
                if answer:
                    _count_as_unknown(session, answer[1])
            link.close()

    def _step(self, link: Link, step: e2.Step, now_s: float) -> None:
        if step.time_us < link.network.time_us:
            raise RefusedError(e2.CAUSE_MALFORMED, f"time went back from {link.network.time_us} to {step.time_us} us")
        link.step(step, now_s)
        if link.network.lockstep:
            link.answers = {session: None for session, mailbox in link.mailboxes.items() if mailbox.released}
            self._proceed_if_answered(link)

    def _proceed_if_answered(self, link: Link) -> None:
        if link.answers is not None and all(link.answers.values()):
            answers, link.answers = link.answers, None
            for session in sorted(answers, key=_rank) if len(answers) > 1 else answers:
                if answer := answers[session]:
                    link.act(session, *answer)
            link.send(_PROCEED)

    def _greet(self, peer: bytes, hello: bus.Hello, now_s: float) -> None:
        name = xapp_of(hello.name)
        trusted = name != OPERATOR and matches(hello.token, peer_token(self._bus_key, hello.name))
        refusals.check_caller("xApp", name, hello.protocol_version, trusted)
        refusals.check_hello(hello)
        if session := self._sessions.get(peer):
            # An xApp says Hello when it is idle. If its tick has long been in flight, the tick or its answer was lost.
            lost = session.in_flight and now_s - session.in_flight.sent_at_s > LEASE_S
            if lost or hello.left_session == session.secret or wants(session.hello) != wants(hello):
                self._end(session, None)
        if (session := self._sessions.get(peer)) is None:
            for older in [other for other in self._sessions.values() if other.hello.name == hello.name]:
                error = e2.Error(cause=e2.CAUSE_NAME_IN_USE, detail=f"a newer xApp has taken the name '{name}'")
                self._to_peer(older.peer, bus.BrokerMessage(error=error))
                self._end(older, None)
            self._sessions[peer] = session = Session(peer, hello, self._accounts[name], now_s)
        session.greeted(hello)
        welcome = bus.Welcome(epoch=self._epoch, session=session.secret, lease_ms=int(LEASE_S * 1000))
        self._to_peer(peer, bus.BrokerMessage(welcome=welcome))
        self._admit(session)

    def _admit(self, session: Session) -> None:
        """Brings a session in line with the directives. An instance waits until its grant is known."""
        if session.is_managed:
            if (grant := self._grant_for(session)) is None:
                return
            if grant != session.grant:
                session.grant = grant
                self._to_peer(session.peer, bus.BrokerMessage(grant=grant))
        if not session.joined:
            session.joined = True
            for link in self._links.values():
                link.join(session, self._directives.policies if self._directives else None)

    def _grant_for(self, session: Session) -> bus.Grant | None:
        name, shown = session.hello.name, session.hello.grant
        if self._directives is None:
            return (
                shown if shown.name == name and matches(shown.signature, sign(self._bus_key, shown).signature) else None
            )
        # An instance that the SMO no longer lists is about to be stopped, and must not act meanwhile.
        retired = bus.Grant(name=name, shadow=True, controls=["*"], keeps_store=session.grant.keeps_store)
        grant = bus.Grant()
        grant.CopyFrom(next((listed for listed in self._directives.grants if listed.name == name), retired))
        # The old version keeps the store to its end, so that what it writes as it stops reaches the new one.
        versions = [other for other in self._sessions.values() if other.is_managed and other.name == session.name]
        if any(other is not session and other.grant.keeps_store for other in versions):
            grant.keeps_store = False
        return sign(self._bus_key, grant)

    def _take_answer(self, session: Session | None, done: bus.Done, now_s: float) -> None:
        if session is None or done.epoch != self._epoch:
            raise RefusedError(e2.CAUSE_STALE_EPOCH, "this Done belongs to a session that has ended")
        if (tick := session.in_flight) is None:
            raise RefusedError(e2.CAUSE_MALFORMED, "this Done answers no Tick")
        refusals.check_done(session, done, lockstep=tick.mailbox.network.lockstep)
        session.answered(tick, done, now_s)
        link = next((link for link in self._links.values() if link.mailboxes.get(session) is tick.mailbox), None)
        if link is None:
            _count_as_unknown(session, done)
        elif link.answers is not None and session in link.answers:
            link.answers[session] = tick, done
            self._proceed_if_answered(link)
        else:
            link.act(session, tick, done)

    def _keep_alive(self, keep_alive: bus.KeepAlive, now_s: float) -> None:
        for session in self._sessions.values():
            if secrets.compare_digest(session.secret, keep_alive.session):
                session.kept_alive(keep_alive, now_s)

    def _end(self, session: Session, error: e2.Error | None) -> None:
        del self._sessions[session.peer]
        if error is not None:
            session.account.last_error = error.detail[-10_000:]
        for link in self._links.values():
            link.part(session)
            if link.network.lockstep:
                link.answers = None
                link.send(e2.RicMessage(error=error or _failure(session, "left in the middle of the run")))
        for successor in self._sessions.values():
            if successor.name == session.name and successor.hello.name != session.hello.name:
                self._admit(successor)

    def _operate(self, request: bus.OperatorRequest, now_s: float) -> bus.Status:
        if not matches(request.token, peer_token(self._bus_key, OPERATOR)):
            raise RefusedError(e2.CAUSE_UNAUTHENTICATED, "the operator's credential is wrong")
        if request.HasField("directives"):
            self._direct(request.directives)
        for control in request.controls:
            link = self._link_named(request.network)
            link.ledger.submit(Sent(control, link.network.time_us, self._accounts[OPERATOR]))
        status = self.status(now_s)
        if request.watch:
            status.report = self._link_named(request.network).watch(now_s)
        if request.HasField("audit_after"):
            status.audit.extend(self._audit.after(request.audit_after))
        if request.HasField("ticks_after"):
            self._tap = self._tap or Journal(bus.TickRecord, TAP_BYTES)
            self._tap.forget_up_to(request.ticks_after)
            status.ticks.extend(self._tap.after(request.ticks_after))
        return status

    def _link_named(self, name: str) -> Link:
        links = {link.network.name: link for link in self._links.values()}
        if name not in links:
            raise RefusedError(e2.CAUSE_MALFORMED, unknown("network", name, links))
        return links[name]

    def _direct(self, directives: bus.Directives) -> None:
        before, self._directives = self._directives, directives
        for name, store in directives.stores.items():
            if store.version > self._accounts[name].store.version:
                self._accounts[name].store = store
        if before is None or before.policies != directives.policies:
            for link in self._links.values():
                for session in link.mailboxes:
                    link.announce(session, directives.policies)
        for session in self._sessions.values():
            self._admit(session)

    def _send_ticks(self, now_s: float) -> None:
        for session in self._sessions.values():
            if (tick := session.next_tick(now_s)) is not None:
                self._to_peer(session.peer, bus.BrokerMessage(tick=tick))
                if self._tap:
                    hello = session.hello
                    self._tap.add(bus.TickRecord(receiver=hello.name, tick=tick, subscriptions=hello.subscriptions))


def _rank(session: Session) -> tuple[int, str]:
    return -session.grant.priority, session.hello.name


def _count_as_unknown(session: Session, done: bus.Done) -> None:
    """Their network has left. The xApp fails these rows itself, when it is told so."""
    session.account.count_unsent(sum(numbered.control.table.rows for numbered in done.controls), "unknown")


def _failure(session: Session, what: str) -> e2.Error:
    return e2.Error(cause=e2.CAUSE_XAPP_FAILED, detail=f"xApp '{session.name}' {what}")
