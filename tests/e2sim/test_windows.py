"""What a report's period covers."""

import itertools

import numpy as np
import pytest

from e2sim.agent.face import Window
from e2sim.agent.measurements import MEASUREMENTS, Measurement
from ric.sdk import XApp, on
from riclab import Testbed
from tests.support import traced

EMBB = {"traffic.latency_sensitive_share": 0}


class EachSecond(XApp):
    @on.ues(period_ms=1000, cell_measurements=["cqi_counts", "connected_ues"])
    def keep(self, ues):
        self.ues = ues


def test_a_mean_covers_the_time_that_a_ue_on_a_route_was_there(tmp_path):
    (tmp_path / "routes.csv").write_text("time_s,ue,x_m,y_m\n0,1,300,290\n2,1,301,290\n0.9,2,330,300\n2,2,331,300\n")
    with Testbed("campus-base", [xapp := EachSecond()], settings=EMBB | {"ues.routes": tmp_path / "routes.csv"}) as bed:
        bed.run(seconds=1)
    assert xapp.ues.prbs.tolist() == [8, 8]
    assert xapp.ues.volume_mbit == pytest.approx(xapp.ues.goodput_mbps * [1, 0.12])


def test_a_mean_covers_the_time_that_a_crowd_was_there():
    events = [
        {"at_s": 0.2, "event": "crowd_arrives", "cell": 129, "count": 2},
        {"at_s": 0.5, "event": "crowd_leaves"},
        {"at_s": 0.9, "event": "crowd_arrives", "cell": 129, "count": 3},
    ]
    with Testbed("campus-base", [xapp := EachSecond()], settings=EMBB | {"ues.count": 1, "events": events}) as bed:
        bed.run(seconds=1)
    assert xapp.ues.prbs.tolist() == [8] * 4


def test_the_cqi_distribution_counts_over_the_period(tmp_path):
    with traced(tmp_path, {0: {1: {11: -60}}, 0.82: {1: {11: -126}}}, [xapp := EachSecond()]) as bed:
        bed.run(seconds=1)
    assert xapp.ues.cells.cqi_counts.tolist() == [[10, *[0] * 14, 40]]


def test_a_vector_may_be_a_periods_mean(tmp_path, monkeypatch):
    class Reader(XApp):
        @on.ues(period_ms=100, measurements=["prbs", "pair", "goodput_mbps"])
        def keep(self, ues):
            self.ues = ues

    steps = itertools.count()

    def pair(_):
        step = next(steps)
        return np.array([[step, np.nan if step % 2 else 7]])

    monkeypatch.setitem(MEASUREMENTS["ues"], "pair", Measurement("", Window.PERIOD, "Two numbers.", read=pair))
    with traced(tmp_path, {0: {1: {11: -60}}}, [reader := Reader()], EMBB) as bed:
        bed.step(ms=100)
    assert (reader.ues["pair"].tolist(), reader.ues.prbs.tolist()) == ([[3, 7]], [8])


def test_a_long_period_of_many_ues_is_the_mean_of_its_steps():
    with Testbed("hex", [xapp := EachSecond()], settings={"ues.count": 500}) as bed:
        steps = [(bed.step(), bed.ues.delay_ms, bed.ues.volume_mbit)[1:] for _ in range(50)]
    delays_ms, volumes_mbit = np.transpose(steps, (1, 0, 2))
    is_known = ~np.isnan(delays_ms)
    assert (is_known.any(axis=0) & ~is_known.all(axis=0)).any()
    means_ms = np.ma.masked_invalid(delays_ms).mean(axis=0).filled(np.nan)
    assert xapp.ues.delay_ms == pytest.approx(means_ms, rel=1e-4, nan_ok=True)
    assert xapp.ues.volume_mbit == pytest.approx(volumes_mbit.sum(axis=0), rel=1e-4)
