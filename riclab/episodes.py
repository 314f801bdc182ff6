"""A run that waits at each report for a learner's controls: what the Gymnasium and PettingZoo environments share."""

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from e2proto.errors import InputError
from e2proto.names import hyphenate
from e2sim.inputs.scenarios import load_scenario
from e2sim.scenario.settings import DEFAULT_SECONDS
from ric.sdk import Control, SliceReport, UeReport, XApp, on
from ric.sdk.handlers import Names
from riclab.deploy.choices import line_up
from riclab.deploy.programs import Program
from riclab.lazy_dict import LazyDict
from riclab.testbed.bed import Testbed
from riclab.testbed.inproc import InProcess
from riclab.testbed.results import Result

_ROUNDING_MS = 1e-6

Observe = Callable[..., Any]
Act = Callable[..., Control | Iterable[Control] | None]
Reward = Callable[..., float]


@dataclass(frozen=True)
class Reports:
    """What the three functions can see at one instant."""

    ues: UeReport
    slices: SliceReport | None  # None if no function takes it.
    network: UeReport  # The same as `ues`, unless that has been cut down to one cell.


class Functions:
    """A user's `observe`, `act` and `reward`. One with a parameter `slices` or `network` also gets that report."""

    def __init__(self, observe: Observe, act: Act, reward: Reward) -> None:
        self._observe = _ReportTaker(observe)
        self._act = _ReportTaker(act)
        self._reward = _ReportTaker(reward)
        self.take_slices = any("slices" in taker.extras for taker in (self._observe, self._act, self._reward))

    def observe(self, reports: Reports) -> Any:
        return self._observe(reports)

    def act(self, action: Any, reports: Reports) -> list[Control]:
        controls = self._act(reports, action)
        if controls is None:
            return []
        if isinstance(controls, Control):
            return [controls]
        return list(controls)

    def reward(self, reports: Reports) -> float:
        return float(self._reward(reports))


class _ReportTaker:
    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        try:
            parameters = list(inspect.signature(function).parameters.values())
        except ValueError:  # It is written in C, such as an `operator.attrgetter`.
            parameters = []
        required = {parameter.name for parameter in parameters[1:] if parameter.default is parameter.empty}
        self.extras = required & {"slices", "network"}

    def __call__(self, reports: Reports, *leading: Any) -> Any:
        return self._function(*leading, reports.ues, **{name: getattr(reports, name) for name in self.extras})


@dataclass(frozen=True)
class Subscription:
    period_ms: float
    measurements: Names
    cell_measurements: Names
    slice_measurements: Names
    has_slices: bool

    def __post_init__(self) -> None:
        if self.slice_measurements is not None and not self.has_slices:
            raise InputError("slice_measurements is given, but no function takes it: write observe(ues, slices)")


class EpisodePlan:
    """All that the episodes of one environment have in common."""

    def __init__(
        self,
        scenario: str | Path,
        subscription: Subscription,
        *,
        seconds: float | None,
        xapps: Iterable[str],
        settings: Mapping[str, Any] | None,
        name: str,
        priority: int,
    ) -> None:
        loaded = load_scenario(scenario, settings)
        period_ms = subscription.period_ms
        if period_ms <= 0 or period_ms % loaded.step_ms:
            raise InputError(f"period_ms is {period_ms:g}, but should be a multiple of the step, {loaded.step_ms} ms")
        self.scenario = scenario
        self.subscription = subscription
        self.seconds = seconds or loaded.duration_s or DEFAULT_SECONDS
        self.xapps = list(xapps)
        for xapp_name, choice in line_up(loaded.xapps, self.xapps).items():
            if isinstance(choice.xapp, Program):
                raise InputError(
                    f"a learner runs in one process with its network, where the xApp '{xapp_name}' cannot, "
                    f"since it is {choice.xapp!r}: give a Python xApp instead"
                )
        self.settings = settings
        self.name = hyphenate(name)
        self.priority = priority


