"""What a set of traffic-steering policies asks for each UE and cell.

Each policy is read once, when it comes. A report is then matched against all of them at once, by look-up.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import numpy as np

from e2proto.arrays import Counts, Flags, Ids, Indexes
from ric.sdk.policies import Policy
from ric.sdk.tables import find

_FIVE_QI_USUAL = 9
_FIVE_QI_LATENCY_SENSITIVE = 80
_NO_SD = 0xFFFFFF


class _Word(IntEnum):
    """What policies say of a cell. Where they disagree, the highest counts."""

    NOTHING = 0
    PREFER = 1
    AVOID = 2
    FORBID = 3


@dataclass(frozen=True)
class _Rule:
    """One policy, in this network's terms."""

    policy: Policy
    scope: dict[str, int] | None
    """The `ue`, `slice`, `five_qi` or `serving_cell` that a UE must have. None if no UE of this network can."""
    words: dict[int, _Word]
    """For each cell that it names."""
    elsewhere: _Word


class Preferences:
    """Give it each policy of the type TRAFFIC_STEERING. Where policies disagree on a cell, the worse word counts."""

    FORBIDDEN = -2
    AVOIDED = -1
    NEUTRAL = 0
    PREFERRED = 1
    _RANK_OF_WORD = np.array([NEUTRAL, PREFERRED, AVOIDED, FORBIDDEN])

    def __init__(self) -> None:
        self._rules: dict[str, _Rule] = {}
        self._tables: list[_RuleTable] | None = None  # Built when next needed, as policies often come many at a time.

    def __bool__(self) -> bool:
        return bool(self._rules)

    def take(self, policy: Policy) -> None:
        if policy.body is None:
            self._rules.pop(policy.id, None)
        else:
            self._rules[policy.id] = _read_rule(policy, policy.body)
        self._tables = None

    def ranks(self, ues: Ids, slices: Ids, latency_sensitive: Flags, cells: Ids) -> Counts:
        """From FORBIDDEN to PREFERRED, for `cells` (UEs, any) whose first column is the serving cell.

        It also reports each policy as enforced, or why not.
        """
        if self._tables is None:
            self._tables = self._build_tables()
        traits = {
            "ue": np.asarray(ues),
            "slice": np.asarray(slices),
            "five_qi": np.where(latency_sensitive, _FIVE_QI_LATENCY_SENSITIVE, _FIVE_QI_USUAL),
            "serving_cell": cells[:, 0],
        }
        words = np.full(cells.shape, _Word.NOTHING)
        for table in self._tables:
            rows, scopes = table.match(traits, len(cells))
            words[rows] = np.maximum(words[rows], table.words(scopes, cells[rows]))
            table.report(scopes)
        return np.asarray(self._RANK_OF_WORD[words])

    def _build_tables(self) -> list["_RuleTable"]:
        by_traits: defaultdict[tuple[str, ...] | None, list[_Rule]] = defaultdict(list)
        for rule in self._rules.values():
            by_traits[None if rule.scope is None else tuple(rule.scope)].append(rule)
        return [_RuleTable(traits, rules) for traits, rules in by_traits.items()]


