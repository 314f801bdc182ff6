"""Mobility robustness optimisation (TS 38.300 clause 15.5.2), by each cell's hysteresis and time-to-trigger."""

import numpy as np
from pydantic import Field

from ric.sdk import CellReport, HandoverParameters, PerId, Values, XApp, on

_TTT_MS = np.array([0, 40, 80, 160, 320, 640, 1280, 2560, 5120])  # Of those in TS 38.331, the ones that double.
_MOST_HYSTERESIS_DB = 15
_SHARED = 0.1  # What a failure in one cell counts for in the others that have its parameters.
_COUNTERS = ["too_late_handovers", "too_early_handovers", "wrong_cell_handovers", "ping_pongs"]


class MobilityRobustness(XApp):
    """Makes cells hand over sooner where links fail first, and later where handovers fail or are soon undone."""

    period_ms: float = Field(1000, gt=0)
    """How often it gets a report and decides."""
    step_db: float = Field(1, gt=0, le=_MOST_HYSTERESIS_DB)
    """By how much a cell's hysteresis changes at a time."""
    least_hysteresis_db: float = Field(1, ge=0, le=_MOST_HYSTERESIS_DB)
    """It lowers no hysteresis below this."""
    ping_pongs_per_failure: float = Field(5, gt=0)
    """How many ping-pongs weigh as much as one failed handover."""

    @on.start
    def begin(self) -> None:
        self._lateness = PerId(0.0)

    @on.cells("period_ms", [*_COUNTERS, "cell_index", "hysteresis_db", "ttt_ms", "on_air"])
    def adjust(self, cells: CellReport) -> None:
        cells = cells[np.isfinite(cells.hysteresis_db + cells.ttt_ms) & (cells.cell_index >= 0)]
        if not cells:
            return
        lateness = self._lateness.align(cells.id)
        lateness += self._evidence(cells)
        sooner = cells.on_air & (lateness >= 1)
        later = cells.on_air & (lateness <= -1)
        lateness[sooner | later] = 0

        hasty = cells[later]
        self._set(
            hasty,
            hysteresis_db=np.minimum(hasty.hysteresis_db + self.step_db, _MOST_HYSTERESIS_DB),
            ttt_ms=_TTT_MS.take(_TTT_MS.searchsorted(hasty.ttt_ms, side="right"), mode="clip"),
            reason="handovers come too early, or are soon undone",
        )
        slow = cells[sooner]
        least_db = np.minimum(slow.hysteresis_db, self.least_hysteresis_db)
        self._set(
            slow,
            hysteresis_db=np.maximum(slow.hysteresis_db - self.step_db, least_db),
            ttt_ms=_TTT_MS.take(_TTT_MS.searchsorted(slow.ttt_ms) - 1, mode="clip"),
            reason="handovers come too late",
        )

    def _evidence(self, cells: CellReport) -> Values:
        """For each cell, in failures: how much more this period speaks for handing over sooner than later."""
        # A handover to the wrong cell is mostly one whose target was chosen too long ago.
        late = np.nansum(cells.too_late_handovers, axis=1) + np.nansum(cells.wrong_cell_handovers, axis=1)
        early = np.nansum(cells.too_early_handovers, axis=1)
        early += np.nansum(cells.ping_pongs, axis=1) / self.ping_pongs_per_failure
        own = late - early
        # Failures are rare in any one cell, so it also learns from the cells that are set as it is.
        is_alike = (cells.hysteresis_db[:, None] == cells.hysteresis_db) & (cells.ttt_ms[:, None] == cells.ttt_ms)
        return np.asarray((1 - _SHARED) * own + _SHARED * (is_alike @ own))

    def _set(self, cells: CellReport, *, hysteresis_db: Values, ttt_ms: Values, reason: str) -> None:
        changes = (hysteresis_db != cells.hysteresis_db) | (ttt_ms != cells.ttt_ms)
        self.send(HandoverParameters(cells.id[changes], hysteresis_db[changes], ttt_ms[changes], reason=reason))
