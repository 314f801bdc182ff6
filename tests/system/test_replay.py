"""A recording in the place of a scenario."""

import json
import re
import shutil
from itertools import pairwise

import numpy as np
import polars as pl
import pytest

from e2proto import TRAFFIC_STEERING
from e2proto.dapps import e2_name
from ric.sdk import Handover, TxPower, XApp, on
from riclab import InputError, Recording, Testbed
from riclab.catalogue import BUNDLED
from riclab.replay import outcomes
from riclab.testbed import recorder
from tests.support import ROOT, Script, riclab, steering
from tests.system.test_import import Reader
from tests.system.test_saving import command

BUSY = {"ues.count": 16, "ues.speed_mps": [20, 30], "xapps": []}
THREE = ["a3", "placement,period_ms=200", "power"]


def record(folder, xapps, seconds=1.5, settings=BUSY, scenario="demo", **options):
    with Testbed(scenario, xapps, seed=7, settings=settings, out=folder, **options) as bed:
        return bed.run(seconds)


def replay(folder, xapps, **options):
    """The result, and the controls as they were recorded again."""
    out = folder.with_name(f"replay-{len(list(folder.parent.iterdir()))}")
    with Testbed(folder, xapps, out=out, **options) as bed:
        result = bed.run()
    return result, controls(out)


def controls(folder, **filters):
    table = Recording(folder).table("controls").collect()
    return sorted((table.filter(**filters) if filters else table).rows(), key=str)


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo") / "recording"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(recorder, "FLUSH_S", -1)  # So it has several files.
        return folder, record(folder, [*THREE, "cpu-forecast"], seconds=2.1)


@pytest.mark.slow
@pytest.mark.parametrize("xapp", [name for name in BUNDLED if ".son." not in BUNDLED[name]])  # Those need city.
def test_a_bundled_xapp_sends_the_same_controls_on_its_own_recording(tmp_path, xapp):
    live = record(tmp_path / "live", [xapp], seconds=2.1)
    result, again = replay(tmp_path / "live", [xapp])
    assert len(again) > 0
    assert (result.controls, again) == (live.controls, controls(tmp_path / "live"))


@pytest.mark.slow
@pytest.mark.parametrize("mode", ["inproc", pytest.param("processes", marks=pytest.mark.slow)])
def test_the_demos_four_send_the_same_controls_together(torch, tmp_path, mode, monkeypatch):
    monkeypatch.setattr(outcomes, "_WINDOW_US", 300_000)
    monkeypatch.setattr(recorder, "FLUSH_S", -1)
    four = [*THREE, "cpu-forecast,learn=true,round_ms=400"]
    folder = tmp_path / "recording"
    live = record(folder, four, seconds=2.1)
    result, again = replay(folder, four, mode=mode)
    assert {row[3] for row in again} >= {"Handover", "ControllerSite", "TxPower", "CpuQuota", e2_name("flmr")}
    assert (result.controls, again) == (live.controls, controls(folder))
    assert (result.digest, result.kpis) == (Testbed(folder, four).run().digest, {})


@pytest.mark.slow
def test_one_of_them_alone_sends_its_own_and_so_again_on_the_recording_of_that(demo, tmp_path):
    with Testbed(demo[0], ["power"], out=tmp_path / "once") as bed:
        bed.run()
    assert replay(tmp_path / "once", ["power"])[1] == controls(demo[0], xapp="power")
    command("report", tmp_path / "once")


def test_each_decision_has_the_report_that_it_answered(demo):
    recording = Recording(demo[0])
    handovers = recording.table("controls").filter(xapp="a3").collect().to_dicts()
    assert any(row["sent_ms"] % 100 for row in handovers)
    for row in handovers:
        ues = recording.reports("a3", row["sent_ms"])[-1].at([row["ue"]])
        assert (ues.time_ms, ues.serving_cell[0] != row["cell"]) == (row["sent_ms"], True)
        assert row["cell"] in ues.leading_cell[0]
    with pytest.raises(InputError, match="unknown xApp 'a4'"):
        recording.reports("a4", 0)


