"""What the orchestrators and the controllers share: their weights, their peers, and learning as they run."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np

from ric.extras import require_extra
from ric.sdk import InputError, Message, XApp, on
from riclab_xapps.checkpoints import Checkpoint
from riclab_xapps.placement.rollout import Rollout
from riclab_xapps.weights import Mlp, Weights, nested, part_of, read_weights

if TYPE_CHECKING:
    from riclab_xapps.placement.ppo import Ppo

_PERIODS_OF_SILENCE = 3  # After which a peer counts as gone.


def shipped(policy: str) -> Path:
    return Path(__file__).with_name(f"{policy}.safetensors")


class _Summary(NamedTuple):
    heard_ms: float
    value: float


class PpoAgent(XApp):
    """Each object is one agent. All that it knows of the others is the one number that each publishes."""

    policy: str
    learn: bool = False
    """Go on learning while it runs, and keep that in its data folder. Only for a learned policy."""
    weights: Path | None = None
    """A file from `riclab train`. By default the shipped weights."""
    period_ms: float

    model: ClassVar[str]  # What files of its weights are marked as.
    sizes: ClassVar[Sequence[int]]

    def __init__(self, **config: Any) -> None:
        super().__init__(**config)
        self.start_weights = self.load()
        if self.start_weights is None and (self.learn or self.weights):
            raise InputError("learn and weights apply to a learned policy only")
        if self.learn:
            require_extra("train", "learn=true", "torch")

    def load(self) -> Weights | None:
        """None under a policy that has no weights."""
        raise NotImplementedError

    def new_learner(self) -> "Ppo":
        raise NotImplementedError

    def read(self) -> Weights:
        shapes = Mlp.shapes("actor", self.sizes) | Mlp.shapes("critic", self.sizes)
        return read_weights(self.weights or shipped(self.policy), self.model, shapes)

    @on.start
    def begin(self) -> None:
        self._peers: dict[int, _Summary] = {}
        self.rollout = Rollout()
        self.updates = 0
        self.learner: Ppo | None = None
        self.checkpoint: Checkpoint | None = None
        weights = self.start_weights or {}
        if self.learn:
            self.learner = self.new_learner()
            self.checkpoint = Checkpoint(
                self, model=self.model, policy=self.policy, start=weights, state=self._learnt_state
            )
            if saved := self.checkpoint.read():
                self.learner.restore(part_of(saved, "learner"))
                self.updates = saved["updates"].item()
            weights = self.learner.weights
        self.actor = Mlp(weights, "actor")

    @on.stop
    def save(self) -> None:
        if self.checkpoint:
            self.checkpoint.save()

    def _learnt_state(self) -> Weights:
        assert self.learner
        return self.learner.weights | nested(learner=self.learner.checkpoint()) | {"updates": np.array([self.updates])}

    def hear(self, message: Message) -> None:
        self._peers[message.data["group"]] = _Summary(heard_ms=self.now_ms, value=message.data["summary"])

    def tell(self, topic: str, summary: float) -> None:
        self.publish(topic, {"group": self.group, "summary": summary})

    def peers_summaries(self) -> list[float]:
        since_ms = self.now_ms - _PERIODS_OF_SILENCE * self.period_ms
        return [summary.value for _, summary in sorted(self._peers.items()) if summary.heard_ms > since_ms]

    def learn_after(self, decisions: int) -> bool:
        """Learns, and starts a new rollout, once this one is that long. Returns whether it did."""
        assert self.learner
        assert self.checkpoint
        is_full = len(self.rollout) >= decisions
        if is_full:
            if self.learner.learn(self.rollout, self.rng):
                self.updates += 1
                self.checkpoint.note_learning()
            self.rollout = Rollout()
        self.checkpoint.save_if_due()
        return is_full
