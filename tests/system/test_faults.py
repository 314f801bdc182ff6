"""Each fault does what docs/faults.md says, on simulated time."""

import numpy as np
import pytest

from benchmarks.fault_soak import soak
from e2proto import TRAFFIC_STEERING
from ric.sdk import CpuQuota, Handover
from riclab import InputError, Testbed
from tests.system.fault_xapps import Counting, Listener, Mover
from tests.system.stories import ALL_FAULTS, fault_story

SMALL = {"ues.count": 20}


def small_bed(*xapps, events=()):
    return Testbed("campus-base", xapps, settings=SMALL | {"events": list(events)})


def adds_up(controls):
    return controls["sent"] == controls["applied"] + controls["pending"] + sum(controls["failed"].values())


def test_a_late_report_keeps_its_own_time_and_all_zero_ends_the_delay():
    with small_bed(xapp := Listener()) as bed:
        bed.step(100)
        bed.event("e2_degrades", delay_ms=60)
        bed.step(200)
        late = [now_ms - report.time_ms for now_ms, report in zip(xapp.heard_ms, xapp.reports, strict=True)]
        assert late == [0] * 6 + [60] * 7
        bed.event("e2_degrades", delay_ms=0, jitter_ms=0, loss=0)
        bed.step(40)
        assert [report.time_ms for report in xapp.reports] == list(range(0, 341, 20))
        assert xapp.heard_ms[-1] == 340


def test_a_control_and_its_outcome_are_each_late():
    def times_ms(delay_ms):
        with small_bed() as bed:
            bed.event("e2_degrades", delay_ms=delay_ms)
            bed.send(CpuQuota(108, 37))
            bed.run_until(lambda: bed.cells.at([108]).cpu_quota_pct[0] == 37)
            applied_ms = bed.now_ms
            while bed.run(0).controls["pending"]:
                bed.step()
            return np.array([applied_ms, bed.now_ms])

    assert (times_ms(100) - times_ms(0)).tolist() == [100, 200]


def test_jitter_keeps_the_order_and_loss_takes_its_share_of_reports_and_no_outcome():
    with small_bed(xapp := Mover()) as bed:
        bed.event("e2_degrades", delay_ms=60, jitter_ms=60, loss=0.3)
        result = bed.run(8)
    made_ms = np.array([report.time_ms for report in xapp.reports])
    assert (np.diff(made_ms) > 0).all()
    assert set(xapp.heard_ms - made_ms) >= {40, 60, 80, 100, 120}
    assert len(made_ms) / 400 == pytest.approx(0.7, abs=0.07)
    assert result.controls["pending"] <= 12 < result.controls["applied"]


def test_faults_shift_no_other_random_stream():
    events = [{"event": "e2_degrades", "jitter_ms": 50, "loss": 0.5}]
    with small_bed(Listener(), events=events) as degraded, small_bed() as perfect:
        assert degraded.run(1).digest == perfect.run(1).digest


def test_late_reports_worsen_a3s_outage():
    late = {"events": [{"event": "e2_degrades", "delay_ms": 300}]}
    for seed in (1, 2):
        with Testbed("campus-high-mobility", ["a3"], seed) as prompt:
            prompt_pct = prompt.run(6).kpis["outage_pct"]
        with Testbed("campus-high-mobility", ["a3"], seed, late) as slow:
            assert slow.run(6).kpis["outage_pct"] > 1.1 * prompt_pct


def test_a_disconnected_node_serves_on_unseen_and_comes_back():
    with small_bed(xapp := Listener()) as bed, small_bed() as untouched:
        cell = int(bed.ues.serving_cell[0])
        bed.event("node_disconnects", cell=cell)
        assert bed.step(100).digest == untouched.step(100).digest
        seen = xapp.reports[-1]
        truth = bed.ues[bed.ues.serving_cell != cell]
        assert seen.id.tolist() == truth.id.tolist() != bed.ues.id.tolist()
        assert seen.cells.id.tolist() == [other for other in bed.cells.id if other != cell]
        assert cell in truth.neighbour_cell
        for row in range(len(seen)):
            others = truth.neighbour_cell[row] != cell
            padding = np.count_nonzero(~others)
            assert seen.neighbour_cell[row].tolist() == [*truth.neighbour_cell[row, others], *[-1] * padding]
            expected_dbm = [*truth.neighbour_rsrp_dbm[row, others], *[np.nan] * padding]
            np.testing.assert_equal(seen.neighbour_rsrp_dbm[row], expected_dbm)
        assert cell not in [declared.nci for declared in bed.wiring.operate().networks[0].cells]

        bed.event("node_reconnects", cell=cell)
        bed.step()
        assert xapp.reports[-1].id.tolist() == bed.ues.id.tolist()
        assert cell in [declared.nci for declared in bed.wiring.operate().networks[0].cells]


def test_only_the_rows_for_a_disconnected_node_fail():
    with small_bed(xapp := Listener()) as bed:
        bed.step()
        cell = int(bed.ues.serving_cell[0])
        other = next(other for other in bed.cells.id if other != cell)
        bed.event("node_disconnects", cell=cell)
        xapp.send(CpuQuota([cell, 999, other], 50))
        xapp.send(Handover(bed.ues.id[0], other))
        bed.step(200)
    ended = sorted((cause, rows) for _, cause, rows in xapp.outcomes)
    assert ended == [("applied", [2]), ("node_disconnected", [0]), ("node_disconnected", [0]), ("unknown_cell", [1])]


