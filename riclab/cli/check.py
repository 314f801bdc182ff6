"""`riclab check`."""

import json
from typing import TYPE_CHECKING, Annotated, Any

import typer

from riclab.cli.options import XAPP_FORMS, Json, Seed

if TYPE_CHECKING:
    from riclab.checking.check import Finding


def check(
    xapp: Annotated[str, typer.Argument(metavar="XAPP[,KEY=VALUE...]", help=f"{XAPP_FORMS}.")],
    scenario: Annotated[
        str | None, typer.Option(help="A YAML file or a bundled name. By default demo or city, as the xApp needs.")
    ] = None,
    seed: Seed = 1,
    sequences: Annotated[
        int | None, typer.Option(min=0, help="How many random sequences of faults. By default up to 18.")
    ] = None,
    hang_s: Annotated[float | None, typer.Option(help="A handler that takes longer has hung. By default 5.")] = None,
    as_json: Json = False,
) -> None:
    """See whether an xApp survives trouble and faults. A failure is shrunk, and printed as a test."""
    from riclab.checking import check as checking
    from riclab.checking.judge import HANG_S

    def tell(line: str) -> None:
        if not as_json:
            print(line, flush=True)

    result = checking.check(
        xapp,
        scenario=scenario,
        seed=seed,
        sequences=sequences,
        hang_s=HANG_S if hang_s is None else hang_s,
        tell=tell,
    )
    finding = result.finding
    if as_json:
        printed = {"xapp": xapp, "scenario": result.scenario, "seed": seed, "passed": result.passed}
        print(json.dumps(printed | {"notes": result.notes, "failure": finding and _as_json(finding)}))
    elif finding:
        print(
            f"\n{finding.failure.kind}: {finding.failure.cause}\n\nThis test reproduces it:\n\n{finding.test}", end=""
        )
    else:
        print("", *result.notes, f"It survived all {len(result.passed)} cases.", sep="\n")
    if finding:
        raise typer.Exit(1)


def _as_json(finding: "Finding") -> dict[str, Any]:
    return {
        "case": finding.title,
        "kind": finding.failure.kind,
        "cause": finding.failure.cause,
        "settings": finding.case.settings,
        "events": finding.case.events,
        "test": finding.test,
    }
