"""Programs that follow 0.1's examples and manual keep working, and so do peers that were built from its protos."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
from contextlib import contextmanager

import pytest

from riclab.deploy.login import Login
from tests.support import ROOT, eventually, riclab

EXAMPLES = ["anomaly", "energy_saver", "kpm_logger", "rl_agent", "slice_quotas", "strongest"]
PAGES = ["policy", "porting", "sdk", "testing"]


def python_blocks(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


def succeed(*command, cwd):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def pass_tests(file):
    printed = succeed(sys.executable, "-m", "pytest", "-rs", file.name, cwd=file.parent).stdout
    if skipped := re.search(r"(?m)^SKIPPED .*", printed):
        pytest.skip(skipped[0])


def test_no_example_or_page_is_left_out(release):
    assert sorted(file.stem.removeprefix("test_") for file in release.glob("examples/test_*.py")) == EXAMPLES
    assert sorted(page.stem for page in release.glob("docs/*.md") if python_blocks(page)) == PAGES


@pytest.mark.slow
@pytest.mark.parametrize("example", EXAMPLES)
def test_an_example_passes_its_tests(release, example):
    pass_tests(release / "examples" / f"test_{example}.py")


@pytest.mark.slow
def test_the_readmes_xapp_passes_its_test(release, tmp_path):
    xapp, test = python_blocks(release / "README.md")
    (tmp_path / "strongest.py").write_text(xapp, encoding="utf-8")
    (tmp_path / "test_strongest.py").write_text(test, encoding="utf-8")
    pass_tests(tmp_path / "test_strongest.py")


@pytest.mark.slow
@pytest.mark.parametrize("page", PAGES)
def test_a_pages_python_runs(release, page, tmp_path):
    (tmp_path / "page.py").write_text("\n".join(python_blocks(release / "docs" / f"{page}.md")), encoding="utf-8")
    assert succeed(sys.executable, "page.py", cwd=tmp_path).stderr == ""


@contextmanager
def running(*command, **options):
    with subprocess.Popen(command, **options) as process:
        try:
            yield
        finally:
            process.kill()


def cells_with_a_quota(xapp, network):
    entries = Login.current().call("GET", "/api/audit", params={"xapp": xapp}).json()
    return {
        entry["values"]["cell"] for entry in entries if (entry["network"], entry["outcome"]) == (network, "applied")
    }


@pytest.mark.slow
def test_the_agent_in_plain_grpc_takes_controls(release, stored, ric):
    broker = ric("new-state")
    token = (stored / "secrets" / "agent" / "token").read_text()
    riclab("xapp", "deploy", "counter")
    with running(sys.executable, release / "examples" / "plain_agent.py", broker["e2"], token):
        assert eventually(lambda: cells_with_a_quota("counter", "plain")) == {1}


@pytest.mark.slow
def test_the_xapp_in_javascript_acts_with_the_old_protos(release, ric):
    modules = ROOT / "examples" / "javascript" / "node_modules"
    if not (shutil.which("node") and modules.is_dir()):
        pytest.skip("needs Node.js, and `npm install` in examples/javascript")
    script = release / "examples" / "javascript" / "xapp.js"
    shutil.copytree(modules, script.with_name("node_modules"))
    broker = ric("new-state")
    token = Login.current().call("POST", "/api/credentials/js").json()["token"]
    identity = {"RICLAB_BUS": broker["bus"], "RICLAB_XAPP_NAME": "js", "RICLAB_XAPP_TOKEN": token}
    with running("node", script, env=os.environ | identity):
        eventually(lambda: 101 in cells_with_a_quota("js", "campus-base"))


def test_the_protos_break_nothing(release):
    buf = shutil.which("buf", path=sysconfig.get_path("scripts")) or shutil.which("buf")
    if buf is None:
        pytest.skip("needs buf, from the extra [lint]")
    succeed(buf, "breaking", "proto", "--against", release / "proto", cwd=ROOT)
