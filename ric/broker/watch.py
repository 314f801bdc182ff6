"""A subscription to all of a network's ordinary measurements, whose period grows with its size and its speed."""

from dataclasses import dataclass

from e2proto.v1 import bus_pb2 as bus
from e2proto.v1 import e2_pb2 as e2
from ric.broker.chronicle import HISTORY_LEASE_S, Chronicle
from ric.broker.feeds import Feeds

PERIODS_US = (200_000, 1_000_000, 2_000_000, 10_000_000, 20_000_000, 60_000_000)  # Each divides the next.
BYTES_PER_S = 400_000  # By the wall clock.
_LEAST_REPORT_BYTES = 20_000  # A smaller one costs about as much to make and to keep.
_HEADROOM = 0.7  # A shorter period must fit with room to spare, or a network at the edge would go to and fro.
_SPEED_WINDOW_S = 1


@dataclass
class _Subscribed:
    feed_id: int
    period_us: int
    has_reported: bool = False


class Watch:
    """A new period takes over only after its first report, which is short. So each step counts in just one report."""

    def __init__(self, declared: e2.Network, feeds: Feeds, chronicle: Chronicle) -> None:
        self.latest = b""
        self.asked_at_s = 0.0
        self._declared = declared
        self._feeds = feeds
        self._chronicle = chronicle
        self._tables = {measurement.table for measurement in declared.measurements if not measurement.on_request}
        self._current = self._subscribe(PERIODS_US[0]) if self._tables else None
        self._next: _Subscribed | None = None
        self._speed = 1.0
        self._mark: tuple[float, int] | None = None  # The wall time and the network's, from which to measure that.

    def take_step(self, step: e2.Step, now_s: float) -> bool:
        """False once it has ended, since nobody has asked for so long."""
        if now_s - self.asked_at_s > HISTORY_LEASE_S:
            self._drop_next()
            if self._current:
                self._feeds.unwatch(self._current.feed_id)
            return False
        self._measure_speed(step.time_us, now_s)
        if self._current and step.indications:
            if self._next and any(indication.subscription == self._next.feed_id for indication in step.indications):
                self._next.has_reported = True
            current = self._current
            reports = [each.report for each in step.indications if each.subscription == current.feed_id]
            for report in reports:
                self.latest = report
                watched = bus.WatchedReport(period_us=current.period_us, report=report)
                self._chronicle.note(self._declared, bus.HistoryRecord(report=watched))
            if reports:
                self._adapt(current)
        return True

    def take_refusal(self, response: e2.SubscriptionResponse) -> None:
        if self._current and response.id == self._current.feed_id:
            self._chronicle.note(self._declared, bus.HistoryRecord(refusal=response.error))

    def _measure_speed(self, time_us: int, now_s: float) -> None:
        if self._mark is None:
            self._mark = (now_s, time_us)
        since_s, since_us = self._mark
        if now_s - since_s >= _SPEED_WINDOW_S:
            self._speed = (time_us - since_us) / 1e6 / (now_s - since_s)
            self._mark = (now_s, time_us)

    def _adapt(self, current: _Subscribed) -> None:
        """Just after a report of the present period."""
        is_first = not current.has_reported
        current.has_reported = True
        period_us = self._fitting_period_us(current.period_us)
        if self._next and self._next.period_us != period_us:
            self._drop_next()
        if period_us == current.period_us:
            return
        self._next = self._next or self._subscribe(period_us)
        if self._next.has_reported or is_first:  # A large network must not wait for its long period's first report.
            self._current = self._next
            self._next = None
            self._feeds.unwatch(current.feed_id)

    def _fitting_period_us(self, present_us: int) -> int:
        bytes_per_report = max(len(self.latest), _LEAST_REPORT_BYTES)
        for period_us in PERIODS_US:
            allowed = BYTES_PER_S * _HEADROOM if period_us < present_us else BYTES_PER_S
            if bytes_per_report * max(self._speed, 1) / (period_us / 1e6) <= allowed:
                return period_us
        return PERIODS_US[-1]

    def _subscribe(self, period_us: int) -> _Subscribed:
        selections = [e2.Selection(table=name, defaults=True) for name in self._tables]
        return _Subscribed(self._feeds.watch(e2.Subscription(period_us=period_us, selections=selections)), period_us)

    def _drop_next(self) -> None:
        if self._next:
            self._feeds.unwatch(self._next.feed_id)
            self._next = None
