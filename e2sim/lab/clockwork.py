"""How a network's time goes on, in lockstep or in real time. It does no I/O."""

import itertools
import math
import time
from abc import abstractmethod
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from typing import TypeVar

from e2proto.errors import InputError, RunError
from e2proto.kpis import Kpis, encode_kpis, encode_results
from e2proto.lab import Lab
from e2proto.v1 import e2_pb2 as e2
from e2proto.v1 import lab_pb2 as lab
from e2sim.agent.face import Reading
from e2sim.agent.protobuf import ProtobufAdapter
from e2sim.lab.backlog import Backlog
from e2sim.lab.lockstep import Conversation, RicLink
from e2sim.lab.speedometer import Speedometer

MAX_SPEED = 1000

ReadResults = Callable[[], tuple[str, Kpis]]
"""Gives a digest and KPIs."""

_Kept = TypeVar("_Kept")


class Clockwork(Lab):
    """In lockstep, give it a `link` and call `run`. In real time, a clock calls `step_freely` as `speed` says."""

    def __init__(self, adapter: ProtobufAdapter, *, step_us: int, end_us: float, source: object) -> None:
        self.adapter = adapter
        self.step_us = step_us
        self.end_us = end_us
        """When the file `source` runs out, or infinity."""
        self._source = source

        self.link: RicLink | None = None
        self._unreported_us = 0  # The simulated time of the calls that are to be continued.
        self._unreported_wall_s = 0.0
        self._numbers = itertools.count(1)
        self._results: dict[int, ReadResults] = {}  # What callers may still ask for, by those numbers.
        self._readings: dict[int, Reading] = {}
        self._is_broken = False
        self._conversation: Conversation | None = None

        self.speed = 1.0
        """Simulated seconds for each wall second. 0 is paused."""
        self._pause_at_us = math.inf
        self._speedometer = Speedometer()
        self._backlog = Backlog()
        self.unsent_faults: deque[e2.Fault] = deque()
        """In real time, for whoever has the connection to send."""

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
    def _end_span(self) -> ReadResults:
        """For the digest up to now, and the KPIs since the last call."""

    @abstractmethod
    def _observe(self, reading: Reading, wanted: Mapping[str, Iterable[str]]) -> e2.Report:
        """`wanted` is by table. If it is empty, it stands for everything."""

    @abstractmethod
    def _lasting_reading(self) -> Reading:
        """One of the latest step that stays good when the network changes."""

    def _apply_due_events(self) -> e2.Fault | None:
        """Up to the first that the RIC must be told of, which it returns."""
        return None

    def run(self, request: lab.RunRequest) -> lab.RunResponse:
        if self.link is None:
            raise InputError("this network runs in real time")
        wanted = self.steps_for(request.duration_us if request.HasField("duration_us") else None)
        steps = min(wanted, request.most_steps) if request.HasField("most_steps") else wanted
        for number in request.unwanted:
            self._results.pop(number, None)
            self._readings.pop(number, None)
        if request.record:
            self._start_recording()
        from_us = self.time_us
        fault = None
        is_held_back = False
        if steps or not request.is_synced:
            conversation = self._begin_talk(self.link)
            conversation.catch_up(is_synced=request.is_synced)
            fault = self._take_steps(conversation, steps)
            is_held_back = conversation.is_held_back
            self._is_broken = False
        covered_us = self.time_us - from_us
        self._unreported_us += covered_us

        left_us = 0 if is_held_back else wanted * self.step_us - covered_us
        response = lab.RunResponse(time_us=self.time_us, left_us=left_us, fault=fault)
        if not request.to_be_continued and not left_us:
            self._end_run(response, defers=request.defers_results)
        if request.record:
            self._take_recording(response)
        return response

    def get_results(self, request: lab.GetResultsRequest) -> lab.GetResultsResponse:
        return encode_results([_kept(self._results, number)() for number in request.numbers])

    def observe(self, request: lab.ObserveRequest) -> lab.ObserveResponse:
        reading = _kept(self._readings, request.kept) if request.kept else self.adapter.read()
        wanted = {selection.table: selection.measurements for selection in request.selections}
        try:
            return lab.ObserveResponse(report=self._observe(reading, wanted))
        except KeyError as error:
            raise InputError(f"this network has no table or measurement {error}") from None

    def keep_step(self, request: lab.KeepStepRequest) -> lab.KeepStepResponse:
        number = next(self._numbers)
        self._readings[number] = self._lasting_reading()
        return lab.KeepStepResponse(number=number)

    def set_speed(self, request: lab.SetSpeedRequest) -> lab.SetSpeedResponse:
        if not 0 <= request.speed <= MAX_SPEED:
            raise InputError(f"the speed is {request.speed:g}, but should be from 0 to {MAX_SPEED}")
        is_on_its_way = self.speed > 0 and self._pause_at_us < math.inf
        from_us = self._pause_at_us if is_on_its_way else self.time_us
        steps = math.ceil(request.for_us / self.step_us)
        self._pause_at_us = from_us + steps * self.step_us if steps else math.inf
        if request.speed != self.speed:
            self._speedometer = Speedometer()
        self.speed = request.speed
        return lab.SetSpeedResponse()

    def get_backlog(self, request: lab.GetBacklogRequest) -> lab.GetBacklogResponse:
        network = self.adapter.network
        response = lab.GetBacklogResponse(
            network=network.name, epoch=network.epoch, time_us=self.time_us, step_us=self.step_us
        )
        if request.HasField("epoch") and request.epoch == network.epoch:
            self._backlog.fill(request, response)
        return response

    def held_speed(self) -> float | None:
        return self._speedometer.read(time.monotonic(), self.time_us) if self.speed else 0

    def step_freely(self) -> e2.AgentMessage:
        """One step in real time, and its announcement."""
        while (fault := self._apply_due_events()) is not None:
            self.unsent_faults.append(fault)
        self._step()
        self._speedometer.note(time.monotonic(), self.time_us)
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

    def _inject(self, fault: e2.Fault) -> lab.HappenResponse:
        """Tells the RIC of a fault that happens now."""
        if self.link is None:
            self.unsent_faults.append(fault)
            return lab.HappenResponse()
        self._begin_talk(self.link).inject(fault)
        self._is_broken = False
        return lab.HappenResponse(fault=fault)

    def _begin_talk(self, link: RicLink) -> Conversation:
        """The network counts as broken until the talk ends: after an error in it, nobody knows whose turn it is."""
        if self._is_broken:
            raise RunError("this network failed in an earlier run, and cannot go on")
        if self._conversation is None:
            self._conversation = Conversation(link, self.adapter)
        self._is_broken = True
        return self._conversation

    def _end_run(self, response: lab.RunResponse, *, defers: bool) -> None:
        response.duration_us = self._unreported_us
        response.wall_seconds = self._unreported_wall_s
        self._unreported_us = 0
        self._unreported_wall_s = 0
        if self._conversation:
            response.was_quiet = self._conversation.was_quiet
            self._conversation.was_quiet = True
        read_results = self._end_span()
        if defers:
            response.deferred = next(self._numbers)
            self._results[response.deferred] = read_results
        else:
            response.digest, kpis = read_results()
            response.kpis.extend(encode_kpis(kpis))

    def _take_steps(self, conversation: Conversation, steps: int) -> e2.Fault | None:
        """It stops early after a fault of the RIC or an xApp, and returns that."""
        started_s = time.perf_counter()
        fault = None
        for _ in range(steps):
            if conversation.is_held_back:
                break
            fault = self._apply_due_events()
            if fault is not None:
                conversation.inject(fault)
                break
            self._step()
            conversation.announce()
        conversation.pause()
        self._unreported_wall_s += time.perf_counter() - started_s
        return fault


def _kept(by_number: dict[int, _Kept], number: int) -> _Kept:
    if number not in by_number:
        raise InputError(f"the network keeps nothing of that kind under the number {number}")
    return by_number[number]
