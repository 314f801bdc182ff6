"""Recordings: a folder for each table, of Parquet files that are each complete when they appear."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import polars as pl

from e2proto.errors import InputError, check_format, unknown
from e2proto.files import read_text

FORMAT_VERSION = 1
MANIFEST = "recording.json"
TABLES = ("ues", "cells", "slices", "controls", "kpis", "ue_steps", "cell_steps", "totals")
READ_ERRORS = (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError)


class Recording:
    """Opens a recording, finished or not."""

    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder)
        if not (self.folder / MANIFEST).is_file():
            raise InputError(f"{folder} is no recording: `riclab run --out DIR` makes one")
        try:
            self.manifest: dict[str, Any] = json.loads(read_text(self.folder / MANIFEST, 16))
            version = self.manifest["version"]
        except (json.JSONDecodeError, KeyError, TypeError):
            raise InputError(f"{self.folder / MANIFEST} is damaged") from None
        check_format(folder, version, FORMAT_VERSION)

    def table(self, name: str) -> pl.LazyFrame:
        """One with no rows yet has no columns either."""
        if name not in TABLES:
            raise InputError(unknown("table", name, TABLES))
        parts = self._parts(name)
        for part in parts:
            with _naming_damage(part):
                pl.scan_parquet(part, glob=False).collect_schema()  # It stands at the file's end.
        return pl.scan_parquet(parts, glob=False) if parts else pl.LazyFrame()

    def verify(self) -> None:
        """Reads every row, and names the first file that is damaged. `table` finds only those that are cut short."""
        for name in TABLES:
            for part in self._parts(name):
                with _naming_damage(part):
                    pl.read_parquet(part, glob=False)

    def _parts(self, table: str) -> list[Path]:
        # Not the "._000000.parquet" that macOS leaves beside a file on some disks.
        return sorted((self.folder / table).glob("[!.]*.parquet"))


@contextmanager
def _naming_damage(part: Path) -> Iterator[None]:
    try:
        yield
    except READ_ERRORS as error:
        cause = str(error).partition("\n")[0]
        raise InputError(
            f"{part} is cut short or cannot be read ({cause}). Move it out of the folder to open the other rows."
        ) from None
