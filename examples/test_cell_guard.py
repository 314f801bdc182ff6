import subprocess
import sys
import time

import pytest
from cell_guard import guard

import riclab


@pytest.fixture
def ric(tmp_path, monkeypatch):
    monkeypatch.setenv("RICLAB_HOME", str(tmp_path))
    monkeypatch.delenv("RICLAB_TOKEN", raising=False)
    monkeypatch.delenv("RICLAB_URL", raising=False)
    demo = [sys.executable, "-m", "riclab", "demo", "demo", "--port", "0", "--set", "xapps=[a3]"]
    with subprocess.Popen(demo, stdout=subprocess.PIPE) as process:
        process.stdout.readline()  # Its link: it is up.
        try:
            yield riclab.connect("cell-guard")
        finally:
            process.terminate()


def wait_for(condition):
    deadline_s = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline_s
        time.sleep(0.2)


def run_for(ric, seconds):
    until_s = ric.lab().time_s + seconds
    ric.set_speed(3, for_ms=seconds * 1000)
    wait_for(lambda: ric.run().to_s >= until_s - 0.001 and ric.lab().speed == 0)


@pytest.mark.slow
def test_it_gets_ues_off_a_degraded_cell_and_later_lets_them_back(ric):
    wait_for(lambda: ric.xapps()["a3"].proven and ric.runs())
    run_for(ric, 2)
    guard(ric)
    assert ric.policies() == []

    cell = ric.history("cells", last_s=1).sort("connected_ues")["id"][-1]
    ric.inject("cell_degrades", cell=cell, factor=0.005)
    run_for(ric, 6)
    guard(ric)
    run_for(ric, 4)
    assert [(policy.id, policy.enforced) for policy in ric.policies()] == [(f"guard-{cell}", True)]
    put_s = ric.events(event="policy_put")["time_s"].item()
    handovers = ric.history("controls", cell=cell, outcome="applied", from_s=put_s + 1)
    assert cell not in handovers["cell"]
    assert ric.history("controls", outcome="applied").filter(from_cell=cell)["reason"].str.contains("A1").any()

    guard(ric)
    assert len(ric.policies()) == 1
    guard(ric, rest_s=3)
    assert ric.policies() == []
    wait_for(lambda: len(ric.events(event="policy_deleted")))
    assert ric.events(event=["policy_put", "policy_deleted"])["by"].to_list() == ["cell-guard"] * 2
