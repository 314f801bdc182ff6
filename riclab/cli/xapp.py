"""`riclab xapp`: making an xApp, and working with those of a running RIC."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from e2proto.errors import RunError
from e2proto.names import checked_name
from riclab.cli import options, rollout
from riclab.cli.client import ric
from riclab.cli.options import Json, group

app = group("Make an xApp, or work with those of a running RIC.")

_XAPP_HELP = f"{options.XAPP_FORMS}. All but a command take ,key=value for each field."
Name = Annotated[str, typer.Argument(help="As `riclab xapp list` shows it.")]
NewName = Annotated[str | None, typer.Option(help="By default that of its descriptor, class, image or script.")]


@app.command()
def new(name: Annotated[Path, typer.Argument(help="The folder to make.")]) -> None:
    """Write a working xApp. It comes with its test, its descriptor and a Dockerfile."""
    from riclab.deploy.scaffold import create

    print(*create(name), f"Test it with `pytest {name}`, and run it with `riclab xapp deploy {name}`.", sep="\n")


@app.command()
def attach(
    xapp: Annotated[str, typer.Argument(help=_XAPP_HELP)],
    name: NewName = None,
    reload: Annotated[bool, typer.Option("--reload", help="Start it again whenever you save it.")] = False,
) -> None:
    """Run an xApp in this terminal or debugger, until Ctrl-C."""
    if reload:
        from riclab.deploy.reloading import attach_and_reload

        ric().about()
        attach_and_reload(xapp, ["--name", checked_name(name)] if name else [])
    from riclab.deploy import attaching

    attaching.attach(xapp, name)


@app.command()
def deploy(
    xapp: Annotated[str | None, typer.Argument(help=_XAPP_HELP)] = None,
    name: NewName = None,
    image: Annotated[
        str | None, typer.Option(metavar="IMAGE[,KEY=VALUE...]", help="Run this image: its own command, or XAPP in it.")
    ] = None,
    shadow: Annotated[bool, typer.Option("--shadow", help="Record its controls, and apply none.")] = False,
    reset: Annotated[bool, typer.Option("--reset", help="Drop the settings that were changed live.")] = False,
) -> None:
    """Hand an xApp to the SMO, which keeps it running. If one of that name runs, this is its upgrade."""
    from riclab.deploy.deployments import deployment

    wanted = deployment(xapp, image, name and checked_name(name))
    client = ric()
    begun = client.deploy(wanted, shadow=shadow, reset=reset)
    rollout.report_rollout(client, begun, in_rics_image=not (wanted.descriptor.image or wanted.descriptor.command))


@app.command()
def config(
    name: Name,
    changes: Annotated[list[str] | None, typer.Argument(metavar="[KEY=VALUE]...", help="Or none, to look.")] = None,
) -> None:
    """Show or change an xApp's settings. If it refuses one, nothing changes; if it then fails, they are rolled back."""
    from e2sim.inputs.yaml_text import parse_yaml
    from riclab.catalogue import split_fields

    name = name.lower()
    client = ric()
    client.logs(name, 1)  # It names the nearest, if there is no such xApp.
    xapp = client.xapps()[name]
    if changes:
        values = {
            key: text if xapp.fields.get(key, {}).get("type") == "string" else parse_yaml(text, key)
            for key, text in split_fields(",".join([name, *changes]))[1].items()
        }
        client.configure(name, **values)
        xapp = rollout.watch_settings(client, name)
        if xapp.config_error:
            raise RunError(f"{name} has its earlier settings again. {xapp.config_error}")
    print(json.dumps(xapp.settings, indent=2))
    if xapp.config_error:
        print(f"{name}: {xapp.config_error}", file=sys.stderr)
    if xapp.state != "running":
        print(rollout.state_line(xapp), file=sys.stderr)


@app.command("shadow")
def set_shadow(name: Name, off: Annotated[bool, typer.Option("--off", help="Let it act again.")] = False) -> None:
    """Record an xApp's controls, and apply none. `riclab audit` shows them."""
    ric().set_shadow(name, not off)
    print(f"{name} {'acts' if off else 'is in shadow'}")


@app.command("list")
def list_(as_json: Json = False) -> None:
    """Show each xApp's state, reports and controls."""
    from riclab.cli.output import cell, show, xapp_table

    xapps = ric().xapps().values()
    if as_json:
        print(json.dumps([xapp.model_dump(mode="json") for xapp in xapps]))
        return
    show(xapp_table(xapps))
    for xapp in xapps:
        if xapp.pending_reason:
            print(f"{xapp.name}, pending: {cell(xapp.pending_reason)}")
        errors = {"last error": xapp.last_error, "upgrade error": xapp.upgrade_error, "config error": xapp.config_error}
        for kind, text in errors.items():
            if text.strip():
                print(f"{xapp.name}, {kind}: {cell(text.strip().splitlines()[-1])}")


@app.command()
def logs(name: Name, lines: Annotated[int, typer.Option(min=1, max=10_000, help="From the end.")] = 100) -> None:
    """Show a deployed xApp's output."""
    print(ric().logs(name, lines), end="")


@app.command()
def stop(name: Name) -> None:
    """Stop a deployed xApp, and keep it for `start`."""
    client = ric()
    client.stop(name)
    rollout.wait_while(client, [name.lower()], "stopping")
    print(f"{name} is stopped")


@app.command()
def start(name: Name) -> None:
    """Start an xApp that was stopped."""
    client = ric()
    client.start(name)
    rollout.report_start(client, [name.lower()])


@app.command()
def remove(name: Name) -> None:
    """Stop and delete an xApp, with its store and data."""
    client = ric()
    client.remove(name)
    rollout.wait_while(client, [name.lower()], "stopping")
    print(f"{name} is removed")
