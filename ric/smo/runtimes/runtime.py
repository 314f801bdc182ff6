"""Runs a driver's slow calls in the background, so that one xApp's image pull or slow stop delays no other."""

import threading
from collections.abc import Callable
from concurrent import futures
from dataclasses import dataclass
from functools import partial
from typing import Literal

from e2proto.errors import RunError
from e2proto.names import xapp_of
from ric.smo.descriptor import Descriptor
from ric.smo.runtimes.driver import Driver, InstanceStatus, Launch

Spawn = Callable[[str, Callable[[], None]], None]  # Takes the name that a job is for, and the job.


def in_a_thread(name: str, job: Callable[[], None]) -> None:
    # Not a pool, whose threads could all be taken, and would hold up the SMO's exit until a pull had ended.
    threading.Thread(target=job, name=name, daemon=True).start()


@dataclass(frozen=True)
class _Job:
    kind: Literal["start", "stop"]
    result: futures.Future[None]


class Runtime:
    """Its calls ask for a change and return at once; `list` shows how far each has come. One thread makes them.

    An instance has one job at a time, and a request that comes meanwhile is ignored. So ask again in each pass.
    """

    def __init__(self, driver: Driver, spawn: Spawn = in_a_thread) -> None:
        self._driver = driver
        self._spawn = spawn
        self._jobs: dict[str, _Job] = {}  # The latest of each instance.
        self._removals: dict[str, futures.Future[None]] = {}
        self._failures: dict[str, str] = {}  # Of stops and removals, until one succeeds.

    def start(self, launch: Launch) -> None:
        """If it cannot be started, it is listed as ended, with the reason and no exit code."""
        if not self._is_busy(launch.name):
            self._failures.pop(launch.name, None)
            self._jobs[launch.name] = _Job("start", self._submit(launch.name, partial(self._driver.start, launch)))

    def stop(self, name: str) -> None:
        """It stays in the list, with its logs. Raises RunError if the last attempt failed, and tries again."""
        self._stop(name, partial(self._driver.stop, name))

    def forget(self, name: str, survivor: Descriptor | None = None) -> None:
        """Like `stop`, but it leaves the list. `survivor` is the version that goes on in the same data folder."""

        def work() -> None:
            if name in self._driver.list():  # One that could not be started is only in our own list.
                self._driver.stop(name, forget=True)
            if survivor:
                self._driver.restore_files(xapp_of(name), survivor)

        self._stop(name, work)

    def remove_data(self, xapp_name: str) -> bool:
        """Whether the data folder is gone by now. Raises RunError if the last attempt failed, and tries again."""
        if xapp_name not in self._removals:
            self._removals[xapp_name] = self._submit(xapp_name, partial(self._driver.remove_data, xapp_name))
        is_done = self._removals[xapp_name].done()
        if is_done:
            self._note(xapp_name, self._removals.pop(xapp_name))
        self._raise_failure(xapp_name)
        return is_done

    def list(self) -> dict[str, InstanceStatus]:
        # First, or a job that ended just after the driver had looked would seem to have done nothing.
        unfinished = {name for name in self._jobs if self._is_busy(name)}
        statuses = self._driver.list()
        for name, job in self._jobs.items():
            if name not in unfinished:
                if job.kind == "start" and (failure := _failure(job.result)):
                    statuses[name] = InstanceStatus("ended", failure)
            elif job.kind == "stop":
                statuses[name] = InstanceStatus("stopping")
            elif name not in statuses or statuses[name].phase != "pending":
                statuses[name] = InstanceStatus("pending", "it is being started")
        return statuses

    def logs(self, name: str, lines: int) -> str:
        """Any thread may ask."""
        return self._driver.logs(name, lines)

    def wait(self) -> None:
        """Returns once all that was asked for has been done, or has failed."""
        futures.wait([*(job.result for job in self._jobs.values()), *self._removals.values()])

    def _stop(self, name: str, work: Callable[[], None]) -> None:
        if not self._is_busy(name):
            last = self._jobs.get(name)
            if last and last.kind == "stop":
                self._note(name, last.result)
            self._drop_finished_stops()
            self._jobs[name] = _Job("stop", self._submit(name, work))
        self._raise_failure(name)

    def _drop_finished_stops(self) -> None:
        """Or one would stay for each version that was ever deployed."""
        for name, job in dict(self._jobs).items():
            if job.kind == "stop" and job.result.done() and not _failure(job.result):
                del self._jobs[name]
                self._failures.pop(name, None)

    def _is_busy(self, name: str) -> bool:
        return name in self._jobs and not self._jobs[name].result.done()

    def _submit(self, name: str, work: Callable[[], None]) -> futures.Future[None]:
        result: futures.Future[None] = futures.Future()

        def job() -> None:
            try:
                work()
            except Exception as error:  # `_failure` raises again whatever is no RunError.
                result.set_exception(error)
            else:
                result.set_result(None)

        self._spawn(name, job)
        return result

    def _note(self, name: str, result: futures.Future[None]) -> None:
        if failure := _failure(result):
            self._failures[name] = failure
        else:
            self._failures.pop(name, None)

    def _raise_failure(self, name: str) -> None:
        if name in self._failures:
            raise RunError(self._failures[name])


def _failure(result: futures.Future[None]) -> str:
    """Why a finished job failed, if it did."""
    try:
        result.result()
    except RunError as error:
        return str(error)
    return ""
