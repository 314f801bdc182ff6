"""A hash of all that has happened in a run."""

import hashlib

import numpy as np

from e2proto.tables import Array
from e2sim.ran.block import Block
from e2sim.ran.mishaps import Mishap
from e2sim.ran.mobility import Totals
from e2sim.ran.network import Network


class Digest:
    """It covers serving cells, PRBs and controllers' sites, and rounded goodputs, powers and CPU.

    It hashes step by step, so that the result does not depend on where blocks end.
    """

    def __init__(self, network: Network) -> None:
        self._power_unit = 1e6 / float(network.cells.tx_power_w.max())
        self._hash = hashlib.sha256(network.ues.id.tobytes() + network.cells.id.tobytes())

    def records(self, block: Block) -> Array | list[Array]:
        """What it takes of each step."""
        of_ues = [
            np.where(block.attached, block.cell, -1),
            block.prbs,
            block.goodput_kbps,
            np.rint(block.power_w.astype(np.float32) * self._power_unit),
        ]
        of_cells = [
            block.host,
            np.rint(block.cpu_quota.astype(np.float32) * 1e4),
            np.rint(block.cpu_need.astype(np.float32) * 1e4),
        ]
        columns = [*map(block.by_step, of_ues), *map(block.cells_by_step, of_cells)]
        matrix = np.concatenate(columns, axis=1, dtype="<i4", casting="unsafe")
        if block.present is None:
            return matrix
        every_cell = np.ones((len(matrix), block.cell_count), bool)
        is_real = np.concatenate([block.present] * len(of_ues) + [every_cell] * len(of_cells), axis=1)
        return np.split(matrix[is_real], is_real.sum(axis=1).cumsum()[:-1])

    def add(self, records: Array | list[Array]) -> None:
        for piece in records if isinstance(records, list) else [records]:
            self._hash.update(piece.data)

    def text(self, totals: Totals) -> str:
        """`totals` are those after the last step that it has."""
        counts = {f"CAUSE_{cause.name}": count for cause, count in totals.ended.items()}
        counts["attempts"] = totals.attempts
        counts["ended"] = sum(totals.ended.values())
        counts["link_failures"] = totals.link_failures
        counts["ping_pongs"] = totals.mishaps.get(Mishap.PING_PONG, 0)
        final = self._hash.copy()
        final.update(repr(sorted((name, count) for name, count in counts.items() if count)).encode())
        return final.hexdigest()[:32]
