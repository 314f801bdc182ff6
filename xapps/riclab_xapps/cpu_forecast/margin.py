"""What is added to a forecast so that it is seldom too little."""

import math

import numpy as np

from ric.sdk import Values

_STEP = 0.08  # How far one violation moves the margin, in deviations of the scores.


def conformal_quantile(scores: Values, violations: float) -> float:
    """The score that a new one exceeds with at most that chance; the highest, if there are too few to say."""
    rank = math.ceil((len(scores) + 1) * (1 - violations))
    return float(np.sort(scores)[min(rank, len(scores)) - 1])


class Margin:
    """Adaptive conformal prediction by tracking a quantile. A score is (need - forecast) / spread.

    Each violation widens the margin and each other period narrows it, in just the ratio that holds the target, whatever
    the traffic does.
    """

    def __init__(self, scores: Values, violations: float) -> None:
        self.spreads = conformal_quantile(scores, violations)
        self._target = violations
        self._step = _STEP * float(scores.std())

    def learn(self, quota: Values, need: Values) -> None:
        # At a full quota no margin could have helped: that is overload.
        telling = (quota < 1) & ~np.isnan(need)
        misses = np.where(need[telling] > quota[telling], 1, 0)
        self.spreads += self._step * float((misses - self._target).sum())
        # But if every quota is full, nothing would ever narrow a margin that has grown too wide.
        self.spreads -= self._step * self._target * int(np.count_nonzero((quota >= 1) & (need <= 1)))
