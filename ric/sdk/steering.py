"""The type of O-RAN's traffic-steering policy, with its schema."""

from collections.abc import Mapping
from typing import Any

from e2proto import TRAFFIC_STEERING as TYPE_ID
from ric.sdk.policies import PolicyType


def _record(required: Mapping[str, Any], **optional: Any) -> dict[str, Any]:
    return {
        "type": "object",
        "properties": {**required, **optional},
        "required": list(required),
        "additionalProperties": False,
    }


def _whole(lowest: int, highest: int) -> dict[str, Any]:
    return {"type": "integer", "minimum": lowest, "maximum": highest}


def _text(pattern: str) -> dict[str, Any]:
    return {"type": "string", "pattern": f"^{pattern}$"}


def _one_of(**options: Any) -> dict[str, Any]:
    return _record({}, **options) | {"minProperties": 1, "maxProperties": 1}


_PLMN = _record({"mcc": _text("[0-9]{3}"), "mnc": _text("[0-9]{2,3}")})
_CELL = _record({"plmnId": _PLMN, "cId": _one_of(ncI=_whole(0, 2**36 - 1), ecI=_whole(0, 2**28 - 1))})
_SCOPE = _record(
    {},
    ueId=_text("[0-9A-Fa-f]{16}"),
    sliceId=_record({"sst": _whole(0, 255), "plmnId": _PLMN}, sd=_text("[0-9A-Fa-f]{6}")),
    qosId=_one_of(**{"5qI": _whole(1, 256), "qcI": _whole(1, 256)}),
    cellId=_CELL,
) | {"anyOf": [{"required": ["ueId"]}, {"required": ["sliceId"]}]}
_RESOURCE = _record(
    {"cellIdList": {"type": "array", "items": _CELL}, "preference": {"enum": ["SHALL", "PREFER", "AVOID", "FORBID"]}},
    primary={"type": "boolean"},
)
_POLICY = _record({"scope": _SCOPE, "tspResources": {"type": "array", "minItems": 1, "items": _RESOURCE}})

TRAFFIC_STEERING = PolicyType(TYPE_ID, {"$schema": "http://json-schema.org/draft-07/schema#", **_POLICY})
