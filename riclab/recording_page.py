"""`riclab report`: a recording as one self-contained page."""

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from typing import Any

import plotly.graph_objects as go
import polars as pl
from plotly.subplots import make_subplots

from e2proto import NO_CELL
from e2proto.errors import InputError, listing
from riclab.experiments.report import COLOURS, Report
from riclab.experiments.statistics import number
from riclab.recording import Recording

MOST_UES = 200
_BINS = 300
_MOST_MARKS = 300  # Of one UE's controls.
_MOST_CALLS = 6  # Of `run`, whose KPIs are shown.
_MOST_EVENTS = 100
_MEANS = pl.mean("outage_pct", "goodput_mbps")
_GOODPUT = "goodput, Mbit/s"


@dataclass(frozen=True)
class _Timeline:
    """What is drawn of one UE. Each list has an entry for each panel: the serving cell, a measure, the controls."""

    label: str
    x: list[Any]
    y: list[Any]
    notes: list[Any]
    symbols: list[Any]


def draw(recording: Recording, chosen: Sequence[int] = ()) -> Report:
    manifest = recording.manifest
    report = Report(f"Recording: {recording.folder.resolve().name}")
    description = manifest.get("scenario", manifest)["description"]
    if imported := manifest.get("import"):
        report.paragraph(f"{description} Imported from {listing(imported['files'], 5)}.")
        report.table([["what the import said"], *([note] for note in imported["notes"])])
    else:
        report.paragraph(f"{description} Seed {manifest['seed']}.")
        report.table([["xApp", "configuration"], *manifest["xapps"].items()])
        if _has_rows(kpis := recording.table("kpis")):
            _draw_kpis(report, kpis)
        else:
            report.paragraph("The run did not finish, so it has no KPIs.")

    events = recording.table("events")
    if _has_rows(events):
        _draw_events(report, events)

    controls = recording.table("controls")
    if _has_rows(controls):
        _draw_outcomes(report, controls)

    ue_steps = recording.table("ue_steps")
    if _has_rows(ue_steps) and (end_ms := ue_steps.select(pl.max("time_ms")).collect().item()):
        ue_steps = ue_steps.with_columns(
            time_s=_binned_s(max(end_ms / _BINS, 100)),
            outage_pct=_outage_pct(manifest["scenario"]["traffic"]["outage_mbps"]),
        )
        _draw_network(report, ue_steps)
        _draw_ues(report, ue_steps, controls, chosen)
    elif "scenario" not in manifest:  # A field log or a replay has measurements, and no ground truth.
        _draw_measurements(report, recording, chosen)
    return report


def _binned_s(bin_ms: float) -> pl.Expr:
    return (pl.col("time_ms") / bin_ms).ceil() * bin_ms / 1000


def _has_rows(table: pl.LazyFrame) -> bool:
    return bool(table.collect_schema())


def _outage_pct(outage_mbps: float) -> pl.Expr:
    """100 for a UE's step in outage, and otherwise 0."""
    least_mbps = pl.min_horizontal(pl.col("demand_mbps").fill_nan(None), pl.lit(outage_mbps, pl.Float32))
    return (pl.col("goodput_mbps") < least_mbps).cast(pl.Float64) * 100


def _draw_kpis(report: Report, kpis: pl.LazyFrame) -> None:
    calls = kpis.tail(_MOST_CALLS).collect()
    rows = [
        [column.name, *(value if isinstance(value, str) else number(value) for value in column)]
        for column in calls.iter_columns()
    ]
    report.heading("KPIs")
    report.table([["KPI", *["a call of run"] * len(calls)], *rows])


def _draw_outcomes(report: Report, controls: pl.LazyFrame) -> None:
    keys = ["xapp", "control", "outcome"]
    counts = controls.group_by(keys).len("rows").sort(keys).collect()
    report.heading("Controls")
    report.table([counts.columns, *([str(value) for value in row] for row in counts.rows())])


