"""Reference tables, made from the code, for `riclab describe` and for the docs. The first row is the headings."""

import json
from collections.abc import Iterable, Mapping

from e2sim.agent.controls import CONTROLS
from e2sim.agent.face import MeasurementType, Window
from e2sim.agent.measurements import MEASUREMENTS
from e2sim.agent.profiles import PROFILES
from e2sim.inputs.bundled import SCENARIOS
from e2sim.inputs.environment import open_environment
from e2sim.inputs.overrides import overridden, values_used
from e2sim.inputs.scenarios import describe_settings, load_scenario
from e2sim.scenario.settings import Scenario
from ric.sdk import XApp
from ric.sdk.reports import REPORTS
from riclab.catalogue import BUNDLED as BUNDLED_XAPPS
from riclab.catalogue import build

Rows = list[list[str]]

_WINDOWS = {
    Window.INSTANT: "instant",
    Window.PERIOD: "period mean",
    Window.FILTERED: "L3 filter",
    Window.SUM: "period sum",
}

_WIDEST_VALUE = 60


def settings(scenario: Scenario) -> Rows:
    """With the values that a run uses, which may come from the scenario's files."""
    sources = overridden(scenario)
    used = values_used(scenario)
    rows = [["setting", "value", "meaning"]]
    for name, stated, meaning in describe_settings(scenario):
        value = used.get(name, stated)
        text = value if isinstance(value, str) else json.dumps(value)
        if name in sources and name not in used:
            text = f"replaced by {sources[name]}"
        elif name in sources and value != stated:
            text += f", from {sources[name]}"
        if len(text) > _WIDEST_VALUE:  # Or it would widen every row.
            meaning = f"{meaning} It is {text}"
            text = "at the end of this row"
        rows.append([name, text, meaning])
    return rows


def offer(profile: str | None) -> list[Rows]:
    """The measurements of each table, and the controls: all of them, or those of a real gNB."""
    tables = MEASUREMENTS if profile is None else PROFILES[profile].measurements()
    names = CONTROLS if profile is None else PROFILES[profile].controls
    return [*(measurements(table, offered) for table, offered in tables.items()), controls(names)]


def measurements(table: str, offered: Mapping[str, MeasurementType] | None = None) -> Rows:
    attributes = {column.measurement: name for name, column in REPORTS[table].typed.items()}
    rows = [[f"{table}.", "on E2", "unit on E2", "window", "meaning"]]
    for name, measurement in (MEASUREMENTS[table] if offered is None else offered).items():
        meaning = measurement.description
        if measurement.on_request:
            meaning += " Only on request."
        rows.append([attributes.get(name, name), name, measurement.unit, _WINDOWS[measurement.window], meaning])
    return rows


def controls(names: Iterable[str] = CONTROLS) -> Rows:
    rows = [["control", "columns, key first", "meaning"]]
    for name in names:
        control = CONTROLS[name]
        rows.append([name, ", ".join(parameter.name for parameter in control.parameters), control.description])
    return rows


def scenarios() -> Rows:
    rows = [["name", "cells", "UEs", "background xApps", "what it is"]]
    for name in SCENARIOS:
        scenario = load_scenario(name)
        counts = [str(len(open_environment(scenario, seed=1).cells)), str(scenario.ues.count)]
        xapps = [*scenario.xapps, *(f"{xapp} (demo only)" for xapp in scenario.demo_xapps)]
        rows.append([name, *counts, ", ".join(xapps), scenario.description])
    return rows


def xapps() -> Rows:
    rows = [["name", "what it does", "fields, with their defaults"]]
    for name in BUNDLED_XAPPS:
        xapp = build(name)
        fields = [
            f"`{key}={getattr(xapp, key)}`"
            for key in xapp.settings_model.model_fields
            if key not in XApp.settings_model.model_fields
        ]
        rows.append([name, (xapp.__doc__ or "").splitlines()[0], ", ".join(fields)])
    return rows


def limits() -> Rows:
    from e2proto import MAX_MESSAGE_BYTES, MAX_STORE_BYTES, policies
    from e2proto.starting import MAX_START_S
    from e2sim.inputs import cell_lists, scenarios, yaml_text
    from e2sim.inputs.routes import reading
    from e2sim.scenario import limits as sizes
    from ric.broker import pacing, refusals, sessions
    from ric.smo import descriptor
    from ric.smo.api import a1

    found = [
        ("UEs at one time, and in a file of routes", sizes.MAX_UES, ""),
        ("Cells, and so nodes of a graph", sizes.MAX_CELLS, ""),
        ("UEs times cells", sizes.MAX_LINKS, ""),
        ("Carriers", sizes.MAX_CARRIERS, ""),
        ("Slices", sizes.MAX_SLICES, ""),
        ("A run, a trace or routes", sizes.MAX_SECONDS, "s"),
        ("Routes in degrees, from their middle", reading.MAX_REACH_KM, "km"),
        ("A gain map in memory", sizes.MAX_MAP_MB, "MB"),
        ("A gain map's file", sizes.MAX_MAP_FILE_MB, "MB"),
        ("A scenario's file", scenarios.MAX_FILE_MB, "MB"),
        ("Nesting in YAML", yaml_text.MAX_DEPTH, "levels"),
        ("A list of cells", cell_lists.MAX_LIST_MB, "MB"),
        ("A graph's file", sizes.MAX_GRAPH_MB, "MB"),
        ("A CSV, routes or footprints", sizes.MAX_SHEET_MB, "MB"),
        ("The files of an xApp that is deployed or sent to a cluster", descriptor.MAX_FILES_MB, "MB"),
        ("The settings of an xApp that is deployed", descriptor.MAX_CONFIG_BYTES, "bytes"),
        ("A message on E2 or the bus", MAX_MESSAGE_BYTES / 2**20, "MB"),
        ("A policy", policies.MAX_POLICY_BYTES / 2**10, "KB"),
        ("A policy's id", policies.MAX_ID_LENGTH, "characters"),
        ("Policies in the SMO", a1.MAX_POLICIES, ""),
        ("Their bodies together", a1.MAX_POLICIES_BYTES / 2**20, "MB"),
        ("An xApp's subscriptions, timers, topics and policy types", refusals.MAX_HANDLERS, ""),
        ("Its declaration of them, with their schemas", refusals.MAX_HELLO_BYTES / 2**20, "MB"),
        ("Its start", MAX_START_S, "s"),
        ("Its store", MAX_STORE_BYTES / 2**10, "KB"),
        ("Its controls without an outcome", sessions.MAX_OPEN_CONTROLS, ""),
        ("Their rows", sessions.MAX_OPEN_ROWS, ""),
        ("In real time, its controls in one tick", pacing.MAX_CONTROLS_PER_TICK, ""),
        ("In real time, its controls", pacing.CONTROLS_PER_S, "a second"),
        ("In real time, its rows", pacing.ROWS_PER_S, "a second"),
    ]
    return [["what", "at most"], *([what, f"{most:,.0f} {unit}".strip()] for what, most, unit in found)]
