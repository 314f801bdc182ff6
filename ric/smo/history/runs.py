"""One run of one network: a recording's folder, which grows at one end and is cut at the other."""

import json
import logging
import math
import re
import shutil
import threading
import time
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Self

import polars as pl
from google.protobuf.json_format import ParseDict, ParseError
from pydantic import BaseModel, ValidationError

from e2proto.errors import check_format
from e2proto.v1 import e2_pb2 as e2
from ric.recording import FORMAT_VERSION, MANIFEST, REPORT_TABLES, network_entry
from ric.saving import save
from ric.smo.history.streams import Part, Source, Stream
from ric.smo.notes import Note

log = logging.getLogger(__name__)

ANSWERED = "answered"  # The rows of reports that controls were answers to.
TABLES = ("kpis", *REPORT_TABLES, "controls", "events", ANSWERED)
PROGRESS = "progress.json"
PROGRESS_VERSION = 1
USUAL_STEP_MS = 20  # For the replay of a network that does not say.
_FOLDER_NAME = re.compile(r"(\d+)-([0-9a-f]{16})")
_EVENTS = {
    "time_ms": pl.Float64(),
    "event": pl.String(),
    "values": pl.String(),
    "text": pl.String(),
    "by": pl.String(),
    "wall_time": pl.Float64(),
}


class Progress(BaseModel):
    """How far the files go. It is saved after them, and the next SMO fetches everything after it again."""

    version: int = PROGRESS_VERSION
    rows: dict[str, int] = {}  # The last number given, by table.
    started_at: float = 0
    seen_at: float = 0
    time_us: int = 0
    step_us: int = 0
    broker_epoch: int = 0
    broker_number: int = 0
    broker_time_us: int | None = None  # That of the broker's last record.
    has_left: bool = False
    cells: list[int] | None = None  # Those that are connected.
    report_us: int | None = None
    report_spacings_us: list[int] = []  # The last few.
    second_us: int = 0
    lab_event: int = 0


