"""Tells an A1 consumer when the status of one of its policies changes."""

import logging

import httpx

from e2proto.policies import policy_verdicts
from ric.smo.core import Smo
from ric.smo.records import StoredPolicy

log = logging.getLogger(__name__)


class Notifier:
    def __init__(self, smo: Smo) -> None:
        self._smo = smo
        self._told: dict[tuple[str, str], dict[str, str]] = {}  # By the policy's key and the destination.

    def notify(self) -> None:
        """Each change is sent once, and nothing before a verdict. A consumer that missed one can ask for the status."""
        snapshot = self._smo.liaison.snapshot
        if snapshot is None or snapshot.policies is None:
            return
        policies = {_type_and_id(key): (key, policy) for key, policy in snapshot.policies.items() if policy.notify}
        watched = {(key, policy.notify) for key, policy in policies.values()}
        self._told = {address: status for address, status in self._told.items() if address in watched}
        # An xApp that has not connected yet has not said which policies it wants.
        one_is_coming = bool(policies) and any(view.state == "starting" for view in self._smo.xapps().values())
        for type_and_id, status in policy_verdicts(snapshot.status, policies).items():
            key, policy = policies[type_and_id]
            self._tell(key, policy, status, may_change=one_is_coming)

    def _tell(self, key: str, policy: StoredPolicy, status: dict[str, str], *, may_change: bool) -> None:
        assert policy.notify
        before = self._told.get((key, policy.notify))
        if status == before or (before is None and may_change and status.get("enforceReason") == "OTHER_REASON"):
            return
        self._told[key, policy.notify] = status
        try:
            httpx.post(policy.notify, json=status, timeout=2, trust_env=False).raise_for_status()
        except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:  # The address may hold a secret.
            log.warning("cannot notify the consumer of the policy %s: %s", key, type(error).__name__)


def _type_and_id(key: str) -> tuple[str, str]:
    policy_type, _, policy_id = key.partition("/")
    return policy_type, policy_id
