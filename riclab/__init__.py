"""riclab's front door: run xApps against an emulated network with `Testbed`, or `connect` to a running RIC."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from e2proto.errors import InputError, RunError
    from riclab.client import Client, connect
    from riclab.recording import Recording
    from riclab.testbed.bed import Testbed
    from riclab.testbed.results import Result

__version__ = "0.2.0"
MODES = ("inproc", "processes", "docker")
_HOMES = {
    "Client": "riclab.client",
    "InputError": "e2proto.errors",
    "Recording": "riclab.recording",
    "Result": "riclab.testbed.results",
    "RunError": "e2proto.errors",
    "Testbed": "riclab.testbed.bed",
    "connect": "riclab.client",
}
__all__ = ["Client", "InputError", "Recording", "Result", "RunError", "Testbed", "connect"]


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that the broker and `riclab --help` do not pay for the emulator.
    if name not in __all__:
        raise AttributeError(f"module 'riclab' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
