"""History from the emulator to the API."""

import json

import numpy as np
import polars as pl
import pytest

from e2proto.outage import OUTAGE_CAUSES
from e2proto.v1 import lab_pb2
from e2sim.lab import backlog
from ric.broker import chronicle
from ric.sdk import Handover, Policy, PolicyType, TxPower, XApp, on
from ric.smo import notes
from ric.smo.history import intake

CAP = PolicyType("Cap_1.0.0", {"type": "object"})


class Hopper(XApp):
    """Hands its first UE to that UE's best neighbour, between history's reports."""

    label: str = ""

    @on.ues(period_ms=700)
    def hop(self, ues):
        self.send(Handover(ues.id[0], ues.neighbour_cell[0, 0], reason=f"{ues.serving_cell[0]} {ues.rsrp_dbm[0]:.3f}"))

    @on.policy(CAP)
    def take(self, policy: Policy):
        policy.enforced()


class Busy(XApp):
    @on.ues(period_ms=100, measurements=[])
    def power(self, ues):
        self.send(TxPower(ues.id, np.full(len(ues), 0.5)))


class Timed(XApp):
    @on.ues(period_ms=500)
    def look(self, ues):
        self.first = ues[:1]

    @on.timer(period_ms=1100)
    def hop(self):
        if hasattr(self, "first"):
            self.send(Handover(self.first.id[0], self.first.neighbour_cell[0, 0]))


def seconds(last):
    return list(range(1, last + 1))


def test_every_second_is_there_at_speed_and_across_restarts_of_the_smo_and_the_broker(live):
    rig = live()
    rig.speed = 10
    rig.run(1)
    rig.smo_is_down = True  # Killed, with rows that were not saved yet.
    rig.run(0.6)
    rig.restart_smo()
    rig.run(0.4)
    assert rig.gaps() == []
    rig.start_broker()
    rig.run(0.4)
    kpis = rig.rows("kpis")
    assert [row["time_s"] for row in kpis] == [row["number"] for row in kpis] == seconds(24)
    assert kpis[-1].items() >= rig.client.lab().kpis.items()
    restarts = [event for event in rig.events() if event[0] != "gap"]
    assert restarts == [("network_started", "network"), ("smo_restarted", "smo"), ("broker_restarted", "broker")]


def test_the_reports_periods_cover_every_step_once_while_they_lengthen_and_shorten(live):
    rig = live()
    for rig.speed, wall_s in ((1, 1), (10, 2.4), (1, 4)):
        rig.run(wall_s)
    rows = rig.client.history("cells", id=101)
    assert rows["period_s"].unique(maintain_order=True).to_list()[-2:] == [0.2, 1]
    assert rows["period_s"][-1] == 0.2
    assert rows["time_s"].diff()[1:].to_numpy() == pytest.approx(rows["period_s"][1:].to_numpy())
    true_j = rig.client.history("kpis", from_s=2, to_s=28)["energy_j"].sum()
    reported = rig.client.history("cells", from_s=1.01, to_s=28).select(pl.col("power_draw_w").dot("period_s")).item()
    assert reported == pytest.approx(true_j, rel=1e-5)


def test_a_restarted_network_is_a_new_run_and_the_old_one_stays_readable(live):
    rig = live()
    rig.deploy(Busy, settle_s=2)
    rig.http.post("/api/xapps/x/stop")
    rig.stop_emulator()
    rig.run(0.4)
    assert rig.times("kpis") == seconds(2)
    assert rig.events()[-2:] == [("network_left", "network"), ("xapp_stopped", "api")]
    assert rig.client.audit()

    rig.start_emulator()
    rig.run(1)
    assert rig.get("kpis").headers["Riclab-Run"] == "2"
    assert (rig.times("kpis"), rig.times("kpis", run=1)) == (seconds(1), seconds(2))
    assert rig.events() == [("network_restarted", "network")]
    assert rig.client.audit() == rig.rows("controls") == []
    assert [(run.run, run.current, run.connected) for run in rig.client.runs()] == [(1, False, False), (2, True, True)]


