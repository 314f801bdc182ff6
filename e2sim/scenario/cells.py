"""The settings of carriers and cells."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, ValidationError, field_validator, model_validator

from e2proto.errors import explain
from e2sim.scenario.limits import MAX_CELL_ID, MAX_CELLS
from e2sim.scenario.section import Decibels, Item, Section

LOWEST_POWER_DBM = -30
HIGHEST_POWER_DBM = 70
LOWEST_TILT_DEG = -10
HIGHEST_TILT_DEG = 30

Gigahertz = Annotated[float, Field(ge=0.5, le=100)]
Prbs = Annotated[int, Field(ge=1, le=275)]
SlotMs = Annotated[float, Field(ge=0.125, le=1)]
Height = Annotated[float, Field(ge=2, le=150)]
PowerDbm = Annotated[float, Field(ge=LOWEST_POWER_DBM, le=HIGHEST_POWER_DBM)]
TiltDeg = Annotated[float, Field(ge=LOWEST_TILT_DEG, le=HIGHEST_TILT_DEG)]
RsrpDbm = Annotated[float, Field(ge=-156, le=0)]
Label = Annotated[str, Field(min_length=1, max_length=100, coerce_numbers_to_str=True)]
EnergyClass = Literal["macro", "micro", "pico"]


class CarrierSettings(Section):
    frequency_ghz: Gigahertz = 3.5
    """The centre frequency."""
    prbs: Prbs = 273
    """Resource blocks in each cell."""
    slot_ms: SlotMs = 0.5
    """A slot's length, which sets the subcarrier spacing: 30 kHz at 0.5 ms."""
    noise_figure_db: float = Field(9, ge=0, le=30)
    """Of a UE's receiver."""
    sinr_margin_db: Decibels = 2
    """Added to each MCS's threshold on an ideal channel."""
    bler: float = Field(0.1, ge=0, lt=1)
    """The share of transport blocks lost."""
    leave_under_dbm: RsrpDbm = -112
    """Event A5's first threshold: under this RSRP, a UE may leave for another carrier."""
    enter_over_dbm: RsrpDbm = -108
    """Its second: over this RSRP, a UE may come from another carrier."""


class NamedCarrier(Item):
    """One of several. What it leaves out comes from the section `carrier`."""

    name: Label
    frequency_ghz: Gigahertz
    prbs: Prbs | None = None
    slot_ms: SlotMs | None = None
    leave_under_dbm: RsrpDbm | None = None
    enter_over_dbm: RsrpDbm | None = None


class ListedCell(Item):
    """One cell of a list. What it leaves out comes from the scenario."""

    id: int | None = Field(None, ge=0, le=MAX_CELL_ID)
    x_m: float | None = Field(None, ge=-1e8, le=1e8)
    y_m: float | None = Field(None, ge=-1e8, le=1e8)
    lon: float | None = Field(None, ge=-180, le=180)
    lat: float | None = Field(None, ge=-90, le=90)
    height_m: float | None = Field(None, gt=1, le=1000)
    azimuth_deg: float | None = Field(None, ge=-180, le=360)
    """Clockwise from north. Without one, the antenna is omnidirectional."""
    tilt_deg: TiltDeg | None = None
    tx_power_dbm: PowerDbm | None = None
    carrier: Label | None = None
    frequency_ghz: Gigahertz | None = None
    prbs: Prbs | None = None
    energy_class: EnergyClass = "macro"
    node: Label | None = None

    @model_validator(mode="after")
    def _has_one_place(self) -> Self:
        given = [name for name in ("x_m", "y_m", "lon", "lat") if getattr(self, name) is not None]
        if given not in (["x_m", "y_m"], ["lon", "lat"]):
            raise ValueError("a cell needs either x_m and y_m, or lon and lat")
        return self


def listed_cell(keys: Any) -> ListedCell:
    """Raises a ValueError in users' terms."""
    if not isinstance(keys, dict | ListedCell):
        raise ValueError("a cell is written as {x_m: 0, y_m: 0, azimuth_deg: 90}")
    try:
        return ListedCell.model_validate(keys)
    except ValidationError as error:
        raise ValueError(explain(error, ListedCell, "key")) from None


class CellSettings(Section):
    count: int | None = Field(None, ge=1, le=MAX_CELLS)
    """How many sites: by default 6, or all of a map's cells. Each is one E2 node."""
    sectors: int = Field(1, ge=1, le=6)
    """The cells of a site, on each carrier. A lone one is omnidirectional."""
    layout: Literal["hex", "random"] = "hex"
    """Rows of a hexagonal grid, or scattered at the same density."""
    wrap_around: bool = False
    """The grid repeats, so that no site is at its edge. 7, 19, 37 and so on sites then stand in rings."""
    list: Path | tuple[ListedCell, ...] | None = None
    """Cells one by one, here or in a CSV file, in place of the grid."""
    spacing_m: float = Field(200, ge=20, le=10_000)
    """The distance between neighbours on the grid. The area reaches half of it beyond the outermost sites."""
    height_m: Height = 25
    """Of the antennas."""
    tilt_deg: TiltDeg = 12
    """A sector's electrical tilt, downwards."""
    elements: int = Field(10, ge=1, le=32)
    """In a sector's vertical array, half a wavelength apart."""
    tx_power_dbm: PowerDbm = 30
    """Over the whole carrier, with every PRB in use."""
    headroom_db: float = Field(3, ge=0, le=30)
    """How far above that CellPower may go."""
    plmn: str = Field("00101", pattern=r"^\d{5,6}$", coerce_numbers_to_str=True)
    """The MCC and the MNC."""

    @field_validator("list", mode="before")
    @classmethod
    def _file_or_cells(cls, value: Any) -> Any:
        if value is None or isinstance(value, str | Path):
            return value
        if not isinstance(value, list | tuple) or not 0 < len(value) <= MAX_CELLS:
            raise ValueError(f"give the name of a CSV file, or a list of 1 to {MAX_CELLS:,} cells")
        cells = []
        for number, keys in enumerate(value, start=1):
            try:
                cells.append(listed_cell(keys))
            except ValueError as error:
                raise ValueError(f"entry {number}: {error}") from None
        return tuple(cells)

    @property
    def tx_power_w(self) -> float:
        return float(10 ** (self.tx_power_dbm / 10 - 3))
