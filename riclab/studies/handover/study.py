"""`riclab reproduce handover`."""

import statistics
from collections.abc import Iterator, Sequence
from itertools import product
from typing import Literal, NamedTuple

import numpy as np
import polars as pl

from riclab.catalogue import build
from riclab.experiments import comparison, ranking
from riclab.experiments.claims import Claim, Verdict, claim_rows, leads
from riclab.experiments.report import Report, arms_figure
from riclab.experiments.runs import Job, Row, run_job
from riclab.experiments.statistics import difference, mean, number
from riclab.experiments.timing import timed
from riclab.studies.handover.tuning import SCENARIOS
from riclab.studies.study import Study
from riclab_xapps.handover.ddqn import SIZES, Ddqn
from riclab_xapps.weights import Mlp, initial_weights

BASE, FAST, CROWDED = SCENARIOS
PAPERS_ARMS = ("a3", "heuristic", "ddqn")
A3_TUNED = "a3,prb_filter=true,hysteresis_db=0.5,ttt_ms=0"  # From `riclab tune a3`.
HEURISTIC_WIDE = (  # From `riclab tune heuristic-wide`.
    "heuristic,sinr_weight=0.19,rsrq_weight=2.71e-05,load_weight=3.42e-05,radio_gain_db=0.973,ttt_ms=406,fast_ttt_ms=117"
)
ARMS = {
    "none": (),
    "a3": ("a3",),
    "a3 tuned": (A3_TUNED,),
    "heuristic": ("heuristic",),
    "heuristic wide": (HEURISTIC_WIDE,),
    "ddqn untrained": (f"{__name__}:Untrained",),
    "ddqn": ("ddqn",),
    "lookahead": ("lookahead",),
    "lookahead power": ("lookahead,power=true",),
}
# The last sets powers too, which the others may not, so it is in no ranking.
_RANKED_ARMS = [arm for arm in ARMS if arm not in ("none", "ddqn untrained", "lookahead power")]
_BEYOND_THE_PAPER = [
    ("lookahead", "heuristic"),
    ("lookahead", "heuristic wide"),
    ("lookahead", "a3 tuned"),
    ("a3 tuned", "heuristic"),
    ("ddqn", "heuristic"),
]
_SECOND_LEVER = [("lookahead power", "heuristic"), ("lookahead power", "lookahead")]
RANKED_KPIS = [
    "goodput_mean_mbps", "goodput_p05_mbps", "outage_pct", "degradation_ms", "qos_satisfaction_pct",
    "handover_success_pct", "admission_failure_pct", "ping_pong_pct", "interruption_pct", "rsrp_gain_db",
    "prb_satisfaction_pct", "energy_j_per_mbit", "fairness", "radio_link_failures",
]  # fmt: skip
_HEADLINE = ["outage_pct", "goodput_mean_mbps", "handover_attempts", "ping_pong_pct"]


class Lead(NamedTuple):
    """What the paper may say of an arm: that of those compared, it has the lowest or the highest mean of a KPI."""

    wording: str
    kpi: str
    direction: Literal["lowest", "highest"]


LEAST_OUTAGE = Lead("has the least outage", "outage_pct", "lowest")
HIGHEST_P05_GOODPUT = Lead("has the highest P05 goodput", "goodput_p05_mbps", "highest")
HIGHEST_MEAN_GOODPUT = Lead("has the highest mean goodput", "goodput_mean_mbps", "highest")
FEWEST_HANDOVERS = Lead("makes the fewest handovers", "handover_attempts", "lowest")
MOST_HANDOVERS = Lead("makes the most handovers", "handover_attempts", "highest")
MORE_HANDOVERS = Lead("makes more handovers", "handover_attempts", "highest")
MORE_COMPLETED = Lead("completes more of its handovers", "handover_success_pct", "highest")
MOST_RSRP_GAIN = Lead("gains the most RSRP in a handover", "rsrp_gain_db", "highest")
LEAST_PING_PONGS = Lead("has the least ping-pongs", "ping_pong_pct", "lowest")
MOST_PING_PONGS = Lead("has the most ping-pongs", "ping_pong_pct", "highest")
FEWER_REFUSALS = Lead("has fewer admission failures", "admission_failure_pct", "lowest")
FASTER_DECISIONS = Lead("decides faster", "decision_ms", "lowest")


class Untrained(Ddqn):
    """The network as `riclab train ddqn` starts it."""

    def load(self) -> Mlp:
        return Mlp(initial_weights("q", SIZES, np.random.default_rng(1)), "q")


def reproduce(study: Study) -> Report:
    jobs, recipe = study.plan(SCENARIOS, ARMS)
    folder = study.open(recipe)
    results = study.run(folder, jobs, _timed_run)
    results = _scored(results, PAPERS_ARMS, suffix="")
    results = _scored(results, _RANKED_ARMS, suffix="_all")
    folder.write_results(results)

    report = Report("Handover: A3, a heuristic, a DDQN and lookahead")
    report.paragraph(f'Deylamy and Afraz, "When Simple Is Enough" (arXiv 2610.32257), on {len(study.seeds)} seeds.')
    report.paragraph(comparison.METHOD)
    report.heading("The paper's claims")
    report.table(claim_rows(_papers_claims(results)), in_summary=True)
    report.heading("Beyond the paper")
    report.table(_differences(results, _BEYOND_THE_PAPER), in_summary=True)
    report.heading("A second lever: power")
    report.paragraph("This arm also lowers UEs' powers, so it is in none of the claims and rankings.")
    report.table(_differences(results, _SECOND_LEVER), in_summary=True)
    for (scenario,), runs in results.group_by("scenario", maintain_order=True):
        report.heading(scenario)
        report.figure(arms_figure(runs, _HEADLINE), 400)
        columns = [*_HEADLINE, "critic_all", "equal_all", "decision_ms"]
        report.table(comparison.means(runs, ARMS, columns, scenario), in_summary=True)
        kpis = [*RANKED_KPIS, "load_balance"]
        report.table([["KPI", *ARMS], *([kpi, *(mean(runs, arm, kpi).text() for arm in ARMS)] for kpi in kpis)])
    folder.write_report(report)
    return report


