"""The command line. Only the chosen command is loaded, and it imports what it needs when it runs."""

import gc
import os
import pkgutil
import sys
from collections.abc import Iterable
from typing import Annotated

import typer

import riclab
from ric.process import run_main
from riclab.cli.options import group

# Each is a function or a group of commands, in a module of this package.
COMMANDS = {
    "demo": "demo:demo",
    "run": "run:run",
    "check": "check:check",
    "describe": "run:describe",
    "report": "run:report",
    "record": "record:record",
    "import": "importing:import_log",
    "compare": "experiments:compare",
    "reproduce": "experiments:reproduce",
    "tune": "tune:tune",
    "map": "map:make_map",
    "image": "run:image",
    "login": "login:login",
    "logout": "login:logout",
    "xapp": "xapp:app",
    "audit": "policy:audit",
    "policy": "policy:app",
    "train": "train:app",
    "serve": "serve:app",
}
_OBJECTS_BETWEEN_COLLECTIONS = 20_000  # With Python's 700, a tenth of the time to start goes on looking for garbage.


def make_app(names: Iterable[str] = COMMANDS) -> typer.Typer:
    app = group("An O-RAN near-real-time RIC, an SMO and an emulated 5G network that reacts to control.")
    app.callback()(_options)
    for name in names:
        command = pkgutil.resolve_name(f"riclab.cli.{COMMANDS[name]}")
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name)(command)
    return app


def _show_version(asked: bool) -> None:
    if asked:
        print(f"riclab {riclab.__version__}")
        raise typer.Exit


def _options(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")  # gRPC's own log would repeat our messages in its words.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def main() -> None:
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    chosen = [name for name in sys.argv[1:2] if name in COMMANDS]
    run_main(lambda: make_app(chosen or COMMANDS)(prog_name="riclab"))
