"""Where generated cells stand, and the ids of generated cells and UEs."""

import math

import numpy as np

from e2proto.arrays import Ids, Positions, Values
from e2sim.scenario.settings import CellSettings

# The ids are spread out and the two ranges apart, so that taking one for a row number or for the other fails at once.
FIRST_UE_ID = 10_001
UE_ID_STRIDE = 3


def cell_ids(count: int) -> Ids:
    return 101 + 7 * np.arange(count)


def ue_ids(count: int, first: int = FIRST_UE_ID) -> Ids:
    return first + UE_ID_STRIDE * np.arange(count)


def place_cells(
    cells: CellSettings, count: int, rng: np.random.Generator, places: Positions | None
) -> tuple[Positions, complex]:
    """The cells' positions, and the far corner of the area that they cover. `places` are scaled into it."""
    columns = math.ceil(math.sqrt(count))
    row, column = np.divmod(np.arange(count), columns)
    grid = cells.spacing_m * (column + row % 2 / 2 + 1j * row * math.sqrt(3) / 2 + (0.5 + 0.5j))
    corner = complex(grid.real.max(), grid.imag.max()) + cells.spacing_m * (0.5 + 0.5j)
    if places is not None:
        x = _spread(places.real) * corner.real
        y = _spread(places.imag) * corner.imag
    elif cells.layout == "random":
        x = rng.uniform(0, corner.real, count)
        y = rng.uniform(0, corner.imag, count)
    else:
        return grid, corner
    return np.asarray(x + 1j * y), corner


def _spread(values: Values) -> Values:
    """Scaled to lie from 0.05 to 0.95."""
    middle = (values.min() + values.max()) / 2
    return np.asarray(0.5 + 0.9 * (values - middle) / (np.ptp(values) or 1))
