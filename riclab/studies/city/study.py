"""`riclab reproduce city`."""

import polars as pl

from riclab.experiments import comparison
from riclab.experiments.report import Report, arms_figure
from riclab.experiments.statistics import difference, mean, number
from riclab.studies.city.cases import ALONE, CASES, SCENARIO, CityCase, run_case
from riclab.studies.city.neighbourhood import AROUND_M
from riclab.studies.study import Study

_QUICK_SECONDS = 3
_COSTS = [
    "outage_pct", "goodput_mean_mbps", "goodput_p05_mbps", "handover_attempts", "ping_pongs", "handover_failures",
    "radio_link_failures", "energy_j",
]  # fmt: skip


def reproduce(study: Study) -> Report:
    seconds = _QUICK_SECONDS if study.quick else None
    recipes = {}
    for case in CASES.values():
        arms = {ALONE: (), case.xapp: (case.xapp,)}
        _, recipes[case.name] = comparison.plan([SCENARIO], arms, study.seeds, seconds or case.seconds, case.settings)
    folder = study.open({"seeds": list(study.seeds), "cases": recipes})
    results = study.run(folder, [job for case in CASES.values() for job in case.jobs(study.seeds, seconds)], run_case)
    report = draw(results)
    folder.write_report(report)
    return report


def draw(results: pl.DataFrame) -> Report:
    report = Report("City: four xApps against the network alone")
    report.paragraph(f"On {results['seed'].n_unique()} seeds. 'Around' is within {AROUND_M} m of the event's mast.")
    report.paragraph(comparison.METHOD)
    headings = ["case", "xApp", "aim", "alone", "with the xApp", "difference", "change"]
    report.table([headings, *(_aim(case, results.filter(case=case.name)) for case in CASES.values())], in_summary=True)
    for case in CASES.values():
        runs = results.filter(case=case.name)
        report.heading(f"{case.xapp}: {case.name}")
        report.figure(arms_figure(runs, [case.aim, "outage_pct", "goodput_mean_mbps"]), 200)
        report.table(comparison.against_first(runs, _COSTS, case.name), in_summary=True)
    return report


def _aim(case: CityCase, runs: pl.DataFrame) -> list[str]:
    alone = mean(runs, ALONE, case.aim).mean
    helped = mean(runs, case.xapp, case.aim).mean
    change = difference(runs, case.xapp, ALONE, case.aim)
    relative = f"{number(100 * (change.mean or 0) / alone, signed=True)}%" if alone else "-"
    return [case.name, case.xapp, case.aim, number(alone), number(helped), change.text(signed=True), relative]
