"""What a lockstep run is made of. Each mode joins the same network, broker and xApps behind `Wiring`."""

from dataclasses import dataclass
from typing import Any, Protocol

from e2proto.lab import Lab
from e2proto.v1 import bus_pb2 as bus
from e2proto.v1 import e2_pb2 as e2
from e2proto.v1 import lab_pb2
from ric.broker.accounts import RowCounts
from ric.broker.core import Rules
from ric.sdk import XApp
from riclab.deploy.choices import AnyXApp
from riclab.testbed.networks import NetworkPlan


@dataclass(frozen=True)
class Setup:
    network: NetworkPlan
    xapps: dict[str, AnyXApp]
    """By name. Where a wiring runs these very objects, it puts here any that takes another's place."""
    rules: Rules


class Wiring(Protocol):
    @property
    def lab(self) -> Lab: ...

    def run(self, request: lab_pb2.RunRequest) -> lab_pb2.RunResponse:
        """The Lab's `run`, with whatever the other parts need around it. It recovers from a fault that ends it."""

    def recover(self, fault: e2.Fault) -> None:
        """Starts the xApp that the fault has killed, if any, and returns once all have their sessions."""

    def operate(self, **request: Any) -> bus.Status:
        """Sends an OperatorRequest with those fields, and returns the broker's status."""

    def row_counts(self) -> list[RowCounts]:
        """The part of that status which every result needs."""

    def check_xapp(self, name: str, xapp: AnyXApp) -> None:
        """Raises InputError if it has a mistake, or cannot run in this mode."""

    def start_xapp(self, name: str, xapp: AnyXApp) -> None:
        """Returns once it has its session. It finds the store and the data folder that its name has."""

    def stop_xapp(self, name: str) -> None:
        """Returns once its handlers for stop have run, and the broker has its store. The run can go on without it."""

    def configure_xapp(self, name: str, wanted: XApp) -> None:
        """Gives the running xApp the fields of this object."""

    def remove_data(self, name: str) -> None:
        """Deletes the data folder of an xApp that has stopped."""
