"""The link adaptation stage: each UE's power, its SINR, and the MCS that this allows."""

from typing import NamedTuple

import numpy as np

from e2proto.arrays import Flags, Indexes, Values
from e2sim.radio.cells import Cells
from e2sim.radio.nr import LEVELS, LinkTable
from e2sim.radio.reception import Pairs, Reception
from e2sim.ran.ues import Ues

_NO_SINR = np.array(0, np.float32)


class Serving(NamedTuple):
    """What follows from each UE's cell and power setting alone."""

    pairs: Pairs
    power_w: Values
    """What its cell would radiate if all PRBs were this UE's."""
    power_share: Values
    """Of the cell's full power."""
    first_mode: Indexes
    """That of level 0 on the cell's carrier."""


class Links(NamedTuple):
    """Each UE's link to its serving cell."""

    serving: Serving
    cell: Indexes
    has_data: Flags
    full_power_sinr: Values
    """Linear. Link failure goes by this, so that a low power setting causes none."""
    sinr: Values
    """At its power setting, and 0 while no data can flow."""
    level: Indexes
    mode: Indexes


class LinkAdaptation:
    def __init__(self, cells: Cells, table: LinkTable, max_power_w: Values) -> None:
        self.table = table
        self.max_power_w = max_power_w
        """(cells,): the highest power setting."""
        self._cells = cells
        self._serving: Serving | None = None  # Kept while the table of UEs has this revision.
        self._revision = 0

    def adapt(self, ues: Ues, reception: Reception) -> Links:
        if self._serving is None or self._revision != ues.revision:
            self._serving = self._find_serving(ues)
            self._revision = ues.revision
        serving = self._serving
        has_data = ues.has_data
        full_power_sinr = reception.sinr(serving.pairs)
        sinr = np.where(has_data, full_power_sinr * serving.power_share, _NO_SINR)
        level = self.table.level(sinr)
        return Links(serving, serving.pairs.cell, has_data, full_power_sinr, sinr, level, serving.first_mode + level)

    def _find_serving(self, ues: Ues) -> Serving:
        cell = ues.cell.copy()
        power_w = np.minimum(ues.power_setting_w, self.max_power_w[cell])
        return Serving(
            pairs=Pairs(self._cells, np.arange(len(ues)), cell),
            power_w=power_w,
            power_share=(power_w / self._cells.tx_power_w[cell]).astype(np.float32),
            first_mode=(self._cells.carrier * LEVELS)[cell],
        )
