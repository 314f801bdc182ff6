"""How every riclab process ends: its exit codes, and the ways in which it is told to stop."""

import contextlib
import errno
import os
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable
from pathlib import Path

from e2proto.deployed import TERMINATION_VARIABLE
from e2proto.errors import InputError, RunError

# Windows has no signal that a child can clean up after, and hangs on a shared pipe. So a child watches these two.
OWNER = "RICLAB_OWNER"  # The id of a process that it must not outlive. Its own children inherit it.
LIFELINE = "RICLAB_LIFELINE"  # A file that is removed to ask it to stop.

_WATCH_S = 0.05
_GRACE_S = 5
_NO_SPACE = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_stopping = threading.Event()


def run_main(main: Callable[[], object]) -> None:
    """Exits with 2 for a mistake and 1 for a failed run, with no traceback of ours. A request to stop is a Ctrl-C."""
    termination_file = os.environ.pop(TERMINATION_VARIABLE, None)  # It is not for this one's children.
    try:
        _listen_for_stop()
        try:
            main()
        finally:
            print(end="", flush=True)  # The output may be a file on a full disk.
    except (InputError, RunError) as error:
        _fail(str(error), 2 if isinstance(error, InputError) else 1, termination_file)
    except KeyboardInterrupt:
        sys.exit(130)
    except Exception as error:
        if not is_full_disk(error):
            _leave_message(traceback.format_exc(), termination_file)
            raise
        _fail(f"there is no room left to write: {error}", 1, termination_file)


def failure_line(message: str) -> str:
    """How a process's last error reads in its output."""
    return f"riclab: {message}\n"


def is_full_disk(error: BaseException) -> bool:
    """Whichever library met it. Those written in Rust or C++ keep only the system's words for it."""
    if isinstance(error, OSError) and error.errno in _NO_SPACE:
        return True
    if getattr(error, "sqlite_errorname", None) == "SQLITE_FULL":
        return True
    phrases = [*map(os.strerror, _NO_SPACE), "No usable temporary directory"]
    if any(phrase in str(error) for phrase in phrases):
        return True
    return error.__context__ is not None and is_full_disk(error.__context__)


def exit_with(owner_pid: int) -> None:
    """For a worker that has nothing to clean up: it ends as soon as its owner has."""

    def follow() -> None:
        owner_runs = _watch_process(owner_pid)
        while owner_runs():
            time.sleep(_WATCH_S)
        os._exit(1)

    threading.Thread(target=follow, daemon=True).start()


def _leave_message(message: str, termination_file: str | None) -> None:
    if termination_file:
        with contextlib.suppress(OSError):  # The exit code and the output still tell.
            Path(termination_file).write_text(message, encoding="utf-8", errors="backslashreplace")


def _fail(message: str, exit_code: int, termination_file: str | None) -> None:
    _leave_message(message, termination_file)
    for stream, text in ((sys.stdout, ""), (sys.stderr, failure_line(message))):
        try:
            print(text, end="", file=stream, flush=True)
        except OSError:
            _discard(stream.fileno())  # Or Python would try again as it exits, and complain.
    sys.exit(exit_code)


def _discard(descriptor: int) -> None:
    with Path(os.devnull).open("wb") as nowhere:
        os.dup2(nowhere.fileno(), descriptor)


def _listen_for_stop() -> None:
    terminals = [descriptor for descriptor in (1, 2) if os.isatty(descriptor)]

    def terminate(*_: object) -> None:
        _stopping.set()
        signal.raise_signal(signal.SIGINT)

    def hang_up(*_: object) -> None:
        for descriptor in terminals:
            if not os.isatty(descriptor):  # It is gone, and each write to it would fail.
                _discard(descriptor)
        if not _stopping.is_set():  # The kernel and the shell each send one, and the second must not end the clean-up.
            terminate()

    signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell starts background jobs with it ignored.
    signal.signal(signal.SIGTERM, terminate)
    if sys.platform != "win32" and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # As it is under nohup.
        signal.signal(signal.SIGHUP, hang_up)
    lifeline = os.environ.pop(LIFELINE, None)
    owner = os.environ.get(OWNER)
    if lifeline or owner:
        owner_runs = _watch_process(int(owner)) if owner else lambda: True
        threading.Thread(target=_follow_owner, args=(owner_runs, lifeline), daemon=True).start()


def _follow_owner(owner_runs: Callable[[], bool], lifeline: str | None) -> None:
    while owner_runs():
        if lifeline and not os.access(lifeline, os.F_OK):
            _interrupt_once()
        time.sleep(_WATCH_S)
    _interrupt_once()
    time.sleep(_GRACE_S)
    os._exit(1)  # The main thread is stuck, and nobody is left to kill it.


def _interrupt_once() -> None:
    """Unlike `_thread.interrupt_main`, this also wakes a main thread that sleeps."""
    if _stopping.is_set():
        return
    _stopping.set()
    if sys.platform == "win32":
        signal.raise_signal(signal.SIGINT)
    else:
        signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)


def _watch_process(pid: int) -> Callable[[], bool]:
    """A function that says whether it still runs, and is not fooled by a later process with its id."""
    import psutil  # Only a child needs it.

    try:
        process = psutil.Process(pid)
    except psutil.NoSuchProcess:
        return lambda: False

    def runs() -> bool:
        with contextlib.suppress(psutil.NoSuchProcess):
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        return False

    return runs
