"""The reports that handlers get. `riclab describe` gives each column's meaning and window."""

from collections.abc import Callable
from typing import ClassVar, Self

from e2proto.tables import Array
from e2proto.v1 import e2_pb2 as e2
from ric.sdk.tables import FlagColumn, IdColumn, PreciseColumn, Table, ValueColumn


class CellReport(Table):
    """One row for each cell."""

    prbs_used = ValueColumn("RRU.PrbUsedDl")
    prbs_available = ValueColumn("RRU.PrbAvailDl")
    load_pct = ValueColumn("RRU.PrbTotDl")
    free_prbs = ValueColumn()
    connected_ues = ValueColumn("RRC.ConnMean")
    goodput_mbps = ValueColumn("DRB.UEThpDl", per_unit=1000)
    uplink_prbs_used = ValueColumn("RRU.PrbUsedUl")
    uplink_load_pct = ValueColumn("RRU.PrbTotUl")
    delay_ms = ValueColumn("DRB.RlcSduDelayDl", per_unit=10)
    volume_mbit = ValueColumn("DRB.PdcpSduVolumeDL")
    dropped_mbit = ValueColumn()
    dropped_pct = ValueColumn()
    buffer_mbit = ValueColumn()
    transport_blocks = ValueColumn("TB.TotNbrDl")
    uplink_volume_mbit = ValueColumn("DRB.PdcpSduVolumeUL")
    cqi_counts = ValueColumn("CARR.WBCQIDist")
    handovers_started = ValueColumn("MM.HoPrepInterReq")
    handovers_admitted = ValueColumn("MM.HoExeInterReq")
    handovers_completed = ValueColumn("MM.HoExeInterSucc")
    link_failures = ValueColumn()

    # Matrices, with a column for each cell of the network. `cell_index` says which is a cell's own.
    too_late_handovers = ValueColumn("HO.IntraSys.TooLate")
    too_early_handovers = ValueColumn("HO.IntraSys.TooEarly")
    wrong_cell_handovers = ValueColumn("HO.IntraSys.ToWrongCell")
    ping_pongs = ValueColumn()
    offset_db = ValueColumn()
    cell_index = IdColumn()

    hysteresis_db = ValueColumn()
    ttt_ms = ValueColumn()
    node = IdColumn()
    frequency_ghz = ValueColumn()
    x_m = ValueColumn()
    y_m = ValueColumn()
    height_m = ValueColumn()
    azimuth_deg = ValueColumn()
    tilt_deg = ValueColumn()
    power_dbm = ValueColumn()
    highest_power_dbm = ValueColumn()
    energy_class = IdColumn()

    asleep = FlagColumn()
    on_air = FlagColumn()
    power_draw_w = ValueColumn("PEE.AvgPower")
    max_power_w = ValueColumn()

    cpu_usage_pct = ValueColumn("VR.VCpuUsageMean")
    cpu_throttled_pct = ValueColumn()
    cpu_quota_pct = ValueColumn()
    demand_dl_mbps = ValueColumn()
    demand_ul_mbps = ValueColumn()
    mcs_dl = ValueColumn()
    mcs_ul = ValueColumn()

    site = IdColumn()
    site_latency_ms = ValueColumn()
    domain = IdColumn()
    orchestrator = IdColumn()
    ue_share = ValueColumn()
    latency_ms = PreciseColumn()
    node_index = IdColumn()
    best_single_latency_ms = PreciseColumn()

    uplink_mbps = ValueColumn("DRB.UEThpUl", per_unit=1000)
    uplink_prbs_available = ValueColumn("RRU.PrbAvailUl")
    age_ms = ValueColumn()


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

    cell = IdColumn()
    slice = IdColumn()
    connected_ues = ValueColumn("RRC.ConnMean")
    prbs_used = ValueColumn("RRU.PrbUsedDl")
    demand_prbs = ValueColumn()
    volume_mbit = ValueColumn("DRB.PdcpSduVolumeDL")
    dropped_mbit = ValueColumn()
    dropped_pct = ValueColumn()
    buffer_mbit = ValueColumn()
    transport_blocks = ValueColumn("TB.TotNbrDl")
    delay_ms = ValueColumn("DRB.RlcSduDelayDl", per_unit=10)
    min_prb_pct = ValueColumn()
    max_prb_pct = ValueColumn()
    mcs_dl = ValueColumn()
    scheduler = IdColumn()
    age_ms = ValueColumn()


class UeReport(InCells):
    """One row for each UE. Neighbour columns are (UEs, 8), strongest first, padded with NaN and NO_CELL."""

    cell_column = "serving_cell"

    serving_cell = IdColumn()
    rsrp_dbm = ValueColumn()
    rsrq_db = ValueColumn()
    sinr_db = ValueColumn()
    neighbour_cell = IdColumn()
    neighbour_rsrp_dbm = ValueColumn()
    neighbour_rsrq_db = ValueColumn()
    neighbour_sinr_db = ValueColumn()

    goodput_mbps = ValueColumn("DRB.UEThpDl", per_unit=1000)
    uplink_mbps = ValueColumn("DRB.UEThpUl", per_unit=1000)
    delay_ms = ValueColumn("DRB.RlcSduDelayDl", per_unit=10)
    volume_mbit = ValueColumn("DRB.PdcpSduVolumeDL")
    dropped_mbit = ValueColumn()
    dropped_pct = ValueColumn()
    buffer_mbit = ValueColumn()
    transport_blocks = ValueColumn("TB.TotNbrDl")
    mcs_dl = ValueColumn()
    cqi = ValueColumn()
    slice = IdColumn()
    prbs = ValueColumn()
    prbs_used = ValueColumn("RRU.PrbUsedDl")
    demand_prbs = ValueColumn()
    demand_mbps = ValueColumn()
    latency_sensitive = FlagColumn()
    speed_mps = ValueColumn()
    in_handover = FlagColumn()
    tx_power_w = ValueColumn()
    pdr_pct = ValueColumn()

    load_pct = ValueColumn("RRU.PrbTotDl")
    uplink_load_pct = ValueColumn("RRU.PrbTotUl")
    uplink_prbs_used = ValueColumn("RRU.PrbUsedUl")
    uplink_volume_mbit = ValueColumn("DRB.PdcpSduVolumeUL")
    age_ms = ValueColumn()


class EventReport(UeReport):
    """One row for each UE that reports an event."""

    triggered_cell = IdColumn()
    """The strongest of the neighbours for which it holds. NO_CELL for A2."""
    neighbour_triggered = FlagColumn()
    """For A3 and A5: whether it holds for each of `neighbour_cell`."""
    leading_cell = IdColumn()
    """For a lead: (UEs, neighbours for which it holds), strongest first, padded with NO_CELL."""
    lead_db = ValueColumn()
    """By how much each of those is stronger than the serving cell."""


IN_CELLS: dict[str, type[InCells]] = {"ues": UeReport, "slices": SliceReport}
REPORTS: dict[str, type[Table]] = {"cells": CellReport, **IN_CELLS}


def decode_cells(report: e2.Report) -> CellReport:
    return CellReport.decode(report.tables["cells"], report.time_us)
