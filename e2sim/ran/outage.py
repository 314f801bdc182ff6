"""Gives each outage its cause, by asking what would have cured it. docs/outage.md has the rule in words."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from e2proto.arrays import Counts, Flags, Indexes, Values
from e2proto.outage import CONGESTION, COVERAGE, CPU, INTERFERENCE, LATE_HANDOVER
from e2proto.tables import Array
from e2sim.infra.cpu import DOWNLINK
from e2sim.radio.cells import Cells
from e2sim.radio.nr import LEVELS, LinkTable
from e2sim.ran.step import Step
from e2sim.scenario.settings import Scenario

_CLEAR_LEAD = 2  # 3 dB, the usual hysteresis. A UE that is short of PRBs is on the wrong cell only beyond it.
_FEW_CELLS = 16  # Up to here, copying whole matrices is quicker than taking rows from each.

# What it would take to have a link with a cell, from the most to the least. A UE's cause is that of its best cell.
_MORE_SIGNAL, _QUIET, _ROOM, _HANDOVER = range(4)
_CAUSE_BY_CURE = np.array([COVERAGE, INTERFERENCE, CONGESTION, LATE_HANDOVER])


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


class _SuspectLinks(NamedTuple):
    """The outages that a better link might have cured."""

    row: Indexes
    step: Indexes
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
        self._has_fixed_prbs = scenario.traffic.model == "prbs"
        self._first_mode: Indexes = cells.grid * LEVELS
        self._best_mode: Indexes = self._first_mode + LEVELS - 1

    def find(self, steps: Sequence[Step], outages: Outages, used_prbs: Values) -> Counts:
        """The code of each one's cause. `used_prbs` is (steps, cells)."""
        table = self._table
        needed_mbps = outages.needed_mbps
        best_mode = self._best_mode[outages.cell]
        # What each would get in a cell of its own.
        most_prbs = outages.requested_prbs if self._has_fixed_prbs else self._cells.prbs[outages.cell]
        # No link is to blame for what even the best could not carry.
        reachable_mbps = np.minimum(needed_mbps, table.goodput(best_mode, most_prbs))
        is_poor = table.goodput(outages.mode, most_prbs) < reachable_mbps
        radio_mbps = table.goodput(outages.mode, outages.prbs)
        is_short_of_cpu = self._is_short_of_cpu(steps, outages, radio_mbps, used_prbs)
        causes = np.where(is_short_of_cpu, CPU, CONGESTION)

        # A UE that is short of PRBs may be so only because a poor cell makes it need many.
        would_do_elsewhere = (radio_mbps < needed_mbps) & (table.goodput(best_mode, outages.prbs) >= needed_mbps)
        is_suspect = (is_poor | (would_do_elsewhere & ~is_short_of_cpu)) & ~outages.is_stopped
        suspects = np.flatnonzero(is_suspect)
        if len(suspects):
            links = _SuspectLinks(
                row=outages.row[suspects],
                step=outages.step[suspects],
                cell=outages.cell[suspects],
                is_poor=is_poor[suspects],
                prbs=np.where(is_poor, most_prbs, outages.prbs)[suspects],
                needed_mbps=reachable_mbps[suspects],
            )
            causes[suspects] = self._of_links(steps, links, used_prbs)

        stopped = np.flatnonzero(outages.is_stopped)
        if len(stopped):
            causes[stopped] = _joined([step.stop_cause for step in steps])[outages.row[stopped]]
        return causes

    def _is_short_of_cpu(self, steps: Sequence[Step], outages: Outages, radio_mbps: Values, used_prbs: Values) -> Flags:
        cpu_shares = _joined([step.cpu.throughput_share for step in steps])
        if cpu_shares.min() >= 1:
            return np.zeros(len(radio_mbps), bool)
        place = outages.step * len(self._cells) + outages.cell
        cpu_share = cpu_shares[place]
        working_share = _joined([step.delivery.working_share for step in steps])[outages.row]
        capacity_share = np.divide(working_share, cpu_share, out=np.ones_like(cpu_share), where=cpu_share > 0)
        would_cure = radio_mbps * capacity_share >= outages.needed_mbps
        # A vBS that is short of CPU lets queues grow until they take every PRB. Then the tighter limit is to blame.
        is_full = (used_prbs >= self._cells.prbs).take(place)
        air_share = _joined([step.load.carried_share[DOWNLINK] for step in steps])[place]
        is_tighter = cpu_share < air_share * capacity_share
        is_to_blame = would_cure | (is_tighter & (is_full | (radio_mbps >= outages.needed_mbps)))
        return np.asarray(is_to_blame & (cpu_share < 1))

    def _of_links(self, steps: Sequence[Step], links: _SuspectLinks, used_prbs: Values) -> Counts:
        """Tries each carrier's strongest cell in place of the UE's own: as things are, and with no interference."""
        cells = self._cells
        power_share = _joined([step.links.serving.power_share for step in steps])[links.row]
        total_mw = _joined([step.reception.total_mw for step in steps]).take(links.row, axis=0)  # (links, carriers)
        activity = _joined([step.reception.activity for step in steps])
        received_mw = _rows_of([step.signals.received_mw for step in steps], links.row)  # (links, cells)
        row_starts = np.arange(len(links.row)) * len(cells)
        step_starts = links.step * len(cells)
        to_beat_mw = received_mw.take(row_starts + links.cell) * np.where(links.is_poor, 1, _CLEAR_LEAD)

        def would_do(rows: Indexes, cell: Indexes, sinr: Values) -> Indexes:
            mode = self._first_mode[cell] + self._table.level(sinr * power_share[rows])
            return rows[self._table.goodput(mode, links.prbs[rows]) >= links.needed_mbps[rows]]

        is_late = np.zeros(len(links.row), bool)
        is_drowned = np.zeros(len(links.row), bool)
        is_refused = np.zeros(len(links.row), bool)
        for carrier in range(len(cells.carriers)):
            heard_mw = received_mw if len(cells.carriers) == 1 else received_mw * cells.is_on_carrier[:, carrier]
            best = heard_mw.argmax(axis=1)
            best_mw = heard_mw.take(row_starts + best)
            noise_mw = cells.carriers[carrier].noise_mw

            # RSRPs on different carriers do not compare, and to change band for want of PRBs is to balance load.
            is_better = np.where(cells.carrier[links.cell] == carrier, best_mw > to_beat_mw, links.is_poor)
            rows = np.flatnonzero(is_better)
            others_mw = total_mw[rows, carrier] - best_mw[rows] * activity[step_starts[rows] + best[rows]]
            late = would_do(rows, best[rows], best_mw[rows] / (np.maximum(others_mw, 0) + noise_mw))
            if self._has_fixed_prbs:
                has_room = (
                    used_prbs[links.step[late], best[late]] + links.prbs[late] <= self._admissible_prbs[best[late]]
                )
                is_refused[late[~has_room]] = True
                late = late[has_room]
            is_late[late] = True

            rows = np.flatnonzero(links.is_poor & ~is_late)
            is_drowned[would_do(rows, best[rows], best_mw[rows] / noise_mw)] = True

        causes = np.where(is_drowned, INTERFERENCE, COVERAGE)
        causes[is_refused | ~links.is_poor] = CONGESTION
        causes[is_late] = LATE_HANDOVER
        causes[~_joined([step.on_air for step in steps])[step_starts + links.cell]] = COVERAGE
        return causes


