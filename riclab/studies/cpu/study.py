"""`riclab reproduce cpu`."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from e2proto.arrays import Values
from e2proto.errors import RunError
from ric.extras import require_extra
from riclab.experiments import comparison
from riclab.experiments.claims import Claim, claim_rows, judge
from riclab.experiments.report import Report, Rows
from riclab.experiments.statistics import Estimate, mean, number
from riclab.studies.cpu import figures, samples
from riclab.studies.cpu.measures import measures
from riclab.studies.study import Study
from riclab_xapps.cpu_forecast.hyperparameters import DEEPCOG, FLMR, Hyperparameters
from riclab_xapps.cpu_forecast.margin import conformal_quantile
from riclab_xapps.cpu_forecast.model import NEED, Model

TARGET = 0.01
CURVE_TARGETS = (0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.25, 0.5)
# DeepCog aims alpha * epsilon above the truth, and a smaller epsilon makes falling short dearer.
DEEPCOG_GRID = [
    Hyperparameters(deepcog_alpha=aim / epsilon, deepcog_epsilon=epsilon)
    for aim, epsilon in ((0.002, 0.1), (0.004, 0.1), (0.008, 0.1), (0.004, 0.03))
]
LOOP_ARMS = {
    "peak": "policy=peak",
    **{f"reactive {pct}": f"policy=reactive,headroom_pct={pct}" for pct in (5, 7, 10)},
    "deepcog": "policy=deepcog",
    "flmr": "policy=flmr",
    **{f"flmr {pct}": f"violation_target_pct={pct}" for pct in (0.3, 3)},
}
_BLOCKS = 10  # Of the test samples, for the intervals.
_EARLY_ROUND = 5


@dataclass(frozen=True)
class Fits:
    """Models after each round, by name; and test forecasts by name, each with its curve of quotas by target."""

    rounds: dict[str, list[Model]]
    quotas: dict[str, Values]
    curves: dict[str, list[Values]]
    tuned: Hyperparameters


def reproduce(study: Study) -> Report:
    require_extra("train", "the CPU study", "torch", "sklearn")
    if study.data:
        data = samples.from_csv(study.data)
    elif study.quick:
        data = samples.from_emulator(seed=1, clients=4, samples=40, with_test=True)
    else:
        data = samples.from_emulator(seed=1, with_test=True)
    arms = {arm: (f"cpu-forecast,{fields}",) for arm, fields in LOOP_ARMS.items()}
    jobs, recipe = study.plan(["vran"], arms)
    folder = study.open({"data": study.data, "split": data.note, **recipe})
    fits = _fit(data, study)
    need = data.test[:, NEED]
    results = pl.DataFrame([{"model": name, **measures(quota, need)} for name, quota in fits.quotas.items()])
    folder.write_results(results)
    loop = study.run(folder, jobs, name="closed_loop.csv")

    report = Report("CPU forecasts: FLMR, DeepCog, and a margin")
    note = (
        f"{data.note} {len(data.clients)} vBSs train on {len(data.clients[0])} samples each, "
        f"{len(data.calibration):,} others set the margins, and {len(need):,} are the test."
    )
    report.paragraph(note)
    report.summary.append([[note]])
    report.heading("The paper's claims")
    report.table(claim_rows(_papers_claims(fits, data.test)), in_summary=True)
    _report_held_out(report, results, fits, data.test)
    _report_closed_loop(report, loop, len(study.seeds))
    folder.write_report(report)
    return report


def _report_held_out(report: Report, results: pl.DataFrame, fits: Fits, test: Values) -> None:
    from riclab_xapps.cpu_forecast.learner import AXIOMS, satisfaction

    report.heading("On held-out samples")
    report.paragraph(
        f"Errors are shares of a full quota. Margins aim at {TARGET:.0%} violations. Tuning gave DeepCog alpha "
        f"{fits.tuned.deepcog_alpha:.3g} and epsilon {fits.tuned.deepcog_epsilon:g}. Central is gradient boosting."
    )
    model_rows = [[name, *map(number, values)] for name, *values in results.rows()]
    report.table([results.columns, *model_rows], in_summary=True)
    truths = satisfaction(fits.rounds["flmr"][-1], test)
    axiom_rows = [[axiom, f"{truth:.4f}"] for axiom, truth in zip(AXIOMS, truths, strict=True)]
    report.table([["flmr's axiom", "satisfaction"], *axiom_rows], in_summary=True)

    need = test[:, NEED]
    report.figure(figures.by_round(fits.rounds, {"flmr": FLMR, "deepcog": DEEPCOG, "deepcog tuned": fits.tuned}, test))
    report.figure(figures.predicted_against_true({name: fits.quotas[name] for name in ("flmr", "deepcog")}, need))
    report.figure(figures.first_and_last_errors({name: fits.rounds[name] for name in ("flmr", "deepcog")}, test))
    frontiers = {}
    for name, quotas in fits.curves.items():
        points = [measures(quota, need) for quota in quotas]
        frontiers[name] = [(point["violation_pct"], 100 * point["over"]) for point in points]
    report.figure(figures.frontier(frontiers))


def _report_closed_loop(report: Report, loop: pl.DataFrame, seeds: int) -> None:
    report.heading("In closed loop")
    report.paragraph(f"On vran, with the shipped weights and {seeds} paired seeds. {comparison.METHOD}")
    kpis = ["cpu_violation_pct", "cpu_over_pct", "cpu_under_pct", "goodput_mean_mbps", "outage_pct", "cpu_need_pct"]
    report.table(comparison.means(loop, LOOP_ARMS, kpis, "vran"), in_summary=True)
    frontiers = _loop_frontiers(loop)
    report.table(_at_equal_violations(loop, frontiers), in_summary=True)
    report.figure(figures.frontier(frontiers))


def _fit(data: samples.Split, study: Study) -> Fits:
    from sklearn.ensemble import HistGradientBoostingRegressor

    from riclab.studies.cpu.training import ROUNDS, federate, scores

    grid = DEEPCOG_GRID[:1] if study.quick else DEEPCOG_GRID
    trials = [FLMR, DEEPCOG, *grid]
    train = partial(federate, data.clients, rounds=3 if study.quick else ROUNDS, seed=1)
    histories = {trials[index]: models for index, models in study.runner.each("Federating", train, trials)}
    if not all(histories.values()):
        raise RunError("the process of a federation died")
    inputs = data.test[:, :NEED]
    calibration_inputs = data.calibration[:, :NEED]
    calibration_need = data.calibration[:, NEED]

    def rank(trial: Hyperparameters) -> tuple[float, float]:
        """Among those with few enough violations, by over-provisioning."""
        found = measures(histories[trial][-1].forecast(calibration_inputs), calibration_need)
        return max(found["violation_pct"], 1.5 * 100 * TARGET), found["over"]

    tuned = min(grid, key=rank)
    rounds = {"flmr": histories[FLMR], "deepcog": histories[DEEPCOG], "deepcog tuned": histories[tuned]}
    quotas = {}
    curves = {}

    def add(name: str, forecast: Values, spread: Values | float, calibration_scores: Values) -> None:
        curve = [forecast + spread * conformal_quantile(calibration_scores, target) for target in CURVE_TARGETS]
        quotas[name] = forecast
        quotas[f"{name}+margin"] = curve[CURVE_TARGETS.index(TARGET)]
        curves[f"{name}+margin"] = curve

    for name, models in rounds.items():
        model = models[-1]
        add(name, model.forecast(inputs), model.spread(inputs), scores(model, data.calibration))
    pooled = np.concatenate(data.clients)
    central = HistGradientBoostingRegressor(max_iter=300, random_state=1).fit(pooled[:, :NEED], pooled[:, NEED])
    central_errors = calibration_need - central.predict(calibration_inputs)
    add("central", central.predict(inputs), spread=1, calibration_scores=central_errors)
    quotas["peak"] = np.ones(len(inputs))
    for name in ("deepcog", "deepcog tuned", "peak"):
        curves[name] = [quotas[name]]
    return Fits(rounds=rounds, quotas=quotas, curves=curves, tuned=tuned)


def _papers_claims(fits: Fits, test: Values) -> Iterator[Claim]:
    blocks = np.array_split(np.arange(len(test)), _BLOCKS)

    def by_block(model: str, measure: str) -> Values:
        return np.array([measures(fits.quotas[model][block], test[block, NEED])[measure] for block in blocks])

    satisfied = by_block("flmr", "satisfaction")
    yield Claim(
        statement="flmr's satisfaction is 98% or more",
        paper="about 98%",
        here=f"{satisfied.mean():.2%}",
        verdict=judge([Estimate.of(satisfied - 0.98)]),
    )
    for other in ("deepcog", "deepcog tuned"):
        for name, measure in (("over-provisioning", "over"), ("under-provisioning", "under"), ("of both", "mae")):
            ours = by_block("flmr", measure)
            theirs = by_block(other, measure)
            yield Claim(
                statement=f"flmr has six times less {name} than {other}",
                paper="6 times",
                here=f"{ours.mean():.4f} against {theirs.mean():.4f}",
                verdict=judge([Estimate.of(theirs - 6 * ours)]),
            )
    early_round = min(_EARLY_ROUND, len(fits.rounds["flmr"]))
    test_blocks = [test[block] for block in blocks]
    ours = _fall_to_come(fits.rounds["flmr"], FLMR, early_round, test_blocks)
    theirs = _fall_to_come(fits.rounds["deepcog"], DEEPCOG, early_round, test_blocks)
    here = f"{ours.mean():.0%} of the fall in loss is still to come after round {early_round}"
    yield Claim(
        statement="flmr converges faster than deepcog",
        paper="faster",
        here=f"{here}, against {theirs.mean():.0%}",
        verdict=judge([Estimate.of(theirs - ours)]),
    )


def _fall_to_come(models: list[Model], settings: Hyperparameters, after_round: int, blocks: list[Values]) -> Values:
    """For each block of samples, the share of the loss's fall from the first round to the last that is still ahead."""
    from riclab_xapps.cpu_forecast.learner import loss_of

    def losses(model: Model) -> Values:
        return np.array([loss_of(model, settings, block) for block in blocks])

    last = losses(models[-1])
    return (losses(models[after_round - 1]) - last) / (losses(models[0]) - last)


