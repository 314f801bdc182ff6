"""What the broker remembers of each xApp's name, through all its sessions."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from e2proto.v1 import bus_pb2 as bus

_BOUNDS_S = (0.0005, 0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.25, 1, 5)


class RowCounts(NamedTuple):
    """The rows of one xApp's controls, since the broker started."""

    name: str
    sent: int
    pending: int
    outcomes: Mapping[str, int]


class Histogram:
    def __init__(self) -> None:
        self._counts = [0] * (len(_BOUNDS_S) + 1)
        self._sum = 0.0

    def add(self, seconds: float) -> None:
        self._counts[bisect_left(_BOUNDS_S, seconds)] += 1
        self._sum += seconds

    def encode(self) -> bus.Histogram:
        return bus.Histogram(bounds=_BOUNDS_S, counts=self._counts, sum=self._sum)


@dataclass(eq=False)
class Account:
    reports: int = 0
    dropped: int = 0
    gaps: int = 0
    reported_at_s: float | None = None
    sent: int = 0
    outcomes: Counter[str] = field(default_factory=Counter)
    last_error: str = ""
    handler_s: Histogram = field(default_factory=Histogram)
    loop_s: Histogram = field(default_factory=Histogram)
    store: bus.Store = field(default_factory=bus.Store)
    permit: bus.Permit = field(default_factory=lambda: bus.Permit(controls=["*"]))

    def count_unsent(self, rows: int, cause: str) -> None:
        """For rows that the xApp fails by itself."""
        if rows:
            self.sent += rows
            self.outcomes[cause] += rows

    def encode(self, name: str, pending: int, now_s: float) -> bus.XAppStatus:
        return bus.XAppStatus(
            name=name,
            reports=self.reports,
            dropped=self.dropped,
            gaps=self.gaps,
            report_age_s=None if self.reported_at_s is None else now_s - self.reported_at_s,
            sent=self.sent,
            pending=pending,
            outcomes=self.outcomes,
            last_error=self.last_error,
            handler_s=self.handler_s.encode(),
            loop_s=self.loop_s.encode(),
        )
