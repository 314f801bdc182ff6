"""The xApps that a fault has put out of action, by the clock of the network that asked for it."""


class Absences:
    def __init__(self) -> None:
        self._down_until_us: dict[str, int] = {}
        self._stalled_until_us: dict[str, int] = {}

    def crash(self, name: str, until_us: int) -> None:
        self._down_until_us[name] = max(until_us, self._down_until_us.get(name, until_us))
        self._stalled_until_us.pop(name, None)

    def stall(self, name: str, until_us: int) -> None:
        self._stalled_until_us[name] = max(until_us, self._stalled_until_us.get(name, until_us))

    def forget(self, name: str) -> None:
        self._down_until_us.pop(name, None)
        self._stalled_until_us.pop(name, None)

    def is_down(self, name: str, now_us: int) -> bool:
        """Whether it must miss the step after this time."""
        return now_us < self._down_until_us.get(name, now_us)

    def is_stalled(self, name: str, now_us: int) -> bool:
        """Whether it must miss the step after this time."""
        return now_us < self._stalled_until_us.get(name, now_us)
