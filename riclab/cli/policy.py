"""`riclab policy` and `riclab audit`."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from e2proto import TRAFFIC_STEERING
from e2proto.errors import InputError
from e2proto.files import read_text
from e2proto.policies import status_object
from riclab.cli.client import ric
from riclab.cli.options import Json, group

app = group("Set A1 policies on a running RIC.")

Id = Annotated[str, typer.Argument(metavar="ID", help="Any name for it.")]
Type = Annotated[str, typer.Option("--type", help="The policy's type.")]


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


@app.command()
def put(
    id_: Id, file: Annotated[Path, typer.Argument(help="Its body, in JSON or YAML.")], type_: Type = TRAFFIC_STEERING
) -> None:
    """Create or replace a policy."""
    created = ric().put_policy(id_, read_policy(file), type_)
    print(f"{id_} is {'created' if created else 'replaced'}")


@app.command()
def get(id_: Id, type_: Type = TRAFFIC_STEERING) -> None:
    """Print a policy's body."""
    print(json.dumps(ric().policy(id_, type_), indent=2))


@app.command()
def delete(id_: Id, type_: Type = TRAFFIC_STEERING) -> None:
    """Delete a policy."""
    ric().delete_policy(id_, type_)
    print(f"{id_} is deleted")


@app.command("list")
def list_() -> None:
    """Show every type and policy, and whether each is enforced."""
    from riclab.cli.output import show, table

    client = ric()
    policies = client.policies()
    rows: list[list[str | None]] = []
    for kind in client.policy_types():
        own = [policy for policy in policies if policy.type == kind]
        rows += [[kind, policy.id, " ".join(status_object(policy.reason).values())] for policy in own]
        if not own:
            rows.append([kind, None, None])
    show(table(["type", "policy", "status"], rows))
    for hint in dict.fromkeys(f"{policy.type}: {policy.hint}" for policy in policies if policy.hint):
        print(hint, file=sys.stderr)


def audit(
    xapp: Annotated[str | None, typer.Option(help="Only this xApp's.")] = None,
    ue: Annotated[int | None, typer.Option(help="Only those that name this UE.")] = None,
    cell: Annotated[int | None, typer.Option(help="Only those that name this cell.")] = None,
    lines: Annotated[int, typer.Option(min=1, max=10_000, help="From the end.")] = 30,
    as_json: Json = False,
) -> None:
    """Show the latest controls of a running RIC. Each has who sent it, why, and its outcome."""
    from riclab.cli import output

    entries = ric().audit(xapp=xapp, ue=ue, cell=cell, limit=lines)[::-1]
    if as_json:
        print(json.dumps([entry.model_dump(mode="json") for entry in entries]))
        return
    rows = []
    for entry in entries:
        values = [f"{key}={output.cell(value)}" for key, value in entry.values.items()]
        control = " ".join([entry.control, *values])
        outcome = f"{entry.outcome}: {entry.detail}" if entry.detail else entry.outcome
        rows.append([f"{entry.sent_s:.2f}", entry.xapp, control, outcome, entry.reason])
    output.show(output.table(["time s", "xApp", "control", "outcome", "reason"], rows))
