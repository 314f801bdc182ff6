"""The chart and the SMO's pods, on a real cluster, in a namespace that enforces `restricted`."""

import base64
import json
import random
import re
from contextlib import contextmanager
from pathlib import Path

import httpx
import psutil
import pytest

from riclab.deploy.login import Login
from riclab.deploy.tunnel import TunnelProcess
from tests.cluster.releases import Release, acts, applied, soon, tool
from tests.support import STRONGEST, background, riclab, steering, xapps

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("cluster"), pytest.mark.timeout(900)]
BUNDLED = ["a3", "cpu-forecast", "placement", "power"]
NETWORKS = ["north", "east", "south", "west"]
POD_XAPPS = Path(__file__).with_name("pod_xapps.py")
POLICIES = "/A1-P/v2/policytypes/ORAN_TrafficSteeringPreference_2.0.0/policies"

READER = """
import pathlib
import version
from ric.sdk import XApp, on

class Reader(XApp):
    weights: pathlib.Path
    note: str = ""

    @on.start
    def begin(self):
        print("read", self.weights.stat().st_size, "bytes with", self.note)
        pathlib.Path(version.NAME).touch()

    @on.cells(period_ms=100)
    def work(self, cells):
        if version.NAME == "broken":
            raise ValueError("no luck")

    @on.stop
    def end(self):
        print("goodbye")
"""

# Takes connections to the API server, so that deleting its pod cuts the SMO off and nobody else.
RELAY = """
import asyncio, os
async def copy(reader, writer):
    while data := await reader.read(65536):
        writer.write(data)
    writer.close()
async def relay(reader, writer):
    theirs = await asyncio.open_connection(os.environ["KUBERNETES_SERVICE_HOST"], 443)
    await asyncio.gather(copy(reader, theirs[1]), copy(theirs[0], writer))
async def main():
    await (await asyncio.start_server(relay, port=6443)).serve_forever()
asyncio.run(main())
"""


def all_run(names=BUNDLED):
    return soon(lambda: all((xapp := xapps().get(name)) and xapp["state"] == "running" for name in names))


def secrets_of(release):
    found = release.get("secrets")
    return {secret["metadata"]["name"]: secret.get("data", {}) for secret in found}


def test_each_of_the_demos_xapps_gets_controls_applied(ric):
    soon(lambda: [name for name, xapp in xapps().items() if xapp["controls"]["applied"]] == BUNDLED)
    assert sorted(pod["metadata"]["labels"]["riclab/xapp"] for pod in ric.get("pods", "xapp")) == BUNDLED
    assert [xapp["restarts"] for xapp in xapps().values()] == [0] * len(BUNDLED)
    assert re.search(r"a3 +running", riclab("xapp", "list").stdout)


def test_only_the_smo_has_rights_and_no_token_is_shown(ric):
    all_run()
    pods = ric.get("pods")
    for pod in pods:
        has_token = any(volume["name"].startswith("kube-api-access") for volume in pod["spec"]["volumes"])
        assert has_token == (pod["metadata"]["labels"]["app.kubernetes.io/component"] == "smo")

    smo = f"--as=system:serviceaccount:{ric.namespace}:ric-smo"
    ric.kubectl("auth", "can-i", "create", "pods", smo)
    for denied in ("get secret/ric-api", "create pods --subresource=exec", "list pods --namespace=default"):
        ric.kubectl("auth", "can-i", *denied.split(), smo, code=1)

    found = secrets_of(ric)
    tokens = [*found.pop("ric-xapps").values(), *(data["token"] for data in found.values())]
    assert len(tokens) == len(BUNDLED) + 4
    shown = json.dumps(pods) + ric.kubectl("logs", ric.selector(), "--tail=-1")
    shown += tool("helm", "get", "notes", ric.name, "--namespace", ric.namespace)
    assert "connected to the RIC" in shown
    assert [token for token in tokens if base64.b64decode(token).decode() in shown] == []


