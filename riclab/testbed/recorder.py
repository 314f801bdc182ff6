"""Writes a Testbed's recording while it runs."""

import contextlib
import time
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import polars as pl
from pydantic_core import to_jsonable_python

from e2proto import tables
from e2proto.errors import InputError, RunError
from e2proto.v1 import bus_pb2 as bus
from e2proto.v1 import lab_pb2 as lab
from ric.recording import network_entry
from ric.recording.controls import controls_frame
from ric.recording.kpis import kpis_frame
from ric.recording.reports import cause_names, reports_frame
from riclab.deploy.settings import all_settings
from riclab.interrupts import finish, interrupted_once
from riclab.recording.events import PlannedEvents, PolicyChanges, event_of, events_frame
from riclab.recording.ticks import messages_frame, ticks_frame
from riclab.recording.writer import Writer
from riclab.testbed.results import Result
from riclab.testbed.wiring import Setup, Wiring

FLUSH_S = 1  # So a kill loses about a second of work.
FLUSH_BYTES = 16 * 2**20  # So memory does not grow.
_BYTES_PER_PIECE = 4 * 2**20
_MOST_STEPS_PER_PIECE = 250
_MOST_STEPS_IN_BROKER = 50  # It keeps only so many bytes, and xApps may grow busy at any time.
_LAST_CONTROLS = 20


class Recorder:
    """The network and the broker keep what happens, and this fetches it in pieces of several steps."""

    def __init__(self, folder: Path, setup: Setup, wiring: Wiring) -> None:
        self._writer = Writer(folder)
        self.folder = folder
        self._last_controls: deque[dict[str, Any]] = deque(maxlen=_LAST_CONTROLS)
        self._wiring = wiring
        self._policies = PolicyChanges()
        self._flushed_at_s = time.monotonic()
        self._last_audit_number = 0
        self._last_tick_number = 0
        self._steps_per_piece = 1
        self._step_us = round(setup.network.step_ms * 1000)
        self._time_us = 0
        self._fetched_up_to_us = 0
        self._broker_fetched_up_to_us = 0
        self._bytes_before_piece = 0
        self._piece: lab.RunResponse | None = None  # Fetched, and not yet with the writer.
        self._results: list[tuple[int, int, Result]] = []  # Each with its start and its end.
        self._is_open = True
        self._has_steps = False
        status = wiring.operate(ticks_after=0)  # The broker keeps ticks from this request on.
        self._fetch_piece()  # The same goes for the network and its steps.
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
        while True:
            steps_left = self._steps_per_piece - self._unfetched_steps()
            request.most_steps = max(min(steps_left, _MOST_STEPS_IN_BROKER - self._steps_in_broker()), 1)
            try:
                response = self._wiring.run(request)
            except RunError:
                with contextlib.suppress(RunError):  # What led up to a failure is what its reader wants most.
                    self.catch_up()
                raise
            self._time_us = response.time_us
            if self._writer.waiting_bytes > FLUSH_BYTES or time.monotonic() - self._flushed_at_s > FLUSH_S:
                self.flush()
            elif self._unfetched_steps() >= self._steps_per_piece or response.HasField("fault"):
                self.catch_up()
            elif self._steps_in_broker() >= _MOST_STEPS_IN_BROKER:
                self._take_from_broker()
            if not response.left_us:
                return response
            request.duration_us = response.left_us

    def note_result(self, result: Result, response: lab.RunResponse) -> None:
        self._results.append((response.time_us - response.duration_us, response.time_us, result))

    def note_event(self, keys: Mapping[str, Any]) -> None:
        """One that has just happened, with its keys as a scenario has them."""
        self._writer.add({"events": events_frame([event_of(self._time_us, keys)])})

    @interrupted_once()
    def catch_up(self) -> None:
        """Gives the writer all that has happened."""
        if not self._is_open:
            return
        steps = self._unfetched_steps()
        self._take_from_network()
        self._take_from_broker()
        if steps > 0:
            bytes_per_step = max((self._writer.waiting_bytes - self._bytes_before_piece) // steps, 1)
            self._steps_per_piece = min(max(_BYTES_PER_PIECE // bytes_per_step, 1), _MOST_STEPS_PER_PIECE)
        self._bytes_before_piece = self._writer.waiting_bytes

    @property
    def last_controls(self) -> Sequence[dict[str, Any]]:
        with contextlib.suppress(RunError):
            self.catch_up()
        return self._last_controls

    @interrupted_once()
    def flush(self) -> None:
        self.catch_up()
        self._writer.flush()
        self._bytes_before_piece = 0
        self._flushed_at_s = time.monotonic()

    def close(self) -> None:
        """The last flush. No other will follow, so Ctrl-C waits for it."""
        try:
            finish(self._catch_up_for_good)
        finally:
            finish(self._writer.flush)

    def remove_if_empty(self) -> None:
        """A recording with no step is of no use, and would stand in the way of the next try."""
        if not self._has_steps and not self._time_us and not self._results:
            self._is_open = False
            self._writer.remove()

    def _catch_up_for_good(self) -> None:
        with contextlib.suppress(RunError):
            self.catch_up()
        self._is_open = False

    def _unfetched_steps(self) -> int:
        return (self._time_us - self._fetched_up_to_us) // self._step_us

    def _steps_in_broker(self) -> int:
        return (self._time_us - self._broker_fetched_up_to_us) // self._step_us

    def _fetch_piece(self) -> lab.RunResponse:
        """A run of no length, which even a network that has failed answers."""
        return self._wiring.lab.run(lab.RunRequest(duration_us=0, to_be_continued=True, record=True, is_synced=True))

    def _take_from_network(self) -> None:
        self._piece = self._piece or self._fetch_piece()
        frames = dict(_frames(self._piece))
        if self._results:
            frames["kpis"] = _kpis_frame(self._results)
        if happened := self._planned.before(self._piece.time_us):
            frames["events"] = events_frame(happened)
        self._keep(frames)
        self._time_us = max(self._time_us, self._piece.time_us)
        self._fetched_up_to_us = self._piece.time_us
        self._piece = None
        self._results = []

    def _take_from_broker(self) -> None:
        while True:
            status = self._wiring.operate(audit_after=self._last_audit_number, ticks_after=self._last_tick_number)
            if not status.audit and not status.ticks:
                self._broker_fetched_up_to_us = self._time_us
                return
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
        self._last_controls.extend(rows.tail(_LAST_CONTROLS).to_dicts())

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
            yield name, reports_frame(response.reports, name)


def _kpis_frame(results: Sequence[tuple[int, int, Result]]) -> pl.DataFrame:
    spans = [(start, end, each.kpis | {"controls_pending": each.controls["pending"]}) for start, end, each in results]
    return kpis_frame(spans).with_columns(digest=pl.Series([each.digest for _, _, each in results]))
