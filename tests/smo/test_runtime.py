"""Slow starts, slow stops, hangs and draining: on real threads without a sleep, and on the rig's clock."""

import threading
from contextlib import suppress

import pytest

from e2proto.errors import RunError
from e2proto.v1 import bus_pb2 as bus
from ric.smo.descriptor import Descriptor
from ric.smo.reconciler import DRAIN_S, MAX_BACKOFF_S, RECONNECT_S
from ric.smo.runtimes.driver import InstanceStatus, Launch
from ric.smo.runtimes.runtime import Runtime
from tests.smo.rig import STEP_S
from tests.smo.workers import Worker
from tests.support import eventually

RUNNING = InstanceStatus("running")


class Gated:
    """A driver whose calls for the instance `slow` wait until the test lets them go on."""

    def __init__(self):
        self.gate = threading.Semaphore(0)
        self.statuses = {}
        self.failure = ""

    def start(self, launch):
        self._pass_gate(launch.name)
        self.statuses[launch.name] = RUNNING

    def stop(self, name, *, forget=False):
        self._pass_gate(name)
        self.statuses[name] = InstanceStatus("ended", exit_code=130)

    def list(self):
        return self.statuses.copy()

    def _pass_gate(self, name):
        if name == "slow":
            assert self.gate.acquire(timeout=60)
        if self.failure:
            raise RunError(self.failure)


def launch(name):
    return Launch(name, Descriptor(entry="a:B"), "token")


def test_a_call_that_waits_holds_up_no_other_instance():
    driver = Gated()
    runtime = Runtime(driver)
    runtime.start(launch("slow"))
    runtime.start(launch("quick"))
    eventually(lambda: runtime.list()["quick"] == RUNNING)
    assert runtime.list()["slow"].phase == "pending"
    driver.gate.release()
    runtime.wait()
    runtime.stop("slow")
    runtime.stop("quick")
    eventually(lambda: runtime.list()["quick"].phase == "ended")
    assert runtime.list()["slow"].phase == "stopping"
    driver.gate.release()
    runtime.wait()
    assert runtime.list()["slow"].exit_code == 130


def test_a_failed_start_is_listed_with_its_reason_until_it_is_forgotten():
    driver = Gated()
    driver.failure = "no such image"
    runtime = Runtime(driver)
    runtime.start(launch("x"))
    runtime.wait()
    assert runtime.list() == {"x": InstanceStatus("ended", "no such image", exit_code=None)}
    runtime.forget("x")
    runtime.wait()
    assert runtime.list() == {}


def test_a_failed_stop_is_told_and_tried_again():
    driver = Gated()
    runtime = Runtime(driver, spawn=lambda _, job: job())
    runtime.start(launch("x"))
    driver.failure = "the engine is down"
    runtime.stop("x")
    with pytest.raises(RunError, match="the engine is down"):
        runtime.stop("x")
    driver.failure = ""
    with suppress(RunError):
        runtime.stop("x")
    assert runtime.list()["x"].phase == "ended"


def seconds_until_it_acts_after_a_kill(rig):
    rig.kill()
    killed_at_s = rig.now_s
    while "a" not in rig.acting():
        assert rig.now_s - killed_at_s < 60
    return rig.now_s - killed_at_s


def test_a_start_of_ten_seconds_is_pending_and_delays_no_restart(rig):
    rig.deploy(Worker)
    rig.driver_takes_s["slow"] = 10
    rig.deploy(Worker, "slow", settle_s=1, label="slow")
    assert seconds_until_it_acts_after_a_kill(rig) < 2
    assert (rig.view("slow").state, rig.view("slow").pending_reason) == ("pending", "it is being started")
    rig.run(10)
    assert (rig.acting(), rig.view("slow").pending_reason, rig.view("slow").restarts) == (["a", "slow"], "", 0)


def test_a_stop_of_ten_seconds_delays_no_restart_and_the_data_outlasts_it(rig):
    rig.deploy(Worker)
    rig.deploy(Worker, "slow", label="slow")
    rig.driver_takes_s["slow"] = 10
    rig.http.delete("/api/xapps/slow")
    rig.run(1)
    assert seconds_until_it_acts_after_a_kill(rig) < 2
    assert (rig.view("slow").state, rig.data_removed) == ("stopping", [])
    rig.run(20)
    assert (rig.states(), rig.data_removed) == ({"x": "running"}, ["slow"])


