"""Gives each outage its cause, by asking what would have cured it. docs/outage.md has the rule in words."""

from typing import NamedTuple, cast

import numpy as np

from e2proto.arrays import Counts, Flags, Indexes, Values
from e2proto.outage import CONGESTION, COVERAGE, CPU, INTERFERENCE, LATE_HANDOVER
from e2proto.tables import Array
from e2sim.infra.cpu import DOWNLINK
from e2sim.radio.candidates import StrongestCells
from e2sim.radio.cells import Cells
from e2sim.radio.nr import LEVELS, LinkTable
from e2sim.ran.block import Block, joined
from e2sim.scenario.settings import Scenario

_CLEAR_LEAD = 2  # 3 dB, the usual hysteresis. A UE that is short of PRBs is on the wrong cell only beyond it.
_SMALL_MATRIX = 4000  # Up to here, copying whole matrices is quicker than taking rows from each.

# What it would take to have a link with a cell, from the most to the least. A UE's cause is that of its best cell.
# Each flag that holds adds one: a loud cell needs quiet in place of more signal, and one with room only a handover.
_MORE_SIGNAL, _QUIET, _ROOM, _HANDOVER = np.arange(4)
_CAUSE_BY_CURE = np.array([COVERAGE, INTERFERENCE, CONGESTION, LATE_HANDOVER])


class Outages(NamedTuple):
    """One row for each UE that is in outage in a step of a block, in the block's order."""

    row: Indexes
    """In the block."""
    share: Flags | Values
    """Of the step. It is under 1 where a short interruption took a part of a long step."""
    cause: Counts
    """1 + its index in OUTAGE_CAUSES."""


class _SuspectLinks(NamedTuple):
    """The outages that a better link might have cured."""

    row: Indexes
    cell: Indexes
    is_poor: Flags
    """Not even a cell of its own would have been enough. Otherwise it is short of PRBs."""
    prbs: Counts
    """With which a better link would have to do."""
    needed_mbps: Values


