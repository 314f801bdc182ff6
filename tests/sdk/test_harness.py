"""Harness: unit tests of handlers, with no network."""

import gc
import traceback

import numpy as np
import pytest

from e2sim.agent.measurements import MEASUREMENTS
from ric.sdk import NO_CELL, TRAFFIC_STEERING, CellSleep, Handover, InputError, Message, PolicyType, XApp, on
from ric.sdk.reports import REPORTS
from ric.sdk.testing import Harness
from ric.sdk.testing.columns import ON_REQUEST
from riclab import Testbed as Bed
from riclab.catalogue import build

CAP = PolicyType("Cap_1.0.0", {"properties": {"watts": {"type": "number"}}, "required": ["watts"]})


class Watcher(XApp):
    @on.start
    def begin(self):
        self.seen = []
        self.draw = self.rng.random()

    @on.ues(period_ms=100)
    @on.cells(period_ms=200)
    @on.slices(period_ms=300)
    @on.outcome
    @on.message("news")
    def keep(self, event):
        self.seen.append(event)


class Mover(Watcher):
    @on.ues(period_ms=100, measurements=["rsrp_dbm", "neighbour_cell", "neighbour_rsrp_dbm"])
    def steer(self, ues):
        go = ues.neighbour_rsrp_dbm[:, 0] > ues.rsrp_dbm
        self.send(Handover(ue=ues.id[go], target_cell=ues.neighbour_cell[go, 0], reason="stronger"))


def report(**columns):
    harness = Harness(Watcher())
    assert harness.ues(**columns) == []
    return harness.xapp.seen[-1]


def test_it_returns_the_controls_that_were_sent():
    harness = Harness(Mover())
    (sent,) = harness.ues(id=[7, 8], rsrp_dbm=[-100, -70], neighbour_cell=[[2], [3]], neighbour_rsrp_dbm=-80)
    assert isinstance(sent, Handover)
    assert {name: values.tolist() for name, values in sent.columns.items()} == {"ue": [7], "target_cell": [2]}
    assert harness.ues(id=[7]) == []


def test_neighbours_are_padded_and_other_columns_unknown():
    ues = report(id=[1, 2, 3], neighbour_cell=[[5, 6], [], 7], neighbour_sinr_db=[[3, None], [], 1], sinr_db=4)
    assert ues.neighbour_cell.tolist() == [[5, 6] + [NO_CELL] * 6, [NO_CELL] * 8, [7] + [NO_CELL] * 7]
    assert np.isfinite(ues.neighbour_sinr_db).sum(axis=1).tolist() == [1, 0, 1]
    assert ues.sinr_db.tolist() == [4, 4, 4]
    assert np.isnan(ues.rsrp_dbm).all()
    assert ues.serving_cell.tolist() == [NO_CELL] * 3
    assert not ues.in_handover.any()


def test_a_ue_may_have_all_eight_neighbours():
    neighbours = [list(range(1, 9))]
    assert report(neighbour_cell=neighbours).neighbour_cell.tolist() == neighbours


def test_a_report_may_be_empty():
    for ues in (report(), report(id=[], rsrp_dbm=[], neighbour_cell=[])):
        assert (len(ues), len(ues.cells), ues.neighbour_cell.shape) == (0, 0, (0, 8))


def test_each_cell_that_a_row_names_has_a_row():
    ues = report(serving_cell=[9], neighbour_cell=[[4]], cells={"id": [4], "free_prbs": [20]})
    np.testing.assert_equal(ues.cells.at([4, 9]).free_prbs, [20, np.nan])
    assert report(serving_cell=[9, 4], cells={"free_prbs": [1, 2]}).cells.at([4, 9]).free_prbs.tolist() == [1, 2]


@pytest.mark.parametrize("column", [{"goodput_mbps": [2.5]}, {"DRB.UEThpDl": [2500]}])
def test_each_name_of_a_column_has_its_own_unit(column):
    ues = report(**column)
    assert (ues.goodput_mbps[0], ues["DRB.UEThpDl"][0]) == (2.5, 2500)


def test_reports_and_random_numbers_are_those_of_a_testbed():
    real = Watcher()
    with Bed("slicing", xapps=[real], seed=5) as bed:
        bed.step()
    harness = Harness(Watcher(), seed=5)
    harness.ues(id=[1])
    harness.cells(id=[1])
    harness.slices(id=[1])

    def forms(tables):
        return {
            (type(table), name): (table[name].dtype, table[name].shape[1:])
            for table in tables
            for name in table.columns
        }

    assert forms(harness.xapp.seen) == forms(real.seen)
    assert harness.xapp.draw == real.draw