def test_an_agent_that_keeps_its_epoch_starts_over_when_its_time_does(live, monkeypatch):
    monkeypatch.setattr("e2sim.agent.protobuf.secrets", type("Fixed", (), {"randbits": lambda _: 0}))
    rig = live(lab=False)
    rig.run(1)
    rig.start_emulator()
    rig.run(0.4)
    assert rig.times("cells") == [0.2, 0.4]


def test_a_network_with_no_lab_has_all_but_the_truth(live):
    rig = live(lab=False)
    rig.run(1.2)
    assert rig.rows("kpis") == []
    ue = rig.rows("ues", last=1)[0]
    assert (ue["time_s"], ue["outage_pct"], ue["outage_cause"]) == (1.2, None, None)
    assert (ue["best_neighbour_cell"], ue["best_neighbour_rsrp_dbm"]) == (
        ue["neighbour_cell"][0],
        ue["neighbour_rsrp_dbm"][0],
    )
    assert {"rsrp_dbm", "sinr_db", "prbs", "demand_prbs"} <= ue.keys()


def test_an_interruption_between_two_reports_shows_with_its_share_and_cause(live):
    rig = live({"step_ms": 20})
    emulator = rig.emulators["net"]
    truth = []
    step = emulator.step_freely

    def noting():
        announcement = step()
        truth.append(emulator.network.outage_causes())
        return announcement

    emulator.step_freely = noting
    rig.deploy(Hopper, settle_s=1.6)
    ues = rig.client.history("ues")
    causes = np.array(truth).reshape(8, 10, 6)  # (reports, steps, UEs)
    assert ues["outage_pct"].to_numpy() == pytest.approx(100 * (causes > 0).mean(axis=1).ravel())
    leading = [np.bincount(each[each > 0], minlength=1).argmax() for each in causes.transpose(0, 2, 1).reshape(-1, 10)]
    assert ues["outage_cause"].to_list() == [OUTAGE_CAUSES[code - 1] if code else None for code in leading]
    assert len(ues.filter(pl.col("outage_pct") < 100, outage_cause="interruption"))


def test_what_is_lost_is_marked_as_a_gap(live, monkeypatch):
    monkeypatch.setattr(backlog, "SECONDS_BYTES", 3500)
    rig = live()
    rig.run(1)
    rig.client.inject("e2_degrades", loss=1)
    rig.run(0.6)
    rig.client.inject("e2_degrades")
    rig.run(0.4)
    assert rig.gaps() == [{"from_s": 1, "to_s": 1.6, "tables": ["ues", "cells", "slices"]}]
    rig.smo_is_down = True
    rig.run(6)
    rig.smo_is_down = False
    rig.run(0.2)
    gap = rig.gaps()[-1]
    assert gap["tables"] == ["kpis"]
    assert rig.times("kpis") == [second for second in seconds(8) if not gap["from_s"] < second <= gap["to_s"]]
    assert 2 == gap["from_s"] < gap["to_s"]


