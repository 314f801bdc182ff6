"""A scenario's events in the order of time, with those that repeat coming back without end."""

import heapq
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from e2sim.scenario.events import CrowdArrives, CrowdLeaves, Event, title

_MOST_ROUNDS = 1000  # Of crowds that repeat, which are all checked before the run starts.


class _Entry(NamedTuple):
    time_us: int
    place: int
    """In the scenario's list, which orders events of the same time."""
    event: Event


class Agenda:
    """What it gives are occurrences: each has its own `at_s`, and no `every_s`."""

    def __init__(self, events: Iterable[Event]) -> None:
        self._heap = sorted(_Entry(_us(event.at_s), place, event) for place, event in enumerate(events))

    def pop_due(self, now_us: int) -> Event | None:
        """The next, if its time has come."""
        if not self._heap or self._heap[0].time_us > now_us:
            return None
        entry = heapq.heappop(self._heap)
        if entry.event.every_s is not None:
            heapq.heappush(self._heap, entry._replace(time_us=entry.time_us + _us(entry.event.every_s)))
        return _occurrence(entry)

    def ahead(self) -> list[Event]:
        """Enough of what is to come to tell whether all of it can happen.

        Only a crowd's event depends on those before it, and one round after the last has begun, they only repeat.
        """
        entries = list(self._heap)
        crowds = [entry for entry in entries if isinstance(entry.event, CrowdArrives | CrowdLeaves)]
        last_us = max((entry.time_us for entry in crowds), default=0)
        for entry in crowds:
            if entry.event.every_s is not None:
                period_us = _us(entry.event.every_s)
                times_us = range(entry.time_us + period_us, last_us + period_us + 1, period_us)
                entries += [entry._replace(time_us=time_us) for time_us in times_us]
        return [_occurrence(entry) for entry in sorted(entries)]


def check_repeats(events: Sequence[Event], step_ms: int) -> None:
    """Raises a ValueError if they could not go on repeating for ever."""
    for event in events:
        if event.every_s is not None and _us(event.every_s) < step_ms * 1000:
            raise ValueError(f"events: {title(event)} repeats every {event.every_s:g} s, which is less than a step")
    crowds = [event for event in events if isinstance(event, CrowdArrives | CrowdLeaves)]
    periods_s = sorted({event.every_s for event in crowds if event.every_s is not None})
    if not periods_s:
        return
    if len(periods_s) > 1:
        raise ValueError(
            f"events: crowds repeat every {periods_s[0]:g} s and every {periods_s[1]:g} s. "
            "Give them one every_s, since crowd_leaves takes whichever crowd came last"
        )
    arrivals = sum(isinstance(event, CrowdArrives) for event in crowds if event.every_s)
    departures = sum(isinstance(event, CrowdLeaves) for event in crowds if event.every_s)
    if arrivals != departures:
        raise ValueError(
            f"events: every {periods_s[0]:g} s, crowd_arrives happens {arrivals} and crowd_leaves {departures} times. "
            "As many crowds must leave as arrive: give both that every_s"
        )
    first_s = min(event.at_s for event in crowds if event.every_s)
    if max(event.at_s for event in crowds) - first_s > _MOST_ROUNDS * periods_s[0]:
        raise ValueError(f"events: where crowds repeat, every crowd's at_s must be within {_MOST_ROUNDS:,} rounds")


def _occurrence(entry: _Entry) -> Event:
    if entry.event.every_s is None:
        return entry.event
    return entry.event.model_copy(update={"at_s": entry.time_us / 1e6, "every_s": None})


def _us(seconds: float) -> int:
    return round(seconds * 1e6)
