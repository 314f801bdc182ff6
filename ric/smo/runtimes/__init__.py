"""Where xApps run. A runtime only starts, stops, lists and gives logs; every decision is the reconciler's."""

import json
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from ric.smo.descriptor import Descriptor

STOP_GRACE_S = 3


@dataclass(frozen=True)
class Launch:
    name: str  # With a dot and a revision after it, if the SMO is to give it its grant.
    descriptor: "Descriptor"
    token: str

    def environment(self, bus: str) -> dict[str, str]:
        """All that an xApp is told, in any language."""
        return {
            "RICLAB_BUS": bus,
            "RICLAB_XAPP_NAME": self.name,
            "RICLAB_XAPP_TOKEN": self.token,
            "RICLAB_XAPP_CONFIG": json.dumps(self.descriptor.config, ensure_ascii=False),
            "PYTHONUNBUFFERED": "1",
            "OPENBLAS_NUM_THREADS": "1",
        }


class Runtime(Protocol):
    """A call that fails raises RunError."""

    def start(self, launch: Launch) -> None:
        """Starts an xApp that is not running."""

    def stop(self, name: str, *, forget: bool = False) -> None:
        """Returns once it has stopped. It stays in the list, with its logs, unless `forget` is set."""

    def remove_data(self, xapp_name: str) -> None:
        """Deletes the data folder, if there is one, that all instances of this name share. Forget them first."""

    def list(self) -> dict[str, int | None]:
        """Exit codes by name: None for one that runs."""

    def logs(self, name: str, lines: int) -> str: ...
