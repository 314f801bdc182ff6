"""Scenes that are built to have one cause of outage each."""

import numpy as np
import pytest

from e2proto.outage import OUTAGE_CAUSES, OUTAGE_KPIS
from e2sim.inputs.scenarios import load_scenario
from e2sim.lab.emulator import Emulator
from ric.sdk import CellSleep, CpuQuota, Handover, PrbQuota, TxPower, UePrbCap, XApp, on
from riclab import Testbed
from tests.support import run, traced

STREAMS = {"traffic.model": "constant", "traffic.downlink_mbps": 2}
FULL = {"traffic.model": "full_buffer"}
BURSTS = {"traffic.model": "bursts", "traffic.downlink_mbps": 4, "traffic.burst_mbit": 1}
FIXED = {"traffic.model": "prbs"}
each_traffic = pytest.mark.parametrize("traffic", [STREAMS, FULL, BURSTS, FIXED], ids=lambda s: s["traffic.model"])
each_step = pytest.mark.parametrize("step_ms", [20, 200])

NARROW = {"carrier.prbs": 24}
NEAR = {"xapps": [], "cells.count": 1, "cells.spacing_m": 100, "cells.tx_power_dbm": 40, "ues.count": 4}
TWO_BANDS = [{"name": "low", "frequency_ghz": 0.7, "slot_ms": 1, "prbs": 52}, {"name": "mid", "frequency_ghz": 3.5}]


def assert_cause(kpis, cause, share=1.0):
    parts = {name: kpis[kpi] for name, kpi in OUTAGE_KPIS.items()}
    assert sum(parts.values()) == pytest.approx(kpis["outage_pct"], rel=1e-12)
    assert kpis["outage_pct"] > 1
    assert parts[cause] >= share * kpis["outage_pct"] * (1 - 1e-12), parts


def after(bed, *controls, seconds=2):
    """The KPIs once the controls hold, of a network that had no outage before."""
    assert bed.run(0.4).kpis["outage_pct"] == 0
    for control in controls:
        bed.send(control)
    return bed.run(seconds).kpis


class BackAndForth(XApp):
    @on.ues(period_ms=200)
    def swap(self, ues):
        free = ues[~ues.in_handover]
        self.send(Handover(free.id, free.neighbour_cell[:, 0]))


@each_traffic
@each_step
def test_a_lone_far_ue_lacks_coverage_before_and_after_its_link_fails(tmp_path, traffic, step_ms):
    with traced(tmp_path, {0: {1: {11: -140, 22: -145}}}, [], traffic | {"step_ms": step_ms}) as bed:
        kpis = bed.run(3).kpis
    assert kpis["radio_link_failures"] == 1
    assert_cause(kpis, "coverage")


def test_the_wait_after_a_tunnel_belongs_to_the_tunnel(tmp_path):
    samples = {0: {1: {11: -80, 22: -100}}, 0.2: {1: {11: -150, 22: -150}}, 1.5: {1: {11: -150, 22: -80}}}
    with traced(tmp_path, samples, [], {"link_failure.reestablishment_ms": 2000}) as bed:
        assert_cause(bed.run(4).kpis, "coverage")


def test_a_weak_cell_on_a_wide_plain_lacks_coverage():
    settings = {"cells.count": 1, "cells.spacing_m": 3000, "cells.tx_power_dbm": 20, "ues.count": 5}
    assert_cause(run("hex", **settings).kpis, "coverage")


@pytest.mark.parametrize("how", ["fails", "sleeps"])
def test_a_cell_off_the_air_is_a_hole_in_the_coverage_though_another_is_near(tmp_path, how):
    with traced(tmp_path, {0: {1: {11: -80, 22: -90}}}) as bed:
        if how == "fails":
            bed.event("cell_fails", cell=11)
        else:
            bed.send(CellSleep(11))
        assert_cause(bed.run(2).kpis, "coverage")
        assert bed.ues.serving_cell.tolist() == [22]


