"""Things that happen to the network, from its scenario or from the Lab."""

from collections.abc import Iterable

import numpy as np

from e2proto.errors import InputError, listing
from e2sim.channel import MapSource
from e2sim.network import Network
from e2sim.settings import Event, check_size


def check(network: Network, events: Iterable[Event]) -> None:
    """Raises an InputError if one of them, in this order, could not happen to this network."""
    ues, crowds = len(network.population.ids), len(network.population.crowds)
    for event in events:
        where = f"the event {event.event}" + (f" at {event.at_s:g} s" if event.at_s else "")
        for cell in (event.cell, event.to):
            if cell is not None and cell not in network.cell_ids.tolist():
                raise InputError(f"{where}: no cell has the id {cell}. Known: {listing(network.cell_ids, 20)}")
        if event.slice is not None and event.slice not in network.slices.ids.tolist():
            raise InputError(f"{where}: no slice has the id {event.slice}. Known: {listing(network.slices.ids)}")
        ues, crowds = ues + (event.count or 0), crowds + {"crowd_arrives": 1, "crowd_leaves": -1}.get(event.event, 0)
        if crowds < 0:
            raise InputError(f"{where}: no crowd has arrived")
        if event.count and not isinstance(network.source, MapSource):
            raise InputError(f"{where}: a trace has no places for a crowd to go")
        check_size(f"after {where}, the network", ues, network.cell_count)
        if event.event == "traffic_surges" and network.scenario.traffic.model != "sessions":
            raise InputError(f"{where} needs traffic.model=sessions: here UEs ask for fixed PRBs")
        if event.to is not None:
            linked = network.cell_ids[np.isfinite(network.transport.links_ms[_index(network, event.cell)])]
            if event.to not in linked.tolist():
                raise InputError(f"{where}: cell {event.cell} has no link to {event.to}, only to {listing(linked)}")


def apply(network: Network, event: Event) -> None:
    cell, cells = _index(network, event.cell), network.cells
    match event.event:
        case "cell_fails":
            cells.failed[cell] = True
        case "cell_degrades":
            cells.capacity_share[cell] = event.factor
        case "cell_returns":
            cells.failed[cell], cells.capacity_share[cell] = False, 1
        case "crowd_arrives":
            network.population.add_crowd(event.count or 0, cell, event.radius_m)
        case "crowd_leaves":
            network.population.remove_crowd()
        case "traffic_surges":
            network.slices.surge[(network.slices.ids == event.slice) | (event.slice is None)] = event.factor
        case "link_slows":
            others = slice(None) if event.to is None else _index(network, event.to)
            network.transport.slow(cell, others, event.extra_ms or 0)
    cells.update()
    network.stations.set_failed(cells.failed)


def _index(network: Network, cell: int | None) -> int:
    return int(network.cell_ids.searchsorted(cell or 0))
