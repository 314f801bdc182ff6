"""One action of a KPM subscription, from the network's reports to its indications."""

import operator
from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np

from e2proto import subscriptions
from e2proto.arrays import Flags, Ids, Indexes, Values
from e2proto.errors import unknown
from e2proto.tables import Array
from riclab.e2ap.codec import kpm
from riclab.e2ap.codec.errors import CodecError
from riclab.e2ap.codec.identities import slice_id
from riclab.e2ap.codec.kpm_reports import Matched, ReportWriter, encode_matched
from riclab.e2ap.nodes.catalogue import CELL_PRBS, PERIOD_S, Kpm
from riclab.e2ap.nodes.layout import NetworkLayout, NodeLayout, rows_of_ue
from riclab.e2ap.nodes.peers import RicDialect
from riclab.e2ap.nodes.source import Tables
from riclab.e2ap.vocabulary import bins

# xApps that decode with asn1tools cannot read more than 16 KiB, and FlexRIC aborts beyond 32.
MOST_MESSAGE_BYTES = 16_000
_MOST_VALUES = 1000  # Of one node or UE in one report, so that they fit a message.

_TESTED = {"slice": "slice", "rsrp": "rsrp_dbm", "uplinkRsrp": "rsrp_dbm", "rsrq": "rsrq_db", "cqi": "cqi"}
_RELATIONS = {"equal": operator.eq, "greater": operator.gt, "less": operator.lt}
_CELL_COLUMNS = {"ues": "serving_cell", "cells": "id", "slices": "cell"}
_UNKNOWN = Kpm((PERIOD_S,), lambda seconds: seconds * np.nan)


