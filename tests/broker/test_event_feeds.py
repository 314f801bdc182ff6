"""Events for an agent that has only periodic reports."""

import numpy as np
import pytest

from e2proto import tables
from e2proto.v1 import e2_pb2 as e2
from tests.broker.bench import Bench

A2 = {"kind": e2.EVENT_KIND_A2, "threshold1_dbm": -100, "interval_us": 20}


def subscribed(event, measurement="rsrp_dbm"):
    bench = Bench()
    bench.network(measurements=[{"table": "ues", "name": measurement}], lockstep=True)
    bench.hello(b"x", subscriptions=[{"period_us": 20, "selections": [{"table": "ues"}], "event": event}])
    return bench


def step(bench, report):
    bench.agent(step={"time_us": 20, "indications": [{"subscription": 1, "report": report}]})
    (tick,) = bench.take(b"x", "tick")
    return tick


def encoded(**columns):
    ues = tables.encode({name: np.array(values) for name, values in columns.items()})
    return e2.Report(time_us=20, tables={"ues": ues}).SerializeToString()


def test_the_agent_is_asked_for_periodic_rsrp_and_the_xapp_gets_the_event():
    bench = subscribed(A2)
    (request,) = bench.take("net", "subscription_request")
    assert request.subscription == e2.Subscription(
        period_us=20, selections=[{"table": "ues", "measurements": ["rsrp_dbm"]}]
    )
    (indication,) = step(bench, encoded(id=[9, 4], rsrp_dbm=[-90.0, -105.0])).indications
    report = e2.Report.FromString(indication.report)
    assert tables.decode(report.tables["ues"])["id"].tolist() == [4]
    assert np.frombuffer(report.all_ues, "<i8").tolist() == [9, 4]


@pytest.mark.parametrize(
    "report",
    [
        b"\xff",
        b"",
        encoded(id=[1]),
        encoded(id=[1, 1], rsrp_dbm=[-120, -120]),
        encoded(id=[1], rsrp_dbm=[[-120, -120]]),
    ],
    ids=["no report", "no table", "no rsrp", "one id twice", "a matrix"],
)
def test_an_unusable_report_is_named_and_costs_nothing_else(report):
    bench = subscribed(A2)
    assert not step(bench, report).indications
    assert "of no use for an event" in bench.account("x").last_error


@pytest.mark.parametrize(
    ("event", "measurement", "cause"),
    [
        (A2, "cqi", e2.CAUSE_UNKNOWN_MEASUREMENT),
        (A2 | {"kind": 9}, "rsrp_dbm", e2.CAUSE_MALFORMED),
        (A2 | {"ttt_us": -1}, "rsrp_dbm", e2.CAUSE_MALFORMED),
        (A2 | {"interval_us": 0}, "rsrp_dbm", e2.CAUSE_MALFORMED),
        (A2 | {"hysteresis_db": float("nan")}, "rsrp_dbm", e2.CAUSE_MALFORMED),
    ],
)
def test_an_event_that_cannot_be_served_is_refused(event, measurement, cause):
    bench = subscribed(event, measurement)
    assert [refusal.error.cause for refusal in step(bench, b"").refusals] == [cause]
