"""The broker's logic: bytes and the time in, messages out. It does no I/O and reads no clock."""

import math
import secrets
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import partial

from e2proto import HOLD_MS
from e2proto.credentials import OPERATOR, fault_token, matches, peer_token
from e2proto.errors import unknown
from e2proto.names import xapp_of
from e2proto.v1 import bus_pb2 as bus
from e2proto.v1 import e2_pb2 as e2
from ric.broker import refusals
from ric.broker.accounts import Account
from ric.broker.grants import grant_for
from ric.broker.journal import AUDIT_BYTES, TAP_BYTES, Journal
from ric.broker.ledger import Sent
from ric.broker.networks import ConnectedNetwork
from ric.broker.pacing import PROCEED, Answer
from ric.broker.refusals import RefusedError
from ric.broker.sessions import LEASE_S, MAX_TEXT, Session
from ric.broker.status import encode_status

_CRASHES_REMEMBERED = 100
_LONGEST_DOWN_S = 3600
_CRASH = bus.BrokerMessage(error=e2.Error(cause=e2.CAUSE_CRASH, detail="the event xapp_crashes has happened"))
_RESTARTED = bus.BrokerMessage(error=e2.Error(cause=e2.CAUSE_STALE_EPOCH, detail="the RIC has restarted"))


@dataclass(frozen=True)
class Rules:
    hold_ms: float = HOLD_MS  # How long an accepted control holds its targets. 0 turns conflict mitigation off.
    hang_s: float = 30  # In lockstep, the longest that a tick may take.


