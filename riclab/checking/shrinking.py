"""Takes out of a failing case every event that the failure does not need."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

from e2proto.errors import InputError
from riclab.checking.cases import Case, Failure, Kind, Trouble
from riclab.checking.judge import Judge

_QUICK_HANG_S = 1

_Item = TypeVar("_Item")


def fewest(items: Sequence[_Item], fails: Callable[[Sequence[_Item]], bool]) -> list[_Item]:
    """Some of the items that still fail, and do not with any one of them left out. It drops ever shorter runs."""
    kept = list(items)
    size = len(kept)
    while kept:
        count = len(kept)
        start = 0
        while start < len(kept):
            rest = kept[:start] + kept[start + size :]
            if fails(rest):
                kept = rest
            else:
                start += size
        if size == 1 and len(kept) == count:
            break
        size = max(min(size, len(kept)) // 2, 1)
    return kept


def shrink(judge: Judge, case: Case, failure: Failure) -> tuple[Case, Failure]:
    """The smallest case with the same mistake, and how that one fails. The judge has just run `case`."""
    original = case
    if failure.kind in (Kind.CRASH, Kind.WRONG_CONTROL):
        case = replace(case, seconds=max(case.seconds, judge.reached_s))
    if failure.kind != Kind.NOT_REPEATABLE and case.repeat:
        once = replace(case, repeat=False)
        if not case.troubles and failure.kind == Kind.HANG:
            return case, failure  # There is nothing to take out, and each try is a long wait.
        if judge.failure(once) == failure:
            case = once
    hang_s = judge.hang_s
    if failure.kind == Kind.HANG:
        judge.hang_s = min(hang_s, _QUICK_HANG_S)
    try:
        small = _without_needless_events(judge, case, failure)
    finally:
        judge.hang_s = hang_s
    confirmed = judge.failure(small)
    if confirmed is None or confirmed != failure:
        return original, failure
    if failure.kind in (Kind.CRASH, Kind.WRONG_CONTROL) and 0 < judge.reached_s < small.seconds and not small.repeat:
        small = replace(small, seconds=judge.reached_s)
    return small, confirmed


def _without_needless_events(judge: Judge, case: Case, failure: Failure) -> Case:
    verdicts: dict[str, bool] = {}

    def fails(troubles: Sequence[Trouble]) -> bool:
        if (key := repr(troubles)) not in verdicts:
            try:
                verdicts[key] = judge.failure(replace(case, troubles=tuple(troubles))) == failure
            except InputError:  # Such as a crowd that leaves, and never came.
                verdicts[key] = False
        return verdicts[key]

    case = replace(case, troubles=tuple(fewest(case.troubles, fails)))
    if failure.kind == Kind.STOPS_ACTING:
        return case  # A fault must pass before a silence counts.
    return replace(case, troubles=tuple(fewest([(event,) for event in case.events], fails)))
