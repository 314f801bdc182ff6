"""A vBS's local training. Several vBSs may train in one call, each on its own samples and its own copy of the model."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from ric.sdk import Values
from riclab_xapps.cpu_forecast import losses
from riclab_xapps.cpu_forecast.hyperparameters import Hyperparameters
from riclab_xapps.cpu_forecast.model import COLUMNS, LEAST_SPREAD, NEED, NETWORKS, SPREAD_UNIT, Model, split
from riclab_xapps.learning import tensor
from riclab_xapps.weights import tensor_name

LEARNING_RATE = 0.85  # Adadelta's, from the paper.
LOCAL_STEPS = 40
MORE_TRAFFIC = 0.5  # The axioms compare each sample with one that has this many deviations more.
AXIOMS = ("the forecast equals the need", "more downlink never needs less", "more uplink never needs less")
_SPREAD_QUANTILE = 0.95
_DEMAND_DOWN = 2
_DEMAND_UP = 3


def train(model: Model, hyperparameters: Hyperparameters, clients: Sequence[Values]) -> Values:
    """The parameters (clients, parameters) after local steps on each client's samples (samples, 5)."""
    samples, present = _padded(model, clients)
    parameters = tensor(model.parameters).repeat(len(clients), 1).requires_grad_()
    optimiser = torch.optim.Adadelta([parameters], LEARNING_RATE * hyperparameters.rate_share)
    for _ in range(LOCAL_STEPS):
        loss, error = _loss(split(parameters), samples, present, hyperparameters, float(model.deviation[NEED]))
        spread_loss = _spread_loss(split(parameters), samples, present, error.detach())
        optimiser.zero_grad()
        # No parameter is in two terms, so each learns as if alone.
        torch.autograd.backward((loss + spread_loss).sum())
        optimiser.step()
    return parameters.detach().numpy().astype(float)


def loss_of(model: Model, hyperparameters: Hyperparameters, samples: Values) -> float:
    """What training minimises."""
    standard, present = _padded(model, [samples])
    weights = split(tensor(model.parameters)[None])
    loss, _ = _loss(weights, standard, present, hyperparameters, float(model.deviation[NEED]))
    return float(loss)


def satisfaction(model: Model, samples: Values) -> list[float]:
    """Of each of the AXIOMS, with errors in full quotas, as the paper has them."""
    standard, present = _padded(model, [samples])
    weights = split(tensor(model.parameters)[None])
    truths, _ = _axioms(weights, standard, unit=float(model.deviation[NEED]))
    return [float(losses.forall(truth, present)) for truth in truths]


def _loss(
    weights: dict[str, Tensor], samples: Tensor, present: Tensor, hyperparameters: Hyperparameters, unit: float
) -> tuple[Tensor, Tensor]:
    """Each client's loss, and each sample's error (clients, samples) in deviations."""
    if hyperparameters.deepcog_alpha:
        error = _output(weights, "need", samples[:, :NEED]) - samples[:, NEED]
        costs = losses.deepcog(unit * error, hyperparameters.deepcog_alpha, hyperparameters.deepcog_epsilon)
        return _mean(costs, present), error
    truths, error = _axioms(weights, samples, unit=1)
    by_axiom = torch.stack([losses.forall(truth, present) for truth in truths], dim=-1)
    return 1 - losses.forall(by_axiom), error


def _spread_loss(weights: dict[str, Tensor], samples: Tensor, present: Tensor, error: Tensor) -> Tensor:
    """Each client's pinball loss, which is least where the spread is that quantile of the error's size."""
    output = _output(weights, "spread", samples[:, :NEED])
    spread = SPREAD_UNIT * (LEAST_SPREAD + torch.nn.functional.softplus(output))
    shortfall = error.abs() - spread
    return _mean(torch.maximum(_SPREAD_QUANTILE * shortfall, (_SPREAD_QUANTILE - 1) * shortfall), present)


def _mean(values: Tensor, present: Tensor) -> Tensor:
    return (values * present).sum(-1) / present.sum(-1)


def _axioms(weights: dict[str, Tensor], samples: Tensor, unit: float) -> tuple[list[Tensor], Tensor]:
    """The truth of each of the AXIOMS, and the error, all (clients, samples). A deviation of the need is `unit`."""
    inputs = samples[:, :NEED]
    need = samples[:, NEED]
    one_hot = torch.eye(NEED)
    more_down = inputs + MORE_TRAFFIC * one_hot[:, [_DEMAND_DOWN]]
    more_up = inputs + MORE_TRAFFIC * one_hot[:, [_DEMAND_UP]]
    forecasts = unit * _output(weights, "need", torch.cat([inputs, more_down, more_up], dim=-1))
    forecast, with_more_down, with_more_up = forecasts.chunk(3, dim=-1)
    truths = [
        losses.eq(forecast, unit * need),
        losses.at_least(with_more_down, forecast),
        losses.at_least(with_more_up, forecast),
    ]
    return truths, forecast / unit - need


def _output(weights: dict[str, Tensor], network: str, values: Tensor) -> Tensor:
    """(clients, samples) from (clients, features, samples)."""
    for layer in range(len(NETWORKS[network]) - 1):
        weight = weights[tensor_name(network, layer, "weight")]
        bias = weights[tensor_name(network, layer, "bias")]
        if layer > 0:
            values = values.relu()
        values = torch.baddbmm(bias[..., None], weight, values)
    return values[:, 0]


def _padded(model: Model, clients: Sequence[Values]) -> tuple[Tensor, Tensor]:
    """Standardised samples (clients, 5, samples), and their weights (clients, samples): 1, or 0 for padding."""
    longest = max(map(len, clients))
    samples = np.zeros((len(clients), COLUMNS, longest))
    present = np.zeros((len(clients), longest))
    for client, own in enumerate(clients):
        samples[client, :, : len(own)] = ((own - model.mean) / model.deviation).T
        present[client, : len(own)] = 1
    return tensor(samples), tensor(present)
