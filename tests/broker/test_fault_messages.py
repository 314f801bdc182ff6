"""Faults and nodes on the wire, for a network in real time."""

import pytest

from e2proto.operator import operator_request
from e2proto.v1 import e2_pb2 as e2
from tests.broker.bench import Bench


@pytest.fixture
def bench():
    """The xApp `x` is idle."""
    bench = Bench()
    bench.network(cells=[{"nci": 1}, {"nci": 2}])
    bench.hello(b"x")
    bench.done(b"x", [7])
    bench.take(b"x", "tick")
    return bench


def test_a_restart_ends_the_stream_and_the_broker_is_deaf_and_then_new(bench):
    epoch = bench.epoch
    assert bench.account("x").pending == 1
    bench.fault(kind=e2.FAULT_KIND_RIC_RESTARTS, duration_us=2_000_000)
    assert bench.sent["net"][-1] is None
    bench.sent.clear()
    bench.now_s = 1.9
    bench.network()
    bench.broker.from_peer(b"smo", operator_request("key"), bench.now_s)
    assert bench.hello(b"x") is None
    assert (bench.sent["net"], bench.sent[b"smo"]) == ([None], [])
    bench.now_s = 2
    assert not bench.operate().xapps
    bench.network()
    assert bench.hello(b"x").epoch != epoch
    assert bench.take("net", "subscription_request")


def test_a_crashed_xapp_cannot_come_back_and_its_successor_waits_out_the_time(bench):
    bench.fault(kind=e2.FAULT_KIND_XAPP_CRASHES, xapp="x", duration_us=40)
    assert bench.hello(b"x") is None
    assert [error.cause for error in bench.take(b"x", "error")] == [e2.CAUSE_CRASH] * 2
    assert bench.hello(b"new", name="x")
    bench.report(20)
    assert not bench.take(b"new", "tick")
    bench.report(40)
    assert bench.take(b"new", "tick")[0].HasField("joined")


def test_a_stalled_xapp_gets_no_tick_until_the_time_is_up(bench):
    bench.fault(kind=e2.FAULT_KIND_XAPP_STALLS, xapp="x", duration_us=40)
    for time_us in (20, 40):
        bench.report(time_us)
    assert not bench.take(b"x", "tick")
    bench.report(60)
    assert [int(indication.report) for indication in bench.take(b"x", "tick")[0].indications] == [20, 40, 60]


def test_a_fault_needs_the_labs_secret_and_the_only_network(bench):
    restart = {"kind": e2.FAULT_KIND_RIC_RESTARTS}
    bench.fault(lab_token="agents", **restart)
    assert [error.cause for error in bench.take("net", "error")] == [e2.CAUSE_NOT_PERMITTED]
    bench.fault("stranger", **restart)
    assert [error.cause for error in bench.take("stranger", "error")] == [e2.CAUSE_MALFORMED]
    bench.network("other")
    bench.fault("other", **restart)
    assert [error.cause for error in bench.take("other", "error")] == [e2.CAUSE_NOT_PERMITTED]
    assert bench.operate().epoch == bench.epoch


def test_xapps_hear_of_nodes_that_come_and_go(bench):
    bench.report(20, cells={"cells": [{"nci": 2}, {"nci": 3}]})
    bench.hello(b"later")
    assert [cell.nci for cell in bench.take(b"x", "tick")[0].cells.cells] == [2, 3]
    assert [cell.nci for cell in bench.take(b"later", "tick")[0].joined.cells] == [2, 3]
