"""pytest loads riclab's plugin into every project of an environment."""

import runpy
import sys
from types import SimpleNamespace

import pytest

from riclab import pytest_plugin


def test_it_loads_with_only_what_pytest_6_and_pluggy_1_0_have(monkeypatch):
    real_hookimpl = pytest.hookimpl

    def hookimpl(*, hookwrapper=False, optionalhook=False, tryfirst=False, trylast=False):
        return real_hookimpl(hookwrapper=hookwrapper, optionalhook=optionalhook, tryfirst=tryfirst, trylast=trylast)

    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "pytest", SimpleNamespace(fixture=pytest.fixture, hookimpl=hookimpl))
        patch.setitem(sys.modules, "pluggy", SimpleNamespace())
        plugin = runpy.run_path(pytest_plugin.__file__)

    # Another project's test fails. Its item has no stash, and its report must stay as it is.
    report = SimpleNamespace(failed=True, when="call", sections=[])
    hook = plugin["pytest_runtest_makereport"](object())
    next(hook)
    with pytest.raises(StopIteration):
        hook.send(SimpleNamespace(excinfo=None, get_result=lambda: report))
    assert report.sections == []
