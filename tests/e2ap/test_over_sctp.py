"""Runs `with_sctp.py` on a kernel that has SCTP: this one, or else a guest's."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import typer
from typer.testing import CliRunner

pytest.importorskip("pycrate_asn1dir", reason="needs the extra [e2ap]")

from e2proto.errors import InputError
from riclab.cli import make_app
from riclab.e2ap import sctp
from tests.support import ROOT


def has_sctp():
    try:
        sctp.require_sctp()
    except InputError:
        return False
    return True


@pytest.mark.slow
@pytest.mark.timeout(1200)
def test_the_bridges_work_over_sctp():
    """All in one guest, since each costs its processes' start again."""
    command = [sys.executable, "-m", "pytest", "-q", "--tb=short", "-p", "no:cacheprovider", "tests/e2ap/with_sctp.py"]
    if not has_sctp():
        lab = Path(os.environ.get("RICLAB_SCTP_LAB") or ROOT.parent / "shared" / "tools" / "sctp-lab")
        if not lab.exists():
            pytest.skip(f"this kernel has no SCTP, and there is no {lab} to lend one: set RICLAB_SCTP_LAB")
        if subprocess.run([lab, "run", "true"], capture_output=True, check=False).returncode:
            subprocess.run([lab, "up"], check=True)
        command = [lab, "run", *command]
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
    done = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr


def refusal(*arguments):
    error = CliRunner().invoke(make_app(), ["serve", *arguments]).exception
    assert isinstance(error, InputError), error
    return str(error)


@pytest.mark.parametrize("command", [["gateway", "--secrets", "."], ["emulator", "slicing", "--e2ap", "127.0.0.1:1"]])
def test_without_sctp_both_commands_say_what_to_do(command, monkeypatch):
    monkeypatch.setattr(sctp, "_SCTP", 253)  # It is reserved for experiments, so no kernel has it.
    assert "sudo modprobe sctp" in refusal(*command)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("gateway --secrets . --host 0.0.0.0", "add --allow"),
        ("gateway --secrets . --allow gnb.example", "takes an IP address"),
        ("gateway --secrets . --cell 411", "such as 411=0x66c000"),
        ("gateway --secrets . --slice 1:0x1000000", "takes an SST"),
        ("emulator slicing", "needs --secrets"),
        ("emulator slicing --secrets . --peer flexric", "given by --e2ap"),
        ("emulator slicing --e2ap 127.0.0.1:1 --lockstep", "no --ric or --lockstep"),
        ("emulator slicing --e2ap 127.0.0.1", "host:port"),
        ("emulator slicing --e2ap 127.0.0.1:1 --peer flexrick", "Did you mean 'flexric'"),
    ],
)
def test_a_wrong_option_is_explained(arguments, message):
    assert message in refusal(*arguments.split())


@pytest.mark.slow
@pytest.mark.usefixtures("docker")
@pytest.mark.parametrize(
    ("service", "peer", "ending"),
    [
        ("gateway", "", "--host 127.0.0.1 --port 36421 --allow 127.0.0.0/8"),
        ("emulator", "", "--e2ap 10.0.0.2:36421"),
        ("emulator", "flexric", "--e2ap 10.0.0.2:36421 --peer flexric"),
    ],
)
def test_each_compose_override_gives_commands_that_riclab_takes(service, peer, ending):
    files = ["-f", "docker-compose.yml", "-f", f"docker-compose.e2ap-{service}.yml"]
    environment = os.environ | {"RICLAB_E2AP": "10.0.0.2:36421", "RICLAB_E2AP_PEER": peer}
    config = subprocess.check_output(
        ["docker", "compose", *files, "config", "--format=json"], cwd=ROOT, env=environment
    )
    services = json.loads(config)["services"]
    assert " ".join(services[service]["command"]).endswith(ending)
    serve = typer.main.get_command(make_app()).commands["serve"]
    for name in (service, "smo"):
        _, _, command, *arguments = services[name]["command"]
        assert serve.commands[command].make_context(command, arguments).params["plaintext"]
