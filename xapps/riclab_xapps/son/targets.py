"""Where a UE could go instead."""

import numpy as np

from ric.sdk import NO_CELL, Flags, Ids, UeReport

MEASUREMENTS = ["serving_cell", "neighbour_cell", "neighbour_sinr_db", "in_handover"]


def best_neighbours(ues: UeReport, is_allowed: Flags) -> Ids:
    """Of the neighbours that `is_allowed`, which is (UEs, neighbours), each UE's with the best SINR, or NO_CELL."""
    sinr_db = np.where(is_allowed, np.fmax(ues.neighbour_sinr_db, -np.inf), -np.inf)
    best = ues.neighbour_cell[np.arange(len(ues)), sinr_db.argmax(axis=1)]
    return np.where(sinr_db.max(axis=1) > -np.inf, best, NO_CELL)
