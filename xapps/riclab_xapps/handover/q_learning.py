"""Double Q-learning from prioritised replay of semi-Markov transitions."""

import copy
from collections.abc import Mapping

import numpy as np
import torch
from torch import nn

from ric.sdk import Array, Indexes, Values
from riclab_xapps import learning
from riclab_xapps.handover.ddqn import SIZES
from riclab_xapps.weights import Weights, nested, part_of

GAMMA = 0.99
CAPACITY = 200_000
BATCH = 64
TARGET_EVERY = 200
LEARNING_RATE = 2e-4
PRIORITY_POWER = 0.6
_ROW = 500  # Priorities are summed in rows of this many, so that a draw scans two short arrays.


class ReplayBuffer:
    """A transition's `discount` is gamma to the power of the steps that it took."""

    def __init__(self, capacity: int = CAPACITY) -> None:
        self.columns: Weights = {
            "state": np.zeros((capacity, SIZES[0]), np.float16),
            "action": np.zeros(capacity, np.int64),
            "reward": np.zeros(capacity, np.float32),
            "discount": np.zeros(capacity, np.float32),
            "next_state": np.zeros((capacity, SIZES[0]), np.float16),
            "next_mask": np.zeros((capacity, SIZES[-1]), bool),
            "priority": np.zeros(capacity),
            "row_sum": np.zeros(capacity // _ROW),
            "added": np.zeros(1, np.int64),
        }
        self._capacity = capacity

    def __len__(self) -> int:
        return min(int(self.columns["added"][0]), self._capacity)

    def add(self, errors: Values, **transitions: Array) -> None:
        places = (self.columns["added"][0] + np.arange(len(errors))) % self._capacity
        self.columns["added"] += len(places)
        for name, values in transitions.items():
            self.columns[name][places] = values
        self.prioritise(places, errors)

    def prioritise(self, places: Indexes, errors: Values) -> None:
        self.columns["priority"][places] = (np.abs(errors) + 1e-3) ** PRIORITY_POWER
        rows = np.unique(places // _ROW)
        self.columns["row_sum"][rows] = self.columns["priority"].reshape(-1, _ROW)[rows].sum(axis=1)

    def draw(self, rng: np.random.Generator, count: int, beta: float) -> tuple[Indexes, Values]:
        """Places in proportion to their priorities, and the importance weights that undo that to the power `beta`."""
        by_row = self.columns["row_sum"].cumsum()
        rows = by_row.searchsorted(rng.random(count) * by_row[-1], side="right")
        within = self.columns["priority"].reshape(-1, _ROW)[rows].cumsum(axis=1)
        drawn = rng.random((count, 1)) * within[:, -1:]
        places = rows * _ROW + np.count_nonzero(within <= drawn, axis=1)
        weights = self.columns["priority"][places] ** -beta
        return places, weights / weights.mean()


class DoubleQ:
    def __init__(self, rng: np.random.Generator, capacity: int = CAPACITY) -> None:
        self.online = nn.ModuleDict({"q": learning.mlp(SIZES, rng)})
        self._target = copy.deepcopy(self.online)
        self._optimiser = torch.optim.Adam(self.online.parameters(), LEARNING_RATE, fused=True)
        self.replay = ReplayBuffer(capacity)
        self._updates = 0

    def remember(self, **transitions: Array) -> None:
        """A new transition's priority is its error now. Most are of content UEs that stay, and teach little."""
        with torch.no_grad():
            self.replay.add(self.errors(transitions).numpy(), **transitions)

    def errors(self, batch: Mapping[str, Array]) -> torch.Tensor:
        """Each transition's Q(s, a) less its target, r + discount * Q_target(s', argmax Q(s', a'))."""
        state = torch.from_numpy(batch["state"]).float()
        action = torch.from_numpy(batch["action"])
        next_state = torch.from_numpy(batch["next_state"]).float()
        is_closed = ~torch.from_numpy(batch["next_mask"])
        with torch.no_grad():
            # The online network chooses the next action, and the target network values it.
            next_action = self.online["q"](next_state).masked_fill(is_closed, -torch.inf).argmax(1)
            future = self._target["q"](next_state).gather(1, next_action[:, None])[:, 0]
            target: torch.Tensor = learning.tensor(batch["reward"]) + learning.tensor(batch["discount"]) * future
        values: torch.Tensor = self.online["q"](state).gather(1, action[:, None])[:, 0]
        return values - target

    def update(self, rng: np.random.Generator, beta: float, rate_share: float) -> None:
        places, weights = self.replay.draw(rng, BATCH, beta)
        names = ("state", "action", "reward", "discount", "next_state", "next_mask")
        errors = self.errors({name: self.replay.columns[name][places] for name in names})
        self._optimiser.param_groups[0]["lr"] = LEARNING_RATE * rate_share
        self._optimiser.zero_grad()
        losses = nn.functional.huber_loss(errors, torch.zeros_like(errors), reduction="none")
        torch.autograd.backward((learning.tensor(weights) * losses).mean())
        self._optimiser.step()
        self.replay.prioritise(places, errors.detach().numpy())
        self._updates += 1
        if self._updates % TARGET_EVERY == 0:
            self._target.load_state_dict(self.online.state_dict())

    def checkpoint(self) -> Weights:
        return nested(
            online=learning.weights_of(self.online),
            target=learning.weights_of(self._target),
            optimiser=learning.state_of(self._optimiser),
            replay=self.replay.columns | {"updates": np.array([self._updates], np.int64)},
        )

    def restore(self, saved: Weights) -> None:
        learning.set_weights(self.online, part_of(saved, "online"))
        learning.set_weights(self._target, part_of(saved, "target"))
        learning.set_state(self._optimiser, part_of(saved, "optimiser"))
        self.replay.columns = {name: values.copy() for name, values in part_of(saved, "replay").items()}
        self._updates = self.replay.columns.pop("updates").item()
