"""The loop of every `riclab train` that learns weights: rounds, validation, a checkpoint, and resumption."""

from collections.abc import Callable
from pathlib import Path
from typing import Protocol

import numpy as np

from e2proto.errors import InputError
from riclab_xapps.weights import Weights, nested, part_of, read_weights, remove_unfinished, write_weights

_MAX_CHECKPOINT_MB = 1024


class Trainer(Protocol):
    """A round depends only on its number and on what `checkpoint` holds, so a resumed training ends the same."""

    model: str
    measure: str  # What `train` returns. Lower is better.

    def train(self, number: int, rounds: int) -> float | None:
        """Learns for one round. Returns the measure on the validation seeds, if it took one."""

    def weights(self) -> Weights: ...

    def checkpoint(self) -> Weights: ...

    def restore(self, saved: Weights) -> None: ...


def checkpoint_path(out: Path) -> Path:
    return out.with_name(f"{out.name}.checkpoint")


def train(
    trainer: Trainer, rounds: int, seed: int, out: Path, report: Callable[[int, str], None], options: str = ""
) -> None:
    """Keeps the best weights so far in `out`, with their history. Tells `report` the rounds done and any news.

    `options` are the command's others that shape the trainer. A checkpoint resumes only under the same.
    """
    path = checkpoint_path(out)
    kind = f"{trainer.model}_checkpoint"
    remove_unfinished(out)
    remove_unfinished(path)
    history = np.empty((0, 2))  # A row for each validation: the rounds done, and the measure.
    best = trainer.weights()
    done = 0
    if path.exists():
        saved = read_weights(path, kind, {"plan": (3,)}, _MAX_CHECKPOINT_MB)
        saved_seed, saved_rounds, done = saved["plan"].tolist()
        if (saved_seed, saved_rounds) != (seed, rounds):
            raise InputError(
                f"{path} is of a training with seed {saved_seed} and {saved_rounds} rounds: use those, or --force"
            )
        # Those of release 0.1 do not have them.
        saved_options = saved["options"].tobytes().decode(errors="replace") if "options" in saved else options
        if saved_options != options:
            raise InputError(f"{path} is of a training with {saved_options}: use those, or --force")
        trainer.restore(part_of(saved, "trainer"))
        history = saved["history"]
        best = part_of(saved, "best")
        report(done, f"resuming after round {done}")
    for number in range(done, rounds):
        measure = trainer.train(number, rounds)
        if measure is None:
            report(1, "")
            continue
        news = f"round {number + 1}: {trainer.measure} {measure:.4g}"
        if measure < float(history[:, 1].min(initial=np.inf)):
            best = {name: values.copy() for name, values in trainer.weights().items()}
            news += ", the best so far"
        history = np.vstack([history, [number + 1, measure]])
        write_weights(out, trainer.model, best | {"history": history}, recipe=f"seed {seed}, {rounds} rounds")
        state = nested(trainer=trainer.checkpoint(), best=best)
        state["history"] = history
        state["plan"] = np.array([seed, rounds, number + 1])
        state["options"] = np.frombuffer(options.encode(), np.uint8)
        write_weights(path, kind, state, recipe="")
        report(1, news)
    path.unlink(missing_ok=True)
