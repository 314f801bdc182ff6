import numpy as np
import pytest

from e2sim.inputs.environment import open_environment
from e2sim.inputs.scenarios import load_scenario
from e2sim.radio import antennas, indoors, layout, pathloss
from e2sim.radio.cells import ways_from
from e2sim.scenario.cells import CellSettings
from ric.sdk import CellPower, Tilt
from riclab import InputError, Testbed
from tests.support import EXACT, traced

STILL = EXACT | {"ues.count": 60, "ues.speed_mps": 0, "channel.period_ms": 20, "traffic.model": "full_buffer"}
BANDS = [{"name": "low", "frequency_ghz": 0.7, "prbs": 52, "slot_ms": 1}, {"name": "mid", "frequency_ghz": 3.5}]
MACROS = [
    {"id": 1, "x_m": 0, "y_m": 0, "carrier": "low"},
    {"id": 2, "x_m": 400, "y_m": 300, "carrier": "low", "azimuth_deg": 240},
]


def network(settings, xapps=()):
    return Testbed("hex", xapps, settings={"cells.count": None} | STILL | settings)


def rsrp_from(ues, cell):
    as_neighbour = np.where(ues.neighbour_cell == cell, ues.neighbour_rsrp_dbm, 0).sum(axis=1)
    return np.where(ues.serving_cell == cell, ues.rsrp_dbm, as_neighbour)


def test_an_element_has_the_pattern_of_38901():
    compass = np.exp(1j * np.radians(90 - np.array([120, 120 + 32.5, 120 - 65, 300])))
    assert antennas.element_gain_db(100 * compass, 0, azimuth_deg=120) == pytest.approx([8, 5, -4, -22])


def test_the_array_adds_its_elements_in_phase_along_the_tilt():
    down = np.radians([12, 3, 30, 80])
    steering = np.exp(1j * np.pi * np.arange(10) * (np.sin(down) - np.sin(np.radians(12)))[:, None])
    expected_db = 10 * np.log10(np.abs(steering.sum(axis=1)) ** 2 / 10)
    assert expected_db[0] == pytest.approx(10)
    assert antennas.array_gain_db(20 / np.tan(down) + 0j, 20, tilt_deg=12, elements=10) == pytest.approx(expected_db)


def test_walls_and_high_floors_follow_38901():
    assert indoors.wall_loss_db(np.array([6, 6]), np.array([False, True])) == pytest.approx([13.40, 30.69], abs=0.01)
    at_street, upstairs = pathloss.los_probability("uma", np.array([300, 300]), np.array([1.5, 23]))
    assert upstairs / at_street == pytest.approx(1 + 1.25 * 27 * np.exp(-2))


def test_three_sectors_share_their_site_and_each_serves_the_way_that_it_faces():
    with network({"cells.count": 1, "cells.sectors": 3, "ues.edge_share": 0, "ues.min_distance_m": 40}) as bed:
        cells = bed.cells
        assert cells.azimuth_deg.tolist() == [90, 210, 330]
        assert cells.node.tolist() == [101] * 3
        ways = np.array([complex(*place) for place in bed.positions("ues").values()]) - complex(*bed.positions()[101])
        facing = np.exp(1j * np.radians(90 - cells.at(bed.ues.serving_cell).azimuth_deg))
    assert np.abs(np.angle(ways / facing, deg=True)).max() < 60.5
    assert np.abs(ways).min() >= 40


@pytest.mark.parametrize("count", [1, 6, 7, 9, 12, 16, 19, 37])
def test_with_wrap_around_every_site_has_six_neighbours_and_no_copy_overlaps(count):
    sites, _, wrap = layout.place_sites(CellSettings(wrap_around=True, spacing_m=500), count, None, None)
    everywhere = np.add.outer(sites, [0, *wrap]).ravel()
    for site in sites:
        distances_m = np.sort(np.abs(everywhere - site))
        assert distances_m[:7] == pytest.approx([0] + [500] * 6, abs=1e-6)
        assert distances_m[7] > 800
        assert np.abs(ways_from(site, site + np.array(wrap), wrap)).max() < 1e-6


