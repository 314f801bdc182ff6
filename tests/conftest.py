import os
from pathlib import Path

import pytest
from hypothesis import settings

from tests.support import ROOT

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("quick")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("RICLAB_NO_SKIPS"):
        report.outcome, report.longrepr = "failed", f"RICLAB_NO_SKIPS is set: {report.longrepr[2]}"
    return report


@pytest.fixture(autouse=True)
def _own_home(tmp_path, monkeypatch):
    """No test sees or changes the login of whoever runs it."""
    monkeypatch.setenv("RICLAB_HOME", str(tmp_path / "home"))
    for name in ("RICLAB_URL", "RICLAB_TOKEN", "RICLAB_BUS", "RICLAB_CA"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(scope="session")
def reference():
    """The folder of values and files made elsewhere."""
    folder = Path(os.environ.get("RICLAB_REFERENCE_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("needs the reference data: set RICLAB_REFERENCE_DATA")
    return folder


@pytest.fixture(scope="session")
def docker():
    from e2proto.errors import RunError
    from ric.smo.runtimes.engine import engine

    try:
        return engine()
    except RunError:
        pytest.skip("needs a Docker engine")


@pytest.fixture(scope="session")
def torch():
    return pytest.importorskip("torch", reason="needs the extra [train]")
