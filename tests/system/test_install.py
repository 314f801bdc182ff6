"""The package as users get it, outside the checkout."""

import os
import shutil
import subprocess
import sys
import zipfile

import pytest

from tests.support import ROOT, STRONGEST

pytestmark = pytest.mark.slow

# The dependencies are this environment's, so that the test needs no network.
ALONE = ["--no-deps", "--no-build-isolation", "--quiet"]


def call(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def wheel(folder):
    call(sys.executable, "-m", "pip", "wheel", *ALONE, "--wheel-dir", folder, ROOT)
    return next(folder.glob("*.whl"))


def git_url(folder):
    if not shutil.which("git"):
        pytest.skip("needs git")
    call("git", "init", "--bare", folder)
    git = ["git", "--git-dir", folder, "--work-tree", ROOT, "-c", "user.name=test", "-c", "user.email=test@localhost"]
    call(*git, "add", "--all", cwd=ROOT)
    call(*git, "-c", "commit.gpgsign=false", "commit", "--message", "The working tree", cwd=ROOT)
    return f"git+{folder.as_uri()}"


def test_the_wheel_leaves_the_name_xapps_to_the_user(tmp_path):
    with zipfile.ZipFile(wheel(tmp_path)) as archive:
        top_level = {name.partition("/")[0] for name in archive.namelist() if ".dist-info/" not in name}
    assert top_level == {"e2proto", "e2sim", "ric", "riclab", "riclab_xapps"}


@pytest.mark.parametrize("source", [wheel, git_url])
def test_every_bundled_xapp_and_the_first_example_run_from_an_installed_package(tmp_path, source):
    site, work = tmp_path / "site", tmp_path / "work"
    call(sys.executable, "-m", "pip", "install", *ALONE, "--target", site, source(tmp_path / "source"))
    work.mkdir()
    for file in (STRONGEST, STRONGEST.with_name("test_strongest.py")):
        shutil.copy(file, work)
    there = {"cwd": work, "env": os.environ | {"PYTHONPATH": str(site)}}
    call(sys.executable, "-P", ROOT / "tests" / "system" / "installed.py", site, ROOT, **there)
    assert "1 passed" in call(sys.executable, "-m", "pytest", "-W", "error", **there)
