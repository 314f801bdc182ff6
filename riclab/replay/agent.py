"""The agent of a recording's tables."""

from collections.abc import Mapping

import numpy as np

from e2proto.arrays import Ids
from e2proto.tables import Array
from e2sim.agent.face import Declaration, Reading, Request, Window
from e2sim.agent.reporting import Report, Reporter
from e2sim.ran.outcomes import Cause, Outcomes, RequestOutcome
from ric.sdk.reports import REPORTS
from riclab.recording import Recording
from riclab.replay.outline import LOGGED_UES, Outline
from riclab.replay.samples import Held, Samples

NOT_RECORDED = "the recording has no such control at this time, and it cannot react"


class SampleReading:
    """A sum or a mean counts once, in the step of its sample. So it is right over any longer period."""

    def __init__(self, time_us: int, outline: Outline, held: Mapping[str, Held]) -> None:
        self.time_us = time_us
        self._outline = outline
        self._tables = held

    def ids(self, table: str) -> Ids:
        return self._tables[table].ids

    def column(self, table: str, name: str) -> Array:
        window = self._outline.declaration.measurements[table][name].window
        if window not in (Window.SUM, Window.PERIOD):
            return self.latest(table, name)
        column = self._outline.sampled[table][name]
        held = self._tables[table]
        return _on_e2(table, column, held.new_sum(column) if window is Window.SUM else held.new_mean(column))

    def heard(self) -> None:
        """It has only the columns."""

    def latest(self, table: str, name: str) -> Array:
        """The last sample of each row, whatever its window."""
        if name == LOGGED_UES and self._outline.is_log:
            return self._logged_ues()
        column = self._outline.sampled[table][name]
        return _on_e2(table, column, self._tables[table].latest(column))

    def fill_unsampled(self, report: Report) -> None:
        """Where a period had no sample of a mean, puts in the one that still holds. With none, a sum is not known."""
        for table, columns in report.items():
            declared = self._outline.declaration.measurements.get(table, {})
            for name, values in columns.items():
                window = declared[name].window if name in declared else None
                if window is Window.PERIOD and np.isnan(values).any():
                    columns[name] = np.where(np.isnan(values), self.latest(table, name), values).astype(values.dtype)
                elif window is Window.SUM and not values.all():
                    is_unknown = (values == 0) & np.isnan(self.latest(table, name))
                    columns[name] = np.where(is_unknown, np.nan, values).astype(values.dtype)

    def _logged_ues(self) -> Array:
        cells = self.ids("cells")
        if "serving_cell" not in self._outline.sampled.get("ues", {}):
            return np.full(len(cells), np.nan)
        serving = np.sort(self.latest("ues", "serving_cell"))
        return serving.searchsorted(cells, "right") - serving.searchsorted(cells)


class SampleReporter(Reporter):
    def report(self, reading: Reading) -> Report:
        assert isinstance(reading, SampleReading)
        report = super().report(reading)
        reading.fill_unsampled(report)
        return report


def _on_e2(table: str, column: str, values: Array) -> Array:
    """A recording has the SDK's units."""
    typed = REPORTS[table].typed.get(column)
    return values if typed is None or typed.per_unit == 1 else values * typed.per_unit


class SampleAgent:
    """It has the face of `Agent`, and `advance` for whoever keeps its time. No control changes it."""

    def __init__(self, recording: Recording, outline: Outline) -> None:
        self._outline = outline
        self._outcomes = Outcomes()
        cell_ids = np.array(sorted(cell.nci for cell in outline.declaration.cells), np.int64)
        self._samples = {}
        for table in REPORTS:
            ids = cell_ids if outline.is_log and table == "cells" else None
            self._samples[table] = Samples(recording.parts(table), outline.max_age_us, ids)
        self._reading = self._read(-1, 0)

    def declare(self) -> Declaration:
        return self._outline.declaration

    def read(self) -> SampleReading:
        return self._reading

    def apply(self, request: Request) -> None:
        self._outcomes.close_all(request.number, Cause.NOT_RECORDED, NOT_RECORDED)

    def take_outcomes(self) -> list[RequestOutcome]:
        return self._outcomes.take()

    def drop_requests(self) -> None:
        """None is ever under way."""

    def advance(self) -> None:
        self._reading = self._read(self._reading.time_us, self._reading.time_us + self._outline.step_us)

    def _read(self, before_us: int, now_us: int) -> SampleReading:
        held = {table: samples.at(before_us, now_us) for table, samples in self._samples.items()}
        return SampleReading(now_us, self._outline, held)
