"""All policies at once, with more about their status than A1 can say."""

import json
from collections import defaultdict

from fastapi import APIRouter

from e2proto.errors import listing
from e2proto.policies import best_reason
from ric.smo.api.context import TheSmo
from ric.smo.core import Smo
from ric.smo.views import PolicyView

router = APIRouter(prefix="/api", tags=["policies"])


@router.get("/policies")
def list_all_policies(smo: TheSmo) -> list[PolicyView]:
    """Those of every type."""
    said = defaultdict(list)
    for session in (session for xapp in smo.status.xapps for session in xapp.sessions):
        for enforcement in session.enforcements:
            said[f"{enforcement.type}/{enforcement.id}"].append(enforcement.reason)
    hints: dict[str, str] = {}
    views = []
    for key, policy in smo.desired.policies.now.items():
        type_id, policy_id = key.split("/")
        reason = best_reason(said[key])
        if reason == "OTHER_REASON" and type_id not in hints:
            hints[type_id] = _hint(smo, type_id)
        views.append(
            PolicyView(
                type=type_id,
                id=policy_id,
                body=json.loads(policy.body),
                enforced=not reason,
                reason=reason,
                hint=hints[type_id] if reason == "OTHER_REASON" else "",
            )
        )
    return views


def _hint(smo: Smo, type_id: str) -> str:
    """Why no xApp may be enforcing policies of this type."""
    if smo.liaison.snapshot is None:
        return "The broker does not answer."
    takers = {name for name, wanted in smo.desired.xapps.now.items() if type_id in wanted.current.policy_types}
    for xapp in smo.status.xapps:
        if any(kind.id == type_id for session in xapp.sessions for kind in session.hello.policy_types):
            takers.add(xapp.name)
    views = [view for name, view in smo.xapps().items() if name in takers]
    if not views:
        return "No xApp that runs takes policies of this type."
    acting = [view.name for view in views if view.state in ("running", "upgrading", "attached") and not view.shadow]
    if acting and not smo.status.networks:
        return "No network is connected."
    if acting:
        return f"{listing(acting)} has not said that it enforces this policy."
    states = {"running": "in shadow", "crash-loop": "in a crash loop", "backing-off": "failing"}
    return " ".join(f"{view.name} is {states.get(view.state, view.state)}." for view in views)
