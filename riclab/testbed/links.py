"""Queues in place of sockets, on a clock in place of the wall's."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

_Message = TypeVar("_Message")


@dataclass
class VirtualClock:
    now_s: float = 0


class Link(Generic[_Message]):
    """One direction of a connection. Its messages keep their order."""

    def __init__(self, clock: VirtualClock) -> None:
        self.delay_s = 0.0
        self.is_cut = False
        """While it is, what is put on it is lost."""
        self.holds: Callable[[_Message], bool] | None = None
        """A message that this picks waits for `release`, and all later ones behind it."""
        self.queue: deque[tuple[float, _Message]] = deque()
        """Each message with the time at which it arrives."""
        self._clock = clock
        self._is_released = False

    def put(self, message: _Message) -> None:
        if not self.is_cut:
            self.queue.append((self._clock.now_s + self.delay_s, message))

    def take(self) -> _Message | None:
        """The next message, if it has arrived."""
        if not self.queue:
            return None
        arrival_s, message = self.queue[0]
        if arrival_s > self._clock.now_s or (self.holds and self.held is not None):
            return None
        self._is_released = False
        self.queue.popleft()
        return message

    @property
    def held(self) -> _Message | None:
        if self.holds is None or self._is_released or not self.queue:
            return None
        _, first = self.queue[0]
        return first if self.holds(first) else None

    def release(self) -> None:
        """Lets the message that is held go."""
        if self.held is not None:
            self._is_released = True