def test_a_users_file_has_its_files_settings_logs_upgrades_and_data(ric, tmp_path):
    def deploy(version, fields="", code=0):
        (tmp_path / "reader.py").write_text(READER)
        (tmp_path / "version.py").write_text(f"NAME = {version!r}")
        (tmp_path / "weights.bin").write_bytes(version.encode() + random.Random(1).randbytes(3 * 2**20))
        return riclab("xapp", "deploy", f"reader.py,weights=weights.bin{fields}", cwd=tmp_path, code=code)

    def copy_in_data_folder():
        return ric.inside("reader", "head", "-c", "3", "/xapp-data/data/weights/weights.bin")

    deploy("one", ",note=$(RICLAB_BUS) $$")
    assert f"read {3 * 2**20 + 3} bytes with $(RICLAB_BUS) $$" in riclab("xapp", "logs", "reader").stdout
    riclab("xapp", "config", "reader", "note=live")
    assert "keeps the settings that were changed live" in deploy("two").stdout
    assert copy_in_data_folder() == "two"

    refusal = deploy("broken", code=1).stderr
    assert re.search("(?s)reader keeps its version.*ValueError: no luck", refusal)
    soon(lambda: copy_in_data_folder() == "two")

    riclab("xapp", "stop", "reader")
    assert ric.get("pods", "xapp", "reader") == []
    assert re.search("(?s)bytes with live.*goodbye", riclab("xapp", "logs", "reader").stdout)
    riclab("xapp", "start", "reader")
    assert riclab("xapp", "logs", "reader").stdout.count("bytes with live") == 2
    assert {"one", "two"} <= set(ric.inside("reader", "ls", "/xapp-data").split())

    riclab("xapp", "remove", "reader")
    assert ric.get("pods,persistentvolumeclaims", xapp="reader") == []
    assert not [key for key in secrets_of(ric)["ric-xapps"] if key.startswith("reader")]


def test_a_users_image_runs_unprivileged_in_shadow_and_is_upgraded(ric, images):
    riclab("xapp", "deploy", "--image", f"{images.users[0]},ttt_ms=0,priority=9", "--name", "mine", "--shadow")
    assert "version 1 as 10001" in riclab("xapp", "logs", "mine").stdout
    soon(lambda: xapps()["mine"]["controls"]["failed"].get("shadow"))
    assert applied("mine") == 0
    riclab("xapp", "shadow", "mine", "--off")
    riclab("xapp", "deploy", "--image", f"{images.users[1]},ttt_ms=0,priority=9", "--name", "mine")
    assert "version 2 as 10001" in riclab("xapp", "logs", "mine").stdout
    assert acts("mine")
    riclab("xapp", "remove", "mine")


def test_the_list_shows_why_a_pod_does_not_run(ric):
    entry = "riclab_xapps.handover.a3:A3"
    files = {"pod_xapps.py": base64.b64encode(POD_XAPPS.read_bytes()).decode()}
    descriptors = {
        "absent": {"image": "127.0.0.1:1/absent:1"},
        "greedy": {"entry": entry, "limits": {"cpus": 1000}},
        "glutton": {"entry": "pod_xapps.py:Glutton", "files": files, "limits": {"memory_mb": 200}},
    }
    reasons = {
        "absent": "cannot pull the image 127.0.0.1:1/absent:1 .*connection refused",
        "greedy": "cannot be scheduled .*Insufficient cpu",
        "glutton": "passed its limit of 200 MB of memory",
    }
    for name, descriptor in descriptors.items():
        Login.current().call("PUT", f"/api/xapps/{name}", json=descriptor)

    def shows_all():
        listed = riclab("xapp", "list").stdout
        return all(re.search(f"(?m)^{name}, .*{reason}", listed) for name, reason in reasons.items())

    soon(shows_all)
    for name in descriptors:
        Login.current().call("DELETE", f"/api/xapps/{name}")
    soon(lambda: list(xapps()) == BUNDLED)
    assert len(ric.get("persistentvolumeclaims", "xapp")) == len(BUNDLED)


@pytest.mark.parametrize("component", ["xapp", "broker", "emulator", "smo"])
def test_a_deleted_pod_heals_and_loses_nothing_that_was_acknowledged(ric, component):
    all_run()
    ttt_ms = 100 + len(component)
    policy = steering("AVOID", [len(component)])
    Login.current().call("PATCH", "/api/xapps/a3/config", json={"ttt_ms": ttt_ms})
    Login.current().call("PUT", f"{POLICIES}/kept", json=policy)
    ric.inside("power", "touch", f"/xapp-data/{component}")
    before = ric.uids("xapp")

    ric.kubectl("delete", "pods", ric.selector(component, "power" if component == "xapp" else None))

    soon(lambda: xapps()["power"]["controls"]["applied"] and Login.current().call("GET", "/api/networks").json())
    all_run()
    assert acts("power")
    assert len(before - ric.uids("xapp")) == (1 if component == "xapp" else 0)
    assert component in ric.inside("power", "ls", "/xapp-data").split()
    assert xapps()["a3"]["config"]["ttt_ms"] == ttt_ms
    assert Login.current().call("GET", f"{POLICIES}/kept").json() == policy
    Login.current().call("DELETE", f"{POLICIES}/kept")


