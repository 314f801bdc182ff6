"""What cells draw, by the EARTH model: N_TRX * (P0 + slope * P_out), with P_out that of one transceiver."""

from typing import NamedTuple

import numpy as np

from e2proto.arrays import Flags, Values
from e2sim.radio.cells import Cells
from e2sim.scenario.settings import EnergySettings


class PowerDraw(NamedTuple):
    """The line that each cell is on, in its present state."""

    idle_w: Values
    """With no PRB in use."""
    load_w: Values
    """More, with every PRB in use."""

    def at(self, activity: Values) -> Values:
        return self.idle_w + self.load_w * activity


def power_draw(energy: EnergySettings, cells: Cells, *, asleep: Flags, failed: Flags) -> PowerDraw:
    """A cell that is waking draws as one that is awake, and one that has failed draws nothing."""
    idle_w = energy.transceivers * np.where(asleep, energy.asleep_w, energy.idle_w)
    load_w = np.where(asleep, 0, energy.slope * cells.tx_power_w)
    return PowerDraw(
        idle_w=np.where(failed, 0, idle_w).astype(np.float32), load_w=np.where(failed, 0, load_w).astype(np.float32)
    )
