"""`riclab policy` and `riclab audit`."""

import json
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import quote

import typer

from e2proto import TRAFFIC_STEERING
from e2proto.errors import InputError
from e2proto.files import read_text
from riclab.cli.options import Json, group, ric

app = group("Set A1 policies on a running RIC.")

Id = Annotated[str, typer.Argument(metavar="ID", help="Any name for it.")]
Type = Annotated[str, typer.Option("--type", help="The policy's type.")]
_TYPES = "/A1-P/v2/policytypes"


def read_policy(file: Path) -> Any:
    from e2sim.inputs.yaml_text import parse_yaml

    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        members = {}
        for key, value in pairs:
            if key in members:
                raise InputError(f"{file}: '{key}' is set twice")
            members[key] = value
        return members

    text = read_text(file, 1)
    try:
        return json.loads(text, object_pairs_hook=without_repeats)
    except InputError:
        raise
    except (ValueError, RecursionError):  # JSON may be indented with tabs, which YAML may not.
        return parse_yaml(text, file)


def _path(policy_type: str, *more: str) -> str:
    # Dots are escaped too, or an id of ".." would be taken for a step up the path.
    parts = [quote(part, safe="").replace(".", "%2E") for part in (policy_type, "policies", *more)]
    return "/".join([_TYPES, *parts])


@app.command()
def put(
    id_: Id, file: Annotated[Path, typer.Argument(help="Its body, in JSON or YAML.")], type_: Type = TRAFFIC_STEERING
) -> None:
    """Create or replace a policy."""
    created = ric().call("PUT", _path(type_, id_), json=read_policy(file)).status_code == 201
    print(f"{id_} is {'created' if created else 'replaced'}")


@app.command()
def get(id_: Id, type_: Type = TRAFFIC_STEERING) -> None:
    """Print a policy's body."""
    print(json.dumps(ric().call("GET", _path(type_, id_)).json(), indent=2))


@app.command()
def delete(id_: Id, type_: Type = TRAFFIC_STEERING) -> None:
    """Delete a policy."""
    ric().call("DELETE", _path(type_, id_))
    print(f"{id_} is deleted")


@app.command("list")
def list_() -> None:
    """Show every type and policy, and whether each is enforced."""
    from riclab.cli.output import show, table

    smo = ric()
    rows = []
    for kind in smo.call("GET", _TYPES).json():
        ids = smo.call("GET", _path(kind)).json()
        for id_ in ids:
            status = smo.call("GET", _path(kind, id_, "status")).json()
            rows.append([kind, id_, " ".join(status.values())])
        if not ids:
            rows.append([kind, None, None])
    show(table(["type", "policy", "status"], rows))


def audit(
    xapp: Annotated[str | None, typer.Option(help="Only this xApp's.")] = None,
    ue: Annotated[int | None, typer.Option(help="Only those that name this UE.")] = None,
    cell: Annotated[int | None, typer.Option(help="Only those that name this cell.")] = None,
    lines: Annotated[int, typer.Option(min=1, max=10_000, help="From the end.")] = 30,
    as_json: Json = False,
) -> None:
    """Show the latest controls of a running RIC. Each has who sent it, why, and its outcome."""
    from riclab.cli import output

    filters = {"xapp": xapp, "ue": ue, "cell": cell, "limit": lines}
    asked = {key: value for key, value in filters.items() if value is not None}
    entries = ric().call("GET", "/api/audit", params=asked).json()[::-1]
    if as_json:
        print(json.dumps(entries))
        return
    rows = []
    for entry in entries:
        values = [f"{key}={output.cell(value)}" for key, value in entry["values"].items()]
        control = " ".join([entry["control"], *values])
        outcome = f"{entry['outcome']}: {entry['detail']}" if entry["detail"] else entry["outcome"]
        rows.append([f"{entry['sent_s']:.2f}", entry["xapp"], control, outcome, entry["reason"]])
    output.show(output.table(["time s", "xApp", "control", "outcome", "reason"], rows))
