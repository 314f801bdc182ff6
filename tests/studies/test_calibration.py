import polars as pl
import pytest

from riclab import Testbed
from riclab.experiments.runs import Job
from riclab.studies.calibration import study
from riclab.studies.calibration.reference import MEDIANS_DB
from tests.support import read_csv, riclab


def test_the_reference_figures_are_3gpps(reference):
    rows = read_csv(reference / "calibration_38901.csv")
    for (scenario, measure), medians_db in MEDIANS_DB.items():
        column = measure.replace("geometry", "geometry_sir")
        assert medians_db == tuple(float(row[column]) for row in rows if scenario.endswith(row["model"]))


@pytest.mark.slow
@pytest.mark.parametrize("scenario", study.SCENARIOS)
def test_the_model_matches_the_calibration(scenario):
    jobs = [Job(scenario, "none", (), seed, settings={"ues.count": 2 * study.UES}) for seed in (1, 2, 3)]
    results = pl.DataFrame([job.row(**study.percentiles(job)) for job in jobs])
    for measure, tolerance_db in study.TOLERANCES_DB.items():
        ours_db = study.ours_db(results, scenario, measure)
        assert ours_db == pytest.approx(MEDIANS_DB[scenario, measure], abs=tolerance_db)


@pytest.mark.slow
def test_the_command_draws_it(tmp_path):
    assert "the widest gap" in riclab("reproduce", "calibration", "--quick", "--out", tmp_path).stdout
    assert "3gpp-umi, 3GPP" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_the_scenarios_move_to_another_frequency():
    def rsrp_dbm(ghz):
        settings = {"carrier.frequency_ghz": ghz, "cells.count": 1, "ues.indoor_share": 0, "measurements.noise_db": 0}
        with Testbed("3gpp-uma", settings=settings) as bed:
            return bed.ues.rsrp_dbm

    assert rsrp_dbm(6) - rsrp_dbm(60) == pytest.approx(20, abs=0.01)
