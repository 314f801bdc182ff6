"""`riclab xapp attach`: an xApp in this terminal."""

import logging
import os
import sys
from pathlib import Path

from e2proto.addresses import Endpoint, Trust
from e2proto.deployed import DATA_VARIABLE
from e2proto.errors import InputError, RunError
from e2proto.names import checked_name
from ric.sdk.client import serve
from ric.sdk.runner import XAppRunner
from ric.smo.runtimes.driver import Launch
from ric.smo.runtimes.launcher import run_command
from riclab.deploy.choices import choose
from riclab.deploy.login import Login, riclab_home
from riclab.deploy.programs import Program


def attach(xapp: str, name: str | None) -> None:
    choice = choose(xapp)
    if isinstance(choice.xapp, Program):
        _check_program(choice.xapp)
    ric = Login.current()
    name = checked_name(name or choice.name)
    credential = ric.call("POST", f"/api/credentials/{name}").json()
    token = credential["token"]
    public_key = credential["bus_public_key"]
    bus = Endpoint.parse(ric.bus, "bus")
    if isinstance(choice.xapp, Program):
        _run(Launch(name, choice.xapp.descriptor, token, public_key), bus)
    else:
        logging.basicConfig(level=logging.INFO, format="%(message)s")
        trust = Trust(public_key) if public_key else None
        serve(XAppRunner(choice.xapp, name, token, _data_dir(name)), bus.trusting(trust))


def _check_program(program: Program) -> None:
    if program.descriptor.command is None:
        raise InputError(
            f"{program!r} cannot run in this terminal: use `riclab xapp deploy`, under Compose or Kubernetes"
        )
    if program.priority is not None:
        print("riclab: an attached command has the priority in its own Hello, not its descriptor's", file=sys.stderr)


def _run(launch: Launch, bus: Endpoint) -> None:
    name = launch.name
    command = launch.descriptor.command
    assert command is not None
    environment = {key: value for key, value in os.environ.items() if key != "RICLAB_TOKEN"}
    environment |= launch.environment(bus)
    environment[DATA_VARIABLE] = str(_data_dir(name))
    if exit_code := run_command(command.words, environment, Path(command.folder)):
        raise RunError(f"xApp '{name}' ended with exit code {exit_code}")


def _data_dir(name: str) -> Path:
    folder = riclab_home() / "data" / name
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot make {folder}: {error.strerror}. Set RICLAB_HOME to a folder of yours.") from None
    return folder
