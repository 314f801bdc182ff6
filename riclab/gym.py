"""A Gymnasium environment made of three functions, which an xApp can then use as they are."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from e2proto.errors import InputError, unknown
from e2proto.names import hyphenate
from e2sim.inputs.scenarios import load_scenario
from e2sim.scenario.settings import DEFAULT_SECONDS
from ric.extras import require_extra
from ric.sdk import Control, UeReport, XApp, on
from riclab.testbed.bed import Testbed
from riclab.testbed.inproc import InProcess

require_extra("train", "riclab.gym", "gymnasium")

import gymnasium  # noqa: E402

_ROUNDING_MS = 1e-6


class _Learner(XApp):
    """The learner's place in the RIC. Its report is held back until the action for it has been chosen."""

    period_ms: float

    def answer_with(self, controls: list[Control]) -> None:
        self._controls = controls

    @on.ues(period_ms="period_ms")
    def answer(self, _: UeReport) -> None:
        while self._controls:
            self.send(self._controls.pop(0))


class _RenderModeError(InputError, TypeError):
    """Stable-Baselines3 asks for a render mode first, and tries without one only after a TypeError."""


@dataclass
class _Episode:
    bed: Testbed
    learner: str  # Its name.
    wiring: InProcess
    now_ms: float
    end_ms: float
    ues: UeReport  # The report that the next action answers.


class RicEnv(gymnasium.Env[Any, Any]):
    """A step is one report period. An episode is one run, on a seed drawn from the environment's own.

    `observe(ues)` gives the observation; `act(action, ues)` gives a control, several, or None; and `reward(ues)` is
    called on the report after the action. `info` has the step's true `kpis` and `controls`, and the run's `seed` and
    `digest`. `reset(options={"seed": N})` chooses the run's seed.

    The learner is an xApp with that `name` and `priority`. Of two xApps with one priority that want the same target in
    the same step, the first by name gets it, so give the name that your xApp will have.
    """

    def __init__(
        self,
        scenario: str | Path,
        *,
        observe: Callable[[UeReport], Any],
        act: Callable[[Any, UeReport], Control | Iterable[Control] | None],
        reward: Callable[[UeReport], float],
        observation_space: gymnasium.Space[Any],
        action_space: gymnasium.Space[Any],
        period_ms: float = 100,
        seconds: float | None = None,
        xapps: Iterable[str] = (),
        settings: Mapping[str, Any] | None = None,
        name: str = "learner",
        priority: int = 0,
        render_mode: None = None,
    ) -> None:
        if render_mode is not None:
            raise _RenderModeError(f"render_mode is {render_mode!r}, but a RicEnv draws nothing: it takes only None")
        loaded = load_scenario(scenario, settings)
        if period_ms <= 0 or period_ms % loaded.step_ms:
            raise InputError(f"period_ms is {period_ms:g}, but should be a multiple of the step, {loaded.step_ms} ms")
        self.observation_space = observation_space
        self.action_space = action_space
        self._scenario = scenario
        self._xapps = list(xapps)
        self._settings = settings
        self._observe = observe
        self._act = act
        self._reward = reward
        self._period_ms = period_ms
        self._seconds = seconds or loaded.duration_s or DEFAULT_SECONDS
        self._name = hyphenate(name)
        self._priority = priority
        self._episode: _Episode | None = None

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        options = options or {}
        for option in options:
            if option != "seed":
                raise InputError(unknown("option of reset", str(option), ["seed"]))
        super().reset(seed=seed)
        self.close()
        run_seed = options.get("seed", int(self.np_random.integers(2**32, 2**63)))
        self._episode = self._start(run_seed)
        return self._observe(self._episode.ues), {"seed": run_seed}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        episode = self._episode
        if episode is None:
            raise gymnasium.error.ResetNeeded("call reset() before step()")
        learner = episode.bed.xapps[episode.learner]
        assert isinstance(learner, _Learner)
        learner.answer_with(_as_list(self._act(action, episode.ues)))
        # The run ends with the learner's next report, which only a fault keeps from coming in one period.
        periods_left = (episode.end_ms + _ROUNDING_MS - episode.now_ms) // self._period_ms
        result = episode.bed.step(max(periods_left, 1) * self._period_ms)
        episode.now_ms += result.sim_seconds * 1000
        if (report := episode.wiring.held_report(episode.learner)) is not None:
            episode.ues = UeReport.of(report, "ues")
        ues = episode.ues
        truncated = episode.now_ms + self._period_ms > episode.end_ms + _ROUNDING_MS
        info = {"kpis": result.kpis, "controls": result.controls, "digest": result.digest, "seed": episode.bed.seed}
        return self._observe(ues), float(self._reward(ues)), False, truncated, info

    def close(self) -> None:
        if self._episode:
            self._episode.bed.stop()
            self._episode = None

    def _start(self, seed: int) -> _Episode:
        named_class = type(self._name, (_Learner,), {})  # An xApp is named after its class.
        learner = named_class(period_ms=self._period_ms, priority=self._priority)
        bed = Testbed(self._scenario, [*self._xapps, learner], seed, self._settings)
        wiring = bed.wiring
        assert isinstance(wiring, InProcess)
        if wiring.end_ms < self._period_ms:
            bed.stop()
            file = bed.scenario.channel.trace or bed.scenario.ues.routes
            raise InputError(f"{file} lasts {wiring.end_ms:g} ms, less than one period of {self._period_ms:g} ms")
        learners_name = next(name for name, xapp in bed.xapps.items() if xapp is learner)
        wiring.hold_reports_of(learners_name)
        bed.run(0)
        first_report = wiring.held_report(learners_name)
        assert first_report is not None
        return _Episode(
            bed=bed,
            learner=learners_name,
            wiring=wiring,
            now_ms=0,
            end_ms=min(1000 * self._seconds, wiring.end_ms),
            ues=UeReport.of(first_report, "ues"),
        )


def _as_list(controls: Control | Iterable[Control] | None) -> list[Control]:
    if controls is None:
        return []
    if isinstance(controls, Control):
        return [controls]
    return list(controls)
