"""How a network's time goes on, in lockstep or in real time. It does no I/O."""

import math
import time
from abc import ABC, abstractmethod

from e2proto.errors import InputError, RunError
from e2proto.v1 import e2_pb2 as e2
from e2proto.v1 import lab_pb2 as lab
from e2sim.agent.protobuf import ProtobufAdapter
from e2sim.lab.lockstep import HeldBackError, RicLink, await_proceed, exchange

MAX_SPEED = 1000


class Clockwork(ABC):
    """In lockstep, give it a `link` and call `run`. In real time, a clock calls `step_freely` as `speed` says."""

    def __init__(self, adapter: ProtobufAdapter, *, step_us: int, end_us: float, source: object) -> None:
        self.adapter = adapter
        self.step_us = step_us
        self.end_us = end_us
        """When the file `source` runs out, or infinity."""
        self._source = source

        self.link: RicLink | None = None
        self._unreported = lab.RunResponse()  # The time of the calls that are to be continued.
        self._is_broken = False
        self._is_held_back = False

        self.speed = 1.0
        """Simulated seconds for each wall second. 0 is paused."""
        self._pause_at_us = math.inf

    @property
    @abstractmethod
    def time_us(self) -> int: ...

    @abstractmethod
    def _step(self) -> None: ...

    @abstractmethod
    def _start_recording(self) -> None:
        """Unless it has started."""

    @abstractmethod
    def _take_recording(self, response: lab.RunResponse) -> None: ...

    @abstractmethod
    def _take_results(self, response: lab.RunResponse) -> None:
        """The digest, and the KPIs since the last call."""

    def run(self, request: lab.RunRequest) -> lab.RunResponse:
        if self.link is None:
            raise InputError("this network runs in real time")
        wanted = self.steps_for(request.duration_us if request.HasField("duration_us") else None)
        steps = min(wanted, request.most_steps) if request.HasField("most_steps") else wanted
        if request.record:
            self._start_recording()
        from_us = self.time_us
        self._run_in_lockstep(self.link, steps)
        covered_us = self.time_us - from_us
        self._unreported.duration_us += covered_us

        left_us = 0 if self._is_held_back else wanted * self.step_us - covered_us
        response = lab.RunResponse(time_us=self.time_us, left_us=left_us)
        if not request.to_be_continued and not response.left_us:
            response.MergeFrom(self._unreported)
            self._unreported.Clear()
            self._take_results(response)
        self._take_recording(response)
        return response

    def set_speed(self, request: lab.SetSpeedRequest) -> lab.SetSpeedResponse:
        if not 0 <= request.speed <= MAX_SPEED:
            raise InputError(f"the speed is {request.speed:g}, but should be from 0 to {MAX_SPEED}")
        self.speed = request.speed
        self._pause_at_us = self.time_us + (request.for_us or math.inf)
        return lab.SetSpeedResponse()

    def step_freely(self) -> e2.AgentMessage:
        """One step in real time, and its announcement."""
        self._step()
        if self.time_us >= self._pause_at_us:
            self.speed = 0
        return self.adapter.announce()

    def steps_for(self, duration_us: int | None) -> int:
        """The length of a run, by default to the end, if the network can run that long."""
        left_us = self.end_us - self.time_us
        steps = math.ceil((left_us if duration_us is None else duration_us) / self.step_us)
        if steps < 0:
            raise InputError("a run cannot go back in time")
        if steps * self.step_us > left_us or (left_us == 0 and duration_us is None):
            asked = f", less than the {steps * self.step_us / 1e6:g} s asked for" if steps else ""
            raise InputError(f"{self._source} has {left_us / 1e6:g} s left{asked}")
        return steps

    def _run_in_lockstep(self, link: RicLink, steps: int) -> None:
        if self._is_broken:
            raise RunError("this network failed in an earlier run, and cannot go on")
        self._is_broken = True  # Until the last exchange has ended.
        try:
            self._catch_up(link)
            self._take_steps(link, steps)
        except HeldBackError:
            self._is_held_back = True
        self._is_broken = False

    def _catch_up(self, link: RicLink) -> None:
        """Hears all that the RIC has said since the last run, and its answer to the present step."""
        if self._is_held_back:
            self._is_held_back = False
            await_proceed(link, self.adapter)
        exchange(link, self.adapter, e2.AgentMessage(sync=e2.Sync()))
        if not self.adapter.has_announced:
            exchange(link, self.adapter, self.adapter.announce())

    def _take_steps(self, link: RicLink, steps: int) -> None:
        started_s = time.perf_counter()
        try:
            for _ in range(steps):
                self._step()
                exchange(link, self.adapter, self.adapter.announce())
        finally:
            self._unreported.wall_seconds += time.perf_counter() - started_s
