"""Signal quality, from received powers and the cells' PRB activity."""

import numpy as np

from e2proto.arrays import Indexes, Values
from e2sim.radio.cells import SUBCARRIERS_PER_PRB, Cells

_REFERENCE_SHARE = 2 / SUBCARRIERS_PER_PRB  # Even an idle cell sends reference signals on these subcarriers.
_NO_POWER = np.array(0, np.float32)


class Pairs:
    """UEs with a cell each, in any shape that the two broadcast to. Whoever asks about the same again can keep it."""

    def __init__(self, cells: Cells, ue: Indexes, cell: Indexes) -> None:
        self.cell = cell
        self.noise_mw: Values = cells.noise_mw[cell]
        # Places in flattened matrices, which are several times quicker to take from than rows and columns.
        self.in_cells: Indexes = ue * len(cells) + cell
        self.in_carriers: Indexes = ue * len(cells.carriers) + cells.carrier[cell]


class Reception:
    """What UEs receive in one step.

    `received_mw` is (UEs, cells), and `activity` is the share of its full power that each cell radiates.
    """

    def __init__(self, cells: Cells, received_mw: Values, activity: Values) -> None:
        self.received_mw = received_mw
        self._cells = cells
        self.activity = activity
        self.total_mw = self._by_carrier(activity)
        """(UEs, carriers): all that the cells radiate."""

    def sinr(self, pairs: Pairs) -> Values:
        """Linear, at full power: a cell's power over noise plus what the other cells radiate on its carrier."""
        signal_mw = self.received_mw.take(pairs.in_cells)
        others_mw = self.total_mw.take(pairs.in_carriers) - signal_mw * self.activity[pairs.cell]
        return signal_mw / (np.maximum(others_mw, _NO_POWER) + pairs.noise_mw)

    def rsrq(self, pairs: Pairs) -> Values:
        """Linear, by TS 38.215: -10.8 dB for a lone full cell, and -3 dB for a lone idle one."""
        occupied = _REFERENCE_SHARE + (1 - _REFERENCE_SHARE) * self.activity
        rssi_mw = SUBCARRIERS_PER_PRB * (self._by_carrier(occupied).take(pairs.in_carriers) + pairs.noise_mw)
        return self.received_mw.take(pairs.in_cells) / rssi_mw

    def _by_carrier(self, share: Values) -> Values:
        """(UEs, carriers): the sum of that share of each cell's power."""
        weights = share[:, None]
        if len(self._cells.carriers) > 1:
            weights = weights * self._cells.is_on_carrier
        total_mw: Values = self.received_mw.dot(weights)
        return total_mw
