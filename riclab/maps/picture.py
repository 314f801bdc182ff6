"""A picture of a gain map, with a panel for each band."""

import math
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Polygon

from e2proto.arrays import Values
from e2sim.inputs.maps import TracedMap
from e2sim.radio.gainmap import GainMap
from e2sim.scenario.cells import ListedCell

_SECTOR_LABEL_POINTS = 42  # From the mast.
_LABEL_BOX = {"boxstyle": "round,pad=0.15", "facecolor": "white", "linewidth": 0}


def draw(traced: TracedMap, path: Path) -> None:
    area = traced.area
    frequency_ghz = np.array([cell.frequency_ghz for cell in traced.cells], float)
    bands_ghz = np.unique(frequency_ghz)
    aspect = np.clip(area.corner.imag / area.corner.real, 0.4, 1.4)
    figure = Figure(figsize=(9, (7.2 * aspect + 0.4) * len(bands_ghz)), layout="constrained")
    for panel, band_ghz in enumerate(bands_ghz, start=1):
        axes = figure.add_subplot(len(bands_ghz), 1, panel)
        axes.set(xlabel="east, m", ylabel="north, m", title=f"{band_ghz:g} GHz")
        rows = np.flatnonzero(frequency_ghz == band_ghz)
        _draw_ground(axes, area, area.gain_db[..., rows].max(axis=2))
        for row in rows:
            _draw_cell(axes, traced.cells[row], area.cell_positions[row])
    figure.savefig(path, dpi=100)


def _draw_ground(axes: Axes, area: GainMap, best_db: Values) -> None:
    half_pixel_m = area.resolution_m / 2
    best_db = np.where(area.outdoors, best_db, np.nan)
    extent = (-half_pixel_m, area.corner.real + half_pixel_m, -half_pixel_m, area.corner.imag + half_pixel_m)
    low_db, high_db = np.nanpercentile(best_db, [1, 100])
    image = axes.imshow(best_db, origin="lower", extent=extent, vmin=low_db, vmax=high_db)
    axes.figure.colorbar(image, label="path gain from the strongest cell, dB", shrink=0.8)
    for outline in area.buildings:
        axes.add_patch(Polygon(np.column_stack([outline.real, outline.imag]), facecolor="0.82", edgecolor="0.4"))


def _draw_cell(axes: Axes, cell: ListedCell, position: complex) -> None:
    """A sector is an arrow from its mast to its id."""
    mast = (position.real, position.imag)
    axes.plot(*mast, "^", color="crimson", markeredgecolor="white", markersize=11)
    if cell.azimuth_deg is None:
        axes.annotate(str(cell.id), mast, (8, 6), textcoords="offset points", bbox=_LABEL_BOX)
        return
    azimuth = math.radians(cell.azimuth_deg)
    axes.annotate(
        str(cell.id),
        mast,
        (_SECTOR_LABEL_POINTS * math.sin(azimuth), _SECTOR_LABEL_POINTS * math.cos(azimuth)),
        textcoords="offset points",
        horizontalalignment="center",
        verticalalignment="center",
        bbox=_LABEL_BOX,
        arrowprops={"arrowstyle": "<|-", "color": "crimson", "linewidth": 2},
    )
