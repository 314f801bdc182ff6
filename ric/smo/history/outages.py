"""Joins the Lab's truth about outages to the UEs' reports."""

from collections import deque
from typing import NamedTuple

import numpy as np

from e2proto import tables
from e2proto.arrays import Counts, Ids
from e2proto.outage import NO_OUTAGE, OUTAGE_CAUSES
from e2proto.v1 import lab_pb2 as lab
from ric.recording.reports import Columns

_KEPT_US = 120_000_000  # Twice the longest period, for while no report comes.


class _Slot(NamedTuple):
    time_us: int
    ues: Ids
    causes: Counts
    durations_us: Counts


class OutageSlots:
    """The slots that no report has taken yet."""

    def __init__(self, after_us: int) -> None:
        self.to_us = after_us
        self._from_us: int | None = None  # No outage between the two is missing. None until a Lab has told any.
        self._slots: deque[_Slot] = deque()

    def take(self, backlog: lab.GetBacklogResponse) -> None:
        if not backlog.HasField("outages_from_us"):
            return
        if self._from_us is None or backlog.outages_from_us > self.to_us:
            self._from_us = backlog.outages_from_us
        for slot in backlog.outages:
            if slot.time_us > self.to_us:
                columns = tables.decode(slot.ues)
                self._slots.append(_Slot(slot.time_us, columns["id"], columns["cause"], columns["duration_us"]))
        self.to_us = max(self.to_us, backlog.time_us)

    def knows(self, from_us: int, to_us: int) -> bool:
        return self._from_us is not None and self._from_us <= from_us and to_us <= self.to_us

    def columns(self, ues: Ids, from_us: int, to_us: int) -> Columns:
        """Each UE's share of that time in outage, and the code of its leading cause."""
        if not self.knows(from_us, to_us):
            return {"outage_pct": np.full(len(ues), np.nan, np.float32), "outage_cause": np.full(len(ues), NO_OUTAGE)}
        self._forget_up_to(from_us)
        durations_us = np.zeros((len(ues), len(OUTAGE_CAUSES) + 1))  # (UEs, causes)
        order = ues.argsort()
        while len(ues) and self._slots and self._slots[0].time_us <= to_us:
            slot = self._slots.popleft()
            rows = order.take(ues.searchsorted(slot.ues, sorter=order), mode="clip")
            is_reported = ues[rows] == slot.ues
            durations_us[rows[is_reported], slot.causes[is_reported]] += slot.durations_us[is_reported]
        share = durations_us.sum(axis=1) / max(to_us - from_us, 1)
        return {"outage_pct": (100 * share.clip(max=1)).astype(np.float32), "outage_cause": durations_us.argmax(axis=1)}

    def forget_old(self) -> None:
        if self._slots and self._slots[0].time_us <= self.to_us - _KEPT_US:
            self._from_us = self.to_us - _KEPT_US
            self._forget_up_to(self._from_us)

    def _forget_up_to(self, time_us: int) -> None:
        while self._slots and self._slots[0].time_us <= time_us:
            self._slots.popleft()
