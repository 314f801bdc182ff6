"""The bus as an operator uses it: one request, one answer."""

import time
from collections.abc import Callable
from typing import Any

import zmq

from e2proto.addresses import Endpoint, connect_bus
from e2proto.credentials import OPERATOR, peer_token
from e2proto.errors import RunError
from e2proto.v1 import bus_pb2 as bus

_CHECK_S = 0.25


def operator_request(bus_key: str, **fields: Any) -> bytes:
    """`fields` are those of an OperatorRequest."""
    request = bus.OperatorRequest(token=peer_token(bus_key, OPERATOR), **fields)
    return bus.PeerMessage(operator_request=request).SerializeToString()


def status_of(answer: bus.BrokerMessage) -> bus.Status:
    if answer.HasField("error"):
        raise RunError(f"the broker refused: {answer.error.detail}")
    return answer.status


def ask_broker(
    endpoint: Endpoint, request: bytes, timeout_s: float, check_broker: Callable[[], None] = lambda: None
) -> bus.Status:
    """Uses a socket of its own, so that any thread may call it, and a late answer reaches nobody.

    ZeroMQ cannot tell a dead broker from a slow one. A caller that can gives `check_broker`, which raises the cause.
    """
    context: zmq.Context[zmq.Socket[bytes]] = zmq.Context.instance()
    with context.socket(zmq.DEALER) as socket:
        socket.linger = 0
        connect_bus(socket, endpoint)
        socket.send(request)
        deadline_s = time.monotonic() + timeout_s
        while not socket.poll(int(min(timeout_s, _CHECK_S) * 1000)):
            check_broker()
            if time.monotonic() >= deadline_s:
                raise RunError(f"the broker at {endpoint} does not answer")
        return status_of(bus.BrokerMessage.FromString(socket.recv()))
