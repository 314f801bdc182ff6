"""Routes for networks as they are now."""

import time

from fastapi import APIRouter, HTTPException
from fastapi.responses import PlainTextResponse
from google.protobuf.message import DecodeError

from e2proto.errors import InputError, RunError, unknown
from e2proto.tables import TableError
from e2proto.v1 import e2_pb2 as e2
from e2proto.v1 import lab_pb2
from ric.recording.names import column_name
from ric.smo.api.context import TheSmo
from ric.smo.core import Smo
from ric.smo.metrics import exposition
from ric.smo.views import ControlView, MeasurementView, NetworkView, ReportView, as_lists

router = APIRouter(tags=["networks"])

_ENTITIES = {e2.ENTITY_UE: "ue", e2.ENTITY_CELL: "cell", e2.ENTITY_SLICE: "slice"}
_FIRST_REPORT_S = 1.5
_POLL_S = 0.1


@router.get("/api/networks")
def list_networks(smo: TheSmo) -> list[NetworkView]:
    """The networks that are connected to the RIC, with what they declared."""
    return [_view(network, has_lab=network.name in smo.labs.networks) for network in smo.status.networks]


def _view(network: e2.Network, *, has_lab: bool) -> NetworkView:
    measurements: dict[str, dict[str, MeasurementView]] = {}
    for declared in network.measurements:
        column = column_name(declared.table, declared.name)
        view = MeasurementView(unit=declared.unit, description=declared.description, column=column)
        measurements.setdefault(declared.table, {})[declared.name] = view
    return NetworkView(
        name=network.name,
        time_s=network.time_us / 1e6,
        lab=has_lab,
        cells=[cell.nci for cell in network.cells],
        measurements=measurements,
        controls={control.name: _control_view(control) for control in network.controls},
    )


def _control_view(control: e2.ControlType) -> ControlView:
    entities = {parameter.entity for parameter in control.parameters}
    return ControlView(
        description=control.description, identifies=[name for key, name in _ENTITIES.items() if key in entities]
    )


@router.get("/api/networks/{name}/report")
def latest_report(name: str, smo: TheSmo) -> ReportView | None:
    """Every ordinary measurement, over history's period. Null if the network has sent none, and sends none now."""
    networks = {network.name: network for network in smo.status.networks}
    if name not in networks:
        raise HTTPException(404, unknown("network", name, networks))
    try:
        report = _first_report(smo, networks[name])
        return report and ReportView(time_s=report.time_us / 1e6, tables=as_lists(report.tables))
    except (DecodeError, TableError) as error:
        raise HTTPException(502, f"{name} sent a bad report: {error}") from None


def _first_report(smo: Smo, network: e2.Network) -> e2.Report | None:
    """The broker's latest. Before it has one, the Lab's serves even while the network is paused."""
    deadline_s = time.monotonic() + _FIRST_REPORT_S
    while not (data := smo.liaison.latest_report(network.name)):
        if observed := _observed(smo, network):
            return observed
        if time.monotonic() > deadline_s:
            return None
        time.sleep(_POLL_S)
    return e2.Report.FromString(data)


def _observed(smo: Smo, network: e2.Network) -> e2.Report | None:
    if network.name not in smo.labs.networks:
        return None
    try:
        report = smo.labs.of(network.name).observe(lab_pb2.ObserveRequest()).report
    except (InputError, RunError):
        return None
    on_request = {(each.table, each.name) for each in network.measurements if each.on_request}
    for name, table in report.tables.items():
        for column in [column for column in table.columns if (name, column.name) in on_request]:
            table.columns.remove(column)
    return report


@router.get("/metrics", response_class=PlainTextResponse)
def metrics(smo: TheSmo) -> bytes:
    """For Prometheus."""
    return exposition(smo)
