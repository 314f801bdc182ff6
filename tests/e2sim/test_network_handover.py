import json

import numpy as np
import pytest

from ric.sdk import CellOffset, Handover, HandoverParameters, XApp, on
from riclab import Testbed
from tests.ns3_a3 import a3_cases
from tests.support import EXACT, run, traced

BY_NETWORK = {"handover.by": "network"}
COUNTERS = ["too_late_handovers", "too_early_handovers", "wrong_cell_handovers", "ping_pongs"]


class Watcher(XApp):
    """Notes when handovers start, and the pairs of cells that each counter names."""

    @on.start
    def begin(self):
        self.starts_ms = []
        self.counted = []

    @on.cells(period_ms=20, measurements=["handovers_started", *COUNTERS])
    def note(self, cells):
        if cells.handovers_started.any():
            self.starts_ms.append(cells.time_ms)
        for name in COUNTERS:
            self.counted += [(name, *cells.id[pair].tolist()) for pair in np.argwhere(cells[name])]


def leads(leads_db):
    return {ms / 1000: {1: {11: -80, 22: -80 + lead}} for ms, lead in ({0: -30} | leads_db).items()}


def test_the_networks_a3_fires_when_ns3s_does(reference, tmp_path):
    no_room = BY_NETWORK | {"traffic.admission_margin": 1}  # So the UE stays where it is.
    for case in a3_cases(reference):
        with traced(tmp_path, leads(case.leads_db), [seen := Watcher()], no_room) as bed:
            bed.send(HandoverParameters(11, case.hysteresis_db, case.ttt_ms))
            bed.send(CellOffset(11, 22, -case.offset_db))
            bed.run(seconds=2.4)
        assert case.first_of_each_stretch(seen.starts_ms) == case.fired_ms, case


@pytest.mark.parametrize(
    ("leads_db", "offset_db", "starts_ms"),
    [({100: 3.1}, 0, [420]), ({100: 3}, 0, []), ({100: 9, 400: 0, 420: 9}, 0, [740]), ({100: 1}, 2.5, [420])],
)
def test_the_lead_with_its_offset_must_pass_the_hysteresis_without_a_break(tmp_path, leads_db, offset_db, starts_ms):
    with traced(tmp_path, leads(leads_db), [seen := Watcher()], BY_NETWORK) as bed:
        bed.send(CellOffset(11, 22, offset_db))
        bed.run(seconds=1.2)
        assert bed.cells.offset_db.tolist() == [[0, offset_db], [0, 0]]
        assert bed.ues.serving_cell[0] == (22 if starts_ms else 11)
    assert seen.starts_ms == starts_ms


@pytest.mark.parametrize(("weaker_dbm", "back_ms"), [(-85, 5020), (-130, 480)])
def test_an_xapps_handover_is_left_alone_for_a_while_unless_the_link_fails(tmp_path, weaker_dbm, back_ms):
    samples = {0: {1: {11: -80, 22: -85}}, 0.2: {1: {11: -80, 22: weaker_dbm}}}
    with traced(tmp_path, samples, [seen := Watcher()], BY_NETWORK) as bed:
        bed.send(Handover(1, 22))
        assert bed.run(seconds=5.5).controls["applied"] == 1
    assert seen.starts_ms == [20, back_ms]


def test_cells_that_start_no_handovers_refuse_their_parameters():
    with Testbed("campus-base") as bed:
        bed.send(CellOffset(101, 108, 3))
        bed.send(HandoverParameters(101, 1, 40))
        assert bed.step().controls["failed"] == {"out_of_range": 2}
        assert np.isnan(bed.cells.ttt_ms).all()


