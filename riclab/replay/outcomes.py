"""Gives each row of a control the outcome that the same row had in a recording."""

import json
from collections import defaultdict
from collections.abc import Hashable, Mapping
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

import polars as pl

from e2proto.audit import control_rows, ended_rows
from e2proto.errors import cause_name
from e2proto.v1 import bus_pb2 as bus
from e2proto.v1 import e2_pb2 as e2
from ric.recording.controls import checksums
from riclab.recording import Recording
from riclab.replay.agent import NOT_RECORDED

_WINDOW_US = 5_000_000  # So much of the table is in memory.
_USUAL_US = 250_000  # A handover has ended by then, even if the recording has none to tell by.
_CAUSES = {cause_name(cause): cause for cause in e2.Cause.values()}


class _Recorded(NamedTuple):
    ended_us: int
    place: int
    """In the table, which has the outcomes in the order in which they came."""
    cause: e2.Cause.ValueType
    detail: str
    reason: str


class _Due(NamedTuple):
    recorded: _Recorded
    control: int
    row: int


class RecordedOutcomes:
    """A row matches a recorded one that has its control, its values and its time. Each is matched once."""

    def __init__(self, recording: Recording, end_us: int) -> None:
        self._table = recording.table("controls")
        self._end_us = end_us
        self._pending_rows = _pending_rows(recording, end_us)
        self._has_checksums = "vectors_crc" in self._table.collect_schema()
        self._longest_us: dict[str, float] = {}
        if self._table.collect_schema():
            took_us = (pl.col("ended_ms") - pl.col("sent_ms")) * 1000
            self._longest_us = dict(self._table.group_by("control").agg(took_us.max()).collect().rows())
        self._window = lru_cache(maxsize=2)(self._read_window)  # In real time, an answer may come late.
        self._due: list[_Due] = []

    def submit(self, request: e2.ControlRequest) -> bool:
        """Takes the control, unless the recording has nothing to say of any of its rows."""
        name = request.control.name
        window = self._window(request.time_us // _WINDOW_US) if name in self._longest_us else {}
        may_be_pending = self._may_be_pending(name, request.time_us)
        unrecorded = _Recorded(request.time_us, -1, e2.CAUSE_NOT_RECORDED, NOT_RECORDED, "")
        due = []
        record = bus.AuditRecord(control=request.control)
        contents = zip(control_rows(record), checksums(ended_rows(record)), strict=True)
        for row, ((values, reason), checksum) in enumerate(contents):
            if matches := window.get(_key(request.time_us, name, values, checksum if self._has_checksums else None)):
                # Of equal rows, the one that was sent first went furthest, and the others were refused for it.
                match = max(matches, key=lambda match: (match.reason == reason, match.ended_us, -match.place))
                matches.remove(match)
                due.append(_Due(match, request.id, row))
            elif not may_be_pending:
                due.append(_Due(unrecorded, request.id, row))
        if not may_be_pending and all(each.recorded is unrecorded for each in due):
            return False
        self._due += due
        return True

    def take(self, now_us: int) -> list[e2.Outcome]:
        ended = sorted(due for due in self._due if due.recorded.ended_us <= now_us)
        self._due = [due for due in self._due if due.recorded.ended_us > now_us]
        together = groupby(ended, lambda due: (due.control, due.recorded.cause, due.recorded.detail))
        return [
            e2.Outcome(control=control, rows=sorted(due.row for due in rows), cause=cause, detail=detail)
            for (control, cause, detail), rows in together
        ]

    def forget(self) -> None:
        """The connection that sent the controls has ended."""
        self._due.clear()

    def _may_be_pending(self, control: str, sent_us: int) -> bool:
        """A recording has only the rows that had ended, so one that it lacks may have been under way at its end."""
        if self._pending_rows == 0:
            return False
        least_us = 0 if self._pending_rows is None else _USUAL_US
        return sent_us + max(self._longest_us.get(control, 0), least_us) > self._end_us

    def _read_window(self, number: int) -> dict[Hashable, list[_Recorded]]:
        sent_us = (pl.col("sent_ms") * 1000).round().cast(pl.Int64)
        # A margin on the plain column lets polars skip the files of other times.
        near = pl.col("sent_ms").is_between(number * _WINDOW_US / 1000 - 1, (number + 1) * _WINDOW_US / 1000)
        rows = self._table.filter(near).with_columns(sent_us=sent_us).collect()
        window = defaultdict(list)
        for place, row in enumerate(rows.iter_rows(named=True), start=number * 2**32):
            key = _key(row["sent_us"], row["control"], json.loads(row["values"]), row.get("vectors_crc"))
            cause = _CAUSES.get(row["outcome"], e2.CAUSE_UNKNOWN)
            ended_us = round(row["ended_ms"] * 1000)
            if cause == e2.CAUSE_UNKNOWN:  # A restart of the RIC ended it, after that step. Let that happen first.
                ended_us += 1
            window[key].append(_Recorded(ended_us, place, cause, row["detail"], row["reason"]))
        return dict(window)


def _pending_rows(recording: Recording, end_us: int) -> float | None:
    """How many were under way at its end, if it says."""
    kpis = recording.table("kpis")
    if "controls_pending" not in kpis.collect_schema():
        return None
    to_ms, pending = kpis.select("to_ms", "controls_pending").tail(1).collect().row(0)
    return float(pending) if round(to_ms * 1000) == end_us else None


def _key(sent_us: int, control: str, values: Mapping[str, float | None], checksum: int | None) -> Hashable:
    return sent_us, control, frozenset(values.items()), checksum
