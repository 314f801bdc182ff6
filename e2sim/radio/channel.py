"""The channel stage: what each UE receives from each cell, and what it measures of that.

Only a cell's tilt and power can change it, so it is computed ahead, in blocks of many samples.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

import numpy as np

from e2proto.arrays import Counts, Flags, Ids, Indexes, Positions, Values
from e2sim.radio import decibels
from e2sim.radio.beams import Beams
from e2sim.radio.candidates import Candidates, EveryCell
from e2sim.radio.cells import Cells
from e2sim.radio.gainmap import GainMap, Pixels
from e2sim.radio.measuring import Measuring
from e2sim.turnover import Turnover, same_ids

BLOCK_BYTES = 2**18  # Of received powers. Results do not depend on it.
_MOST_SAMPLES = 500  # In a block.


@dataclass(slots=True)
class Signals:
    """One sample of the channel, for the UEs that are present."""

    ue_ids: Ids
    received_mw: Values
    """(UEs, candidates): the truth, in one resource element. It is 0 for a cell that is not heard."""
    measured_dbm: Values
    """(UEs, candidates): with noise, after the layer-3 filter. It is NaN for a cell that is not heard."""
    position: Positions
    speed_mps: Values
    candidates: Candidates

    def only_from(self, cells: Flags) -> "Signals":
        """The other cells are not heard."""
        is_heard = self.candidates.of_each(cells)
        return Signals(
            ue_ids=self.ue_ids,
            received_mw=self.received_mw * is_heard,
            measured_dbm=np.where(is_heard, self.measured_dbm, np.nan),
            position=self.position,
            speed_mps=self.speed_mps,
            candidates=self.candidates.only_from(cells),
        )


def stacked(groups: Sequence[Signals]) -> Signals:
    return Signals(
        ue_ids=np.concatenate([group.ue_ids for group in groups]),
        received_mw=np.concatenate([group.received_mw for group in groups]),
        measured_dbm=np.concatenate([group.measured_dbm for group in groups]),
        position=np.concatenate([group.position for group in groups]),
        speed_mps=np.concatenate([group.speed_mps for group in groups]),
        candidates=groups[0].candidates.stacked([group.candidates for group in groups]),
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


class SignalSource(Mover, Protocol):
    """UEs, and where their received powers come from. What it does not know is NaN."""

    def rsrp_dbm(self, times_us: Counts, movement: Movement) -> Values:
        """(rows of the movement, cells), with the cells' present tilts, and the powers that they had at time 0."""


class MappedCells:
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

    def corners_dbm(self, pixels: Indexes) -> Values:
        self._beams.follow()
        corners_dbm = np.array(self.area.corners_db(pixels))
        corners_dbm += self._cells.element_dbm
        return corners_dbm


@dataclass(frozen=True)
class MapSource:
    """UEs that move on a gain map."""

    coverage: MappedCells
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

    def pixels(self, movement: Movement) -> Pixels:
        return self.coverage.area.pixels(movement.position)

    def corners_dbm(self, pixels: Indexes) -> Values:
        return self.coverage.corners_dbm(pixels)


def signals(source: SignalSource, cells: Cells, measuring: Measuring, every_cell: EveryCell) -> Iterator[Signals]:
    """One for each channel period, from time 0 on."""
    layer3 = _Layer3Filter(measuring, len(cells))
    for times_us in _blocks(source, len(cells), measuring.period_us):
        movement = source.move(times_us)
        noise_db = measuring.noise_db((len(movement.position), len(cells)))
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
            position = movement.position[rows]
            yield Signals(ids, received_mw[rows], filtered_dbm, position, movement.speed_mps[rows], every_cell)


def _blocks(source: SignalSource, cell_count: int, period_us: int) -> Iterator[Counts]:
    """The times of each block: as many as fit into BLOCK_BYTES, and one at least."""
    times_us = np.arange(_MOST_SAMPLES) * period_us
    while True:
        total_bytes = source.count(times_us).cumsum() * cell_count * 4
        samples = max(int(total_bytes.searchsorted(BLOCK_BYTES, "right")), 1)
        yield times_us[:samples]
        times_us = times_us + samples * period_us


class _Layer3Filter:
    """It starts afresh for a UE that arrives, and for a cell that was not heard."""

    def __init__(self, measuring: Measuring, cell_count: int) -> None:
        self._measuring = measuring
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
        self._ue_ids = ue_ids
        self._filtered_dbm = self._measuring.filtered(before_dbm, sample_dbm)
        return self._filtered_dbm
