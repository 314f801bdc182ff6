"""Where jobs run: on this machine's cores, or on a Dask cluster."""

import os
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import joblib

from ric.extras import require_extra
from ric.process import exit_with
from riclab.experiments.runs import Workers


@contextmanager
def open_workers(dask: str | None) -> Iterator[Workers]:
    if dask is None:
        yield Cores()
        return
    require_extra("cluster", "--dask", "distributed")
    from riclab.experiments.cluster import connect

    with connect(dask) as cluster:
        yield cluster


class Cores:
    def map(self, function: Callable[[Any], Any], items: Sequence[Any]) -> Iterator[tuple[int, Any]]:
        waiting = dict(enumerate(items))
        cores = max(joblib.cpu_count(), 2)  # With one, joblib would run the jobs in this process.

        def attempt(indexes: list[int]) -> Iterator[tuple[int, Any]]:
            calls = [joblib.delayed(_call)(function, index, items[index], Path.cwd()) for index in indexes]
            parallel = joblib.Parallel(
                n_jobs=cores,
                return_as="generator_unordered",
                batch_size=1,
                initializer=exit_with,
                initargs=(os.getpid(),),
            )
            try:
                with _hangups_held_back():
                    ended = parallel(calls)
                for index, result in ended:
                    del waiting[index]
                    yield index, result
            except BrokenProcessPool:
                return

        while waiting:
            yield from attempt(list(waiting))
            # If any are left, a worker died and took the pool with it. The one to blame is among the first.
            for index in list(waiting)[:cores]:
                yield from attempt([index])
                if index in waiting:
                    del waiting[index]
                    yield index, None


@contextmanager
def _hangups_held_back() -> Iterator[None]:
    """What starts meanwhile never hears a closing terminal, so joblib's helpers are there for the clean-up."""
    if sys.platform == "win32":
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGHUP])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _call(function: Callable[[Any], Any], index: int, item: Any, folder: Path) -> tuple[int, Any]:
    os.chdir(folder)  # Workers are reused, and may have started elsewhere.
    return index, function(item)
