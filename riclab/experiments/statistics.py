"""Means with Student's t intervals, and differences between arms that are paired by seed."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
import polars as pl
from numpy.typing import ArrayLike
from scipy.special import stdtrit

LEAST_PAIRS = 5  # With fewer, even a difference of one sign in every seed is chance too often.
_ROUNDING = 1e-9  # A difference below this is the error of floating point.


@dataclass(frozen=True)
class Estimate:
    """A mean with its interval, by default of 95%. What the values do not define is None."""

    count: int
    mean: float | None = None
    low: float | None = None
    high: float | None = None

    @classmethod
    def of(cls, values: ArrayLike, confidence: float = 0.95) -> Self:
        """Student's t interval. A percentile bootstrap, even an expanded one, is too narrow for a few seeds."""
        known = np.asarray(values, float)
        known = known[np.isfinite(known)]
        count = len(known)
        if count == 0:
            return cls(count)
        mean = float(known.mean())
        if count == 1:
            return cls(count, mean)
        standard_error = known.std(ddof=1) / np.sqrt(count)
        half_width = float(stdtrit(count - 1, (1 + confidence) / 2) * standard_error)
        return cls(count, mean, low=mean - half_width, high=mean + half_width)

    @property
    def sign(self) -> Literal[-1, 0, 1]:
        """1 or -1 if the mean is clearly above or below 0, and otherwise 0."""
        if self.count < LEAST_PAIRS or self.low is None or self.high is None:
            return 0
        if self.low > _ROUNDING:
            return 1
        if self.high < -_ROUNDING:
            return -1
        return 0

    def negated(self) -> "Estimate":
        return Estimate(self.count, mean=_negated(self.mean), low=_negated(self.high), high=_negated(self.low))

    def text(self, *, signed: bool = False) -> str:
        mean = number(self.mean, signed=signed)
        low = number(self.low, signed=signed)
        high = number(self.high, signed=signed)
        if self.low is None or mean == low == high:
            return mean
        return f"{mean} [{low}, {high}]"


def _negated(value: float | None) -> float | None:
    return None if value is None else -value


def number(value: float | None, *, signed: bool = False) -> str:
    if value is None:
        return "-"
    sign = "+" if signed and abs(value) > _ROUNDING else ""
    value = round(value, 9) + 0.0  # Adding 0 turns -0 into 0.
    return f"{value:{sign},.0f}" if abs(value) >= 100 else f"{value:{sign}.3g}"


def mean(runs: pl.DataFrame, arm: str, kpi: str) -> Estimate:
    if kpi not in runs.columns:
        return Estimate(0)
    return Estimate.of(runs.filter(arm=arm)[kpi].cast(float))


def difference(runs: pl.DataFrame, arm: str, other: str, kpi: str, *, factor: float = 1) -> Estimate:
    """`arm` less `factor` times `other`, over the seeds for which both have the KPI."""
    if kpi not in runs.columns:
        return Estimate(0)
    ours = runs.filter(arm=arm).group_by("seed").agg(ours=pl.mean(kpi))
    theirs = runs.filter(arm=other).group_by("seed").agg(theirs=pl.mean(kpi))
    pairs = ours.join(theirs, on="seed").sort("seed")
    return Estimate.of((pairs["ours"] - factor * pairs["theirs"]).cast(float))