def why_no_link(*, is_on_air: Flags, is_loud: Flags, is_clear: Flags, has_room: Flags) -> Counts:
    """The cause for UEs whose link has failed, or that have found no cell to come back to.

    `is_on_air` is of each one's last cell. The others are (UEs, cells): whether that cell would hold a link with no
    interference, whether it would as things are, and whether it would admit the UE.
    """
    cures = np.where(is_clear, np.where(has_room, _HANDOVER, _ROOM), np.where(is_loud, _QUIET, _MORE_SIGNAL))
    return np.where(is_on_air, _CAUSE_BY_CURE[cures.max(axis=1)], COVERAGE)


def _joined(columns: list[Array]) -> Array:
    return columns[0] if len(columns) == 1 else np.concatenate(columns)


def _rows_of(matrices: list[Values], rows: Indexes) -> Values:
    """Those rows, in rising order, of the matrices one under the other."""
    if matrices[0].shape[1] <= _FEW_CELLS:
        return _joined(matrices).take(rows, axis=0)
    taken = np.empty((len(rows), matrices[0].shape[1]), matrices[0].dtype)
    first_row = 0
    for matrix in matrices:
        start, end = rows.searchsorted([first_row, first_row + len(matrix)])
        # With the default mode, NumPy writes to a buffer first.
        matrix.take(rows[start:end] - first_row, axis=0, out=taken[start:end], mode="clip")
        first_row += len(matrix)
    return taken
