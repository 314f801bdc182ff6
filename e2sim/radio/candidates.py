"""A UE's *candidates* are the cells that it has a power of. They are the columns of the channel's matrices."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol, Self

import numpy as np

from e2proto.arrays import Flags, Ids, Indexes, Values
from e2proto.tables import Array
from e2sim.radio.cells import Cells


class Candidates(Protocol):
    """UEs go by their rows. It never changes."""

    @property
    def carrier(self) -> Indexes:
        """(columns,)"""

    def ids(self, ue_count: int) -> Ids:
        """(UEs, columns): the cells' ids."""

    def cells_of(self, ues: Indexes) -> Indexes:
        """(those UEs, columns), or a shape that broadcasts to it."""

    def cell_at(self, ue: Indexes, column: Indexes) -> Indexes: ...

    def column_of(self, ue: Indexes, cell: Indexes) -> Indexes:
        """The cell must be one of the UE's candidates."""

    def of_pairs(self, matrix: Array, cell: Indexes) -> Array:
        """From (cells, cells), what each UE's `cell` has for each of its candidates."""

    def of_each(self, values: Array) -> Array:
        """From (cells,), the value of each UE's candidates, in a shape that broadcasts to (UEs, columns)."""

    def total_mw(self, received_mw: Values, share: Values) -> Values:
        """(UEs, carriers): the sum of that share of each cell's power, whether it is a candidate or not."""

    def only_from(self, cells: Flags) -> Self:
        """The other cells send nothing."""

    def stacked(self, parts: Sequence[Self]) -> Self:
        """Those of several groups of UEs, this one among them, one under the other."""


class EveryCell:
    """The exact model: each UE has every cell, in the cells' order."""

    def __init__(self, cells: Cells) -> None:
        self._cells = cells
        self._every_cell = np.arange(len(cells))
        self._has_carriers = len(cells.carriers) > 1
        self._ids: Ids = np.empty((0, len(cells)), np.int64)
        self.carrier = cells.carrier

    def ids(self, ue_count: int) -> Ids:
        if len(self._ids) != ue_count:
            self._ids = np.tile(self._cells.id, (ue_count, 1))
        return self._ids

    def cells_of(self, ues: Indexes) -> Indexes:
        return self._every_cell

    def cell_at(self, ue: Indexes, column: Indexes) -> Indexes:
        return column

    def column_of(self, ue: Indexes, cell: Indexes) -> Indexes:
        return cell

    def of_pairs(self, matrix: Array, cell: Indexes) -> Array:
        return matrix.take(cell, axis=0)

    def of_each(self, values: Array) -> Array:
        return values

    def total_mw(self, received_mw: Values, share: Values) -> Values:
        weights = share[:, None]
        if self._has_carriers:
            weights = weights * self._cells.is_on_carrier
        total_mw: Values = received_mw.dot(weights)
        return total_mw

    def only_from(self, cells: Flags) -> Self:
        return self

    def stacked(self, parts: Sequence[Self]) -> Self:
        return self


@dataclass(frozen=True)
class StrongestCells:
    """Each UE has its strongest cells of each carrier. The others are a *background*, which follows their load."""

    cells: Cells
    carrier: Indexes
    """(columns,), in rising order."""
    cell: Indexes
    """(UEs, columns)"""
    column: Array
    """(UEs, cells): the reverse, in a small type."""
    background_mw: Values
    """(UEs, carriers), with every cell at its full power."""
    home: Indexes
    """(UEs, carriers): the strongest cell."""
    far_weights: Values
    """(cells, cells): each one's share in the background of a UE whose home is the row's."""

    @cached_property
    def _ids(self) -> Ids:
        return self.cells.id[self.cell]

    def ids(self, ue_count: int) -> Ids:
        return self._ids

    def cells_of(self, ues: Indexes) -> Indexes:
        return self.cell.take(ues, axis=0)

    def cell_at(self, ue: Indexes, column: Indexes) -> Indexes:
        return self.cell.take(ue * len(self.carrier) + column)

    def column_of(self, ue: Indexes, cell: Indexes) -> Indexes:
        return self.column.take(ue * len(self.cells) + cell).astype(np.intp)

    def of_pairs(self, matrix: Array, cell: Indexes) -> Array:
        return matrix.take((cell * len(self.cells))[:, None] + self.cell)

    def of_each(self, values: Array) -> Array:
        return values[self.cell]

    def total_mw(self, received_mw: Values, share: Values) -> Values:
        total_mw: Values = self.background_mw * (self.far_weights @ share)[self.home]
        shares = share.take(self.cell, mode="clip")  # With no check of the indexes, it takes half the time.
        bounds = self.carrier.searchsorted(np.arange(len(self.cells.carriers) + 1))
        for carrier in range(len(self.cells.carriers)):
            own = slice(bounds[carrier], bounds[carrier + 1])
            total_mw[:, carrier] += np.einsum("uc,uc->u", received_mw[:, own], shares[:, own])
        return total_mw

    def only_from(self, cells: Flags) -> Self:
        return replace(self, far_weights=self.far_weights * cells)

    def stacked(self, parts: Sequence[Self]) -> Self:
        return replace(
            self,
            cell=np.concatenate([part.cell for part in parts]),
            column=np.concatenate([part.column for part in parts]),
            background_mw=np.concatenate([part.background_mw for part in parts]),
            home=np.concatenate([part.home for part in parts]),
        )