@pytest.mark.slow
def test_each_event_has_its_kind_a_sentence_and_who_caused_it(live):
    rig = live({"events": [{"at_s": 0.2, "event": "traffic_surges", "factor": 2}]})
    ric = rig.client
    rig.run(0.4)
    changes = [
        lambda: rig.deploy(Hopper, settle_s=0.8),
        lambda: ric.configure("x", label="new"),
        lambda: (ric.set_shadow("x"), ric.set_shadow("x"), ric.set_shadow("x", False)),
        lambda: (ric.put_policy("p", {}, CAP.id), ric.put_policy("p", {}, CAP.id), ric.delete_policy("p", CAP.id)),
        lambda: ric.inject("cell_fails", cell=101),
        lambda: rig.emulators["net"].happen(lab_pb2.HappenRequest(json='{"event": "cell_returns", "cell": 101}')),
        lambda: (ric.inject("node_disconnects", cell=108), rig.run(0.2), ric.inject("node_reconnects", cell=108)),
        lambda: (rig.kill(), rig.run(0.8)),
        lambda: rig.deploy(Hopper, settle_s=4),
        lambda: rig.deploy(Hopper, settle_s=0.4, no_such_field=1),
        lambda: (ric.stop("x"), ric.stop("x"), rig.run(0.4), ric.start("x")),
        lambda: ric.remove("x"),
    ]
    for change in changes:
        change()
        rig.run(0.2)
    assert [" ".join(event) for event in rig.events()] == [
        *("network_started network", "traffic_surges scenario", "xapp_deployed api", "xapp_started smo"),
        *("xapp_changed test", "xapp_shadowed test", "xapp_unshadowed test", "policy_put test", "policy_deleted test"),
        *("cell_fails test", "cell_returns lab", "cells_left network", "node_disconnects test"),
        *("cells_joined network", "node_reconnects test", "xapp_crashed xapp", "xapp_started smo"),
        *("xapp_deployed api", "xapp_upgraded smo", "xapp_deployed api", "xapp_upgrade_failed smo"),
        *("xapp_stopped test", "xapp_started test", "xapp_removed test"),
    ]
    events = {row["event"]: row for row in rig.rows("events")}
    assert (events["traffic_surges"]["time_s"], events["cell_fails"]["text"]) == (0.2, "Cell 101 fails.")
    assert (events["cells_left"]["values"], events["xapp_changed"]["values"]["changes"]) == (
        {"cells": [108]},
        {"label": "new"},
    )


@pytest.mark.parametrize("by_fault", [False, True])
def test_a_restart_of_the_broker_is_one_event(live, by_fault):
    rig = live()
    rig.deploy(Hopper, "a", settle_s=0)
    rig.deploy(Busy, "b", settle_s=1)
    before = rig.rows("events", last=1)[0]["number"]
    rig.client.inject("ric_restarts", down_ms=400) if by_fault else rig.start_broker()
    rig.run(2)
    kinds = [kind for kind, _ in rig.events(after=before) if kind != "gap"]
    assert kinds == ["ric_restarts" if by_fault else "broker_restarted"]
    assert rig.rows("controls", last=1)[0]["time_s"] > 2.5


def test_a_handover_names_the_cell_that_it_left_and_links_to_the_very_rows_that_it_answered(live):
    rig = live()
    rig.deploy(Hopper, settle_s=3.4)
    handovers = rig.rows("controls", outcome="applied")
    assert len(handovers) >= 3
    for handover in handovers:
        left, rsrp_dbm = handover["reason"].split()
        assert handover["from_cell"] == int(left) != handover["cell"] == handover["values"]["target_cell"]
        assert handover in rig.rows("controls", cell=left, ue=handover["ue"])
        report = rig.client.answered_report(handover["number"])
        (ue,) = report.tables["ues"]
        assert (report.exact, report.time_s, ue["id"]) == (True, handover["time_s"], handover["ue"])
        assert ue["rsrp_dbm"] == pytest.approx(float(rsrp_dbm), abs=0.001)
        assert {cell["id"] for cell in report.tables["cells"]} == {handover["cell"], handover["from_cell"]}
    assert rig.rows("controls", ue=1) == []


@pytest.mark.parametrize("xapp", [Timed, Hopper])
def test_where_the_answered_report_is_not_kept_the_nearest_stands_in_and_says_so(live, monkeypatch, xapp):
    if xapp is Hopper:
        monkeypatch.setattr(intake, "ANSWERED_BYTES", -1)
    rig = live()
    rig.deploy(xapp, settle_s=1.6)
    handover = rig.rows("controls", limit=1)[0]
    report = rig.client.answered_report(handover["number"])
    assert (report.exact, "nearest stored report" in report.note) == (False, True)
    assert 0 <= handover["time_s"] - report.time_s < 0.2
    assert handover["from_cell"] == report.tables["ues"][0]["serving_cell"]


