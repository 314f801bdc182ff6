"""The emulated network: its tables, its stages, and one step of time."""

import numpy as np

from e2proto import NO_CELL
from e2proto.arrays import Counts, Ids, Indexes, Values
from e2sim.infra.cpu import UPLINK, BaseStations, offered_load
from e2sim.infra.transport import Transport
from e2sim.radio import decibels
from e2sim.radio.cells import Cells
from e2sim.radio.channel import Signals
from e2sim.radio.environment import Environment
from e2sim.radio.nr import LinkTable
from e2sim.radio.reception import Reception
from e2sim.ran.availability import Availability
from e2sim.ran.block import Block, snapshot
from e2sim.ran.demand import Demand
from e2sim.ran.frozen import frozen_copy
from e2sim.ran.handover_rules import HandoverRules
from e2sim.ran.link_adaptation import LinkAdaptation, Links
from e2sim.ran.mishaps import Mishaps
from e2sim.ran.mobility import Mobility
from e2sim.ran.outage import OutageCauses
from e2sim.ran.outcomes import NO_TICKET, Outcomes, Tickets
from e2sim.ran.population import Population
from e2sim.ran.quality import Quality
from e2sim.ran.scheduler import Allocation, PrbScheduler
from e2sim.ran.slices import Slices
from e2sim.ran.step import Step
from e2sim.ran.traffic import Delivery, FixedPrbs, Queues, TrafficModel
from e2sim.ran.ues import Ues
from e2sim.randomness import stream
from e2sim.scenario.settings import Scenario
from e2sim.turnover import Turnover, same_ids

_SETTLING_ROUNDS = 5
# What measurements read, and what changes.
_READ_PARTS = (
    Ues,
    Cells,
    Slices,
    Availability,
    Mobility,
    Mishaps,
    Transport,
    BaseStations,
    LinkAdaptation,
    HandoverRules,
)


