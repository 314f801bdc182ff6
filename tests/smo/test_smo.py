"""The desired state, the reconciler and the API, on the real process runtime."""

import base64
import re
import sqlite3

import pytest
from fastapi.testclient import TestClient

from e2proto.addresses import Endpoint
from e2proto.credentials import peer_token
from e2proto.encryption import Peer
from e2proto.errors import InputError
from ric.smo import api, liaison
from ric.smo.core import Smo
from ric.smo.descriptor import Descriptor
from ric.smo.desired import DesiredState
from ric.smo.reconciler import STABLE_S
from ric.smo.records import instance
from ric.smo.runtimes.processes import Processes
from ric.smo.runtimes.runtime import Runtime
from tests.support import eventually

BUS = Endpoint("127.0.0.1", 0)
WAITS = "import threading\nprint('up')\nthreading.Event().wait()"
CRASHES = "import os\nprint('no luck', flush=True)\nos._exit(1)"


def program(code):
    return Descriptor(entry="main.py:X", files={"main.py": base64.b64encode(code.encode()).decode()})


def at_once(_name, job):
    job()


@pytest.fixture
def processes(tmp_path):
    driver = Processes(tmp_path, BUS)
    yield driver
    driver.stop_all()


@pytest.fixture
def smo(tmp_path, processes, monkeypatch):
    monkeypatch.setattr(liaison, "TIMEOUT_S", 0.001)  # There is no broker here.
    desired = DesiredState(tmp_path / "smo.sqlite", {})
    yield Smo(desired, Runtime(processes, at_once), Peer(BUS), "key")
    desired.close()


@pytest.fixture
def client(smo):
    return TestClient(api.create_app(smo, "secret"), headers={"Authorization": "Bearer secret"})


def key(smo, name):
    return instance(name, smo.desired.xapps.now[name].current)


def is_alive(smo, name):
    return smo.runtime.list()[key(smo, name)].phase == "running"


def test_the_desired_state_outlives_the_smo_and_is_seeded_only_once(tmp_path):
    first = DesiredState(tmp_path / "db", {"a": program("1"), "b": program("2")})
    first.remove("a")
    first.xapps.update("b", running=False)
    first.close()
    assert DesiredState(tmp_path / "db", {"a": program("1")}).xapps.now == first.xapps.now
    assert [(name, d.running) for name, d in first.xapps.now.items()] == [("b", False)]


def test_state_of_a_later_format_is_refused_and_left_alone(tmp_path):
    sqlite3.connect(tmp_path / "db").execute("PRAGMA user_version = 99").connection.close()
    before = (tmp_path / "db").read_bytes()
    with pytest.raises(InputError, match="format version 99"):
        DesiredState(tmp_path / "db", {})
    assert (tmp_path / "db").read_bytes() == before


def test_the_reconciler_starts_stops_replaces_and_removes(smo):
    def after(change):
        change()
        for _ in range(2):  # One pass asks, and the next sees it done.
            smo.reconciler.reconcile(0, None)

    after(lambda: smo.desired.deploy("x", program(WAITS)))
    eventually(lambda: smo.runtime.logs(key(smo, "x"), 9) == "up\n")
    after(lambda: smo.desired.xapps.update("x", running=False))
    assert (is_alive(smo, "x"), smo.runtime.logs(key(smo, "x"), 9)) == (False, "up\n")
    after(lambda: smo.desired.deploy("x", program(WAITS.replace("up", "new"))))
    eventually(lambda: smo.runtime.logs(key(smo, "x"), 9) == "new\n")
    after(lambda: smo.desired.remove("x"))
    assert smo.runtime.list() == smo.reconciler.observed == {}


def test_a_crashing_xapp_backs_off_and_a_stable_one_starts_afresh(smo):
    smo.desired.deploy("x", program(CRASHES))
    now_s, waits = 0, []
    for uptime_s in (0, 0, 0, STABLE_S):
        smo.reconciler.reconcile(now_s, None)
        eventually(lambda: not is_alive(smo, "x"))
        smo.reconciler.reconcile(now_s := now_s + uptime_s, None)
        seen = smo.reconciler.observed[key(smo, "x")]
        waits.append(seen.retry_at_s - now_s)
        smo.reconciler.reconcile(seen.retry_at_s - 0.01, None)
        assert seen.phase == "backing-off"
        now_s = seen.retry_at_s
    assert (waits, seen.restarts, seen.last_error) == ([0.5, 1, 2, 0.5], 3, "exited with 1: no luck")


