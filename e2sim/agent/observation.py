"""One step as the network's nodes can know it. What several measurements need is computed once."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from e2proto import NO_CELL
from e2proto.arrays import Flags, Ids, Indexes, Values
from e2proto.leads import Heard
from e2proto.tables import Array
from e2sim.infra.cpu import UPLINK
from e2sim.radio import decibels
from e2sim.radio.nr import CQI_BY_LEVEL, LEVELS
from e2sim.radio.ranking import strongest, strongest_of_each
from e2sim.radio.reception import Pairs, Reception
from e2sim.ran.network import Network
from e2sim.ran.ues import CONNECTED, PHASES
from e2sim.sums import sum_by

NEIGHBOURS = 8
CQI_VALUES = 16

_NAN = np.array(np.nan, np.float32)
_MCS_BY_LEVEL = np.array([np.nan, *range(LEVELS - 1)])
_LEAST_TO_BEAT_DBM = np.where(np.array(PHASES) == CONNECTED, -np.inf, np.inf).astype(np.float32)  # By a UE's phase.


class Ranking(NamedTuple):
    """By the UEs' filtered measurements. NaN is for a neighbour that is not heard."""

    neighbours: Indexes
    """(UEs, NEIGHBOURS), strongest first."""
    neighbour_dbm: Values
    """(UEs, NEIGHBOURS)"""


