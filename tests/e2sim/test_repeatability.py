import numpy as np
import pytest

from e2sim.lab import scorekeeper
from e2sim.radio import channel
from e2sim.radio.gainmap import GainMap
from e2sim.radio.walks import Walks
from ric.sdk import XApp, on
from riclab import Testbed
from tests.e2sim.test_events import EVENTS, FCD
from tests.support import run


class Listener(XApp):
    @on.ues(period_ms=60)
    def read(self, ues):
        self.rng.random(len(list(ues.rows())))


def test_a_seed_repeats_and_another_differs():
    digests = [run("demo", seed=seed).digest for seed in (1, 1, 2)]
    assert digests[0] == digests[1] != digests[2]


def test_an_xapp_that_only_listens_changes_nothing_and_one_that_acts_does():
    plain = run("campus-high-mobility")
    assert (
        run("campus-high-mobility", [Listener()]).digest == plain.digest != run("campus-high-mobility", ["a3"]).digest
    )


@pytest.mark.parametrize("settings", [{}, {"ues__routes": FCD}, {"events": EVENTS}], ids=["walks", "routes", "crowds"])
def test_results_do_not_depend_on_the_size_of_blocks(monkeypatch, settings):
    usual = run("demo", seconds=4, **settings)
    monkeypatch.setattr(channel, "BLOCK_BYTES", 500)
    monkeypatch.setattr(scorekeeper, "BLOCK_ROWS", 100)
    small = run("demo", seconds=4, **settings)
    assert small.digest == usual.digest
    assert small.kpis == pytest.approx(usual.kpis)


def test_runs_with_one_seed_are_paired_whatever_the_controller():
    def last_report(xapps):
        with Testbed("vran", xapps, settings={"xapps": [], "ues.speed_mps": 20}) as bed:
            bed.run(seconds=3)
            return bed.ues

    idle, steered = last_report([]), last_report(["a3", "power", "cpu-forecast"])
    assert (idle.serving_cell != steered.serving_cell).any()
    assert (idle.demand_mbps == steered.demand_mbps).all()
    strongest = [np.fmax(ues.rsrp_dbm, ues.neighbour_rsrp_dbm[:, 0]) for ues in (idle, steered)]
    assert (strongest[0] == strongest[1]).all()


def test_ues_keep_their_speed_and_stay_outdoors():
    outdoors = np.ones((40, 40), bool)
    outdoors[10:30, 10:12] = outdoors[15:25, 20:35] = False
    area = GainMap(np.array([1]), np.array([0j]), 5, np.zeros((40, 40, 1), np.float32), outdoors)
    rng = np.random.default_rng(1)
    walks = Walks(np.arange(50), area, rng, speed_mps=(1, 12), edges=area.edge_points, edge_share=0.2)
    positions = walks.positions(np.arange(0, 60_000_000, 500_000))
    assert area.is_outdoors(positions).all()
    assert np.abs(np.diff(positions, axis=0)).mean(axis=0) * 2 == pytest.approx(walks.speed_mps, rel=0.02)


def test_the_edge_cohort_stays_near_cell_edges():
    def near_an_edge(share):
        with Testbed("hex", settings={"ues.edge_share": share, "ues.speed_mps": 1}) as bed:
            return np.mean(bed.ues.rsrp_dbm - bed.ues.neighbour_rsrp_dbm[:, 0] < 5)

    assert near_an_edge(1) > 0.7 > 0.45 > near_an_edge(0)