class Run:
    def __init__(self, folder: Path, number: int, epoch: int) -> None:
        self.folder = folder
        self.network = folder.parent.name
        self.number = number
        self.epoch = epoch
        self.declared = e2.Network()
        self.progress = Progress(started_at=time.time(), seen_at=time.time())
        self.streams: dict[tuple[str, str], Stream] = {}
        self.is_connected = False
        self.is_saved = True
        self._has_manifest = False
        self._lock = threading.Lock()  # A reader must not see a row before those with lower numbers.

    @classmethod
    def new(cls, network_folder: Path, number: int, epoch: int) -> Self:
        return cls(network_folder / f"{number:06d}-{epoch:016x}", number, epoch)

    @classmethod
    def found_in(cls, folder: Path) -> Self | None:
        """Raises an InputError for one in a later format."""
        if not (match := _FOLDER_NAME.fullmatch(folder.name)):
            return None
        if not (folder / PROGRESS).exists() and not (folder / MANIFEST).exists():
            shutil.rmtree(folder)  # Its first save never finished, so the broker and the Lab still have it all.
            return None
        run = cls(folder, int(match[1]), int(match[2], 16))
        progress = _read_progress(folder / PROGRESS)
        for unfinished in folder.rglob(".*.part"):
            unfinished.unlink()
        for table in TABLES:
            by_xapp = defaultdict(list)
            for part in filter(None, map(Part.found_at, (folder / table).glob("*.parquet"))):
                by_xapp[part.xapp].append(part)
            for xapp, parts in by_xapp.items():
                run._stream(table, xapp).adopt(parts, progress.rows.get(table, 0) + 1 if progress else math.inf)
        run.progress = progress or run._progress_of_files()
        run._read_manifest()
        return run

    def declare(self, network: e2.Network) -> None:
        self.declared = e2.Network(
            cells=self.declared.cells, measurements=network.measurements, controls=network.controls, seed=network.seed
        )
        self._has_manifest = False
        self.declare_cells(network.cells)

    def declare_cells(self, cells: Iterable[e2.Cell]) -> None:
        """One that has left stays, since the tables have it."""
        known = {cell.nci for cell in self.declared.cells}
        if new := [cell for cell in cells if cell.nci not in known]:
            self.declared.cells.extend(new)
            self._has_manifest = False

    def manifest(self) -> dict[str, Any]:
        return {
            "version": FORMAT_VERSION,
            "description": f"Run {self.number} of the live network {self.network}.",
            "seed": self.declared.seed,
            "xapps": {},
            "step_ms": self.progress.step_us / 1000 or USUAL_STEP_MS,
            "live": {"network": self.network, "run": self.number},
            "network": network_entry(self.declared),
        }

    def add(self, table: str, rows: pl.DataFrame, xapp: str = "") -> None:
        if len(rows):
            with self._lock:
                before = self.progress.rows.get(table, 0)
                self.progress.rows[table] = before + len(rows)
                numbers = pl.int_range(before + 1, before + len(rows) + 1, eager=True).alias("number")
                self._stream(table, xapp).add(rows.with_columns(numbers))
            self.is_saved = False

    def note(self, notes: Iterable[Note], time_us: int | None = None) -> None:
        """By default at the latest time that the network is known to have reached."""
        time_ms = (self.progress.time_us if time_us is None else time_us) / 1000
        rows = [(time_ms, note.event, json.dumps(note.values), note.text, note.by, note.wall_time) for note in notes]
        self.add("events", pl.DataFrame(rows, _EVENTS, orient="row"))

    def note_gap(self, tables: Iterable[str], from_us: int, to_us: int, why: str) -> None:
        names = [table for table in tables if table != ANSWERED]
        if names:
            span = {"from_s": from_us / 1e6, "to_s": to_us / 1e6}
            text = f"History lacks {', '.join(names)} from {span['from_s']:,.10g} s to {span['to_s']:,.10g} s: {why}."
            self.note([Note("gap", text, "smo", {**span, "tables": names})], from_us)

    def sources(self, table: str, xapp: str | None = None) -> list[Source]:
        with self._lock:
            streams = [stream for stream in self.streams.values() if stream.table == table]
            return [source for stream in streams if xapp in (None, stream.xapp) for source in stream.sources]

    def save(self) -> None:
        """Raises a RunError if it cannot. The next call goes on from there."""
        for stream in self.streams.values():
            stream.write()
        save({self.folder / PROGRESS: self.progress.model_dump_json().encode()})
        if not self._has_manifest:
            save({self.folder / MANIFEST: json.dumps(self.manifest()).encode()})
            self._has_manifest = True
        self.is_saved = True

    def tidy(self, full_bytes: int, *, has_ended: bool) -> None:
        """Only just after a save, since a file must not mix rows from before the progress with rows from after it."""
        for key, stream in list(self.streams.items()):
            stream.check_suspects()
            stream.merge(full_bytes, is_final=has_ended)
            while stream.lost:
                lost = stream.lost.pop()
                log.warning("history: a file of %s in %s was damaged, and is dropped", stream.table, self.folder)
                self.note_gap(
                    [stream.table], round(lost.from_ms * 1000), round(lost.to_ms * 1000), "a file was damaged"
                )
            if not stream.sources:
                with self._lock:
                    del self.streams[key]

    def _stream(self, table: str, xapp: str) -> Stream:
        if (table, xapp) not in self.streams:
            self.streams[table, xapp] = Stream(self.folder, table, xapp)
        return self.streams[table, xapp]

    def _progress_of_files(self) -> Progress:
        changed_at = self.folder.stat().st_mtime
        progress = Progress(started_at=changed_at, seen_at=changed_at)
        for table in TABLES:
            if extents := [source.extent for source in self.sources(table)]:
                progress.rows[table] = max(extent.last for extent in extents)
                end_us = round(max(extent.to_ms for extent in extents) * 1000)
                progress.time_us = max(progress.time_us, end_us)
                if table == "kpis":
                    progress.second_us = end_us
                elif table in REPORT_TABLES:
                    progress.report_us = end_us
        return progress

    def _read_manifest(self) -> None:
        try:
            manifest = json.loads((self.folder / MANIFEST).read_bytes())
            self.declared = ParseDict({**manifest["network"], "seed": manifest["seed"]}, e2.Network())
        except (OSError, ValueError, KeyError, TypeError, ParseError):
            return  # A network that still runs declares itself again.
        self._has_manifest = True


def _read_progress(path: Path) -> Progress | None:
    """None if it is damaged."""
    try:
        written = json.loads(path.read_bytes())
        version = written["version"]
    except (OSError, ValueError, KeyError, TypeError):
        return None
    check_format(path, version, PROGRESS_VERSION)
    try:
        return Progress.model_validate(written)
    except ValidationError:
        return None
