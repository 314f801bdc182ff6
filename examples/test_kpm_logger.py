import sqlite3
from contextlib import closing

import pytest
from kpm_logger import KpmLogger

from riclab import Testbed


def test_the_logged_sums_are_the_networks_true_figures(tmp_path):
    with Testbed("campus-high-mobility", ["a3", KpmLogger(database=str(tmp_path / "kpm.sqlite"))]) as bed:
        result = bed.run(seconds=5)
    with closing(sqlite3.connect(tmp_path / "kpm.sqlite")) as db:
        sums = dict(db.execute("SELECT name, sum(value) FROM kpm WHERE time_ms > 0 GROUP BY name"))
    assert sums["MM.HoExeInterSucc"] == result.controls["applied"] > 0
    assert sums["DRB.PdcpSduVolumeDL"] == pytest.approx(result.kpis["goodput_mean_mbps"] * 100 * 5, rel=1e-4)


@pytest.mark.parametrize(("profile", "of_cells"), [("ocudu", "RRU.PrbTotDl"), ("oai", "node")])
def test_it_logs_what_a_real_gnb_offers(tmp_path, profile, of_cells):
    logger = KpmLogger(database=str(tmp_path / "kpm.sqlite"))
    with Testbed("campus-base", [logger], settings={"profile": profile}) as bed:
        bed.run(seconds=1)
    with closing(sqlite3.connect(tmp_path / "kpm.sqlite")) as db:
        assert db.execute("SELECT sum(value) FROM kpm WHERE name = ?", [of_cells]).fetchone()[0] > 0
        of_ues = dict(db.execute("SELECT name, sum(value) FROM ue_kpm GROUP BY name"))
    assert of_ues["DRB.UEThpDl"] > 0
    assert "rsrp_dbm" not in of_ues
