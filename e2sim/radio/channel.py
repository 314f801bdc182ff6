"""The channel stage: what each UE receives from each cell, and what it measures of that.

Only a cell's tilt and power can change it, so it is computed ahead, in blocks of many samples.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

import numpy as np

from e2proto.arrays import Counts, Flags, Ids, Positions, Values
from e2sim.radio import decibels
from e2sim.radio.beams import Beams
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

    @property
    def ue_ids(self) -> Ids:
        """All that are ever present, sorted."""

    def count(self, times_us: Counts) -> Counts:
        """How many UEs are present at each time."""

    def move(self, times_us: Counts) -> Movement: ...


class Source(Mover, Protocol):
    """UEs, and where their received powers come from. What it does not know is NaN."""

    def rsrp_dbm(self, times_us: Counts, movement: Movement) -> Values:
        """(rows of the movement, cells), with the cells' present tilts, and the powers that they had at time 0."""


class Coverage:
    """The cells on a gain map. `area` has their beams in it."""

    def __init__(self, cells: Cells, without_beams: GainMap, ue_height_m: float) -> None:
        self._cells = cells
        self._beams = Beams(cells, without_beams.all_points(), ue_height_m, without_beams.gain_db)
        has_beams = self._beams.gain_db is not without_beams.gain_db
        self.area = replace(without_beams, gain_db=self._beams.gain_db) if has_beams else without_beams

    def rsrp_dbm(self, positions: Positions) -> Values:
        self._beams.follow()
        rsrp_dbm = self.area.gains_db(positions)
        rsrp_dbm += self._cells.element_dbm
        return rsrp_dbm


@dataclass(frozen=True)
class MapSource:
    """UEs that move on a gain map."""

    coverage: Coverage
    mover: Mover

    @property
    def ue_ids(self) -> Ids:
        return self.mover.ue_ids

    def count(self, times_us: Counts) -> Counts:
        return self.mover.count(times_us)

    def move(self, times_us: Counts) -> Movement:
        return self.mover.move(times_us)

    def rsrp_dbm(self, times_us: Counts, movement: Movement) -> Values:
        return self.coverage.rsrp_dbm(movement.position)


def filter_weight(k: float, period_ms: float) -> float:
    """TS 38.331 clause 5.5.3.2: 1 / 2^(k/4) for 200 ms samples, and the same memory in time at any other rate."""
    return float(1 - (1 - 2 ** (-k / 4)) ** (period_ms / _FILTER_SAMPLE_MS))


def signals(source: Source, cells: Cells, scenario: Scenario, rng: np.random.Generator) -> Iterator[Signals]:
    """One for each channel period, from time 0 on."""
    period_ms = scenario.steps(scenario.channel.period_ms) * scenario.step_ms
    layer3 = _Layer3Filter(filter_weight(scenario.measurements.filter_k, period_ms), len(cells))
    deviation_db = _noise_deviation_db(scenario)
    for times_us in _blocks(source, len(cells), period_ms * 1000):
        movement = source.move(times_us)
        noise_db = rng.standard_normal((len(movement.position), len(cells)), np.float32)
        noise_db *= deviation_db
        revision = None
        start = 0
        for ids in movement.ue_ids:
            if revision != cells.revision:  # The block has just begun, or a control has outdated it.
                revision = cells.revision
                rsrp_dbm = source.rsrp_dbm(times_us, movement)
                if revision:
                    rsrp_dbm += cells.tx_power_dbm - cells.built_power_dbm
                received_mw = decibels.received_mw(rsrp_dbm)
                measured_dbm = np.add(rsrp_dbm, noise_db, out=rsrp_dbm)
                layer3.expect(measured_dbm)
            rows = slice(start, start + len(ids))
            start = rows.stop
            filtered_dbm = layer3.filter(ids, measured_dbm[rows])
            yield Signals(ids, received_mw[rows], filtered_dbm, movement.position[rows], movement.speed_mps[rows])


def _noise_deviation_db(scenario: Scenario) -> float:
    """In a long step one sample stands for many. It gets the noise that the filter would have left of theirs."""
    settings = scenario.measurements
    if not scenario.has_long_steps or scenario.step_ms <= scenario.channel.period_ms:
        return settings.noise_db
    often = filter_weight(settings.filter_k, scenario.channel.period_ms)
    seldom = filter_weight(settings.filter_k, scenario.step_ms)
    # A filter of weight w leaves w / (2 - w) of the variance.
    return settings.noise_db * math.sqrt(often / (2 - often) * (2 - seldom) / seldom)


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
