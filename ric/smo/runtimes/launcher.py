"""`python -m ric.smo.runtimes.launcher PROGRAM...`: runs an xApp that is a command, and ends it with its children.

A program in another language watches neither its owner nor a lifeline. This does so for it.
"""

import contextlib
import os
import signal
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

import psutil

from e2proto.errors import RunError
from ric.process import LIFELINE, run_main
from ric.smo.runtimes.children import wait_for_ends

_GRACE_S = 2  # Less than the launcher's own.
_POLL_S = 0.05


def run_command(words: Sequence[str], environment: Mapping[str, str], folder: Path = Path()) -> int:
    """Its exit code. However this call ends, all that the command has started ends too."""
    try:
        # In a session of its own, so that even a child whose parent has gone can be found.
        process = subprocess.Popen(words, env=environment, cwd=folder, stdin=subprocess.DEVNULL, start_new_session=True)
    except OSError as error:
        raise RunError(f"cannot run {words[0]}: {error.strerror}") from None
    try:
        while (exit_code := process.poll()) is None:
            time.sleep(_POLL_S)  # On Windows, Ctrl-C would not interrupt a wait.
        return 128 - exit_code if exit_code < 0 else exit_code  # A signal's, as a shell gives it.
    finally:
        _end(process)


def _end(process: subprocess.Popen[bytes]) -> None:
    family: list[psutil.Process] = []
    if process.poll() is None:
        with contextlib.suppress(psutil.NoSuchProcess):
            root = psutil.Process(process.pid)
            family = [root, *root.children(recursive=True)]
    try:
        for member in family:
            with contextlib.suppress(psutil.Error):
                member.terminate()
        wait_for_ends(family, _GRACE_S)
    finally:
        for member in family:
            with contextlib.suppress(psutil.Error):
                member.kill()
        if sys.platform != "win32":
            with contextlib.suppress(OSError):
                os.killpg(process.pid, signal.SIGKILL)
        process.wait()


if __name__ == "__main__":
    # Before `run_main` takes some away: the command may leave a termination message too.
    _environment = {key: value for key, value in os.environ.items() if key != LIFELINE}
    run_main(lambda: sys.exit(run_command(sys.argv[1:], _environment)))
