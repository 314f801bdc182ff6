"""Turns the readings of a period's steps into one report."""

from collections.abc import Container, Iterable, Mapping

import numpy as np

from e2proto.arrays import Ids, Values
from e2proto.tables import Array
from e2sim.agent.face import Declaration, MeasurementType, Reading, Window
from e2sim.ran.block import joined
from e2sim.turnover import Turnover, same_ids

Report = dict[str, dict[str, Array]]  # By table and column. Each table has the column `id`.

_MOST_WAITING_VALUES = 2**14


class Reporter:
    """Keeps the sums and the means of one subscription between its reports."""

    def __init__(self, declaration: Declaration, wanted: Mapping[str, Iterable[str]]) -> None:
        self._tables = [
            _TableReporter(table, {name: declaration.measurements[table][name] for name in names})
            for table, names in wanted.items()
        ]

    def accumulate(self, reading: Reading) -> None:
        """Takes in a step that has no report of its own."""
        for table in self._tables:
            table.accumulate(reading)

    def report(self, reading: Reading) -> Report:
        """Takes in the period's last step, and reports."""
        return {table.name: table.report(reading) for table in self._tables}

    def skip(self) -> None:
        """Ends the period without a report."""
        for table in self._tables:
            table.skip()


def everything(declaration: Declaration, *, on_request: bool) -> Reporter:
    """Reports every ordinary measurement, and perhaps those that come only on request."""
    wanted = {
        table: [name for name, measurement in measurements.items() if on_request or not measurement.on_request]
        for table, measurements in declaration.measurements.items()
    }
    return Reporter(declaration, wanted)


class _TableReporter:
    def __init__(self, name: str, measurements: Mapping[str, MeasurementType]) -> None:
        self.name = name
        self._measurements = measurements
        self._over_time = [name for name, each in measurements.items() if each.window in (Window.PERIOD, Window.SUM)]
        self._summed = {name for name, each in measurements.items() if each.window is Window.SUM}
        self._sums: _Sums | None = None  # None until a step has had no report.

    def accumulate(self, reading: Reading) -> None:
        if self._over_time:
            ids = reading.ids(self.name)
            columns = {name: reading.column(self.name, name) for name in self._over_time}
            self._sums = self._sums or _Sums(ids, columns)
            self._sums.add(ids, columns)

    def skip(self) -> None:
        self._sums = None

    def report(self, reading: Reading) -> dict[str, Array]:
        over_time: dict[str, Values] = {}
        if self._sums is not None:
            self.accumulate(reading)
            over_time = self._sums.results(self._summed)
            self._sums = None
        columns: dict[str, Array] = {"id": reading.ids(self.name)}
        for name, measurement in self._measurements.items():
            values = over_time[name] if name in over_time else reading.column(self.name, name)
            columns[name] = values.astype(measurement.dtype, copy=False)
        return columns


class _Sums:
    """Adds up several columns as one matrix of shape (lines, rows), in which a vector has a line for each element.

    A row's mean covers the steps in which it was there and had a value.
    """

    def __init__(self, ids: Ids, columns: Mapping[str, Array]) -> None:
        self._ids = ids
        self._lines: dict[str, int | slice] = {}
        lines = 0
        for name, values in columns.items():
            if values.ndim == 1:
                self._lines[name] = lines
                lines += 1
            else:
                self._lines[name] = slice(lines, lines + values.shape[1])
                lines += values.shape[1]
        self._totals = np.zeros((lines, len(ids)))
        self._steps = np.zeros((lines, len(ids)))
        self._waiting: list[Values] = []  # The flat matrices of some steps. Small ones are quicker to add up together.

    def add(self, ids: Ids, columns: Mapping[str, Array]) -> None:
        if not same_ids(self._ids, ids):
            self._add_waiting()
            turnover = Turnover(self._ids, ids)
            self._totals = turnover.carry(self._totals.T, 0).T
            self._steps = turnover.carry(self._steps.T, 0).T
            self._ids = ids
        self._waiting.append(np.concatenate([values.T for values in columns.values()], axis=None, dtype=float))
        if len(self._waiting) * (self._totals.size + 1) >= _MOST_WAITING_VALUES:
            self._add_waiting()

    def results(self, summed: Container[str]) -> dict[str, Values]:
        """The sums of those columns, and the means of the others."""
        self._add_waiting()
        means = self._totals / np.where(self._steps > 0, self._steps, np.nan)
        return {name: (self._totals if name in summed else means)[lines].T for name, lines in self._lines.items()}

    def _add_waiting(self) -> None:
        if self._waiting:
            values = joined(self._waiting).reshape(len(self._waiting), *self._totals.shape)
            is_known = ~np.isnan(values)
            self._totals += np.add.reduce(values, where=is_known)
            self._steps += np.add.reduce(is_known, dtype=float)
            self._waiting = []
