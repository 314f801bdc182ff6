"""What real gNBs offer through the gateway, so that the emulator can offer just that."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from e2sim.agent.face import MeasurementType, Window
from e2sim.agent.measurements import MEASUREMENTS, Measurement


def _counter(what: str) -> MeasurementType:
    """OCUDU never resets some of them, so they cannot be added up."""
    return MeasurementType("", Window.INSTANT, f"{what}, as the node last counted them.")


UNEMULATED = {
    "DRB.AirIfDelayUl": MeasurementType("0.1 ms", Window.PERIOD, "The uplink's delay on the air."),
    "DRB.RlcDelayUl": MeasurementType("0.1 ms", Window.PERIOD, "The uplink's delay in RLC."),
    "DRB.PdcpReordDelayUl": MeasurementType("0.1 ms", Window.PERIOD, "The uplink's wait for reordering in PDCP."),
    "DRB.PacketSuccessRateUlgNBUu": MeasurementType("%", Window.PERIOD, "The uplink packets that arrived."),
    "RACH.PreambleDedCell": _counter("Random-access preambles"),
    "RRC.ConnMax": MeasurementType("UEs", Window.INSTANT, "The most UEs that were connected at once."),
    "RRC.ConnEstabAtt": _counter("Attempts to set up an RRC connection"),
    "RRC.ConnEstabSucc": _counter("RRC connections set up"),
    "RRC.ConnEstabFailCause.NetworkReject": _counter("RRC connections rejected"),
    "RRC.ReEstabAtt": _counter("Attempts to re-establish an RRC connection"),
    "RRC.ReEstabSuccWithUeContext": _counter("RRC connections re-established"),
    "UECNTX.ConnEstabAtt": _counter("Attempts to connect a UE to the core"),
    "UECNTX.ConnEstabSucc": _counter("UEs connected to the core"),
}
"""Measurements of real nodes that the emulator has no model for. Under a profile they are there, and NaN."""


@dataclass(frozen=True)
class Profile:
    tables: Mapping[str, Sequence[str]]
    controls: Sequence[str]

    def measurements(self) -> dict[str, dict[str, Measurement]]:
        return {table: {name: _ordinary(table, name) for name in names} for table, names in self.tables.items()}


def _ordinary(table: str, name: str) -> Measurement:
    if name in MEASUREMENTS[table]:
        return replace(MEASUREMENTS[table][name], on_request=False)
    real = UNEMULATED[name]
    return Measurement(
        real.unit,
        real.window,
        f"{real.description} NaN in the emulator.",
        read=lambda o: np.full(len(o.ues if table == "ues" else o.cells), np.nan),
    )


_OF_BOTH = [
    "age_ms",
    "DRB.PdcpSduVolumeDL",
    "DRB.PdcpSduVolumeUL",
    "DRB.RlcSduDelayDl",
    "DRB.UEThpDl",
    "DRB.UEThpUl",
    "RRU.PrbTotDl",
    "RRU.PrbTotUl",
]
_OF_OCUDU = [*_OF_BOTH, "RRU.PrbUsedDl", "RRU.PrbUsedUl", "dropped_pct"]

PROFILES = {
    "ocudu": Profile(
        tables={
            "ues": ["serving_cell", *_OF_OCUDU, "DRB.AirIfDelayUl", "DRB.RlcDelayUl"],
            "cells": ["node", *_OF_OCUDU, "RRU.PrbAvailDl", "RRU.PrbAvailUl", "RRC.ConnMean", *UNEMULATED],
        },
        controls=["UePrbCap"],
    ),
    "oai": Profile(tables={"ues": ["serving_cell", *_OF_BOTH], "cells": ["node", "age_ms"]}, controls=[]),
}
