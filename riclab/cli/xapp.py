"""`riclab xapp` and `riclab login`: the commands that work against a running RIC."""

import json
import logging
import time
from collections.abc import Container
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from e2proto.errors import RunError
from e2proto.names import checked_name
from riclab.cli import options
from riclab.cli.options import Json, group

if TYPE_CHECKING:
    from riclab.login import Login

app = group("Make an xApp, or work with those of a running RIC.")

_XAPP_HELP = "A bundled xApp, path.py:Class or module:Class, and then ,key=value for each field."
Name = Annotated[str, typer.Argument(help="As `riclab xapp list` shows it.")]
NewName = Annotated[str | None, typer.Option(help="By default the class's name, in lower case with hyphens.")]
_WAIT_S = 120
_POLL_S = 0.1


def login(
    project: Annotated[
        str | None, typer.Option(envvar="COMPOSE_PROJECT_NAME", help="The Compose project, if several run.")
    ] = None,
) -> None:
    """Connect to the RIC that Compose started. This fetches its token for the xapp, policy and audit commands."""
    from riclab.login import from_compose

    found = from_compose(project)
    found.save()
    print(found.link)


@app.command()
def new(name: Annotated[Path, typer.Argument(help="The folder to make.")]) -> None:
    """Write a working xApp. It comes with its test, its descriptor and a Dockerfile."""
    from riclab.scaffold import create

    print(*create(name), f"Test it with `pytest {name}`, and run it with `riclab xapp deploy {name}`.", sep="\n")


@app.command()
def attach(
    xapp: Annotated[str, typer.Argument(help=_XAPP_HELP)],
    name: NewName = None,
    reload: Annotated[bool, typer.Option("--reload", help="Start it again whenever you save it.")] = False,
) -> None:
    """Run an xApp in this terminal or debugger, until Ctrl-C."""
    if reload:
        from riclab.reloading import attach_and_reload

        options.ric().call("GET", "/health")
        attach_and_reload(xapp, ["--name", checked_name(name)] if name else [])
    from ric.sdk.client import serve
    from ric.sdk.runtime import Runtime
    from ric.sdk.xapp import default_name
    from riclab.catalogue import build

    built, ric = build(xapp), options.ric()
    name = checked_name(name or default_name(type(built)))
    token = ric.call("POST", f"/api/credentials/{name}").json()["token"]
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    serve(Runtime(built, name, token, Path.cwd()), ric.bus)


@app.command()
def deploy(
    xapp: Annotated[str | None, typer.Argument(help=f"{_XAPP_HELP} Or a descriptor: xapp.yaml, or its folder.")] = None,
    name: NewName = None,
    image: Annotated[
        str | None, typer.Option(metavar="IMAGE[,KEY=VALUE...]", help="Run this image: its own command, or XAPP in it.")
    ] = None,
    shadow: Annotated[bool, typer.Option("--shadow", help="Record its controls, and apply none.")] = False,
) -> None:
    """Hand an xApp to the SMO, which keeps it running. If one of that name runs, this is its upgrade."""
    from riclab.deployments import deployments

    descriptors, ric = deployments(xapp, image, name and checked_name(name)), options.ric()
    answers = {
        part: ric.call("PUT", _path(part), json=descriptor.model_dump(mode="json"), params={"shadow": shadow}).json()
        for part, descriptor in descriptors.items()
    }
    for part, answer in answers.items():
        now = _wait(ric, part, while_in={"upgrading"})
        if now.get("revision") != answer["revision"]:
            raise RunError(f"{part} keeps its version, because the new one failed:\n{now.get('upgrade_error')}")
        _report_start(ric, part)


