import json
import subprocess
import sys
from contextlib import chdir, closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from safetensors.numpy import save_file

from riclab import InputError
from riclab.catalogue import BUNDLED
from riclab.checking.cases import Case, Kind
from riclab.checking.check import check
from riclab.checking.judge import Judge
from riclab.checking.networks import choose_network
from riclab.checking.shrinking import fewest
from riclab.checking.trial import Behaviour, CaseRun, observe
from riclab.checking.troubles import Troubles

PLANTED = Path(__file__).with_name("planted_xapps.py")
EXAMPLES = Path(__file__).parents[2] / "examples"
SMALL = {"xapps": [], "cells.count": 3, "ues.count": 6, "step_ms": 100}
CROWD = ({"at_s": 0.2, "event": "crowd_arrives", "cell": 101, "count": 3}, {"at_s": 0.7, "event": "crowd_leaves"})


def planted(name):
    return f"{PLANTED}:{name}"


def small_case(name, *troubles, seconds=1):
    return Case(planted(name), "demo", SMALL, seed=1, seconds=seconds, troubles=troubles)


@pytest.fixture
def small(tmp_path):
    path = tmp_path / "small.yaml"
    path.write_text(
        "{version: 1, base: demo, xapps: [], dapps: [], step_ms: 100, cells: {count: 3}, ues: {count: 6},"
        " channel: {period_ms: 100}}"
    )
    return str(path)


@given(st.sets(st.integers(0, 19)))
def test_shrinking_keeps_just_what_a_failure_needs(needed):
    assert fewest(range(20), needed.issubset) == sorted(needed)


@pytest.mark.parametrize(
    ("control", "columns", "said"),
    [
        ("CpuQuote", "{cell: [101]}", "unknown_control"),
        ("CpuQuota", "{cell: [101]}", "malformed"),
        ("CpuQuota", "{cell: [0], quota_pct: [50]}", "unknown_cell"),
        ("CpuQuota", "{cell: [101, 108], quota_pct: [50, 150]}", "CpuQuota(cell=108, quota_pct=150)"),
        ("CpuQuota", "{cell: [101, 101], quota_pct: [50, 60]}", "duplicate"),
        ("TxPower", "{ue: [10001], power_w: [40]}", "out_of_range"),
        ("TxPower", "{ue: [10002], power_w: [1]}", "unknown_ue"),
        ("PrbQuota", "{cell: [101], slice: [9], min_pct: [0], max_pct: [50]}", "unknown_slice"),
        ("PrbQuota", "{cell: [101], slice: [1], min_pct: [60], max_pct: [50]}", "out_of_range"),
        ("PrbQuota", "{cell: [101, 101], slice: [1, 2], min_pct: [60, 60], max_pct: [100, 100]}", "out_of_range"),
    ],
)
def test_a_control_that_can_never_be_right_fails(control, columns, said):
    case = small_case(f"Sends,control={control},columns={columns}", CROWD)
    case = replace(case, settings=SMALL | {"slices": [{"sst": 1, "ue_share": 0.5}, {"sst": 2, "ue_share": 0.5}]})
    failure = observe(CaseRun(case, hang_s=5)).failure
    assert failure.kind == Kind.WRONG_CONTROL
    assert said in failure.cause


def test_a_ue_that_has_just_left_is_no_mistake(caplog):
    assert observe(CaseRun(small_case("Late", CROWD, seconds=2), hang_s=5)).failure is None
    assert "failed as unknown_ue" in caplog.text


def test_a_second_run_with_the_same_controls_and_another_digest_does_not_repeat(monkeypatch):
    digests = iter(["first", "second"])
    monkeypatch.setattr("riclab.checking.worker.Worker.observe", lambda *_: Behaviour(digest=next(digests)))
    with closing(Judge(hang_s=5)) as judge:
        failure = judge.failure(replace(small_case("ActsOnce"), repeat=True))
    assert failure.kind == Kind.NOT_REPEATABLE
    assert "another digest" in failure.cause


