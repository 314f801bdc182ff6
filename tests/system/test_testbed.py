import os
import signal
import sys
import threading

import numpy as np
import psutil
import pytest

from ric.sdk import Handover, XApp, on
from riclab import InputError, RunError, Testbed
from riclab_xapps.handover.a3 import A3
from tests.support import STRONGEST, run


def test_a_run_continues_and_its_kpis_cover_only_its_call():
    whole = run("demo", seconds=2)
    with Testbed("demo") as bed:
        first, second = bed.run(seconds=0.5), bed.run(seconds=1.5)
    assert (second.digest, second.sim_seconds) == (whole.digest, 1.5)
    assert first.kpis["energy_j"] + second.kpis["energy_j"] == pytest.approx(whole.kpis["energy_j"])
    assert first.controls["applied"] + second.controls["applied"] == whole.controls["applied"]
    for controls in (first.controls, second.controls):
        assert controls["sent"] == controls["applied"] + controls["pending"] + sum(controls["failed"].values())


@pytest.mark.slow
@pytest.mark.parametrize("mode", ["inproc", "processes"])
def test_a_test_acts_from_outside_any_xapp(mode):
    with Testbed("hex", settings={"ues.count": 1, "cells.count": 3, "ues.edge_share": 1}, mode=mode) as bed:
        target = bed.ues.neighbour_cell[0, 0]
        bed.send(Handover(ue=bed.ues.id, target_cell=target))
        assert bed.step().controls == {"sent": 1, "applied": 0, "pending": 1, "failed": {}}
        result = bed.run_until(lambda bed: not bed.ues.in_handover[0])
        assert (bed.now_ms, result.sim_seconds, bed.ues.serving_cell[0]) == (140, 0.12, target)
        assert result.controls == {"sent": 1, "applied": 1, "pending": 0, "failed": {}}
        with pytest.raises(TimeoutError, match=r"within 0\.1 simulated seconds"):
            bed.run_until(lambda: False, seconds=0.1)


@pytest.mark.parametrize(
    ("event", "keys"),
    [
        ("cell_fails", {"cell": 108}),
        ("crowd_arrives", {"cell": 108, "count": 5}),
        ("link_slows", {"cell": 108, "extra_ms": 30}),
        ("traffic_surges", {"factor": 3}),
    ],
)
def test_what_is_read_after_an_event_does_not_depend_on_what_was_read_before(event, keys):
    def measurements(bed):
        return [{name: report[name] for name in report.columns} for report in (bed.ues, bed.cells, bed.slices)]

    with Testbed("slicing") as watched, Testbed("slicing") as unwatched:
        measurements(watched)
        for bed in (watched, unwatched):
            bed.event(event, **keys)
        np.testing.assert_equal(measurements(watched), measurements(unwatched))
        assert watched.cells.on_air.all() == (event != "cell_fails")
        assert watched.step().digest == unwatched.step().digest


def test_a_chosen_xapp_replaces_the_scenarios_of_its_name():
    bed = Testbed("derric", ["a3,ttt_ms=100", f"{STRONGEST}", f"{STRONGEST}:Strongest,priority=2"])
    assert sorted(bed.xapps) == ["a3", "placement", "power", "strongest", "strongest-2"]
    assert (bed.xapps["a3"].ttt_ms, bed.xapps["strongest-2"].priority) == (100, 2)


class Gambler(XApp):
    """Its controls depend on its random numbers, its configuration and a peer's messages."""

    share: float = 0

    @on.ues(period_ms=200)
    def propose(self, ues):
        chosen = ues[self.rng.random(len(ues)) < self.share]
        self.publish("moves", [chosen.id, chosen.neighbour_cell[:, 0]])

    @on.message("moves")
    def carry_out(self, message):
        self.send(Handover(*message.data))


@pytest.mark.slow
def test_processes_give_the_digest_of_one_process_and_leave_nothing_behind():
    before = psutil.Process().children(recursive=True)
    here, there = (run("demo", [Gambler(share=0.1), Gambler()], 3, mode=mode) for mode in ("inproc", "processes"))
    assert (there.digest, there.kpis, there.controls) == (here.digest, here.kpis, here.controls)
    assert here.digest != run("demo", seconds=3).digest
    assert psutil.Process().children(recursive=True) == before


@pytest.mark.slow
def test_two_testbeds_run_side_by_side():
    with Testbed("campus-base", ["a3"], mode="processes") as a, Testbed("campus-base", ["a3"], mode="processes") as b:
        assert [a.step(ms=900).digest, a.step().digest] == [b.step(ms=900).digest, b.step().digest]


class Misbehaving(XApp):
    how: str

    @on.timer(period_ms=40)
    def misbehave(self):
        print("about to", self.how)
        if self.how == "hang":
            threading.Event().wait()
        if self.how == "die":
            os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))
        raise ValueError("on purpose")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("how", "message"),
    [
        ("raise", r"(?s)'misbehaving' raised at 40 ms.*in misbehave.*ValueError: on purpose"),
        ("hang", r"(?s)'misbehaving' has hung for 3 s.*in misbehave"),
        ("die", r"'misbehaving' has (hung|been silent)"),
    ],
)
def test_a_process_that_misbehaves_fails_the_run_by_name(how, message, capsys):
    bed = Testbed("campus-base", [Misbehaving(how=how)], mode="processes", hang_s=3)
    with pytest.raises(RunError, match=message), bed:
        bed.run(seconds=1)
    assert f"about to {how}" in capsys.readouterr().err


def test_an_xapp_that_cannot_be_built_again_says_why(monkeypatch):
    class Local(A3): ...

    with pytest.raises(InputError, match="defined inside a function"):
        run("campus-base", [Local()], mode="processes")
    monkeypatch.setitem(sys.modules, "notebook", type(sys)("notebook"))
    with pytest.raises(InputError, match="in no file"):
        run("campus-base", [type("InACell", (A3,), {"__module__": "notebook"})()], mode="processes")
