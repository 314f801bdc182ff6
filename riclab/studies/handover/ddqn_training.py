"""Trains the DDQN on the emulator, as an xApp that sees what any other does."""

from typing import Any

import numpy as np

from ric.sdk import Flags, Indexes, Outcome, PerId, UeReport, Values, on
from riclab import Testbed
from riclab.studies import seeds
from riclab_xapps.handover.ddqn import SIZES, Ddqn
from riclab_xapps.handover.frames import STAY, service_threshold_mbps
from riclab_xapps.handover.q_learning import GAMMA, DoubleQ
from riclab_xapps.handover.steering import APPLIED
from riclab_xapps.learning import weights_of
from riclab_xapps.weights import Mlp, Weights

# The paper's four conditions, which the episodes go round. The second is its "challenging radio".
CONDITIONS: list[tuple[str, dict[str, Any]]] = [
    ("campus-base", {}),
    ("campus-base", {"cells.tx_power_dbm": 29, "measurements.noise_db": 4, "ues.edge_share": 0.4}),
    ("campus-high-mobility", {}),
    ("campus-high-ue", {}),
]
ATTEMPT_REWARD = -0.5
PING_PONG_REWARD = -3
FAILURE_REWARD = -5
PING_PONG_MS = 1000
UPDATES_PER_STEP = 3
EXPLORATION = (0.02, 0.002)  # For each UE and step, so the first is about one random handover a second.
# Neither changes which policy is best. They keep a content UE's values near 0, and all values near 1 in size.
REWARD_SHIFT = -1
REWARD_SCALE = 0.1
_WARM_UP_TRANSITIONS = 5000
_NO_ACTION = -1


class Exploiter(Ddqn):
    """Acts on the learner's present weights."""

    def __init__(self, learner: DoubleQ) -> None:
        self.learner = learner
        super().__init__()

    def load(self) -> Mlp:
        return Mlp(weights_of(self.learner.online), "q")


class Explorer(Exploiter):
    """A transition lasts from one decision to the UE's next, so a whole handover is a single one."""

    def __init__(self, learner: DoubleQ, progress: tuple[float, float], seconds: float) -> None:
        """`progress` is the share of the training that is done at the episode's start, and at its end."""
        super().__init__(learner)
        self._progress = progress
        self._episode_ms = seconds * 1000
        # Each UE's open transition.
        self._state = PerId(np.zeros(SIZES[0], np.float32))
        self._action = PerId(_NO_ACTION)
        self._reward = PerId(0.0)
        self._discount = PerId(1.0)
        self._goes_back = PerId(False)
        self._outcome_reward = PerId(0.0)

    def choose(self, ues: UeReport, states: Values, values: Values) -> Indexes:
        progress = float(np.interp(self.now_ms, [0, self._episode_ms], self._progress))
        deciding = self.movable(ues)
        masks = np.isfinite(values)
        self._add_step_reward(ues)
        self._close_transitions(ues, deciding, states, masks)
        actions = self._epsilon_greedy(values, masks, epsilon=float(np.interp(progress, [0, 0.6], EXPLORATION)))
        self._open_transitions(ues, deciding, states, actions)
        if len(self.learner.replay) >= _WARM_UP_TRANSITIONS:
            for _ in range(UPDATES_PER_STEP):
                self.learner.update(self.rng, beta=0.4 + 0.6 * progress, rate_share=1 - 0.9 * progress)
        self._ids = ues.id
        return actions

    def _add_step_reward(self, ues: UeReport) -> None:
        reward = self._reward.align(ues.id)
        discount = self._discount.align(ues.id)
        outcome_reward = self._outcome_reward.align(ues.id)
        service = np.tanh(ues.goodput_mbps / service_threshold_mbps(ues) - 1)
        reward += discount * (service + REWARD_SHIFT + outcome_reward)
        discount *= GAMMA
        outcome_reward[:] = 0

    def _close_transitions(self, ues: UeReport, deciding: Flags, states: Values, masks: Flags) -> None:
        action = self._action.align(ues.id)
        ended = deciding & (action != _NO_ACTION)
        self.learner.remember(
            state=self._state.align(ues.id)[ended],
            action=action[ended],
            reward=REWARD_SCALE * self._reward.align(ues.id)[ended],
            discount=self._discount.align(ues.id)[ended],
            next_state=states[ended],
            next_mask=masks[ended],
        )

    def _epsilon_greedy(self, values: Values, masks: Flags, epsilon: float) -> Indexes:
        exploring = self.rng.random(len(values)) < epsilon
        random_values = np.where(masks, self.rng.random(masks.shape), -np.inf)
        return np.asarray(np.where(exploring[:, None], random_values, values).argmax(axis=1))

    def _open_transitions(self, ues: UeReport, deciding: Flags, states: Values, actions: Indexes) -> None:
        self._state.align(ues.id)[deciding] = states[deciding]
        self._action.align(ues.id)[deciding] = actions[deciding]
        self._reward.align(ues.id)[deciding] = np.where(actions[deciding] == STAY, 0, ATTEMPT_REWARD)
        self._discount.align(ues.id)[deciding] = 1
        moved_recently = self.now_ms - self.moved_ms.align(ues.id) <= PING_PONG_MS
        arrived = self.last_outcome.align(ues.id) == APPLIED
        target = ues.neighbour_cell[np.arange(len(ues)), actions - 1]
        goes_back = moved_recently & arrived & (target == self.previous_cell.align(ues.id))
        self._goes_back.align(ues.id)[deciding] = goes_back[deciding]

    @on.outcome
    def reward_outcome(self, outcome: Outcome) -> None:
        theirs = np.isin(self._ids, outcome["ue"])
        reward = self._outcome_reward.align(self._ids)
        if outcome.applied:
            reward[theirs] = np.where(self._goes_back.align(self._ids)[theirs], PING_PONG_REWARD, 0)
        else:
            reward[theirs] = FAILURE_REWARD


class DdqnTrainer:
    """A round is one episode."""

    model = "ddqn"
    measure = "outage on the validation seed, %"

    def __init__(self, seed: int, seconds: float) -> None:
        self._seed = seed
        self._seconds = seconds
        self._learner = DoubleQ(np.random.default_rng(seed))

    def train(self, number: int, rounds: int) -> float:
        scenario, settings = CONDITIONS[number % len(CONDITIONS)]
        explorer = Explorer(self._learner, (number / rounds, (number + 1) / rounds), self._seconds)
        with Testbed(scenario, [explorer], seeds.training(self._seed, number), settings) as bed:
            bed.run(self._seconds)
        outages = []
        for scenario in dict(CONDITIONS):
            with Testbed(scenario, [Exploiter(self._learner)], seeds.VALIDATION[0]) as bed:
                outages.append(bed.run(self._seconds / 2).kpis["outage_pct"])
        return float(np.mean(outages))

    def weights(self) -> Weights:
        return weights_of(self._learner.online)

    def checkpoint(self) -> Weights:
        return self._learner.checkpoint()

    def restore(self, saved: Weights) -> None:
        self._learner.restore(saved)
