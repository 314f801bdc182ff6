"""The CPU study's plots. `test` is samples, as (samples, 5)."""

from collections.abc import Mapping, Sequence

import numpy as np
import plotly.graph_objects as go
from plotly.subplots import make_subplots

from e2proto.arrays import Values
from riclab.experiments.report import COLOURS, style
from riclab.studies.cpu.measures import measures
from riclab_xapps.cpu_forecast.hyperparameters import Hyperparameters
from riclab_xapps.cpu_forecast.model import NEED, Model

_MOST_POINTS = 1500


def by_round(rounds: Mapping[str, Sequence[Model]], settings: Mapping[str, Hyperparameters], test: Values) -> go.Figure:
    from riclab_xapps.cpu_forecast.learner import loss_of

    figure = make_subplots(
        1, 2, subplot_titles=["its own loss, as a share of that after round 1", "satisfaction of eq"]
    )
    some = test[: 4 * _MOST_POINTS]
    for index, (name, models) in enumerate(rounds.items()):
        loss = np.array([loss_of(model, settings[name], some) for model in models])
        satisfaction = [measures(model.forecast(some[:, :NEED]), some[:, NEED])["satisfaction"] for model in models]
        for column, y in enumerate((loss / loss[0], satisfaction), 1):
            line = {"color": COLOURS[index], "dash": ("solid", "dash", "dot")[index]}
            figure.add_scatter(
                x0=1, dx=1, y=y, name=name, mode="lines", line=line, showlegend=column == 1, row=1, col=column
            )
    return figure.update_xaxes(title="round")


def predicted_against_true(forecasts: Mapping[str, Values], need: Values) -> go.Figure:
    figure = go.Figure()
    some = slice(None, None, len(need) // _MOST_POINTS + 1)
    for index, (name, forecast) in enumerate(forecasts.items()):
        figure.add_scatter(x=need[some], y=forecast[some], name=name, mode="markers", marker=style(index) | {"size": 3})
    ends = [need.min(), need.max()]
    figure.add_scatter(x=ends, y=ends, name="exact", mode="lines", line={"color": "black", "width": 1})
    return figure.update_layout(xaxis_title="true need", yaxis_title="forecast", legend_itemsizing="constant")


def first_and_last_errors(rounds: Mapping[str, Sequence[Model]], test: Values) -> go.Figure:
    figure = make_subplots(1, 2, subplot_titles=["after the first round", "after the last"], shared_yaxes=True)
    for column, number in enumerate((0, -1), 1):
        for index, (name, models) in enumerate(rounds.items()):
            errors = models[number].forecast(test[:, :NEED]) - test[:, NEED]
            counts, edges = np.histogram(errors, np.linspace(-0.3, 0.45, 151))
            figure.add_bar(
                x=(edges[1:] + edges[:-1]) / 2,
                y=counts,
                name=name,
                marker={"color": COLOURS[index], "line_width": 0},
                opacity=0.7,
                showlegend=column == 1,
                row=1,
                col=column,
            )
    figure.update_xaxes(title="forecast less need")
    return figure.update_layout(barmode="overlay", bargap=0, yaxis_title="samples")


def frontier(curves: Mapping[str, Sequence[tuple[float, float]]]) -> go.Figure:
    """Violations and over-provisioning, both in %."""
    figure = go.Figure()
    for index, (name, points) in enumerate(curves.items()):
        violations, over = np.transpose(points)
        figure.add_scatter(x=violations.clip(0.01), y=over, name=name, mode="lines+markers", marker=style(index))
    figure.update_xaxes(title="violations, % (drawn at 0.01 if fewer)", type="log", dtick=1)
    return figure.update_yaxes(title="over-provisioning, % of a full quota", type="log")
