"""Reads a list of cells from a planner's CSV file, or from the scenario itself."""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from e2proto.arrays import Positions
from e2proto.errors import InputError
from e2proto.files import read_text
from e2sim.inputs.geography import LON_LAT_ALIASES, Anchor, are_on_earth, middle, project
from e2sim.scenario.cells import ListedCell, listed_cell
from e2sim.scenario.limits import check_size

MAX_LIST_MB = 8

# The headings that planners use for each key. Of several in one file, the first here counts.
_NUMBERS = {
    "id": ("id", "cell_id", "cellid", "nci", "cell"),
    "height_m": ("height_m", "height", "antenna_height_m", "antenna_height"),
    "tilt_deg": ("tilt_deg", "tilt", "tilt_degrees", "downtilt_deg", "downtilt", "electrical_tilt"),
    "tx_power_dbm": ("tx_power_dbm", "power_dbm", "tx_power", "power"),
    "frequency_ghz": ("frequency_ghz", "freq_ghz"),
    "frequency_mhz": ("frequency_mhz", "freq_mhz"),
    "prbs": ("prbs",),
    "azimuth_deg": ("azimuth_deg", "azimuth", "azimuth_degrees", "bearing"),
}
_TEXTS = {
    "carrier": ("carrier", "band"),
    "energy_class": ("energy_class", "class"),
    "node": ("node", "gnb_id", "gnb"),
}
_PLACES = [("lon", "lat"), ("x_m", "y_m")]
_ALIASES = LON_LAT_ALIASES | {"x": "x_m", "y": "y_m", "easting": "x_m", "northing": "y_m"}
_OMNIDIRECTIONAL = re.compile(r"(?im)(?<=[,;\t|\"]) *omni(directional)? *(?=[,;\t|\"\r]|$)")  # In place of an azimuth.
_LEAST_SPAN_M = 5


class CellList(NamedTuple):
    cells: list[ListedCell]
    labels: list[str]
    """Where each is written, for messages."""
    unused: list[str]
    """The headings of the columns that were not read."""

    def positions(self) -> tuple[Positions, Anchor | None]:
        """In metres. Degrees are projected around their middle, which is the anchor."""
        if self.cells[0].lon is None:
            return np.array([[cell.x_m, cell.y_m] for cell in self.cells], float) @ np.array([1, 1j]), None
        places = np.array([[cell.lon, cell.lat] for cell in self.cells], float) @ np.array([1, 1j])
        anchor = Anchor(middle(places))
        return project(places, anchor), anchor


def cell_list(source: Path | tuple[ListedCell, ...]) -> CellList:
    """What the setting `cells.list` stands for."""
    if isinstance(source, Path):
        return read_cell_list(source)
    labels = [f"cells.list, entry {number}" for number in range(1, len(source) + 1)]
    return _checked(CellList(list(source), labels, unused=[]))


def read_cell_list(path: Path) -> CellList:
    from e2sim.inputs.sheets import LINE, Sheet  # It loads polars, which most runs do not need.

    text = _OMNIDIRECTIONAL.sub("-", read_text(path, MAX_LIST_MB))
    sheet = Sheet(path, text, _PLACES, _ALIASES)
    numbers = {name: name for name in sheet.layout} | _columns(_NUMBERS, sheet.names)
    texts = _columns(_TEXTS, sheet.names)
    blocks = list(sheet.blocks(list(numbers), list(texts)))
    check_size(path, 0, sum(len(block) for block in blocks))
    cells = []
    labels = []
    for block in blocks:
        for row in block.iter_rows(named=True):
            label = f"{path}, line {row[LINE]}"
            keys = {key: row[name] for name, key in (numbers | texts).items() if row[name] is not None}
            if "frequency_mhz" in keys:
                keys.setdefault("frequency_ghz", keys.pop("frequency_mhz") / 1000)
            try:
                cells.append(listed_cell(keys))
            except ValueError as error:
                raise InputError(f"{label}: {error}") from None
            labels.append(label)
    if not cells:
        raise InputError(f"{path} has no cells under its header")
    unused = [heading for name, heading in sheet.headings.items() if heading and name not in numbers | texts]
    listed = _checked(CellList(cells, labels, unused))
    positions, anchor = listed.positions()
    if anchor is None and 0 < np.abs(positions - positions[0]).max() < _LEAST_SPAN_M and are_on_earth(positions):
        raise InputError(f"the cells of {path} are within {_LEAST_SPAN_M} m: for degrees, call the columns lon and lat")
    return listed


def _columns(headings: dict[str, tuple[str, ...]], present: list[str]) -> dict[str, str]:
    """The key that each column of the file stands for."""
    columns = {}
    for key, names in headings.items():
        found = [name for name in names if name in present]
        if found:
            columns[found[0]] = key
    return columns


def _checked(listed: CellList) -> CellList:
    first = listed.cells[0]
    label_of_id: dict[int, str] = {}
    for cell, label in zip(listed.cells, listed.labels, strict=True):
        if (cell.lon is None) != (first.lon is None):
            raise InputError(f"{label}: give every cell in metres, or every cell in degrees")
        if (cell.id is None) != (first.id is None):
            raise InputError(f"{label}: give every cell an id, or none")
        if cell.id in label_of_id:
            earlier = label_of_id[cell.id].rpartition(", ")[2]
            raise InputError(f"{label}: the id {cell.id} is repeated from {earlier}")
        if cell.id is not None:
            label_of_id[cell.id] = label
    return listed
