"""The nodes' KPM measurements, and how each follows from riclab's. Standard names mean what real gNBs mean by them."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from e2proto.tables import Array
from e2proto.v1 import e2_pb2 as e2
from e2sim.agent.measurements import MEASUREMENTS
from riclab.e2ap.nodes.peers import RicDialect
from riclab.e2ap.vocabulary import own_name

PERIOD_S = "period_s"  # An input that no network measures: the time that the values cover.
CELL_PRBS = "cell_prbs"  # Another: those of the row's cell.

_VOLUME = "DRB.PdcpSduVolumeDL"
_UPLINK_VOLUME = "DRB.PdcpSduVolumeUL"
_USERS = "RRC.ConnMean"


@dataclass(frozen=True)
class Kpm:
    inputs: tuple[str, ...]
    formula: Callable[..., Array] = np.asarray
    is_integer: bool = False
    over_cells: Literal["sum", "mean"] | None = None
    """How a node of several cells combines them. With None it has no value, unless the RIC names a cell."""
    weight: str = CELL_PRBS
    """Of each cell, in that mean."""


def _count(name: str) -> Kpm:
    return Kpm((name,), is_integer=True, over_cells="sum")


def _percent(name: str) -> Kpm:
    return Kpm((name,), is_integer=True, over_cells="mean")


def _kbit(volume: str) -> Kpm:
    return Kpm((volume,), lambda mbit: mbit * 1000, is_integer=True, over_cells="sum")


def _total_kbps(volume: str) -> Kpm:
    return Kpm((volume, PERIOD_S), lambda mbit, seconds: mbit * 1000 / seconds, over_cells="sum")


def _free(used: str) -> Kpm:
    return Kpm((CELL_PRBS, used), lambda prbs, used: prbs - np.round(used), is_integer=True, over_cells="sum")


def _standard(peer: RicDialect) -> dict[str, dict[str, Kpm]]:
    everywhere = {
        _VOLUME: Kpm((_VOLUME,), over_cells="sum"),
        _UPLINK_VOLUME: Kpm((_UPLINK_VOLUME,), over_cells="sum"),
        "DRB.RlcSduDelayDl": Kpm(
            ("DRB.RlcSduDelayDl",), lambda delay: delay * peer.delay_factor, over_cells="mean", weight=_USERS
        ),
        "DRB.UEThpDl": _total_kbps(_VOLUME),
        "DRB.UEThpUl": _total_kbps(_UPLINK_VOLUME),
        "RRU.PrbTotDl": _percent("RRU.PrbTotDl"),
        "RRU.PrbTotUl": _percent("RRU.PrbTotUl"),
        "RRU.PrbUsedDl": _count("RRU.PrbUsedDl"),
        "RRU.PrbUsedUl": _count("RRU.PrbUsedUl"),
        "DRB.RlcSduTransmittedVolumeDL": _kbit(_VOLUME),
        "DRB.RlcSduTransmittedVolumeUL": _kbit(_UPLINK_VOLUME),
        "DRB.RlcPacketDropRateDl": replace(_percent("dropped_pct"), weight=_USERS),
        "TB.TotNbrDl": _count("TB.TotNbrDl"),
        _USERS: _count(_USERS),
    }
    return {
        "ues": everywhere | {name: Kpm((name,)) for name in ("DRB.UEThpDl", "DRB.UEThpUl")},
        "cells": everywhere
        | {name: _count(name) for name in ("MM.HoPrepInterReq", "MM.HoExeInterReq", "MM.HoExeInterSucc")}
        | {
            "RRU.PrbAvailDl": _free("RRU.PrbUsedDl"),
            "RRU.PrbAvailUl": _free("RRU.PrbUsedUl"),
            "PEE.AvgPower": Kpm(("PEE.AvgPower",), over_cells="sum"),
        },
        "slices": everywhere
        | {
            "RRU.PrbTotDl": Kpm(
                ("RRU.PrbUsedDl", CELL_PRBS), lambda used, prbs: 100 * used / prbs, is_integer=True, over_cells="mean"
            )
        },
    }


def catalogue(network: e2.Network, peer: RicDialect) -> dict[str, dict[str, Kpm]]:
    """By table and name: those that this network has the inputs of."""
    offered = {}
    for table, standard in _standard(peer).items():
        declared = {each.name for each in network.measurements if each.table == table}
        known = {PERIOD_S, CELL_PRBS, *declared} if "RRU.PrbAvailDl" in _of_cells(network) else {PERIOD_S, *declared}
        offered[table] = {name: kpm for name, kpm in standard.items() if known.issuperset(kpm.inputs)}
        if peer.has_own_names:
            offered[table] |= _own(table, declared)
    return offered


def _of_cells(network: e2.Network) -> set[str]:
    return {each.name for each in network.measurements if each.table == "cells"}


_MATRICES = ("HO.IntraSys.", "CARR.", "ping_pongs", "offset_db", "latency_ms")  # As wide as the network, mostly.


def _own(table: str, declared: Collection[str]) -> Mapping[str, Kpm]:
    names = [name for name in MEASUREMENTS[table] if name in declared and not name.startswith(_MATRICES)]
    return {own_name(table, name): Kpm((name,)) for name in names if name != "age_ms"}
