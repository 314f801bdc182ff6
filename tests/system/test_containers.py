"""Compose and `--mode docker`, on a real engine."""

import io
import os
import re
import secrets
import shutil
import socket
import subprocess
import sys
import sysconfig

import pytest

from e2proto.errors import RunError
from riclab import Testbed
from riclab.deploy import image
from riclab.deploy.login import Login
from tests.support import ROOT, STRONGEST, eventually, riclab, run, xapps
from tests.system.stories import fault_story, lifecycle_story
from tests.system.writers import FailsToStop, Keeper, Talker, write_logger

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("docker"), pytest.mark.timeout(900)]
BUNDLED = ["a3", "cpu-forecast", "placement", "power"]


def test_containers_give_the_digest_of_one_process_and_leave_nothing_behind(docker, monkeypatch):
    monkeypatch.setenv("MKL_CBWR", "AUTO")
    ours = [f"{STRONGEST},margin_db=6"]
    with Testbed("demo", ours, mode="docker") as bed:
        there = bed.run(seconds=3)
        containers = docker.containers.list(filters={"name": "riclab-testbed"})
        assert len(containers) == 1 + len(BUNDLED) + len(ours)
        assert sum("MKL_CBWR=AUTO" in each.attrs["Config"]["Env"] for each in containers) == len(containers) - 1
    here = run("demo", ours, seconds=3)
    assert (there.digest, there.kpis, there.controls) == (here.digest, here.kpis, here.controls)
    assert not docker.containers.list(all=True, filters={"name": "riclab-testbed"})
    assert not docker.networks.list(filters={"name": "riclab-testbed"})


@pytest.mark.parametrize("story", [fault_story, lifecycle_story])
def test_containers_go_through_faults_and_upgrades_as_one_process_does(docker, story):
    assert story("docker") == story("inproc")
    assert not docker.volumes.list(filters={"name": "riclab-testbed"})


def test_a_containers_last_error_is_what_it_raised_and_not_what_it_printed(docker):
    with pytest.raises(RunError, match="no luck") as failure:
        run("campus-base", [Talker(), FailsToStop()], seconds=0.1, mode="docker")
    assert "all is well" not in str(failure.value)


def test_the_base_image_is_built_again_only_when_the_package_changes(docker, monkeypatch):
    current, files = image.base_image(docker), image.package_files()
    assert image.base_image(docker) == current
    monkeypatch.setattr(image, "package_files", lambda: files | {"riclab/new.py": b""})
    changed = image.base_image(docker)
    assert changed != current
    monkeypatch.undo()
    assert image.base_image(docker) == current
    assert docker.images.get(image.TAG) == docker.images.get(current)
    docker.images.remove(changed)


@pytest.mark.parametrize("ending", ["kill", "remove"])
def test_a_recorded_run_fails_with_the_cause_when_the_brokers_container_ends(docker, tmp_path, ending):
    with Testbed("hex", [Keeper()], mode="docker", out=tmp_path / "run") as bed:
        bed.step()
        (broker,) = docker.containers.list(filters={"name": "riclab-testbed-.*-broker"})
        if ending == "kill":
            broker.kill()
        else:
            broker.remove(force=True)
        with pytest.raises(RunError, match=r"the broker ended with exit code 137|the broker's container was removed"):
            bed.run(seconds=1)
    assert not docker.containers.list(all=True, filters={"name": "riclab-testbed"})


