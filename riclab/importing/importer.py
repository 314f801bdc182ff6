"""`riclab import`."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np

from e2proto.arrays import Counts
from e2proto.errors import InputError, listing
from e2sim.agent.controls import CONTROLS
from e2sim.agent.face import Declaration, GlobalCellId, MeasurementType, Window
from e2sim.agent.protobuf import encode_declaration
from e2sim.scenario.limits import MAX_SECONDS
from ric.recording import network_entry
from ric.sdk.reports import REPORTS
from riclab.importing.column_map import NEIGHBOUR_MEASUREMENTS, load_map
from riclab.importing.reading import Log, counted
from riclab.importing.samples import LoggedSamples
from riclab.recording.writer import Writer, check_unused

MAX_LOG_CELLS = 100_000
_TEST_PLMN = "00101"  # Logs seldom say theirs, and policies name a cell with one.
_UNNAMED_NEIGHBOURS = MeasurementType("", Window.INSTANT, "Always -1: the log does not name them.", np.int64)


@dataclass(frozen=True)
class Imported:
    rows: int
    ues: int
    cells: int
    seconds: float
    notes: list[str]
    """What was left out, and what was assumed."""


def import_log(files: Sequence[str | Path], log_format: str | Path, out: str | Path) -> Imported:
    """Makes a recording in the new folder `out`. The format is a bundled name, or the path of a column map."""
    paths = [Path(file) for file in files]
    if len({path.resolve() for path in paths}) < len(paths):
        raise InputError("the same file is given twice")
    log = Log(load_map(log_format))
    check_unused(Path(out))
    for path in paths:
        log.read(path)
    if not log.frames:
        reason = "no row with both a time and an id" if log.rows else "no rows: there is no whole line under the header"
        raise InputError(f"{listing(paths, 3)}: the log has {reason}")

    tables = {table: LoggedSamples(frames) for table, frames in log.frames.items()}
    times_us = np.unique(np.concatenate([samples.times_us for samples in tables.values()]))
    start_us = int(times_us[0])
    seconds = (int(times_us[-1]) - start_us) / 1e6
    if seconds > MAX_SECONDS:
        raise InputError(
            f"the log lasts {seconds:,.0f} s, over the limit of {MAX_SECONDS:,.0f} s. Look for a row with a wrong "
            "time, check the unit of the times, or import the files of each test by themselves."
        )
    cells = _cell_ids(tables)
    imported = Imported(
        rows=log.rows,
        ues=len(tables["ues"].ids_in("id")) if "ues" in tables else 0,
        cells=len(cells),
        seconds=seconds,
        notes=[*log.notes(), *_notes(log, tables, times_us - start_us)],
    )

    step_ms = log.map.step_ms
    manifest = {
        "description": log.map.description or "An imported log.",
        "xapps": {},
        "step_ms": step_ms,
        "max_age_ms": log.map.max_age_ms,
        "end_ms": max(math.ceil(round(seconds * 1000 / step_ms, 6)), 1) * step_ms,
        "import": {
            "format": str(log_format),
            "files": list(map(str, paths)),
            "start": _start(start_us, log.map.time.unit),
            "notes": imported.notes,
        },
        "network": network_entry(encode_declaration(_declaration(log, cells))),
    }
    writer = Writer(Path(out))
    try:
        for table, samples in tables.items():
            for part in samples.parts(start_us):
                writer.add({table: part})
                writer.flush()
        writer.add({"names": log.ids.table()})
        writer.flush()
        writer.write_manifest(manifest)  # Last, so that half a log never passes for a recording.
    except BaseException:
        writer.remove()
        raise
    return imported


def _cell_ids(tables: Mapping[str, LoggedSamples]) -> list[int]:
    ids = tables["cells"].ids_in("id") if "cells" in tables else set()
    if "ues" in tables:
        ids |= tables["ues"].ids_in("serving_cell", "neighbour_cell")
    if len(ids) > MAX_LOG_CELLS:
        raise InputError(f"the log has {len(ids):,} cells, over the limit of {MAX_LOG_CELLS:,}")
    return sorted(ids)


def _declaration(log: Log, cells: Sequence[int]) -> Declaration:
    measurements: dict[str, dict[str, MeasurementType]] = {}
    for table in log.frames:
        found = log.measurements[table].items()
        measurements[table] = {REPORTS[table].measurement(name): kind for name, kind in found}
    of_ues = measurements.get("ues", {})
    if of_ues.keys() & NEIGHBOUR_MEASUREMENTS:
        of_ues.setdefault("neighbour_cell", _UNNAMED_NEIGHBOURS)
    return Declaration([GlobalCellId(_TEST_PLMN, cell) for cell in cells], measurements, CONTROLS)


def _notes(log: Log, tables: Mapping[str, LoggedSamples], times_us: Counts) -> Iterator[str]:
    replaced = sum(
        tables[table].replaced_rows.get(file, 0) for file, table in enumerate(log.main_tables) if table in tables
    )
    if replaced:
        yield f"Left out {counted(replaced, 'row')} that a later row with the same time and id replaces."
    unitless = {
        name: None
        for table, measurements in log.measurements.items()
        for name, measurement in measurements.items()
        if name not in REPORTS[table].typed and not measurement.unit
    }
    if unitless:
        yield f"Kept as they are, since the format states no unit: {listing(unitless)}."
    yield f"A value holds until the next, for {log.map.max_age_ms / 1000:g} s at most."
    gaps_us = np.diff(times_us)
    if count := int((gaps_us > log.map.max_age_ms * 1000).sum()):
        longest = gaps_us.argmax()
        yield (
            f"The log has {counted(count, 'gap')} longer than that. "
            f"The longest lasts {gaps_us[longest] / 1e6:,.10g} s, from {times_us[longest] / 1e6:,.10g} s."
        )


def _start(start_us: int, unit: str) -> str:
    """The log's own time at the recording's 0."""
    if unit == "date":
        return (datetime.fromtimestamp(0, UTC) + timedelta(microseconds=start_us)).isoformat()
    return f"{start_us / 1e6:.6f} s"
