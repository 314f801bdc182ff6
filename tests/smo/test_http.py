"""A1's ids and notifications, request bodies, media types and addresses."""

import mimetypes
import socket
from types import SimpleNamespace

import httpx
import pytest

from e2proto.addresses import Endpoint
from ric.sdk import PolicyType, XApp, on
from ric.smo import api, notifier, server
from ric.smo.records import Schema
from ric.smo.views import RolloutView
from riclab.cli import rollout

TYPES = "/A1-P/v2/policytypes"
ENFORCED = {"enforceStatus": "ENFORCED"}


class Judge(XApp):
    """Like the bundled xApps, it judges its policies only when its period is up."""

    @on.start
    def begin(self):
        self.policies = []

    @on.policy(PolicyType("t", {}))
    def take(self, policy):
        self.policies.append(policy)

    @on.timer(period_ms=1000)
    def judge(self):
        for policy in self.policies:
            if policy.body.get("reason"):
                policy.not_enforced(policy.body["reason"])
            else:
                policy.enforced()


@pytest.fixture
def told_within(rig, monkeypatch):
    """Runs the rig, and returns what the consumer was told meanwhile."""
    told, telling = [], notifier.Notifier(rig.smo)

    def post(url, json, **_):
        told.append(json)
        return httpx.Response(204, request=httpx.Request("POST", url))

    def run(seconds):
        told.clear()
        for _ in range(seconds * 5):
            telling.notify()
            rig.run(0.2)
        return told

    monkeypatch.setattr(notifier.httpx, "post", post)
    return run


def put(rig, body):
    params = {"notificationDestination": "http://127.0.0.1:9/"}
    rig.http.put(f"{TYPES}/t/policies/p", json=body, params=params).raise_for_status()


def not_enforced(reason):
    return {"enforceStatus": "NOT_ENFORCED", "enforceReason": reason}


@pytest.mark.parametrize("reason", ["", "SCOPE_NOT_APPLICABLE", "OTHER_REASON"])
def test_the_first_notification_is_the_verdict(rig, told_within, reason):
    rig.deploy(Judge)
    put(rig, {"reason": reason})
    assert told_within(3) == [not_enforced(reason) if reason else ENFORCED]


def test_an_update_an_upgrade_and_a_pause_notify_nothing_and_a_stop_does(rig, told_within):
    rig.deploy(Judge)
    rig.paused = True
    put(rig, {})
    assert told_within(3) == []
    rig.paused = False
    assert told_within(3) == [ENFORCED]
    put(rig, {"other": 1})
    rig.deploy(Judge, settle_s=0)
    assert told_within(5) == []
    rig.http.post("/api/xapps/x/stop")
    assert told_within(2) == [not_enforced("OTHER_REASON")]


def test_a_policy_waits_for_an_xapp_that_is_starting(rig, told_within):
    rig.desired.policy_types.put("t", Schema(text="{}"))
    rig.deploy(Judge, settle_s=0)
    put(rig, {})
    assert told_within(3) == [ENFORCED]


def test_an_id_belongs_to_one_type(rig):
    for kind in ("t", "u"):
        rig.desired.policy_types.put(kind, Schema(text="{}"))
    answers = [rig.http.put(f"{TYPES}/{kind}/policies/p", json={}) for kind in ("t", "u", "t")]
    assert [answer.status_code for answer in answers] == [201, 400, 200]
    assert ("the type t" in answers[1].json()["detail"], list(rig.desired.policies.now)) == (True, ["t/p"])


@pytest.mark.parametrize(("size", "status"), [(100, 201), (101, 413)])
def test_a_chunked_body_is_taken_up_to_the_limit(rig, monkeypatch, size, status):
    monkeypatch.setattr(api, "_MAX_BODY_BYTES", 100)
    rig.desired.policy_types.put("t", Schema(text="{}"))
    chunks = iter([b"{", b" " * (size - 2), b"}"])
    answer = rig.http.put(f"{TYPES}/t/policies/p", content=chunks, headers={"Content-Type": "application/json"})
    assert (answer.request.headers["Transfer-Encoding"], answer.status_code) == ("chunked", status)


def test_the_pages_media_types_are_not_the_systems(rig):
    paths = {"/": "text/html", "/static/main.js": "text/javascript", "/static/style.css": "text/css"}
    paths["/static/icon.svg"] = "image/svg+xml"
    for suffix in (".html", ".js", ".css", ".svg"):
        mimetypes.add_type("text/plain", suffix)  # As Python does from the registry.
    rig.restart_smo()
    assert {path: rig.http.get(path).headers["Content-Type"].partition(";")[0] for path in paths} == paths


def test_the_smo_listens_on_ipv6(rig):
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("needs IPv6 on the loopback")

    def ready(smo):
        assert httpx.get(f"http://[::1]:{smo}/health", trust_env=False).json() == {"status": "ok"}
        raise SystemExit

    with pytest.raises(SystemExit):
        server.serve(rig.smo, Endpoint("::1", 0), token="t", certificate=None, bundled={}, chores=[], ready=ready)


@pytest.mark.parametrize("is_newer", [False, True])
def test_a_failed_deployment_names_the_rics_older_python(rig, monkeypatch, is_newer):
    major, minor = map(int, rig.http.get("/api/about").json()["python"].split("."))
    ours = minor + 1 if is_newer else minor
    monkeypatch.setattr(rollout, "sys", SimpleNamespace(version_info=(major, ours, 0)))
    rig.deploy(Judge)
    answer = rig.deploy(Judge, unknown=1)
    with pytest.raises(rollout.RunError, match="x is running, and its controls are applied") as failure:
        rollout.report_rollout(rig.client, RolloutView(**answer), in_rics_image=True)
    assert (f"RICLAB_PYTHON={major}.{ours} docker compose" in str(failure.value)) == is_newer


def test_past_the_limit_a_policy_can_be_replaced_but_not_added(rig, monkeypatch):
    monkeypatch.setattr(api.a1, "MAX_POLICIES", 2)
    rig.desired.policy_types.put("t", Schema(text="{}"))
    codes = [rig.http.put(f"{TYPES}/t/policies/{name}", json={}).status_code for name in "abca"]
    assert codes == [201, 201, 507, 200]
