"""A Testbed's own reports, whose columns are fetched from the network only when they are read."""

import weakref
from collections.abc import Callable, Iterable
from functools import partial
from typing import TypeVar

from e2proto import tables
from e2proto.errors import RunError
from e2proto.lab import Lab
from e2proto.tables import Array
from e2proto.v1 import e2_pb2 as e2
from e2proto.v1 import lab_pb2 as lab
from ric.sdk import CellReport, SliceReport, UeReport
from ric.sdk.tables import Table
from riclab.testbed.deferred import Deferred
from riclab.testbed.threads import OneThread

_Table = TypeVar("_Table", bound=Table)
_Key = tuple[str, str]  # A table and one of its columns.


class _Moment:
    """The measurements between two changes of the network."""

    def __init__(self, fetch: Callable[["_Moment", Iterable[_Key]], None], likely: set[_Key]) -> None:
        self.columns: dict[_Key, Array] = {}
        self.read: set[_Key] = set()
        self.kept = 0
        """The number under which the network keeps it, once that has gone on."""
        self._fetch = fetch
        self._likely = likely  # They come with the first column that is read, which saves calls.

    def column(self, table: str, name: str) -> Array:
        key = (table, name)
        if key not in self.columns:
            self._fetch(self, {key, *self._likely}.difference(self.columns))
        self.read.add(key)
        return self.columns[key]


class Observer:
    def __init__(self, network: Lab, one_thread: OneThread, unwanted: list[int]) -> None:
        self._lab: Lab | None = network
        self._one_thread = one_thread
        self._kept: Deferred[_Moment] = Deferred(unwanted)
        self._names: dict[str, tuple[str, ...]] = {}  # Each table's columns, from the first look.
        self._last_read: set[_Key] = set()
        self._moment: _Moment | None = None
        self._ues: UeReport | None = None
        self.time_us: int | None = 0
        """None from a change until whoever made it says."""

    def now_ms(self) -> float:
        if self.time_us is None:
            self.time_us = self._observe(lab.ObserveRequest(selections=[e2.Selection(table="cells")])).time_us
        return self.time_us / 1000

    def ues(self) -> UeReport:
        if self._ues is None:
            self._ues = self._table(UeReport, "ues")
            self._ues.cells = self._table(CellReport, "cells")
        return self._ues

    def slices(self) -> SliceReport:
        slices = self._table(SliceReport, "slices")
        slices.cells = self.ues().cells
        return slices

    def expect_change(self) -> None:
        """If anyone still has a report of the present moment, the network must keep that."""
        self.time_us = None
        if self._moment is None:
            return
        self._last_read = self._moment.read
        reference = weakref.ref(self._moment)
        self._moment = None
        self._ues = None
        moment = reference()
        if moment and self._lab:
            moment.kept = self._lab.keep_step(lab.KeepStepRequest()).number
            self._kept.add(moment.kept, moment)

    def fetch_kept(self) -> None:
        for number, moment in self._kept.waiting().items():
            self._fetch(moment, ())
            self._kept.release(number)

    def close(self) -> None:
        """Reports outlast the network."""
        try:
            self.fetch_kept()
            if self._moment:
                self._fetch(self._moment, ())
        finally:
            self._lab = None

    def _table(self, kind: type[_Table], table: str) -> _Table:
        if self._moment is None:
            moment = _Moment(self._fetch, self._last_read)
            if not self._names or self._lab is None:
                self._fetch(moment, ())
                for of_table, name in moment.columns:
                    self._names[of_table] = (*self._names.get(of_table, ()), name)
            self._moment = moment
        return kind(self.now_ms(), self._names.get(table, ()), partial(self._moment.column, table))

    def _fetch(self, moment: _Moment, keys: Iterable[_Key]) -> None:
        """With no keys, every column."""
        request = lab.ObserveRequest(kept=moment.kept)
        names: dict[str, list[str]] = {}
        for table, name in keys:
            names.setdefault(table, []).append(name)
        for table, wanted in names.items():
            request.selections.add(table=table, measurements=[name for name in wanted if name != "id"])
        for table, encoded in self._observe(request).tables.items():
            for name, values in tables.decode(encoded).items():
                moment.columns[table, name] = values

    def _observe(self, request: lab.ObserveRequest) -> e2.Report:
        if self._lab is None:
            raise RunError("this Testbed has stopped: make a new one")
        with self._one_thread:
            return self._lab.observe(request).report