class KpmReporter:
    """Raises CodecError for an action that it cannot serve. `emit` takes the start of a report, and its messages."""

    def __init__(
        self,
        action: kpm.Action,
        period_ms: int,
        *,
        node: NodeLayout,
        layout: NetworkLayout,
        catalogue: Mapping[str, Mapping[str, Kpm]],
        peer: RicDialect,
        emit: Callable[[int, Iterable[bytes]], None],
    ) -> None:
        self._action = action
        self._period_us = period_ms * 1000
        self._layout = layout
        self._peer = peer
        self._emit = emit
        self.granularity_ms = min(action.granularity_ms, period_ms)
        if len(action.columns) * (period_ms // self.granularity_ms) > _MOST_VALUES:
            raise CodecError(f"a report may have {_MOST_VALUES:,} values for a node or a UE at most")
        if action.cell and action.cell[1] not in node.cells:
            raise CodecError(f"the node has no cell {action.cell[1]}")
        self._cells = [action.cell[1]] if action.cell else list(node.cells)
        self._kpms = [self._look_up(column, catalogue) for column in action.columns]
        self._conditions = [condition for each in action.conditions for condition in each]
        for condition in self._conditions:
            _check(condition)
        self._writer = ReportWriter(action.columns, [each.is_integer for each in self._kpms], self.granularity_ms)
        self._start_us = 0
        self._records: list[tuple[Ids, Values]] = []  # Each has its rows' ids, and values of shape (rows, columns).

    def wanted(self) -> dict[str, set[str]]:
        """riclab's measurements, by table."""
        wanted: dict[str, set[str]] = {}
        for column, each in zip(self._action.columns, self._kpms, strict=True):
            table = self._table(column)
            if each is _UNKNOWN and table == "slices":  # The network may have no such table.
                table = "cells"
            names = {*each.inputs, each.weight, _CELL_COLUMNS[table]}
            names.update(_TESTED[condition.subject] for condition in self._conditions)
            if column.slice is not None:
                names.add("slice")
            wanted.setdefault(table, set()).update(name for name in names if self._layout.has(table, name))
        return wanted

    def take(self, report: Tables, start_us: int, end_us: int) -> None:
        seconds = (end_us - start_us) / 1e6 or np.nan
        if not self._records:
            self._start_us = start_us
        if self._action.style == kpm.NODE:
            values = [
                self._of_node(report, *pair, seconds) for pair in zip(self._action.columns, self._kpms, strict=True)
            ]
            self._records.append((np.zeros(1, np.int64), np.array([values])))
        else:
            self._records.append(self._of_ues(report["ues"], seconds))
        if subscriptions.is_due(self._period_us, start_us, end_us):
            self._emit(self._start_us, self._messages(report))
            self._records = []

    def _table(self, column: kpm.LabelledMeasurement) -> str:
        if self._action.style != kpm.NODE:
            return "ues"
        return "cells" if column.slice is None else "slices"

    def _look_up(self, column: kpm.LabelledMeasurement, catalogue: Mapping[str, Mapping[str, Kpm]]) -> Kpm:
        offered = catalogue[self._table(column)]
        found = offered.get(column.name)
        if found and not column.has_other_label and (column.bin or 0) <= bins(found.inputs[0]):
            return found
        declared = catalogue["cells"].keys() | catalogue["slices"] if self._action.style == kpm.NODE else offered
        if column.name in declared and found is None:  # It has a value only with a slice's label, or only without.
            return _UNKNOWN
        if not self._peer.bears_errors and offered:
            return _UNKNOWN
        raise CodecError(f"{column.name} has no such label" if found else unknown("measurement", column.name, offered))

    def _evaluate(
        self, table: str, rows: Mapping[str, Array], column: kpm.LabelledMeasurement, of: Kpm, seconds: float
    ) -> Values:
        values = of.formula(*(self._input(table, rows, name, seconds) for name in of.inputs)).astype(float)
        return values[:, (column.bin or 1) - 1] if values.ndim == 2 else values

    def _input(self, table: str, rows: Mapping[str, Array], name: str, seconds: float) -> Array:
        if name == PERIOD_S:
            return np.full(len(rows["id"]), seconds)
        if name == CELL_PRBS or name not in rows:  # The weight may be one that the network lacks.
            return self._layout.prbs_of(rows[_CELL_COLUMNS[table]])
        return rows[name]

    def _of_node(self, report: Tables, column: kpm.LabelledMeasurement, of: Kpm, seconds: float) -> float:
        table = self._table(column)
        if of is _UNKNOWN:
            return np.nan
        rows = report[table]
        chosen = _is_in(rows[_CELL_COLUMNS[table]], self._cells)
        if column.slice is not None:
            chosen &= rows["slice"] == column.slice
        values = self._evaluate(table, rows, column, of, seconds)[chosen]
        if len(values) == 1:
            return float(values[0])
        is_known = ~np.isnan(values)
        if of.over_cells is None or not is_known.any():
            return np.nan
        if of.over_cells == "sum":
            return float(values[is_known].sum())
        weights = self._input(table, rows, of.weight, seconds)[chosen][is_known]
        return float(np.average(values[is_known], weights=weights)) if weights.any() else np.nan

    def _of_ues(self, ues: Mapping[str, Array], seconds: float) -> tuple[Ids, Values]:
        rows = self._chosen_rows(ues)
        own = {name: values[rows] for name, values in ues.items()}
        values = np.empty((len(rows), len(self._kpms)))
        for number, (column, of) in enumerate(zip(self._action.columns, self._kpms, strict=True)):
            values[:, number] = self._evaluate("ues", own, column, of, seconds)
            if column.slice is not None and "slice" in own:
                values[own["slice"] != column.slice, number] = np.nan
        return own["id"], values

    def _chosen_rows(self, ues: Mapping[str, Array]) -> Indexes:
        if "serving_cell" not in ues:
            return np.empty(0, np.intp)
        chosen = _is_in(ues["serving_cell"], self._cells)
        if self._action.ues:
            listed = [row for ue in self._action.ues for row in rows_of_ue(ue, ues["id"])]
            chosen &= np.isin(np.arange(len(chosen)), listed)
        if self._action.style == kpm.ALL_MATCHING:
            chosen &= _matching(self._action.conditions[0], ues)
        return np.flatnonzero(chosen)

    def _messages(self, report: Tables) -> Iterable[bytes]:
        """A report is of the UEs in its last record. With none there is no report: its list cannot be empty."""
        ids, last = self._records[-1]
        values = np.full((len(ids), len(self._records), last.shape[1]), np.nan)  # (rows, records, columns)
        values[:, -1] = last
        for number, (earlier_ids, earlier) in enumerate(self._records[:-1]):
            _, rows, earlier_rows = np.intersect1d(ids, earlier_ids, assume_unique=True, return_indices=True)
            values[rows, number] = earlier[earlier_rows]
        if not self._peer.has_no_value:
            values[~np.isfinite(values)] = 0
        if self._action.style in (kpm.NODE, kpm.ONE_UE):
            return [self._writer.single(records) for records in values.tolist()]
        if self._action.style == kpm.EACH_MATCHING:
            return self._matched(report["ues"], ids, values)
        return self._writer.per_ue(
            zip(map(self._layout.ue_id, ids.tolist()), values.tolist(), strict=True), MOST_MESSAGE_BYTES
        )

    def _matched(self, ues: Mapping[str, Array], ids: Ids, values: Values) -> list[bytes]:
        matched = []
        parts = []
        for number, (column, conditions) in enumerate(zip(self._action.columns, self._action.conditions, strict=True)):
            chosen = np.isin(ids, ues["id"][_matching(conditions, ues)])
            matched.append(Matched(column, conditions, [self._layout.ue_id(ue) for ue in ids[chosen].tolist()]))
            parts.append(values[chosen, :, number])
        records = np.concatenate(parts).T
        return [encode_matched(matched, records.tolist(), self.granularity_ms)] if records.size else []


def _is_in(cells: Ids, chosen: list[int]) -> Flags:
    return np.asarray(cells == chosen[0]) if len(chosen) == 1 else np.isin(cells, chosen)  # `isin` is slow to start.


def _check(condition: kpm.Condition) -> None:
    if condition.subject not in _TESTED:
        raise CodecError(unknown("test of a UE", str(condition.subject), _TESTED))
    if condition.relation in (None, "present") and condition.value is None:
        return
    if condition.subject == "slice" and isinstance(condition.value, bytes):
        is_valid = condition.relation == "equal" and len(condition.value) in (1, 4)
    else:
        is_valid = (
            condition.relation in _RELATIONS and type(condition.value) in (int, float) and abs(condition.value) < 2**63
        )
    if not is_valid:
        raise CodecError(f"the test of {condition.subject} needs another relation or value")


def _matching(conditions: Sequence[kpm.Condition], ues: Mapping[str, Array]) -> Flags:
    """`and` binds more tightly than `or`."""
    any_holds = np.zeros(len(ues["id"]), bool)
    all_hold = ~any_holds
    for number, condition in enumerate(conditions, 1):
        all_hold &= _holds(condition, ues)
        if condition.or_next and number < len(conditions):
            any_holds |= all_hold
            all_hold = np.ones_like(all_hold)
    return any_holds | all_hold


def _holds(condition: kpm.Condition, ues: Mapping[str, Array]) -> Flags | bool:
    """A network that does not measure what is tested lets every UE pass, as OCUDU does."""
    values = ues.get(_TESTED[condition.subject])
    wanted = condition.value
    if values is None or wanted is None:
        return True
    if not isinstance(wanted, bytes):
        return np.asarray(_RELATIONS[str(condition.relation)](values, wanted))
    if len(wanted) == 1:  # An SST alone stands for any SD, as it does in OAI.
        return np.asarray(values % 256 == wanted[0])
    return np.asarray(values == slice_id(wanted[:1], wanted[1:]))
