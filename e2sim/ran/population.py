"""Who is in the network: the scenario's own UEs, and the crowds that have arrived and not yet left."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from e2proto.arrays import Flags, Ids, Indexes
from e2sim.radio import channel, layout
from e2sim.radio.candidates import EveryCell
from e2sim.radio.channel import MapSource, Signals, SignalSource
from e2sim.radio.environment import Environment
from e2sim.radio.large_channel import LargeChannel, MappedSource, candidate_count
from e2sim.radio.measuring import Measuring
from e2sim.radio.walks import Walks
from e2sim.ran.slices import Slices
from e2sim.ran.ues import Ues
from e2sim.randomness import pick_share, stream
from e2sim.scenario.settings import Scenario
from e2sim.turnover import find_sorted

_CROWD_SPEED_MPS = (0.5, 1.5)


@dataclass
class _Group:
    """UEs from one source, with what was drawn for each before it arrives."""

    ids: Ids
    slice: Indexes
    latency_sensitive: Flags
    large_channel: LargeChannel | None
    next_sample: Callable[[], Signals]
    latest: Signals


class Population:
    """Each group has higher ids than those before it, and no id is used twice."""

    def __init__(self, scenario: Scenario, environment: Environment, slices: Slices, ues: Ues, seed: int) -> None:
        self._ues = ues
        self._every_cell = EveryCell(environment.cells)
        self._candidate_count = candidate_count(scenario, environment.cells, environment.most_ues)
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
            group.latest = group.next_sample()
        self._gather()

    def include_targets(self, ues: Indexes, targets: Indexes) -> None:
        """Call it when handovers have begun. It makes their targets candidates of their UEs, where they are not."""
        if self._candidate_count is None:
            return
        ids = self._ues.id[ues]
        for group in self._groups:
            sample = group.latest
            rows, is_member = find_sorted(sample.ue_ids, ids)
            cells = sample.candidates.cells_of(rows[is_member])
            lacking = ids[is_member][(cells != targets[is_member, None]).all(axis=1)]
            if group.large_channel and len(lacking):
                group.latest = group.large_channel.include_cells_in_use(lacking)
                self._gather()

    def introduce(self, arrived: Indexes) -> None:
        """Gives UEs that have just arrived their slice and their service class."""
        ues = self._ues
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
            self.signals = channel.stacked([group.latest for group in self._groups])

    def _group(self, source: SignalSource, noise_rng: np.random.Generator) -> _Group:
        count = len(source.ue_ids)
        cells = self._environment.cells
        measuring = Measuring(self._scenario, noise_rng)
        if self._candidate_count is None:
            large_channel = None
            next_sample = channel.signals(source, cells, measuring, self._every_cell).__next__
        else:
            assert isinstance(source, MappedSource)
            large_channel = LargeChannel(source, cells, measuring, self._candidate_count, self._ues.cells_in_use)
            next_sample = large_channel.next_sample
        return _Group(
            ids=source.ue_ids,
            slice=self._slices.deal(count, self._slice_rng),
            latency_sensitive=pick_share(self._service_rng, count, self._scenario.traffic.latency_sensitive_share),
            large_channel=large_channel,
            next_sample=next_sample,
            latest=next_sample(),
        )
