"""`riclab compare` and `riclab reproduce`."""

import shlex
import sys
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from e2proto.errors import InputError, RunError
from riclab.cli import options

if TYPE_CHECKING:
    from riclab.experiments.baseline import Baseline
    from riclab.experiments.gate import Check
    from riclab.experiments.report import Report

STUDIES = ("handover", "placement", "cpu", "calibration", "city")

Out = Annotated[Path, typer.Option(help="The folder for results.csv, settings.json and report.html.")]


def compare(
    scenarios: Annotated[list[str], typer.Argument(help="YAML files or bundled names.")],
    arm: Annotated[
        list[str], typer.Option(metavar="XAPP[+XAPP...]|none", help="Repeat for each. Differences are from the first.")
    ],
    out: Out,
    seeds: Annotated[int, typer.Option(min=1, max=10_000, help="How many. Every arm runs on each.")] = 10,
    first_seed: Annotated[int, typer.Option(min=0, max=2**62, help="The others follow it.")] = 1,
    seconds: options.Seconds = None,
    set_: options.Sets = None,
    baseline: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="The --out of an earlier run of this comparison, to check against."),
    ] = None,
    fail_if_worse: Annotated[
        list[str] | None,
        typer.Option(
            metavar="KPI[=TOLERANCE]",
            help="Exit with 1 if an arm is worse than in --baseline. A tolerance is in the KPI's unit or, with %, "
            "a share of the baseline's mean. Repeat for more.",
        ),
    ] = None,
    dask: options.Dask = None,
    force: options.Force = False,
) -> None:
    """Say which of several xApps does better, over many seeds.

    Every arm runs on the same seeds, in parallel, and a difference counts only if its interval excludes 0.
    With --baseline, it also says whether an arm has become worse.
    """
    from riclab.experiments import comparison, gate, gate_summary
    from riclab.experiments.baseline import load_baseline
    from riclab.experiments.folder import FILES, Folder, all_crashed
    from riclab.experiments.report import Report
    from riclab.experiments.runs import failures, whole

    _check_gate_options(baseline, fail_if_worse, out)
    limits = gate.parse_limits(fail_if_worse or ())
    arms = comparison.parse_arms(arm)
    used = range(first_seed, first_seed + seeds)
    jobs, recipe = comparison.plan(scenarios, arms, used, seconds, options.parse_settings(set_))
    for note in comparison.unused_descriptors(arms):
        print(f"riclab: {note}", file=sys.stderr)
    stored = None
    if baseline:
        stored = load_baseline(baseline, recipe, [limit.kpi for limit in limits])
        gate.refuse_undefined(stored, limits)
    options.check_output(*(out / name for name in FILES), force=force)
    with options.runner(dask) as runner:
        folder = Folder(out, {"command": _command(), **recipe})
        results = runner.run("Running", jobs, save=folder.write_results)
    checks = []
    if stored:
        checks = gate.check_all(results, stored, limits)
        folder.write_gate(gate_summary.as_markdown(checks, stored, failures(results)))
    if not all_crashed(results):
        report = Report(f"{' vs '.join(arms)}, on {seeds} paired seeds")
        if stored:
            gate_summary.draw(checks, stored, report)
        comparison.draw(results, report)
        folder.write_report(report)
        _summarise(report, out)
    if stored:
        _summarise_gate(checks, stored, out)
    whole(results)
    if failed := gate_summary.failed_checks(checks):
        raise RunError("\n  ".join([f"{gate_summary.headline(checks)}:", *failed]))


def reproduce(
    study: Annotated[str, typer.Argument(metavar="|".join(STUDIES), help="Which.")],
    out: Out,
    data: Annotated[Path | None, typer.Option(help="Your own data: a topology for placement, a CSV for cpu.")] = None,
    quick: Annotated[bool, typer.Option("--quick", help="A few short runs, too few to settle anything.")] = False,
    dask: options.Dask = None,
    force: options.Force = False,
) -> None:
    """Run one of the studies, and judge its claims."""
    from riclab.experiments.folder import FILES
    from riclab.studies.study import Study

    study = options.chosen("study", study, STUDIES)
    if data and study not in ("placement", "cpu"):
        raise InputError(f"the {study} study takes no --data: use `riclab compare` with --set channel.trace=FILE")
    options.check_output(*(out / name for name in FILES), force=force)
    module = import_module(f"riclab.studies.{study}.study")
    with options.runner(dask) as runner:
        _summarise(module.reproduce(Study(out, _command(), quick, data, runner)), out)


def _check_gate_options(baseline: Path | None, fail_if_worse: list[str] | None, out: Path) -> None:
    if baseline is None:
        if fail_if_worse:
            raise InputError("--fail-if-worse needs --baseline DIR: the --out of an earlier run of this comparison")
        return
    if not fail_if_worse:
        raise InputError("--baseline needs a KPI to check, such as --fail-if-worse outage_pct")
    if not baseline.is_dir():
        raise InputError(
            f"the baseline {baseline} is not a folder: give the --out of an earlier run of this comparison"
        )
    if out.resolve().is_dir() and out.resolve().samefile(baseline):
        raise InputError(f"--out {out} is the baseline, which the new results would replace: choose another --out")


def _command() -> str:
    return shlex.join(["riclab", *sys.argv[1:]])


def _summarise(report: "Report", out: Path) -> None:
    from riclab.cli.output import show, table
    from riclab.experiments.comparison import METHOD

    show(*(table(rows[0], rows[1:]) for rows in report.summary))
    print(f"\n{METHOD}\nWrote {out / 'report.html'} and {out / 'results.csv'}")


def _summarise_gate(checks: list["Check"], baseline: "Baseline", out: Path) -> None:
    from riclab.cli.output import show, table
    from riclab.experiments import gate_summary

    headings, *rows = gate_summary.as_table(checks)
    print(f"\n{gate_summary.headline(checks)}.\n")
    show(table(headings, rows))
    print("", *gate_summary.notes(checks, baseline), f"Wrote {out / 'gate.md'}", sep="\n")
