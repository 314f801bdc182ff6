"""A paper's claims, judged from results."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

import polars as pl

from riclab.experiments.report import Bad, Good
from riclab.experiments.statistics import Estimate, difference, mean, number

Verdict = Literal["holds", "does not hold", "too close to call"]


@dataclass(frozen=True)
class Claim:
    statement: str
    paper: str  # Its figure.
    here: str
    verdict: Verdict


def judge(margins: Iterable[Estimate]) -> Verdict:
    """Each margin is above 0 if the claim is true. One that is clearly below refutes it."""
    signs = [margin.sign for margin in margins]
    if -1 in signs:
        return "does not hold"
    if signs and 0 not in signs:
        return "holds"
    return "too close to call"


def leads(statement: str, paper: str, runs: pl.DataFrame, kpi: str, arms: Sequence[str], *, lowest: bool) -> Claim:
    """That the first of `arms` has the lowest, or the highest, mean of a KPI."""
    first, *rivals = arms
    if lowest:
        margins = [difference(runs, rival, first, kpi) for rival in rivals]
    else:
        margins = [difference(runs, first, rival, kpi) for rival in rivals]
    here = ", ".join(f"{arm} {number(mean(runs, arm, kpi).mean)}" for arm in arms)
    return Claim(statement, paper, here, judge(margins))


def claim_rows(claims: Iterable[Claim]) -> list[list[str]]:
    rows = [[claim.statement, claim.paper, claim.here, _coloured(claim.verdict)] for claim in claims]
    return [["claim", "the paper", "here", "verdict"], *rows]


def _coloured(verdict: Verdict) -> str:
    match verdict:
        case "holds":
            return Good(verdict)
        case "does not hold":
            return Bad(verdict)
        case "too close to call":
            return verdict
