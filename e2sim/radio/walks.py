"""Outdoor walks from waypoint to waypoint."""

import numpy as np

from e2proto.arrays import Counts, Flags, Ids, Indexes, Positions
from e2sim.radio.channel import Movement
from e2sim.radio.gainmap import GainMap
from e2sim.randomness import pick_share

_STRIDE_US = 500_000  # Walks are planned in straight strides of this long, whatever times are asked for.
_EDGE_CHOICES = 8
# The turns that a UE tries, in order, when a wall or the border is in its way.
_TURNS = np.exp(1j * np.radians([30, -30, 60, -60, 90, -90, 135, -135, 180]))


class Walks:
    """Most UEs head for any outdoor point. A share of them head for the nearest of a few of the `edges`."""

    def __init__(
        self,
        ue_ids: Ids,
        area: GainMap,
        rng: np.random.Generator,
        *,
        speed_mps: tuple[float, float],
        edges: Positions,
        edge_share: float,
    ) -> None:
        count = len(ue_ids)
        self.ue_ids = ue_ids
        self._area = area
        self._rng = rng
        self._anywhere = area.outdoor_points()
        self._edges = edges
        self.speed_mps = rng.uniform(*speed_mps, count)
        self._stride_m = self.speed_mps * _STRIDE_US / 1e6
        self._keeps_to_edges = pick_share(rng, count, edge_share)

        on_an_edge = rng.choice(self._edges, count)
        anywhere = rng.choice(self._anywhere, count)
        self._stride = -1  # The number of the stride that leads from `_start` to `_end`.
        self._start: Positions = np.where(self._keeps_to_edges, on_an_edge, anywhere)
        self._end = self._start
        self._goal = self._start.copy()
        probes = int(4 * self._stride_m.max(initial=0) / area.resolution_m) + 1
        self._probes = np.linspace(0, 1, probes + 1)[1:]  # Where along a stride to look for walls.

    def count(self, times_us: Counts) -> Counts:
        return np.full(len(times_us), len(self.ue_ids))

    def move(self, times_us: Counts) -> Movement:
        return Movement(
            ue_ids=[self.ue_ids] * len(times_us),
            position=self.positions(times_us).ravel(),
            speed_mps=np.tile(self.speed_mps, len(times_us)),
        )

    def positions(self, times_us: Counts) -> Positions:
        """(times, UEs)"""
        strides, into_us = np.divmod(times_us, _STRIDE_US)
        needed, stride_of_time = np.unique(strides, return_inverse=True)
        starts = []
        ways = []
        for stride in needed.tolist():
            while self._stride < stride:
                self._plan_stride()
            starts.append(self._start)
            ways.append(self._end - self._start)
        share = into_us[:, None] / _STRIDE_US
        return np.asarray(np.array(starts)[stride_of_time] + share * np.array(ways)[stride_of_time])

    def _plan_stride(self) -> None:
        self._stride += 1
        self._start = self._end
        has_arrived = np.abs(self._goal - self._start) <= self._stride_m
        self._choose_goals(has_arrived.nonzero()[0])

        ahead = self._stride_m * np.exp(1j * np.angle(self._goal - self._start))
        blocked = (~self._is_clear(self._start, ahead)).nonzero()[0]
        if len(blocked):
            turned = ahead[blocked] * _TURNS[:, None]  # (turns, blocked UEs)
            is_clear = self._is_clear(self._start[blocked], turned)
            first_clear = turned[is_clear.argmax(axis=0), np.arange(len(blocked))]
            ahead[blocked] = np.where(is_clear.any(axis=0), first_clear, 0)
        self._end = self._start + ahead

        # A UE that a wall keeps from getting any closer gives its goal up.
        is_closer = np.abs(self._goal - self._end) < np.abs(self._goal - self._start)
        self._choose_goals((~is_closer & (self._stride_m > 0)).nonzero()[0])

    def _is_clear(self, start: Positions, way: Positions) -> Flags:
        return np.asarray(self._area.is_outdoors(start + np.multiply.outer(self._probes, way)).all(axis=0))

    def _choose_goals(self, ues: Indexes) -> None:
        if not len(ues):
            return
        edges = self._edges[self._rng.integers(len(self._edges), size=(len(ues), _EDGE_CHOICES))]
        nearest_edge = edges[np.arange(len(ues)), np.abs(edges - self._start[ues, None]).argmin(axis=1)]
        anywhere = self._anywhere[self._rng.integers(len(self._anywhere), size=len(ues))]
        self._goal[ues] = np.where(self._keeps_to_edges[ues], nearest_edge, anywhere)
