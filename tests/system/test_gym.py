"""In a RicEnv the learner is an xApp like any other."""

from collections import Counter

import numpy as np
import pytest

from ric.sdk import CpuQuota, Handover, XApp, on
from riclab import InputError, Testbed

gymnasium = pytest.importorskip("gymnasium", reason="needs the extra [train]")


def environment(scenario, act=lambda action, ues: None, **options):
    from riclab.gym import RicEnv

    return RicEnv(
        scenario,
        observe=lambda ues: np.array([ues.time_ms], np.float32),
        act=act,
        reward=lambda ues: 0,
        observation_space=gymnasium.spaces.Box(0, 1e9, (1,)),
        action_space=gymnasium.spaces.Discrete(1),
        **options,
    )


def episode(env):
    """Each step's observation and info."""
    env.reset(options={"seed": 3})
    steps = []
    truncated = False
    while not truncated:
        observation, _, terminated, truncated, info = env.step(0)
        assert not terminated
        steps.append((observation[0], info))
    return steps


def hand_over(_, ues):
    """Moves UEs that the scenario's a3 then wants back."""
    if ues.time_ms % 1000:
        return None
    some = ues[ues.id % 4 == 0]
    return Handover(some.id, some.neighbour_cell[:, 0])


def set_quota(_, ues):
    return [CpuQuota(ues.cells.id, 40 + ues.goodput_mbps.mean())]


class Rival(XApp):
    """Wants the learner's targets in the very same steps, from time 0."""

    @on.cells(period_ms=100)
    def claim(self, cells):
        self.send(CpuQuota(cells.id, 90))


@pytest.mark.parametrize(
    ("act", "name", "priority", "loses"),
    [
        (hand_over, "Learner", 0, None),
        (set_quota, "Before", 0, "rival"),
        (set_quota, "Trailing", 0, "learner"),
        (set_quota, "Trailing", 1, "rival"),
        (set_quota, "Before", -1, "learner"),
    ],
)
def test_the_same_functions_as_an_xapp_give_the_same_conflicts_and_digest(act, name, priority, loses):
    @on.ues(period_ms=100)
    def decide(self, ues):
        controls = act(0, ues) or []
        for control in controls if isinstance(controls, list) else [controls]:
            self.send(control)

    rivals = [f"{__file__}:Rival"] if loses else []
    xapp = type(name, (XApp,), {"decide": decide})(priority=priority)
    with Testbed("slicing", [*rivals, xapp], seed=3) as bed:
        before_the_last_step = bed.run(1.98)  # The learner never answers an episode's last report.
        digest = bed.step().digest
        if loses:
            assert (bed.cells.cpu_quota_pct == 90).all() == (loses == "learner")

    steps = episode(environment("slicing", act, seconds=2, xapps=rivals, name=name, priority=priority))
    failed = sum((Counter(info["controls"]["failed"]) for _, info in steps), Counter())
    assert failed["conflict"] == before_the_last_step.controls["failed"]["conflict"] > 0
    assert steps[-1][1]["digest"] == digest


def test_reset_refuses_an_option_that_it_would_ignore():
    env = environment("slicing")
    env.reset(options={})
    with pytest.raises(InputError, match=r"unknown option of reset 'sed'\. Did you mean 'seed'"):
        env.reset(options={"sed": 1})
    assert env.step(0)[0] == [100]


def test_gymnasium_can_make_it_with_no_render_mode():
    spec = gymnasium.envs.registration.EnvSpec("Ric-v0", lambda **options: environment("slicing", **options))
    env = gymnasium.make(spec, render_mode=None)
    assert (env.render_mode, env.reset()[0]) == (None, [0])
    with pytest.raises(InputError, match="draws nothing") as refusal:
        environment("slicing", render_mode="rgb_array")
    assert isinstance(refusal.value, TypeError)


FILES = {
    "ues.routes": "time_s,ue,x_m,y_m\n0,7,0,0\n0.8,7,5,5\n",
    "channel.trace": "time_s,ue,cell,rsrp_dbm\n0,7,1,-70\n0,7,2,-90\n0.4,7,1,-72\n0.4,7,2,-88\n",
}


@pytest.mark.parametrize("setting", FILES)
@pytest.mark.parametrize(
    ("period_ms", "seconds", "times_ms"),
    [(200, None, [200, 400, 600, 800]), (300, 60, [300, 600]), (200, 0.4, [200, 400])],
)
def test_a_file_that_ends_truncates_the_episode(tmp_path, setting, period_ms, seconds, times_ms):
    (tmp_path / "short.csv").write_text(FILES[setting])
    env = environment("hex", period_ms=period_ms, seconds=seconds, settings={setting: tmp_path / "short.csv"})
    for _ in range(2):
        assert [time_ms for time_ms, _ in episode(env)] == times_ms


def test_a_file_that_is_shorter_than_one_period_is_refused(tmp_path):
    (tmp_path / "short.csv").write_text(FILES["ues.routes"])
    with pytest.raises(InputError, match=r"short\.csv lasts 800 ms, less than one period of 1000 ms"):
        environment("hex", period_ms=1000, settings={"ues.routes": tmp_path / "short.csv"}).reset()
