"""One of the broker's subscriptions, answered from the samples of all the nodes."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from e2proto import NO_CELL
from e2proto.arrays import Ids, Values
from e2proto.tables import Array
from e2proto.v1 import e2_pb2 as e2
from e2sim.agent.disconnection import ConnectedPart
from e2sim.agent.face import Declaration, MeasurementType, Window
from e2sim.agent.observation import mean
from e2sim.agent.reporting import Report
from riclab.e2ap.gateway.nodes import THROUGHPUTS, USERS, Nodes
from riclab.e2ap.gateway.offers import Vendor
from riclab.e2ap.gateway.streams import ReportStream, Sample
from riclab.e2ap.vocabulary import bins

_SHORTEST_MS = 10
_LONGEST_MS = 1000  # A longer period is made of several. FlexRIC's agent aborts beyond 10 s.
_WARM_UP_US = 500_000  # Beyond two of a node's periods.
_MOST_PIECES = 256


class _Piece(NamedTuple):
    ids: Ids
    totals: Values
    counts: Values


class Feed:
    def __init__(self, subscription: e2.Subscription, declaration: Declaration, nodes: Nodes, now_us: int) -> None:
        self._period_us = max(subscription.period_us, _SHORTEST_MS * 1000)
        self._node_period_ms = min(self._period_us // 1000, _LONGEST_MS)
        self._nodes = nodes
        self._wanted = {each.table: list(each.measurements) for each in subscription.selections}
        self._types: dict[str, dict[str, MeasurementType]] = {}
        for table, names in self._wanted.items():
            needed = [*names, *_needed_with(table, names)]
            declared = declaration.measurements[table]
            self._types[table] = {name: declared[name] for name in needed if name in declared and name != "age_ms"}
        self._pieces: dict[tuple[str, str], list[_Piece]] = {
            (table, name): []
            for table, types in self._types.items()
            for name, measurement in types.items()
            if measurement.window in (Window.PERIOD, Window.SUM)
        }
        self._due_us = now_us
        self._warm_at_us = now_us + 2000 * self._node_period_ms + _WARM_UP_US

    def demand(self) -> Iterator[tuple[str, str, int]]:
        """The table, the measurement and the period in ms."""
        for table, types in self._types.items():
            for name in types.keys() - ({"node", "cell", "slice"} if table != "ues" else set()):
                yield table, name, self._node_period_ms
        has_real_nodes = any(unit.offer.vendor is not Vendor.RICLAB for unit in self._nodes.units)
        if has_real_nodes and self._types.get("cells", {}).keys() & THROUGHPUTS:  # Their mean needs a count.
            yield "cells", USERS, self._node_period_ms
            yield "ues", "serving_cell", self._node_period_ms

    def take(self, table: str, sample: Sample) -> None:
        for name, values in sample.columns.items():
            pieces = self._pieces.get((table, name))
            if pieces is not None:
                is_known = ~np.isnan(values)
                pieces.append(_Piece(sample.ids, np.where(is_known, values, 0), is_known.astype(float)))
                if len(pieces) > _MOST_PIECES:
                    pieces[:] = [_added_up(pieces)]

    def is_ready(self, now_us: int) -> bool:
        """Nodes keep their own time. A report that is due waits for their next, and is then as fresh as can be."""
        if now_us < self._due_us:
            return False
        if now_us < self._warm_at_us:
            if any(stream.heard_us is None and not stream.is_refused for stream in self._streams()):
                return False
            self._warm_at_us = 0
            self._due_us = 0
        if now_us - self._due_us >= 0.9 * self._period_us:
            return True
        return not any(self._awaits(stream, now_us) for stream in self._streams())

    def _streams(self) -> Iterator[ReportStream]:
        for unit in self._nodes.units:
            for stream in unit.streams.values():
                wish = stream.wish
                is_in_time = wish.table in self._types and wish.period_ms <= self._node_period_ms
                if is_in_time and (wish.table == "ues" or self._types[wish.table].keys() & wish.names):
                    yield stream

    def _awaits(self, stream: ReportStream, now_us: int) -> bool:
        if stream.heard_us is None or now_us - stream.heard_us > 1.5 * stream.period_us:
            return False
        return stream.heard_us < self._due_us or not stream.is_whole(now_us)

    def report(self, now_us: int) -> Report:
        self._due_us = (now_us // self._period_us + 1) * self._period_us
        merged = _Merged(now_us, {table: self._table(table, now_us) for table in self._types})
        for pieces in self._pieces.values():
            pieces.clear()
        # An xApp looks a UE's cells up in the table of cells, which has only those of the nodes that are there.
        ues = merged.tables.get("ues", {})
        named = np.concatenate(
            [ues.get(name, np.empty(0, np.int64)).ravel() for name in ("serving_cell", "neighbour_cell")]
        )
        absent = np.array(sorted(set(named.tolist()) - self._nodes.cells.keys() - {NO_CELL}), np.int64)
        reading = ConnectedPart(merged, absent) if len(absent) else merged
        return {
            table: {"id": reading.ids(table), **{name: reading.column(table, name) for name in names}}
            for table, names in self._wanted.items()
        }

    def _table(self, table: str, now_us: int) -> dict[str, Array]:
        types = self._types[table]
        samples = [sample for unit in self._nodes.units for sample in unit.samples(table, now_us)]
        samples = sorted((each for each in samples if types.keys() & each.columns), key=lambda each: each.at_us)
        if table == "ues":
            columns = {"id": np.unique(np.concatenate([np.empty(0, np.int64), *(each.ids for each in samples)]))}
        else:
            columns = self._nodes.rows(table)
            present = set(columns["id"].tolist())
            samples = [each for each in samples if present.issuperset(each.ids.tolist())]
        ids = columns["id"]
        rows_of = [ids.searchsorted(sample.ids) for sample in samples]
        oldest_us = np.full(len(ids), np.nan)
        for name in types.keys() - columns:
            values = np.full((len(ids), bins(name)) if bins(name) else len(ids), np.nan)
            at_us = np.full(len(ids), np.nan)
            for sample, rows in zip(samples, rows_of, strict=True):  # A later one wins, as after a handover.
                if name in sample.columns:
                    values[rows] = sample.columns[name]
                    at_us[rows] = sample.at_us
            oldest_us = np.fmin(oldest_us, at_us)
            if (table, name) in self._pieces:
                values = _over_period(self._pieces[table, name], ids, values, types[name].window)
            columns[name] = _typed(values, types[name].dtype)
        if table == "cells":
            self._age_silent_cells(ids, oldest_us)
        return {**columns, "age_ms": ((now_us - oldest_us) / 1000).astype(np.float32)}

    def _age_silent_cells(self, ids: Ids, oldest_us: Values) -> None:
        """A cell with no known value is as old as the last that its node said of anything."""
        is_silent = np.isnan(oldest_us)
        for unit in self._nodes.units if is_silent.any() else ():
            if unit.heard_us is not None:
                rows = ids.searchsorted(list(self._nodes.place(unit).cells))
                rows = rows[is_silent[rows]]
                oldest_us[rows] = np.fmax(oldest_us[rows], unit.heard_us)


class _Merged:
    """It has the face of a `Reading`."""

    def __init__(self, time_us: int, tables: Mapping[str, Mapping[str, Array]]) -> None:
        self.time_us = time_us
        self.tables = tables

    def ids(self, table: str) -> Ids:
        return self.tables[table]["id"]

    def column(self, table: str, name: str) -> Array:
        return self.tables[table][name]

    def heard(self) -> None:
        """It has only the columns."""


def _needed_with(table: str, names: Sequence[str]) -> list[str]:
    if table != "ues":
        return []
    return ["serving_cell", "neighbour_cell"] if any(map(bins, names)) else ["serving_cell"]


def _added_up(pieces: list[_Piece]) -> _Piece:
    ids, rows = np.unique(np.concatenate([piece.ids for piece in pieces]), return_inverse=True)
    totals = np.bincount(rows, np.concatenate([piece.totals for piece in pieces]))
    counts = np.bincount(rows, np.concatenate([piece.counts for piece in pieces]))
    return _Piece(ids, np.asarray(totals, float), np.asarray(counts, float))


def _over_period(pieces: list[_Piece], ids: Ids, latest: Values, window: Window) -> Values:
    """Where no sample came in the period, a mean stands. A sum is 0, so that nothing is counted twice."""
    values = np.where(np.isnan(latest), np.nan, 0) if window is Window.SUM else latest
    if pieces:
        added = _added_up(pieces)
        rows = added.ids.searchsorted(ids).clip(max=len(added.ids) - 1)
        is_found = (added.ids[rows] == ids) & (added.counts[rows] > 0)
        over_period = added.totals if window is Window.SUM else mean(added.totals, added.counts)
        values = np.where(is_found, over_period[rows], values)
    return values


def _typed(values: Values, dtype: type) -> Array:
    if dtype is np.bool_:
        return np.asarray(values > 0)
    if dtype is np.int64:
        return np.where(np.abs(values) < 2**62, values, NO_CELL).astype(np.int64)
    return values.astype(dtype)
