"""A user's project may call its package `xapps`, and its xApps may print what they like."""

import json
import subprocess
import sys

import pytest

from riclab import RunError
from tests.support import background, eventually, riclab, run, xapps
from tests.system.writers import FailsToStop, Talker

pytestmark = pytest.mark.slow

MINE = """
from ric.sdk import CpuQuota, XApp, on

class Mine(XApp):
    @on.cells(period_ms=100, measurements=[])
    def act(self, cells):
        self.send(CpuQuota(cells.id, 90))
"""
CHILD = "from xapps.mine import Mine\nclass Child(Mine): pass"
TEST = """
from riclab import Testbed
from xapps.mine import Mine

def test_mine_acts_beside_a_bundled_one():
    with Testbed("campus-base", [Mine(), "a3"]) as bed:
        assert bed.run(0.3).controls["applied"]
"""


@pytest.fixture(params=[True, False], ids=["package", "namespace"])
def project(request, tmp_path, monkeypatch):
    (tmp_path / "xapps").mkdir()
    (tmp_path / "xapps" / "mine.py").write_text(MINE)
    (tmp_path / "xapps" / "child.py").write_text(CHILD)
    if request.param:
        (tmp_path / "xapps" / "__init__.py").touch()
    (tmp_path / "test_mine.py").write_text(TEST)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("RICLAB_HOME", str(tmp_path / "home"))
    return tmp_path


def test_it_works_under_pytest(project):
    done = subprocess.run([sys.executable, "-P", "-m", "pytest"], capture_output=True, text=True, check=False)
    assert "1 passed" in done.stdout, done.stdout


def test_it_runs_in_processes(project):
    both = ["--xapp", "xapps.child:Child", "--xapp", "xapps/mine.py"]
    done = riclab("run", "campus-base", *both, "--seconds", 0.3, "--mode", "processes", "--json")
    assert json.loads(done.stdout)["controls"]["applied"]


def test_it_deploys(project):
    with background("demo", "campus-base", "--port", 0, "--set", "ues.count=5") as demo:
        demo.stdout.readline()
        for name, xapp in {"module": "xapps.child:Child", "file": "xapps/mine.py"}.items():
            riclab("xapp", "deploy", xapp, "--name", name)
            eventually(lambda name=name: xapps()[name]["controls"]["sent"])


def test_an_xapp_that_prints_like_an_error_fails_no_run(capfd):
    run("campus-base", [Talker()], seconds=0.1, mode="processes")
    assert "riclab: all is well" in capfd.readouterr().err


def test_a_failure_at_the_stop_is_told_apart_from_what_was_printed(capfd):
    with pytest.raises(RunError, match="no luck") as failure:
        run("campus-base", [FailsToStop()], seconds=0.1, mode="processes")
    assert "all is well" not in str(failure.value)
    assert "no luck" not in capfd.readouterr().err
