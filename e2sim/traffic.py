"""What UEs ask of the network."""

import math

import numpy as np

from e2proto.tables import Array
from e2sim.nr import LinkTable
from e2sim.randomness import stream
from e2sim.settings import Scenario


class FixedPrbs:
    """Each UE always asks for its service class's PRBs, and fills them."""

    def __init__(self, scenario: Scenario, link: LinkTable) -> None:
        self._scenario, self._link = scenario, link
        self.reserved_prbs: Array = np.empty(0, int)

    def add_ues(self, latency_sensitive: Array) -> None:
        traffic = self._scenario.traffic
        wanted = np.where(latency_sensitive, traffic.latency_sensitive_prbs, traffic.embb_prbs)
        self.reserved_prbs = np.append(self.reserved_prbs, np.minimum(wanted, self._scenario.carrier.prbs))
        self.downlink_mbps: Array = np.full(len(self.reserved_prbs), np.nan, np.float32)
        self.uplink_mbps: Array = np.zeros(len(self.reserved_prbs), np.float32)
        self.dropped_mbps = self.uplink_mbps

    def change(self, scale: Array, buffer_scale: Array) -> None:
        """This demand never does."""

    def offered_mbps(self, level: Array) -> Array:
        return np.asarray(self._link.goodput_mbps[level, self.reserved_prbs])

    def request(self, level: Array) -> Array:
        return self.reserved_prbs

    def deliver(self, capacity_mbps: Array) -> Array:
        return capacity_mbps

    def delay_ms(self, goodput_mbps: Array) -> Array:
        """There is no queue to wait in."""
        return self.downlink_mbps


class Sessions:
    """Sessions come and go, their demand drifts, and each UE has a fluid queue."""

    def __init__(self, scenario: Scenario, link: LinkTable, rng: np.random.Generator) -> None:
        self._scenario, self._settings, self._link, self._rng = scenario, scenario.traffic, link, rng
        traffic = scenario.traffic
        period_s = scenario.steps(traffic.period_ms) * scenario.step_ms / 1000
        self._busy_share = traffic.session_s / (traffic.session_s + traffic.idle_s)
        # An on/off process with exponential times forgets its state at this rate.
        self._renewal = -math.expm1(-period_s / traffic.session_s - period_s / max(traffic.idle_s, 1e-9))
        self._memory = math.exp(-period_s / traffic.drift_s)
        self._in_session: Array = np.empty(0, bool)
        self._drift: Array = np.empty((2, 0))
        self._waited_steps: Array = np.empty(0, np.float32)
        # The queue is kept as the rate that would empty it in one step.
        self._queue_mbps: Array = np.empty(0, np.float32)
        self.downlink_mbps, self.uplink_mbps, self._buffer_mbps = self._queue_mbps, self._queue_mbps, self._queue_mbps

    def add_ues(self, latency_sensitive: Array) -> None:
        """They ask for nothing until the next period."""
        count = len(latency_sensitive)
        self._in_session = np.append(self._in_session, self._rng.random(count) < self._busy_share)
        self._drift = np.hstack([self._drift, self._rng.standard_normal((2, count))])
        self._queue_mbps, self._buffer_mbps, self.downlink_mbps, self.uplink_mbps = (
            np.pad(values, (0, count))
            for values in (self._queue_mbps, self._buffer_mbps, self.downlink_mbps, self.uplink_mbps)
        )
        self._waited_steps = np.pad(self._waited_steps, (0, count))
        self.reserved_prbs: Array = np.zeros(len(self._in_session), int)

    def change(self, scale: Array, buffer_scale: Array) -> None:
        """Moves on to the next period, in which each UE's mean demand is `scale` times the usual."""
        traffic, (renewed, busy) = self._settings, self._rng.random(self._drift.shape)
        self._in_session = np.where(renewed < self._renewal, busy < self._busy_share, self._in_session)
        self._drift *= self._memory
        self._drift += math.sqrt(1 - self._memory**2) * self._rng.standard_normal(self._drift.shape)
        down, up = (np.exp(traffic.drift * self._drift - traffic.drift**2 / 2) * self._in_session).astype(np.float32)
        self.downlink_mbps, self.uplink_mbps = down * traffic.downlink_mbps * scale, up * traffic.uplink_mbps * scale
        self._buffer_mbps = traffic.downlink_mbps * traffic.buffer_ms / self._scenario.step_ms * buffer_scale

    def offered_mbps(self, level: Array) -> Array:
        return self.downlink_mbps

    def request(self, level: Array) -> Array:
        return self._link.prbs_for(level, self._queue_mbps + self.downlink_mbps)

    def deliver(self, capacity_mbps: Array) -> Array:
        waiting_mbps = self._queue_mbps + self.downlink_mbps
        goodput_mbps = np.minimum(capacity_mbps, waiting_mbps)
        left_mbps = waiting_mbps - goodput_mbps
        room_mbps = np.maximum(self._buffer_mbps, self._queue_mbps - goodput_mbps)
        self._queue_mbps = np.minimum(left_mbps, room_mbps)
        self.dropped_mbps = left_mbps - self._queue_mbps
        kept_share = self._queue_mbps / np.maximum(self._queue_mbps + goodput_mbps, 1e-20)
        self._waited_steps = (self._waited_steps + 1) * kept_share
        return np.asarray(goodput_mbps)

    def delay_ms(self, goodput_mbps: Array) -> Array:
        """One slot, and the age of the oldest data in the queue. NaN for a UE with nothing to send."""
        is_busy = self.downlink_mbps + self._queue_mbps + goodput_mbps > 0
        waited_steps = np.where(is_busy, self._waited_steps, np.nan)
        return np.asarray(self._scenario.carrier.slot_ms + waited_steps * self._scenario.step_ms)


def open_traffic(scenario: Scenario, link: LinkTable, seed: int) -> FixedPrbs | Sessions:
    if scenario.traffic.model == "prbs":
        return FixedPrbs(scenario, link)
    return Sessions(scenario, link, stream(seed, "sessions"))
