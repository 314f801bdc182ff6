"""E2SM-RC: handovers, PRB quotas, and copies of RRC messages."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from riclab.e2ap.codec import modules
from riclab.e2ap.codec.errors import CodecError
from riclab.e2ap.codec.identities import (
    UeId,
    decode_ue,
    encode_plmn,
    encode_ue,
    nr_cgi,
    slice_id,
    sst_and_sd,
)

OID = "1.3.6.1.4.1.53148.1.1.2.3"

ActionId = tuple[int, int]  # A style of control, and an action in it.
QUOTA: ActionId = (2, 6)
HANDOVER: ActionId = (3, 1)
OWN_STYLE = 200  # For riclab's controls that RC has no action for.

MESSAGE_COPY = 1
RRC_MESSAGE = 3
UE_ID = 4

# A parameter's value is a number or bytes, a structure of parameters by id, or a list of structures.
Parameters = dict[int, Any]

_STYLE_NAMES = {2: "Radio Resource Allocation Control", 3: "Connected Mode Mobility Control", OWN_STYLE: "riclab"}

# The parameters of a handover, of a quota and of an outcome.
_NR_CGI = 4

_GROUPS = 1
_GROUP = 2
_POLICY = 3
_MEMBERS = 5
_MEMBER = 6
_PLMN = 7
_SNSSAI = 8
_SST = 9
_SD = 10
_MINIMUM = 11
_MAXIMUM = 12
_DEDICATED = 13
_QUOTA_CELL = 200  # riclab's own. Without it, a quota is for all the node's cells.

_CAUSE = 1
_DETAIL = 2

_MOST_OUTCOMES = 127  # An outcome has 255 parameters at most.
_MEASUREMENT_REPORT_IDS = (0, 1)  # It is the first message of UL-DCCH, and FlexRIC counts from 1.


class ControlAction(NamedTuple):
    name: str
    parameters: Mapping[int, str]


STANDARD_ACTIONS = {
    QUOTA: ControlAction(
        "Slice-level PRB quota",
        {
            _GROUPS: "RRM Policy Ratio List",
            _GROUP: "RRM Policy Ratio Group",
            _POLICY: "RRM Policy",
            _MEMBERS: "RRM Policy Member List",
            _MEMBER: "RRM Policy Member",
            _PLMN: "PLMN Identity",
            _SNSSAI: "S-NSSAI",
            _SST: "SST",
            _SD: "SD",
            _MINIMUM: "Min PRB Policy Ratio",
            _MAXIMUM: "Max PRB Policy Ratio",
            _DEDICATED: "Dedicated PRB Policy Ratio",
            _QUOTA_CELL: "NR CGI",
        },
    ),
    HANDOVER: ControlAction(
        "Handover Control", {1: "Target Primary Cell ID", 2: "CHOICE Target Cell", 3: "NR Cell", _NR_CGI: "NR CGI"}
    ),
}


def encode_function(actions: Mapping[ActionId, ControlAction], *, copies_messages: bool, first_format: int) -> bytes:
    """The standard numbers its formats from 1, and FlexRIC from 0."""
    definition: dict[str, Any] = {"name": {"short": "ORAN-E2SM-RC", "oid": OID, "description": "RAN Control"}}
    formats = {"headerFormat": first_format, "messageFormat": first_format}
    if copies_messages:
        definition["triggers"] = {"styles": [{"style": 1, "name": "Message Event", "format": first_format}]}
        report = {"style": MESSAGE_COPY, "name": "Message Copy", "trigger": first_format, "actionFormat": first_format}
        parameters = _declared({RRC_MESSAGE: "RRC Message", UE_ID: "UE ID"})
        definition["reports"] = {"styles": [report | formats | {"parameters": parameters}]}
    styles = [
        {
            "style": style,
            "name": _STYLE_NAMES[style],
            "actions": [
                {"id": number, "name": action.name, "parameters": _declared(action.parameters)}
                for (its_style, number), action in actions.items()
                if its_style == style
            ],
            **formats,
            "outcomeFormat": first_format,
            "outcomes": _declared({_CAUSE: "Cause", _DETAIL: "Detail"}),
        }
        for style in sorted({style for style, _ in actions})
    ]
    if styles:
        definition["controls"] = {"styles": styles}
    return modules.encode("RcFunction", definition)


def _declared(parameters: Mapping[int, str]) -> list[dict[str, Any]]:
    return [{"id": number, "name": name} for number, name in parameters.items()]


def decode_function(data: bytes) -> dict[ActionId, str]:
    """The name of each action of control."""
    styles = modules.decode("RcFunction", data).get("controls", {}).get("styles", ())
    return {(style["style"], action["id"]): action["name"] for style in styles for action in style.get("actions", ())}


class RcControl(NamedTuple):
    ue: UeId
    action: ActionId
    parameters: Parameters


def encode_control(control: RcControl) -> tuple[bytes, bytes]:
    """Its header and its message."""
    style, action = control.action
    header = {"ue": encode_ue(control.ue), "style": style, "action": action}
    return (
        modules.encode("ControlHeader", {"format": ("one", header)}),
        modules.encode("ControlMessage", {"format": ("one", _encode_structure(control.parameters))}),
    )


def decode_control(header: bytes, message: bytes) -> RcControl:
    fields = _first_format("ControlHeader", header)
    parameters = _decode_structure(_first_format("ControlMessage", message))
    return RcControl(decode_ue(fields["ue"]), (fields["style"], fields["action"]), parameters)


def _first_format(type_name: str, data: bytes) -> Any:
    _, fields = modules.decode(type_name, data)["format"]
    if fields is None:
        raise CodecError(f"the {type_name} is not of format 1")
    return fields


def _encode_structure(parameters: Parameters) -> dict[str, Any]:
    return {"parameters": [{"id": number, "content": _encode_content(value)} for number, value in parameters.items()]}


def _encode_content(value: Any) -> tuple[str, Any]:
    if isinstance(value, dict):
        return "structure", {"structure": _encode_structure(value)}
    if isinstance(value, list):
        return "list", {"list": {"items": [_encode_structure(item) for item in value]}}
    kinds = {bool: "boolean", int: "integer", float: "real", bytes: "octets"}
    return "element", {"value": (kinds[type(value)], value)}


def _decode_structure(structure: dict[str, Any]) -> Parameters:
    return {each["id"]: _decode_content(*each["content"]) for each in structure.get("parameters", ())}


def _decode_content(kind: str | None, fields: Any) -> Any:
    if kind == "structure":
        return _decode_structure(fields["structure"])
    if kind == "list":
        return [_decode_structure(item) for item in fields["list"]["items"]]
    scalar, value = (fields or {}).get("value", (None, None))
    return value[0] if scalar == "bits" else value


def _find(value: Any, wanted: int) -> Iterator[Any]:
    """At any depth, since xApps differ in which levels they leave out."""
    if isinstance(value, list):
        for item in value:
            yield from _find(item, wanted)
    elif isinstance(value, dict):
        for number, inner in value.items():
            if number == wanted:
                yield inner
            else:
                yield from _find(inner, wanted)


def _encode_cgi(plmn: str, nci: int) -> bytes:
    return modules.encode("NrCgi", nr_cgi(plmn, nci))


def _decode_cgi(value: Any) -> int:
    if not isinstance(value, bytes) or len(value) not in (8, 9):
        raise CodecError("an NR CGI has 9 bytes, or 8 without its preamble")
    return int.from_bytes(value[-5:]) >> 4


def handover_parameters(plmn: str, target: int, *, with_preamble: bool) -> Parameters:
    """OAI takes the cell's id without the first byte of its encoding."""
    cgi = _encode_cgi(plmn, target)
    return {1: {2: {3: {_NR_CGI: cgi if with_preamble else cgi[1:]}}}}


