"""Saves a stretch of a live network's history as a recording, whose time starts at 0."""

import json
import math
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from e2proto.errors import InputError, RunError
from ric.recording import REPORT_TABLES
from ric.recording.parquet import stacked
from ric.smo.views import HISTORY_TIMES, RunView
from riclab.client import Client
from riclab.recording.events import POLICY_DELETED, POLICY_PUT
from riclab.recording.writer import Writer

_POLL_S = 0.5
_LATE_S = 0.5  # For which the last controls' outcomes are waited for, by the network's clock.
_ABSENT_S = 30  # For which a network or an SMO that has gone is waited for.
_FILE_BYTES = 16 * 2**20
_ONLY_LIVE = ("number", "wall_time")


@dataclass(frozen=True)
class Saved:
    from_s: float
    to_s: float
    """By the network's clock."""
    gaps: int
    cut_short: str
    """Why it ends earlier than was asked, if it does."""


def record(ric: Client, run: RunView, out: Path, *, from_s: float | None, to_s: float) -> Saved:
    """What comes after `from_s`, by default all that is kept. It waits for `to_s`, and Ctrl-C ends it early."""
    writer = Writer(out)
    try:
        stretch = _Stretch(ric, run, writer, _start_s(run, from_s, to_s))
        try:
            cut_short = stretch.follow(to_s)
        except KeyboardInterrupt:
            cut_short = "it was interrupted"
        return stretch.finish(cut_short)
    except BaseException:
        writer.remove()
        raise


def _start_s(run: RunView, from_s: float | None, to_s: float) -> float:
    """A replay needs every table of reports, and the largest is the first to lose its old rows."""
    firsts_s = [span.from_s for table, span in run.tables.items() if table in REPORT_TABLES]
    kept_s = max(firsts_s) - 0.001 if firsts_s else run.to_s
    if to_s <= kept_s:
        held = f"reports from {max(firsts_s):g} s to {run.to_s:g} s" if firsts_s else "no reports"
        raise InputError(f"history has {held} of run {run.run} of {run.network}, and so none up to {to_s:g} s")
    return kept_s if from_s is None else max(from_s, kept_s)


