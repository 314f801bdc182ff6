"""Signal quality, from received powers and the cells' PRB activity."""

import numpy as np

from e2proto.arrays import Indexes, Values
from e2sim.radio.candidates import Candidates
from e2sim.radio.cells import SUBCARRIERS_PER_PRB, Cells

_REFERENCE_SHARE = 2 / SUBCARRIERS_PER_PRB  # Even an idle cell sends reference signals on these subcarriers.
_NO_POWER = np.array(0, np.float32)


class Pairs:
    """UEs with one of their candidates each, in any shape that the two broadcast to."""

    def __init__(self, cells: Cells, candidates: Candidates, ue: Indexes, cell: Indexes) -> None:
        self.cell = cell
        # Places in flattened matrices, which are several times quicker to take from than rows and columns.
        self.in_candidates: Indexes = ue * len(candidates.carrier) + candidates.column_of(ue, cell)
        self.noise_mw: Values = cells.noise_mw[cell]
        self.in_carriers = ue
        if len(cells.carriers) > 1:
            self.in_carriers = ue * len(cells.carriers) + cells.carrier[cell]


class Reception:
    """What UEs receive in one step.

    `received_mw` is (UEs, candidates), and `activity` is the share of its full power that each cell radiates.
    """

    __slots__ = ("activity", "candidates", "received_mw", "total_mw")

    def __init__(self, candidates: Candidates, received_mw: Values, activity: Values) -> None:
        self.candidates = candidates
        self.received_mw = received_mw
        self.activity = activity
        self.total_mw = candidates.total_mw(received_mw, activity)
        """(UEs, carriers): all that the cells radiate."""

    def power_mw(self, ue: Indexes, cell: Indexes) -> Values:
        return self.received_mw[ue, self.candidates.column_of(ue, cell)]

    def sinr(self, pairs: Pairs) -> Values:
        """Linear, at full power: a cell's power over noise plus what the other cells radiate on its carrier."""
        return self.sinr_of(self.received_mw.take(pairs.in_candidates), pairs)

    def sinr_of(self, signal_mw: Values, pairs: Pairs) -> Values:
        """The same, for whoever has the pairs' powers already."""
        others_mw = self.total_mw.take(pairs.in_carriers) - signal_mw * self.activity[pairs.cell]
        return signal_mw / (np.maximum(others_mw, _NO_POWER) + pairs.noise_mw)

    def rsrq(self, pairs: Pairs) -> Values:
        """Linear, by TS 38.215: -10.8 dB for a lone full cell, and -3 dB for a lone idle one."""
        occupied = _REFERENCE_SHARE + (1 - _REFERENCE_SHARE) * self.activity
        total_mw = self.candidates.total_mw(self.received_mw, occupied)
        rssi_mw = SUBCARRIERS_PER_PRB * (total_mw.take(pairs.in_carriers) + pairs.noise_mw)
        return self.received_mw.take(pairs.in_candidates) / rssi_mw