def test_another_decision_ends_with_a_cause_of_its_own(demo):
    sent = Recording(demo[0]).table("controls").filter(xapp="a3", outcome="applied").collect().row(0, named=True)
    right = Handover([sent["ue"]], [sent["cell"]])
    script = Script().at(sent["sent_ms"], Handover([10_099, sent["ue"]], [101, sent["cell"]]), right)
    script.at(sent["sent_ms"] + 20, right, TxPower([sent["ue"]], [0.123]))
    result = Testbed(demo[0], [script]).run()
    assert (sent["ended_ms"], 1, "applied") in script.outcomes
    assert (result.controls["applied"], result.controls["failed"]) == (1, {"not_recorded": 4})
    assert result.digest != Testbed(demo[0], [Script().at(0)]).run().digest


@pytest.mark.parametrize(("seconds", "pending"), [(0.12, 1), (0.4, 0)])
def test_a_row_stays_pending_only_if_the_recording_ended_with_some_under_way(tmp_path, seconds, pending):
    def script():
        return Script().at(100, Handover([10_001], [108]))

    live = record(tmp_path / "live", [script()], seconds=seconds)
    assert live.controls["pending"] == pending
    assert Testbed(tmp_path / "live", [script()]).run().controls == live.controls
    late = Script().at(seconds * 1000 - 20, Handover([10_004], [108]))
    assert Testbed(tmp_path / "live", [late]).run().controls["pending"] == pending


class Gambler(XApp):
    """What it sends depends on its random numbers, on its outcomes and on what it hears."""

    @on.start
    def begin(self):
        self.power_w = 0.1

    @on.message("odds")
    def hear(self, message):
        assert message.sender == "tipster"
        self.power_w += message.data["extra_w"]

    @on.outcome
    def count(self, outcome):
        self.power_w += 0.001 * len(outcome.rows) if outcome.cause == "applied" else -0.002

    @on.ues(period_ms=60, measurements=["goodput_mbps"])
    def bet(self, ues):
        chosen = self.rng.choice([*ues.id, 5], 4)
        self.send(TxPower(chosen, np.full(4, self.power_w + ues.goodput_mbps.mean() / 1e4)))


class Tipster(XApp):
    @on.start
    @on.timer(period_ms=100)
    def tip(self):
        self.publish("odds", {"extra_w": self.rng.random() / 100})


@pytest.mark.parametrize("mode", ["inproc", pytest.param("processes", marks=pytest.mark.slow)])
def test_random_numbers_outcomes_and_messages_repeat_with_or_without_their_sender(tmp_path, mode):
    record(tmp_path / "live", [Gambler, Tipster])
    recorded = controls(tmp_path / "live")
    assert {row[6] for row in recorded} == {"applied", "unknown_ue", "duplicate"}
    messages = Recording(tmp_path / "live").table("messages").collect()
    assert messages.drop("data").row(1) == (120, "tipster", "gambler", "odds")
    assert replay(tmp_path / "live", [Gambler], mode=mode)[1] == recorded
    assert replay(tmp_path / "live", [Gambler, Tipster])[1] == recorded


def test_the_loser_of_a_conflict_loses_again_without_its_rival(tmp_path):
    class Rival(Script): ...

    def loser():
        return Script().at(100, TxPower([10_001, 10_004], [0.5, 0.5]))

    live = loser()
    record(tmp_path / "live", [Rival().at(80, TxPower([10_001], [0.25])), live], seconds=0.4)
    again = loser()
    Testbed(tmp_path / "live", [again]).run()
    assert (again.outcomes, again.causes) == (live.outcomes, ["conflict", "applied"])


def with_policy(bed):
    bed.run(0.3)
    bed.put_policy(TRAFFIC_STEERING, "away", steering("FORBID", [101, 108]))
    bed.run(0.7)
    bed.delete_policy(TRAFFIC_STEERING, "away")
    bed.run(0.5)