def test_a_low_power_setting_is_a_lack_of_coverage(tmp_path):
    with traced(tmp_path, {0: {1: {11: -105}}}, [], STREAMS) as bed:
        assert_cause(after(bed, TxPower(1, power_w=1e-3)), "coverage")


def ring(cells, rsrp_dbm):
    """Each cell has a UE of its own close by. UE 99 hears them all about equally, and the first best."""
    own = {cell: {cell: -60} for cell in range(1, cells + 1)}
    return {0: own | {99: {cell: rsrp_dbm - cell / 100 for cell in own}}}


@each_step
def test_full_neighbours_on_the_same_carrier_interfere_before_and_after_the_link_fails(tmp_path, step_ms):
    with traced(tmp_path, ring(10, -80), [], FULL | {"step_ms": step_ms}) as bed:
        kpis = bed.run(3).kpis
    assert kpis["radio_link_failures"] == 1
    assert_cause(kpis, "interference")


def test_a_link_that_holds_and_is_too_slow_for_one_neighbour_suffers_interference(tmp_path):
    samples = {0: {1: {11: -80, 22: -81}, 2: {11: -81, 22: -80}}}
    with traced(tmp_path, samples, [], FULL | NARROW | {"traffic.outage_mbps": 15}) as bed:
        assert_cause(bed.run(1).kpis, "interference")


def test_full_sectors_interfere():
    settings = {"cells.count": 7, "cells.sectors": 3, "cells.spacing_m": 150, "ues.count": 200, "ues.speed_mps": 0}
    kpis = run("hex", seconds=0.5, **settings, **FIXED, **{"traffic.outage_mbps": 2}).kpis
    assert_cause(kpis, "interference", share=0.99)


@each_traffic
def test_a_crowded_cell_is_congested(traffic):
    kpis = run("hex", **NEAR | NARROW | traffic | {"ues.count": 100, "cpu.scale": 0.5}, seconds=1).kpis
    assert_cause(kpis, "congestion")


def test_a_crowd_among_other_cells_and_bands_is_congested():
    crowd = {"at_s": 0, "event": "crowd_arrives", "cell": 101, "count": 300, "radius_m": 30}
    kpis = run("hex", seconds=1, cells__count=3, ues__count=0, carriers=TWO_BANDS, events=[crowd], **STREAMS).kpis
    assert_cause(kpis, "congestion", share=0.95)


@pytest.mark.parametrize("control", [UePrbCap(1, max_pct=1), PrbQuota(11, 1, min_pct=0, max_pct=1)], ids=type)
def test_a_cap_or_a_quota_is_congestion(tmp_path, control):
    with traced(tmp_path, {0: {1: {11: -120}}}, [], STREAMS) as bed:
        assert_cause(after(bed, control), "congestion")


@pytest.mark.parametrize(("lead_db", "cause"), [(2.5, "congestion"), (3.5, "late_handover")])
def test_a_ue_that_is_short_of_prbs_is_in_the_wrong_cell_only_beyond_3_db(tmp_path, lead_db, cause):
    samples = {0: {1: {11: -112, 22: -130}}, 0.2: {1: {11: -112, 22: -112 + lead_db}}}
    with traced(tmp_path, samples, [], FULL | {"traffic.outage_mbps": 4}) as bed:
        assert_cause(after(bed, UePrbCap(1, 3)), cause, share=0.95)


def test_a_degraded_cell_is_congested_and_not_short_of_cpu(tmp_path):
    with traced(tmp_path, {0: {1: {11: -80}}}, [], STREAMS) as bed:
        bed.event("cell_degrades", cell=11, factor=0.001)
        assert_cause(bed.run(1).kpis, "congestion")


DRIVE = {0: {1: {11: -80, 22: -140}}, 0.5: {1: {11: -140, 22: -80}}}


def test_a_better_cell_that_has_no_room_is_congestion(tmp_path):
    with traced(tmp_path, DRIVE, ["a3"], FIXED | {"traffic.admission_margin": 1}) as bed:
        assert_cause(bed.run(3).kpis, "congestion")


