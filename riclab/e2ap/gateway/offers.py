"""What an association's RAN functions offer, under riclab's names, and how each comes from KPM's."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from enum import Enum, auto
from typing import Any, NamedTuple

from e2sim.agent.controls import CONTROLS
from e2sim.agent.face import MeasurementType, Window
from e2sim.agent.measurements import MEASUREMENTS
from e2sim.agent.profiles import UNEMULATED
from riclab.e2ap.codec import kpm, rc
from riclab.e2ap.codec.errors import CodecError
from riclab.e2ap.vocabulary import OWN_NODE, OWN_NODE_FOR_FLEXRIC, own_name

log = logging.getLogger(__name__)

_DELAY = "DRB.RlcSduDelayDl"
_RENAMED = {
    "DRB.RlcSduTransmittedVolumeDL": "DRB.PdcpSduVolumeDL",
    "DRB.RlcSduTransmittedVolumeUL": "DRB.PdcpSduVolumeUL",
    "DRB.RlcPacketDropRateDl": "dropped_pct",
}
_USED_BESIDE_FREE = {"RRU.PrbAvailDl": "RRU.PrbUsedDl", "RRU.PrbAvailUl": "RRU.PrbUsedUl"}
_ONLY_OF_OCUDU = {"DRB.RlcSduTransmittedVolumeDL", "UECNTX.ConnEstabAtt", "DRB.PdcpReordDelayUl"}
_MOST_UNKNOWN = 200  # Of one association's names, in one table.
_UNKNOWN = MeasurementType("", Window.INSTANT, "The node's latest value, in its own unit.", on_request=True)

# How many of a node's units make one of riclab's, where that is not 1.
Units = Mapping[str, float]
STANDARD_UNITS: Units = {"DRB.RlcSduTransmittedVolumeDL": 1000, "DRB.RlcSduTransmittedVolumeUL": 1000}
OAI_UNITS: Units = {**STANDARD_UNITS, "DRB.PdcpSduVolumeDL": 1000, "DRB.PdcpSduVolumeUL": 1000, _DELAY: 100}
_FLEXRIC_MONITOR_UNITS: Units = {**STANDARD_UNITS, _DELAY: 100}


class Vendor(Enum):
    RICLAB = auto()
    OCUDU = auto()
    OTHER = auto()


class Offered(NamedTuple):
    type: MeasurementType
    kpms: tuple[str, ...]
    """It is their sum."""


class Offer:
    def __init__(self, functions: Iterable[Mapping[str, Any]], *, is_du: bool) -> None:
        self.kpm_function = 0
        self.rc_function = 0
        monitor = kpm.Function("", {})
        actions: Mapping[rc.ActionId, str] = {}
        for function in functions:
            try:
                if function.get("ranFunctionOID") in kpm.OIDS:
                    monitor = kpm.decode_function(function["ranFunctionDefinition"])
                    self.kpm_function = function["ranFunctionID"]
                elif function.get("ranFunctionOID") == rc.OID:
                    actions = rc.decode_function(function["ranFunctionDefinition"])
                    self.rc_function = function["ranFunctionID"]
            except CodecError as error:
                log.warning("RAN function %d is left out: %s", function["ranFunctionID"], error)

        of_node = monitor.styles.get(kpm.NODE, ())
        of_ues = monitor.styles.get(kpm.ALL_MATCHING, ())
        self.is_emulated = monitor.description in (OWN_NODE, OWN_NODE_FOR_FLEXRIC)
        self.reports_one_ue = kpm.ONE_UE in monitor.styles
        self.units = _FLEXRIC_MONITOR_UNITS if monitor.description == OWN_NODE_FOR_FLEXRIC else STANDARD_UNITS
        if monitor.description == OWN_NODE:
            self.vendor = Vendor.RICLAB
            self.measurements = {"ues": _own("ues", of_ues), "cells": _own("cells", of_node)}
            self.measurements["slices"] = _own("slices", of_node)
        else:
            is_ocudu = not _ONLY_OF_OCUDU.isdisjoint([*of_node, *of_ues]) or (is_du and rc.QUOTA in actions)
            self.vendor = Vendor.OCUDU if is_ocudu and not self.is_emulated else Vendor.OTHER
            self.measurements = {"ues": _standard("ues", of_ues), "cells": _standard("cells", of_node), "slices": {}}
        self.controls = self._controls(actions)
        """The action of RC for each of riclab's controls."""

    def _controls(self, actions: Mapping[rc.ActionId, str]) -> dict[str, rc.ActionId]:
        controls = {}
        if self.vendor is Vendor.RICLAB:
            controls = {
                name: action for action, name in actions.items() if action[0] == rc.OWN_STYLE and name in CONTROLS
            }
            if rc.QUOTA in actions and self.measurements["slices"]:
                controls["PrbQuota"] = rc.QUOTA
        elif self.vendor is Vendor.OCUDU and rc.QUOTA in actions:
            controls["UePrbCap"] = rc.QUOTA  # It is named a slice's quota, and caps one UE.
        # A handover needs the AMF's id for the UE. OCUDU's CU offers one, but reports no UE to take that id from.
        if rc.HANDOVER in actions and self.measurements["ues"]:
            controls["Handover"] = rc.HANDOVER
        return controls


def _own(table: str, names: Sequence[str]) -> dict[str, Offered]:
    return {
        name: Offered(measurement, (own_name(table, name),))
        for name, measurement in MEASUREMENTS[table].items()
        if own_name(table, name) in names
    }


def _standard(table: str, names: Sequence[str]) -> dict[str, Offered]:
    offered = {}
    unknown: dict[str, Offered] = {}
    for kpm_name in names:
        name = _RENAMED.get(kpm_name, kpm_name)
        if "Dist" in name or "." not in kpm_name or name.startswith("neighbour_"):
            continue  # A distribution needs labels for its bins. A plain name could pass for one of riclab's own.
        if name in _USED_BESIDE_FREE:
            # Nodes report the free PRBs, and riclab the carrier's. For a UE, OCUDU only repeats the cell's.
            if table == "cells" and _USED_BESIDE_FREE[name] in names:
                offered[name] = Offered(ordinary(table, name), (name, _USED_BESIDE_FREE[name]))
        elif name in MEASUREMENTS[table] or name in UNEMULATED:
            offered.setdefault(name, Offered(ordinary(table, name), (kpm_name,)))
        elif len(unknown) < _MOST_UNKNOWN:
            unknown[name] = Offered(_UNKNOWN, (name,))  # Only an xApp that names it makes the gateway ask for it.
    return offered | unknown


def ordinary(table: str, name: str) -> MeasurementType:
    return replace(MEASUREMENTS[table].get(name) or UNEMULATED[name], on_request=False)
