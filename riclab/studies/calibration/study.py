"""`riclab reproduce calibration`: the distributions of coupling gain and geometry, beside 3GPP's."""

import numpy as np
import plotly.graph_objects as go
import polars as pl
from plotly.subplots import make_subplots

from e2proto.arrays import Values
from e2sim.inputs.environment import open_environment
from e2sim.inputs.scenarios import load_scenario
from e2sim.ran.network import Network
from riclab.experiments import comparison
from riclab.experiments.claims import Claim, claim_rows
from riclab.experiments.report import COLOURS, Report
from riclab.experiments.runs import Job, Row
from riclab.studies.calibration.reference import MEDIANS_DB, PERCENTILES
from riclab.studies.study import Study

SCENARIOS = ("3gpp-uma", "3gpp-umi")
TOLERANCES_DB = {"coupling_gain_db": 1.5, "geometry_db": 1.0}
UES = 10_000


def reproduce(study: Study) -> Report:
    settings = {"ues.count": UES // 10 if study.quick else UES}
    jobs, recipe = comparison.plan(SCENARIOS, {"none": ()}, study.seeds, 0, settings)
    folder = study.open(recipe)
    results = study.run(folder, jobs, percentiles)

    report = Report("The radio model against 3GPP's calibration")
    report.paragraph(
        f"TR 38.901 clause 7.8.1 at 6 GHz, with {settings['ues.count']:,} UEs on each of {len(study.seeds)} seeds. "
        "Coupling gain is to the strongest cell, and geometry is its power over that of all the others."
    )
    report.table(claim_rows(_claim(results, scenario, measure) for scenario, measure in MEDIANS_DB), in_summary=True)
    report.figure(_figure(results), 450)
    folder.write_report(report)
    return report


def percentiles(job: Job) -> Row:
    """Of the UEs as they stand at time 0, in columns such as `geometry_db_p05`."""
    scenario = load_scenario(job.scenario, job.settings)
    network = Network(scenario, open_environment(scenario, job.seed), job.seed)
    signals = network.latest.signals
    received_mw = signals.received_mw.astype(float)
    strongest_mw = received_mw.max(axis=1)
    total_mw = signals.candidates.total_mw(received_mw, np.ones(len(network.cells))).sum(axis=1)
    gain = received_mw / signals.candidates.of_each(10 ** (network.cells.element_dbm / 10))
    measures = {"coupling_gain_db": gain.max(axis=1), "geometry_db": strongest_mw / (total_mw - strongest_mw)}
    return {
        _column(measure, percentile): float(10 * np.log10(np.percentile(ratios, percentile)))
        for measure, ratios in measures.items()
        for percentile in PERCENTILES
    }


def ours_db(results: pl.DataFrame, scenario: str, measure: str) -> Values:
    """Each percentile's mean over the seeds."""
    columns = [_column(measure, percentile) for percentile in PERCENTILES]
    return np.asarray(results.filter(scenario=scenario).select(columns).mean().row(0))


def _column(measure: str, percentile: int) -> str:
    return f"{measure}_p{percentile:02}"


def _claim(results: pl.DataFrame, scenario: str, measure: str) -> Claim:
    gaps_db = ours_db(results, scenario, measure) - MEDIANS_DB[scenario, measure]
    worst = int(np.abs(gaps_db).argmax())
    tolerance_db = TOLERANCES_DB[measure]
    return Claim(
        statement=f"{scenario}: every fifth percentile of {measure} is within {tolerance_db:g} dB",
        paper=f"{MEDIANS_DB[scenario, measure][worst]:g} dB at {PERCENTILES[worst]}%",
        here=f"{gaps_db[worst]:+.2f} dB there, the widest gap",
        verdict="holds" if abs(gaps_db[worst]) <= tolerance_db else "does not hold",
    )


def _figure(results: pl.DataFrame) -> go.Figure:
    figure = make_subplots(1, len(TOLERANCES_DB), shared_yaxes=True)
    for column, measure in enumerate(TOLERANCES_DB, 1):
        for scenario, colour in zip(SCENARIOS, COLOURS, strict=False):
            curves = {
                "lines": (f"{scenario}, riclab", ours_db(results, scenario, measure)),
                "markers": (f"{scenario}, 3GPP", np.array(MEDIANS_DB[scenario, measure])),
            }
            for mode, (name, values_db) in curves.items():
                trace = go.Scatter(
                    x=values_db, y=list(PERCENTILES), name=name, mode=mode, marker_color=colour, showlegend=column == 1
                )
                figure.add_trace(trace, row=1, col=column)
        figure.update_xaxes(title=measure, row=1, col=column)
    return figure.update_yaxes(title="percentile", row=1, col=1)
