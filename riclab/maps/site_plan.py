"""Buildings and cell sites in metres, on the grid of the map to be made."""

import math
from dataclasses import dataclass

import numpy as np
import pyproj
import shapely
from numpy.typing import NDArray
from scipy import ndimage

from e2proto.arrays import Flags, Ids, Values
from e2proto.errors import InputError
from e2sim.infra.geometry import k_medoids
from e2sim.inputs.geography import Anchor
from e2sim.inputs.maps import TracedMap
from e2sim.radio import layout
from e2sim.radio.gainmap import GainMap, megabytes_to_make
from e2sim.scenario.cells import ListedCell
from e2sim.scenario.limits import MAX_CELLS, MAX_MAP_MB
from riclab.maps.footprints import Building
from riclab.maps.sites import UNLISTED, Equipment, Site

MARGIN_M = 30
MAX_SITE_DISTANCE_M = 500  # From the area that the buildings cover.
MAST_M = 3  # Above the roof, for a site with no height.
POLE_M = 10  # The same, for one on the ground.
_MOST_CANDIDATES = 1500

Outlines = NDArray[np.object_]  # A shapely Polygon for each building.


@dataclass(frozen=True)
class SitePlan:
    outlines: list[shapely.Polygon]
    heights_m: list[float]
    cells: list[ListedCell]  # In the order of their ids. Each has an id, a place in metres and a frequency.
    antennas: Values  # (cells, 3): east, north and height, in metres.
    resolution_m: float
    outdoors: Flags  # (rows, columns), for points `resolution_m` apart from the origin.
    anchor: Anchor

    def with_gains(self, gain_db: Values) -> TracedMap:
        """`gain_db` is (rows, columns, cells)."""
        corners = [shapely.get_coordinates(outline.exterior)[:-1] for outline in self.outlines]
        buildings = tuple(np.asarray(xy @ [1, 1j], complex) for xy in corners)
        area = GainMap(
            cell_ids=np.array([cell.id for cell in self.cells], np.int64),
            cell_positions=self.antennas[:, 0] + 1j * self.antennas[:, 1],
            resolution_m=self.resolution_m,
            gain_db=gain_db,
            outdoors=self.outdoors,
            buildings=buildings,
        )
        return TracedMap(area, self.cells, heights_m=self.antennas[:, 2])


def lay_out(
    buildings: list[Building],
    sites: list[Site] | int,
    equipment: Equipment,
    *,
    resolution_m: float,
    default_height_m: float,
) -> SitePlan:
    """Given a number in place of sites, it spreads that many over the roofs."""
    west, south, east, north = shapely.total_bounds([building.outline for building in buildings])
    centre = complex((west + east) / 2, (south + north) / 2)
    project = pyproj.Proj(proj="aeqd", lon_0=centre.real, lat_0=centre.imag, datum="WGS84")
    outlines: Outlines = np.array([building.outline for building in buildings])
    outlines = shapely.transform(outlines, lambda points: np.column_stack(project(*points.T)))
    heights_m = np.array([building.height_m or default_height_m for building in buildings])
    if isinstance(sites, int):
        _check_count(sites, "sites")
        rows = [UNLISTED] * sites
        labels = [f"site {number}" for number in range(1, sites + 1)]
        masts = _on_roofs(outlines, heights_m, sites)
    else:
        equipment.check(sites)
        rows = [site.listed for site in sites]
        labels = [site.label for site in sites]
        masts = np.array([_antenna(site, project, outlines, heights_m) for site in sites])
    on_each = [equipment.cells(row) for row in rows]
    cells = [cell for on_site in on_each for cell in on_site]
    _check_count(len(cells), "cells")
    site_of_cell = [site for site, on_site in enumerate(on_each) for _ in on_site]
    labels = [labels[site] for site in site_of_cell]
    antennas = masts[site_of_cell]
    ids = _ids(cells, labels)
    _check_apart(cells, labels, antennas)

    bounds = shapely.total_bounds([*outlines, shapely.MultiPoint(antennas[:, :2])])
    origin = bounds[:2] - MARGIN_M
    size_m = bounds[2:] - bounds[:2] + 2 * MARGIN_M
    shape = [math.ceil(side / resolution_m) + 1 for side in reversed(size_m)]
    if megabytes_to_make(shape, len(cells)) > MAX_MAP_MB:
        raise InputError(
            f"the buildings cover {size_m[0]:,.0f} by {size_m[1]:,.0f} m, so the map would pass the limit of "
            f"{MAX_MAP_MB} MB: take a smaller area, or raise --resolution-m"
        )
    outlines = shapely.transform(outlines, lambda points: points - origin)
    antennas[:, :2] -= origin
    order = ids.argsort()
    outdoors = _outdoors(outlines, shape, resolution_m)
    return SitePlan(
        outlines=list(outlines),
        heights_m=heights_m.tolist(),
        cells=[_placed(cells[row], int(ids[row]), antennas[row]) for row in order],
        antennas=antennas[order],
        resolution_m=resolution_m,
        outdoors=outdoors,
        anchor=Anchor(centre, -complex(*origin)),
    )


