"""A1, live configuration, shadow, upgrades, the store and what shows it all, on one running demo."""

import http.server
import json
import threading

import httpx
import psutil
import pytest
from prometheus_client.parser import text_string_to_metric_families

from e2proto import TRAFFIC_STEERING
from riclab import Testbed
from riclab.deploy.login import Login
from tests.support import background, eventually, riclab, steering

pytestmark = [pytest.mark.xdist_group("lifecycle"), pytest.mark.slow]
POLICIES = f"/A1-P/v2/policytypes/{TRAFFIC_STEERING}/policies"

COUNTER = """
import threading
from pydantic import Field
from ric.sdk import CpuQuota, XApp, on

class Counter(XApp):
    label: str = "old"
    period_ms: float = Field(default=40, gt=0)

    @on.start
    def begin(self):
        self.store["starts"] = self.store.get("starts", 0) + 1
        self.ticks = 0

    @on.cells(period_ms="period_ms", measurements=[])
    def act(self, cells):
        self.ticks += 1
        {fault}
        reason = f"{{self.label}} {{cells.time_ms}} {{self.store['starts']}} {{self.ticks}}"
        self.send(CpuQuota(cells.id[0], 100, reason=reason))
"""


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RICLAB_HOME", str(tmp_path_factory.mktemp("home")))
        periodic = "a3,prb_filter=true"  # It gets a report in every step, which shows that the loop goes on.
        with background("demo", "campus-base", "--port", 0, "--set", "ues.count=30", "--xapp", periodic) as demo:
            demo.stdout.readline()
            threading.Thread(target=demo.stdout.read, daemon=True).start()
            yield demo, Login.current()


class Ric:
    def __init__(self, demo, login):
        self.demo, self.login = demo, login
        self.http = httpx.Client(
            base_url=login.url, headers={"Authorization": f"Bearer {login.token}"}, trust_env=False
        )

    def get(self, path, **params):
        try:
            return self.http.get(path, params=params).json()
        except httpx.TransportError:
            return []

    def xapp(self, name):
        return next((xapp for xapp in self.get("/api/xapps") if xapp["name"] == name), {})

    def reasons(self, outcome="applied", limit=50):
        """Those of the counter, newest first: its label, the report's time, its starts, and its ticks."""
        entries = self.get("/api/audit", xapp="counter", limit=limit)
        return [
            (label, *map(float, rest))
            for e in entries
            if e["outcome"] == outcome
            for label, *rest in [e["reason"].split()]
        ]

    def process(self, *words):
        def matches(child):
            return all(
                word in " ".join(child.cmdline()) + child.environ().get("RICLAB_XAPP_NAME", "") for word in words
            )

        ours = [
            p for p in psutil.process_iter(["environ"]) if self.home in (p.info["environ"] or {}).get("RICLAB_HOME", "")
        ]
        return next(process for process in ours if process.pid != self.demo.pid and matches(process))


@pytest.fixture
def ric(running, monkeypatch):
    ric = Ric(*running)
    ric.home = psutil.Process(ric.demo.pid).environ()["RICLAB_HOME"]
    for name, value in {"URL": ric.login.url, "TOKEN": ric.login.token, "BUS": ric.login.bus}.items():
        monkeypatch.setenv(f"RICLAB_{name}", value)
    eventually(lambda: ric.xapp("a3").get("state") == "running")
    yield ric
    for name in {xapp["name"] for xapp in ric.get("/api/xapps")} - {"a3"}:
        ric.http.delete(f"/api/xapps/{name}")
        eventually(lambda name=name: not ric.xapp(name))


def counter(folder, fault="pass", **keys):
    (folder / "counter.py").write_text(COUNTER.format(fault=fault))
    (folder / "xapp.yaml").write_text("format: 1\nxapp: counter.py\n" + "".join(f"{k}: {v}\n" for k, v in keys.items()))
    return folder


