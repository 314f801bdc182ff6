import pytest
import rl_agent


@pytest.mark.filterwarnings("error", "ignore:.*not having a spec")
def test_the_environment_passes_gymnasiums_checks():
    pytest.importorskip("gymnasium", reason="needs the extra [train]")
    from gymnasium.utils.env_checker import check_env

    check_env(rl_agent.environment())


@pytest.mark.slow
def test_the_trained_agent_does_as_an_xapp_just_what_it_did_in_its_environment(testbed, tmp_path):
    pytest.importorskip("stable_baselines3", reason="needs the extra [oracles]")
    agent, env = rl_agent.train(tmp_path / "agent.safetensors"), rl_agent.environment()
    (observation, _), is_over = env.reset(options={"seed": 7}), False
    while not is_over:
        observation, _, _, is_over, info = env.step(agent.predict(observation, deterministic=True)[0])

    xapp = rl_agent.RlAgent(weights=tmp_path / "agent.safetensors")
    ours, full = (testbed("vran", xapps, 7, rl_agent.SETTINGS, mode="processes").run(20) for xapps in ([xapp], []))
    assert ours.digest == info["digest"]
    assert ours.kpis["cpu_over_pct"] < full.kpis["cpu_over_pct"] / 2
    assert ours.kpis["cpu_under_pct"] < 0.3
