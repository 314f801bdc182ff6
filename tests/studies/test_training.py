"""The loop of `riclab train`, with a learner that needs no torch."""

import numpy as np
import pytest
from typer.testing import CliRunner

from riclab import InputError
from riclab.cli import make_app
from riclab_xapps.weights import read_weights


class Counter:
    """Its one weight is the number of rounds done. The second round is the best."""

    model = "placement"
    measure = "cost"

    def __init__(self, **options):
        self.done = 0

    def train(self, number, rounds):
        self.done += 1
        return [5, 3, 4][number]

    def weights(self):
        return {"done": np.array([self.done])}

    checkpoint = weights

    def restore(self, saved):
        self.done = saved["done"].item()


class Interrupted(Counter):
    def train(self, number, rounds):
        if number == 1:
            raise InterruptedError
        return super().train(number, rounds)


@pytest.fixture
def train(tmp_path, monkeypatch):
    def run(trainer, *options):
        monkeypatch.setattr("riclab.cli.train.require_extra", lambda *_: None)
        monkeypatch.setattr("riclab.cli.train.pkgutil.resolve_name", lambda _: trainer)
        command = ["train", "placement", "--out", str(tmp_path / "weights"), "--rounds", "3", *options]
        return CliRunner().invoke(app, command, catch_exceptions=False).stdout

    app = make_app(["train"])
    return run


def test_the_best_round_is_kept_and_not_the_last(train, tmp_path):
    train(Counter)
    weights = read_weights(tmp_path / "weights", "placement", {})
    assert weights["done"].tolist() == [2]
    assert weights["history"].tolist() == [[1, 5], [2, 3], [3, 4]]


@pytest.mark.parametrize("other", [["--policy", "sodc"], ["--layouts", "7"]])
def test_a_training_resumes_only_with_the_options_that_it_had(train, other):
    with pytest.raises(InterruptedError):
        train(Interrupted)
    with pytest.raises(InputError, match="--policy derric --layouts 60"):
        train(Counter, *other)
    assert "resuming after round 1" in train(Counter)
