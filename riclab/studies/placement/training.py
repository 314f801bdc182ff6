"""Trains the orchestrators and the controllers on the emulator."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from ric.sdk import Flags, XApp
from riclab import Testbed
from riclab.studies import seeds
from riclab.studies.placement.setting import HANDOVER, POWER_PRICE, WARM_UP_S, reward, sized
from riclab_xapps.placement import site_policy, solvers
from riclab_xapps.placement.power import Power
from riclab_xapps.placement.ppo import ControllerNetworks, OrchestratorNetworks, Ppo
from riclab_xapps.placement.problem import PlacementProblem
from riclab_xapps.placement.rollout import Rollout
from riclab_xapps.placement.site_policy import Exploration
from riclab_xapps.weights import Mlp, Weights

_VALIDATE_EVERY = 10
_VALIDATION_SIZES = (10, 20, 30, 50, 70, 100)

Episode = list[PlacementProblem]  # One orchestrator's reports, a second apart.


class _PpoTrainer:
    def __init__(self, ppo: Ppo, seed: int) -> None:
        self._ppo = ppo
        self._seed = seed

    def train(self, number: int, rounds: int) -> float | None:
        exploration = Exploration(Rollout(), np.random.default_rng([self._seed, number]))
        self._explore(number, exploration)
        # The learning rate falls to 0 over the last third.
        self._ppo.learn(exploration.rollout, exploration.rng, rate_share=min(1, 3 * (1 - number / rounds)))
        is_due = (number + 1) % _VALIDATE_EVERY == 0 or number + 1 == rounds
        return self._validate() if is_due else None

    def weights(self) -> Weights:
        return self._ppo.weights

    def checkpoint(self) -> Weights:
        return self._ppo.checkpoint()

    def restore(self, saved: Weights) -> None:
        self._ppo.restore(saved)

    def _explore(self, number: int, exploration: Exploration) -> None:
        raise NotImplementedError

    def _validate(self) -> float:
        raise NotImplementedError


class PlacementTrainer(_PpoTrainer):
    """A round plays `_EPISODES` of the emulator's reports, and learns from them once."""

    model = "placement"
    measure = "cost above the optimum on the validation seeds, %"
    _EPISODES = 40

    def __init__(self, policy: str, seed: int, layouts: int) -> None:
        super().__init__(Ppo(OrchestratorNetworks(np.random.default_rng(seed))), seed)
        self._one_orchestrator = policy == "sodc"
        self._layouts = layouts
        self._actor = Mlp(self._ppo.weights, "actor")

    def _explore(self, number: int, exploration: Exploration) -> None:
        for index in exploration.rng.integers(len(self._training), size=self._EPISODES):
            self._play(self._training[index], exploration)

    def _validate(self) -> float:
        our_cost = 0.0
        best_cost = 0.0
        for episode in self._validation:
            for problem, sites in self._play(episode):
                our_cost += problem.cost(sites) / problem.scale_ms
                best_cost += problem.cost(solvers.optimal(problem)) / problem.scale_ms
        return 100 * (our_cost / best_cost - 1)

    def _play(self, episode: Episode, exploration: Exploration | None = None) -> list[tuple[PlacementProblem, Flags]]:
        """Each placement is in use at the next report, and stands in for the summaries of like peers."""
        played = []
        sites = None
        for problem in episode:
            peers_controllers = 0
            if sites is not None:
                problem = replace(problem, in_use=sites)
                if not self._one_orchestrator:
                    peers_controllers = int(np.count_nonzero(sites))
            sites = site_policy.choose_sites(problem, peers_controllers, self._actor, exploration)
            played.append((problem, sites))
        return played

    @cached_property
    def _training(self) -> list[Episode]:
        episodes = []
        sizes = np.random.default_rng(self._seed).integers(10, 101, self._layouts).tolist()
        for layout, nodes in enumerate(sizes):
            episodes += self._record(nodes, seeds.training(self._seed, layout))
        return episodes

    @cached_property
    def _validation(self) -> list[Episode]:
        layouts = zip(2 * _VALIDATION_SIZES, seeds.VALIDATION[: max(self._layouts // 8, 1)], strict=False)
        return [episode for nodes, seed in layouts for episode in self._record(nodes, seed)]

    def _record(self, nodes: int, seed: int) -> list[Episode]:
        reports = []
        with Testbed("derric", [HANDOVER], seed, sized(nodes) | {"xapps": [], "channel.period_ms": 200}) as bed:
            for seconds in (0, 1):
                bed.run(seconds)
                reports.append(bed.cells)
        if self._one_orchestrator:
            return [[PlacementProblem.of(cells, one_orchestrator=True) for cells in reports]]
        domains = np.unique(reports[0].domain)
        return [[PlacementProblem.of(cells[cells.domain == domain]) for cells in reports] for domain in domains]


class PowerTrainer(_PpoTrainer):
    """A round is two runs on new layouts, at the usual price of power and at a random one."""

    model = "power"
    measure = "reward short of 1 on the validation seeds"
    _SECONDS = 3

    def __init__(self, seed: int) -> None:
        super().__init__(Ppo(ControllerNetworks(np.random.default_rng(seed))), seed)

    def _explore(self, number: int, exploration: Exploration) -> None:
        rollout, rng = exploration
        random_price = np.exp(rng.uniform(np.log(0.1), np.log(2.5)))
        for run, price in enumerate([POWER_PRICE, random_price]):
            placement = f"placement,policy={rng.choice(['greedy', 'sosc'], p=[0.8, 0.2])}"
            settings = sized(int(rng.integers(10, 61))) | {"xapps": [HANDOVER, placement]}
            seed = seeds.training(self._seed, 2 * number + run)
            with Testbed("derric", [self._agents(rollout, price)], seed, settings) as bed:
                bed.run(self._SECONDS)

    def _validate(self) -> float:
        rewards = []
        for nodes, seed in zip((10, 30, 60), seeds.VALIDATION, strict=False):
            settings = sized(nodes) | {"xapps": [HANDOVER, "placement,policy=greedy"]}
            with Testbed("derric", [self._agents(None, POWER_PRICE)], seed, settings) as bed:
                bed.run(WARM_UP_S)
                rewards.append(reward(bed.run(self._SECONDS).kpis))
        return 1 - float(np.mean(rewards))

    def _agents(self, rollout: Rollout | None, price: float) -> XApp:
        ppo = self._ppo

        class Trainee(Power):
            """The sites share one learner and one rollout, and leave the learning to the end of the round."""

            def load(self) -> Weights:
                return ppo.weights

            def new_learner(self) -> Ppo:
                self.rollout = Rollout() if rollout is None else rollout
                return ppo

            def learn_after(self, decisions: int) -> bool:
                return False

        return Trainee(learn=rollout is not None, power_price=price)
