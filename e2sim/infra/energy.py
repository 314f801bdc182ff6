"""What cells draw, by the EARTH model: N_TRX * (P0 + slope * P_out), with P_out that of one transceiver."""

from typing import NamedTuple

import numpy as np

from e2proto.arrays import Flags, Values
from e2sim.radio.cells import Cell, Cells
from e2sim.scenario.settings import EnergySettings


class PowerDraw(NamedTuple):
    """The line that each cell is on, in its present state."""

    idle_w: Values
    """With no PRB in use."""
    load_w: Values
    """More, with every PRB in use."""

    def at(self, activity: Values) -> Values:
        return self.idle_w + self.load_w * activity


class _Model(NamedTuple):
    transceivers: float
    idle_w: float
    slope: float
    asleep_w: float


# From Auer et al., "How much energy is needed to run a wireless network?" (doi:10.1109/MWC.2011.6056691), table 2.
_SMALL_CELLS = {"micro": _Model(2, 56, 2.6, 39), "pico": _Model(2, 6.8, 4.0, 4.3)}
_SECTORS_OF_A_MACRO_SITE = 3


class EnergyModels:
    """One for each cell."""

    def __init__(self, energy: EnergySettings, cells: Cells) -> None:
        self._cells = cells
        self._columns: Values = np.transpose([_model(energy, cell) for cell in cells.each])

    def power_draw(self, *, asleep: Flags, failed: Flags) -> PowerDraw:
        """A cell that is waking draws as one that is awake, and one that has failed draws nothing."""
        transceivers, awake_w, slope, asleep_w = self._columns
        idle_w = transceivers * np.where(asleep, asleep_w, awake_w)
        load_w = np.where(asleep, 0, slope * self._cells.tx_power_w)
        return PowerDraw(
            idle_w=np.where(failed, 0, idle_w).astype(np.float32), load_w=np.where(failed, 0, load_w).astype(np.float32)
        )


def _model(energy: EnergySettings, cell: Cell) -> _Model:
    if cell.energy_class in _SMALL_CELLS:
        return _SMALL_CELLS[cell.energy_class]
    share = 1 if cell.azimuth_deg is None else 1 / _SECTORS_OF_A_MACRO_SITE
    return _Model(energy.transceivers * share, energy.idle_w, energy.slope, energy.asleep_w)
