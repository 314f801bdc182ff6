"""UEs that follow recorded routes."""

import codecs
from pathlib import Path

import numpy as np

from e2proto.arrays import Positions
from e2proto.errors import InputError, as_text, read_unpacked
from e2proto.tables import Array
from e2sim import geography
from e2sim.geography import Anchor, Places
from e2sim.routes_csv import read_csv
from e2sim.routes_fcd import read_fcd
from e2sim.routes_ns2 import is_ns2, read_ns2
from e2sim.settings import check_length, check_size
from e2sim.sheets import MAX_SHEET_MB
from e2sim.waypoints import Waypoints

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


class Routes:
    """A UE is present from its first position to its last, and goes straight between them. Time 0 is the first.

    Routes in degrees are projected at `anchor`, or else about their own middle.
    """

    def __init__(self, path: Path, anchor: Anchor | None = None) -> None:
        waypoints = read_waypoints(path)
        time_s = waypoints.time_s
        if not len(time_s) or np.ptp(time_s) < 1e-6:
            raise InputError(f"{path} needs positions at two times at least")
        if np.abs(time_s).max() >= 1e11:
            raise InputError(f"{path} has the time {np.abs(time_s).max():g}, which cannot be in seconds")
        check_length(path, float(np.ptp(time_s)))
        self.ids = np.unique(waypoints.ue)
        check_size(path, len(self.ids), 1)
        self.end_us = int(np.rint(np.ptp(time_s) * 1e6))
        first_keys = np.arange(len(self.ids)) * (self.end_us + 1)
        # A key stands for a UE and a time. The keys rise, so one search serves all UEs.
        keys = first_keys[self.ids.searchsorted(waypoints.ue)]
        keys += np.rint((time_s - time_s.min()) * 1e6).astype(np.int64)
        order = keys.argsort(kind="stable")
        keys = keys[order]
        repeats = np.flatnonzero(keys[1:] == keys[:-1]) + 1
        points = waypoints.points
        if len(clashes := repeats[points[order[repeats]] != points[order[repeats - 1]]]):
            raise InputError(f"{path}: a UE is in two places at {time_s[order[clashes[0]]]:g} s")
        self.from_degrees = waypoints.unit == "degrees"
        del waypoints, time_s  # Routes may have ten million rows.
        order = np.delete(order, repeats)
        self._keys = np.delete(keys, repeats)
        del keys
        self.points: Positions = points[order]
        del points, order
        self._times_us = self._keys % (self.end_us + 1)
        self._first = self._keys.searchsorted(first_keys)
        self._last = np.append(self._first[1:], len(self._keys)) - 1
        if self.from_degrees:
            self.points = _projected(path, self.points, anchor)

    def move(self, times_us: Array) -> tuple[Array, Array, Array]:
        keys = np.arange(len(self.ids)) * (self.end_us + 1) + times_us[:, None]
        after = self._keys.searchsorted(keys, side="right").clip(np.minimum(self._first + 1, self._last), self._last)
        before = np.maximum(after - 1, self._first)
        span_us = np.maximum(self._times_us[after] - self._times_us[before], 1)
        way, share = self.points[after] - self.points[before], (times_us[:, None] - self._times_us[before]) / span_us
        present = (times_us[:, None] >= self._times_us[self._first]) & (times_us[:, None] <= self._times_us[self._last])
        return self.points[before] + way * share.clip(0, 1), np.abs(way) * 1e6 / span_us, present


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
