"""A short run of each study, against the README's table.

Each limit is that table's figure with room for the noise of so few runs. The seeds are evaluation seeds, and nothing
may be tuned on them.
"""

import numpy as np
import pytest

from riclab.experiments.runs import Job, run_job
from riclab.studies import seeds
from riclab.studies.handover.study import ARMS
from riclab.studies.handover.tuning import SCENARIOS
from riclab.studies.placement.setting import HANDOVER, SECONDS, WARM_UP_S, sized
from riclab.studies.placement.study import probed_run
from riclab_xapps.cpu_forecast.forecaster import CpuForecast

pytestmark = pytest.mark.slow

SEEDS = seeds.EVALUATION[-2:]


def mean(rows, kpi):
    return np.mean([row[kpi] for row in rows])


def test_lookahead_and_the_ddqn_have_less_outage_than_the_heuristic():
    def outage_pct(scenario, arm):
        return mean([run_job(Job(scenario, arm, ARMS[arm], seed, seconds=15)) for seed in SEEDS], "outage_pct")

    heuristic, wide, ddqn, lookahead = (
        np.array([outage_pct(scenario, arm) for scenario in SCENARIOS])
        for arm in ("heuristic", "heuristic wide", "ddqn", "lookahead")
    )
    assert (lookahead < heuristic).all()
    assert np.mean(lookahead / heuristic) < 0.92  # 12 to 21% less.
    assert np.mean(lookahead / wide) < 0.94  # 10 to 15% less.
    assert np.mean(ddqn / heuristic) < 0.95  # On average: runs this short do not show its lead in High UE.


def test_derric_is_near_the_optimum_and_ppo_delivers_with_a_sixth_of_the_power():
    def runs(placement, power="ppo"):
        xapps = (f"placement,policy={placement}", f"power,policy={power}")
        return [
            probed_run(Job("derric", "", xapps, seed, SECONDS, sized(nodes) | {"xapps": [HANDOVER]}, {}, WARM_UP_S))
            for nodes in (10, 40, 70)
            for seed in SEEDS
        ]

    derric, single, greedy, optimal = map(runs, ("derric", "sosc", "greedy", "optimal"))
    full_power = runs("derric", power="max")
    for ours, theirs in zip(derric, single, strict=True):
        assert ours["transport_latency_ms"] < 0.5 * theirs["transport_latency_ms"]  # 60 to 95% less.
    assert mean(derric, "cost") < 1.04 * mean(optimal, "cost")  # Within 3%.
    assert mean(greedy, "cost") < mean(derric, "cost")
    assert mean(derric, "pdr_pct") > mean(full_power, "pdr_pct") - 1
    assert mean(derric, "tx_power_mean_w") < mean(full_power, "tx_power_mean_w") / 5


class BareForecast(CpuForecast):
    def _forecast(self, inputs):
        return self.federation.model.forecast(inputs), ["no margin"]


def test_the_margin_cuts_starvation_from_half_the_time_to_1_percent_for_a_sixth_of_the_spare_cpu():
    def runs(cls, **fields):
        return [run_job(Job("vran", "", (), seed, seconds=40), built=[cls(**fields)]) for seed in SEEDS]

    bare = runs(BareForecast)
    with_margin = runs(CpuForecast)
    full_quota = runs(CpuForecast, policy="peak")
    assert mean(bare, "cpu_violation_pct") == pytest.approx(50, abs=15)
    assert mean(with_margin, "cpu_violation_pct") == pytest.approx(1, abs=0.5)
    assert mean(with_margin, "cpu_over_pct") < mean(full_quota, "cpu_over_pct") / 5
