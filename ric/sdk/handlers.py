"""`on`: the decorators that say when an xApp's methods run."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from types import EllipsisType
from typing import Any, Literal, TypeVar, overload

from ric.sdk.controls import Outcome
from ric.sdk.events import Event
from ric.sdk.policies import Policy, PolicyType
from ric.sdk.reports import CellReport, EventReport, SliceReport, UeReport
from ric.sdk.steering import TRAFFIC_STEERING
from ric.sdk.xapp import Message

_Plain = TypeVar("_Plain", bound=Callable[[Any], None])
_OnUes = TypeVar("_OnUes", bound=Callable[[Any, UeReport], None])
_OnEvent = TypeVar("_OnEvent", bound=Callable[[Any, EventReport], None])
_OnCells = TypeVar("_OnCells", bound=Callable[[Any, CellReport], None])
_OnSlices = TypeVar("_OnSlices", bound=Callable[[Any, SliceReport], None])
_OnOutcome = TypeVar("_OnOutcome", bound=Callable[[Any, Outcome], None])
_OnPolicy = TypeVar("_OnPolicy", bound=Callable[[Any, Policy], None])
_OnMessage = TypeVar("_OnMessage", bound=Callable[[Any, Message], None])

Names = Sequence[str] | None

_EVENT_PERIOD_MS = 20  # Half the shortest time-to-trigger of TS 38.331.


@dataclass(frozen=True)
class Trigger:
    event: Literal["ues", "cells", "slices", "groups", "timer", "outcome", "message", "policy", "start", "stop"]
    period_ms: float | str = 0
    measurements: Names = None
    cell_measurements: Names = None
    topic: str = ""
    policy_type: PolicyType | str = ""
    when: Event | None = None
    only_with_policies: bool = False

    @property
    def fields(self) -> list[str]:
        """The names of the xApp's fields that stand for its numbers."""
        given = [self.period_ms, *(vars(self.when).values() if self.when else ())]
        return [value for value in given if isinstance(value, str)]

    def __call__(self, method: Any) -> Any:
        method.triggers = (*getattr(method, "triggers", ()), self)
        return method


class _On:
    """A `period_ms` is a number or a field's name. Without `measurements`, a report has all but the large ones."""

    @overload
    def ues(
        self,
        period_ms: float | str = 100,
        measurements: Names = None,
        cell_measurements: Names = None,
        *,
        only_with_policies: bool = False,
    ) -> Callable[[_OnUes], _OnUes]: ...
    @overload
    def ues(
        self, period_ms: float | str = 20, measurements: Names = None, cell_measurements: Names = None, *, when: Event
    ) -> Callable[[_OnEvent], _OnEvent]: ...
    def ues(
        self,
        period_ms: float | str | EllipsisType = ...,
        measurements: Names = None,
        cell_measurements: Names = None,
        *,
        when: Event | None = None,
        only_with_policies: bool = False,
    ) -> Trigger:
        """A report of the UEs each period. `cell_measurements` are those of its `.cells`.

        With `when`, the event is evaluated each period, and the report has only the UEs for which it fired, if any.
        With `only_with_policies`, reports come only while there is an A1 policy of one of the xApp's types.
        """
        if isinstance(period_ms, Event) or not isinstance(when, Event | None):
            raise TypeError("write an event as, for example, @on.ues(when=EventA3(hysteresis_db=3))")
        if period_ms is ...:
            period_ms = 100 if when is None else _EVENT_PERIOD_MS
        return Trigger(
            "ues",
            _period(period_ms),
            _names(measurements),
            _names(cell_measurements),
            when=when,
            only_with_policies=only_with_policies,
        )

    def cells(self, period_ms: float | str = 100, measurements: Names = None) -> Callable[[_OnCells], _OnCells]:
        """A report of the cells each period."""
        return Trigger("cells", _period(period_ms), cell_measurements=_names(measurements))

    def slices(
        self, period_ms: float | str = 100, measurements: Names = None, cell_measurements: Names = None
    ) -> Callable[[_OnSlices], _OnSlices]:
        """A report of each slice in each cell, each period."""
        return Trigger("slices", _period(period_ms), _names(measurements), _names(cell_measurements))

    def timer(self, period_ms: float | str) -> Callable[[_Plain], _Plain]:
        """Each period of simulated time, from the end of the first."""
        return Trigger("timer", _period(period_ms))

    def message(self, topic: str) -> Callable[[_OnMessage], _OnMessage]:
        """Each message that another xApp, or another object of this one, publishes on the topic."""
        if not isinstance(topic, str):
            raise TypeError('@on.message needs a topic: write @on.message("topic")')
        return Trigger("message", topic=topic)

    def policy(self, policy_type: PolicyType | str) -> Callable[[_OnPolicy], _OnPolicy]:
        """Each A1 policy of the type, when it is set, changed or deleted, and again after a restart.

        An id alone will do for the traffic-steering type, and for one that another xApp declares.
        """
        if not isinstance(policy_type, PolicyType | str):
            raise TypeError("@on.policy needs a type: write @on.policy(PolicyType(id, schema))")
        if policy_type == TRAFFIC_STEERING.id:
            policy_type = TRAFFIC_STEERING
        return Trigger("policy", policy_type=policy_type)

    def outcome(self, method: _OnOutcome) -> _OnOutcome:
        """Whenever rows of this xApp's controls end."""
        Trigger("outcome")(method)
        return method

    def start(self, method: _Plain) -> _Plain:
        """Before any other handler: the place to set up state."""
        Trigger("start")(method)
        return method

    def stop(self, method: _Plain) -> _Plain:
        """After every other handler. Nothing can be sent any more."""
        Trigger("stop")(method)
        return method


def _period(period_ms: float | str) -> float | str:
    if callable(period_ms):
        raise TypeError("this decorator needs a period: write, for example, @on.ues(period_ms=100)")
    return period_ms


def _names(names: Names) -> Names:
    return [names] if isinstance(names, str) else names


def triggers(cls: type) -> list[tuple[str, Trigger]]:
    """Each handler's name with its trigger, in the order of definition. An override keeps the triggers it inherits."""
    found: dict[str, tuple[Trigger, ...]] = {}
    for ancestor in reversed(cls.__mro__):
        for name, method in vars(ancestor).items():
            if callable(method) and isinstance(getattr(method, "triggers", None), tuple):
                found[name] = method.triggers
    return [(name, trigger) for name, own in found.items() for trigger in own]


on = _On()
