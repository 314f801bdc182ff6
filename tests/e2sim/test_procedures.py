"""Handover, link failure, and the outcome of every row of every control."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ric.sdk import (
    NO_CELL,
    CellOffset,
    CellPower,
    Control,
    ControllerSite,
    CpuQuota,
    Handover,
    HandoverParameters,
    Scheduler,
    Tilt,
    TxPower,
    XApp,
    on,
)
from riclab import Testbed
from tests.support import Script, traced

BOTH = {11: -80, 22: -85}
WEAK = {11: -130, 22: -100}  # Cell 11 is under Qout.


def timeline(bed, steps):
    seen = []
    for _ in range(steps):
        bed.step()
        seen.append((int(bed.ues.serving_cell[0]), bool(bed.ues.goodput_mbps[0]), bool(bed.ues.in_handover[0])))
    return seen


def test_a_handover_prepares_executes_without_data_and_completes(tmp_path):
    script = Script().at(0, Handover(ue=1, target_cell=22))
    with traced(tmp_path, {0: {1: BOTH}}, [script]) as bed:
        seen = timeline(bed, 7)
    assert seen == [(11, True, True)] * 3 + [(11, False, True)] * 2 + [(22, True, True), (22, True, False)]
    assert script.outcomes == [(140, 0, "applied")]


@pytest.mark.parametrize(
    ("later", "cause", "cell"),
    [
        ({0.04: {1: {22: -85}}}, "preparation_failed", 11),
        ({0.1: {1: {11: -80, 22: -130}}}, "execution_failed", NO_CELL),
        ({0.14: {1: {11: -80, 22: -130}}}, "completion_failed", NO_CELL),
    ],
)
def test_each_phase_fails_with_its_own_cause(tmp_path, later, cause, cell):
    script = Script().at(0, Handover(ue=1, target_cell=22))
    with traced(tmp_path, {0: {1: BOTH}} | later, [script]) as bed:
        assert bed.step(ms=160).kpis["handover_success_pct"] == 0
        assert (script.causes, bed.ues.serving_cell[0]) == ([cause], cell)


def test_admission_keeps_its_margin_when_ues_arrive_together(tmp_path):
    script = Script().at(0, Handover(ue=[1, 2, 3], target_cell=22))
    prbs = {"traffic.embb_prbs": 82, "traffic.latency_sensitive_share": 0}  # Three fit in 273, but not in 245.
    with traced(tmp_path, {0: dict.fromkeys([1, 2, 3], BOTH)}, [script], prbs) as bed:
        assert bed.step(ms=200).kpis["admission_failure_pct"] == pytest.approx(100 / 3)
        assert bed.cells.free_prbs.tolist() == [245 - 82, 245 - 164]
    assert script.causes == ["applied", "applied", "admission_refused"]


def test_a_ue_in_execution_already_holds_its_room_in_the_target(tmp_path):
    script = Script().at(0, Handover(ue=[1, 2], target_cell=22)).at(20, Handover(ue=3, target_cell=22))
    prbs = {"traffic.embb_prbs": 82, "traffic.latency_sensitive_share": 0}
    with traced(tmp_path, {0: dict.fromkeys([1, 2, 3], BOTH)}, [script], prbs) as bed:
        assert bed.step(ms=200).controls["failed"] == {"admission_refused": 1}


@pytest.mark.parametrize(("back_ms", "ping_pongs"), [(1000, 1), (1020, 0)])
def test_a_return_within_a_second_is_a_ping_pong(tmp_path, back_ms, ping_pongs):
    script = Script().at(0, Handover(1, 22)).at(back_ms, Handover(1, 11))
    with traced(tmp_path, {0: {1: BOTH}}, [script]) as bed:
        kpis = bed.run(seconds=2).kpis
    assert (kpis["handover_attempts"], kpis["ping_pongs"], kpis["rsrp_gain_db"]) == (
        2,
        ping_pongs,
        pytest.approx(0, abs=1e-4),
    )


def test_a_link_fails_after_t310_and_returns_on_the_best_cell(tmp_path):
    with traced(tmp_path, {0: {1: BOTH}, 1: {1: WEAK}}) as bed:
        bed.run_until(lambda: bed.ues.serving_cell[0] == NO_CELL)
        assert bed.now_ms == 2000
        assert np.isnan(bed.ues.rsrp_dbm[0])
        assert bed.ues.neighbour_cell[0, :2].tolist() == [22, 11]
        bed.run_until(lambda: bed.ues.serving_cell[0] == 22)
        assert bed.now_ms == 2200


@pytest.mark.parametrize(("recovery_dbm", "failures"), [(-127, 1), (-126, 0)])
def test_only_an_sinr_above_qin_stops_t310(tmp_path, recovery_dbm, failures):
    with traced(tmp_path, {0: {1: {11: -130}}, 0.5: {1: {11: recovery_dbm}}}) as bed:
        assert bed.run(seconds=3).kpis["radio_link_failures"] == failures


def test_a_ue_that_loses_its_link_while_preparing_gets_that_outcome(tmp_path):
    script = Script().at(1960, Handover(1, 22)).at(2040, Handover(1, 22))
    with traced(tmp_path, {0: {1: BOTH}, 1: {1: WEAK}}, [script]) as bed:
        bed.run(seconds=3)
    assert script.outcomes == [(2000, 0, "preparation_failed"), (2060, 0, "not_connected")]


@pytest.mark.parametrize(
    ("control", "causes"),
    [
        (Handover([1, 9, 2, 3], [22, 22, 5, 11]), ["applied", "unknown_ue", "unknown_cell", "already_serving"]),
        (Handover([1, 1, np.nan, 2.5], 22), ["applied", "duplicate", "unknown_ue", "unknown_ue"]),
        (Handover(1, NO_CELL), ["unknown_cell"]),
        (TxPower([1, 2, 3, 4], [np.nan, -1, 1e9, 0]), ["out_of_range"] * 3 + ["applied"]),
        (CpuQuota([11, 22, 1], [100, 101, 50]), ["applied", "out_of_range", "unknown_cell"]),
        (ControllerSite([11, 22], [22, 0]), ["applied", "unknown_cell"]),
        (Control("Handovr", ue=[1, 2]), ["unknown_control"] * 2),
        (Control("Handover", ue=1, cell=22), ["malformed"]),
        (Control("Handover", target_cell=22), ["malformed"]),
    ],
)
def test_bad_rows_are_refused_one_by_one(tmp_path, control, causes):
    script = Script().at(0, control)
    with traced(tmp_path, {0: dict.fromkeys([1, 2, 3, 4], BOTH)}, [script]) as bed:
        counts = bed.run(seconds=2).controls
        assert (bed.ues.serving_cell != NO_CELL).all()
    assert script.causes == causes
    assert counts["failed"] == {cause: causes.count(cause) for cause in causes if cause != "applied"}


def test_a_wrong_id_is_refused_with_the_known_ones(tmp_path):
    script = Script().at(0, Handover(1, 2))
    with traced(tmp_path, {0: {1: BOTH}}, [script]) as bed:
        bed.step()
    assert script.details == ["no cell has the id 2. Known: 11, 22"]


def test_a_second_handover_waits_for_the_first(tmp_path):
    script = Script().at(0, Handover(1, 22)).at(20, Handover(1, 22))
    with traced(tmp_path, {0: {1: BOTH}}, [script]) as bed:
        bed.run(seconds=1)
    assert script.outcomes == [(40, 0, "in_handover"), (140, 0, "applied")]


@pytest.mark.parametrize(("hop_ms", "far_ms"), [(0, 120), (10, 120), (10.1, 140), (30, 160)])
def test_a_control_takes_the_round_trip_to_its_own_nodes_site(tmp_path, hop_ms, far_ms):
    script = Script().at(100, TxPower(ue=[1, 2], power_w=0.01))
    with traced(tmp_path, {0: {1: BOTH, 2: {22: -80}}}, [script], {"transport.hop_ms": hop_ms}) as bed:
        assert bed.cells.site.tolist() == [11, 11]
        bed.run(seconds=1)
    assert script.outcomes == [(120, 0, "applied"), (far_ms, 1, "applied")]


class Chaos(XApp):
    """Sends random controls, valid or not, for a second, and checks the network in every step."""

    @on.start
    def begin(self):
        self.sent, self.ended = [], []

    @on.ues(period_ms=20)
    def stir(self, ues):
        cells, attached = ues.cells, ues[ues.serving_cell != NO_CELL]
        assert cells.connected_ues.sum() == len(attached)
        assert (cells.prbs_used <= cells.prbs_available).all()
        assert cells.prbs_used.sum() == ues.prbs.sum()
        assert not (attached.neighbour_cell == attached.serving_cell[:, None]).any()
        assert ((ues.goodput_mbps >= 0) & (ues.prbs <= ues.demand_prbs)).all()
        if self.now_ms < 1000:
            ue, cell, site = (self.rng.choice([*ids, 5], 4) for ids in (ues.id, cells.id, cells.id))
            value = self.rng.choice([0, 0.01, 0.5, 70, -1, np.nan, np.inf], 4)
            for control in (
                Handover(ue, cell),
                TxPower(ue, value),
                CpuQuota(cell, value),
                ControllerSite(cell, site),
                CellOffset(cell, site, value * 30),
                HandoverParameters(cell, value, self.rng.permutation(value)),
                Tilt(cell, value * 30),
                CellPower(cell, value * 30),
                Scheduler(cell, 1, self.rng.choice([0, 1, 2, 3, 0.5, np.nan], 4)),
            ):
                self.sent.append(control)
                self.send(control)

    @on.outcome
    def note(self, outcome):
        self.ended += [(id(outcome.control), row) for row in outcome.rows.tolist()]


TWO_BANDS = [{"name": "low", "frequency_ghz": 0.7, "prbs": 25}, {"name": "mid", "frequency_ghz": 3.5}]
REAL_SHAPE = {"cells.sectors": 3, "carriers": TWO_BANDS, "ues.indoor_share": 0.5, "handover.by": "network"}


@settings(max_examples=20)
@given(
    seed=st.integers(0, 2**32),
    ues=st.sampled_from([0, 1, 7, 90]),
    cells=st.sampled_from([1, 2, 5, 11]),
    model=st.sampled_from(["prbs", "sessions", "bursts", "full_buffer"]),
    shape=st.sampled_from([{}, REAL_SHAPE | {"channel.resolution_m": 25}]),
    prbs=st.sampled_from([5, 273]),
    phase_ms=st.sampled_from([0, 30]),
)
def test_random_controls_conserve_prbs_and_every_row_ends_once(seed, ues, cells, model, shape, prbs, phase_ms):
    changes = {"xapps": [], "ues.count": ues, "cells.count": cells, "traffic.model": model, "carrier.prbs": prbs}
    changes |= {f"handover.{phase}_ms": phase_ms for phase in ("preparation", "execution", "completion")}
    with Testbed("derric", [chaos := Chaos()], seed, changes | shape | {"link_failure.t310_ms": 60}) as bed:
        assert bed.run(seconds=1.6).controls["pending"] == 0
        assert shape or not bed.ues.in_handover.any()
    assert sorted(chaos.ended) == sorted((id(control), row) for control in chaos.sent for row in range(4))


def test_controls_to_a_node_keep_their_order_when_its_link_gets_faster(tmp_path):
    with traced(tmp_path, {0: {1: BOTH}}) as bed:
        bed.event("link_slows", cell=22, extra_ms=200)
        bed.send(CpuQuota(22, 30))
        bed.step()
        bed.event("link_slows", cell=22, extra_ms=0)
        bed.send(CpuQuota([11, 22], 80))
        bed.step()
        assert bed.cells.cpu_quota_pct.tolist() == [80, 100]
        assert bed.run(seconds=1).controls["applied"] == 2
        assert bed.cells.cpu_quota_pct.tolist() == [80, 80]


def test_controls_to_a_ue_keep_their_order_through_a_handover(tmp_path):
    with traced(tmp_path, {0: {1: {11: -85, 22: -80}}}) as bed:
        bed.send(Handover(1, 11))
        bed.step()
        bed.event("link_slows", cell=22, extra_ms=200)
        bed.send(TxPower(1, 0.25))
        bed.run_until(lambda: bed.ues.serving_cell[0] == 11)
        bed.send(TxPower(1, 0.5))
        assert bed.run(seconds=1).controls["failed"] == {}
        assert bed.ues.tx_power_w[0] == 0.5
