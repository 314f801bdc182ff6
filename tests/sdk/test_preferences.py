"""Many policies at once, against a plain reading of one policy, one UE and one cell at a time."""

import random
from pathlib import Path

import numpy as np
import pytest

from e2proto import tables
from e2proto.v1 import bus_pb2 as bus
from e2proto.v1 import e2_pb2 as e2
from ric.sdk import NO_CELL, TRAFFIC_STEERING, Policy, Preferences, XApp, on
from ric.sdk.runner import XAppRunner
from tests.support import PLMN

PLMNS = dict.fromkeys(range(1, 6), "00101")
FOREIGN = {"mcc": "262", "mnc": "01"}


def some_cell(rng):
    cell_id = {"ncI": rng.randint(1, 7)} if rng.random() < 0.9 else {"ecI": 1}
    return {"plmnId": PLMN if rng.random() < 0.9 else FOREIGN, "cId": cell_id}


def some_body(rng):
    sd = rng.choice([{}, {}, {"sd": "000001"}, {"sd": "ffffff"}])
    options = {
        "ueId": f"{rng.choice([*range(10), 2**63 - 1, 2**64 - 1]):016x}",
        "sliceId": {"sst": rng.choice([1, 2.0]), "plmnId": rng.choice([PLMN] * 5 + [FOREIGN]), **sd},
        "qosId": rng.choice([{"5qI": 9}, {"5qI": 80}, {"5qI": 1}, {"qcI": 9}]),
        "cellId": some_cell(rng),
    }
    names = {rng.choice(["ueId", "sliceId"]), *rng.sample(list(options), rng.choice([0, 0, 1, 2, 4]))}
    resources = [
        {
            "preference": rng.choice(["SHALL", "PREFER", "PREFER", "AVOID", "FORBID"]),
            "cellIdList": [some_cell(rng) for _ in range(rng.randint(0, 3))],
            **rng.choice([{}, {}, {"primary": True}, {"primary": False}]),
        }
        for _ in range(rng.randint(1, 3))
    ]
    return {"scope": {name: options[name] for name in sorted(names)}, "tspResources": resources}


def known_cells(cells):
    return {cell["cId"].get("ncI") for cell in cells if cell["plmnId"] == PLMN} & PLMNS.keys()


def listed(body, *words):
    resources = [one for one in body["tspResources"] if one["preference"] in words and one.get("primary", True)]
    return known_cells(cell for resource in resources for cell in resource["cellIdList"])


def in_scope(body, ue, slice_id, latency_sensitive, cells):
    scope = body["scope"]
    checks = []
    if "ueId" in scope:
        checks.append(int(scope["ueId"], 16) == ue)
    if "sliceId" in scope:
        sd = int(scope["sliceId"].get("sd", "0").replace("ffffff", "0"), 16)
        checks.append(scope["sliceId"]["plmnId"] == PLMN and scope["sliceId"]["sst"] + 256 * sd == slice_id)
    if "qosId" in scope:
        checks.append(scope["qosId"] == {"5qI": 80 if latency_sensitive else 9})
    if "cellId" in scope:
        checks.append(cells[0] in known_cells([scope["cellId"]]))
    return all(checks)


def plain_rank(bodies, cell):
    for body in bodies:
        required = listed(body, "SHALL")
        if cell in listed(body, "FORBID") or (required and cell not in required):
            return Preferences.FORBIDDEN
    if any(cell in listed(body, "AVOID") for body in bodies):
        return Preferences.AVOIDED
    if any(cell in listed(body, "PREFER") for body in bodies):
        return Preferences.PREFERRED
    return Preferences.NEUTRAL


def plain_reason(body, ues):
    if not any(in_scope(body, *ue) for ue in ues):
        return "SCOPE_NOT_APPLICABLE"
    return "" if listed(body, "SHALL", "PREFER", "AVOID", "FORBID") else "STATEMENT_NOT_APPLICABLE"


