"""In one process, messages can be late or lost on a virtual clock, by which the broker keeps its leases."""

import pytest

from ric.sdk import XApp, on
from riclab import RunError, Testbed
from riclab_xapps.handover.a3 import A3


def bed_with_a3(**options):
    return Testbed("campus-high-mobility", ["a3"], **options)


def test_slow_links_cost_time_and_change_nothing():
    periodic = ["a3,prb_filter=true"]
    with Testbed("campus-high-mobility", periodic) as quick, Testbed("campus-high-mobility", periodic) as slow:
        wiring = slow.wiring
        a3 = wiring.xapps["a3"]
        for link in (wiring.from_agent, wiring.to_agent, a3.from_broker, a3.to_broker):
            link.delay_s = 1
        expected = quick.run(2)
        result = slow.run(2)
        assert (result.digest, result.controls) == (expected.digest, expected.controls)
        assert result.controls["applied"] > 0
        assert quick.wiring.clock.now_s == 0
        assert wiring.clock.now_s > 100


def test_an_xapp_that_is_not_heard_loses_its_lease():
    with bed_with_a3() as bed:
        bed.wiring.xapps["a3"].to_broker.is_cut = True
        with pytest.raises(RunError, match="'a3' has been silent for 10 s"):
            bed.step()
        assert bed.wiring.clock.now_s == 10.5


def test_a_tick_that_is_late_by_over_hang_s_fails_the_run():
    with bed_with_a3(hang_s=3) as bed:
        bed.wiring.xapps["a3"].from_broker.delay_s = 5
        with pytest.raises(RunError, match="'a3' has hung for 3 s"):
            bed.step()


def test_a_lost_tick_is_found_by_the_xapps_hello():
    with bed_with_a3() as bed:
        bed.wiring.xapps["a3"].from_broker.is_cut = True
        with pytest.raises(RunError, match="'a3' left in the middle of the run"):
            bed.step()


def test_a_cut_e2_link_fails_the_run():
    with bed_with_a3() as bed:
        bed.wiring.from_agent.is_cut = True
        with pytest.raises(RunError, match="lost its connection"):
            bed.step()


def test_an_idle_xapp_keeps_its_lease():
    with bed_with_a3() as bed:
        while bed.wiring.clock.now_s < 60:
            bed.wiring.wait()
        assert bed.run(2).controls["applied"] > 0


def test_an_xapp_may_leave_and_join_where_the_wiring_means_it():
    with bed_with_a3() as bed:
        bed.run(2)
        bed.wiring.stop_xapp("a3")
        bed.run(2)
        assert bed.run(0.5).controls["sent"] == 0
        bed.wiring.start_xapp("a3", A3())
        assert bed.run(2).controls["applied"] > 0


class Seldom(XApp):
    @on.start
    def begin(self):
        self.times_ms = []

    @on.cells(period_ms=500, measurements=[])
    def look(self, _):
        self.times_ms.append(self.now_ms)

    @on.timer(period_ms=310)
    def wake(self):
        self.times_ms.append(self.now_ms)


def test_steps_with_nothing_due_cross_no_link_and_nothing_comes_late():
    with Testbed("campus-base", [xapp := Seldom()]) as bed:
        bed.wiring.from_agent.delay_s = 0.5
        bed.run(seconds=1.1)
        assert xapp.times_ms == [0, 320, 500, 620, 940, 1000]
        assert bed.wiring.operate().networks[0].time_us == 1_100_000
        assert bed.wiring.clock.now_s < 0.5 * 55 / 3
