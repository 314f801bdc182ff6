import pytest

from tests.smo.emulated_rig import EmulatedRig
from tests.smo.rig import Rig


@pytest.fixture
def rig(tmp_path, monkeypatch):
    rig = Rig(tmp_path, monkeypatch)
    yield rig
    rig.desired.close()


@pytest.fixture
def live(tmp_path, monkeypatch):
    """Makes an `EmulatedRig`."""
    rigs = []

    def make(*arguments, **options):
        rigs.append(EmulatedRig(tmp_path, monkeypatch, *arguments, **options))
        return rigs[-1]

    yield make
    for rig in rigs:
        rig.desired.close()
