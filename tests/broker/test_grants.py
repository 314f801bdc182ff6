"""Conflicts, permissions, shadow, upgrades, floods and the store, at the broker's core."""

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from e2proto import HOLD_MS
from e2proto.credentials import peer_token, sign
from e2proto.v1 import bus_pb2 as bus
from e2proto.v1 import e2_pb2 as e2
from ric.broker.pacing import CONTROLS_PER_S
from tests.broker.bench import Bench


@pytest.fixture
def bench():
    bench = Bench()
    bench.network()
    return bench


def outcomes(bench, peer):
    return [(e2.Cause.Name(o.cause), list(o.rows), o.detail) for t in bench.take(peer, "tick") for o in t.outcomes]


def test_a_held_row_fails_by_its_holders_name_and_the_others_keep_their_numbers(bench):
    bench.hello(b"first")
    bench.hello(b"second")
    bench.done(b"first", [7])
    bench.take("net", "control_request")
    bench.done(b"second", [7.0, 8, 9])
    (request,) = bench.take("net", "control_request")
    bench.report(1, outcomes=[{"control": request.id, "rows": [1], "cause": e2.CAUSE_APPLIED}])
    assert request.control.table.rows == 2
    assert outcomes(bench, b"second") == [
        ("CAUSE_CONFLICT", [0], "xApp 'first', of priority 0, holds that ue's Poke"),
        ("CAUSE_APPLIED", [2], ""),
    ]


@pytest.mark.parametrize(
    ("hello", "later_us", "gets_through"),
    [
        ({}, HOLD_MS * 1000 - 1, False),
        ({}, HOLD_MS * 1000, True),
        ({"priority": 1}, 1, True),
        ({"name": "a-1", "family": "a"}, 1, True),
        ({"name": "b-1", "family": "a"}, 1, False),
    ],
    ids=["held", "expired", "outranked", "a shard", "a false shard"],
)
def test_who_gets_past_a_hold(bench, hello, later_us, gets_through):
    bench.hello(b"a-0", family="a")
    bench.done(b"a-0", [7])
    bench.agent(step={"time_us": later_us})
    bench.hello(b"rival", **hello)
    bench.done(b"rival", [7])
    assert bench.forwarded() == [[7]] * (1 + gets_through)


def test_an_instance_waits_for_its_grant_and_sends_only_what_that_lists(bench):
    bench.hello(b"x.1")
    assert not bench.take(b"x.1", "tick")
    bench.operate(directives={"grants": [{"name": "x.1", "controls": ["Other"]}]})
    bench.done(b"x.1", [7])
    assert (bench.forwarded(), dict(bench.account("x").outcomes)) == ([], {"not_permitted": 1})


def test_an_instances_credential_is_not_its_names_or_anothers(bench):
    for name in ("x", "x.2", "y.1"):
        assert bench.hello(b"thief", name=name, token=peer_token("key", "x.1")) is None


@pytest.mark.parametrize(("key", "gets_ticks"), [("key", True), ("forged", False)])
def test_with_the_smo_away_a_new_broker_honours_only_its_own_signature(bench, key, gets_ticks):
    bench.hello(b"x.1", grant=sign(key, bus.Grant(name="x.1", controls=["*"])))
    assert bool(bench.take(b"x.1", "tick")) == gets_ticks


def test_a_shadows_controls_are_recorded_and_its_messages_reach_nobody_else(bench):
    bench.direct(new=True)
    bench.hello(b"x.new")
    bench.hello(b"reader", topics=["t"])
    bench.done(b"reader")
    bench.done(b"x.new", [7])
    bench.report(1)
    bench.peer(b"x.new", done={"epoch": bench.epoch, "publications": [{"topic": "t", "json": "1"}]})
    bench.done(b"reader")
    bench.report(2)
    assert not bench.forwarded()
    assert not any(tick.publications for tick in bench.take(b"reader", "tick"))
    (record,) = bench.operate(audit_after=0).audit
    assert (record.sender, record.outcome.cause) == ("x.new", e2.CAUSE_SHADOW)


@given(st.lists(st.sampled_from(["step", "step", "old", "new"]), max_size=40), st.integers(0, 40))
@example(["old", "new", "step", "old", "step", "step"], 5)  # Both have a report waiting at the switch.
@example(["old", "new", "step", "old", "step", "old", "step"], 6)  # Only the new one has.
def test_through_an_upgrade_just_one_version_acts_on_each_report_however_they_lag(events, switch):
    bench, sequence, time_us = Bench(), 0, 0
    bench.network()
    bench.direct(old=False, new=True)
    bench.hello(b"x.old")
    bench.hello(b"x.new")
    for number, event in enumerate([*events, *["old", "new"] * 45]):
        if number == switch:
            bench.direct(new=False)
        if event == "step":
            bench.report(time_us := time_us + 1)
        else:
            for tick in bench.take(peer := f"x.{event}".encode(), "tick"):
                bench.done(
                    peer, [int(indication.report) for indication in tick.indications], first=(sequence := sequence + 1)
                )
    assert sorted(ue for ues in bench.forwarded() for ue in ues) == list(range(1, time_us + 1))


def test_in_real_time_a_flood_is_cut_to_the_stated_rate(bench):
    bench.hello(b"x")
    for step in range(5):
        bench.done(b"x", *[[7]] * 900, first=1 + 900 * step)
        bench.now_s += 0.1
        bench.report(step)
    assert len(bench.forwarded()) == pytest.approx(1.4 * CONTROLS_PER_S, abs=5)


def test_only_the_acting_versions_store_counts_and_the_next_gets_it(bench):
    bench.direct(old=False, new=True)
    for peer, version in ((b"x.old", 1), (b"x.new", 9)):
        bench.hello(peer)
        bench.peer(peer, done={"epoch": bench.epoch, "store": {"version": version, "json": peer.decode()}})
    assert bench.operate().stores["x"].json == "x.old"
    assert bench.take(b"x.new", "tick")[0].store.json == "x.old"


def test_a_signed_grant_serves_only_the_instance_that_it_names(bench):
    bench.hello(b"x.1", grant=sign("key", bus.Grant(name="y.1", controls=["*"], priority=9)))
    assert not bench.take(b"x.1", "tick")


def test_an_older_store_does_not_replace_a_newer_one(bench):
    bench.hello(b"x")
    bench.peer(b"x", done={"epoch": bench.epoch, "store": {"version": 2, "json": "newer"}})
    bench.peer(b"x", goodbye={"store": {"version": 1, "json": "older"}})
    assert bench.operate().stores["x"].json == "newer"


def test_the_status_holds_no_credential(bench):
    grant = sign("key", bus.Grant(name="x.1"))
    bench.hello(b"x.1", grant=grant, left_session=b"an earlier secret")
    status = bench.operate().SerializeToString()
    assert b"x.1" in status
    for secret in (peer_token("key", "x.1"), grant.signature, "an earlier secret"):
        assert secret.encode() not in status


def test_a_quiet_time_saves_up_no_more_than_a_seconds_controls(bench):
    bench.hello(b"x")
    bench.now_s = 5
    for step in range(2):
        bench.done(b"x", *[[7]] * 900, first=1 + 900 * step)
        bench.report(step)
    assert len(bench.forwarded()) == pytest.approx(CONTROLS_PER_S, abs=1)
