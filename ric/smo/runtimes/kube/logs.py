"""The output of an instance's earlier pods, which Kubernetes deletes with them."""

import logging
from contextlib import suppress
from pathlib import Path

log = logging.getLogger(__name__)

_KEPT_BYTES = 256 * 2**10


class KeptLogs:
    """A file for each instance. It is also the record of one that has no pod, such as a stopped one."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def names(self) -> list[str]:
        return [file.stem for file in self._folder.glob("*.log")]

    def read(self, name: str) -> bytes:
        with suppress(FileNotFoundError):
            return self._file(name).read_bytes()
        return b""

    def add(self, name: str, output: bytes = b"") -> None:
        partial = self._file(name).with_suffix(".partial")  # The API may be reading it.
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            partial.write_bytes((self.read(name) + output)[-_KEPT_BYTES:])
            partial.replace(self._file(name))
        except OSError as error:  # A full disk must not keep an xApp from starting or stopping.
            log.warning("xApp %s: cannot keep its log: %s", name, error)

    def remove(self, name: str) -> None:
        self._file(name).unlink(missing_ok=True)

    def _file(self, name: str) -> Path:
        return self._folder / f"{name}.log"
