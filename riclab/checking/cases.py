"""What an xApp is put through, and how it can fail."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

Event = Mapping[str, Any]
"""As in a scenario's `events`."""
Trouble = tuple[Event, ...]
"""An event, with the one that ends it if it does not end by itself."""


@dataclass(frozen=True)
class Case:
    xapp: str
    scenario: str
    settings: Mapping[str, Any]
    seed: int
    seconds: float
    troubles: tuple[Trouble, ...] = ()
    repeat: bool = False
    """Whether to run it again, and compare."""

    @property
    def events(self) -> list[Event]:
        return sorted((event for trouble in self.troubles for event in trouble), key=lambda event: event["at_s"])

    @property
    def calm_from_s(self) -> float:
        """When the last event has passed."""
        ends_s = [event["at_s"] + event.get("down_ms", event.get("for_ms", 0)) / 1000 for event in self.events]
        return float(max(ends_s, default=0))


class Kind(StrEnum):
    CRASH = "crash"
    HANG = "hang"
    WRONG_CONTROL = "wrong_control"
    NOT_REPEATABLE = "not_repeatable"
    STOPS_ACTING = "stops_acting"


@dataclass(frozen=True)
class Failure:
    """Two are equal if they show the same mistake, so that shrinking does not slip to another."""

    kind: Kind
    cause: str = field(compare=False)
    """For people."""
    place: str = ""
    """A line of code, a handler or a control."""
