"""Tables for the terminal. Text stays text, and nothing is shortened or wrapped in a pipe."""

import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.table import Table

if TYPE_CHECKING:
    from ric.smo.views import XAppView


def console() -> Console:
    return Console(markup=False, emoji=False, highlight=False, width=None if sys.stdout.isatty() else 10_000)


def show(*tables: Table) -> None:
    screen = console()
    with screen.capture() as captured:
        for shown in tables:
            screen.print(shown)
            screen.print()
    print("\n".join(line.rstrip() for line in captured.get().rstrip().splitlines()))


@contextmanager
def progress(task: str, total: int, done: int = 0) -> Iterator[Callable[[int], None]]:
    """Yields a function to advance by. A terminal gets a bar on standard error, and a pipe a line for each tenth."""
    from rich.progress import Progress

    screen = Console(stderr=True)
    with Progress(
        console=screen, transient=True, disable=not screen.is_terminal, redirect_stdout=sys.stdout.isatty()
    ) as bar:
        shown = bar.add_task(task, total=total, completed=done)

        def advance(amount: int) -> None:
            nonlocal done
            bar.advance(shown, amount)
            tenths_before = 10 * done // total if total else 0
            done += amount
            if not screen.is_terminal and 10 * done // total > tenths_before:
                print(f"{task}: {done / total:.0%}", file=sys.stderr)

        yield advance


def table(headings: Iterable[str], rows: Iterable[Iterable[object]]) -> Table:
    made = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, padding=(0, 1, 0, 0))
    for heading in headings:
        made.add_column(heading, overflow="fold")
    for row in rows:
        made.add_row(*map(cell, row))
    return made


def cell(value: object) -> str:
    if value is None:
        return "-"
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
    return "".join(sign if sign.isprintable() else " " for sign in str(value))


def failures(failed: Mapping[str, int]) -> str:
    return ", ".join(f"{count} {cause}" for cause, count in failed.items()) or "0"


def _failed(failed: Mapping[str, int]) -> str:
    """Rows that were sent in shadow, as in an upgrade's trial, are no fault."""
    text = failures({cause: count for cause, count in failed.items() if cause != "shadow"})
    return f"{text}, and {failed['shadow']} in shadow" if failed.get("shadow") else text


def xapp_table(xapps: Iterable["XAppView"]) -> Table:
    headings = ["xApp", "state", "restarts", "reports", "dropped", "gaps", "age s", "sent", "applied", "failed"]
    rows = [
        [
            xapp.name,
            f"{xapp.state}, in shadow" if xapp.shadow else xapp.state,
            xapp.restarts,
            xapp.reports,
            xapp.dropped,
            xapp.gaps,
            None if xapp.report_age_s is None else f"{xapp.report_age_s:.1f}",
            xapp.controls.sent,
            f"{xapp.controls.applied}, and {xapp.controls.acknowledged} acknowledged"
            if xapp.controls.acknowledged
            else xapp.controls.applied,
            _failed(xapp.controls.failed),
        ]
        for xapp in xapps
    ]
    return table(headings, rows)
