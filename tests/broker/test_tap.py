"""The broker keeps what it gives to xApps, for an operator who has asked."""

from ric.broker import operators
from tests.broker.bench import Bench


def lockstep_bench():
    bench = Bench()
    bench.network(lockstep=True)
    bench.hello(b"x")
    return bench


def step(bench, time_us):
    bench.report(time_us)
    bench.done(b"x")


def test_ticks_are_kept_from_the_first_request_until_they_are_fetched():
    bench = lockstep_bench()
    step(bench, 20)
    assert not bench.operate(ticks_after=0).ticks
    step(bench, 40)
    step(bench, 60)
    records = bench.operate(ticks_after=0).ticks
    assert [record.tick for record in records] == bench.take(b"x", "tick")[1:]
    assert [(record.number, record.receiver) for record in records] == [(1, "x"), (2, "x")]
    assert records[0].subscriptions[0].period_us == 20
    assert [record.number for record in bench.operate(ticks_after=1).ticks] == [2]
    assert [record.number for record in bench.operate(ticks_after=0).ticks] == [2]


def test_past_its_size_the_tap_loses_the_oldest_and_the_numbers_show_it(monkeypatch):
    monkeypatch.setattr(operators, "TAP_BYTES", 200)
    bench = lockstep_bench()
    bench.operate(ticks_after=0)
    for time_us in range(100):
        step(bench, time_us)
    numbers = [record.number for record in bench.operate(ticks_after=0).ticks]
    assert numbers[0] > 90
    assert numbers[-1] == 100