class Observation:
    """The tables and what each stage gave, but neither the true channel nor where a UE is."""

    def __init__(self, network: Network) -> None:
        self._network = network
        self.step_s = network.step_us / 1e6
        self.ues = network.ues
        self.cells = network.cells
        self.slices = network.slices
        self.availability = network.availability
        self.mobility = network.mobility
        self.transport = network.transport
        self.base_stations = network.base_stations
        self.link_adaptation = network.link_adaptation
        self.handover_rules = network.handover_rules
        self.highest_power_dbm = network.highest_power_dbm
        self.speed_mps = network.latest.signals.speed_mps
        self.links = network.latest.links
        self.allocation = network.latest.allocation
        self.delivery = network.latest.delivery
        self.attached: Flags = network.ues.attached
        self._cell_count = len(network.cells.id)
        self._slice_rows = len(network.slices.min_pct)

    def by_cell(self, values: Array) -> Values:
        """Sums a value of each UE over the cell that serves it, or last did."""
        return sum_by(self.links.cell, values, self._cell_count)

    def by_served_cell(self, values: Array) -> Values:
        """The same, of the attached UEs only."""
        return sum_by(self._served_cell, values, self._cell_count + 1)[:-1]

    def by_slice(self, values: Array) -> Values:
        """Sums a value of each attached UE over its slice in its cell."""
        return sum_by(self._slice_row, values, self._slice_rows + 1)[:-1]

    @cached_property
    def _served_cell(self) -> Indexes:
        """One past the last for a UE that is not attached."""
        return np.where(self.attached, self.links.cell, self._cell_count)

    @cached_property
    def _slice_row(self) -> Indexes:
        """The same."""
        return np.where(self.attached, self.slices.row(self.links.cell, self.ues.slice), self._slice_rows)

    @property
    def serving_ids(self) -> Ids:
        return self._network.serving_ids()

    @cached_property
    def serving_dbm(self) -> Values:
        """NaN with no serving cell."""
        measured_dbm = self._network.latest.signals.measured_dbm
        return np.where(self.attached, measured_dbm.take(self.links.serving.pairs.in_candidates), _NAN)

    @cached_property
    def ranking(self) -> Ranking:
        signals = self._network.latest.signals
        others_dbm = signals.measured_dbm.copy()
        others_dbm.put(self.links.serving.pairs.in_candidates[self.attached], _NAN)
        if len(self.cells.carriers) > 1:
            columns, found_dbm = strongest_of_each(others_dbm, signals.candidates.carrier, NEIGHBOURS)
        else:
            columns, found_dbm = strongest(others_dbm, NEIGHBOURS)
        return Ranking(signals.candidates.cell_at(np.arange(len(columns))[:, None], columns), found_dbm)

    @property
    def neighbour_ids(self) -> Ids:
        """(UEs, NEIGHBOURS)"""
        ids = self.cells.id[self.ranking.neighbours]
        ids[np.isnan(self.ranking.neighbour_dbm)] = NO_CELL
        return ids

    @cached_property
    def sinr_db(self) -> Values:
        """(UEs, 1 + NEIGHBOURS), with the serving cell first."""
        sinr = self._measured.sinr(self._reported_pairs) * self.links.serving.power_share[:, None]
        return np.where(self._is_unheard, _NAN, decibels.to_db(sinr))

    @cached_property
    def rsrq_db(self) -> Values:
        """(UEs, 1 + NEIGHBOURS), with the serving cell first."""
        return np.where(self._is_unheard, _NAN, decibels.to_db(self._measured.rsrq(self._reported_pairs)))

    @cached_property
    def cqi(self) -> Values:
        return np.where(self.links.has_data, CQI_BY_LEVEL[self.links.level], np.nan)

    @property
    def cqi_counts(self) -> Values:
        """(cells, CQI_VALUES)"""
        bins = self.ues.cell * CQI_VALUES + CQI_BY_LEVEL[self.links.level]
        return sum_by(bins, self.links.has_data, len(self.cells) * CQI_VALUES).reshape(-1, CQI_VALUES)

    @cached_property
    def used_prbs(self) -> Values:
        """(cells,)"""
        return self.by_cell(self.allocation.prbs)

    @cached_property
    def users(self) -> Values:
        """(cells,)"""
        return self.by_cell(self.attached)

    @cached_property
    def delay_ms(self) -> Values:
        """One slot, and the age of the oldest data in the queue. NaN with nothing to send, and with no queue."""
        ues = self.ues
        is_busy = self.delivery.arrived_mbps + ues.queue_mbps + self.delivery.goodput_mbps > 0
        slot_ms = self.cells.slot_ms.astype(np.float32)[ues.cell]
        return np.where(is_busy, slot_ms + ues.waited_steps * self._network.scenario.step_ms, np.nan)

    def mean_delay_ms(self, total: Callable[[Array], Values]) -> Values:
        """Of the attached UEs that have data, in the groups that `total` sums over."""
        delay_ms, is_waiting = self._delays
        return mean(total(delay_ms), total(is_waiting))

    @cached_property
    def _delays(self) -> tuple[Values, Flags]:
        is_waiting = self.attached & ~np.isnan(self.delay_ms)
        return np.where(is_waiting, self.delay_ms, 0), is_waiting

    @cached_property
    def mcs(self) -> Values:
        return _MCS_BY_LEVEL[self.links.level]

    def mean_mcs(self, total: Callable[[Array], Values]) -> Values:
        """Over the PRBs that carried data, in the groups that `total` sums over."""
        level = self.links.level
        prbs = self.allocation.prbs * (level > 0)
        return mean(total(prbs * (level - 1)), total(prbs))

    @cached_property
    def buffer_mbit(self) -> Values:
        return self.ues.queue_mbps * self.step_s

    def dropped_pct(self, total: Callable[[Array], Values]) -> Values:
        """Of the data that arrived, in the groups that `total` sums over."""
        return 100 * mean(total(self.delivery.dropped_mbps), total(self.delivery.arrived_mbps))

    @cached_property
    def transport_blocks(self) -> Values:
        """One in each slot in which a UE has PRBs that can carry data."""
        slots = self._network.scenario.step_ms / self.cells.slot_ms[self.ues.cell]
        if self.links.flowing_share is not None:
            slots *= self.links.flowing_share
        return slots * np.logical_and(self.allocation.prbs, self.links.level)

    @cached_property
    def uplink_mbps(self) -> Values:
        carried_mbps = self.ues.uplink_demand_mbps * self.ues.uplink_carried_share * self.delivery.working_share
        return np.where(self.links.level > 0, carried_mbps, 0)

    @cached_property
    def uplink_prb_share(self) -> Values:
        """(cells,)"""
        return np.where(self.availability.on_air, self.base_stations.load.prb_share[UPLINK], 0)

    @cached_property
    def ue_uplink_prb_share(self) -> Values:
        """The uplink has no scheduler, so a cell's use is shared out by its UEs' traffic."""
        per_mbps = mean(self.uplink_prb_share, self.by_cell(self.uplink_mbps))
        return self.uplink_mbps * np.nan_to_num(per_mbps)[self.ues.cell]

    @property
    def delivery_ratio(self) -> Values:
        return self._network.delivery_ratio()

    @cached_property
    def _measured(self) -> Reception:
        signals = self._network.latest.signals
        return Reception(signals.candidates, decibels.received_mw(signals.measured_dbm), self.allocation.activity)

    @cached_property
    def _reported_pairs(self) -> Pairs:
        cells = np.concatenate([self.ues.cell[:, None], self.ranking.neighbours], axis=1)
        return Pairs(self.cells, self._measured.candidates, np.arange(len(self.ues))[:, None], cells)

    @cached_property
    def _is_unheard(self) -> Flags:
        powers_dbm = np.concatenate([self.serving_dbm[:, None], self.ranking.neighbour_dbm], axis=1)
        return np.asarray(np.isnan(powers_dbm))


def heard(network: Network) -> Heard:
    step = network.latest
    serving = step.links.serving.pairs.in_candidates
    others_dbm = step.signals.measured_dbm.copy()
    to_beat_dbm = np.fmax(others_dbm.take(serving), _LEAST_TO_BEAT_DBM[network.ues.phase])
    others_dbm.put(serving, _NAN)
    return Heard(step.ue_ids, to_beat_dbm, step.signals.candidates.ids(len(serving)), others_dbm)


def mean(total: Values, count: Values) -> Values:
    """NaN where the count is 0."""
    return total / np.where(count > 0, count, np.nan)