class Network:
    """A step is `start_step`, then the controls that arrive in it, and then `finish_step`."""

    def __init__(self, scenario: Scenario, environment: Environment, seed: int) -> None:
        self.scenario = scenario
        self.step_us = scenario.step_ms * 1000
        self._channel_steps = scenario.steps(scenario.channel.period_ms)
        self._traffic_steps = scenario.steps(scenario.traffic.period_ms)

        self.cells = cells = environment.cells
        self.highest_power_dbm: Values = cells.built_power_dbm + scenario.cells.headroom_db
        self.ues = Ues()
        self.slices = Slices(scenario.slices, cells)
        self.outcomes = Outcomes()

        self.transport = Transport(scenario, cells, environment.links_ms)
        self.base_stations = BaseStations(scenario.cpu, cells, stream(seed, "cpu noise"))
        self.availability = Availability(scenario, cells, self.outcomes)
        self.population = Population(scenario, environment, self.slices, self.ues, seed)
        self.mobility = Mobility(scenario, cells, self.ues, self.availability, self.outcomes)
        self.handover_rules = HandoverRules(scenario, cells)
        table = LinkTable(cells.grids, scenario.carrier.sinr_margin_db, scenario.carrier.bler)
        self.link_adaptation = LinkAdaptation(cells, table, self._allowed_power_w())
        self._traffic: TrafficModel
        if scenario.traffic.model == "prbs":
            self._traffic = FixedPrbs(scenario, table)
        else:
            demand = Demand(scenario, self.slices, float(table.carrier_mbps.max()), seed)
            self._traffic = Queues(demand, table)
        self._scheduler = PrbScheduler(cells, self.ues, self.slices, self.availability, table)
        self.quality = Quality(scenario, environment)
        self.causes = OutageCauses(scenario, cells, table, self.mobility.admissible_prbs)

        self.latest = self._first_step()

    @property
    def time_us(self) -> int:
        return self.latest.number * self.step_us

    @property
    def next_step(self) -> int:
        """Its number."""
        return self.latest.number + 1

    def start_step(self) -> None:
        self.mobility.start_step(self.next_step)

    def finish_step(self) -> None:
        number = self.latest.number + 1
        self.availability.finish_waking(number)

        if number % self._channel_steps == 0:
            self.population.next_sample()
        signals = self._channel()
        # Interference comes from the load of the step before.
        reception = Reception(signals.candidates, signals.received_mw, self.latest.allocation.activity)
        if self.handover_rules.are_used:
            self._hand_over_by_rules(signals)
        self.mobility.end_phases(reception)
        links = self.link_adaptation.adapt(self.ues, reception, self.mobility.flowing_share)
        if (number - 1) % self._traffic_steps == 0:
            self._traffic.start_period(self.ues, self.time_us)
            self._load_base_stations(links)
        arrived_mbps = self._traffic.arrivals_mbps(self.ues)
        allocation = self._scheduler.allocate(links, self._traffic.request(self.ues, links, arrived_mbps), turn=number)
        delivery = self._deliver(links, arrived_mbps, allocation)
        self.mobility.monitor(reception, links.full_power_sinr, links.has_data)

        self.latest = self._record(number, signals, reception, links, allocation, delivery)

    def start_handover(self, ues: Indexes, targets: Indexes, tickets: Tickets) -> None:
        """To any cell, however weak."""
        self.mobility.start_handover(ues, targets, tickets)
        self.population.include_targets(ues, targets)

    def set_cell_power(self, cells: Indexes, power_dbm: Values) -> None:
        self.cells.set_power(cells, power_dbm)
        self.availability.note_new_power()

    def delivery_ratio(self) -> Values:
        """Each UE's, in the latest step."""
        return self.quality.delivery_ratio(self._latest_block())

    def outage_causes(self) -> Counts:
        """For each UE in the latest step: 0 if it is not in outage, or else 1 + its cause's index in OUTAGE_CAUSES."""
        return self.causes.by_row(self._latest_block())

    def frozen(self) -> "Network":
        """A copy to read from, which later steps and controls leave as it is."""
        return frozen_copy(self, _READ_PARTS)

    def serving_ids(self) -> Ids:
        """The id of each UE's cell, or NO_CELL."""
        return np.where(self.ues.attached, self.cells.id[self.ues.cell], NO_CELL)

    def _latest_block(self) -> Block:
        return Block([snapshot(self.latest)], len(self.cells))

    def _first_step(self) -> Step:
        """Step 0, in which load and interference have come to agree."""
        signals = self._channel()
        self._traffic.start_period(self.ues, 0)
        arrived_mbps = self._traffic.arrivals_mbps(self.ues)
        activity: Values = np.zeros(len(self.cells), np.float32)
        for _ in range(_SETTLING_ROUNDS):
            reception = Reception(signals.candidates, signals.received_mw, activity)
            links = self.link_adaptation.adapt(self.ues, reception)
            allocation = self._scheduler.allocate(links, self._traffic.request(self.ues, links, arrived_mbps), turn=0)
            activity = allocation.activity
        self._load_base_stations(links)
        return self._record(0, signals, reception, links, allocation, self._deliver(links, arrived_mbps, allocation))

    def _record(
        self,
        number: int,
        signals: Signals,
        reception: Reception,
        links: Links,
        allocation: Allocation,
        delivery: Delivery,
    ) -> Step:
        return Step(
            number=number,
            ue_ids=self.ues.id,
            attached=self.ues.attached,
            signals=signals,
            reception=reception,
            links=links,
            allocation=allocation,
            delivery=delivery,
            load=self.base_stations.load,
            cpu=self.base_stations.state,
            placement=self.transport.placement,
            power_draw=self.availability.power_draw,
            on_air=self.availability.on_air,
            stop_cause=self.ues.stop_cause,
        )

    def _channel(self) -> Signals:
        """This step's signals, from the cells that are on the air. UEs join and leave the table to match them."""
        signals = self.population.signals
        if not self.availability.all_on_air:
            signals = signals.only_from(self.availability.on_air)
        if not same_ids(self.ues.id, signals.ue_ids):
            turnover = Turnover(self.ues.id, signals.ue_ids)
            self.mobility.leave(turnover.left)
            self.ues.become(signals.ue_ids, turnover)
            if len(turnover.arrived):
                self.population.introduce(turnover.arrived)
                self._traffic.welcome(self.ues, turnover.arrived)
                columns = self._first_columns(signals, turnover.arrived)
                cells = signals.candidates.cell_at(turnover.arrived, columns)
                self.mobility.join(turnover.arrived, cells, is_heard=signals.received_mw[turnover.arrived, columns] > 0)
        return signals

    def _first_columns(self, signals: Signals, arrived: Indexes) -> Indexes:
        received_mw = signals.received_mw[arrived]
        if len(self.cells.carriers) > 1:
            return self.handover_rules.first_choices(decibels.to_db(received_mw), signals.candidates.carrier)
        return np.asarray(received_mw.argmax(axis=1))

    def _hand_over_by_rules(self, signals: Signals) -> None:
        ues, targets = self.handover_rules.due(self.ues, signals, self.next_step)
        if len(ues):
            self.mobility.start_handover(ues, targets, np.full(len(ues), NO_TICKET))

    def _deliver(self, links: Links, arrived_mbps: Values, allocation: Allocation) -> Delivery:
        radio_mbps = self.link_adaptation.table.goodput(links.mode, allocation.prbs)
        if links.flowing_share is not None:
            radio_mbps *= links.flowing_share
        working_share = self.base_stations.state.throughput_share * self.availability.capacity_share
        return self._traffic.deliver(self.ues, arrived_mbps, radio_mbps, working_share[links.cell])

    def _load_base_stations(self, links: Links) -> None:
        """The uplink has no queue or interference of its own. It only loads the vBS."""
        table = self.link_adaptation.table
        uplink_sinr = links.full_power_sinr * 10 ** (self.scenario.cpu.uplink_offset_db / 10)
        uplink_level = np.where(links.has_data, table.level(uplink_sinr), 0)
        level = np.array([links.level, uplink_level])
        load = offered_load(
            len(self.cells),
            cell=links.cell,
            demand_mbps=np.array([self._traffic.offered_mbps(self.ues, links.mode), self.ues.uplink_demand_mbps]),
            level=level,
            carrier_mbps=table.carrier_mbps[links.serving.first_mode + level],
        )
        self.ues.uplink_carried_share = np.where(uplink_level > 0, load.carried_share[UPLINK][links.cell], 0)
        self.base_stations.start_period(load)

    def _allowed_power_w(self) -> Values:
        """(cells,)"""
        by_domain = self.scenario.power.max_w or (np.inf,)
        return np.take(by_domain, self.transport.domain, mode="clip")
