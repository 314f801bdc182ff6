"""The gateway's shell: it listens for nodes on SCTP, and dials the broker once there is something to declare."""

import ipaddress
import logging
import time
from collections.abc import Callable, Sequence
from contextlib import closing

from e2proto.addresses import Endpoint
from e2proto.encryption import Peer
from e2sim.server.broker_link import BrokerLink
from e2sim.server.connection import Connection
from riclab.e2ap.codec import modules
from riclab.e2ap.gateway.core import STEP_US, Gateway
from riclab.e2ap.sctp import Association, Sockets

log = logging.getLogger(__name__)

Subnet = ipaddress.IPv4Network | ipaddress.IPv6Network


def serve(
    gateway: Gateway, *, at: Endpoint, allowed: Sequence[Subnet], ric: Peer, token: str, ready: Callable[..., None]
) -> None:
    """Runs until the process is interrupted. With no `allowed` addresses, any that reaches `at` is."""
    modules.compiled()  # It takes a moment, which no node should wait for.
    with closing(_Shell(gateway, ric, token)) as shell:
        ready(e2ap=shell.sockets.listen(at, Doorkeeper(allowed).admits))
        while True:
            shell.turn()


class Doorkeeper:
    def __init__(self, allowed: Sequence[Subnet]) -> None:
        self._allowed = allowed
        self._last_refused = ""

    def admits(self, host: str) -> bool:
        address = ipaddress.ip_address(host.partition("%")[0])
        if isinstance(address, ipaddress.IPv6Address) and address.ipv4_mapped:
            address = address.ipv4_mapped
        if not self._allowed or any(address in subnet for subnet in self._allowed):
            return True
        if host != self._last_refused:
            self._last_refused = host
            log.warning("a node at %s is turned away: no --allow has its address", address)
        return False


class _Shell:
    def __init__(self, gateway: Gateway, ric: Peer, token: str) -> None:
        self.sockets = Sockets(self)
        self._gateway = gateway
        self._ric = ric
        self._token = token
        self._start_ns = time.monotonic_ns()
        self._broker: BrokerLink | None = None

    def turn(self) -> None:
        self.sockets.poll((STEP_US - self._now_us() % STEP_US) / 1e6)
        if self._gateway.must_declare(self._now_us()):
            if self._broker:
                self._broker.redial()
            else:
                self._broker = BrokerLink(self._dial, self.sockets.wake)
        if self._broker is None:
            return
        for message in self._broker.receive(0):
            if answer := self._gateway.hear_broker(message, self._now_us()):
                self._broker.send(answer)
        if step := self._gateway.step(self._now_us()):
            self._broker.send_step(step)

    def received(self, association: Association, pdu: bytes) -> None:
        self._gateway.receive(association, pdu, self._now_us())

    def closed(self, association: Association, reason: str) -> None:
        self._gateway.lose(association, reason, self._now_us())

    def close(self) -> None:
        self.sockets.close()
        if self._broker:
            self._broker.close()

    def _dial(self) -> Connection:
        return Connection(self._ric, self._gateway.setup(self._token, self._now_us()))

    def _now_us(self) -> int:
        return (time.monotonic_ns() - self._start_ns) // 1000
