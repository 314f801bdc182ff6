"""A process that does a Dask worker's jobs.

So a worker's threads run in parallel, it keeps no module of a user's from one experiment to the next, and an xApp that
crashes does not take it down. It is not of multiprocessing, which a worker under a nanny may not use.
"""

import os
import pickle
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from riclab.deploy.packaging import fingerprint


class JobProcess:
    def __init__(self, folder: Path) -> None:
        environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
        self._process = subprocess.Popen(
            [sys.executable, "-m", __name__], cwd=folder, env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        assert self._process.stdin
        assert self._process.stdout
        self._calls = self._process.stdin
        self._results = self._process.stdout
        self.has_ended = False
        self.fingerprint: str = pickle.load(self._results)  # Of the riclab that it runs.

    def call(self, function: Callable[[Any], Any], item: Any) -> Any:
        """None if the process dies."""
        try:
            _send(self._calls, (function, item))
            result = pickle.load(self._results)
        except (EOFError, OSError):  # Windows reports a broken pipe as an invalid argument.
            self.kill()
            return None
        if isinstance(result, Exception):
            raise result
        return result

    def kill(self) -> None:
        self.has_ended = True
        with suppress(OSError), self._process:
            self._process.kill()


def _send(pipe: IO[bytes], value: object) -> None:
    pickle.dump(value, pipe)
    pipe.flush()


def _serve() -> None:
    """Until its worker's pipe closes."""
    with (
        os.fdopen(os.dup(0), "rb") as calls,
        os.fdopen(os.dup(1), "wb") as results,
        Path(os.devnull).open("rb") as nothing,
        suppress(EOFError, BrokenPipeError),
    ):
        os.dup2(nothing.fileno(), 0)  # Neither an xApp nor a child of its own gets the pipe.
        os.dup2(2, 1)  # What an xApp prints goes to the worker's log.
        _send(results, fingerprint())
        while True:
            function, item = pickle.load(calls)
            try:
                result = function(item)
            except Exception as error:
                result = error
            _send(results, result)


if __name__ == "__main__":
    _serve()
