"""One self-contained HTML page of tables and plots."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from html import escape
from pathlib import Path
from typing import NamedTuple

import plotly.graph_objects as go
import plotly.io
import polars as pl
from plotly.offline import get_plotlyjs
from plotly.subplots import make_subplots
from pydantic_core import to_json

from e2proto.outage import OUTAGE_CAUSES, OUTAGE_KPIS, OUTAGE_SENTENCES, OUTAGE_TITLES
from ric.saving import save
from riclab.experiments.statistics import Estimate, mean

Rows = Sequence[Sequence[str]]  # The first is the headings.

# Okabe and Ito's, which people with any kind of colour vision tell apart.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9", "#7f7f7f", "#000000")
_SYMBOLS = ("circle", "square", "diamond", "triangle-up", "x", "triangle-down", "star", "cross")

# In words, the KPIs that lead a page.
KPI_TITLES = {
    "outage_pct": "Outage, %",
    "goodput_mean_mbps": "Mean goodput, Mbit/s",
    "handover_attempts": "Handovers",
    "ping_pong_pct": "Ping-pongs, %",
    "radio_link_failures": "Link failures",
    "controllers": "Controllers",
    "transport_latency_ms": "Latency to controller, ms",
    "tx_power_mean_w": "Mean power, W",
    "pdr_pct": "Packets delivered, %",
    "cpu_over_pct": "Unused CPU quota, %",
    "cpu_violation_pct": "Time short of CPU, %",
}


class CauseLook(NamedTuple):
    title: str
    sentence: str
    colour: str


UNKNOWN_CAUSE = "unknown"
CAUSES = {
    cause: CauseLook(OUTAGE_TITLES[cause], OUTAGE_SENTENCES[cause], colour)
    for cause, colour in zip(OUTAGE_CAUSES, COLOURS, strict=False)
} | {UNKNOWN_CAUSE: CauseLook("Cause not recorded", "This recording is from before riclab stored causes.", "#7f7f7f")}

# By default, plotly.js has a button that uploads the chart's data.
_PLOT_CONFIG = {
    "displaylogo": False,
    "showSendToCloud": False,
    "modeBarButtonsToRemove": ["select2d", "lasso2d"],
    "responsive": True,
}

_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1c2128; max-width: 72rem; margin: 2rem auto; padding: 0 1rem; }
h2 { margin-top: 2.5rem; } .scroll { overflow-x: auto; }
pre { white-space: pre-wrap; background: #f6f8fa; padding: 1rem; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; font-size: 14px; margin: 1rem 0; }
th, td { text-align: left; vertical-align: top; padding: .3rem 1rem .3rem 0; border-bottom: 1px solid #d8dee4; }
.good { color: #116329; font-weight: 600; } .bad { color: #a40e26; font-weight: 600; }
h1, h2, h3, p { overflow-wrap: anywhere; } summary { cursor: pointer; color: #0072b2; }
.choices, .legend { display: flex; flex-wrap: wrap; gap: .4rem 1.2rem; }
select, input { font: inherit; max-width: 16rem; } input { width: 6rem; }
.swatch { display: inline-block; width: .8em; height: .8em; margin-right: .4em; border-radius: 2px; }
.beside { display: flex; flex-wrap: wrap; gap: 1rem; align-items: flex-start; }
.chart { flex: 3 1 32rem; min-width: 0; }
aside { flex: 1 1 19rem; min-width: 0; max-height: 48rem; overflow-y: auto; font-size: 14px; }
aside h3, aside p, aside table { margin: .5rem 0; } aside table { width: 100%; font-size: 13px; }
aside td { padding: .1rem .6rem .1rem 0; }
"""
_CONTENT_SECURITY = (
    "default-src 'none'; script-src 'unsafe-inline' 'unsafe-eval'; style-src 'unsafe-inline'; img-src data: blob:"
)


class Good(str):
    """The text of a table's cell that the page shows in green."""


class Bad(str):
    """The text of a table's cell that the page shows in red."""


class Report:
    """Everything given to it is text, never markup. `summary` collects the tables that the terminal shows too."""

    def __init__(self, title: str) -> None:
        self._title = title
        self._parts = [f"<h1>{escape(title)}</h1>"]
        self.summary: list[Rows] = []

    def heading(self, text: str) -> None:
        self._parts.append(f"<h2>{escape(text)}</h2>")

    def paragraph(self, text: str) -> None:
        self._parts.append(f"<p>{escape(text)}</p>")

    def verbatim(self, text: str) -> None:
        self._parts.append(f"<pre>{escape(text)}</pre>")

    @contextmanager
    def folded(self, title: str) -> Iterator[None]:
        """What is added meanwhile shows only when the reader opens it."""
        self._parts.append(f"<details><summary>{escape(title)}</summary>")
        yield
        self._parts.append("</details>")

    def table(self, rows: Rows, *, in_summary: bool = False) -> None:
        head = "".join(f"<th>{escape(name)}</th>" for name in rows[0])
        body = "".join(f"<tr>{''.join(map(_cell, row))}</tr>" for row in rows[1:])
        self._parts.append(f'<div class="scroll"><table><tr>{head}</tr>{body}</table></div>')
        if in_summary:
            self.summary.append(rows)

    def figure(self, figure: go.Figure, height: int = 400) -> None:
        figure.update_layout(template="simple_white", height=height, margin={"t": 50, "b": 50, "l": 60, "r": 20})
        options = {"include_plotlyjs": False, "full_html": False, "config": _PLOT_CONFIG}
        self._parts.append(plotly.io.to_html(figure, div_id=f"figure-{len(self._parts)}", **options))

    def widget(self, script: Path, data: Mapping[str, object]) -> None:
        """Runs one of our scripts, which gets an element as `root`, and `data` and `plotConfig`."""
        arguments = to_json([data, _PLOT_CONFIG], inf_nan_mode="null").decode()
        arguments = arguments.replace("<", "\\u003c")  # Or a user's text could end the element.
        function = f"(root, data, plotConfig) => {{\n{script.read_text(encoding='utf-8')}}}"
        call = f"({function})(document.currentScript.previousElementSibling, ...{arguments})"
        self._parts.append(f'<div class="{script.stem}"></div><script>{call}</script>')

    def write(self, path: Path) -> None:
        head = f'<meta charset="utf-8"><meta http-equiv="Content-Security-Policy" content="{_CONTENT_SECURITY}">'
        head += '<meta name="viewport" content="width=device-width, initial-scale=1">'
        head += f'<title>{escape(self._title)}</title><link rel="icon" href="data:,"><style>{_STYLE}</style>'
        page = f'<!doctype html><html lang="en"><head>{head}<script>{get_plotlyjs()}</script></head>'
        page += f"<body>{''.join(self._parts)}</body></html>"
        save({path: page.encode()})


