"""Where generated sites stand, and the ids of generated cells and UEs."""

import math
from typing import NamedTuple

import numpy as np

from e2proto.arrays import Ids, Positions, Values
from e2proto.errors import InputError
from e2sim.scenario.cells import CellSettings

# The ids are spread out and the two ranges apart, so that taking one for a row number or for the other fails at once.
FIRST_UE_ID = 10_001
UE_ID_STRIDE = 3

_SIXTHS = np.exp(1j * np.pi / 3 * np.arange(6))  # The ways to a site's six neighbours.


class Layout(NamedTuple):
    sites: Positions
    corner: complex
    """The far one of the area that they cover."""
    wrap: tuple[complex, ...] = ()
    """The shifts at which they repeat."""


def cell_ids(count: int) -> Ids:
    return 101 + 7 * np.arange(count)


def ue_ids(count: int, first: int = FIRST_UE_ID) -> Ids:
    return first + UE_ID_STRIDE * np.arange(count)


def azimuths_deg(sectors: int) -> list[float | None]:
    """The first faces east, where the grid has a neighbour."""
    if sectors == 1:
        return [None]
    return [(90 + 360 * sector / sectors) % 360 for sector in range(sectors)]


def place_sites(cells: CellSettings, count: int, rng: np.random.Generator, places: Positions | None) -> Layout:
    """`places` are scaled into the area that a grid of so many would cover."""
    if cells.wrap_around:
        return _wrapped(count, cells.spacing_m)
    row, column = np.divmod(np.arange(count), _columns(count))
    grid = cells.spacing_m * (column + row % 2 / 2 + 1j * row * math.sqrt(3) / 2 + (0.5 + 0.5j))
    corner = complex(grid.real.max(), grid.imag.max()) + cells.spacing_m * (0.5 + 0.5j)
    if places is not None:
        x = _spread(places.real) * corner.real
        y = _spread(places.imag) * corner.imag
    elif cells.layout == "random":
        x = rng.uniform(0, corner.real, count)
        y = rng.uniform(0, corner.imag, count)
    else:
        return Layout(grid, corner)
    return Layout(np.asarray(x + 1j * y), corner)


def around(points: Positions, margin_m: float) -> tuple[complex, complex]:
    """The origin of the area that holds the points with a margin, and its far corner as seen from there."""
    margin = complex(margin_m, margin_m)
    origin = complex(points.real.min(), points.imag.min()) - margin
    return origin, complex(points.real.max(), points.imag.max()) + margin - origin


def _wrapped(count: int, spacing_m: float) -> Layout:
    if not _can_wrap(count):
        fewer = max(number for number in range(count) if _can_wrap(number))
        more = min(number for number in range(count, 2 * count) if _can_wrap(number))
        raise InputError(
            f"cells.wrap_around needs whole rings or whole rows, which {count} sites do not make: "
            f"set cells.count to {fewer} or {more}"
        )
    if (rings := _rings(count)) is not None:
        sites = [0j]
        for ring in range(1, rings + 1):
            for side in range(6):
                sites += [ring * _SIXTHS[side] + step * _SIXTHS[(side + 2) % 6] for step in range(ring)]
        grid = np.array(sites)
        across = rings + 1 + rings * _SIXTHS[1]
        up = across * _SIXTHS[1]
    else:
        columns = _columns(count)
        rows = count // columns
        row, column = np.divmod(np.arange(count), columns)
        grid = column + row % 2 / 2 + 1j * row * math.sqrt(3) / 2
        across = complex(columns)
        up = complex(rows % 2 / 2, rows * math.sqrt(3) / 2)
    shifts = [complex(spacing_m * (i * across + j * up)) for i in (-1, 0, 1) for j in (-1, 0, 1) if i or j]
    origin, corner = around(grid * spacing_m, spacing_m / math.sqrt(3))
    return Layout(grid * spacing_m - origin, corner, tuple(shifts))


def _can_wrap(count: int) -> bool:
    return count > 0 and (_rings(count) is not None or count % _columns(count) == 0)


def _rings(count: int) -> int | None:
    """How many whole rings around one site so many sites make, if they do."""
    rings = math.isqrt(count // 3)
    return rings if 3 * rings * (rings + 1) + 1 == count else None


def _columns(count: int) -> int:
    return math.ceil(math.sqrt(count))


def _spread(values: Values) -> Values:
    """Scaled to lie from 0.05 to 0.95."""
    middle = (values.min() + values.max()) / 2
    return np.asarray(0.5 + 0.9 * (values - middle) / (np.ptp(values) or 1))
