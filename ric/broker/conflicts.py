"""Conflict mitigation: an accepted control holds its targets, and other xApps must wait or outrank it."""

from collections import deque
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from e2proto.arrays import Flags
from e2proto.tables import Array

_MOST_UNINDEXED = 1000
_LEAST_SWEEP = 1000

Target = tuple[float, ...]  # A row's values in the control's key columns.


class Holder(NamedTuple):
    name: str
    priority: int


class TargetClaim:
    """One control's claim on the targets of its rows."""

    def __init__(self, holder: Holder, until_us: int, key_columns: Sequence[Array]) -> None:
        self.holder = holder
        self.until_us = until_us
        self._key_columns = key_columns
        self.applied: Flags = np.zeros(len(key_columns[0]), bool)
        self.refused: Flags = np.zeros(len(key_columns[0]), bool)

    def targets(self) -> Iterator[Target]:
        return zip(*(column.tolist() for column in self._key_columns), strict=True)


class _Row(NamedTuple):
    claim: TargetClaim
    number: int


class Holds:
    """The claims on the targets of one kind of control, in one network.

    Mostly one xApp alone sends a control. Its claims are then only queued, and indexed by target if a rival appears.
    """

    def __init__(self) -> None:
        self._unindexed: deque[TargetClaim] = deque()
        self._by_target: dict[Target, list[_Row]] = {}  # Oldest first.
        self._until_us: dict[str, int] = {}  # The end of each holder's last claim.
        self._sweep_at = _LEAST_SWEEP

    def contest(self, claim: TargetClaim, now_us: int) -> dict[Holder, list[int]]:
        """Gives the claim every target that it may have. Returns its other rows, by the holder in their way."""
        while self._unindexed and self._unindexed[0].until_us <= now_us:
            self._unindexed.popleft()
        name = claim.holder.name
        has_rival = any(until_us > now_us for other, until_us in self._until_us.items() if other != name)
        self._until_us[name] = claim.until_us
        if not has_rival and len(self._unindexed) < _MOST_UNINDEXED:
            self._unindexed.append(claim)
            return {}

        self._index()
        lost: dict[Holder, list[int]] = {}
        for number, target in enumerate(claim.targets()):
            rows = _still_relevant(self._by_target.get(target, []), now_us)
            holder = _present_holder(rows)
            if holder and holder.name != name and holder.priority >= claim.holder.priority:
                lost.setdefault(holder, []).append(number)
            else:
                rows.append(_Row(claim, number))
            self._by_target[target] = rows
        if len(self._by_target) > self._sweep_at:
            self._sweep(now_us)
        return lost

    def _index(self) -> None:
        while self._unindexed:
            claim = self._unindexed.popleft()
            for number, target in enumerate(claim.targets()):
                self._by_target.setdefault(target, []).append(_Row(claim, number))

    def _sweep(self, now_us: int) -> None:
        self._by_target = {target: rows for target, rows in self._by_target.items() if rows[-1].claim.until_us > now_us}
        self._sweep_at = 2 * len(self._by_target) + _LEAST_SWEEP


def _still_relevant(rows: list[_Row], now_us: int) -> list[_Row]:
    """A target's rows from its last applied one on, with only the last refusal of each holder."""
    kept: list[_Row] = []
    refused: set[Holder] = set()
    for row in reversed(rows):
        claim = row.claim
        if claim.until_us <= now_us:
            break
        if claim.refused[row.number]:
            if claim.holder in refused:
                continue
            refused.add(claim.holder)
        kept.append(row)
        if claim.applied[row.number]:
            break
    return kept[::-1]


def _present_holder(rows: list[_Row]) -> Holder | None:
    """The sender of the last row that was applied, or is still on its way.

    After a refusal, a sender's next rows hold only once they are applied. Otherwise an xApp that repeats a wrong row
    in every step would always have one on its way.
    """
    holder = None
    refused: set[Holder] = set()
    for claim, number in rows:
        if claim.refused[number]:
            refused.add(claim.holder)
        elif claim.applied[number] or claim.holder not in refused:
            holder = claim.holder
    return holder
