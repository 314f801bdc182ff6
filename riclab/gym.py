"""A Gymnasium environment made of three functions, which an xApp can then use as they are."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from e2proto.errors import InputError, unknown
from ric.extras import require_extra
from ric.sdk.handlers import Names
from riclab.episodes import Act, Episode, EpisodePlan, Functions, Observe, Reward, Subscription, draw_seed

require_extra("train", "riclab.gym", "gymnasium")

import gymnasium  # noqa: E402


class _RenderModeError(InputError, TypeError):
    """Stable-Baselines3 asks for a render mode first, and tries without one only after a TypeError."""


class RicEnv(gymnasium.Env[Any, Any]):
    """A step is one report period. An episode is one run, on a seed drawn from the environment's own.

    `observe(ues)` gives the observation; `act(action, ues)` gives a control, several, or None; and `reward(ues)` is
    called on the report after the action. A function with a further parameter `slices` gets that report too.
    `measurements`, `cell_measurements` and `slice_measurements` choose the columns, as for `on.ues` and `on.slices`.

    `info` has the step's true `kpis` and `controls`, and the run's `seed` and `digest`. `reset(options={"seed": N})`
    chooses the run's seed.

    The learner is an xApp with that `name` and `priority`. Of two xApps with one priority that want the same target in
    the same step, the first by name gets it, so give the name that your xApp will have.
    """

    def __init__(
        self,
        scenario: str | Path,
        *,
        observe: Observe,
        act: Act,
        reward: Reward,
        observation_space: gymnasium.Space[Any],
        action_space: gymnasium.Space[Any],
        period_ms: float = 100,
        measurements: Names = None,
        cell_measurements: Names = None,
        slice_measurements: Names = None,
        seconds: float | None = None,
        xapps: Iterable[str] = (),
        settings: Mapping[str, Any] | None = None,
        name: str = "learner",
        priority: int = 0,
        render_mode: None = None,
    ) -> None:
        if render_mode is not None:
            raise _RenderModeError(f"render_mode is {render_mode!r}, but a RicEnv draws nothing: it takes only None")
        self.observation_space = observation_space
        self.action_space = action_space
        self._functions = Functions(observe, act, reward)
        subscription = Subscription(
            period_ms=period_ms,
            measurements=measurements,
            cell_measurements=cell_measurements,
            slice_measurements=slice_measurements,
            has_slices=self._functions.take_slices,
        )
        self._plan = EpisodePlan(
            scenario, subscription, seconds=seconds, xapps=xapps, settings=settings, name=name, priority=priority
        )
        self._episode: Episode | None = None

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        options = options or {}
        for option in options:
            if option != "seed":
                raise InputError(unknown("option of reset", str(option), ["seed"]))
        super().reset(seed=seed)
        self.close()
        run_seed = options.get("seed", draw_seed(self.np_random))
        self._episode = Episode(self._plan, run_seed)
        return self._functions.observe(self._episode.reports), {"seed": run_seed}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        episode = self._episode
        if episode is None:
            raise gymnasium.error.ResetNeeded("call reset() before step()")
        info = episode.info(episode.step(self._functions.act(action, episode.reports)))
        observation = self._functions.observe(episode.reports)
        return observation, self._functions.reward(episode.reports), False, episode.is_over, info

    def close(self) -> None:
        if self._episode:
            self._episode.close()
            self._episode = None
