"""Settings that are changed live: rolled back when they do harm, and kept through a new version."""

import pytest

from ric.smo import core, reconciler, settings
from ric.smo.reconciler import STABLE_S
from riclab.deploy.deployments import deployment
from tests.smo.workers import Plain, Worker
from tests.support import STRONGEST


@pytest.mark.parametrize(
    ("change", "why"),
    [({"fault": "crash"}, "no luck"), ({"fault": "hang"}, "hung for over 10 s"), ({"watch_ms": 200}, "unknown table")],
)
def test_a_setting_that_does_harm_is_rolled_back_alone(rig, change, why):
    rig.deploy(Worker)
    rig.configure(label="b", priority=3).raise_for_status()
    rig.run(1)
    rig.configure(**change).raise_for_status()
    rig.restart_smo()
    rig.run(13)
    (view,) = rig.http.get("/api/xapps").json()
    assert (view["state"], view["config"], view["priority"]) == ("running", {"label": "b"}, 3)
    assert (view["changed_live"], rig.acting()) == (["label", "priority"], ["b"])
    assert view["config_error"].startswith(f"{next(iter(change))}=")
    assert why in view["config_error"]
    rig.configure(label="c")
    assert rig.view().config_error == ""


def test_one_kill_is_not_blamed_on_a_setting_and_a_second_is(rig):
    rig.deploy(Worker)
    rig.configure(label="b")
    for label in ("b", "a"):
        rig.kill()
        rig.run(3)
        assert rig.acting() == [label]


def test_settings_that_have_run_well_stand(rig):
    rig.deploy(Worker)
    rig.configure(label="b")
    rig.run(STABLE_S + 1)
    for _ in range(2):
        rig.kill()
        rig.run(3)
    assert (rig.acting(), rig.view().config_error) == (["b"], "")


def test_a_paused_network_proves_no_setting(rig):
    rig.deploy(Worker)
    rig.paused = True
    rig.configure(fault="crash")
    rig.run(STABLE_S + 1)
    rig.paused = False
    rig.run(3)
    assert rig.acting() == ["a"]


def test_a_stopped_xapps_settings_are_shown_checked_and_changed(rig):
    rig.http.put("/api/xapps/x", json={"entry": "tests.smo.workers:Worker"})  # Only the xApp can tell its fields.
    rig.run(1)
    rig.http.post("/api/xapps/x/stop")
    rig.run(1)
    rig.restart_smo()
    assert rig.view().config_schema["properties"]["label"]["default"] == "a"
    assert "Did you mean 'label'" in rig.configure(labl="b").json()["detail"]
    assert "$.gain" in rig.configure(gain=0).json()["detail"]
    rig.configure(label="b").raise_for_status()
    rig.configure(fault="crash").raise_for_status()
    rig.http.post("/api/xapps/x/start")
    rig.run(3)
    assert (rig.acting(), rig.view().config) == (["b"], {"label": "b"})


def test_a_crashing_xapp_is_cured_step_by_step_and_at_once(rig):
    rig.deploy(Worker, fault="crash", settle_s=20)
    assert rig.view().state == "crash-loop"
    rig.configure(label="b").raise_for_status()
    rig.run(2)
    rig.configure(fault="").raise_for_status()
    rig.run(1)
    assert (rig.view().state, rig.acting()) == ("running", ["b"])


def test_the_shards_are_not_a_live_setting(rig):
    rig.deploy(Worker)
    assert "deploy the xApp again" in rig.configure(shards=2).json()["detail"]


@pytest.mark.parametrize("is_stopped", [False, True])
@pytest.mark.parametrize(
    ("cls", "named", "params", "kept"),
    [
        (Worker, {}, {}, {"label": "b", "extra": 2, "priority": 4}),
        (Worker, {"label": "a", "priority": 0}, {}, {"extra": 2}),
        (Plain, {}, {}, {"label": "b", "priority": 4}),
        (Worker, {}, {"reset": True}, {}),
    ],
    ids=["all", "named with defaults", "a field is gone", "reset"],
)
def test_a_new_version_keeps_the_live_settings_that_it_does_not_name(rig, is_stopped, cls, named, params, kept):
    live = {"label": "b", "extra": 2, "priority": 4}
    rig.deploy(Worker, gain=5)
    rig.configure(**live).raise_for_status()
    if is_stopped:
        rig.http.post("/api/xapps/x/stop")
    answer = rig.deploy(cls, params=params, **named)
    assert answer["kept"] == {"x": kept}
    assert answer["dropped"] == {"x": {key: value for key, value in live.items() if key not in kept}}
    view = rig.view()
    assert (view.revision, view.priority, "gain" in view.config) == (answer["revision"], kept.get("priority", 0), False)
    assert rig.acting() == [kept.get("label", "a")]
    assert rig.deploy(cls)["kept"] == {"x": kept}


def test_a_deployment_names_just_what_the_user_wrote(tmp_path):
    def sent(spec):
        body = deployment(str(spec), None, None).descriptor.model_dump(exclude_unset=True)
        return body["config"], body.get("priority")

    (tmp_path / "xapp.yaml").write_text("format: 1\nxapp: a3\nconfig: {ttt_ms: 0}")
    default = deployment(str(STRONGEST), None, None)
    assert "margin_db" in default.config_schema
    assert sent(STRONGEST) == ({}, None)
    assert sent(f"{STRONGEST},margin_db=3,priority=0") == ({"margin_db": 3}, 0)
    assert sent(tmp_path) == ({"ttt_ms": 0}, None)


def test_a_rollback_that_a_users_change_overtakes_is_told_only_once_it_happens(rig, monkeypatch):
    def overtaken(wanted, harm):
        monkeypatch.setattr(reconciler, "rolled_back", settings.rolled_back)
        rig.client.set_shadow("x")
        return settings.rolled_back(wanted, harm)

    monkeypatch.setattr(reconciler, "rolled_back", overtaken)
    rig.deploy(Worker)
    rig.configure(fault="crash")
    rig.run(4)
    assert (rig.view().config, rig.view().shadow) == ({}, True)
    assert [note.event for note in rig.smo.notes.take()].count("xapp_rolled_back") == 1


def test_a_setting_for_an_xapp_that_is_removed_meanwhile_is_refused(rig, monkeypatch):
    def remove_it(*_):
        rig.desired.remove("x")
        rig.run(3)
        return False

    rig.deploy(Worker)
    monkeypatch.setattr(core, "_is_failing", remove_it)
    answer = rig.configure(label="b")
    assert answer.status_code == 409
    assert "x has been removed" in answer.text
