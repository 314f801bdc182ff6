"""Several steps as one table, since NumPy works on a long column far quicker than on many short ones."""

from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from operator import attrgetter
from typing import Any

import numpy as np

from e2proto.arrays import Counts, Flags, Ids, Indexes, Positions, Values
from e2proto.tables import Array
from e2sim.ran.step import Step
from e2sim.sums import sum_by


class _Joined:
    """A column of a block, which is joined from its steps when it is first read."""

    def __init__(self, path: str) -> None:
        self._of_step = attrgetter(path)

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, block: "Block", owner: type) -> Array:
        values = joined(list(map(self._of_step, block.steps)))
        setattr(block, self._name, values)  # From now on Python finds it there, and does not call this.
        return values


def _column(path: str) -> Any:
    return _Joined(path)


class Block:
    """Each column has the rows of one step after those of the other."""

    # A row for each UE in each step.
    id: Ids = _column("ue_ids")
    position: Positions = _column("signals.position")
    total_mw: Values = _column("reception.total_mw")
    attached: Flags = _column("attached")
    stop_cause: Counts = _column("stop_cause")
    cell: Indexes = _column("links.cell")
    has_data: Flags = _column("links.has_data")
    signal_mw: Values = _column("links.signal_mw")
    sinr: Values = _column("links.sinr")
    mode: Indexes = _column("links.mode")
    power_w: Values = _column("links.serving.power_w")
    power_share: Values = _column("links.serving.power_share")
    requested_prbs: Counts = _column("allocation.requested_prbs")
    prbs: Counts = _column("allocation.prbs")
    wanted_mbps: Values = _column("delivery.wanted_mbps")
    goodput_mbps: Values = _column("delivery.goodput_mbps")
    working_share: Values = _column("delivery.working_share")

    # A row for each cell in each step.
    on_air: Flags = _column("on_air")
    interfering_activity: Values = _column("reception.activity")
    activity: Values = _column("allocation.activity")
    idle_w: Values = _column("power_draw.idle_w")
    load_w: Values = _column("power_draw.load_w")
    cpu_need: Values = _column("cpu.need")
    cpu_quota: Values = _column("cpu.quota")
    cpu_share: Values = _column("cpu.throughput_share")
    host: Indexes = _column("placement.host")
    host_latency_ms: Values = _column("placement.latency_ms")

    def __init__(self, steps: Sequence[Step]) -> None:
        self.steps = steps
        self.cell_count = len(steps[0].on_air)
        self.ue_ids, self.present = _presence(steps)
        """All UEs of the block; and as (steps, UEs), which are in each step. None stands for all in each."""

    @cached_property
    def step(self) -> Indexes:
        """For each row of UEs, counted from the block's first."""
        return np.arange(len(self.steps)).repeat([len(step.ue_ids) for step in self.steps])

    @cached_property
    def cell_row(self) -> Indexes:
        """For each row of UEs, the row of the cell that serves it, or last did."""
        return self.step * self.cell_count + self.cell

    @cached_property
    def flowing_share(self) -> Values | None:
        """For each row of UEs, or None if no interruption was shorter than its step."""
        links = [step.links for step in self.steps]
        if all(each.flowing_share is None for each in links):
            return None
        shares = [np.ones(len(each.cell)) if each.flowing_share is None else each.flowing_share for each in links]
        return np.concatenate(shares)

    @cached_property
    def used_prbs(self) -> Values:
        """For each row of cells."""
        return self.by_cell(self.prbs)

    @cached_property
    def goodput_kbps(self) -> Counts:
        return np.rint(self.goodput_mbps * 1000).astype(np.int64)

    def by_cell(self, values: Array) -> Values:
        """Sums a column of UEs into one of cells."""
        return sum_by(self.cell_row, values, len(self.steps) * self.cell_count)

    def by_step(self, values: Array) -> Array:
        """A column of UEs as (steps, UEs of the block), with 0 where a UE is not present."""
        if self.present is None:
            return values.reshape(len(self.steps), len(self.ue_ids))
        matrix = np.zeros(self.present.shape, values.dtype)
        matrix[self.present] = values
        return matrix

    def cells_by_step(self, values: Array) -> Array:
        """A column of cells as (steps, cells)."""
        return values.reshape(len(self.steps), self.cell_count)


def joined(parts: Sequence[Array]) -> Array:
    """Contiguous arrays or matrices of one type, one under the other. np.concatenate takes five times as long."""
    first = parts[0]
    if len(parts) == 1:
        return first
    values = np.frombuffer(b"".join(parts), first.dtype)  # type: ignore[arg-type]
    return values if first.ndim == 1 else values.reshape(-1, first.shape[1])


def _presence(steps: Sequence[Step]) -> tuple[Ids, Flags | None]:
    changes = [number for number in range(1, len(steps)) if steps[number].ue_ids is not steps[number - 1].ue_ids]
    if not changes:
        return steps[0].ue_ids, None
    starts = [0, *changes]
    ids = np.unique(np.concatenate([steps[number].ue_ids for number in starts]))
    present = np.zeros((len(steps), len(ids)), bool)
    for start, end in pairwise([*starts, len(steps)]):
        present[start:end, ids.searchsorted(steps[start].ue_ids)] = True
    return ids, present
