"""A recording with the Lab's methods."""

import json
from collections import deque
from collections.abc import Iterable, Iterator, Mapping

import numpy as np

from e2proto import NO_CELL, tables
from e2proto.errors import InputError
from e2proto.tables import Array
from e2proto.v1 import e2_pb2 as e2
from e2proto.v1 import lab_pb2 as lab
from e2proto.v1.table_pb2 import Table
from e2sim.agent.face import Reading
from e2sim.agent.protobuf import encode_report
from e2sim.lab.backlog import SCENARIO
from e2sim.lab.clockwork import Clockwork, ReadResults
from e2sim.lab.events import fault_of
from e2sim.lab.recording import ReportBuffer
from e2sim.scenario.events import KINDS, RicFault, parse_event
from riclab.recording import Recording
from riclab.recording.events import read_events
from riclab.replay.adapter import ReplayAdapter
from riclab.replay.agent import SampleAgent, SampleReporter
from riclab.replay.outline import Outline

# The Lab's columns of ground truth, each with the measurement that stands for it, and its value where there is none.
_Truth = Mapping[str, tuple[str, float]]
_NOWHERE: _Truth = {"x_m": ("", np.nan), "y_m": ("", np.nan)}
_UES: _Truth = {**_NOWHERE, "cell": ("serving_cell", NO_CELL), "outage": ("", False)}
_CELLS: _Truth = {
    **_NOWHERE,
    "load_pct": ("RRU.PrbTotDl", np.nan),
    "on_air": ("on_air", True),
    "failed": ("", False),
    "domain": ("domain", 0),
    "orchestrator": ("orchestrator", NO_CELL),
    "site": ("site", NO_CELL),
    "site_latency_ms": ("site_latency_ms", np.nan),
}


class Replay(Clockwork):
    """It has no KPIs, since they would be those of the recorded run, whatever the xApps do now."""

    def __init__(self, recording: Recording, outline: Outline, name: str, seed: int, *, lockstep: bool) -> None:
        self._outline = outline
        self._agent = SampleAgent(recording, outline)
        self._faults = deque(recorded_faults(recording))
        self._reports: ReportBuffer | None = None
        adapter = ReplayAdapter(self._agent, recording, outline, name=name, seed=seed, lockstep=lockstep)
        self._digest = adapter.digest
        super().__init__(adapter, step_us=outline.step_us, end_us=outline.end_us, source=recording.folder)

    @property
    def time_us(self) -> int:
        return self._agent.read().time_us

    def get_truth(self, request: lab.GetTruthRequest) -> lab.GetTruthResponse:
        return lab.GetTruthResponse(
            network=self.adapter.network.name,
            time_us=self.time_us,
            speed=self.speed,
            held_speed=self.held_speed(),
            ues=self._truth("ues", _UES),
            cells=self._truth("cells", _CELLS),
        )

    def get_world(self, request: lab.GetWorldRequest) -> lab.GetWorldResponse:
        links = {"from": np.empty(0, np.int64), "to": np.empty(0, np.int64), "latency_ms": np.empty(0)}
        return lab.GetWorldResponse(tables={"links": tables.encode(links)})

    def happen(self, request: lab.HappenRequest) -> lab.HappenResponse:
        event = parse_event(request.json)
        if not isinstance(event, RicFault) or event.at_s:
            raise InputError(
                "this network is a recording, which cannot react: "
                "it takes only ric_restarts, xapp_crashes and xapp_stalls, and with no at_s"
            )
        self._backlog.add_event(self.time_us, event, request.by)
        return self._inject(fault_of(event, self.time_us))

    def _apply_due_events(self) -> e2.Fault | None:
        if self._faults and round(self._faults[0].at_s * 1e6) <= self.time_us:
            event = self._faults.popleft()
            self._backlog.add_event(self.time_us, event, SCENARIO)
            return fault_of(event, self.time_us)
        return None

    def _step(self) -> None:
        self._agent.advance()
        if self._reports:
            self._reports.note_step(self._agent.read())

    def _start_recording(self) -> None:
        if self._reports is None:
            reporter = SampleReporter(self._outline.declaration, self._outline.reportable())
            self._reports = ReportBuffer(reporter, self.step_us)

    def _take_recording(self, response: lab.RunResponse) -> None:
        if self._reports:
            self._reports.take(response)

    def _end_span(self) -> ReadResults:
        digest = self._digest.text()
        return lambda: (digest, {})

    def _observe(self, reading: Reading, wanted: Mapping[str, Iterable[str]]) -> e2.Report:
        wanted = wanted or {"ues": [], "slices": [], **self._outline.reportable()}
        return encode_report(reading.time_us, SampleReporter(self._outline.declaration, wanted).report(reading))

    def _lasting_reading(self) -> Reading:
        return self._agent.read()

    def _truth(self, table: str, columns: _Truth) -> Table:
        reading = self._agent.read()
        ids = reading.ids(table)
        values: dict[str, Array] = {"id": ids}
        for name, (measurement, otherwise) in columns.items():
            is_known = self._outline.has(table, measurement)
            values[name] = reading.latest(table, measurement) if is_known else np.full(len(ids), otherwise)
        return tables.encode(values)


def recorded_faults(recording: Recording) -> Iterator[RicFault]:
    """Those of the RIC and the xApps, which must happen again. The network's own events show in its reports."""
    for recorded in read_events(recording.table("events")):
        if recorded.name in KINDS:
            event = parse_event(
                json.dumps({**recorded.values, "event": recorded.name, "at_s": recorded.time_ms / 1000})
            )
            if isinstance(event, RicFault):
                yield event
