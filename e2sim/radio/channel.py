"""The channel stage: what each UE receives from each cell, and what it measures of that.

None of it depends on any controller, so it is computed ahead, in blocks of many samples.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from e2proto.arrays import Counts, Flags, Ids, Positions, Values
from e2sim.radio import decibels
from e2sim.radio.cells import Cells
from e2sim.radio.gainmap import GainMap
from e2sim.scenario.settings import Scenario
from e2sim.turnover import Turnover, same_ids

BLOCK_BYTES = 2**18  # Of received powers. Results do not depend on it.
_MOST_SAMPLES = 500  # In a block.
_FILTER_SAMPLE_MS = 200


class Signals(NamedTuple):
    """One sample of the channel, for the UEs that are present."""

    ue_ids: Ids
    received_mw: Values
    """(UEs, cells): the truth, in one resource element. It is 0 for a cell that is not heard."""
    measured_dbm: Values
    """(UEs, cells): with noise, after the layer-3 filter. It is NaN for a cell that is not heard."""
    position: Positions
    speed_mps: Values

    def only_from(self, cells: Flags) -> "Signals":
        """The other cells are not heard."""
        return self._replace(
            received_mw=self.received_mw * cells, measured_dbm=np.where(cells, self.measured_dbm, np.nan)
        )


class Movement(NamedTuple):
    """Where UEs are at several times. The arrays have the rows of one time after those of the other."""

    ue_ids: list[Ids]
    """For each time, the UEs that are present."""
    position: Positions
    speed_mps: Values


class Mover(Protocol):
    """Times never go back, within a call or between calls of `move`."""

    ue_ids: Ids
    """All that are ever present, sorted."""

    def count(self, times_us: Counts) -> Counts:
        """How many UEs are present at each time."""

    def move(self, times_us: Counts) -> Movement: ...


class Source(Protocol):
    """Where received powers come from. What it does not know is NaN."""

    @property
    def ue_ids(self) -> Ids:
        """All that are ever present, sorted."""

    def count(self, times_us: Counts) -> Counts:
        """How many UEs are present at each time."""

    def sample(self, times_us: Counts) -> tuple[Movement, Values]:
        """The movement, and the RSRP in dBm for each of its rows, as (rows, cells)."""


@dataclass(frozen=True)
class MapSource:
    """UEs that move on a gain map."""

    cells: Cells
    area: GainMap
    mover: Mover

    @property
    def ue_ids(self) -> Ids:
        return self.mover.ue_ids

    def count(self, times_us: Counts) -> Counts:
        return self.mover.count(times_us)

    def sample(self, times_us: Counts) -> tuple[Movement, Values]:
        movement = self.mover.move(times_us)
        rsrp_dbm = self.area.gains_db(movement.position)
        rsrp_dbm += self.cells.element_dbm
        return movement, rsrp_dbm


def filter_weight(k: float, period_ms: float) -> float:
    """TS 38.331 clause 5.5.3.2: 1 / 2^(k/4) for 200 ms samples, and the same memory in time at any other rate."""
    return float(1 - (1 - 2 ** (-k / 4)) ** (period_ms / _FILTER_SAMPLE_MS))


def signals(source: Source, cell_count: int, scenario: Scenario, rng: np.random.Generator) -> Iterator[Signals]:
    """One for each channel period, from time 0 on."""
    period_ms = scenario.steps(scenario.channel.period_ms) * scenario.step_ms
    layer3 = _Layer3Filter(filter_weight(scenario.measurements.filter_k, period_ms), cell_count)
    for times_us in _blocks(source, cell_count, period_ms * 1000):
        movement, rsrp_dbm = source.sample(times_us)
        received_mw = decibels.received_mw(rsrp_dbm)
        measured_dbm = rng.standard_normal(rsrp_dbm.shape, np.float32)
        measured_dbm *= scenario.measurements.noise_db
        measured_dbm += rsrp_dbm
        layer3.expect(measured_dbm)
        start = 0
        for ids in movement.ue_ids:
            rows = slice(start, start + len(ids))
            start = rows.stop
            filtered_dbm = layer3.filter(ids, measured_dbm[rows])
            yield Signals(ids, received_mw[rows], filtered_dbm, movement.position[rows], movement.speed_mps[rows])


def _blocks(source: Source, cell_count: int, period_us: int) -> Iterator[Counts]:
    """The times of each block: as many as fit into BLOCK_BYTES, and one at least."""
    times_us = np.arange(_MOST_SAMPLES) * period_us
    while True:
        total_bytes = source.count(times_us).cumsum() * cell_count * 4
        samples = max(int(total_bytes.searchsorted(BLOCK_BYTES, "right")), 1)
        yield times_us[:samples]
        times_us = times_us + samples * period_us


class _Layer3Filter:
    """It starts afresh for a UE that arrives, and for a cell that was not heard."""

    def __init__(self, weight: float, cell_count: int) -> None:
        self._weight = np.array(weight, np.float32)
        self._ue_ids: Ids = np.empty(0, np.int64)
        self._filtered_dbm: Values = np.empty((0, cell_count), np.float32)
        self._has_gaps = False

    def expect(self, block_dbm: Values) -> None:
        """Looks for gaps once in a block of samples, which is far quicker than in each."""
        self._has_gaps = bool(np.isnan(self._filtered_dbm).any() or np.isnan(block_dbm).any())

    def filter(self, ue_ids: Ids, sample_dbm: Values) -> Values:
        """Filters the sample, of shape (UEs, cells), in place."""
        before_dbm = self._filtered_dbm
        if not same_ids(self._ue_ids, ue_ids):
            turnover = Turnover(self._ue_ids, ue_ids)
            before_dbm = turnover.carry(before_dbm, np.nan)
            before_dbm[turnover.arrived] = sample_dbm[turnover.arrived]
        if self._has_gaps:
            before_dbm = np.where(np.isnan(before_dbm), sample_dbm, before_dbm)
        sample_dbm -= before_dbm
        sample_dbm *= self._weight
        sample_dbm += before_dbm
        self._ue_ids = ue_ids
        self._filtered_dbm = sample_dbm
        return sample_dbm
