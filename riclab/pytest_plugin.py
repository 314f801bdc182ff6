"""The `testbed` fixture, and `--riclab-mode`.

pytest loads this wherever riclab is installed, even in projects that never use it. So it keeps to what pytest 6 and
pluggy 0.13 have: no stash, no `wrapper=True`, and no annotation that is evaluated.
"""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from riclab import MODES

if TYPE_CHECKING:
    from pluggy import Result

    from riclab.testbed.bed import Testbed

_beds_of_test: dict[pytest.Item, list[Testbed]] = {}


def pytest_addoption(parser: pytest.Parser) -> None:
    purpose = "Where the testbed fixture runs xApps. By default in the first of these modes that can run them."
    parser.addoption("--riclab-mode", choices=MODES, help=purpose)


@pytest.fixture
def testbed(request: pytest.FixtureRequest, tmp_path: Path) -> Iterator[Callable[..., Testbed]]:
    """Call it as you would Testbed. What it gives is started, recorded, and stopped at the end of the test."""
    from riclab.testbed.bed import Testbed

    beds = _beds_of_test.setdefault(request.node, [])
    with ExitStack() as stack:
        stack.callback(_beds_of_test.pop, request.node)

        def start(*arguments: Any, **options: Any) -> Testbed:
            ours = {"mode": request.config.getoption("--riclab-mode"), "out": tmp_path / f"recording-{len(beds) + 1}"}
            bed = Testbed(*arguments, **(ours | options))
            beds.append(bed)
            return stack.enter_context(bed)

        yield start


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, Result[pytest.TestReport], None]:
    outcome = yield
    if outcome.excinfo or item not in _beds_of_test:
        return
    report = outcome.get_result()
    if report.failed and report.when == "call":
        report.sections += [("riclab", _account(bed)) for bed in _beds_of_test[item]]


def _account(bed: Testbed) -> str:
    lines = [f"seed {bed.seed}, with {', '.join(bed.xapps) or 'no xApp'}"]
    if recorder := bed.recorder:
        lines.append("the last controls:" if recorder.last_controls else "no control has ended")
        template = "  {sent_ms:g} ms  {xapp}  {control} {values}  {outcome} {detail}  {reason}"
        lines += [template.format_map(row).rstrip() for row in recorder.last_controls]
        lines.append(f"the recording: riclab report {recorder.folder}")
    return "\n".join(lines)
