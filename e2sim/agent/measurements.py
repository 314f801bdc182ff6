"""Everything that the network reports over E2. A new measurement is one more entry here."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from e2proto.tables import Array
from e2sim.agent.face import MeasurementType, Window
from e2sim.agent.observation import Observation, mean
from e2sim.infra.cpu import DOWNLINK, UPLINK
from e2sim.ran.mobility import Milestone


@dataclass(frozen=True)
class Measurement(MeasurementType):
    read: Callable[[Observation], Array] = field(kw_only=True)
    """Its values in one step: a number or a vector for each row of its table."""


INSTANT = Window.INSTANT
PERIOD = Window.PERIOD
FILTERED = Window.FILTERED
SUM = Window.SUM

# fmt: off
_UES = {
    "serving_cell": Measurement("", INSTANT, "The serving cell's id, or -1 after a link failure.",
        read=lambda o: o.serving_ids, dtype=np.int64),
    "rsrp_dbm": Measurement("dBm", FILTERED, "The serving cell's power in one resource element.",
        read=lambda o: o.ranking.serving_dbm),
    "rsrq_db": Measurement("dB", FILTERED, "The serving cell's RSRQ, from filtered powers and the present load.",
        read=lambda o: o.rsrq_db[:, 0]),
    "sinr_db": Measurement("dB", FILTERED, "The same for the SINR, at the UE's power setting.",
        read=lambda o: o.sinr_db[:, 0]),
    "neighbour_cell": Measurement("", FILTERED, "The 8 strongest other cells, strongest first, padded with -1.",
        read=lambda o: o.neighbour_ids, dtype=np.int64),
    "neighbour_rsrp_dbm": Measurement("dBm", FILTERED, "Their RSRPs, padded with NaN.",
        read=lambda o: o.ranking.neighbour_dbm),
    "neighbour_rsrq_db": Measurement("dB", FILTERED, "Their RSRQs.",
        read=lambda o: o.rsrq_db[:, 1:]),
    "neighbour_sinr_db": Measurement("dB", FILTERED, "The SINR that the UE would have in each.",
        read=lambda o: o.sinr_db[:, 1:]),
    "DRB.UEThpDl": Measurement("kbit/s", PERIOD, "Downlink goodput.",
        read=lambda o: o.delivery.goodput_mbps * 1000),
    "DRB.UEThpUl": Measurement("kbit/s", PERIOD, "Uplink throughput.",
        read=lambda o: o.uplink_mbps * 1000),
    "DRB.RlcSduDelayDl": Measurement("0.1 ms", PERIOD, "The wait of its oldest downlink data. NaN with none to send.",
        read=lambda o: o.delay_ms * 10),
    "DRB.PdcpSduVolumeDL": Measurement("Mbit", SUM, "Downlink data delivered.",
        read=lambda o: o.delivery.goodput_mbps * o.step_s),
    "dropped_mbit": Measurement("Mbit", SUM, "Downlink data that found its queue full.",
        read=lambda o: o.delivery.dropped_mbps * o.step_s),
    "cqi": Measurement("", INSTANT, "The wideband CQI of TS 38.214 table 5.2.2.1-2. NaN with no link.",
        read=lambda o: o.cqi),
    "slice": Measurement("", INSTANT, "Its slice's id: the SST, plus 256 times any SD.",
        read=lambda o: o.slices.id[o.ues.slice], dtype=np.int64),
    "prbs": Measurement("PRBs", PERIOD, "What the scheduler gave the UE.",
        read=lambda o: o.allocation.prbs),
    "demand_prbs": Measurement("PRBs", INSTANT, "What the UE asks for.",
        read=lambda o: o.allocation.requested_prbs),
    "demand_mbps": Measurement("Mbit/s", INSTANT, "Its session's downlink demand. NaN where UEs ask for fixed PRBs.",
        read=lambda o: o.ues.downlink_demand_mbps),
    "latency_sensitive": Measurement("", INSTANT, "The service class: true, or false for eMBB.",
        read=lambda o: o.ues.latency_sensitive, dtype=np.bool_),
    "speed_mps": Measurement("m/s", INSTANT, "The UE's speed. NaN on a trace.",
        read=lambda o: o.speed_mps),
    "in_handover": Measurement("", INSTANT, "True from a handover's preparation to its end.",
        read=lambda o: o.ues.in_handover, dtype=np.bool_),
    "tx_power_w": Measurement("W", INSTANT, "The UE's power setting: what its cell would radiate on all PRBs.",
        read=lambda o: o.links.serving.power_w),
    "pdr_pct": Measurement("%", PERIOD, "The packet delivery ratio. NaN on a trace.",
        read=lambda o: o.delivery_ratio * 100, on_request=True),
}
_CELLS = {
    "RRU.PrbUsedDl": Measurement("PRBs", PERIOD, "Downlink PRBs in use.",
        read=lambda o: o.used_prbs),
    "RRU.PrbAvailDl": Measurement("PRBs", INSTANT, "Downlink PRBs of the carrier, used or not.",
        read=lambda o: o.cells.prbs),
    "RRU.PrbTotDl": Measurement("%", PERIOD, "The share of them in use.",
        read=lambda o: o.used_prbs * (100 / o.cells.prbs)),
    "free_prbs": Measurement("PRBs", INSTANT, "What admission can still give to arriving UEs.",
        read=lambda o: o.mobility.free_prbs()),
    "RRC.ConnMean": Measurement("UEs", PERIOD, "The UEs that the cell serves.",
        read=lambda o: o.users),
    "DRB.UEThpDl": Measurement("kbit/s", PERIOD, "The mean downlink goodput of those UEs. NaN if there are none.",
        read=lambda o: mean(o.by_cell(o.delivery.goodput_mbps) * 1000, o.users)),
    "RRU.PrbUsedUl": Measurement("PRBs", PERIOD, "Uplink PRBs in use.",
        read=lambda o: o.uplink_prb_share * o.cells.prbs),
    "RRU.PrbTotUl": Measurement("%", PERIOD, "The share of them in use.",
        read=lambda o: o.uplink_prb_share * 100),
    "DRB.RlcSduDelayDl": Measurement("0.1 ms", PERIOD, "The mean wait of its UEs that have data.",
        read=lambda o: o.mean_delay_ms(o.by_cell) * 10),
    "DRB.PdcpSduVolumeDL": Measurement("Mbit", SUM, "Downlink data delivered.",
        read=lambda o: o.by_cell(o.delivery.goodput_mbps) * o.step_s),
    "dropped_mbit": Measurement("Mbit", SUM, "Downlink data that found a queue full.",
        read=lambda o: o.by_cell(o.if_attached(o.delivery.dropped_mbps)) * o.step_s),
    "DRB.PdcpSduVolumeUL": Measurement("Mbit", SUM, "Uplink data received.",
        read=lambda o: o.by_cell(o.uplink_mbps) * o.step_s),
    "CARR.WBCQIDist": Measurement("", SUM, "How often each CQI, from 0 to 15, was reported: once a step by each UE.",
        read=lambda o: o.cqi_counts, on_request=True),
    "MM.HoPrepInterReq": Measurement("", SUM, "Handovers out of the cell that began.",
        read=lambda o: o.mobility.count(Milestone.PREPARATION)),
    "MM.HoExeInterReq": Measurement("", SUM, "Those that their target admitted.",
        read=lambda o: o.mobility.count(Milestone.EXECUTION)),
    "MM.HoExeInterSucc": Measurement("", SUM, "Those that completed.",
        read=lambda o: o.mobility.count(Milestone.COMPLETION)),
    "link_failures": Measurement("", SUM, "UEs that lost their link to the cell.",
        read=lambda o: o.mobility.count(Milestone.LINK_FAILURE)),
    "asleep": Measurement("", INSTANT, "True from CellSleep until it is told to wake.",
        read=lambda o: o.availability.asleep, dtype=np.bool_),
    "on_air": Measurement("", INSTANT, "False while it sleeps, wakes or has failed.",
        read=lambda o: o.availability.on_air, dtype=np.bool_),
    "PEE.AvgPower": Measurement("W", PERIOD, "The power that the cell draws.",
        read=lambda o: o.availability.power_draw.at(o.allocation.activity)),
    "max_power_w": Measurement("W", INSTANT, "The highest power setting in the cell's domain.",
        read=lambda o: o.max_power_w),
    "VR.VCpuUsageMean": Measurement("%", PERIOD, "The CPU that the vBS used, of a full quota.",
        read=lambda o: o.base_stations.state.usage * 100),
    "cpu_throttled_pct": Measurement("%", PERIOD, "What it needed beyond that, and did not get.",
        read=lambda o: (o.base_stations.state.need - o.base_stations.state.usage) * 100),
    "cpu_quota_pct": Measurement("%", INSTANT, "Its quota, after any cut to fit the pool.",
        read=lambda o: o.base_stations.state.quota * 100),
    "demand_dl_mbps": Measurement("Mbit/s", PERIOD, "The downlink traffic offered by UEs in reach.",
        read=lambda o: o.base_stations.load.demand_mbps[DOWNLINK]),
    "demand_ul_mbps": Measurement("Mbit/s", PERIOD, "The same on the uplink.",
        read=lambda o: o.base_stations.load.demand_mbps[UPLINK]),
    "mcs_dl": Measurement("", PERIOD, "The mean MCS of that traffic's PRBs. NaN with none.",
        read=lambda o: o.base_stations.load.mcs[DOWNLINK]),
    "mcs_ul": Measurement("", PERIOD, "The same on the uplink.",
        read=lambda o: o.base_stations.load.mcs[UPLINK]),
    "site": Measurement("", INSTANT, "The id of the node that hosts this node's controller.",
        read=lambda o: o.cells.node_ids[o.transport.placement.host], dtype=np.int64),
    "site_latency_ms": Measurement("ms", INSTANT, "The one-way latency to it.",
        read=lambda o: o.transport.placement.latency_ms),
    "domain": Measurement("", INSTANT, "The node's domain, counted from 0.",
        read=lambda o: o.transport.domain, dtype=np.int64),
    "orchestrator": Measurement("", INSTANT, "The id of the node that hosts the domain's orchestrator.",
        read=lambda o: o.cells.node_ids[o.transport.orchestrator], dtype=np.int64),
    "ue_share": Measurement("", INSTANT, "The cell's share of all the network's connected UEs.",
        read=lambda o: o.users / max(o.users.sum(), 1), on_request=True),
    "latency_ms": Measurement("ms", INSTANT, "The one-way latency to every node of the network: a row of a matrix.",
        read=lambda o: o.transport.latency_ms[o.cells.node], dtype=np.float64, on_request=True),
    "node_index": Measurement("", INSTANT, "This node's column in that matrix.",
        read=lambda o: o.cells.node, dtype=np.int64, on_request=True),
    "best_single_latency_ms": Measurement("ms", INSTANT,
        "The UEs' mean latency to the best single site for the network.",
        read=lambda o: np.full(len(o.cells), o.transport.best_single_latency_ms(o.users)),
        dtype=np.float64, on_request=True),
}
_SLICES = {
    "cell": Measurement("", INSTANT, "A row is one slice in one cell. This is the cell's id.",
        read=lambda o: o.cells.id.repeat(len(o.slices)), dtype=np.int64),
    "slice": Measurement("", INSTANT, "The slice's id.",
        read=lambda o: np.tile(o.slices.id, len(o.cells)), dtype=np.int64),
    "RRC.ConnMean": Measurement("UEs", PERIOD, "Its UEs there.",
        read=lambda o: o.by_slice(o.attached)),
    "RRU.PrbUsedDl": Measurement("PRBs", PERIOD, "The downlink PRBs that they got.",
        read=lambda o: o.by_slice(o.allocation.prbs)),
    "demand_prbs": Measurement("PRBs", PERIOD, "Those that they asked for.",
        read=lambda o: o.by_slice(o.allocation.requested_prbs)),
    "DRB.PdcpSduVolumeDL": Measurement("Mbit", SUM, "Downlink data delivered.",
        read=lambda o: o.by_slice(o.delivery.goodput_mbps) * o.step_s),
    "dropped_mbit": Measurement("Mbit", SUM, "Downlink data that found a queue full.",
        read=lambda o: o.by_slice(o.delivery.dropped_mbps) * o.step_s),
    "DRB.RlcSduDelayDl": Measurement("0.1 ms", PERIOD, "The mean wait of those that have data.",
        read=lambda o: o.mean_delay_ms(o.by_slice) * 10),
    "min_prb_pct": Measurement("%", INSTANT, "The share of the cell that the slice gets first, if it wants it.",
        read=lambda o: o.slices.min_pct),
    "max_prb_pct": Measurement("%", INSTANT, "The most that it gets.",
        read=lambda o: o.slices.max_pct),
}
# fmt: on
MEASUREMENTS = {"ues": _UES, "cells": _CELLS, "slices": _SLICES}
