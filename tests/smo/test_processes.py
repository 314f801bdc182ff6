"""The runtime of local processes: data folders, stopping without a signal, limits and adoption."""

import os
import subprocess
import sys
from contextlib import ExitStack

import psutil
import pytest

from e2proto.addresses import Endpoint
from e2proto.deployed import DEPLOYED_MTIME_S
from ric.smo.runtimes.children import Child
from ric.smo.runtimes.data import DataFolders
from ric.smo.runtimes.driver import InstanceStatus, Launch
from ric.smo.runtimes.processes import Processes
from riclab.deploy.packaging import descriptor
from tests.support import eventually

BUS = Endpoint("127.0.0.1", 0)  # No broker: each program here does its work as it is imported.
WAITS = "\nimport time\nprint('up')\ntime.sleep(60)\n"
APPENDS = "with open('notes.txt', 'a') as notes:\n    notes.write('x')"


@pytest.fixture
def runtime(tmp_path):
    processes = Processes(tmp_path, BUS)
    yield processes
    processes.stop_all()


def start(runtime, name, code, files=None, **fields):
    ups = runtime.logs(name, 100).count("up\n")
    program = descriptor({"main.py": (code + WAITS).encode(), **(files or {})}, entry="main.py:X", **fields)
    runtime.start(Launch(name, program, "token"))
    eventually(lambda: runtime.logs(name, 100).count("up\n") > ups or runtime.list()[name].phase == "ended")
    return runtime.logs(name, 100)


def test_relative_writes_last_through_an_upgrade_and_a_new_smo_until_the_data_is_removed(runtime, tmp_path):
    start(runtime, "log.1", APPENDS)
    start(runtime, "log.2", APPENDS)
    runtime.stop("log.1", forget=True)
    runtime.stop_all()
    heir = Processes(tmp_path, BUS)
    assert list(heir.list()) == ["log.2"]
    start(heir, "log.2", APPENDS)
    heir.stop("log.2", forget=True)
    assert (tmp_path / "_data" / "log" / "notes.txt").read_text() == "xxx"
    heir.remove_data("log")
    heir.remove_data("log")
    assert not list(tmp_path.rglob("notes.txt"))


def test_a_deployed_file_is_read_by_its_relative_path_but_never_replaces_what_the_xapp_wrote(runtime):
    files = {"table/t.txt": b"old", "notes.txt": b"seed "}
    start(runtime, "x.1", APPENDS, files)
    reads = "print(open('table/t.txt').read(), open('notes.txt').read())"
    assert "new seed x" in start(runtime, "x.2", reads, files | {"table/t.txt": b"new"})


def test_a_failed_trials_files_give_way_to_the_old_versions_but_what_was_written_stays(runtime, tmp_path):
    start(runtime, "x.2", APPENDS, {"table/t.txt": b"new", "notes.txt": b"seed "})
    runtime.stop("x.2", forget=True)
    runtime.restore_files("x", descriptor({"table/t.txt": b"old", "notes.txt": b"old"}, entry="main.py:X"))
    assert [(tmp_path / "_data" / "x" / path).read_text() for path in ("table/t.txt", "notes.txt")] == ["old", "seed x"]


@pytest.mark.skipif(os.name == "nt", reason="making a link needs a privilege there")
def test_no_file_is_put_back_through_a_link_that_the_xapp_made(tmp_path):
    outside = tmp_path / "outside" / "t.txt"
    outside.parent.mkdir()
    outside.write_text("not the xApp's")
    os.utime(outside, (DEPLOYED_MTIME_S, DEPLOYED_MTIME_S))
    folders = DataFolders(tmp_path / "data")
    (folders.make("x") / "table").symlink_to(outside.parent)
    folders.restore("x", {"table/t.txt": b"old"})
    assert outside.read_text() == "not the xApp's"


def test_an_xapp_does_not_inherit_the_smos_token(tmp_path, monkeypatch):
    monkeypatch.setenv("RICLAB_TOKEN", "secret")
    runtime = Processes(tmp_path, BUS)
    try:
        assert "token: None" in start(runtime, "x.1", "import os\nprint('token:', os.environ.get('RICLAB_TOKEN'))")
    finally:
        runtime.stop_all()


@pytest.mark.parametrize("then", ["start", "stop", "stop_all"])
def test_the_workers_of_an_xapp_that_has_died_do_not_outlast_it(runtime, then):
    dies = (
        "import os, subprocess, sys\n"
        "print(subprocess.Popen([sys.executable, '-c', 'import time; time.sleep(30)']).pid)\n"
        "os._exit(3)"
    )
    worker = psutil.Process(int(start(runtime, "x.1", dies)))
    if then == "start":
        runtime.start(Launch("x.1", descriptor({"main.py": b""}, entry="main.py:X"), "token"))
    elif then == "stop":
        runtime.stop("x.1", forget=True)
    else:
        runtime.stop_all()
    assert Child(worker, None).exit_code is not None