def _timed_run(job: Job) -> Row:
    xapps = [build(spec) for spec in job.xapps]
    times_ms = [timed(xapp, "steer") for xapp in xapps]
    row = run_job(job, xapps)
    return row | {"decision_ms": statistics.median(times_ms[0]) if any(times_ms) else None}


def _scored(results: pl.DataFrame, arms: Sequence[str], suffix: str) -> pl.DataFrame:
    """Adds the arms' TOPSIS scores among each other, in each scenario and seed, with CRITIC and with equal weights."""
    benefit = np.array([comparison.DIRECTIONS[kpi] > 0 for kpi in RANKED_KPIS])
    scores = []
    for _, runs in results.filter(pl.col("arm").is_in(arms)).group_by("scenario", "seed"):
        matrix = runs.select(RANKED_KPIS).cast(pl.Float64).to_numpy()
        weights = {"critic": ranking.critic_weights(matrix, benefit), "equal": ranking.equal_weights(matrix)}
        columns = {name + suffix: pl.Series(ranking.topsis(matrix, benefit, w)) for name, w in weights.items()}
        scores.append(runs.select("scenario", "seed", "arm", **columns))
    return results.join(pl.concat(scores), on=["scenario", "seed", "arm"], how="left", maintain_order="left")


def _papers_claims(results: pl.DataFrame) -> Iterator[Claim]:
    def claim(scenario: str, arm: str, lead: Lead, paper: str, rivals: Sequence[str] = PAPERS_ARMS) -> Claim:
        runs = results.filter(pl.col("scenario") == scenario)
        arms = [arm, *(other for other in rivals if other != arm)]
        statement = f"{scenario}: {arm} {lead.wording}"
        return leads(statement, paper, runs, lead.kpi, arms, lowest=lead.direction == "lowest")

    yield claim(BASE, "heuristic", LEAST_OUTAGE, paper="8.93%")
    yield claim(FAST, "heuristic", LEAST_OUTAGE, paper="13.38%, and A3 13.43%")
    yield claim(CROWDED, "heuristic", LEAST_OUTAGE, paper="26.49%")
    yield claim(BASE, "heuristic", HIGHEST_P05_GOODPUT, paper="0.864 Mbit/s")
    yield _no_admission_failures(results)
    yield claim(BASE, "a3", FEWEST_HANDOVERS, paper="fewer")
    yield claim(BASE, "a3", MOST_RSRP_GAIN, paper="generally larger")
    yield claim(BASE, "ddqn", MOST_HANDOVERS, paper="more")
    yield claim(BASE, "ddqn", MOST_PING_PONGS, paper="the highest")
    yield claim(FAST, "a3", HIGHEST_MEAN_GOODPUT, paper="3.005, and heuristic 2.980 Mbit/s")
    yield claim(FAST, "a3", LEAST_PING_PONGS, paper="the lowest")
    yield claim(FAST, "heuristic", MORE_COMPLETED, paper="higher", rivals=["a3"])
    yield claim(CROWDED, "heuristic", HIGHEST_P05_GOODPUT, paper="0.432 Mbit/s, and the others 0")
    yield claim(CROWDED, "ddqn", FEWER_REFUSALS, paper="3.36% against 6.25%", rivals=["heuristic"])
    yield claim(CROWDED, "ddqn", MORE_HANDOVERS, paper="566 against 272", rivals=["heuristic"])
    for scenario, weights in product(SCENARIOS, ("critic", "equal")):
        first = "a3" if (scenario, weights) == (FAST, "equal") else "heuristic"
        ranks_first = Lead(f"ranks first by TOPSIS with {weights} weights", kpi=weights, direction="highest")
        yield claim(scenario, first, ranks_first, paper="first")
    yield claim(CROWDED, "heuristic", FASTER_DECISIONS, paper="O(C) against 41,216 MACs a UE", rivals=["ddqn"])


def _no_admission_failures(results: pl.DataFrame) -> Claim:
    refused = mean(results.filter(pl.col("scenario") == BASE), "heuristic", "admission_failure_pct")
    verdict: Verdict
    if refused.mean == 0:
        verdict = "holds"
    elif refused.sign:
        verdict = "does not hold"
    else:
        verdict = "too close to call"
    return Claim(f"{BASE}: heuristic has no admission failures", "0%", f"{refused.text()}%", verdict)


def _differences(results: pl.DataFrame, pairs: Sequence[tuple[str, str]]) -> list[list[str]]:
    measures = ["outage, change", "outage, points", "goodput, Mbit/s", "handovers", "ping-pongs, points"]
    rows = [["scenario", "arm", "against", *measures]]
    for (scenario,), runs in results.group_by("scenario", maintain_order=True):
        for arm, other in pairs:
            changes = {kpi: difference(runs, arm, other, kpi) for kpi in _HEADLINE}
            relative_pct = 100 * (changes["outage_pct"].mean or 0) / (mean(runs, other, "outage_pct").mean or 1)
            texts = [change.text(signed=True) for change in changes.values()]
            rows.append([scenario, arm, other, f"{number(relative_pct, signed=True)}%", *texts])
    return rows
