"""The four self-organising xApps: their decisions in a Harness, and their manners on a network."""

import numpy as np
import pytest

from ric.sdk.testing import Harness
from riclab import Testbed
from riclab_xapps.son.carrier_saver import CarrierSaver
from riclab_xapps.son.coverage import Coverage
from riclab_xapps.son.load_balancer import LoadBalancer
from riclab_xapps.son.mobility_robustness import MobilityRobustness
from tests.support import traced

FOUR = ["load-balancer", "mobility-robustness", "coverage", "carrier-saver"]


def rows(controls, name):
    assert all(all(control.reasons) for control in controls)
    named = [control for control in controls if control.name == name]
    return [row for control in named for row in zip(*(c.tolist() for c in control.columns.values()), strict=True)]


def restarted(old):
    new = Harness(type(old.xapp)())
    new.store.update(old.store)
    return new


def balance(harness, load_pct, offset_db, **cells):
    """Cells 1 and 2 are neighbours, and their columns in the matrices are in the other order."""
    usual = {"id": [1, 2], "cell_index": [1, 0], "on_air": True, "hysteresis_db": 3, "frequency_ghz": 3.5}
    matrix = [[offset_db[0], 0], [0, offset_db[1]]]
    return harness.ues(
        serving_cell=[1, 1, 1, 1],
        sinr_db=[9, 1, 5, 0],
        prbs=2,
        demand_prbs=[9, 9, 9, 2],
        neighbour_cell=[[2]] * 4,
        neighbour_sinr_db=[[10]] * 4,
        cells=usual | {"load_pct": load_pct, "offset_db": matrix} | cells,
    )


def test_the_balancer_shifts_both_offsets_of_a_pair_up_to_its_limit():
    harness = Harness(LoadBalancer())
    assert rows(balance(harness, [100, 20], [0, 0]), "CellOffset") == [(1, 2, 1), (2, 1, -1)]
    assert rows(balance(harness, [100, 20], [1, -1]), "CellOffset") == [(1, 2, 2), (2, 1, -2)]
    assert balance(harness, [100, 20], [2, -2]) == []


def test_the_balancer_makes_a_pair_opposite_again_when_one_row_was_lost():
    harness = Harness(LoadBalancer())
    balance(harness, [100, 20], [0, 0])
    assert rows(balance(harness, [100, 20], [1, 0]), "CellOffset") == [(1, 2, 1.5), (2, 1, -1.5)]


def test_after_a_restart_the_balancer_returns_to_the_operators_offsets_and_leaves_them():
    old = Harness(LoadBalancer())
    assert rows(balance(old, [100, 20], [5, 3]), "CellOffset") == [(1, 2, 6), (2, 1, 2)]
    new = restarted(old)
    assert balance(new, [20, 20], [6, 2], on_air=[True, False]) == []
    assert rows(balance(new, [20, 20], [6, 2]), "CellOffset") == [(1, 2, 5), (2, 1, 3)]
    assert balance(new, [20, 20], [5, 3]) == []
    assert balance(new, [20, 20], [7, 0]) == []


def test_between_bands_the_balancer_moves_the_weakest_ues_that_are_short_and_no_offset():
    sent = balance(Harness(LoadBalancer()), [100, 20], [0, 0], frequency_ghz=[3.5, 0.7])
    assert [control.name for control in sent] == ["Handover"]
    assert rows(sent, "Handover") == [(2, 2), (3, 2)]


@pytest.mark.parametrize(
    ("counter", "count", "expected"),
    [
        ("too_late_handovers", 1, [(1, 2, 160)]),
        ("wrong_cell_handovers", 1, [(1, 2, 160)]),
        ("too_early_handovers", 1, [(1, 4, 640)]),
        ("ping_pongs", 4, []),
        ("ping_pongs", 6, [(1, 4, 640)]),
        ("too_late_handovers", 11, [(1, 2, 160), (2, 2, 160)]),
    ],
)
def test_mobility_robustness_moves_the_parameters_against_the_mishap(counter, count, expected):
    counters = {name: np.zeros((3, 3)) for name in ("too_late_handovers", "too_early_handovers", "ping_pongs")}
    counters["wrong_cell_handovers"] = np.full((3, 3), np.nan)
    counters[counter][0, 1] = count
    harness = Harness(MobilityRobustness())
    sent = harness.cells(cell_index=[0, 1, 2], on_air=True, hysteresis_db=[3, 3, 5], ttt_ms=320, **counters)
    assert rows(sent, "HandoverParameters") == expected


