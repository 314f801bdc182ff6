"""The page's text and tables: where the recording is from, its KPIs, its events and its controls."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

import polars as pl

from e2proto.errors import listing
from e2sim.scenario.settings import FORMAT_VERSION, Scenario
from riclab.experiments.report import KPI_TITLES, Report
from riclab.experiments.statistics import number
from riclab.recording import Recording
from riclab.recording_page.rows import has_rows

_MOST_SPANS = 6  # Whose KPIs are shown.
_MOST_EVENTS = 100
_LEADING_KPIS = ("outage_pct", "goodput_mean_mbps", "handover_attempts", "radio_link_failures", "transport_latency_ms")


def draw_origin(report: Report, recording: Recording) -> None:
    manifest = recording.manifest
    description = manifest.get("scenario", manifest).get("description", "")
    if imported := manifest.get("import"):
        report.paragraph(f"{description} Imported from {listing(imported['files'], 5)}.")
        report.table([["What the import said"], *([note] for note in imported["notes"])])
        return
    report.paragraph(_origin(manifest, description))
    if "scenario" in manifest:
        changed = _changed_settings(manifest["scenario"], Scenario(version=FORMAT_VERSION).model_dump(mode="json"))
        with report.folded("The scenario's settings, where they differ from the defaults"):
            report.table([["Setting", "Value"], *changed])
    settings = manifest.get("xapp_settings", {})
    xapps = [[name, _pairs(settings[name]) if name in settings else text] for name, text in manifest["xapps"].items()]
    if xapps:
        report.table([["xApp", "Settings"], *xapps])
    else:
        report.paragraph("No xApp ran.")


def _origin(manifest: Mapping[str, Any], description: str) -> str:
    if live := manifest.get("live"):
        span = f"from {live['from_s']:g} to {live['to_s']:g} s"
        return f"Run {live['run']} of the live network {live['network']}, {span}. Times here count from that start."
    if name := manifest.get("scenario_name"):
        return f"The scenario {name}, with seed {manifest['seed']}. {description}"
    kind = "An emulated network" if "scenario" in manifest else "A replay"
    return f"{kind}, with seed {manifest['seed']}. {description}"


def _changed_settings(stored: Mapping[str, Any], defaults: Mapping[str, Any], prefix: str = "") -> Iterator[list[str]]:
    for key, value in stored.items():
        if isinstance(value, dict):
            yield from _changed_settings(value, defaults.get(key, {}), f"{prefix}{key}.")
        elif key != "description" and value != defaults.get(key):
            yield [prefix + key, _as_text(value)]


def _pairs(values: Mapping[str, Any]) -> str:
    return ", ".join(f"{key}={_as_text(value)}" for key, value in values.items() if value is not None)


def _as_text(value: object) -> str:
    if isinstance(value, dict):
        return f"{{{_pairs(value)}}}"
    if isinstance(value, list):
        return f"[{', '.join(map(_as_text, value))}]"
    if isinstance(value, str):
        return value
    return json.dumps(value).removesuffix(".0")


def draw_kpis(report: Report, recording: Recording) -> None:
    kpis = recording.table("kpis")
    if not has_rows(kpis):
        if "scenario" in recording.manifest:
            report.paragraph("The run did not finish, so it has no KPIs.")
        return
    spans = kpis.tail(_MOST_SPANS + 1).collect()
    report.heading("KPIs" if len(spans) <= _MOST_SPANS else "The last KPIs")
    spans = spans.tail(_MOST_SPANS)
    headings = ["KPI", *(f"{start / 1000:g} to {end / 1000:g} s" for start, end in spans["from_ms", "to_ms"].rows())]
    figures = {
        column.name: [value if isinstance(value, str) else number(value) for value in column]
        for column in spans.drop("from_ms", "to_ms").iter_columns()
    }
    if leading := [[KPI_TITLES[kpi], *figures[kpi]] for kpi in _LEADING_KPIS if kpi in figures]:
        report.table([headings, *leading])
    with report.folded("All KPIs"):
        report.table([headings, *([kpi, *values] for kpi, values in figures.items())])


def draw_events(report: Report, recording: Recording) -> None:
    events = recording.table("events")
    if not has_rows(events):
        return
    first = events.sort("time_ms", maintain_order=True).head(_MOST_EVENTS + 1).collect()
    report.heading("Events" if len(first) <= _MOST_EVENTS else f"The first {_MOST_EVENTS} events")
    rows = [
        [f"{event['time_ms'] / 1000:g}", event["event"], event.get("text") or _pairs(json.loads(event["values"]))]
        for event in first.head(_MOST_EVENTS).iter_rows(named=True)
    ]
    report.table([["Time, s", "Event", "Details"], *rows])


def draw_outcomes(report: Report, recording: Recording) -> None:
    controls = recording.table("controls")
    if not has_rows(controls):
        return
    keys = [pl.col("xapp"), pl.col("control"), pl.col("outcome")]
    counts = controls.group_by(keys).len().sort(keys).collect()
    report.heading("Controls")
    report.table([["xApp", "Control", "Outcome", "Rows"], *([*names, f"{rows:,}"] for *names, rows in counts.rows())])
