"""Several steps as one table, since NumPy works on a long column far quicker than on many short ones."""

from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import pairwise
from operator import attrgetter, itemgetter
from typing import Any

import numpy as np

from e2proto.arrays import Counts, Flags, Ids, Indexes, Positions, Values
from e2proto.tables import Array
from e2sim.infra.cpu import Load
from e2sim.radio.candidates import Candidates
from e2sim.ran.step import Step
from e2sim.sums import sum_by

Snapshot = tuple[Any, ...]
"""What a block needs of one step. It is flat, because the garbage collector is slow over a step's many objects."""

_PATHS: list[str] = []  # Of a snapshot's items, from a step.


class _Item:
    """Reads as that item of each of a block's steps."""

    def __init__(self, path: str) -> None:
        self._of_snapshot = itemgetter(len(_PATHS))
        _PATHS.append(path)

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, block: "Block", owner: type) -> Any:
        value = self._gather(list(map(self._of_snapshot, block.snapshots)))
        setattr(block, self._name, value)  # From now on Python finds it there, and does not call this.
        return value

    def _gather(self, items: list[Any]) -> Any:
        return items


class _Column(_Item):
    def _gather(self, items: list[Any]) -> Any:
        return joined(items)


def _each(path: str) -> Any:
    return _Item(path)


def _column(path: str) -> Any:
    return _Column(path)


class Block:
    """Each column has the rows of one step after those of the other."""

    # An item for each step.
    numbers: list[int] = _each("number")
    ids: list[Ids] = _each("ue_ids")
    received_mw: list[Values] = _each("signals.received_mw")
    candidates: list[Candidates] = _each("signals.candidates")
    flowing_shares: list[Values | None] = _each("links.flowing_share")
    loads: list[Load] = _each("load")
    controllers: list[int] = _each("placement.controllers")

    # A row for each UE in each step.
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

    def __init__(self, snapshots: Sequence[Snapshot], cell_count: int) -> None:
        self.snapshots = snapshots
        self.step_count = len(snapshots)
        self.cell_count = cell_count
        self.ue_ids, self.present = _presence(self.ids)
        """All UEs of the block; and as (steps, UEs), which are in each step. None stands for all in each."""

    @property
    def id(self) -> Ids:
        """For each row of UEs."""
        return joined(self.ids)

    @cached_property
    def ue_counts(self) -> Counts:
        """(steps,)"""
        return np.array(list(map(len, self.ids)))

    @cached_property
    def step(self) -> Indexes:
        """For each row of UEs, counted from the block's first."""
        return np.arange(self.step_count).repeat(self.ue_counts)

    @cached_property
    def cell_row(self) -> Indexes:
        """For each row of UEs, the row of the cell that serves it, or last did."""
        return self.step * self.cell_count + self.cell

    @cached_property
    def flowing_share(self) -> Values | None:
        """For each row of UEs, or None if no interruption was shorter than its step."""
        if all(share is None for share in self.flowing_shares):
            return None
        shares = zip(self.flowing_shares, self.ids, strict=True)
        return np.concatenate([np.ones(len(ids)) if share is None else share for share, ids in shares])

    @cached_property
    def used_prbs(self) -> Values:
        """For each row of cells."""
        return self.by_cell(self.prbs)

    @cached_property
    def goodput_kbps(self) -> Counts:
        return np.rint(self.goodput_mbps * 1000).astype(np.int64)

    def by_cell(self, values: Array) -> Values:
        """Sums a column of UEs into one of cells."""
        return sum_by(self.cell_row, values, self.step_count * self.cell_count)

    def by_step(self, values: Array) -> Array:
        """A column of UEs as (steps, UEs of the block), with 0 where a UE is not present."""
        if self.present is None:
            return values.reshape(self.step_count, len(self.ue_ids))
        matrix = np.zeros(self.present.shape, values.dtype)
        matrix[self.present] = values
        return matrix

    def cells_by_step(self, values: Array) -> Array:
        """A column of cells as (steps, cells)."""
        return values.reshape(self.step_count, self.cell_count)


snapshot: Callable[[Step], Snapshot] = attrgetter(*_PATHS)


def joined(parts: Sequence[Array]) -> Array:
    """Contiguous arrays or matrices of one type, one under the other. np.concatenate takes five times as long."""
    first = parts[0]
    if len(parts) == 1:
        return first
    values = np.frombuffer(b"".join(parts), first.dtype)  # type: ignore[arg-type]
    return values if first.ndim == 1 else values.reshape(-1, first.shape[1])


def _presence(ids_by_step: Sequence[Ids]) -> tuple[Ids, Flags | None]:
    changes = [number for number, (before, ids) in enumerate(pairwise(ids_by_step), 1) if ids is not before]
    if not changes:
        return ids_by_step[0], None
    starts = [0, *changes]
    ids = np.unique(np.concatenate([ids_by_step[number] for number in starts]))
    present = np.zeros((len(ids_by_step), len(ids)), bool)
    for start, end in pairwise([*starts, len(ids_by_step)]):
        present[start:end, ids.searchsorted(ids_by_step[start])] = True
    return ids, present
