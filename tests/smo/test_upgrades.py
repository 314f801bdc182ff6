"""Deployments, trials, shards and removals, on a moved clock."""

from itertools import groupby

import pytest

from e2proto.errors import InputError
from e2proto.starting import MAX_START_S
from ric.sdk import CpuQuota, EventA2, XApp, on
from ric.smo.descriptor import Descriptor
from ric.smo.runtimes.driver import Launch
from tests.smo.emulated_rig import EmulatedRig
from tests.smo.workers import Plain, Worker


def test_a_failed_trial_for_shadow_leaves_the_old_version_acting(rig):
    rig.deploy(Worker)
    rig.deploy(Worker, params={"shadow": True}, label="b", fault="crash")
    assert "no luck" in rig.view().upgrade_error
    assert (rig.view().shadow, rig.acting()) == (False, ["a"])


def test_the_old_version_acts_until_one_for_shadow_has_passed(rig):
    rig.deploy(Worker)
    rig.deploy(Worker, params={"shadow": True}, settle_s=1, label="b")
    assert (rig.view().state, rig.acting()) == ("upgrading", ["a"])
    rig.run(3)
    assert (rig.view().shadow, rig.view().config, rig.acting()) == (True, {"label": "b"}, [])


class OnEvent(XApp):
    threshold_dbm: float = -200  # No UE is ever under it.
    is_broken: bool = False

    @on.ues(when=EventA2(threshold_dbm="threshold_dbm", ttt_ms=4000))
    def look(self, ues):
        assert not self.is_broken


@pytest.mark.parametrize(
    ("config", "settle_s", "takes_over"),
    [({"threshold_dbm": 0, "is_broken": True}, 12, False), ({"threshold_dbm": 0}, 6, True), ({}, 12, True)],
    ids=["broken", "sound", "never fires"],
)
def test_a_trial_waits_a_while_for_an_event(tmp_path, monkeypatch, config, settle_s, takes_over):
    rig = EmulatedRig(tmp_path, monkeypatch)
    rig.deploy(OnEvent, settle_s=1)
    revision = rig.deploy(OnEvent, settle_s=3.6, **config)["revision"]
    assert rig.view().state == "upgrading"
    rig.run(settle_s - 3.6)
    assert (rig.view().state, rig.view().restarts, rig.view().revision == revision) == ("running", 0, takes_over)
    rig.desired.close()


class Writer(Worker):
    @on.start
    def note_start(self):
        self.store[f"{self.label} started"] = True
        if self.label == "b":
            del self.store["obsolete"]
        else:
            self.store["obsolete"] = 1

    @on.timer(period_ms=200)
    def write(self):
        self.store[f"{self.label} at {self.now_ms:g}"] = 1
        self.store["both"] = [self.label, self.now_ms]
        if self.extra and len(self.store) > self.extra:
            raise ValueError("too many")

    @on.stop
    def note_stop(self):
        self.store[f"{self.label} stopped"] = True


def times_ms(store, label):
    return [int(key.split()[-1]) for key in store if key.startswith(f"{label} at")]


def test_what_both_versions_store_during_a_trial_is_kept_or_logged(rig, caplog):
    rig.deploy(Writer, settle_s=1)
    rig.deploy(Writer, label="b")
    store = rig.saved_store()
    assert {"a started", "b started", "a stopped"} <= set(store)
    assert (store["both"][0], "obsolete" in store) == ("b", False)
    old, new = sorted(times_ms(store, "a")), sorted(times_ms(store, "b"))
    assert old[-1] - new[0] >= 2000
    for written in (old, new):
        assert written == list(range(written[0], written[-1] + 1, 200))
    assert f'these of the old one: {{"both":["a", {old[-1]}.0]}}' in caplog.text


