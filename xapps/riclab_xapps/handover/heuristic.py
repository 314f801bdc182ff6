"""The resource-aware heuristic of Deylamy and Afraz, "When Simple Is Enough" (arXiv 2610.32257), section II-D."""

from functools import lru_cache

import numpy as np
from pydantic import Field

from ric.sdk import Flags, TriggerTimers, UeReport, Values, on
from riclab_xapps.handover.steering import (
    DEMAND,
    MEASUREMENTS,
    Steering,
    reserved_prbs,
    unheard_as_lowest,
    with_serving,
)

TERMS = ("RSRP", "SINR", "RSRQ", "load", "free PRBs")
_SINR = TERMS.index("SINR")
_FREE_PRBS = TERMS.index("free PRBs")
FAST_MPS = 5
CONTEXT_WEIGHT = 0.1

_QUALITY = ["sinr_db", "rsrq_db", "neighbour_sinr_db", "neighbour_rsrq_db"]
_CONTEXT = ["speed_mps", "latency_sensitive"]
# RSRP in dBm, SINR and RSRQ in dB, that score 0 and 1.
_POOR = np.array([-120, -10, -20], np.float32)[:, None, None]
_GOOD = np.array([-70, 30, -3], np.float32)[:, None, None]
_SPAN = _GOOD - _POOR


class Heuristic(Steering):
    """Scores cells by radio quality and resources, with weights that follow each UE's speed and service."""

    # The weights and the margin are from `riclab tune heuristic`, which finds that SINR alone does best.
    rsrp_weight: float = Field(default=0, ge=0)
    """The weight of a cell's signal strength (RSRP) in its score."""
    sinr_weight: float = Field(default=1, ge=0)
    """The weight of the SINR that a cell would give."""
    rsrq_weight: float = Field(default=0, ge=0)
    """The weight of a cell's signal quality (RSRQ)."""
    load_weight: float = Field(default=0, ge=0)
    """The weight of a cell's load, which counts against it."""
    prb_weight: float = Field(default=0, ge=0)
    """The weight of a cell's free PRBs."""
    score_margin: float = Field(default=0, ge=0)
    """By how much a neighbour's score must be above the serving cell's."""
    radio_gain_db: float = 1
    """The least that a handover must gain in RSRP or in SINR, whatever the scores."""
    ttt_ms: float = Field(default=480, ge=0)
    """The time-to-trigger: for how long a neighbour must stay better."""
    fast_ttt_ms: float = Field(default=200, ge=0)
    """The time-to-trigger for fast UEs."""
    period_ms: float = Field(default=20, gt=0)
    """How often it gets a report and decides."""

    @on.start
    def start_timers(self) -> None:
        self._timers = TriggerTimers()

    @on.ues(
        period_ms="period_ms",
        measurements=MEASUREMENTS + DEMAND + _QUALITY + _CONTEXT,
        cell_measurements=["load_pct", "free_prbs", "prbs_available"],
    )
    def steer(self, ues: UeReport) -> None:
        cells = ues.cells.at(with_serving(ues.serving_cell, ues.neighbour_cell))
        rsrp_dbm = with_serving(unheard_as_lowest(ues.rsrp_dbm), ues.neighbour_rsrp_dbm)
        sinr_db = with_serving(unheard_as_lowest(ues.sinr_db), ues.neighbour_sinr_db)
        rsrq_db = with_serving(unheard_as_lowest(ues.rsrq_db), ues.neighbour_rsrq_db)
        radio = _normalised(np.array([rsrp_dbm, sinr_db, rsrq_db]))
        features = [*radio, -cells.load_pct / 100, cells.free_prbs / cells.prbs_available]
        fast = ues.speed_mps >= FAST_MPS
        terms = self.weights(fast, ues.latency_sensitive)[:, :, None] * np.array(features)  # (terms, UEs, cells)
        term_gains = terms[:, :, 1:] - terms[:, :, :1]  # Of each neighbour over the serving cell.
        score_gain = term_gains.sum(axis=0)

        radio_gain_db = np.fmax(rsrp_dbm[:, 1:] - rsrp_dbm[:, :1], sinr_db[:, 1:] - sinr_db[:, :1])
        has_room = cells.free_prbs[:, 1:] >= reserved_prbs(ues)[:, None]
        passes_gates = (score_gain > self.score_margin) & (radio_gain_db >= self.radio_gain_db) & has_room

        self._timers.update(ues.time_ms, ues.id, ues.neighbour_cell, passes_gates & self.open_to(ues))
        if not self._timers.any_held_for(min(self.fast_ttt_ms, self.ttt_ms)):
            return
        ttt_ms = np.where(fast, self.fast_ttt_ms, self.ttt_ms)
        fired = self._timers.held_ms() >= ttt_ms[:, None]

        rows = np.flatnonzero(fired.any(axis=1))
        best = np.where(fired[rows], score_gain[rows], -np.inf).argmax(axis=1)
        self.hand_over(ues, rows, best, [_reason(gains) for gains in term_gains[:, rows, best].T])

    def weights(self, fast: Flags, latency_sensitive: Flags) -> Values:
        """(terms, UEs), each UE's adding up to 1. Fast and latency-sensitive UEs value SINR more, eMBB ones PRBs."""
        nominal = (self.rsrp_weight, self.sinr_weight, self.rsrq_weight, self.load_weight, self.prb_weight)
        return _weights_by_context(nominal).take(2 * fast + latency_sensitive, axis=1)


@lru_cache(maxsize=16)
def _weights_by_context(nominal: tuple[float, ...]) -> Values:
    """(terms, 4): for slow and then for fast UEs, each of eMBB and then latency-sensitive."""
    fast = np.array([False, False, True, True])
    latency_sensitive = np.array([False, True, False, True])
    weights = np.repeat(np.array(nominal)[:, None] / (np.sum(nominal) or 1), len(fast), axis=1)
    weights[_SINR] += np.where(fast, CONTEXT_WEIGHT, 0) + np.where(latency_sensitive, CONTEXT_WEIGHT, 0)
    weights[_FREE_PRBS] += np.where(latency_sensitive, 0, CONTEXT_WEIGHT)
    return np.asarray(weights / weights.sum(axis=0))


def _normalised(radio: Values) -> Values:
    """(3, UEs, cells), from 0 to 1."""
    return np.minimum(np.maximum((radio - _POOR) / _SPAN, 0), 1)  # np.clip takes three times as long.


def _reason(gains: Values) -> str:
    terms = ", ".join(f"{name} {gain:+.3f}" for name, gain in zip(TERMS, gains, strict=True))
    return f"score {gains.sum():+.3f}: {terms}"