@pytest.mark.slow
def test_policies_are_kept_and_give_the_same_controls(tmp_path):
    with Testbed("demo", ["a3", "heuristic"], settings=BUSY, out=tmp_path / "live") as bed:
        with_policy(bed)
    events = Recording(tmp_path / "live").table("events").collect()
    assert events.drop("values").rows() == [(320, "policy_put"), (1020, "policy_deleted")]
    assert json.loads(events["values"][0])["body"] == steering("FORBID", [101, 108])
    with Testbed(tmp_path / "live", ["a3", "heuristic"], out=tmp_path / "again") as bed:
        with_policy(bed)
    assert any("polic" in row[5] for row in controls(tmp_path / "live"))
    assert controls(tmp_path / "again") == controls(tmp_path / "live")
    assert replay(tmp_path / "live", ["a3", "heuristic"])[1] == controls(tmp_path / "live")


def test_a_policy_from_the_start_and_the_events_of_a_test_are_replayed(tmp_path):
    with Testbed("demo", ["a3", Gambler], settings=BUSY, out=tmp_path / "live") as bed:
        bed.put_policy(TRAFFIC_STEERING, "away", steering("FORBID", [101, 108]))
        bed.run(0.3)
        bed.event("cell_fails", cell=115)
        bed.event("xapp_crashes", xapp="gambler", down_ms=100)
        bed.run(0.5)
    events = Recording(tmp_path / "live").table("events").collect()
    assert events.drop("values").rows() == [(0, "policy_put"), (300, "cell_fails"), (300, "xapp_crashes")]
    assert replay(tmp_path / "live", ["a3", Gambler])[1] == controls(tmp_path / "live")


@pytest.mark.parametrize("period_ms", [20, 100, 300])
def test_a_new_subscription_has_the_sums_and_means_of_a_live_one(tmp_path, period_ms):
    settings = BUSY | {"events": [{"at_s": 0.5, "event": "cell_fails", "cell": 101}]}
    record(tmp_path / "plain", [], seconds=0.9, settings=settings)
    live = Reader(period_ms=max(period_ms, 100))
    record(tmp_path / "watched", [live], seconds=0.9, settings=settings)
    again = Reader(period_ms=period_ms)
    Testbed(tmp_path / "plain", [again]).run()
    by_time = {report.time_ms: report for report in again.reports}
    assert len(live.reports) > 3
    for report in live.reports[1:]:
        replayed = by_time[report.time_ms]
        for name in ("goodput_mbps", "volume_mbit", "serving_cell", "neighbour_rsrp_dbm", "in_handover"):
            np.testing.assert_allclose(replayed[name], report[name], rtol=1e-5, err_msg=name)
        for name in ("load_pct", "link_failures", "on_air"):
            np.testing.assert_allclose(replayed.cells[name], report.cells[name], rtol=1e-5, err_msg=name)
    for before, report in pairwise(again.reports):
        if report.time_ms % 100:
            assert (report.goodput_mbps.tolist(), report.volume_mbit.sum()) == (before.goodput_mbps.tolist(), 0)


def test_a_recording_of_version_1_replays(tmp_path):
    folder = shutil.copytree(ROOT / "tests" / "release" / "stored" / "recording", tmp_path / "old")
    stored = Recording(folder)
    sent = stored.table("controls").filter(xapp="a3").collect().row(-1, named=True)
    script = Script().at(sent["sent_ms"], Handover([sent["ue"]], [sent["cell"]]))
    reader = Reader(period_ms=100)
    assert Testbed(folder, [script, reader]).run().sim_seconds == 1
    assert script.outcomes == [(sent["ended_ms"], 0, "preparation_failed")]
    replayed = pl.concat(report.to_polars() for report in reader.reports)
    for name in replayed.columns:
        np.testing.assert_allclose(replayed[name], stored.table("ues").collect()[name], rtol=1e-6, err_msg=name)
    assert (
        json.loads(command("run", folder, "--xapp", "a3,hysteresis_db=1,ttt_ms=40", "--json"))["controls"]["sent"] > 0
    )
    assert "Three cells" in command("describe", folder)


