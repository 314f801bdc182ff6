"""E2SM-KPM: what a node offers, what a RIC asks for, and the header of a report."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any, NamedTuple

from riclab.e2ap.codec import modules
from riclab.e2ap.codec.errors import CodecError
from riclab.e2ap.codec.identities import UeId, decode_ue, encode_ue, nr_cgi, number_of, slice_id, sst_and_sd

OID = "1.3.6.1.4.1.53148.1.2.2.2"
OIDS = (OID, "1.3.6.1.4.1.53148.1.3.2.2")  # Of v2 and v3. OCUDU speaks v3 under the first.

NODE = 1
ONE_UE = 2
EACH_MATCHING = 3
ALL_MATCHING = 4
LISTED_UES = 5
_STYLES = {  # The name and the message's format of each.
    NODE: ("E2 Node Measurement", 1),
    ONE_UE: ("E2 Node Measurement for a single UE", 1),
    EACH_MATCHING: ("Condition-based, UE-level E2 Node Measurement", 2),
    ALL_MATCHING: ("Common Condition-based, UE-level Measurement", 3),
    LISTED_UES: ("E2 Node Measurement for multiple UEs", 3),
}
_NTP_TO_UNIX_S = 2_208_988_800


class Function(NamedTuple):
    description: str
    styles: Mapping[int, Sequence[str]]
    """The measurements of each style of report."""


def encode_function(function: Function) -> bytes:
    reports = [
        {
            "style": style,
            "name": _STYLES[style][0],
            "actionFormat": style,
            "measurements": [{"name": name} for name in names],
            "headerFormat": 1,
            "messageFormat": _STYLES[style][1],
        }
        for style, names in function.styles.items()
        if names
    ]
    definition = {
        "name": {"short": "ORAN-E2SM-KPM", "oid": OID, "description": function.description},
        "triggers": [{"style": 1, "name": "Periodic Report", "format": 1}],
    }
    return modules.encode("KpmFunction", definition | ({"reports": reports} if reports else {}))


def decode_function(data: bytes) -> Function:
    definition = modules.decode("KpmFunction", data)
    styles = {each["style"]: [m["name"] for m in each["measurements"]] for each in definition.get("reports", ())}
    return Function(definition["name"]["description"], styles)


def encode_trigger(period_ms: int) -> bytes:
    return modules.encode("KpmTrigger", {"format": ("periodic", {"period": period_ms})})


def decode_trigger(data: bytes) -> int:
    kind, trigger = modules.decode("KpmTrigger", data)["format"]
    if kind != "periodic":
        raise CodecError("the trigger is not periodic")
    return int(trigger["period"])


class LabelledMeasurement(NamedTuple):
    """A measurement under one label: one value of each record."""

    name: str
    slice: int | None = None
    bin: int | None = None
    """Counted from 1."""
    has_other_label: bool = False


def encode_columns(columns: Sequence[LabelledMeasurement]) -> list[dict[str, Any]]:
    return [
        {"measured": ("name", name), "labels": [{"label": _encode_label(column)} for column in labelled]}
        for name, labelled in groupby(columns, lambda column: column.name)
    ]


def _encode_label(column: LabelledMeasurement) -> dict[str, Any]:
    if column.slice is not None:
        sst, sd = sst_and_sd(column.slice)
        return {"slice": {"sst": sst} if sd is None else {"sst": sst, "sd": sd}}
    return {"none": "true"} if column.bin is None else {"binX": column.bin}


def decode_columns(listed: list[dict[str, Any]]) -> tuple[LabelledMeasurement, ...]:
    return tuple(_decode_column(each["measured"], item["label"]) for each in listed for item in each["labels"])


def _decode_column(measured: tuple[str, Any], label: dict[str, Any]) -> LabelledMeasurement:
    snssai = label.get("slice")
    return LabelledMeasurement(
        name=str(measured[1]),
        slice=slice_id(snssai["sst"], snssai.get("sd")) if snssai else None,
        bin=label.get("binX"),
        has_other_label=not label.keys() <= {"none", "plmn", "slice", "binX"},
    )


class Condition(NamedTuple):
    """A test of a UE. It is joined to the next by "and", unless it says otherwise."""

    subject: str
    """As `Test` in kpm.asn names it, such as `slice` or `rsrp`."""
    relation: str | None
    value: Any
    or_next: bool = False


def in_slice(slice: int) -> Condition:
    sst, sd = sst_and_sd(slice)
    return Condition("slice", "equal", sst + (sd or b""))


def encode_test(condition: Condition) -> dict[str, Any]:
    test: dict[str, Any] = {"subject": (condition.subject, "true")}
    if condition.relation:
        test["relation"] = condition.relation
    if condition.value is not None:
        kinds = {bytes: "octets", int: "integer", float: "real"}
        test["value"] = (kinds[type(condition.value)], condition.value)
    return test


def _decode_test(test: dict[str, Any], *, or_next: bool) -> Condition:
    _, value = test.get("value", (None, None))
    return Condition(test["subject"][0], test.get("relation"), value, or_next)


@dataclass(frozen=True)
class Action:
    style: int
    columns: tuple[LabelledMeasurement, ...]
    granularity_ms: int
    cell: tuple[str, int] | None = None
    """Its PLMN and its NCI. Decoding leaves the PLMN empty."""
    ues: tuple[UeId, ...] = ()
    conditions: tuple[tuple[Condition, ...], ...] = ()
    """In style 4 there is one tuple, and in style 3 one for each column."""


def encode_action(action: Action) -> bytes:
    """Of style 1, 2 or 4."""
    wanted: dict[str, Any] = {"columns": encode_columns(action.columns), "granularity": action.granularity_ms}
    if action.cell:
        wanted["cell"] = ("nr", nr_cgi(*action.cell))
    if action.style == NODE:
        chosen = ("node", wanted)
    elif action.style == ONE_UE:
        chosen = ("oneUe", {"ue": encode_ue(action.ues[0]), "wanted": wanted})
    else:
        tests = [
            {"test": encode_test(condition)} | ({"orNext": "true"} if condition.or_next else {})
            for condition in action.conditions[0]
        ]
        chosen = ("allMatching", {"tests": tests, "wanted": wanted})
    return modules.encode("KpmAction", {"style": action.style, "format": chosen})


def decode_action(data: bytes) -> Action:
    kind, fields = modules.decode("KpmAction", data)["format"]
    match kind:
        case "node":
            return _action(NODE, fields)
        case "oneUe":
            return _action(ONE_UE, fields["wanted"], ues=(decode_ue(fields["ue"]),))
        case "listedUes":
            return _action(LISTED_UES, fields["wanted"], ues=tuple(decode_ue(each["ue"]) for each in fields["ues"]))
        case "allMatching":
            tests = tuple(_decode_test(each["test"], or_next="orNext" in each) for each in fields["tests"])
            return _action(ALL_MATCHING, fields["wanted"], conditions=(tests,))
        case "eachMatching":
            columns, conditions = zip(*map(_decode_matching, fields["measurements"]), strict=True)
            return Action(EACH_MATCHING, columns, fields["granularity"], _cell(fields), conditions=conditions)
    raise CodecError("the action has a format that is not known")


def _action(style: int, wanted: dict[str, Any], **more: Any) -> Action:
    return Action(style, decode_columns(wanted["columns"]), wanted["granularity"], _cell(wanted), **more)


def _cell(fields: dict[str, Any]) -> tuple[str, int] | None:
    if "cell" not in fields:
        return None
    kind, cgi = fields["cell"]
    if kind != "nr":
        raise CodecError("the cell is not an NR cell")
    return "", number_of(cgi["cell"])


def _decode_matching(measurement: dict[str, Any]) -> tuple[LabelledMeasurement, tuple[Condition, ...]]:
    label = {}
    conditions = []
    for match in measurement["matches"]:
        kind, value = match["by"]
        if kind == "test":
            conditions.append(_decode_test(value, or_next="orNext" in match))
        elif kind == "label":
            label = value
    return _decode_column(measurement["measured"], label), tuple(conditions)


def ntp_stamp(unix_us: int) -> bytes:
    seconds, rest_us = divmod(unix_us, 1_000_000)
    return ((seconds + _NTP_TO_UNIX_S) % 2**32).to_bytes(4) + ((rest_us << 32) // 1_000_000).to_bytes(4)


def flexric_stamp(unix_us: int) -> bytes:
    """The low word comes first. Built for v2, FlexRIC reads that word alone, which is just what it expects."""
    high, low = divmod(unix_us, 2**32)
    return low.to_bytes(4) + high.to_bytes(4)


def encode_header(stamp: bytes) -> bytes:
    """v3's. It has no optional field, so a decoder for v2 can read it too."""
    return modules.encode("KpmHeaderV3", {"format": ("only", {"start": stamp})})


class Header(NamedTuple):
    stamp: bytes
    """4 bytes in v2, and 8 in v3."""
    vendor: str


def decode_header(data: bytes) -> Header:
    """Nothing says which version it is, but only the right one accounts for every byte."""
    for version in ("KpmHeaderV3", "KpmHeaderV2"):
        try:
            header = modules.decode(version, data)
        except CodecError:
            continue
        kind, fields = header["format"]
        if kind == "only" and _encodes_as(version, header, data):
            return Header(fields["start"], fields.get("vendor", ""))
    raise CodecError("the KPM header is neither v2's nor v3's")


def _encodes_as(version: str, header: dict[str, Any], data: bytes) -> bool:
    try:
        return modules.encode(version, header) == data
    except NotImplementedError:  # A name came out longer than its limit.
        return False
