"""UEs that follow recorded routes."""

import numpy as np

from e2proto.arrays import Counts, Ids, Indexes, Positions
from e2sim.radio.channel import Movement


def waypoint_keys(ue: Indexes, times_us: Counts, end_us: int) -> Counts:
    """A key stands for a UE and a time. In their order, one search serves all UEs."""
    return ue * (end_us + 1) + times_us


class Routes:
    """A UE is present from its first waypoint to its last, and goes straight between them.

    Moving costs by the UEs that are present, not by all of them.
    """

    def __init__(self, ue_ids: Ids, keys: Counts, points: Positions, end_us: int) -> None:
        """`keys` and `points` are those of the waypoints, in the order of the keys."""
        self.ue_ids = ue_ids
        self.end_us = end_us
        self.points = points
        """They may be shifted until the UEs first move."""
        self._keys = keys
        self._times_us = times_us = keys % (end_us + 1)
        self._first = keys.searchsorted(waypoint_keys(np.arange(len(ue_ids)), np.zeros(1, np.int64), end_us))
        self._last = np.append(self._first[1:], len(keys)) - 1

        self._arrival_order = times_us[self._first].argsort(kind="stable")
        self._arrivals_us = times_us[self._first][self._arrival_order]
        self._departures_us = np.sort(times_us[self._last])
        self._arrived = 0  # How many have, by the last time asked for.
        self._on_the_way: Indexes = np.empty(0, np.intp)  # Those of them that may still be present.

    @property
    def most_at_once(self) -> int:
        return int(self.count(self._arrivals_us).max())

    def count(self, times_us: Counts) -> Counts:
        return self._arrivals_us.searchsorted(times_us, "right") - self._departures_us.searchsorted(times_us)

    def move(self, times_us: Counts) -> Movement:
        candidates = self._present_within(times_us[0], times_us[-1])
        has_arrived = self._times_us[self._first[candidates]] <= times_us[:, None]
        has_left = self._times_us[self._last[candidates]] < times_us[:, None]
        is_present = has_arrived & ~has_left  # (times, candidates)
        time, candidate = is_present.nonzero()
        ue = candidates[candidate]
        now_us = times_us[time]

        after = np.minimum(self._keys.searchsorted(waypoint_keys(ue, now_us, self.end_us), "right"), self._last[ue])
        before = np.maximum(after - 1, self._first[ue])
        span_us = np.maximum(self._times_us[after] - self._times_us[before], 1)
        way = self.points[after] - self.points[before]
        share = (now_us - self._times_us[before]) / span_us

        # While nobody comes or goes, the times share one array of ids, which is then known to be the same at a glance.
        ids = self.ue_ids[candidates]
        ue_ids = [ids[is_present[0]]]
        has_changed = (is_present[1:] != is_present[:-1]).any(axis=1)
        for present, changed in zip(is_present[1:], has_changed.tolist(), strict=True):
            ue_ids.append(ids[present] if changed else ue_ids[-1])
        return Movement(ue_ids, position=self.points[before] + way * share, speed_mps=np.abs(way) * 1e6 / span_us)

    def _present_within(self, start_us: int, end_us: int) -> Indexes:
        arrived = int(self._arrivals_us.searchsorted(end_us, "right"))
        ues = np.concatenate([self._on_the_way, self._arrival_order[self._arrived : arrived]])
        self._arrived = arrived
        self._on_the_way = np.sort(ues[self._times_us[self._last[ues]] >= start_us])
        return self._on_the_way
