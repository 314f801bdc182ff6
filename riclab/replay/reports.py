"""The very reports that the xApps of a recording were given."""

from collections.abc import Iterator

import polars as pl

from e2proto import subscriptions
from e2proto.v1 import bus_pb2 as bus
from e2proto.v1 import e2_pb2 as e2
from riclab.recording import Recording
from riclab.replay.samples import times_us


class RecordedReports:
    """A subscription goes by its key, which all equal ones share."""

    def __init__(self, recording: Recording, network: e2.Network) -> None:
        self._network = network
        self._keys: dict[bytes, list[bytes]] = {}  # For each Hello, in its order.
        self.subscribers: dict[bytes, tuple[str, e2.Subscription]] = {}
        """By key: an xApp that had the subscription, and its full form."""
        ticks = recording.table("ticks")
        if ticks.collect_schema():
            hellos = ticks.select("xapp", "subscriptions").unique().collect(engine="streaming")
            for xapp, hello in sorted(hellos.rows()):
                self._note(xapp, hello)
        self._ticks = _ticks(recording.parts("ticks"))
        self._next = next(self._ticks, None)

    def key(self, subscription: e2.Subscription) -> bytes:
        return subscriptions.spelt_out(subscription, self._network).SerializeToString()

    def take(self, now_us: int) -> dict[bytes, list[bytes]]:
        """By key, the reports that were given since the last call. Several xApps may have got the same one."""
        reports: dict[bytes, list[bytes]] = {}
        while self._next and self._next[0] <= now_us:
            _, hello, tick = self._next
            for indication in bus.Tick.FromString(tick).indications:
                same_kind = reports.setdefault(self._keys[hello][indication.subscription], [])
                if indication.report not in same_kind:
                    same_kind.append(indication.report)
            self._next = next(self._ticks, None)
        return reports

    def _note(self, xapp: str, hello: bytes) -> None:
        wanted = bus.Hello.FromString(hello).subscriptions
        self._keys[hello] = [self.key(subscription) for subscription in wanted]
        for key in self._keys[hello]:
            self.subscribers.setdefault(key, (xapp, e2.Subscription.FromString(key)))


def _ticks(parts: Iterator[pl.DataFrame]) -> Iterator[tuple[int, bytes, bytes]]:
    for part in parts:
        yield from zip(times_us(part).tolist(), part["subscriptions"], part["tick"], strict=True)
