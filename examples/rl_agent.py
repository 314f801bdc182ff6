"""A Stable-Baselines3 agent learns a base station's CPU quota, and then runs as an xApp without torch.

python rl_agent.py agent.safetensors
riclab xapp deploy rl_agent.py,weights=agent.safetensors
"""

import sys
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file

from ric.sdk import Array, CpuQuota, UeReport, XApp, on

PERIOD_MS = 200
SETTINGS = {"xapps": [], "cells.count": 1, "ues.count": 10, "step_ms": PERIOD_MS, "traffic.downlink_mbps": 20}


def observe(ues: UeReport) -> Array:
    """The first cell's last need, from -1 for half a quota to 1 for a full one."""
    return ((ues.cells.cpu_usage_pct + ues.cells.cpu_throttled_pct)[:1] / 25 - 3).clip(-3, 3)


def act(action: Array, ues: UeReport) -> CpuQuota:
    return CpuQuota(ues.cells.id[0], 75 + 25 * action[0].clip(-1, 1))


def reward(ues: UeReport) -> float:
    spare_pct = ues.cells.cpu_quota_pct[0] - ues.cells.cpu_usage_pct[0]
    return -float(spare_pct + 10 * ues.cells.cpu_throttled_pct[0]) / 100


def environment():
    from gymnasium.spaces import Box

    from riclab.gym import RicEnv

    return RicEnv(
        "vran",
        observe=observe,
        act=act,
        reward=reward,
        observation_space=Box(-3, 3, (1,)),
        action_space=Box(-1, 1, (1,)),
        period_ms=PERIOD_MS,
        seconds=20,
        settings=SETTINGS,
        name="rl-agent",  # As the xApp below, so that conflicts with other xApps end the same way.
    )


def train(out, steps=6000):
    from stable_baselines3 import PPO

    linear = {"net_arch": {"pi": [], "vf": [32]}, "log_std_init": -1.5}
    agent = PPO("MlpPolicy", environment(), 0.01, n_steps=500, batch_size=250, gamma=0, policy_kwargs=linear, seed=1)
    save_file({name: values.numpy() for name, values in agent.learn(steps).policy.action_net.state_dict().items()}, out)
    return agent


class RlAgent(XApp):
    weights: Path

    @on.start
    def load(self) -> None:
        self.policy = load_file(self.weights)

    @on.ues(period_ms=PERIOD_MS)
    def decide(self, ues: UeReport) -> None:
        if not len(ues.cells):
            return  # Every node has dropped off.
        self.send(act(np.asarray(self.policy["weight"] @ observe(ues) + self.policy["bias"]), ues))


if __name__ == "__main__":
    train(sys.argv[1])
