"""The channel stage of a large network, in which each UE follows only its strongest cells."""

from collections.abc import Callable
from typing import Protocol, runtime_checkable

import numpy as np

from e2proto import NO_CELL
from e2proto.arrays import Ids, Indexes, Values
from e2sim.radio import decibels
from e2sim.radio.candidates import StrongestCells
from e2sim.radio.cells import Cells, ways_from
from e2sim.radio.channel import Movement, Mover, Signals
from e2sim.radio.gainmap import Pixels
from e2sim.radio.measuring import Measuring
from e2sim.scenario.settings import Scenario
from e2sim.turnover import Turnover, same_ids

USUAL_CANDIDATES = 16
_LEAST_PAIRS = 200_000  # Of a UE and a cell. With fewer, following every cell is as quick.
_PAIRS_AT_ONCE = 2**17  # When candidates are chosen. It bounds the memory.
_PATH_LOSS_EXPONENT = 3.5
_NO_PIXEL = -1

CellsInUse = Callable[[Ids], Indexes]
"""For those UEs, (UEs, 2): the cell that serves each and that of its handover, or NO_CELL."""


@runtime_checkable
class MappedSource(Mover, Protocol):
    def pixels(self, movement: Movement) -> Pixels: ...

    def corners_dbm(self, pixels: Indexes) -> Values:
        """(4, pixels, cells), with the cells' present tilts, and the powers that they had at time 0."""


def candidate_count(scenario: Scenario, cells: Cells, most_ues: int) -> int | None:
    """For each carrier. None if each UE follows every cell."""
    count = scenario.channel.candidates or USUAL_CANDIDATES
    columns = np.minimum(np.bincount(cells.carrier), count).sum()
    is_quicker = most_ues * len(cells) >= _LEAST_PAIRS and 2 * columns <= len(cells)
    if scenario.channel.trace or columns == len(cells) or not (scenario.channel.candidates or is_quicker):
        return None
    return count


