"""Child processes that run under `run_main`, started and stopped in the same way on every platform."""

import contextlib
import subprocess
import sys
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Self

import psutil

from e2proto.deployed import TERMINATION_VARIABLE
from ric.process import LIFELINE

UNKNOWN_EXIT = -1  # Only a process's parent learns its exit code.
_KILL_S = 3
_POLL_S = 0.01

if sys.platform == "win32":
    _OWN_GROUP = subprocess.CREATE_NEW_PROCESS_GROUP
else:
    _OWN_GROUP = 0


@dataclass(frozen=True)
class Child:
    """On Windows, `process` may be a launcher, with Python as its child. So what counts is the whole tree."""

    process: psutil.Process
    lifeline: Path | None  # One that riclab 0.1 started has none.

    @classmethod
    def start(
        cls,
        command: Sequence[str],
        *,
        lifeline: Path,
        environment: Mapping[str, str],
        termination_file: Path | None = None,
        cwd: Path | None = None,
        stdout: IO[bytes] | None = None,
        stderr: IO[bytes] | None = None,
    ) -> Self:
        lifeline.touch()
        variables = {**environment, LIFELINE: str(lifeline)}
        if termination_file:
            termination_file.unlink(missing_ok=True)
            variables[TERMINATION_VARIABLE] = str(termination_file)
        process = psutil.Popen(
            command,
            env=variables,
            cwd=cwd,
            stdin=subprocess.DEVNULL,
            stdout=stdout,
            stderr=stderr,
            # Ctrl-C is for the owner, which then stops things in order.
            start_new_session=True,
            creationflags=_OWN_GROUP,
        )
        return cls(process, lifeline)

    @property
    def exit_code(self) -> int | None:
        """None while it runs."""
        return _exit_code(self.process)

    def descendants(self) -> list[psutil.Process]:
        try:
            return self.process.children(recursive=True)
        except psutil.NoSuchProcess:
            return []

    def memory_bytes(self) -> int:
        """Of the whole tree."""
        total: int = self.process.memory_info().rss
        for descendant in self.descendants():
            with contextlib.suppress(psutil.Error):
                if sys.platform == "linux":  # A fork shares most of its pages with its parent, which has counted them.
                    total += descendant.memory_full_info().uss
                else:
                    total += descendant.memory_info().rss
        return total

    def ask_to_stop(self) -> None:
        with contextlib.suppress(OSError, psutil.NoSuchProcess):
            if self.lifeline:
                self.lifeline.unlink()
            else:
                self.process.terminate()


def termination_message(file: Path) -> str:
    """Why a child that has ended failed, if it said so."""
    try:
        return file.read_text(encoding="utf-8", errors="replace").strip()
    except OSError:
        return ""


def stop_children(children: Iterable[Child], grace_s: float) -> None:
    """Asks them all. After the grace it kills those that are still there, and whatever they had started."""
    running = [child for child in children if child.exit_code is None]
    roots = [child.process for child in running]
    descendants = [process for child in running for process in child.descendants()]
    for child in running:
        child.ask_to_stop()
    wait_for_ends(roots, grace_s)
    kill_and_wait([*roots, *descendants])


def kill_and_wait(processes: Sequence[psutil.Process]) -> None:
    for process in processes:
        if _exit_code(process) is None:
            with contextlib.suppress(psutil.Error):
                process.kill()
    wait_for_ends(processes, _KILL_S)


def wait_for_ends(processes: Sequence[psutil.Process], most_s: float) -> None:
    deadline_s = time.monotonic() + most_s
    while any(_exit_code(process) is None for process in processes) and time.monotonic() < deadline_s:
        time.sleep(_POLL_S)


def _exit_code(process: psutil.Process) -> int | None:
    if isinstance(process, psutil.Popen):
        exit_code: int | None = process.poll()
        return exit_code
    try:
        return None if process.is_running() and process.status() != psutil.STATUS_ZOMBIE else UNKNOWN_EXIT
    except psutil.NoSuchProcess:
        return UNKNOWN_EXIT
