"""The table of cells: where each stands, which E2 node runs it, and what it sends on."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from e2proto.arrays import Counts, Ids, Indexes, Positions, Values
from e2sim.scenario.settings import Scenario

SUBCARRIERS_PER_PRB = 12


@dataclass(frozen=True)
class Carrier:
    """Only cells on the same carrier interfere."""

    prbs: int
    slot_ms: float
    noise_mw: float
    """In one resource element."""


class Cells:
    """One row for each cell, in the order of their ids. Sites, nodes and carriers are counted from 0."""

    def __init__(
        self,
        *,
        id: Ids,
        site: Indexes,
        node: Indexes,
        carrier: Indexes,
        tx_power_dbm: Values,
        site_positions: Positions,
        carriers: Sequence[Carrier],
    ) -> None:
        self.id = id
        self.site = site
        """Its mast. This is not the site of its controller, which is a node of the transport graph."""
        self.node = node
        """The E2 node that runs it."""
        self.carrier = carrier
        self.carriers = carriers

        self.position: Positions = site_positions[site]
        self.prbs: Counts = np.array([each.prbs for each in carriers])[carrier]
        self.slot_ms: Values = np.array([each.slot_ms for each in carriers])[carrier]
        self.noise_mw: Values = np.array([each.noise_mw for each in carriers], np.float32)[carrier]
        self.tx_power_w: Values = np.array([10 ** (dbm / 10 - 3) for dbm in tx_power_dbm.tolist()])
        """Over the whole carrier, with every PRB in use."""
        self.element_dbm: Values = (tx_power_dbm - 10 * np.log10(SUBCARRIERS_PER_PRB * self.prbs)).astype(np.float32)
        """The same in one resource element."""
        self.is_on_carrier: Values = (carrier[:, None] == np.arange(len(carriers))).astype(np.float32)
        """(cells, carriers): 1 or 0, to multiply by."""
        self.first_of_node: Indexes = np.unique(node, return_index=True)[1]
        """(nodes,). On E2 and in the transport graph, a node has the id and the position of its first cell."""

    @classmethod
    def alike(cls, scenario: Scenario, ids: Ids, positions: Positions) -> Self:
        """Cells on the scenario's carrier and at its power, each with a site and a node of its own."""
        carrier = scenario.carrier
        return cls(
            id=ids,
            site=np.arange(len(ids)),
            node=np.arange(len(ids)),
            carrier=np.zeros(len(ids), np.intp),
            tx_power_dbm=np.full(len(ids), float(scenario.cells.tx_power_dbm)),
            site_positions=positions,
            carriers=[Carrier(prbs=carrier.prbs, slot_ms=carrier.slot_ms, noise_mw=carrier.noise_mw)],
        )

    def __len__(self) -> int:
        return len(self.id)

    @property
    def node_ids(self) -> Ids:
        """(nodes,)"""
        return self.id[self.first_of_node]