def test_wrap_around_names_the_counts_that_it_can_take():
    with pytest.raises(InputError, match=r"set cells\.count to 9 or 12"):
        network({"cells.count": 10, "cells.wrap_around": True}).start()


def test_a_small_cell_on_another_band_changes_no_macro_ues_sinr():
    def ues_with(*small):
        with network({"carriers": BANDS, "cells.list": [*MACROS, *small], "ues.edge_share": 0}) as bed:
            bed.step()
            return bed.ues, bed.cells

    small = {"id": 3, "x_m": 200, "y_m": 150, "energy_class": "micro", "tx_power_dbm": 60}
    alone, _ = ues_with()
    beside, cells = ues_with(small | {"carrier": "mid"})
    among, _ = ues_with(small | {"carrier": "low"})
    on_macro = (beside.serving_cell != 3) & (among.serving_cell != 3)
    assert cells.at(3).load_pct == 100
    assert on_macro.sum() > 5
    assert beside.sinr_db[on_macro] == pytest.approx(alone.sinr_db[on_macro], abs=1e-3)
    assert (among.sinr_db < alone.sinr_db)[on_macro].all()


def test_each_cell_reports_its_own_configuration_and_draws_by_its_class():
    listed = [
        MACROS[0] | {"height_m": 40, "tx_power_dbm": 43, "prbs": 25, "node": "a"},
        MACROS[1] | {"tilt_deg": 4, "node": "a"},
        {"id": 3, "x_m": 50, "y_m": 50, "carrier": "MID", "energy_class": "micro"},
        {"id": 4, "x_m": 90, "y_m": 50, "frequency_ghz": 3.5, "energy_class": "pico"},
    ]
    with network({"carriers": BANDS, "cells.list": listed, "ues.count": 0}) as bed:
        cells = bed.cells
    assert cells.node.tolist() == [1, 1, 3, 4]
    assert cells.frequency_ghz == pytest.approx([0.7, 0.7, 3.5, 3.5])
    assert cells.prbs_available.tolist() == [25, 52, 273, 273]
    assert cells.height_m.tolist() == [40, 25, 10, 6]
    assert cells.power_dbm.tolist() == [43, 49, 41, 24]
    assert cells.tilt_deg == pytest.approx([np.nan, 4, np.nan, np.nan], nan_ok=True)
    assert cells.energy_class.tolist() == [0, 0, 1, 2]
    assert cells.power_draw_w == pytest.approx([6 * 130, 2 * 130, 2 * 56, 2 * 6.8])
    assert (cells.x_m - cells.x_m[0]).tolist() == [0, 400, 50, 90]


def test_a_low_band_leaves_room_among_the_neighbours_for_the_others():
    with network({"carriers": BANDS, "cells.count": 4, "cells.sectors": 3}) as bed:
        ues = bed.ues
    assert ((ues.cells.at(ues.neighbour_cell).frequency_ghz > 1).sum(axis=1) == 4).all()
    assert (np.diff(ues.neighbour_rsrp_dbm) <= 0).all()
    assert not (ues.neighbour_cell == ues.serving_cell[:, None]).any()


@pytest.mark.parametrize("indoor_share", [0, 1])
def test_a_tilt_gives_what_a_cell_built_with_it_has(indoor_share):
    def cells(tilt_deg):
        listed = [{"x_m": 0, "y_m": 0, "azimuth_deg": 45, "tilt_deg": tilt_deg}, {"x_m": 300, "y_m": 300}]
        return {"cells.list": listed, "ues.indoor_share": indoor_share, "ues.edge_share": 0}

    with network(cells(3)) as bed:
        built_dbm = rsrp_from(bed.ues, 101)
    with network(cells(20)) as bed:
        assert np.abs(rsrp_from(bed.ues, 101) - built_dbm).mean() > 3
        bed.send(Tilt([101, 108], 3))
        assert bed.step().controls["failed"] == {"out_of_range": 1}
        assert rsrp_from(bed.ues, 101) == pytest.approx(built_dbm, abs=1e-3)
    with network(cells(20)) as bed:  # The map that runs share is as it was.
        assert np.abs(rsrp_from(bed.ues, 101) - built_dbm).mean() > 3


