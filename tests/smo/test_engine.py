"""What riclab asks of Docker, where the answer needs no engine, or one that the tests cannot have."""

import json
from contextlib import ExitStack
from types import SimpleNamespace

import docker
import pytest
from docker.context import ContextAPI

from e2proto.addresses import Endpoint
from e2proto.errors import RunError
from ric.broker.core import Rules
from ric.smo.runtimes.containers import Containers, DataVolume
from ric.smo.runtimes.engine import engine, pull
from riclab.testbed import containers


@pytest.fixture
def contexts(tmp_path, monkeypatch):
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
    for name in ("DOCKER_HOST", "DOCKER_CONTEXT"):
        monkeypatch.delenv(name, raising=False)
    (tmp_path / "config.json").write_text(json.dumps({"currentContext": "rootless"}))
    ContextAPI.create_context("rootless", host=f"unix://{tmp_path}/docker.sock")


def test_the_current_context_chooses_the_engine(contexts, tmp_path, monkeypatch):
    monkeypatch.setattr(docker.client, "APIClient", lambda base_url=None, **_: base_url)
    assert engine().api.endswith(f"{tmp_path}/docker.sock")


def test_an_unknown_context_is_not_taken_for_the_default_engine(contexts, monkeypatch):
    monkeypatch.setenv("DOCKER_CONTEXT", "rootles")
    monkeypatch.setattr(docker.client, "APIClient", lambda **_: None)
    with pytest.raises(RunError, match="DOCKER_CONTEXT is 'rootles'"):
        engine()


def test_an_smo_without_its_socket_says_what_to_set(tmp_path, monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/missing.sock")
    with pytest.raises(RunError, match=r"Set DOCKER_SOCKET.*rootless"):
        Containers.beside_this_one(Endpoint("broker", 4560), tmp_path)


def test_the_mode_docker_refuses_an_engine_on_another_machine(monkeypatch):
    remote = SimpleNamespace(api=SimpleNamespace(base_url="http+docker://ssh"), close=lambda: None)
    monkeypatch.setattr(containers, "engine", lambda: remote)
    with ExitStack() as stack, pytest.raises(RunError, match="needs an engine on this machine"):
        containers.container_ric(None, Rules(), stack)


def test_a_pull_that_fails_midway_keeps_its_cause():
    lines = [{"status": "Pulling from steer"}, {"error": "no matching manifest for linux/arm64"}]
    client = SimpleNamespace(api=SimpleNamespace(pull=lambda *_, **__: iter(lines)))
    with pytest.raises(RunError, match=r"no matching manifest for linux/arm64.*docker pull steer:2"):
        pull(client, "steer:2")


def test_a_container_mounts_its_own_part_of_the_volume_on_old_and_new_engines(tmp_path):
    state = {"Type": "volume", "Name": "lab_state", "Source": "/volumes/lab_state", "Destination": str(tmp_path)}
    data = DataVolume.holding(tmp_path / "data", [{"Type": "bind", "Destination": "/run/docker.sock"}, state])
    new = data.mount("steer", "1.52")
    assert (new["Type"], new["Source"], new["VolumeOptions"]["Subpath"]) == ("volume", "lab_state", "data/steer")
    old = data.mount("steer", "1.41")
    assert (old["Type"], old["Source"]) == ("bind", "/volumes/lab_state/data/steer")
