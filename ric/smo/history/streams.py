"""The files of one table of a run. New rows go into small files, which are merged into ever larger ones."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import takewhile
from pathlib import Path
from typing import Self

import polars as pl

from ric.recording.parquet import READ_ERRORS, as_parquet, stacked
from ric.saving import save

FAN_IN = 10  # So many files of one level make one of the next.
_FULL = 9  # The level of a file that is merged no further.
_BLOCK_BYTES = 4096  # A file takes whole blocks of the disk.
_MOST_WAITING_FRAMES = 50
_NAME = re.compile(r"(\d+)_(\d+)_(\d)_(-?\d+)_(-?\d+)_([a-z0-9-]*)\.parquet")


def time_column(table: str) -> str:
    return {"kpis": "to_ms", "controls": "sent_ms"}.get(table, "time_ms")


@dataclass(frozen=True)
class Extent:
    """Which rows there are."""

    first: int
    last: int
    """Their numbers."""
    from_ms: float
    to_ms: float

    @classmethod
    def of(cls, rows: pl.DataFrame, table: str) -> Self:
        times_ms = rows[time_column(table)].to_numpy()
        return cls(rows["number"][0], rows["number"][-1], float(times_ms.min()), float(times_ms.max()))


@dataclass(frozen=True)
class Waiting:
    """Rows that are in no file yet."""

    extent: Extent
    rows: pl.DataFrame

    @property
    def schema(self) -> pl.Schema:
        return self.rows.schema

    def scan(self) -> pl.LazyFrame:
        return self.rows.lazy()


@dataclass(eq=False)
class Part:
    """A file. Its name says what it holds, so that a search opens only those that matter."""

    path: Path
    extent: Extent
    level: int
    xapp: str
    size: int
    is_suspect: bool = False
    """Set by a reader that failed on it."""

    @classmethod
    def found_at(cls, path: Path) -> Self | None:
        if not (match := _NAME.fullmatch(path.name)):
            return None
        first, last, level, from_ms, to_ms = map(int, match.groups()[:5])
        return cls(path, Extent(first, last, from_ms, to_ms), level, match[6], on_disk(path.stat().st_size))

    @cached_property
    def schema(self) -> pl.Schema:
        return self.scan().collect_schema()

    @cached_property
    def controls(self) -> set[str]:
        """The kinds that a file of controls has. Most searches for one kind need open few files."""
        return set(self.scan().select(pl.col("control").unique()).collect()["control"])

    def scan(self) -> pl.LazyFrame:
        return pl.scan_parquet(self.path, glob=False, hive_partitioning=False)

    def read(self) -> pl.DataFrame | None:
        """None if it is damaged or gone. Any other trouble may pass, and is raised."""
        try:
            content = self.path.read_bytes()
        except FileNotFoundError:
            return None
        try:
            return pl.read_parquet(content)
        except READ_ERRORS:
            return None

    def delete(self) -> None:
        with suppress(OSError):  # Its run's folder goes as a whole in the end.
            self.path.unlink()


Source = Part | Waiting


@dataclass(eq=False)
class Stream:
    """One table's rows, or one xApp's share of them. One thread changes it, and any may read `sources`."""

    folder: Path
    table: str
    xapp: str = ""
    sources: tuple[Source, ...] = ()
    """In the order of their numbers. It is replaced and never changed."""
    lost: list[Extent] = field(default_factory=list)
    """Those of damaged files, until they are marked as gaps."""

    @property
    def parts(self) -> list[Part]:
        return [source for source in self.sources if isinstance(source, Part)]

    @property
    def waiting(self) -> list[Waiting]:
        return [source for source in self.sources if isinstance(source, Waiting)]

    def adopt(self, found: Sequence[Part], before_number: float) -> None:
        """Takes the files of an earlier SMO, but for what a kill left of a merge, or of a save that did not finish."""
        kept: list[Part] = []
        for part in sorted(found, key=lambda part: (part.extent.first, -part.extent.last, -part.level)):
            is_merged = kept and part.extent.last <= kept[-1].extent.last
            if is_merged or part.extent.first >= before_number:
                part.delete()
            else:
                kept.append(part)
        self.sources = tuple(kept)

    def add(self, rows: pl.DataFrame) -> None:
        waiting = self.waiting
        if len(waiting) >= _MOST_WAITING_FRAMES:
            rows = stacked([*(each.rows for each in waiting), rows]).rechunk()
            waiting = []
        self.sources = (*self.parts, *waiting, Waiting(Extent.of(rows, self.table), rows))

    def write(self) -> None:
        if waiting := self.waiting:
            self.sources = (*self.parts, self._saved(stacked([each.rows for each in waiting]), level=0))

    def merge(self, full_bytes: int, *, is_final: bool = False) -> None:
        """Merges the newest files while there are enough of one level. For a run that has ended, any two will do."""
        while parts := self._mergeable(full_bytes, is_final=is_final):
            contents = [part.read() for part in parts]
            frames = [rows for rows in contents if rows is not None]
            is_full = sum(part.size for part in parts) >= full_bytes
            level = _FULL if is_full else min(parts[0].level + 1, _FULL - 1)
            merged = [self._saved(stacked(frames), level)] if frames else []
            self.lost += [part.extent for part, rows in zip(parts, contents, strict=True) if rows is None]
            self.sources = (*self.parts[: -len(parts)], *merged, *self.waiting)
            for part in parts:
                part.delete()

    def remove(self, gone: Source) -> None:
        self.sources = tuple(source for source in self.sources if source is not gone)
        if isinstance(gone, Part):
            gone.delete()

    def check_suspects(self) -> None:
        for part in self.parts:
            if part.is_suspect:
                part.is_suspect = False
                if part.read() is None:
                    self.lost.append(part.extent)
                    self.remove(part)

    def _mergeable(self, full_bytes: int, *, is_final: bool) -> list[Part]:
        open_parts = list(takewhile(lambda part: part.level < _FULL, reversed(self.parts)))[::-1]
        if len(open_parts) < 2:
            return []
        if is_final or sum(part.size for part in open_parts) >= full_bytes:
            return open_parts
        alike = [part for part in open_parts if part.level == open_parts[-1].level]
        return open_parts[-len(alike) :] if len(alike) >= FAN_IN else []

    def _saved(self, rows: pl.DataFrame, level: int) -> Part:
        extent = Extent.of(rows, self.table)
        times = f"{math.floor(extent.from_ms)}_{math.ceil(extent.to_ms)}"
        path = self.folder / self.table / f"{extent.first:015d}_{extent.last:015d}_{level}_{times}_{self.xapp}.parquet"
        content = as_parquet(rows)
        save({path: content})
        return Part(path, extent, level, self.xapp, on_disk(len(content)))


def on_disk(size: int) -> int:
    return math.ceil(size / _BLOCK_BYTES) * _BLOCK_BYTES
