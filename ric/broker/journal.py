"""Numbered records that wait in the broker until an operator fetches them."""

import itertools
from collections import deque
from typing import Generic, TypeVar

from e2proto.v1 import bus_pb2 as bus

AUDIT_BYTES = 8 * 2**20
TAP_BYTES = 128 * 2**20
_PAGE_RECORDS = 2000
_PAGE_BYTES = 8 * 2**20

_Record = TypeVar("_Record", bus.AuditRecord, bus.TickRecord)


class Journal(Generic[_Record]):
    """Past its size it loses the oldest. They are kept as bytes, which hold on to no larger message."""

    def __init__(self, kind: type[_Record], most_bytes: int) -> None:
        self._kind: type[_Record] = kind
        self._most_bytes = most_bytes
        self._records: deque[bytes] = deque()
        self._bytes = 0
        self._last_number = 0

    def add(self, record: _Record) -> None:
        self._last_number += 1
        record.number = self._last_number
        data = record.SerializeToString()
        self._records.append(data)
        self._bytes += len(data)
        while self._bytes > self._most_bytes:
            self._bytes -= len(self._records.popleft())

    def after(self, number: int) -> list[_Record]:
        """One page of the oldest records with a higher number."""
        skipped = self._count_up_to(number)
        page = []
        page_bytes = 0
        for data in itertools.islice(self._records, skipped, skipped + _PAGE_RECORDS):
            page.append(self._kind.FromString(data))
            page_bytes += len(data)
            if page_bytes >= _PAGE_BYTES:
                break
        return page

    def forget_up_to(self, number: int) -> None:
        for _ in range(self._count_up_to(number)):
            self._bytes -= len(self._records.popleft())

    def _count_up_to(self, number: int) -> int:
        lost = self._last_number - len(self._records)
        return min(max(number - lost, 0), len(self._records))
