"""Starts riclab's services as child processes that cannot outlive this one."""

import json
import os
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from e2proto.addresses import Endpoint
from e2proto.errors import InputError, RunError
from ric.process import OWNER
from ric.smo.runtimes.children import Child, stop_children, termination_message
from riclab.deploy.secrets import create_secrets

LOOPBACK = "127.0.0.1"
_GRACE_S = 10
_POLL_S = 0.01


class Services:
    """They share a temporary folder with new secrets, and stop when `stack` closes."""

    def __init__(self, stack: ExitStack) -> None:
        self.folder = Path(
            stack.enter_context(tempfile.TemporaryDirectory(prefix="riclab-", ignore_cleanup_errors=True))
        )
        self.secrets = self.folder / "secrets"
        create_secrets(self.secrets)
        self.environment = {OWNER: str(os.getpid()), "OPENBLAS_NUM_THREADS": "1"}
        self._children: dict[str, Child] = {}
        self._arguments: dict[str, list[object]] = {}
        stack.callback(self._stop)

    def start(self, service: str, *arguments: object) -> None:
        """Runs `riclab serve SERVICE`, without waiting for it."""
        command = [sys.executable, "-P", "-m", "riclab", "serve", service, "--secrets", self.secrets, *arguments]
        with (self.folder / f"{service}.out").open("wb") as out, (self.folder / f"{service}.log").open("wb") as log:
            self._children[service] = Child.start(
                list(map(str, command)),
                lifeline=self.folder / f"{service}.lifeline",
                termination_file=self.folder / f"{service}.termination",
                environment=os.environ | self.environment,
                stdout=out,
                stderr=log,
            )
        self._arguments[service] = list(arguments)

    def address(self, service: str, check_peers: Callable[[], None] = lambda: None) -> dict[str, Endpoint]:
        """Waits until a service listens, and returns its addresses by their purpose. `check_peers` may end the wait."""
        while b"\n" not in (output := (self.folder / f"{service}.out").read_bytes()):
            check_peers()
            self.check(service)
            time.sleep(_POLL_S)
        ports = json.loads(output.splitlines()[0])
        for purpose, port in ports.items():  # The later of two options counts, so it would come back on these.
            self._arguments[service] += ["--port" if purpose == "smo" else f"--{purpose}-port", port]
        return {purpose: Endpoint(LOOPBACK, port) for purpose, port in ports.items()}

    def check(self, service: str, wait_s: float = 0) -> None:
        """Raises the cause if a service has ended, or does within `wait_s`."""
        deadline_s = time.monotonic() + wait_s
        while self._children[service].exit_code is None:
            if time.monotonic() >= deadline_s:
                return
            time.sleep(_POLL_S)
        raise self._failure(service)

    def revive(self) -> None:
        """Starts again, on the same ports, each service that has ended."""
        for service, child in self._children.items():
            if child.exit_code is not None:
                print(f"riclab: {self._failure(service)}\nriclab: starting it again", file=sys.stderr)
                self.start(service, *self._arguments[service])
                self.address(service)

    def _stop(self) -> None:
        for child in reversed(self._children.values()):
            stop_children([child], _GRACE_S)

    def _failure(self, service: str) -> InputError | RunError:
        code = self._children[service].exit_code
        log = (self.folder / f"{service}.log").read_text(encoding="utf-8", errors="replace").strip()
        if code == 2:
            return InputError(termination_message(self.folder / f"{service}.termination") or log)
        return RunError(f"the {service} ended with exit code {code}\n{log[-3000:]}".strip())