class _Stretch:
    def __init__(self, ric: Client, run: RunView, writer: Writer, from_s: float) -> None:
        self._ric = ric
        self._run = run
        self._writer = writer
        self._from_s = from_s
        self._origin_s = math.floor(from_s)  # So periods and KPIs stay on whole seconds.
        self._reached_s = from_s
        self._manifest = ric.manifest(run)
        self._configs = {name: xapp.settings for name, xapp in ric.xapps().items()} if run.current else {}
        self._numbers = dict.fromkeys(HISTORY_TIMES, 0)
        self._layouts: dict[str, pl.DataFrame] = {}
        self._first_report_ms = math.inf
        self._longest_period_ms = 0.0
        self._senders: set[str] = set()
        self._gaps = 0
        self._add_policies_in_force()

    def follow(self, to_s: float) -> str:
        """Takes rows until that time, or says why it could not."""
        run = self._run
        is_past = to_s <= run.to_s
        present_at_s = time.monotonic()
        before_s = -math.inf
        while True:
            try:
                run = self._ric.run(run.network, run.run)
                self._take(to_s)
                self._reached_s = max(self._reached_s, min(to_s, run.to_s))
            except RunError:
                if time.monotonic() - present_at_s > _ABSENT_S:
                    return "the SMO has stopped answering"
            else:
                is_paused_at_the_end = run.to_s >= to_s and run.to_s == before_s
                if is_past or run.to_s >= to_s + _LATE_S or is_paused_at_the_end:
                    return ""
                if not run.current:
                    return f"{run.network} has started over"
                if run.connected or run.to_s > before_s:
                    present_at_s = time.monotonic()
                elif time.monotonic() - present_at_s > _ABSENT_S:
                    return f"{run.network} has left"
                before_s = run.to_s
            self._writer.flush()
            time.sleep(_POLL_S)

    def finish(self, cut_short: str) -> Saved:
        if self._first_report_ms == math.inf:
            cause = f": {cut_short}" if cut_short else ""
            raise InputError(f"{self._run.network} sent no report in that time, so there is nothing to record{cause}")
        step_ms = self._manifest["step_ms"]
        steps = math.ceil(round((self._reached_s - self._origin_s) * 1000 / step_ms, 6))
        names = sorted({*self._configs, *self._senders})
        live = {"from_s": self._origin_s, "to_s": self._reached_s, "first_report_ms": self._first_report_ms}
        self._writer.flush()
        self._writer.write_manifest(  # Last, so that half a stretch never passes for a recording.
            {
                **self._manifest,
                "xapps": dict.fromkeys(names, ""),
                "xapp_settings": self._configs,
                "end_ms": steps * step_ms,
                "max_age_ms": self._longest_period_ms,
                "live": self._manifest["live"] | live,
            }
        )
        return Saved(from_s=self._from_s, to_s=self._reached_s, gaps=self._gaps, cut_short=cut_short)

    def _take(self, to_s: float) -> None:
        run = self._run
        for table in HISTORY_TIMES:
            # A gap that began earlier may reach into the stretch.
            from_s = None if table == "events" else self._from_s + 1e-6
            after = self._numbers[table]
            for page in self._ric.pages(table, run.network, run=run.run, from_s=from_s, to_s=to_s, after=after):
                if len(page):
                    self._numbers[table] = int(page["number"].to_numpy().max())
                    self._add(table, self._own_events(page) if table == "events" else page)

    def _own_events(self, events: pl.DataFrame) -> pl.DataFrame:
        own = []
        for event in events.iter_rows(named=True):
            if event["event"] == "gap" and (values := json.loads(event["values"]))["to_s"] > self._from_s:
                self._gaps += 1
                event["time_s"] = max(event["time_s"], self._from_s)
                span = {"from_s": event["time_s"] - self._origin_s, "to_s": values["to_s"] - self._origin_s}
                own.append(event | {"values": json.dumps(values | {key: round(at, 6) for key, at in span.items()})})
            elif event["time_s"] > self._from_s:
                own.append(event)
        return pl.DataFrame(own, events.schema)

    def _add_policies_in_force(self) -> None:
        run = self._run
        changes = self._ric.events(run.network, run=run.run, event=[POLICY_PUT, POLICY_DELETED], to_s=self._from_s)
        latest: dict[tuple[str, str], dict[str, Any]] = {}
        for change in changes.iter_rows(named=True):
            values = json.loads(change["values"])
            latest[values["type"], values["id"]] = change | {"time_s": self._origin_s}
        self._add(
            "events", pl.DataFrame([row for row in latest.values() if row["event"] == POLICY_PUT], changes.schema)
        )

    def _add(self, table: str, rows: pl.DataFrame) -> None:
        if not len(rows):
            return
        times = HISTORY_TIMES[table]
        moments = [name for name in times if name != "period_s"]
        rows = rows.drop(_ONLY_LIVE, strict=False).with_columns(pl.col(moments) - self._origin_s)
        rows = rows.with_columns((pl.col(list(times)) * 1000).round(3)).rename(times)
        if table in REPORT_TABLES:
            self._reached_s = max(self._reached_s, self._origin_s + rows["time_ms"][-1] / 1000)
            self._first_report_ms = min(self._first_report_ms, rows["time_ms"][0])
            self._longest_period_ms = max(self._longest_period_ms, float(rows["period_ms"].to_numpy().max()))
        elif table == "controls":
            self._senders.update(rows["xapp"].unique())
        # All of a table's files must have the same columns, and a real network's may come and go.
        layout = self._layouts.setdefault(table, rows.clear())
        self._writer.add({table: stacked([layout, rows]).select(layout.columns).cast(layout.schema, strict=False)})
        if self._writer.waiting_bytes > _FILE_BYTES:
            self._writer.flush()
