"""What each reader of routes gives, and how to tell degrees from metres where a file does not say."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from e2proto.arrays import Ids, Positions, Values
from e2proto.errors import InputError
from e2sim.inputs.geography import are_on_earth, great_circle_m

PositionUnit = Literal["metres", "degrees"]

_FASTEST_MPS = 400  # Faster than an airliner.


@dataclass(frozen=True)
class Waypoints:
    """Where UEs are at certain times, in any order."""

    time_s: Values
    ue: Ids
    points: Positions  # Or places on the Earth, if the unit is degrees.
    unit: PositionUnit


def unit_of(path: Path, time_s: Values, ue: Ids, points: Positions, speed_mps: Values, remedy: str) -> PositionUnit:
    """Of bare x and y. A degree is about 100,000 m, so even rough speeds tell the two apart. Unknown ones are NaN."""
    if not len(points) or not are_on_earth(points):
        return "metres"
    order = np.lexsort((time_s, ue))
    moved = (np.diff(ue[order]) == 0) & (np.diff(time_s[order]) > 0) & (np.diff(points[order]) != 0)
    start = order[:-1][moved]
    end = order[1:][moved]
    gap_s = time_s[end] - time_s[start]
    if_metres_mps = np.abs(points[end] - points[start]) / gap_s
    if_degrees_mps = great_circle_m(points[start], points[end]) / gap_s
    stated_mps = np.fmax(speed_mps[start], speed_mps[end])
    if (stated := stated_mps > 0).any():
        halfway_mps = np.sqrt(if_metres_mps * if_degrees_mps)
        return "degrees" if (stated_mps > halfway_mps)[stated].mean() > 0.5 else "metres"
    could_be_degrees = np.median(if_degrees_mps) < _FASTEST_MPS if moved.any() else spans_under_one(points)
    if could_be_degrees:
        raise InputError(f"{path}: x and y look like longitude and latitude, and no speed tells for sure. {remedy}")
    return "metres"


def spans_under_one(points: Positions) -> bool:
    """A metre is too small for a network, and a degree holds a city."""
    return bool(max(np.ptp(points.real), np.ptp(points.imag)) < 1)
