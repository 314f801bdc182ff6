"""xApps as local processes."""

import contextlib
import os
import shutil
import sys
import tempfile
import time
from collections.abc import Iterable, Mapping
from pathlib import Path

import psutil

from e2proto.deployed import DATA_VARIABLE, DEPLOYED_MTIME_S, FILES_VARIABLE
from e2proto.errors import RunError
from e2proto.names import xapp_of
from ric.smo.runtimes import STOP_GRACE_S, Launch
from ric.smo.runtimes.data import DataFolders

_DATA = "_data"  # No instance can have this name.
_HOME, _MEMORY = "RICLAB_XAPP_HOME", "RICLAB_XAPP_MEMORY_MB"
_MAX_LOG_BYTES = 10 * 2**20
_TAIL_BYTES = 2**20
_UNKNOWN_EXIT = -1  # Only a process's parent learns its exit code.


class Processes:
    """Each has a folder, and says so in its environment. That is the only record, so a new SMO adopts them."""

    def __init__(
        self,
        folder: Path,
        bus: str,
        environment: Mapping[str, str] | None = None,
        stdin: int | None = None,
        *,
        working_dir: Path | None = None,
    ) -> None:
        """An xApp works in its data folder, unless `working_dir` names another."""
        self._working_dir = working_dir
        self._data = DataFolders(folder.absolute() / _DATA)
        self._folder, self._bus, self._stdin = folder.absolute(), bus, stdin
        self._environment = {k: v for k, v in os.environ.items() if k != "RICLAB_TOKEN"} | dict(environment or {})
        self._processes: dict[str, psutil.Process | None] = {
            log.parent.name: None for log in folder.glob("*/log") if log.parent.name != _DATA
        }
        self._most_mb: dict[str, int] = {}
        for process in psutil.process_iter(["environ", "cmdline"]) if self._processes else ():
            found = process.info["environ"] or {}
            home = Path(found.get(_HOME, ""))
            if home.parent == self._folder and "ric.sdk" in (process.info["cmdline"] or ()):
                self._processes[home.name], self._most_mb[home.name] = process, int(found[_MEMORY])

    def start(self, launch: Launch) -> None:
        descriptor, home = launch.descriptor, self._folder / launch.name
        if descriptor.image or not descriptor.entry:
            raise RunError("this SMO runs xApps as local processes, and an image needs one under docker compose")
        self._most_mb[launch.name] = most_mb = descriptor.limits.memory_mb or 0
        try:
            data_dir = self._data.make(xapp_of(launch.name))
            self._unpack(launch)
            own = {_HOME: str(home), _MEMORY: str(most_mb), DATA_VARIABLE: str(data_dir)}
            if descriptor.files:
                own[FILES_VARIABLE] = str(home / "files")
            with (home / "log").open("ab") as log:
                self._processes[launch.name] = psutil.Popen(
                    [sys.executable, "-P", "-m", "ric.sdk", descriptor.entry],
                    env=self._environment | launch.environment(self._bus) | own,
                    cwd=self._working_dir or data_dir,
                    stdin=self._stdin,
                    stdout=log,
                    stderr=log,
                    start_new_session=True,  # Ctrl-C is for the owner, which then stops things in order.
                )
        except OSError as error:
            raise RunError(f"cannot start a process: {error}") from None

    def stop(self, name: str, *, forget: bool = False) -> None:
        stop_processes(filter(None, [self._processes[name]]), STOP_GRACE_S)
        if forget:
            try:
                self._rescue_written_files(name)
            except OSError as error:
                raise RunError(f"cannot keep the files that {name} wrote: {error}") from None
            del self._processes[name]
            self._most_mb.pop(name, None)
            shutil.rmtree(self._folder / name, ignore_errors=True)

    def remove_data(self, xapp_name: str) -> None:
        self._data.remove(xapp_name)

    def stop_all(self) -> None:
        stop_processes(filter(None, self._processes.values()), STOP_GRACE_S)

    def list(self) -> dict[str, int | None]:
        for name, process in self._processes.items():
            if process and _exit_code(process) is None:
                self._keep_within_limits(name, process)
        return {name: _exit_code(process) if process else _UNKNOWN_EXIT for name, process in self._processes.items()}

    def logs(self, name: str, lines: int) -> str:
        return "".join(_tail(self._folder / name / "log").decode(errors="replace").splitlines(keepends=True)[-lines:])

    def _unpack(self, launch: Launch) -> None:
        home = self._folder / launch.name
        home.mkdir(exist_ok=True)
        contents = {home / "files" / path: content for path, content in launch.descriptor.contents().items()}
        for file, content in contents.items():
            if file.is_file() and file.read_bytes() == content:
                file.unlink()
        for name, process in self._processes.items():
            if xapp_of(name) == xapp_of(launch.name) and not (process and _exit_code(process) is None):
                self._rescue_written_files(name)
        for file, content in contents.items():
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content)
            os.utime(file, (DEPLOYED_MTIME_S, DEPLOYED_MTIME_S))

    def _rescue_written_files(self, name: str) -> None:
        """Moves to the data folder what an instance wrote beside its code, which is where riclab 0.1 had it work."""
        files = self._folder / name / "files"
        written = [
            file.relative_to(files)
            for file in files.rglob("*")
            if file.is_file() and file.suffix not in (".py", ".pyc") and file.stat().st_mtime != DEPLOYED_MTIME_S
        ]
        if not written:
            return
        target = self._data.make(xapp_of(name))
        if any((target / path).exists() for path in written):  # They stay together, as a database and its journal must.
            target = Path(tempfile.mkdtemp(prefix=f"from-{name}-", dir=target))
        for path in written:
            (target / path).parent.mkdir(parents=True, exist_ok=True)
            (files / path).rename(target / path)

    def _keep_within_limits(self, name: str, process: psutil.Process) -> None:
        log, most_mb = self._folder / name / "log", self._most_mb[name]
        with contextlib.suppress(OSError, psutil.Error):
            if log.stat().st_size > _MAX_LOG_BYTES:
                log.write_bytes(_tail(log))
            if most_mb and process.memory_info().rss > most_mb * 2**20:
                stop_processes([process], 0)
                log.write_bytes(_tail(log) + f"riclab: it passed its limit of {most_mb} MB of memory\n".encode())


def stop_processes(processes: Iterable[psutil.Process], grace_s: float) -> None:
    """Asks them all, and kills those that are still there after the grace."""
    running = [process for process in processes if _exit_code(process) is None]
    for signal, wait_s in (("terminate", grace_s), ("kill", STOP_GRACE_S)):
        for process in running:
            with contextlib.suppress(psutil.NoSuchProcess):
                getattr(process, signal)()
        deadline_s = time.monotonic() + wait_s
        while (running := [p for p in running if _exit_code(p) is None]) and time.monotonic() < deadline_s:
            time.sleep(0.01)


def _exit_code(process: psutil.Process) -> int | None:
    if isinstance(process, psutil.Popen):
        exit_code: int | None = process.poll()
        return exit_code
    try:
        return None if process.is_running() and process.status() != psutil.STATUS_ZOMBIE else _UNKNOWN_EXIT
    except psutil.NoSuchProcess:
        return _UNKNOWN_EXIT


def _tail(log: Path) -> bytes:
    try:
        with log.open("rb") as file:
            file.seek(max(log.stat().st_size - _TAIL_BYTES, 0))
            return file.read()
    except FileNotFoundError:
        return b""
