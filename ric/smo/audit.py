"""The latest controls of each xApp: who sent what, why, and how it ended."""

import heapq
import itertools
import threading
from collections import deque
from collections.abc import Iterator

from e2proto.audit import control_rows
from e2proto.errors import cause_name
from e2proto.names import xapp_of
from e2proto.v1 import bus_pb2 as bus
from e2proto.v1 import e2_pb2 as e2
from ric.smo.views import AuditEntry, AuditQuery

BYTES_PER_XAPP = 2 * 2**20  # So that a busy xApp does not push out a quiet one.
MAX_XAPPS = 64


class AuditLog:
    def __init__(self) -> None:
        self.cursor = 0
        self._epoch = 0
        self._lock = threading.Lock()
        self._order = itertools.count()
        self._records: dict[str, deque[tuple[int, str, str, bytes]]] = {}
        self._bytes: dict[str, int] = {}
        self._entities: dict[tuple[str, str], dict[str, int]] = {}  # What columns identify, by network and control.

    def take(self, status: bus.Status) -> None:
        """Moves the records out of a status."""
        for network in status.networks:
            for control in network.controls:
                self._entities[network.name, control.name] = {p.name: p.entity for p in control.parameters}
        if status.epoch != self._epoch:  # A new broker counts from 1 again.
            self.cursor = 0
            self._epoch = status.epoch
            del status.audit[:]
        with self._lock:
            for record in status.audit:
                name = xapp_of(record.sender)
                self.cursor = record.number
                records = self._records.pop(name, deque())
                self._records[name] = records
                data = record.SerializeToString()
                records.append((next(self._order), record.network, record.control.name, data))
                self._bytes[name] = self._bytes.get(name, 0) + len(data)
                while self._bytes[name] > BYTES_PER_XAPP and len(records) > 1:
                    self._bytes[name] -= len(records.popleft()[-1])
            for quietest in list(self._records)[:-MAX_XAPPS]:
                del self._records[quietest], self._bytes[quietest]
        del status.audit[:]

    def search(self, query: AuditQuery) -> list[AuditEntry]:
        """One entry for each row, newest first."""
        with self._lock:
            logs = [list(reversed(records)) for name, records in self._records.items() if query.xapp in (None, name)]
        ids = {e2.ENTITY_UE: query.ue, e2.ENTITY_CELL: query.cell}
        wanted = {entity: id_ for entity, id_ in ids.items() if id_ is not None}
        entries = (
            entry
            for _, network, control, data in heapq.merge(*logs, reverse=True)
            if query.network in (None, network) and query.control in (None, control)
            for entry in self._entries(bus.AuditRecord.FromString(data), wanted)
        )
        return list(itertools.islice(entries, query.limit))

    def _entries(self, record: bus.AuditRecord, wanted: dict[e2.Entity.ValueType, int]) -> Iterator[AuditEntry]:
        entities = self._entities.get((record.network, record.control.name), {})
        name, _, revision = record.sender.partition(".")
        for values, reason in reversed(list(control_rows(record))):
            if wanted.items() <= {(entities.get(column), value) for column, value in values.items()}:
                yield AuditEntry(
                    network=record.network,
                    sent_s=record.sent_us / 1e6,
                    ended_s=record.ended_us / 1e6,
                    xapp=name,
                    revision=revision or None,
                    control=record.control.name,
                    values=values,
                    reason=reason,
                    outcome=cause_name(record.outcome.cause),
                    detail=record.outcome.detail,
                )