class Broker:
    """An agent is any value that names its stream, and a peer is its routing id.

    `to_agent` and `to_peer` must only queue a message. `to_agent(agent, None)` ends that stream.
    Without `lab_token` it takes no Fault.
    """

    def __init__(
        self,
        agent_token: str,
        bus_key: str,
        to_agent: Callable[[Hashable, e2.RicMessage | None], None],
        to_peer: Callable[[bytes, bus.BrokerMessage], None],
        rules: Rules,
        *,
        lab_token: str | None = None,
    ) -> None:
        self._lab_token = lab_token
        self._agent_token = agent_token
        self._bus_key = bus_key
        self._to_agent = to_agent
        self._to_peer = to_peer
        self._rules = rules
        self._down_until_s = -math.inf
        self._crashed: deque[bytes] = deque(maxlen=_CRASHES_REMEMBERED)
        self._forget_everything()

    def _forget_everything(self) -> None:
        self._epoch = secrets.randbits(63)
        self._networks: dict[Hashable, ConnectedNetwork] = {}
        self._cut_off: dict[Hashable, ConnectedNetwork] = {}  # By a restart in lockstep, until their next Setup.
        self._sessions: dict[bytes, Session] = {}
        self._accounts: defaultdict[str, Account] = defaultdict(Account)
        self._directives: bus.Directives | None = None
        self._audit = Journal(bus.AuditRecord, AUDIT_BYTES)
        self._tap: Journal[bus.TickRecord] | None = None  # Until an operator asks.

    def from_agent(self, agent: Hashable, data: bytes, now_s: float) -> None:
        if now_s < self._down_until_s:
            self._to_agent(agent, None)
            return
        try:
            self._hear_agent(agent, refusals.parse(e2.AgentMessage, data), now_s)
        except RefusedError as refused:
            self._to_agent(agent, e2.RicMessage(error=refused.error))
            if agent not in self._networks:
                self._to_agent(agent, None)
        self._send_ticks(now_s)

    def agent_left(self, agent: Hashable, now_s: float) -> None:
        self._cut_off.pop(agent, None)
        self._close(agent)
        self._send_ticks(now_s)

    def from_peer(self, peer: bytes, data: bytes, now_s: float) -> None:
        session = self._sessions.get(peer)
        if session:
            session.heard_at_s = now_s
        elif now_s < self._down_until_s:
            return
        elif peer in self._crashed:  # What it sent before it knew must not start a session.
            self._to_peer(peer, _CRASH)
            return
        try:
            self._hear_peer(peer, session, refusals.parse(bus.PeerMessage, data), now_s)
        except RefusedError as refused:
            self._to_peer(peer, bus.BrokerMessage(error=refused.error))
            if session and self._sessions.get(peer) is session:
                # Its tick may now never be answered, and its rows never counted. A new session puts both right.
                self._end(session, _failure(session, f"sent a bad message: {refused.error.detail}"))
        self._send_ticks(now_s)

    def check_clocks(self, now_s: float) -> None:
        """Ends the leases that have run out, and the xApps that hang a lockstep run. Call it a few times a second."""
        for session in list(self._sessions.values()):
            overrun = session.silence(now_s)
            if not overrun and (network := self._ticking(session)):
                overrun = network.pacing.overrun(session, now_s)
            if overrun:
                self._end(session, _failure(session, overrun))

    def status(self, now_s: float) -> bus.Status:
        return encode_status(
            epoch=self._epoch,
            networks=(self._networks | self._cut_off).values(),
            sessions=self._sessions.values(),
            accounts=self._accounts,
            directives=self._directives or bus.Directives(),
            now_s=now_s,
        )

    # Agents.

    def _hear_agent(self, agent: Hashable, message: e2.AgentMessage, now_s: float) -> None:
        kind = message.WhichOneof("kind")
        network = self._networks.get(agent)
        if kind == "fault" and (sender := network or self._cut_off.get(agent)):
            self._inject(agent, sender, message.fault, now_s)
        elif network is None and kind == "setup":
            self._set_up(agent, message.setup)
        elif network is None or kind == "setup":
            raise RefusedError(e2.CAUSE_MALFORMED, "a stream starts with one Setup, and has no other")
        elif kind == "subscription_response":
            network.subscription_answered(message.subscription_response)
        elif kind == "step":
            network.pacing.check_turn()
            refusals.check_step(message.step, network.declared)
            for session in self._sessions.values():
                session.may_leave = False
            network.step(message.step, now_s)
        else:
            network.pacing.check_turn()
            network.send(PROCEED)

    def _set_up(self, agent: Hashable, setup: e2.Setup) -> None:
        declared = setup.network
        trusted = matches(setup.token, self._agent_token)
        refusals.check_caller("network", declared.name, setup.protocol_version, trusted=trusted)
        for other, network in list(self._networks.items()):
            if network.declared.name == declared.name:
                if network.declared.epoch != declared.epoch:
                    raise RefusedError(e2.CAUSE_NAME_IN_USE, f"a network named '{declared.name}' is already connected")
                self._to_agent(other, None)  # The same network again: its old stream is dead, and does not know yet.
                self._close(other)
        network = ConnectedNetwork(
            declared,
            partial(self._to_agent, agent),
            self._audit,
            policies=self._policies,
            hold_us=round(self._rules.hold_ms * 1000),
            hang_s=self._rules.hang_s,
        )
        if before_restart := self._cut_off.pop(agent, None):
            network.absences = before_restart.absences
        self._networks[agent] = network
        network.send(e2.RicMessage(setup_response=e2.SetupResponse()))
        for session in self._sessions.values():
            if session.joined:
                network.join(session)

    def _close(self, agent: Hashable) -> None:
        if network := self._networks.pop(agent, None):
            network.close()

    # Faults on demand.

    def _inject(self, agent: Hashable, network: ConnectedNetwork, fault: e2.Fault, now_s: float) -> None:
        network.pacing.check_turn()
        if self._lab_token is None or not matches(fault.token, fault_token(self._lab_token)):
            raise RefusedError(e2.CAUSE_NOT_PERMITTED, "a fault needs the secret `lab`, at the emulator and the broker")
        if self._networks.keys() - {agent}:
            raise RefusedError(e2.CAUSE_NOT_PERMITTED, "a fault needs a RIC that serves just this network")
        until_us = fault.time_us + fault.duration_us
        is_known = fault.xapp in self._accounts
        match fault.kind:
            case e2.FAULT_KIND_RIC_RESTARTS if network.pacing.limits.restart_keeps_stream:
                self._restart_in_place(agent, network)
            case e2.FAULT_KIND_RIC_RESTARTS:
                self._to_agent(agent, None)
                self._forget_everything()
                self._down_until_s = now_s + min(fault.duration_us / 1e6, _LONGEST_DOWN_S)
            case e2.FAULT_KIND_XAPP_CRASHES if is_known:
                network.absences.crash(fault.xapp, until_us)
                self._crash(fault.xapp)
            case e2.FAULT_KIND_XAPP_STALLS if is_known:
                network.absences.stall(fault.xapp, until_us)
        network.pacing.fault_taken()

    def _restart_in_place(self, agent: Hashable, network: ConnectedNetwork) -> None:
        """It keeps what the SMO would bring back, which is policies and stores, and the run's counts and records."""
        self._close(agent)
        self._cut_off[agent] = network
        self._epoch = secrets.randbits(63)
        for peer in self._sessions:
            self._to_peer(peer, _RESTARTED)  # Its next Hello would find that out, half a second later.
        self._sessions.clear()

    def _crash(self, name: str) -> None:
        for session in self._sessions_of(name):
            self._to_peer(session.peer, _CRASH)
            self._crashed.append(session.peer)
            session.may_leave = True
            self._end(session, _failure(session, "crashed in the event xapp_crashes"))

    # xApps.

    def _hear_peer(self, peer: bytes, session: Session | None, message: bus.PeerMessage, now_s: float) -> None:
        match message.WhichOneof("kind"):
            case "done":
                self._take_answer(session, message.done, now_s)
            case "hello":
                self._greet(peer, message.hello, now_s)
            case "keep_alive":
                self._keep_alive(message.keep_alive, now_s)
            case "goodbye" if session:
                session.keep(message.goodbye.store)
                self._end(session, message.goodbye.error if message.goodbye.HasField("error") else None)
            case "operator_request":
                self._to_peer(peer, bus.BrokerMessage(status=self._operate(message.operator_request, now_s)))

    def _greet(self, peer: bytes, hello: bus.Hello, now_s: float) -> None:
        name = xapp_of(hello.name)
        trusted = name != OPERATOR and matches(hello.token, peer_token(self._bus_key, hello.name))
        refusals.check_caller("xApp", name, hello.protocol_version, trusted=trusted)
        refusals.check_hello(hello)
        session = self._sessions.get(peer)
        if session and session.is_ended_by(hello, now_s):
            self._end(session, None)
            session = None
        if session is None:
            self._displace(hello.name)
            session = Session(peer, hello, self._accounts[name], now_s)
            self._sessions[peer] = session
        session.greeted(hello)
        welcome = bus.Welcome(epoch=self._epoch, session=session.secret, lease_ms=int(LEASE_S * 1000))
        self._to_peer(peer, bus.BrokerMessage(welcome=welcome))
        self._admit(session)

    def _displace(self, instance: str) -> None:
        for older in list(self._sessions.values()):
            if older.hello.name == instance:
                error = e2.Error(cause=e2.CAUSE_NAME_IN_USE, detail=f"a newer xApp has taken the name '{older.name}'")
                self._to_peer(older.peer, bus.BrokerMessage(error=error))
                self._end(older, None)

    def _admit(self, session: Session) -> None:
        """Brings a session in line with the directives. An instance waits until its grant is known."""
        if session.is_managed:
            grant = grant_for(session, self._sessions.values(), self._directives, self._bus_key)
            if grant is None:
                return
            if grant != session.grant:
                session.grant = grant
                self._to_peer(session.peer, bus.BrokerMessage(grant=grant))
        if not session.joined:
            session.joined = True
            for network in self._networks.values():
                network.join(session)

    def _take_answer(self, session: Session | None, done: bus.Done, now_s: float) -> None:
        if session is None or done.epoch != self._epoch:
            raise RefusedError(e2.CAUSE_STALE_EPOCH, "this Done belongs to a session that has ended")
        tick = session.in_flight
        if tick is None:
            raise RefusedError(e2.CAUSE_MALFORMED, "this Done answers no Tick")
        refusals.check_done(done, session.sequence, tick.mailbox.limits.most_controls)
        network = self._ticking(session)
        session.answered(tick, done, now_s)
        if network:
            network.pacing.take(Answer(session, tick, done))
        else:
            session.count_as_unknown(done)

    def _sessions_of(self, name: str) -> list[Session]:
        return [session for session in self._sessions.values() if session.name == name]

    def _ticking(self, session: Session) -> ConnectedNetwork | None:
        """The network whose tick the xApp has, if that is still connected."""
        if session.in_flight:
            for network in self._networks.values():
                if network.mailboxes.get(session) is session.in_flight.mailbox:
                    return network
        return None

    def _keep_alive(self, keep_alive: bus.KeepAlive, now_s: float) -> None:
        for session in self._sessions.values():
            if secrets.compare_digest(session.secret, keep_alive.session):
                session.kept_alive(keep_alive, now_s)

    def _end(self, session: Session, error: e2.Error | None) -> None:
        del self._sessions[session.peer]
        if error is not None:
            session.account.last_error = error.detail[-MAX_TEXT:]
        for network in self._networks.values():
            network.part(session)
            if not session.may_leave:
                network.pacing.xapp_left(error or _failure(session, "left in the middle of the run"))
        for successor in self._sessions.values():
            if successor.name == session.name and successor.hello.name != session.hello.name:
                self._admit(successor)

    def _send_ticks(self, now_s: float) -> None:
        for session in self._sessions.values():
            tick = session.next_tick(now_s)
            if tick is None:
                continue
            self._to_peer(session.peer, bus.BrokerMessage(tick=tick))
            if self._tap:
                hello = session.hello
                self._tap.add(bus.TickRecord(receiver=hello.name, tick=tick, subscriptions=hello.subscriptions))

    # Operators.

    def _operate(self, request: bus.OperatorRequest, now_s: float) -> bus.Status:
        if not matches(request.token, peer_token(self._bus_key, OPERATOR)):
            raise RefusedError(e2.CAUSE_UNAUTHENTICATED, "the operator's credential is wrong")
        if request.HasField("directives"):
            self._direct(request.directives)
        for session in self._sessions_of(request.may_leave):
            session.may_leave = True
        if request.forget in self._accounts:
            self._forget(request.forget)
        if request.HasField("configure"):
            self._configure(request.configure)
        if request.HasField("permit"):
            self._permit(request.permit)
        for session in self._sessions_of(request.has_ended):
            self._end(session, None)
        for control in request.controls:
            self._send_for_operator(request.network, control)
        status = self.status(now_s)
        if request.watch:
            status.report = self._network_named(request.network).watch(now_s)
        if request.HasField("audit_after"):
            status.audit.extend(self._audit.after(request.audit_after))
        if request.HasField("ticks_after"):
            self._tap = self._tap or Journal(bus.TickRecord, TAP_BYTES)
            self._tap.forget_up_to(request.ticks_after)
            status.ticks.extend(self._tap.after(request.ticks_after))
        return status

    def _forget(self, name: str) -> None:
        self._accounts[name].store = bus.Store()
        for network in (self._networks | self._cut_off).values():
            network.absences.forget(name)

    def _permit(self, permit: bus.Permit) -> None:
        self._accounts[permit.name].permit = permit
        for session in self._sessions_of(permit.name):
            session.follow_permit()

    def _configure(self, wanted: bus.Grant) -> None:
        for session in self._sessions_of(wanted.name):
            if not session.is_managed:
                session.grant.config = wanted.config
                self._to_peer(session.peer, bus.BrokerMessage(grant=session.grant))

    def _send_for_operator(self, network_name: str, control: e2.Control) -> None:
        account = self._accounts[OPERATOR]
        if any(network.declared.name == network_name for network in self._cut_off.values()):
            account.count_unsent(control.table.rows, "unknown")
        else:
            network = self._network_named(network_name)
            network.ledger.submit(Sent(control, network.declared.time_us, account))

    def _network_named(self, name: str) -> ConnectedNetwork:
        networks = {network.declared.name: network for network in self._networks.values()}
        if name not in networks:
            raise RefusedError(e2.CAUSE_MALFORMED, unknown("network", name, networks))
        return networks[name]

    def _direct(self, directives: bus.Directives) -> None:
        policies_before = self._policies()
        self._directives = directives
        for name, store in directives.stores.items():
            if store.version > self._accounts[name].store.version:
                self._accounts[name].store = store
        if policies_before is None or policies_before != directives.policies:
            for network in self._networks.values():
                for session in network.mailboxes:
                    network.announce(session, directives.policies)
        for session in self._sessions.values():
            self._admit(session)

    def _policies(self) -> Sequence[bus.Policy] | None:
        """None until an operator has said which there are."""
        return None if self._directives is None else self._directives.policies


def _failure(session: Session, what: str) -> e2.Error:
    return e2.Error(cause=e2.CAUSE_XAPP_FAILED, detail=f"xApp '{session.name}' {what}")
