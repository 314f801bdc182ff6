"""PPO with GAE: one implementation for the orchestrators and the controllers."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import distributions, nn

from ric.sdk import Values
from riclab_xapps import learning
from riclab_xapps.placement import power_policy, site_policy
from riclab_xapps.placement.rollout import Rollout
from riclab_xapps.weights import Weights, nested, part_of

LEARNING_RATE = 1e-4  # The paper's, as is gamma.
GAMMA = 0.9
CLIP = 0.2


class ActorCritic(nn.ModuleDict):
    """What differs between the two kinds of agent."""

    gae_lambda: float
    epochs: int
    batch_size: int
    entropy_bonus: float

    def __init__(self, sizes: Sequence[int], rng: np.random.Generator) -> None:
        super().__init__({"actor": learning.mlp(sizes, rng), "critic": learning.mlp(sizes, rng)})

    def stack(self, observations: list[Values]) -> Values:
        """A rollout's observations as one array, with a row for each decision."""
        return np.concatenate(observations)

    def policy_and_value(self, observations: torch.Tensor) -> tuple[distributions.Distribution, torch.Tensor]:
        """The distribution of actions, and the value."""
        raise NotImplementedError


class OrchestratorNetworks(ActorCritic):
    gae_lambda = 0.95
    epochs = 6
    batch_size = 64
    entropy_bonus = 0.003

    def __init__(self, rng: np.random.Generator) -> None:
        super().__init__(site_policy.SIZES, rng)

    def stack(self, observations: list[Values]) -> Values:
        """(decisions, options, features). Smaller domains get rows of zeros, which are options that are not open."""
        decisions = [options for batch in observations for options in batch]
        stacked = np.zeros((len(decisions), max(map(len, decisions)), site_policy.SIZES[0]))
        for padded, options in zip(stacked, decisions, strict=True):
            padded[: len(options)] = options
        return stacked

    def policy_and_value(self, observations: torch.Tensor) -> tuple[distributions.Distribution, torch.Tensor]:
        is_open = observations[..., site_policy.IS_OPTION] > 0
        scores = torch.full(is_open.shape, -1e9)
        scores[is_open] = site_policy.SHARPNESS * self["actor"](observations[is_open])[:, 0]
        policy = distributions.Categorical(logits=scores, validate_args=False)
        return policy, self["critic"](observations[:, site_policy.STOP])[:, 0]


class ControllerNetworks(ActorCritic):
    gae_lambda = 0.8
    epochs = 4
    batch_size = 512
    entropy_bonus = 0.0

    def __init__(self, rng: np.random.Generator) -> None:
        super().__init__(power_policy.SIZES, rng)

    def policy_and_value(self, observations: torch.Tensor) -> tuple[distributions.Distribution, torch.Tensor]:
        policy = distributions.Normal(self["actor"](observations)[:, 0], power_policy.EXPLORATION, validate_args=False)
        return policy, self["critic"](observations)[:, 0]


class Ppo:
    def __init__(self, networks: ActorCritic, start: Weights | None = None) -> None:
        self._networks = networks
        if start is not None:
            learning.set_weights(networks, start)
        self._optimiser = torch.optim.Adam(networks.parameters(), LEARNING_RATE, fused=True)
        self.weights = learning.weights_of(networks)

    def learn(self, rollout: Rollout, rng: np.random.Generator, rate_share: float = 1) -> bool:
        """The rollout must come from the present weights. Returns whether it had enough rewards to learn from."""
        networks = self._networks
        observations = learning.tensor(networks.stack(rollout.observations))
        actions = torch.tensor(np.concatenate(rollout.actions))
        with torch.no_grad():
            old_policy, old_values = networks.policy_and_value(observations)
            old_log_probability = old_policy.log_prob(actions)

        estimates = rollout.advantages(old_values.numpy(), GAMMA, networks.gae_lambda)
        rewarded = np.flatnonzero(~np.isnan(estimates))
        if len(rewarded) < 2:
            return False
        returns = old_values + learning.tensor(estimates)
        advantages = learning.tensor((estimates - estimates[rewarded].mean()) / (estimates[rewarded].std() + 1e-8))

        self._optimiser.param_groups[0]["lr"] = LEARNING_RATE * rate_share
        for _ in range(networks.epochs):
            for batch in torch.split(torch.tensor(rng.permutation(rewarded)), networks.batch_size):
                policy, value = networks.policy_and_value(observations[batch])
                ratio = torch.exp(policy.log_prob(actions[batch]) - old_log_probability[batch])
                advantage = advantages[batch]
                surrogate = torch.minimum(ratio * advantage, ratio.clamp(1 - CLIP, 1 + CLIP) * advantage)
                value_loss = (value - returns[batch]) ** 2
                loss = value_loss - surrogate - networks.entropy_bonus * policy.entropy()
                self._optimiser.zero_grad()
                torch.autograd.backward(loss.mean())
                self._optimiser.step()
        return True

    def checkpoint(self) -> Weights:
        return nested(agent=self.weights, optimiser=learning.state_of(self._optimiser))

    def restore(self, saved: Weights) -> None:
        learning.set_weights(self._networks, part_of(saved, "agent"))
        learning.set_state(self._optimiser, part_of(saved, "optimiser"))
