"""The command line. Each command imports what it needs when it runs, so that `--help` is quick."""

import os
from typing import Annotated

import typer

import riclab
from ric.process import run_main
from riclab.cli import check, demo, experiments, login, policy, record, run, serve, train, tune, xapp
from riclab.cli.importing import import_log
from riclab.cli.map import make_map
from riclab.cli.options import group

app = group("An O-RAN near-real-time RIC, an SMO and an emulated 5G network that reacts to control.")
app.command()(demo.demo)
app.command()(run.run)
app.command()(check.check)
app.command()(run.describe)
app.command()(run.report)
app.command()(record.record)
app.command("import")(import_log)
app.command()(experiments.compare)
app.command()(experiments.reproduce)
app.command()(tune.tune)
app.command("map")(make_map)
app.command()(run.image)
app.command()(login.login)
app.command()(login.logout)
app.add_typer(xapp.app, name="xapp")
app.command()(policy.audit)
app.add_typer(policy.app, name="policy")
app.add_typer(train.app, name="train")
app.add_typer(serve.app, name="serve")


def _show_version(asked: bool) -> None:
    if asked:
        print(f"riclab {riclab.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")  # gRPC's own log would repeat our messages in its words.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def main() -> None:
    run_main(lambda: app(prog_name="riclab"))
