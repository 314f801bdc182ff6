"""However a command or a service ends, it says why, keeps what it had, and leaves nothing behind."""

import os
import signal
import subprocess
import sys
from contextlib import ExitStack, closing
from pathlib import Path

import psutil
import pytest

from e2proto.errors import InputError, RunError
from ric.smo.desired import DesiredState
from riclab import Testbed
from riclab.deploy.login import Login
from riclab.deploy.secrets import read_secret
from riclab.deploy.services import Services
from tests.support import RICLAB, background, eventually, read_csv

POSIX = pytest.mark.skipif(sys.platform == "win32", reason="needs SIGHUP")
FULL = Path("/dev/full")
HAS_FULL = pytest.mark.skipif(not FULL.exists(), reason="needs /dev/full")


def alive(processes):
    _, left = psutil.wait_procs(processes, timeout=0)
    return [process for process in left if process.status() != psutil.STATUS_ZOMBIE]


def under_run_main(body):
    indented = body.replace("\n", "\n    ")
    return [sys.executable, "-u", "-c", f"from ric.process import run_main\n@run_main\ndef _():\n    {indented}"]


@POSIX
def test_a_second_hangup_does_not_cut_the_clean_up_short():
    hang_up = "signal.raise_signal(signal.SIGHUP)"
    command = under_run_main(f"import signal\ntry: {hang_up}\nfinally: {hang_up}; print('cleaned up')")
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout, done.stderr) == (130, "cleaned up\n", "")


@POSIX
def test_under_nohup_a_hangup_is_still_ignored():
    command = under_run_main("import signal\nsignal.raise_signal(signal.SIGHUP)\nprint('went on')")
    assert subprocess.check_output(["nohup", *command], stdin=subprocess.DEVNULL, text=True) == "went on\n"


@POSIX
@pytest.mark.slow
def test_a_demo_whose_terminal_closes_leaves_no_secret_login_or_process(tmp_path):
    temporary = tmp_path / "tmp"
    temporary.mkdir()
    terminal, inside = os.openpty()
    in_terminal = "import os, sys; os.login_tty(0); os.execv(sys.argv[1], sys.argv[1:])"
    command = [sys.executable, "-c", in_terminal, *RICLAB, "demo", "--port", "0", "--set", "xapps=[]"]
    with ExitStack() as stack:
        demo = stack.enter_context(subprocess.Popen(command, stdin=inside, env=os.environ | {"TMPDIR": str(temporary)}))
        stack.callback(demo.kill)
        os.close(inside)
        with os.fdopen(terminal, "rb") as screen:
            assert any(b"the last second" in line for line in screen)
            children = psutil.Process(demo.pid).children(recursive=True)
            assert list(temporary.rglob("token"))
        assert demo.wait(60) == 0
    assert alive(children) == []
    assert list(temporary.iterdir()) == []
    assert list((tmp_path / "home").iterdir()) == []


STUCK = """
import pathlib, time
from ric.sdk import XApp, on

class Stuck(XApp):
    @on.start
    def wait(self):
        time.sleep(120)
"""


@POSIX
@pytest.mark.slow
@pytest.mark.parametrize("ending", ["hangup", "hangup of the group", "kill"])
def test_compare_leaves_no_worker_and_after_a_hangup_keeps_its_finished_runs(tmp_path, ending):
    (tmp_path / "stuck.py").write_text(STUCK)
    arguments = ["hex", "--arm", "none", "--arm", "stuck.py", "--seeds", 2, "--seconds", 0.1, "--out", "out"]
    with background("compare", *arguments, cwd=tmp_path, start_new_session=True) as compare:
        assert any("Running: 50%" in line for line in compare.stdout)
        workers = psutil.Process(compare.pid).children(recursive=True)
        if ending == "hangup of the group":
            os.killpg(compare.pid, signal.SIGHUP)
        else:
            compare.send_signal(signal.SIGKILL if ending == "kill" else signal.SIGHUP)
        compare.wait(60)
        eventually(lambda: not alive(workers), seconds=20)
        output = compare.stdout.read()
    if ending != "kill":
        assert "Traceback" not in output
        assert {(row["arm"], row["error"]) for row in read_csv(tmp_path / "out" / "results.csv")} == {("none", "")}


