"""What UEs ask of the scheduler, and the delivery stage: what they get of it."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from e2proto.arrays import Counts, Indexes, Values
from e2sim.radio.nr import LinkTable
from e2sim.ran.demand import Demand
from e2sim.ran.link_adaptation import Links
from e2sim.ran.ues import Ues
from e2sim.scenario.settings import Scenario


@dataclass(slots=True)
class Delivery:
    """Each UE's downlink in one step."""

    arrived_mbps: Values
    """NaN where UEs ask for fixed PRBs."""
    wanted_mbps: Values
    """The goodput with which it would lack nothing: the same for a stream, and the whole queue for bursts."""
    goodput_mbps: Values
    dropped_mbps: Values
    """What found the queue full."""
    working_share: Values
    """Of the radio's throughput, what a degraded cell or a vBS short of CPU lets through."""


class TrafficModel(Protocol):
    """It works on the table's columns for traffic."""

    def welcome(self, ues: Ues, arrived: Indexes) -> None:
        """Starts the traffic of UEs that have just arrived."""

    def start_period(self, ues: Ues, time_us: int) -> None:
        """Moves every UE's demand on."""

    def offered_mbps(self, ues: Ues, mode: Indexes) -> Values:
        """What each would get on average if the cell had room."""

    def arrivals_mbps(self, ues: Ues) -> Values:
        """The new data of a step. Call it once for each."""

    def request(self, ues: Ues, links: Links, arrived_mbps: Values) -> Counts:
        """The PRBs that each asks for."""

    def deliver(self, ues: Ues, arrived_mbps: Values, radio_mbps: Values, working_share: Values) -> Delivery:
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

    def start_period(self, ues: Ues, time_us: int) -> None:
        """This demand never changes."""

    def offered_mbps(self, ues: Ues, mode: Indexes) -> Values:
        return self._table.goodput(mode, ues.reserved_prbs)

    def arrivals_mbps(self, ues: Ues) -> Values:
        return ues.downlink_demand_mbps

    def request(self, ues: Ues, links: Links, arrived_mbps: Values) -> Counts:
        return ues.reserved_prbs

    def deliver(self, ues: Ues, arrived_mbps: Values, radio_mbps: Values, working_share: Values) -> Delivery:
        # Its queue is always empty, so that column is the zeros that it drops.
        return Delivery(arrived_mbps, arrived_mbps, radio_mbps * working_share, ues.queue_mbps, working_share)


class Queues:
    """Each UE has a fluid queue, which its demand fills."""

    def __init__(self, demand: Demand, table: LinkTable) -> None:
        self._demand = demand
        self._table = table

    def welcome(self, ues: Ues, arrived: Indexes) -> None:
        self._demand.welcome(ues, arrived)

    def start_period(self, ues: Ues, time_us: int) -> None:
        self._demand.start_period(ues, time_us)

    def offered_mbps(self, ues: Ues, mode: Indexes) -> Values:
        return ues.downlink_demand_mbps

    def arrivals_mbps(self, ues: Ues) -> Values:
        return self._demand.arrivals_mbps(ues)

    def request(self, ues: Ues, links: Links, arrived_mbps: Values) -> Counts:
        """Enough to empty the queue, in the part of the step in which data flows."""
        waiting_mbps = ues.queue_mbps + arrived_mbps
        if links.flowing_share is not None:
            waiting_mbps /= links.flowing_share
        prbs = self._table.prbs_for(links.mode, waiting_mbps)
        if self._demand.is_all_streams:
            return prbs
        return np.where(self._demand.has_full_buffer[ues.slice], self._table.carrier_prbs[links.mode], prbs)

    def deliver(self, ues: Ues, arrived_mbps: Values, radio_mbps: Values, working_share: Values) -> Delivery:
        waiting_mbps = ues.queue_mbps + arrived_mbps
        goodput_mbps = np.minimum(radio_mbps * working_share, waiting_mbps)
        left_mbps = waiting_mbps - goodput_mbps
        wanted_mbps = arrived_mbps
        if not self._demand.is_all_streams:
            wanted_mbps = np.where(self._demand.has_bursts[ues.slice], waiting_mbps, arrived_mbps)
            left_mbps[self._demand.has_full_buffer[ues.slice]] = 0  # Its sender gives just what there is room for.
        # Only new data is dropped. A backlog that is larger than the buffer, as after a surge, drains.
        room_mbps = np.maximum(ues.buffer_mbps, ues.queue_mbps - goodput_mbps)
        ues.queue_mbps = np.minimum(left_mbps, room_mbps)
        # If the backlog arrived evenly, sending the oldest share of it makes the rest that much younger.
        unsent_share = ues.queue_mbps / np.maximum(ues.queue_mbps + goodput_mbps, 1e-20)
        ues.waited_steps = (ues.waited_steps + 1) * unsent_share
        return Delivery(arrived_mbps, wanted_mbps, goodput_mbps, left_mbps - ues.queue_mbps, working_share)
