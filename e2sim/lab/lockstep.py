"""An agent's side of lockstep, in which each step waits for the RIC's answer."""

from typing import Protocol

from e2proto.errors import RunError, exception_for
from e2proto.v1 import e2_pb2 as e2
from e2sim.agent.protobuf import ProtobufAdapter


class HeldBackError(Exception):
    """From a link in this process: the RIC's answer is held back until the next run."""


class RicLink(Protocol):
    """An E2 connection, from the agent's end."""

    def send(self, message: e2.AgentMessage) -> None: ...

    def receive(self) -> e2.RicMessage | None:
        """Waits for the RIC's next message. None means that the connection has ended."""


def exchange(link: RicLink, adapter: ProtobufAdapter, message: e2.AgentMessage) -> None:
    """Sends a Step or a Sync, and passes on what the RIC answers until it says to proceed."""
    link.send(message)
    await_proceed(link, adapter)


def await_proceed(link: RicLink, adapter: ProtobufAdapter) -> None:
    while (answer := link.receive()) is not None:
        kind = answer.WhichOneof("kind")
        if kind == "proceed":
            return
        if kind == "error":
            raise exception_for(answer.error)
        reply = adapter.receive(answer)
        if reply is not None:
            link.send(reply)
    raise RunError("the emulator lost its connection to the RIC")