def test_a_failed_trial_leaves_the_store_as_the_old_version_wrote_it(rig):
    rig.deploy(Writer, settle_s=1)
    rig.deploy(Writer, label="b", extra=15)
    assert "too many" in rig.view().upgrade_error
    store = rig.saved_store()
    assert (store["both"][0], store["obsolete"], [key for key in store if key.startswith("b ")]) == ("a", 1, [])


def test_a_refused_subscription_shows_in_the_state(rig):
    rig.deploy(Worker, watch_ms=200)
    assert rig.view().state == "refused"
    assert "unknown table" in rig.view().refusal


@pytest.mark.parametrize("is_upgrade", [False, True])
def test_a_start_is_no_hang_until_its_own_limit(rig, is_upgrade):
    if is_upgrade:
        rig.deploy(Worker)
    rig.deploy(Worker, fault="start", settle_s=60)
    view = rig.view()
    assert (view.state, view.busy, view.restarts) == ("upgrading" if is_upgrade else "starting", True, 0)
    rig.now_s += MAX_START_S - 60
    rig.run(1)
    assert f"did not finish starting in {MAX_START_S} s" in rig.view().upgrade_error + rig.view().last_error


class Sharded(XApp):
    """It acts at each step, under the name of its set and its shard."""

    broken_shard: int | None = -1
    gain: float = 1

    def __init__(self, shards=1, shard=None, **config):
        super().__init__(**config)
        self.part = f"{shards}/{shard}"
        self.is_broken = shard == self.broken_shard

    @on.timer(period_ms=200)
    def act(self):
        if self.is_broken:
            raise ValueError("no luck")
        self.send(CpuQuota(1, 100, reason=self.part))


def parts(shards):
    return ["1/None"] if shards == 1 else [f"{shards}/{shard}" for shard in range(shards)]


def names(shards):
    return ["x"] if shards == 1 else [f"x-{shard}" for shard in range(shards)]


LAYOUTS = pytest.mark.parametrize(("old", "new"), [(2, 1), (1, 2), (3, 2), (2, 3), (2, 2)])


@LAYOUTS
def test_exactly_one_set_of_shards_acts_at_each_step(rig, old, new):
    rig.deploy(Sharded, params={"shards": old})
    rig.configure(names(old)[-1], gain=2).raise_for_status()
    rig.deploy(Sharded, params={"shards": new}, settle_s=0)
    steps = [rig.acting() for _ in range(25)]
    assert all(step in (parts(old), parts(new)) for step in steps)
    assert (steps[0], steps[-1]) == (parts(old), parts(new))
    assert rig.states() == dict.fromkeys(names(old), "stopped") | dict.fromkeys(names(new), "running")
    assert (rig.view(names(new)[-1]).config["gain"], rig.data_removed) == (2, [])
    for replaced in set(names(old)) - set(names(new)):
        assert "would act on the same cells" in rig.http.post(f"/api/xapps/{replaced}/start").json()["detail"]


@LAYOUTS
def test_one_failed_shard_leaves_the_whole_old_set_acting(rig, old, new):
    before = rig.deploy(Sharded, params={"shards": old})
    rig.deploy(Sharded, params={"shards": new}, settle_s=0, broken_shard=None if new == 1 else new - 1)
    assert [rig.acting() for _ in range(25)] == [parts(old)] * 25
    assert rig.states() == dict.fromkeys(names(old), "running")
    assert {(rig.view(name).revision, "no luck" in rig.view(name).upgrade_error) for name in names(old)} == {
        (before["revision"], True)
    }
    assert sorted(rig.data_removed) == sorted(set(names(new)) - set(names(old)))


def test_stopping_an_xapp_ends_the_trial_of_its_shards(rig):
    rig.deploy(Sharded)
    rig.deploy(Sharded, params={"shards": 2}, settle_s=1)
    rig.http.post("/api/xapps/x/stop")
    rig.run(4)
    assert (rig.states(), rig.acting()) == ({"x": "stopped"}, [])


