"""A1 policies as the SMO and the Testbed both check them, and their status."""

import json
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from e2proto.errors import InputError
from e2proto.v1 import bus_pb2 as bus

MAX_POLICY_BYTES = 256 * 1024
MAX_ID_LENGTH = 200
REASONS = ("SCOPE_NOT_APPLICABLE", "STATEMENT_NOT_APPLICABLE", "OTHER_REASON")

STATUS_SCHEMA = {
    "$schema": "http://json-schema.org/draft-07/schema#",
    "type": "object",
    "required": ["enforceStatus"],
    "additionalProperties": False,
    "properties": {"enforceStatus": {"enum": ["ENFORCED", "NOT_ENFORCED"]}, "enforceReason": {"enum": list(REASONS)}},
}


def checked_policy(policy_type: str, schema: str, policy_id: str, body: Any) -> bus.Policy:
    """Raises an InputError that says where the body breaks the schema."""
    if not 0 < len(policy_id) <= MAX_ID_LENGTH or not policy_id.isprintable() or "/" in policy_id:
        raise InputError(f"a policy's id must be 1 to {MAX_ID_LENGTH} printable characters, with no slash")
    if not isinstance(body, dict):
        raise InputError("a policy must be a JSON object")
    try:
        text = json.dumps(body, allow_nan=False, sort_keys=True)
    except (TypeError, ValueError, RecursionError) as error:
        raise InputError(f"the policy is not JSON: {error}") from None
    if len(text) > MAX_POLICY_BYTES:
        raise InputError(f"the policy is over the limit of {MAX_POLICY_BYTES:,} bytes")
    if violation := schema_violation(policy_type, schema, body):
        raise InputError(f"the policy is not a valid {policy_type}: {violation}")
    return bus.Policy(type=policy_type, id=policy_id, json=text)


def schema_violation(owner: str, schema: str, body: Any) -> str | None:
    """Where and how the body breaks a JSON Schema, if it does. Nothing is ever fetched for a `$ref`."""
    import jsonschema
    import referencing.exceptions

    try:
        rules = json.loads(schema)
        validator = jsonschema.validators.validator_for(rules, jsonschema.Draft7Validator)
        validator.check_schema(rules)
        fault = jsonschema.exceptions.best_match(validator(rules, registry=referencing.Registry()).iter_errors(body))
    except (
        ValueError,
        TypeError,
        RecursionError,
        jsonschema.SchemaError,
        referencing.exceptions.Unresolvable,
    ) as error:
        raise InputError(f"the schema of {owner} is broken, or refers outside itself: {error!s:.200}") from None
    return f"at {fault.json_path}, {fault.message:.300}" if fault else None


def declared_types(status: bus.Status) -> dict[str, str]:
    """The schemas that connected xApps declare, by type."""
    kinds = [kind for session in _sessions(status) for kind in session.hello.policy_types]
    return {kind.id: kind.schema for kind in kinds if kind.schema}


def best_reason(reasons: Iterable[str]) -> str:
    """Empty if anyone enforces the policy; otherwise the most telling reason why not."""
    given = set(reasons)
    for reason in ("", *REASONS):
        if reason in given:
            return reason
    return "OTHER_REASON"


def policy_status(status: bus.Status, policy_type: str, policy_id: str) -> dict[str, str]:
    reasons = [
        enforcement.reason
        for session in _sessions(status)
        for enforcement in session.enforcements
        if enforcement.type == policy_type and enforcement.id == policy_id
    ]
    return status_object(best_reason(reasons))


def policy_verdicts(status: bus.Status, policies: Iterable[tuple[str, str]]) -> dict[tuple[str, str], dict[str, str]]:
    """The status of each policy, by type and id, except for those that an xApp has yet to judge."""
    said = defaultdict(list)
    waiting_for_a_network = set()
    for session in _sessions(status):
        for enforcement in session.enforcements:
            said[enforcement.type, enforcement.id].append(enforcement)
        if not session.enforcements and not session.hello.grant.shadow:
            waiting_for_a_network |= {kind.id for kind in session.hello.policy_types}
    verdicts = {}
    for policy_type, policy_id in policies:
        enforcements = said[policy_type, policy_id]
        reason = best_reason(one.reason for one in enforcements)
        is_open = policy_type in waiting_for_a_network or any(one.undecided for one in enforcements)
        is_enforced = not reason
        if is_enforced or not is_open:
            verdicts[policy_type, policy_id] = status_object(reason)
    return verdicts


def status_object(reason: str) -> dict[str, str]:
    """A1's status of a policy, from why it is not enforced."""
    if reason:
        return {"enforceStatus": "NOT_ENFORCED", "enforceReason": reason}
    return {"enforceStatus": "ENFORCED"}


def _sessions(status: bus.Status) -> list[bus.SessionStatus]:
    return [session for xapp in status.xapps for session in xapp.sessions]
