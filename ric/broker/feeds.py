"""A network's subscriptions. Equal ones are merged into one feed, so that its agent gets each only once."""

import itertools
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from google.protobuf.message import DecodeError

from e2proto import subscriptions
from e2proto.event_reports import EventEvaluator
from e2proto.tables import TableError
from e2proto.v1 import e2_pb2 as e2
from ric.broker.mailboxes import Mailbox
from ric.broker.sessions import Session

_NEVER_US = 2**63 - 1


class Subscriber(NamedTuple):
    session: Session
    subscription: int
    """An index into those of its Hello."""


@dataclass
class _Feed:
    subscription: e2.Subscription
    readers: list[Subscriber] = field(default_factory=list)
    heard_us: int | None = None  # None before the first report, and during a gap.
    is_watched: bool = False  # It then lasts with no reader.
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
        if self.evaluator is None:
            return indication.report
        try:
            return self.evaluator.filter(indication.report)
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

    def add_reader(self, wanted: e2.Subscription, reader: Subscriber) -> None:
        self._feeds[self._feed_id(wanted)].readers.append(reader)

    def remove_readers(self, gone: Collection[Subscriber]) -> None:
        for feed in self._feeds.values():
            feed.readers = [reader for reader in feed.readers if reader not in gone]
        self._drop_unread()

    def take_refused(self, feed_id: int) -> list[Subscriber]:
        """Forgets a feed that the agent will not serve, and returns who wanted it."""
        feed = self._feeds.pop(feed_id, None)
        return feed.readers if feed else []

    def watch(self, wanted: e2.Subscription) -> int:
        """Keeps a feed whose reports queue nowhere, and returns the id that they come with."""
        feed_id = self._feed_id(wanted)
        self._feeds[feed_id].is_watched = True
        return feed_id

    def unwatch(self, feed_id: int) -> None:
        if feed := self._feeds.get(feed_id):
            feed.is_watched = False
            self._drop_unread()

    def distribute(self, step: e2.Step, mailboxes: Mapping[Session, Mailbox], now_s: float) -> None:
        """Gives the step's reports to their readers, and counts a gap for each feed that has lost some."""
        if not self._feeds:
            return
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

    def first_gap_us(self) -> int:
        """When the silence of a feed would first count as a gap."""
        first_us = _NEVER_US
        for feed in self._feeds.values():
            if feed.heard_us is not None:
                first_us = min(first_us, feed.heard_us + 2 * feed.subscription.period_us + 1)
        return first_us

    def _feed_id(self, wanted: e2.Subscription) -> int:
        subscription = subscriptions.spelt_out(wanted, self._declared)
        for feed_id, feed in self._feeds.items():
            if feed.subscription == subscription:
                return feed_id
        request = e2.SubscriptionRequest(id=next(self._ids), subscription=subscription)
        feed = _Feed(subscription)
        if subscription.HasField("event"):
            if subscription.event.kind in self._declared.events:
                feed.is_periodic = False
            else:
                feed.evaluator = EventEvaluator(subscription.event)
                request.subscription.CopyFrom(subscriptions.spelt_out(wanted, self._declared, with_inputs=True))
                request.subscription.ClearField("event")
        self._send(e2.RicMessage(subscription_request=request))
        self._feeds[request.id] = feed
        return request.id

    def _drop_unread(self) -> None:
        for feed_id, feed in list(self._feeds.items()):
            if not feed.readers and not feed.is_watched:
                del self._feeds[feed_id]
                self._send(e2.RicMessage(subscription_delete=e2.SubscriptionDelete(id=feed_id)))