class OutageCauses:
    """It takes the outages of many steps at once, which costs far less than taking each step's."""

    def __init__(self, scenario: Scenario, cells: Cells, table: LinkTable, admissible_prbs: Counts) -> None:
        self._cells = cells
        self._table = table
        self._admissible_prbs = admissible_prbs
        self._outage_mbps = scenario.traffic.outage_mbps
        self._has_fixed_prbs = scenario.traffic.model == "prbs"
        self._first_mode: Indexes = cells.grid * LEVELS
        self._best_mode: Indexes = self._first_mode + LEVELS - 1

    def find(self, block: Block) -> Outages:
        needed_mbps = self._needed_mbps(block)
        if block.flowing_share is None:
            is_too_slow = block.goodput_mbps < needed_mbps
            share = is_too_slow
        else:
            is_too_slow = block.goodput_mbps / block.flowing_share < needed_mbps
            share = np.where(is_too_slow, 1, np.where(block.wanted_mbps != 0, 1 - block.flowing_share, 0))
        rows = share.nonzero()[0]
        # Where no data could flow, or a UE had enough while it did, the cause is what stopped the data.
        causes = block.stop_cause[rows]
        slow = (block.has_data[rows] & is_too_slow[rows]).nonzero()[0]
        if len(slow):
            causes[slow] = self._of_slow_ues(block, rows[slow], needed_mbps[rows[slow]])
        return Outages(rows, share[rows], causes)

    def by_row(self, block: Block) -> Counts:
        """For each row of UEs: its cause, or 0 if it had enough over the whole step."""
        outages = self.find(block)
        causes = np.zeros(len(block.cell), np.int64)
        causes[outages.row] = outages.cause
        return causes * (block.goodput_mbps < self._needed_mbps(block))

    def _needed_mbps(self, block: Block) -> Values:
        """The least goodput that is no outage."""
        return np.fmin(block.wanted_mbps, self._outage_mbps)

    def _of_slow_ues(self, block: Block, rows: Indexes, needed_mbps: Values) -> Counts:
        table = self._table
        cell = block.cell[rows]
        mode = block.mode[rows]
        prbs = block.prbs[rows]
        best_mode = self._best_mode[cell]
        # What each would get in a cell of its own.
        most_prbs = block.requested_prbs[rows] if self._has_fixed_prbs else self._cells.prbs[cell]
        # No link is to blame for what even the best could not carry.
        reachable_mbps = np.minimum(needed_mbps, table.goodput(best_mode, most_prbs))
        is_poor = table.goodput(mode, most_prbs) < reachable_mbps
        radio_mbps = table.goodput(mode, prbs)
        is_short_of_cpu = self._is_short_of_cpu(block, rows, radio_mbps, needed_mbps)
        causes = np.where(is_short_of_cpu, CPU, CONGESTION)

        # A UE that is short of PRBs may be so only because a poor cell makes it need many.
        would_do_elsewhere = (radio_mbps < needed_mbps) & (table.goodput(best_mode, prbs) >= needed_mbps)
        suspects = (is_poor | (would_do_elsewhere & ~is_short_of_cpu)).nonzero()[0]
        if len(suspects):
            links = _SuspectLinks(
                row=rows[suspects],
                cell=cell[suspects],
                is_poor=is_poor[suspects],
                prbs=np.where(is_poor, most_prbs, prbs)[suspects],
                needed_mbps=reachable_mbps[suspects],
            )
            causes[suspects] = self._of_links(block, links)
        return causes

    def _is_short_of_cpu(self, block: Block, rows: Indexes, radio_mbps: Values, needed_mbps: Values) -> Flags:
        if block.cpu_share.min() >= 1:
            return np.zeros(len(rows), bool)
        cell_row = block.cell_row[rows]
        cpu_share = block.cpu_share[cell_row]
        working_share = block.working_share[rows]
        capacity_share = np.divide(working_share, cpu_share, out=np.ones_like(cpu_share), where=cpu_share > 0)
        would_cure = radio_mbps * capacity_share >= needed_mbps
        # A vBS that is short of CPU lets queues grow until they take every PRB. Then the tighter limit is to blame.
        is_full = (block.cells_by_step(block.used_prbs) >= self._cells.prbs).take(cell_row)
        air_share = joined([load.carried_share[DOWNLINK] for load in block.loads])[cell_row]
        is_tighter = cpu_share < air_share * capacity_share
        is_to_blame = would_cure | (is_tighter & (is_full | (radio_mbps >= needed_mbps)))
        return np.asarray(is_to_blame & (cpu_share < 1))

    def _of_links(self, block: Block, links: _SuspectLinks) -> Counts:
        """Tries each carrier's strongest cell in place of the UE's own: as things are, and with no interference."""
        cells = self._cells
        received_mw = _rows_of(block.received_mw, links.row)  # (links, candidates)
        column_carrier = block.candidates[0].carrier
        row_starts = np.arange(len(links.row)) * len(column_carrier)
        to_beat_mw = block.signal_mw[links.row] * np.where(links.is_poor, 1, _CLEAR_LEAD)

        def would_do(rows: Indexes, cell: Indexes, sinr: Values) -> Flags:
            mode = self._first_mode[cell] + self._table.level(sinr * block.power_share[links.row[rows]])
            return np.asarray(self._table.goodput(mode, links.prbs[rows]) >= links.needed_mbps[rows])

        is_late = np.zeros(len(links.row), bool)
        is_drowned = np.zeros(len(links.row), bool)
        is_refused = np.zeros(len(links.row), bool)
        for carrier in range(len(cells.carriers)):
            heard_mw = received_mw if len(cells.carriers) == 1 else received_mw * (column_carrier == carrier)
            column = heard_mw.argmax(axis=1)
            best_mw = heard_mw.take(row_starts + column)
            noise_mw = cells.carriers[carrier].noise_mw

            # RSRPs on different carriers do not compare, and to change band for want of PRBs is to balance load.
            is_better = np.where(cells.carrier[links.cell] == carrier, best_mw > to_beat_mw, links.is_poor)
            rows = is_better.nonzero()[0]
            in_block = links.row[rows]
            best = _cells_at(block, in_block, column[rows])
            cell_row = block.step[in_block] * block.cell_count + best
            others_mw = block.total_mw[in_block, carrier] - best_mw[rows] * block.interfering_activity[cell_row]
            would_cure = would_do(rows, best, best_mw[rows] / (np.maximum(others_mw, 0) + noise_mw))
            if self._has_fixed_prbs:
                has_room = block.used_prbs[cell_row] + links.prbs[rows] <= self._admissible_prbs[best]
                is_refused[rows[would_cure & ~has_room]] = True
                would_cure &= has_room
            is_late[rows[would_cure]] = True

            rows = (links.is_poor & ~is_late).nonzero()[0]
            best = _cells_at(block, links.row[rows], column[rows])
            is_drowned[rows[would_do(rows, best, best_mw[rows] / noise_mw)]] = True

        causes = np.where(is_drowned, INTERFERENCE, COVERAGE)
        causes[is_refused | ~links.is_poor] = CONGESTION
        causes[is_late] = LATE_HANDOVER
        causes[~block.on_air[block.cell_row[links.row]]] = COVERAGE
        return causes


def why_no_link(*, is_on_air: Flags, is_loud: Flags, is_clear: Flags, has_room: Flags) -> Counts:
    """The cause for UEs whose link has failed, or that have found no cell to come back to.

    `is_on_air` is of each one's last cell. The others are (UEs, cells): whether that cell would hold a link with no
    interference, whether it would as things are, and whether it would admit the UE.
    """
    cures = np.where(is_clear, _ROOM + has_room, _MORE_SIGNAL + is_loud)
    return np.where(is_on_air, _CAUSE_BY_CURE[cures.max(axis=1)], COVERAGE)


def _cells_at(block: Block, rows: Indexes, columns: Indexes) -> Indexes:
    if not isinstance(block.candidates[0], StrongestCells):
        return columns
    matrices = [cast(StrongestCells, each).cell for each in block.candidates]
    return _rows_of(matrices, rows)[np.arange(len(rows)), columns]


def _rows_of(matrices: list[Array], rows: Indexes) -> Array:
    """Those rows, in rising order, of the matrices one under the other."""
    if matrices[0].size <= _SMALL_MATRIX:
        return joined(matrices).take(rows, axis=0)
    taken = np.empty((len(rows), matrices[0].shape[1]), matrices[0].dtype)
    first_row = 0
    for matrix in matrices:
        start, end = rows.searchsorted([first_row, first_row + len(matrix)])
        # With the default mode, NumPy writes to a buffer first.
        matrix.take(rows[start:end] - first_row, axis=0, out=taken[start:end], mode="clip")
        first_row += len(matrix)
    return taken
