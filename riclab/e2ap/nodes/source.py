"""The network behind the nodes. They speak riclab's E2 to its adapter, as the broker would."""

import itertools
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from e2proto import tables
from e2proto.errors import cause_name
from e2proto.tables import Array
from e2proto.v1 import e2_pb2 as e2
from e2sim.agent.face import Reading
from e2sim.agent.protobuf import ProtobufAdapter

Tables = Mapping[str, Mapping[str, Array]]
TakeReport = Callable[[Tables, int, int], None]  # With the start and the end of the time that it covers.
Ending = tuple[str, str]  # A row's cause, and its detail.


@dataclass
class _Feed:
    id: int
    period_us: int
    since_us: int
    readers: list[TakeReport] = field(default_factory=list)


@dataclass
class _OpenControl:
    endings: list[Ending | None]
    done: Callable[[list[Ending]], None]


class SharedNetwork:
    """Nodes that want the same share one subscription, so the network is read once for all of them."""

    def __init__(self, adapter: ProtobufAdapter, step_us: int) -> None:
        self._step_us = step_us
        self._adapter = adapter
        self.network = adapter.network
        self._ids = itertools.count(1)
        self._feeds: dict[bytes, _Feed] = {}  # By their serialised subscriptions.
        self._controls: dict[int, _OpenControl] = {}

    def read(self) -> Reading:
        return self._adapter.read()

    def subscribe(self, period_ms: int, wanted: Mapping[str, set[str]], reader: TakeReport) -> None:
        selections = [e2.Selection(table=table, measurements=sorted(names)) for table, names in sorted(wanted.items())]
        subscription = e2.Subscription(period_us=period_ms * 1000, selections=selections)
        key = subscription.SerializeToString()
        if key not in self._feeds:
            self._feeds[key] = _Feed(next(self._ids), subscription.period_us, self.read().time_us)
            request = e2.SubscriptionRequest(id=self._feeds[key].id, subscription=subscription)
            self._adapter.receive(e2.RicMessage(subscription_request=request))
        self._feeds[key].readers.append(reader)

    def unsubscribe(self, reader: TakeReport) -> None:
        for key, feed in list(self._feeds.items()):
            if reader in feed.readers:
                feed.readers.remove(reader)
            if not feed.readers:
                del self._feeds[key]
                self._adapter.receive(e2.RicMessage(subscription_delete=e2.SubscriptionDelete(id=feed.id)))

    def control(self, name: str, columns: Mapping[str, Array], done: Callable[[list[Ending]], None]) -> None:
        """Calls `done` once every row has ended."""
        control = e2.Control(name=name, table=tables.encode(columns))
        request = e2.ControlRequest(id=next(self._ids), time_us=self.read().time_us, control=control)
        self._controls[request.id] = _OpenControl([None] * control.table.rows, done)
        self._adapter.receive(e2.RicMessage(control_request=request))

    def take(self, step: e2.Step) -> None:
        for outcome in step.outcomes:
            control = self._controls[outcome.control]
            for row in outcome.rows or range(len(control.endings)):
                control.endings[row] = control.endings[row] or (cause_name(outcome.cause), outcome.detail)
            if all(control.endings):
                del self._controls[outcome.control]
                control.done([ending for ending in control.endings if ending])
        feeds = {feed.id: feed for feed in self._feeds.values()}
        for indication in step.indications:
            if feed := feeds.get(indication.subscription):
                report = e2.Report.FromString(indication.report)
                decoded = {name: tables.decode(table) for name, table in report.tables.items()}
                # A bad link may have lost the reports in between.
                periods_lost = max((report.time_us - feed.since_us) // max(feed.period_us, self._step_us) - 1, 0)
                start_us = feed.since_us + periods_lost * max(feed.period_us, self._step_us)
                for reader in list(feed.readers):
                    reader(decoded, start_us, report.time_us)
                feed.since_us = report.time_us
