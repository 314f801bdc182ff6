"""A picture of a gain map."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Polygon

from e2sim.radio.gainmap import GainMap


def draw(area: GainMap, path: Path) -> None:
    aspect = np.clip(area.corner.imag / area.corner.real, 0.4, 1.4)
    figure = Figure(figsize=(9, 7.2 * aspect + 0.4), layout="constrained")
    axes = figure.add_subplot(xlabel="east, m", ylabel="north, m")
    half_pixel_m = area.resolution_m / 2
    best_db = np.where(area.outdoors, area.gain_db.max(axis=2), np.nan)
    extent = (-half_pixel_m, area.corner.real + half_pixel_m, -half_pixel_m, area.corner.imag + half_pixel_m)
    low_db, high_db = np.nanpercentile(best_db, [1, 100])
    image = axes.imshow(best_db, origin="lower", extent=extent, vmin=low_db, vmax=high_db)
    figure.colorbar(image, label="path gain from the strongest cell, dB", shrink=0.8)
    for outline in area.buildings:
        axes.add_patch(Polygon(np.column_stack([outline.real, outline.imag]), facecolor="0.82", edgecolor="0.4"))
    for cell, position in zip(area.cell_ids, area.cell_positions, strict=True):
        axes.plot(position.real, position.imag, "^", color="crimson", markeredgecolor="white", markersize=11)
        box = {"boxstyle": "round,pad=0.15", "facecolor": "white", "linewidth": 0}
        axes.annotate(str(cell), (position.real, position.imag), (8, 6), textcoords="offset points", bbox=box)
    figure.savefig(path, dpi=100)
