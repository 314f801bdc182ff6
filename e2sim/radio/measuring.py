"""How a UE measures a power: with noise, and through the layer-3 filter."""

import math

import numpy as np

from e2proto.arrays import Values
from e2sim.scenario.settings import Scenario

_FILTER_SAMPLE_MS = 200


class Measuring:
    def __init__(self, scenario: Scenario, rng: np.random.Generator) -> None:
        period_ms = scenario.steps(scenario.channel.period_ms) * scenario.step_ms
        self.period_us = period_ms * 1000
        self._weight = np.array(filter_weight(scenario.measurements.filter_k, period_ms), np.float32)
        self._deviation_db = _noise_deviation_db(scenario)
        self._rng = rng

    def noise_db(self, shape: tuple[int, ...]) -> Values:
        noise_db = self._rng.standard_normal(shape, np.float32)
        noise_db *= self._deviation_db
        return noise_db

    def filtered(self, before_dbm: Values, sample_dbm: Values) -> Values:
        """Filters the sample in place."""
        sample_dbm -= before_dbm
        sample_dbm *= self._weight
        sample_dbm += before_dbm
        return sample_dbm


def filter_weight(k: float, period_ms: float) -> float:
    """TS 38.331 clause 5.5.3.2: 1 / 2^(k/4) for 200 ms samples, and the same memory in time at any other rate."""
    return float(1 - (1 - 2 ** (-k / 4)) ** (period_ms / _FILTER_SAMPLE_MS))


def _noise_deviation_db(scenario: Scenario) -> float:
    """In a long step one sample stands for many. It gets the noise that the filter would have left of theirs."""
    settings = scenario.measurements
    if not scenario.has_long_steps or scenario.step_ms <= scenario.channel.period_ms:
        return settings.noise_db
    often = filter_weight(settings.filter_k, scenario.channel.period_ms)
    seldom = filter_weight(settings.filter_k, scenario.step_ms)
    # A filter of weight w leaves w / (2 - w) of the variance.
    return settings.noise_db * math.sqrt(often / (2 - often) * (2 - seldom) / seldom)
