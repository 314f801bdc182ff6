"""What a learner's functions see, alone and as an agent for each cell, is what an xApp sees."""

from operator import attrgetter

import numpy as np
import pytest

from ric.sdk import PrbQuota, XApp, on
from riclab import InputError, Testbed

spaces = pytest.importorskip("gymnasium.spaces", reason="needs the extra [train]")

SETTINGS = {"ues.count": 30, "traffic.downlink_mbps": 60}


def observe(ues):
    return np.array([len(ues)], np.float32)


def act(action, ues, slices):
    """It depends on a sum over the period, which only a report of the same window gets right."""
    broadband = slices[slices.slice == 1]
    most_pct = 10 + action + (1000 * broadband.volume_mbit + ues.prbs.sum()) % 50
    return PrbQuota(cell=broadband.cell, slice=1, min_pct=0, max_pct=most_pct)


def arguments(**changes):
    return {
        "observe": observe,
        "act": act,
        "reward": lambda ues: 0,
        "observation_space": spaces.Box(0, 1000, (1,)),
        "action_space": spaces.Discrete(3),
        "seconds": 0.5,
        "settings": SETTINGS,
    } | changes


def single(**changes):
    from riclab.gym import RicEnv

    return RicEnv("slicing", **arguments(**changes))


def parallel(**changes):
    pytest.importorskip("pettingzoo", reason="needs the extra [train]")
    from riclab.multi_agent import RicParallelEnv

    return RicParallelEnv("slicing", **arguments(**changes))


class Learner(XApp):
    by_cell: bool = False

    @on.slices(period_ms=100)
    def keep(self, slices):
        self.slices = slices

    @on.ues(period_ms=100)
    def decide(self, ues):
        if not self.by_cell:
            self.send(act(1, ues, self.slices))
            return
        for action, cell in enumerate(ues.cells.id):
            self.send(act(action, ues[ues.serving_cell == cell], self.slices[self.slices.cell == cell]))


def digest(*xapps):
    with Testbed("slicing", xapps, seed=3, settings=SETTINGS) as bed:
        return bed.run(0.5).digest


def test_functions_that_take_slices_give_the_same_digest_as_an_xapp():
    env = single()
    env.reset(options={"seed": 3})
    infos = [env.step(1)[-1] for _ in range(5)]
    assert infos[-1]["digest"] == digest(Learner()) != digest()


def test_an_agent_for_each_cell_gives_the_same_digest_as_an_xapp():
    env = parallel()
    env.reset(options={"seed": 3})
    while env.agents:
        *_, truncations, infos = env.step({agent: action for action, agent in reversed(list(enumerate(env.agents)))})
    assert truncations == dict.fromkeys(env.possible_agents, True)
    assert {info["digest"] for info in infos.values()} == {digest(Learner(by_cell=True))} != {digest(Learner())}


def test_measurements_choose_the_columns_and_can_add_a_large_one():
    env = single(
        observe=lambda ues, slices: (ues.columns, ues.cells.columns, slices.columns),
        measurements="cqi",
        cell_measurements=["cqi_counts"],
        slice_measurements=["delay_ms"],
    )
    assert env.reset()[0] == (["id", "cqi"], ["id", "cqi_counts"], ["id", "delay_ms"])
    assert "cqi_counts" not in single(observe=attrgetter("cells.columns")).reset()[0]


@pytest.mark.parametrize("make", [single, parallel])
def test_measurements_that_cannot_be_had_are_refused(make):
    with pytest.raises(InputError, match="Did you mean 'rsrp_dbm'"):
        make(measurements=["rsrp_db"]).reset()
    with pytest.raises(InputError, match="no function takes it"):
        make(act=lambda action, ues: None, slice_measurements=["delay_ms"])


def test_a_default_that_is_called_slices_is_left_alone():
    assert single(observe=lambda ues, slices=2: slices).reset()[0] == 2


def test_an_agent_sees_its_own_cell_and_on_request_the_network():
    env = parallel(observe=lambda ues, slices, network: (ues, slices, network), measurements=[], slice_measurements=[])
    observations, _ = env.reset()
    for agent, (ues, slices, network) in observations.items():
        cell = int(agent.removeprefix("cell_"))
        assert ues.id.tolist() == network.id[network.serving_cell == cell].tolist()
        assert ues.cells.id.tolist() == slices.cells.id.tolist() == [cell]
        assert slices.cell.tolist() == [cell, cell]
        assert (len(network), len(network.cells)) == (30, len(observations)) == (30, 3)


def test_agents_outlast_a_failed_cell_and_need_not_all_act():
    failure = {"at_s": 0.1, "event": "cell_fails", "cell": 108}
    env = parallel(settings=SETTINGS | {"events": [failure]}, reward=lambda ues: ues.cells.on_air[0])
    env.reset(seed=1)
    while env.agents:
        _, rewards, *_ = env.step({"cell_101": 0})
    assert [agent for agent, reward in rewards.items() if reward == 0] == ["cell_108"]


def test_the_parallel_environment_names_mistakes():
    from gymnasium.error import ResetNeeded

    env = parallel(seconds=0.1)
    with pytest.raises(InputError, match="Did you mean 'seed'"):
        env.reset(options={"sed": 1})
    env.reset()
    with pytest.raises(InputError, match="unknown agent '108'"):
        env.step({108: 0})
    env.step({})
    with pytest.raises(ResetNeeded):
        env.step({})


@pytest.mark.slow
@pytest.mark.filterwarnings("error")
def test_it_passes_pettingzoos_own_tests():
    env = parallel()
    from pettingzoo.test import parallel_api_test, parallel_seed_test

    parallel_api_test(env)
    parallel_seed_test(parallel)
    assert env.reset(seed=5)[1]["cell_108"] == single().reset(seed=5)[1] != env.reset()[1]["cell_108"]
