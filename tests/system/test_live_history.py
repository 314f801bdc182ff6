"""History with real services: kills, two emulators, a user's agent, and the manual's program."""

import re
import subprocess
import sys
from contextlib import ExitStack, suppress

import psutil
import pytest

import riclab as package
from ric.sdk import XApp, on
from riclab.deploy.secrets import read_secret
from riclab.deploy.services import Services
from tests.support import ROOT, background, eventually, riclab

pytestmark = pytest.mark.slow


@pytest.fixture
def services(monkeypatch):
    """A broker, the emulators east and west, and an SMO with a3."""
    with ExitStack() as stack:
        services = Services(stack)
        services.start("broker", "--e2-port", 0, "--bus-port", 0)
        services.broker = services.address("broker")
        emulators = {"east": services, "west": Services(stack)}
        for name, own in emulators.items():
            own.secrets = services.secrets
            peers = ["--ric", services.broker["e2"], "--lab-port", 0]
            own.start("emulator", "campus-high-mobility", "--set", "ues.count=20", "--name", name, *peers)
        peers = [f"--lab={own.address('emulator')['lab']}" for own in emulators.values()]
        peers += ["--bus", services.broker["bus"]]
        services.start("smo", "--port", 0, "--state", services.folder / "smo", "--xapp", "a3", *peers)
        monkeypatch.setenv("RICLAB_URL", f"http://{services.address('smo')['smo']}")
        monkeypatch.setenv("RICLAB_TOKEN", read_secret(services.secrets, "api"))
        yield services


def kill_and_revive(services, words):
    (victim,) = [child for child in psutil.Process().children() if words in " ".join(child.cmdline())]
    victim.kill()
    victim.wait()
    services.revive()


def kinds(ric, network):
    with suppress(package.RunError):
        return [kind for kind in ric.events(network)["event"] if kind.endswith("_restarted")]


def test_every_second_outlives_each_services_kill(services):
    ric = package.connect()
    eventually(lambda: len(ric.runs()) == 2)
    ric.set_speed(5, "east")
    entry = eventually(lambda: ric.audit(limit=1))[0]

    kill_and_revive(services, "serve smo")
    eventually(lambda: kinds(ric, "east") == ["smo_restarted"])
    assert entry in ric.audit(limit=10_000)
    kill_and_revive(services, "serve broker")
    eventually(lambda: kinds(ric, "east") == ["smo_restarted", "broker_restarted"])
    now_s = ric.lab("east").time_s
    eventually(lambda: ric.run("east").tables["ues"].to_s > now_s + 1)
    for network in ("east", "west"):
        seconds = ric.history("kpis", network)["time_s"].to_list()
        assert seconds == list(range(1, len(seconds) + 1))
    assert len(ric.history("kpis", "east")) >= int(now_s)

    kill_and_revive(services, "--name east")
    eventually(lambda: kinds(ric, "east") == ["network_restarted"])
    assert {run.network: run.run for run in ric.runs() if run.current} == {"west": 1, "east": 2}
    assert len(ric.history("kpis", "east", run=1)) >= int(now_s)


class Watcher(XApp):
    @on.cells(period_ms=200)
    def look(self, cells):
        self.last = cells.cpu_usage_pct.tolist()


def test_a_users_agent_is_recorded_and_replays(services, tmp_path):
    agent = [ROOT / "examples" / "plain_agent.py", services.broker["e2"], read_secret(services.secrets, "agent")]
    ric = package.connect()
    with subprocess.Popen([sys.executable, *map(str, agent)]) as process:
        try:
            eventually(lambda: any(run.network == "plain" and "cells" in run.tables for run in ric.runs()))
            assert "east, plain, west" in riclab("record", "--out", tmp_path / "out", code=2).stderr
            riclab("record", "--network", "plain", "--seconds", 1, "--out", tmp_path / "out")
        finally:
            process.terminate()
    riclab("report", tmp_path / "out")
    watcher = Watcher()
    with package.Testbed(tmp_path / "out", [watcher]) as bed:
        bed.run()
    assert watcher.last == [40, 70]
    assert ric.history("kpis", "plain").is_empty()


def test_the_manuals_program_runs(capsys):
    page = (ROOT / "docs" / "history.md").read_text(encoding="utf-8")
    with background("demo", "demo", "--port", 0, "--set", "xapps=[a3]") as demo:
        assert "#token=" in demo.stdout.readline()
        eventually(lambda: any(entry.outcome == "applied" for entry in package.connect().audit()))
        exec("\n".join(re.findall(r"(?ms)^```py\n(.*?)^```", page)), {})
    assert "rows that a3 was handed" in capsys.readouterr().out