def handover_target(parameters: Parameters) -> int:
    return _decode_cgi(next(_find(parameters, _NR_CGI), None))


class Quota(NamedTuple):
    slice: int
    min_pct: float
    max_pct: float


def quota_parameters(plmn: str, quotas: Sequence[Quota], cell: int | None = None) -> Parameters:
    groups = []
    for quota in quotas:
        sst, sd = sst_and_sd(quota.slice)
        member = {_PLMN: encode_plmn(plmn), _SNSSAI: {_SST: sst, _SD: sd or b"\xff\xff\xff"}}
        ratios = {_MINIMUM: quota.min_pct, _MAXIMUM: quota.max_pct, _DEDICATED: 0}  # OCUDU needs all three.
        groups.append({_GROUP: {_POLICY: {_MEMBERS: [{_MEMBER: member}]}, **ratios}})
    return {_GROUPS: groups} if cell is None else {_GROUPS: groups, _QUOTA_CELL: _encode_cgi(plmn, cell)}


def quotas(parameters: Parameters) -> list[Quota]:
    groups = parameters.get(_GROUPS)
    found = []
    for group in groups if isinstance(groups, list) else [groups]:
        min_pct = number(next(_find(group, _MINIMUM), 0))
        max_pct = number(next(_find(group, _MAXIMUM), 100))
        for snssai in _find(group, _SNSSAI):
            sst = _octets(next(_find(snssai, _SST), None), 1)
            sd = _octets(next(_find(snssai, _SD), 0), 3)
            found.append(Quota(slice_id(sst, sd), min_pct, max_pct))
    if not found:
        raise CodecError("the quota names no slice")
    return found


