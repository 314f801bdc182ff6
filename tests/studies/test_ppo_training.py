import numpy as np
import pytest

from riclab_xapps.placement.agent import shipped
from riclab_xapps.weights import Mlp, read_weights
from tests.support import riclab, run

pytestmark = pytest.mark.usefixtures("torch")


@pytest.mark.parametrize(
    ("policy", "model", "kind"),
    [("derric", "placement", "OrchestratorNetworks"), ("ppo", "power", "ControllerNetworks")],
)
def test_numpy_infers_as_torch_does(policy, model, kind):
    from riclab_xapps import learning
    from riclab_xapps.placement import ppo

    weights, agent = read_weights(shipped(policy), model, {}), getattr(ppo, kind)(np.random.default_rng(0))
    learning.set_weights(agent, weights)
    inputs = np.random.default_rng(1).normal(size=(20, weights["actor.0.weight"].shape[1]))
    assert Mlp(weights, "actor")(inputs) == pytest.approx(
        agent["actor"](learning.tensor(inputs)).detach().numpy(), abs=1e-5
    )


def test_ppo_moves_towards_what_is_rewarded_and_no_further_than_its_clip():
    from riclab_xapps.placement.power_policy import EXPLORATION, SIZES
    from riclab_xapps.placement.ppo import ControllerNetworks, Ppo
    from riclab_xapps.placement.rollout import NONE, Rollout

    rng, states = np.random.default_rng(0), np.ones((512, SIZES[0]), np.float32)
    agent = ControllerNetworks(rng)
    agent.epochs = 150
    actor = Mlp((ppo := Ppo(agent)).weights, "actor")
    before, rollout = actor(states)[0, 0], Rollout()
    actions = (before + EXPLORATION * rng.standard_normal(512)).astype(np.float32)
    rollout.reward(rollout.add(states, actions), actions, NONE)
    ppo.learn(rollout, rng)
    assert 0.05 * EXPLORATION < actor(states)[0, 0] - before < EXPLORATION


@pytest.mark.slow
@pytest.mark.parametrize(
    ("xapp", "options"), [("placement", ["--layouts", 2, "--rounds", 2]), ("power", ["--rounds", 1])]
)
def test_training_writes_weights_that_the_xapp_loads(tmp_path, xapp, options):
    assert "the best so far" in riclab("train", xapp, "--out", tmp_path / "w", *options).stdout
    assert run("derric", [f"{xapp},weights={tmp_path / 'w'}"], 0.4).digest != run("derric", seconds=0.4).digest
