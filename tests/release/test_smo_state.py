"""Today's SMO, started on the state that 0.1's left, and given a descriptor that was written for 0.1."""

import json

import pytest

from e2proto import TRAFFIC_STEERING
from riclab.deploy.login import Login
from tests.support import eventually, riclab, steering, xapps

pytestmark = pytest.mark.slow
STOPPED = ["cpu-forecast", "ddqn", "heuristic", "lookahead", "placement"]
FIRST_STORED = {"label": "007", "values": [0.5, None]}


def get(path, **params):
    return Login.current().call("GET", path, params=params).json()


def controls(xapp, outcome="applied"):
    """Its latest, newest first."""
    return [entry for entry in get("/api/audit", xapp=xapp) if entry["outcome"] == outcome]


def test_the_stored_xapps_run_with_their_fields_files_store_and_policies(ric):
    ric("smo")
    quota = eventually(lambda: [sent for sent in controls("counter") if sent["values"]["quota_pct"] == 85])[0]
    assert json.loads(quota["reason"]) == ["changed", "grüß dich", 2, FIRST_STORED]
    eventually(lambda: [sent for sent in controls("a3") if "A1" in sent["reason"]])
    eventually(lambda: xapps()["power"]["reports"])

    listed = xapps()
    states = {name: xapp["state"] for name, xapp in listed.items()}
    assert states == dict.fromkeys(["a3", "counter", "power"], "running") | dict.fromkeys(STOPPED, "stopped")
    assert [name for name, xapp in listed.items() if xapp["shadow"]] == ["power"]
    assert (listed["a3"]["config"]["ttt_ms"], listed["power"]["config"]["policy"]) == (320, "max")
    assert (listed["counter"]["version"], listed["counter"]["priority"]) == ("1.10", 3)

    policies = {"Quota_1.0.0/policies/night": {"pct": 85}}
    policies[f"{TRAFFIC_STEERING}/policies/not 129"] = steering("FORBID", [129])
    for path, body in policies.items():
        assert get(f"/A1-P/v2/policytypes/{path}") == body
        eventually(lambda path=path: get(f"/A1-P/v2/policytypes/{path}/status") == {"enforceStatus": "ENFORCED"})

    for name in STOPPED:
        Login.current().call("POST", f"/api/xapps/{name}/start")
        eventually(lambda name=name: xapps()[name]["reports"])
        Login.current().call("POST", f"/api/xapps/{name}/stop")


def test_a_descriptor_deploys(ric):
    ric("new-state")
    riclab("xapp", "deploy", "counter")
    quota = eventually(lambda: controls("counter"))[0]
    assert json.loads(quota["reason"]) == ["007", "grüß dich", 1, FIRST_STORED]
    assert (xapps()["counter"]["version"], xapps()["counter"]["priority"]) == ("1.10", 3)
