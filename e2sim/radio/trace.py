"""Received powers from a recording."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from e2proto.arrays import Counts, Ids, Indexes, Values
from e2sim.radio.channel import Movement

NOWHERE = complex(np.nan, np.nan)


@dataclass(frozen=True)
class Trace:
    """A sample holds until the next, and a cell with no row in a sample is not heard. Every UE is always present."""

    ue_ids: Ids
    cell_ids: Ids
    times_us: Counts
    """(samples,), from 0."""
    first_row: Indexes
    """(samples + 1,): where each sample starts in the three columns below."""
    ue: NDArray[np.int32]
    """Indexes, at half the usual room: a trace may have ten million rows."""
    cell: NDArray[np.int32]
    power_dbm: Values

    @property
    def end_us(self) -> int:
        """The last sample lasts as long as the usual one."""
        return int(self.times_us[-1] + np.median(np.diff(self.times_us)))

    def count(self, times_us: Counts) -> Counts:
        return np.full(len(times_us), len(self.ue_ids))

    def move(self, times_us: Counts) -> Movement:
        rows = len(times_us) * len(self.ue_ids)
        return Movement(
            ue_ids=[self.ue_ids] * len(times_us), position=np.full(rows, NOWHERE), speed_mps=np.full(rows, np.nan)
        )

    def rsrp_dbm(self, times_us: Counts, movement: Movement) -> Values:
        rsrp_dbm: Values = np.full((len(times_us), len(self.ue_ids), len(self.cell_ids)), np.nan, np.float32)
        for held_dbm, sample in zip(rsrp_dbm, self.times_us.searchsorted(times_us, "right") - 1, strict=True):
            rows = slice(self.first_row[sample], self.first_row[sample + 1])
            held_dbm[self.ue[rows], self.cell[rows]] = self.power_dbm[rows]
        return rsrp_dbm.reshape(-1, len(self.cell_ids))
