"""Routes for the emulator's Lab."""

import json
import math
from typing import Annotated

from fastapi import APIRouter, Body, Depends, HTTPException, Query
from pydantic import JsonValue

from e2proto.errors import InputError, unknown
from e2proto.kpis import decode_kpis
from e2proto.lab import Lab
from e2proto.v1 import lab_pb2
from ric.smo.api.context import By, TheSmo
from ric.smo.labs import NoLabError
from ric.smo.views import LabView, TruthView, WorldView, as_lists

router = APIRouter(prefix="/api/lab", tags=["lab"])


def _lab(
    smo: TheSmo, network: Annotated[str | None, Query(description="Needed if there are several emulators.")] = None
) -> Lab:
    try:
        return smo.labs.of(network)
    except NoLabError as error:
        raise HTTPException(404, str(error)) from None


TheLab = Annotated[Lab, Depends(_lab)]


@router.get("")
def lab_state(lab: TheLab) -> LabView:
    """The emulator's clock and its true KPIs."""
    return _view(lab.get_truth(lab_pb2.GetTruthRequest()))


@router.get("/truth")
def lab_truth(lab: TheLab) -> TruthView:
    """The same, with the place and the state of each UE and cell."""
    truth = lab.get_truth(lab_pb2.GetTruthRequest())
    return TruthView(**dict(_view(truth)), tables=as_lists({"ues": truth.ues, "cells": truth.cells}))


def _view(truth: lab_pb2.GetTruthResponse) -> LabView:
    return LabView(
        network=truth.network,
        time_s=truth.time_us / 1e6,
        speed=truth.speed,
        held_speed=round(truth.held_speed, 3) if truth.HasField("held_speed") else None,
        ues=truth.ues.rows,
        cells=truth.cells.rows,
        kpis=decode_kpis(truth.kpis),
    )


@router.get("/world")
def lab_world(lab: TheLab) -> WorldView:
    """Buildings, coverage and transport links."""
    world = lab.get_world(lab_pb2.GetWorldRequest())
    return WorldView(width_m=world.width_m, height_m=world.height_m, tables=as_lists(world.tables))


@router.post("/events", status_code=204)
def happen(event: dict[str, JsonValue], lab: TheLab, smo: TheSmo, by: By) -> None:
    """Makes an event happen now. It is written as in a scenario, without a time."""
    # The emulator knows neither of these, and the broker hears of a fault only after this has answered.
    xapp = event.get("xapp")
    if isinstance(xapp, str) and xapp not in smo.xapps():
        raise InputError(unknown("xApp", xapp, smo.xapps()))
    hits_the_ric = xapp is not None or str(event.get("event")).lower() == "ric_restarts"
    if hits_the_ric and len(smo.status.networks) > 1:
        raise InputError("this fault follows one network's clock, and the RIC serves more than one")
    lab.happen(lab_pb2.HappenRequest(json=json.dumps(event), by=by))


@router.put("/speed", status_code=204)
def set_speed(lab: TheLab, speed: Annotated[float, Body()], for_ms: Annotated[float, Body(ge=0, le=1e12)] = 0) -> None:
    """Simulated seconds for each wall second. 0 pauses, and so does the end of `for_ms`. Those add up."""
    lab.set_speed(lab_pb2.SetSpeedRequest(speed=speed, for_us=math.ceil(for_ms * 1000)))