def plot_text(text: str) -> str:
    """Plotly reads tags in its labels, and knows no entity for a quotation mark."""
    return escape(text, quote=False)


def _cell(text: str) -> str:
    css_class = ""
    if isinstance(text, Good):
        css_class = "good"
    elif isinstance(text, Bad):
        css_class = "bad"
    return f'<td class="{css_class}">{escape(text)}</td>'


def error_bars(estimates: Sequence[Estimate]) -> dict[str, object]:
    above = [e.high - e.mean if e.high is not None and e.mean is not None else 0 for e in estimates]
    below = [e.mean - e.low if e.low is not None and e.mean is not None else 0 for e in estimates]
    return {"array": above, "arrayminus": below, "thickness": 1.2}


def style(index: int) -> dict[str, object]:
    return {"color": COLOURS[index % len(COLOURS)], "symbol": _SYMBOLS[index % len(_SYMBOLS)], "size": 9}


def arms_figure(runs: pl.DataFrame, kpis: Sequence[str]) -> go.Figure:
    """A panel for each KPI: each arm's seeds as small dots, and its mean with the interval."""
    arms = runs["arm"].unique(maintain_order=True).to_list()
    titles = [KPI_TITLES.get(kpi, kpi) for kpi in kpis]
    figure = make_subplots(1, len(kpis), subplot_titles=titles, shared_yaxes=True, horizontal_spacing=0.04)
    for column, kpi in enumerate(kpis, 1):
        for index, arm in enumerate(arms):
            of_seeds = runs.filter(arm=arm)[kpi].to_list()
            figure.add_scatter(
                x=of_seeds,
                y=[index + 0.25] * len(of_seeds),
                mode="markers",
                marker={"color": "#999", "size": 4},
                row=1,
                col=column,
            )
            estimate = mean(runs, arm, kpi)
            figure.add_scatter(
                x=[estimate.mean],
                y=[index],
                error_x=error_bars([estimate]),
                mode="markers",
                marker=style(index),
                row=1,
                col=column,
            )
    labels = list(map(plot_text, arms))
    figure.update_yaxes(tickvals=list(range(len(arms))), ticktext=labels, range=[len(arms) - 0.4, -0.6])
    return figure.update_traces(hoverinfo="x").update_layout(showlegend=False).update_annotations(font_size=13)


def causes_figure(runs: pl.DataFrame) -> go.Figure:
    """A bar for each arm: its mean outage, split by cause."""
    arms = runs["arm"].unique(maintain_order=True).to_list()
    places = list(range(len(arms)))
    figure = go.Figure()
    for cause, kpi in OUTAGE_KPIS.items():
        look = CAUSES[cause]
        means = [mean(runs, arm, kpi).mean for arm in arms]
        figure.add_bar(x=means, y=places, name=look.title, orientation="h", marker_color=look.colour, width=0.6)
    figure.update_yaxes(tickvals=places, ticktext=list(map(plot_text, arms)), range=[len(arms) - 0.4, -0.6])
    figure.update_xaxes(title="Outage by cause, %", hoverformat=".3g")
    legend = {"orientation": "h", "y": 1, "yanchor": "bottom", "traceorder": "normal"}
    return figure.update_traces(hoverinfo="x+name").update_layout(barmode="stack", legend=legend)


def sweep_figure(runs: pl.DataFrame, x: str, kpi: str, x_title: str, y_title: str) -> go.Figure:
    """A line for each arm: the KPI's mean with its interval, against the column `x`."""
    figure = go.Figure()
    for index, ((arm,), rows) in enumerate(runs.group_by("arm", maintain_order=True)):
        points = sorted(rows[x].unique())
        estimates = [mean(rows.filter(pl.col(x) == point), arm, kpi) for point in points]
        figure.add_scatter(
            x=points,
            y=[estimate.mean for estimate in estimates],
            error_y=error_bars(estimates),
            name=plot_text(arm),
            mode="lines+markers",
            marker=style(index),
        )
    return figure.update_layout(xaxis_title=x_title, yaxis_title=y_title, showlegend=True)
