"""Gives A1 policies to an xApp's objects in one network, and tells the broker which of them are enforced."""

import json
from collections.abc import Collection, Iterable

from e2proto.policies import best_reason
from e2proto.v1 import bus_pb2 as bus
from e2proto.v1 import e2_pb2 as e2
from ric.sdk.context import ObjectContext
from ric.sdk.instance import PolicyKey, XAppInstance
from ric.sdk.policies import Policy


class PolicyEnforcement:
    def __init__(self, instance: XAppInstance, network: e2.Network, objects: Collection[ObjectContext]) -> None:
        """`objects` is a live view, which follows them as they start and stop."""
        self._instance = instance
        self._objects = objects
        self._plmns = {cell.nci: cell.plmn for cell in network.cells}
        self._given: dict[PolicyKey, str] = {}
        self._reported: dict[PolicyKey, str] = {}
        self._check_every_policy = False  # Set when policies or objects come or go.

    def learn_cells(self, cells: Iterable[e2.Cell]) -> None:
        """A policy may name a cell that is new, so each is given again. One that has gone stays known."""
        new = {cell.nci: cell.plmn for cell in cells if cell.nci not in self._plmns}
        if new:
            self._plmns.update(new)
            self._check_every_policy = True
            for context in self._objects:
                for key, text in self._given.items():
                    self._give(context, key, text)

    def give_changes(self) -> None:
        """Gives each object the policies that were set, changed or deleted since the last call."""
        before = self._given
        if before is self._instance.policies:
            return
        self._given = self._instance.policies
        self._check_every_policy = True
        for key in sorted({*before, *self._given}):
            if before.get(key) != self._given.get(key):
                for context in self._objects:
                    self._give(context, key, self._given.get(key))

    def object_started(self, context: ObjectContext) -> None:
        self._check_every_policy = True
        for key, text in self._given.items():
            self._give(context, key, text)

    def object_stopped(self) -> None:
        self._check_every_policy = True

    def report(self, tick: bus.Tick, done: bus.Done) -> None:
        """Adds each status that has changed to the tick's answer."""
        if not self._given:
            return
        changed = {key for context in self._objects for key in context.changed_policies()}
        if tick.HasField("joined") or tick.HasField("policies"):  # The broker may have forgotten them all.
            self._reported = {}
            self._check_every_policy = True
        if self._check_every_policy:
            changed = set(self._given)
            self._check_every_policy = False
        for key in sorted(changed):
            reason = best_reason(context.policies[key].reason for context in self._objects)
            if self._reported.get(key) != reason:
                self._reported[key] = reason
                policy_type, policy_id = key
                done.enforcements.add(type=policy_type, id=policy_id, reason=reason)

    def _give(self, context: ObjectContext, key: PolicyKey, text: str | None) -> None:
        """With no text, the policy was deleted."""
        policy_type, policy_id = key
        body = None if text is None else json.loads(text)
        policy = Policy(type=policy_type, id=policy_id, body=body, plmns=self._plmns)
        context.policies[key] = policy
        for method in self._instance.plan.policies[policy_type]:
            context.call(method, policy)
        if text is None:
            del context.policies[key]