def test_between_carriers_a5_takes_a_ue_down_and_up_again(tmp_path):
    (tmp_path / "routes.csv").write_text("time_s,ue,x_m,y_m\n0,1,20,0\n15,1,2000,0\n30,1,20,0")
    tree = {
        "version": 1,
        "carriers": [
            {"name": "low", "frequency_ghz": 0.7, "prbs": 52, "leave_under_dbm": 0, "enter_over_dbm": -130},
            {"name": "mid", "frequency_ghz": 3.5, "leave_under_dbm": -105, "enter_over_dbm": -100},
        ],
        "cells.list": [{"id": i, "x_m": 0, "y_m": 0, "carrier": name} for i, name in enumerate(["low", "mid"])],
        "cells.tx_power_dbm": 46,
        "ues.routes": "routes.csv",
        "channel.shadowing_scale": 0,
        "handover.ttt_ms": 0,
    }
    (tmp_path / "mine.yaml").write_text(json.dumps(tree | EXACT | BY_NETWORK))
    with Testbed(tmp_path / "mine.yaml") as bed:
        assert bed.ues.serving_cell[0] == 1
        assert bed.ues.neighbour_rsrp_dbm[0, 0] > bed.ues.rsrp_dbm[0] + 10  # So A3 would move it.
        bed.run_until(lambda: bed.ues.in_handover[0] or bed.ues.rsrp_dbm[0] < -108)
        assert bed.ues.in_handover[0]
        assert bed.ues.rsrp_dbm[0] < -108
        bed.run_until(lambda: bed.ues.serving_cell[0] == 0 and not bed.ues.in_handover[0])
        bed.run_until(lambda: bed.ues.in_handover[0] or bed.ues.neighbour_rsrp_dbm[0, 0] > -97)
        assert bed.ues.in_handover[0]
        assert bed.ues.neighbour_rsrp_dbm[0, 0] > -97


def test_a_ue_that_may_stay_on_its_carrier_or_leave_it_stays():
    settings = {
        "carriers": [
            {"name": "low", "frequency_ghz": 0.7},
            {"name": "mid", "frequency_ghz": 3.5, "leave_under_dbm": 0},
        ],
        "cells.list": [
            {"id": 1, "x_m": 0, "y_m": 0, "carrier": "low"},
            {"id": 2, "x_m": 0, "y_m": 0, "carrier": "mid"},
            {"id": 3, "x_m": 0, "y_m": 0, "carrier": "mid", "tx_power_dbm": 40},
        ],
        "cells.count": None,
        "cells.tx_power_dbm": 46,
        "ues.count": 1,
        "ues.speed_mps": 0,
        "channel.shadowing_scale": 0,
        "handover.protection_ms": 0,
    }
    with Testbed("hex", settings=settings | EXACT | BY_NETWORK) as bed:
        bed.send(Handover(bed.ues.id, 3))
        bed.run_until(lambda: bed.ues.serving_cell[0] == 3)
        assert bed.ues.neighbour_cell[0, :2].tolist() == [1, 2]
        bed.run_until(lambda: bed.ues.serving_cell[0] != 3)
        assert bed.ues.serving_cell[0] == 2


def test_an_offset_is_limited_either_way(tmp_path):
    with traced(tmp_path, {0: {1: {11: -80, 22: -130}}}, settings=BY_NETWORK) as bed:
        for offset_db, failed in ((-25, {"out_of_range": 1}), (25, {"out_of_range": 1}), (-24, {}), (24, {})):
            bed.send(CellOffset(11, 22, offset_db))
            assert bed.step(40).controls["failed"] == failed


GONE = -150
START = {0: {1: {11: -80, 22: -90, 33: -95}}}
INVITED = START | {0.1: {1: {11: -80, 22: -70, 33: -95}}}


