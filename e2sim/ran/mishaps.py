"""Handovers that went wrong, by TS 38.300 clause 15.5.2, and ping-pongs. Each counts for a pair of cells."""

from collections import defaultdict
from enum import Enum, auto

import numpy as np

from e2proto.arrays import Flags, Indexes, Values
from e2sim.ran.ues import NEVER, Ues


class Mishap(Enum):
    TOO_LATE = auto()
    """The link failed after a long stay, and the UE came back in another cell. It counts from the one to the other."""
    TOO_EARLY = auto()
    """The link failed in or soon after a handover, and the UE came back in the source. It counts for that handover."""
    WRONG_CELL = auto()
    """The same, but the UE came back in a third cell."""
    PING_PONG = auto()
    """A handover was soon followed by one back. It counts for the first."""


class Mishaps:
    """A failure gets its kind when the UE re-establishes its link, since only that tells where it should have been."""

    def __init__(self, table: Ues, cell_count: int, short_stay_steps: int) -> None:
        self._table = table
        self._cell_count = cell_count
        self._short_stay_steps = short_stay_steps
        self.totals: defaultdict[Mishap, int] = defaultdict(int)
        self._latest: list[tuple[Mishap, Indexes, Indexes]] = []  # Those of this step, each with its two cells.

    def start_step(self) -> None:
        self._latest = []

    def note(self, mishap: Mishap, cells: Indexes, neighbours: Indexes) -> None:
        if len(cells):
            self.totals[mishap] += len(cells)
            self._latest.append((mishap, cells, neighbours))

    def note_command(self, ues: Indexes, now: int) -> None:
        """These UEs are told to go to their targets."""
        table = self._table
        table.commanded_from[ues] = table.cell[ues]
        table.commanded_to[ues] = table.handover_target[ues]
        table.commanded_at[ues] = now

    def note_failure(self, ues: Indexes, now: int, on_air: Flags) -> None:
        """No parameter is to blame where the cell has gone off the air."""
        table = self._table
        is_long_ago = table.commanded_at[ues] < now - self._short_stay_steps
        table.commanded_at[ues[is_long_ago]] = NEVER
        table.has_failure_to_judge[ues] = on_air[table.cell[ues]]

    def note_reestablishment(self, ues: Indexes, cells: Indexes) -> None:
        """Call it before they move to those cells."""
        table = self._table
        is_judged = table.has_failure_to_judge[ues]
        was_commanded = table.commanded_at[ues] != NEVER
        failed_in = table.cell[ues]
        is_late = is_judged & ~was_commanded & (cells != failed_in)
        self.note(Mishap.TOO_LATE, failed_in[is_late], cells[is_late])
        if np.count_nonzero(was_commanded):
            source = table.commanded_from[ues]
            target = table.commanded_to[ues]
            is_early = is_judged & was_commanded & (cells == source)
            is_wrong = is_judged & was_commanded & (cells != source) & (cells != target)
            self.note(Mishap.TOO_EARLY, source[is_early], target[is_early])
            self.note(Mishap.WRONG_CELL, source[is_wrong], target[is_wrong])
        table.has_failure_to_judge[ues] = False
        table.commanded_at[ues] = NEVER

    def count(self, mishap: Mishap) -> Values:
        """(cells, cells): in the latest step, from each cell to each."""
        counts = np.zeros((self._cell_count, self._cell_count), np.float32)
        for kind, cells, neighbours in self._latest:
            if kind is mishap:
                np.add.at(counts, (cells, neighbours), 1)
        return counts
