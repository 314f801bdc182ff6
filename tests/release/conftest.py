import shutil
from pathlib import Path

import pytest


@pytest.fixture
def stored(tmp_path, monkeypatch):
    """A copy of what 0.1 stored, as the working directory. A migration may change it."""
    copy = shutil.copytree(Path(__file__).with_name("stored"), tmp_path / "stored")
    monkeypatch.chdir(copy)
    return copy
