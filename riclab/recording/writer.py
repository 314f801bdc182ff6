"""Writes a recording's folder, whatever its rows come from."""

import contextlib
import json
import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from typing import Any

import polars as pl

import riclab
from e2proto.errors import InputError
from ric.recording import FORMAT_VERSION, MANIFEST
from ric.recording.parquet import as_parquet
from ric.saving import save
from riclab.recording import TABLES


@dataclass(frozen=True)
class _NextFile:
    """A table's next Parquet file, and the rows that wait for it."""

    number: int = 0
    frames: tuple[pl.DataFrame, ...] = ()

    def plus(self, frame: pl.DataFrame) -> "_NextFile":
        return _NextFile(self.number, (*self.frames, frame))


class Writer:
    """Rows wait in memory until `flush`, which gives each table that has some one more file."""

    def __init__(self, folder: Path) -> None:
        check_unused(folder)
        self.waiting_bytes = 0
        self._folder = folder
        self._next_files = {name: _NextFile() for name in TABLES}
        self._new_folders = list(takewhile(lambda path: not path.exists(), [folder, *folder.parents]))

    def write_manifest(self, entries: Mapping[str, Any]) -> None:
        manifest = {"version": FORMAT_VERSION, "riclab": riclab.__version__, **entries}
        save({self._folder / MANIFEST: json.dumps(manifest, indent=2).encode()})

    def add(self, frames: Mapping[str, pl.DataFrame]) -> None:
        """In one assignment, so that wherever Ctrl-C strikes, the tables end at the same step."""
        self.waiting_bytes += sum(int(frame.estimated_size()) for frame in frames.values())
        self._next_files |= {name: self._next_files[name].plus(frame) for name, frame in frames.items()}

    def flush(self) -> None:
        """If this is interrupted or fails, the next call writes the same file again: no row is lost or doubled."""
        for name, file in self._next_files.items():
            if file.frames:
                save({self._folder / name / f"{file.number:06d}.parquet": as_parquet(pl.concat(file.frames))})
                self._next_files[name] = _NextFile(file.number + 1)
        self.waiting_bytes = 0

    def remove(self) -> None:
        """Takes away all that it has written, and the folders that it made."""
        self._next_files = {name: _NextFile() for name in TABLES}
        for name in TABLES:
            shutil.rmtree(self._folder / name, ignore_errors=True)
        with contextlib.suppress(OSError):  # Someone else has put a file there.
            (self._folder / MANIFEST).unlink(missing_ok=True)
            for folder in self._new_folders:
                folder.rmdir()


def check_unused(folder: Path) -> None:
    if (folder / MANIFEST).exists():
        raise InputError(f"{folder} already holds a recording: choose another folder, or remove it")
    for name in TABLES:
        if (folder / name).exists():
            raise InputError(f"{folder} already holds '{name}', as a recording does: choose another folder")
