"""A network's subscriptions. Equal ones are merged into one feed, so that its agent gets each only once."""

import itertools
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from google.protobuf.message import DecodeError

from e2proto import subscriptions
from e2proto.event_reports import EventEvaluator
from e2proto.tables import TableError
from e2proto.v1 import e2_pb2 as e2
from ric.broker.mailboxes import Mailbox
from ric.broker.sessions import Session

_WATCH_PERIOD_US = 200_000
_WATCH_LEASE_S = 5


class Reader(NamedTuple):
    session: Session
    subscription: int
    """An index into those of its Hello."""


@dataclass
class _Feed:
    subscription: e2.Subscription
    readers: list[Reader] = field(default_factory=list)
    heard_us: int | None = None  # None before the first report, and during a gap.
    latest: bytes = b""
    is_periodic: bool = True  # On E2. Otherwise its silence says nothing.
    number: int = 0  # That of the agent's last report on the event.
    evaluator: EventEvaluator | None = None  # For an event that the agent does not evaluate.

    def take(self, indication: e2.Indication, now_us: int) -> bytes | None:
        """What its readers get."""
        if not self.is_periodic:
            if indication.number > self.number + 1:
                self.count_gap()
            self.number = max(self.number, indication.number)
            return indication.report
        self.heard_us = now_us
        self.latest = indication.report
        if self.evaluator is None:
            return self.latest
        try:
            return self.evaluator.filter(self.latest)
        except (DecodeError, TableError) as error:
            for reader in self.readers:
                reader.session.account.last_error = f"a report is of no use for an event: {error!s:.200}"
            return None

    def count_gap(self) -> None:
        for reader in self.readers:
            reader.session.account.gaps += 1


class Feeds:
    def __init__(self, declared: e2.Network, send: Callable[[e2.RicMessage], None]) -> None:
        self._declared = declared
        self._send = send
        self._ids = itertools.count(1)
        self._feeds: dict[int, _Feed] = {}
        self._watched: _Feed | None = None
        self._watched_at_s = 0.0

    def add_reader(self, wanted: e2.Subscription, reader: Reader) -> None:
        self._feed(wanted).readers.append(reader)

    def remove_readers(self, session: Session) -> None:
        for feed in self._feeds.values():
            feed.readers = [reader for reader in feed.readers if reader.session is not session]
        self._drop_unread()

    def take_refused(self, feed_id: int) -> list[Reader]:
        """Forgets a feed that the agent will not serve, and returns who wanted it."""
        feed = self._feeds.pop(feed_id, None)
        return feed.readers if feed else []

    def watch(self, now_s: float) -> bytes:
        """The latest report of every ordinary measurement. They keep coming for a while, and queue nowhere."""
        names = {measurement.table for measurement in self._declared.measurements if not measurement.on_request}
        if self._watched is None and names:
            selections = [e2.Selection(table=name, defaults=True) for name in names]
            self._watched = self._feed(e2.Subscription(period_us=_WATCH_PERIOD_US, selections=selections))
        self._watched_at_s = now_s
        return self._watched.latest if self._watched else b""

    def distribute(self, step: e2.Step, mailboxes: Mapping[Session, Mailbox], now_s: float) -> None:
        """Gives the step's reports to their readers, and counts a gap for each feed that has lost some."""
        if not self._feeds:
            return
        if self._watched and now_s - self._watched_at_s > _WATCH_LEASE_S:
            self._watched = None
            self._drop_unread()
        now_us = step.time_us
        for indication in step.indications or ():
            if feed := self._feeds.get(indication.subscription):  # It may have crossed the subscription's deletion.
                report = feed.take(indication, now_us)
                if report is None:
                    continue
                for session, index in feed.readers:
                    mailboxes[session].add_report(index, feed.subscription.period_us, report, now_s)
        for feed in self._feeds.values():
            if feed.heard_us is not None and now_us - feed.heard_us > 2 * feed.subscription.period_us:
                feed.heard_us = None
                feed.count_gap()

    def gaps_due_us(self) -> list[int]:
        """When the silence of each feed would count as a gap."""
        feeds = self._feeds.values()
        return [feed.heard_us + 2 * feed.subscription.period_us + 1 for feed in feeds if feed.heard_us is not None]

    def _feed(self, wanted: e2.Subscription) -> _Feed:
        subscription = subscriptions.spelt_out(wanted, self._declared)
        for feed in self._feeds.values():
            if feed.subscription == subscription:
                return feed
        request = e2.SubscriptionRequest(id=next(self._ids), subscription=subscription)
        feed = _Feed(subscription)
        if subscription.HasField("event"):
            if subscription.event.kind in self._declared.events:
                feed.is_periodic = False
            else:
                feed.evaluator = EventEvaluator(subscription.event)
                request.subscription.ClearField("event")
        self._send(e2.RicMessage(subscription_request=request))
        self._feeds[request.id] = feed
        return feed

    def _drop_unread(self) -> None:
        for feed_id, feed in list(self._feeds.items()):
            if not feed.readers and feed is not self._watched:
                del self._feeds[feed_id]
                self._send(e2.RicMessage(subscription_delete=e2.SubscriptionDelete(id=feed_id)))
