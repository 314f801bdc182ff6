"""What the broker has seen, until the SMO has it in its history. Its cost is bounded, whatever the networks do."""

import heapq
from collections import defaultdict, deque
from dataclasses import dataclass, field
from itertools import takewhile
from typing import NamedTuple

from e2proto.names import xapp_of
from e2proto.v1 import bus_pb2 as bus
from e2proto.v1 import e2_pb2 as e2
from ric.broker.pacing import Answer

HISTORY_LEASE_S = 600  # So it outlasts a restart of the SMO.
MOST_BYTES = 64 * 2**20
# For each xApp and wall second, of its controls and again of the reports that they answered.
BYTES_PER_S = 4 * 2**20
_BURST_S = 2
_MOST_LOSSES = 10_000  # One for each xApp in each run, and the SMO may never come back.
_PAGE_RECORDS = 2000
_PAGE_BYTES = 2 * 2**20  # The loop waits while a page is put together.
_ENTRY_BYTES = 150  # What Python spends on one, besides its data.


class _Entry(NamedTuple):
    number: int
    data: bytes


class _Sender(NamedTuple):
    network: str
    epoch: int
    xapp: str


@dataclass
class _Lane:
    """Records of one kind and source, which push out only each other, or those of a fuller lane."""

    entries: deque[_Entry] = field(default_factory=deque)
    size: int = 0
    spent: float = 0
    """Bytes that count against its rate."""


class Chronicle:
    """It notes nothing until an operator wants it. Once that lease has run out, it notes only what is lost."""

    def __init__(self) -> None:
        self.is_wanted = False
        self._wanted_at_s: float | None = None
        self._now_s = 0.0
        self._lanes: defaultdict[tuple[str, str], _Lane] = defaultdict(_Lane)
        self._size = 0
        self._last_number = 0
        self._fetched = 0
        self._lost: dict[_Sender, bus.LostControls] = {}

    def want(self, now_s: float) -> None:
        if not self.is_wanted:
            self.is_wanted = True
            self._own_up_to_losses()  # Before any newer record, since some may be of runs that have ended.
        self._wanted_at_s = now_s
        self.pass_time(now_s)

    def pass_time(self, now_s: float) -> None:
        if self._wanted_at_s is not None and now_s - self._wanted_at_s > HISTORY_LEASE_S:
            self.is_wanted = False
        for key, lane in list(self._lanes.items()):
            lane.spent = max(lane.spent - (now_s - self._now_s) * BYTES_PER_S, 0)
            if not lane.spent and not lane.entries:
                del self._lanes[key]
        self._now_s = now_s

    def note(self, network: e2.Network, record: bus.HistoryRecord) -> None:
        """Of the network itself."""
        if self.is_wanted:
            self._add(self._lanes["reports" if record.HasField("report") else "changes", network.name], network, record)

    def note_control(self, network: e2.Network, control: bus.AuditRecord) -> None:
        if self._wanted_at_s is None:
            return
        xapp = xapp_of(control.sender)
        lane = self._lanes["controls", xapp]
        if not self.is_wanted or lane.spent > BYTES_PER_S * _BURST_S:
            self._lose(_Sender(network.name, network.epoch, xapp), control.sent_us)
        else:
            self._add(lane, network, bus.HistoryRecord(control=control))

    def note_answer(self, network: e2.Network, answer: Answer) -> None:
        if not self.is_wanted or not answer.done.controls or not answer.tick.reports:
            return
        lane = self._lanes["answers", answer.session.name]
        if lane.spent <= BYTES_PER_S * _BURST_S:
            record = bus.HistoryRecord()
            answered = record.answered
            answered.sender = answer.session.hello.name
            answered.sent_us = answer.tick.time_us
            answered.reports.extend(answer.tick.reports)
            for numbered in answer.done.controls:
                answered.controls.add(name=numbered.control.name, table=numbered.control.table)
            self._add(lane, network, record)

    def after(self, number: int) -> tuple[list[bytes], bool]:
        """One page of the oldest records with a higher number, each serialised; and whether more wait."""
        self._own_up_to_losses()
        tails = []
        for lane in self._lanes.values():
            newest_first = list(takewhile(lambda entry: entry.number > number, reversed(lane.entries)))
            tails.append(reversed(newest_first))
        page: list[bytes] = []
        page_bytes = 0
        self._fetched = number
        for entry in heapq.merge(*tails):
            if len(page) == _PAGE_RECORDS or page_bytes >= _PAGE_BYTES:
                return page, True
            page.append(entry.data)
            page_bytes += len(entry.data)
            self._fetched = entry.number
        return page, False

    def forget_up_to(self, number: int) -> None:
        for lane in self._lanes.values():
            while lane.entries and lane.entries[0].number <= number:
                self._take_oldest(lane)

    def _add(self, lane: _Lane, network: e2.Network, record: bus.HistoryRecord) -> None:
        self._last_number += 1
        record.number = self._last_number
        record.network = network.name
        record.epoch = network.epoch
        record.time_us = network.time_us
        data = record.SerializeToString()
        size = len(data) + _ENTRY_BYTES
        lane.entries.append(_Entry(record.number, data))
        lane.size += size
        lane.spent += size
        self._size += size
        while self._size > MOST_BYTES:
            self._drop_one()

    def _drop_one(self) -> None:
        """A lost report shows by itself, and history does without an answered one. A lost control must be told."""
        (kind, source), fullest = max(self._lanes.items(), key=lambda item: item[1].size)
        oldest = self._take_oldest(fullest)
        if kind == "controls" and oldest.number > self._fetched:
            record = bus.HistoryRecord.FromString(oldest.data)
            self._lose(_Sender(record.network, record.epoch, source), record.control.sent_us)

    def _take_oldest(self, lane: _Lane) -> _Entry:
        oldest = lane.entries.popleft()
        lane.size -= len(oldest.data) + _ENTRY_BYTES
        self._size -= len(oldest.data) + _ENTRY_BYTES
        return oldest

    def _lose(self, sender: _Sender, sent_us: int) -> None:
        lost = self._lost.setdefault(sender, bus.LostControls(xapp=sender.xapp, from_us=sent_us, to_us=sent_us))
        lost.from_us = min(lost.from_us, sent_us)
        lost.to_us = max(lost.to_us, sent_us)
        if len(self._lost) > _MOST_LOSSES:
            del self._lost[next(iter(self._lost))]

    def _own_up_to_losses(self) -> None:
        losses = self._lost
        self._lost = {}
        for sender, lost in losses.items():
            network = e2.Network(name=sender.network, epoch=sender.epoch, time_us=lost.to_us)
            self.note(network, bus.HistoryRecord(lost=lost))
