"""What a recording says of its network, in either version of the format."""

import math
from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import polars as pl
from google.protobuf.json_format import ParseDict, ParseError

from e2proto.errors import InputError
from e2proto.v1 import e2_pb2 as e2
from e2sim.agent.controls import CONTROLS
from e2sim.agent.face import ControlType, Declaration, Entity, GlobalCellId, MeasurementType, Parameter, Window
from e2sim.agent.measurements import MEASUREMENTS
from e2sim.lab.recording import REPORT_PERIOD_US
from ric.recording import MANIFEST
from ric.sdk.reports import REPORTS
from riclab.recording import Recording

LOGGED_UES = "logged_ues"
_LOGGED_UES = MeasurementType("UEs", Window.INSTANT, "How many of the log's UEs the cell serves.")


@dataclass(frozen=True)
class Outline:
    description: str
    seed: int | None
    """That of the xApps' random numbers. A field log has none."""
    step_us: int
    end_us: int
    max_age_us: int
    """A sample holds for less than this."""
    is_log: bool
    """A field log has its own times, and no row for most cells. Otherwise each report has every row."""
    declaration: Declaration
    sampled: dict[str, dict[str, str]]
    """By table: each measurement that it has a column for, and that column."""
    start_us: int
    """Before this, the tables have nothing to report."""

    def has(self, table: str, name: str) -> bool:
        """False for a measurement that was declared, but is in no table."""
        return name in self.sampled.get(table, ()) or (name == LOGGED_UES and self.is_log)

    def reportable(self) -> dict[str, list[str]]:
        """By table, the measurements that any subscription can have."""
        declared = self.declaration.measurements
        return {table: [name for name in names if self.has(table, name)] for table, names in declared.items()}


def read_outline(recording: Recording) -> Outline:
    try:
        return _outline(recording)
    except (KeyError, TypeError, AttributeError, ZeroDivisionError, ParseError):
        raise InputError(f"{recording.folder / MANIFEST} is damaged") from None


def _outline(recording: Recording) -> Outline:
    manifest = recording.manifest
    end_ms = manifest.get("end_ms") or _last_time_ms(recording)
    if not end_ms:
        raise InputError(f"{recording.folder} has nothing to replay: its run never took a step")
    sampled = {}
    for table, report in REPORTS.items():
        columns = recording.table(table).collect_schema().names()
        if columns:
            sampled[table] = {report.measurement(name): name for name in columns if name not in ("time_ms", "id")}
    declaration = _declared(manifest["network"]) if "network" in manifest else _as_version_1(recording, sampled)

    is_log = "import" in manifest
    if is_log:  # Every report of UEs comes with a table of cells, which must have something to declare.
        cells = {**declaration.measurements.get("cells", {}), LOGGED_UES: _LOGGED_UES}
        declaration = Declaration(declaration.cells, {**declaration.measurements, "cells": cells}, declaration.controls)
    scenario = manifest.get("scenario", {})
    step_us = round((scenario or manifest)["step_ms"] * 1000)
    if is_log:
        start_us = 0
        max_age_us = round(manifest["max_age_ms"] * 1000) + 1
    elif "live" in manifest:
        if "first_report_ms" not in manifest["live"]:
            raise InputError(f"{recording.folder} is a part of the SMO's history: save it with `riclab record` first")
        start_us = round(manifest["live"]["first_report_ms"] * 1000)
        max_age_us = max(round(manifest["max_age_ms"] * 1000), step_us)
    else:
        start_us = REPORT_PERIOD_US
        max_age_us = math.ceil(REPORT_PERIOD_US / step_us) * step_us
    return Outline(
        description=(scenario or manifest)["description"],
        seed=manifest.get("seed"),
        step_us=step_us,
        end_us=round(end_ms * 1000),
        max_age_us=max_age_us,
        is_log=is_log,
        declaration=declaration,
        sampled=sampled,
        start_us=start_us,
    )


def _last_time_ms(recording: Recording) -> float:
    """A run that was killed has no KPIs, and a replay has no totals."""
    last_ms = 0.0
    for name, column in (("kpis", "to_ms"), ("totals", "time_ms"), ("cells", "time_ms")):
        table = recording.table(name)
        if table.collect_schema():
            last_ms = max(last_ms, table.select(pl.max(column)).collect().item() or 0)
    return last_ms


def _as_version_1(recording: Recording, sampled: dict[str, dict[str, str]]) -> Declaration:
    """It holds no declaration, but only the emulator wrote it."""
    cell_ids = next(recording.parts("cell_steps"), pl.DataFrame({"id": []}))["id"].unique().sort()
    plmn = recording.manifest["scenario"]["cells"]["plmn"]
    measurements = {table: {name: MEASUREMENTS[table][name] for name in names} for table, names in sampled.items()}
    return Declaration([GlobalCellId(plmn, cell) for cell in cell_ids], measurements, CONTROLS)


def _declared(entry: dict[str, object]) -> Declaration:
    network = ParseDict(entry, e2.Network(), ignore_unknown_fields=True)
    measurements: defaultdict[str, dict[str, MeasurementType]] = defaultdict(dict)
    for declared in network.measurements:
        standard = MEASUREMENTS.get(declared.table, {}).get(declared.name)
        measurements[declared.table][declared.name] = MeasurementType(
            unit=declared.unit,
            window=Window[e2.Window.Name(declared.window or e2.WINDOW_INSTANT).removeprefix("WINDOW_")],
            description=declared.description,
            dtype=standard.dtype if standard else np.float64,
            on_request=declared.on_request,
        )
    cells = [GlobalCellId(cell.plmn, cell.nci) for cell in network.cells]
    return Declaration(cells, dict(measurements), {control.name: _control(control) for control in network.controls})


def _control(control: e2.ControlType) -> ControlType:
    parameters = [
        Parameter(
            name=parameter.name,
            unit=parameter.unit,
            entity=Entity.__members__.get(e2.Entity.Name(parameter.entity).removeprefix("ENTITY_")),
            vector=parameter.vector,
        )
        for parameter in control.parameters
    ]
    return ControlType(control.description, parameters, key_count=1 + len(control.subkeys))
