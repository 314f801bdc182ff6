"""Everything in this process, joined by queues. The cores exchange the same messages as over sockets.

Its clock stands for the wall's, by which the broker finds dead peers. It moves only when everyone waits.
"""

import itertools
from collections.abc import Hashable
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from e2proto.credentials import OPERATOR, peer_token
from e2proto.lab import Lab
from e2proto.operator import operator_request, status_of
from e2proto.v1 import bus_pb2 as bus
from e2proto.v1 import e2_pb2 as e2
from e2proto.v1 import lab_pb2
from e2sim.lab.lockstep import HeldBackError
from ric.broker.accounts import RowCounts
from ric.broker.core import Broker
from ric.sdk import XApp
from ric.sdk.plan import Plan
from ric.sdk.runner import XAppRunner
from ric.smo.runtimes.data import DataFolders
from riclab.deploy.choices import AnyXApp
from riclab.testbed.links import Link, VirtualClock
from riclab.testbed.networks import NETWORK
from riclab.testbed.wiring import Setup

_SECRET = "in process"  # Nothing listens, so there is nobody to keep it from.
_OPERATOR = OPERATOR.encode()
_IDLE_S = 0.5  # After so long a silence, an xApp says Hello again.


class ConnectedXApp:
    """An xApp's runner, and its links to the broker."""

    def __init__(self, runner: XAppRunner, peer: bytes, clock: VirtualClock) -> None:
        self.runner = runner
        self.peer = peer
        self.from_broker: Link[bus.BrokerMessage] = Link(clock)
        self.to_broker: Link[bus.PeerMessage] = Link(clock)


