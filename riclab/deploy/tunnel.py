"""The way from this machine to a RIC on Kubernetes: two ports on loopback, which a background process serves.

A user has one at a time. It ends with its file, or after an hour with no connection, and a command opens it again.
"""

import json
import os
import sys
import time
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

from filelock import FileLock, Timeout

from e2proto.errors import InputError, RunError
from ric.process import OWNER
from ric.smo.runtimes.children import Child, termination_message
from riclab.deploy.services import LOOPBACK

_AGAIN = "Run `riclab login --kubernetes` again."
_START_S = 60
_STOP_S = 10
_POLL_S = 0.05


@dataclass(frozen=True)
class Target:
    """All of it is spelt out, so that a later `kubectl config use-context` leads no command to another cluster."""

    kubeconfig: str
    context: str
    namespace: str
    release: str


@dataclass(frozen=True)
class Tunnel:
    target: Target
    api_port: int
    bus_port: int

    @classmethod
    def from_json(cls, text: str) -> Self:
        fields = json.loads(text)
        return cls(Target(**fields["target"]), fields["api_port"], fields["bus_port"])


class TunnelProcess:
    """The one of a user's folder. It holds `lock` for as long as it listens."""

    def __init__(self, home: Path) -> None:
        self._home = home
        self._file = home / "tunnel.json"
        self._termination = home / "tunnel.error"
        self.lock = FileLock(home / "tunnel.lock")

    def wanted(self) -> Tunnel | None:
        with suppress(OSError, ValueError, KeyError, TypeError):
            return Tunnel.from_json(self._file.read_text(encoding="utf-8"))
        return None

    def is_running(self) -> bool:
        try:
            with self.lock.acquire(blocking=False):
                return False
        except Timeout:
            return True

    def replace(self, tunnel: Tunnel) -> None:
        self.stop()
        self._file.write_text(json.dumps(asdict(tunnel)), encoding="utf-8")
        self._start()

    def keep_open(self, api_url: str) -> None:
        """Were it not there, the token might go to whoever else has taken its port."""
        wanted = self.wanted()
        if wanted is None or api_url != f"http://{LOOPBACK}:{wanted.api_port}":
            raise InputError(f"this login to Kubernetes has ended. {_AGAIN}")
        if not self.is_running():
            self._start()

    def stop(self) -> None:
        if not self._file.exists():
            return
        self._file.unlink()
        try:
            with self.lock.acquire(timeout=_STOP_S):
                pass
        except Timeout:
            raise RunError(f"the process that holds {self.lock.lock_file} does not end") from None

    def _start(self) -> None:
        with (self._home / "tunnel.log").open("wb") as log:
            child = Child.start(
                [sys.executable, "-P", "-m", "riclab.deploy.forwarder", str(self._home)],
                lifeline=self._file,
                termination_file=self._termination,
                environment={key: value for key, value in os.environ.items() if key != OWNER},  # It outlasts this one.
                cwd=self._home,
                stdout=log,
                stderr=log,
            )
        deadline_s = time.monotonic() + _START_S
        while not self.is_running():
            if child.exit_code is not None or time.monotonic() > deadline_s:
                cause = termination_message(self._termination) or "it did not start"
                raise RunError(f"cannot open the tunnel to Kubernetes: {cause}\n{_AGAIN}")
            time.sleep(_POLL_S)
