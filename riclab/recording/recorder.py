"""Writes a Testbed's recording while it runs."""

import contextlib
import io
import json
import time
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

import numpy as np
import polars as pl

import riclab
from e2proto import tables
from e2proto.audit import control_rows
from e2proto.errors import InputError, RunError, cause_name
from e2proto.kpis import decode_kpis
from e2proto.v1 import bus_pb2 as bus
from e2proto.v1 import e2_pb2 as e2
from e2proto.v1 import lab_pb2 as lab
from ric.sdk.reports import REPORTS
from riclab.recording import FORMAT_VERSION, MANIFEST, TABLES
from riclab.saving import save
from riclab.testbed.wiring import Setup, Wiring

FLUSH_S = 1  # So a kill loses about a second of work.
FLUSH_BYTES = 16 * 2**20  # So memory does not grow.
_UE_STEPS_PER_CALL = 20_000
_MOST_STEPS_PER_CALL = 50
_CONTROLS = {
    "sent_ms": pl.Float64(),
    "ended_ms": pl.Float64(),
    "xapp": pl.String(),
    "control": pl.String(),
    "values": pl.String(),
    "reason": pl.String(),
    "outcome": pl.String(),
    "detail": pl.String(),
    "ue": pl.Int64(),
    "cell": pl.Int64(),
}

Row = dict[str, object]


@dataclass(frozen=True)
class _NextFile:
    """A table's next Parquet file, and the rows that wait for it."""

    number: int = 0
    frames: tuple[pl.DataFrame, ...] = ()

    def plus(self, frame: pl.DataFrame) -> "_NextFile":
        return _NextFile(self.number, (*self.frames, frame))


@contextlib.contextmanager
def _interrupted_once() -> Iterator[None]:
    """Inside polars one Ctrl-C is raised twice: by polars, and then by Python, at the next call of any function.

    This is that call. Otherwise it would be the caller's clean-up, which would then never run.
    """
    yield


