"""Builds a scenario's environment: from its trace, map, list of cells, routes and graph, or else from the models."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from e2proto.errors import InputError
from e2sim.inputs import cell_plans
from e2sim.inputs.bundled import MAPS
from e2sim.inputs.cell_lists import cell_list
from e2sim.inputs.maps import UE_HEIGHT_M, map_path, read_anchor, scenario_map
from e2sim.radio import layout
from e2sim.radio.cells import Cell, Cells
from e2sim.radio.channel import MappedCells, MapSource, SignalSource
from e2sim.radio.environment import Environment
from e2sim.radio.gainmap import GainMap
from e2sim.radio.indoors import IndoorSource
from e2sim.radio.routes import Routes
from e2sim.radio.trace import NOWHERE
from e2sim.radio.urban import urban_map
from e2sim.radio.walks import Walks
from e2sim.randomness import stream
from e2sim.scenario.cells import ListedCell
from e2sim.scenario.limits import check_size
from e2sim.scenario.settings import GENERATED_CELLS, Scenario

if TYPE_CHECKING:
    from e2sim.inputs.graphs import Topology


class _Ground(NamedTuple):
    """Cells on their map, which is without the sectors' beams, and the routes on it if there are any."""

    cells: Cells
    area: GainMap
    routes: Routes | None


def open_environment(scenario: Scenario, seed: int) -> Environment:
    topology = None
    if scenario.transport.graph:
        from e2sim.inputs.graphs import read_topology  # It loads networkx, which nothing else in a run needs.

        topology = read_topology(scenario.transport.graph, scenario.transport)

    if scenario.channel.trace:
        environment = _from_trace(scenario, scenario.channel.trace)
    elif scenario.channel.map:
        environment = _populated(scenario, _traced(scenario, scenario.channel.map), seed)
    elif scenario.cells.list:
        environment = _populated(scenario, _listed(scenario, scenario.cells.list, seed), seed)
    else:
        environment = _populated(scenario, _generated(scenario, seed, topology), seed)

    if topology is None:
        return environment
    cells = environment.cells
    nodes = len(cells.node_ids)
    if len(topology.links_ms) != nodes:
        found = f"{nodes} cells" if nodes == len(cells) else f"{nodes} E2 nodes"
        raise InputError(f"{scenario.transport.graph} has {len(topology.links_ms)} nodes, but the channel has {found}")
    return replace(environment, links_ms=topology.links_ms)


def _from_trace(scenario: Scenario, path: Path) -> Environment:
    from e2sim.inputs.traces import read_trace

    trace = read_trace(path)
    cells = Cells(cell_plans.alike(scenario, trace.cell_ids, np.full(len(trace.cell_ids), NOWHERE)))
    return Environment(cells=cells, sources=[trace], most_ues=len(trace.ue_ids), end_us=trace.end_us)


def _populated(scenario: Scenario, ground: _Ground, seed: int) -> Environment:
    cells, area, routes = ground
    ues = scenario.ues
    most_ues = routes.most_at_once if routes else ues.count
    check_size("the network", most_ues, len(cells))
    area = _kept_from_masts(area, cells, ues.min_distance_m)
    coverage = MappedCells(cells, area, UE_HEIGHT_M if scenario.channel.map else ues.height_m)
    if routes:
        return Environment(cells, [MapSource(coverage, routes)], most_ues, coverage, end_us=routes.end_us)

    ids = layout.ue_ids(ues.count)
    outdoors = ues.count - round(ues.indoor_share * ues.count)
    walks = Walks(
        ids[:outdoors],
        area,
        stream(seed, "mobility"),
        speed_mps=ues.speed_mps,
        edges=coverage.area.edge_points,
        edge_share=ues.edge_share,
    )
    sources: list[SignalSource] = [MapSource(coverage, walks)]
    if outdoors < ues.count:
        sources.append(IndoorSource(ids[outdoors:], scenario, cells, area, stream(seed, "indoors")))
    return Environment(cells, sources, most_ues, coverage, indoor_ids=ids[outdoors:])


