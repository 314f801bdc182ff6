"""What UEs ask of the network, and the delivery stage: what they get of it."""

import math
from typing import NamedTuple, Protocol

import numpy as np

from e2proto.arrays import Counts, Indexes, Values
from e2sim.radio.nr import LinkTable
from e2sim.ran.slices import Slices
from e2sim.ran.ues import Ues
from e2sim.scenario.settings import Scenario


class Delivery(NamedTuple):
    """Each UE's downlink in one step."""

    goodput_mbps: Values
    dropped_mbps: Values
    """What found the queue full."""
    working_share: Values
    """Of the radio's throughput, what a degraded cell or a vBS short of CPU lets through."""


class TrafficModel(Protocol):
    """It works on the table's columns for traffic."""

    def welcome(self, ues: Ues, arrived: Indexes) -> None:
        """Starts the traffic of UEs that have just arrived."""

    def start_period(self, ues: Ues) -> None:
        """Moves every UE's demand on."""

    def offered_mbps(self, ues: Ues, mode: Indexes) -> Values:
        """What each would get if the cell had room."""

    def request(self, ues: Ues, mode: Indexes) -> Counts:
        """The PRBs that each asks for."""

    def deliver(self, ues: Ues, radio_mbps: Values, working_share: Values) -> Delivery:
        """`radio_mbps` is what each UE's PRBs can carry."""


class FixedPrbs:
    """Each UE always asks for its service class's PRBs, and fills them. It has no queue, and no uplink."""

    def __init__(self, scenario: Scenario, table: LinkTable) -> None:
        self._settings = scenario.traffic
        self._table = table

    def welcome(self, ues: Ues, arrived: Indexes) -> None:
        settings = self._settings
        wanted = np.where(ues.latency_sensitive[arrived], settings.latency_sensitive_prbs, settings.embb_prbs)
        ues.reserved_prbs[arrived] = np.minimum(wanted, self._table.most_prbs)
        ues.downlink_demand_mbps[arrived] = np.nan

    def start_period(self, ues: Ues) -> None:
        """This demand never changes."""

    def offered_mbps(self, ues: Ues, mode: Indexes) -> Values:
        return self._table.goodput_mbps[mode, ues.reserved_prbs]

    def request(self, ues: Ues, mode: Indexes) -> Counts:
        return ues.reserved_prbs

    def deliver(self, ues: Ues, radio_mbps: Values, working_share: Values) -> Delivery:
        return Delivery(radio_mbps * working_share, np.zeros(len(ues), np.float32), working_share)


class Sessions:
    """Sessions come and go, their demand drifts, and each UE has a fluid queue."""

    def __init__(self, scenario: Scenario, table: LinkTable, slices: Slices, rng: np.random.Generator) -> None:
        self._settings = settings = scenario.traffic
        self._table = table
        self._slices = slices
        self._rng = rng
        period_s = scenario.steps(settings.period_ms) * scenario.step_ms / 1000
        self._busy_share = settings.session_s / (settings.session_s + settings.idle_s)
        # An on/off process with exponential times forgets its state at this rate.
        self._renewal = -math.expm1(-period_s / settings.session_s - period_s / max(settings.idle_s, 1e-9))
        self._memory = math.exp(-period_s / settings.drift_s)
        self._usual_buffer_mbps = settings.downlink_mbps * settings.buffer_ms / scenario.step_ms

    def welcome(self, ues: Ues, arrived: Indexes) -> None:
        ues.in_session[arrived] = self._rng.random(len(arrived)) < self._busy_share
        ues.downlink_drift[arrived] = self._rng.standard_normal(len(arrived))
        ues.uplink_drift[arrived] = self._rng.standard_normal(len(arrived))
        self._set_demand(ues)

    def start_period(self, ues: Ues) -> None:
        is_renewed = self._rng.random(len(ues)) < self._renewal
        is_busy = self._rng.random(len(ues)) < self._busy_share
        ues.in_session = np.where(is_renewed, is_busy, ues.in_session)
        for drift in (ues.downlink_drift, ues.uplink_drift):
            drift *= self._memory
            drift += math.sqrt(1 - self._memory**2) * self._rng.standard_normal(len(ues))
        self._set_demand(ues)

    def offered_mbps(self, ues: Ues, mode: Indexes) -> Values:
        return ues.downlink_demand_mbps

    def request(self, ues: Ues, mode: Indexes) -> Counts:
        """Enough to empty the queue."""
        return self._table.prbs_for(mode, ues.queue_mbps + ues.downlink_demand_mbps)

    def deliver(self, ues: Ues, radio_mbps: Values, working_share: Values) -> Delivery:
        waiting_mbps = ues.queue_mbps + ues.downlink_demand_mbps
        goodput_mbps = np.minimum(radio_mbps * working_share, waiting_mbps)
        left_mbps = waiting_mbps - goodput_mbps
        # Only new data is dropped. A backlog that is larger than the buffer, as after a surge, drains.
        room_mbps = np.maximum(ues.buffer_mbps, ues.queue_mbps - goodput_mbps)
        ues.queue_mbps = np.minimum(left_mbps, room_mbps)
        # If the backlog arrived evenly, sending the oldest share of it makes the rest that much younger.
        unsent_share = ues.queue_mbps / np.maximum(ues.queue_mbps + goodput_mbps, 1e-20)
        ues.waited_steps = (ues.waited_steps + 1) * unsent_share
        return Delivery(goodput_mbps, left_mbps - ues.queue_mbps, working_share)

    def _set_demand(self, ues: Ues) -> None:
        """The arrays are replaced and not changed, since the KPIs keep those of earlier steps."""
        settings = self._settings
        slices = self._slices
        scale = (slices.demand_scale * slices.surge)[ues.slice]
        ues.downlink_demand_mbps = self._log_normal(ues, ues.downlink_drift) * settings.downlink_mbps * scale
        ues.uplink_demand_mbps = self._log_normal(ues, ues.uplink_drift) * settings.uplink_mbps * scale
        buffer_scale = slices.demand_scale * np.maximum(slices.surge, 1)
        ues.buffer_mbps = (self._usual_buffer_mbps * buffer_scale)[ues.slice]

    def _log_normal(self, ues: Ues, drift: Values) -> Values:
        """A factor whose mean is 1 in a session, and which is 0 between sessions."""
        sigma = self._settings.drift
        return np.where(ues.in_session, np.exp(sigma * drift - sigma**2 / 2), 0).astype(np.float32)