def quota_cell(parameters: Parameters) -> int | None:
    return _decode_cgi(parameters[_QUOTA_CELL]) if _QUOTA_CELL in parameters else None


def number(value: Any) -> float:
    if not isinstance(value, int | float) or abs(value) >= 2**63:
        raise CodecError("a parameter that should be a number is missing, or is none")
    return value


def _octets(value: Any, size: int) -> bytes:
    if isinstance(value, int) and 0 <= value < 256**size:
        return value.to_bytes(size)
    if not isinstance(value, bytes) or len(value) > size:
        raise CodecError("an SST has one byte, and an SD three")
    return value


def encode_outcomes(outcomes: Sequence[tuple[str, str]]) -> bytes:
    """riclab's cause, and its detail, for each row of a control."""
    parameters = []
    for cause, detail in outcomes[:_MOST_OUTCOMES]:
        parameters.append({"id": _CAUSE, "value": ("text", printable(cause))})
        parameters.append({"id": _DETAIL, "value": ("octets", detail.encode())})
    return modules.encode("ControlOutcome", {"format": ("one", {"parameters": parameters})})


def decode_outcomes(data: bytes) -> list[tuple[str, str]]:
    values = [each["value"][1] for each in _first_format("ControlOutcome", data)["parameters"]]
    pairs = list(zip(values[::2], values[1::2], strict=False))
    if not all(isinstance(cause, str) and isinstance(detail, bytes) for cause, detail in pairs):
        raise CodecError("the outcome is not one of riclab's")
    return [(cause.replace("-", "_"), detail.decode(errors="replace")) for cause, detail in pairs]


def printable(name: str) -> str:
    """A PrintableString has no underscore."""
    return name.replace("_", "-")


class ReportTrigger(NamedTuple):
    condition: int
    """The RIC's number for it, which each indication repeats."""
    ues: tuple[UeId, ...]
    """An empty one stands for all."""


def decode_report_subscription(trigger: bytes, action: bytes) -> ReportTrigger:
    """Of copies of UEs' measurement reports. Other messages that it asks for are never sent."""
    definition = modules.decode("RcAction", action)
    kind, fields = definition["format"]
    if definition["style"] != MESSAGE_COPY or kind != "report" or {"id": RRC_MESSAGE} not in fields["parameters"]:
        raise CodecError("of RC's reports, there is only style 1 with parameter 3: copies of RRC messages")
    messages = _first_format("RcTrigger", trigger)
    for event in messages["events"]:
        kind, fields = event["message"]
        is_uplink = kind == "rrc" and fields["message"]["channel"] == ("nr", "ulDcch")
        if is_uplink and fields["message"]["id"] in _MEASUREMENT_REPORT_IDS:
            chosen = event.get("ues") or messages.get("ues") or {"ues": []}
            return ReportTrigger(event["condition"], tuple(_chosen_ue(*each["by"]) for each in chosen["ues"]))
    raise CodecError("of RRC's messages, only UL-DCCH's MeasurementReport is copied")


def _chosen_ue(kind: str | None, fields: Any) -> UeId:
    if kind != "individual" or "tests" in fields:
        raise CodecError("UEs can be chosen only by their ids")
    return decode_ue(fields["ue"])


def encode_report_header(condition: int) -> bytes:
    return modules.encode("RcHeader", {"format": ("report", {"condition": condition})})


def encode_message_copy(rrc_message: bytes, ue: UeId) -> bytes:
    parameters = {RRC_MESSAGE: rrc_message, UE_ID: modules.encode("UeId", encode_ue(ue))}
    return modules.encode("RcMessage", {"format": ("report", _encode_structure(parameters))})