def test_a1_follows_the_standards_paths_and_codes(ric):
    class Consumer(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            told.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(204)
            self.end_headers()

    told, consumer = [], http.server.HTTPServer(("127.0.0.1", 0), Consumer)
    threading.Thread(target=consumer.serve_forever, daemon=True).start()
    assert ric.get("/A1-P/v2/policytypes") == [TRAFFIC_STEERING]
    assert list(ric.get(f"/A1-P/v2/policytypes/{TRAFFIC_STEERING}")) == ["policySchema", "statusSchema"]
    nobody, everyone = steering("FORBID", [129], ueId="0" * 16), steering("FORBID", [129])
    created = ric.http.put(f"{POLICIES}/my one", json=nobody)
    assert (created.status_code, created.json(), ric.get(created.headers["Location"])) == (201, nobody, nobody)
    eventually(lambda: ric.get(f"{POLICIES}/my one/status").get("enforceReason") == "SCOPE_NOT_APPLICABLE")
    notify = {"notificationDestination": f"http://127.0.0.1:{consumer.server_port}/"}
    assert ric.http.put(f"{POLICIES}/my one", json=everyone, params=notify).status_code == 200
    eventually(lambda: {"enforceStatus": "ENFORCED"} in told)
    eventually(lambda: any("A1" in entry["reason"] for entry in ric.get("/api/audit", xapp="a3")))
    assert "my one  ENFORCED" in riclab("policy", "list").stdout
    for status, response in [
        (400, ric.http.put(f"{POLICIES}/my one", json={"scope": {}})),
        (400, ric.http.put(f"{POLICIES}/my one", content=b"{", headers={"Content-Type": "application/json"})),
        (404, ric.http.put("/A1-P/v2/policytypes/other/policies/p", json=everyone)),
        (404, ric.http.get(f"{POLICIES}/other/status")),
        (405, ric.http.post(f"{POLICIES}/my one")),
    ]:
        assert (response.status_code, response.json()["status"]) == (status, status)
        assert response.headers["Content-Type"] == "application/problem+json"

    ric.process("a3.").kill()
    eventually(lambda: ric.xapp("a3")["restarts"] and ric.xapp("a3")["state"] == "running")
    eventually(lambda: ric.get(f"{POLICIES}/my one/status") == {"enforceStatus": "ENFORCED"})
    assert (ric.get(POLICIES), ric.get(f"{POLICIES}/my one")) == (["my one"], everyone)
    assert [ric.http.delete(f"{POLICIES}/my one").status_code for _ in range(2)] == [204, 404]
    consumer.shutdown()
    consumer.server_close()


def test_configuration_changes_live_and_a_bad_change_leaves_the_old(ric, tmp_path):
    riclab("xapp", "deploy", counter(tmp_path, version="1.10", controls="[CpuQuota]"))
    ticks = eventually(ric.reasons)[0][3]
    assert "Did you mean 'label'" in riclab("xapp", "config", "counter", "labl=x", code=2).stderr
    assert "greater than 0" in riclab("xapp", "config", "counter", "label=x", "period_ms=0", code=2).stderr
    shown = json.loads(riclab("xapp", "config", "counter", "label=007", "period_ms=100", "priority=4").stdout)
    assert (shown["label"], shown["priority"], ric.xapp("counter")["version"]) == ("007", 4, "1.10")
    newest, before = eventually(lambda: (last := ric.reasons()[:2])[1][0] == "007" and last)
    assert (newest[1] - before[1], newest[2], newest[3] > ticks) == (100, 1, True)
    assert "x" not in {reason[0] for reason in ric.reasons(limit=1000)}

    riclab("xapp", "shadow", "counter")
    since_ms = eventually(lambda: ric.reasons("shadow"))[-1][1]
    assert ric.reasons()[0][1] < since_ms
    riclab("xapp", "shadow", "counter", "--off")
    eventually(lambda: ric.reasons()[0][1] > since_ms)


def test_an_upgrade_leaves_no_step_to_both_versions_or_to_neither_and_keeps_the_store(ric, tmp_path):
    riclab("xapp", "deploy", counter(tmp_path, config="{label: first, period_ms: 100}"))
    eventually(lambda: ric.reasons()[:1] and ric.reasons()[0][0] == "first")
    riclab("xapp", "deploy", counter(tmp_path, config="{label: second, period_ms: 100}"))
    eventually(lambda: [reason[0] for reason in ric.reasons()[:3]] == ["second"] * 3)
    acted = sorted(
        (reason for reason in ric.reasons(limit=2000) if reason[0] in ("first", "second")), key=lambda r: r[1]
    )
    assert {later[1] - earlier[1] for earlier, later in zip(acted, acted[1:], strict=False)} == {100}  # noqa: RUF007
    assert [reason[0] for reason in acted] == sorted(reason[0] for reason in acted)
    assert (acted[0][2], acted[-1][2]) == (1, 2)
    ric.process("counter.", ric.xapp("counter")["revision"]).kill()
    eventually(lambda: ric.reasons()[0][2] == 3)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (
            "pass\n    import os\n    if 'RICLAB_XAPP_NAME' in os.environ: import missing\n    def rest(self):",
            "'missing'",
        ),
        ("threading.Event().wait()", "hung for over 1 s"),
    ],
    ids=["import", "hang"],
)
def test_a_bad_new_version_never_takes_over(ric, tmp_path, fault, message):
    riclab("xapp", "deploy", counter(tmp_path))
    revision = ric.xapp("counter")["revision"]
    bad = counter(tmp_path, fault, config="{label: bad}", limits="{tick_s: 1}")
    assert message in riclab("xapp", "deploy", bad, code=1).stderr
    after = ric.xapp("counter")
    assert (after["state"], after["revision"], after["restarts"]) == ("running", revision, 0)
    assert "bad" not in {reason[0] for reason in ric.reasons(limit=1000)}