@pytest.mark.parametrize("seed", range(20))
def test_ranks_and_statuses_are_those_of_a_plain_reading_as_policies_and_ues_come_and_go(seed):
    rng = random.Random(seed)
    preferences = Preferences()
    policies = {}
    for _ in range(30):
        for _ in range(rng.randint(0, 3)):
            body = some_body(rng) if rng.random() < 0.8 else None
            policy = Policy(TRAFFIC_STEERING.id, str(rng.randint(0, seed)), body, PLMNS)
            preferences.take(policy)
            policies[policy.id] = policy
        standing = [policy for policy in policies.values() if policy.body]
        ues = [
            (ue, rng.choice([1, 2, 257]), rng.random() < 0.5, rng.sample([NO_CELL, *PLMNS], 4))
            for ue in rng.sample([*range(10), 2**63 - 1], rng.randint(0, 8))
        ]
        ids, slices, latency_sensitive, cells = (np.array([ue[column] for ue in ues], np.int64) for column in range(4))

        ranks = preferences.ranks(ids, slices, latency_sensitive, cells.reshape(-1, 4))

        for ue, row in zip(ues, ranks.tolist(), strict=True):
            bodies = [policy.body for policy in standing if in_scope(policy.body, *ue)]
            assert row == [plain_rank(bodies, cell) for cell in ue[-1]]
        assert [policy.reason for policy in standing] == [plain_reason(policy.body, ues) for policy in standing]
        assert bool(preferences) == bool(standing)


REASONS = ["", "SCOPE_NOT_APPLICABLE", "STATEMENT_NOT_APPLICABLE", "OTHER_REASON"]  # The most telling first.


@pytest.mark.parametrize("seed", range(5))
def test_the_broker_hears_the_best_verdict_of_the_objects_as_they_and_the_policies_come_and_go(seed):
    rng = random.Random(seed)
    verdicts = {}  # By site, and then by policy.

    class Fickle(XApp):
        per = "site"

        @on.start
        def begin(self):
            self.policies = {}
            verdicts[self.group] = {}

        @on.policy("mine")
        def take(self, policy):
            self.policies[policy.id] = policy
            verdicts[self.group].pop(policy.id, None)

        @on.cells(period_ms=20, measurements=[])
        def judge(self, _):
            for policy in self.policies.values():
                if policy.body is not None and rng.random() < 0.2:
                    reason = verdicts[self.group][policy.id] = rng.choice(REASONS)
                    policy.not_enforced(reason) if reason else policy.enforced()

        @on.stop
        def end(self):
            del verdicts[self.group]

    runtime = XAppRunner(Fickle(), "fickle", "", Path())
    runtime.receive(bus.BrokerMessage(welcome={"session": b"1"}))
    runtime.receive(bus.BrokerMessage(tick={"network": "net", "joined": {"epoch": 1}}))
    texts, heard, sites = {}, {}, [1, 2]
    for _ in range(200):
        tick = bus.Tick(network="net")
        if rng.random() < 0.1:
            before = texts
            texts = {name: f'{{"n": {rng.randint(0, 1)}}}' for name in rng.sample("abcde", rng.randint(0, 5))}
            heard = {name: reason for name, reason in heard.items() if texts.get(name) == before[name]}
            tick.policies.SetInParent()
            for name, text in texts.items():
                tick.policies.policies.add(type="mine", id=name, json=text)
        if rng.random() < 0.1:
            sites = rng.sample([1, 2, 3], rng.randint(1, 3))
        cells = tables.encode({"id": np.array(sites), "site": np.array(sites)})
        tick.indications.add(subscription=0, report=e2.Report(tables={"cells": cells}).SerializeToString())

        news = {one.id: one.reason for one in runtime.receive(bus.BrokerMessage(tick=tick)).done.enforcements}

        for name in texts:
            given = [own[name] for own in verdicts.values() if name in own]
            assert (heard | news)[name] == min([*given, "OTHER_REASON"], key=REASONS.index)
        heard |= news
