"""Chooses, from a scenario, where the received powers come from."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from e2proto.errors import InputError
from e2sim import layout
from e2sim.channel import MapSource, Source
from e2sim.gainmap import GainMap, rasterise
from e2sim.mapfile import BUNDLED, map_path, read_anchor, scenario_map
from e2sim.mobility import Walks
from e2sim.randomness import stream
from e2sim.settings import GENERATED_CELLS, Scenario, check_size

if TYPE_CHECKING:
    from e2sim.routes import Routes
    from e2sim.topology import Topology


def open_source(scenario: Scenario, seed: int, topology: "Topology | None") -> Source:
    """The readers of files load polars, which nothing else in a run needs."""
    if scenario.channel.trace:
        from e2sim.trace import Trace

        return Trace(scenario.channel.trace)
    name = scenario.channel.map
    if not scenario.ues.routes:
        area = scenario_map(scenario, name) if name else _generate(scenario, seed, topology, None)
        ids = layout.ue_ids(scenario.ues.count)
        check_size("the network", len(ids), len(area.cell_ids))
        return MapSource(scenario, area, Walks(scenario.ues, area, stream(seed, "mobility")), ids)
    from e2sim.routes import Routes

    if name:
        area = scenario_map(scenario, name)
        routes = _routes_on_map(scenario.ues.routes, name, area)
    else:
        routes = Routes(scenario.ues.routes)
        area = _generate(scenario, seed, topology, routes)
    check_size("the network", len(routes.ids), len(area.cell_ids))
    return MapSource(scenario, area, routes, routes.ids, routes.end_us)


def _routes_on_map(path: Path, name: Path, area: GainMap) -> "Routes":
    from e2sim.routes import Routes

    anchor = read_anchor(map_path(name))
    routes = Routes(path, anchor)
    if routes.from_degrees and not anchor:
        if str(name) not in BUNDLED:
            raise InputError(
                f"{path} is in longitude and latitude, but the map {name} does not say where on the Earth it is: "
                "trace it again with `riclab map`, or give the routes in the map's metres"
            )
        _centre(routes, area.corner)  # A bundled map is of no real place.
    x = routes.points.real
    y = routes.points.imag
    if min(x.min(), y.min(), area.corner.real - x.max(), area.corner.imag - y.max()) < -area.resolution_m:
        raise InputError(
            f"{path} goes from ({x.min():.0f}, {y.min():.0f}) to ({x.max():.0f}, {y.max():.0f}) m, "
            f"but the map only from (0, 0) to ({area.corner.real:.0f}, {area.corner.imag:.0f}): "
            "shift the routes, or set channel.map=null for generated cells"
        )
    return routes


def _centre(routes: "Routes", corner: complex) -> None:
    """Moves the routes to the middle of the area from the origin to `corner`."""
    x = routes.points.real
    y = routes.points.imag
    routes.points = routes.points - complex(x.min() + x.max(), y.min() + y.max()) / 2 + corner / 2


def _generate(scenario: Scenario, seed: int, topology: "Topology | None", routes: "Routes | None") -> GainMap:
    count = len(topology.links_ms) if topology else scenario.cells.count or GENERATED_CELLS
    places = topology.places if topology else None
    positions, corner = layout.place_cells(scenario.cells, count, stream(seed, "layout"), places)
    if routes:  # The cells stand in the middle of the routes, and the area holds both.
        width_m = max(corner.real, np.ptp(routes.points.real))
        height_m = max(corner.imag, np.ptp(routes.points.imag))
        larger = complex(width_m, height_m)
        _centre(routes, larger)
        positions = positions + (larger - corner) / 2
        corner = larger
    link = scenario.carrier.frequency_ghz, scenario.cells.height_m, scenario.ues.height_m
    return rasterise(scenario.channel, link, tuple(positions), corner, seed)
