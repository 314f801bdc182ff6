"""Tunes the handover controllers that have no weights, on the tuning seeds."""

from collections.abc import Mapping, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
import polars as pl

from riclab.experiments.runs import Job, whole
from riclab.studies import seeds
from riclab.studies.search import Budget, nsga2


class SearchRange(NamedTuple):
    lowest: float
    guess: float
    highest: float


SCENARIOS = ("campus-base", "campus-high-mobility", "campus-high-ue")
_KPIS = ("outage_pct", "handover_attempts", "handover_success_pct", "ping_pong_pct", "goodput_mean_mbps")

# Values that TS 38.331 allows, down to its lowest.
A3_GRID = [
    f"a3,prb_filter=true,hysteresis_db={db},ttt_ms={ms}" for db, ms in product((0, 0.5, 1, 2, 3), (0, 100, 320, 640))
]
_HEURISTIC_WEIGHTS = ("rsrp_weight", "sinr_weight", "rsrq_weight", "load_weight", "prb_weight")
HEURISTIC_BOUNDS = dict.fromkeys(_HEURISTIC_WEIGHTS, (0.0, 1.0)) | {"score_margin": (0.0, 0.08)}
LOOKAHEAD = {
    "horizon_ms": SearchRange(100, 300, 600),
    "slope_memory_ms": SearchRange(50, 200, 400),
    "slow_mps": SearchRange(0.1, 1, 3),
    "softness_db": SearchRange(0.3, 0.7, 1.5),
    "rate_weight": SearchRange(0, 0.01, 0.03),
    "interference_weight": SearchRange(0, 0.5, 1.5),
    "full_price": SearchRange(0, 0, 0.2),
    "place_value": SearchRange(0, 0.2, 0.5),
    "move_cost": SearchRange(0.1, 0.35, 0.7),
    "return_cost": SearchRange(0.1, 0.4, 0.8),
}
HEURISTIC_WIDE = {
    "rsrp_weight": SearchRange(0, 0, 1),
    "sinr_weight": SearchRange(0, 1, 1),
    "rsrq_weight": SearchRange(0, 0, 1),
    "load_weight": SearchRange(0, 0, 1),
    "prb_weight": SearchRange(0, 0, 1),
    "score_margin": SearchRange(0, 0, 0.08),
    "radio_gain_db": SearchRange(0, 1, 3),
    "ttt_ms": SearchRange(0, 480, 640),
    "fast_ttt_ms": SearchRange(0, 200, 320),
}


def a3(budget: Budget) -> pl.DataFrame:
    """Every point of the grid, the one with the least outage first."""
    return _overall(_measure("Grid", A3_GRID, SCENARIOS, budget)).sort("outage_pct", "arm")


def heuristic(budget: Budget) -> pl.DataFrame:
    """The paper's objectives on its one scenario, with completion as the mirror of failure.

    Those reward never handing over, and most candidates tie on them. So outage is one more, and orders the front.
    """

    def measure(task: str, arms: list[str]) -> pl.DataFrame:
        return _overall(_measure(task, arms, SCENARIOS[:1], budget)).with_columns(
            pl.col("ping_pong_pct").fill_null(0), failed_pct=100 - pl.col("handover_success_pct").fill_null(0), breach=0
        )

    each_term_alone = np.eye(len(_HEURISTIC_WEIGHTS), len(HEURISTIC_BOUNDS))
    objectives = ["failed_pct", "ping_pong_pct", "outage_pct"]
    front = nsga2("heuristic", HEURISTIC_BOUNDS, each_term_alone, objectives, measure, budget)
    return front.drop("failed_pct", "breach").sort("outage_pct", "arm")


def heuristic_wide(budget: Budget) -> pl.DataFrame:
    """The heuristic under the very search that lookahead gets, with its gate and its times free too."""
    return _beat_the_heuristic("heuristic", HEURISTIC_WIDE, budget)


def lookahead(budget: Budget) -> pl.DataFrame:
    return _beat_the_heuristic("lookahead", LOOKAHEAD, budget)


def _beat_the_heuristic(xapp: str, fields: Mapping[str, SearchRange], budget: Budget) -> pl.DataFrame:
    """Outage and handovers as shares of the heuristic's, with no less goodput and few more ping-pongs anywhere."""
    baseline = _measure("Baseline", ["heuristic"], SCENARIOS, budget).drop("arm")

    def share(kpi: str) -> pl.Expr:
        return pl.col(kpi) / pl.col(f"{kpi}_right").clip(1e-9)

    def measure(task: str, arms: list[str]) -> pl.DataFrame:
        runs = _measure(task, arms, SCENARIOS, budget).join(baseline, on="scenario", maintain_order="left")
        lost_goodput_pct = 100 * (1 - share("goodput_mean_mbps"))
        extra_ping_pongs = pl.col("ping_pong_pct").fill_null(0) - pl.col("ping_pong_pct_right").fill_null(0)
        return _overall(
            runs,
            outage_share=share("outage_pct").mean(),
            handover_share=share("handover_attempts").mean(),
            breach=lost_goodput_pct.clip(0).sum() + (extra_ping_pongs - 1.3).clip(0).sum(),
        )

    bounds = {name: (field.lowest, field.highest) for name, field in fields.items()}
    guess = np.array([[field.guess for field in fields.values()]])
    return nsga2(xapp, bounds, guess, ["outage_share", "handover_share"], measure, budget).sort("outage_share", "arm")


def _measure(task: str, arms: Sequence[str], scenarios: Sequence[str], budget: Budget) -> pl.DataFrame:
    """Means over the seeds, for each arm and scenario."""
    jobs = [
        Job(scenario, arm, xapps=(arm,), seed=seed, seconds=budget.seconds)
        for arm, scenario, seed in product(arms, scenarios, seeds.TUNING[: budget.seeds])
    ]
    runs = whole(budget.runner.run(task, jobs))
    return runs.group_by("arm", "scenario", maintain_order=True).agg(pl.col(_KPIS).mean())


def _overall(runs: pl.DataFrame, **more: pl.Expr) -> pl.DataFrame:
    return runs.group_by("arm", maintain_order=True).agg(pl.col(_KPIS).mean(), **more)
