"""The real-time RIC, as local processes."""

import json
import signal
import sys
from contextlib import ExitStack

import httpx
import psutil
import pytest

from e2proto.addresses import Endpoint
from e2proto.broker_client import ask_broker
from e2proto.encryption import Peer
from e2proto.errors import RunError
from e2proto.operator import operator_request
from e2proto.rpc import connect_lab
from e2proto.v1.lab_pb2 import GetTruthRequest
from riclab.deploy.login import Login
from riclab.deploy.secrets import create_secrets, read_secret
from tests.support import STRONGEST, background, eventually, riclab, xapps

pytestmark = pytest.mark.slow
BUNDLED = ["a3", "cpu-forecast", "placement", "power"]
CTRL_C = pytest.mark.skipif(sys.platform == "win32", reason="cannot send one process a Ctrl-C")


def applied(name):
    return xapps().get(name, {}).get("controls", {}).get("applied", 0)


@pytest.fixture
def empty_demo():
    with background("demo", "demo", "--port", 0, "--set", "xapps=[]") as demo:
        assert "#token=" in demo.stdout.readline()
        yield demo


@pytest.mark.parametrize("ending", [pytest.param("ctrl-c", marks=CTRL_C), "killed"])
def test_the_demo_closes_every_loop_and_leaves_no_process_behind(ending):
    with background("demo", "--port", 0) as demo:
        url, _, token = demo.stdout.readline().split()[1].partition("/#token=")
        response = httpx.get(f"{url}/api/networks", headers={"Authorization": f"Bearer {token}"}, trust_env=False)
        assert response.status_code == 200
        eventually(lambda: [name for name, xapp in xapps().items() if xapp["controls"]["applied"]] == BUNDLED)
        children = psutil.Process(demo.pid).children(recursive=True)
        assert len(children) == 3 + len(BUNDLED)
        listening = [c.laddr.ip for child in children for c in child.net_connections() if c.status == "LISTEN"]
        assert {ip.removeprefix("::ffff:") for ip in listening} == {"127.0.0.1"}
        assert any("outage_pct=" in line for line in demo.stdout)
        demo.send_signal(signal.SIGINT) if ending == "ctrl-c" else demo.kill()
        output = demo.stdout.read()
    if ending == "ctrl-c":
        assert (demo.returncode, [child for child in children if child.is_running()]) == (0, [])
        assert "cpu-forecast" in output.partition("restarts")[2]
        assert "Traceback" not in output
        assert "no RIC is known" in riclab("xapp", "list", code=2).stderr
    eventually(lambda: not any(_runs(child) for child in children))