def test_a_frozen_xapp_and_a_flood_do_not_stop_the_others(ric, tmp_path):
    flood = "[self.send(CpuQuota(cells.id, 100)) for _ in range(5000)]"
    riclab("xapp", "deploy", counter(tmp_path, flood), "--name", "flood")
    riclab("xapp", "deploy", counter(tmp_path, limits="{tick_s: 2}", controls="[]"), "--name", "frozen")
    broker, before = ric.process("serve broker"), ric.xapp("a3")
    ric.process("frozen.").suspend()
    frozen = eventually(lambda: (xapp := ric.xapp("frozen"))["restarts"] and xapp["state"] == "running" and xapp)
    assert ("hung" in frozen["last_error"], frozen["dropped"] > 0, frozen["controls"]["applied"]) == (True, True, 0)
    after = ric.xapp("a3")
    assert after["reports"] > before["reports"] + 100
    assert ric.xapp("flood")["controls"]["failed"]["overload"] > 10_000
    assert broker.memory_info().rss < 150 * 2**20


def test_the_loop_outlives_the_smo_which_loses_nothing_and_adopts_its_xapps(ric, tmp_path):
    riclab("xapp", "deploy", counter(tmp_path, config="{label: steady, period_ms: 100}"))
    assert ric.http.put(f"{POLICIES}/kept", json=steering("AVOID", [101])).status_code == 201
    xapp, smo = ric.process("counter."), ric.process("serve smo")
    smo.kill()
    eventually(lambda: ric.xapp("counter").get("state") == "running" and not smo.is_running())
    assert (xapp.is_running(), ric.process("counter.").pid, ric.get(POLICIES)) == (True, xapp.pid, ["kept"])
    eventually(lambda: [reason[0] for reason in ric.reasons()[:30]] == ["steady"] * 30)
    times_ms = sorted(reason[1] for reason in ric.reasons(limit=1000) if reason[0] == "steady")
    assert len(times_ms) == (times_ms[-1] - times_ms[0]) / 100 + 1
    ric.http.delete(f"{POLICIES}/kept")


