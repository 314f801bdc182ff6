"""Whether an arm has become worse than the same arm of a baseline. docs/comparing.md states the rule."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import product

import numpy as np
import polars as pl

from e2proto.arrays import Values
from e2proto.errors import InputError, unknown
from riclab.experiments.baseline import Baseline
from riclab.experiments.comparison import DIRECTIONS
from riclab.experiments.statistics import LEAST_PAIRS, Estimate

_CLEAR_SHARE = 0.05  # Of the baseline's mean. With no tolerance, a loss this large on every seed needs no interval.
_COLLAPSE_RANGES = 5  # A seed has collapsed if it loses so many times the range of the baseline's seeds.
_ZERO_IF_UNDEFINED = {"degradation_ms"}  # A run with no outage has no length of one, which is the best there is.
# A spreadsheet keeps about nine digits of a number, and processors differ in the last ones of a float32.
_RELATIVE_ROUNDING = 1e-6
_ABSOLUTE_ROUNDING = 1e-9
_NO_PAIRS = Estimate(count=0)


@dataclass(frozen=True)
class Limit:
    """One `--fail-if-worse`."""

    kpi: str
    tolerance: float | None = None
    is_percent: bool = False  # Of the baseline's mean. Otherwise the tolerance is in the KPI's own unit.

    def allowed(self, baseline_mean: float) -> float | None:
        """The tolerance in the KPI's unit."""
        if self.tolerance is not None and self.is_percent:
            return abs(baseline_mean) * self.tolerance / 100
        return self.tolerance


class GateVerdict(StrEnum):
    UNCHANGED = "unchanged"
    BETTER = "better"
    TOLERATED = "within the tolerance"
    UNCLEAR = "too close to call"
    UNDEFINED = "undefined in the baseline"
    WORSE = "worse"
    NO_LONGER_DEFINED = "no longer defined"
    CRASHED = "crashed"

    @property
    def fails(self) -> bool:
        return self in (GateVerdict.WORSE, GateVerdict.NO_LONGER_DEFINED, GateVerdict.CRASHED)


@dataclass(frozen=True)
class Check:
    """One KPI of one arm in one scenario. Its figures are over the seeds on which both runs define the KPI."""

    scenario: str
    arm: str
    limit: Limit
    verdict: GateVerdict
    before: float | None = None
    after: float | None = None
    change: Estimate = _NO_PAIRS
    seeds_worse: int = 0


def parse_limits(texts: Iterable[str]) -> list[Limit]:
    limits: dict[str, Limit] = {}
    for limit in map(_parse_limit, texts):
        if limit.kpi in limits:
            raise InputError(f"--fail-if-worse names {limit.kpi} twice")
        limits[limit.kpi] = limit
    return list(limits.values())


def _parse_limit(text: str) -> Limit:
    name, equals, amount = (part.strip() for part in text.partition("="))
    kpi = name.lower()
    if kpi not in DIRECTIONS:
        raise InputError(unknown("KPI", name, [known for known, direction in DIRECTIONS.items() if direction != 0]))
    if DIRECTIONS[kpi] == 0:
        raise InputError(f"neither more nor less {kpi} is worse in itself: give --fail-if-worse a KPI of its effect")
    if not equals:
        return Limit(kpi)
    try:
        tolerance = float(amount.removesuffix("%"))
    except ValueError:
        tolerance = math.nan
    if not 0 <= tolerance < math.inf:
        raise InputError(
            f"the tolerance of {kpi} is '{amount}', but should be a number from 0 up: "
            "0.5 in the KPI's own unit, or 5% of the baseline's mean"
        )
    return Limit(kpi, tolerance, is_percent=amount.endswith("%"))


def refuse_undefined(baseline: Baseline, limits: Sequence[Limit]) -> None:
    """A limit on a KPI of which the baseline has no value could never fail."""
    for limit in limits:
        if np.isnan(_values(baseline.runs, limit.kpi)).all():
            raise InputError(f"no run of the baseline {baseline.folder} defines {limit.kpi}: choose another KPI")


def check_all(results: pl.DataFrame, baseline: Baseline, limits: Sequence[Limit]) -> list[Check]:
    groups = results.sort("seed", maintain_order=True).partition_by("scenario", "arm", as_dict=True)
    level = confidence(len(groups) * len(limits))
    checks = []
    for ((scenario, arm), runs), limit in product(groups.items(), limits):
        if runs["error"].is_not_null().any():
            checks.append(Check(scenario, arm, limit, GateVerdict.CRASHED))
            continue
        stored = baseline.runs.filter(scenario=scenario, arm=arm).sort("seed")
        checks.append(check_one(scenario, arm, limit, _values(stored, limit.kpi), _values(runs, limit.kpi), level))
    return checks


def confidence(checks: int) -> float:
    """Bonferroni's: chance then fools the intervals of all the checks together no more often than one 95% interval."""
    return 1 - 0.05 / checks


def check_one(scenario: str, arm: str, limit: Limit, before: Values, after: Values, level: float) -> Check:
    """`before` and `after` have a value for each seed."""
    if np.isnan(before).all():
        return Check(scenario, arm, limit, GateVerdict.UNDEFINED)
    paired = np.isfinite(before) & np.isfinite(after)
    if not paired.any():
        return Check(scenario, arm, limit, GateVerdict.NO_LONGER_DEFINED)
    before = before[paired]
    after = after[paired]
    changes = np.where(np.isclose(after, before, _RELATIVE_ROUNDING, _ABSOLUTE_ROUNDING), 0, after - before)
    losses = -DIRECTIONS[limit.kpi] * changes
    return Check(
        scenario=scenario,
        arm=arm,
        limit=limit,
        verdict=_judge(losses, limit, before, level),
        before=float(before.mean()),
        after=float(after.mean()),
        change=Estimate.of(changes, level),
        seeds_worse=int(np.count_nonzero(losses > 0)),
    )


def _judge(losses: Values, limit: Limit, before: Values, level: float) -> GateVerdict:
    """`losses` say by how much each seed is worse."""
    if not losses.any():
        return GateVerdict.UNCHANGED
    loss = Estimate.of(losses, level)
    baseline_mean = float(before.mean())
    allowed = limit.allowed(baseline_mean)
    if loss.sign < 0:
        return GateVerdict.BETTER
    if allowed is not None and losses.mean() <= allowed + _ABSOLUTE_ROUNDING:
        return GateVerdict.TOLERATED
    if loss.low is not None and loss.low > 0:
        return GateVerdict.WORSE
    # Few seeds, or one that is far worse than the rest, widen an interval until it hides even a collapse.
    clear_loss = _CLEAR_SHARE * abs(baseline_mean) if allowed is None else allowed
    if (losses > clear_loss).all():
        return GateVerdict.WORSE
    # Too few seeds, or seeds that are all alike, do not show how far chance can move one.
    has_range = len(before) >= LEAST_PAIRS and np.ptp(before) > 0
    if has_range and losses.mean() > clear_loss and losses.max() > _COLLAPSE_RANGES * np.ptp(before):
        return GateVerdict.WORSE
    return GateVerdict.UNCLEAR


def _values(runs: pl.DataFrame, kpi: str) -> Values:
    undefined = 0 if kpi in _ZERO_IF_UNDEFINED else math.nan
    return runs[kpi].cast(pl.Float64).fill_null(undefined).to_numpy()
