"""A hash of all that has happened in a run."""

import hashlib

import numpy as np

from e2proto.arrays import Counts
from e2sim.lab.snapshot import Block
from e2sim.ran.mishaps import Mishap
from e2sim.ran.network import Network


class Digest:
    """It covers serving cells, PRBs and controllers' sites, and rounded goodputs, powers and CPU."""

    def __init__(self, network: Network) -> None:
        self._totals = network.mobility.totals
        self._power_unit = 1e6 / float(network.cells.tx_power_w.max())
        self._hash = hashlib.sha256(network.ues.id.tobytes() + network.cells.id.tobytes())

    def add(self, block: Block, goodput_kbps: Counts) -> None:
        """It hashes step by step, so that the result does not depend on where blocks end."""
        ues = block.ues
        of_ues = [
            np.where(ues.attached, ues.cell, -1),
            ues.prbs,
            goodput_kbps,
            np.rint(ues.power_w.astype(np.float32) * self._power_unit),
        ]
        of_cells = [
            block.cells.host,
            np.rint(block.cells.cpu_quota.astype(np.float32) * 1e4),
            np.rint(block.cells.cpu_need.astype(np.float32) * 1e4),
        ]
        columns = [block.by_step(values) for values in of_ues] + of_cells
        matrix = np.concatenate(columns, axis=1, dtype="<i4", casting="unsafe")
        if not block.present.all():
            is_real = [block.present] * len(of_ues) + [np.ones(values.shape, bool) for values in of_cells]
            matrix = matrix[np.concatenate(is_real, axis=1)]
        self._hash.update(matrix.data)

    def text(self) -> str:
        totals = self._totals
        counts = {f"CAUSE_{cause.name}": count for cause, count in totals.ended.items()}
        counts["attempts"] = totals.attempts
        counts["ended"] = totals.ended.total()
        counts["link_failures"] = totals.link_failures
        counts["ping_pongs"] = totals.mishaps[Mishap.PING_PONG]
        final = self._hash.copy()
        final.update(repr(sorted((name, count) for name, count in counts.items() if count)).encode())
        return final.hexdigest()[:32]
