"""The truth of a network's recent past, which waits until the SMO fetches it for its history."""

from collections import deque
from itertools import takewhile

import numpy as np

from e2proto import subscriptions, tables
from e2proto.arrays import Ids
from e2proto.outage import OUTAGE_CAUSES
from e2proto.tables import Array
from e2proto.v1 import lab_pb2 as lab
from e2sim.scenario.events import Event

SCENARIO = "scenario"
SLOT_US = 200_000  # Each period of history's reports is a multiple of it.
SECONDS_BYTES = 16 * 2**20  # About three simulated hours.
OUTAGES_BYTES = 8 * 2**20
EVENTS_BYTES = 2**20
_ENTRY_BYTES = 120  # What Python spends on one, besides its data.
_MOST_NAME_LENGTH = 63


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
        self._ids: list[Ids] = []
        self._causes: list[Array] = []

    def note_step(self, now_us: int, ids: Ids, causes: Array) -> lab.OutageSlot | None:
        """`causes` is as `Network.outage_causes` gives it. Returns the slot, if this step ends one."""
        (suffering,) = causes.nonzero()
        self._ids.append(ids[suffering])
        self._causes.append(causes[suffering])
        if not subscriptions.is_due(SLOT_US, now_us - self._step_us, now_us):
            return None
        ues, places = np.unique(np.concatenate(self._ids), return_inverse=True)
        steps = np.zeros((len(ues), len(OUTAGE_CAUSES) + 1), np.int64)  # (UEs, causes)
        np.add.at(steps, (places, np.concatenate(self._causes)), 1)
        self._ids.clear()
        self._causes.clear()
        rows, cause = steps.nonzero()
        columns = {"id": ues[rows], "cause": cause, "duration_us": steps[rows, cause] * self._step_us}
        return lab.OutageSlot(time_us=now_us, ues=tables.encode(columns))