def test_sequences_follow_the_seed_and_have_every_fault():
    def drawn(seed):
        troubles = Troubles(Case("a3", "demo", {}, seed, 4), 4, {101: 101, 108: 108}, ["a3"])
        return [troubles.sequence(number) for number in range(1, 10)]

    assert drawn(1) == drawn(1)
    assert [case.events for case in drawn(1)] != [case.events for case in drawn(2)]
    faults = {"e2_degrades", "node_disconnects", "ric_restarts", "xapp_crashes", "xapp_stalls"}
    assert faults <= {event["event"] for case in drawn(1) for event in case.events}
    assert all(case.calm_from_s < case.seconds for case in drawn(1))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "title", "kind", "events", "said"),
    [
        ("NeedsAUe", "no UEs", "crash", [], "ues.sinr_db.argmin()"),
        ("NeedsANeighbour", "one cell", "wrong_control", [], "target_cell=-1"),
        ("KnowsItsUes", "UEs that come and go", "crash", ["crowd_arrives"], "KeyError"),
        ("RowsAsIds", "no trouble", "wrong_control", [], "TxPower(ue=0, power_w=1)"),
        ("PassesOnNan", "no trouble", "wrong_control", [], "power_w=nan"),
        ("Spins", "NaNs", "hang", ["cell_fails"], "in act"),
        ("Exits", "no trouble", "crash", [], "the code 3"),
        ("Unseeded", "no trouble", "not_repeatable", [], "CpuQuota at 0 ms"),
        ("WallClock", "no trouble", "not_repeatable", [], "in a slower process"),
        ("ClassState", "no trouble", "not_repeatable", [], "of the same class"),
        ("Waits", "lost outcomes", "stops_acting", ["ric_restarts"], "none came"),
        ("Waits,deaf_to=cell_unavailable", "NaNs", "stops_acting", ["cell_fails", "cell_returns"], "none came"),
        ("CountsOnItsStore", "sequence", "crash", ["xapp_crashes"], "AttributeError"),
    ],
)
def test_a_planted_mistake_is_caught_and_its_test_fails(small, name, title, kind, events, said):
    finding = check(planted(name), scenario=small, sequences=4, hang_s=1).finding
    assert finding.title.startswith(title)
    assert finding.failure.kind == kind
    assert said in finding.failure.cause
    assert [event["event"] for event in finding.case.events] == events
    pasted = {}
    exec(finding.test, pasted)
    (test,) = [function for key, function in pasted.items() if key.startswith("test_")]
    with pytest.raises(AssertionError, match=f"^{kind}: "):
        test()


@pytest.mark.slow
def test_a_handler_with_a_long_period_is_waited_for_or_noted(small):
    result = check(planted("FailsSeldom"), scenario=small, sequences=0)
    assert result.finding.title == "a long wait"
    assert "a minute has passed" in result.finding.failure.cause
    assert "period of 3600 s was not waited for" in result.notes[-1]


@pytest.mark.slow
def test_an_xapp_may_act_once_or_try_again_late():
    refusal = ({"at_s": 0.5, "event": "cell_fails", "cell": 101}, {"at_s": 1, "event": "cell_returns", "cell": 101})
    with closing(Judge(hang_s=5)) as judge:
        assert judge.failure(small_case("Waits,deaf_to=cell_unavailable,timeout_ms=20000", refusal)) is None
        assert not judge.silence_unjudged
        assert judge.failure(small_case("ActsOnce", refusal)) is None
        assert judge.silence_unjudged


@pytest.mark.slow
def test_an_xapp_gets_the_network_that_it_needs_or_a_message(small):
    with closing(Judge(hang_s=5)) as judge:
        case, seen = choose_network(judge, planted("ForACity"), scenario=None, seed=1)
    assert case.scenario == "city"
    assert seen.failure is None  # Though its small cells have no tilt.
    with pytest.raises(InputError, match=r"needs handover\.by: network.*--scenario"):
        check(planted("ForACity"), scenario=small)


@pytest.mark.slow
def test_the_command_exits_with_1_for_a_failure_and_2_for_a_mistake(small):
    def riclab(*arguments):
        command = [sys.executable, "-m", "riclab", "check", *arguments]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    failed = riclab(planted("RowsAsIds"), "--scenario", small, "--json")
    assert failed.returncode == 1
    assert json.loads(failed.stdout)["failure"]["kind"] == "wrong_control"
    mistaken = riclab("a3,ttt=0")
    assert mistaken.returncode == 2
    assert "ttt_ms" in mistaken.stderr


EXAMPLE_XAPPS = [
    "anomaly.py:Detector",
    "anomaly.py:Evacuator",
    "energy_saver.py",
    "kpm_logger.py",
    "rl_agent.py,weights=agent.safetensors",
    "slice_quotas.py",
    "strongest.py",
]


@pytest.fixture(scope="module")
def shared_judge(tmp_path_factory):
    """One for all the xApps spares the starts of its children."""
    with chdir(tmp_path_factory.mktemp("examples")), closing(Judge(hang_s=30)) as judge:
        save_file({"weight": np.ones((1, 1), np.float32), "bias": np.zeros(1, np.float32)}, "agent.safetensors")
        yield judge


@pytest.mark.slow
@pytest.mark.parametrize("name", [*BUNDLED, *EXAMPLE_XAPPS])
def test_bundled_xapps_and_examples_survive(shared_judge, name):
    """On their default networks, but in long steps."""
    xapp = name if name in BUNDLED else str(EXAMPLES / name)
    calm, seen = choose_network(shared_judge, xapp, scenario=None, seed=1)
    coarse = replace(calm, settings={**calm.settings, "step_ms": 100, "channel.period_ms": 100})
    troubles = Troubles(coarse, calm.seconds, seen.nodes, seen.names)
    for title, case in [*troubles.usual(), ("a crash", troubles.sequence(4))]:
        assert shared_judge.failure(replace(case, repeat=title == "no trouble")) is None, title
