"""`riclab run`, and the commands that go with it."""

import contextlib
import dataclasses
import gc
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from e2proto import HOLD_MS, TRAFFIC_STEERING
from e2proto.errors import InputError
from riclab import MODES
from riclab.cli.options import HoldMs, Json, Scenario, Seconds, Seed, Sets, XApps, check_output, parse_settings
from riclab.cli.policy import read_policy

if TYPE_CHECKING:
    from riclab.testbed.results import Result


def run(
    scenario: Scenario,
    xapp: XApps = None,
    seed: Seed = 1,
    seconds: Seconds = None,
    set_: Sets = None,
    mode: Annotated[
        str | None, typer.Option(metavar="|".join(MODES), help="Where the xApps run. By default the first that can.")
    ] = None,
    policy: Annotated[list[Path] | None, typer.Option(help="An A1 traffic-steering policy. Repeat for more.")] = None,
    out: Annotated[Path | None, typer.Option(help="A new folder to record into, for `riclab report`.")] = None,
    hold_ms: HoldMs = HOLD_MS,
    as_json: Json = False,
) -> None:
    """Run a scenario as fast as it goes, and print its KPIs. A recording's folder is replayed."""
    with _loading_modules():
        from e2sim.inputs.scenarios import is_recording, load_scenario

        settings = parse_settings(set_)
        if not is_recording(scenario):
            load_scenario(scenario, settings)  # So a mistake is told before the rest is loaded.
        from riclab.testbed.bed import Testbed

    files = policy or []
    with (
        contextlib.redirect_stdout(sys.stderr if as_json else sys.stdout),  # An xApp may print.
        Testbed(scenario, xapp or (), seed, settings, mode, out, hold_ms=hold_ms) as bed,
    ):
        for number, file in enumerate(files):
            body = read_policy(file)
            try:
                bed.put_policy(TRAFFIC_STEERING, str(number), body)
            except InputError as error:
                raise InputError(f"{file}: {error}") from None
        result = bed.run(seconds)
        statuses = [bed.policy_status(TRAFFIC_STEERING, str(number)) for number in range(len(files))]
    policies = [{"file": str(file), **status} for file, status in zip(files, statuses, strict=True)]
    if as_json:
        printed = dataclasses.asdict(result)
        if policies:
            printed["policies"] = policies
        print(json.dumps(printed))
    else:
        origin = "replayed" if is_recording(scenario) else f"seed {seed}"
        print(f"{scenario} with {', '.join(bed.xapps) or 'no xApp'}, {origin}")
        _show_result(result, policies)


@contextlib.contextmanager
def _loading_modules() -> Iterator[None]:
    """Their objects last, so Python need not look for garbage among them, now or as it exits."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def _show_result(result: "Result", policies: list[dict[str, str]]) -> None:
    from riclab.cli.output import failures, show, table

    print(f"{result.sim_seconds:g} s simulated in {result.wall_seconds:.2f} s, digest {result.digest}\n")
    controls = result.controls
    counts = [controls["sent"], controls["applied"], controls["pending"], failures(controls["failed"])]
    tables = [table(["KPI", "value"], result.kpis.items())] if result.kpis else []
    tables.append(table(["controls sent", "applied", "pending", "failed"], [counts]))
    if policies:
        rows = [[policy["file"], policy["enforceStatus"], policy.get("enforceReason")] for policy in policies]
        tables.append(table(["policy", "status at the end", "reason"], rows))
    show(*tables)


def describe(scenario: Scenario, set_: Sets = None) -> None:
    """Show what a scenario or a recording has. That is its settings, measurements and controls."""
    from e2sim.inputs.scenarios import is_recording, load_scenario
    from riclab import reference
    from riclab.cli.output import show, table

    if is_recording(scenario):
        from riclab.cli import description
        from riclab.replay.plan import Replayed

        sections = description.sections(Replayed(Path(scenario).expanduser(), parse_settings(set_), seed=1))
    else:
        loaded = load_scenario(scenario, parse_settings(set_))
        sections = [reference.settings(loaded), *reference.offer(loaded.profile)]
    show(*(table(rows[0], rows[1:]) for rows in sections))


def report(
    folder: Annotated[Path, typer.Argument(help="A recording.")],
    ue: Annotated[list[int] | None, typer.Option(help="Draw this UE's timeline. Repeat for more.")] = None,
) -> None:
    """Draw a recording as one page. It is report.html, with a timeline for each UE."""
    from riclab.recording import READ_ERRORS, Recording
    from riclab.recording_page import draw

    recording = Recording(folder)
    page = folder / "report.html"
    check_output(page, force=True)
    try:
        drawn = draw(recording, ue or ())
    except READ_ERRORS:
        recording.verify()  # polars does not say which file it failed on.
        raise
    drawn.write(page)
    print(f"Wrote {page}")


def image() -> None:
    """Build the Docker image riclab-base. It holds this installation, for your xApp's Dockerfile to start from."""
    from ric.smo.runtimes.engine import engine, engine_errors
    from riclab.deploy.image import TAG, base_image

    with engine_errors():
        base_image(engine())
    print(f"{TAG} is current")