class InProcess:
    def __init__(self, setup: Setup, stack: ExitStack) -> None:
        self._setup = setup
        self._is_synced = False  # True from a run until anything is changed in the RIC.
        self.clock = VirtualClock()
        self.from_agent: Link[e2.AgentMessage] = Link(self.clock)
        self.to_agent: Link[e2.RicMessage] = Link(self.clock)
        self.xapps: dict[str, ConnectedXApp] = {}
        self._to_operator: Link[bus.BrokerMessage] = Link(self.clock)
        self._to_peers = {_OPERATOR: self._to_operator}
        self._peer_numbers = itertools.count(1)
        self._broker = Broker(_SECRET, _SECRET, self._put_for_agent, self._put_for_peer, setup.rules, lab_token=_SECRET)
        folder = stack.enter_context(TemporaryDirectory(prefix="riclab-", ignore_cleanup_errors=True))
        self._data = DataFolders(Path(folder))
        for name, xapp in setup.xapps.items():
            self._connect(name, xapp)
        self._network = setup.network.open(NETWORK, lockstep=True)
        stack.callback(self._stop_runners)
        self._network.link = self
        self._network.adapter.lab_token = _SECRET
        self._deliver()
        self.send(self._network.adapter.setup(_SECRET))
        self._deliver()

    @property
    def lab(self) -> Lab:
        return self._network

    @property
    def end_ms(self) -> float:
        """When the trace or the routes run out, or infinity."""
        return self._network.end_us / 1000

    def run(self, request: lab_pb2.RunRequest) -> lab_pb2.RunResponse:
        for xapp in self.xapps.values():
            xapp.from_broker.release()
        request.is_synced = self._is_synced
        response = self._network.run(request)
        self._is_synced = True
        if response.HasField("fault"):
            self.recover(response.fault)
        return response

    def recover(self, fault: e2.Fault) -> None:
        self._is_synced = False
        if fault.kind == e2.FAULT_KIND_XAPP_CRASHES and fault.xapp in self.xapps:
            crashed = self.xapps[fault.xapp]
            successor = crashed.runner.instance.new_object()
            self._disconnect(fault.xapp)
            self._setup.xapps[fault.xapp] = successor
            self.start_xapp(fault.xapp, successor)
            self.xapps[fault.xapp].from_broker.holds = crashed.from_broker.holds

    def operate(self, **request: Any) -> bus.Status:
        self._is_synced = False
        self._broker.from_peer(_OPERATOR, operator_request(_SECRET, network=NETWORK, **request), self.clock.now_s)
        answer = self._to_operator.take()
        assert answer is not None
        return status_of(answer)

    def row_counts(self) -> list[RowCounts]:
        return self._broker.row_counts()

    def check_xapp(self, name: str, xapp: AnyXApp) -> None:
        assert isinstance(xapp, XApp)
        Plan(xapp, name)

    def start_xapp(self, name: str, xapp: AnyXApp) -> None:
        self._is_synced = False
        self._connect(name, xapp)
        self._deliver()

    def stop_xapp(self, name: str) -> None:
        self.operate(may_leave=name)
        xapp = self.xapps[name]
        try:
            xapp.runner.stop()
        finally:
            xapp.to_broker.put(bus.PeerMessage(goodbye=bus.Goodbye(store=xapp.runner.news_of_store())))
            self._deliver()
            self._disconnect(name)

    def configure_xapp(self, name: str, wanted: XApp) -> None:
        """Not through a Grant, whose JSON cannot carry all that a field may hold in this process."""
        self.operate(may_leave=name)
        xapp = self.xapps[name]
        if not xapp.runner.reconfigure(wanted, Plan(wanted, name)):
            self._setup.xapps[name] = wanted
        xapp.to_broker.put(xapp.runner.hello)
        self._deliver()

    def remove_data(self, name: str) -> None:
        self._data.remove(name)

    def hold_reports_of(self, name: str) -> None:
        """A run then ends when that xApp's next report is on its way, and the report arrives as the next run starts.

        The broker meanwhile waits for its answer, as for a slow xApp. So what it then sends belongs to the step of the
        report, and takes its turn among what the others sent in that step.
        """
        self.xapps[name].from_broker.holds = lambda message: bool(message.tick.indications)

    def held_report(self, name: str) -> e2.Report | None:
        """The newest report in the tick that is held, if one is."""
        held = self.xapps[name].from_broker.held
        return None if held is None else e2.Report.FromString(held.tick.indications[-1].report)

    def wait(self) -> None:
        """Lets half a second pass, in which the shells do what they do when nothing comes."""
        self.clock.now_s += _IDLE_S
        self._deliver()
        for xapp in self.xapps.values():
            xapp.to_broker.put(xapp.runner.hello)
        self._deliver()
        self._broker.check_clocks(self.clock.now_s)

    # The agent's end of E2.

    def send(self, message: e2.AgentMessage) -> None:
        self.from_agent.put(message)

    def receive(self) -> e2.RicMessage | None:
        if not self.to_agent.queue:
            self._deliver()
        while (message := self.to_agent.take()) is None:
            if self.from_agent.is_cut or self.to_agent.is_cut:
                return None
            if any(xapp.from_broker.held is not None for xapp in self.xapps.values()):
                raise HeldBackError
            self.wait()
        return message

    def _deliver(self) -> None:
        """Passes on every message that has arrived, and those that they cause."""
        now_s = self.clock.now_s
        while (from_agent := self.from_agent.take()) is not None:
            self._broker.from_agent(NETWORK, from_agent.SerializeToString(), now_s)
        # What an xApp says to the broker causes messages only to that xApp and to the agent.
        for xapp in self.xapps.values():
            while xapp.to_broker.queue or xapp.from_broker.queue:
                if (said := xapp.to_broker.take()) is not None:
                    self._broker.from_peer(xapp.peer, said.SerializeToString(), now_s)
                elif (heard := xapp.from_broker.take()) is None:
                    break
                elif heard.HasField("error") and heard.error.cause == e2.CAUSE_CRASH:
                    xapp.to_broker.is_cut = True  # It hears and says no more, until `recover` replaces it.
                elif (answer := xapp.runner.receive(heard)) is not None:
                    xapp.to_broker.put(answer)

    def _connect(self, name: str, xapp: AnyXApp) -> None:
        assert isinstance(xapp, XApp)  # No other is given this mode.
        runner = XAppRunner(xapp, name, peer_token(_SECRET, name), self._data.make(name))
        connected = ConnectedXApp(runner, f"{name} {next(self._peer_numbers)}".encode(), self.clock)
        self.xapps[name] = connected
        self._to_peers[connected.peer] = connected.from_broker
        connected.to_broker.put(runner.hello)

    def _disconnect(self, name: str) -> None:
        del self._to_peers[self.xapps.pop(name).peer]

    def _stop_runners(self) -> None:
        """Each of them, even if another's handler raises."""
        with ExitStack() as stack:
            for xapp in self.xapps.values():
                stack.callback(xapp.runner.stop)

    def _put_for_agent(self, _: Hashable, message: e2.RicMessage | None) -> None:
        if message is None:
            self.to_agent.is_cut = True
        else:
            self.to_agent.put(message)

    def _put_for_peer(self, peer: bytes, message: bus.BrokerMessage) -> bool:
        self._to_peers[peer].put(message)
        return True
