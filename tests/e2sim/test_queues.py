"""A session's downlink queue: its wait, its backlog and its drops."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ric.sdk import XApp, on
from riclab import Testbed
from tests.support import traced

STEADY = {"traffic.model": "sessions", "traffic.drift": 0, "traffic.idle_s": 0, "traffic.downlink_mbps": 20}
BUFFER_MBIT = 10
ONE_UE = {0: {1: {11: -60}}}


class Meter(XApp):
    """Adds up what was offered, delivered and dropped in each step."""

    @on.start
    def begin(self):
        self.offered = self.delivered = self.dropped = 0

    @on.ues(period_ms=20)
    def count(self, ues):
        self.offered += ues.demand_mbps.astype(float) * 0.02
        self.delivered += ues.volume_mbit.astype(float)
        self.dropped += ues.dropped_mbit.astype(float)


def serve_at(bed, mbps):
    """Degrades the only cell until its whole carrier gives that much."""
    bed.event("cell_degrades", cell=11, factor=mbps / 361.5)


def test_the_wait_grows_as_service_falls(tmp_path):
    waits_ms = []
    for mbps in (17, 2.7, 0):
        with traced(tmp_path, ONE_UE, settings=STEADY, seconds=20) as bed:
            serve_at(bed, mbps)
            bed.run(seconds=20)
            assert bed.ues.goodput_mbps[0] == pytest.approx(mbps, rel=0.02)
            waits_ms.append(bed.ues.delay_ms[0])
    assert waits_ms == pytest.approx([1000 * BUFFER_MBIT / 17, 1000 * BUFFER_MBIT / 2.7, 20_000], rel=0.02)


@pytest.mark.parametrize(("before", "after"), [(1, 0), (1, 0.05), (4, 0)])
def test_a_backlog_drains_when_the_demand_falls(tmp_path, before, after):
    with traced(tmp_path, ONE_UE, [meter := Meter()], STEADY) as bed:
        bed.event("traffic_surges", factor=before)
        serve_at(bed, 0)
        bed.run(seconds=1)
        bed.event("traffic_surges", factor=after)
        bed.run(seconds=1)
        delivered_before = meter.delivered[0]
        bed.event("cell_returns", cell=11)
        bed.run(seconds=1)
    assert meter.delivered[0] - delivered_before == pytest.approx(before * BUFFER_MBIT + 20 * after, rel=0.01)


def test_drops_are_reported_for_the_ue_its_cell_and_its_slice(tmp_path):
    with traced(tmp_path, ONE_UE, settings=STEADY) as bed:
        serve_at(bed, 0)
        bed.step(ms=480)
        assert bed.ues.dropped_mbit[0] == 0
        bed.step(ms=100)
        dropped = [report.dropped_mbit[0] for report in (bed.ues, bed.cells, bed.slices)]
    assert dropped == pytest.approx([20 * 0.02] * 3)


@settings(max_examples=8)
@given(seed=st.integers(0, 2**32), factors=st.lists(st.sampled_from([0, 0.3, 1, 6]), min_size=3, max_size=3))
def test_all_that_is_offered_is_delivered_or_dropped(seed, factors):
    changes = {"cells.count": 1, "cells.spacing_m": 40, "ues.count": 8, "traffic.downlink_mbps": 40}
    with Testbed("hex", [meter := Meter()], seed, changes) as bed:
        for factor in factors:
            bed.event("traffic_surges", factor=factor)
            bed.step(ms=600)
        bed.event("traffic_surges", factor=0)
        bed.run_until(lambda: np.isnan(bed.ues.delay_ms).all())
    assert meter.delivered + meter.dropped == pytest.approx(meter.offered, rel=1e-4)
