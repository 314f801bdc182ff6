"""Runs trials in a child process, which an xApp may hang or kill."""

import contextlib
import os
import pickle
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from e2proto.errors import InputError
from ric.process import OWNER
from riclab.checking.cases import Failure, Kind
from riclab.checking.trial import Behaviour, CaseRun

_CLEAN_UP_S = 30  # It may have containers to remove.
_LAST_LINES = 30


class Worker:
    """It starts its child when it needs one. `hash_seed` fixes the order of the child's sets of text."""

    def __init__(self, hash_seed: int) -> None:
        self._hash_seed = hash_seed
        self._folder = TemporaryDirectory(prefix="riclab-", ignore_cleanup_errors=True)
        self._log = Path(self._folder.name, "output")
        self._child: subprocess.Popen[bytes] | None = None

    def observe(self, trial: CaseRun) -> Behaviour:
        child = self._child or self._start()
        assert child.stdin
        assert child.stdout
        self._log.write_bytes(b"")
        try:
            pickle.dump(trial, child.stdin)
            child.stdin.flush()
            answer: Behaviour | InputError = pickle.load(child.stdout)
        except (EOFError, BrokenPipeError):
            code = child.wait()
            self._stop()
            output = self._log.read_text(encoding="utf-8", errors="replace").splitlines()[-_LAST_LINES:]
            return Behaviour(Failure(Kind.CRASH, "\n".join([f"Its process ended with the code {code}.", *output])))
        if isinstance(answer, InputError):
            raise answer
        if answer.failure and answer.failure.kind == Kind.HANG:
            self._stop()
        return answer

    def close(self) -> None:
        self._stop()
        self._folder.cleanup()

    def _start(self) -> "subprocess.Popen[bytes]":
        environment = os.environ | {
            OWNER: str(os.getpid()),
            "PYTHONPATH": os.pathsep.join(filter(None, sys.path)),  # Whatever this process can import, the child can.
            "PYTHONHASHSEED": str(self._hash_seed),
            "PYTHONFAULTHANDLER": "1",
            "OPENBLAS_NUM_THREADS": "1",
            "TMPDIR": self._folder.name,  # A child that hangs cannot remove its own.
        }
        with self._log.open("ab") as log:
            self._child = subprocess.Popen(
                [sys.executable, "-P", "-m", "riclab.checking.child"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                env=environment,
            )
        return self._child

    def _stop(self) -> None:
        child = self._child
        self._child = None
        if child is None:
            return
        child.terminate()
        with contextlib.suppress(subprocess.TimeoutExpired):
            child.communicate(timeout=_CLEAN_UP_S)
        child.kill()
        child.wait()
