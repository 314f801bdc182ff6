"""Jobs on a user's Dask cluster, which shares no disk with this machine. riclab only connects to it."""

import re
import secrets
import shutil
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import CancelledError, Future
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import joblib
from distributed import Client, KilledWorker, Worker, WorkerPlugin, get_worker
from joblib._dask import DaskDistributedBackend

from e2proto.errors import InputError, RunError
from riclab.deploy.packaging import fingerprint
from riclab.experiments.job_process import JobProcess
from riclab.experiments.runs import Job
from riclab.experiments.shipping import JobPacker

_WAIT_S = 10


@contextmanager
def connect(address: str) -> Iterator["Cluster"]:
    if not re.fullmatch(r"(\w+://)?[^/\s]+:\d+", address):
        raise InputError(f"--dask takes a scheduler's address, such as tcp://HOST:8786, not '{address}'")
    try:
        client = Client(address, timeout=_WAIT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at '{address}': {error}") from None
    with client:
        try:
            client.wait_for_workers(1, _WAIT_S)
        except TimeoutError:
            raise InputError(f"the Dask scheduler at {address} has no workers") from None
        yield Cluster(client)


class Cluster:
    def __init__(self, client: Client) -> None:
        self._client = client

    def map(self, function: Callable[[Any], Any], items: Sequence[Any]) -> Iterator[tuple[int, Any]]:
        name = f"riclab-{secrets.token_hex(8)}"
        packer = JobPacker()
        packed = [packer.pack(item) if isinstance(item, Job) else item for item in items]
        calls = [joblib.delayed(_call)(name, function, index, [item]) for index, item in enumerate(packed)]
        try:
            self._client.register_plugin(_JobPlugin(name, packer.files, fingerprint()), name)
            parallel = joblib.Parallel(
                n_jobs=-1,
                backend=_Backend(client=self._client),
                return_as="generator_unordered",
                batch_size=1,
                pre_dispatch="all",
            )
            yield from parallel(calls)
        except ModuleNotFoundError as error:
            raise InputError(f"a Dask worker lacks {error.name}: install there what riclab has here") from None
        except (CancelledError, KilledWorker, OSError) as error:
            raise RunError(f"the Dask cluster failed: {error}") from None
        finally:
            if self._client.status == "running":
                with suppress(OSError, KeyError, ValueError):
                    self._client.unregister_worker_plugin(name)


class _Backend(DaskDistributedBackend):  # type: ignore[misc]
    def effective_n_jobs(self, n_jobs: int) -> int:
        """With one, joblib would run the jobs in this process."""
        return max(int(sum(self.client.nthreads().values())), 2)

    def submit(self, func: Any, callback: Callable[[Any], object]) -> "Future[Any]":
        """joblib would wait for ever for a task that Dask has given up."""

        def pass_on_error(done: "Future[Any]") -> None:
            if error := done.exception():
                callback(error)

        future: Future[Any] = super().submit(func, callback)
        future.add_done_callback(pass_on_error)
        return future


class _JobPlugin(WorkerPlugin):
    """The jobs' files on each worker, also on one that joins later, and a process for each of its threads."""

    def __init__(self, name: str, files: Mapping[str, bytes], client_fingerprint: str) -> None:
        self.name = name
        self._files = files
        self._client_fingerprint = client_fingerprint
        self._processes: dict[int, JobProcess] = {}  # By thread.

    def setup(self, worker: Worker) -> None:
        self._folder = Path(worker.local_directory) / self.name
        self._folder.mkdir()
        for path, content in self._files.items():
            (self._folder / path).parent.mkdir(parents=True, exist_ok=True)
            (self._folder / path).write_bytes(content)

    def teardown(self, worker: Worker) -> None:
        for process in list(self._processes.values()):
            process.kill()
        shutil.rmtree(self._folder, ignore_errors=True)

    def call(self, function: Callable[[Any], Any], item: Any) -> Any:
        thread = threading.get_ident()
        process = self._processes.get(thread)
        if process is None or process.has_ended:
            process = JobProcess(self._folder)
            self._processes[thread] = process
        if process.fingerprint != self._client_fingerprint:
            raise InputError(f"the Dask worker {get_worker().address} has another riclab: install this one there")
        return process.call(function, item)


def _call(plugin_name: str, function: Callable[[Any], Any], index: int, item: list[Any]) -> tuple[int, Any]:
    """The item is in a list, or joblib would scatter a large one, and it would be lost with its worker."""
    plugin = get_worker().plugins[plugin_name]
    assert isinstance(plugin, _JobPlugin)
    return index, plugin.call(function, *item)
