"""A gate's checks as a table for the terminal and the report, and as Markdown for a pull request."""

import re
from collections.abc import Sequence
from itertools import groupby

from riclab.experiments.baseline import Baseline
from riclab.experiments.folder import current_versions
from riclab.experiments.gate import Check, GateVerdict, confidence
from riclab.experiments.report import Bad, Good, Report, Rows
from riclab.experiments.statistics import number

_HEADINGS = ["KPI", "baseline", "now", "change", "seeds worse", "tolerance", "verdict"]


def headline(checks: Sequence[Check]) -> str:
    failed = [check for check in checks if check.verdict.fails]
    if failed:
        return f"{len(failed)} of {len(checks)} checks against the baseline failed"
    return "No check against the baseline failed"


def failed_checks(checks: Sequence[Check]) -> list[str]:
    """A line for each."""
    return [
        f"{check.limit.kpi} of {check.arm} in {check.scenario}: {check.verdict}"
        for check in checks
        if check.verdict.fails
    ]


def notes(checks: Sequence[Check], baseline: Baseline) -> list[str]:
    """How to read the table. They hold no text of a user's."""
    texts = [
        f"A change is the mean over the seeds, paired by seed, with its {100 * confidence(len(checks)):.4g}% interval. "
        "A KPI is worse if its mean is worse by more than the tolerance, and chance is an unlikely cause."
    ]
    if others := [name for name, version in current_versions().items() if baseline.versions.get(name) != version]:
        texts.append(f"The baseline was made with another {', '.join(others)}, which can itself change a result.")
    return texts


def draw(checks: Sequence[Check], baseline: Baseline, report: Report) -> None:
    report.heading(headline(checks))
    report.table(as_table(checks))
    for note in notes(checks, baseline):
        report.paragraph(note)


def as_table(checks: Sequence[Check]) -> Rows:
    return [["scenario", "arm", *_HEADINGS], *([check.scenario, check.arm, *_cells(check)] for check in checks)]


def as_markdown(checks: Sequence[Check], baseline: Baseline, crashes: Sequence[str]) -> str:
    """Users' text is set as code, and outside the tables, where it can be no markup, link or mention."""
    blocks = [f"## {headline(checks)}"]
    for (scenario, arm), of_arm in groupby(checks, key=lambda check: (check.scenario, check.arm)):
        rows = [_HEADINGS, ["---"] * len(_HEADINGS)]
        for check in of_arm:
            kpi, *figures, verdict = _cells(check)
            rows.append([f"`{kpi}`", *figures, f"**{verdict}**" if check.verdict.fails else verdict])
        blocks.append(f"### {_code_span(arm)} in {_code_span(scenario)}")
        blocks.append("\n".join(f"| {' | '.join(row)} |" for row in rows))
    blocks += [_code_block(crash) for crash in crashes]
    blocks += notes(checks, baseline)
    return "\n\n".join(blocks) + "\n"


def _cells(check: Check) -> list[str]:
    return [
        check.limit.kpi,
        number(check.before),
        number(check.after),
        check.change.text(signed=True),
        f"{check.seeds_worse} of {check.change.count}" if check.change.count else "-",
        _tolerance(check),
        _verdict(check.verdict),
    ]


def _tolerance(check: Check) -> str:
    limit = check.limit
    if limit.tolerance is None:
        return "-"
    if not limit.is_percent:
        return f"{limit.tolerance:g}"
    if check.before is None:
        return f"{limit.tolerance:g}%"
    return f"{limit.tolerance:g}% = {number(limit.allowed(check.before))}"


def _verdict(verdict: GateVerdict) -> str:
    if verdict.fails:
        return Bad(verdict.value)
    if verdict is GateVerdict.BETTER:
        return Good(verdict.value)
    return verdict.value


def _code_span(text: str) -> str:
    fence = _fence(text, shortest=1)
    return f"{fence} {' '.join(text.splitlines())} {fence}"


def _code_block(text: str) -> str:
    fence = _fence(text, shortest=3)
    return f"{fence}text\n{text.rstrip()}\n{fence}"


def _fence(text: str, shortest: int) -> str:
    """More backticks than the text has in a row, so that it cannot close them."""
    return "`" * max([shortest, *(len(run) + 1 for run in re.findall("`+", text))])
