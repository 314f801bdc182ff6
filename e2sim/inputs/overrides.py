"""The settings that a trace, a map, a list of cells, routes or a graph take the place of."""

from collections.abc import Collection
from operator import attrgetter
from pathlib import Path
from typing import Any

from e2proto.errors import InputError
from e2sim.scenario.cells import NamedCarrier
from e2sim.scenario.settings import GENERATED_CELLS, Scenario

_GRID = ("cells.sectors", "cells.layout", "cells.wrap_around")
_RADIO = (
    *_GRID,
    "carrier.frequency_ghz",
    "cells.list",
    "ues.floors",
    "cells.spacing_m",
    "cells.height_m",
    "ues.height_m",
    "channel.model",
    "channel.shadowing_scale",
    "channel.resolution_m",
)
_WALKS = ("ues.count", "ues.speed_mps", "ues.edge_share", "ues.indoor_share", "ues.min_distance_m")
_REMEDIES = {
    "channel.trace": "set channel.trace=null for a modelled network",
    "channel.map": "set channel.map=null for generated cells, or trace another map with `riclab map`",
    "cells.list": "set cells.list=null for a grid",
    "carriers": "change it there",
    "ues.routes": "set ues.routes=null for UEs that walk at random",
    "transport.graph": "set transport.graph=null for generated links",
}


def overridden(scenario: Scenario) -> dict[str, str]:
    """Each setting that has no effect, with the setting that names the file in its place."""
    found: dict[str, str] = {}
    if scenario.transport.graph:
        found["transport.stretch"] = "transport.graph"
    if scenario.carriers:
        for key in NamedCarrier.model_fields.keys() - {"name"}:
            if all(getattr(carrier, key) is not None for carrier in scenario.carriers):
                found[f"carrier.{key}"] = "carriers"
    if scenario.ues.routes:
        found |= dict.fromkeys(_WALKS, "ues.routes")
    if scenario.channel.trace:
        found |= dict.fromkeys([*_RADIO, *_WALKS, "cells.count", "channel.map", "carriers"], "channel.trace")
        if not scenario.transport.graph:  # With no positions, links have no lengths.
            found |= dict.fromkeys(["transport.stretch", "transport.ms_per_km"], "channel.trace")
    elif scenario.channel.map:
        found |= dict.fromkeys(_RADIO, "channel.map")
    elif scenario.cells.list:
        found |= dict.fromkeys([*_GRID, "cells.count"], "cells.list")
    elif scenario.transport.graph:
        found |= dict.fromkeys(["cells.count", "cells.layout"], "transport.graph")
    return found


def values_used(scenario: Scenario) -> dict[str, Any]:
    """What a run uses in place of settings, where that is one value. This reads the scenario's files."""
    # The readers are slow to load, and a scenario that is refused does not need them.
    from e2sim.inputs.cell_lists import cell_list
    from e2sim.inputs.maps import UE_HEIGHT_M, map_path, read_traced_map

    used: dict[str, Any] = {"cells.count": scenario.cells.count or GENERATED_CELLS}
    if scenario.ues.routes:
        from e2sim.inputs.routes.reading import read_routes

        used["ues.count"] = len(read_routes(scenario.ues.routes).routes.ue_ids)
    if scenario.channel.trace:
        from e2sim.inputs.traces import read_trace

        trace = read_trace(scenario.channel.trace)
        used["cells.count"] = len(trace.cell_ids)
        used["ues.count"] = len(trace.ue_ids)
    elif scenario.channel.map:
        area, cells, _ = read_traced_map(map_path(scenario.channel.map))
        used["cells.count"] = scenario.cells.count or len(area.cell_ids)
        used["channel.resolution_m"] = area.resolution_m
        used["ues.height_m"] = UE_HEIGHT_M
        frequencies_ghz = {cell.frequency_ghz for cell in cells} - {None}
        if len(frequencies_ghz) == 1:
            used["carrier.frequency_ghz"] = frequencies_ghz.pop()
    elif scenario.cells.list:
        used["cells.count"] = len(cell_list(scenario.cells.list).cells)
    elif scenario.transport.graph:
        from e2sim.inputs.graphs import read_topology

        topology = read_topology(scenario.transport.graph, scenario.transport)
        used["cells.count"] = len(topology.links_ms)
        if topology.places is None:
            used["cells.layout"] = scenario.cells.layout
    return used


def refuse_overridden(scenario: Scenario, given: Collection[str]) -> None:
    """A setting that was given for this run must take effect, or be what the file gives anyway."""
    sources = overridden(scenario)
    doubtful = [name for name in given if name in sources and attrgetter(name)(scenario) not in (None, ())]
    if not doubtful:
        return
    used = values_used(scenario)
    for name in doubtful:
        if attrgetter(name)(scenario) != used.get(name):
            source = sources[name]
            effect = f"sets it to {used[name]}" if name in used else "takes its place"
            file = attrgetter(source)(scenario)
            named = f"{source} ({file})" if isinstance(file, Path) else source
            raise InputError(
                f"{name} would have no effect, since {named} {effect}. Leave {name} out, or {_REMEDIES[source]}."
            )