@each_traffic
@each_step
def test_a_ue_that_nobody_hands_over_is_late_until_it_is_back(tmp_path, traffic, step_ms):
    settings = traffic | {"step_ms": step_ms, "link_failure.reestablishment_ms": 300}
    with traced(tmp_path, DRIVE, [], settings) as bed:
        kpis = bed.run(3).kpis
    assert kpis["too_late_handovers"] == 1
    assert_cause(kpis, "late_handover")


def test_a_ue_that_is_drowned_by_the_cell_that_it_should_be_in_is_late(tmp_path):
    samples = {0: {1: {11: -80, 22: -100}, 2: {22: -70}}, 0.5: {1: {11: -90, 22: -75}, 2: {22: -70}}}
    with traced(tmp_path, samples, [], FULL) as bed:
        assert_cause(bed.run(3).kpis, "late_handover")


def test_fast_ues_with_no_handover_xapp_are_late():
    settings = {"cells.count": 7, "cells.spacing_m": 200, "ues.count": 30, "ues.speed_mps": 40}
    assert_cause(run("hex", seconds=5, **settings, **STREAMS).kpis, "late_handover", share=0.95)


@each_traffic
@each_step
def test_handovers_back_and_forth_interrupt(tmp_path, traffic, step_ms):
    with traced(tmp_path, {0: {1: {11: -80, 22: -81}}}, [BackAndForth()], traffic | {"step_ms": step_ms}) as bed:
        assert_cause(bed.run(4).kpis, "interruption")


def test_the_wait_after_a_handover_into_nothing_is_an_interruption(tmp_path):
    with traced(tmp_path, {0: {1: {11: -80, 22: -150}}}) as bed:
        kpis = after(bed, Handover(1, 22))
    assert kpis["radio_link_failures"] == 1
    assert_cause(kpis, "interruption")


@each_traffic
@pytest.mark.parametrize("quota_pct", [0, 0.1])
def test_a_small_cpu_quota_is_cpu(traffic, quota_pct):
    with Testbed("hex", settings=NEAR | traffic) as bed:
        assert_cause(after(bed, CpuQuota(101, quota_pct)), "cpu")


def test_queues_that_fill_a_cell_for_want_of_cpu_are_no_congestion():
    settings = NEAR | NARROW | {"ues.count": 20, "traffic.model": "constant", "traffic.downlink_mbps": 0.5}
    with Testbed("hex", settings=settings) as bed:
        kpis = after(bed, CpuQuota(101, 10))
    assert kpis["prb_satisfaction_pct"] < 50
    assert_cause(kpis, "cpu")


def test_a_small_pool_of_cpu_is_cpu():
    assert_cause(run("hex", **NEAR | STREAMS | {"cpu.pool": 0.001}).kpis, "cpu")


BUSY = {
    "xapps": [],
    "dapps": [],
    "channel.resolution_m": 20,
    "ues.count": 120,
    "ues.speed_mps": 30,
    "cpu.pool": 0.7,
    "handover.by": "network",
    "events": [
        {"at_s": 0.3, "event": "cell_fails", "cell": 101},
        {"at_s": 1, "event": "crowd_arrives", "cell": 143, "count": 40},
    ],
}


@pytest.mark.parametrize("cells", [16, 20])
def test_each_steps_causes_add_up_to_the_kpis(cells):
    settings = BUSY | {"cells.count": cells}
    scenario = load_scenario("tour", settings)
    emulator = Emulator(scenario, "busy", 1, {}, lockstep=False)
    network = emulator.network
    codes = []
    while network.time_us < 1_960_000:
        emulator.step_freely()
        codes.append(network.outage_causes())
    shares_pct = 100 * np.bincount(np.concatenate(codes), minlength=len(OUTAGE_CAUSES) + 1) / sum(map(len, codes))
    with Testbed("tour", settings=settings) as bed:
        kpis = bed.run(1.96).kpis
    assert np.count_nonzero(shares_pct[1:]) >= 5
    assert shares_pct[1:].tolist() == pytest.approx([kpis[kpi] for kpi in OUTAGE_KPIS.values()])
