"""NR RRC's MeasurementReport (TS 38.331), in unaligned PER."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from pycrate_asn1dir import RRCNR

_MESSAGE = RRCNR.NR_RRC_Definitions.UL_DCCH_Message


class CellResult(NamedTuple):
    pci: int
    rsrp_dbm: float
    rsrq_db: float
    sinr_db: float


def encode_measurement_report(serving: CellResult, neighbours: Sequence[CellResult], *, identity: int = 1) -> bytes:
    results: dict[str, Any] = {
        "measId": identity,
        "measResultServingMOList": [{"servCellId": 0, "measResultServingCell": _result(serving)}],
    }
    if neighbours:
        results["measResultNeighCells"] = ("measResultListNR", [_result(cell) for cell in neighbours])
    report = {"criticalExtensions": ("measurementReport", {"measResults": results})}
    _MESSAGE._val = {"message": ("c1", ("measurementReport", report))}  # `set_val` would check it all, and slowly.
    return bytes(_MESSAGE.to_uper())


def _result(cell: CellResult) -> dict[str, Any]:
    """By the tables of TS 38.133 clause 10.1: an index stands for the values from its lower bound to the next one's."""
    indexes = {"rsrp": cell.rsrp_dbm + 157, "rsrq": 2 * cell.rsrq_db + 87, "sinr": 2 * cell.sinr_db + 47}
    quantities = {name: 0 if math.isnan(index) else int(min(max(index, 0), 127)) for name, index in indexes.items()}
    return {"physCellId": cell.pci, "measResult": {"cellResults": {"resultsSSB-Cell": quantities}}}