def test_a_trial_goes_on_under_the_next_smo(rig):
    rig.deploy(Worker)
    rig.deploy(Worker, settle_s=1, label="b")
    rig.restart_smo()
    rig.run(4)
    assert (rig.acting(), len(rig.processes)) == (["b"], 1)


def test_only_a_removal_deletes_the_data_folder_even_if_the_smo_is_killed(rig):
    rig.deploy(Worker)
    rig.deploy(Plain)
    rig.http.post("/api/xapps/x/stop")
    rig.run(1)
    rig.http.post("/api/xapps/x/start")
    rig.run(1)
    assert rig.data_removed == []
    rig.http.delete("/api/xapps/x")
    rig.restart_smo()
    assert rig.states() == {"x": "stopping"}
    rig.run(2)
    assert (rig.data_removed, rig.states()) == (["x"], {})


def test_a_deployment_straight_after_a_removal_starts_with_nothing(rig):
    rig.deploy(Writer, label="old")
    rig.http.delete("/api/xapps/x")
    rig.deploy(Writer, label="new")
    assert (rig.data_removed, rig.acting()) == (["x"], ["new"])  # The rig checks that no instance was there.
    assert [key for key in rig.saved_store() if key.startswith("old")] == []


class Urgent(Plain):
    priority = 7


def test_a_priority_that_the_class_sets_holds_under_the_smo(rig):
    rig.deploy(Urgent)
    assert rig.view().priority == 7
    rig.desired.deploy("x", Descriptor(entry=rig.view().entry, priority=0))
    rig.run(4)
    assert rig.view().priority == 0


def test_a_failed_upgrade_says_whose_error_it_is(rig):
    rig.deploy(Worker)
    body = {"entry": "tests.smo.workers:Worker", "version": "0.2", "config": {"fault": "crash"}}
    revision = rig.http.put("/api/xapps/x", json=body).json()["revision"]
    rig.run(2)
    first, *_, last = rig.view().upgrade_error.splitlines()
    assert (first, "no luck" in last) == (f"The new version 0.2 (revision {revision}) failed its trial:", True)


class ShortLived(XApp):
    lives: int = 0

    @on.timer(period_ms=200)
    def count(self):
        self.store["ticks"] = self.store.get("ticks", 0) + 1
        if self.store["ticks"] % 15 == 0 and self.store["ticks"] <= 15 * self.lives:
            raise ValueError("no luck")


def test_a_crash_loop_reads_so_during_its_short_lives_until_one_lasts(rig):
    rig.deploy(ShortLived, settle_s=0, lives=5)
    states = []
    while len(states) < 300:
        rig.run(0.2)
        states.append(rig.view().state)
    looping = states[states.index("crash-loop") :]
    assert rig.view().restarts == 5
    assert [state for state, _ in groupby(looping)] == ["crash-loop", "running"]


def test_a_stopped_xapp_is_not_started_beside_one_that_is_attached_under_its_name(rig):
    rig.deploy(Worker)
    rig.client.stop("x")
    rig.run(1)
    token = rig.http.post("/api/credentials/x").json()["token"]
    rig.start(Launch("x", Descriptor(entry="tests.smo.workers:Worker", config={"label": "attached"}), token))
    del rig.exit_codes["x"]  # It runs in a terminal, where the SMO does not look.
    rig.run(1)
    with pytest.raises(InputError, match="'x' is attached"):
        rig.client.start("x")
    rig.run(1)
    assert rig.acting() == ["attached"]


def test_a_trial_that_a_user_ends_just_as_it_passes_is_not_told_as_an_upgrade(rig, monkeypatch):
    promote = rig.desired.promote

    def overtaken(revision):
        rig.client.stop("x")
        return promote(revision)

    monkeypatch.setattr(rig.desired, "promote", overtaken)
    rig.deploy(Worker)
    rig.deploy(Worker, label="b")
    assert (rig.view().state, rig.view().config) == ("stopped", {})
    assert "xapp_upgraded" not in [note.event for note in rig.smo.notes.take()]
