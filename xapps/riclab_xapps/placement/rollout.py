"""An agent's experience since it last learnt."""

import numpy as np

from ric.sdk import Indexes, Values

NONE = -1


class Rollout:
    """Decisions are numbered as they are added. Many chains of them, one for each UE or episode, may interleave."""

    def __init__(self) -> None:
        self.observations: list[Values] = []
        self.actions: list[Values | Indexes] = []
        self.rewards: Values = np.empty(0)
        self.following: Indexes = np.empty(0, int)

    def __len__(self) -> int:
        return len(self.rewards)

    def add(self, observations: Values, actions: Values | Indexes) -> Indexes:
        """One decision for each row. Returns their numbers."""
        self.observations.append(observations)
        self.actions.append(actions)
        self.rewards = np.concatenate([self.rewards, np.full(len(actions), np.nan)])
        self.following = np.concatenate([self.following, np.full(len(actions), NONE)])
        return np.arange(len(self) - len(actions), len(self))

    def reward(self, decisions: Indexes, rewards: Values | float, following: Indexes | int) -> None:
        """`following` is the next decision of the same chain, or NONE at an episode's end."""
        self.rewards[decisions] = rewards
        self.following[decisions] = following

    def advantages(self, values: Values, gamma: float, gae_lambda: float) -> Values:
        """Generalised advantage estimation. NaN for a decision with no reward yet, which only lends its value."""
        # As an index, NONE picks one more entry at the end, which is 0.
        next_values = np.append(values, 0)[self.following]
        deltas = self.rewards + gamma * next_values - values
        advantages = np.zeros(len(self) + 1)
        end = len(self)
        for actions in reversed(self.actions):
            batch = slice(end - len(actions), end)
            next_advantages = np.nan_to_num(advantages[self.following[batch]])
            advantages[batch] = deltas[batch] + gamma * gae_lambda * next_advantages
            end = batch.start
        return advantages[:-1]