def _kept_from_masts(area: GainMap, cells: Cells, distance_m: float) -> GainMap:
    if not distance_m:
        return area
    points = area.all_points()
    outdoors = area.outdoors.copy()
    for site in set(cells.position.tolist()):
        outdoors &= np.abs(points - site) >= distance_m
    if not outdoors.any():
        raise InputError(f"ues.min_distance_m is {distance_m:g}, which leaves no place for a UE")
    return replace(area, outdoors=outdoors)


def _traced(scenario: Scenario, name: Path) -> _Ground:
    cells, area = scenario_map(scenario, name)
    routes = _routes_on_map(scenario.ues.routes, name, area) if scenario.ues.routes else None
    return _Ground(cells, area, routes)


def _listed(scenario: Scenario, source: Path | tuple[ListedCell, ...], seed: int) -> _Ground:
    """Routes keep their place among the cells, and the area holds both."""
    listed = cell_list(source)
    positions, anchor = listed.positions()
    margin_m = scenario.cells.spacing_m / 2
    routes = None
    if scenario.ues.routes:
        from e2sim.inputs.routes.reading import read_routes

        routes, was_in_degrees = read_routes(scenario.ues.routes, anchor)
        if was_in_degrees != (anchor is not None):
            raise InputError("give cells.list and ues.routes both in metres, or both in longitude and latitude")
        origin, corner = layout.around(np.concatenate([positions, routes.points]), margin_m)
        routes.points = routes.points - origin
    else:
        origin, corner = layout.around(positions, margin_m)
    cells = cell_plans.as_listed(scenario, listed.cells, listed.labels, positions - origin)
    cells.sort(key=lambda cell: cell.id)
    return _modelled(scenario, cells, corner, routes=routes, wrap=(), seed=seed)


def _generated(scenario: Scenario, seed: int, topology: "Topology | None") -> _Ground:
    count = len(topology.links_ms) if topology else scenario.cells.count or GENERATED_CELLS
    places = topology.places if topology else None
    if scenario.cells.wrap_around:
        if places is not None:
            raise InputError(f"cells.wrap_around needs the grid, but {scenario.transport.graph} places the sites")
        if scenario.cells.layout != "hex" or scenario.ues.routes:
            raise InputError("cells.wrap_around needs cells.layout=hex, and UEs that do not come from ues.routes")
    sites, corner, wrap = layout.place_sites(scenario.cells, count, stream(seed, "layout"), places)
    routes = None
    if scenario.ues.routes:  # The cells stand in the middle of the routes, and the area holds both.
        from e2sim.inputs.routes.reading import read_routes

        routes = read_routes(scenario.ues.routes).routes
        width_m = max(corner.real, np.ptp(routes.points.real))
        height_m = max(corner.imag, np.ptp(routes.points.imag))
        larger = complex(width_m, height_m)
        _centre(routes, larger)
        sites = sites + (larger - corner) / 2
        corner = larger
    return _modelled(scenario, cell_plans.on_sites(scenario, sites), corner, routes=routes, wrap=wrap, seed=seed)


def _modelled(
    scenario: Scenario,
    cells: list[Cell],
    corner: complex,
    *,
    routes: Routes | None,
    wrap: tuple[complex, ...],
    seed: int,
) -> _Ground:
    area = urban_map(scenario.channel, tuple(cells), corner, wrap=wrap, ue_height_m=scenario.ues.height_m, seed=seed)
    return _Ground(Cells(cells, elements=scenario.cells.elements, wrap=wrap), area, routes)


def _routes_on_map(path: Path, map_name: Path, area: GainMap) -> Routes:
    from e2sim.inputs.routes.reading import read_routes

    anchor = read_anchor(map_path(map_name))
    routes, was_in_degrees = read_routes(path, anchor)
    if was_in_degrees and not anchor:
        if str(map_name) not in MAPS:
            raise InputError(
                f"{path} is in longitude and latitude, but the map {map_name} does not say where on the Earth it is: "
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


def _centre(routes: Routes, corner: complex) -> None:
    """Moves the routes to the middle of the area from the origin to `corner`."""
    x = routes.points.real
    y = routes.points.imag
    routes.points = routes.points - complex(x.min() + x.max(), y.min() + y.max()) / 2 + corner / 2
