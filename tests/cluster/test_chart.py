"""What the chart makes of its values. These need `helm`, and no cluster."""

import base64
import json
import re

import pytest
import typer
import yaml

from ric.smo.runtimes.kube.settings import ReleaseSettings
from riclab.cli import serve
from riclab.cli.options import parse_settings
from riclab.deploy import keys
from tests.cluster.releases import CHART, tool

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("helm")]
GATEWAY = {"enabled": True, "allow": ["192.0.2.0/24"]}


def template(values, *options, release="ric", code=0):
    words = ["helm", "template", release, CHART, "--values", "-", *options]
    return tool(*words, input=json.dumps(values), code=code)


def rendered(values, *options, release="ric"):
    found = [each for each in yaml.safe_load_all(template(values, *options, release=release)) if each]
    by_name = {(each["kind"], each["metadata"]["name"]): each for each in found}
    assert len(by_name) == len(found)
    return by_name


def pod_of(objects, name):
    return objects["Deployment", name]["spec"]["template"]["spec"]


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"netwoks": []}, "netwoks"),
        ({"networks": [{"name": "north"}]}, "scenario"),
        ({"networks": [{"scenario": "hex"}, {"scenario": "hex"}]}, "two networks are called hex"),
        ({"networks": [{"scenario": "town.yaml"}]}, r"--set-file 'files.town\\.yaml=town.yaml'"),
        ({"image": {"tag": 1.0}}, "put it in quotes"),
        ({"image": {"repository": "riclab:0.2"}}, "repository"),
        ({"plaintext": "false"}, "plaintext"),
        ({"storage": {"size": 5}}, "size"),
        ({"secrets": {"bus": "mine"}}, "both secrets.bus and secrets.agent"),
        ({"gateway": {"enabled": True}}, "gateway.allow"),
    ],
)
def test_a_mistake_is_refused_by_name(values, cause):
    assert re.search(cause, template(values, code=1))


def test_a_users_text_stays_text():
    text = '\ufeffa: "{{ .Values }}"\r\n---\n# $(HOME) é\n'
    network = {"scenario": "town.yaml", "name": "007", "seed": 2**31, "set": {"ues": {"count": 2_000_000}, "a.b": [1]}}
    values = {"files": {"town.yaml": text, "1": "no"}, "networks": [network], "xapps": ["x.py,note=$(HOME): #"]}
    objects = rendered(values, "--set", "image.tag=20270101", "--namespace", "123", release="true")

    assert objects["ConfigMap", "true-files"]["data"] == values["files"]
    assert objects["Deployment", "true-emulator-007"]["metadata"]["labels"]["riclab/network"] == "007"
    (emulator,) = pod_of(objects, "true-emulator-007")["containers"]
    assert emulator["image"] == "riclab:20270101"
    assert f"--seed={2**31}" in emulator["args"]
    settings = [word.removeprefix("--set=") for word in emulator["args"] if word.startswith("--set=")]
    assert parse_settings(settings) == {"ues.count": 2_000_000, "a.b": [1]}
    assert "--xapp=x.py,note=$$(HOME): #" in pod_of(objects, "true-smo")["containers"][0]["args"]
    told = ReleaseSettings.model_validate_json(objects["ConfigMap", "true-smo"]["data"]["release.json"])
    assert (told.namespace, told.release) == ("123", "true")


def test_long_names_give_valid_services_that_differ():
    values = {"networks": [{"scenario": "hex", "name": "n" * 62 + end} for end in "12"], "gateway": GATEWAY}
    names = [
        name for end in "12" for kind, name in rendered(values, release="9." + "r" * 50 + end) if kind == "Service"
    ]
    assert len(set(names)) == 2 * 5
    assert [name for name in names if not re.fullmatch(r"[a-z][a-z0-9-]{,61}[a-z0-9]", name)] == []


def test_the_keys_are_ones_that_the_services_read(tmp_path):
    objects = rendered({})
    for kind in ("api", "bus", "agent", "lab"):
        (tmp_path / kind).mkdir()
        for file, content in objects["Secret", f"ric-{kind}"]["data"].items():
            (tmp_path / kind / file).write_bytes(base64.b64decode(content))
    for link in (keys.API, keys.E2, keys.LAB):
        trust = keys.read_trust(tmp_path, link)
        assert (trust.key, trust.name) == (keys.read_certificate(tmp_path, link).chain.read_text(), keys.OWN_NAME)
    assert keys.read_bus_trust(tmp_path).key


def test_every_pod_gets_the_pull_secrets_and_the_choice_of_plain_text():
    objects = rendered({"imagePullSecrets": ["one", {"name": "two"}], "plaintext": True, "gateway": GATEWAY})
    pods = [pod_of(objects, name) for kind, name in objects if kind == "Deployment"]
    assert len(pods) == 4
    for pod in pods:
        assert pod["imagePullSecrets"] == [{"name": "one"}, {"name": "two"}]
        assert "--plaintext" in pod["containers"][0]["command"]
    told = ReleaseSettings.model_validate_json(objects["ConfigMap", "ric-smo"]["data"]["release.json"])
    assert told.pods.pull_secrets == ["one", "two"]


def test_each_service_gets_only_options_that_it_has():
    gateway = GATEWAY | {"cells": ["411=0x66c000"], "slices": [1, "1:0x7b"]}
    networks = [{"scenario": "hex", "seed": 0, "set": {"ues.count": 1}}]
    objects = rendered({"gateway": gateway, "networks": networks, "xapps": ["a3"], "plaintext": True})
    services = typer.main.get_command(serve.app).commands
    for name in (name for kind, name in objects if kind == "Deployment"):
        (container,) = pod_of(objects, name)["containers"]
        _, _, service, *words = container["command"] + container.get("args", [])
        assert services[service].make_context(service, words).params["plaintext"]


def test_the_network_policies_let_in_each_link_and_no_other():
    objects = rendered({"gateway": GATEWAY})
    allowed = set()
    for policy in (each["spec"] for (kind, _), each in objects.items() if kind == "NetworkPolicy"):
        server = policy["podSelector"]["matchLabels"]["app.kubernetes.io/component"]
        for rule in policy.get("ingress", ()):
            for client in rule["from"]:
                labels = client.get("podSelector", {}).get("matchLabels")
                assert labels is None or labels["app.kubernetes.io/instance"] == "ric"
                name = labels["app.kubernetes.io/component"] if labels else client["ipBlock"]["cidr"]
                allowed |= {(name, server, port["port"]) for port in rule["ports"]}
    assert allowed == {
        ("emulator", "broker", 36421),
        ("gateway", "broker", 36421),
        ("smo", "broker", 4560),
        ("xapp", "broker", 4560),
        ("smo", "emulator", 36422),
        ("xapp", "smo", 8080),
        ("restorer", "smo", 8080),
        ("192.0.2.0/24", "gateway", 36421),
    }


def test_a_network_starts_over_for_a_changed_scenario_and_not_for_a_changed_xapp():
    def checksum(**files):
        objects = rendered({"files": {f"mine.{ending}": text for ending, text in files.items()}})
        pod = objects["Deployment", "ric-emulator-tour"]["spec"]["template"]
        return pod["metadata"]["annotations"]["checksum/files"]

    assert checksum(py="old", yaml="old") == checksum(py="new", yaml="old") != checksum(py="old", yaml="new")