class Episode:
    """`reports` are those that the next step's controls answer."""

    def __init__(self, plan: EpisodePlan, seed: int) -> None:
        self._period_ms = plan.subscription.period_ms
        self._has_slices = plan.subscription.has_slices
        self._controls: list[Control] = []
        self._slices: list[SliceReport] = []  # The latest, if any are subscribed to.
        learner = _learner(plan, self._controls)
        xapps: list[str | XApp] = [*plan.xapps, learner]
        if self._has_slices:
            xapps.append(_slice_reader(plan.subscription, self._slices))
        self._bed = Testbed(plan.scenario, xapps, seed, plan.settings)
        wiring = self._bed.wiring
        assert isinstance(wiring, InProcess)
        self._wiring = wiring
        if wiring.end_ms < self._period_ms:
            self.close()
            file = self._bed.scenario.channel.trace or self._bed.scenario.ues.routes
            raise InputError(f"{file} lasts {wiring.end_ms:g} ms, less than one period of {self._period_ms:g} ms")
        self._end_ms = min(1000 * plan.seconds, wiring.end_ms)
        self._now_ms = 0.0
        self._learners_name = next(name for name, xapp in self._bed.xapps.items() if xapp is learner)
        wiring.hold_reports_of(self._learners_name)
        self._bed.run(0)
        while (reports := self._new_reports()) is None:  # A fault has kept the first ones back.
            if self.is_over:
                self.close()
                raise InputError(f"the faults of {plan.scenario} let no report reach the learner in a whole episode")
            self._run_to_next_report()
        self.reports: Reports = reports

    @property
    def is_over(self) -> bool:
        return self._now_ms + self._period_ms > self._end_ms + _ROUNDING_MS

    def step(self, controls: Sequence[Control]) -> Result:
        """Runs until the next report."""
        self._controls[:] = controls
        result = self._run_to_next_report()
        self.reports = self._new_reports() or self.reports
        return result

    def info(self, result: Result) -> dict[str, Any]:
        """An environment's, for the step that had this result."""
        known = {"controls": result.controls, "seed": self._bed.seed}
        return LazyDict(known, ("kpis", "digest"), lambda key: getattr(result, key))

    def close(self) -> None:
        self._bed.stop()

    def _run_to_next_report(self) -> Result:
        """The learner's next report ends the run. Only a fault keeps it from coming in one period."""
        periods_left = (self._end_ms + _ROUNDING_MS - self._now_ms) // self._period_ms
        result = self._bed.step(max(periods_left, 1) * self._period_ms)
        self._now_ms += result.sim_seconds * 1000
        return result

    def _new_reports(self) -> Reports | None:
        report = self._wiring.held_report(self._learners_name)
        if report is None or (self._has_slices and not self._slices):
            return None
        ues = UeReport.of(report, "ues")
        return Reports(ues=ues, slices=self._slices[0] if self._slices else None, network=ues)


def draw_seed(random: np.random.Generator) -> int:
    """A run's seed, far from the small ones that people evaluate on."""
    return int(random.integers(2**32, 2**63))


def _learner(plan: EpisodePlan, controls: list[Control]) -> XApp:
    """The learner's place in the RIC. Its report is held back until `controls` has been filled for it."""
    subscription = plan.subscription

    @on.ues(subscription.period_ms, subscription.measurements, subscription.cell_measurements)
    def answer(xapp: XApp, _: UeReport) -> None:
        while controls:
            xapp.send(controls.pop(0))

    named_class: type[XApp] = type(plan.name, (XApp,), {"answer": answer})  # An xApp is named after its class.
    return named_class(priority=plan.priority)


def _slice_reader(subscription: Subscription, latest: list[SliceReport]) -> XApp:
    """An xApp of its own, since the learner's handlers run only after the action has been chosen."""

    class LearnersSliceReader(XApp):
        @on.slices(subscription.period_ms, subscription.slice_measurements, subscription.cell_measurements)
        def keep(self, slices: SliceReport) -> None:
            latest[:] = [slices]

    return LearnersSliceReader()
