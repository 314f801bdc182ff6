"""Writes a Testbed's recording while it runs."""

import contextlib
import time
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from pydantic_core import to_jsonable_python

from e2proto import tables
from e2proto.errors import InputError, RunError
from e2proto.kpis import decode_kpis
from e2proto.v1 import bus_pb2 as bus
from e2proto.v1 import lab_pb2 as lab
from ric.recording import network_entry
from ric.recording.controls import controls_frame
from ric.recording.kpis import kpis_frame
from ric.recording.reports import cause_names, columns_frame, report_columns
from riclab.deploy.settings import all_settings
from riclab.interrupts import interrupted_once
from riclab.recording.events import PlannedEvents, PolicyChanges, event_of, events_frame
from riclab.recording.ticks import messages_frame, ticks_frame
from riclab.recording.writer import Writer
from riclab.testbed.wiring import Setup, Wiring

FLUSH_S = 1  # So a kill loses about a second of work.
FLUSH_BYTES = 16 * 2**20  # So memory does not grow.
_BYTES_PER_CALL = 4 * 2**20
_MOST_STEPS_PER_CALL = 50
_LAST_CONTROLS = 20


class Recorder:
    def __init__(self, folder: Path, setup: Setup, wiring: Wiring) -> None:
        self._writer = Writer(folder)
        self.folder = folder
        self.last_controls: deque[dict[str, Any]] = deque(maxlen=_LAST_CONTROLS)
        self._wiring = wiring
        self._policies = PolicyChanges()
        self._flushed_at_s = time.monotonic()
        self._last_audit_number = 0
        self._last_tick_number = 0
        self._steps_per_call = 1
        self._step_us = round(setup.network.step_ms * 1000)
        self._time_us = 0
        self._has_steps = False
        status = wiring.operate(ticks_after=0)  # The broker keeps ticks from this request on.
        settings = {name: all_settings(xapp) for name, xapp in setup.xapps.items()}
        manifest: dict[str, Any] = {
            "xapps": {name: repr(xapp) for name, xapp in setup.xapps.items()},
            "xapp_settings": to_jsonable_python(settings, fallback=repr, bytes_mode="base64"),
            **setup.network.manifest(),
            "network": network_entry(status.networks[0]),
        }
        self._planned = PlannedEvents(manifest.get("scenario", manifest)["events"], self._step_us)
        try:
            self._writer.write_manifest(manifest)
        except RunError as error:
            self._writer.remove()
            raise InputError(f"cannot record into {folder}: {error}") from None

    @interrupted_once()
    def run(self, request: lab.RunRequest) -> lab.RunResponse:
        """The run, in pieces small enough to keep."""
        request.record = True
        while True:
            request.most_steps = self._steps_per_call
            try:
                response = self._wiring.run(request)
            except RunError:
                with contextlib.suppress(RunError):  # What led up to a failure is what its reader wants most.
                    self._take_from_broker()
                raise
            self._take(response)
            if not response.left_us:
                return response
            request.duration_us = response.left_us

    def note_event(self, keys: Mapping[str, Any]) -> None:
        """One that has just happened, with its keys as a scenario has them."""
        self._writer.add({"events": events_frame([event_of(self._time_us, keys)])})

    @interrupted_once()
    def flush(self) -> None:
        self._writer.flush()
        self._flushed_at_s = time.monotonic()

    def close(self) -> None:
        """The last flush. No other will follow, so Ctrl-C waits for it."""
        try:
            self.flush()
        except KeyboardInterrupt:
            self.close()
            raise

    def remove_if_empty(self) -> None:
        """A recording with no step is of no use, and would stand in the way of the next try."""
        if not self._has_steps:
            self._writer.remove()

    def _take(self, response: lab.RunResponse) -> None:
        before = self._writer.waiting_bytes
        frames = dict(_frames(response))
        if happened := self._planned.before(response.time_us):
            frames["events"] = events_frame(happened)
        self._keep(frames)
        status = self._take_from_broker()
        if response.digest:
            self._keep({"kpis": _kpis_frame(response, status)})
        if steps := round((response.time_us - self._time_us) / self._step_us):
            bytes_per_step = max((self._writer.waiting_bytes - before) // steps, 1)
            self._steps_per_call = int(np.clip(_BYTES_PER_CALL // bytes_per_step, 1, _MOST_STEPS_PER_CALL))
        self._time_us = response.time_us
        if self._writer.waiting_bytes > FLUSH_BYTES or time.monotonic() - self._flushed_at_s > FLUSH_S:
            self.flush()

    def _take_from_broker(self) -> bus.Status:
        while True:
            status = self._wiring.operate(audit_after=self._last_audit_number, ticks_after=self._last_tick_number)
            if not status.audit and not status.ticks:
                return status
            if status.audit:
                self._take_controls(status)
            if status.ticks:
                self._take_ticks(status.ticks)

    def _take_controls(self, status: bus.Status) -> None:
        if status.audit[0].number != self._last_audit_number + 1:
            raise RunError("the xApps send more controls than can be recorded: over 8 MB in one simulated second")
        rows = controls_frame(status.audit, [control for network in status.networks for control in network.controls])
        self._keep({"controls": rows})
        self._last_audit_number = status.audit[-1].number
        self.last_controls.extend(rows.tail(_LAST_CONTROLS).to_dicts())

    def _take_ticks(self, records: Sequence[bus.TickRecord]) -> None:
        if records[0].number != self._last_tick_number + 1:
            raise RunError("the xApps are given more than can be recorded: over 128 MB in one simulated second")
        frames = {
            "ticks": ticks_frame(records),
            "messages": messages_frame(records),
            "events": events_frame(self._policies.found_in(records)),
        }
        self._writer.add({name: frame for name, frame in frames.items() if len(frame)})
        self._last_tick_number = records[-1].number

    def _keep(self, frames: Mapping[str, pl.DataFrame]) -> None:
        self._writer.add(frames)
        self._has_steps = self._has_steps or bool(frames)


def _frames(response: lab.RunResponse) -> Iterator[tuple[str, pl.DataFrame]]:
    """What a piece of a run adds to each table, by the table's name."""
    for name, table in response.truth.items():
        rows = pl.DataFrame(tables.decode(table))
        yield name, rows.with_columns(cause_names()) if name == "ue_steps" else rows
    if response.reports:
        for name in response.reports[0].tables:
            yield name, columns_frame([report_columns(report, name) for report in response.reports])


def _kpis_frame(response: lab.RunResponse, status: bus.Status) -> pl.DataFrame:
    pending = sum(xapp.sent - sum(xapp.outcomes.values()) for xapp in status.xapps)
    kpis = decode_kpis(response.kpis) | {"controls_pending": pending}
    rows = kpis_frame([(response.time_us - response.duration_us, response.time_us, kpis)])
    return rows.with_columns(digest=pl.lit(response.digest))
