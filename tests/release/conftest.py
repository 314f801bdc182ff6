import io
import json
import shutil
import subprocess
import zipfile
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.support import ROOT, background, riclab

RELEASE = "0bdcebb09d9feb9631ab48d13087ca3300735c67"


@pytest.fixture
def stored(tmp_path, monkeypatch):
    """A copy of what 0.1 stored, as the working directory. A migration may change it."""
    copy = shutil.copytree(Path(__file__).with_name("stored"), tmp_path / "stored")
    monkeypatch.chdir(copy)
    return copy


@pytest.fixture(scope="session")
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


@pytest.fixture
def ric(stored, monkeypatch):
    """Call it with the SMO's state folder. It starts a RIC and a network, and returns the broker's addresses."""
    secrets = stored / "secrets"
    riclab("serve", "secrets", "--secrets", secrets)
    with ExitStack() as stack:

        def serve(*arguments):
            service = stack.enter_context(background("serve", *arguments, "--secrets", secrets, stderr=None))
            return {purpose: f"127.0.0.1:{port}" for purpose, port in json.loads(service.stdout.readline()).items()}

        def start(state):
            broker = serve("broker", "--e2-port", 0, "--bus-port", 0)
            serve("emulator", "campus-base", "--set", "ues.count=30", "--ric", broker["e2"], "--lab-port", 0)
            smo = serve("smo", "--state", state, "--bus", broker["bus"], "--port", 0)
            monkeypatch.setenv("RICLAB_URL", f"http://{smo['smo']}")
            monkeypatch.setenv("RICLAB_TOKEN", (secrets / "api" / "token").read_text())
            return broker

        yield start