def test_metrics_and_the_audit_log_say_what_happened(ric, tmp_path):
    for name in ("counter", "rival"):
        riclab("xapp", "deploy", counter(tmp_path), "--name", name)
    entry = eventually(lambda: json.loads(riclab("audit", "--xapp", "rival", "--cell", 101, "--json").stdout))[-1]
    assert (entry["control"], entry["values"], entry["outcome"]) == (
        "CpuQuota",
        {"cell": 101, "quota_pct": 100},
        "conflict",
    )
    assert "xApp 'counter'" in riclab("audit", "--xapp", "rival").stdout
    assert ric.get("/api/audit", xapp="rival", cell=108) == ric.get("/api/audit", xapp="rival", ue=101) == []
    ue = eventually(lambda: ric.get("/api/audit", xapp="a3"))[0]["values"]["ue"]
    assert {entry["values"]["ue"] for entry in ric.get("/api/audit", ue=ue)} == {ue}
    families = text_string_to_metric_families(ric.http.get("/metrics").text)
    rival = {
        s.name.removeprefix("ric_xapp_"): s.value
        for f in families
        for s in f.samples
        if s.labels.get("xapp") == "rival"
    }
    assert rival["conflicts_total"] == rival["outcomes_total"] > 0
    assert 0 < rival["loop_seconds_count"] <= rival["handler_seconds_count"]
    assert {"report_age_seconds", "drops_total", "gaps_total", "restarts_total"} <= set(rival)


def test_the_commands_say_which_state_and_settings_they_leave(ric, tmp_path):
    fussy = "assert self.label != 'bad'"
    assert "its controls are applied" in riclab("xapp", "deploy", counter(tmp_path, fussy)).stdout
    riclab("xapp", "config", "counter", "label=live", "priority=2")
    assert 'label="bad" was rolled back' in riclab("xapp", "config", "counter", "label=bad", code=1).stderr
    assert 'counter, config error: label="bad" was rolled back' in riclab("xapp", "list").stdout
    failed = riclab("xapp", "deploy", counter(tmp_path, "1 / 0"), "--shadow", code=1).stderr
    assert failed.endswith("counter is running, and its controls are applied\n")
    passed = riclab("xapp", "deploy", counter(tmp_path), "--shadow").stdout
    assert 'changed live: label="live", priority=2.' in passed
    assert "counter is running, in shadow" in passed
    riclab("xapp", "stop", "counter")
    shown = json.loads(riclab("xapp", "config", "counter", "period_ms=80").stdout)
    assert (shown["label"], shown["period_ms"], shown["shards"]) == ("live", 80, 1)
    was, now, *_ = riclab("xapp", "deploy", counter(tmp_path), "--reset").stdout.splitlines()
    assert "no longer has" in was
    assert ("priority=2" in was, "priority=0" in now) == (True, True)
    assert (ric.xapp("counter")["config"], ric.xapp("counter")["priority"]) == ({}, 0)


def test_deploy_fails_for_an_xapp_whose_subscription_is_refused(ric, tmp_path):
    (tmp_path / "deaf.py").write_text(COUNTER.format(fault="").replace("measurements=[]", "measurements=['nonsense']"))
    refused = riclab("xapp", "deploy", tmp_path / "deaf.py", code=1)
    assert (refused.stdout, "nonsense" in refused.stderr, ric.xapp("counter")["state"]) == ("", True, "refused")


SLOW = """
import time
from ric.sdk import XApp, on

class Slow(XApp):
    per = "site"

    @on.start
    def load(self):
        first = self.store.setdefault("first", self.group)
        time.sleep(2 if self.group in (first, first + 1) else 0)

    @on.cells(period_ms=100, measurements=[])
    def act(self, cells):
        pass
"""


