"""The Lab as an object. lab.proto explains each method."""

import re
from typing import Protocol

from google.protobuf.descriptor import MethodDescriptor

from e2proto.v1 import lab_pb2 as lab

SERVICE = lab.DESCRIPTOR.services_by_name["LabService"]


class Lab(Protocol):
    """A network in this process, or a client of one in another. A method raises InputError or RunError."""

    def run(self, request: lab.RunRequest, /) -> lab.RunResponse: ...

    def get_results(self, request: lab.GetResultsRequest, /) -> lab.GetResultsResponse: ...

    def observe(self, request: lab.ObserveRequest, /) -> lab.ObserveResponse: ...

    def keep_step(self, request: lab.KeepStepRequest, /) -> lab.KeepStepResponse: ...

    def get_truth(self, request: lab.GetTruthRequest, /) -> lab.GetTruthResponse: ...

    def get_world(self, request: lab.GetWorldRequest, /) -> lab.GetWorldResponse: ...

    def happen(self, request: lab.HappenRequest, /) -> lab.HappenResponse: ...

    def set_speed(self, request: lab.SetSpeedRequest, /) -> lab.SetSpeedResponse: ...

    def get_backlog(self, request: lab.GetBacklogRequest, /) -> lab.GetBacklogResponse: ...


def python_name(method: MethodDescriptor) -> str:
    """`get_truth` for GetTruth."""
    return re.sub(r"(?<!^)(?=[A-Z])", "_", method.name).lower()
