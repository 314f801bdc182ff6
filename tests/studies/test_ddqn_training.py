import numpy as np
import pytest

from riclab import InputError
from riclab.studies import seeds
from riclab_xapps.weights import Mlp, read_weights
from tests.support import riclab, run, traced

pytestmark = pytest.mark.usefixtures("torch")


def test_no_seed_serves_two_purposes():
    named = [*seeds.TUNING, *seeds.EVALUATION, *seeds.VALIDATION]
    assert len(set(named)) == len(named)
    assert seeds.training(0, 0) > max(named)


def test_numpy_infers_as_torch_does(torch):
    from riclab_xapps import learning
    from riclab_xapps.handover.ddqn import SHIPPED, SIZES, Ddqn

    network = torch.nn.ModuleDict({"q": learning.mlp(SIZES, np.random.default_rng(0))})
    learning.set_weights(network, read_weights(SHIPPED, "ddqn", {}))
    states = np.random.default_rng(1).normal(size=(50, 256))
    assert Ddqn().network(states) == pytest.approx(network["q"](learning.tensor(states)).detach().numpy(), abs=1e-4)


def test_replay_draws_by_priority_and_forgets_the_oldest():
    from riclab_xapps.handover.q_learning import ReplayBuffer

    replay = ReplayBuffer(capacity=1000)
    replay.add(np.full(600, 1e6), action=np.zeros(600, int))
    replay.add(np.where(np.arange(1000) % 2, 1, 3 ** (1 / 0.6)), action=1 + np.arange(1000) % 2)
    places, weights = replay.draw(np.random.default_rng(0), 8000, beta=1)
    actions = replay.columns["action"][places]
    assert np.bincount(actions) / 8000 == pytest.approx([0, 0.75, 0.25], abs=0.02)
    assert weights[actions == 2][0] / weights[actions == 1][0] == pytest.approx(3, rel=0.01)


@pytest.mark.slow
def test_the_online_network_chooses_among_open_actions_and_the_target_values():
    from riclab_xapps.handover.q_learning import DoubleQ

    learner = DoubleQ(np.random.default_rng(0), capacity=500)
    saved = {name: np.zeros_like(values) for name, values in learner.checkpoint().items()}
    saved["online/q.4.bias"][:], saved["target/q.4.bias"][:] = [1, 5, 9, 2], [70, 20, 30, 80]
    learner.restore(saved)
    states, masks = np.zeros((1, 256), np.float32), np.array([[True, True, False, True]])
    batch = {"state": states, "action": np.array([3]), "reward": [0.5], "discount": [0.1], "next_state": states}
    assert learner.errors(batch | {"next_mask": masks}).item() == pytest.approx(2 - (0.5 + 0.1 * 20))


def test_a_handover_is_one_transition_discounted_by_its_steps(tmp_path):
    from riclab.studies.handover import ddqn_training as training
    from riclab_xapps.handover.q_learning import DoubleQ

    learner = DoubleQ(np.random.default_rng(0), capacity=500)
    training.weights_of(learner.online)["q.4.bias"][:] = [0, 99, 0, 0]  # It goes back and forth.
    with traced(tmp_path, {0: {1: {11: -80, 22: -81}}}, [training.Explorer(learner, (1, 1), 1)]) as bed:
        bed.step(ms=280)
    replay = {name: values[: len(learner.replay)] for name, values in learner.replay.columns.items()}
    assert (replay["action"].tolist(), replay["discount"].tolist()) == ([1, 1], pytest.approx([0.99**7] * 2))
    no_data = (np.tanh(-1) - 1) * (0.99**3 + 0.99**4)
    assert replay["reward"] / 0.1 == pytest.approx([-0.5 + no_data, -0.5 + no_data - 3 * 0.99**6], abs=0.02)


@pytest.mark.slow
def test_an_interrupted_training_resumes_to_the_same_weights(tmp_path):
    from riclab.studies.handover.ddqn_training import DdqnTrainer
    from riclab.studies.training import train

    def interrupt(*_):
        raise KeyboardInterrupt

    whole, resumed = tmp_path / "whole", tmp_path / "resumed"
    train(trainer := DdqnTrainer(3, 1.2), 2, 3, whole, lambda *_: None)
    with pytest.raises(KeyboardInterrupt):
        train(DdqnTrainer(3, 1.2), 2, 3, resumed, interrupt, options="--seconds 1.2")
    with pytest.raises(InputError, match="seed 3 and 2 rounds"):
        train(DdqnTrainer(4, 1.2), 2, 4, resumed, interrupt)
    assert (
        "resuming after round 1"
        in riclab("train", "ddqn", "--out", resumed, "--episodes", 2, "--seconds", 1.2, "--seed", 3).stdout
    )
    assert resumed.read_bytes() == whole.read_bytes()
    assert (Mlp(trainer.weights(), "q")(np.ones(256)) != Mlp(DdqnTrainer(3, 1).weights(), "q")(np.ones(256))).all()
    assert run("campus-base", [f"ddqn,weights={resumed}"], seconds=0.1).sim_seconds
    assert "--force" in riclab("train", "ddqn", "--out", resumed, code=2).stderr


@pytest.mark.slow
@pytest.mark.parametrize("xapp", ["heuristic-wide", "lookahead", "target-sinr"])
def test_a_search_ends_in_an_xapp_that_runs(xapp):
    output = riclab("tune", xapp, "--population", 4, "--generations", 2, "--seeds", 1, "--seconds", 1).stdout
    assert run("campus-base", [output.split()[-1]], seconds=0.1).sim_seconds
