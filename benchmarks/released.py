"""riclab 0.1, from this repository's history, to measure against."""

import compileall
import os
import subprocess
import tempfile
import zipfile
from contextlib import contextmanager
from pathlib import Path

COMMIT = "0bdcebb"


@contextmanager
def released():
    """Yields the environment in which Python imports 0.1, as long as it does not start in this checkout."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        archive = ["git", "archive", "--output", folder / "0.1.zip", COMMIT]
        if subprocess.run(archive, cwd=Path(__file__).parents[1], check=False).returncode:
            raise SystemExit(f"this benchmark needs a git clone that has the commit {COMMIT}")
        with zipfile.ZipFile(folder / "0.1.zip") as files:
            files.extractall(folder)
        compileall.compile_dir(folder, quiet=2)
        yield os.environ | {"PYTHONPATH": os.pathsep.join([name, str(folder / "proto")])}
