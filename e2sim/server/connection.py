"""An agent's E2 stream to the RIC."""

import queue

import grpc

from e2proto import rpc
from e2proto.encryption import Peer, check_tls
from e2proto.v1 import e2_pb2 as e2
from e2proto.v1 import e2_pb2_grpc

REDIAL_S = 0.25  # A RIC that is down, or hangs up at once, is not dialled in a tight loop.


class Connection:
    """One attempt, which ends at once if no RIC listens. gRPC's own thread is its only writer."""

    def __init__(self, broker: Peer, setup: e2.AgentMessage) -> None:
        self._broker = broker
        self._unsent: queue.SimpleQueue[e2.AgentMessage | None] = queue.SimpleQueue()
        self._unsent.put(setup)
        self._channel = rpc.connect(broker.endpoint)
        self._call = e2_pb2_grpc.E2ServiceStub(self._channel).Connect(iter(self._unsent.get, None))
        self._was_answered = False

    @property
    def backlog(self) -> int:
        """How many messages the RIC has not taken yet."""
        return self._unsent.qsize()

    def send(self, message: e2.AgentMessage) -> None:
        self._unsent.put(message)

    def receive(self) -> e2.RicMessage | None:
        """Waits for the RIC's next message. None means that the connection has ended.

        Raises InputError if it never began because the two sides disagree on encryption.
        """
        try:
            message = next(self._call, None)
        except grpc.RpcError:
            if not self._was_answered:
                self._broker.look_again(check_tls, "broker")
            return None
        self._was_answered = True
        return message

    def close(self) -> None:
        self._unsent.put(None)
        self._channel.close()
