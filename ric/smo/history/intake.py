"""Turns what the broker and the Lab tell of one run into the rows of its tables."""

import logging
import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import polars as pl
from google.protobuf.message import DecodeError

from e2proto import NO_CELL
from e2proto.errors import listing
from e2proto.kpis import decode_kpis
from e2proto.names import xapp_of
from e2proto.tables import TableError
from e2proto.v1 import bus_pb2 as bus
from e2proto.v1 import e2_pb2 as e2
from e2proto.v1 import lab_pb2 as lab
from ric.recording import REPORT_TABLES
from ric.recording.controls import controls_frame
from ric.recording.kpis import kpis_frame
from ric.recording.reports import Columns, cause_names, columns_frame, report_columns
from ric.smo.history import answers
from ric.smo.history.kpms import Kpms
from ric.smo.history.outages import OutageSlots
from ric.smo.history.runs import ANSWERED, Run
from ric.smo.notes import Note, lab_note

log = logging.getLogger(__name__)

ANSWERED_BYTES = 128 * 2**10  # For each xApp in each round.
_GAP_PERIODS = 1.75  # One lost report is a gap, and a real node's jitter is none.
_SPACINGS = 5


class _Report(NamedTuple):
    from_us: int
    to_us: int
    tables: dict[str, Columns]


