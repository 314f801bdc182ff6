"""The commands for a running RIC, through the client."""

import json
from types import SimpleNamespace

import pytest

from riclab.cli import policy, rollout, xapp
from tests.smo.test_history import CAP, Hopper
from tests.system.test_saving import command


@pytest.fixture
def rig(live, monkeypatch):
    rig = live()
    for module in (policy, xapp):
        monkeypatch.setattr(module, "ric", lambda: rig.client)
    monkeypatch.setattr(rollout, "time", SimpleNamespace(monotonic=lambda: rig.now_s, sleep=lambda _: rig.run(0.2)))
    rig.deploy(Hopper, settle_s=1.2)
    return rig


def test_json_output_is_the_apis_own(rig):
    assert json.loads(command("xapp", "list", "--json")) == rig.http.get("/api/xapps").json()
    assert json.loads(command("audit", "--json")) == rig.http.get("/api/audit").json()[::-1] != []
    assert "Handover ue=" in command("audit", "--xapp", "x")


def test_xapps_and_policies_are_managed(rig, tmp_path):
    (tmp_path / "p.yaml").write_text("watts: 1")
    assert command("policy", "put", "..", tmp_path / "p.yaml", "--type", CAP.id) == ".. is created\n"
    assert json.loads(command("xapp", "config", "X", "label=007"))["label"] == "007"
    assert command("policy", "list").split()[-3:] == [CAP.id, "..", "ENFORCED"]
    assert command("xapp", "stop", "x") == "x is stopped\n"
    assert command("xapp", "list").splitlines()[-1].split()[:2] == ["x", "stopped"]
    assert command("policy", "list").split()[-2:] == ["NOT_ENFORCED", "OTHER_REASON"]
    assert command("xapp", "start", "x") == "x is running, and its controls are applied\n"
    assert command("policy", "delete", "..", "--type", CAP.id) == ".. is deleted\n"
    assert command("xapp", "remove", "x") == "x is removed\n"
