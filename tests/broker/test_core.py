"""The broker's core, driven message by message."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from e2proto import MAX_MESSAGE_BYTES, tables
from e2proto.credentials import peer_token
from e2proto.operator import operator_request
from e2proto.v1 import e2_pb2 as e2
from ric.broker import mailboxes, sessions
from ric.broker.sessions import LEASE_S
from tests.broker.bench import Bench


@pytest.fixture
def bench():
    return Bench()


@pytest.fixture
def joined(bench):
    """A real-time network, and the xApp `x` with its first tick in flight."""
    bench.network()
    bench.hello(b"x")
    bench.take(b"x", "tick")
    return bench


def test_equal_subscriptions_are_merged_and_end_with_their_last_reader(bench):
    bench.network()
    bench.hello(b"x", ["a", "b"])
    bench.hello(b"y", ["b", "a"])
    (request,) = bench.take("net", "subscription_request")
    bench.peer(b"x", goodbye={})
    assert not bench.take("net", "subscription_delete")
    bench.peer(b"y", goodbye={})
    assert [delete.id for delete in bench.take("net", "subscription_delete")] == [request.id]


def test_a_watcher_gets_only_the_latest_report_and_its_subscription_lapses(bench):
    bench.network()
    assert bench.operate(network="net", watch=True).report == b""
    (request,) = bench.take("net", "subscription_request")
    bench.hello(b"x")
    bench.peer(b"x", goodbye={})
    assert request.id not in [delete.id for delete in bench.take("net", "subscription_delete")]
    for time_us in (200_000, 400_000):
        bench.report(time_us)
    assert bench.operate(network="net", watch=True).report == b"400000"
    bench.now_s = 601
    bench.report(600_000)
    assert [delete.id for delete in bench.take("net", "subscription_delete")] == [request.id]
    assert bench.operate(network="net", watch=True).report == b""


def test_a_subscription_reaches_networks_that_join_later_or_restart(bench):
    bench.hello(b"x")
    for stream in ("first", "second"):
        bench.network(stream)
        assert len(bench.take(stream, "subscription_request")) == 1
    bench.broker.agent_left("first", 0)
    bench.network("first", epoch=2)
    assert len(bench.take("first", "subscription_request")) == 1


def test_an_unsupported_measurement_is_refused_at_once_with_the_valid_names(bench):
    bench.network()
    bench.hello(b"x", ["c"])
    (tick,) = bench.take(b"x", "tick")
    assert tick.refusals[0].error.detail == "unknown measurement of ues 'c'. Valid: a, b."
    assert not bench.take("net", "subscription_request")


def test_a_refusal_goes_with_the_network_that_made_it(bench):
    bench.network()
    bench.hello(b"x", ["c"])
    assert bench.account("x").sessions[0].refusal.startswith("net: unknown measurement")
    bench.broker.agent_left("net", 0)
    bench.network(epoch=2, measurements=[{"table": "ues", "name": "c"}])
    bench.done(b"x")
    (session,) = bench.account("x").sessions
    assert (session.refusal, session.refused_by_all) == ("", False)


def test_a_slow_xapp_loses_its_own_oldest_reports_and_delays_nobody(joined):
    joined.hello(b"fast")
    for time_us in range(1, 104):
        joined.done(b"fast")
        joined.report(time_us)
    joined.done(b"x")
    (tick,) = joined.take(b"x", "tick")
    assert [int(indication.report) for indication in tick.indications] == [101, 102, 103]
    assert (joined.account("x").dropped, joined.account("fast").dropped, joined.account("fast").reports) == (
        100,
        0,
        103,
    )


def test_a_report_that_stops_coming_counts_as_one_gap(joined):
    joined.report(20)
    for time_us in (40, 60, 80, 100):
        assert joined.account("x").gaps == (time_us > 80)
        joined.agent(step={"time_us": time_us})
    assert joined.account("x").gaps == 1


def test_a_row_gets_one_outcome_whatever_the_agent_says(joined):
    joined.done(b"x", [7, 8, 9])
    (request,) = joined.take("net", "control_request")
    said = [
        ([0], e2.CAUSE_APPLIED),
        ([0, 1, 99], e2.CAUSE_UNKNOWN_UE),
        ([], e2.CAUSE_DUPLICATE),
        ([], e2.CAUSE_APPLIED),
    ]
    joined.report(1, outcomes=[{"control": request.id, "rows": rows, "cause": cause} for rows, cause in said])
    (tick,) = joined.take(b"x", "tick")
    assert [(o.control, list(o.rows)) for o in tick.outcomes] == [(1, [0]), (1, [1]), (1, [2])]
    assert dict(joined.account("x").outcomes) == {"applied": 1, "unknown_ue": 1, "duplicate": 1}


def test_pending_rows_fail_as_unknown_when_the_network_is_lost(joined):
    joined.done(b"x", [7, 8])
    joined.broker.agent_left("net", 0)
    (tick,) = joined.take(b"x", "tick")
    assert (tick.left, [outcome.cause for outcome in tick.outcomes]) == (True, [e2.CAUSE_UNKNOWN])
    assert dict(joined.account("x").outcomes) == {"unknown": 2}


def test_an_answer_to_a_network_that_has_restarted_does_not_reach_the_new_one(joined):
    joined.broker.agent_left("net", 0)
    joined.network(epoch=2)
    joined.done(b"x", [7])
    assert not joined.take("net", "control_request")
    assert dict(joined.account("x").outcomes) == {"unknown": 1}


def test_a_control_for_an_earlier_broker_is_refused(joined):
    joined.epoch += 1
    joined.done(b"x", [7])
    assert [error.cause for error in joined.take(b"x", "error")] == [e2.CAUSE_STALE_EPOCH]
    assert not joined.take("net", "control_request")


def test_a_control_that_is_sent_again_is_refused(joined):
    joined.done(b"x", [7])
    joined.report(1)
    joined.done(b"x", [7])
    assert len(joined.take("net", "control_request")) == 1
    assert "does not rise" in joined.take(b"x", "error")[0].detail


def test_past_the_cap_new_controls_are_refused(joined, monkeypatch):
    monkeypatch.setattr(sessions, "MAX_OPEN_ROWS", 3)
    joined.done(b"x", [1, 2], [3, 4], [5])
    assert [request.control.table.rows for request in joined.take("net", "control_request")] == [2, 1]
    assert dict(joined.account("x").outcomes) == {"overload": 2}


def test_a_lease_ends_in_silence_and_a_keep_alive_renews_it(bench):
    bench.network()
    session = bench.hello(b"x").session
    bench.now_s = LEASE_S - 1
    bench.peer(b"another socket", keep_alive={"session": session})
    bench.broker.check_clocks(2 * LEASE_S - 2)
    assert not bench.take("net", "subscription_delete")
    bench.broker.check_clocks(2 * LEASE_S)
    assert bench.take("net", "subscription_delete")


def test_a_lost_tick_is_mended_by_a_new_session(joined):
    first = joined.hello(b"x").session
    joined.now_s = LEASE_S + 1
    assert joined.hello(b"x").session != first
    assert joined.take(b"x", "tick")[0].HasField("joined")


def test_a_restarted_xapp_takes_over_its_name_at_once(joined):
    assert joined.hello(b"new", name="x")
    assert [error.cause for error in joined.take(b"x", "error")] == [e2.CAUSE_NAME_IN_USE]


def test_lockstep_waits_for_every_answer_and_orders_by_priority_name_and_sequence(bench):
    bench.network(lockstep=True)
    for peer, priority in ((b"b", 0), (b"z", 5), (b"a", 0)):
        bench.hello(peer, priority=priority)
    bench.report(0)
    bench.done(b"b", [4])
    bench.done(b"a", [2], [3])
    assert not bench.take("net", "proceed")
    bench.done(b"z", [1])
    assert bench.sent["net"][-1].HasField("proceed")
    assert [tables.decode(r.control.table)["ue"][0] for r in bench.take("net", "control_request")] == [1, 2, 3, 4]


def test_a_version_mismatch_names_both_versions(bench):
    bench.network(version=7)
    bench.hello(b"x", protocol_version=7)
    for who in ("net", b"x"):
        assert "version 7 of the contract, and the RIC version 1" in bench.take(who, "error")[0].detail
    assert bench.sent["net"] == [None]


def test_nothing_acts_without_its_own_credential(bench):
    bench.network(token="wrong")
    bench.hello(b"x", token=peer_token("key", "y"))
    bench.hello(b"operator")
    bench.broker.from_peer(b"op", operator_request("wrong"), 0)
    for who in ("net", b"x", b"operator", b"op"):
        assert [error.cause for error in bench.take(who, "error")] == [e2.CAUSE_UNAUTHENTICATED]
    assert not bench.broker.status(0).xapps
    assert not bench.broker.status(0).networks


def test_a_second_network_of_the_same_name_is_refused_but_a_reconnection_is_not(joined):
    joined.network("twin", name="net", epoch=9)
    assert [error.cause for error in joined.take("twin", "error")] == [e2.CAUSE_NAME_IN_USE]
    joined.network("again", name="net")
    assert joined.take("again", "setup_response")
    assert joined.sent["net"][-1] is None


def test_an_oversized_message_is_refused_with_the_limit(joined):
    joined.broker.from_agent("net", bytes(MAX_MESSAGE_BYTES + 1), 0)
    assert f"limit of {MAX_MESSAGE_BYTES:,}" in joined.take("net", "error")[0].detail


@given(st.lists(st.binary(max_size=30), min_size=1, max_size=5))
def test_after_garbage_from_others_the_loop_carries_on(garbage):
    bench = Bench()
    bench.network()
    bench.hello(b"x")
    bench.hello(b"rogue")
    for data in garbage:
        bench.broker.from_peer(b"rogue", data, 0)
        bench.broker.from_agent("stranger", data, 0)
    assert len(bench.take("stranger", "error")) == len(garbage)
    bench.done(b"x", [7])
    assert len(bench.take("net", "control_request")) == 1


def test_only_so_many_controls_may_wait_for_their_outcomes(joined, monkeypatch):
    monkeypatch.setattr(sessions, "MAX_OPEN_CONTROLS", 2)
    joined.done(b"x", [1], [2], [3])
    assert (joined.forwarded(), dict(joined.account("x").outcomes)) == ([[1], [2]], {"overload": 1})


def test_a_step_back_in_time_is_refused(joined):
    joined.report(40)
    joined.report(20)
    assert [error.detail for error in joined.take("net", "error")] == ["time went back from 40 to 20 us"]
    assert joined.broker.status(0).networks[0].time_us == 40


def test_a_slow_reader_loses_the_oldest_messages_past_the_limit(joined, monkeypatch):
    monkeypatch.setattr(mailboxes, "QUEUED_PUBLICATION_BYTES", 250)
    joined.hello(b"reader", topics=["news"])
    joined.take(b"reader", "tick")
    publications = [{"topic": "news", "json": letter * 100} for letter in "abc"]
    joined.peer(b"x", done={"epoch": joined.epoch, "publications": publications})
    joined.report(20)
    joined.done(b"reader")
    (tick,) = joined.take(b"reader", "tick")
    assert ([each.json[0] for each in tick.publications], joined.account("reader").dropped) == (["b", "c"], 1)
