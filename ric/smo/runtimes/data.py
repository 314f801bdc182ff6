"""The xApps' data folders: one for each name, whichever of its versions runs."""

import logging
import os
import shutil
from collections.abc import Mapping
from pathlib import Path

from e2proto.deployed import DEPLOYED_MTIME_S
from e2proto.errors import RunError
from e2proto.names import checked_name

log = logging.getLogger(__name__)

DATA_FOLDER = "_data"  # It lies beside the instances' folders, and no instance can have this name.


class DataFolders:
    def __init__(self, root: Path) -> None:
        self.root = root

    def make(self, xapp_name: str) -> Path:
        """The xApp's folder, which is new only the first time."""
        folder = self.root / checked_name(xapp_name)
        self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder.mkdir(exist_ok=True)
        return folder

    def restore(self, xapp_name: str, files: Mapping[str, bytes]) -> None:
        """Replaces the copies of another version's deployed files, but never a file that an xApp has written."""
        for path, content in files.items():
            copy = self.root / checked_name(xapp_name) / path
            try:
                if copy.is_file() and _is_plain_copy(copy, self.root) and copy.read_bytes() != content:
                    _replace(copy, content)
            except OSError as error:  # The xApp puts it back itself at its next start.
                log.warning("xApp %s: cannot put back its file %s: %s", xapp_name, path, error)

    def remove(self, xapp_name: str) -> None:
        folder = self.root / checked_name(xapp_name)
        try:
            if folder.exists():
                shutil.rmtree(folder)
        except OSError as error:
            raise RunError(f"cannot remove the data of {xapp_name}: {error}") from None


def _is_plain_copy(file: Path, root: Path) -> bool:
    """Not through a link that the xApp made: the SMO may reach more than the xApp does."""
    is_linked = file.resolve() != root.resolve() / file.relative_to(root)
    return not is_linked and file.stat().st_mtime == DEPLOYED_MTIME_S


def _replace(file: Path, content: bytes) -> None:
    partial = file.with_name(f".{file.name}.restored")  # The xApp may be reading it.
    partial.unlink(missing_ok=True)
    with partial.open("xb") as stream:
        stream.write(content)
    os.utime(partial, (DEPLOYED_MTIME_S, DEPLOYED_MTIME_S))
    partial.chmod(0o666)  # In a container, the xApp is another user than the SMO.
    partial.replace(file)
