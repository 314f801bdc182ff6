"""The forecaster of FLMR, in NumPy: a vBS's CPU need from its MCS and its demand. A need of 1 is a full quota."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any, Self

import numpy as np

from ric.sdk import Values
from riclab_xapps.weights import Mlp, Weights, initial_weights

INPUTS = ("MCS down", "MCS up", "demand down", "demand up")
MEASUREMENTS = ("mcs_dl", "mcs_ul", "demand_dl_mbps", "demand_ul_mbps", "VR.VCpuUsageMean", "cpu_throttled_pct")
# A sample is the inputs, and then the need.
NEED = len(INPUTS)
COLUMNS = NEED + 1

# The paper's network, and a smaller one for the size of its error, by which the margin is scaled.
NETWORKS = {"need": (4, 16, 16, 1), "spread": (4, 16, 1)}
SHAPES = {key: shape for name, sizes in NETWORKS.items() for key, shape in Mlp.shapes(name, sizes).items()}
PARAMETERS = sum(map(math.prod, SHAPES.values()))
SPREAD_UNIT = 0.2  # Of the need's deviation.
LEAST_SPREAD = 0.05  # In that unit.


def features(mcs_dl: Values, mcs_ul: Values, dl_mbps: Values, ul_mbps: Values) -> Values:
    """(samples, 4). An idle vBS has no MCS, which then counts as 0."""
    inputs: Values = np.stack([mcs_dl, mcs_ul, np.sqrt(1000 * dl_mbps), np.sqrt(1000 * ul_mbps)], axis=-1, dtype=float)
    return np.nan_to_num(inputs)


def observed(report: Any) -> tuple[Values, Values]:
    """Features (rows, 4) and needs, from MEASUREMENTS by name."""
    inputs = features(report["mcs_dl"], report["mcs_ul"], report["demand_dl_mbps"], report["demand_ul_mbps"])
    # Usage alone could never show more than the quota.
    need_pct = report["VR.VCpuUsageMean"].astype(float) + report["cpu_throttled_pct"]
    return inputs, need_pct / 100


def next_period_samples(history: Mapping[str, Values]) -> Values:
    """(samples, 5) from one vBS's series: a period's features, and the need of the period after it."""
    inputs, need = observed(history)
    return np.column_stack([inputs[:-1], need[1:]])


def split(parameters: Any) -> dict[str, Any]:
    """Named views of flat parameters, whether NumPy's or torch's. Leading axes stay."""
    views = {}
    start = 0
    for name, shape in SHAPES.items():
        end = start + math.prod(shape)
        views[name] = parameters[..., start:end].reshape(*parameters.shape[:-1], *shape)
        start = end
    return views


@dataclass(frozen=True)
class Model:
    mean: Values  # Of the four features and the need.
    deviation: Values
    parameters: Values  # Of both networks, flat, in the order of SHAPES.

    @classmethod
    def untrained(cls, mean: Values, deviation: Values, rng: np.random.Generator) -> Self:
        drawn = [values for name, sizes in NETWORKS.items() for values in initial_weights(name, sizes, rng).values()]
        return cls(mean, deviation, np.concatenate([values.ravel() for values in drawn]).astype(float))

    @classmethod
    def of(cls, weights: Weights) -> Self:
        return cls(weights["mean"], weights["deviation"], weights["parameters"])

    def weights(self) -> Weights:
        return {"mean": self.mean, "deviation": self.deviation, "parameters": self.parameters}

    @cached_property
    def _networks(self) -> dict[str, Mlp]:
        return {name: Mlp(split(self.parameters.astype(np.float32)), name) for name in NETWORKS}

    def _output(self, network: str, inputs: Values) -> Values:
        standard = (inputs - self.mean[:NEED]) / self.deviation[:NEED]
        return self._networks[network](standard)[..., 0].astype(float)

    def forecast(self, inputs: Values) -> Values:
        """The need for each row of `inputs` (..., 4)."""
        return np.asarray(self.mean[NEED] + self.deviation[NEED] * self._output("need", inputs))

    def spread(self, inputs: Values) -> Values:
        """How large a large error is for those inputs."""
        softplus = np.logaddexp(0, self._output("spread", inputs))
        return np.asarray(self.deviation[NEED] * SPREAD_UNIT * (LEAST_SPREAD + softplus))

    def explain(self, inputs: Values) -> tuple[float, Values]:
        """The forecast for mean inputs, and the exact Shapley values (rows, 4). Together they make the forecast."""
        usual_inputs = self.mean[:NEED]
        forecasts = self.forecast(np.where(_COALITIONS[:, None], inputs, usual_inputs))  # (coalitions, rows)
        return float(self.forecast(usual_inputs)), forecasts.T @ _SHAPLEY_WEIGHTS


def _shapley_weight(size: int, *, is_member: bool) -> float:
    """What the forecast of a coalition of that size counts for in the value of one input."""
    others = size - 1 if is_member else size
    weight = 1 / (len(INPUTS) * math.comb(len(INPUTS) - 1, others))
    return weight if is_member else -weight


# Both are (coalitions, inputs).
_COALITIONS = np.array(list(product([False, True], repeat=len(INPUTS))))
_SHAPLEY_WEIGHTS = np.array(
    [[_shapley_weight(members.count(True), is_member=one) for one in members] for members in _COALITIONS.tolist()]
)