@app.command()
def config(
    name: Name,
    changes: Annotated[list[str] | None, typer.Argument(metavar="[KEY=VALUE]...", help="Or none, to look.")] = None,
) -> None:
    """Change a running xApp's fields. If it refuses one, nothing changes."""
    from e2sim.scenario import parse_yaml
    from riclab.catalogue import split_fields

    ric = options.ric()
    ric.call("GET", f"{_path(name)}/logs", params={"lines": 1})  # It names the nearest, if there is no such xApp.
    if changes:
        fields = (_wait(ric, name, while_in=())["config_schema"] or {}).get("properties", {})
        values = {
            key: text if fields.get(key, {}).get("type") == "string" else parse_yaml(text, key)
            for key, text in split_fields(",".join([name, *changes]))[1].items()
        }
        ric.call("PATCH", f"{_path(name)}/config", json=values)
    xapp = _wait(ric, name, while_in=())
    defaults = {key: field.get("default") for key, field in (xapp["config_schema"] or {}).get("properties", {}).items()}
    print(json.dumps(defaults | xapp["config"] | {"priority": xapp["priority"]}, indent=2))


@app.command("shadow")
def set_shadow(name: Name, off: Annotated[bool, typer.Option("--off", help="Let it act again.")] = False) -> None:
    """Record an xApp's controls, and apply none. `riclab audit` shows them."""
    options.ric().call("PUT", f"{_path(name)}/shadow", json={"shadow": not off})
    print(f"{name} {'acts' if off else 'is in shadow'}")


@app.command("list")
def list_(as_json: Json = False) -> None:
    """Show each xApp's state, reports and controls."""
    from riclab.cli.output import cell, show, xapp_table

    xapps = options.ric().call("GET", "/api/xapps").json()
    if as_json:
        print(json.dumps(xapps))
        return
    show(xapp_table(xapps))
    for xapp in xapps:
        for key in ("last_error", "upgrade_error"):
            if xapp[key].strip():
                print(f"{xapp['name']}, {key.replace('_', ' ')}: {cell(xapp[key].strip().splitlines()[-1])}")


@app.command()
def logs(name: Name, lines: Annotated[int, typer.Option(min=1, max=10_000, help="From the end.")] = 100) -> None:
    """Show a deployed xApp's output."""
    print(options.ric().call("GET", f"{_path(name)}/logs", params={"lines": lines}).text, end="")


@app.command()
def stop(name: Name) -> None:
    """Stop a deployed xApp, and keep it for `start`."""
    (ric := options.ric()).call("POST", f"{_path(name)}/stop")
    _wait(ric, name, while_in={"stopping"})
    print(f"{name} is stopped")


@app.command()
def start(name: Name) -> None:
    """Start an xApp that was stopped."""
    (ric := options.ric()).call("POST", f"{_path(name)}/start")
    _report_start(ric, name)


@app.command()
def remove(name: Name) -> None:
    """Stop a deployed xApp and forget it."""
    (ric := options.ric()).call("DELETE", _path(name))
    _wait(ric, name, while_in={"stopping"})
    print(f"{name} is removed")


def _path(name: str) -> str:
    return f"/api/xapps/{checked_name(name.lower())}"


def _wait(ric: "Login", name: str, while_in: Container[str]) -> dict[str, Any]:
    deadline_s = time.monotonic() + _WAIT_S
    while True:
        xapp: dict[str, Any] = next((x for x in ric.call("GET", "/api/xapps").json() if x["name"] == name.lower()), {})
        if xapp.get("state") not in while_in:
            return xapp
        if time.monotonic() > deadline_s:
            raise RunError(f"{name} is still {xapp['state']} after {_WAIT_S} s: see `riclab xapp logs {name}`")
        time.sleep(_POLL_S)


def _report_start(ric: "Login", name: str) -> None:
    xapp = _wait(ric, name, while_in={"starting"})
    if xapp.get("state") != "running":
        log = ric.call("GET", f"{_path(name)}/logs", params={"lines": 30}).text.strip()
        raise RunError(
            f"{name} did not start:\n{log or xapp.get('last_error')}\n"
            f"The SMO keeps trying, until you deploy it again or run `riclab xapp remove {name}`."
        )
    print(f"{name} is running")
