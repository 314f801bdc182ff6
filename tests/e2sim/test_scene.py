"""What the Lab gives the dashboard to draw."""

import numpy as np
import pytest

from e2proto import tables
from e2sim.inputs.environment import open_environment
from e2sim.inputs.scenarios import load_scenario
from e2sim.lab import scene
from e2sim.ran.network import Network

CELLS = [
    {"id": 1, "x_m": 0, "y_m": 0, "azimuth_deg": 120, "carrier": "low"},
    {"id": 2, "x_m": 0, "y_m": 0, "azimuth_deg": 240, "carrier": "mid"},
    {"id": 3, "x_m": 90, "y_m": 0, "carrier": "mid", "energy_class": "pico"},
]


@pytest.fixture
def town():
    scenario = load_scenario("city", {"cells.list": CELLS, "ues.count": 10})
    environment = open_environment(scenario, seed=1)
    return Network(scenario, environment, seed=1), environment


def test_cells_have_their_configuration_and_ues_say_whether_they_are_indoors(town):
    network, environment = town
    cells = tables.decode(scene.cells(network))
    assert cells["azimuth_deg"] == pytest.approx([120, 240, np.nan], nan_ok=True)
    assert cells["frequency_ghz"].tolist() == [0.7, 3.5, 3.5]
    assert (cells["node"].tolist(), cells["energy_class"].tolist()) == ([1, 1, 3], [0, 0, 2])
    ues = tables.decode(scene.ues(network, environment.indoor_ids))
    assert ues["indoors"].tolist() == [False] * 4 + [True] * 6


def test_coverage_is_each_bands_best_received_power(town):
    network, environment = town
    best = tables.decode(scene.world(network, environment.area).tables["best_rsrp"])
    rsrp_dbm = environment.coverage.rsrp_dbm(environment.area.all_points())
    assert best["rsrp_dbm"][best["frequency_ghz"] == 0.7] == pytest.approx(rsrp_dbm[..., 0], abs=0.01)
    assert best["rsrp_dbm"][best["frequency_ghz"] == 3.5] == pytest.approx(rsrp_dbm[..., 1:].max(axis=2), abs=0.01)
