"""One KPM subscription at one node, and the samples that it yields."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from e2proto.arrays import Ids, Values
from e2sim.agent.face import Window
from e2sim.agent.observation import mean
from e2sim.scenario.limits import MAX_SLICES
from riclab.e2ap.codec import kpm
from riclab.e2ap.codec.identities import UeId
from riclab.e2ap.codec.kpm_reports import Measurements, ReportReader
from riclab.e2ap.gateway.offers import Offer, Units
from riclab.e2ap.vocabulary import bins

_LEAST_LIFE_US = 2_000_000
_MOST_LIFE_US = 30_000_000
_LIFE_PERIODS = 3


@dataclass(frozen=True)
class Wish:
    """What the gateway wants of a node. Equal wishes are one subscription."""

    table: str
    names: tuple[str, ...]
    """riclab's."""
    period_ms: int
    cell: int | None = None
    """For cells and slices, the cell that its values are of."""
    names_cell: bool = False
    """Whether the node is told that, or has only one."""
    slices: tuple[int, ...] = ()
    """For slices, all of the cell's. For UEs, the one that they must be in, if any."""
    one_ue: int | None = None
    """An F1AP id to ask about, by style 2."""


class Sample(NamedTuple):
    ids: Ids
    columns: dict[str, Values]
    """Under riclab's names and in its units. A vector's shape is (rows, width)."""
    at_us: int


class ReportStream:
    def __init__(self, wish: Wish, offer: Offer, now_us: int) -> None:
        self.wish = wish
        self.period_us = wish.period_ms * 1000
        self.since_us = now_us
        self.heard_us: int | None = None
        self.is_refused = False
        self._offered = offer.measurements[wish.table]
        self._comes_in_parts = offer.is_emulated and wish.table == "ues"
        self._columns_of = {name: self._columns(name) for name in wish.names}
        self._asked = tuple(dict.fromkeys(column for each in self._columns_of.values() for column in each))
        self._reader = ReportReader()
        self._header = b""
        self._intervals_us = deque([0, 0], maxlen=2)  # Between its last reports.
        self._latest: list[Sample] = []  # The parts of the latest report.
        self._earlier: list[Sample] = []

    def _columns(self, name: str) -> list[kpm.LabelledMeasurement]:
        kpms = self._offered[name].kpms
        if self.wish.table == "slices":
            return [kpm.LabelledMeasurement(kpms[0], slice=each) for each in self.wish.slices]
        if bins(name):
            return [kpm.LabelledMeasurement(kpms[0], bin=number + 1) for number in range(bins(name))]
        return [kpm.LabelledMeasurement(each) for each in kpms]

    def action(self, plmn: str) -> kpm.Action:
        wish = self.wish
        if wish.table != "ues":
            cell = (plmn, wish.cell) if wish.names_cell and wish.cell is not None else None
            return kpm.Action(kpm.NODE, self._asked, wish.period_ms, cell)
        if wish.one_ue is not None:
            return kpm.Action(kpm.ONE_UE, self._asked, wish.period_ms, ues=(UeId(f1ap=wish.one_ue),))
        # FlexRIC's agent crashes on a test that has no value, so only our own nodes are asked for any slice.
        condition = kpm.in_slice(wish.slices[0]) if wish.slices else kpm.Condition("slice", "present", None)
        return kpm.Action(kpm.ALL_MATCHING, self._asked, wish.period_ms, conditions=((condition,),))

    def read(self, message: bytes, units: Units, number_ue: Callable[[UeId], int], now_us: int) -> Sample | None:
        """None if the message is of another format than was asked for, or has no UE."""
        reports = self._reader.read(message)
        wish = self.wish
        if wish.table == "ues" and wish.one_ue is None:
            by_id = {number_ue(each.ue): each for each in reversed(reports) if each.ue}  # Of two, the first counts.
            ids = np.array(list(by_id), np.int64)
            reports = list(by_id.values())
        elif len(reports) != 1 or reports[0].ue:
            return None
        elif wish.one_ue is not None:
            ids = np.array([number_ue(UeId(f1ap=wish.one_ue))])
        else:
            ids = np.array([wish.cell], np.int64)
        totals, counts = self._sum_records(reports)
        if not len(ids) or (wish.one_ue is not None and not counts.any()):  # Then there is no such UE.
            return None
        columns = {name: self._in_our_terms(name, totals, counts, units) for name in wish.names}
        if wish.table == "slices":
            ids = ids[0] * MAX_SLICES + np.arange(len(wish.slices))
        return Sample(ids, columns, now_us)

    def _sum_records(self, reports: list[Measurements]) -> tuple[Values, Values]:
        """(rows, columns asked for): the sum of each one's values, and how many there were."""
        asked = self._asked
        rows = []
        records = []
        for row, report in enumerate(reports):
            columns = report.columns or asked
            for record in report.records:
                if len(record) != len(columns):  # OCUDU leaves values out, and nothing says which.
                    continue
                if columns != asked:
                    given = dict(zip(columns, record, strict=True))
                    record = [given.get(column, np.nan) for column in asked]
                rows.append(row)
                records.append(record)
        values = np.array(records, float).reshape(len(records), len(asked))
        is_known = np.abs(values) < 1e30  # Not NaN, and within single precision whatever is added to it.
        totals = np.zeros((len(reports), len(asked)))
        counts = np.zeros_like(totals)
        np.add.at(totals, rows, np.where(is_known, values, 0))
        np.add.at(counts, rows, is_known.astype(float))
        return totals, counts

    def _in_our_terms(self, name: str, totals: Values, counts: Values, units: Units) -> Values:
        columns = self._columns_of[name]
        places = [self._asked.index(column) for column in columns]
        counts = counts[:, places]
        if self._offered[name].type.window is Window.SUM:
            counts = np.minimum(counts, 1)
        values = mean(totals[:, places], counts) / units.get(columns[0].name, 1)
        if self.wish.table == "slices":
            return values.ravel()
        return values if bins(name) else np.asarray(values.sum(axis=1))

    def keep(self, sample: Sample, header: bytes) -> None:
        """Our own nodes send a large report as several indications with one header."""
        if self._comes_in_parts and header == self._header:
            self._latest = [*self._latest[-1000:], sample]
        else:
            self._earlier = self._latest if self._comes_in_parts else []
            self._latest = [sample]
            if self.heard_us is not None:
                self._intervals_us.append(sample.at_us - self.heard_us)
        self._header = header
        self.heard_us = sample.at_us

    def is_whole(self, now_us: int) -> bool:
        """Nothing counts a report's parts, so it is taken to have as many as the one before, if they come soon."""
        return len(self._latest) >= len(self._earlier) or now_us - self._latest[0].at_us > self.period_us // 2

    def is_live(self, now_us: int) -> bool:
        """A node says nothing once its last UE has gone, so silence ends a sample's life."""
        period_us = max(self.period_us, min(self._intervals_us))  # A simulated radio may run slower than the clock.
        life_us = min(max(_LIFE_PERIODS * period_us, _LEAST_LIFE_US), _MOST_LIFE_US)
        return self.heard_us is not None and now_us - self.heard_us <= life_us

    def samples(self, now_us: int) -> list[Sample]:
        return self._latest if self.is_whole(now_us) else [*self._earlier, *self._latest]
