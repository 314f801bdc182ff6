"""The xApps' data folders: one for each name, whichever of its versions runs."""

import shutil
from pathlib import Path

from e2proto.errors import RunError
from e2proto.names import checked_name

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

    def remove(self, xapp_name: str) -> None:
        folder = self.root / checked_name(xapp_name)
        try:
            if folder.exists():
                shutil.rmtree(folder)
        except OSError as error:
            raise RunError(f"cannot remove the data of {xapp_name}: {error}") from None
