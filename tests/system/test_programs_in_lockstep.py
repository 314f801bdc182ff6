"""xApps that are commands and images."""

import io
import json
import secrets
import shlex
import sys

import psutil
import pytest

from riclab import RunError, Testbed
from riclab.testbed import remote
from tests.support import STRONGEST, background, eventually, read_csv, riclab, run, xapps

pytestmark = pytest.mark.slow
PYTHON = f"command:{shlex.quote(sys.executable)}"
SDK = f"{PYTHON} -m ric.sdk"
SCENARIO = "campus-high-mobility"

# It speaks the bus itself, says no Goodbye, and leaves a child that ignores SIGTERM.
BARE = """\
import json, os, subprocess, sys, zmq
from e2proto.v1 import bus_pb2 as bus

stubborn = "import signal, time; signal.signal(signal.SIGTERM, signal.SIG_IGN); time.sleep(300)"
child = subprocess.Popen([sys.executable, "-c", stubborn])
told = {key: value for key, value in os.environ.items() if key.startswith("RICLAB_")}
print(json.dumps({"pids": [os.getpid(), child.pid], "told": told}))
socket = zmq.Context().socket(zmq.DEALER)
socket.connect("tcp://" + told["RICLAB_BUS"])
hello = bus.Hello(protocol_version=1, name=told["RICLAB_XAPP_NAME"], token=told["RICLAB_XAPP_TOKEN"])
while True:
    if not socket.poll(500):
        socket.send(bus.PeerMessage(hello=hello).SerializeToString())
    elif (heard := bus.BrokerMessage.FromString(socket.recv())).HasField("welcome"):
        epoch = heard.welcome.epoch
    elif heard.HasField("tick"):
        socket.send(bus.PeerMessage(done=bus.Done(epoch=epoch)).SerializeToString())
"""


def describe(folder, **keys):
    folder.mkdir(exist_ok=True)
    (folder / "xapp.yaml").write_text(json.dumps({"format": 1, **keys}))
    return folder


def is_alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_a_command_gives_the_digest_of_its_object_with_its_descriptors_priority_and_fields(tmp_path):
    keys = {"name": "z", "priority": 5, "config": {"margin_db": 1}}
    as_command = describe(tmp_path / "command", xapp=f"{SDK} {shlex.quote(str(STRONGEST))}", **keys)
    as_object = describe(tmp_path / "object", xapp=str(STRONGEST), **keys)

    def result(xapp):
        with Testbed(SCENARIO, [xapp, f"{STRONGEST},margin_db=1"]) as bed:
            bed.run(seconds=0.5)
            bed.event("xapp_crashes", xapp="z", down_ms=100)
            return bed.run(seconds=1.5)

    there = result(as_command)
    here = result(as_object)
    assert (there.digest, there.xapps) == (here.digest, here.xapps)
    assert there.xapps["strongest"]["failed"]["conflict"] > there.xapps["z"]["failed"].get("conflict", 0)


def test_a_command_is_told_what_a_deployed_xapp_is_and_ends_with_its_children(tmp_path, capfd):
    folder = describe(tmp_path / "mine", xapp=f"{PYTHON} bare.py", config={"level": 1})
    (folder / "bare.py").write_text(BARE)
    with Testbed("hex", mode="processes") as bed:
        bed.deploy(folder)
        bed.step()
        bed.configure("bare", level=2)
        assert bed.xapps["bare"].config == {"level": 2}
        assert "bare" in bed.step().xapps
    starts = [json.loads(line) for line in capfd.readouterr().err.splitlines()]
    assert [start["told"]["RICLAB_XAPP_CONFIG"] for start in starts] == ['{"level": 1}', '{"level": 2}']
    assert len({start["told"]["RICLAB_XAPP_DATA"] for start in starts}) == 1
    assert not any(is_alive(pid) for start in starts for pid in start["pids"])


def test_a_command_that_ends_or_says_no_hello_is_named(monkeypatch, capfd):
    with Testbed("hex", mode="processes") as bed, pytest.raises(RunError, match="exit code 3\nno licence"):
        bed.deploy(f"{PYTHON} -c \"print('no licence'); exit(3)\"")
    assert "no licence" not in capfd.readouterr().err
    monkeypatch.setattr(remote, "_HELLO_S", 1)
    with pytest.raises(RunError, match=r"'mute' has said no Hello to the broker within 1 s"):
        Testbed("hex", f'{PYTHON} -c "import time; time.sleep(300)" mute.py', hang_s=1).start()


def test_compare_runs_a_command_in_its_workers(tmp_path):
    arms = ["--arm", STRONGEST, "--arm", f"{SDK} {shlex.quote(str(STRONGEST))}"]
    riclab("compare", SCENARIO, *arms, "--seeds", 1, "--seconds", 1, "--out", tmp_path / "out")
    as_object, as_command = read_csv(tmp_path / "out" / "results.csv")
    assert as_object["digest"] == as_command["digest"]
    assert int(as_command["controls_applied"])


def test_a_demo_starts_deploys_and_attaches_commands():
    command = f"{SDK} {shlex.quote(str(STRONGEST))}"
    with background("demo", SCENARIO, "--port", 0, "--xapp", command) as demo:
        assert any(line.startswith("xApps") for line in demo.stdout)
        assert "running" in riclab("xapp", "deploy", command, "--name", "deployed").stdout
        with background("xapp", "attach", command, "--name", "attached") as attached:
            eventually(
                lambda: {xapp["name"] for xapp in xapps().values() if xapp["reports"]} >= {"attached", "strongest"}
            )
            family = [*psutil.Process(demo.pid).children(True), *psutil.Process(attached.pid).children(True)]
    eventually(lambda: not any(is_alive(process.pid) for process in family))


@pytest.mark.xdist_group("docker")
@pytest.mark.timeout(900)
def test_an_image_beside_a_command_gives_the_digest_of_one_process(docker):
    from riclab.deploy.image import base_image

    fields = "priority=2,hysteresis_db=3,ttt_ms=0"
    tag = f"riclab-test/a3:{secrets.token_hex(4)}"
    dockerfile = f'FROM {base_image(docker)}\nCMD ["python", "-m", "ric.sdk", "riclab_xapps.handover.a3:A3"]'
    docker.images.build(fileobj=io.BytesIO(dockerfile.encode()), tag=tag, forcerm=True)
    try:
        with Testbed(SCENARIO, [f"image:{tag},{fields}", f"{SDK} {shlex.quote(str(STRONGEST))}"]) as bed:
            assert bed.mode == "docker"
            there = bed.run(seconds=2)
    finally:
        docker.images.remove(tag)
    here = run(SCENARIO, [f"a3,{fields}", str(STRONGEST)])
    assert (there.digest, there.xapps) == (here.digest, here.xapps)
    assert there.xapps["a3"]["applied"]
    assert there.xapps["strongest"]["sent"]
