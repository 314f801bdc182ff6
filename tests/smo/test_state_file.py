"""The state file when it is shared, damaged, old, or on a full disk."""

import json
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager

import pytest

from e2proto.errors import InputError
from ric.sdk import on
from ric.smo.descriptor import Descriptor
from ric.smo.desired import DesiredState
from ric.smo.records import StoredPolicy
from tests.smo.workers import Worker


@pytest.fixture
def path(tmp_path):
    with closing(DesiredState(tmp_path / "db", {"a": Descriptor(entry="a:A"), "b": Descriptor(entry="b:B")})) as state:
        state.policies.put("t/p", StoredPolicy(body="{}"))
    return tmp_path / "db"


def execute(path, script):
    with closing(sqlite3.connect(path)) as db:
        db.executescript(script)


def test_a_second_smo_is_refused_until_the_first_is_gone(path):
    holder = (
        "import sys, pathlib, ric.smo.desired as d; s = d.DesiredState(pathlib.Path(sys.argv[1]), {}); print(); input()"
    )
    with subprocess.Popen(
        [sys.executable, "-uc", holder, path], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as first:
        first.stdout.readline()
        with pytest.raises(InputError, match="another SMO is using"):
            DesiredState(path, {})
        first.kill()
    with closing(DesiredState(path, {})) as state:
        assert list(state.xapps.now) == ["a", "b"]


@pytest.mark.parametrize("size", [0, 1, 50, 4096, 6000])
def test_a_file_that_is_cut_is_refused_and_left_alone(path, size):
    path.write_bytes(cut := path.read_bytes()[:size])
    with pytest.raises(InputError, match=r"is damaged.*Put back a copy"):
        DesiredState(path, {"c": Descriptor(entry="c:C")})
    assert path.read_bytes() == cut


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize(
    ("key", "text"),
    [("a", "'{\"current\": {'"), ("a", "CAST(x'ff' AS TEXT)"), ("a", "NULL"), ("t/p", '\'{"body": "{"}\'')],
)
def test_a_damaged_record_is_named_with_a_cure_that_keeps_the_rest(path, version, key, text):
    execute(path, f"UPDATE records SET json = {text} WHERE key = '{key}'; PRAGMA user_version = {version}")
    before = path.read_bytes()
    with pytest.raises(InputError, match=f"'{key}' in .* is damaged") as refusal:
        DesiredState(path, {})
    assert path.read_bytes() == before
    execute(path, str(refusal.value).partition("sqlite3: ")[2])
    with closing(DesiredState(path, {})) as state:
        assert {*state.xapps.now, *state.policies.now} == {"a", "b", "t/p"} - {key}


def test_format_1_keeps_its_trial_and_its_settings(path):
    descriptor = {"entry": "a:A", "config": {"gain": 2, "file": "data/f"}, "files": {"data/f": ""}, "priority": 3}
    record = {
        "current": {"descriptor": descriptor, "revision": "old"},
        "candidate": {"descriptor": {"entry": "a:New"}, "revision": "new"},
        "shadow": True,
    }
    execute(path, f"UPDATE records SET json = '{json.dumps(record)}' WHERE key = 'a'; PRAGMA user_version = 1")
    DesiredState(path, {}).close()
    with closing(sqlite3.connect(path)) as db:
        assert db.execute("PRAGMA user_version").fetchone() == (2,)
    with closing(DesiredState(path, {})) as state:
        assert (state.xapps.now["a"].shadow, state.xapps.now["a"].current.descriptor) == (
            True,
            Descriptor(**descriptor),
        )
        assert state.trials.now["new"].releases["a"].descriptor.entry == "a:New"
        assert state.deploy("a", Descriptor(entry="a:Newer")).kept == {"a": {"gain": 2, "priority": 3}}


@contextmanager
def full_disk():
    """No file can be written, which Python makes an error rather than a signal."""
    resource = pytest.importorskip("resource", reason="needs POSIX")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


class Clock(Worker):
    @on.timer(period_ms=200)
    def note(self):
        self.store["now_ms"] = self.now_ms


def test_a_full_disk_ends_nothing_and_stores_are_saved_once_there_is_room(rig):
    rig.deploy(Clock)
    saved = rig.saved_store()
    with full_disk():
        rig.run(2)
        answers = [rig.configure(label="b"), rig.http.delete("/api/xapps/x"), rig.http.post("/api/xapps/x/stop")]
        acting, view, unchanged = rig.acting(), rig.view(), rig.saved_store()
    assert {(answer.status_code, "make room" in answer.json()["detail"]) for answer in answers} == {(507, True)}
    assert (acting, view.state, view.restarts, unchanged) == (["a"], "running", 0, saved)
    assert "its store is not saved yet" in view.last_error
    rig.paused = True
    rig.run(0.2)
    assert (rig.saved_store()["now_ms"] > saved["now_ms"] + 2000, rig.view().last_error) == (True, "")


@pytest.mark.parametrize(("fault", "label"), [("", "b"), ("crash", "a")])
def test_a_trials_verdict_waits_for_room(rig, fault, label):
    rig.deploy(Worker)
    rig.deploy(Worker, settle_s=0, label="b", fault=fault)
    with full_disk():
        rig.run(5)
        acting = rig.acting()
    rig.run(2)
    assert (acting, rig.acting(), rig.view().state) == (["a"], [label], "running")
