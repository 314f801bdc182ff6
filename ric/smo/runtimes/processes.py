"""xApps as local processes."""

import contextlib
import os
import shutil
import sys
import tempfile
import threading
from collections.abc import Iterable, Mapping
from pathlib import Path

import psutil

from e2proto.addresses import Endpoint
from e2proto.deployed import DATA_VARIABLE, DEPLOYED_MTIME_S, FILES_VARIABLE
from e2proto.errors import RunError
from e2proto.names import xapp_of
from ric.process import failure_line
from ric.smo.descriptor import Descriptor
from ric.smo.runtimes.children import UNKNOWN_EXIT, Child, kill_and_wait, stop_children, termination_message
from ric.smo.runtimes.data import DATA_FOLDER, DataFolders
from ric.smo.runtimes.driver import STOP_GRACE_S, InstanceStatus, Launch, out_of_memory

_HOME = "RICLAB_XAPP_HOME"
_MEMORY = "RICLAB_XAPP_MEMORY_MB"
_SDK = "ric.sdk"
_LAUNCHER = "ric.smo.runtimes.launcher"
_LIFELINE_FILE = "lifeline"
_TERMINATION_FILE = "termination"
_MAX_LOG_BYTES = 10 * 2**20
_TAIL_BYTES = 2**20


