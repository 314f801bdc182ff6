"""The truth of a network's recent past, which waits until the SMO fetches it for its history."""

from collections import deque
from itertools import takewhile

import numpy as np

from e2proto import tables
from e2proto.arrays import Ids, Values
from e2proto.outage import OUTAGE_CAUSES
from e2proto.v1 import lab_pb2 as lab
from e2sim.lab.kpis import Scores
from e2sim.scenario.events import Event
from e2sim.sums import sum_by
from e2sim.turnover import Turnover, same_ids

SCENARIO = "scenario"
SLOT_US = 200_000  # Each period of history's reports is a multiple of it.
SECONDS_BYTES = 16 * 2**20  # About three simulated hours.
OUTAGES_BYTES = 8 * 2**20
EVENTS_BYTES = 2**20
_ENTRY_BYTES = 120  # What Python spends on one, besides its data.
_MOST_NAME_LENGTH = 63
_CODES = len(OUTAGE_CAUSES) + 1  # Causes count from 1.


class _Queue:
    """Serialised parts of a response, each under a rising key. Past its size it loses the oldest."""

    def __init__(self, most_bytes: int) -> None:
        self.lost_up_to = 0
        self._most_bytes = most_bytes
        self._entries: deque[tuple[int, bytes]] = deque()
        self._bytes = 0

    def add(self, key: int, part: lab.GetBacklogResponse) -> None:
        data = part.SerializeToString()
        self._entries.append((key, data))
        self._bytes += len(data) + _ENTRY_BYTES
        while self._bytes > self._most_bytes:
            self.lost_up_to, oldest = self._entries.popleft()
            self._bytes -= len(oldest) + _ENTRY_BYTES

    def after(self, key: int) -> bytes:
        newest_first = [data for _, data in takewhile(lambda entry: entry[0] > key, reversed(self._entries))]
        return b"".join(reversed(newest_first))


class Backlog:
    def __init__(self) -> None:
        self._seconds = _Queue(SECONDS_BYTES)
        self._outages = _Queue(OUTAGES_BYTES)
        self._events = _Queue(EVENTS_BYTES)
        self._knows_outages = False
        self._event_count = 0

    def add_second(self, second: lab.Second) -> None:
        self._seconds.add(second.to_us, lab.GetBacklogResponse(seconds=[second]))

    def add_outages(self, slot: lab.OutageSlot) -> None:
        self._knows_outages = True
        if slot.ues.rows:
            self._outages.add(slot.time_us, lab.GetBacklogResponse(outages=[slot]))

    def add_event(self, time_us: int, event: Event, by: str) -> None:
        self._event_count += 1
        past = lab.PastEvent(
            number=self._event_count,
            time_us=time_us,
            json=event.model_dump_json(exclude={"at_s"}, exclude_none=True),
            by=by[:_MOST_NAME_LENGTH] or "lab",
        )
        self._events.add(past.number, lab.GetBacklogResponse(events=[past]))

    def fill(self, request: lab.GetBacklogRequest, response: lab.GetBacklogResponse) -> None:
        response.MergeFromString(self._seconds.after(request.seconds_after_us))
        response.MergeFromString(self._outages.after(request.outages_after_us))
        response.MergeFromString(self._events.after(request.events_after))
        if self._knows_outages:
            response.outages_from_us = max(self._outages.lost_up_to, request.outages_after_us)


class OutageTally:
    """Adds up the steps that each UE spends in outage, by cause, over one slot at a time."""

    def __init__(self, step_us: int) -> None:
        self._step_us = step_us
        self._ids: Ids = np.empty(0, np.int64)
        self._steps: Values = np.zeros((0, _CODES))  # (UEs, causes)

    def add(self, scores: Scores) -> None:
        block = scores.block
        if not same_ids(self._ids, block.ue_ids):
            ids = np.union1d(self._ids, block.ue_ids) if len(self._ids) else block.ue_ids
            self._steps = Turnover(self._ids, ids).carry(self._steps, 0)
            self._ids = ids
        outages = scores.outages
        places = self._ids.searchsorted(block.id[outages.row]) * _CODES + outages.cause
        self._steps += sum_by(places, outages.share, self._steps.size).reshape(self._steps.shape)

    def take(self, now_us: int) -> lab.OutageSlot:
        rows, cause = self._steps.nonzero()
        duration_us = np.rint(self._steps[rows, cause] * self._step_us).astype(np.int64)
        columns = {"id": self._ids[rows], "cause": cause, "duration_us": duration_us}
        self._ids = self._ids[:0]
        self._steps = self._steps[:0]
        return lab.OutageSlot(time_us=now_us, ues=tables.encode(columns))