def test_a_slow_start_is_no_hang_at_first_or_on_trial(ric, tmp_path):
    (tmp_path / "slow.py").write_text(SLOW)
    (tmp_path / "xapp.yaml").write_text("format: 1\nxapp: slow.py\nlimits: {tick_s: 1}")
    for _ in range(2):
        assert "slow is running" in riclab("xapp", "deploy", tmp_path).stdout
        assert (ric.xapp("slow")["restarts"], ric.xapp("slow")["proven"]) == (0, True)


def test_a_data_folder_lasts_until_the_xapp_is_removed(ric, tmp_path):
    def deployed_finds():
        look = "if self.ticks == 1: print('found', len(list(self.data_dir.glob('*.run'))))"
        write = "if self.ticks == 1: (self.data_dir / f'{cells.time_ms}.run').touch()"
        riclab("xapp", "deploy", counter(tmp_path, f"{look}\n        {write}"))
        return int(ric.http.get("/api/xapps/counter/logs").text.partition("found")[2].split()[0])

    assert [deployed_finds(), deployed_finds()] == [0, 1]
    ric.http.delete("/api/xapps/counter")
    assert deployed_finds() == 0


def test_an_attached_xapp_has_a_data_folder_of_its_own(ric, tmp_path, monkeypatch):
    monkeypatch.setenv("RICLAB_HOME", str(tmp_path / "home"))
    with background("xapp", "attach", counter(tmp_path, "(self.data_dir / 'mark').touch()") / "counter.py"):
        eventually((tmp_path / "home" / "data" / "counter" / "mark").exists)


def test_a_slow_start_is_no_hang_in_lockstep(tmp_path):
    (tmp_path / "slow.py").write_text(SLOW)
    with Testbed("campus-base", [f"{tmp_path / 'slow.py'}"], mode="processes", hang_s=1) as bed:
        bed.run(0.2)
        assert bed.now_ms == 200


def test_faults_through_the_lab_act_on_the_real_processes_and_links(ric, tmp_path):
    def happen(event, **keys):
        return ric.http.post("/api/lab/events", json={"event": event, **keys})

    def controls():
        return ric.xapp("counter").get("controls", {"applied": 0, "failed": {}})

    def acts_again():
        before = controls()["applied"]
        eventually(lambda: controls()["applied"] > before)

    riclab("xapp", "deploy", counter(tmp_path, "self.send(CpuQuota(108, 100, reason='fixed 0 0 0'))"))
    refusal = happen("xapp_crashes", xapp="count")
    assert (refusal.is_client_error, "Did you mean 'counter'" in refusal.text) == (True, True)

    happen("node_disconnects", cell=108).raise_for_status()
    eventually(lambda: controls()["failed"].get("node_disconnected"))
    happen("node_reconnects", cell=108).raise_for_status()

    happen("e2_degrades", loss=1).raise_for_status()
    eventually(lambda: ric.xapp("counter")["report_age_s"] > 0.5)
    happen("e2_degrades").raise_for_status()
    acts_again()

    dropped = ric.xapp("counter")["dropped"]
    happen("xapp_stalls", xapp="counter", for_ms=700).raise_for_status()
    eventually(lambda: ric.xapp("counter")["dropped"] > dropped)

    old = ric.process("counter.")
    _, _, starts_before, _ = ric.reasons()[0]  # An attached counter may have left its store.
    happen("xapp_crashes", xapp="counter", down_ms=100).raise_for_status()
    eventually(lambda: starts_before + 1 in [starts for _, _, starts, _ in ric.reasons()])
    assert ric.process("counter.").pid != old.pid

    reports = ric.xapp("a3")["reports"]
    happen("ric_restarts", down_ms=300).raise_for_status()
    eventually(lambda: 0 < ric.xapp("a3")["reports"] < reports)
    acts_again()