class _RuleTable:
    """Rules whose scopes name the same traits. Those with equal scopes are merged, so a UE is in one scope at most."""

    def __init__(self, traits: tuple[str, ...] | None, rules: Sequence[_Rule]) -> None:
        """`traits` is None for the rules that no UE can match."""
        self._rules = rules
        self._can_match = traits is not None
        scopes = [rule.scope or {} for rule in rules]
        wanted = {trait: np.array([scope[trait] for scope in scopes], np.int64) for trait in traits or ()}
        self._known_values = {trait: np.unique(values) for trait, values in wanted.items()}
        keys, _ = self._keys(wanted, len(rules))
        self._scope_keys, self._scope_of_rule = np.unique(keys, return_inverse=True)

        self._named_cells = np.array(sorted({cell for rule in rules for cell in rule.words}), np.int64)
        column_of = {cell: column for column, cell in enumerate(self._named_cells.tolist())}
        # (rules, named cells + 1): the last column stands for every other cell.
        words = np.empty((len(rules), len(column_of) + 1), np.int8)
        for row, rule in zip(words, rules, strict=True):
            row[:] = rule.elsewhere
            for cell, word in rule.words.items():
                row[column_of[cell]] = word
        self._words = np.zeros((len(self._scope_keys), words.shape[1]), np.int8)
        np.maximum.at(self._words, self._scope_of_rule, words)

    def match(self, traits: Mapping[str, Ids], count: int) -> tuple[Indexes, Indexes]:
        """The rows of those of `count` UEs that are in a scope, and that scope for each."""
        keys, all_known = self._keys(traits, count)
        scopes, found = find(self._scope_keys, keys)
        rows = np.flatnonzero(all_known & found & self._can_match)
        return rows, scopes[rows]

    def words(self, scopes: Indexes, cells: Ids) -> Counts:
        """What each UE's scope says of its `cells` (UEs, any)."""
        columns, named = find(self._named_cells, cells)
        return np.asarray(self._words[scopes[:, None], np.where(named, columns, -1)])

    def report(self, matched_scopes: Indexes) -> None:
        has_ues = np.zeros(len(self._scope_keys), bool)
        has_ues[matched_scopes] = True
        # This runs for each policy in each report, and assigning takes a quarter of the time of calling `enforced()`.
        for rule, applies in zip(self._rules, has_ues[self._scope_of_rule].tolist(), strict=True):
            if not applies:
                rule.policy.reason = "SCOPE_NOT_APPLICABLE"
            elif not rule.words:
                rule.policy.reason = "STATEMENT_NOT_APPLICABLE"
            else:
                rule.policy.reason = ""

    def _keys(self, traits: Mapping[str, Ids], count: int) -> tuple[Indexes, Flags]:
        """One number for each combination of traits, and whether each of its values occurs in some scope."""
        keys = np.zeros(count, np.intp)
        all_known = np.ones(count, bool)
        for trait, known_values in self._known_values.items():
            places, known = find(known_values, traits[trait])
            keys = keys * len(known_values) + places
            all_known &= known
        return keys, all_known


def _read_rule(policy: Policy, body: Mapping[str, Any]) -> _Rule:
    words: dict[int, _Word] = {}
    required: set[int] = set()
    for resource in body["tspResources"]:
        if not resource.get("primary", True):
            continue  # This network has no secondary cells.
        cells = _cell_ids(policy, resource["cellIdList"])
        if resource["preference"] == "SHALL":
            required.update(cells)
        else:
            for cell in cells:
                words[cell] = max(words.get(cell, _Word.NOTHING), _Word[resource["preference"]])
    scope = _read_scope(policy, body["scope"])
    if not required:  # A SHALL of only unknown cells is left out, as it would forbid all that there are.
        return _Rule(policy, scope, words, elsewhere=_Word.NOTHING)
    allowed = {cell: words.get(cell, _Word.NOTHING) for cell in required}
    return _Rule(policy, scope, allowed, elsewhere=_Word.FORBID)


def _read_scope(policy: Policy, scope: Mapping[str, Any]) -> dict[str, int] | None:
    wanted = {}
    if "ueId" in scope:
        wanted["ue"] = int(scope["ueId"], 16)
        if wanted["ue"] > np.iinfo(np.int64).max:
            return None
    if "sliceId" in scope:
        slice_id = scope["sliceId"]
        if _plmn(slice_id["plmnId"]) not in policy.plmns.values():
            return None
        sd = int(slice_id.get("sd", "0"), 16)
        wanted["slice"] = slice_id["sst"] if sd == _NO_SD else slice_id["sst"] + 256 * sd
    if "qosId" in scope:
        if "5qI" not in scope["qosId"]:
            return None
        wanted["five_qi"] = scope["qosId"]["5qI"]
    if "cellId" in scope:
        cells = _cell_ids(policy, [scope["cellId"]])
        if not cells:
            return None
        wanted["serving_cell"] = cells[0]
    return wanted


def _plmn(plmn: Mapping[str, str]) -> str:
    return plmn["mcc"] + plmn["mnc"]


def _cell_ids(policy: Policy, cells: Sequence[Mapping[str, Any]]) -> list[int]:
    """Of those that this network has."""
    return [cell["cId"]["ncI"] for cell in cells if policy.plmns.get(cell["cId"].get("ncI")) == _plmn(cell["plmnId"])]
