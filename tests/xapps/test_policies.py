"""A1 policies and conflicts, in closed loop."""

import copy
import http.server
import json
import threading

import jsonschema
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from e2proto.policies import STATUS_SCHEMA
from ric.sdk import TRAFFIC_STEERING, Handover, PolicyType, XApp, on
from riclab import InputError, Testbed
from riclab.catalogue import build
from tests.support import PLMN, Reasons, riclab, steering, traced

HANDOVER_XAPPS = ["a3", "heuristic", "ddqn", "lookahead"]
CELLS = {11: -80, 22: -86, 33: -90}
ENFORCED = {"enforceStatus": "ENFORCED"}


@pytest.mark.parametrize("name", HANDOVER_XAPPS)
@pytest.mark.parametrize(
    ("word", "cell", "allowed"),
    [("SHALL", 33, {33}), ("PREFER", 33, {33}), ("AVOID", 11, {22, 33}), ("FORBID", 11, {22, 33})],
)
def test_every_handover_xapp_obeys_each_word_for_the_ue_in_scope_only(tmp_path, name, word, cell, allowed):
    sent = Reasons(xapp := build(name))
    with traced(tmp_path, {0: {26: CELLS, 27: CELLS}}, [xapp]) as bed:
        bed.put_policy(TRAFFIC_STEERING.id, "p", steering(word, [cell], ueId="000000000000001A"))
        bed.step(ms=140)
        assert {bed.step() and bed.ues.serving_cell[0] for _ in range(75)} <= allowed
        assert bed.policy_status(TRAFFIC_STEERING, "p") == ENFORCED
    assert sum("A1" in reason for _, reason in sent) == 1


@pytest.mark.parametrize(("word", "lands_on"), [("AVOID", 22), ("FORBID", 11)])
def test_a_failing_link_may_go_to_an_avoided_cell_but_not_to_a_forbidden_one(tmp_path, word, lands_on):
    with traced(tmp_path, {0: {1: {11: -80, 22: -90}}, 0.1: {1: {11: -125, 22: -90}}}, ["a3"]) as bed:
        bed.put_policy(TRAFFIC_STEERING, "p", steering(word, [22]))
        bed.run(seconds=1.5)
        assert bed.ues.serving_cell[0] == lands_on


# As shipped, lookahead leaves a well-served UE where it is, and values the silence of an empty cell.
@pytest.mark.parametrize("xapp", [*HANDOVER_XAPPS[:3], "lookahead,rate_weight=0.2,interference_weight=0"])
def test_forbid_empties_a_cell_of_those_with_somewhere_to_go_and_deleting_it_lets_them_back(xapp):
    with Testbed("campus-base", [xapp], settings={"ues.count": 50}) as bed:
        before = np.count_nonzero(bed.ues.serving_cell == 129)
        bed.put_policy(TRAFFIC_STEERING, "p", steering("FORBID", [129]))
        bed.run(seconds=3)
        left = bed.ues[bed.ues.serving_cell == 129]
        assert not (left.neighbour_sinr_db > -3).any()
        assert len(left) < before / 2
        bed.delete_policy(TRAFFIC_STEERING, "p")
        bed.run(seconds=3)
        assert np.count_nonzero(bed.ues.serving_cell == 129) >= 0.7 * before


@pytest.mark.parametrize(
    ("policy", "reason"),
    [
        (steering("FORBID", [11], ueId="F" * 16), "SCOPE_NOT_APPLICABLE"),
        (steering("FORBID", [11], sliceId={"sst": 2, "plmnId": PLMN}), "SCOPE_NOT_APPLICABLE"),
        (steering("FORBID", [11], sliceId={"sst": 1, "plmnId": {"mcc": "262", "mnc": "01"}}), "SCOPE_NOT_APPLICABLE"),
        (steering("FORBID", [11], ueId=f"{1:016x}", qosId={"5qI": 1}), "SCOPE_NOT_APPLICABLE"),
        (steering("SHALL", [99]), "STATEMENT_NOT_APPLICABLE"),
    ],
)
def test_a_policy_that_matches_nothing_is_kept_changes_nothing_and_says_so(tmp_path, policy, reason):
    with traced(tmp_path, {0: {1: CELLS}}, ["a3"]) as bed:
        bed.put_policy(TRAFFIC_STEERING, "p", policy)
        assert bed.run(seconds=1).controls["sent"] == 0
        assert bed.policy_status(TRAFFIC_STEERING, "p") == {"enforceStatus": "NOT_ENFORCED", "enforceReason": reason}


@pytest.mark.slow
def test_a_policy_from_the_command_line_gives_one_digest_in_both_modes(tmp_path):
    (tmp_path / "p.json").write_text(json.dumps(steering("FORBID", [129]), indent="\t"))
    command = ["run", "campus-base", "--xapp", "a3", "--seconds", 1, "--json"]
    options = [[], ["--policy", tmp_path / "p.json"], ["--policy", tmp_path / "p.json", "--mode", "processes"]]
    plain, here, there = (json.loads(riclab(*command, *more).stdout)["digest"] for more in options)
    assert plain != here == there


