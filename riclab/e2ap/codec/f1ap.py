"""The F1 setup (TS 38.473) that a node's E2 setup embeds. It is the only place where a node names its cells."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from pycrate_asn1dir import F1AP

from riclab.e2ap.codec.errors import decoding
from riclab.e2ap.codec.identities import decode_plmn, encode_plmn, slice_id, sst_and_sd

_PDU = F1AP.F1AP_PDU_Descriptions.F1AP_PDU
_SETUP = 1
_SLICE_SUPPORT = 131
_BANDWIDTHS = [int(name.removeprefix("nrb")) for name in F1AP.F1AP_IEs.NRNRB._root]
_RRC_VERSION = ("RRC-Version", {"latest-RRC-Version": (1, 3)})


class ServedCell(NamedTuple):
    plmn: str
    nci: int
    slices: tuple[int, ...] = ()


class Radio(NamedTuple):
    pci: int
    frequency_ghz: float
    prbs: float


def encode_setup(du: int, cells: Sequence[tuple[ServedCell, Radio]]) -> tuple[bytes, bytes]:
    """The request and its response."""
    served = [_ie(43, ("GNB-DU-Served-Cells-Item", {"served-Cell-Information": _cell(*cell)})) for cell in cells]
    transaction = _ie(78, ("TransactionID", 0))
    request = [
        transaction,
        _ie(42, ("GNB-DU-ID", du)),
        _ie(44, ("GNB-DU-Served-Cells-List", served)),
        _ie(171, _RRC_VERSION),
    ]
    return (
        _encode("initiatingMessage", "F1SetupRequest", request),
        _encode("successfulOutcome", "F1SetupResponse", [transaction, _ie(170, _RRC_VERSION)]),
    )


def _ie(number: int, value: tuple[str, Any]) -> dict[str, Any]:
    return {"id": number, "criticality": "reject", "value": value}


def _encode(kind: str, name: str, ies: list[dict[str, Any]]) -> bytes:
    _PDU.set_val((kind, {"procedureCode": _SETUP, "criticality": "reject", "value": (name, {"protocolIEs": ies})}))
    return bytes(_PDU.to_aper())


def _cell(cell: ServedCell, radio: Radio) -> dict[str, Any]:
    plmn = encode_plmn(cell.plmn)
    served_plmn: dict[str, Any] = {"pLMN-Identity": plmn}
    if cell.slices:
        supported = ("SliceSupportList", [{"sNSSAI": _snssai(each)} for each in cell.slices])
        served_plmn["iE-Extensions"] = [{"id": _SLICE_SUPPORT, "criticality": "ignore", "extensionValue": supported}]
    # The emulator has no bands and no timing of SSBs, and F1AP has only certain bandwidths.
    prbs = min(_BANDWIDTHS, key=lambda allowed: abs(allowed - radio.prbs))
    band = {"freqBandIndicatorNr": 78, "supportedSULBandList": []}
    mode = {
        "nRFreqInfo": {"nRARFCN": _arfcn(radio.frequency_ghz * 1000), "freqBandListNr": [band]},
        "transmission-Bandwidth": {"nRSCS": "scs30", "nRNRB": f"nrb{prbs}"},
    }
    return {
        "nRCGI": {"pLMN-Identity": plmn, "nRCellIdentity": (cell.nci, 36)},
        "nRPCI": radio.pci,
        "servedPLMNs": [served_plmn],
        "nR-Mode-Info": ("tDD", mode),
        "measurementTimingConfiguration": b"\0",
    }


def _snssai(slice: int) -> dict[str, bytes]:
    sst, sd = sst_and_sd(slice)
    return {"sST": sst} if sd is None else {"sST": sst, "sD": sd}


def _arfcn(frequency_mhz: float) -> int:
    """TS 38.104 table 5.4.2.1-1."""
    if frequency_mhz < 3000:
        return round(frequency_mhz / 0.005)
    if frequency_mhz < 24_250:
        return 600_000 + round((frequency_mhz - 3000) / 0.015)
    return min(2_016_667 + round((frequency_mhz - 24_250.08) / 0.06), 3_279_165)


def served_cells(request: bytes) -> list[ServedCell]:
    with decoding("the F1 setup"):
        _PDU.from_aper(request)
        _, message = _PDU.get_val()[1]["value"]
        ies = dict(ie["value"] for ie in message["protocolIEs"])
        cells = [item["value"][1]["served-Cell-Information"] for item in ies.get("GNB-DU-Served-Cells-List", ())]
        return [
            ServedCell(decode_plmn(cell["nRCGI"]["pLMN-Identity"]), cell["nRCGI"]["nRCellIdentity"][0], _slices(cell))
            for cell in cells
        ]


def _slices(cell: dict[str, Any]) -> tuple[int, ...]:
    extensions = cell["servedPLMNs"][0].get("iE-Extensions", ())
    listed = [
        item["sNSSAI"] for each in extensions if each["id"] == _SLICE_SUPPORT for item in each["extensionValue"][1]
    ]
    return tuple(sorted({slice_id(each["sST"], each.get("sD")) for each in listed}))