def test_an_xapp_that_cannot_start_says_why_and_holds_up_no_other(smo, client):
    smo.desired.deploy("a", Descriptor(image="mine"))
    smo.desired.deploy("b", program(WAITS))
    for _ in range(2):
        smo.reconciler.reconcile(0, None)
    a, b = client.get("/api/xapps").json()
    assert (a["state"], b["state"]) == ("backing-off", "starting")
    assert "an image needs" in a["last_error"]


def test_everything_but_the_probe_and_the_page_needs_the_token(client):
    described = client.get("/openapi.json").json()["paths"]
    calls = [(method, re.sub("{.*?}", "x", path)) for path, methods in described.items() for method in methods]
    calls = [call for call in calls if call[1] != "/health"] + [("get", "/openapi.json"), ("get", "/nowhere")]
    assert len(calls) > 10
    for header in ("", "Bearer wrong", "Basic secret", "Bearer"):
        assert {client.request(*call, headers={"Authorization": header}).status_code for call in calls} == {401}
    assert {
        client.get(path, headers={"Authorization": ""}).status_code for path in ("/health", "/", "/static/main.js")
    } == {200}
    assert client.get("/docs").status_code == 404


@pytest.mark.parametrize(
    ("name", "body", "message"),
    [
        ("x", {}, "needs an entry or an image"),
        ("x", {"entry": "a:B", "volumes": ["/"]}, "volumes"),
        ("x", {"entry": "a:B", "limits": {"privileged": True}}, "privileged"),
        ("x", {"entry": "a:B", "files": {"../a.py": ""}}, "inside the xApp's folder"),
        ("x", {"entry": "a:B", "files": {"/a.py": ""}}, "inside the xApp's folder"),
        ("x", {"entry": "a:B", "files": {"a.py": "%"}}, "base64"),
        ("x", {"entry": "a:B", "config": {"a": "x" * 200_000}}, "over the limit"),
        ("X Y", {"entry": "a:B"}, "pattern"),
        ("operator", {"entry": "a:B"}, "is kept"),
    ],
)
def test_a_bad_descriptor_is_refused_and_not_stored(smo, client, name, body, message):
    response = client.put(f"/api/xapps/{name}", json=body)
    assert (response.status_code, smo.desired.xapps.now) == (400, {})
    assert message in response.json()["detail"]


def test_a_credential_is_for_a_name_that_is_not_running(client):
    client.put("/api/xapps/mine", json={"entry": "a:B"})
    assert client.post("/api/credentials/mine").status_code == 409
    assert "Did you mean 'mine'" in client.post("/api/xapps/mien/stop").json()["detail"]
    client.post("/api/xapps/mine/stop")
    assert client.post("/api/credentials/mine").json() == {"token": peer_token("key", "mine"), "bus_public_key": ""}


def test_a_crash_loop_shows_with_its_last_error(smo):
    smo.desired.deploy("x", program(CRASHES))
    for now_s in range(0, 30, 10):
        smo.reconciler.reconcile(now_s, None)
        eventually(lambda: not is_alive(smo, "x"))
        assert smo.xapps()["x"].state != "crash-loop"
        smo.reconciler.reconcile(now_s, None)
    assert (smo.xapps()["x"].state, smo.xapps()["x"].last_error) == ("crash-loop", "exited with 1: no luck")


def test_a_new_smo_adopts_what_is_running(smo, tmp_path):
    smo.desired.deploy("x", program(WAITS))
    smo.reconciler.reconcile(0, None)
    eventually(lambda: smo.runtime.logs(key(smo, "x"), 9) == "up\n")
    adopted = Processes(tmp_path, BUS)
    heir = Smo(smo.desired, Runtime(adopted), Peer(BUS), "key")
    heir.reconciler.reconcile(0, None)
    assert (is_alive(heir, "x"), heir.runtime.logs(key(smo, "x"), 9)) == (True, "up\n")
    adopted.stop_all()
    assert not is_alive(heir, "x")
    eventually(lambda: not is_alive(smo, "x"))  # Its parent can tell only once its last thread has gone.


def test_a_process_past_its_memory_limit_is_killed_and_told_so(smo, processes):
    greedy = program("held = b'x' * 300_000_000\n" + WAITS)
    smo.desired.deploy("x", Descriptor(**greedy.model_dump() | {"limits": {"memory_mb": 200}}))
    eventually(lambda: processes.enforce_limits() or smo.reconciler.reconcile(0, None) or smo.xapps()["x"].last_error)
    assert "passed its limit of 200 MB" in smo.xapps()["x"].last_error