def cover(harness, *, is_up, asleep=False, tilt_deg=12, power_dbm=46, load_pct=5):
    """Cell 1 faces east. 500 m to the east, cell 2 faces it, and cell 3 faces away."""
    return harness.cells(
        on_air=[is_up, True, True],
        asleep=[asleep, False, False],
        x_m=[0, 500, 500],
        y_m=0,
        azimuth_deg=[90, 270, 90],
        frequency_ghz=0.7,
        load_pct=load_pct,
        tilt_deg=[12, tilt_deg, 12],
        power_dbm=[46, power_dbm, 46],
        highest_power_dbm=49,
    )


def covering():
    harness = Harness(Coverage())
    assert cover(harness, is_up=True) + cover(harness, is_up=False) == []
    return harness, cover(harness, is_up=False)


def test_coverage_reaches_out_from_the_sector_that_faces_a_failed_cell_and_draws_back_when_it_is_busy():
    harness, sent = covering()
    assert (rows(sent, "Tilt"), rows(sent, "CellPower")) == ([(2, 11)], [(2, 47)])
    assert cover(harness, is_up=False, tilt_deg=9, power_dbm=49) == []
    for _ in range(10):
        sent = cover(harness, is_up=False, tilt_deg=9, power_dbm=49, load_pct=100)
    assert (rows(sent, "Tilt"), rows(sent, "CellPower")) == ([(2, 10)], [(2, 48)])


def test_coverage_has_its_helpers_hand_over_sooner_until_the_cell_returns():
    with Testbed("city", ["coverage"], settings={"step_ms": 200, "ues.count": 0}) as bed:
        bed.event("cell_fails", cell=121)
        bed.run(seconds=3)
        helpers = bed.cells[bed.cells.hysteresis_db == 1]
        assert 0 < len(helpers) < 10
        assert (set(helpers.ttt_ms), set(helpers.frequency_ghz)) == ({80}, {3.5})
        bed.event("cell_returns", cell=121)
        bed.run(seconds=2)
        assert (set(bed.cells.hysteresis_db), set(bed.cells.ttt_ms)) == ({3}, {320})


def test_coverage_takes_neither_a_sleep_nor_a_waking_for_a_failure():
    harness = Harness(Coverage())
    for _ in range(5):
        assert cover(harness, is_up=False, asleep=True) == []
    assert cover(harness, is_up=False) + cover(harness, is_up=True) == []


def test_after_a_restart_coverage_restores_the_cells_until_it_sees_that_done_and_then_leaves_them():
    harness = restarted(covering()[0])
    for _ in range(2):
        sent = cover(harness, is_up=True, tilt_deg=9, power_dbm=49)
        assert (rows(sent, "Tilt"), rows(sent, "CellPower")) == ([(2, 12)], [(2, 46)])
    harness.now_ms += 60_000
    assert cover(harness, is_up=True) + cover(harness, is_up=True, tilt_deg=7) == []


def save(harness, serving_cell, *, load_pct=5, sinr_db=10, asleep=False, is_covered=True):
    """One UE, and a sector with cell 1 on the low band and cell 2 on the middle one."""
    cells = {
        "id": [1, 2],
        "frequency_ghz": [0.7, 3.5],
        "energy_class": 0,
        "load_pct": [load_pct, 5],
        "on_air": [is_covered, not asleep],
        "asleep": [False, asleep],
    }
    neighbour = 3 - serving_cell
    return harness.ues(
        serving_cell=[serving_cell], neighbour_cell=[[neighbour]], neighbour_sinr_db=[[sinr_db]], cells=cells
    )


