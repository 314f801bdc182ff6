"""Why a link is too poor: the UE is on the wrong cell, other cells drown its signal, or no signal is strong enough."""

from collections.abc import Callable

import numpy as np

from e2proto.arrays import Counts, Flags, Indexes, Values
from e2proto.outage import COVERAGE, INTERFERENCE, LATE_HANDOVER
from e2sim.radio.cells import Cells

IsEnough = Callable[[Values, Indexes], Flags]
"""From a linear SINR at full power and a cell for each UE: whether that link would do."""


def link_faults(
    cells: Cells, *, received_mw: Values, activity: Values, cell: Indexes, is_enough: IsEnough
) -> tuple[Counts, Indexes]:
    """The cause for each UE whose link to `cell` will not do; and for a late handover, the cell to go to.

    `received_mw` and `activity` are (UEs, cells), since the UEs may be those of different steps.
    """
    rows = np.arange(len(cell))
    serving_mw = received_mw[rows, cell]
    causes = np.full(len(cell), COVERAGE)
    targets = cell
    for carrier in range(len(cells.carriers)):
        heard_mw = received_mw if len(cells.carriers) == 1 else received_mw * cells.is_on_carrier[:, carrier]
        best = heard_mw.argmax(axis=1)
        best_mw = heard_mw[rows, best]
        noise_mw = cells.noise_mw[best]
        others_mw = np.einsum("ij,ij->i", heard_mw, activity) - best_mw * activity[rows, best]
        causes[is_enough(best_mw / noise_mw, best) & (causes == COVERAGE)] = INTERFERENCE

        # RSRPs on different carriers do not compare.
        is_better = (best_mw > serving_mw) | (cells.carrier[cell] != carrier)
        is_late = is_better & is_enough(best_mw / (np.maximum(others_mw, 0) + noise_mw), best)
        causes[is_late] = LATE_HANDOVER
        targets = np.where(is_late, best, targets)
    return causes, targets
