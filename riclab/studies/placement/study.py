"""`riclab reproduce placement`."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from e2proto.arrays import Values
from riclab import Testbed
from riclab.catalogue import build
from riclab.experiments import comparison
from riclab.experiments.claims import Claim, claim_rows, judge, leads
from riclab.experiments.report import Report, Rows, sweep_figure
from riclab.experiments.runs import Job, Row, run_job
from riclab.experiments.statistics import Estimate, difference, mean, number
from riclab.experiments.timing import timed
from riclab.studies import seeds
from riclab.studies.placement import figures
from riclab.studies.placement.probes import CostProbe
from riclab.studies.placement.setting import HANDOVER, SECONDS, UES_PER_NODE, WARM_UP_S, reward, sized
from riclab.studies.study import Study
from riclab_xapps.placement.orchestrator import Placement

PLACEMENTS = ("derric", "sodc", "sosc", "greedy", "optimal")  # Each with ppo.
FIXED = {f"fixed {share}": f"power,policy=fixed,fixed_share={share}" for share in (0.1, 0.3)}
POWERS = FIXED | {"max": "power,policy=max", "target-sinr": "power,policy=target-sinr"}  # Each with derric.
# On the smaller sweep for the trade-off.
PRICES = {f"ppo {price}": f"power,power_price={price}" for price in (0.1, 0.25, 0.5, 1, 2.5)}
TARGETS = {f"target-sinr {db}": f"power,policy=target-sinr,target_sinr_db={db}" for db in (4, 6, 9, 11, 14)}
SHARES = {f"fixed {share}": f"power,policy=fixed,fixed_share={share}" for share in (0.03, 0.1, 0.3, 1)}


class Change(NamedTuple):
    """How the paper says that derric differs from another policy."""

    quantity: str
    kpi: str
    against: str
    pct: int


PAPERS_CHANGES = [
    Change("latency", "transport_latency_ms", against="sodc", pct=-42),
    Change("latency", "transport_latency_ms", against="sosc", pct=-66),
    Change("PDR", "pdr_pct", against="sodc", pct=9),
    Change("PDR", "pdr_pct", against="sosc", pct=14),
    Change("power", "tx_power_mean_w", against="sodc", pct=-29),
    Change("power", "tx_power_mean_w", against="sosc", pct=-17),
]


class Arm(NamedTuple):
    placement: str  # The policy.
    power: str  # The xApp, with its fields.


def reproduce(study: Study) -> Report:
    sizes: Sequence[int] = (10, 20) if study.quick else range(10, 101, 10)
    layouts = 2 if study.quick else 20
    large = 40 if study.quick else 500
    own_graph: dict[str, Any] = {}
    if study.data:
        own_graph = {"transport.graph": study.data}
        with Testbed("derric", settings=own_graph) as bed:
            large = len(bed.cells)
        sizes = [large]
    middle = sizes[len(sizes) // 2]

    def jobs(
        part: str, sizes: Sequence[int], layouts: int, arms: dict[str, Arm], ues: int | None = None
    ) -> Iterator[Job]:
        for index, nodes in enumerate(sizes):
            settings = sized(nodes) | {"xapps": [HANDOVER]} | own_graph
            if ues is not None:
                settings["ues.count"] = ues
            own_seeds = seeds.EVALUATION[index * layouts : (index + 1) * layouts]
            for seed, (name, arm) in product(own_seeds, arms.items()):
                yield Job(
                    scenario="derric",
                    arm=name,
                    xapps=(f"placement,policy={arm.placement}", arm.power),
                    seed=seed,
                    seconds=0.8 if study.quick else SECONDS,
                    settings=settings,
                    labels={"part": part, "nodes": nodes, "ues": settings["ues.count"]},
                    warm_up_s=WARM_UP_S,
                )

    sweep = {policy: Arm(policy, "power") for policy in PLACEMENTS}
    sweep |= {name: Arm("derric", spec) for name, spec in POWERS.items()}
    trade_off = {name: Arm("derric", spec) for name, spec in (PRICES | TARGETS | SHARES).items()}
    timing = {name: sweep[name] for name in ("derric", "sodc")}
    planned = [
        *jobs("sweep", sizes, layouts, sweep),
        *jobs("trade-off", [middle], min(layouts, 5), trade_off),
        *jobs("timing", [large], min(layouts, 5), timing, ues=2 * large),
    ]
    arms = {f"{job.labels['part']}: {job.arm}": job.xapps for job in planned}
    folder = study.open({"sizes": list(sizes), "layouts": layouts, "settings": own_graph, "arms": arms})
    results = study.run(folder, planned, probed_run)
    swept = results.filter(pl.col("part") == "sweep")
    traded = results.filter(pl.col("part") == "trade-off")
    large_runs = results.filter(pl.col("part") == "timing")

    report = Report("Placement and power: DERRIC against its baselines and the optimum")
    report.paragraph(
        f"{layouts} unseen layouts at each size, with {UES_PER_NODE} UEs for each node. {comparison.METHOD}"
    )
    report.heading("The paper's claims")
    report.table(claim_rows(_papers_claims(swept, large_runs)), in_summary=True)
    report.heading("Placement")
    report.paragraph("Each runs with the power policy ppo. Cost is a share of the best single site's mean latency.")
    kpis = ["transport_latency_ms", "controllers", "cost", "pdr_pct", "tx_power_mean_w"]
    report.table(comparison.means(swept, PLACEMENTS, kpis, "all sizes"), in_summary=True)
    report.table(_placement_by_size(swept), in_summary=True)
    placed = swept.filter(pl.col("arm").is_in(PLACEMENTS))
    titles = {
        "transport_latency_ms": "latency, ms",
        "tx_power_mean_w": "mean power, W",
        "pdr_pct": "PDR, %",
        "controllers": "controllers",
    }
    for kpi, title in titles.items():
        report.figure(sweep_figure(placed, "ues", kpi, "UEs", title), 340)
    with Testbed("derric", seed=seeds.EVALUATION[0], settings=sized(middle) | own_graph) as bed:
        bed.run(WARM_UP_S)
        report.figure(figures.domains(bed.cells, bed.positions()), 560)
    report.heading("Power")
    report.paragraph("Each runs with the placement derric. The fixed power that matches ppo is interpolated in dB.")
    kpis = ["tx_power_mean_w", "pdr_pct", "reward", "outage_pct", "goodput_mean_mbps"]
    by_power = swept.with_columns(pl.col("arm").replace("derric", "ppo"))
    report.table(comparison.means(by_power, ["ppo", *POWERS], kpis, "all sizes"), in_summary=True)
    report.table(_power_by_size(swept), in_summary=True)
    report.figure(figures.trade_off(traded, {"ppo": PRICES, "target-sinr": TARGETS, "fixed": SHARES}))
    report.heading("Deciding and learning")
    report.figure(figures.decision_time(large_runs))
    report.figure(figures.learning())
    folder.write_report(report)
    return report


def probed_run(job: Job) -> Row:
    placement, power = map(build, job.xapps)
    assert isinstance(placement, Placement)
    cost_probe = CostProbe(one_orchestrator=placement.per is None, from_ms=1000 * job.warm_up_s)
    # These time the first agent of each kind. Its peers are alike, and would run beside it.
    placing_ms = timed(placement, "place")
    powering_ms = timed(power, "adjust")
    row = run_job(job, [placement, power, cost_probe])
    return row | {
        "cost": float(np.mean(cost_probe.costs)) if cost_probe.costs else None,
        "reward": reward(row),
        "orchestrator_ms": float(np.median(placing_ms)),
        "controller_ms": float(np.median(powering_ms)),
    }


def _papers_claims(swept: pl.DataFrame, large: pl.DataFrame) -> Iterator[Claim]:
    """Each comparison is judged twice: for its direction, and for the paper's size."""
    for quantity, kpi, other, change_pct in PAPERS_CHANGES:
        is_fall = change_pct < 0
        word = "lower" if is_fall else "higher"
        yield leads(
            f"derric's {quantity} is {word} than {other}'s", word, swept, kpi, ["derric", other], lowest=is_fall
        )
        beyond = difference(swept, "derric", other, kpi, factor=1 + change_pct / 100)
        yield Claim(
            statement=f"  by at least {abs(change_pct)}%",
            paper=f"{change_pct:+}%",
            here=_change(swept, "derric", other, kpi),
            verdict=judge([beyond.negated() if is_fall else beyond]),
        )
    statement = f"derric's orchestrator decides faster than sodc's, at {large['nodes'][0]} nodes"
    yield leads(statement, "faster", large, "orchestrator_ms", ["derric", "sodc"], lowest=True)
    rounds = {policy: figures.rounds_to_converge(policy) for policy in ("derric", "sodc")}
    here = f"within 1 point of its best by round {rounds['derric']}, and sodc by {rounds['sodc']}; one training each"
    yield Claim(
        "derric converges faster than sodc", "faster", here, judge([Estimate.of([rounds["sodc"] - rounds["derric"]])])
    )


