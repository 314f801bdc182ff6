"""The broker's logic: bytes and the time in, messages out. It does no I/O and reads no clock."""

import secrets
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import partial

from e2proto import HOLD_MS
from e2proto.credentials import OPERATOR, matches, peer_token
from e2proto.names import xapp_of
from e2proto.v1 import bus_pb2 as bus
from e2proto.v1 import e2_pb2 as e2
from ric.broker import refusals
from ric.broker.accounts import RowCounts
from ric.broker.faults import CRASH, Faults
from ric.broker.networks import ConnectedNetwork
from ric.broker.operators import encode_status, operate, row_counts
from ric.broker.pacing import PROCEED, Answer
from ric.broker.refusals import RefusedError
from ric.broker.roster import Roster
from ric.broker.sessions import LEASE_S, Session


@dataclass(frozen=True)
class Rules:
    hold_ms: float = HOLD_MS  # How long an accepted control holds its targets. 0 turns conflict mitigation off.
    hang_s: float = 30  # In lockstep, the longest that a tick may take.


class Broker:
    """An agent is any value that names its stream, and a peer is its routing id.

    `to_agent` and `to_peer` must only queue a message. `to_agent(agent, None)` ends that stream.
    `to_peer` returns False if that peer cannot be reached. Without `lab_token` it takes no Fault.
    """

    def __init__(
        self,
        agent_token: str,
        bus_key: str,
        to_agent: Callable[[Hashable, e2.RicMessage | None], None],
        to_peer: Callable[[bytes, bus.BrokerMessage], bool],
        rules: Rules,
        *,
        lab_token: str | None = None,
    ) -> None:
        self._agent_token = agent_token
        self._bus_key = bus_key
        self._to_agent = to_agent
        self._to_peer = to_peer
        self._rules = rules
        self._roster = Roster(bus_key, to_peer)
        self._faults = Faults(self._roster, lab_token, to_agent)

    def from_agent(self, agent: Hashable, data: bytes, now_s: float) -> None:
        if self._faults.is_down(now_s):
            self._to_agent(agent, None)
            return
        try:
            self._hear_agent(agent, refusals.parse(e2.AgentMessage, data), now_s)
        except RefusedError as refused:
            self._to_agent(agent, e2.RicMessage(error=refused.error))
            if agent not in self._roster.networks:
                self._to_agent(agent, None)
        self._send_ticks(now_s)

    def agent_left(self, agent: Hashable, now_s: float) -> None:
        self._roster.cut_off.pop(agent, None)
        self._roster.close(agent)
        self._send_ticks(now_s)

    def from_peer(self, peer: bytes, data: bytes, now_s: float) -> None:
        session = self._roster.sessions.get(peer)
        if session:
            session.heard_at_s = now_s
        elif self._faults.is_down(now_s):
            return
        elif self._faults.has_crashed(peer):  # What it sent before it knew must not start a session.
            self._to_peer(peer, CRASH)
            return
        try:
            self._hear_peer(peer, session, refusals.parse(bus.PeerMessage, data), now_s)
        except RefusedError as refused:
            self._to_peer(peer, bus.BrokerMessage(error=refused.error))
            if session and self._roster.sessions.get(peer) is session:
                # Its tick may now never be answered, and its rows never counted. A new session puts both right.
                self._roster.end(session, session.failure(f"sent a bad message: {refused.error.detail}"))
        self._send_ticks(now_s)

    def check_clocks(self, now_s: float) -> None:
        """Ends the leases that have run out, and the xApps that hang a lockstep run. Call it a few times a second."""
        self._roster.chronicle.pass_time(now_s)
        for session in list(self._roster.sessions.values()):
            overrun = session.silence(now_s)
            if not overrun and (network := self._ticking(session)):
                overrun = network.pacing.overrun(session, now_s)
            if overrun:
                self._roster.end(session, session.failure(overrun))

    def status(self, now_s: float) -> bus.Status:
        return encode_status(self._roster, now_s)

    def row_counts(self) -> list[RowCounts]:
        return row_counts(self._roster)

    # Agents.

    def _hear_agent(self, agent: Hashable, message: e2.AgentMessage, now_s: float) -> None:
        kind = message.WhichOneof("kind")
        network = self._roster.networks.get(agent)
        if kind == "fault" and (sender := network or self._roster.cut_off.get(agent)):
            self._faults.inject(agent, sender, message.fault, now_s)
        elif network is None and kind == "setup":
            self._set_up(agent, message.setup, now_s)
        elif network is None or kind == "setup":
            raise RefusedError(e2.CAUSE_MALFORMED, "a stream starts with one Setup, and has no other")
        elif kind == "subscription_response":
            network.subscription_answered(message.subscription_response)
        elif kind == "step":
            network.pacing.check_turn()
            refusals.check_step(message.step, network.declared)
            for session in self._roster.sessions.values():
                session.may_leave = False
            network.step(message.step, now_s)
        else:
            network.pacing.check_turn()
            network.send(PROCEED)

    def _set_up(self, agent: Hashable, setup: e2.Setup, now_s: float) -> None:
        declared = setup.network
        trusted = matches(setup.token, self._agent_token)
        refusals.check_caller("network", declared.name, setup.protocol_version, trusted=trusted)
        for other, network in list(self._roster.networks.items()):
            if network.declared.name == declared.name:
                if network.declared.epoch != declared.epoch:
                    raise RefusedError(e2.CAUSE_NAME_IN_USE, f"a network named '{declared.name}' is already connected")
                self._to_agent(other, None)  # The same network again: its old stream is dead, and does not know yet.
                self._roster.close(other)
        network = ConnectedNetwork(
            declared,
            partial(self._to_agent, agent),
            self._roster.audit,
            self._roster.chronicle,
            policies=self._roster.policies,
            hold_us=round(self._rules.hold_ms * 1000),
            hang_s=self._rules.hang_s,
        )
        if before_restart := self._roster.cut_off.pop(agent, None):
            network.absences = before_restart.absences
        self._roster.networks[agent] = network
        network.send(e2.RicMessage(setup_response=e2.SetupResponse()))
        for session in self._roster.sessions.values():
            if session.joined:
                network.join(session)
        if self._roster.chronicle.is_wanted:
            self._roster.chronicle.note(declared, bus.HistoryRecord(joined=declared))
            network.watch(now_s)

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
                self._roster.end(session, message.goodbye.error if message.goodbye.HasField("error") else None)
            case "operator_request":
                self._to_peer(peer, bus.BrokerMessage(status=operate(self._roster, message.operator_request, now_s)))

    def _greet(self, peer: bytes, hello: bus.Hello, now_s: float) -> None:
        name = xapp_of(hello.name)
        trusted = name != OPERATOR and matches(hello.token, peer_token(self._bus_key, hello.name))
        refusals.check_caller("xApp", name, hello.protocol_version, trusted=trusted)
        refusals.check_hello(hello)
        session = self._roster.sessions.get(peer)
        if session and session.is_ended_by(hello, now_s):
            self._roster.end(session, None)
            session = None
        is_new = session is None
        if session is None:
            session = Session(peer, hello, self._roster.accounts[name], now_s)
        welcome = bus.Welcome(epoch=self._roster.epoch, session=session.secret, lease_ms=int(LEASE_S * 1000))
        is_reachable = self._to_peer(peer, bus.BrokerMessage(welcome=welcome))
        if is_new:
            if not is_reachable:
                return  # A late Hello, from a connection that has ended, must not take the name from the next one.
            self._displace(hello.name)
            self._roster.sessions[peer] = session
        session.greeted(hello)
        self._roster.admit(session)

    def _displace(self, instance: str) -> None:
        for older in list(self._roster.sessions.values()):
            if older.hello.name == instance:
                error = e2.Error(cause=e2.CAUSE_NAME_IN_USE, detail=f"a newer xApp has taken the name '{older.name}'")
                self._to_peer(older.peer, bus.BrokerMessage(error=error))
                self._roster.end(older, None)

    def _take_answer(self, session: Session | None, done: bus.Done, now_s: float) -> None:
        if session is None or done.epoch != self._roster.epoch:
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

    def _ticking(self, session: Session) -> ConnectedNetwork | None:
        """The network whose tick the xApp has, if that is still connected."""
        if session.in_flight:
            for network in self._roster.networks.values():
                if network.mailboxes.get(session) is session.in_flight.mailbox:
                    return network
        return None

    def _keep_alive(self, keep_alive: bus.KeepAlive, now_s: float) -> None:
        for session in self._roster.sessions.values():
            if secrets.compare_digest(session.secret, keep_alive.session):
                session.kept_alive(keep_alive, now_s)

    def _send_ticks(self, now_s: float) -> None:
        for session in self._roster.sessions.values():
            tick = session.next_tick(now_s)
            if tick is None:
                continue
            self._to_peer(session.peer, bus.BrokerMessage(tick=tick))
            if self._roster.tap:
                hello = session.hello
                self._roster.tap.add(bus.TickRecord(receiver=hello.name, tick=tick, subscriptions=hello.subscriptions))