def test_the_sdk_knows_the_emulators_types_and_large_columns():
    for table, measurements in MEASUREMENTS.items():
        for name, column in REPORTS[table].typed.items():
            if name != "id":
                measurement = measurements[column.measurement]
                assert (column.dtype, name in ON_REQUEST[table]) == (measurement.dtype, measurement.on_request), name


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"rsrp_dmb": [1]}, "Did you mean 'rsrp_dbm'"),
        ({"cells": {"free_prb": 1}}, "column of cells 'free_prb'. Did you mean 'free_prbs'"),
        ({"id": [1, 2], "rsrp_dbm": [1]}, "id has 2, rsrp_dbm has 1"),
        ({"neighbour_cell": [[1, 2]], "neighbour_sinr_db": [[1]]}, "neighbour_cell has 2, neighbour_sinr_db has 1"),
        ({"neighbour_cell": [range(9)]}, "at most 8"),
        ({"id": [1, 1]}, "an id of its own"),
        ({"id": [1.5]}, "whole numbers"),
        ({"in_handover": [2]}, "True or False"),
        ({"rsrp_dbm": ["weak"]}, "must hold numbers"),
        ({"rsrp_dbm": [[1, 2]]}, r"shape \(1,\), not \(1, 2\)"),
        ({"goodput_mbps": 1, "DRB.UEThpDl": 1}, "only one of them"),
        ({"handler": "kep"}, "Did you mean 'keep'"),
    ],
)
def test_a_mistake_is_explained_and_changes_nothing(columns, message):
    harness = Harness(Watcher())
    harness.ues()
    with pytest.raises(InputError, match=message):
        harness.ues(**columns)
    harness.ues()
    assert [ues.time_ms for ues in harness.xapp.seen] == [0, 100]


def test_a_handler_gets_only_what_it_subscribed_to():
    class Narrow(XApp):
        @on.ues(measurements=["rsrp_dbm"])
        def read(self, ues):
            ues.sinr_db.sum()

    with pytest.raises(KeyError, match="no 'sinr_db': add it to the handler's measurements"):
        Harness(Narrow()).ues(rsrp_dbm=-80, sinr_db=3)
    assert "pdr_pct" not in report(pdr_pct=50).columns


def test_a_measurement_of_another_network_must_be_given():
    class Foreign(XApp):
        @on.cells(measurements=["fan_rpm", "DApp.echo", "cqi_counts", "latency_ms"])
        def read(self, cells):
            self.cells = cells

    harness = Harness(Foreign())
    with pytest.raises(InputError, match="unknown measurement of cells 'fan_rpm'"):
        harness.cells(id=[1, 2])
    harness.cells(id=[1, 2], fan_rpm=900)
    cells = harness.xapp.cells
    assert cells["fan_rpm"].tolist() == [900, 900]
    assert (cells["DApp.echo"].tolist(), cells.cqi_counts.shape, cells.latency_ms.shape) == (
        [[0], [0]],
        (2, 16),
        (2, 2),
    )


def test_the_xapps_own_exception_comes_out_and_ends_it():
    class Faulty(XApp):
        @on.timer(100)
        def divide(self):
            self.share = 1 / 0

    harness = Harness(Faulty())
    with pytest.raises(ZeroDivisionError) as caught:
        harness.timer()
    assert traceback.extract_tb(caught.tb)[-1].name == "divide"
    assert caught.value.__context__ is None
    with pytest.raises(InputError, match="has raised"):
        harness.timer()


def test_time_advances_by_the_period_or_is_set():
    harness = Harness(Watcher())
    harness.ues()
    harness.cells()
    harness.ues()
    harness.now_ms += 30
    harness.ues()
    harness.ues()
    assert [seen.time_ms for seen in harness.xapp.seen] == [0, 0, 100, 130, 230]
    with pytest.raises(InputError, match="only goes forward"):
        harness.now_ms = 229


def test_timers_fire_together_or_by_name():
    class Clock(XApp):
        @on.timer(100)
        def fast(self):
            self.publish("fast", self.now_ms)

        @on.timer(1000)
        def slow(self):
            self.publish("slow", np.array([self.now_ms]))

    harness = Harness(Clock())
    harness.timer()
    harness.timer("slow")
    expected = [("fast", 100), ("slow", [100]), ("slow", [1100])]
    assert harness.published == [Message(topic, data, "clock") for topic, data in expected]
    with pytest.raises(InputError, match=r"no @on\.ues handler"):
        harness.ues()


def test_each_row_gets_exactly_one_outcome():
    harness = Harness(Mover())
    (sent,) = harness.ues(handler="steer", id=[7, 8, 9], rsrp_dbm=-99, neighbour_cell=2, neighbour_rsrp_dbm=-80)
    harness.outcome(sent, "admission_refused", rows=[1])
    with pytest.raises(InputError, match="still open: 0, 2"):
        harness.outcome(sent, rows=[1])
    with pytest.raises(InputError, match="still open: 0, 2"):
        harness.outcome(sent, rows=[0, 0])
    with pytest.raises(InputError, match="Did you mean 'conflict'"):
        harness.outcome(sent, "conflicts")
    with pytest.raises(InputError, match="awaits no outcome"):
        harness.outcome(Handover(ue=7, target_cell=2))
    harness.outcome(sent, rows=[0])
    assert harness.stop() == []
    ended = [(outcome.cause, outcome["ue"].tolist()) for outcome in harness.xapp.seen]
    assert ended == [("admission_refused", [8]), ("applied", [7]), ("unknown", [9])]


