"""An operator's link to a broker in another process."""

import time
from collections.abc import Callable
from contextlib import closing

import zmq

from e2proto.addresses import Endpoint, connect_bus
from e2proto.errors import RunError
from e2proto.operator import status_of
from e2proto.v1 import bus_pb2 as bus

_CHECK_S = 0.25


class BrokerClient:
    """For one thread at a time."""

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self._socket: zmq.Socket[bytes] | None = None

    def ask(self, request: bytes, timeout_s: float, check_broker: Callable[[], None] = lambda: None) -> bus.Status:
        """ZeroMQ cannot tell a dead broker from a slow one. A caller that can gives `check_broker`, which raises."""
        try:
            answer = self._exchange(request, timeout_s, check_broker)
        except BaseException:
            self.close()  # So that a late answer reaches nobody.
            raise
        return status_of(bus.BrokerMessage.FromString(answer))

    def close(self) -> None:
        if self._socket is not None:
            self._socket.close()
            self._socket = None

    def _exchange(self, request: bytes, timeout_s: float, check_broker: Callable[[], None]) -> bytes:
        if self._socket is None:
            context: zmq.Context[zmq.Socket[bytes]] = zmq.Context.instance()
            self._socket = context.socket(zmq.DEALER)
            self._socket.linger = 0
            connect_bus(self._socket, self._endpoint)
        self._socket.send(request)
        deadline_s = time.monotonic() + timeout_s
        while not self._socket.poll(int(min(timeout_s, _CHECK_S) * 1000)):
            check_broker()
            if time.monotonic() >= deadline_s:
                raise RunError(f"the broker at {self._endpoint} does not answer")
        return self._socket.recv()


def ask_broker(endpoint: Endpoint, request: bytes, timeout_s: float) -> bus.Status:
    """Uses a socket of its own, so that any thread may call it."""
    with closing(BrokerClient(endpoint)) as client:
        return client.ask(request, timeout_s)
