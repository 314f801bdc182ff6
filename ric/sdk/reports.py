"""The reports that handlers get. `riclab describe` gives each column's meaning and window."""

from collections.abc import Callable
from typing import ClassVar, Self

import numpy as np

from e2proto.tables import Array
from e2proto.v1 import e2_pb2 as e2
from ric.sdk.tables import Column, Table

_Floats, _Ids, _Flags = Column[np.float32], Column[np.int64], Column[np.bool_]


class CellReport(Table):
    """One row for each cell."""

    prbs_used = _Floats("RRU.PrbUsedDl")
    prbs_available = _Floats("RRU.PrbAvailDl")
    load_pct = _Floats("RRU.PrbTotDl")
    free_prbs = _Floats()
    connected_ues = _Floats("RRC.ConnMean")
    goodput_mbps = _Floats("DRB.UEThpDl", per_unit=1000)
    uplink_prbs_used = _Floats("RRU.PrbUsedUl")
    uplink_load_pct = _Floats("RRU.PrbTotUl")
    delay_ms = _Floats("DRB.RlcSduDelayDl", per_unit=10)
    volume_mbit = _Floats("DRB.PdcpSduVolumeDL")
    dropped_mbit = _Floats()
    uplink_volume_mbit = _Floats("DRB.PdcpSduVolumeUL")
    cqi_counts = _Floats("CARR.WBCQIDist")
    handovers_started = _Floats("MM.HoPrepInterReq")
    handovers_admitted = _Floats("MM.HoExeInterReq")
    handovers_completed = _Floats("MM.HoExeInterSucc")
    link_failures = _Floats()

    asleep = _Flags()
    on_air = _Flags()
    power_draw_w = _Floats("PEE.AvgPower")
    max_power_w = _Floats()

    cpu_usage_pct = _Floats("VR.VCpuUsageMean")
    cpu_throttled_pct = _Floats()
    cpu_quota_pct = _Floats()
    demand_dl_mbps = _Floats()
    demand_ul_mbps = _Floats()
    mcs_dl = _Floats()
    mcs_ul = _Floats()

    site = _Ids()
    site_latency_ms = _Floats()
    domain = _Ids()
    orchestrator = _Ids()
    ue_share = _Floats()
    latency_ms = Column[np.float64]()
    node_index = _Ids()
    best_single_latency_ms = Column[np.float64]()


class InCells(Table):
    """Rows that each belong to a cell."""

    cells: CellReport
    """The cells at the same instant."""

    cell_column: ClassVar[str]

    @classmethod
    def of(cls, report: e2.Report, table: str) -> Self:
        rows = cls.decode(report.tables[table], report.time_us)
        rows.cells = decode_cells(report)
        return rows

    def _derive(self, load: Callable[[str], Array]) -> Self:
        part = super()._derive(load)
        part.cells = self.cells
        return part


class SliceReport(InCells):
    """One row for each slice in each cell."""

    cell_column = "cell"

    cell = _Ids()
    slice = _Ids()
    connected_ues = _Floats("RRC.ConnMean")
    prbs_used = _Floats("RRU.PrbUsedDl")
    demand_prbs = _Floats()
    volume_mbit = _Floats("DRB.PdcpSduVolumeDL")
    dropped_mbit = _Floats()
    delay_ms = _Floats("DRB.RlcSduDelayDl", per_unit=10)
    min_prb_pct = _Floats()
    max_prb_pct = _Floats()


class UeReport(InCells):
    """One row for each UE. Neighbour columns are (UEs, 8), strongest first, padded with NaN and NO_CELL."""

    cell_column = "serving_cell"

    serving_cell = _Ids()
    rsrp_dbm = _Floats()
    rsrq_db = _Floats()
    sinr_db = _Floats()
    neighbour_cell = _Ids()
    neighbour_rsrp_dbm = _Floats()
    neighbour_rsrq_db = _Floats()
    neighbour_sinr_db = _Floats()

    goodput_mbps = _Floats("DRB.UEThpDl", per_unit=1000)
    uplink_mbps = _Floats("DRB.UEThpUl", per_unit=1000)
    delay_ms = _Floats("DRB.RlcSduDelayDl", per_unit=10)
    volume_mbit = _Floats("DRB.PdcpSduVolumeDL")
    dropped_mbit = _Floats()
    cqi = _Floats()
    slice = _Ids()
    prbs = _Floats()
    demand_prbs = _Floats()
    demand_mbps = _Floats()
    latency_sensitive = _Flags()
    speed_mps = _Floats()
    in_handover = _Flags()
    tx_power_w = _Floats()
    pdr_pct = _Floats()


IN_CELLS: dict[str, type[InCells]] = {"ues": UeReport, "slices": SliceReport}
REPORTS: dict[str, type[Table]] = {"cells": CellReport, **IN_CELLS}


def decode_cells(report: e2.Report) -> CellReport:
    return CellReport.decode(report.tables["cells"], report.time_us)