@pytest.fixture
def compose(docker, monkeypatch):
    project = f"riclab-test-{secrets.token_hex(3)}"
    monkeypatch.setenv("COMPOSE_PROJECT_NAME", project)
    for name in ("RICLAB_PORT", "RICLAB_E2_PORT", "RICLAB_BUS_PORT"):
        monkeypatch.setenv(name, "0")

    def call(*arguments):
        done = subprocess.run(["docker", "compose", *arguments], cwd=ROOT, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    yield call
    call("down", "--volumes")
    for tagged in docker.images.list(f"{project}-*"):
        for tag in (tag for tag in tagged.tags if tag.startswith(project)):
            docker.images.remove(tag, noprune=True)


def test_the_override_file_federates_live(torch, compose, monkeypatch):
    monkeypatch.setenv("COMPOSE_FILE", os.pathsep.join(["docker-compose.yml", "docker-compose.learn.yml"]))
    compose("up", "--detach", "--wait")
    riclab("login")
    eventually(lambda: "the mean of 16 of 16" in riclab("xapp", "logs", "cpu-forecast").stdout, seconds=120)


def acts(name):
    before = xapps()[name]["controls"]["applied"]
    return eventually(lambda: xapps()[name]["controls"]["applied"] > before)


def test_compose_runs_each_xapp_in_a_container_heals_and_leaves_nothing(docker, compose, monkeypatch):
    project = os.environ["COMPOSE_PROJECT_NAME"]
    in_project = {"label": f"com.docker.compose.project={project}"}
    with monkeypatch.context() as patch:
        patch.delenv("RICLAB_PORT")  # A free port is not known in time for a link.
        printed = compose("up", "secrets")
    compose("up", "--detach", "--wait")
    assert re.search(r"#token=\S+", riclab("login").stdout)[0] in printed
    eventually(lambda: [name for name, xapp in xapps().items() if xapp["controls"]["applied"]] == BUNDLED)
    containers = docker.containers.list(filters=in_project)
    assert sorted(c.labels["riclab.xapp"] for c in containers if "riclab.xapp" in c.labels) == BUNDLED
    assert {b["HostIp"] for c in containers for bindings in c.ports.values() for b in bindings or ()} == {"127.0.0.1"}

    (power,) = (c for c in containers if c.labels.get("riclab.xapp") == "power")
    host = power.attrs["HostConfig"]
    assert (host["CapDrop"], host["Privileged"]) == (["ALL"], False)
    assert [mount["Destination"] for mount in power.attrs["Mounts"]] == ["/xapp-data"]
    assert power.exec_run(["ls", "/xapp-data/smo.sqlite", "/xapp-data/../a3"]).output.count(b"No such file") == 2
    assert power.exec_run(["id", "-u"]).output == b"10001\n"
    token = power.exec_run(["printenv", "RICLAB_XAPP_TOKEN"]).output.strip()
    logs = subprocess.run(["docker", "compose", "logs"], cwd=ROOT, capture_output=True, check=False).stdout
    assert b"connected to the RIC" in logs
    assert token not in logs
    assert Login.current().token.encode() not in logs
    power.kill()
    eventually(lambda: (power := xapps()["power"])["restarts"] == 1 and power["state"] == "running")
    assert acts("power")

    riclab("xapp", "remove", "a3")
    riclab("xapp", "deploy", STRONGEST)
    assert acts("strongest")
    assert "connected to the RIC" in riclab("xapp", "logs", "strongest").stdout
    riclab("xapp", "stop", "strongest")

    dockerfile = f'FROM {project}-riclab\nCMD ["python", "-m", "ric.sdk", "riclab_xapps.handover.a3:A3"]'
    docker.images.build(fileobj=io.BytesIO(dockerfile.encode()), tag=f"{project}-mine", forcerm=True)
    riclab("xapp", "deploy", "--image", f"{project}-mine,ttt_ms=0", "--name", "own")
    assert acts("own")
    assert "Did you mean 'ttt_ms'" in riclab("xapp", "deploy", "--image", f"{project}-mine,tt_ms=0", code=1).stderr
    riclab("xapp", "remove", f"{project}-mine")
    with socket.socket() as closed:  # The registry is a port of ours that does not listen, so the pull asks nobody.
        closed.bind(("127.0.0.1", 0))
        absent = f"127.0.0.1:{closed.getsockname()[1]}/{project}"
        docker.api.tag(f"{project}-mine", absent, "old")  # Another tag of this name exists.
        refusal = riclab("xapp", "deploy", "--image", absent, "--name", "absent", code=1).stderr
        docker.images.remove(f"{absent}:old")
    assert re.search("cannot pull it: .*connection refused.*docker login", refusal)
    riclab("xapp", "remove", "absent")

    compose("up", "--detach", "--wait")
    riclab("login")
    states = dict.fromkeys(["cpu-forecast", "own", "placement", "power"], "running") | {"strongest": "stopped"}
    eventually(lambda: {name: xapp["state"] for name, xapp in xapps().items()} == states)

    compose("down")
    assert docker.containers.list(all=True, filters=in_project) == docker.networks.list(filters=in_project) == []


def test_the_stack_acts_again_after_its_image_is_rebuilt_and_the_old_one_removed(docker, compose):
    tag = f"{os.environ['COMPOSE_PROJECT_NAME']}-riclab"

    def build(number):
        subprocess.run(["docker", "build", "--label", f"build={number}", "--tag", tag, ROOT], check=True)
        return docker.images.get(tag).id

    def all_act():
        riclab("login")
        eventually(lambda: [name for name, xapp in xapps().items() if xapp["controls"]["applied"]] == BUNDLED)

    old = build(1)
    compose("up", "--detach", "--wait", "--no-build")
    all_act()
    compose("stop")
    assert build(2) != old
    docker.images.remove(old, force=True, noprune=True)
    assert old not in [each.id for each in docker.images.list(all=True)]
    # Today's Compose keeps the containers when a build changes nothing but the image's id.
    compose("up", "--detach", "--wait", "--no-build", "--no-recreate")
    assert docker.containers.get(compose("ps", "--quiet", "smo").strip()).attrs["Image"] == old
    all_act()


def test_a_containers_files_last_through_an_upgrade_and_down_until_it_is_removed(
    docker, compose, tmp_path, monkeypatch
):
    monkeypatch.setenv("RICLAB_SCENARIO", "hex")
    volumes = set(docker.volumes.list())

    def seen():
        query = "import sqlite3; print(*set(sqlite3.connect('/xapp-data/kpm.sqlite').execute('SELECT * FROM seen')))"
        label = [f"riclab.owner={os.environ['COMPOSE_PROJECT_NAME']}", "riclab.xapp=logger"]
        running = docker.containers.list(filters={"label": label}, ignore_removed=True)
        if len(running) != 1:
            return set()
        return set(re.findall(r"\('(\w+)', '(\w+)'", running[0].exec_run(["python", "-c", query]).output.decode()))

    compose("up", "--detach", "--wait")
    riclab("login")
    riclab("xapp", "deploy", write_logger(tmp_path, "one"), cwd=tmp_path)
    eventually(seen)
    riclab("xapp", "deploy", write_logger(tmp_path, "second"), cwd=tmp_path)
    compose("down")
    compose("up", "--detach", "--wait")
    riclab("login")
    eventually(lambda: xapps()["logger"]["state"] == "running")
    assert seen() == {("one", "one"), ("second", "second")}
    compose("cp", "smo:/state/xapps/_data/logger", str(tmp_path))
    assert (tmp_path / "logger" / "kpm.sqlite").is_file()
    riclab("xapp", "remove", "logger")
    eventually(lambda: "logger" not in compose("exec", "-T", "smo", "ls", "/state/xapps/_data"))
    compose("down", "--volumes")
    assert set(docker.volumes.list()) == volumes


def test_a_variable_chooses_the_images_python(compose, monkeypatch):
    assert 'PYTHON: "3.11"' in compose("config")
    monkeypatch.setenv("RICLAB_PYTHON", "3.12")
    assert 'PYTHON: "3.12"' in compose("config")


def test_the_tutorial_runs_as_written_and_the_scaffolds_dockerfile_builds(docker, compose, tmp_path):
    commands = re.search(r"(?s)```sh\n(.*?)```", (ROOT / "docs" / "tutorial.md").read_text(encoding="utf-8"))[1]
    assert len(commands.splitlines()) <= 10
    clone, venv = tmp_path / "clone", tmp_path / "venv"
    shutil.copytree(
        ROOT, clone, ignore=shutil.ignore_patterns(".venv", ".git", ".*_cache", "node_modules", "__pycache__")
    )
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    # A new environment that borrows this one's libraries and commands, so that installing needs no network.
    (venv / "bin" / "pip").write_text(f'#!/bin/sh\nexec {venv}/bin/python -m pip "$@" --no-build-isolation --no-index')
    (venv / "bin" / "pytest").write_text(f'#!/bin/sh\nexec {venv}/bin/python -m pytest "$@"')
    for name in ("pip", "pytest"):
        (venv / "bin" / name).chmod(0o755)
    (next(venv.glob("lib/*/site-packages")) / "borrowed.pth").write_text(sysconfig.get_path("purelib"))

    def shell(script):
        environment = os.environ | {"PATH": f"{venv / 'bin'}{os.pathsep}{os.environ['PATH']}"}
        done = subprocess.run(
            ["sh", "-ec", script], cwd=clone, env=environment, capture_output=True, text=True, check=False
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    assert re.search(r"steer +running", shell(commands))
    assert acts("steer")
    assert (clone / "first-run" / "report.html").is_file()
    tag = f"{os.environ['COMPOSE_PROJECT_NAME']}-steer"
    assert "1 passed" in shell("pytest steer --riclab-mode docker")
    shell(f"riclab image && docker build --tag {tag} steer && riclab xapp deploy --image {tag} --name steer")
    assert (xapps()["steer"]["image"], acts("steer")) == (tag, True)