def login(name):
    return Login(f"http://{name}", name, f"{name}:1")


@pytest.mark.parametrize(("first_to_end", "survivor"), [("a", "b"), ("b", "a")])
def test_two_demos_ended_in_any_order_give_way_to_a_good_login(first_to_end, survivor):
    login("compose").save()
    with ExitStack() as a, ExitStack() as b:
        a.enter_context(login("a").saved_for_now())
        b.enter_context(login("b").saved_for_now())
        assert Login.current() == login("b")
        {"a": a, "b": b}[first_to_end].close()
        assert Login.current() == login(survivor)
    assert Login.current() == login("compose")


def test_a_demo_that_is_killed_leaves_no_login(tmp_path):
    code = (
        "from riclab.deploy.login import Login\nwith Login('http://b', 'b', 'b:1').saved_for_now(): input('saved\\n')"
    )
    with login("a").saved_for_now():
        with subprocess.Popen([sys.executable, "-c", code], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as demo:
            demo.stdout.readline()
            assert Login.current() == login("b")
            demo.kill()
        assert Login.current() == login("a")
    with pytest.raises(InputError, match="no RIC is known"):
        Login.current()
    assert list((tmp_path / "home").iterdir()) == []


@HAS_FULL
@pytest.mark.parametrize(
    "write",
    [
        f"import pathlib; pathlib.Path('{FULL}').write_text('x')",
        f"import polars; polars.DataFrame({{'a': [1]}}).write_parquet('{FULL}')",
        f"import polars; polars.DataFrame({{'a': [1]}}).write_csv('{FULL}')",
        "import sqlite3; sqlite3.connect('').executescript('PRAGMA max_page_count = 1; CREATE TABLE t (a)')",
    ],
)
def test_a_full_disk_is_one_line_whichever_library_meets_it(write):
    done = subprocess.run(under_run_main(write), capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert done.stderr.startswith("riclab: there is no room left to write")


@HAS_FULL
def test_output_to_a_full_disk_is_one_line():
    with FULL.open("w") as full:
        done = subprocess.run([*RICLAB, "--version"], stdout=full, stderr=subprocess.PIPE, text=True, check=False)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "no room left" in done.stderr


def test_any_other_error_keeps_its_traceback():
    done = subprocess.run(under_run_main("open('')"), capture_output=True, text=True, check=False)
    assert "Traceback" in done.stderr


@pytest.mark.slow
@pytest.mark.timeout(60)  # Half of what it takes to give up on a broker that is only silent.
@pytest.mark.parametrize(("service", "recorded"), [("broker", True), ("broker", False), ("emulator", True)])
def test_a_run_fails_with_the_cause_when_a_service_is_killed(tmp_path, service, recorded):
    with Testbed("hex", ["a3"], mode="processes", out=tmp_path / "run" if recorded else None) as bed:
        bed.step()
        children = psutil.Process().children()
        next(child for child in children if service in child.cmdline()).kill()
        with pytest.raises(RunError, match=f"the {service} ended with exit code"):
            bed.run(seconds=1)


LAST_WORDS = """
from ric.sdk import XApp, on

class LastWords(XApp):
    @on.timer(1000)
    def rest(self):
        pass

    @on.stop
    def leave(self):
        self.store["said"] = "goodbye"
"""


@pytest.mark.slow
def test_what_an_xapp_stores_as_its_smo_stops_is_saved(tmp_path):
    (tmp_path / "last_words.py").write_text(LAST_WORDS)
    with ExitStack() as stack:
        services = Services(stack)
        services.start("broker", "--e2-port", 0, "--bus-port", 0)
        broker = services.address("broker")
        services.start("emulator", "hex", "--ric", broker["e2"], "--lab-port", 0)
        options = ["--state", tmp_path / "smo", "--bus", broker["bus"], "--xapp", tmp_path / "last_words.py"]
        services.start("smo", "--port", 0, *options)
        login = Login(
            url=f"http://{services.address('smo')['smo']}", token=read_secret(services.secrets, "api"), bus=""
        )
        eventually(lambda: "serves the network" in login.call("GET", "/api/xapps/last-words/logs").text)
    with closing(DesiredState(tmp_path / "smo" / "smo.sqlite", {})) as saved:
        assert saved.data.now["last-words"].text == '{"said":"goodbye"}'