def test_a_message_reaches_its_handler():
    harness = Harness(Watcher())
    harness.message("news", {"cells": np.arange(2)}, sender="planner")
    assert harness.xapp.seen == [Message("news", {"cells": [0, 1]}, "planner")]
    with pytest.raises(InputError, match="Did you mean 'news'"):
        harness.message("new", 1)


def test_a_policy_is_checked_set_and_deleted():
    class Capper(XApp):
        @on.policy(CAP)
        def take(self, policy):
            self.body = policy.body
            if policy.body and policy.body["watts"] > 0:
                policy.enforced()

    harness = Harness(Capper())
    with pytest.raises(InputError, match="'watts' is a required property"):
        harness.policy(CAP, "night", {})
    harness.policy(CAP, "night", {"watts": 0})
    assert harness.policy_status(CAP, "night")["enforceStatus"] == "NOT_ENFORCED"
    harness.policy(CAP.id, "night", {"watts": 1})
    assert harness.policy_status(CAP, "night") == {"enforceStatus": "ENFORCED"}
    harness.policy(CAP, "night", None)
    assert harness.xapp.body is None
    with pytest.raises(InputError, match="unknown policy 'night'"):
        harness.policy_status(CAP, "night")


def test_a3_hands_over_unless_a_policy_forbids_the_cell():
    def moved(harness):
        ues = {"serving_cell": 1, "rsrp_dbm": -100, "sinr_db": 5, "neighbour_cell": 2, "neighbour_rsrp_dbm": -80}
        sent = [control for _ in range(40) for control in harness.ues(id=[7], **ues)]
        return {cell for control in sent for cell in control.columns["target_cell"].tolist()}

    assert moved(Harness(build("a3"))) == {2}
    cell = {"plmnId": {"mcc": "001", "mnc": "01"}, "cId": {"ncI": 2}}
    body = {"scope": {"ueId": f"{7:016x}"}, "tspResources": [{"preference": "FORBID", "cellIdList": [cell]}]}
    with pytest.raises(InputError, match="cell_ids"):
        Harness(build("a3")).policy(TRAFFIC_STEERING, "ban", body)
    harness = Harness(build("a3"), cell_ids=[1, 2])
    harness.policy(TRAFFIC_STEERING, "ban", body)
    assert moved(harness) == set()


def test_each_site_gets_an_object_with_its_own_rows():
    class PerSite(XApp):
        per = "site"

        @on.ues()
        def read(self, ues):
            self.ids = ues.id.tolist()

    harness = Harness(PerSite())
    with pytest.raises(InputError, match="give the cells' site"):
        harness.ues(serving_cell=[1])
    with pytest.raises(InputError, match="give the ues' serving_cell"):
        harness.ues(id=[1], cells={"site": 1})
    harness.ues(id=[7, 8, 9], serving_cell=[1, 2, 3], cells={"site": [1, 1, 3]})
    assert {site: xapp.ids for site, xapp in harness.objects.items()} == {1: [7, 8], 3: [9]}
    harness.ues(id=[7], serving_cell=[1], cells={"site": [3]})
    assert list(harness.objects) == [3]


class Counter(XApp):
    @on.start
    def begin(self):
        self.store["starts"] = self.store.get("starts", 0) + 1
        self.send(CellSleep(cell=1))

    @on.stop
    def end(self):
        with (self.data_dir / "stops").open("a") as file:
            file.write("x")


def test_a_restart_keeps_the_store_and_the_data_folder():
    with Harness(Counter()) as first:
        assert [control.name for control in first.start()] == ["CellSleep"]
        with pytest.raises(InputError, match="already started"):
            first.start()
    second = Harness(Counter(), data_dir=first.data_dir)
    second.store.update(first.store)
    second.stop()
    assert (second.store["starts"], (second.data_dir / "stops").read_text()) == (2, "xx")


def test_only_a_folder_of_its_own_goes_with_the_harness(tmp_path):
    folders = [Harness(Counter()).data_dir, Harness(Counter(), data_dir=tmp_path).data_dir]
    gc.collect()
    assert [folder.exists() for folder in folders] == [False, True]


def test_a_class_in_place_of_an_object_is_explained():
    with pytest.raises(InputError, match=r"Harness\(MyXApp\(\)\)"):
        Harness(Counter)


def test_a_matrix_can_be_read_by_cell_index_though_the_test_gives_none():
    class Reads(XApp):
        @on.cells(measurements=["offset_db", "cell_index"])
        def look(self, cells):
            self.offset_db = cells.at(20).offset_db[cells.at(10).cell_index]

    with Harness(xapp := Reads()) as harness:
        harness.cells(id=[10, 20], offset_db=[[0, 2], [5, 0]])
    assert xapp.offset_db == 5
