"""What the DDQN sees: four frames of 64 features for each UE, and which actions are open to it."""

import numpy as np

from ric.sdk import NO_CELL, Flags, PerId, UeReport, Values
from riclab_xapps.handover.link import THRESHOLD_MBPS, Slopes, expected_goodput_mbps, usual_prbs
from riclab_xapps.handover.steering import (
    APPLIED,
    DEMAND,
    FAILED,
    MEASUREMENTS,
    SteeringWithHistory,
    reserved_prbs,
    with_serving,
)

CANDIDATES = 3  # The strongest neighbours.
STAY = 0  # The first action. Going to each candidate follows.
ACTIONS = 1 + CANDIDATES
FRAMES = 4
FEATURES = 64
VALID_SINR_DB = -6

UE_MEASUREMENTS = [*MEASUREMENTS, *DEMAND, "goodput_mbps", "speed_mps", "latency_sensitive"]
UE_MEASUREMENTS += ["sinr_db", "rsrq_db", "neighbour_sinr_db", "neighbour_rsrq_db"]
CELL_MEASUREMENTS = ["load_pct", "free_prbs", "prbs_available"]


def service_threshold_mbps(ues: UeReport) -> Values:
    return np.asarray(np.fmin(ues.demand_mbps, THRESHOLD_MBPS))


class Frames:
    def __init__(self, history: SteeringWithHistory) -> None:
        self._history = history
        self._slopes = Slopes(memory_ms=200)
        self._frames = PerId(np.full((FRAMES, FEATURES), np.nan, np.float32))
        self._served_ms = PerId(np.nan)  # When each UE last had its service.

    def update(self, ues: UeReport) -> tuple[Values, Flags]:
        """The states (UEs, 256), newest frame first, and the masks (UEs, 4)."""
        cell_features, feasible = self._cell_features(ues)
        frame = np.concatenate([cell_features, self._ue_features(ues)], axis=1)
        frame = np.nan_to_num(frame, copy=False).clip(-3, 3)
        frames = self._frames.align(ues.id)
        is_new = np.isnan(frames[:, 0, 0])
        frames[:, 1:] = frames[:, :-1]
        frames[:, 0] = frame
        frames[is_new] = frame[is_new, None]  # A new UE has no past, so its one frame fills all four.
        may_stay = np.ones(len(ues), bool)
        may_go = feasible[:, 1:] & self._history.open_to(ues)[:, :CANDIDATES]
        return frames.reshape(len(ues), FRAMES * FEATURES), with_serving(may_stay, may_go)

    def _cell_features(self, ues: UeReport) -> tuple[Values, Flags]:
        """13 features each for the serving cell and the candidates (UEs, 52), and which could serve (UEs, 4)."""
        ids = with_serving(ues.serving_cell, ues.neighbour_cell[:, :CANDIDATES])
        rsrp = with_serving(ues.rsrp_dbm, ues.neighbour_rsrp_dbm[:, :CANDIDATES])
        sinr = with_serving(ues.sinr_db, ues.neighbour_sinr_db[:, :CANDIDATES])
        rsrq = with_serving(ues.rsrq_db, ues.neighbour_rsrq_db[:, :CANDIDATES])
        cells = ues.cells.at(ids)
        feasible = (cells.free_prbs >= reserved_prbs(ues)[:, None]) & (sinr >= VALID_SINR_DB)
        features = [
            (rsrp + 95) / 25,
            sinr / 10,
            (rsrq + 12) / 8,
            (rsrp - rsrp[:, :1]) / 10,
            (sinr - sinr[:, :1]) / 10,
            (rsrq - rsrq[:, :1]) / 8,
            self._slopes.update(ues)[:, :ACTIONS] / 10,
            cells.load_pct / 100,
            cells.free_prbs / cells.prbs_available,
            np.tanh(expected_goodput_mbps(sinr, usual_prbs(ues)[:, None]) / THRESHOLD_MBPS - 1),
            feasible,
            (ids == self._history.previous_cell.align(ues.id)[:, None]) & (ids != NO_CELL),
            ~np.isnan(rsrp),
        ]
        return np.concatenate(features, axis=1, dtype=np.float32), feasible

    def _ue_features(self, ues: UeReport) -> Values:
        """(UEs, 12)."""
        served = ues.goodput_mbps >= service_threshold_mbps(ues)
        served_ms = self._served_ms.align(ues.id)
        served_ms[served | np.isnan(served_ms)] = ues.time_ms
        since_move_s = (ues.time_ms - self._history.moved_ms.align(ues.id)) / 1000
        last_outcome = self._history.last_outcome.align(ues.id)
        features = [
            ues.speed_mps / 10,
            ues.latency_sensitive,
            usual_prbs(ues) / 12,
            np.log1p(ues.goodput_mbps) / 2,
            served,
            np.minimum((ues.time_ms - served_ms) / 1000, 2),
            np.minimum(since_move_s / 2, 1),
            since_move_s <= 1,
            ues.in_handover,
            ues.serving_cell != NO_CELL,
            last_outcome == APPLIED,
            last_outcome == FAILED,
        ]
        return np.array(features, np.float32).T
