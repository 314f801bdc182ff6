import numpy as np
import pytest

from ric.sdk import NO_CELL, TriggerTimers, XApp, on
from riclab_xapps.handover.a3 import A3
from tests.ns3_a3 import a3_cases
from tests.support import run, traced


class Requests(XApp):
    """Notes when handovers were asked for: one step before they start."""

    @on.start
    def begin(self):
        self.times_ms, self.before = [], False

    @on.ues(period_ms=20)
    def note(self, ues):
        if ues.in_handover[0] and not self.before:
            self.times_ms.append(self.now_ms - 20)
        self.before = ues.in_handover[0]


def requests_ms(tmp_path, leads_db, a3):
    """When A3 fires for a neighbour with those leads by time. No cell has room, so the UE stays where it is."""
    samples = {ms / 1000: {1: {11: -80, 22: -80 + lead}} for ms, lead in ({0: -30} | leads_db).items()}
    with traced(tmp_path, samples, [a3, seen := Requests()], {"traffic.admission_margin": 1}) as bed:
        bed.run(seconds=2.4)
    return seen.times_ms


def test_a3_fires_when_ns3s_does(reference, tmp_path):
    for case in a3_cases(reference):
        a3 = A3(offset_db=case.offset_db, hysteresis_db=case.hysteresis_db, ttt_ms=case.ttt_ms)
        assert case.first_of_each_stretch(requests_ms(tmp_path, case.leads_db, a3)) == case.fired_ms, case


@pytest.mark.parametrize(
    ("leads_db", "first"), [({100: 3.1}, [740]), ({100: 3.0}, []), ({100: 9, 700: 0, 720: 9}, [1360])]
)
def test_the_lead_must_pass_3_db_for_640_ms_without_a_break(tmp_path, leads_db, first):
    assert requests_ms(tmp_path, leads_db, A3())[:1] == first


def test_each_neighbour_keeps_its_own_timer_when_ranks_change():
    timers, ue, pad = TriggerTimers(), np.array([1]), [NO_CELL] * 6
    timers.update(0, ue, np.array([[11, 22, *pad]]), np.arange(8)[None] < 1)
    timers.update(100, ue, np.array([[22, 11, *pad]]), np.arange(8)[None] < 2)
    assert timers.held_ms()[0, :2].tolist() == [0, 100]


def test_a_ue_leaves_a_cell_that_it_no_longer_hears(tmp_path):
    with traced(tmp_path, {0: {1: {11: -80, 22: -100}}, 0.1: {1: {22: -100}}}, ["a3"]) as bed:
        assert bed.run(seconds=0.8).kpis["handover_attempts"] == 1


def test_a3_asks_once_while_its_control_is_on_the_way():
    failed = run("derric", ["a3,ttt_ms=0", "placement,policy=sosc"], seconds=3).controls["failed"]
    assert not {"in_handover", "already_serving"} & set(failed)


def test_a3_cuts_the_outage_of_fast_ues():
    idle, a3 = (run("campus-high-mobility", xapps, seconds=30).kpis for xapps in ([], ["a3"]))
    assert a3["outage_pct"] < 0.8 * idle["outage_pct"]


def test_a_neighbour_that_is_listed_twice_has_one_timer():
    timers = TriggerTimers()
    for now_ms in (0, 20):
        timers.update(now_ms, np.array([1]), np.array([[22, 22]]), np.array([[True, True]]))
    assert timers.held_ms().tolist() == [[20, 20]]
