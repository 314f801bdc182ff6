"""Recordings: a folder for each table, of Parquet files that are each complete when they appear."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import polars as pl

from e2proto.errors import InputError, check_format, unknown
from e2proto.files import read_text
from ric.recording import FORMAT_VERSION, MANIFEST
from ric.recording.parquet import READ_ERRORS
from riclab.recording.ticks import reports_in

__all__ = ["READ_ERRORS", "TABLES", "Recording"]

TABLES = (
    *("ues", "cells", "slices", "controls", "kpis", "ue_steps", "cell_steps", "totals"),
    *("events", "messages", "ticks", "names"),  # Since version 2.
)


class Recording:
    """Opens a recording, finished or not."""

    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder)
        if not (self.folder / MANIFEST).is_file():
            raise InputError(f"{folder} is no recording: `riclab run --out`, `record` or `import` makes one")
        try:
            self.manifest: dict[str, Any] = json.loads(read_text(self.folder / MANIFEST, 16))
            version = self.manifest["version"]
        except (json.JSONDecodeError, KeyError, TypeError):
            raise InputError(f"{self.folder / MANIFEST} is damaged") from None
        if version != 1:  # It only lacks some tables and entries.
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

    def parts(self, table: str) -> Iterator[pl.DataFrame]:
        """A table's rows, one file at a time and in the order of time."""
        for part in self._parts(table):
            with _naming_damage(part):
                rows = pl.read_parquet(part, glob=False)
            yield rows

    def reports(self, xapp: str, time_ms: float) -> list[Any]:
        """The reports that an xApp was given at that time, as its handlers got them."""
        ticks = self.table("ticks")
        if not ticks.collect_schema():
            raise InputError(f"{self.folder} does not hold what any xApp was given")
        names = ticks.select(pl.col("xapp").unique().sort()).collect()["xapp"]
        if xapp not in names:
            raise InputError(unknown("xApp", xapp, names))
        return list(reports_in(ticks.filter(xapp=xapp, time_ms=time_ms).collect()))

    def verify(self) -> None:
        """Reads every row, and names the first file that is damaged. `table` finds only those that are cut short."""
        for name in TABLES:
            for _ in self.parts(name):
                pass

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
