import re

import numpy as np
import polars as pl
import pytest

from riclab.experiments import ranking
from riclab.experiments.claims import claim_rows, leads
from riclab.experiments.comparison import DIRECTIONS, against_first, parse_arms
from riclab.experiments.report import Report
from riclab.experiments.statistics import Estimate, difference
from tests.support import run

BENEFIT = np.array([True, False, True, False, True])


def runs(**arms):
    return pl.DataFrame([{"arm": a, "seed": s, "x": x} for a, values in arms.items() for s, x in enumerate(values)])


NOISES = {
    "normal": lambda rng, shape: rng.normal(size=shape),
    "skewed": lambda rng, shape: rng.exponential(size=shape),
    "counts": lambda rng, shape: rng.poisson(4, shape),
}


@pytest.mark.parametrize("seeds", [5, 7, 10, 30])
@pytest.mark.parametrize("noise", NOISES)
def test_two_arms_of_pure_noise_get_a_verdict_one_time_in_twenty(noise, seeds):
    ours, theirs = NOISES[noise](np.random.default_rng(1), (2, 4000, seeds))
    share = np.mean([Estimate.of(differences).sign != 0 for differences in ours - theirs])
    # Chance moves the share by up to 0.01. Differences with long tails get somewhat fewer verdicts.
    assert (0.04 if noise == "normal" else 0.025) < share < 0.06


def test_an_interval_is_students():
    estimate = Estimate.of([1, 2, 3, 4, 5, np.nan])
    half_width = 2.776445 * np.sqrt(2.5 / 5)  # The tables' t for four degrees of freedom.
    assert (estimate.count, estimate.low, estimate.high) == pytest.approx((5, 3 - half_width, 3 + half_width))


def test_a_difference_is_clear_from_five_seeds_on():
    assert [Estimate.of([1] * seeds).sign for seeds in (4, 5)] == [0, 1]


def test_a_difference_can_be_from_a_share_of_the_other_arm():
    table = runs(ours=[4, 9], theirs=[10, 20])
    assert difference(table, "ours", "theirs", "x", factor=0.5).mean == -1


def test_a_negated_interval_keeps_its_ends_in_order():
    assert Estimate(5, mean=1, low=-1, high=3).negated() == Estimate(5, mean=-1, low=-3, high=1)


def test_pairing_finds_a_small_steady_gain_under_large_differences_between_seeds():
    base = np.array([1, 50, 20, 90, 5, 70.0])
    assert difference(runs(a=base, b=base + 0.1).reverse(), "b", "a", "x").sign == 1


@pytest.mark.parametrize(
    ("arms", "text"),
    [
        ({"a": [1, 2, 3, 4, 5, 6], "b": [1, 2, 3, 4, 5, 6]}, "0"),
        ({"a": [1], "b": [9]}, "+8"),
        ({"a": [1, 2, 3], "b": [9, 10, 11]}, "+8"),
        ({"a": [None] * 6, "b": [1.0] * 6}, "-"),
    ],
    ids=["identical", "one seed", "three seeds", "undefined"],
)
def test_no_nan_and_no_false_winner(arms, text):
    change = difference(runs(**arms), "b", "a", "x")
    assert (change.sign, change.text(signed=True)) == (0, text)


@pytest.mark.parametrize(
    ("rival", "verdict"), [([2, 3] * 3, "holds"), ([0, -1] * 3, "does not hold"), ([0, 2] * 3, "too close to call")]
)
def test_a_claim_must_beat_every_rival(rival, verdict):
    table = runs(ours=[1] * 6, weak=[9] * 6, rival=rival)
    assert leads("", "", table, "x", ["ours", "weak", "rival"], lowest=True).verdict == verdict


def test_a_report_colours_verdicts_and_not_an_arm_that_is_named_like_one(tmp_path):
    table = runs(**{"a": [5, 6] * 3, "no better": [1, 2] * 3, "holds": [8, 9] * 3})
    table = table.with_columns(outage_pct="x", controllers="x")
    report = Report("")
    report.table(against_first(table, ["outage_pct", "controllers"], "KPI"))
    report.table(claim_rows([leads("", "", table, "x", ["holds", "a"], lowest=True)]))
    report.write(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    coloured = re.findall(r'<td class="(good|bad)">([^<]*)', page)
    assert coloured == [("good", "-4 better"), ("bad", "+3 worse"), ("bad", "does not hold")]
    assert ">-4 fewer<" in page
    assert ">+3 more<" in page


def test_every_kpi_has_a_direction():
    assert set(DIRECTIONS) == set(run("campus-base", seconds=0).kpis)


def test_arms_split_at_a_plus_between_xapps_only():
    assert parse_arms(["None", "a3,ttt_ms=1e+3+c++/my.py:X", "None"]) == {
        "None": (),
        "a3,ttt_ms=1e+3+c++/my.py:X": ("a3,ttt_ms=1e+3", "c++/my.py:X"),
        "None #2": (),
    }


@pytest.mark.parametrize("seed", range(5))
def test_critic_and_topsis_agree_with_pymcdm(seed):
    pymcdm = pytest.importorskip("pymcdm", reason="needs the extra [oracles]")
    matrix = np.random.default_rng(seed).uniform(1, 9, (4, 5))
    weights = ranking.critic_weights(matrix, BENEFIT)
    assert weights == pytest.approx(pymcdm.weights.critic_weights(np.where(BENEFIT, matrix, -matrix)))
    theirs = pymcdm.methods.TOPSIS()(matrix, weights, np.where(BENEFIT, 1, -1), validation=False)
    assert ranking.topsis(matrix, BENEFIT, weights) == pytest.approx(theirs)


def test_constant_and_undefined_criteria_count_for_nothing():
    matrix = np.array([[3, 1, 7, np.nan, 0], [1, 3, 7, 2, 0], [2, 2, 7, 5, 0]])
    weights = ranking.critic_weights(matrix, BENEFIT)
    assert weights.tolist() == [0.5, 0.5, 0, 0, 0]
    assert ranking.topsis(matrix, BENEFIT, weights) == pytest.approx([1, 0, 0.5])
    same = np.ones((2, 5))
    assert ranking.topsis(same, BENEFIT, ranking.critic_weights(same, BENEFIT)).tolist() == [0.5, 0.5]
