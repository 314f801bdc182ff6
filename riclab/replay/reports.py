"""The very reports that the xApps of a recording were given."""

from collections.abc import Iterator
from typing import NamedTuple

import polars as pl

from e2proto import subscriptions
from e2proto.v1 import bus_pb2 as bus
from e2proto.v1 import e2_pb2 as e2
from riclab.recording import Recording
from riclab.recording.events import POLICY_PUT, read_events
from riclab.replay.samples import times_us


class Given(NamedTuple):
    reports: dict[bytes, list[bytes]]
    """By the subscription's key."""
    cells: e2.ConnectedCells | None
    """If a node has come or gone."""


class RecordedReports:
    """A subscription goes by its key, which all equal ones share."""

    def __init__(self, recording: Recording, network: e2.Network) -> None:
        self._network = network
        self._keys: dict[bytes, list[bytes]] = {}  # For each Hello, in its order.
        self._latest_us: dict[bytes, int] = {}  # Of the last report taken.
        had_policies = any(event.name == POLICY_PUT for event in read_events(recording.table("events")))
        ticks = recording.table("ticks")
        if ticks.collect_schema():
            for hello in ticks.select("subscriptions").unique().collect(engine="streaming")["subscriptions"]:
                wanted = bus.Hello.FromString(hello).subscriptions
                self._keys[hello] = [self.key(each) for each in wanted]
                served = [each for each in wanted if had_policies or not each.only_with_policies]
                self._latest_us |= dict.fromkeys(map(self.key, served), -1)
        self._ticks = _ticks(recording.parts("ticks"))
        self._next = next(self._ticks, None)

    def key(self, subscription: e2.Subscription) -> bytes:
        return subscriptions.spelt_out(subscription, self._network).SerializeToString()

    def __contains__(self, key: bytes) -> bool:
        return key in self._latest_us

    def take(self, now_us: int) -> Given:
        """What was given since the last call. A report that several xApps got counts when the first got it."""
        reports: dict[bytes, list[bytes]] = {}
        cells = None
        while self._next and self._next[0] <= now_us:
            _, hello, encoded = self._next
            tick = bus.Tick.FromString(encoded)
            if tick.HasField("cells"):
                cells = tick.cells
            for indication in tick.indications:
                key = self._keys[hello][indication.subscription]
                time_us = e2.Report.FromString(indication.report).time_us
                if time_us > self._latest_us[key]:
                    self._latest_us[key] = time_us
                    reports.setdefault(key, []).append(indication.report)
            self._next = next(self._ticks, None)
        return Given(reports, cells)


def _ticks(parts: Iterator[pl.DataFrame]) -> Iterator[tuple[int, bytes, bytes]]:
    for part in parts:
        yield from zip(times_us(part).tolist(), part["subscriptions"], part["tick"], strict=True)
