"""An agent's link to the broker in real time. It dials again whenever the broker is lost."""

import logging
import queue
import threading
import time
from collections.abc import Callable, Iterator

from e2proto.errors import InputError
from e2proto.v1 import e2_pb2 as e2
from e2sim.server.connection import REDIAL_S, Connection

log = logging.getLogger(__name__)

_MAX_BACKLOG = 250  # Messages that the RIC has not taken, before it counts as lost.

_Inbox = queue.SimpleQueue[e2.RicMessage | InputError | None]  # None ends it.


class BrokerLink:
    """`wake` is called from another thread when there is something for `receive`."""

    def __init__(self, dial: Callable[[], Connection], wake: Callable[[], None] = lambda: None) -> None:
        self._dial = dial
        self._wake = wake
        self._last_complaint = ""
        self.is_accepted = False
        self._connect()

    def receive(self, wait_s: float) -> Iterator[e2.RicMessage]:
        """What has arrived, or else the first that does in that time. A flood does not keep it from ending."""
        for _ in range(max(self._inbox.qsize(), 1)):
            try:
                message = self._inbox.get(timeout=wait_s)
            except queue.Empty:
                return
            if isinstance(message, InputError):
                raise message
            if message is None:
                if self.is_accepted:
                    log.warning("lost the RIC, and dialling again")
                self.redial()
                return
            self._note(message)
            yield message

    def send(self, message: e2.AgentMessage) -> None:
        self._connection.send(message)

    def send_step(self, step: e2.AgentMessage) -> None:
        if self._connection.backlog > _MAX_BACKLOG:
            self._connection.close()
        elif self.is_accepted:
            self._connection.send(step)

    def redial(self) -> None:
        self._connection.close()
        self._connect()

    def close(self) -> None:
        self._connection.close()

    def _note(self, message: e2.RicMessage) -> None:
        if message.HasField("setup_response"):
            self.is_accepted = True
            self._last_complaint = ""
            log.info("connected to the RIC")
        elif message.error.cause in (e2.CAUSE_UNAUTHENTICATED, e2.CAUSE_VERSION_MISMATCH):
            raise InputError(f"the RIC refused the network: {message.error.detail}")
        elif message.HasField("error") and message.error.detail != self._last_complaint:
            self._last_complaint = message.error.detail
            log.warning("the RIC refused: %s", message.error.detail)

    def _connect(self) -> None:
        self._connection = self._dial()
        self.is_accepted = False
        self._inbox = _Inbox()
        threading.Thread(target=self._read, args=[self._connection, self._inbox], daemon=True).start()

    def _read(self, connection: Connection, inbox: _Inbox) -> None:
        redial_at_s = time.monotonic() + REDIAL_S
        try:
            while (message := connection.receive()) is not None:
                inbox.put(message)
                self._wake()
        except InputError as error:
            inbox.put(error)
        time.sleep(max(redial_at_s - time.monotonic(), 0))
        inbox.put(None)
        self._wake()
