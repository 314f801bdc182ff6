"""Federated averaging: its messages, a vBS's answer to each, and the aggregator. No message holds a sample.

A request is [round] while there is no model, and after that [round, Hyperparameters, means, deviations, parameters].
A reply is [round, count of samples], and then the samples' sums and sums of squares, or the vBS's parameters.
"""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from ric.sdk import Values
from riclab_xapps.cpu_forecast.hyperparameters import Hyperparameters
from riclab_xapps.cpu_forecast.model import COLUMNS, MEASUREMENTS, PARAMETERS, Model, next_period_samples

DAPP = "flmr"
MAX_COUNT = 100_000
MAX_CHANGE = 5  # Of one parameter in one round: far more than the local steps can make.


def answer(request: Values, clients: Sequence[Values]) -> list[Values]:
    """Each vBS's reply, from its samples (samples, 5). A request that makes no sense gets a reply of no samples."""
    round_number = request[0]
    clients = [samples[np.isfinite(samples).all(axis=1)] for samples in clients]
    if len(request) == 1:
        return [np.hstack([round_number, len(own), own.sum(axis=0), (own**2).sum(axis=0)]) for own in clients]
    replies = [np.array([round_number, 0.0]) for _ in clients]
    task = _read_request(request)
    with_samples = [index for index, own in enumerate(clients) if len(own)]
    if task and with_samples:
        from riclab_xapps.cpu_forecast.learner import train  # Only training needs torch.

        model, hyperparameters = task
        trained = train(model, hyperparameters, [clients[index] for index in with_samples])
        for index, parameters in zip(with_samples, trained, strict=True):
            replies[index] = np.hstack([round_number, len(clients[index]), parameters])
    return replies


def _read_request(request: Values) -> tuple[Model, Hyperparameters] | None:
    """None if it makes no sense."""
    ends = np.cumsum([len(Hyperparameters._fields), COLUMNS, COLUMNS])
    settings, mean, deviation, parameters = np.split(request[1:], ends)
    if len(parameters) != PARAMETERS or not np.isfinite(request).all() or (deviation <= 0).any():
        return None
    hyperparameters = Hyperparameters(*settings.tolist())
    if not hyperparameters.are_valid:
        return None
    return Model(mean, deviation, parameters), hyperparameters


class LocalLearner:
    """The dApp."""

    measurements: Sequence[str] = MEASUREMENTS

    def __call__(self, request: Values, samples: Mapping[str, Values]) -> Values:
        return answer(request, [next_period_samples(samples)])[0]


class Aggregator:
    """Whoever drives it decides when a round ends. A reply that is late, empty or unsound counts for nothing."""

    def __init__(self, model: Model | None, rng: np.random.Generator) -> None:
        self.model = model
        self._rng = rng
        # Not from 1: a vBS may still hold its reply to the first round of an aggregator that has since restarted.
        self.round = int(rng.integers(2**40))
        self.replies: dict[Hashable, Values | None] = {}

    def open_round(self, hyperparameters: Hyperparameters) -> Values:
        """The request for every vBS."""
        self.round += 1
        self.replies = {}
        if self.model is None:
            return np.array([self.round], float)
        return np.hstack([self.round, hyperparameters, self.model.mean, self.model.deviation, self.model.parameters])

    def take(self, sender: Hashable, reply: Values) -> None:
        if len(reply) and reply[0] == self.round:
            self.replies[sender] = reply[1:] if self._is_sound(reply) else None

    def close_round(self) -> int:
        """Makes the mean of the replies, by their counts, the model. Returns how many went into it."""
        sound = np.array([reply for reply in self.replies.values() if reply is not None])
        self.replies = {}
        if not len(sound):
            return 0
        counts = sound[:, 0]
        contents = sound[:, 1:]
        if self.model:
            self.model = replace(self.model, parameters=np.average(contents, axis=0, weights=counts))
        else:
            mean, mean_square = np.split(contents.sum(axis=0) / counts.sum(), 2)
            variance = mean_square - mean**2
            deviation = np.sqrt(np.where(variance > 1e-9, variance, 1))
            self.model = Model.untrained(mean, deviation, self._rng)
        return len(sound)

    def _is_sound(self, reply: Values) -> bool:
        contents = reply[2:]
        expected_length = PARAMETERS if self.model else 2 * COLUMNS
        if len(contents) != expected_length or not np.isfinite(reply).all():
            return False
        if not 1 <= reply[1] <= MAX_COUNT:
            return False
        return self.model is None or bool(np.abs(contents - self.model.parameters).max() <= MAX_CHANGE)
