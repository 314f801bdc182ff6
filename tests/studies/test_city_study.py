"""`riclab reproduce city`, and short runs against the table in docs/city.md. Nothing may be tuned on these seeds."""

from dataclasses import replace

import polars as pl
import pytest

from riclab.experiments.runs import run_job
from riclab.studies import seeds
from riclab.studies.city.cases import CASES, run_case
from riclab.studies.city.study import draw

SEEDS = seeds.EVALUATION[-1:]


def runs(name, seconds, **settings):
    jobs = CASES[name].jobs(SEEDS, seconds)
    return [run_case(replace(job, settings=job.settings | settings)) for job in jobs]


@pytest.mark.slow
def test_the_balancer_raises_the_5th_percentile_around_a_hot_spot_by_over_a_fifth():
    alone, helped = runs("hot spot", seconds=25)
    assert helped["goodput_p05_around_mbps"] > 1.2 * alone["goodput_p05_around_mbps"]


@pytest.mark.slow
def test_mobility_robustness_halves_the_failures_of_slow_handovers():
    alone, helped = runs("slow handovers", seconds=20)
    assert helped["handover_failures"] < alone["handover_failures"] / 2


@pytest.mark.slow
def test_the_saver_cuts_a_nights_energy_by_a_tenth_for_under_half_a_point_of_outage():
    alone, helped = runs("day", seconds=120, **{"traffic.start_hour": 3 / 60})
    assert helped["energy_j"] < 0.9 * alone["energy_j"]
    assert helped["outage_pct"] < alone["outage_pct"] + 0.5


@pytest.mark.slow
def test_coverage_cuts_the_outage_around_a_failed_site_by_over_a_tenth():
    alone, helped = runs("failed site", seconds=60)
    assert helped["outage_around_pct"] < 0.9 * alone["outage_around_pct"]


@pytest.mark.slow
def test_measuring_around_a_failed_site_changes_nothing_and_finds_more_outage_there():
    alone, _ = CASES["failed site"].jobs(SEEDS, seconds=5)
    measured = run_case(alone)
    assert measured["digest"] == run_job(alone)["digest"]
    assert measured["outage_around_pct"] > measured["outage_pct"]


def test_the_report_gives_each_aims_change():
    rows = [
        job.row(**dict.fromkeys(["outage_pct", "goodput_mean_mbps"], 1), **{case.aim: 6 if job.xapps else 8})
        for case in CASES.values()
        for job in case.jobs(range(5))
    ]
    _, *aims = draw(pl.DataFrame(rows)).summary[0]
    assert [row[-4:] for row in aims] == [["8", "6", "-2", "-25%"]] * 4