def test_a_cells_power_changes_what_ues_measure_and_what_it_draws(tmp_path):
    with traced(tmp_path, {0: {1: {11: -80, 22: -90}}}, settings={"cells.tx_power_dbm": 40}) as bed:
        idle_w = 6 * 130
        before_w = bed.cells.at(11).power_draw_w - idle_w
        bed.send(CellPower([11, 22], [30, 43.1]))
        assert bed.step().controls["failed"] == {"out_of_range": 1}
        assert bed.ues.rsrp_dbm == pytest.approx([-90])
        assert bed.cells.max_power_w == pytest.approx([1, 10])
        assert bed.cells.at(11).power_draw_w - idle_w == pytest.approx(before_w / 10, abs=1e-3)


def test_indoor_ues_stand_still_and_lose_what_their_walls_take():
    def mean_rsrp_dbm(share, high_loss_share):
        settings = {"ues.indoor_share": share, "ues.high_loss_share": high_loss_share, "ues.floors": 1}
        with Testbed("hex", settings=EXACT | settings | {"cells.count": 4, "ues.edge_share": 0}) as bed:
            assert (bed.ues.speed_mps == 0).mean() == share
            return bed.ues.rsrp_dbm.mean()

    low_db, high_db = indoors.wall_loss_db(np.array(3.5), np.array([False, True])) + 0.5 * 25 / 3
    outside_dbm = mean_rsrp_dbm(0, 0)
    assert outside_dbm - mean_rsrp_dbm(1, 0) == pytest.approx(low_db, abs=2.5)
    assert outside_dbm - mean_rsrp_dbm(1, 1) == pytest.approx(high_db, abs=2.5)


def indoor_source(scenario, settings):
    environment = open_environment(load_scenario(scenario, {"ues.indoor_share": 1} | settings), 1)
    return environment, environment.sources[-1]


def test_an_indoor_ue_loses_half_a_decibel_for_each_metre_behind_the_wall():
    environment, source = indoor_source("campus-base", {"ues.count": 20_000, "ues.high_loss_share": 0})
    now = np.zeros(1, int)
    movement = source.move(now)
    loss_db = environment.coverage.rsrp_dbm(movement.position) - source.rsrp_dbm(now, movement)
    wall_db = indoors.wall_loss_db(environment.cells.frequency_ghz[0], np.array(False))
    assert loss_db.mean() - wall_db == pytest.approx(0.5 * 25 / 3, abs=0.15)  # The lesser of two depths up to 25 m.


def test_a_ue_on_a_high_floor_has_the_line_of_sight_of_that_height(monkeypatch):
    def rsrp_dbm():
        _, source = indoor_source("hex", {"ues.count": 200, "ues.floors": 8, "cells.count": 1, "channel.model": "uma"})
        now = np.zeros(1, int)
        return source.rsrp_dbm(now, source.move(now))

    at_their_heights = rsrp_dbm()
    by_height = pathloss.los_probability
    monkeypatch.setattr(pathloss, "los_probability", lambda model, distance_m, *_: by_height(model, distance_m))
    assert at_their_heights.mean() > rsrp_dbm().mean() + 0.2


def test_a_traced_map_takes_indoor_ues_and_crowds_beside_them():
    with Testbed("campus-base", settings={"ues.count": 40, "ues.indoor_share": 0.5}) as bed:
        bed.event("crowd_arrives", cell=101, count=5)
        bed.step()
        assert (bed.ues.speed_mps == 0).tolist() == [False] * 20 + [True] * 20 + [False] * 5
        bed.event("crowd_leaves")
        with pytest.raises(InputError, match="no crowd has arrived"):
            bed.event("crowd_leaves")
