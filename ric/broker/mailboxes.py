"""The events of one network that one xApp has not yet been given."""

from collections import defaultdict, deque
from dataclasses import dataclass, field

from e2proto.v1 import bus_pb2 as bus
from e2proto.v1 import e2_pb2 as e2
from ric.broker.accounts import Account
from ric.broker.limits import BrokerLimits
from ric.broker.verdicts import Verdicts

# An xApp may fall this far behind on a subscription. Past that, it loses all its reports but the newest.
BACKLOG_US = 500_000
LEAST_BACKLOG = 4
MOST_BACKLOG = 100
REPORTS_PER_TICK = 4
QUEUED_PUBLICATION_BYTES = 8 * 2**20


@dataclass(slots=True)
class _Report:
    data: bytes
    arrived_s: float


@dataclass
class _Events:
    """Events that came while the xApp was in shadow, or while it was not."""

    shadow: bool
    time_us: int
    timers: set[int] = field(default_factory=set)
    reports: defaultdict[int, deque[_Report]] = field(default_factory=lambda: defaultdict(deque))
    publications: deque[bus.Publication] = field(default_factory=deque)
    publication_bytes: int = 0

    def __bool__(self) -> bool:
        return bool(self.timers or self.publications or any(self.reports.values()))


@dataclass(slots=True)
class InFlight:
    """What the broker must know of a tick when its answer comes."""

    mailbox: "Mailbox"
    time_us: int
    shadow: bool
    sent_at_s: float
    reported_at_s: float | None
    """When its oldest report reached the broker."""
    subscriptions: set[int]
    """Those that it has reports of."""
    reports: list[bytes]


class Mailbox:
    def __init__(self, declared: e2.Network, account: Account, limits: BrokerLimits) -> None:
        self.limits = limits
        self.notices = bus.Tick(joined=declared)
        """The parts of the next tick that are never dropped."""
        self.released = False
        """Whether what is in it may go now, or waits for the network's next step."""
        self.is_stalled = False
        self.verdicts = Verdicts()
        self.refusal = ""
        """Why the network refused one of the xApp's subscriptions, if it did."""
        self._declared = declared
        self._account = account
        self._events = deque([_Events(shadow=True, time_us=declared.time_us)])

    @property
    def holds_real_events(self) -> bool:
        return any(events and not events.shadow for events in self._events)

    @property
    def is_idle(self) -> bool:
        """Whether a step that brings it nothing leaves it with nothing to give."""
        return not (self.is_stalled or any(self._events) or self.notices.ListFields())

    def start_step(self, *, shadow: bool) -> None:
        """Events from before a change of mode keep the old one. So of two versions, just one acts on each step."""
        latest = self._events[-1]
        if latest.shadow == shadow or not latest:
            latest.shadow = shadow
            latest.time_us = self._declared.time_us
        else:
            self._events.append(_Events(shadow, self._declared.time_us))

    def add_report(self, subscription: int, period_us: int, report: bytes, now_s: float) -> None:
        queue = self._events[-1].reports[subscription]
        if len(queue) >= LEAST_BACKLOG and len(queue) >= min(BACKLOG_US // period_us, MOST_BACKLOG):
            self._account.dropped += len(queue)
            queue.clear()
        queue.append(_Report(report, now_s))

    def add_publication(self, publication: bus.Publication) -> None:
        events = self._events[-1]
        events.publications.append(publication)
        events.publication_bytes += publication.ByteSize()
        may_drop = self.limits.drops_publications or self.is_stalled
        while may_drop and events.publication_bytes > QUEUED_PUBLICATION_BYTES:
            events.publication_bytes -= events.publications.popleft().ByteSize()
            self._account.dropped += 1

    def add_timer(self, timer: int) -> None:
        self._events[-1].timers.add(timer)

    def release(self) -> None:
        self.released = not self.is_stalled and (any(self._events) or bool(self.notices.ListFields()))

    def release_between_steps(self) -> None:
        if self.limits.ticks_between_steps:
            self.release()

    def take(self, now_s: float) -> tuple[bus.Tick, InFlight]:
        events = self._events[0]
        tick = self.notices
        self.notices = bus.Tick()
        tick.network = self._declared.name
        tick.time_us = events.time_us
        if self.limits.most_controls:
            tick.most_controls = self.limits.most_controls
        if events.publications:
            tick.publications.extend(events.publications)
            events.publications.clear()
            events.publication_bytes = 0
        if events.timers:
            tick.timers.extend(sorted(events.timers))
            events.timers.clear()
        arrivals_s = []
        subscriptions = set()
        reports = []
        for subscription, queue in sorted(events.reports.items()):
            for _ in range(min(len(queue), REPORTS_PER_TICK)):
                report = queue.popleft()
                tick.indications.add(subscription=subscription, report=report.data)
                arrivals_s.append(report.arrived_s)
                subscriptions.add(subscription)
                reports.append(report.data)
        if arrivals_s:
            self._account.reports += len(arrivals_s)
            self._account.reported_at_s = now_s
        if len(self._events) > 1 and not events:
            self._events.popleft()
        self.released = self.limits.ticks_between_steps and any(self._events)
        in_flight = InFlight(
            mailbox=self,
            time_us=events.time_us,
            shadow=events.shadow,
            sent_at_s=now_s,
            reported_at_s=min(arrivals_s) if arrivals_s else None,
            subscriptions=subscriptions,
            reports=reports,
        )
        return tick, in_flight
