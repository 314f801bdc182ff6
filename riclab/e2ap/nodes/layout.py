"""Which nodes a network has, and how they name their cells and UEs."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from e2proto.arrays import Ids, Values
from e2proto.tables import Array
from e2proto.v1 import e2_pb2 as e2
from e2sim.agent.face import Reading
from riclab.e2ap.codec import f1ap
from riclab.e2ap.codec.identities import UeId, encode_plmn

_PCIS = 1008
_AMF = bytes([2, 0, 64])  # Region 2, set 1, pointer 0.
_AMF_IDS = 2**40
_F1AP_IDS = 2**32


@dataclass(frozen=True)
class NodeLayout:
    gnb_id: int
    cells: tuple[int, ...]


class NetworkLayout:
    """A recording may lack any of the measurements that it comes from."""

    def __init__(self, network: e2.Network, reading: Reading) -> None:
        self._declared = {(each.table, each.name) for each in network.measurements}
        self.plmn = network.cells[0].plmn if network.cells else "00101"
        self.cell_ids: Ids = reading.ids("cells")
        cells: list[int] = self.cell_ids.tolist()

        def of_cells(name: str, default: Array) -> Array:
            return reading.column("cells", name) if self.has("cells", name) else default

        self.prbs: Values = of_cells("RRU.PrbAvailDl", np.ones(len(cells))).astype(float)
        self._frequency_ghz = np.nan_to_num(of_cells("frequency_ghz", np.full(len(cells), np.nan)), nan=3.5)
        self.slices = (
            tuple(np.unique(reading.column("slices", "slice")).tolist()) if self.has("slices", "slice") else ()
        )
        # Where they fit, a cell's id is its PCI, and that of a node's first cell is the node's.
        self.pci = {cell: cell if max(cells) < _PCIS else row % _PCIS for row, cell in enumerate(cells)}
        node_of_cell = of_cells("node", self.cell_ids)
        node_of_cell = np.where(node_of_cell < 0, self.cell_ids, node_of_cell)
        node_ids: list[int] = np.unique(node_of_cell).tolist()
        self.nodes = [
            NodeLayout(node if max(node_ids) < 2**32 else number, tuple(self.cell_ids[node_of_cell == node].tolist()))
            for number, node in enumerate(node_ids, 1)
        ]

    def has(self, table: str, measurement: str) -> bool:
        return (table, measurement) in self._declared

    def prbs_of(self, cells: Ids) -> Values:
        return self.prbs.take(self.cell_ids.searchsorted(cells), mode="clip")

    def f1_setup(self, node: NodeLayout) -> tuple[bytes, bytes]:
        cells = []
        for cell, row in zip(node.cells, self.cell_ids.searchsorted(node.cells), strict=True):
            radio = f1ap.Radio(self.pci[cell], float(self._frequency_ghz[row]), float(self.prbs[row]))
            cells.append((f1ap.ServedCell(self.plmn, cell, self.slices), radio))
        return f1ap.encode_setup(0, cells)

    @cached_property
    def _guami(self) -> bytes:
        return encode_plmn(self.plmn) + _AMF

    def ue_id(self, ue: int) -> UeId:
        """riclab's id is all three, as far as it fits."""
        return UeId(ue % _AMF_IDS, self._guami, ue % _F1AP_IDS, None, ue)


def rows_of_ue(ue: UeId, ids: Ids) -> list[int]:
    """The row of the UE that a RIC means, or none."""
    if ue.amf is not None:
        is_it = ids % _AMF_IDS == ue.amf
    else:
        is_it = ids % _F1AP_IDS == (ue.e1ap if ue.f1ap is None else ue.f1ap)
    rows: list[int] = np.flatnonzero(is_it)[:1].tolist()
    return rows
