"""A PettingZoo parallel environment with an agent for each cell, made of the same three functions as a RicEnv."""

from collections.abc import Iterable, Mapping
from copy import deepcopy
from difflib import get_close_matches
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from e2proto.errors import InputError, unknown
from ric.extras import require_extra
from ric.sdk.handlers import Names
from ric.sdk.reports import InCells, SliceReport, UeReport
from riclab.episodes import Act, Episode, EpisodePlan, Functions, Observe, Reports, Reward, Subscription, draw_seed
from riclab.testbed.bed import Testbed

require_extra("train", "riclab.multi_agent", "gymnasium", "pettingzoo")

import gymnasium  # noqa: E402
from pettingzoo import ParallelEnv  # noqa: E402

_Report = TypeVar("_Report", bound=InCells)
ByAgent = dict[str, Any]


class RicParallelEnv(ParallelEnv):  # type: ignore[misc]
    """It takes what `riclab.gym.RicEnv` takes. The agents are called `cell_108` and so on, and have the same spaces.

    The functions are called once for each agent. `ues` and `slices` then have only its cell's rows, and their `cells`
    only that cell. A function with a parameter `network` gets the report of all the UEs and cells there.
    """

    metadata = {"name": "riclab_cells_v0", "render_modes": []}  # noqa: RUF012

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
            raise InputError(f"render_mode is {render_mode!r}, but a RicParallelEnv draws nothing: it takes only None")
        self.render_mode = None
        self._functions = Functions(observe, act, reward)
        has_slices = self._functions.take_slices
        subscription = Subscription(
            period_ms=period_ms,
            measurements=_including(UeReport.cell_column, measurements),
            cell_measurements=cell_measurements,
            slice_measurements=_including(SliceReport.cell_column, slice_measurements),
            has_slices=has_slices,
        )
        self._plan = EpisodePlan(
            scenario, subscription, seconds=seconds, xapps=xapps, settings=settings, name=name, priority=priority
        )
        with Testbed(scenario, settings=settings) as bed:  # The cells' ids are the same on every seed.
            self._cells = {f"cell_{cell}": cell for cell in bed.cells.id.tolist()}
        self.possible_agents = list(self._cells)
        self.agents: list[str] = []
        # A space has a random stream, which agents must not share.
        self.observation_spaces = {agent: deepcopy(observation_space) for agent in self._cells}
        self.action_spaces = {agent: deepcopy(action_space) for agent in self._cells}
        self._random = np.random.default_rng()
        self._episode: Episode | None = None
        self._reports: dict[str, Reports] = {}

    def observation_space(self, agent: str) -> gymnasium.Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> gymnasium.Space[Any]:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[ByAgent, ByAgent]:
        """PettingZoo's tools pass options of their own, so only a misspelt `seed` is refused."""
        options = options or {}
        for option in options:
            if option != "seed" and get_close_matches(str(option).lower(), ["seed"]):
                raise InputError(unknown("option of reset", str(option), ["seed"]))
        if seed is not None:
            self._random = np.random.default_rng(seed)
        self.close()
        run_seed = options.get("seed", draw_seed(self._random))
        self._episode = Episode(self._plan, run_seed)
        self._share_out(self._episode.reports)
        self.agents = list(self.possible_agents)
        return self._observations(), {agent: {"seed": run_seed} for agent in self.agents}

    def step(self, actions: Mapping[str, Any]) -> tuple[ByAgent, ByAgent, ByAgent, ByAgent, ByAgent]:
        """An agent with no action sends nothing. Every agent's info is of the whole network."""
        episode = self._episode
        if episode is None or not self.agents:
            raise gymnasium.error.ResetNeeded("call reset() before step(), and again after an episode's end")
        for agent in actions:
            if agent not in self._cells:
                raise InputError(unknown("agent", str(agent), self.agents))
        controls = []
        for agent, reports in self._reports.items():  # In the cells' order, whatever that of the actions.
            if agent in actions:
                controls += self._functions.act(actions[agent], reports)
        result = episode.step(controls)
        self._share_out(episode.reports)
        observations = self._observations()
        rewards = {agent: self._functions.reward(reports) for agent, reports in self._reports.items()}
        terminations = dict.fromkeys(self.agents, False)
        truncations = dict.fromkeys(self.agents, episode.is_over)
        infos = {agent: episode.info(result) for agent in self.agents}
        if episode.is_over:
            self.agents = []
        return observations, rewards, terminations, truncations, infos

    def close(self) -> None:
        self.agents = []
        if self._episode:
            self._episode.close()
            self._episode = None

    def _share_out(self, reports: Reports) -> None:
        for agent, cell in self._cells.items():
            slices = None if reports.slices is None else _of_cell(reports.slices, cell)
            self._reports[agent] = Reports(ues=_of_cell(reports.ues, cell), slices=slices, network=reports.network)

    def _observations(self) -> ByAgent:
        return {agent: self._functions.observe(reports) for agent, reports in self._reports.items()}


def _of_cell(report: _Report, cell: int) -> _Report:
    own: _Report = report[report[report.cell_column] == cell]
    own.cells = report.cells[report.cells.id == cell]
    return own


def _including(column: str, names: Names) -> Names:
    """None stands for the usual columns, which include it."""
    if names is None:
        return None
    listed = [names] if isinstance(names, str) else names
    return list(dict.fromkeys([*listed, column]))
