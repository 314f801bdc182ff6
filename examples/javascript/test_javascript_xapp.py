"""Tests an xApp in another language. For your own, change the command."""

import shutil
from pathlib import Path

import pytest

HERE = Path(__file__).parent
XAPP = f'command:node "{HERE / "xapp.js"}"'

pytestmark = pytest.mark.skipif(
    not (shutil.which("node") and (HERE / "node_modules").is_dir()),
    reason="needs Node.js, and `npm install` in examples/javascript",
)


@pytest.mark.slow
def test_it_wastes_less_cpu_and_its_runs_repeat(testbed):
    idle = testbed("vran", seed=1).run(seconds=4)
    ours = testbed("vran", xapps=[XAPP], seed=1).run(seconds=4)
    again = testbed("vran", xapps=[XAPP], seed=1).run(seconds=4)
    assert ours.xapps["xapp"]["applied"] > 0
    assert ours.kpis["cpu_over_pct"] < idle.kpis["cpu_over_pct"]
    assert again.digest == ours.digest
