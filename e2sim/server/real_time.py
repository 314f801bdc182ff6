"""Steps the emulator by the wall clock. It waits for nobody."""

import logging
import threading
import time
from typing import Protocol

from e2proto.v1 import e2_pb2 as e2
from e2sim.lab.clockwork import Clockwork
from e2sim.server.broker_link import BrokerLink

log = logging.getLogger(__name__)

_MAX_LAG_S = 0.25  # Further behind than this, the network slows down instead of catching up in a burst.
_POLL_S = 0.25  # How soon a change of speed is noticed.


class RicSide(Protocol):
    """Whatever stands between the emulator and its RIC."""

    def listen(self, wait_s: float) -> None:
        """Handles what has arrived, and waits so long at most if nothing has."""

    def announce(self, step: e2.AgentMessage) -> None: ...


def run_in_real_time(emulator: Clockwork, lock: threading.Lock, ric: RicSide) -> None:
    def has_ended() -> bool:
        return emulator.time_us >= emulator.end_us

    due_s = time.monotonic()
    while True:
        speed = emulator.speed
        is_running = speed > 0 and not has_ended()
        interval_s = emulator.step_us / 1e6 / speed if is_running else _POLL_S
        due_s = max(due_s, time.monotonic() - _MAX_LAG_S) + interval_s
        while emulator.speed == speed:  # What has already arrived counts for the next step, even when that is late.
            ric.listen(min(max(due_s - time.monotonic(), 0), _POLL_S))
            if time.monotonic() >= due_s:
                break
        if emulator.speed != speed:
            due_s = time.monotonic()
        elif is_running:
            with lock:
                step = emulator.step_freely()
            ric.announce(step)
            if has_ended():
                log.info("the trace has ended")


class BrokerSide:
    """The side of riclab's own RIC."""

    def __init__(self, emulator: Clockwork, lock: threading.Lock, link: BrokerLink) -> None:
        self._emulator = emulator
        self._lock = lock
        self._link = link

    def listen(self, wait_s: float) -> None:
        for message in self._link.receive(wait_s):
            with self._lock:
                reply = self._emulator.adapter.receive(message)
            if reply is not None:
                self._link.send(reply)

    def announce(self, step: e2.AgentMessage) -> None:
        with self._lock:
            while self._link.is_accepted and self._emulator.unsent_faults:
                fault = self._emulator.unsent_faults.popleft()
                self._link.send(self._emulator.adapter.fault_message(fault))
                if fault.kind == e2.FAULT_KIND_RIC_RESTARTS:
                    break  # The others wait for the next connection.
        self._link.send_step(step)
