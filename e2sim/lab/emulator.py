"""One emulated network with its agent and its scorekeeper. It has the Lab's methods, and does no I/O."""

import math
import time
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from e2proto.dapps import DApp
from e2proto.errors import InputError, RunError
from e2proto.kpis import Kpis, encode_kpis
from e2proto.v1 import e2_pb2 as e2
from e2proto.v1 import lab_pb2 as lab
from e2sim.agent.emulated import EmulatedAgent
from e2sim.agent.protobuf import ProtobufAdapter, encode_report
from e2sim.agent.reporting import everything
from e2sim.inputs.environment import open_environment
from e2sim.lab import events, scene
from e2sim.lab.kpis import Scorekeeper
from e2sim.lab.lockstep import Conversation, RicLink
from e2sim.lab.recording import RecordingBuffer
from e2sim.ran.network import Network
from e2sim.scenario.events import parse_event
from e2sim.scenario.settings import DEFAULT_SECONDS, Scenario

MAX_SPEED = 1000


class Emulator:
    """In lockstep, give it a `link` and call `run`. In real time, a clock calls `step_freely` as `speed` says."""

    def __init__(self, scenario: Scenario, name: str, seed: int, dapps: Mapping[str, DApp], *, lockstep: bool) -> None:
        if not 0 <= seed < 2**64:
            raise InputError(f"the seed is {seed}, but should be from 0 to 2**64 - 1")
        self._environment = open_environment(scenario, seed)
        self.network = Network(scenario, self._environment, seed)
        self.agent = EmulatedAgent(self.network, dapps, lockstep=lockstep)
        self.adapter = ProtobufAdapter(self.agent, name=name, seed=seed, lockstep=lockstep)
        self._scorekeeper = Scorekeeper(self.network)
        self._observer = everything(self.agent.declare(), on_request=True)
        self._events = deque(sorted(scenario.events, key=lambda event: event.at_s))
        events.check(self.network, self._environment, self._events)
        end_us = self._environment.end_us
        self._last_step = math.inf if end_us is None else scenario.steps(end_us / 1000)

        self.link: RicLink | None = None
        self._conversation: Conversation | None = None
        self._recording: RecordingBuffer | None = None
        self._unreported = lab.RunResponse()  # The time of the calls that are to be continued.
        self._is_broken = False

        self.speed = 1.0
        """Simulated seconds for each wall second. 0 is paused."""
        self._pause_at_us = math.inf
        self._last_second: Kpis = {}
        self.unsent_faults: deque[e2.Fault] = deque()
        """In real time, for whoever has the connection to send."""

    @property
    def end_us(self) -> float:
        """When a trace or the routes run out, or infinity."""
        return self._last_step * self.network.step_us

    def run(self, request: lab.RunRequest) -> lab.RunResponse:
        if self.link is None:
            raise InputError("this network runs in real time")
        wanted = self.steps_for(request.duration_us if request.HasField("duration_us") else None)
        steps = min(wanted, request.most_steps) if request.HasField("most_steps") else wanted
        if request.record and self._recording is None:
            self._recording = RecordingBuffer(self.network, self.agent)
        from_us = self.network.time_us
        with self._talking(self.link) as conversation:
            conversation.catch_up()
            fault = self._take_steps(conversation, steps)
        covered_us = self.network.time_us - from_us
        self._unreported.duration_us += covered_us

        left_us = 0 if conversation.is_held_back else wanted * self.network.step_us - covered_us
        response = lab.RunResponse(time_us=self.network.time_us, left_us=left_us, fault=fault)
        if not request.to_be_continued and not response.left_us:
            response.MergeFrom(self._unreported)
            self._unreported.Clear()
            response.digest = self._scorekeeper.digest()
            response.kpis.extend(encode_kpis(self._scorekeeper.take()))
        if self._recording:
            self._recording.take(response)
        return response

    def observe(self, request: lab.ObserveRequest) -> lab.ObserveResponse:
        report = self._observer.report(self.agent.read())
        return lab.ObserveResponse(report=encode_report(self.network.time_us, report))

    def get_truth(self, request: lab.GetTruthRequest) -> lab.GetTruthResponse:
        return lab.GetTruthResponse(
            network=self.adapter.network.name,
            time_us=self.network.time_us,
            speed=self.speed,
            kpis=encode_kpis(self._last_second),
            ues=scene.ues(self.network),
            cells=scene.cells(self.network),
        )

    def get_world(self, request: lab.GetWorldRequest) -> lab.GetWorldResponse:
        return scene.world(self.network, self._environment.area)

    def happen(self, request: lab.HappenRequest) -> lab.HappenResponse:
        event = parse_event(request.json)
        if event.at_s:
            raise InputError("this event happens now, and takes no at_s: for later ones, use the scenario's events")
        events.check(self.network, self._environment, [event, *self._events])
        fault = events.apply(self.network, self.adapter, event)
        if fault is None:
            return lab.HappenResponse()
        if self.link is None:
            self.unsent_faults.append(fault)
            return lab.HappenResponse()
        with self._talking(self.link) as conversation:
            conversation.inject(fault)
        return lab.HappenResponse(fault=fault)

    def set_speed(self, request: lab.SetSpeedRequest) -> lab.SetSpeedResponse:
        if not 0 <= request.speed <= MAX_SPEED:
            raise InputError(f"the speed is {request.speed:g}, but should be from 0 to {MAX_SPEED}")
        self.speed = request.speed
        self._pause_at_us = self.network.time_us + (request.for_us or math.inf)
        return lab.SetSpeedResponse()

    def step_freely(self) -> e2.AgentMessage:
        """One step in real time, and its announcement."""
        while (fault := self._apply_due_events()) is not None:
            self.unsent_faults.append(fault)
        self._step()
        if self.network.time_us % 1_000_000 < self.network.step_us:
            self._last_second = self._scorekeeper.take()
        if self.network.time_us >= self._pause_at_us:
            self.speed = 0
        return self.adapter.announce()

    def steps_for(self, duration_us: int | None) -> int:
        """The length of a run, by default the scenario's, if the network can run that long."""
        scenario = self.network.scenario
        steps_left = self._last_step - self.network.latest.number
        if duration_us is not None:
            steps = scenario.steps(duration_us / 1000)
        elif scenario.duration_s or steps_left == math.inf:
            steps = int(min(scenario.steps((scenario.duration_s or DEFAULT_SECONDS) * 1000), steps_left))
        else:
            steps = int(steps_left)
        if steps < 0:
            raise InputError("a run cannot go back in time")
        if steps > steps_left or (steps_left == 0 and duration_us is None):
            file = scenario.channel.trace or scenario.ues.routes
            asked = f", less than the {steps * scenario.step_ms / 1000:g} s asked for" if steps else ""
            raise InputError(f"{file} has {steps_left * scenario.step_ms / 1000:g} s left{asked}")
        return steps

    @contextmanager
    def _talking(self, link: RicLink) -> Iterator[Conversation]:
        """After an error or an interruption in here, nobody knows whose turn it is."""
        if self._is_broken:
            raise RunError("this network failed in an earlier run, and cannot go on")
        if self._conversation is None:
            self._conversation = Conversation(link, self.adapter)
        self._is_broken = True
        yield self._conversation
        self._is_broken = False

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
        self._unreported.wall_seconds += time.perf_counter() - started_s
        return fault

    def _apply_due_events(self) -> e2.Fault | None:
        """Up to the first that the RIC must be told of, which it returns."""
        while self._events and round(self._events[0].at_s * 1e6) <= self.network.time_us:
            fault = events.apply(self.network, self.adapter, self._events.popleft())
            if fault is not None:
                return fault
        return None

    def _step(self) -> None:
        self.agent.advance()
        self._scorekeeper.note_step()
        if self._recording:
            self._recording.note_step()
