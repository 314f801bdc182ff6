"""A bad E2 link, on simulated time."""

from collections import deque
from collections.abc import Iterator
from typing import Generic, NamedTuple, TypeVar

from e2sim.randomness import stream

_Message = TypeVar("_Message")


class Conditions(NamedTuple):
    delay_us: int = 0
    jitter_us: int = 0
    loss: float = 0


class Luck(NamedTuple):
    """What the link does to the messages of one step."""

    uplink_delay_us: int = 0
    downlink_delay_us: int = 0
    loses_reports: bool = False


class Degradation:
    """It draws the same numbers in each step whatever is sent, so runs with one seed stay paired."""

    def __init__(self, seed: int) -> None:
        self.conditions = Conditions()
        self.luck = Luck()
        self._rng = stream(seed, "faults")

    def set(self, conditions: Conditions) -> None:
        self.conditions = conditions
        self.luck = Luck(conditions.delay_us, conditions.delay_us)

    def draw(self) -> None:
        delay_us, jitter_us, loss = self.conditions
        up, down, fate = self._rng.random(3).tolist()
        self.luck = Luck(
            uplink_delay_us=max(delay_us + round((2 * up - 1) * jitter_us), 0),
            downlink_delay_us=max(delay_us + round((2 * down - 1) * jitter_us), 0),
            loses_reports=fate < loss,
        )


class DelayLine(Generic[_Message]):
    """One direction of the link. No message overtakes another."""

    def __init__(self) -> None:
        self._queue: deque[tuple[int, int, _Message]] = deque()  # When each was sent, and when it is due.

    def __bool__(self) -> bool:
        return bool(self._queue)

    def put(self, message: _Message, now_us: int, delay_us: int) -> None:
        self._queue.append((now_us, now_us + delay_us, message))

    def arrivals(self, now_us: int) -> Iterator[tuple[_Message, int]]:
        """Takes those that are due, each with the time that it has taken."""
        while self._queue:
            sent_us, due_us, message = self._queue[0]
            if due_us > now_us:
                return
            self._queue.popleft()
            yield message, now_us - sent_us

    def hasten(self, most_delay_us: int) -> None:
        """A link that has got better is so at once, and not only after what is on it."""
        self._queue = deque((sent, min(due, sent + most_delay_us), message) for sent, due, message in self._queue)

    def clear(self) -> None:
        self._queue.clear()
