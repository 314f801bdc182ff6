"""Who is connected to the broker, and what it remembers of them."""

import secrets
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence

from e2proto.v1 import bus_pb2 as bus
from e2proto.v1 import e2_pb2 as e2
from ric.broker.accounts import Account
from ric.broker.chronicle import Chronicle
from ric.broker.grants import grant_for
from ric.broker.journal import AUDIT_BYTES, Journal
from ric.broker.networks import ConnectedNetwork
from ric.broker.sessions import MAX_TEXT, Session


class Roster:
    def __init__(self, bus_key: str, to_peer: Callable[[bytes, bus.BrokerMessage], bool]) -> None:
        self.bus_key = bus_key
        self.to_peer = to_peer
        self.restarted_by_fault = False
        self.forget_everything()

    def forget_everything(self) -> None:
        self.new_epoch()
        self.networks: dict[Hashable, ConnectedNetwork] = {}
        self.cut_off: dict[Hashable, ConnectedNetwork] = {}  # By a restart in lockstep, until their next Setup.
        self.sessions: dict[bytes, Session] = {}
        self.accounts: defaultdict[str, Account] = defaultdict(Account)
        self.directives: bus.Directives | None = None
        self.audit = Journal(bus.AuditRecord, AUDIT_BYTES)
        self.tap: Journal[bus.TickRecord] | None = None  # Until an operator asks.
        self.chronicle = Chronicle()

    def new_epoch(self) -> None:
        self.epoch = secrets.randbits(63)

    def policies(self) -> Sequence[bus.Policy] | None:
        """None until an operator has said which there are."""
        return None if self.directives is None else self.directives.policies

    def sessions_of(self, name: str) -> list[Session]:
        return [session for session in self.sessions.values() if session.name == name]

    def close(self, agent: Hashable) -> None:
        if network := self.networks.pop(agent, None):
            network.close()

    def admit(self, session: Session) -> None:
        """Brings a session in line with the directives. An instance waits until its grant is known."""
        if session.is_managed:
            grant = grant_for(session, self.sessions.values(), self.directives, self.bus_key)
            if grant is None:
                return
            if grant != session.grant:
                session.grant = grant
                self.to_peer(session.peer, bus.BrokerMessage(grant=grant))
        if not session.joined:
            session.joined = True
            for network in self.networks.values():
                network.join(session)

    def end(self, session: Session, error: e2.Error | None) -> None:
        del self.sessions[session.peer]
        if error is not None:
            session.account.last_error = error.detail[-MAX_TEXT:]
        for network in self.networks.values():
            network.part(session)
            if not session.may_leave:
                network.pacing.xapp_left(error or session.failure("left in the middle of the run"))
        for successor in self.sessions.values():
            if successor.name == session.name and successor.hello.name != session.hello.name:
                self.admit(successor)
