"""`a3` works from reports on events. It must do just what the rule does with a report in every period."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ric.sdk import TRAFFIC_STEERING, EventLead, TriggerTimers, XApp, on
from ric.sdk.testing import Harness
from riclab import InputError, Testbed
from riclab_xapps.handover.a3 import A3
from riclab_xapps.handover.steering import DEMAND, MEASUREMENTS, Steering, reserved_prbs, unheard_as_lowest
from tests.support import steering

FAST = {"ues.count": 60, "ues.speed_mps": [20, 30]}
# Controls take several steps to arrive, and cells are full.
FAR = FAST | {"transport.stretch": 60_000, "carrier.prbs": 106}


class PeriodicA3(Steering):
    hysteresis_db: float = 3
    offset_db: float = 0
    ttt_ms: float = 640
    prb_filter: bool = False
    period_ms: float = 20

    @on.start
    def start_timers(self):
        self.timers = TriggerTimers()

    @on.ues("period_ms", MEASUREMENTS + DEMAND, ["free_prbs"])
    def steer(self, ues):
        lead_db = ues.neighbour_rsrp_dbm - unheard_as_lowest(ues.rsrp_dbm)[:, None]
        entered = (lead_db - self.hysteresis_db > self.offset_db) & self.open_to(ues)
        self.timers.update(ues.time_ms, ues.id, ues.neighbour_cell, entered)
        fired = self.timers.held_ms() >= self.ttt_ms
        if self.prb_filter:
            fired &= ues.cells.at(ues.neighbour_cell).free_prbs >= reserved_prbs(ues)[:, None]
        rows = np.flatnonzero(fired.any(axis=1))
        self.hand_over(ues, rows, fired[rows].argmax(axis=1), ["due"])


def story(xapp, network, seed, preference):
    """A policy comes and goes, and a cell fails. Returns each part's digest and controls."""
    with Testbed("campus-high-mobility", [xapp], seed, network) as bed:
        results = [bed.run(0.9)]
        if preference:
            bed.put_policy(TRAFFIC_STEERING, "p", steering(preference, [108, 115]))
        results.append(bed.run(1.1))
        if preference:
            bed.delete_policy(TRAFFIC_STEERING, "p")
        bed.event("cell_fails", cell=101)
        results.append(bed.run(1))
    return [(result.digest, result.controls) for result in results]


@settings(max_examples=25)
@given(
    fields=st.fixed_dictionaries(
        {
            "hysteresis_db": st.sampled_from([0, 1, 3]),
            "offset_db": st.sampled_from([-1.5, 0, 0.7]),
            "ttt_ms": st.sampled_from([0, 40, 100, 320]),
            "prb_filter": st.booleans(),
            "period_ms": st.sampled_from([20, 40, 100]),
        }
    ),
    network=st.sampled_from([FAST, FAR]),
    seed=st.integers(0, 100),
    preference=st.sampled_from([None, "FORBID", "AVOID", "PREFER"]),
)
def test_it_hands_over_exactly_as_with_periodic_reports(fields, network, seed, preference):
    ours = story(A3(**fields), network, seed, preference)
    assert ours == story(PeriodicA3(**fields), network, seed, preference)
    assert sum(controls["applied"] for _, controls in ours) > 5


def test_a_policys_handover_that_fails_after_the_policy_has_gone_starts_the_timers_again():
    fields = {"offset_db": -1.5, "ttt_ms": 320, "period_ms": 100}
    assert story(A3(**fields), FAR, 68, "FORBID") == story(PeriodicA3(**fields), FAR, 68, "FORBID")


def test_it_gets_periodic_reports_only_while_there_is_a_policy():
    def reports_in_a_second():
        before = bed.wiring.operate().xapps[0].reports
        bed.run(1)
        return bed.wiring.operate().xapps[0].reports - before

    with Testbed("campus-base", ["a3"], settings={"ues.speed_mps": 0}) as bed:
        assert reports_in_a_second() == 0
        bed.put_policy(TRAFFIC_STEERING, "p", steering("PREFER", bed.cells.id.tolist()))
        assert reports_in_a_second() == 50 + 5
        bed.delete_policy(TRAFFIC_STEERING, "p")
        assert reports_in_a_second() == 0


@pytest.mark.parametrize("mode", ["inproc", pytest.param("processes", marks=pytest.mark.slow)])
def test_a_field_that_is_set_on_the_object_reaches_the_event(mode):
    a3 = A3(hysteresis_db=30, offset_db=30)
    with Testbed("campus-high-mobility", [a3], mode=mode) as bed:
        assert bed.run(1).controls["sent"] == 0
        a3.hysteresis_db = 0
        a3.offset_db = 0
        assert bed.run(1).controls["applied"] > 0


class Leaders(XApp):
    @on.ues(when=EventLead(hysteresis_db=3, ttt_ms=40), measurements=[])
    def note(self, ues):
        self.seen = (ues.time_ms, ues.id.tolist(), ues.leading_cell.tolist(), ues.lead_db[:, 0].tolist())


def test_a_lead_is_reported_while_it_is_unbroken_and_old_enough():
    harness = Harness(xapp := Leaders())

    def look(second_dbm, in_handover=False):
        xapp.seen = None
        neighbours = {"neighbour_cell": [[2, 3]], "neighbour_rsrp_dbm": [[second_dbm, -85]]}
        harness.ues(id=7, serving_cell=1, rsrp_dbm=-90, in_handover=in_handover, **neighbours)
        return xapp.seen

    assert [look(-80), look(-80), look(-80)] == [None, None, (40, [7], [[2, 3]], [10])]
    assert look(-87) == (60, [7], [[3]], [5])  # Just the hysteresis is no lead.
    assert look(-80) == (80, [7], [[3]], [5])
    assert [look(-80, in_handover=True), look(-80), look(-80)] == [None, None, None]
    assert look(-80)[2] == [[2, 3]]


def test_a_handler_for_policies_needs_a_type_of_policy():
    class Deaf(XApp):
        @on.ues(only_with_policies=True)
        def never(self, ues): ...

    with pytest.raises(InputError, match=r"has no @on\.policy"):
        Harness(Deaf())
