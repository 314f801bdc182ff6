"""Federation without a network: the learner and the aggregator of the live loop, on samples at hand."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from e2proto.arrays import Values
from riclab.studies.cpu.samples import Split, from_emulator
from riclab_xapps.cpu_forecast.federation import Aggregator, answer
from riclab_xapps.cpu_forecast.forecaster import SCORES
from riclab_xapps.cpu_forecast.hyperparameters import BY_POLICY, Hyperparameters
from riclab_xapps.cpu_forecast.learner import loss_of
from riclab_xapps.cpu_forecast.model import NEED, Model
from riclab_xapps.weights import Weights

ROUNDS = 50  # The paper's.


def one_round(
    model: Model | None, clients: Sequence[Values], hyperparameters: Hyperparameters, progress: float, seed: int
) -> Model:
    """The learning rate falls from the paper's to a tenth of it. With no model yet, a round of sums comes first."""
    aggregator = Aggregator(model, np.random.default_rng(seed))
    for _ in range(1 if model else 2):
        request = aggregator.open_round(hyperparameters._replace(rate_share=1 - 0.9 * progress))
        for client, reply in enumerate(answer(request, clients)):
            aggregator.take(client, reply)
        aggregator.close_round()
    assert aggregator.model
    return aggregator.model


def federate(clients: Sequence[Values], hyperparameters: Hyperparameters, rounds: int, seed: int) -> list[Model]:
    """The model after each round."""
    models = []
    model = None
    for number in range(rounds):
        model = one_round(model, clients, hyperparameters, number / rounds, seed)
        models.append(model)
    return models


def scores(model: Model, samples: Values) -> Values:
    """How many spreads each of the samples (samples, 5) needed above its forecast."""
    inputs = samples[:, :NEED]
    return np.asarray((samples[:, NEED] - model.forecast(inputs)) / model.spread(inputs))


class CpuTrainer:
    measure = "loss on the validation seeds"

    def __init__(self, policy: str, seed: int, stations: int, samples: int) -> None:
        self.model = policy
        self._seed = seed
        self._stations = stations
        self._samples = samples
        self._present: Model | None = None

    @cached_property
    def _data(self) -> Split:
        return from_emulator(self._seed, self._stations, self._samples, with_test=False)

    def train(self, number: int, rounds: int) -> float | None:
        hyperparameters = BY_POLICY[self.model]
        self._present = one_round(self._present, self._data.clients, hyperparameters, number / rounds, self._seed)
        is_due = (number + 1) % 5 == 0 or number + 1 == rounds
        return loss_of(self._present, hyperparameters, self._data.calibration) if is_due else None

    def weights(self) -> Weights:
        """With quantiles of the calibration scores, from which the live margin starts."""
        if self._present is None:
            return {}
        quantiles = np.quantile(scores(self._present, self._data.calibration), (np.arange(SCORES) + 0.5) / SCORES)
        return self._present.weights() | {"scores": quantiles}

    def checkpoint(self) -> Weights:
        return self.weights()

    def restore(self, saved: Weights) -> None:
        self._present = Model.of(saved)