def test_the_audit_log_outlives_a_kill_with_no_row_lost_or_doubled(live):
    rig = live()
    rig.deploy(Busy, settle_s=1.4)
    before = rig.client.audit(limit=5)
    for _ in range(3):
        rig.restart_smo()
        rig.run(0.4)
    entries = rig.client.audit(limit=10_000)
    assert len(entries) == rig.view().controls.applied
    assert len({(entry.sent_s, entry.values["ue"]) for entry in entries}) == len(entries)
    assert entries[entries.index(before[0]) :][:5] == before
    assert (before[0].xapp, before[0].revision) == ("x", rig.view().revision)


@pytest.mark.parametrize("lost", [["progress.json"], ["progress.json", "recording.json"]])
def test_a_kill_in_a_runs_first_save_does_not_split_the_run(live, lost):
    rig = live(names=["east", "west"])
    rig.smo_is_down = True
    rig.run(0.6)
    rig.smo.history._take_news(rig.now_s)
    rig.smo.history.store.save()  # The broker is never told.
    for name in lost:
        (rig.smo.history.store.current()["west"].folder / name).unlink()
    rig.restart_smo()
    rig.run(0.4)
    assert sorted((run.network, run.run) for run in rig.client.runs()) == [("east", 1), ("west", 1)]
    assert [row["time_s"] for row in rig.rows("cells", "west", id=101)] == [0.2, 0.4, 0.6, 0.8, 1]


def test_the_last_record_that_a_killed_smo_saved_is_not_taken_again(live):
    rig = live()
    rig.stop_emulator()
    rig.smo.keep_history()
    rig.smo.save_history()  # The broker is never told.
    rig.restart_smo()
    rig.run(0.2)
    assert rig.events(event="network_left") == [("network_left", "network")]


def test_a_flood_of_controls_is_cut_and_marked_and_costs_a_quiet_xapp_nothing(live, monkeypatch):
    monkeypatch.setattr(chronicle, "BYTES_PER_S", 1500)
    rig = live()
    rig.deploy(Hopper, "quiet", settle_s=0)
    rig.deploy(Busy, "busy", settle_s=3)
    assert len(rig.rows("controls", xapp="busy")) < rig.view("busy").controls.applied
    assert len(rig.rows("controls", xapp="quiet")) == rig.view("quiet").controls.applied > 0
    assert {tuple(gap["tables"]) for gap in rig.gaps()} == {("controls",)}


def test_controls_that_come_after_the_broker_has_given_up_on_the_smo_are_a_gap(live, monkeypatch):
    rig = live()
    rig.deploy(Busy, settle_s=1)
    rig.smo_is_down = True
    with monkeypatch.context() as patch:
        patch.setattr(chronicle, "HISTORY_LEASE_S", -1)
        rig.broker.check_clocks(rig.now_s)
    rig.run(1)
    rig.smo_is_down = False
    rig.run(0.4)
    (gap,) = (gap for gap in rig.gaps() if gap["tables"] == ["controls"])
    missing = {tenth / 10 for tenth in range(8, 23)} - set(rig.times("controls"))
    assert (gap["from_s"], gap["to_s"]) == (min(missing), max(missing))


def test_an_event_that_cannot_be_read_costs_only_itself(live, monkeypatch):
    monkeypatch.setitem(notes._LAB_SENTENCES, "cell_fails", "A key that this emulator lacks: {other}.")
    rig = live()
    rig.smo_is_down = True
    rig.client.inject("cell_fails", cell=101)
    rig.client.inject("cell_returns", cell=101)
    for _ in range(3):
        rig.run(0.2)
        rig.smo.keep_history()
    assert rig.times("cells") == [0.2, 0.4, 0.6]
    assert rig.events() == [("network_started", "network"), ("cell_returns", "test")]