def saving():
    harness = Harness(CarrierSaver())
    assert [rows([control], "Handover") for control in save(harness, 2)] == [[(1, 1)]]
    assert rows(save(harness, 1), "CellSleep") == [(2, True)]
    return harness


@pytest.mark.parametrize("trouble", [{"load_pct": 100}, {"is_covered": False}])
def test_the_saver_empties_a_cell_before_it_sleeps_and_wakes_it_in_trouble_even_after_a_restart(trouble):
    assert save(saving(), 1, asleep=True) == []
    assert rows(save(restarted(saving()), 1, asleep=True, **trouble), "CellSleep") == [(2, False)]


@pytest.mark.parametrize("obstacle", [{"load_pct": 70}, {"sinr_db": -7}, {"sinr_db": None}, {"is_covered": False}])
def test_the_saver_keeps_a_cell_whose_ue_has_nowhere_good_to_go(obstacle):
    assert save(Harness(CarrierSaver()), 2, **obstacle) == []


@pytest.mark.parametrize(("load_pct", "handovers"), [(52, [(1, 1)]), (53, [])])
def test_the_saver_counts_the_load_that_would_move_half_as_much_again(load_pct, handovers):
    assert rows(save(Harness(CarrierSaver()), 2, load_pct=load_pct), "Handover") == handovers


def test_the_saver_wakes_no_cell_that_another_has_put_to_sleep():
    harness = saving()
    harness.now_ms += 60_000
    save(harness, 2, sinr_db=-7)  # Someone has woken it.
    assert save(restarted(harness), 1, asleep=True, load_pct=100) == []


@pytest.mark.parametrize("cls", [LoadBalancer, CarrierSaver, Coverage, MobilityRobustness])
@pytest.mark.parametrize("ids", [[], [1, 2]])
def test_reports_that_are_empty_or_all_unknown_lead_to_nothing(cls, ids):
    harness = Harness(cls())
    for _ in range(3):
        if cls in (LoadBalancer, CarrierSaver):
            assert harness.ues(id=ids, cells={"id": ids}) == []
        else:
            assert harness.cells(id=ids) == []


@pytest.mark.parametrize("settings", [{}, {"cells.count": 1, "handover.by": "network"}, {"ues.count": 0}])
def test_they_send_nothing_on_a_network_without_their_features(settings):
    with Testbed("hex", FOUR, settings={"xapps": [], "step_ms": 200} | settings) as bed:
        assert bed.run(seconds=5).controls["sent"] == 0


def test_they_send_nothing_on_a_trace(tmp_path):
    powers = {1: {1: -80, 2: -90}, 2: {1: -95, 2: -85}}
    with traced(tmp_path, {0: powers, 3: powers}, FOUR) as bed:
        bed.event("cell_fails", cell=2)
        assert bed.run(seconds=3).controls["sent"] == 0


@pytest.mark.slow
def test_all_four_work_together_on_city_and_put_it_back_as_it_was():
    settings = {"step_ms": 200, "traffic.start_hour": 4, "handover.hysteresis_db": 6, "handover.ttt_ms": 1024}
    with Testbed("city", FOUR, seed=101, settings=settings) as bed:
        before = bed.cells
        bed.run(seconds=10)
        assert bed.cells.asleep.sum() > 10
        assert not bed.cells.asleep[before.frequency_ghz < 1].any()

        bed.event("cell_fails", cell=111)
        bed.event("traffic_surges", factor=8)
        trouble = bed.run(seconds=20)
        assert all(controls["applied"] for controls in trouble.xapps.values())
        assert trouble.controls["failed"] == {}
        assert bed.cells.offset_db.any()
        assert (bed.cells.offset_db == -bed.cells.offset_db.T).all()

        bed.event("ric_restarts")
        bed.event("cell_returns", cell=111)
        bed.event("traffic_surges", factor=0.1)
        bed.run(seconds=15)
        assert not bed.cells.offset_db.any()
        np.testing.assert_array_equal(bed.cells.tilt_deg, before.tilt_deg)
        np.testing.assert_array_equal(bed.cells.power_dbm, before.power_dbm)
