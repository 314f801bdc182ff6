"""A start is no hang, and has a limit of its own."""

import pytest

from e2proto.starting import MAX_START_S
from ric.broker.core import Rules
from ric.broker.sessions import LEASE_S, STARTING_LEASE_S
from tests.broker.bench import Bench


@pytest.fixture
def wait():
    """Lets time pass for an xApp that has a tick of a lockstep run, and returns why the run failed, if it did."""
    bench = Bench()
    bench.network(lockstep=True)
    session = bench.hello(b"x").session
    bench.report(1)

    def wait(seconds, *, starting, silent=False):
        keep_alive = {"session": session, "starting": starting}
        bench.peer(b"heart", keep_alive=keep_alive)
        bench.now_s += seconds
        if not silent:
            bench.peer(b"heart", keep_alive=keep_alive)
        bench.broker.check_clocks(bench.now_s)
        return "".join(error.detail for error in bench.take("net", "error"))

    return wait


def test_a_start_may_take_until_its_limit(wait):
    assert wait(MAX_START_S, starting=True) == ""
    assert "has not finished starting in 600 s" in wait(1, starting=True)


def test_the_handlers_after_a_start_have_the_usual_time(wait):
    assert wait(100, starting=True) + wait(Rules.hang_s, starting=False) == ""
    assert "has hung for 30 s" in wait(1, starting=False)


def test_a_start_that_holds_the_interpreter_keeps_its_lease_for_longer(wait):
    assert wait(LEASE_S + 1, starting=True, silent=True) == ""
    assert "has been silent for 60 s" in wait(STARTING_LEASE_S + 1, starting=True, silent=True)
