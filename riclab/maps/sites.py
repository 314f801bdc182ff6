"""The sites of a map, from a list of cells or the command line, and the cells that stand on each."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from e2proto.errors import InputError, listing
from e2sim.inputs.cell_lists import read_cell_list
from e2sim.inputs.geography import great_circle_m
from e2sim.radio import layout
from e2sim.scenario.cells import ListedCell

USUAL_FREQUENCY_GHZ = 3.5
UNLISTED = ListedCell(x_m=0, y_m=0)
"""For a site of which only the place is known."""
_SAME_SITE_M = 30  # The sectors of one site may hang at the corners of a roof.


@dataclass(frozen=True)
class Site:
    label: str  # For messages.
    lon: float
    lat: float
    height_m: float | None = None
    listed: ListedCell = UNLISTED
    """All else that its row says."""


@dataclass(frozen=True)
class Equipment:
    """What stands on a site whose row gives no azimuth, or no frequency."""

    sectors: int = 1
    frequencies_ghz: Sequence[float] = ()

    def check(self, sites: Sequence[Site]) -> None:
        rows = [site.listed for site in sites]
        if self.sectors > 1 and all(row.azimuth_deg is not None for row in rows):
            raise InputError("--sectors would have no effect, since every row has an azimuth")
        listed_ghz = {row.frequency_ghz for row in rows}
        if self.frequencies_ghz and None not in listed_ghz and listed_ghz != set(self.frequencies_ghz):
            raise InputError("--frequency-ghz would have no effect, since every row has a frequency")
        names = {row.carrier for row in rows if row.carrier}
        for site in sites:
            row = site.listed
            if row.carrier and row.frequency_ghz is None and (len(names) > 1 or len(self.frequencies_ghz) > 1):
                raise InputError(
                    f"{site.label}: the carrier '{row.carrier}' needs a frequency: "
                    "add a column frequency_ghz or frequency_mhz"
                )
            if row.id is not None and (count := len(self.cells(row))) > 1:
                raise InputError(
                    f"{site.label}: --sectors and --frequency-ghz make {count} cells of this row, but it has one id. "
                    "Give each cell a row, or drop the column of ids."
                )

    def cells(self, row: ListedCell) -> list[ListedCell]:
        azimuths_deg = layout.azimuths_deg(self.sectors) if row.azimuth_deg is None else [row.azimuth_deg % 360]
        if row.frequency_ghz is None:
            frequencies_ghz = sorted(set(self.frequencies_ghz)) or [USUAL_FREQUENCY_GHZ]
        else:
            frequencies_ghz = [row.frequency_ghz]
        return [
            row.model_copy(update={"azimuth_deg": azimuth_deg, "frequency_ghz": frequency_ghz})
            for frequency_ghz in frequencies_ghz
            for azimuth_deg in azimuths_deg
        ]


def read_sites(path: Path) -> tuple[list[Site], list[str]]:
    """One for each row, and notes on how the file was read."""
    rows, labels, unused = read_cell_list(path)
    sites = []
    for row, label in zip(rows, labels, strict=True):
        if row.lon is None or row.lat is None:
            raise InputError(f"{path} has places in metres, but a map needs lon and lat")
        sites.append(Site(label, row.lon, row.lat, row.height_m, row))

    notes = [f"Columns of {path} that are not used: {listing(unused)}"] if unused else []
    # Lists give an omnidirectional antenna the azimuth 0 or 360.
    sectors = np.array([complex(site.lon, site.lat) for site in sites if site.listed.azimuth_deg not in (None, 0, 360)])
    lines = []
    for index, site in enumerate(sites):
        if site.listed.azimuth_deg not in (0, 360):
            continue
        if not (great_circle_m(sectors, complex(site.lon, site.lat)) <= _SAME_SITE_M).any():
            undirected = site.listed.model_copy(update={"azimuth_deg": None})
            sites[index] = replace(site, listed=undirected)
            lines.append(site.label.rpartition(", ")[2])
    if lines:
        notes.append(f"An azimuth of 0 or 360 with no other sector beside it counts as none: {listing(lines)}")
    return sites, notes
