"""What a lockstep run is made of. Each mode joins the same network, broker and xApps behind `Wiring`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Protocol

from e2proto.lab import Lab
from e2proto.v1 import bus_pb2 as bus
from e2proto.v1 import lab_pb2
from ric.broker.core import Rules
from ric.sdk import XApp
from riclab.testbed.networks import NetworkPlan


@dataclass(frozen=True)
class Setup:
    network: NetworkPlan
    xapps: Mapping[str, XApp]
    rules: Rules


class Wiring(Protocol):
    @property
    def lab(self) -> Lab: ...

    def run(self, request: lab_pb2.RunRequest) -> lab_pb2.RunResponse:
        """The Lab's `run`, with whatever the other parts need around it."""

    def operate(self, **request: Any) -> bus.Status:
        """Sends an OperatorRequest with those fields, and returns the broker's status."""
