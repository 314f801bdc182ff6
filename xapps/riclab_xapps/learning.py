"""What the learners share. Only learning imports this module, and with it torch."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np
import torch
from torch import nn

from ric.sdk import Array, Values
from riclab_xapps.weights import Weights, initial_weights

torch.set_num_threads(1)  # With more, sums differ in their last bits between runs.


def mlp(sizes: Sequence[int], rng: np.random.Generator) -> nn.Sequential:
    """The twin of `riclab_xapps.weights.Mlp`."""
    layers: list[nn.Module] = []
    for inputs, outputs in pairwise(sizes):
        layers += [nn.Linear(inputs, outputs), nn.ReLU()]
    network = nn.Sequential(*layers[:-1])
    set_weights(nn.ModuleDict({"new": network}), initial_weights("new", sizes, rng))
    return network


def tensor(values: Values) -> torch.Tensor:
    return torch.tensor(values, dtype=torch.float32)


def weights_of(module: nn.Module) -> Weights:
    """They share the module's memory, so NumPy infers with whatever it has learnt so far."""
    return {name: values.numpy() for name, values in module.state_dict().items()}


def set_weights(module: nn.Module, weights: Mapping[str, Array]) -> None:
    module.load_state_dict({name: tensor(weights[name]) for name in module.state_dict()})


def state_of(optimiser: torch.optim.Optimizer) -> Weights:
    saved = {}
    for index, state in optimiser.state_dict()["state"].items():
        for key, value in state.items():
            saved[f"{index}.{key}"] = np.atleast_1d(value.numpy())
    return saved


def set_state(optimiser: torch.optim.Optimizer, saved: Mapping[str, Array]) -> None:
    states: dict[int, dict[str, torch.Tensor]] = {}
    for name, values in saved.items():
        index, key = name.split(".")
        states.setdefault(int(index), {})[key] = tensor(values[0] if key == "step" else values)
    optimiser.load_state_dict(optimiser.state_dict() | {"state": states})