def _draw_events(report: Report, events: pl.LazyFrame) -> None:
    first = events.sort("time_ms", maintain_order=True).head(_MOST_EVENTS + 1).collect()
    report.heading("Events" if len(first) <= _MOST_EVENTS else f"The first {_MOST_EVENTS} events")
    rows = [[f"{time_ms / 1000:g}", event, values] for time_ms, event, values in first.head(_MOST_EVENTS).rows()]
    report.table([["time, s", "event", "values"], *rows])


def _draw_measurements(report: Report, recording: Recording, chosen: Sequence[int]) -> None:
    for table, heading in (("ues", "The UEs"), ("cells", "The cells")):
        rows = recording.table(table)
        floats = [name for name, dtype in rows.collect_schema().items() if dtype.is_float() and name != "time_ms"]
        if not floats or not rows.select(pl.len()).collect().item():
            continue
        end_ms = rows.select(pl.max("time_ms")).collect().item()
        rows = rows.with_columns(pl.col(floats).fill_nan(None), time_s=_binned_s(max(end_ms / _BINS, 1)))
        means = rows.group_by("time_s").agg(pl.mean(*floats)).sort("time_s").collect(engine="streaming")
        measured = [name for name in floats if means[name].count()] or floats
        figure = make_subplots(len(measured), 1, shared_xaxes=True, subplot_titles=list(map(escape, measured)))
        times_s = means["time_s"].to_numpy()
        for row, name in enumerate(measured, 1):
            figure.add_scatter(x=times_s, y=means[name].to_numpy(), line_color=COLOURS[0], row=row, col=1)
        figure.update_layout(showlegend=False).update_xaxes(title="time, s", row=len(measured))
        report.heading(heading)
        report.paragraph("The mean of their samples.")
        report.figure(figure, height=120 + 130 * len(measured))
        if table == "ues":
            measure = next(name for name in ("rsrp_dbm", "sinr_db", "goodput_mbps", measured[0]) if name in measured)
            _draw_measured_ues(report, recording, rows, measure, chosen)


def _draw_measured_ues(
    report: Report, recording: Recording, rows: pl.LazyFrame, measure: str, chosen: Sequence[int]
) -> None:
    if "serving_cell" not in rows.collect_schema():
        rows = rows.with_columns(serving_cell=NO_CELL)
    named = recording.table("names").collect()
    names = dict(named.filter(entity="ue").select("id", "name").rows()) if len(named) else {}
    everyone = rows.select(pl.col("id").unique().sort()).collect()["id"]
    labels = {ue: escape(f"UE {names.get(ue, ue)}") for ue in _shown(everyone, chosen)}
    report.heading("Each UE")
    report.paragraph(f"{len(labels)} of {len(everyone)} UEs; --ue picks others.")
    timelines = _timelines(labels, rows, measure, recording.table("controls"))
    report.figure(_ue_figure(timelines, escape(measure)), height=520)


def _draw_network(report: Report, ue_steps: pl.LazyFrame) -> None:
    overall = ue_steps.group_by("time_s").agg(_MEANS).sort("time_s").collect(engine="streaming")
    figure = make_subplots(2, 1, shared_xaxes=True, subplot_titles=["outage, %", "mean goodput, Mbit/s"])
    times_s = overall["time_s"].to_numpy()
    for row, kpi in enumerate(("outage_pct", "goodput_mbps"), 1):
        figure.add_scatter(x=times_s, y=overall[kpi].to_numpy(), line_color=COLOURS[0], row=row, col=1)
    report.heading("The network")
    report.figure(figure.update_layout(showlegend=False).update_xaxes(title="time, s", row=2), height=440)


