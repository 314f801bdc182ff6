"""An agent's E2 stream to the RIC."""

import queue

import grpc

from e2proto.v1 import e2_pb2 as e2
from e2proto.v1 import e2_pb2_grpc


class Connection:
    """It waits for a RIC that is not there yet. gRPC's own thread is its only writer."""

    def __init__(self, channel: grpc.Channel, setup: e2.AgentMessage) -> None:
        self._unsent: queue.SimpleQueue[e2.AgentMessage | None] = queue.SimpleQueue()
        self._unsent.put(setup)
        self._call = e2_pb2_grpc.E2ServiceStub(channel).Connect(iter(self._unsent.get, None), wait_for_ready=True)

    @property
    def backlog(self) -> int:
        """How many messages the RIC has not taken yet."""
        return self._unsent.qsize()

    def send(self, message: e2.AgentMessage) -> None:
        self._unsent.put(message)

    def receive(self) -> e2.RicMessage | None:
        """Waits for the RIC's next message. None means that the connection has ended."""
        try:
            return next(self._call, None)
        except grpc.RpcError:
            return None

    def close(self) -> None:
        self._unsent.put(None)
        self._call.cancel()
