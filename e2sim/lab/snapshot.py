"""The true state of a step, kept until a block of steps is scored in one go."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from e2proto.arrays import Counts, Flags, Ids, Indexes, Positions, Values
from e2proto.tables import Array
from e2sim.ran.network import Network
from e2sim.ran.step import Step
from e2sim.sums import sum_by


class UeState(NamedTuple):
    position: Positions
    cell: Indexes
    attached: Flags
    has_data: Flags
    sinr: Values
    power_w: Values
    requested_prbs: Counts
    prbs: Counts
    wanted_mbps: Values
    goodput_mbps: Values


class CellState(NamedTuple):
    activity: Values
    idle_w: Values
    load_w: Values
    cpu_need: Values
    cpu_quota: Values
    host: Indexes
    host_latency_ms: Values


class Snapshot(NamedTuple):
    """None of it changes afterwards."""

    ue_ids: Ids
    ues: UeState
    cells: CellState
    controllers: int
    step: Step


def snapshot(network: Network) -> Snapshot:
    step = network.latest
    links = step.links
    cpu = network.base_stations.state
    placement = network.transport.placement
    power_draw = network.availability.power_draw
    ues = UeState(
        position=step.signals.position,
        cell=links.cell,
        attached=network.ues.attached,
        has_data=links.has_data,
        sinr=links.sinr,
        power_w=links.serving.power_w,
        requested_prbs=step.allocation.requested_prbs,
        prbs=step.allocation.prbs,
        wanted_mbps=step.delivery.wanted_mbps,
        goodput_mbps=step.delivery.goodput_mbps,
    )
    cells = CellState(
        activity=step.allocation.activity,
        idle_w=power_draw.idle_w,
        load_w=power_draw.load_w,
        cpu_need=cpu.need,
        cpu_quota=cpu.quota,
        host=placement.host,
        host_latency_ms=placement.latency_ms,
    )
    return Snapshot(network.ues.id, ues, cells, placement.controllers, step)


class Block:
    """Several steps. `ues` has the rows of one after those of the other, and `cells` is (steps, cells)."""

    def __init__(self, steps: Sequence[Snapshot]) -> None:
        self.steps = [snapshot.step for snapshot in steps]
        self.ue_ids, self.present = _presence(steps)
        """All UEs of the block; and as (steps, UEs), which are in each step."""
        self.ues = UeState._make(map(np.concatenate, zip(*(step.ues for step in steps), strict=True)))
        cell_columns = zip(*(step.cells for step in steps), strict=True)
        self.cells = CellState._make(np.concatenate(column).reshape(len(steps), -1) for column in cell_columns)
        self.controllers = sum(step.controllers for step in steps)
        ue_counts = [len(step.ue_ids) for step in steps]
        self.flowing_share = _flowing_share(self.steps)
        """For each row of `ues`, or None if no interruption was shorter than its step."""
        cell_count = self.cells.host.shape[1]
        self.step: Indexes = np.repeat(np.arange(len(steps)), ue_counts)
        """For each row of `ues`, counted from the block's first."""
        self._step_offset: Indexes = self.step * cell_count
        self._flat_cell: Indexes = self._step_offset + self.ues.cell

    @property
    def controller(self) -> Indexes:
        """For each row of `ues`, a number that it shares with the UEs under the same controller in the same step."""
        return self._step_offset + self.cells.host.take(self._flat_cell)

    def by_cell(self, values: Array) -> Values:
        """(steps, cells): sums a value of each UE over the cell that serves it, or last did."""
        return sum_by(self._flat_cell, values, self.cells.host.size).reshape(self.cells.host.shape)

    def by_step(self, values: Array) -> Array:
        """A column of `ues` as (steps, UEs of the block), with 0 where a UE is not present."""
        if len(values) == self.present.size:
            return values.reshape(self.present.shape)
        matrix = np.zeros(self.present.shape, values.dtype)
        matrix[self.present] = values
        return matrix


def _flowing_share(steps: Sequence[Step]) -> Values | None:
    links = [step.links for step in steps]
    if all(each.flowing_share is None for each in links):
        return None
    shares = [np.ones(len(each.cell)) if each.flowing_share is None else each.flowing_share for each in links]
    return np.concatenate(shares)


def _presence(steps: Sequence[Snapshot]) -> tuple[Ids, Flags]:
    # The table gets a new array of ids just when UEs come or go.
    changes = [number for number, step in enumerate(steps) if not number or step.ue_ids is not steps[number - 1].ue_ids]
    ids = steps[0].ue_ids
    if len(changes) == 1:
        return ids, np.ones((len(steps), len(ids)), bool)
    ids = np.unique(np.concatenate([steps[number].ue_ids for number in changes]))
    present = np.zeros((len(steps), len(ids)), bool)
    for start, end in pairwise([*changes, len(steps)]):
        present[start:end, ids.searchsorted(steps[start].ue_ids)] = True
    return ids, present
