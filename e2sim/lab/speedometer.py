"""The speed that a real-time network holds, which a slow machine keeps below the one that was set."""

from collections import deque

_WINDOW_S = 2
_MARK_S = 0.25
_LEAST_S = 0.5  # Over less, a single step would count for too much.


class Speedometer:
    def __init__(self) -> None:
        self._marks: deque[tuple[float, int]] = deque(maxlen=round(_WINDOW_S / _MARK_S))  # Wall and simulated time.

    def note(self, now_s: float, time_us: int) -> None:
        """After each step."""
        if not self._marks or now_s - self._marks[-1][0] >= _MARK_S:
            self._marks.append((now_s, time_us))

    def read(self, now_s: float, time_us: int) -> float | None:
        """Simulated seconds for each wall second, once that can be told."""
        if not self._marks:
            return None
        since_s, since_us = self._marks[0]
        if now_s - since_s < _LEAST_S:
            return None
        return (time_us - since_us) / 1e6 / (now_s - since_s)
