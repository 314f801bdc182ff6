"""What `learn=true` has learnt outlasts the process."""

import errno
import os
import shutil

import numpy as np
import pytest

from ric.sdk import ControllerSite, Outcome, ServedNetwork, TxPower, XApp, on
from riclab import Testbed
from riclab_xapps import checkpoints
from riclab_xapps.checkpoints import Checkpoint
from riclab_xapps.cpu_forecast.forecaster import CpuForecast
from riclab_xapps.placement import orchestrator, power
from riclab_xapps.placement.orchestrator import Placement
from riclab_xapps.placement.power import Power
from riclab_xapps.weights import read_weights, write_weights

START = {"w": np.zeros(3)}


class Learner:
    """As much of an xApp as a Checkpoint needs."""

    def __init__(self, folder, start=START, policy="p", network="net", group=None, epoch=1, lockstep=False):
        self.data_dir = folder
        self.group = group
        self.now_ms = 0
        self.served_network = ServedNetwork(network, epoch, lockstep)
        self.checkpoint = Checkpoint(self, model="m", policy=policy, start=start, state=lambda: self.state)

    def learn(self, value):
        self.state = {"w": np.full(3, float(value))}
        self.checkpoint.note_learning()
        self.checkpoint.save_if_due()
        return self

    def resumed(self):
        saved = self.checkpoint.read()
        return saved and saved["w"][0]


def files(folder):
    return sorted(path for path in folder.rglob("*") if path.is_file())


def test_it_saves_at_once_then_every_ten_seconds_and_only_what_is_new(tmp_path):
    learner = Learner(tmp_path).learn(1)
    learner.now_ms = 9999
    learner.learn(2)
    assert Learner(tmp_path).resumed() == 1
    learner.now_ms = 10_000
    learner.checkpoint.save_if_due()
    assert Learner(tmp_path).resumed() == 2
    Learner(tmp_path).learn(3)  # Another version, on trial beside it.
    learner.checkpoint.save()
    assert Learner(tmp_path).resumed() == 3


@pytest.mark.parametrize("other", [{"start": {"w": np.ones(3)}}, {"policy": "q"}, {"network": "b"}, {"group": 0}])
def test_other_weights_policies_networks_and_groups_neither_use_nor_replace_a_state(tmp_path, other):
    Learner(tmp_path).learn(1)
    assert Learner(tmp_path, **other).resumed() is None
    Learner(tmp_path, **other).learn(2)
    assert (Learner(tmp_path).resumed(), Learner(tmp_path, **other).resumed()) == (1, 2)


@pytest.mark.parametrize(("lockstep", "epoch", "resumed"), [(False, 1, 7), (True, 2, 7), (True, 1, None)])
def test_a_group_that_returns_resumes_except_within_one_run_in_lockstep(tmp_path, lockstep, epoch, resumed):
    Learner(tmp_path, epoch=1, lockstep=lockstep).learn(7)
    assert Learner(tmp_path, epoch=epoch, lockstep=lockstep).resumed() == resumed


def flip_a_bit(path):
    data = bytearray(path.read_bytes())
    data[data.index(np.float64(1).tobytes())] ^= 1
    path.write_bytes(data)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: path.write_bytes(b""), "is damaged"),
        (lambda path: path.write_bytes(path.read_bytes()[:-5]), "is damaged"),
        (flip_a_bit, "its checksum is wrong"),
        (lambda path: write_weights(path, "other", START, ""), "does not hold weights of m"),
        (lambda path: write_weights(path, "m", START, ""), "not the state of their learning"),
        (lambda path: write_weights(path, "m", {"checkpoint/version": np.array([2])}, ""), "format version 2"),
    ],
)
def test_a_damaged_or_foreign_file_is_kept_aside_and_learning_starts_again(tmp_path, caplog, spoil, message):
    path = Learner(tmp_path).learn(1).checkpoint.path
    spoil(path)
    spoilt = path.read_bytes()
    assert Learner(tmp_path).resumed() is None
    assert message in caplog.text
    Learner(tmp_path).learn(2)
    assert Learner(tmp_path).resumed() == 2
    assert [other.read_bytes() for other in files(tmp_path) if other != path] == [spoilt]


def test_a_full_disk_keeps_the_last_state_warns_once_and_saving_recovers(tmp_path, monkeypatch, caplog):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    learner = Learner(tmp_path).learn(1)
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        for value in (2, 3):
            learner.learn(value).checkpoint.save()
    assert files(tmp_path) == [learner.checkpoint.path]
    assert caplog.text.count("No space left on device") == 1
    assert Learner(tmp_path).resumed() == 1
    learner.checkpoint.save()
    assert Learner(tmp_path).resumed() == 3


def test_what_a_kill_left_half_written_is_removed_and_the_last_state_serves(tmp_path):
    path = Learner(tmp_path).learn(1).checkpoint.path
    path.with_name(f"{path.name}.0123abcd.part").write_bytes(b"half")
    assert Learner(tmp_path).resumed() == 1
    assert files(tmp_path) == [path]


