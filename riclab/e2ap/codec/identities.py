"""How networks, cells, slices and UEs are named on the wire."""

from typing import Any, NamedTuple

from riclab.e2ap.codec.errors import CodecError

GNB_UE_KINDS = ("gnb", "du", "cuUp")
_NO_SD = 0xFFFFFF


def encode_plmn(digits: str) -> bytes:
    """From the MCC and then the MNC, such as "00101". The order is TS 38.413's, which for 3 digits is not NAS's."""
    mcc = digits[:3]
    mnc = digits[3:].rjust(3, "f")
    return bytes.fromhex(mcc[1] + mcc[0] + mnc[0] + mcc[2] + mnc[2] + mnc[1])


def decode_plmn(octets: bytes) -> str:
    nibbles = octets.hex()
    return nibbles[1] + nibbles[0] + nibbles[3] + nibbles[2].replace("f", "") + nibbles[5] + nibbles[4]


def bit_string(value: int, bits: int) -> tuple[bytes, int]:
    """As asn1tools takes it."""
    return (value << -bits % 8).to_bytes((bits + 7) // 8), bits


def number_of(bit_string: tuple[bytes, int]) -> int:
    octets, bits = bit_string
    return int.from_bytes(octets) >> -bits % 8


def nr_cgi(plmn: str, nci: int) -> dict[str, Any]:
    return {"plmn": encode_plmn(plmn), "cell": bit_string(nci, 36)}


def slice_id(sst: bytes, sd: bytes | None) -> int:
    """riclab's: the SST, plus 256 times any SD."""
    differentiator = int.from_bytes(sd or b"")
    return int.from_bytes(sst) + (0 if differentiator == _NO_SD else differentiator << 8)


def sst_and_sd(slice: int) -> tuple[bytes, bytes | None]:
    sd, sst = divmod(slice, 256)
    return bytes([sst]), sd.to_bytes(3) if sd else None


class UeId(NamedTuple):
    """A whole gNB or a CU gives the AMF's id with its GUAMI, a DU the F1AP id, and a CU-UP the E1AP id."""

    amf: int | None = None
    guami: bytes = b""
    """The PLMN, and the AMF's region, set and pointer: 6 bytes."""
    f1ap: int | None = None
    e1ap: int | None = None
    ran: int | None = None


def encode_ue(ue: UeId) -> tuple[str, dict[str, Any]]:
    fields: dict[str, Any] = {} if ue.ran is None else {"ran": ue.ran.to_bytes(8)}
    if ue.amf is None:
        return ("cuUp", fields | {"id": ue.e1ap}) if ue.f1ap is None else ("du", fields | {"id": ue.f1ap})
    set_and_pointer = int.from_bytes(ue.guami[4:])
    fields["amf"] = ue.amf
    fields["guami"] = {
        "plmn": ue.guami[:3],
        "region": bit_string(ue.guami[3], 8),
        "set": bit_string(set_and_pointer >> 6, 10),
        "pointer": bit_string(set_and_pointer & 63, 6),
    }
    if ue.f1ap is not None:
        fields["f1"] = [{"id": ue.f1ap}]
    if ue.e1ap is not None:
        fields["e1"] = [{"id": ue.e1ap}]
    return "gnb", fields


def decode_ue(choice: tuple[str, Any]) -> UeId:
    kind, fields = choice
    if kind not in GNB_UE_KINDS:
        raise CodecError("the UE's id is not one of a 5G gNB")
    ran = int.from_bytes(fields["ran"]) if "ran" in fields else None
    if kind == "du":
        return UeId(f1ap=fields["id"], ran=ran)
    if kind == "cuUp":
        return UeId(e1ap=fields["id"], ran=ran)
    guami = fields["guami"]
    amf = number_of(guami["region"]) << 16 | number_of(guami["set"]) << 6 | number_of(guami["pointer"])
    return UeId(
        amf=fields["amf"],
        guami=guami["plmn"] + amf.to_bytes(3),
        f1ap=fields["f1"][0]["id"] if "f1" in fields else None,
        e1ap=fields["e1"][0]["id"] if "e1" in fields else None,
        ran=ran,
    )
