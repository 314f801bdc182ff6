"""Who is in the network: the scenario's own UEs, and the crowds that have arrived and not yet left."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from e2proto.arrays import Flags, Ids, Indexes
from e2sim.radio import channel, layout
from e2sim.radio.channel import MapSource, Signals, Source
from e2sim.radio.environment import Environment
from e2sim.radio.walks import Walks
from e2sim.ran.slices import Slices
from e2sim.ran.ues import Ues
from e2sim.randomness import pick_share, stream
from e2sim.scenario.settings import Scenario

_CROWD_SPEED_MPS = (0.5, 1.5)


@dataclass
class _Group:
    """UEs from one source, with what was drawn for each before it arrives."""

    ids: Ids
    slice: Indexes
    latency_sensitive: Flags
    samples: Iterator[Signals]
    latest: Signals


class Population:
    """Each group has higher ids than those before it, and no id is used twice."""

    def __init__(self, scenario: Scenario, environment: Environment, slices: Slices, seed: int) -> None:
        self._scenario = scenario
        self._environment = environment
        self._slices = slices
        self._seed = seed
        self._service_rng = stream(seed, "service")
        self._slice_rng = stream(seed, "slices")
        noise_names = ["measurement noise", "indoor measurement noise"]
        self._groups = [
            self._group(source, stream(seed, name))
            for source, name in zip(environment.sources, noise_names, strict=False)
        ]
        self._last_id = int(environment.sources[-1].ue_ids.max(initial=layout.FIRST_UE_ID - 1))
        self._crowds_so_far = 0
        self._gather()

    @property
    def crowd_sizes(self) -> list[int]:
        """In the order of their arrival."""
        return [len(crowd.ids) for crowd in self._groups[len(self._environment.sources) :]]

    def next_sample(self) -> None:
        for group in self._groups:
            group.latest = next(group.samples)
        self._gather()

    def introduce(self, ues: Ues, arrived: Indexes) -> None:
        """Gives UEs that have just arrived their slice and their service class."""
        ids = ues.id[arrived]
        for group in self._groups:
            if len(group.ids):
                is_member = (ids >= group.ids[0]) & (ids <= group.ids[-1])
                members = group.ids.searchsorted(ids[is_member])
                ues.slice[arrived[is_member]] = group.slice[members]
                ues.latency_sensitive[arrived[is_member]] = group.latency_sensitive[members]

    def add_crowd(self, count: int, cell: int, radius_m: float) -> None:
        """It mills about within the radius of the cell, or else at the nearest outdoor points."""
        coverage = self._environment.coverage
        cells = self._environment.cells
        assert coverage is not None
        area = coverage.area
        distance_m = np.abs(area.all_points() - cells.position[cell])
        reach_m = max(radius_m, distance_m[area.outdoors].min() + 2 * area.resolution_m)
        square = replace(area, outdoors=area.outdoors & (distance_m <= reach_m))

        self._crowds_so_far += 1
        name = f"crowd {self._crowds_so_far}"
        ids = layout.ue_ids(count, first=self._last_id + layout.UE_ID_STRIDE)
        self._last_id = int(ids[-1])
        rng = stream(self._seed, name)
        walks = Walks(ids, square, rng, speed_mps=_CROWD_SPEED_MPS, edges=square.outdoor_points(), edge_share=0)
        self._groups.append(self._group(MapSource(coverage, walks), stream(self._seed, f"{name} noise")))
        self._gather()

    def remove_crowd(self) -> None:
        """The latest one."""
        self._groups.pop()
        self._gather()

    def _gather(self) -> None:
        self.signals = self._groups[0].latest
        """The latest sample of every group."""
        if len(self._groups) > 1:
            columns = zip(*(group.latest for group in self._groups), strict=True)
            self.signals = Signals._make(np.concatenate(column) for column in columns)

    def _group(self, source: Source, noise_rng: np.random.Generator) -> _Group:
        count = len(source.ue_ids)
        samples = channel.signals(source, self._environment.cells, self._scenario, noise_rng)
        return _Group(
            ids=source.ue_ids,
            slice=self._slices.deal(count, self._slice_rng),
            latency_sensitive=pick_share(self._service_rng, count, self._scenario.traffic.latency_sensitive_share),
            samples=samples,
            latest=next(samples),
        )