def test_what_a_recording_cannot_do_is_refused(demo, tmp_path):
    folder, _ = demo
    with pytest.raises(InputError, match=r"no settings to change, such as ues\.count"):
        Testbed(folder, settings={"ues.count": 3})
    with pytest.raises(InputError, match="cannot react"):
        Testbed(folder).event("cell_fails", cell=101)
    with pytest.raises(InputError, match=r"has 2\.1 s left, less than the 3 s asked for"):
        Testbed(folder).run(3)
    with pytest.raises(InputError, match=r"lacks '\w+'. Only a subscription that equals"):
        Testbed(folder, ["placement,period_ms=300"]).run()
    with pytest.raises(InputError, match="A recording cannot react, so nothing can be compared"):
        command("compare", folder, "--arm", "a3", "--out", tmp_path / "compared")
    with pytest.raises(InputError, match="is no recording"):
        Testbed(tmp_path)
    Testbed("hex", out=tmp_path).start().stop()
    with pytest.raises(InputError, match="nothing to replay"):
        Testbed(tmp_path)


def test_a_bundled_name_wins_over_a_folder_of_that_name(demo, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(demo[0], "hex")
    assert "replayed" not in command("run", "hex", "--seconds", 0)
    assert "replayed" in command("run", "./hex", "--seconds", 0)


def test_the_fixture_takes_a_recording(demo, testbed):
    bed = testbed(demo[0], ["a3"])
    bed.run_until(lambda: bed.now_ms >= 200 and len(bed.ues) == 16)
    assert bed.run().controls["applied"] > 0


FAULTS = [
    {"at_s": 0.21, "event": "e2_degrades", "delay_ms": 60, "jitter_ms": 40, "loss": 0.2},
    {"at_s": 0.4, "event": "node_disconnects", "cell": 101},
    {"at_s": 0.5, "event": "xapp_stalls", "xapp": "gambler", "for_ms": 200},
    {"at_s": 0.8, "event": "xapp_crashes", "xapp": "gambler", "down_ms": 100},
    {"at_s": 1.1, "event": "ric_restarts", "down_ms": 100},
    {"at_s": 1.3, "event": "e2_degrades"},
    {"at_s": 9, "event": "node_reconnects", "cell": 101},
]


@pytest.mark.slow
def test_a_scenarios_events_are_kept_and_a_run_with_faults_repeats(tmp_path):
    live = record(tmp_path / "live", [Gambler, "a3"], seconds=2, settings=BUSY | {"events": FAULTS})
    events = Recording(tmp_path / "live").table("events").collect()
    assert events["time_ms"].to_list() == [220, 400, 500, 800, 1100, 1300]
    assert events.row(1) == (400, "node_disconnects", '{"cell": 101}')
    assert "unknown" in live.controls["failed"]
    result, again = replay(tmp_path / "live", [Gambler, "a3"])
    assert (again, result.controls) == (controls(tmp_path / "live"), live.controls)
    assert replay(tmp_path / "live", ["a3"])[1] == controls(tmp_path / "live", xapp="a3")
    assert (
        Recording(tmp_path / "replay-1").table("events").collect()["event"].to_list() == events["event"][2:5].to_list()
    )
    command("report", tmp_path / "live")
    assert "node_disconnects" in (tmp_path / "live" / "report.html").read_text(encoding="utf-8")


@pytest.mark.slow
def test_a_demo_replays_in_real_time_once_its_xapps_have_started(demo):
    shown = riclab("demo", demo[0], "--xapp", "power", "--port", 0, "--seconds", 5).stdout
    headings, _, row = (re.split(r"  +", line) for line in shown.splitlines()[-3:])
    counts = dict(zip(headings, row, strict=True))
    assert (counts["xApp"], int(counts["reports"]) > 0, int(counts["sent"]) > 0) == ("power", True, True)
