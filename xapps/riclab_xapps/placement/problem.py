"""Where to put controllers: a facility location problem."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ric.sdk import CellReport, Flags, Indexes, Values

ORCHESTRATOR_WEIGHT = 0.2
CONTROLLER_CHARGE = 0.025  # Of the best single site's mean latency, as is the charge for a move.
MOVE_CHARGE = 0.005

MEASUREMENTS = ["site", "orchestrator", "ue_share", "latency_ms", "node_index", "best_single_latency_ms"]


@dataclass(frozen=True)
class PlacementProblem:
    """One orchestrator's nodes, by their rows. A placement is a mask over them. The domains' costs add up."""

    latency_ms: Values  # (nodes, nodes)
    ue_share: Values  # Of the whole network's UEs.
    orchestrator_ms: Values
    in_use: Flags
    scale_ms: float  # The UEs' mean latency to the best single site.

    @classmethod
    def of(cls, cells: CellReport, *, one_orchestrator: bool = False) -> "PlacementProblem":
        """With `one_orchestrator`, the cells are the whole network, and that one stands at its medoid."""
        latency_ms = cells.latency_ms[:, cells.node_index]
        if one_orchestrator:
            orchestrator_ms = latency_ms[:, latency_ms.sum(axis=0).argmin()]
        else:
            orchestrator_ms = cells.latency_ms[np.arange(len(cells)), cells.at(cells.orchestrator).node_index]
        return cls(
            latency_ms=latency_ms,
            ue_share=cells.ue_share.astype(float),
            orchestrator_ms=orchestrator_ms,
            in_use=np.isin(cells.id, cells.site),
            scale_ms=float(cells.best_single_latency_ms[0]),
        )

    def __len__(self) -> int:
        return len(self.ue_share)

    @cached_property
    def path_ms(self) -> Values:
        """(node, site): the latency to the site, and a share of the site's latency to its orchestrator."""
        return np.asarray(self.latency_ms + ORCHESTRATOR_WEIGHT * self.orchestrator_ms)

    @cached_property
    def charge_ms(self) -> Values:
        """What it costs to have a controller on each node."""
        return self.scale_ms * np.where(self.in_use, CONTROLLER_CHARGE, CONTROLLER_CHARGE + MOVE_CHARGE)

    def cost(self, sites: Flags) -> float:
        return float(self.ue_share @ self.path_ms[:, sites].min(axis=1) + self.charge_ms[sites].sum())

    def costs_with_one_more(self, sites: Flags) -> Values:
        """The cost if each node in turn were added to `sites`."""
        nearest_ms = self.path_ms[:, sites].min(axis=1, initial=np.inf)
        charges_ms = self.charge_ms[sites].sum() + np.where(sites, 0, self.charge_ms)
        return np.asarray(self.ue_share @ np.minimum(nearest_ms[:, None], self.path_ms) + charges_ms)

    def assign(self, sites: Flags) -> Indexes:
        """Each node's site, by row."""
        return np.asarray(np.flatnonzero(sites)[self.path_ms[:, sites].argmin(axis=1)])

    def only(self, node: int | np.integer) -> Flags:
        return np.asarray(np.arange(len(self)) == node)
