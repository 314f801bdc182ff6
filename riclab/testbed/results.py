"""What a run returns."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any, TypedDict

from e2proto.credentials import OPERATOR
from e2proto.errors import RunError
from e2proto.kpis import Kpis, decode_kpis, decode_results
from e2proto.lab import Lab
from e2proto.v1 import lab_pb2 as lab
from ric.broker.accounts import RowCounts
from riclab.testbed.deferred import Deferred
from riclab.testbed.threads import OneThread

_NOTHING_YET = RowCounts(name="", sent=0, pending=0, outcomes={})
_DEFERRED_FIELDS = ("digest", "kpis")


class RowTotals(TypedDict):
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
    controls: RowTotals
    """The rows sent since the last result, and those that were still pending in it."""
    xapps: dict[str, RowTotals]
    """The same for each xApp that has run, by name."""

    if not TYPE_CHECKING:  # Type checkers must go on finding misspelt fields themselves.

        def __getattr__(self, name):
            """A short run's digest and KPIs are worked out only when they are read."""
            if name not in _DEFERRED_FIELDS:
                raise AttributeError(f"a Result has no '{name}'")
            self._fetch()
            return vars(self)[name]

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}


class Results:
    """Makes each call's result. It turns the broker's running counts into the call's, and derives none from another."""

    def __init__(self, network: Lab, one_thread: OneThread, unwanted: list[int]) -> None:
        self._lab: Lab | None = network
        self._one_thread = one_thread
        self._deferred: Deferred[Result] = Deferred(unwanted)
        self._before: dict[str, RowCounts] = {}

    def make(self, response: lab.RunResponse, counts: Callable[[], Iterable[RowCounts]]) -> Result:
        now = self._before if response.was_quiet else {xapp.name: xapp for xapp in counts()}
        controls = {name: _since(self._before.get(name, _NOTHING_YET), xapp) for name, xapp in now.items()}
        self._before = now
        result = object.__new__(Result)
        vars(result).update(
            sim_seconds=response.duration_us / 1e6,
            wall_seconds=response.wall_seconds,
            controls=_total(controls.values()),
            xapps={name: counts for name, counts in controls.items() if name != OPERATOR},
        )
        if response.deferred:
            vars(result)["_fetch"] = self.fetch_deferred
            self._deferred.add(response.deferred, result)
        else:
            _complete(result, response.digest, decode_kpis(response.kpis))
        return result

    def fetch_deferred(self) -> None:
        """All at once, which is far quicker than one by one."""
        waiting = self._deferred.waiting()
        if not waiting:
            return
        if self._lab is None:
            raise RunError("the network was lost before this result was read")
        with self._one_thread:
            response = self._lab.get_results(lab.GetResultsRequest(numbers=waiting))
        for (number, result), (digest, kpis) in zip(waiting.items(), decode_results(response), strict=True):
            _complete(result, digest, kpis)
            self._deferred.release(number)

    def close(self) -> None:
        """Results outlast the network."""
        try:
            self.fetch_deferred()
        finally:
            self._lab = None


def _complete(result: Result, digest: str, kpis: Kpis) -> None:
    vars(result).update(digest=digest, kpis=kpis)
    vars(result).pop("_fetch", None)


def _since(before: RowCounts, now: RowCounts) -> RowTotals:
    ended = {cause: count - before.outcomes.get(cause, 0) for cause, count in sorted(now.outcomes.items())}
    return RowTotals(
        sent=now.sent - before.sent + before.pending,
        applied=ended.pop("applied", 0),
        pending=now.pending,
        failed={cause: count for cause, count in ended.items() if count},
    )


def _total(parts: Collection[RowTotals]) -> RowTotals:
    failed: dict[str, int] = {}
    for part in parts:
        for cause, count in part["failed"].items():
            failed[cause] = failed.get(cause, 0) + count
    return RowTotals(
        sent=sum(part["sent"] for part in parts),
        applied=sum(part["applied"] for part in parts),
        pending=sum(part["pending"] for part in parts),
        failed=dict(sorted(failed.items())),
    )
