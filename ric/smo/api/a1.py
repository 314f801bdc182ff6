"""A1-P, version 2: O-RAN's interface for policies."""

import json
from typing import Annotated, Any
from urllib.parse import quote

from fastapi import APIRouter, Depends, Header, HTTPException, Query, Response
from pydantic import AnyHttpUrl

from e2proto.errors import unknown
from e2proto.policies import STATUS_SCHEMA, checked_policy, policy_status
from ric.smo.api.context import By, TheSmo
from ric.smo.records import StoredPolicy

PREFIX = "/A1-P/v2"
MAX_POLICIES = 10_000
MAX_POLICIES_BYTES = 8 * 2**20

router = APIRouter(prefix=f"{PREFIX}/policytypes", tags=["A1-P"])


def _type(type_id: str, smo: TheSmo) -> str:
    if type_id not in smo.desired.policy_types.now:
        raise HTTPException(404, unknown("policy type", type_id, smo.desired.policy_types.now))
    return type_id


Type = Annotated[str, Depends(_type)]


def _policy(type_id: Type, policy_id: str, smo: TheSmo) -> StoredPolicy:
    if (policy := smo.desired.policies.now.get(f"{type_id}/{policy_id}")) is None:
        raise HTTPException(404, unknown("policy", policy_id, list_policies(type_id, smo)))
    return policy


ThePolicy = Annotated[StoredPolicy, Depends(_policy)]


@router.get("")
def list_policy_types(smo: TheSmo) -> list[str]:
    """Every type that an xApp has declared."""
    return list(smo.desired.policy_types.now)


@router.get("/{type_id}")
def get_policy_type(type_id: Type, smo: TheSmo) -> dict[str, Any]:
    return {"policySchema": json.loads(smo.desired.policy_types.now[type_id].text), "statusSchema": STATUS_SCHEMA}


@router.get("/{type_id}/policies")
def list_policies(type_id: Type, smo: TheSmo) -> list[str]:
    return [key.removeprefix(f"{type_id}/") for key in smo.desired.policies.now if key.startswith(f"{type_id}/")]


@router.put("/{type_id}/policies/{policy_id}", responses={201: {"description": "Created, at `Location`"}})
def put_policy(
    type_id: Type,
    policy_id: str,
    body: dict[str, Any],
    smo: TheSmo,
    response: Response,
    by: By,
    notify: Annotated[AnyHttpUrl | None, Query(alias="notificationDestination")] = None,
    if_none_match: Annotated[str | None, Header(description="With `*`, it refuses to replace a policy.")] = None,
) -> dict[str, Any]:
    """Creates or updates a policy. Each change of its status is posted to `notificationDestination`."""
    key = f"{type_id}/{policy_id}"
    schema = smo.desired.policy_types.now[type_id].text
    text = checked_policy(type_id, schema, policy_id, body).json
    with smo.desired.lock:
        if if_none_match == "*" and key in smo.desired.policies.now:
            raise HTTPException(412, f"there is a policy '{policy_id}' already: choose another id, or edit that one")
        _check_id_is_free(type_id, policy_id, smo)
        _check_room(key, text, smo)
        replaced = smo.desired.policies.put(key, StoredPolicy(body=text, notify=notify and str(notify)))
    if replaced is None or replaced.body != text:
        sentence = f"The policy {policy_id} is {'replaced' if replaced else 'created'}."
        smo.notes.add("policy_put", sentence, by, type=type_id, id=policy_id, body=body)
    if replaced is None:
        response.status_code = 201
        response.headers["Location"] = f"{router.prefix}/{quote(type_id)}/policies/{quote(policy_id)}"
    smo.liaison.sync()
    return body


def _check_id_is_free(type_id: str, policy_id: str, smo: TheSmo) -> None:
    users = [kind for kind in smo.desired.policy_types.now if f"{kind}/{policy_id}" in smo.desired.policies.now]
    if users and type_id not in users:
        raise HTTPException(400, f"the id '{policy_id}' is that of a policy of the type {users[0]}: choose another")


def _check_room(key: str, text: str, smo: TheSmo) -> None:
    others = [len(policy.body) for other, policy in smo.desired.policies.now.items() if other != key]
    if len(others) >= MAX_POLICIES or sum(others) + len(text) > MAX_POLICIES_BYTES:
        raise HTTPException(507, f"the limits are {MAX_POLICIES:,} policies and {MAX_POLICIES_BYTES:,} bytes in all")


@router.get("/{type_id}/policies/{policy_id}")
def get_policy(policy: ThePolicy) -> Any:
    return json.loads(policy.body)


@router.delete("/{type_id}/policies/{policy_id}", status_code=204)
def delete_policy(type_id: Type, policy_id: str, _: ThePolicy, smo: TheSmo, by: By) -> None:
    smo.desired.policies.put(f"{type_id}/{policy_id}", None)
    smo.notes.add("policy_deleted", f"The policy {policy_id} is deleted.", by, type=type_id, id=policy_id)
    smo.liaison.sync()


@router.get("/{type_id}/policies/{policy_id}/status")
def get_policy_status(type_id: Type, policy_id: str, _: ThePolicy, smo: TheSmo) -> dict[str, str]:
    """Enforced if an xApp that is not in shadow says so."""
    return policy_status(smo.status, type_id, policy_id)
