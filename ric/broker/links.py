"""The broker's side of a network: its merged subscriptions, and each step's way into the xApps' mailboxes."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from e2proto import subscriptions
from e2proto.starting import longest_period_us
from e2proto.v1 import bus_pb2 as bus
from e2proto.v1 import e2_pb2 as e2
from ric.broker.journal import Journal
from ric.broker.ledger import Ledger, Sent
from ric.broker.mailboxes import InFlight, Mailbox
from ric.broker.sessions import Session

_WATCH_PERIOD_US, _WATCH_LEASE_S = 200_000, 5


@dataclass
class _Feed:
    """One subscription at the agent, and everyone who asked for it."""

    subscription: e2.Subscription
    readers: list[tuple[Session, int]] = field(default_factory=list)
    heard_us: int | None = None  # None before the first report, and during a gap.
    latest: bytes = b""


class Link:
    def __init__(
        self, network: e2.Network, hold_us: int, audit: Journal[bus.AuditRecord], send: Callable[[e2.RicMessage], None]
    ) -> None:
        self.network, self.send = network, send
        self.ledger = Ledger(network, hold_us, audit, send, self._tell)
        self.mailboxes: dict[Session, Mailbox] = {}
        self.answers: dict[Session, tuple[InFlight, bus.Done] | None] | None = None  # While a lockstep step waits.
        self._ids = itertools.count(1)
        self._feeds: dict[int, _Feed] = {}
        self._publications: list[tuple[bus.Publication, Session | None]] = []  # With its only reader, if it has one.
        self._watched: _Feed | None = None
        self._watched_at_s = 0.0

    def join(self, session: Session, policies: Sequence[bus.Policy] | None) -> None:
        self.mailboxes[session] = mailbox = Mailbox(self.network, session.account)
        session.mailboxes.append(mailbox)
        mailbox.start_step(shadow=session.grant.shadow)
        for index, wanted in enumerate(session.hello.subscriptions):
            if error := subscriptions.refusal(wanted, self.network):
                self._refuse(session, index, error)
            else:
                self._feed(subscriptions.spelt_out(wanted, self.network)).readers.append((session, index))
        if policies is not None:
            self.announce(session, policies)
        mailbox.released = not self.network.lockstep

    def announce(self, session: Session, policies: Sequence[bus.Policy]) -> None:
        """Gives an xApp the present policies of its types."""
        if types := {kind.id for kind in session.hello.policy_types}:
            mailbox = self.mailboxes[session]
            wanted = [policy for policy in policies if policy.type in types]
            mailbox.notices.policies.CopyFrom(bus.Policies(policies=wanted))
            mailbox.verdicts.expect(wanted, due_us=self.network.time_us + longest_period_us(session.hello))
            mailbox.released = mailbox.released or not self.network.lockstep

    def part(self, session: Session) -> None:
        self.mailboxes.pop(session, None)
        for feed in self._feeds.values():
            feed.readers = [reader for reader in feed.readers if reader[0] is not session]
        self._drop_unread_feeds()

    def watch(self, now_s: float) -> bytes:
        """The latest report of every ordinary measurement. They keep coming for a while, and queue nowhere."""
        names = {measurement.table for measurement in self.network.measurements if not measurement.on_request}
        if self._watched is None and names and not self.network.lockstep:
            selections = [e2.Selection(table=name, defaults=True) for name in names]
            wanted = e2.Subscription(period_us=_WATCH_PERIOD_US, selections=selections)
            self._watched = self._feed(subscriptions.spelt_out(wanted, self.network))
        self._watched_at_s = now_s
        return self._watched.latest if self._watched else b""

    def _drop_unread_feeds(self) -> None:
        for feed_id, feed in list(self._feeds.items()):
            if not feed.readers and feed is not self._watched:
                del self._feeds[feed_id]
                self.send(e2.RicMessage(subscription_delete=e2.SubscriptionDelete(id=feed_id)))

    def close(self) -> None:
        """The network is gone."""
        self.ledger.abandon()
        for session, mailbox in self.mailboxes.items():
            if mailbox.notices.HasField("joined"):  # The xApp never heard of it.
                session.mailboxes.remove(mailbox)
            mailbox.notices.left = mailbox.released = True

    def subscription_answered(self, response: e2.SubscriptionResponse) -> None:
        if response.HasField("error") and (feed := self._feeds.pop(response.id, None)):
            for session, index in feed.readers:
                self._refuse(session, index, response.error)

    def step(self, step: e2.Step, now_s: float) -> None:
        before_us, self.network.time_us = self.network.time_us, step.time_us
        if self._watched and now_s - self._watched_at_s > _WATCH_LEASE_S:
            self._watched = None
            self._drop_unread_feeds()
        for session, mailbox in self.mailboxes.items():
            mailbox.start_step(shadow=session.grant.shadow)
        for outcome in step.outcomes or ():  # An empty field is quicker to test than to iterate.
            self.ledger.settle(outcome)
        for indication in step.indications or ():
            if feed := self._feeds.get(indication.subscription):  # It may have crossed the subscription's deletion.
                feed.latest, feed.heard_us = indication.report, step.time_us
                for session, index in feed.readers:
                    self.mailboxes[session].add_report(index, feed.subscription.period_us, feed.latest, now_s)
        for feed in self._feeds.values():
            if feed.heard_us is not None and step.time_us - feed.heard_us > 2 * feed.subscription.period_us:
                feed.heard_us = None
                for session, _ in feed.readers:
                    session.account.gaps += 1
        for session, mailbox in self.mailboxes.items():
            for publication, only_reader in self._publications:
                if publication.topic in session.hello.topics and only_reader in (None, session):
                    mailbox.add_publication(publication)
            for timer, period_us in enumerate(session.hello.timers_us or ()):
                if subscriptions.is_due(period_us, before_us, step.time_us):
                    mailbox.add_timer(timer)
            mailbox.release()
        self._publications.clear()

    def act(self, session: Session, tick: InFlight, done: bus.Done) -> None:
        """Passes on an xApp's answer. From shadow, no message reaches another xApp that could act on it."""
        for numbered in done.controls or ():
            sent = Sent(numbered.control, tick.time_us, session.account, session, numbered.sequence)
            self.ledger.submit(sent, shadow=tick.shadow)
        for publication in done.publications or ():
            publication.sender = session.name
            self._publications.append((publication, session if tick.shadow else None))

    def _tell(self, session: Session, outcome: e2.Outcome) -> None:
        if mailbox := self.mailboxes.get(session):
            mailbox.notices.outcomes.append(outcome)

    def _feed(self, subscription: e2.Subscription) -> _Feed:
        if feed := next((feed for feed in self._feeds.values() if feed.subscription == subscription), None):
            return feed
        request = e2.SubscriptionRequest(id=next(self._ids), subscription=subscription)
        self.send(e2.RicMessage(subscription_request=request))
        return self._feeds.setdefault(request.id, _Feed(subscription))

    def _refuse(self, session: Session, index: int, error: e2.Error) -> None:
        session.account.last_error = session.refusal = f"{self.network.name}: {error.detail}"
        self.mailboxes[session].notices.refusals.add(subscription=index, error=error)
        self.mailboxes[session].has_refusal = True
