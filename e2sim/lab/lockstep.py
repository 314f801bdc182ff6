"""An agent's side of lockstep, in which each step waits for the RIC's answer."""

from typing import Protocol

from e2proto.errors import RunError, exception_for
from e2proto.v1 import e2_pb2 as e2
from e2sim.agent.protobuf import ProtobufAdapter, empty_step

_SYNC = e2.AgentMessage(sync=e2.Sync())


class HeldBackError(Exception):
    """From a link in this process: the RIC's answer is held back until the next run."""


class RicLink(Protocol):
    """An E2 connection, from the agent's end."""

    def send(self, message: e2.AgentMessage) -> None: ...

    def receive(self) -> e2.RicMessage | None:
        """Waits for the RIC's next message. None means that the connection has ended."""


class Conversation:
    """An agent's exchanges with the RIC from run to run, and its silence while the RIC is down."""

    def __init__(self, link: RicLink, adapter: ProtobufAdapter) -> None:
        self._link = link
        self._adapter = adapter
        self._down_until_us: int | None = None
        self._quiet_until_us = 0
        self._left_out_us: int | None = None  # The latest step, if the RIC has not been told of it.
        self.was_quiet = False
        """Whoever sets it finds it false once the RIC may have done anything."""
        self.is_held_back = False
        """Whether the last exchange waits for the next run to end it."""

    def catch_up(self, *, is_synced: bool) -> None:
        """Hears all that the RIC has said since the last run, and its answer to the present step."""
        if self.is_held_back or not is_synced:
            self.was_quiet = False
        if self.is_held_back:
            self._await_proceed()
        if self._down_until_us is None and not is_synced:
            self._exchange(_SYNC)
        if self._adapter.announced_us is None:
            self.announce()

    def announce(self) -> None:
        message = self._adapter.news()
        now_us = self._adapter.announced_us or 0
        if self._down_until_us is not None:
            self._set_up_if_due(now_us)
        elif message is None and now_us < self._quiet_until_us:
            self._left_out_us = now_us
        else:
            self._left_out_us = None
            self._exchange(message or empty_step(now_us))

    def pause(self) -> None:
        """Brings the RIC's clock up to date."""
        if self._left_out_us is not None:
            message = empty_step(self._left_out_us)
            self._left_out_us = None
            self._link.send(message)
            self._await_proceed()

    def inject(self, fault: e2.Fault) -> None:
        self.pause()
        self._exchange(self._adapter.fault_message(fault))
        if fault.kind == e2.FAULT_KIND_RIC_RESTARTS:
            self._adapter.forget_connection()
            self._down_until_us = max(fault.time_us + fault.duration_us, self._down_until_us or 0)
            self._set_up_if_due(fault.time_us)

    def _set_up_if_due(self, now_us: int) -> None:
        if self._down_until_us is not None and now_us >= self._down_until_us:
            self._down_until_us = None
            self._link.send(self._adapter.setup_again())
            self._exchange(_SYNC)

    def _exchange(self, message: e2.AgentMessage) -> None:
        self.was_quiet = False
        self._link.send(message)
        self._await_proceed()

    def _await_proceed(self) -> None:
        try:
            self._listen()
        except HeldBackError:
            self.is_held_back = True
        else:
            self.is_held_back = False

    def _listen(self) -> None:
        """Passes on what the RIC says, until it says to proceed."""
        while (answer := self._link.receive()) is not None:
            kind = answer.WhichOneof("kind")
            if kind == "proceed":
                self._quiet_until_us = answer.proceed.quiet_until_us
                return
            if kind == "error":
                raise exception_for(answer.error)
            reply = self._adapter.receive(answer)
            if reply is not None:
                self._link.send(reply)
        raise RunError("the emulator lost its connection to the RIC")
