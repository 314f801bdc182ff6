"""The placement study's own plots."""

from collections.abc import Iterable, Mapping

import numpy as np
import plotly.graph_objects as go
import polars as pl
from plotly.subplots import make_subplots

from e2proto.arrays import Values
from ric.sdk import CellReport
from riclab.experiments.report import COLOURS, error_bars, style
from riclab.experiments.statistics import mean
from riclab_xapps.placement.agent import shipped
from riclab_xapps.weights import read_weights


def domains(cells: CellReport, positions: Mapping[int, tuple[float, float]]) -> go.Figure:
    """Each node, with a line to its controller's site."""
    figure = go.Figure()

    def points(ids: Iterable[int | None]) -> dict[str, list[float | None]]:
        places = [(None, None) if cell is None else positions[cell] for cell in ids]
        return {"x": [x for x, _ in places], "y": [y for _, y in places]}

    for domain in np.unique(cells.domain).tolist():
        own = cells[cells.domain == domain]
        colour = COLOURS[domain % len(COLOURS)]
        spokes = (cell for row in own.rows() for cell in (row.id, row.site, None))
        figure.add_scatter(**points(spokes), mode="lines", line={"color": colour, "width": 1}, showlegend=False)
        figure.add_scatter(**points(own.id.tolist()), mode="markers", marker=style(domain), name=f"domain {domain}")
    for name, ids, symbol in (
        ("controller", cells.site, "circle-open"),
        ("orchestrator", cells.orchestrator, "star-open"),
    ):
        marker = {"symbol": symbol, "size": 22, "color": "black"}
        figure.add_scatter(**points(np.unique(ids).tolist()), mode="markers", marker=marker, name=name)
    return figure.update_layout(xaxis_title="east, m", yaxis={"title": "north, m", "scaleanchor": "x"})


def trade_off(runs: pl.DataFrame, families: Mapping[str, Iterable[str]]) -> go.Figure:
    figure = go.Figure()
    for index, (family, arms) in enumerate(families.items()):
        x = [mean(runs, arm, "tx_power_mean_w").mean for arm in arms]
        y = [mean(runs, arm, "pdr_pct").mean for arm in arms]
        text = [arm.split()[-1] for arm in arms]
        figure.add_scatter(
            x=x, y=y, text=text, name=family, mode="lines+markers+text", textposition="top left", marker=style(index)
        )
    title = "Power against PDR. Labels: ppo's price of power, the target in dB, the fixed share"
    return figure.update_layout(title=title, xaxis={"title": "mean power, W", "type": "log"}, yaxis_title="PDR, %")


def decision_time(runs: pl.DataFrame) -> go.Figure:
    figure = go.Figure()
    for index, arm in enumerate(("derric", "sodc")):
        times = [mean(runs, arm, kpi) for kpi in ("orchestrator_ms", "controller_ms")]
        figure.add_bar(
            x=["an orchestrator", "a controller"],
            y=[time.mean for time in times],
            error_y=error_bars(times),
            name=arm,
            marker_color=COLOURS[index],
        )
    title = f"One decision, with {runs['nodes'][0]} nodes and {runs['ues'][0]} UEs"
    return figure.update_layout(title=title, yaxis_title="CPU time, ms")


def learning() -> go.Figure:
    """The shipped weights' record of their training."""
    figure = make_subplots(1, 2, subplot_titles=["orchestrators: cost above the optimum, %", "controllers: reward"])
    for index, policy in enumerate(("derric", "sodc", "ppo")):
        rounds, measure = _history(policy).T
        if policy == "ppo":
            y = 1 - measure
            column = 2
        else:
            y = measure
            column = 1
        figure.add_scatter(x=rounds, y=y, name=policy, mode="lines+markers", marker=style(index), row=1, col=column)
    return figure.update_xaxes(title="rounds of training")


def rounds_to_converge(policy: str) -> int:
    rounds, above_pct = _history(policy).T
    return int(rounds[(above_pct <= above_pct.min() + 1).argmax()])


def _history(policy: str) -> Values:
    """(validations, 2): the rounds done, and the trainer's measure."""
    return read_weights(shipped(policy), "power" if policy == "ppo" else "placement", {})["history"]