def test_weights_that_have_diverged_do_not_replace_sound_ones(tmp_path, caplog):
    Learner(tmp_path).learn(1).learn(np.nan).checkpoint.save()
    assert Learner(tmp_path).resumed() == 1
    assert "diverged" in caplog.text


NETWORK = {"xapps": [], "cells.count": 3, "ues.count": 30, "channel.resolution_m": 20}
LEARNERS = {
    "derric": (Placement, "derric", {"period_ms": 40}, lambda xapp: xapp.learner.checkpoint()),
    "sodc": (Placement, "derric", {"period_ms": 40, "policy": "sodc"}, lambda xapp: xapp.learner.checkpoint()),
    "ppo": (Power, "derric", {"period_ms": 20}, lambda xapp: xapp.learner.checkpoint()),
    "flmr": (CpuForecast, "vran", {"round_ms": 400, "period_ms": 40}, lambda xapp: xapp.federation.model.weights()),
}


@pytest.fixture
def short_rollouts(torch, monkeypatch):
    monkeypatch.setattr(orchestrator, "_ROLLOUT", 60)
    monkeypatch.setattr(power, "_ROLLOUT", 100)


def kept_in(folder, cls):
    return type(cls.__name__, (cls,), {"data_dir": folder})


def live(scenario, xapp, seconds, *others):
    with Testbed(scenario, [xapp, *others], settings=NETWORK) as bed:
        return bed.run(seconds).digest


def count(xapp):
    return xapp.rounds if isinstance(xapp, CpuForecast) else xapp.updates


@pytest.mark.usefixtures("short_rollouts")
@pytest.mark.parametrize("name", LEARNERS)
def test_each_learner_resumes_where_it_stopped_and_its_file_serves_as_weights(tmp_path, name):
    cls, scenario, fields, state_of = LEARNERS[name]
    kept = kept_in(tmp_path, cls)
    first, second, fresh = kept(learn=True, **fields), kept(learn=True, **fields), cls(learn=True, **fields)
    live(scenario, first, 1.1)
    live(scenario, second, 0)
    live(scenario, fresh, 0)
    assert count(second) == count(first) > 1  # The second update is saved only by the stop.
    np.testing.assert_equal(state_of(second), state_of(first))

    copy = shutil.copy(first.checkpoint.path, tmp_path / "mine.safetensors")
    adopter = kept(learn=True, weights=copy, **fields)
    live(scenario, adopter, 0)
    assert count(adopter) == 0
    tensor = "parameters" if cls is CpuForecast else "agent/actor.0.weight"
    assert (state_of(adopter)[tensor] == state_of(first)[tensor]).all()
    assert (state_of(fresh)[tensor] != state_of(first)[tensor]).any()


@pytest.mark.usefixtures("short_rollouts")
@pytest.mark.parametrize("name", LEARNERS)
def test_each_learner_has_saved_before_any_stop(name):
    cls, scenario, fields, _ = LEARNERS[name]
    with Testbed(scenario, [xapp := cls(learn=True, **fields)], settings=NETWORK) as bed:
        bed.run(0.7)
        assert "checkpoint/version" in read_weights(xapp.checkpoint.path, getattr(xapp, "model", name), {})


def test_a_margin_resumes_only_under_its_own_target(torch, tmp_path):
    kept = kept_in(tmp_path, CpuForecast)
    fields = LEARNERS["flmr"][2] | {"learn": True}
    first, same = kept(**fields), kept(**fields)
    looser, fresh = kept(violation_target_pct=20, **fields), CpuForecast(violation_target_pct=20)
    live("vran", first, 1.1)
    for xapp in (same, looser, fresh):
        live("vran", xapp, 0)
    assert (same.margin.spreads, looser.margin.spreads) == (first.margin.spreads, fresh.margin.spreads)
    assert looser.rounds == first.rounds


@pytest.mark.usefixtures("short_rollouts")
def test_saving_changes_no_run_even_if_sites_come_and_go(tmp_path, monkeypatch):
    class Restless(XApp):
        @on.cells(period_ms=400, measurements=[])
        def move(self, cells):
            self.send(ControllerSite(cells.id, cells.id[round(self.now_ms / 400) % 2]))

    saving = live("derric", kept_in(tmp_path, Power)(learn=True, period_ms=20), 1.6, Restless())
    assert len(files(tmp_path)) >= 2
    monkeypatch.setattr(checkpoints.Checkpoint, "save", lambda _: None)
    assert live("derric", Power(learn=True, period_ms=20), 1.6, Restless()) == saving


@pytest.mark.usefixtures("short_rollouts")
def test_power_in_shadow_learns_nothing_from_powers_that_were_never_set(tmp_path):
    xapp = kept_in(tmp_path, Power)(learn=True, period_ms=20)
    with Testbed("derric", [xapp], settings=NETWORK) as bed:
        for _ in range(20):
            bed.step()
            xapp.drop_untried_decisions(Outcome(TxPower(ue=1, power_w=1), np.array([0]), "shadow", ""))
    assert (xapp.updates, files(tmp_path)) == (0, [])
