"""Everything that the network reports over E2. A new measurement is one more entry here."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from e2proto.tables import Array
from e2proto.v1 import e2_pb2 as e2
from e2sim.view import View


@dataclass(frozen=True)
class Measurement:
    unit: str
    window: e2.Window.ValueType
    description: str
    read: Callable[[View], Array]
    dtype: type = np.float32
    on_request: bool = False


_NOW, _MEAN, _FILTERED, _SUM = e2.WINDOW_INSTANT, e2.WINDOW_PERIOD, e2.WINDOW_FILTERED, e2.WINDOW_SUM

# fmt: off
_UES = {
    "serving_cell": Measurement("", _NOW, "The serving cell's id, or -1 after a link failure.",
        lambda v: v.network.serving_ids(), np.int64),
    "rsrp_dbm": Measurement("dBm", _FILTERED, "The serving cell's power in one resource element.",
        lambda v: v.rsrp_dbm),
    "rsrq_db": Measurement("dB", _FILTERED, "The serving cell's RSRQ, from filtered powers and the present load.",
        lambda v: v.rsrq_db[:, 0]),
    "sinr_db": Measurement("dB", _FILTERED, "The same for the SINR, at the UE's power setting.",
        lambda v: v.sinr_db[:, 0]),
    "neighbour_cell": Measurement("", _FILTERED, "The 8 strongest other cells, strongest first, padded with -1.",
        lambda v: v.neighbour_ids, np.int64),
    "neighbour_rsrp_dbm": Measurement("dBm", _FILTERED, "Their RSRPs, padded with NaN.",
        lambda v: v.neighbour_rsrp_dbm),
    "neighbour_rsrq_db": Measurement("dB", _FILTERED, "Their RSRQs.",
        lambda v: v.rsrq_db[:, 1:]),
    "neighbour_sinr_db": Measurement("dB", _FILTERED, "The SINR that the UE would have in each.",
        lambda v: v.sinr_db[:, 1:]),
    "DRB.UEThpDl": Measurement("kbit/s", _MEAN, "Downlink goodput.",
        lambda v: v.network.goodput_mbps * 1000),
    "DRB.UEThpUl": Measurement("kbit/s", _MEAN, "Uplink throughput.",
        lambda v: v.uplink_mbps * 1000),
    "DRB.RlcSduDelayDl": Measurement("0.1 ms", _MEAN, "The wait of its oldest downlink data. NaN with none to send.",
        lambda v: v.delay_ms * 10),
    "DRB.PdcpSduVolumeDL": Measurement("Mbit", _SUM, "Downlink data delivered.",
        lambda v: v.network.goodput_mbps * (v.network.step_us / 1e6)),
    "dropped_mbit": Measurement("Mbit", _SUM, "Downlink data that found its queue full.",
        lambda v: v.dropped_mbit),
    "cqi": Measurement("", _NOW, "The wideband CQI of TS 38.214 table 5.2.2.1-2. NaN with no link.",
        lambda v: v.cqi),
    "slice": Measurement("", _NOW, "Its slice's id: the SST, plus 256 times any SD.",
        lambda v: v.network.slices.ids[v.network.slices.of_ue], np.int64),
    "prbs": Measurement("PRBs", _MEAN, "What the scheduler gave the UE.",
        lambda v: v.network.prbs),
    "demand_prbs": Measurement("PRBs", _NOW, "What the UE asks for.",
        lambda v: v.network.requested_prbs),
    "demand_mbps": Measurement("Mbit/s", _NOW, "Its session's downlink demand. NaN where UEs ask for fixed PRBs.",
        lambda v: v.network.traffic.downlink_mbps),
    "latency_sensitive": Measurement("", _NOW, "The service class: true, or false for eMBB.",
        lambda v: v.network.latency_sensitive, np.bool_),
    "speed_mps": Measurement("m/s", _NOW, "The UE's speed. NaN on a trace.",
        lambda v: v.network.sample.speed_mps),
    "in_handover": Measurement("", _NOW, "True from a handover's preparation to its end.",
        lambda v: v.network.connections.in_handover, np.bool_),
    "tx_power_w": Measurement("W", _NOW, "The UE's power setting: what its cell would radiate on all PRBs.",
        lambda v: v.network.power_w),
    "pdr_pct": Measurement("%", _MEAN, "The packet delivery ratio. NaN on a trace.",
        lambda v: v.network.pdr() * 100, on_request=True),
}
_CELLS = {
    "RRU.PrbUsedDl": Measurement("PRBs", _MEAN, "Downlink PRBs in use.",
        lambda v: v.used_prbs),
    "RRU.PrbAvailDl": Measurement("PRBs", _NOW, "Downlink PRBs of the carrier, used or not.",
        lambda v: v.for_each_cell(v.network.scenario.carrier.prbs)),
    "RRU.PrbTotDl": Measurement("%", _MEAN, "The share of them in use.",
        lambda v: v.used_prbs * (100 / v.network.scenario.carrier.prbs)),
    "free_prbs": Measurement("PRBs", _NOW, "What admission can still give to arriving UEs.",
        lambda v: v.network.connections.free_prbs()),
    "RRC.ConnMean": Measurement("UEs", _MEAN, "The UEs that the cell serves.",
        lambda v: v.users),
    "DRB.UEThpDl": Measurement("kbit/s", _MEAN, "The mean downlink goodput of those UEs. NaN if there are none.",
        lambda v: v.network.by_cell(v.network.goodput_mbps) * 1000 / np.where(v.users > 0, v.users, np.nan)),
    "RRU.PrbUsedUl": Measurement("PRBs", _MEAN, "Uplink PRBs in use.",
        lambda v: v.network.stations.uplink_share * v.network.cells.on * v.network.scenario.carrier.prbs),
    "RRU.PrbTotUl": Measurement("%", _MEAN, "The share of them in use.",
        lambda v: v.network.stations.uplink_share * v.network.cells.on * 100),
    "DRB.RlcSduDelayDl": Measurement("0.1 ms", _MEAN, "The mean wait of its UEs that have data.",
        lambda v: v.mean_delay_ms(v.network.by_cell) * 10),
    "DRB.PdcpSduVolumeDL": Measurement("Mbit", _SUM, "Downlink data delivered.",
        lambda v: v.network.by_cell(v.network.goodput_mbps) * (v.network.step_us / 1e6)),
    "dropped_mbit": Measurement("Mbit", _SUM, "Downlink data that found a queue full.",
        lambda v: v.network.by_cell(v.dropped_mbit * v.network.connections.attached)),
    "DRB.PdcpSduVolumeUL": Measurement("Mbit", _SUM, "Uplink data received.",
        lambda v: v.network.by_cell(v.uplink_mbps) * (v.network.step_us / 1e6)),
    "CARR.WBCQIDist": Measurement("", _SUM, "How often each CQI, from 0 to 15, was reported: once a step by each UE.",
        lambda v: np.transpose([v.network.by_cell(v.cqi == cqi) for cqi in range(16)]), on_request=True),
    "MM.HoPrepInterReq": Measurement("", _SUM, "Handovers out of the cell that began.",
        lambda v: v.network.connections.counted("preparations")),
    "MM.HoExeInterReq": Measurement("", _SUM, "Those that their target admitted.",
        lambda v: v.network.connections.counted("executions")),
    "MM.HoExeInterSucc": Measurement("", _SUM, "Those that completed.",
        lambda v: v.network.connections.counted("completions")),
    "link_failures": Measurement("", _SUM, "UEs that lost their link to the cell.",
        lambda v: v.network.connections.counted("link_failures")),
    "asleep": Measurement("", _NOW, "True from CellSleep until it is told to wake.",
        lambda v: v.network.cells.asleep, np.bool_),
    "on_air": Measurement("", _NOW, "False while it sleeps, wakes or has failed.",
        lambda v: v.network.cells.on, np.bool_),
    "PEE.AvgPower": Measurement("W", _MEAN, "The power that the cell draws.",
        lambda v: v.network.power_draw_w()),
    "max_power_w": Measurement("W", _NOW, "The highest power setting in the cell's domain.",
        lambda v: v.network.max_power_w),
    "VR.VCpuUsageMean": Measurement("%", _MEAN, "The CPU that the vBS used, of a full quota.",
        lambda v: v.network.stations.usage * 100),
    "cpu_throttled_pct": Measurement("%", _MEAN, "What it needed beyond that, and did not get.",
        lambda v: (v.network.stations.need - v.network.stations.usage) * 100),
    "cpu_quota_pct": Measurement("%", _NOW, "Its quota, after any cut to fit the pool.",
        lambda v: v.network.stations.granted * 100),
    "demand_dl_mbps": Measurement("Mbit/s", _MEAN, "The downlink traffic offered by UEs in reach.",
        lambda v: v.network.stations.demand_mbps[0]),
    "demand_ul_mbps": Measurement("Mbit/s", _MEAN, "The same on the uplink.",
        lambda v: v.network.stations.demand_mbps[1]),
    "mcs_dl": Measurement("", _MEAN, "The mean MCS of that traffic's PRBs. NaN with none.",
        lambda v: v.network.stations.mcs[0]),
    "mcs_ul": Measurement("", _MEAN, "The same on the uplink.",
        lambda v: v.network.stations.mcs[1]),
    "site": Measurement("", _NOW, "The id of the node that hosts this node's controller.",
        lambda v: v.network.cell_ids[v.network.transport.site], np.int64),
    "site_latency_ms": Measurement("ms", _NOW, "The one-way latency to it.",
        lambda v: v.network.transport.site_latency_ms),
    "domain": Measurement("", _NOW, "The node's domain, counted from 0.",
        lambda v: v.network.transport.domain, np.int64),
    "orchestrator": Measurement("", _NOW, "The id of the node that hosts the domain's orchestrator.",
        lambda v: v.network.cell_ids[v.network.transport.orchestrators[v.network.transport.domain]], np.int64),
    "ue_share": Measurement("", _NOW, "The cell's share of all the network's connected UEs.",
        lambda v: v.users / max(v.users.sum(), 1), on_request=True),
    "latency_ms": Measurement("ms", _NOW, "The one-way latency to every node of the network: a row of a matrix.",
        lambda v: v.network.transport.latency_ms, np.float64, on_request=True),
    "node_index": Measurement("", _NOW, "This node's column in that matrix.",
        lambda v: v.network.transport.nodes, np.int64, on_request=True),
    "best_single_latency_ms": Measurement("ms", _NOW, "The UEs' mean latency to the best single site for the network.",
        lambda v: v.for_each_cell(v.network.transport.best_single_latency_ms(v.users)), np.float64, on_request=True),
}
_SLICES = {
    "cell": Measurement("", _NOW, "A row is one slice in one cell. This is the cell's id.",
        lambda v: v.network.cell_ids.repeat(v.network.slices.count), np.int64),
    "slice": Measurement("", _NOW, "The slice's id.",
        lambda v: np.tile(v.network.slices.ids, v.network.cell_count), np.int64),
    "RRC.ConnMean": Measurement("UEs", _MEAN, "Its UEs there.",
        lambda v: v.by_slice(np.ones(len(v.network.ues)))),
    "RRU.PrbUsedDl": Measurement("PRBs", _MEAN, "The downlink PRBs that they got.",
        lambda v: v.by_slice(v.network.prbs)),
    "demand_prbs": Measurement("PRBs", _MEAN, "Those that they asked for.",
        lambda v: v.by_slice(v.network.requested_prbs)),
    "DRB.PdcpSduVolumeDL": Measurement("Mbit", _SUM, "Downlink data delivered.",
        lambda v: v.by_slice(v.network.goodput_mbps) * (v.network.step_us / 1e6)),
    "dropped_mbit": Measurement("Mbit", _SUM, "Downlink data that found a queue full.",
        lambda v: v.by_slice(v.dropped_mbit)),
    "DRB.RlcSduDelayDl": Measurement("0.1 ms", _MEAN, "The mean wait of those that have data.",
        lambda v: v.mean_delay_ms(v.by_slice) * 10),
    "min_prb_pct": Measurement("%", _NOW, "The share of the cell that the slice gets first, if it wants it.",
        lambda v: v.network.slices.min_pct),
    "max_prb_pct": Measurement("%", _NOW, "The most that it gets.",
        lambda v: v.network.slices.max_pct),
}
# fmt: on
Catalogue = Mapping[str, Mapping[str, Measurement]]
MEASUREMENTS = {"ues": _UES, "cells": _CELLS, "slices": _SLICES}


def declarations(catalogue: Catalogue) -> list[e2.Measurement]:
    return [
        e2.Measurement(
            table=table, name=name, unit=m.unit, window=m.window, description=m.description, on_request=m.on_request
        )
        for table, measurements in catalogue.items()
        for name, m in measurements.items()
    ]
