"""The bus as an operator uses it: one request, one answer."""

from typing import Any

from e2proto.credentials import OPERATOR, peer_token
from e2proto.errors import RunError
from e2proto.v1 import bus_pb2 as bus


def operator_request(bus_key: str, **fields: Any) -> bytes:
    """`fields` are those of an OperatorRequest."""
    request = bus.OperatorRequest(token=peer_token(bus_key, OPERATOR), **fields)
    return bus.PeerMessage(operator_request=request).SerializeToString()


def status_of(answer: bus.BrokerMessage) -> bus.Status:
    if answer.HasField("error"):
        raise RunError(f"the broker refused: {answer.error.detail}")
    return answer.status