@contextmanager
def relayed(ric):
    """The SMO reaches the API server through a relay. Gives the functions that end it and start it."""
    (broker,) = ric.get("pods", "broker")
    container = {key: broker["spec"]["containers"][0][key] for key in ("name", "image", "securityContext")}
    container["command"] = ["python", "-c", RELAY]
    spec = {"containers": [container], "securityContext": broker["spec"]["securityContext"]}
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "relay", "labels": {"app": "relay"}}, "spec": spec}

    def start():
        ric.kubectl("create", "--filename=-", input=json.dumps(pod))

    def end():
        ric.kubectl("delete", "pod", "relay", "--now")

    start()
    address = ric.kubectl("create", "service", "clusterip", "relay", "--tcp=443:6443", "-o=jsonpath={.spec.clusterIP}")
    host = "kubernetes.default.svc"  # The API server's certificate is for this name.
    smo = {"name": "smo", "env": [{"name": "KUBERNETES_SERVICE_HOST", "value": host}]}
    changes = {"hostAliases": [{"ip": address, "hostnames": [host]}], "containers": [smo]}
    ric.kubectl("patch", "deployment", "ric-smo", "--patch", json.dumps({"spec": {"template": {"spec": changes}}}))
    try:
        ric.kubectl("rollout", "status", "deployment/ric-smo")
        yield end, start
    finally:
        ric.kubectl("rollout", "undo", "deployment/ric-smo")
        ric.kubectl("rollout", "status", "deployment/ric-smo")
        ric.kubectl("delete", "pod/relay", "service/relay", "--now", "--ignore-not-found")


def test_the_loop_goes_on_while_the_api_server_is_out_of_reach(ric):
    before = ric.uids("xapp")
    with relayed(ric) as (cut, mend):
        all_run()
        cut()
        Login.current().call("PUT", "/api/xapps/late", json={"entry": "riclab_xapps.handover.a3:A3"})
        soon(lambda: "API server is out of reach" in xapps()["late"]["pending_reason"])
        riclab("xapp", "config", "a3", "ttt_ms=40")
        assert acts("power")
        assert [xapps()[name]["state"] for name in BUNDLED] == ["running"] * len(BUNDLED)
        assert "API server is out of reach" in riclab("xapp", "logs", "a3").stdout

        ric.kubectl("delete", "pods", ric.selector("smo"))  # Nor does one that starts now take them for ended.
        soon(lambda: "API server is out of reach" in xapps()["a3"]["pending_reason"])
        assert acts("power")

        mend()
        all_run([*BUNDLED, "late"])
        assert [xapps()[name]["restarts"] for name in BUNDLED] == [0] * len(BUNDLED)
        riclab("xapp", "remove", "late")
    assert ric.uids("xapp") == before


def test_the_tunnel_serves_the_page_and_the_bus_comes_back_and_ends(ric, tmp_path, monkeypatch):
    monkeypatch.setenv("RICLAB_HOME", str(tmp_path))
    tunnel = TunnelProcess(tmp_path)
    link = riclab("login", "--kubernetes", "--namespace", ric.namespace).stdout.strip()
    assert re.fullmatch(r"http://127\.0\.0\.1:\d+/#token=\w+", link)
    assert "<title>" in httpx.get(link, trust_env=False).text
    with background("xapp", "attach", f"{STRONGEST},margin_db=0,priority=9"):
        soon(lambda: "strongest" in xapps())
        assert acts("strongest")

    (forwarder,) = (each for each in psutil.process_iter(["cmdline"]) if str(tmp_path) in (each.info["cmdline"] or ()))
    forwarder.kill()
    soon(lambda: not tunnel.is_running())
    assert "a3" in riclab("xapp", "list").stdout
    assert httpx.get(link, trust_env=False).is_success

    riclab("logout")
    assert not tunnel.is_running()
    assert "no RIC is known" in riclab("xapp", "list", code=2).stderr


