"""A RicEnv's step lasts until the learner's next report, whatever delays that."""

from tests.system.test_gym import environment, episode, set_quota


def test_an_episode_goes_on_through_faults():
    events = [
        {"at_s": 0.1, "event": "ric_restarts", "down_ms": 200},
        {"at_s": 0.5, "event": "xapp_crashes", "xapp": "learner", "down_ms": 100},
        {"at_s": 0.8, "event": "e2_degrades", "delay_ms": 40},
    ]
    env = environment("campus-base", set_quota, seconds=1.2, settings={"ues.count": 5, "events": events})
    steps = episode(env)
    assert [time_ms for time_ms, _ in steps] == [100, 400, 500, 700, 800, 900, 1000, 1100]
    _, last_info = steps[-1]
    assert last_info["controls"]["applied"] > 0
