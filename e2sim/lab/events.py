"""Makes things happen to the network, its E2 link or the RIC, from a scenario or from the Lab."""

from collections.abc import Iterable
from typing import assert_never

import numpy as np

from e2proto.errors import InputError, listing
from e2proto.v1 import e2_pb2 as e2
from e2sim.agent.degradation import Conditions
from e2sim.agent.protobuf import ProtobufAdapter
from e2sim.radio.environment import Environment
from e2sim.ran.network import Network
from e2sim.scenario.events import (
    CellDegrades,
    CellFails,
    CellReturns,
    CrowdArrives,
    CrowdLeaves,
    E2Degrades,
    E2Fault,
    Event,
    LinkSlows,
    NetworkEvent,
    NodeDisconnects,
    NodeReconnects,
    RicFault,
    RicRestarts,
    TrafficSurges,
    XAppCrashes,
    XAppStalls,
    title,
)
from e2sim.scenario.limits import check_size


def check(network: Network, environment: Environment, events: Iterable[Event]) -> None:
    """Raises an InputError if one of them, in this order, could not happen to this network."""
    crowd_sizes = network.population.crowd_sizes
    for event in events:
        try:
            _check_one(network, environment, event, crowd_sizes)
        except InputError as error:
            raise InputError(f"{title(event)}: {error}") from None


def _check_one(network: Network, environment: Environment, event: Event, crowd_sizes: list[int]) -> None:
    """It keeps `crowd_sizes` up to date."""
    match event:
        case CellFails() | CellDegrades() | CellReturns() | NodeDisconnects() | NodeReconnects():
            _cell(network, event.cell)
        case CrowdArrives():
            _cell(network, event.cell)
            if environment.area is None:
                raise InputError("a trace has no places for a crowd to go")
            crowd_sizes.append(event.count)
            check_size("the network then", environment.most_ues + sum(crowd_sizes), len(network.cells))
        case CrowdLeaves():
            if not crowd_sizes:
                raise InputError("no crowd has arrived")
            crowd_sizes.pop()
        case TrafficSurges():
            if event.slice is not None and event.slice not in network.slices.id.tolist():
                raise InputError(f"no slice has the id {event.slice}. Known: {listing(network.slices.id)}")
            if network.scenario.traffic.model == "prbs":
                raise InputError("it needs traffic.model=sessions, and here UEs ask for fixed PRBs")
        case LinkSlows():
            is_linked = np.isfinite(network.transport.links_ms[_node(network, event.cell)])
            if event.to is not None and not is_linked[_node(network, event.to)]:
                linked = listing(network.cells.node_ids[is_linked])
                raise InputError(f"cell {event.cell} has no link to {event.to}, only to {linked}")
        case E2Degrades() | RicRestarts() | XAppCrashes() | XAppStalls():
            pass
        case _:
            assert_never(event)


def apply(network: Network, adapter: ProtobufAdapter, event: Event) -> e2.Fault | None:
    """Returns what the RIC must be told, if the event is one that only the RIC can make happen."""
    if isinstance(event, RicFault):
        return fault_of(event, network.time_us)
    if isinstance(event, E2Fault):
        _apply_to_e2(network, adapter, event)
    else:
        _apply_to_network(network, event)
    return None


def fault_of(event: RicFault, now_us: int) -> e2.Fault:
    match event:
        case RicRestarts():
            fault = e2.Fault(kind=e2.FAULT_KIND_RIC_RESTARTS, duration_us=_us(event.down_ms))
        case XAppCrashes():
            fault = e2.Fault(kind=e2.FAULT_KIND_XAPP_CRASHES, xapp=event.xapp, duration_us=_us(event.down_ms))
        case XAppStalls():
            fault = e2.Fault(kind=e2.FAULT_KIND_XAPP_STALLS, xapp=event.xapp, duration_us=_us(event.for_ms))
        case _:
            assert_never(event)
    fault.time_us = now_us
    return fault


def _apply_to_e2(network: Network, adapter: ProtobufAdapter, event: E2Fault) -> None:
    if isinstance(event, E2Degrades):
        adapter.degrade(Conditions(delay_us=_us(event.delay_ms), jitter_us=_us(event.jitter_ms), loss=event.loss))
    else:
        cells_of_node = network.cells.id[network.cells.node == _node(network, event.cell)]
        adapter.set_connected(cells_of_node, connected=isinstance(event, NodeReconnects))


def _apply_to_network(network: Network, event: NetworkEvent) -> None:
    match event:
        case CellFails():
            _set_failed(network, _cell(network, event.cell), failed=True)
        case CellDegrades():
            network.availability.capacity_share[_cell(network, event.cell)] = event.factor
        case CellReturns():
            cell = _cell(network, event.cell)
            network.availability.capacity_share[cell] = 1
            _set_failed(network, cell, failed=False)
        case CrowdArrives():
            network.population.add_crowd(event.count, _cell(network, event.cell), event.radius_m)
        case CrowdLeaves():
            network.population.remove_crowd()
        case TrafficSurges():
            slices = network.slices
            slices.surge[slice(None) if event.slice is None else slices.id == event.slice] = event.factor
        case LinkSlows():
            others = slice(None) if event.to is None else _node(network, event.to)
            network.transport.slow(_node(network, event.cell), others, event.extra_ms)
        case _:
            assert_never(event)


def _us(ms: float) -> int:
    return round(ms * 1000)


def _set_failed(network: Network, cell: int, *, failed: bool) -> None:
    network.availability.set_failed(cell, failed=failed)
    network.base_stations.set_failed(network.availability.failed)


def _cell(network: Network, cell_id: int) -> int:
    ids: list[int] = network.cells.id.tolist()
    if cell_id not in ids:
        raise InputError(f"no cell has the id {cell_id}. Known: {listing(ids, 20)}")
    return ids.index(cell_id)


def _node(network: Network, cell_id: int) -> int:
    return int(network.cells.node[_cell(network, cell_id)])