def test_when_the_ric_restarts_pending_rows_end_as_unknown_and_the_loop_heals():
    with small_bed(xapp := Mover()) as bed:
        pending = bed.step(100).controls["pending"]
        epoch = bed.wiring.operate().epoch
        bed.event("ric_restarts", down_ms=200)
        assert sum(len(rows) for _, cause, rows in xapp.outcomes if cause == "unknown") == pending > 0
        bed.send(CpuQuota(108, 50))
        during = bed.step(200)
        assert during.controls == {"sent": pending + 1, "applied": 0, "pending": 0, "failed": {"unknown": pending + 1}}
        assert bed.step(500).controls["applied"] > 0
        assert bed.wiring.operate().epoch != epoch
        assert bed.xapps["mover"] is xapp
    assert xapp.heard_ms[5:7] == [100, 320]


def test_a_policy_is_enforced_again_after_a_restart_and_a_crash():
    with small_bed("a3") as bed:
        cell = {"plmnId": {"mcc": "001", "mnc": "01"}, "cId": {"ncI": 108}}
        scope = {"ueId": f"{bed.ues.id[0]:016X}"}
        body = {"scope": scope, "tspResources": [{"cellIdList": [cell], "preference": "AVOID"}]}
        bed.event("node_disconnects", cell=108)
        bed.event("xapp_crashes", xapp="a3", down_ms=100)
        bed.event("ric_restarts", down_ms=100)
        bed.put_policy(TRAFFIC_STEERING, "avoid", body)
        bed.step(300)
        bed.event("node_reconnects", cell=108)
        bed.step(300)
        assert bed.policy_status(TRAFFIC_STEERING, "avoid") == {"enforceStatus": "ENFORCED"}


def test_after_a_crash_a_new_object_has_the_store_and_the_data_folder():
    with small_bed(old := Counting(base_pct=20)) as bed:
        bed.step(300)
        bed.event("xapp_crashes", xapp="counting", down_ms=200)
        bed.step(200)
        new = bed.xapps["counting"]
        assert not hasattr(new, "seen")
        bed.step(100)
        assert (old.seen, new.seen, new.base_pct) == (4, 1, 20)
        assert dict(new.store) == {"seen": 5}
        assert {file.name: file.read_text() for file in new.data_dir.iterdir()} == {"starts": "xx"}


def test_a_stalled_xapp_falls_behind_and_loses_reports_and_delays_no_other():
    with small_bed(stalled := Listener(), other := Listener()) as bed:
        bed.step(100)
        bed.event("xapp_stalls", xapp="listener", for_ms=700)
        bed.step(1000)
        accounts = {account.name: account for account in bed.wiring.operate().xapps}
    assert other.heard_ms == list(range(0, 1101, 20))
    assert (accounts["listener"].dropped, accounts["listener-2"].dropped, accounts["listener-2"].gaps) == (25, 0, 0)
    assert [report.time_ms for report in stalled.reports] == [*range(0, 101, 20), *range(620, 1101, 20)]
    assert (stalled.heard_ms[6], stalled.heard_ms[-1]) == (820, 1100)


@pytest.mark.parametrize(
    ("event", "message"),
    [
        ({"event": "xapp_crashes", "xapp": "a4", "down_ms": 1}, "unknown xApp 'a4'.*Valid: a3"),
        ({"event": "xapp_stalls", "xapp": "a4", "for_ms": 1}, "unknown xApp 'a4'"),
        ({"event": "node_disconnects", "cell": 7}, "no cell has the id 7"),
        ({"event": "node_reconnects", "cell": 7}, "no cell has the id 7"),
        ({"event": "e2_degrades", "loss": 30}, "loss is 30, but the limit is 1"),
        ({"event": "e2_degrades", "delay_ms": 1e6}, "the limit is 10,000"),
        ({"event": "ric_restarts", "down_ms": -1}, "down_ms is -1"),
    ],
)
def test_a_wrong_fault_is_refused_before_the_run(event, message):
    with pytest.raises(InputError, match=message):
        small_bed("a3", events=[event | {"at_s": 50}]).start()
    with small_bed("a3") as bed:
        with pytest.raises(InputError, match=message):
            bed.event(**event)
        bed.step()


def test_faults_on_demand_are_those_of_a_scenario_and_a_recording_changes_nothing(tmp_path):
    expected = fault_story("inproc")
    digest, _, controls, xapps = expected
    assert all(map(adds_up, [controls, *xapps.values()]))
    assert controls["failed"]["unknown"] > 0
    assert fault_story("inproc", out=tmp_path / "recording") == expected
    with small_bed(Mover(), Counting()) as bed:
        for event in ALL_FAULTS:
            bed.step(event["at_s"] * 1000 - bed.now_ms)
            bed.event(**event | {"at_s": 0})
        assert bed.step(2500 - bed.now_ms).digest == digest


@pytest.mark.slow
def test_processes_give_the_same_digest_under_all_faults():
    assert fault_story("processes") == fault_story("inproc")


@pytest.mark.slow
def test_the_promises_hold_under_random_faults():
    assert [promise for promise, kept in soak(faults=100, seed=1).items() if not kept] == []
