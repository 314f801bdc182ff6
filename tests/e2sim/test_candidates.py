"""In a large network each UE follows only its strongest cells. That must stay close to following them all."""

import numpy as np
import pytest

from e2sim.inputs.environment import open_environment
from e2sim.inputs.scenarios import load_scenario
from e2sim.radio.large_channel import candidate_count
from ric.sdk import CellPower, Handover, Tilt
from riclab import Testbed
from tests.support import EXACT

HEX = {"cells.count": 61, "cells.spacing_m": 300, "ues.count": 300, "ues.speed_mps": [20, 30]}
ALL = {"channel.candidates": 1000}
FEW = {"channel.candidates": 16}


def count_for(scenario, settings):
    loaded = load_scenario(scenario, settings | {"channel.resolution_m": 200})
    environment = open_environment(loaded, 1)
    return candidate_count(loaded, environment.cells, environment.most_ues)


def test_only_a_large_network_has_candidates_by_default():
    assert count_for("hex", {"cells.count": 100, "ues.count": 2000}) == 16
    assert count_for("hex", {"cells.count": 100, "ues.count": 1999}) is None
    assert count_for("hex", {"cells.count": 16, "ues.count": 50_000}) is None
    assert count_for("hex", {"cells.count": 100, "ues.count": 2000} | ALL) is None
    assert count_for("hex", {"cells.count": 17, "ues.count": 5} | FEW) == 16


@pytest.mark.parametrize(
    ("scenario", "settings", "change"),
    [
        ("hex", HEX, lambda cells: CellPower(cells.id[::2], 35)),
        ("city", {}, lambda cells: Tilt(cells.id[cells.tilt_deg > 0][:9], 2)),
    ],
)
def test_ues_measure_what_they_would_with_every_cell(scenario, settings, change):
    """Through moves, a change of the cells, a failure and a crowd, and on two bands with sectors and indoor UEs."""

    def reports(candidates):
        with Testbed(scenario, settings=settings | EXACT | candidates | {"handover.by": "xapps"}) as bed:
            bed.run(0.3)
            bed.send(change(bed.cells))
            bed.event("cell_fails", cell=int(bed.cells.id[3]))
            bed.event("crowd_arrives", cell=int(bed.cells.id[9]), count=40)
            bed.run(0.5)
            return bed.ues

    exact = reports(ALL)
    ours = reports(FEW)
    assert ours.serving_cell.tolist() == exact.serving_cell.tolist()
    np.testing.assert_allclose(ours.rsrp_dbm, exact.rsrp_dbm, atol=1e-3)
    np.testing.assert_allclose(ours.neighbour_rsrp_dbm[:, :4], exact.neighbour_rsrp_dbm[:, :4], atol=1e-3)
    assert (ours.neighbour_cell == exact.neighbour_cell).mean() > 0.99
    for column in ("sinr_db", "rsrq_db"):
        assert np.nanpercentile(np.abs(ours[column] - exact[column]), 95) < 0.2


def test_the_background_is_what_keeps_the_sinr_right():
    settings = HEX | EXACT | {"traffic.model": "full_buffer"}
    with Testbed("hex", settings=settings | ALL) as exact, Testbed("hex", settings=settings | FEW) as ours:
        error_db = ours.ues.sinr_db - exact.ues.sinr_db
        signals = ours.wiring.lab.network.latest.signals
    share = signals.candidates.background_mw[:, 0] / np.sort(signals.received_mw)[:, :-1].sum(axis=1)
    error_without_it_db = 10 * np.log10(1 + share.mean())
    assert abs(error_db.mean()) < error_without_it_db / 3


def test_a_ue_can_be_handed_to_any_cell_and_keeps_it_however_weak():
    settings = HEX | EXACT | {"ues.count": 1, "link_failure.q_out_db": -50, "link_failure.q_in_db": -49}

    def after_handover(candidates):
        with Testbed("hex", settings=settings | candidates) as bed:
            (ue,) = bed.ues.id.tolist()
            place = complex(*bed.positions("ues")[ue])
            by_distance = sorted(bed.positions().items(), key=lambda cell: abs(complex(*cell[1]) - place))
            target, _ = by_distance[-1]
            bed.send(Handover(ue, target))
            assert bed.run(3).controls["applied"] == 1
            assert bed.ues.serving_cell[0] == target
            assert bed.ues.rsrp_dbm[0] < bed.ues.neighbour_rsrp_dbm[0, -1] - 5
            return bed.ues.rsrp_dbm[0]

    assert after_handover(FEW) == pytest.approx(after_handover(ALL), abs=1e-3)


@pytest.mark.parametrize(("xapps", "by"), [(["a3,period_ms=100"], "xapps"), ([], "network")])
def test_the_kpis_and_the_causes_of_outage_are_those_of_the_exact_model(xapps, by):
    def kpis(candidates):
        with Testbed("hex", xapps, settings=HEX | EXACT | candidates | {"handover.by": by, "ues.count": 900}) as bed:
            return bed.run(3).kpis

    exact = kpis(ALL)
    ours = kpis(FEW)
    assert exact["handover_attempts"] > 200
    for name in ("handover_attempts", "goodput_mean_mbps", "outage_pct", "outage_late_handover_pct", "energy_j"):
        assert ours[name] == pytest.approx(exact[name], rel=0.05), name


def test_cells_that_have_failed_leave_the_background():
    def rsrq_db(settings):
        with Testbed("hex", settings=HEX | EXACT | {"traffic.downlink_mbps": 0.001} | settings) as bed:
            is_of_the_first = bed.ues.serving_cell == bed.cells.id[0]
            for cell in bed.cells.id[1:].tolist():
                bed.event("cell_fails", cell=cell)
            bed.step(60)
            return bed.ues.rsrq_db[is_of_the_first]

    assert rsrq_db({"channel.candidates": 10}) == pytest.approx(rsrq_db(ALL), abs=0.05)
