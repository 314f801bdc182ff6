"""Builds a scenario's environment: from its trace, map, routes and graph, or else from the models."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from e2proto.errors import InputError
from e2sim.inputs.maps import BUNDLED, map_path, read_anchor, scenario_map
from e2sim.radio import layout
from e2sim.radio.cells import Cells
from e2sim.radio.channel import MapSource
from e2sim.radio.environment import Environment
from e2sim.radio.gainmap import GainMap
from e2sim.radio.routes import Routes
from e2sim.radio.trace import NOWHERE
from e2sim.radio.urban import urban_map
from e2sim.radio.walks import Walks
from e2sim.randomness import stream
from e2sim.scenario.limits import check_size
from e2sim.scenario.settings import GENERATED_CELLS, Scenario

if TYPE_CHECKING:
    from e2sim.inputs.graphs import Topology


def open_environment(scenario: Scenario, seed: int) -> Environment:
    topology = None
    if scenario.transport.graph:
        from e2sim.inputs.graphs import read_topology  # It loads networkx, which nothing else in a run needs.

        topology = read_topology(scenario.transport.graph, scenario.transport)

    if scenario.channel.trace:
        environment = _from_trace(scenario, scenario.channel.trace)
    elif scenario.ues.routes:
        environment = _with_routes(scenario, scenario.ues.routes, seed, topology)
    else:
        environment = _with_walks(scenario, seed, topology)

    if topology is None:
        return environment
    nodes = len(environment.cells.node_ids)
    if len(topology.links_ms) != nodes:
        graph = scenario.transport.graph
        raise InputError(f"{graph} has {len(topology.links_ms)} nodes, but the channel has {nodes} cells")
    return replace(environment, links_ms=topology.links_ms)


def _from_trace(scenario: Scenario, path: Path) -> Environment:
    from e2sim.inputs.traces import read_trace

    trace = read_trace(path)
    cells = Cells.alike(scenario, trace.cell_ids, np.full(len(trace.cell_ids), NOWHERE))
    return Environment(cells=cells, source=trace, most_ues=len(trace.ue_ids), end_us=trace.end_us)


def _with_walks(scenario: Scenario, seed: int, topology: "Topology | None") -> Environment:
    map_name = scenario.channel.map
    area = scenario_map(scenario, map_name) if map_name else _generated_map(scenario, seed, topology, None)
    ues = scenario.ues
    check_size("the network", ues.count, len(area.cell_ids))
    walks = Walks(
        layout.ue_ids(ues.count),
        area,
        stream(seed, "mobility"),
        speed_mps=ues.speed_mps,
        edges=area.edge_points,
        edge_share=ues.edge_share,
    )
    cells = Cells.alike(scenario, area.cell_ids, area.cell_positions)
    return Environment(cells=cells, source=MapSource(cells, area, walks), most_ues=ues.count, area=area)


def _with_routes(scenario: Scenario, path: Path, seed: int, topology: "Topology | None") -> Environment:
    from e2sim.inputs.routes.reading import read_routes

    if scenario.channel.map:
        area = scenario_map(scenario, scenario.channel.map)
        routes = _routes_on_map(path, scenario.channel.map, area)
    else:
        routes = read_routes(path).routes
        area = _generated_map(scenario, seed, topology, routes)
    most_ues = routes.most_at_once
    check_size("the network", most_ues, len(area.cell_ids))
    cells = Cells.alike(scenario, area.cell_ids, area.cell_positions)
    source = MapSource(cells, area, routes)
    return Environment(cells=cells, source=source, most_ues=most_ues, area=area, end_us=routes.end_us)


def _routes_on_map(path: Path, map_name: Path, area: GainMap) -> Routes:
    from e2sim.inputs.routes.reading import read_routes

    anchor = read_anchor(map_path(map_name))
    routes, was_in_degrees = read_routes(path, anchor)
    if was_in_degrees and not anchor:
        if str(map_name) not in BUNDLED:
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


def _generated_map(scenario: Scenario, seed: int, topology: "Topology | None", routes: Routes | None) -> GainMap:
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
    return urban_map(
        scenario.channel,
        tuple(positions),
        corner,
        frequency_ghz=scenario.carrier.frequency_ghz,
        cell_height_m=scenario.cells.height_m,
        ue_height_m=scenario.ues.height_m,
        seed=seed,
    )
