"""The ways to wire a lockstep run. Each puts the same emulator, broker and runtimes behind this interface."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Protocol

from e2proto.v1 import bus_pb2 as bus
from e2proto.v1 import e2_pb2 as e2
from e2proto.v1 import lab_pb2 as lab
from e2sim.scenario.settings import Scenario
from ric.broker.core import Rules
from ric.sdk import XApp

NETWORK = "testbed"


@dataclass(frozen=True)
class Setup:
    scenario: Scenario
    seed: int
    xapps: Mapping[str, XApp]
    rules: Rules


class Wiring(Protocol):
    def run(self, request: lab.RunRequest) -> lab.RunResponse: ...

    def observe(self) -> e2.Report: ...

    def happen(self, event_json: str) -> None: ...

    def truth(self) -> lab.GetTruthResponse: ...

    def operate(self, **request: Any) -> bus.Status:
        """Sends an OperatorRequest with those fields, and returns the broker's status."""
