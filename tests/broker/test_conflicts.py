"""What a control holds against other xApps."""

import pytest

from e2proto.v1 import e2_pb2 as e2
from ric.sdk import Handover, PrbQuota, XApp, on
from tests.broker.bench import Bench
from tests.support import run


class Quota(XApp):
    slice: int

    @on.cells(period_ms=100, measurements=[])
    def set(self, cells):
        self.send(PrbQuota(cells.id, self.slice, max_pct=90))


@pytest.mark.parametrize(("other_slice", "failed"), [(2, {}), (1, {"conflict": 18})])
def test_two_xapps_conflict_only_over_the_same_slice_of_a_cell(other_slice, failed):
    result = run("slicing", [Quota(slice=1), Quota(slice=other_slice)], seconds=0.5)
    quotas_failed = {cause: count for cause, count in result.controls["failed"].items() if cause == "conflict"}
    assert quotas_failed == failed


class Lost(XApp):
    """Sends every UE, in every step, where it cannot go."""

    to_serving: bool = False

    @on.ues(period_ms=20, measurements=["serving_cell", "in_handover"])
    def steer(self, ues):
        ues = ues[~ues.in_handover]
        self.send(Handover(ues.id, ues.serving_cell if self.to_serving else 999))


@pytest.mark.parametrize("lost", [Lost(), Lost(priority=5)], ids=repr)
def test_handovers_to_no_cell_keep_no_ue_from_a3(lost):
    alone = run("campus-high-mobility", ["a3"])
    assert alone.controls["applied"] > 0
    assert run("campus-high-mobility", ["a3", lost]).digest == alone.digest


def test_nor_do_handovers_that_only_the_ues_state_makes_wrong():
    alone = run("campus-high-mobility", ["a3"])
    disturbed = run("campus-high-mobility", ["a3", Lost(priority=5, to_serving=True)])
    assert disturbed.controls["applied"] == alone.controls["applied"]


def test_a_refused_row_leaves_an_earlier_hold_standing():
    bench = Bench()
    bench.network()
    for peer, priority in ((b"first", 1), (b"high", 2), (b"last", 1)):
        bench.hello(peer, priority=priority)
    bench.done(b"first", [7])
    bench.done(b"high", [7, 8])
    bench.done(b"last")
    outcomes = [{"control": 1, "cause": e2.CAUSE_APPLIED}, {"control": 2, "cause": e2.CAUSE_OUT_OF_RANGE}]
    bench.report(20, outcomes=outcomes)
    bench.forwarded()
    bench.done(b"last", [7, 8])
    assert bench.forwarded() == [[8]]
    bench.done(b"first", [7, 8], first=2)
    assert bench.forwarded() == [[7]]