def test_a_start_during_a_slow_stop_is_no_failure(rig):
    rig.deploy(Worker)
    rig.driver_takes_s["x"] = 2
    rig.http.post("/api/xapps/x/stop")
    rig.run(1)
    rig.http.post("/api/xapps/x/start")
    rig.run(6)
    assert (rig.acting(), rig.view().restarts, rig.view().last_error) == (["a"], 0, "")


def test_an_xapp_that_is_removed_while_pending_is_not_left_running(rig):
    rig.driver_takes_s["x"] = 3
    rig.deploy(Worker, settle_s=1)
    rig.http.delete("/api/xapps/x")
    rig.run(12)
    assert (rig.states(), rig.processes, rig.applied) == ({}, {}, [])


def test_the_old_version_acts_while_the_new_one_is_pending(rig):
    rig.deploy(Worker)
    rig.driver_takes_s["x"] = 10
    rig.deploy(Worker, label="b")
    assert (rig.view().state, rig.view().pending_reason, rig.acting()) == ("upgrading", "it is being started", ["a"])
    rig.run(10)
    assert rig.acting() == ["b"]


def test_a_hung_xapp_is_started_again_and_the_others_miss_no_step(rig):
    rig.deploy(Worker)
    rig.deploy(Worker, "frozen", label="frozen")
    (key,) = (key for key in rig.processes if key.startswith("frozen"))
    rig.stuck[key] = False
    steps = [rig.acting() for _ in range(60)]
    assert all("a" in step for step in steps)
    assert (steps[25], steps[-1]) == (["a"], ["a", "frozen"])
    assert (rig.view("frozen").restarts, rig.view("frozen").last_error) == (1, "hung for over 10 s in one tick")
    assert (rig.view().dropped, rig.view().gaps) == (0, 0)


@pytest.mark.parametrize(("fault", "error"), [("crash", "no luck"), ("hang", "hung for over 10 s")])
def test_a_bad_new_version_never_acts_and_the_old_one_gets_its_files_back(rig, fault, error):
    rig.deploy(Worker, label="a")
    rig.deploy(Worker, settle_s=0, label="b", fault=fault)
    assert [rig.acting() for _ in range(80)] == [["a"]] * 80
    assert error in rig.view().upgrade_error
    assert (rig.restored, len(rig.processes)) == ([("x", "a")], 1)


def test_a_stopped_xapp_hears_its_last_outcomes_first(rig):
    rig.deploy(Worker)
    rig.http.post("/api/xapps/x/stop")
    rig.run(1)
    controls = rig.view().controls
    assert (rig.view().state, controls.applied, controls.failed.keys() - {"shadow"}) == (
        "stopped",
        len(rig.applied),
        set(),
    )


def test_an_xapp_that_is_stuck_in_a_tick_gets_only_so_long_to_drain(rig):
    rig.deploy(Worker)
    rig.stuck[next(iter(rig.processes))] = False
    rig.run(STEP_S)
    rig.http.post("/api/xapps/x/stop")
    rig.run(DRAIN_S)
    assert (rig.view().state, len(rig.processes)) == ("stopping", 1)
    rig.run(1)
    assert (rig.view().state, rig.processes) == ("stopped", {})


def test_a_process_that_the_broker_has_lost_is_started_again(rig, monkeypatch):
    rig.deploy(Worker, settle_s=1)
    monkeypatch.setattr(rig, "_send", lambda *_, **__: None)
    rig.broker.from_peer(*rig._routing_ids.values(), bus.PeerMessage(goodbye={}).SerializeToString(), rig.now_s)
    rig.run(RECONNECT_S - 1)
    assert rig.view().last_error == ""
    rig.run(2.4)
    assert (rig.view().last_error, rig.view().restarts) == ("it stopped answering the broker", 1)


def test_the_wait_between_starts_stops_growing(rig):
    rig.deploy(Worker, settle_s=1)
    rig.kill()
    (seen,) = rig.smo.reconciler.observed.values()
    seen.failures = 20
    rig.run(STEP_S)
    rig.now_s += MAX_BACKOFF_S - 1
    rig.run(STEP_S)
    assert rig.view().restarts == 0
    rig.run(1)
    assert rig.view().restarts == 1


def test_the_session_of_a_killed_process_does_not_pass_for_its_successors(rig, monkeypatch):
    rig.deploy(Worker, settle_s=1)
    rig.kill()
    monkeypatch.setattr(rig, "_send", lambda *_, **__: None)  # The next one is slow to connect.
    rig.run(2)
    assert (rig.view().restarts, rig.view().state, rig.view().proven) == (1, "starting", False)