@pytest.mark.parametrize(
    ("samples", "ttt_ms", "counted"),
    [
        (START | {0.1: {1: {11: GONE, 22: -80, 33: -95}}}, 2560, [("too_late_handovers", 11, 22)]),
        (INVITED | {0.2: {1: {11: -80, 22: GONE, 33: -95}}}, 40, [("too_early_handovers", 11, 22)]),
        (INVITED | {1.7: {1: {11: -80, 22: GONE, 33: -95}}}, 1280, [("too_early_handovers", 11, 22)]),
        (INVITED | {1.7: {1: {11: -95, 22: GONE, 33: -80}}}, 1280, [("wrong_cell_handovers", 11, 22)]),
        (INVITED | {3.0: {1: {11: -80, 22: GONE, 33: -95}}}, 1280, [("too_late_handovers", 22, 11)]),
        (INVITED | {0.5: START[0]}, 40, [("ping_pongs", 11, 22)]),
        (START | {0.1: {1: {11: GONE, 22: GONE, 33: GONE}}, 2: START[0]}, 40, []),
        (INVITED | {1.7: {1: {11: GONE, 22: GONE, 33: GONE}}, 3.5: INVITED[0.1]}, 1280, []),
    ],
    ids=[
        "late",
        "fails in execution",
        "early",
        "wrong cell",
        "late after a long stay",
        "ping-pong",
        "a hole",
        "no other",
    ],
)
def test_what_goes_wrong_counts_for_its_pair_of_cells(tmp_path, samples, ttt_ms, counted):
    with traced(tmp_path, samples, [seen := Watcher()], BY_NETWORK | {"handover.ttt_ms": ttt_ms}) as bed:
        kpis = bed.run(seconds=4.6).kpis
    assert seen.counted == counted
    assert [name for name in COUNTERS for _ in range(kpis[name])] == [name for name, _, _ in counted]
    assert kpis["handover_failures"] == len(counted) - kpis["ping_pongs"]


def test_a_cell_that_fails_is_no_fault_of_its_parameters(tmp_path):
    with traced(tmp_path, START, settings=BY_NETWORK | {"handover.ttt_ms": 2560}) as bed:
        bed.event("cell_fails", cell=11)
        kpis = bed.run(seconds=2).kpis
    assert (kpis["radio_link_failures"], kpis["handover_failures"]) == (1, 0)


@pytest.mark.parametrize("model", ["prbs", "constant"])
@pytest.mark.parametrize("step_ms", [20, 100, 1000])
def test_a_handover_interrupts_for_its_40_ms_in_a_step_of_any_length(tmp_path, step_ms, model):
    settings = BY_NETWORK | {"step_ms": step_ms, "traffic.model": model, "traffic.downlink_mbps": 0.5}
    with traced(tmp_path, leads({1000: 6}), settings=settings) as bed:
        kpis = bed.run(seconds=4).kpis
    assert kpis["handover_attempts"] == 1
    assert kpis["outage_pct"] == pytest.approx(1)
    assert kpis["interruption_pct"] == pytest.approx(1)
    assert kpis["degradation_ms"] == pytest.approx(40)


@pytest.mark.parametrize("step_ms", [50, 125, 200, 1000])
def test_a_reestablishment_interrupts_for_its_200_ms_in_a_long_step(tmp_path, step_ms):
    with traced(tmp_path, START | {1: {1: {11: GONE, 22: -80}}}, settings={"step_ms": step_ms}) as bed:
        kpis = bed.run(seconds=4).kpis
    assert (kpis["radio_link_failures"], kpis["interruption_pct"]) == (1, pytest.approx(5))


def test_long_steps_keep_the_noise_that_the_filter_leaves(tmp_path):
    def deviation_db(step_ms):
        settings = {"measurements.noise_db": 2, "measurements.filter_k": 4, "step_ms": step_ms}
        with traced(tmp_path, {0: {ue: {11: -80} for ue in range(400)}}, settings=settings) as bed:
            bed.run(seconds=2)
            return bed.ues.rsrp_dbm.std()

    assert deviation_db(1000) == pytest.approx(deviation_db(20), rel=0.15)


@pytest.mark.slow
def test_the_citys_outage_is_much_the_same_in_steps_of_a_second():
    fine, coarse = (run("city", seconds=40, step_ms=step_ms).kpis for step_ms in (20, 1000))
    assert abs(fine["outage_pct"] - coarse["outage_pct"]) < 1
    assert coarse["handover_attempts"] == pytest.approx(fine["handover_attempts"], rel=0.25)
