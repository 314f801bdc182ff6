"""E2AP v2 and v3, which pycrate knows. A PDU is its message's name and its information elements (IEs) by name."""

from functools import cache
from typing import Any, NamedTuple

from pycrate_asn1dir import E2AP
from pycrate_asn1rt.asnobj import ASN1Obj

from riclab.e2ap.codec import per
from riclab.e2ap.codec.errors import CodecError, decoding

ASN1Obj._SILENT = True  # Otherwise pycrate prints what it thinks of a peer's bytes.

_PDU = E2AP.E2AP_PDU_Descriptions.E2AP_PDU
_KINDS = {
    "InitiatingMessage": "initiatingMessage",
    "SuccessfulOutcome": "successfulOutcome",
    "UnsuccessfulOutcome": "unsuccessfulOutcome",
}
_IE_IDS = {
    name.removeprefix("id_").replace("_", "-"): constant._val
    for name, constant in vars(E2AP.E2AP_Constants).items()
    if name.startswith("id_") and constant._typeref.called[1] == "ProtocolIE-ID"
}
_IE_NAMES = {number: name for name, number in _IE_IDS.items()}
# Mandatory, but nothing is lost without them, and early versions have none.
_DISPENSABLE = ("E2nodeComponentConfigAddition", "E2nodeComponentConfigAdditionAck", "Cause")

RequestId = tuple[int, int]  # The requestor's id, and the instance's.
Cause = tuple[str, str]  # Its group, and its name.


class Pdu(NamedTuple):
    name: str
    """Such as RICsubscriptionRequest. Empty for a procedure that is not known."""
    ies: dict[str, Any]
    """As pycrate has them."""

    @property
    def request(self) -> RequestId:
        request = self.ies["RICrequestID"]
        return request["ricRequestorID"], request["ricInstanceID"]

    @property
    def cause(self) -> str:
        """For people."""
        return " ".join(map(str, self.ies.get("Cause", ["no cause"])))


class Indication(NamedTuple):
    request: RequestId
    function: int
    action: int
    header: bytes
    message: bytes


class _Ie(NamedTuple):
    id: int
    criticality: str
    type_name: str
    is_mandatory: bool


class _Message(NamedTuple):
    kind: str
    procedure: int
    criticality: str
    ies: dict[str, _Ie]
    """In the standard's order, on which FlexRIC relies."""


@cache
def _messages() -> dict[str, _Message]:
    messages = {}
    procedures = E2AP.E2AP_PDU_Descriptions.E2AP_ELEMENTARY_PROCEDURES._val.root
    for procedure in procedures:
        for field in procedure.keys() & _KINDS:
            name = procedure[field]._typeref.called[1]
            table = getattr(E2AP.E2AP_PDU_Contents, name)._cont["protocolIEs"]._cont._cont["id"]._const_tab
            ies = {
                _IE_NAMES[row["id"]]: _Ie(
                    row["id"], row["criticality"], row["Value"]._typeref.called[1], row["presence"] == "mandatory"
                )
                for row in table._val.root
            }
            messages[name] = _Message(_KINDS[field], procedure["procedureCode"], procedure["criticality"], ies)
    return messages


def encode(name: str, **ies: Any) -> bytes:
    """In an IE's name, `_` stands for `-`. One whose value is None is left out."""
    message = _messages()[name]
    given = {key.replace("_", "-"): value for key, value in ies.items() if value is not None}
    fields = [
        {"id": ie.id, "criticality": ie.criticality, "value": (ie.type_name, given.pop(key))}
        for key, ie in message.ies.items()
        if key in given
    ]
    assert not given, given
    value = (name, {"protocolIEs": fields})
    _PDU.set_val(
        (message.kind, {"procedureCode": message.procedure, "criticality": message.criticality, "value": value})
    )
    return bytes(_PDU.to_aper())


def decode(data: bytes) -> Pdu | Indication:
    if data.startswith(b"\x00\x05"):
        return _decode_indication(data)
    with decoding("the E2AP PDU"):
        _PDU.from_aper(data)
        _, outer = _PDU.get_val()
        name, content = outer["value"]
        if name not in _messages():
            return Pdu("", {})
        known = _messages()[name].ies
        ies = {_IE_NAMES[ie["id"]]: ie["value"][1] for ie in content["protocolIEs"] if _is_known(ie)}
    for key, ie in known.items():
        if ie.is_mandatory and key not in ies and key not in _DISPENSABLE:
            raise CodecError(f"{name} lacks its {key}")
    return Pdu(name, ies)


def _is_known(ie: dict[str, Any]) -> bool:
    return not ie["value"][0].startswith("_unk")


def request_ie(request: RequestId) -> dict[str, int]:
    return {"ricRequestorID": request[0], "ricInstanceID": request[1]}


def listed(item_name: str, values: list[Any]) -> list[dict[str, Any]] | None:
    """E2AP wraps each item of a list as an IE of its own. It has no empty lists."""
    criticality = "reject" if item_name.startswith("E2nodeComponent") else "ignore"
    wrapper = {"id": _IE_IDS[item_name], "criticality": criticality}
    return [wrapper | {"value": (item_name, value)} for value in values] or None


def items(wrapped: list[dict[str, Any]] | None) -> list[Any]:
    """Undoes `listed`."""
    return [item["value"][1] for item in wrapped or () if _is_known(item)]


# Indications are nearly all of the traffic, and pycrate would spend longer on the envelope than riclab on the rest.


def encode_indication(indication: Indication, number: int) -> bytes:
    requestor, instance = indication.request
    ies = {
        "RICrequestID": b"\0" + requestor.to_bytes(2) + instance.to_bytes(2),
        "RANfunctionID": indication.function.to_bytes(2),
        "RICactionID": bytes([indication.action]),
        "RICindicationSN": (number % 65_536).to_bytes(2),
        "RICindicationType": b"\0",  # A report.
        "RICindicationHeader": per.with_length(indication.header),
        "RICindicationMessage": per.with_length(indication.message),
    }
    fields = [_IE_IDS[name].to_bytes(2) + b"\0" + per.with_length(value) for name, value in ies.items()]
    return b"\x00\x05\x40" + per.with_length(b"".join([b"\0", len(ies).to_bytes(2), *fields]))


def _decode_indication(data: bytes) -> Indication:
    with decoding("the indication"):
        outer = per.Reader(data)
        outer.octets(3)
        reader = per.Reader(outer.content())
        ies = {}
        for _ in range(int.from_bytes(reader.octets(3)[1:])):
            name = _IE_NAMES.get(int.from_bytes(reader.octets(3)[:2]))
            ies[name] = reader.content()
        request = ies["RICrequestID"]
        return Indication(
            request=(int.from_bytes(request[1:3]), int.from_bytes(request[3:5])),
            function=int.from_bytes(ies["RANfunctionID"]),
            action=ies["RICactionID"][0],
            header=per.Reader(ies["RICindicationHeader"]).content(),
            message=per.Reader(ies["RICindicationMessage"]).content(),
        )