def paths(value, path=()):
    yield path
    for key in range(len(value)) if isinstance(value, list) else value if isinstance(value, dict) else ():
        yield from paths(value[key], (*path, key))


CELL = {"plmnId": PLMN, "cId": {"ecI": 5}}
FULL = steering(
    "AVOID", [1, 2], ueId="0" * 16, sliceId={"sst": 1, "sd": "abc123", "plmnId": PLMN}, qosId={"qcI": 9}, cellId=CELL
)
FULL["tspResources"][0]["primary"] = True
ODD = [
    None,
    True,
    -1,
    0,
    1.0,
    1.5,
    255,
    256,
    257,
    2**28 - 1,
    2**28,
    2**36 - 1,
    2**36,
    "",
    "01",
    "001",
    "0001",
    "abcdeg",
]
ODD += [
    "f" * 6,
    "F" * 16,
    "f" * 17,
    "SHALL",
    "shall",
    [],
    {},
    {"ncI": 1},
    {"ncI": 1, "ecI": 1},
    {"5qI": 256},
    {"5qI": 0},
    "gone",
    "extra",
]


@pytest.mark.slow
@settings(max_examples=1500)
@given(st.lists(st.tuples(st.sampled_from(list(paths(FULL))[1:]), st.sampled_from(ODD)), max_size=2))
def test_our_schema_accepts_and_refuses_what_o_rans_does(reference, changes):
    policy = json.loads(json.dumps(FULL))
    for (*parents, last), value in changes:
        if (*parents, last) in paths(policy):
            parent = policy
            for key in parents:
                parent = parent[key]
            if value == "gone":
                del parent[last]
            else:
                parent["extra" if value == "extra" and isinstance(parent, dict) else last] = copy.deepcopy(value)
    theirs = json.loads((reference / "a1_traffic_steering.schema.json").read_text())
    assert jsonschema.Draft7Validator(TRAFFIC_STEERING.schema).is_valid(policy) == jsonschema.Draft7Validator(
        theirs
    ).is_valid(policy)


@given(
    st.dictionaries(
        st.sampled_from(["enforceStatus", "enforceReason", "x"]),
        st.sampled_from(
            ["ENFORCED", "NOT_ENFORCED", "OTHER_REASON", "SCOPE_NOT_APPLICABLE", "STATEMENT_NOT_APPLICABLE", "no", 1]
        ),
    )
)
def test_so_does_our_schema_of_the_status(reference, status):
    theirs = json.loads((reference / "a1_status.schema.json").read_text())
    assert jsonschema.Draft7Validator(STATUS_SCHEMA).is_valid(status) == jsonschema.Draft7Validator(theirs).is_valid(
        status
    )


def test_an_xapps_own_type_is_checked_and_its_schema_fetches_nothing():
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            fetched.append(self.path)

    fetched, server = [], http.server.HTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()

    class Mine(XApp):
        seen: list = []  # noqa: RUF012

        @on.policy(PolicyType("remote", {"$ref": f"http://127.0.0.1:{server.server_port}/schema"}))
        @on.policy(PolicyType("cap", {"properties": {"most": {"type": "integer"}}}))
        def take(self, policy):
            self.seen.append((self.now_ms, policy.id, policy.body))
            policy.enforced()

    with server, Testbed("hex", [mine := Mine()], settings={"cells.count": 1}) as bed:
        for kind, message in [
            ("remote", "refers outside itself"),
            ("cap", r"at \$\.most"),
            ("cup", "Did you mean 'cap'"),
        ]:
            with pytest.raises(InputError, match=message):
                bed.put_policy(kind, "p", {"most": "many"})
        bed.put_policy("cap", "p", {"most": 3})
        bed.step()
        assert bed.policy_status("cap", "p") == ENFORCED
        bed.delete_policy("cap", "p")
        bed.step()
        server.shutdown()
    assert (mine.seen, fetched) == ([(0, "p", {"most": 3}), (40, "p", None)], [])


class Pull(XApp):
    cell: int

    @on.ues(period_ms=200)
    def pull(self, ues):
        near = ((ues.neighbour_cell == self.cell) & (ues.neighbour_sinr_db > -3)).any(axis=1)
        self.send(Handover(ue=ues.id[near & ~ues.in_handover], target_cell=self.cell))


def test_two_xapps_that_pull_opposite_ways_cause_far_fewer_ping_pongs_with_mitigation():
    def tug(priority=0, **rules):
        with Testbed(
            "campus-base", [Pull(cell=108), Pull(cell=129, priority=priority)], settings={"ues.count": 40}, **rules
        ) as bed:
            return bed.run(seconds=10)

    free, mitigated, ranked = tug(hold_ms=0), tug(), tug(priority=1)
    assert free.kpis["ping_pongs"] > 50
    assert mitigated.kpis["ping_pongs"] < free.kpis["ping_pongs"] / 20
    assert ranked.kpis["ping_pongs"] < free.kpis["ping_pongs"] / 5
    assert ("conflict" in mitigated.controls["failed"], "conflict" in free.controls["failed"]) == (True, False)
