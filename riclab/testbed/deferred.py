"""What the network keeps for a Testbed until someone reads it, or until nobody can any more."""

import weakref
from typing import Generic, TypeVar

_Holder = TypeVar("_Holder")


class Deferred(Generic[_Holder]):
    """Each thing has a number from the network, and a holder through which users reach it."""

    def __init__(self, unwanted: list[int]) -> None:
        """`unwanted` gets the numbers that the network may forget."""
        self._unwanted = unwanted
        self._holders: dict[int, weakref.ref[_Holder]] = {}

    def add(self, number: int, holder: _Holder) -> None:
        self._holders[number] = weakref.ref(holder, lambda _: self.release(number))

    def release(self, number: int) -> None:
        if self._holders.pop(number, None):
            self._unwanted.append(number)

    def waiting(self) -> dict[int, _Holder]:
        holders = {number: reference() for number, reference in self._holders.copy().items()}
        return {number: holder for number, holder in holders.items() if holder is not None}
