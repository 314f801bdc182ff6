"""What a place to run xApps must offer. A driver only starts, stops, lists and gives logs; it decides nothing."""

import json
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, Protocol

from e2proto.addresses import Endpoint
from e2proto.deployed import BUS_KEY_VARIABLE

if TYPE_CHECKING:
    from ric.smo.descriptor import Descriptor

STOP_GRACE_S = 3
TOKEN_VARIABLE = "RICLAB_XAPP_TOKEN"


@dataclass(frozen=True)
class Launch:
    name: str  # With a dot and a revision after it, if the SMO is to give it its grant.
    descriptor: "Descriptor"
    token: str
    bus_public_key: str = ""  # Empty for plain text.

    def environment(self, bus: Endpoint) -> dict[str, str]:
        """All that an xApp is told, in any language."""
        return {
            "RICLAB_BUS": str(bus),
            BUS_KEY_VARIABLE: self.bus_public_key,
            "RICLAB_XAPP_NAME": self.name,
            TOKEN_VARIABLE: self.token,
            "RICLAB_XAPP_CONFIG": json.dumps(self.descriptor.config, ensure_ascii=False),
            "PYTHONUNBUFFERED": "1",
            "OPENBLAS_NUM_THREADS": "1",
        }


@dataclass(frozen=True)
class InstanceStatus:
    phase: Literal["pending", "running", "stopping", "ended"]
    reason: str = ""  # What it waits for, or why it ended: its termination message, or the runtime's own cause.
    exit_code: int | None = None  # Only once it has ended, and not if it could not be started.


def out_of_memory(limit_mb: int) -> str:
    return f"it passed its limit of {limit_mb} MB of memory"


class Driver(Protocol):
    """A call may take its time, and raises RunError if it fails. Those for different instances may run at once."""

    def start(self, launch: Launch) -> None:
        """Starts an xApp that is not running."""

    def stop(self, name: str, *, forget: bool = False) -> None:
        """Returns once it has stopped. It stays in the list, with its logs, unless `forget` is set."""

    def restore_files(self, xapp_name: str, descriptor: "Descriptor") -> None:
        """Puts this version's deployed files back in the data folder, where another version has left its own."""

    def remove_data(self, xapp_name: str) -> None:
        """Deletes the data folder, if there is one, that all instances of this name share. Forget them first."""

    def list(self) -> dict[str, InstanceStatus]:
        """By name. It changes nothing, and waits for no other call."""

    def logs(self, name: str, lines: int) -> str: ...