def _check_count(count: int, what: str) -> None:
    if not 1 <= count <= MAX_CELLS:
        raise InputError(f"there are {count} {what}, but a map has from 1 to {MAX_CELLS:,}")


def _check_apart(cells: list[ListedCell], labels: list[str], antennas: Values) -> None:
    """Two that are alike are the same cell twice, and only jam each other."""
    seen: dict[tuple[float | None, ...], int] = {}
    for row, cell in enumerate(cells):
        first = seen.setdefault((*antennas[row].tolist(), cell.azimuth_deg, cell.frequency_ghz), row)
        if first != row:
            raise InputError(
                f"{labels[row]}: the antenna is at the same spot as that of {labels[first]}, "
                "with the same azimuth and frequency. Give each cell once."
            )


def _ids(cells: list[ListedCell], labels: list[str]) -> Ids:
    if all(cell.id is None for cell in cells):
        return layout.cell_ids(len(cells))
    for cell, label in zip(cells, labels, strict=True):
        if cell.id is None:
            raise InputError(f"{label}: the list's cells have ids, so add this one to the list")
    return np.array([cell.id for cell in cells], np.int64)


def _placed(cell: ListedCell, cell_id: int, antenna: Values) -> ListedCell:
    x_m, y_m, _ = antenna.tolist()
    return cell.model_copy(update={"id": cell_id, "x_m": x_m, "y_m": y_m, "lon": None, "lat": None, "height_m": None})


def _antenna(site: Site, project: pyproj.Proj, outlines: Outlines, heights_m: Values) -> list[float]:
    if not (abs(site.lon) <= 180 and abs(site.lat) <= 90):
        raise InputError(f"{site.label}: a site needs a longitude from -180 to 180, and a latitude from -90 to 90")
    point = shapely.Point(project(site.lon, site.lat))
    away_m = shapely.box(*shapely.total_bounds(outlines)).distance(point)
    if not away_m <= MAX_SITE_DISTANCE_M:
        lon, lat = project(0, 0, inverse=True)
        raise InputError(
            f"{site.label}: the site is {away_m / 1000:,.1f} km outside the buildings' area, and may be "
            f"{MAX_SITE_DISTANCE_M} m at most. The area's centre is at longitude {lon:.5f}, latitude {lat:.5f}."
        )
    roof_m = heights_m[shapely.intersects(outlines, point)].max(initial=0)
    if site.height_m is not None:
        height_m = site.height_m
    elif roof_m:
        height_m = roof_m + MAST_M
    else:
        height_m = POLE_M
    if not roof_m < height_m <= 1000:
        below = f"the roof there is at {roof_m:g} m" if roof_m else "heights count from the ground"
        raise InputError(f"{site.label}: the antenna is at {height_m:g} m, but {below}, and 1000 m is the most")
    return [point.x, point.y, height_m]


def _on_roofs(outlines: Outlines, heights_m: Values, count: int) -> Values:
    """On the highest roof in the middle of each of `count` clusters of buildings, at the corner nearest that middle."""
    if count > len(outlines):
        raise InputError(f"{count} sites do not fit on {len(outlines)} roofs: lower --cells, or give --site")
    largest = (-shapely.area(outlines)).argsort(kind="stable")[: max(_MOST_CANDIDATES, count)]
    middles = shapely.get_coordinates(shapely.point_on_surface(outlines[largest]))
    distance_m = np.linalg.norm(middles[:, None] - middles, axis=2)
    centres, cluster = k_medoids(distance_m, count)
    antennas = []
    for number, centre in enumerate(centres):
        members = np.flatnonzero(cluster == number)
        near = members[distance_m[centre, members] <= np.median(distance_m[centre, members])]
        chosen = largest[near[heights_m[largest[near]].argmax()]]
        corners = shapely.get_coordinates(outlines[chosen].exterior)
        corner = corners[np.linalg.norm(corners - middles[centre], axis=1).argmin()]
        roof_m = heights_m[shapely.dwithin(outlines, shapely.Point(corner), 0.1)].max()
        antennas.append([*corner, roof_m + MAST_M])
    return np.array(antennas)


def _outdoors(outlines: Outlines, shape: list[int], resolution_m: float) -> Flags:
    """Points whose whole pixel is clear of buildings, and that a walker can reach from the border."""
    tree = shapely.STRtree(outlines)
    clear = np.ones(shape, bool)
    x = (np.arange(shape[1]) - 0.5) * resolution_m
    for row, y in enumerate((np.arange(shape[0]) - 0.5) * resolution_m):
        pixels = shapely.box(x, y, x + resolution_m, y + resolution_m)
        built_on, _ = tree.query(pixels, predicate="intersects")
        clear[row, built_on] = False
    regions, count = ndimage.label(clear)
    if not count:
        raise InputError("no pixel is clear of buildings: lower --resolution-m")
    return np.asarray(regions == np.bincount(regions[clear]).argmax())
