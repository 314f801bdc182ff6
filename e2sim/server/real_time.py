"""Steps the emulator by the wall clock. It waits for nobody, and dials the RIC again whenever it is lost."""

import logging
import queue
import threading
import time
from collections.abc import Callable

from e2proto.errors import InputError
from e2proto.v1 import e2_pb2 as e2
from e2sim.lab.clockwork import Clockwork
from e2sim.server.connection import REDIAL_S, Connection

log = logging.getLogger(__name__)

_MAX_BACKLOG = 250  # Messages that the RIC has not taken, before it counts as lost.
_MAX_LAG_S = 0.25  # Further behind than this, the network slows down instead of catching up in a burst.
_POLL_S = 0.25  # How soon a change of speed is noticed.

_Inbox = queue.SimpleQueue[e2.RicMessage | InputError | None]  # None ends it.


class RealTime:
    def __init__(self, emulator: Clockwork, lock: threading.Lock, dial: Callable[[], Connection]) -> None:
        self._emulator = emulator
        self._lock = lock
        self._dial = dial
        self._last_complaint = ""
        self._connect()

    def run(self) -> None:
        emulator = self._emulator
        due_s = time.monotonic()
        try:
            while True:
                speed = emulator.speed
                is_running = speed > 0 and not self._has_ended()
                interval_s = emulator.step_us / 1e6 / speed if is_running else _POLL_S
                due_s = max(due_s, time.monotonic() - _MAX_LAG_S) + interval_s
                self._listen_until(due_s, speed)
                if emulator.speed != speed:
                    due_s = time.monotonic()
                elif is_running:
                    self._step()
        finally:
            self._connection.close()

    def _has_ended(self) -> bool:
        return self._emulator.time_us >= self._emulator.end_us

    def _listen_until(self, due_s: float, speed: float) -> None:
        """What has already arrived counts for the next step, even when that is late. A flood does not hold it up."""
        arrived = self._inbox.qsize()
        while self._emulator.speed == speed:
            wait_s = due_s - time.monotonic()
            if wait_s <= 0 and arrived <= 0:
                return
            arrived -= 1
            try:
                message = self._inbox.get(timeout=min(max(wait_s, 0), _POLL_S))
            except queue.Empty:
                continue
            if isinstance(message, InputError):
                raise message
            if message is None:
                self._redial()
                arrived = 0
            else:
                self._receive(message)

    def _step(self) -> None:
        with self._lock:
            step = self._emulator.step_freely()
            while self._is_accepted and self._emulator.unsent_faults:
                fault = self._emulator.unsent_faults.popleft()
                self._connection.send(self._emulator.adapter.fault_message(fault))
                if fault.kind == e2.FAULT_KIND_RIC_RESTARTS:
                    break  # The others wait for the next connection.
        if self._connection.backlog > _MAX_BACKLOG:
            self._connection.close()
        elif self._is_accepted:
            self._connection.send(step)
        if self._has_ended():
            log.info("the trace has ended")

    def _receive(self, message: e2.RicMessage) -> None:
        if message.HasField("setup_response"):
            self._is_accepted = True
            self._last_complaint = ""
            log.info("connected to the RIC")
        elif message.error.cause in (e2.CAUSE_UNAUTHENTICATED, e2.CAUSE_VERSION_MISMATCH):
            raise InputError(f"the RIC refused the network: {message.error.detail}")
        elif message.HasField("error") and message.error.detail != self._last_complaint:
            self._last_complaint = message.error.detail
            log.warning("the RIC refused: %s", message.error.detail)
        with self._lock:
            reply = self._emulator.adapter.receive(message)
        if reply is not None:
            self._connection.send(reply)

    def _redial(self) -> None:
        if self._is_accepted:
            log.warning("lost the RIC, and dialling again")
        self._connection.close()
        self._connect()

    def _connect(self) -> None:
        self._connection = self._dial()
        self._is_accepted = False
        self._inbox = _Inbox()
        threading.Thread(target=_read, args=[self._connection, self._inbox], daemon=True).start()


def _read(connection: Connection, inbox: _Inbox) -> None:
    redial_at_s = time.monotonic() + REDIAL_S
    try:
        while (message := connection.receive()) is not None:
            inbox.put(message)
    except InputError as error:
        inbox.put(error)
    time.sleep(max(redial_at_s - time.monotonic(), 0))
    inbox.put(None)
