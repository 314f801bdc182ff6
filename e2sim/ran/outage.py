"""Gives each outage its cause, by asking what would have cured it. docs/outage.md has the rule in words."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from e2proto.arrays import Counts, Flags, Indexes, Values
from e2proto.outage import CONGESTION, COVERAGE, CPU, LATE_HANDOVER
from e2proto.tables import Array
from e2sim.infra.cpu import DOWNLINK
from e2sim.radio.cells import Cells
from e2sim.radio.nr import LEVELS, LinkTable
from e2sim.ran.link_faults import link_faults
from e2sim.ran.step import Step
from e2sim.scenario.settings import Scenario

_CLEAR_LEAD = 2  # 3 dB, the usual hysteresis. A UE that is short of PRBs is on the wrong cell only beyond it.


class Outages(NamedTuple):
    """One row for each UE that is in outage in a step, in the order of the steps."""

    row: Indexes
    """Its place, if the UEs of each step follow those of the step before."""
    step: Indexes
    cell: Indexes
    is_stopped: Flags
    """No data could flow; or, in a long step, it had enough while data flowed."""
    mode: Indexes
    requested_prbs: Counts
    prbs: Counts
    needed_mbps: Values

    def only(self, rows: Indexes) -> "Outages":
        return Outages._make(column[rows] for column in self)


class OutageCauses:
    """It takes the outages of many steps at once, which costs far less than taking each step's."""

    def __init__(self, scenario: Scenario, cells: Cells, table: LinkTable, admissible_prbs: Counts) -> None:
        self._cells = cells
        self._table = table
        self._admissible_prbs = admissible_prbs
        self._has_fixed_prbs = scenario.traffic.model == "prbs"
        self._first_mode: Indexes = cells.grid * LEVELS
        self._best_mode: Indexes = self._first_mode + LEVELS - 1

    def find(self, steps: Sequence[Step], outages: Outages, used_prbs: Values) -> Counts:
        """The code of each one's cause. `used_prbs` is (steps, cells)."""
        causes = np.full(len(outages.row), CONGESTION)
        stopped = np.flatnonzero(outages.is_stopped)
        if len(stopped):
            causes[stopped] = _joined(step.stop_cause for step in steps)[outages.row[stopped]]

        goodput_mbps = self._table.goodput_mbps
        most_prbs = self._most_prbs(outages)
        # No link is to blame for what even the best could not carry.
        best_mbps = goodput_mbps[self._best_mode[outages.cell], most_prbs]
        is_poor = goodput_mbps[outages.mode, most_prbs] < np.minimum(outages.needed_mbps, best_mbps)
        poor = np.flatnonzero(is_poor & ~outages.is_stopped)
        if len(poor):
            causes[poor] = self._of_poor_links(steps, outages.only(poor), used_prbs)
        good = np.flatnonzero(~is_poor & ~outages.is_stopped)
        if len(good):
            causes[good] = self._of_good_links(steps, outages.only(good), used_prbs)
        return causes

    def _most_prbs(self, outages: Outages) -> Counts:
        """What each would get in a cell of its own."""
        if self._has_fixed_prbs:
            return outages.requested_prbs
        return self._cells.prbs[outages.cell]

    def _of_poor_links(self, steps: Sequence[Step], outages: Outages, used_prbs: Values) -> Counts:
        """More PRBs would not have helped these."""
        received_mw = _received_mw(steps, outages)
        causes = self._link_faults(steps, outages, received_mw, self._most_prbs(outages), used_prbs)
        is_on_air = _of_cells((step.on_air for step in steps), outages)
        return np.where(is_on_air, causes, COVERAGE)

    def _of_good_links(self, steps: Sequence[Step], outages: Outages, used_prbs: Values) -> Counts:
        """With the cell to themselves, and all of its CPU, these would have had enough."""
        is_short_of_cpu = self._is_short_of_cpu(steps, outages, used_prbs)
        causes = np.where(is_short_of_cpu, CPU, CONGESTION)
        goodput_mbps = self._table.goodput_mbps
        lacks_prbs = goodput_mbps[outages.mode, outages.prbs] < outages.needed_mbps
        could_do = goodput_mbps[self._best_mode[outages.cell], outages.prbs] >= outages.needed_mbps
        suspects = np.flatnonzero(lacks_prbs & could_do & ~is_short_of_cpu)
        if len(suspects):
            causes[suspects[self._on_wrong_cell(steps, outages.only(suspects), used_prbs)]] = LATE_HANDOVER
        return causes

    def _is_short_of_cpu(self, steps: Sequence[Step], outages: Outages, used_prbs: Values) -> Flags:
        cpu_share = _of_cells((step.cpu.throughput_share for step in steps), outages)
        if cpu_share.min() >= 1:
            return np.zeros(len(cpu_share), bool)
        working_share = _joined(step.delivery.working_share for step in steps)[outages.row]
        capacity_share = np.divide(working_share, cpu_share, out=np.ones_like(cpu_share), where=cpu_share > 0)
        radio_mbps = self._table.goodput_mbps[outages.mode, outages.prbs]
        would_cure = radio_mbps * capacity_share >= outages.needed_mbps
        # A vBS that is short of CPU lets queues grow until they take every PRB. Then the tighter limit is to blame.
        is_full = used_prbs[outages.step, outages.cell] >= self._cells.prbs[outages.cell]
        air_share = _of_cells((step.load.carried_share[DOWNLINK] for step in steps), outages)
        is_tighter = cpu_share < air_share * capacity_share
        return (cpu_share < 1) & (would_cure | (is_tighter & (is_full | (radio_mbps >= outages.needed_mbps))))

    def _on_wrong_cell(self, steps: Sequence[Step], outages: Outages, used_prbs: Values) -> Indexes:
        """Those for which the same PRBs would have been enough in a clearly stronger cell of the same carrier."""
        received_mw = _received_mw(steps, outages)
        serving_mw = received_mw[np.arange(len(received_mw)), outages.cell]
        is_stronger = received_mw > _CLEAR_LEAD * serving_mw[:, None]
        if len(self._cells.carriers) > 1:
            is_same = self._cells.carrier[outages.cell, None] == self._cells.carrier
            is_stronger &= is_same
            received_mw *= is_same
        outshone = np.flatnonzero(is_stronger.any(axis=1))
        if not len(outshone):
            return outshone
        outages = outages.only(outshone)
        causes = self._link_faults(steps, outages, received_mw[outshone], outages.prbs, used_prbs)
        return outshone[causes == LATE_HANDOVER]

    def _link_faults(
        self, steps: Sequence[Step], outages: Outages, received_mw: Values, prbs: Counts, used_prbs: Values
    ) -> Counts:
        """Why each one's link does not carry enough with those PRBs."""
        table = self._table
        power_share = _joined(step.links.serving.power_share for step in steps)[outages.row]
        needed_mbps = np.minimum(outages.needed_mbps, table.goodput_mbps[self._best_mode[outages.cell], prbs])

        def is_enough(sinr: Values, cell: Indexes) -> Flags:
            mode = self._first_mode[cell] + table.level(sinr * power_share)
            return np.asarray(table.goodput_mbps[mode, prbs] >= needed_mbps)

        activity = _joined(step.reception.activity for step in steps).reshape(len(steps), -1)
        causes, targets = link_faults(
            self._cells,
            received_mw=received_mw,
            activity=activity.take(outages.step, axis=0),
            cell=outages.cell,
            is_enough=is_enough,
        )
        if self._has_fixed_prbs:  # A handover cures nothing where the target would have refused it.
            is_refused = used_prbs[outages.step, targets] + outages.requested_prbs > self._admissible_prbs[targets]
            causes[is_refused & (causes == LATE_HANDOVER)] = CONGESTION
        return causes


def _joined(columns: Iterable[Array]) -> Array:
    return np.concatenate(list(columns))


def _of_cells(columns: Iterable[Array], outages: Outages) -> Array:
    """From a (cells,) array for each step, the value of each one's cell."""
    columns = list(columns)
    return _joined(columns)[outages.step * len(columns[0]) + outages.cell]


def _received_mw(steps: Sequence[Step], outages: Outages) -> Values:
    """(outages, cells)"""
    matrices = [step.signals.received_mw for step in steps]
    first_rows = np.cumsum([0, *map(len, matrices)])
    ues = outages.row - first_rows[outages.step]
    bounds = pairwise(outages.row.searchsorted(first_rows).tolist())
    return _joined(matrix.take(ues[start:end], axis=0) for matrix, (start, end) in zip(matrices, bounds, strict=True))
