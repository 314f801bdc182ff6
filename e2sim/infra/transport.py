"""The transport graph: latencies between E2 nodes, the orchestrators' domains, and each node's controller."""

from typing import NamedTuple

import numpy as np

from e2proto.arrays import Counts, Indexes, Positions, Values
from e2sim.infra.geometry import gabriel_graph, k_medoids, shortest_paths
from e2sim.radio.cells import Cells
from e2sim.scenario.settings import Scenario, TransportSettings


class ControllerSites(NamedTuple):
    """Where each cell's controller is."""

    host: Indexes
    """The node that it runs on. E2 calls this the cell's `site`."""
    latency_ms: Values
    """One way."""
    round_trip_steps: Counts
    controllers: int
    """How many nodes are hosts."""


class Transport:
    """Latencies are one-way, along the shortest path. `placement` is replaced and never changed."""

    def __init__(self, scenario: Scenario, cells: Cells, links_ms: Values | None) -> None:
        self._step_ms = scenario.step_ms
        self._node_of_cell = cells.node
        if links_ms is None:
            links_ms = _neighbours_linked(scenario.transport, cells.position[cells.first_of_node])
        self.links_ms = links_ms
        """(nodes, nodes), and infinite where there is no link."""
        self._extra_ms = np.zeros(links_ms.shape)
        self.latency_ms = self._shortest_paths()
        """(nodes, nodes)"""

        orchestrators, domain = k_medoids(self.latency_ms, min(scenario.transport.orchestrators, len(links_ms)))
        self.domain: Indexes = domain[cells.node]
        """(cells,)"""
        self.orchestrator: Indexes = orchestrators[self.domain]
        """(cells,): the node that hosts it."""
        self._host_of_node = np.full(len(links_ms), self.latency_ms.sum(axis=0).argmin())
        self.moves = 0
        """How often a node has become a host."""
        self.placement = self._placement()

    def slow(self, node: int, others: int | slice, extra_ms: float) -> None:
        """Sets what is added to some of a node's links. The domains stay as they are."""
        self._extra_ms[node, others] = extra_ms
        self._extra_ms[others, node] = extra_ms
        self.latency_ms = self._shortest_paths()
        self.placement = self._placement()

    def move_controllers(self, nodes: Indexes, hosts: Indexes) -> None:
        hosts_before = self._host_of_node.copy()
        self._host_of_node[nodes] = hosts
        self.moves += len(np.setdiff1d(self._host_of_node, hosts_before))
        self.placement = self._placement()

    def best_single_latency_ms(self, users: Values) -> float:
        """The users' mean latency to the one host that is best for them all, given how many each cell has."""
        if not users.any():
            return np.nan
        users_of_node = np.bincount(self._node_of_cell, users)
        return float((users_of_node @ self.latency_ms).min() / users.sum())

    def _shortest_paths(self) -> Values:
        return shortest_paths(self.links_ms + self._extra_ms)

    def _placement(self) -> ControllerSites:
        host = self._host_of_node[self._node_of_cell]
        latency_ms = self.latency_ms[self._node_of_cell, host]
        round_trip_steps = np.ceil((2 * latency_ms / self._step_ms).round(9)).astype(np.int64)
        return ControllerSites(
            host=host,
            latency_ms=latency_ms,
            round_trip_steps=round_trip_steps.clip(min=1),
            controllers=len(np.unique(self._host_of_node)),
        )


def _neighbours_linked(transport: TransportSettings, positions: Positions) -> Values:
    # A trace has no positions, so there every node is one hop from every other.
    distance_km = np.nan_to_num(np.abs(positions[:, None] - positions) / 1000)
    length_ms = distance_km * (transport.stretch * transport.ms_per_km) + transport.hop_ms
    return np.where(gabriel_graph(distance_km), length_ms, np.inf)
