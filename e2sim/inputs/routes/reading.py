"""From a file of routes, in any of the formats, to UEs that can move."""

import codecs
from pathlib import Path
from typing import NamedTuple

import numpy as np

from e2proto.arrays import Positions
from e2proto.errors import InputError
from e2proto.files import as_text, read_unpacked
from e2sim.inputs import geography
from e2sim.inputs.geography import Anchor, Places
from e2sim.inputs.routes.fcd import read_fcd
from e2sim.inputs.routes.ns2 import is_ns2, read_ns2
from e2sim.inputs.routes.table import read_csv
from e2sim.inputs.routes.waypoints import Waypoints
from e2sim.radio.routes import Routes, waypoint_keys
from e2sim.scenario.limits import MAX_SHEET_MB, check_length, check_size

MAX_REACH_KM = 250  # From the middle of routes in degrees. Further out, a plane no longer stands for the Earth.


def read_waypoints(path: Path) -> Waypoints:
    """From SUMO's XML, ns-2's movements or a CSV, whichever the file holds."""
    data = read_unpacked(path, MAX_SHEET_MB)
    if path.suffix.lower() == ".xml" or data[:1000].removeprefix(codecs.BOM_UTF8).lstrip().startswith(b"<"):
        return read_fcd(path, data)
    if is_ns2(data):
        return read_ns2(path, data)
    text = as_text(path, data)
    del data  # It is as large as the text.
    return read_csv(path, text)


class RoutesFile(NamedTuple):
    routes: Routes
    was_in_degrees: bool


def read_routes(path: Path, anchor: Anchor | None = None) -> RoutesFile:
    """Time 0 is the first in the file. Degrees are projected at `anchor`, or else about their own middle."""
    waypoints = read_waypoints(path)
    time_s = waypoints.time_s
    if not len(time_s) or np.ptp(time_s) < 1e-6:
        raise InputError(f"{path} needs positions at two times at least")
    if np.abs(time_s).max() >= 1e11:
        raise InputError(f"{path} has the time {np.abs(time_s).max():g}, which cannot be in seconds")
    check_length(path, float(np.ptp(time_s)))
    ue_ids = np.unique(waypoints.ue)
    check_size(path, len(ue_ids), 1)

    end_us = int(np.rint(np.ptp(time_s) * 1e6))
    times_us = np.rint((time_s - time_s.min()) * 1e6).astype(np.int64)
    keys = waypoint_keys(ue_ids.searchsorted(waypoints.ue), times_us, end_us)
    order = keys.argsort(kind="stable")
    keys = keys[order]
    repeats = np.flatnonzero(keys[1:] == keys[:-1]) + 1
    points = waypoints.points
    clashes = repeats[points[order[repeats]] != points[order[repeats - 1]]]
    if len(clashes):
        raise InputError(f"{path}: a UE is in two places at {time_s[order[clashes[0]]]:g} s")
    was_in_degrees = waypoints.unit == "degrees"
    del waypoints, time_s, times_us  # Routes may have ten million rows.

    points = points[np.delete(order, repeats)]
    if was_in_degrees:
        points = _projected(path, points, anchor)
    return RoutesFile(Routes(ue_ids, np.delete(keys, repeats), points, end_us), was_in_degrees)


def _projected(path: Path, places: Places, anchor: Anchor | None) -> Positions:
    if not geography.are_on_earth(places):
        raise InputError(f"{path}: a longitude must be from -180 to 180, and a latitude from -90 to 90")
    whose = "the map's" if anchor else "the routes'"
    anchor = anchor or Anchor(geography.middle(places))
    away_km = geography.great_circle_m(places, anchor.place) / 1000
    if away_km.max() > MAX_REACH_KM:
        far = places[away_km.argmax()]
        raise InputError(
            f"{path}: longitude {far.real:g}, latitude {far.imag:g} is {away_km.max():,.0f} km from {whose} middle "
            f"at {anchor.place.real:g}, {anchor.place.imag:g}, over the limit of {MAX_REACH_KM} km"
        )
    return geography.project(places, anchor)
