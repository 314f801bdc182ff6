"""Everything in this process, joined by queues. The cores exchange the same bytes as over sockets."""

from collections import deque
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
from ric.broker.core import Broker
from ric.sdk.runner import XAppRunner
from riclab.testbed.networks import NETWORK
from riclab.testbed.wiring import Setup

_SECRET = "in process"  # Nothing listens, so there is nobody to keep it from.
_NOW_S = 0.0  # The wall clock only finds dead peers, and here there are none.
_PROCEED = e2.RicMessage(proceed=e2.Proceed())


class InProcess:
    def __init__(self, setup: Setup, stack: ExitStack) -> None:
        self._for_agent: deque[e2.RicMessage] = deque()
        self._for_peers: deque[tuple[bytes, bus.BrokerMessage]] = deque()
        self._held_peer: bytes | None = None
        self._held: bus.BrokerMessage | None = None
        self._broker = Broker(_SECRET, _SECRET, self._to_agent, lambda *sent: self._for_peers.append(sent), setup.rules)
        folder = Path(stack.enter_context(TemporaryDirectory(prefix="riclab-", ignore_cleanup_errors=True)))
        self._runtimes: dict[bytes, XAppRunner] = {}
        for name, xapp in setup.xapps.items():
            data_dir = folder / name
            data_dir.mkdir()
            self._runtimes[name.encode()] = XAppRunner(xapp, name, peer_token(_SECRET, name), data_dir)
        self._network = setup.network.open()
        for peer, runtime in self._runtimes.items():
            stack.callback(runtime.stop)
            self._broker.from_peer(peer, runtime.hello.SerializeToString(), _NOW_S)
        self._network.link = self
        self.send(self._network.adapter.setup(_SECRET))

    @property
    def lab(self) -> Lab:
        return self._network

    def run(self, request: lab_pb2.RunRequest) -> lab_pb2.RunResponse:
        self._release_held()
        return self._network.run(request)

    @property
    def end_ms(self) -> float:
        """When the trace or the routes run out, or infinity."""
        return self._network.end_us / 1000

    def hold_reports_of(self, xapp: str) -> None:
        """That xApp gets each report only when the next run starts, so runs must end on the steps of its reports.

        The broker meanwhile waits for its answer, as for a slow xApp. So what it then sends belongs to the step of the
        report, and takes its turn among what the others sent in that step.
        """
        self._held_peer = xapp.encode()

    def held_report(self) -> e2.Report:
        assert self._held is not None
        return e2.Report.FromString(self._held.tick.indications[0].report)

    def operate(self, **request: Any) -> bus.Status:
        self._broker.from_peer(OPERATOR.encode(), operator_request(_SECRET, network=NETWORK, **request), _NOW_S)
        return status_of(self._for_peers.pop()[1])

    def send(self, message: e2.AgentMessage) -> None:
        self._broker.from_agent(NETWORK, message.SerializeToString(), _NOW_S)
        self._serve_peers()

    def _serve_peers(self) -> None:
        while self._for_peers:
            peer, message = self._for_peers.popleft()
            if peer == self._held_peer and message.tick.indications:
                self._held = message
                self._for_agent.append(_PROCEED)  # In the broker's stead, so that this run can end.
            else:
                self._deliver(peer, message)

    def _release_held(self) -> None:
        if self._held is None or self._held_peer is None:
            return
        message = self._held
        self._held = None
        self._deliver(self._held_peer, message)
        self._serve_peers()
        self._for_agent.remove(_PROCEED)  # The broker's own, for a step whose Proceed the agent has had.

    def _deliver(self, peer: bytes, message: bus.BrokerMessage) -> None:
        if (answer := self._runtimes[peer].receive(message)) is not None:
            self._broker.from_peer(peer, answer.SerializeToString(), _NOW_S)

    def _to_agent(self, _: Hashable, message: e2.RicMessage | None) -> None:
        if message is not None:
            self._for_agent.append(message)

    def receive(self) -> e2.RicMessage | None:
        return self._for_agent.popleft() if self._for_agent else None