def _runs(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_the_demo_stops_after_its_seconds():
    assert riclab("demo", "--port", 0, "--seconds", 1, "--set", "xapps=[a3]").stdout.splitlines()[-1].startswith("a3 ")


def test_a_users_file_is_deployed_killed_stopped_and_removed(empty_demo, tmp_path):
    (tmp_path / "helper.py").write_text("print('hello from the helper')")
    (tmp_path / "mine.py").write_text("import helper\n" + STRONGEST.read_text())
    assert "strongest is running" in riclab("xapp", "deploy", f"{tmp_path / 'mine.py'},margin_db=1").stdout
    (tmp_path / "mine.py").unlink()  # The SMO has its own copy.
    eventually(lambda: applied("strongest"))
    (process,) = (child for child in psutil.Process(empty_demo.pid).children(True) if "ric.sdk" in child.cmdline())
    process.kill()
    eventually(lambda: (xapp := xapps()["strongest"])["restarts"] == 1 and xapp["state"] == "running")
    before = applied("strongest")
    eventually(lambda: applied("strongest") > before)
    riclab("xapp", "stop", "strongest")
    assert (xapps()["strongest"]["state"], xapps()["strongest"]["config"]) == ("stopped", {"margin_db": 1})
    assert riclab("xapp", "logs", "strongest").stdout.count("hello from the helper") == 2
    assert "running" in riclab("xapp", "start", "strongest").stdout
    assert "is deployed" in riclab("xapp", "attach", STRONGEST, code=2).stderr
    riclab("xapp", "remove", "strongest")
    eventually(lambda: xapps() == {})


@CTRL_C
def test_an_attached_xapp_runs_in_its_own_terminal_and_leaves_at_once(empty_demo):
    with background("xapp", "attach", STRONGEST, "--name", "mine") as attached:
        eventually(lambda: applied("mine"))
        assert [xapp["state"] for xapp in json.loads(riclab("xapp", "list", "--json").stdout)] == ["attached"]
        attached.send_signal(signal.SIGINT)
        assert "Traceback" not in attached.stdout.read()
    eventually(lambda: xapps() == {})


def test_the_lab_pauses_and_goes_on(empty_demo):
    smo = Login.current()
    eventually(lambda: smo.call("GET", "/api/networks").json())
    smo.call("PUT", "/api/lab/speed", json={"speed": 0})
    paused_s = smo.call("GET", "/api/lab").json()["time_s"]
    riclab("xapp", "deploy", "a3")
    assert smo.call("GET", "/api/lab").json()["time_s"] <= paused_s + 0.02
    smo.call("PUT", "/api/lab/speed", json={"speed": 5})
    eventually(lambda: applied("a3"))


def test_any_start_order_works_and_any_restart_heals(tmp_path, monkeypatch):
    create_secrets(tmp_path)
    with ExitStack() as stack:

        def serve(service, *arguments):
            process = stack.enter_context(background("serve", service, "--secrets", tmp_path, *arguments, stderr=None))
            return process, json.loads(process.stdout.readline())

        def controls_are_applied():
            def count():
                status = ask_broker(bus, operator_request(read_secret(tmp_path, "bus")), 10)
                return sum(xapp.outcomes.get("applied", 0) for xapp in status.xapps)

            before = count()
            return eventually(lambda: count() > before + 20)

        def kill(process):
            process.kill()
            process.wait()

        broker, ports = serve("broker", "--e2-port", 0, "--bus-port", 0)
        kill(broker)
        bus = Endpoint("127.0.0.1", ports["bus"])
        same_ports = ["--e2-port", ports["e2"], "--bus-port", ports["bus"]]
        network = ["vran", "--ric", f"127.0.0.1:{ports['e2']}", "--lab-port", 0]
        serve("smo", "--port", 0, "--state", tmp_path / "smo", "--bus", bus, "--xapp", "cpu-forecast")
        emulator, lab = serve("emulator", *network)
        with (
            connect_lab(Peer(Endpoint("127.0.0.1", lab["lab"])), read_secret(tmp_path, "agent"), 10) as intruder,
            pytest.raises(RunError, match="unauthenticated"),
        ):
            intruder.get_truth(GetTruthRequest())
        for _ in range(2):
            kill(broker)
            broker, _ = serve("broker", *same_ports)
            assert controls_are_applied()
        kill(emulator)
        serve("emulator", *network)
        assert controls_are_applied()


def test_when_one_orchestrator_is_killed_the_others_carry_on_and_its_placement_stands():
    with background("demo", "derric", "--port", 0, "--set", "xapps=[]", "--set", "ues.count=50") as demo:
        demo.stdout.readline()
        riclab("xapp", "deploy", "placement,shards=2,period_ms=200")
        eventually(lambda: applied("placement-0") and applied("placement-1"))
        smo, children = Login.current(), psutil.Process(demo.pid).children(recursive=True)
        (process,) = (
            child for child in children if child.environ().get("RICLAB_XAPP_NAME", "").startswith("placement-0.")
        )
        process.suspend()  # Away for as long as the test needs, which a kill and a quick restart would not be.
        reports, since_s = xapps()["placement-1"]["reports"], smo.call("GET", "/api/lab").json()["time_s"]
        kpis = eventually(lambda: (lab := smo.call("GET", "/api/lab").json())["time_s"] > since_s + 2 and lab["kpis"])
        assert kpis["controllers"] > 4
        assert kpis["transport_latency_ms"] < 25
        eventually(lambda: xapps()["placement-1"]["reports"] >= reports + 10)
        process.kill()
        back = eventually(lambda: (xapp := xapps()["placement-0"])["restarts"] and xapp["state"] == "running" and xapp)
        eventually(lambda: xapps()["placement-0"]["reports"] > back["reports"])


def test_local_training_runs_beside_the_real_time_emulator_and_ends_with_it(torch):
    with background("demo", "demo", "--port", 0, "--set", "xapps=['cpu-forecast,learn=true,round_ms=3000']") as demo:
        demo.stdout.readline()
        eventually(lambda: "the mean of 6 of 6" in riclab("xapp", "logs", "cpu-forecast").stdout, seconds=120)
        children = psutil.Process(demo.pid).children(recursive=True)
        (emulator,) = (child for child in children if "emulator" in child.cmdline())
        assert not any("torch" in region.path for region in emulator.memory_maps())
        emulator.kill()
    eventually(lambda: not any(_runs(child) for child in children))