def _change(runs: pl.DataFrame, arm: str, other: str, kpi: str) -> str:
    ours = mean(runs, arm, kpi).mean
    theirs = mean(runs, other, kpi).mean
    return f"{100 * (ours / theirs - 1):+.1f}%" if ours is not None and theirs else "-"


def _placement_by_size(swept: pl.DataFrame) -> Rows:
    headings = "derric's latency against sosc's", "optimal's", "derric's cost against optimal's", "greedy's"
    rows = [["nodes", *headings, "derric's controllers", "optimal's"]]
    for (nodes,), runs in swept.group_by("nodes", maintain_order=True):
        latencies = [_change(runs, arm, "sosc", "transport_latency_ms") for arm in ("derric", "optimal")]
        costs = [_change(runs, arm, "optimal", "cost") for arm in ("derric", "greedy")]
        controllers = [number(mean(runs, arm, "controllers").mean) for arm in ("derric", "optimal")]
        rows.append([str(nodes), *latencies, *costs, *controllers])
    return rows


def _power_by_size(swept: pl.DataFrame) -> Rows:
    headings = "ppo's power, W", "the lowest fixed within 1 point of its PDR", "PDR against max, points"
    rows = [["nodes", *headings, "reward against target-sinr"]]
    for (nodes,), runs in swept.group_by("nodes", maintain_order=True):
        power_w = number(mean(runs, "derric", "tx_power_mean_w").mean)
        pdr_change = difference(runs, "derric", "max", "pdr_pct").text(signed=True)
        reward_change = difference(runs, "derric", "target-sinr", "reward").text(signed=True)
        rows.append([str(nodes), power_w, _matching_fixed_power(runs), pdr_change, reward_change])
    return rows


def _matching_fixed_power(runs: pl.DataFrame) -> str:
    """The lowest whose PDR is within a point of ppo's, in watts."""

    def means(arms: Sequence[str], kpi: str) -> Values:
        return np.array([mean(runs, arm, kpi).mean for arm in arms], float)

    wanted_pct = means(["derric"], "pdr_pct")[0] - 1
    pdr_pct = means([*FIXED, "max"], "pdr_pct")
    power_w = means([*FIXED, "max"], "tx_power_mean_w")
    if wanted_pct > pdr_pct[-1]:
        return "none"
    matching_w = np.exp(np.interp(wanted_pct, pdr_pct, np.log(power_w)))
    return f"under {matching_w:.3g}" if wanted_pct < pdr_pct[0] else f"{matching_w:.3g}"