def test_an_upgrade_keeps_secrets_and_state_and_the_xapps_follow_its_image_and_encryption(ric, images):
    all_run()
    riclab("xapp", "config", "a3", "ttt_ms=60")
    kept = secrets_of(ric)
    before = ric.uids(None)
    ric.upgrade(networkPolicies=False)
    assert ric.uids(None) == before

    ric.upgrade(image={"tag": "next"}, plaintext=True)
    soon(lambda: not before & ric.uids("xapp"))
    all_run()
    assert acts("power")
    assert {pod["spec"]["containers"][0]["image"] for pod in ric.get("pods")} == {f"{images.values['repository']}:next"}
    assert ric.inside("power", "printenv", "RICLAB_BUS_PUBLIC_KEY") == "\n"
    assert secrets_of(ric) == kept
    assert xapps()["a3"]["config"]["ttt_ms"] == 60


def test_the_cluster_takes_the_gateways_objects(ric):
    gateway = {"enabled": True, "allow": ["192.0.2.0/24", "198.51.100.7"], "service": {"type": "NodePort"}}
    other = Release("gate", ric.namespace, ric.home)
    manifests = other.helm("template", values={"gateway": gateway})
    answer = ric.kubectl("create", "--dry-run=server", "--filename=-", "--output=name", input=manifests).split()
    kinds = {name.partition("/")[0].partition(".")[0] for name in answer if name.endswith("/gate-gateway")}
    assert kinds == {"deployment", "service", "networkpolicy"}


@pytest.fixture(scope="module")
def second(images, namespace, tmp_path_factory):
    """In the same namespace, with a user's own secrets, scenario and xApp."""
    folder = tmp_path_factory.mktemp("second")
    release = Release("2nd.release-whose-name-is-as-long-as-helm-allows-them", namespace, folder / "home")
    kinds = ("api", "bus", "agent", "lab")
    riclab("serve", "secrets", "--secrets", folder)
    for kind in kinds:
        release.kubectl("create", "secret", "generic", f"own-{kind}", f"--from-file={folder / kind}")
    town = "{version: 1, cells: {count: 4}, transport: {orchestrators: 4}}"
    values = {
        "image": images.values,
        "secrets": {kind: f"own-{kind}" for kind in kinds},
        "files": {"town.yaml": town, "pod_xapps.py": POD_XAPPS.read_text()},
        "networks": [{"scenario": "town.yaml", "name": name, "set": {"ues": {"count": 8}}} for name in NETWORKS],
        "xapps": ["pod_xapps.py:Tally,shards=4"],
    }
    release.helm("install", values=values)
    try:
        assert (folder / "api" / "token").read_text() in release.log_in()
        yield release
    finally:
        release.riclab("logout")


def test_four_networks_and_four_shards_lose_no_report_under_one_broker(second, monkeypatch):
    monkeypatch.setenv("RICLAB_HOME", str(second.home))
    assert list(xapps()) == [f"tally-{shard}" for shard in range(4)]

    def said(word):
        logs = second.kubectl("logs", second.selector("xapp"), "--container=xapp", "--tail=-1")
        return set(re.findall(rf"(?m)^{word} (\w+) (\d+)$", logs))

    soon(lambda: all(xapp["reports"] >= 50 * len(NETWORKS) for xapp in xapps().values()))
    soon(lambda: said("whole") == {(network, str(domain)) for network in NETWORKS for domain in range(4)})
    assert said("lost") == set()
    assert [(xapp["dropped"], xapp["gaps"]) for xapp in xapps().values()] == [(0, 0)] * 4


def test_two_releases_share_a_namespace_and_uninstalling_one_leaves_no_pod_of_it(ric, second):
    assert f"--release {second.name}" in riclab("login", "--kubernetes", "-n", ric.namespace, code=2).stderr
    all_run()
    soon(lambda: len(second.get("pods", "xapp")) == 4)
    first = ric.uids(None)

    second.helm("uninstall")
    soon(lambda: second.get("pods") == [])
    assert "no longer in the namespace" in second.riclab("xapp", "list", code=1).stderr
    assert len(second.get("persistentvolumeclaims")) == 1 + 4
    second.kubectl("delete", "persistentvolumeclaims", second.selector("smo"))
    soon(lambda: second.get("persistentvolumeclaims") == [])

    assert ric.uids(None) == first
    assert acts("power")
