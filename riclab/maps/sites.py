"""Reads cell sites from a CSV."""

from dataclasses import dataclass
from pathlib import Path

from e2proto.errors import InputError
from e2proto.files import read_text
from e2sim.inputs.geography import LON_LAT_ALIASES
from e2sim.inputs.sheets import LINE, MAX_SHEET_MB, Sheet

# Of several columns for one thing, the first here is used.
_ID_COLUMNS = ("id", "cell_id", "cellid", "nci", "cell")
_HEIGHT_COLUMNS = ("height_m", "height", "antenna_height_m", "antenna_height")
_AZIMUTH_COLUMNS = ("azimuth", "azimuth_deg", "azimuth_degrees", "bearing")


@dataclass(frozen=True)
class Site:
    label: str  # For messages.
    lon: float
    lat: float
    height_m: float | None = None
    id: float | None = None


def read_sites(path: Path) -> tuple[list[Site], list[str]]:
    """The sites, and the headings of the columns that were not used."""
    sheet = Sheet(path, read_text(path, MAX_SHEET_MB), [("lon", "lat")], LON_LAT_ALIASES)
    id_column = _first_of(_ID_COLUMNS, sheet)
    height_column = _first_of(_HEIGHT_COLUMNS, sheet)
    azimuth_column = _first_of(_AZIMUTH_COLUMNS, sheet)
    used = [name for name in ("lon", "lat", id_column, height_column) if name]
    sites = []
    for row in sheet.read([*used, azimuth_column] if azimuth_column else used).iter_rows(named=True):
        label = f"{path}, line {row[LINE]}"
        if row["lon"] is None or row["lat"] is None:
            raise InputError(f"{label}: a site needs a longitude and a latitude")
        if row.get(azimuth_column) not in (None, 0, 360):  # Lists give an omnidirectional antenna one of these.
            raise InputError(
                f"{label} has the azimuth {row[azimuth_column]:g}, but riclab has no sectors: every antenna is "
                f"omnidirectional. Keep one row for each site, and drop the column '{sheet.headings[azimuth_column]}'."
            )
        sites.append(Site(label, row["lon"], row["lat"], height_m=row.get(height_column), id=row.get(id_column)))
    if not sites:
        raise InputError(f"{path} has no sites under its header")
    return sites, [heading for name, heading in sheet.headings.items() if heading and name not in used]


def _first_of(names: tuple[str, ...], sheet: Sheet) -> str:
    """Empty if the sheet has none of them."""
    return next((name for name in names if name in sheet.names), "")
