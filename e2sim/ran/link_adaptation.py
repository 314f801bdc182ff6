"""The link adaptation stage: each UE's power, its SINR, and the MCS that this allows."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from e2proto.arrays import Flags, Indexes, Values
from e2sim.radio.candidates import Candidates
from e2sim.radio.cells import Cells
from e2sim.radio.nr import LEVELS, LinkTable
from e2sim.radio.reception import Pairs, Reception
from e2sim.ran.ues import Ues


class Serving(NamedTuple):
    """What follows from each UE's cell and power setting alone."""

    pairs: Pairs
    power_w: Values
    """What its cell would radiate if all PRBs were this UE's."""
    power_share: Values
    """Of the cell's full power."""
    first_mode: Indexes
    """That of level 0 on the cell's grid."""


@dataclass(slots=True)
class Links:
    """Each UE's link to its serving cell."""

    serving: Serving
    cell: Indexes
    has_data: Flags
    flowing_share: Values | None
    """Of a long step, the part that no short interruption takes. None stands for all of it."""
    signal_mw: Values
    """What it receives from that cell."""
    full_power_sinr: Values
    """Linear. Link failure goes by this, so that a low power setting causes none."""
    sinr: Values
    """At its power setting, and 0 while no data can flow."""
    level: Indexes
    mode: Indexes


class LinkAdaptation:
    def __init__(self, cells: Cells, table: LinkTable, allowed_w: Values) -> None:
        """`allowed_w` is (cells,): the highest power setting that each one's domain allows."""
        self.table = table
        self._allowed_w = allowed_w
        self._cells = cells
        self._serving: Serving | None = None  # Kept while the tables of UEs and cells have these revisions,
        self._revisions = (0, 0)
        self._candidates: Candidates | None = None  # and the UEs these candidates.

    @property
    def max_power_w(self) -> Values:
        """(cells,): the highest power setting."""
        return np.minimum(self._allowed_w, self._cells.tx_power_w)

    def adapt(self, ues: Ues, reception: Reception, flowing_share: Values | None = None) -> Links:
        revisions = (ues.revision, self._cells.revision)
        if self._serving is None or self._revisions != revisions or self._candidates is not reception.candidates:
            self._serving = self._find_serving(ues, reception.candidates)
            self._candidates = reception.candidates
            self._revisions = revisions
        serving = self._serving
        has_data = ues.has_data
        signal_mw = reception.received_mw.take(serving.pairs.in_candidates)
        full_power_sinr = reception.sinr_of(signal_mw, serving.pairs)
        sinr = full_power_sinr * serving.power_share * has_data
        level = self.table.level(sinr)
        mode = serving.first_mode + level
        cell = serving.pairs.cell
        return Links(serving, cell, has_data, flowing_share, signal_mw, full_power_sinr, sinr, level, mode)

    def _find_serving(self, ues: Ues, candidates: Candidates) -> Serving:
        cell = ues.cell.copy()
        power_w = np.minimum(ues.power_setting_w, self.max_power_w[cell])
        return Serving(
            pairs=Pairs(self._cells, candidates, np.arange(len(ues)), cell),
            power_w=power_w,
            power_share=(power_w / self._cells.tx_power_w[cell]).astype(np.float32),
            first_mode=(self._cells.grid * LEVELS)[cell],
        )
