"""One emulated network with its agent and its scorekeeper. It has the Lab's methods, and does no I/O."""

import math
from collections.abc import Iterable, Mapping

from e2proto import subscriptions
from e2proto.dapps import DApp
from e2proto.errors import InputError
from e2proto.kpis import Kpis, encode_kpis
from e2proto.v1 import e2_pb2 as e2
from e2proto.v1 import lab_pb2 as lab
from e2sim.agent.emulated import EmulatedAgent
from e2sim.agent.face import Reading
from e2sim.agent.protobuf import ProtobufAdapter, encode_report
from e2sim.agent.reporting import Reporter
from e2sim.inputs.environment import open_environment
from e2sim.lab import events, scene
from e2sim.lab.backlog import SCENARIO, SLOT_US, OutageTally
from e2sim.lab.clockwork import Clockwork, ReadResults
from e2sim.lab.recording import RecordingBuffer
from e2sim.lab.scorekeeper import Scorekeeper
from e2sim.ran.network import Network
from e2sim.scenario.agenda import Agenda
from e2sim.scenario.events import parse_event
from e2sim.scenario.settings import DEFAULT_SECONDS, Scenario


class Emulator(Clockwork):
    def __init__(self, scenario: Scenario, name: str, seed: int, dapps: Mapping[str, DApp], *, lockstep: bool) -> None:
        if not 0 <= seed < 2**64:
            raise InputError(f"the seed is {seed}, but should be from 0 to 2**64 - 1")
        self._environment = open_environment(scenario, seed)
        self.network = Network(scenario, self._environment, seed)
        self.agent = EmulatedAgent(self.network, dapps, lockstep=lockstep)
        self._outages = OutageTally(self.network.step_us)
        observer = None if lockstep else self._outages.add
        self._scorekeeper = Scorekeeper(self.network, has_digest=lockstep, observer=observer)
        self._observable = self.agent.declare_to_lab()
        self._agenda = Agenda(scenario.events)
        events.check(self.network, self._environment, self._agenda.ahead())
        self._recording: RecordingBuffer | None = None
        self._last_second: Kpis = {}
        self._second_from_us = 0
        step_us = self.network.step_us
        last_us = self._environment.end_us
        super().__init__(
            ProtobufAdapter(self.agent, name=name, seed=seed, lockstep=lockstep),
            step_us=step_us,
            end_us=math.inf if last_us is None else scenario.steps(last_us / 1000) * step_us,
            source=scenario.channel.trace or scenario.ues.routes,
        )

    @property
    def time_us(self) -> int:
        return self.network.time_us

    def get_truth(self, request: lab.GetTruthRequest) -> lab.GetTruthResponse:
        return lab.GetTruthResponse(
            network=self.adapter.network.name,
            time_us=self.network.time_us,
            speed=self.speed,
            held_speed=self.held_speed(),
            kpis=encode_kpis(self._last_second),
            ues=scene.ues(self.network, self._environment.indoor_ids),
            cells=scene.cells(self.network),
        )

    def get_world(self, request: lab.GetWorldRequest) -> lab.GetWorldResponse:
        return scene.world(self.network, self._environment.area)

    def happen(self, request: lab.HappenRequest) -> lab.HappenResponse:
        event = parse_event(request.json)
        if event.at_s:
            raise InputError("this event happens now, and takes no at_s: for later ones, use the scenario's events")
        events.check(self.network, self._environment, [event, *self._agenda.ahead()])
        fault = events.apply(self.network, self.adapter, event)
        self._backlog.add_event(self.time_us, event, request.by)
        return lab.HappenResponse() if fault is None else self._inject(fault)

    def step_freely(self) -> e2.AgentMessage:
        announcement = super().step_freely()
        if subscriptions.is_due(SLOT_US, self.time_us - self.step_us, self.time_us):
            self._scorekeeper.settle_all()
            self._backlog.add_outages(self._outages.take(self.time_us))
        if self.time_us % 1_000_000 < self.step_us:
            _, self._last_second = self._scorekeeper.end_span().read()
            kpis = encode_kpis(self._last_second)
            self._backlog.add_second(lab.Second(from_us=self._second_from_us, to_us=self.time_us, kpis=kpis))
            self._second_from_us = self.time_us
        return announcement

    def steps_for(self, duration_us: int | None) -> int:
        """By default a run lasts as long as the scenario says."""
        duration_s = self.network.scenario.duration_s
        left_us = self.end_us - self.time_us
        if duration_us is None and left_us > 0 and (duration_s or left_us == math.inf):
            duration_us = round(min((duration_s or DEFAULT_SECONDS) * 1e6, left_us))
        return super().steps_for(duration_us)

    def _apply_due_events(self) -> e2.Fault | None:
        while event := self._agenda.pop_due(self.network.time_us):
            fault = events.apply(self.network, self.adapter, event)
            self._backlog.add_event(self.time_us, event, SCENARIO)
            if fault is not None:
                return fault
        return None

    def _step(self) -> None:
        self.agent.advance()
        self._scorekeeper.note_step()
        if self._recording:
            self._recording.note_step()

    def _start_recording(self) -> None:
        if self._recording is None:
            self._recording = RecordingBuffer(self.network, self.agent)

    def _take_recording(self, response: lab.RunResponse) -> None:
        if self._recording:
            self._recording.take(response)

    def _end_span(self) -> ReadResults:
        return self._scorekeeper.end_span().read

    def _observe(self, reading: Reading, wanted: Mapping[str, Iterable[str]]) -> e2.Report:
        reporter = Reporter(self._observable, wanted or self._observable.measurements)
        return encode_report(reading.time_us, reporter.report(reading))

    def _lasting_reading(self) -> Reading:
        return self.agent.read_for_later()