def test_the_last_error_is_not_what_was_printed_last_and_goes_with_the_next_start(runtime):
    start(runtime, "x.1", "import atexit\natexit.register(print, 'riclab: bye')\nraise ValueError('no luck')")
    status = runtime.list()["x.1"]
    assert (status.exit_code, status.reason.splitlines()[-1]) == (1, "ValueError: no luck")
    start(runtime, "x.1", "print('riclab: all is well')")
    runtime.stop("x.1")
    assert runtime.list()["x.1"] == InstanceStatus("ended", "", 130)


def left_by_0_1(folder, name):
    for path, text in {"files/main.py": "", "files/out/kpm.db": name, "log": ""}.items():
        (folder / name / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / name / path).write_text(text)


@pytest.mark.parametrize("started", ["x.1", "x.2"])
def test_what_an_xapp_wrote_under_0_1_is_where_it_looks_for_it(tmp_path, started):
    left_by_0_1(tmp_path, "x.1")
    runtime = Processes(tmp_path, BUS)
    log = start(runtime, started, "print('found', open('out/kpm.db').read())")
    runtime.stop_all()
    assert "found x.1" in log


def test_files_of_the_same_name_from_two_of_0_1s_instances_are_both_kept(tmp_path):
    for name in ("x.1", "x.2"):
        left_by_0_1(tmp_path, name)
    runtime = Processes(tmp_path, BUS)
    for name in ("x.1", "x.2"):
        runtime.stop(name, forget=True)
    assert sorted(file.read_text() for file in (tmp_path / "_data" / "x").rglob("kpm.db")) == ["x.1", "x.2"]


def test_a_child_has_no_standard_input_and_cleans_up_though_it_gets_no_signal(runtime, monkeypatch):
    monkeypatch.setattr(psutil.Process, "terminate", psutil.Process.kill)  # As on Windows.
    code = "import atexit, sys\natexit.register(print, 'cleaned up')\nprint(repr(sys.stdin.read()))"
    start(runtime, "x.1", code)
    runtime.stop("x.1")
    assert runtime.logs("x.1", 9) == "''\nup\ncleaned up\n"


@pytest.fixture
def launcher(tmp_path, monkeypatch):
    """As in a virtual environment on Windows, Python is the child of the process that was started."""
    if sys.platform != "win32":
        script = tmp_path / "python"
        script.write_text(f'#!/bin/sh\n"{sys.executable}" "$@"\nexit $?\n')
        script.chmod(0o755)
        monkeypatch.setattr(sys, "executable", str(script))


def test_the_memory_limit_counts_the_python_behind_a_launcher(runtime, launcher):
    code = "import os\nprint(os.getpid())\nheld = b'x' * 300_000_000"
    pid = int(start(runtime, "x.1", code, limits={"memory_mb": 200}).split()[0])
    assert [runtime.list()["x.1"].phase for _ in range(2)] == ["running"] * 2  # Listing kills nothing.
    runtime.enforce_limits()
    assert runtime.list()["x.1"].reason == "it passed its limit of 200 MB of memory"
    assert "passed its limit of 200 MB" in runtime.logs("x.1", 1)
    assert has_ended(pid)


def test_a_new_smo_adopts_the_launcher_and_stops_both(runtime, launcher, tmp_path):
    log = start(runtime, "x.1", "import atexit, os\natexit.register(print, 'cleaned up')\nprint(os.getpid())")
    python = psutil.Process(int(log.split()[0]))
    pids = [python.pid, python.ppid()]
    heir = Processes(tmp_path, BUS)
    assert heir.list() == {"x.1": InstanceStatus("running")}
    heir.stop("x.1")
    assert all(map(has_ended, pids))
    assert "cleaned up" in heir.logs("x.1", 1)


@pytest.mark.skipif(sys.platform == "win32", reason="0.1 did not run there")
def test_a_process_of_0_1_which_watches_no_lifeline_is_still_asked_to_stop(tmp_path):
    left_by_0_1(tmp_path, "x.1")
    environment = os.environ | {"RICLAB_XAPP_HOME": str(tmp_path / "x.1"), "RICLAB_XAPP_MEMORY_MB": "0"}
    with ExitStack() as stack:
        command = [sys.executable, "-u", "-c", WAITS, "ric.sdk"]
        old = stack.enter_context(subprocess.Popen(command, env=environment, stdout=subprocess.PIPE))
        stack.callback(old.kill)
        old.stdout.readline()
        Processes(tmp_path, BUS).stop("x.1")
        assert old.wait() == -15


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