class Intake:
    """In each round, give it the broker's records and the Lab's backlog, and then call `finish`."""

    def __init__(self, run: Run) -> None:
        self.kpms = Kpms()
        self._run = run
        self._outages = OutageSlots(run.progress.report_us or 0)
        self._serving = answers.ServingCells()
        self._has_complained = False
        self._reports: list[_Report] = []
        self._controls: list[bus.AuditRecord] = []
        self._answered: defaultdict[str, list[tuple[float, str, bytes]]] = defaultdict(list)
        self._answered_bytes: Counter[str] = Counter()

    def cursor(self) -> lab.GetBacklogRequest:
        progress = self._run.progress
        return lab.GetBacklogRequest(
            epoch=self._run.epoch,
            seconds_after_us=progress.second_us,
            outages_after_us=self._outages.to_us,
            events_after=progress.lab_event,
        )

    def take_record(self, record: bus.HistoryRecord) -> None:
        run = self._run
        match record.WhichOneof("kind"):
            case "joined":
                run.declare(record.joined)
                if run.progress.has_left:
                    run.note(
                        [Note("network_returned", f"The network {run.network} is connected again.", "network")],
                        record.time_us,
                    )
                run.progress.has_left = False
                self._take_cells(record.joined.cells, record.time_us)
            case "left":
                run.progress.has_left = True
                run.note(
                    [Note("network_left", f"The network {run.network} has left the RIC.", "network")], record.time_us
                )
            case "cells":
                self._take_cells(record.cells.cells, record.time_us)
            case "report":
                self._take_report(record.report)
            case "refusal":
                text = f"The network {run.network} refuses to report for history: {record.refusal.detail[:500]}"
                run.note([Note("reports_refused", text, "network")], record.time_us)
            case "control":
                self._controls.append(record.control)
            case "answered":
                with suppress(DecodeError, TableError):  # The nearest stored report stands in.
                    self._take_answered(record.answered)
            case "lost":
                lost = record.lost
                run.note_gap(["controls"], lost.from_us, lost.to_us, f"{lost.xapp} sent more than could be kept")

    def take_backlog(self, backlog: lab.GetBacklogResponse) -> None:
        run = self._run
        progress = run.progress
        progress.step_us = backlog.step_us
        self._outages.take(backlog)
        if seconds := [second for second in backlog.seconds if second.to_us > progress.second_us]:
            if seconds[0].from_us > progress.second_us:
                run.note_gap(["kpis"], progress.second_us, seconds[0].from_us, "the SMO was away for too long")
            run.add("kpis", kpis_frame((each.from_us, each.to_us, decode_kpis(each.kpis)) for each in seconds))
            progress.second_us = seconds[-1].to_us
            self.kpms.kpis = decode_kpis(seconds[-1].kpis)
        for event in backlog.events:
            if event.number > progress.lab_event:
                progress.lab_event = event.number  # First, or one that cannot be read would block all after it.
                run.note([lab_note(event.json, event.by)], event.time_us)

    def finish(self) -> None:
        reports, self._reports = self._reports, []
        controls, self._controls = self._controls, []
        answered, self._answered = self._answered, defaultdict(list)
        self._answered_bytes.clear()
        for table in REPORT_TABLES:
            self._add_reports(table, [report for report in reports if table in report.tables])
        if controls:
            self._add_controls(controls)
        for xapp, rows in answered.items():
            schema = {"time_ms": pl.Float64(), "sender": pl.String(), "report": pl.Binary()}
            self._run.add(ANSWERED, pl.DataFrame(rows, schema, orient="row"), xapp)
        self._outages.forget_old()
        self._serving.forget_old()

    def _take_cells(self, connected: Sequence[e2.Cell], time_us: int) -> None:
        run = self._run
        run.declare_cells(connected)
        cells = sorted(cell.nci for cell in connected)
        before = run.progress.cells
        run.progress.cells = cells
        if before is None:
            return
        changes = (("cells_left", "are gone from", before, cells), ("cells_joined", "have joined", cells, before))
        for event, verb, among, absent_from in changes:
            if changed := sorted(set(among) - set(absent_from)):
                text = f"A node's cells {verb} E2: {listing(changed, 10)}."
                run.note([Note(event, text, "network", {"cells": changed})], time_us)

    def _take_report(self, watched: bus.WatchedReport) -> None:
        try:
            report = e2.Report.FromString(watched.report)
            tables = {table: report_columns(report, table) for table in REPORT_TABLES if table in report.tables}
        except (DecodeError, TableError) as error:
            if not self._has_complained:
                log.warning("history leaves out bad reports of %s, such as: %.200s", self._run.network, error)
            self._has_complained = True
            return
        before_us = self._run.progress.report_us
        if before_us is not None and report.time_us <= before_us:
            return
        from_us = self._period_start_us(report.time_us, watched.period_us, list(tables))
        self._reports.append(_Report(from_us, report.time_us, tables))
        self.kpms.take(tables, self._run.declared, until_us=report.time_us + 3 * (report.time_us - from_us))
        if "ues" in tables:
            self._serving.note_report(report.time_us, tables["ues"], is_whole=True)

    def _period_start_us(self, time_us: int, period_us: int, tables: list[str]) -> int:
        """That of the report before, unless some are missing. A real node may keep a longer period than was asked."""
        progress = self._run.progress
        before_us = progress.report_us
        progress.report_us = time_us
        if before_us is None:
            return max(time_us - max(period_us, progress.step_us), 0)
        spacing_us = time_us - before_us
        own_us = progress.step_us or min(progress.report_spacings_us, default=spacing_us)
        progress.report_spacings_us = [*progress.report_spacings_us, spacing_us][-_SPACINGS:]
        usual_us = max(period_us, own_us)
        if spacing_us < max(_GAP_PERIODS * usual_us, period_us + progress.step_us):
            return before_us
        self._run.note_gap(tables, before_us, time_us - usual_us, "no report came")
        return time_us - usual_us

    def _take_answered(self, answered: bus.Answered) -> None:
        xapp = xapp_of(answered.sender)
        if self._answered_bytes[xapp] > ANSWERED_BYTES:
            return
        ues = answers.named_ids(answered, self._run.declared, e2.ENTITY_UE)
        cells = answers.named_ids(answered, self._run.declared, e2.ENTITY_CELL)
        has_handover = any(control.name == answers.HANDOVER for control in answered.controls)
        for data in answered.reports:
            report = answers.about(e2.Report.FromString(data), ues, cells)
            if report.tables:
                self._answered[xapp].append((answered.sent_us / 1000, answered.sender, report.SerializeToString()))
                self._answered_bytes[xapp] += report.ByteSize()
            if has_handover and "ues" in report.tables:
                self._serving.note_report(report.time_us, report_columns(report, "ues"), is_whole=False)

    def _add_reports(self, table: str, reports: list[_Report]) -> None:
        each = []
        for report in reports:
            columns = report.tables[table]
            added = {"period_ms": np.full(len(columns["id"]), (report.to_us - report.from_us) / 1000)}
            if table == "ues":
                added |= _best_neighbour(columns)
                added |= self._outages.columns(columns["id"], report.from_us, report.to_us)
            each.append(columns | added)
        if each:
            rows = columns_frame(each)
            if table == "ues":
                rows = rows.with_columns(cause_names(), pl.col("outage_pct").fill_nan(None))
            self._run.add(table, rows)

    def _add_controls(self, records: list[bus.AuditRecord]) -> None:
        rows = controls_frame(records, self._run.declared.controls)
        sender = pl.col("xapp").str.splitn(".", 2).struct
        rows = rows.with_columns(
            self._serving.left_by(rows), xapp=sender[0], revision=sender[1], wall_time=pl.lit(time.time())
        )
        for (xapp,), own in rows.partition_by("xapp", as_dict=True).items():
            self._run.add("controls", own, str(xapp))


def _best_neighbour(ues: Columns) -> Columns:
    rsrp_dbm = ues.get("neighbour_rsrp_dbm")
    if rsrp_dbm is None or rsrp_dbm.ndim != 2:
        return {}
    rows = np.arange(len(rsrp_dbm))
    best = np.nan_to_num(rsrp_dbm, nan=-np.inf).argmax(axis=1)
    columns = {"best_neighbour_rsrp_dbm": rsrp_dbm[rows, best]}
    cells = ues.get("neighbour_cell")
    if cells is not None and cells.shape == rsrp_dbm.shape:
        columns["best_neighbour_cell"] = np.where(np.isnan(rsrp_dbm[rows, best]), NO_CELL, cells[rows, best])
    return columns