def _draw_ues(report: Report, ue_steps: pl.LazyFrame, controls: pl.LazyFrame, chosen: Sequence[int]) -> None:
    by_ue = ue_steps.group_by("id").agg(_MEANS)
    worst_first = by_ue.sort("outage_pct", "id", descending=[True, False]).collect(engine="streaming")
    outage_pct = dict(worst_first.select("id", "outage_pct").rows())
    labels = {ue: f"UE {ue}: {outage_pct[ue]:.1f}% outage" for ue in _shown(worst_first["id"], chosen)}
    report.heading("Each UE")
    report.paragraph(
        f"{len(labels)} of {len(worst_first)} UEs, those with the most outage first; --ue picks others. "
        f"Point at a mark for the control's reason and outcome. Each UE's last {_MOST_MARKS} are shown."
    )
    report.figure(_ue_figure(_timelines(labels, ue_steps, "goodput_mbps", controls), _GOODPUT), height=520)


def _shown(ids: pl.Series, chosen: Sequence[int]) -> list[int]:
    if absent := set(chosen) - set(ids):
        raise InputError(f"the recording has no UE {min(absent)}")
    return (ids.filter(ids.is_in(chosen)) if chosen else ids).head(MOST_UES).to_list()


def _timelines(labels: dict[int, str], rows: pl.LazyFrame, measure: str, controls: pl.LazyFrame) -> list[_Timeline]:
    ids = list(labels)
    last_cell = pl.col("serving_cell").sort_by("time_ms").drop_nulls().last()
    bins = rows.filter(pl.col("id").is_in(ids)).group_by("id", "time_s").agg(pl.mean(measure), last_cell)
    series = bins.sort("time_s").collect()
    marks = None
    if _has_rows(controls):
        marks = controls.filter(pl.col("ue").is_in(ids)).group_by("ue").tail(_MOST_MARKS).collect()
    timelines = []
    for ue, label in labels.items():
        sent = [] if marks is None else marks.filter(ue=ue).to_dicts()
        timelines.append(_timeline(label, series.filter(id=ue), measure, sent))
    return timelines


def _timeline(label: str, series: pl.DataFrame, measure: str, controls: list[dict[str, Any]]) -> _Timeline:
    times_s = series["time_s"].round(3).to_list()
    cells = ["none" if cell in (NO_CELL, None) else str(cell) for cell in series["serving_cell"]]
    values = series[measure].cast(float).round(3).to_list()
    return _Timeline(
        label=label,
        x=[times_s, times_s, [control["sent_ms"] / 1000 for control in controls]],
        y=[cells, values, [escape(control["control"]) for control in controls]],
        notes=[None, None, [_note(control) for control in controls]],
        symbols=[None, None, ["circle" if control["outcome"] == "applied" else "x" for control in controls]],
    )


def _note(control: dict[str, Any]) -> str:
    text = "{xapp}: {values}\n{reason}\n{outcome} {detail}".format_map(control)
    return escape(text).replace("\n", "<br>")


def _ue_figure(timelines: list[_Timeline], measure: str) -> go.Figure:
    """It shows the first, and has a menu of all."""
    figure = make_subplots(3, 1, shared_xaxes=True, row_heights=[0.35, 0.45, 0.2], vertical_spacing=0.05)
    steps = {"mode": "lines", "line_shape": "hv"}
    marks = {"mode": "markers", "hoverinfo": "text"}
    panels = [
        ("serving cell", "category", steps),
        (measure, "linear", steps),
        ("controls", "category", marks),
    ]
    first = timelines[0]
    for index, (title, axis_type, look) in enumerate(panels):
        figure.add_scatter(
            x=first.x[index],
            y=first.y[index],
            text=first.notes[index],
            marker={"symbol": first.symbols[index], "color": COLOURS[index]},
            row=index + 1,
            col=1,
            **look,
        )
        figure.update_yaxes(title=title, type=axis_type, row=index + 1)
    buttons = [
        {
            "label": timeline.label,
            "method": "restyle",
            "args": [{"x": timeline.x, "y": timeline.y, "text": timeline.notes, "marker.symbol": timeline.symbols}],
        }
        for timeline in timelines
    ]
    menu = {"buttons": buttons, "x": 0, "xanchor": "left", "y": 1.12}
    return figure.update_xaxes(title="time, s", row=3).update_layout(showlegend=False, updatemenus=[menu])