class Processes:
    """Each has a folder, and says so in its environment. That is the only record, so a new SMO adopts them."""

    def __init__(
        self,
        folder: Path,
        bus: Endpoint,
        environment: Mapping[str, str] | None = None,
        *,
        working_dir: Path | None = None,
    ) -> None:
        """An xApp works in its data folder, unless `working_dir` names another. A command has its own."""
        self._folder = folder.absolute()
        self._bus = bus
        self._working_dir = working_dir
        self._data = DataFolders(self._folder / DATA_FOLDER)
        self._environment = {k: v for k, v in os.environ.items() if k != "RICLAB_TOKEN"} | dict(environment or {})
        self._children: dict[str, Child | None] = {
            log.parent.name: None for log in folder.glob("*/log") if log.parent.name != DATA_FOLDER
        }
        self._most_mb: dict[str, int] = {}
        self._moving_files = threading.Lock()  # Two versions of an xApp share a data folder.
        if self._children:
            self._adopt()

    def _adopt(self) -> None:
        ours: dict[int, psutil.Process] = {}
        for process in psutil.process_iter(["environ", "cmdline", "ppid"]):
            home = Path((process.info["environ"] or {}).get(_HOME, ""))
            if home.parent == self._folder and {_SDK, _LAUNCHER} & set(process.info["cmdline"] or ()):
                ours[process.pid] = process
        for process in ours.values():
            if process.info["ppid"] in ours:
                continue  # A launcher's Python, or an xApp's fork, looks just like its parent.
            environment = process.info["environ"]
            home = Path(environment[_HOME])
            lifeline = home / _LIFELINE_FILE
            self._children[home.name] = Child(process, lifeline if lifeline.exists() else None)
            self._most_mb[home.name] = int(environment[_MEMORY])

    def start(self, launch: Launch) -> None:
        descriptor = launch.descriptor
        if descriptor.image:
            raise RunError("this SMO runs xApps as local processes, and an image needs one under docker compose")
        self._kill_orphans([launch.name])
        home = self._folder / launch.name
        most_mb = descriptor.limits.memory_mb or 0
        self._most_mb[launch.name] = most_mb
        try:
            data_dir = self._data.make(xapp_of(launch.name))
            own = {_HOME: str(home), _MEMORY: str(most_mb), DATA_VARIABLE: str(data_dir)}
            if descriptor.files:
                own[FILES_VARIABLE] = str(home / "files")
            if descriptor.command:
                arguments = [_LAUNCHER, *descriptor.command.words]
                working_dir = Path(descriptor.command.folder)
            else:
                arguments = [_SDK, str(descriptor.entry)]
                working_dir = self._working_dir or data_dir
            home.mkdir(exist_ok=True)
            with self._moving_files, (home / "log").open("ab") as log:
                self._unpack(launch)
                self._children[launch.name] = Child.start(
                    [sys.executable, "-P", "-m", *arguments],
                    lifeline=home / _LIFELINE_FILE,
                    termination_file=home / _TERMINATION_FILE,
                    environment=self._environment | launch.environment(self._bus) | own,
                    cwd=working_dir,
                    stdout=log,
                    stderr=log,
                )
        except OSError as error:
            raise RunError(f"cannot start a process: {error}") from None

    def stop(self, name: str, *, forget: bool = False) -> None:
        self._kill_orphans([name])
        stop_children(filter(None, [self._children.get(name)]), STOP_GRACE_S)
        if forget:
            try:
                with self._moving_files:
                    self._rescue_written_files(name)
                    del self._children[name]
            except OSError as error:
                raise RunError(f"cannot keep the files that {name} wrote: {error}") from None
            self._most_mb.pop(name, None)
            shutil.rmtree(self._folder / name, ignore_errors=True)

    def restore_files(self, xapp_name: str, descriptor: Descriptor) -> None:
        self._data.restore(xapp_name, descriptor.contents())

    def remove_data(self, xapp_name: str) -> None:
        self._data.remove(xapp_name)

    def stop_all(self) -> None:
        self._kill_orphans(self._children.copy())
        stop_children(filter(None, self._children.copy().values()), STOP_GRACE_S)

    def enforce_limits(self) -> None:
        """Kills what is past its memory limit, and cuts long logs. Call it often: nothing else limits a process."""
        for name, child in self._children.copy().items():
            if child and child.exit_code is None:
                self._keep_within_limits(name, child)

    def list(self) -> dict[str, InstanceStatus]:
        return {name: self._status(name, child) for name, child in self._children.copy().items()}

    def logs(self, name: str, lines: int) -> str:
        return "".join(_tail(self._folder / name / "log").decode(errors="replace").splitlines(keepends=True)[-lines:])

    def _status(self, name: str, child: Child | None) -> InstanceStatus:
        exit_code = child.exit_code if child else UNKNOWN_EXIT
        if exit_code is None:
            return InstanceStatus("running")
        return InstanceStatus("ended", termination_message(self._folder / name / _TERMINATION_FILE), exit_code)

    def _kill_orphans(self, names: Iterable[str]) -> None:
        """What those that have ended had started. With their parent gone, only their environment tells."""
        children = {name: self._children.get(name) for name in names}
        homes = {str(self._folder / name) for name, child in children.items() if child and child.exit_code is not None}
        if not homes:
            return
        orphans = []
        for process in psutil.process_iter():
            with contextlib.suppress(psutil.Error, OSError):
                if process.environ().get(_HOME) in homes:
                    orphans.append(process)
        kill_and_wait(orphans)

    def _unpack(self, launch: Launch) -> None:
        """Writes the deployed files anew, once all else that this xApp's ended instances left there is safe."""
        home = self._folder / launch.name
        contents = {home / "files" / path: content for path, content in launch.descriptor.contents().items()}
        for file, content in contents.items():
            if file.is_file() and file.read_bytes() == content:
                file.unlink()
        for name, child in self._children.items():
            if xapp_of(name) == xapp_of(launch.name) and not (child and child.exit_code is None):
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

    def _keep_within_limits(self, name: str, child: Child) -> None:
        log = self._folder / name / "log"
        most_mb = self._most_mb.get(name)
        with contextlib.suppress(OSError, psutil.Error):
            if log.stat().st_size > _MAX_LOG_BYTES:
                log.write_bytes(_tail(log))
            if most_mb and child.memory_bytes() > most_mb * 2**20:
                try:  # Before the kill, so that nobody finds it ended without the reason.
                    (self._folder / name / _TERMINATION_FILE).write_text(out_of_memory(most_mb), encoding="utf-8")
                finally:
                    stop_children([child], 0)
                with log.open("ab") as output:
                    output.write(failure_line(out_of_memory(most_mb)).encode())


def _tail(log: Path) -> bytes:
    try:
        with log.open("rb") as file:
            file.seek(max(log.stat().st_size - _TAIL_BYTES, 0))
            return file.read()
    except FileNotFoundError:
        return b""
