"""The table of cells: where each stands and points, which E2 node runs it, and what it sends on."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, get_args

import numpy as np

from e2proto.arrays import Counts, Flags, Ids, Indexes, Positions, Values
from e2sim.scenario.cells import EnergyClass

SUBCARRIERS_PER_PRB = 12


@dataclass(frozen=True)
class Carrier:
    """Only cells on the same carrier interfere."""

    frequency_ghz: float
    prbs: int
    """Unless a cell has its own number."""
    slot_ms: float
    noise_mw: float
    """In one resource element."""
    leave_under_dbm: float
    enter_over_dbm: float


class Grid(NamedTuple):
    """A cell's resource grid, from which its throughput at each MCS follows."""

    prbs: int
    slot_ms: float


@dataclass(frozen=True)
class Cell:
    """As it is at time 0."""

    id: int
    position: complex
    height_m: float
    carrier: Carrier
    prbs: int
    tx_power_dbm: float
    site: Hashable
    """Cells with the same value share a mast."""
    node: Hashable
    """Cells with the same value share an E2 node."""
    azimuth_deg: float | None = None
    """Clockwise from north. None is for an omnidirectional antenna, which has no tilt."""
    tilt_deg: float | None = None
    energy_class: EnergyClass = "macro"


class Cells:
    """One row for each cell, in the order of their ids. Nodes, carriers and grids are counted from 0.

    `wrap` has the shifts at which the whole network repeats, and `elements` is the size of a sector's array.
    """

    def __init__(self, cells: Sequence[Cell], *, elements: int = 1, wrap: Sequence[complex] = ()) -> None:
        self.each = tuple(cells)
        self.elements = elements
        self.wrap = tuple(wrap)
        self.id: Ids = np.array([cell.id for cell in cells], np.int64)
        self.position: Positions = np.array([cell.position for cell in cells], complex)
        self.height_m: Values = np.array([cell.height_m for cell in cells], float)
        self.azimuth_deg: Values = np.array([cell.azimuth_deg for cell in cells], float)
        self.is_sector: Flags = ~np.isnan(self.azimuth_deg)
        self.energy_class: Indexes = np.array([get_args(EnergyClass).index(cell.energy_class) for cell in cells])

        self.node = numbered(cell.node for cell in cells)
        self.first_of_node: Indexes = np.unique(self.node, return_index=True)[1]
        """(nodes,). On E2 and in the transport graph, a node has the id and the position of its first cell."""

        self.carriers = sorted({cell.carrier for cell in cells}, key=lambda carrier: carrier.frequency_ghz)
        self.carrier: Indexes = np.array([self.carriers.index(cell.carrier) for cell in cells], np.intp)
        self.is_on_carrier: Values = (self.carrier[:, None] == np.arange(len(self.carriers))).astype(np.float32)
        """(cells, carriers): 1 or 0, to multiply by."""
        self.frequency_ghz: Values = np.array([cell.carrier.frequency_ghz for cell in cells], float)
        self.slot_ms: Values = np.array([cell.carrier.slot_ms for cell in cells], float)
        self.noise_mw: Values = np.array([cell.carrier.noise_mw for cell in cells], np.float32)
        self.prbs: Counts = np.array([cell.prbs for cell in cells])
        grids = [Grid(cell.prbs, cell.carrier.slot_ms) for cell in cells]
        self.grids = list(dict.fromkeys(grids))
        self.grid = numbered(grids)

        self.built_power_dbm: Values = np.array([cell.tx_power_dbm for cell in cells], float)
        """Over the whole carrier, with every PRB in use, at time 0."""
        elements_db = 10 * np.log10(SUBCARRIERS_PER_PRB * self.prbs)
        self.element_dbm: Values = (self.built_power_dbm - elements_db).astype(np.float32)
        """The same in one resource element."""

        # What controls change. The arrays are replaced, and never written to.
        self.tilt_deg: Values = np.array([cell.tilt_deg for cell in cells], float)
        self.tx_power_dbm = self.built_power_dbm
        self.tx_power_w = _watts(self.tx_power_dbm)
        self.revision = 0
        """Rises with each change, so that what follows from them can be kept until then."""

    def __len__(self) -> int:
        return len(self.id)

    @property
    def node_ids(self) -> Ids:
        """(nodes,)"""
        return self.id[self.first_of_node]

    def set_tilt(self, cells: Indexes, tilt_deg: Values) -> None:
        self.tilt_deg = self.tilt_deg.copy()
        self.tilt_deg[cells] = tilt_deg
        self.revision += 1

    def set_power(self, cells: Indexes, power_dbm: Values) -> None:
        self.tx_power_dbm = self.tx_power_dbm.copy()
        self.tx_power_dbm[cells] = power_dbm
        self.tx_power_w = _watts(self.tx_power_dbm)
        self.revision += 1


def ways_from(site: complex, points: Positions, wrap: Sequence[complex]) -> Positions:
    """From the site to each point. Where the network repeats, each starts at the nearest copy of the site."""
    ways = points - site
    for shift in wrap:
        other = points - (site + shift)
        ways = np.where(np.abs(other) < np.abs(ways), other, ways)
    return ways


def numbered(labels: Iterable[Hashable]) -> Indexes:
    """From 0, in the order in which they first appear."""
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(label, len(numbers)) for label in labels], np.intp)


def _watts(power_dbm: Values) -> Values:
    return np.array([10 ** (dbm / 10 - 3) for dbm in power_dbm.tolist()])
