"""The events of one network that one xApp has not yet been given."""

from collections import defaultdict, deque
from dataclasses import dataclass, field
from typing import NamedTuple

from e2proto.v1 import bus_pb2 as bus
from e2proto.v1 import e2_pb2 as e2
from ric.broker.accounts import Account
from ric.broker.verdicts import Verdicts

# An xApp may fall this far behind on a subscription. Past that, it loses all its reports but the newest.
BACKLOG_US, LEAST_BACKLOG = 500_000, 4
REPORTS_PER_TICK = 4
QUEUED_PUBLICATION_BYTES = 8 * 2**20


@dataclass
class Events:
    """Events that came while the xApp was in shadow, or while it was not."""

    shadow: bool
    time_us: int
    timers: set[int] = field(default_factory=set)
    reports: defaultdict[int, deque[tuple[bytes, float]]] = field(default_factory=lambda: defaultdict(deque))
    publications: deque[bus.Publication] = field(default_factory=deque)
    publication_bytes: int = 0

    def __bool__(self) -> bool:
        return bool(self.timers or self.publications or any(self.reports.values()))


class InFlight(NamedTuple):
    """What the broker must know of a tick when its answer comes."""

    mailbox: "Mailbox"
    time_us: int
    shadow: bool
    sent_at_s: float
    reported_at_s: float | None
    subscriptions: set[int]


class Mailbox:
    def __init__(self, network: e2.Network, account: Account) -> None:
        self.network, self._account = network, account
        self.notices = bus.Tick(joined=network)  # The parts of the next tick that are never dropped.
        self.released = False  # Whether what is in it may go now, or waits for the network's next step.
        self.verdicts = Verdicts()
        self.has_refusal = False
        self._events = deque([Events(shadow=True, time_us=network.time_us)])

    @property
    def holds_real_events(self) -> bool:
        return any(events and not events.shadow for events in self._events)

    def start_step(self, *, shadow: bool) -> None:
        """Events from before a change of mode keep the old one. So of two versions, just one acts on each step."""
        if (latest := self._events[-1]).shadow == shadow or not latest:
            latest.shadow, latest.time_us = shadow, self.network.time_us
        else:
            self._events.append(Events(shadow, self.network.time_us))

    def add_report(self, subscription: int, period_us: int, report: bytes, now_s: float) -> None:
        queue = self._events[-1].reports[subscription]
        if len(queue) >= min(max(BACKLOG_US // period_us, LEAST_BACKLOG), 100):
            self._account.dropped += len(queue)
            queue.clear()
        queue.append((report, now_s))

    def add_publication(self, publication: bus.Publication) -> None:
        events = self._events[-1]
        events.publications.append(publication)
        events.publication_bytes += publication.ByteSize()
        while events.publication_bytes > QUEUED_PUBLICATION_BYTES and not self.network.lockstep:
            events.publication_bytes -= events.publications.popleft().ByteSize()
            self._account.dropped += 1

    def add_timer(self, timer: int) -> None:
        self._events[-1].timers.add(timer)

    def release(self) -> None:
        self.released = bool(any(self._events) or self.notices.ListFields())

    def take(self, now_s: float) -> tuple[bus.Tick, InFlight]:
        tick, self.notices, events = self.notices, bus.Tick(), self._events[0]
        tick.network, tick.time_us = self.network.name, events.time_us
        if events.publications or events.timers:
            tick.publications.extend(events.publications)
            tick.timers.extend(sorted(events.timers))
            events.timers, events.publications, events.publication_bytes = set(), deque(), 0
        arrivals_s, answered = [], set()
        for subscription, queue in sorted(events.reports.items()):
            for _ in range(min(len(queue), REPORTS_PER_TICK)):
                report, arrived_s = queue.popleft()
                tick.indications.add(subscription=subscription, report=report)
                arrivals_s.append(arrived_s)
                answered.add(subscription)
        if arrivals_s:
            self._account.reports += len(arrivals_s)
            self._account.reported_at_s = now_s
        if not events and len(self._events) > 1:
            self._events.popleft()
        self.released = any(self._events)
        return tick, InFlight(self, tick.time_us, events.shadow, now_s, min(arrivals_s, default=None), answered)
