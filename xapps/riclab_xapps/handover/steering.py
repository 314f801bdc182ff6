"""What every bundled handover controller does alike."""

from collections.abc import Sequence
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from ric.sdk import (
    NO_CELL,
    TRAFFIC_STEERING,
    Counts,
    Flags,
    Handover,
    Indexes,
    Outcome,
    PerId,
    Policy,
    Preferences,
    UeReport,
    Values,
    XApp,
    on,
)

MEASUREMENTS = ["serving_cell", "rsrp_dbm", "neighbour_cell", "neighbour_rsrp_dbm", "in_handover"]
DEMAND = ["demand_prbs", "demand_mbps"]
CLASSES = ["latency_sensitive", "slice"]
POLICY_MEASUREMENTS = [*MEASUREMENTS, *DEMAND, "sinr_db", "neighbour_sinr_db", "tx_power_w", *CLASSES]
POLICY_CELL_MEASUREMENTS = ["free_prbs", "max_power_w"]
POLICY_PERIOD_MS = 200

# A UE leaves a forbidden cell for any that carries data. For a mere preference it wants a good one, and stays there
# until the link is about to fail.
_USABLE_SINR_DB = -4
_ENTER_SINR_DB = 1
_LEAVE_SINR_DB = -3

# How a UE's last handover ended.
NONE_YET = 0
APPLIED = 1
FAILED = -1

_Item = TypeVar("_Item", bound=np.generic)


class Steering(XApp):
    """Asks for one handover at a time for each UE, and obeys A1 policies."""

    @on.start
    def begin(self) -> None:
        self.waiting: set[int] = set()
        """The UEs whose handover has no outcome yet."""
        self._preferences = Preferences()
        self._slice = PerId(-1)  # Until `note_classes` has seen the UE, it is in no slice.
        self._latency_sensitive = PerId(False)
        self._struggling = PerId(False)

    @on.policy(TRAFFIC_STEERING)
    def take_policy(self, policy: Policy) -> None:
        self._preferences.take(policy)

    @on.ues(POLICY_PERIOD_MS, POLICY_MEASUREMENTS, POLICY_CELL_MEASUREMENTS)
    def obey(self, ues: UeReport) -> None:
        """Moves each UE to the best-ranked cell that can serve it, where that outranks its own."""
        self.note_classes(ues)
        if not self._preferences:
            return
        # What a power controller holds back does not make a cell unusable.
        spare_db = 10 * np.log10(ues.cells.at(ues.serving_cell).max_power_w / np.maximum(ues.tx_power_w, 1e-9))
        self._struggling.align(ues.id)[:] = ~(ues.sinr_db + spare_db >= _LEAVE_SINR_DB)  # Or it is unknown.
        ranks = self._ranks(ues)
        least_db = np.where(ranks[:, :1] == Preferences.FORBIDDEN, _USABLE_SINR_DB, _ENTER_SINR_DB)
        better = (ranks[:, 1:] > ranks[:, :1]) & (ues.neighbour_sinr_db + spare_db[:, None] >= least_db)
        has_room = ues.cells.at(ues.neighbour_cell).free_prbs >= reserved_prbs(ues)[:, None]
        better &= has_room & self.movable(ues)[:, None]
        rows = np.flatnonzero(better.any(axis=1))
        best = np.where(better, ranks[:, 1:], Preferences.FORBIDDEN)[rows].argmax(axis=1)
        self.hand_over(ues, rows, best, ["an A1 traffic-steering policy ranks the target higher"])

    def note_classes(self, ues: UeReport) -> None:
        """Policies may go by these, which few other reports need."""
        self._slice.align(ues.id)[:] = ues.slice
        self._latency_sensitive.align(ues.id)[:] = ues.latency_sensitive

    def open_to(self, ues: UeReport) -> Flags:
        """The neighbours that a controller may choose now: (UEs, 8), or with no policy (UEs, 1).

        Never a forbidden cell, and one ranked under the serving cell only to save a failing link.
        """
        movable = self.movable(ues)[:, None]
        if not self._preferences:
            return movable
        ranks = self._ranks(ues)
        no_worse = (ranks[:, 1:] >= ranks[:, :1]) | self._struggling.align(ues.id)[:, None]
        return np.asarray(movable & no_worse & (ranks[:, 1:] > Preferences.FORBIDDEN))

    def _ranks(self, ues: UeReport) -> Counts:
        """(UEs, 9), with the serving cell first."""
        return self._preferences.ranks(
            ues=ues.id,
            slices=self._slice.align(ues.id),
            latency_sensitive=self._latency_sensitive.align(ues.id),
            cells=with_serving(ues.serving_cell, ues.neighbour_cell),
        )

    def movable(self, ues: UeReport) -> Flags:
        """Connected UEs for which no handover is on its way or under way."""
        movable: Flags = ~ues.in_handover & (ues.serving_cell != NO_CELL)
        if self.waiting:
            waiting = np.array(sorted(self.waiting))
            movable &= waiting.take(waiting.searchsorted(ues.id), mode="clip") != ues.id  # Far quicker than np.isin.
        return movable

    def hand_over(self, ues: UeReport, rows: Indexes, columns: Indexes, reasons: Sequence[str]) -> None:
        """Sends the UEs in those rows to the neighbours in those columns."""
        if len(rows):
            self.ask_for(ues.id[rows].tolist(), ues.neighbour_cell[rows, columns].tolist(), reasons)

    def ask_for(self, ues: list[int], targets: list[int], reasons: Sequence[str]) -> None:
        if ues:
            self.waiting.update(ues)
            self.send(Handover(ue=ues, target_cell=targets, reason=reasons))

    @on.outcome
    def ended(self, outcome: Outcome) -> None:
        self.waiting.difference_update(outcome["ue"].tolist())


class SteeringWithHistory(Steering):
    """Also remembers each UE's last handover."""

    @on.start
    def begin_history(self) -> None:
        self.moved_ms = PerId(-np.inf)
        self.previous_cell = PerId(NO_CELL)
        self.last_outcome = PerId(NONE_YET)

    def hand_over(self, ues: UeReport, rows: Indexes, columns: Indexes, reasons: Sequence[str]) -> None:
        if len(rows):
            self.moved_ms.align(ues.id)[rows] = ues.time_ms
            self.previous_cell.align(ues.id)[rows] = ues.serving_cell[rows]
        super().hand_over(ues, rows, columns, reasons)

    def ended(self, outcome: Outcome) -> None:
        super().ended(outcome)
        self.last_outcome.put(outcome["ue"], APPLIED if outcome.accepted else FAILED)


def with_serving(serving: NDArray[_Item], neighbours: NDArray[_Item]) -> NDArray[_Item]:
    """(UEs, 9): the serving cell's column, and then the neighbours'."""
    return np.concatenate([serving[:, None], neighbours], axis=1)


def unheard_as_lowest(values_db: Values) -> Values:
    """-inf in place of NaN, so that any cell beats one that is not heard."""
    return np.fmax(values_db, -np.inf)


def reserved_prbs(ues: UeReport) -> Values:
    """What admission will want for each UE. A session, which has a demand in Mbit/s, reserves nothing."""
    return np.where(np.isnan(ues.demand_mbps), ues.demand_prbs, 0)