class LargeChannel:
    """A UE's candidates are chosen again when it changes pixel, and when a cell's tilt or power changes."""

    def __init__(
        self, source: MappedSource, cells: Cells, measuring: Measuring, count: int, cells_in_use: CellsInUse
    ) -> None:
        self._source = source
        self._cells = cells
        self._measuring = measuring
        self._count = count
        self._cells_in_use = cells_in_use
        self._members = [np.flatnonzero(cells.carrier == carrier) for carrier in range(len(cells.carriers))]
        self._carrier = np.repeat(np.arange(len(self._members)), [min(len(each), count) for each in self._members])
        self._far_weights = _far_weights(cells, count)
        self._time_us = 0
        self._revision = cells.revision

        # A row for each UE. The last four become part of a sample, so they are copied before a change.
        columns = len(self._carrier)
        self._ue_ids: Ids = np.empty(0, np.int64)
        self._pixel: Indexes = np.empty(0, np.intp)
        self._corners_dbm: Values = np.empty((0, 4, columns), np.float32)
        self._filtered_dbm: Values = np.empty((0, columns), np.float32)
        self._cell: Indexes = np.empty((0, columns), np.intp)
        self._column = np.empty((0, len(cells)), np.min_scalar_type(columns))
        self._background_mw: Values = np.empty((0, len(self._members)), np.float32)
        self._home: Indexes = np.empty((0, len(self._members)), np.intp)

    def next_sample(self) -> Signals:
        self._movement = self._source.move(np.array([self._time_us]))
        self._time_us += self._measuring.period_us
        self._follow(self._movement.ue_ids[0])
        pixels = self._source.pixels(self._movement)
        self._weights = pixels.weights()
        is_stale = (pixels.number != self._pixel) | (self._revision != self._cells.revision)
        self._pixel = pixels.number
        self._revision = self._cells.revision
        stale = is_stale.nonzero()[0]
        self._choose(stale)

        rsrp_dbm = self._rsrp_dbm()
        sample_dbm = self._measuring.noise_db(rsrp_dbm.shape)
        sample_dbm += rsrp_dbm
        self._start_filter(stale, sample_dbm)
        self._filtered_dbm = self._measuring.filtered(self._filtered_dbm, sample_dbm)
        return self._signals(rsrp_dbm)

    def include_cells_in_use(self, ue_ids: Ids) -> Signals:
        """The latest sample again, after handovers of those UEs have begun to cells that were no candidates."""
        rows = self._ue_ids.searchsorted(ue_ids)
        self._choose(rows)
        rsrp_dbm = self._rsrp_dbm()
        self._start_filter(rows, rsrp_dbm)
        return self._signals(rsrp_dbm)

    def _follow(self, ue_ids: Ids) -> None:
        if not same_ids(self._ue_ids, ue_ids):
            turnover = Turnover(self._ue_ids, ue_ids)
            self._pixel = turnover.carry(self._pixel, _NO_PIXEL)
            self._corners_dbm = turnover.carry(self._corners_dbm, 0)
            self._filtered_dbm = turnover.carry(self._filtered_dbm, np.nan)
            self._cell = turnover.carry(self._cell, 0)
            self._column = turnover.carry(self._column, 0)
            self._background_mw = turnover.carry(self._background_mw, 0)
            self._home = turnover.carry(self._home, 0)
        self._ue_ids = ue_ids

    def _choose(self, rows: Indexes) -> None:
        if not len(rows):
            return
        self._filtered_dbm = self._filtered_dbm.copy()
        self._cell = self._cell.copy()
        self._column = self._column.copy()
        self._background_mw = self._background_mw.copy()
        self._home = self._home.copy()
        at_once = max(_PAIRS_AT_ONCE // len(self._cells), 1)
        for start in range(0, len(rows), at_once):
            self._choose_for(rows[start : start + at_once])

    def _choose_for(self, rows: Indexes) -> None:
        """A cell counts by its strongest corner of the pixel, and its part of the background by the pixel's middle."""
        cells = self._cells
        corners_dbm = self._source.corners_dbm(self._pixel[rows])
        if cells.revision:
            corners_dbm = corners_dbm + (cells.tx_power_dbm - cells.built_power_dbm).astype(np.float32)
        rank_db = corners_dbm.max(axis=0)
        self._home[rows] = np.column_stack([each[rank_db[:, each].argmax(axis=1)] for each in self._members])
        in_use = self._cells_in_use(self._ue_ids[rows])
        users, places = np.nonzero(in_use != NO_CELL)
        rank_db[users, in_use[users, places]] = np.inf
        chosen = np.hstack([self._highest(rank_db, members) for members in self._members])

        own = np.arange(len(rows))[:, None]
        others_mw = decibels.received_mw(corners_dbm.mean(axis=0))
        others_mw[own, chosen] = 0
        known_dbm = np.full(rank_db.shape, np.nan, np.float32)
        known_dbm[own, self._cell[rows]] = self._filtered_dbm[rows]
        self._filtered_dbm[rows] = known_dbm[own, chosen]
        self._background_mw[rows] = others_mw @ cells.is_on_carrier
        self._corners_dbm[rows] = corners_dbm[:, own, chosen].swapaxes(0, 1)
        self._cell[rows] = chosen
        self._column[rows[:, None], chosen] = np.arange(chosen.shape[1])

    def _highest(self, rank_db: Values, members: Indexes) -> Indexes:
        if len(members) <= self._count:
            return np.tile(members, (len(rank_db), 1))
        places = np.argpartition(rank_db[:, members], -self._count, axis=1)[:, -self._count :]
        return members[np.sort(places, axis=1)]  # Their order would otherwise depend on the processor.

    def _rsrp_dbm(self) -> Values:
        rsrp_dbm: Values = np.einsum("ukc,uk->uc", self._corners_dbm, self._weights)
        return rsrp_dbm

    def _start_filter(self, rows: Indexes, first_dbm: Values) -> None:
        """For the cells that have just become candidates of those UEs."""
        if len(rows):
            known_dbm = self._filtered_dbm[rows]
            self._filtered_dbm[rows] = np.where(np.isnan(known_dbm), first_dbm[rows], known_dbm)

    def _signals(self, rsrp_dbm: Values) -> Signals:
        candidates = StrongestCells(
            cells=self._cells,
            carrier=self._carrier,
            cell=self._cell,
            column=self._column,
            background_mw=self._background_mw,
            home=self._home,
            far_weights=self._far_weights,
        )
        return Signals(
            ue_ids=self._ue_ids,
            received_mw=decibels.received_mw(rsrp_dbm),
            measured_dbm=self._filtered_dbm,
            position=self._movement.position,
            speed_mps=self._movement.speed_mps,
            candidates=candidates,
        )


def _far_weights(cells: Cells, count: int) -> Values:
    """(cells, cells): the others of a carrier count by their power and distance, but for the nearest few."""
    distance_m = np.abs([ways_from(site, cells.position, cells.wrap) for site in cells.position.tolist()])
    distance_m[cells.carrier[:, None] != cells.carrier] = np.inf
    weights = decibels.to_linear(cells.element_dbm) * np.maximum(distance_m, 1) ** -_PATH_LOSS_EXPONENT
    nearest = distance_m.argsort(axis=1, kind="stable")[:, : count // 2]
    np.put_along_axis(weights, nearest, 0, axis=1)
    return np.asarray(weights / np.maximum(weights.sum(axis=1, keepdims=True), 1e-300), np.float32)