class Recorder:
    def __init__(self, folder: Path, setup: Setup, wiring: Wiring) -> None:
        if any((folder / name).exists() for name in (MANIFEST, *TABLES)):
            raise InputError(f"{folder} already holds a recording: choose another folder, or remove it")
        self.folder = folder
        self.last_controls: deque[Row] = deque(maxlen=20)
        self._wiring = wiring
        self._next_files = {name: _NextFile() for name in TABLES}
        self._flushed_at_s = time.monotonic()
        self._waiting_bytes = 0
        self._last_audit_number = 0
        self._steps_per_call = 1
        self._new_folders = list(takewhile(lambda path: not path.exists(), [folder, *folder.parents]))
        try:
            save({folder / MANIFEST: _manifest(setup)})
        except RunError as error:
            self._remove_new_folders()
            raise InputError(f"cannot record into {folder}: {error}") from None

    @_interrupted_once()
    def run(self, request: lab.RunRequest) -> lab.RunResponse:
        """The run, in pieces small enough to keep."""
        request.record = True
        while True:
            request.most_steps = self._steps_per_call
            try:
                response = self._wiring.run(request)
            except RunError:
                with contextlib.suppress(RunError):  # What led up to a failure is what its reader wants most.
                    self._take_controls()
                raise
            self._take(response)
            if not response.left_us:
                return response
            request.duration_us = response.left_us

    @_interrupted_once()
    def flush(self) -> None:
        """If this is interrupted or fails, the next call writes the same file again: no row is lost or doubled."""
        for name, file in self._next_files.items():
            if file.frames:
                parquet = io.BytesIO()
                pl.concat(file.frames).write_parquet(parquet)
                save({self.folder / name / f"{file.number:06d}.parquet": parquet.getvalue()})
                self._next_files[name] = _NextFile(file.number + 1)
        self._flushed_at_s = time.monotonic()
        self._waiting_bytes = 0

    def close(self) -> None:
        """The last flush. No other will follow, so Ctrl-C waits for it."""
        try:
            self.flush()
        except KeyboardInterrupt:
            self.close()
            raise

    def remove_if_empty(self) -> None:
        """A recording with no row is of no use, and would stand in the way of the next try."""
        if not any(file.number or file.frames for file in self._next_files.values()):
            (self.folder / MANIFEST).unlink(missing_ok=True)
            self._remove_new_folders()

    def _remove_new_folders(self) -> None:
        with contextlib.suppress(OSError):  # Someone else has put a file there.
            for folder in self._new_folders:
                folder.rmdir()

    def _take(self, response: lab.RunResponse) -> None:
        self._keep(dict(_frames(response)))
        if steps := response.truth["totals"].rows:
            ue_steps = max(response.truth["ue_steps"].rows, 1)
            self._steps_per_call = int(np.clip(_UE_STEPS_PER_CALL * steps // ue_steps, 1, _MOST_STEPS_PER_CALL))
        self._take_controls()
        if self._waiting_bytes > FLUSH_BYTES or time.monotonic() - self._flushed_at_s > FLUSH_S:
            self.flush()

    def _take_controls(self) -> None:
        while (status := self._wiring.operate(audit_after=self._last_audit_number)).audit:
            if status.audit[0].number != self._last_audit_number + 1:
                raise RunError("the xApps send more controls than can be recorded: over 8 MB in one simulated second")
            declared = {control.name: control for network in status.networks for control in network.controls}
            rows = [row for record in status.audit for row in _rows(record, declared.get(record.control.name))]
            self._keep({"controls": pl.DataFrame(rows, schema=_CONTROLS)})
            self._last_audit_number = status.audit[-1].number
            self.last_controls.extend(rows)

    def _keep(self, frames: Mapping[str, pl.DataFrame]) -> None:
        """In one assignment, so that wherever Ctrl-C strikes, the tables end at the same step."""
        self._waiting_bytes += sum(int(frame.estimated_size()) for frame in frames.values())
        self._next_files |= {name: self._next_files[name].plus(frame) for name, frame in frames.items()}


def _manifest(setup: Setup) -> bytes:
    manifest = {
        "version": FORMAT_VERSION,
        "riclab": riclab.__version__,
        "xapps": {name: repr(xapp) for name, xapp in setup.xapps.items()},
        **setup.network.manifest(),
    }
    return json.dumps(manifest, indent=2).encode()


def _frames(response: lab.RunResponse) -> Iterator[tuple[str, pl.DataFrame]]:
    """What a piece of a run adds to each table, by the table's name."""
    for name, table in response.truth.items():
        yield name, pl.DataFrame(tables.decode(table))
    if response.reports:
        for name in REPORTS:
            yield name, _reports_frame(name, response.reports)
    if response.digest:
        span = {"from_ms": (response.time_us - response.duration_us) / 1000, "to_ms": response.time_us / 1000}
        kpis = pl.DataFrame([span | decode_kpis(response.kpis)]).cast(pl.Float64)
        yield "kpis", kpis.with_columns(digest=pl.lit(response.digest))


def _reports_frame(table: str, encoded: Sequence[e2.Report]) -> pl.DataFrame:
    reports = [REPORTS[table].decode(report.tables[table], report.time_us) for report in encoded]
    columns = {column: np.concatenate([report[column] for report in reports]) for column in reports[0].columns}
    times_ms = np.repeat([report.time_ms for report in reports], [len(report) for report in reports])
    return pl.DataFrame({"time_ms": times_ms, **columns})


def _rows(record: bus.AuditRecord, declared: e2.ControlType | None) -> list[Row]:
    entities = {parameter.name: parameter.entity for parameter in declared.parameters} if declared else {}

    def first_id(values: Mapping[str, float | None], entity: int) -> int | None:
        ids = (value for name, value in values.items() if entities.get(name) == entity)
        return next((int(id_) for id_ in ids if id_ is not None and abs(id_) < 2**63), None)

    of_all_rows = {
        "sent_ms": record.sent_us / 1000,
        "ended_ms": record.ended_us / 1000,
        "xapp": record.sender,
        "control": record.control.name,
        "outcome": cause_name(record.outcome.cause),
        "detail": record.outcome.detail,
    }
    return [
        {
            **of_all_rows,
            "values": json.dumps(values),
            "reason": reason,
            "ue": first_id(values, e2.ENTITY_UE),
            "cell": first_id(values, e2.ENTITY_CELL),
        }
        for values, reason in control_rows(record)
    ]
