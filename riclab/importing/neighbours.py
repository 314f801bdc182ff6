"""From a log's column for each neighbour to a report's vectors."""

import numpy as np
import polars as pl

from e2proto import NO_CELL
from e2proto.tables import Array
from e2sim.agent.observation import NEIGHBOURS
from riclab.importing.column_map import NEIGHBOUR_MEASUREMENTS

_CELL = "neighbour_cell"


def slot_name(measurement: str, slot: int) -> str:
    return f"{measurement} {slot}"


def as_vectors(rows: pl.DataFrame) -> pl.DataFrame:
    """Strongest first and padded, without the serving cell. Null for the rows of a file that has no neighbours."""
    slotted = [name for name in rows.columns if name.partition(" ")[0] in NEIGHBOUR_MEASUREMENTS]
    if not slotted:
        return rows
    slots = sorted({int(name.partition(" ")[2]) for name in slotted})
    present = {name.partition(" ")[0] for name in slotted}
    levels = {name: _matrix(rows, name, slots) for name in NEIGHBOUR_MEASUREMENTS if name in present - {_CELL}}
    cells = _matrix(rows, _CELL, slots)

    is_heard = cells != NO_CELL if _CELL in present else ~np.isnan(list(levels.values())).all(axis=0)
    if _CELL in present and "serving_cell" in rows.columns:
        is_heard &= cells != rows["serving_cell"].fill_null(NO_CELL).to_numpy()[:, None]
    strength = np.nan_to_num(next(iter(levels.values()), np.zeros(cells.shape)), nan=-np.inf)
    order = np.lexsort((-strength, ~is_heard))[:, :NEIGHBOURS]

    has_neighbours = pl.any_horizontal(pl.col(slotted).is_not_null())
    vectors = []
    for name, matrix in {_CELL: cells, **levels}.items():
        ranked = np.take_along_axis(np.where(is_heard, matrix, _padding(name)), order, axis=1)
        vectors.append(pl.when(has_neighbours).then(pl.Series(name, ranked.astype(matrix.dtype))))
    return rows.with_columns(vectors).drop(slotted)


def _padding(measurement: str) -> float:
    return NO_CELL if measurement == _CELL else np.nan


def _matrix(rows: pl.DataFrame, measurement: str, slots: list[int]) -> Array:
    """(rows, at least NEIGHBOURS)"""
    shape = (len(rows), max(len(slots), NEIGHBOURS))
    matrix = np.full(shape, _padding(measurement), np.int64 if measurement == _CELL else np.float32)
    for index, slot in enumerate(slots):
        if (name := slot_name(measurement, slot)) in rows.columns:
            matrix[:, index] = rows[name].fill_null(_padding(measurement)).to_numpy()
    return matrix
