"""The orchestrator of DERRIC (HashemiNezhad, Di Maio and Braun): it chooses which nodes host controllers."""

from typing import TYPE_CHECKING, Literal

import numpy as np
from pydantic import Field

from ric.sdk import CellReport, ControllerSite, Flags, Message, on
from riclab_xapps.placement import site_policy, solvers
from riclab_xapps.placement.agent import PpoAgent
from riclab_xapps.placement.problem import MEASUREMENTS, PlacementProblem
from riclab_xapps.weights import Weights

if TYPE_CHECKING:
    from riclab_xapps.placement.ppo import Ppo

TOPIC = "placement.controllers"
_SOLVERS = {"sosc": solvers.best_single_site, "greedy": solvers.greedy, "optimal": solvers.optimal}
_TRIALS = 8  # Episodes of exploration for each report.
_ROLLOUT = 128


class Placement(PpoAgent):
    """Gives each node a controller site near its UEs, with as few controllers as pay their way."""

    policy: Literal["derric", "sodc", "sosc", "greedy", "optimal"] = "derric"
    """Learned for each domain (`derric`) or for all (`sodc`); the best single site (`sosc`); or a solver."""
    period_ms: float = Field(default=1000, gt=0)
    """How often it places the controllers."""

    model = "placement"
    sizes = site_policy.SIZES

    @property
    def per(self) -> str | None:
        return None if self.policy in ("sosc", "sodc") else "domain"

    def load(self) -> Weights | None:
        return None if self.policy in _SOLVERS else self.read()

    def new_learner(self) -> "Ppo":
        from riclab_xapps.placement.ppo import OrchestratorNetworks, Ppo

        return Ppo(OrchestratorNetworks(self.rng), self.start_weights)

    @on.message(TOPIC)
    def hear(self, message: Message) -> None:
        super().hear(message)

    @on.cells(period_ms="period_ms", measurements=MEASUREMENTS)
    def place(self, cells: CellReport) -> None:
        problem = PlacementProblem.of(cells, one_orchestrator=self.per is None)
        if not problem.scale_ms >= 0:  # NaN: the network has no UE to be near.
            return
        sites = self.choose(problem)
        site = cells.id[problem.assign(sites)]
        moved = site != cells.site
        controllers = int(np.count_nonzero(sites))
        reason = f"{self.policy}: {controllers} of {len(cells)} nodes are sites, costing {problem.cost(sites):.3g} ms"
        self.send(ControllerSite(cell=cells.id[moved], site=site[moved], reason=reason))
        self.tell(TOPIC, controllers)

    def choose(self, problem: PlacementProblem) -> Flags:
        if self.policy in _SOLVERS:
            return _SOLVERS[self.policy](problem)
        peers = sum(self.peers_summaries())
        if self.learn:
            # A placement's cost follows from the report, so the agent can explore without trying each on the network.
            exploration = site_policy.Exploration(self.rollout, self.rng)
            for _ in range(_TRIALS):
                site_policy.choose_sites(problem, peers, self.actor, exploration)
            self.learn_after(_ROLLOUT)
        return site_policy.choose_sites(problem, peers, self.actor)
