"""Programs that follow 0.1's examples and manual keep working, and so do peers that were built from its protos."""

import io
import re
import shutil
import subprocess
import sys
import sysconfig
import zipfile

import pytest

from tests.support import ROOT

RELEASE = "0bdcebb09d9feb9631ab48d13087ca3300735c67"
EXAMPLES = ["anomaly", "energy_saver", "kpm_logger", "rl_agent", "slice_quotas", "strongest"]
PAGES = ["policy", "porting", "sdk", "testing"]


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    """0.1's examples, manual and protos. None of its Python packages can be imported from here."""
    git = ["git", "-C", ROOT]
    if not shutil.which("git") or subprocess.run([*git, "cat-file", "-e", RELEASE], capture_output=True).returncode:
        pytest.skip(f"needs git, and release 0.1 (commit {RELEASE[:7]}) in the history: try `git fetch --unshallow`")
    archive = subprocess.check_output(
        [*git, "archive", "--format=zip", RELEASE, "README.md", "docs", "examples", "proto"]
    )
    folder = tmp_path_factory.mktemp("release")
    zipfile.ZipFile(io.BytesIO(archive)).extractall(folder)
    return folder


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


@pytest.mark.parametrize("page", PAGES)
def test_a_pages_python_runs(release, page, tmp_path):
    (tmp_path / "page.py").write_text("\n".join(python_blocks(release / "docs" / f"{page}.md")), encoding="utf-8")
    assert succeed(sys.executable, "page.py", cwd=tmp_path).stderr == ""


def test_the_protos_break_nothing(release):
    buf = shutil.which("buf", path=sysconfig.get_path("scripts")) or shutil.which("buf")
    if buf is None:
        pytest.skip("needs buf, from the extra [lint]")
    succeed(buf, "breaking", "proto", "--against", release / "proto", cwd=ROOT)
