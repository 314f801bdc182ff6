import numpy as np
import pytest

from ric.sdk import NO_CELL, TRAFFIC_STEERING, CellSleep, Handover, PrbQuota, UePrbCap, XApp, on
from tests.support import PLMN, Script, run, steering, traced

BOTH = {11: -80, 22: -85}
TWO_SLICES = {
    "slices": [{"sst": 1}, {"sst": 2, "sd": 1}],
    "traffic.latency_sensitive_share": 0,
    "traffic.embb_prbs": 200,
}
SESSIONS = {"traffic.model": "sessions", "traffic.drift": 0, "traffic.idle_s": 0}


@pytest.mark.parametrize(
    ("min_pct", "max_pct", "prbs"),
    [
        ([0, 0], [100, 100], [136.5, 136.5]),
        ([80, 20], [100, 100], [200, 73]),
        ([0, 0], [10, 50], [27, 136]),
        ([0, 60], 100, [73, 200]),
    ],
    ids=["none", "an unused minimum is shared", "maximums", "a minimum comes first"],
)
def test_quotas_divide_a_cell(tmp_path, min_pct, max_pct, prbs):
    with traced(tmp_path, {0: {1: {11: -80}, 2: {11: -80}}}, settings=TWO_SLICES) as bed:
        bed.send(PrbQuota(11, [1, 258], min_pct, max_pct))
        assert bed.step().controls["applied"] == 2
        assert (bed.slices.slice.tolist(), bed.slices.demand_prbs.tolist()) == ([1, 258], [200, 200])
        assert bed.slices.prbs_used == pytest.approx(prbs, abs=0.5)


def test_a_cap_on_one_ue_leaves_its_prbs_to_the_others_until_it_is_lifted(tmp_path):
    with traced(tmp_path, {0: {1: {11: -80}, 2: {11: -80}}}, settings=TWO_SLICES) as bed:
        bed.send(UePrbCap(1, 10))
        assert bed.step().controls["applied"] == 1
        assert bed.ues.prbs.tolist() == [27, 200]
        bed.send(UePrbCap(1, 100))
        bed.step()
        assert bed.ues.prbs == pytest.approx([136.5, 136.5], abs=0.5)


@pytest.mark.parametrize(
    ("control", "causes"),
    [
        (PrbQuota(11, [1, 258, 1, 3], [60, 60, 0, 0]), ["out_of_range", "out_of_range", "duplicate", "unknown_slice"]),
        (PrbQuota(11, [1, 258], [50, np.nan], [40, 100]), ["out_of_range"] * 2),
        (UePrbCap([1, 2], [101, 50]), ["out_of_range", "unknown_ue"]),
        (CellSleep([11, 22], [2, False]), ["out_of_range", "applied"]),
    ],
)
def test_bad_rows_are_refused(tmp_path, control, causes):
    with traced(tmp_path, {0: {1: BOTH}}, [script := Script().at(0, control)], TWO_SLICES) as bed:
        bed.step(ms=100)
        assert not bed.slices.min_prb_pct.any()
    assert script.causes == causes


def test_a_policy_for_one_slice_moves_only_its_ues(tmp_path):
    with traced(tmp_path, {0: dict.fromkeys([1, 2, 3, 4], BOTH)}, ["a3"], {"slices": TWO_SLICES["slices"]}) as bed:
        bed.put_policy(
            TRAFFIC_STEERING, "p", steering("SHALL", [22], sliceId={"sst": 2, "sd": "000001", "plmnId": PLMN})
        )
        bed.run(seconds=1)
        assert (
            sorted(zip(bed.ues.slice.tolist(), bed.ues.serving_cell.tolist(), strict=True))
            == [(1, 11)] * 2 + [(258, 22)] * 2
        )


def test_per_site_objects_get_their_own_cells_slices():
    class Local(XApp):
        per = "domain"

        @on.slices(period_ms=100, measurements=["delay_ms"])
        def look(self, slices):
            seen[self.group] = (slices.cell.tolist(), slices.cells.id.repeat(2).tolist())

    seen = {}
    run("slicing", [Local()], seconds=0)
    assert [own == expected for own, expected in seen.values()] == [True, True]


def test_a_sleeping_cell_saves_energy_strands_its_ues_and_takes_time_to_wake(tmp_path):
    script = (
        Script().at(0, CellSleep(11), Handover(2, 11)).at(2000, CellSleep(11, asleep=False)).at(2100, CellSleep(11))
    )
    with traced(tmp_path, {0: {1: BOTH, 2: {11: -90, 22: -80}}}, [script]) as bed:
        assert bed.run(seconds=1).kpis["outage_pct"] == 50
        assert (bed.cells.power_draw_w[0], bed.cells.prbs_used[0], bed.ues.neighbour_cell[1, 0]) == (6 * 75, 0, NO_CELL)
        assert bed.run(seconds=1.3).kpis["radio_link_failures"] == 1
        assert (bed.ues.serving_cell[0], bed.cells.power_draw_w[0], bed.cells.on_air[0]) == (22, 6 * 130, False)
        bed.run(seconds=0.3)
        assert bed.ues.neighbour_cell[:, 0].tolist() == [11, 11]
    assert script.outcomes == [
        (20, 0, "applied"),
        (80, 0, "cell_unavailable"),
        (2120, 0, "cell_unavailable"),
        (2520, 0, "applied"),
    ]


def test_delay_is_a_slot_with_no_queue_and_the_age_of_the_queue_with_no_service(tmp_path):
    with traced(tmp_path, {0: {1: {11: -80}, 2: {11: -126}}}, settings=SESSIONS) as bed:
        bed.run(seconds=1)
        assert bed.ues.delay_ms == pytest.approx([0.5, 1020.5])
        assert (bed.ues["DRB.RlcSduDelayDl"][0], bed.cells.delay_ms[0], bed.slices.delay_ms[0]) == pytest.approx(
            (5, 510.5, 510.5)
        )
        assert (bed.ues.cqi.tolist(), bed.cells.cqi_counts[0, [0, 15]].tolist()) == ([15, 0], [1, 1])
        assert (bed.ues.uplink_mbps.tolist(), bed.cells.uplink_volume_mbit[0]) == ([1, 0], pytest.approx(0.02))
        assert bed.cells.uplink_prbs_used[0] == pytest.approx(1 / 1.33, rel=0.05)
