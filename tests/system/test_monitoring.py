"""The Compose override for Prometheus and Grafana, and its dashboard's queries against a real Prometheus."""

import json
import math
import re
import shutil
import socket
import subprocess
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

import httpx
import pytest
import yaml

from riclab.deploy.login import Login
from tests.support import ROOT, background, eventually

pytestmark = pytest.mark.slow
FOLDER = ROOT / "deploy" / "monitoring"
DASHBOARD = json.loads((FOLDER / "dashboard.json").read_text())
PROMETHEUS = yaml.safe_load((FOLDER / "prometheus.yml").read_text())
VARIABLES = {"$network": "demo", "$cell": ".*", "$__rate_interval": "10s"}


def filled_in(query):
    return re.sub(r"\$\w+", lambda variable: VARIABLES[variable[0]], query)


@pytest.fixture
def ask(tmp_path):
    """Asks a Prometheus that scrapes a demo, with the override's own settings."""
    if not shutil.which("prometheus"):
        pytest.skip("needs the program prometheus")
    with background("demo", "demo", "--port", 0, "--set", "xapps=[cpu-forecast]") as demo:
        assert "#token=" in demo.stdout.readline()
        login = Login.current()
        (tmp_path / "token").write_text(login.token)
        settings = (FOLDER / "prometheus.yml").read_text().replace("/secrets/api/token", str(tmp_path / "token"))
        settings = settings.replace("smo:8080", urlsplit(login.url).netloc).replace(": 5s", ": 1s")
        (tmp_path / "prometheus.yml").write_text(settings)
        with socket.create_server(("127.0.0.1", 0)) as free:
            address = f"127.0.0.1:{free.getsockname()[1]}"

        def ask(path, **params):
            with suppress(httpx.ConnectError):
                answer = httpx.get(f"http://{address}/api/v1/{path}", params=params, trust_env=False, timeout=30)
                if answer.status_code != httpx.codes.SERVICE_UNAVAILABLE:  # It is still starting.
                    return answer.raise_for_status().json()["data"]
            return {}

        command = ["prometheus", "--config.file=prometheus.yml", "--storage.tsdb.path=data"]
        with (
            (tmp_path / "log").open("w") as log,
            subprocess.Popen([*command, f"--web.listen-address={address}"], cwd=tmp_path, stderr=log) as prometheus,
        ):
            try:
                yield ask
                assert login.token not in json.dumps(ask("status/config")) + (tmp_path / "log").read_text()
            finally:
                prometheus.terminate()


def test_every_query_of_the_dashboard_has_an_answer(ask):
    for target in (target for panel in DASHBOARD["panels"] for target in panel.get("targets", ())):

        def numbers(target=target):
            found = ask("query", query=filled_in(target["expr"])).get("result", [])
            return [series for series in found if math.isfinite(float(series["value"][1]))]

        legend = set(re.findall(r"{{(\w+)}}", target["legendFormat"]))
        assert all(legend <= series["metric"].keys() for series in eventually(numbers)), target
    choices = {}
    for variable in DASHBOARD["templating"]["list"]:
        series, label = re.fullmatch(r"label_values\((.*), (\w+)\)", variable["query"]).groups()
        choices[variable["name"]] = ask(f"label/{label}/values", **{"match[]": filled_in(series)})
    assert choices == {"network": ["demo"], "cell": ["101", "108", "115", "122", "129", "136"]}


def test_the_override_publishes_on_loopback_and_mounts_what_its_files_name(docker):
    files = ["-f", "docker-compose.yml", "-f", "docker-compose.monitoring.yml"]
    printed = subprocess.check_output(["docker", "compose", *files, "config", "--format", "json"], cwd=ROOT)
    services = json.loads(printed)["services"]
    mounts = {}
    for name in ("prometheus", "grafana"):
        assert [port["host_ip"] for port in services[name]["ports"]] == ["127.0.0.1"]
        mounts |= {volume["target"]: volume["source"] for volume in services[name]["volumes"]}
    assert {Path(source) for source in mounts.values() if Path(source).is_absolute()} == set(FOLDER.iterdir())

    (job,) = PROMETHEUS["scrape_configs"]
    assert mounts[job["authorization"]["credentials_file"].removesuffix("/token")] == "api-secret"
    assert job["static_configs"] == [{"targets": [f"smo:{services['smo']['ports'][0]['target']}"]}]
    (source,) = yaml.safe_load((FOLDER / "grafana-datasource.yml").read_text())["datasources"]
    assert source["url"] == f"http://prometheus:{services['prometheus']['ports'][0]['target']}"
    assert {panel["datasource"]["uid"] for panel in DASHBOARD["panels"] if "targets" in panel} == {source["uid"]}
    home = services["grafana"]["environment"]["GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH"]
    assert Path(mounts[home]) == FOLDER / "dashboard.json"