def _loop_frontiers(loop: pl.DataFrame) -> dict[str, list[tuple[float, float]]]:
    policy = pl.col("arm").str.split(" ").list.first()
    points = loop.group_by("arm", maintain_order=True).agg(pl.mean("cpu_violation_pct", "cpu_over_pct"))
    return {name: sorted(rows.drop("arm").rows()) for (name,), rows in points.group_by(policy, maintain_order=True)}


def _at_equal_violations(loop: pl.DataFrame, frontiers: Mapping[str, list[tuple[float, float]]]) -> Rows:
    """Reactive's headroom is interpolated on these very seeds, which favours it."""
    violations_pct = mean(loop, "flmr", "cpu_violation_pct").mean or 0
    over_pct = mean(loop, "flmr", "cpu_over_pct").mean or 0
    reactive_violations_pct, reactive_over_pct = np.transpose(frontiers["reactive"])
    matched_pct = np.interp(
        np.log(max(violations_pct, 1e-3)),
        np.log(np.maximum(reactive_violations_pct, 1e-3)),
        reactive_over_pct,
        left=np.nan,
        right=np.nan,
    )
    _, peak_pct = frontiers["peak"][0]
    rows = [["against", "cpu_over_pct", "flmr's as a share of it"]]
    for name, other_pct in (("reactive, at the same violations", float(matched_pct)), ("peak", peak_pct)):
        if np.isnan(other_pct):
            rows.append([name, "-", "-"])
        else:
            rows.append([name, number(other_pct), f"{over_pct / other_pct:.2f}"])
    return rows
