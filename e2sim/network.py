"""The emulated network: its state, and one step of time."""

from typing import TYPE_CHECKING

import numpy as np

from e2proto import NO_CELL
from e2proto.tables import Array
from e2sim.cells import CellStates
from e2sim.connections import Connections
from e2sim.cpu import BaseStations
from e2sim.facts import Facts
from e2sim.nr import LinkTable
from e2sim.population import Population
from e2sim.radio import Reception
from e2sim.randomness import cohort, stream
from e2sim.settings import Scenario
from e2sim.slices import Slices
from e2sim.sources import open_source
from e2sim.tickets import Outcomes
from e2sim.traffic import open_traffic
from e2sim.transport import Transport

if TYPE_CHECKING:
    from e2sim.topology import Topology

_SETTLING_ROUNDS = 5


def _topology(scenario: Scenario) -> "Topology | None":
    if not scenario.transport.graph:
        return None
    from e2sim.topology import read_topology  # It loads networkx, which nothing else in a run needs.

    return read_topology(scenario.transport.graph, scenario.transport)


class Network:
    """Arrays run over UEs or over cells, in the order of their ids. The state is that of the latest step."""

    def __init__(self, scenario: Scenario, seed: int) -> None:
        self.scenario, carrier = scenario, scenario.carrier
        topology = _topology(scenario)
        self.source = open_source(scenario, seed, topology)
        self.cell_ids, self.cell_count = self.source.cell_ids, len(self.source.cell_ids)
        self.step, self.step_us = 0, scenario.step_ms * 1000
        self._channel_steps = scenario.steps(scenario.channel.period_ms)
        self._traffic_steps = scenario.steps(scenario.traffic.period_ms)
        self.link = LinkTable(carrier.prbs, carrier.slot_ms, carrier.sinr_margin_db, carrier.bler)
        self.outcomes = Outcomes()
        self.population = Population(scenario, self.source, seed)
        self.cells = CellStates(scenario, self.cell_count, self.outcomes)
        self.slices = Slices(scenario, self.cell_count, seed)
        self.traffic = open_traffic(scenario, self.link, seed)
        self.connections = Connections(scenario, self.cells.on, self.outcomes)
        self.transport = Transport(scenario, self.source.cell_positions, topology.links_ms if topology else None)
        self.stations = BaseStations(scenario, self.cell_count, seed)
        self.noise_mw, self.full_power_w = np.array(carrier.noise_mw, np.float32), scenario.cells.tx_power_w
        self.max_power_w = np.take(scenario.power.max_w or [self.full_power_w], self.transport.domain, mode="clip")
        self.activity = np.zeros(self.cell_count, np.float32)
        self._services = stream(seed, "service")
        self.present: Array = np.empty(0, bool)
        self.latency_sensitive, self._power_setting_w = self.present, np.empty(0)
        self._powers_for: int | None = None  # The count of moves at which the UEs' powers were last worked out.
        self.last_arrival_at_node = np.zeros(self.cell_count, int)
        self.last_arrival_at_ue: Array = np.empty(0, int)
        self._add_ues()
        self._look_around()
        self._change_traffic()
        # Interference comes from the step before, so let load and interference agree before time starts.
        for _ in range(_SETTLING_ROUNDS):
            self._adapt_links(Reception(self.sample.received_mw, self.activity, self.noise_mw))
            self._schedule()
        self._load_stations()
        self._deliver()

    @property
    def time_us(self) -> int:
        return self.step * self.step_us

    def advance(self) -> None:
        self.step += 1
        if self.step % self._channel_steps == 0:
            self.population.advance()
        self.cells.advance(self.step)
        if has_grown := len(self.population.ids) > len(self.ue_ids):
            self._add_ues()
        self._look_around()
        reception = Reception(self.sample.received_mw, self.activity, self.noise_mw)
        self.connections.advance(self.step, reception)
        self._adapt_links(reception)
        if (self.step - 1) % self._traffic_steps == 0 or has_grown:
            self._change_traffic()
            self._load_stations()
        self._schedule()
        self._deliver()
        self.connections.monitor(self._full_power_sinr)

    def set_power(self, ues: Array, power_w: Array) -> None:
        self._power_setting_w[ues], self._powers_for = power_w, None

    def _add_ues(self) -> None:
        count = len(self.population.ids) - len(self.present)
        self.ue_ids, self.ues = self.population.ids, np.arange(len(self.population.ids))
        latency_sensitive = cohort(self._services, count, self.scenario.traffic.latency_sensitive_share)
        self.latency_sensitive = np.append(self.latency_sensitive, latency_sensitive)
        self._power_setting_w = np.append(self._power_setting_w, np.full(count, self.full_power_w))
        self._powers_for = None
        self.present = np.pad(self.present, (0, count))
        self.last_arrival_at_ue = np.pad(self.last_arrival_at_ue, (0, count))
        self.slices.add_ues(count)
        self.traffic.add_ues(latency_sensitive)
        self.connections.add_ues(self.traffic.reserved_prbs)

    def _look_around(self) -> None:
        """Takes this step's powers, without the cells that are off, and lets UEs come and go."""
        self.sample = sample = self.population.sample
        if not self.cells.all_on:
            measured_dbm = np.where(self.cells.on, sample.measured_dbm, np.nan)
            self.sample = sample._replace(received_mw=sample.received_mw * self.cells.on, measured_dbm=measured_dbm)
        if sample.present.tobytes() != self.present.tobytes():
            changed = sample.present != self.present
            self.connections.leave(np.flatnonzero(changed & self.present))
            self.connections.join(np.flatnonzero(changed & sample.present), self.sample.received_mw, self.step)
            self.present = sample.present

    def _change_traffic(self) -> None:
        slices = self.slices
        demand_scale = (slices.demand_scale * slices.surge)[slices.of_ue] * self.present
        buffer_scale = (slices.demand_scale * slices.surge.clip(min=1))[slices.of_ue]
        self.traffic.change(demand_scale, buffer_scale)

    def _adapt_links(self, reception: Reception) -> None:
        cell = self.connections.cell
        if self._powers_for != self.connections.moves:
            self._powers_for, self.serving_links = self.connections.moves, self.ues * self.cell_count + cell
            self.power_w = np.minimum(self._power_setting_w, self.max_power_w[cell])
            self.power_share = (self.power_w / self.full_power_w).astype(np.float32)
        self._full_power_sinr = reception.serving_sinr(cell, self.serving_links)
        self.has_data = self.connections.has_data.copy()
        self.sinr = self._full_power_sinr * self.power_share * self.has_data
        self.level = self.link.level(self.sinr)

    def _load_stations(self) -> None:
        uplink_sinr = self._full_power_sinr * self.has_data * 10 ** (self.scenario.cpu.uplink_offset_db / 10)
        level = np.array([self.level, self.link.level(uplink_sinr)])
        mbps = np.array([self.traffic.offered_mbps(self.level), self.traffic.uplink_mbps])
        self.stations.start_period(self.connections.cell, mbps, level, self.link.goodput_mbps[level, -1])

    def _schedule(self) -> None:
        cell, prbs = self.connections.cell, self.scenario.carrier.prbs
        self.requested_prbs = self.traffic.request(self.level)
        served = self.has_data if self.cells.all_on else self.has_data & self.cells.on[cell]
        self.prbs = self.slices.schedule(self.requested_prbs * served, cell, self.step)
        self.activity = (self.by_cell(self.prbs * self.power_share) / prbs).astype(np.float32)

    def _deliver(self) -> None:
        self.working_share = (self.stations.throughput_share * self.cells.capacity_share)[self.connections.cell]
        self.goodput_mbps = self.traffic.deliver(self.link.goodput_mbps[self.level, self.prbs] * self.working_share)

    def by_cell(self, values: Array) -> Array:
        """Sums a value of each UE over the cell that serves it, or last did."""
        return np.bincount(self.connections.cell, values, self.cell_count)

    def users(self) -> Array:
        """How many UEs each cell serves."""
        return self.by_cell(self.connections.attached)

    def serving_ids(self) -> Array:
        return np.where(self.connections.attached, self.cell_ids[self.connections.cell], NO_CELL)

    def facts(self) -> Facts:
        """What the KPIs are made of. None of it changes afterwards."""
        links, transport = self.connections, self.transport
        return Facts(
            self.present, self.sample.positions, links.cell.copy(), links.attached.copy(), self.has_data, self.sinr,
            self.power_w, self.requested_prbs, self.prbs, self.traffic.downlink_mbps, self.goodput_mbps,
            self.activity, self.cells.power_state, self.stations.need, self.stations.granted, transport.site,
            transport.site_latency_ms,
        )  # fmt: skip

    def power_draw_w(self) -> Array:
        return self.facts().power_draw_w(self.scenario)

    def pdr(self) -> Array:
        return self.facts().pdr(self.scenario, self.source)
