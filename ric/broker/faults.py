"""Faults on demand: a laboratory's network makes the RIC or an xApp fail."""

import math
from collections import deque
from collections.abc import Callable, Hashable

from e2proto.credentials import fault_token, matches
from e2proto.v1 import bus_pb2 as bus
from e2proto.v1 import e2_pb2 as e2
from ric.broker.networks import ConnectedNetwork
from ric.broker.refusals import RefusedError
from ric.broker.roster import Roster

CRASH = bus.BrokerMessage(error=e2.Error(cause=e2.CAUSE_CRASH, detail="the event xapp_crashes has happened"))
_RESTARTED = bus.BrokerMessage(error=e2.Error(cause=e2.CAUSE_STALE_EPOCH, detail="the RIC has restarted"))
_CRASHES_REMEMBERED = 100
_LONGEST_DOWN_S = 3600


class Faults:
    """Without `lab_token` it takes none."""

    def __init__(
        self, roster: Roster, lab_token: str | None, to_agent: Callable[[Hashable, e2.RicMessage | None], None]
    ) -> None:
        self._roster = roster
        self._lab_token = lab_token
        self._to_agent = to_agent
        self._down_until_s = -math.inf
        self._crashed: deque[bytes] = deque(maxlen=_CRASHES_REMEMBERED)

    def is_down(self, now_s: float) -> bool:
        """Whether the RIC must answer nobody."""
        return now_s < self._down_until_s

    def has_crashed(self, peer: bytes) -> bool:
        return peer in self._crashed

    def inject(self, agent: Hashable, network: ConnectedNetwork, fault: e2.Fault, now_s: float) -> None:
        roster = self._roster
        network.pacing.check_turn()
        if self._lab_token is None or not matches(fault.token, fault_token(self._lab_token)):
            raise RefusedError(e2.CAUSE_NOT_PERMITTED, "a fault needs the secret `lab`, at the emulator and the broker")
        if roster.networks.keys() - {agent}:
            raise RefusedError(e2.CAUSE_NOT_PERMITTED, "a fault needs a RIC that serves just this network")
        until_us = fault.time_us + fault.duration_us
        is_known = fault.xapp in roster.accounts
        match fault.kind:
            case e2.FAULT_KIND_RIC_RESTARTS if network.pacing.limits.restart_keeps_stream:
                self._restart_in_place(agent, network)
            case e2.FAULT_KIND_RIC_RESTARTS:
                self._to_agent(agent, None)
                roster.forget_everything()
                roster.restarted_by_fault = True
                self._down_until_s = now_s + min(fault.duration_us / 1e6, _LONGEST_DOWN_S)
            case e2.FAULT_KIND_XAPP_CRASHES if is_known:
                network.absences.crash(fault.xapp, until_us)
                self._crash(fault.xapp)
            case e2.FAULT_KIND_XAPP_STALLS if is_known:
                network.absences.stall(fault.xapp, until_us)
        network.pacing.fault_taken()

    def _restart_in_place(self, agent: Hashable, network: ConnectedNetwork) -> None:
        """It keeps what the SMO would bring back, which is policies and stores, and the run's counts and records."""
        roster = self._roster
        roster.close(agent)
        roster.cut_off[agent] = network
        roster.new_epoch()
        roster.restarted_by_fault = True
        for peer in roster.sessions:
            roster.to_peer(peer, _RESTARTED)  # Its next Hello would find that out, half a second later.
        roster.sessions.clear()

    def _crash(self, name: str) -> None:
        for session in self._roster.sessions_of(name):
            self._roster.to_peer(session.peer, CRASH)
            self._crashed.append(session.peer)
            session.may_leave = True
            self._roster.end(session, session.failure("crashed in the event xapp_crashes"))
