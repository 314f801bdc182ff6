"""What a run returns."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, TypedDict

from e2proto.credentials import OPERATOR
from e2proto.kpis import decode_kpis
from e2proto.v1 import bus_pb2 as bus
from e2proto.v1 import lab_pb2 as lab

_NOTHING_YET = bus.XAppStatus()


class Controls(TypedDict):
    """Rows of controls: sent = applied + pending + the sum of failed."""

    sent: int
    applied: int
    pending: int
    failed: dict[str, int]


@dataclass(frozen=True)
class Result:
    digest: str
    """A hash of all that has happened since time 0."""
    sim_seconds: float
    wall_seconds: float
    """Of the steps only."""
    kpis: dict[str, Any]
    """True figures of this call. One that it does not define is None."""
    controls: Controls
    """The rows sent since the last result, and those that were still pending in it."""
    xapps: dict[str, Controls]
    """The same for each xApp that has run, by name."""


class Tally:
    """Turns the broker's running counts into those of one call. No count is derived from the others."""

    def __init__(self) -> None:
        self._before: dict[str, bus.XAppStatus] = {}

    def result(self, response: lab.RunResponse, status: bus.Status) -> Result:
        controls = {xapp.name: _since(self._before.get(xapp.name, _NOTHING_YET), xapp) for xapp in status.xapps}
        self._before = {xapp.name: xapp for xapp in status.xapps}
        return Result(
            digest=response.digest,
            sim_seconds=response.duration_us / 1e6,
            wall_seconds=response.wall_seconds,
            kpis=decode_kpis(response.kpis),
            controls=_total(controls.values()),
            xapps={name: counts for name, counts in controls.items() if name != OPERATOR},
        )


def _since(before: bus.XAppStatus, now: bus.XAppStatus) -> Controls:
    ended = {cause: count - before.outcomes.get(cause, 0) for cause, count in sorted(now.outcomes.items())}
    return Controls(
        sent=now.sent - before.sent + before.pending,
        applied=ended.pop("applied", 0),
        pending=now.pending,
        failed={cause: count for cause, count in ended.items() if count},
    )


def _total(parts: Collection[Controls]) -> Controls:
    failed: dict[str, int] = {}
    for part in parts:
        for cause, count in part["failed"].items():
            failed[cause] = failed.get(cause, 0) + count
    return Controls(
        sent=sum(part["sent"] for part in parts),
        applied=sum(part["applied"] for part in parts),
        pending=sum(part["pending"] for part in parts),
        failed=dict(sorted(failed.items())),
    )
