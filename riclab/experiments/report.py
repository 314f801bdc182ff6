"""One self-contained HTML page of tables and plots."""

from collections.abc import Sequence
from html import escape
from pathlib import Path

import plotly.graph_objects as go
import plotly.io
import polars as pl
from plotly.offline import get_plotlyjs
from plotly.subplots import make_subplots

from ric.saving import save
from riclab.experiments.statistics import Estimate, mean

Rows = Sequence[Sequence[str]]  # The first is the headings.

# Okabe and Ito's, which people with any kind of colour vision tell apart.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9", "#7f7f7f", "#000000")
_SYMBOLS = ("circle", "square", "diamond", "triangle-up", "x", "triangle-down", "star", "cross")

_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1c2128; max-width: 72rem; margin: 2rem auto; padding: 0 1rem; }
h2 { margin-top: 2.5rem; } .scroll { overflow-x: auto; }
pre { white-space: pre-wrap; background: #f6f8fa; padding: 1rem; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; font-size: 14px; margin: 1rem 0; }
th, td { text-align: left; vertical-align: top; padding: .3rem 1rem .3rem 0; border-bottom: 1px solid #d8dee4; }
.good { color: #116329; font-weight: 600; } .bad { color: #a40e26; font-weight: 600; }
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

    def table(self, rows: Rows, *, in_summary: bool = False) -> None:
        head = "".join(f"<th>{escape(name)}</th>" for name in rows[0])
        body = "".join(f"<tr>{''.join(map(_cell, row))}</tr>" for row in rows[1:])
        self._parts.append(f'<div class="scroll"><table><tr>{head}</tr>{body}</table></div>')
        if in_summary:
            self.summary.append(rows)

    def figure(self, figure: go.Figure, height: int = 400) -> None:
        figure.update_layout(template="simple_white", height=height, margin={"t": 50, "b": 50, "l": 60, "r": 20})
        options = {"include_plotlyjs": False, "full_html": False, "config": {"displaylogo": False}}
        self._parts.append(plotly.io.to_html(figure, div_id=f"figure-{len(self._parts)}", **options))

    def write(self, path: Path) -> None:
        head = f'<meta charset="utf-8"><meta http-equiv="Content-Security-Policy" content="{_CONTENT_SECURITY}">'
        head += f'<title>{escape(self._title)}</title><link rel="icon" href="data:,"><style>{_STYLE}</style>'
        page = f'<!doctype html><html lang="en"><head>{head}<script>{get_plotlyjs()}</script></head>'
        page += f"<body>{''.join(self._parts)}</body></html>"
        save({path: page.encode()})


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
    figure = make_subplots(1, len(kpis), subplot_titles=list(kpis), shared_yaxes=True, horizontal_spacing=0.04)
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
    labels = [escape(arm, quote=False) for arm in arms]  # Plotly reads tags in labels.
    figure.update_yaxes(tickvals=list(range(len(arms))), ticktext=labels, range=[len(arms) - 0.4, -0.6])
    return figure.update_traces(hoverinfo="x").update_layout(showlegend=False).update_annotations(font_size=13)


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
            name=escape(arm, quote=False),
            mode="lines+markers",
            marker=style(index),
        )
    return figure.update_layout(xaxis_title=x_title, yaxis_title=y_title, showlegend=True)