def test_polling_with_after_gives_each_row_once(live):
    rig = live()
    rig.deploy(Hopper, "a", settle_s=0)
    rig.deploy(Busy, "b", settle_s=0)
    polled = {"controls": [], "cells": []}
    for _ in range(8):
        rig.run(0.4)
        for table, rows in polled.items():
            rows += rig.rows(table, after=max((row["number"] for row in rows), default=0))
    for table, rows in polled.items():
        assert sorted(row["number"] for row in rows) == list(range(1, len(rows) + 1))
        assert len(rows) == len(rig.rows(table)) > 40


def test_bad_queries_are_told_why(live):
    rig = live()
    rig.run(1)
    mistakes = [
        (rig.get("kpi"), 404, "Did you mean 'kpis'"),
        (rig.get("kpis", "nett"), 404, "Did you mean 'net'"),
        (rig.get("kpis", run=7), 404, "no run 7 of net. It has: 1"),
        (rig.get("kpis", from_s=2, to_s=1), 400, "from_s is 2, which is after to_s"),
        (rig.get("kpis", from_s="nan"), 400, "from_s"),
        (rig.get("kpis", since=1), 400, "since"),
        (rig.get("kpis", ue=1), 400, "kpis has no filter `ue`"),
        (rig.get("ues", columns="rsrp"), 400, "Did you mean 'rsrp_dbm'"),
        (rig.get("events", points=10), 400, "cannot be thinned"),
        (rig.get("controls/1/report"), 404, "no control with the number 1"),
    ]
    for answer, status, words in mistakes:
        assert (answer.status_code, words in answer.json()["detail"]) == (status, True), answer.text
    assert rig.rows("ues", from_s=0.4, to_s=0.6, cell=1) == []
    assert rig.times("cells", from_s=0.4, to_s=0.6) == [0.4, 0.6]
    assert rig.rows("cells", id=108, columns="load_pct", last=1)[0].keys() == {"time_s", "number", "id", "load_pct"}


def test_an_answer_past_the_limit_is_refused_and_the_client_takes_it_in_pages(live, monkeypatch):
    rig = live()
    rig.run(2)
    whole = rig.client.history("ues")
    monkeypatch.setattr("ric.smo.history.search.MOST_VALUES", 1000)
    monkeypatch.setattr("riclab.client.MOST_VALUES", 1000)
    monkeypatch.setattr("riclab.client._FIRST_PAGE_ROWS", 4)
    assert "over 1,000 values" in rig.get("ues").json()["detail"]
    assert rig.client.history("ues").equals(whole)
    assert rig.client.history("ues", ue=[]).schema == rig.client.history("ues", from_s=99).schema == whole.schema
    assert rig.client.history("ues", ue=[]).is_empty()


def test_a_policy_can_be_put_only_if_new_and_its_status_has_a_hint(live):
    rig = live()
    rig.deploy(Hopper, settle_s=0.6)
    path = f"/A1-P/v2/policytypes/{CAP.id}/policies/p"
    codes = [rig.http.put(path, json={"n": n}, headers={"If-None-Match": "*"}).status_code for n in (1, 2)]
    assert (codes, rig.client.policy("p", CAP.id)) == ([201, 412], {"n": 1})
    said = []
    for change in (lambda _: None, rig.client.set_shadow, rig.client.stop):
        change("x")
        rig.run(0.6)
        said += [(policy.reason, policy.hint) for policy in rig.client.policies()]
    assert said == [("", ""), ("OTHER_REASON", "x is in shadow."), ("OTHER_REASON", "x is stopped.")]
    rig.start_emulator()
    rig.run(0.2)
    assert json.loads(rig.client.events(event="policy_put")["values"].item())["body"] == {"n": 1}
