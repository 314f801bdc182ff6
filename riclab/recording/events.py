"""The table `events`: what was done to the network, and to the policies."""

import json
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import polars as pl

from e2proto.v1 import bus_pb2 as bus

POLICY_PUT = "policy_put"
POLICY_DELETED = "policy_deleted"

_SCHEMA = {"time_ms": pl.Float64(), "event": pl.String(), "values": pl.String()}

_Policies = dict[tuple[str, str], str]  # Their JSON, by type and id.


class Event(NamedTuple):
    time_ms: float
    name: str
    values: Mapping[str, Any]


def events_frame(events: Iterable[Event]) -> pl.DataFrame:
    rows = [(event.time_ms, event.name, json.dumps(event.values)) for event in events]
    return pl.DataFrame(rows, _SCHEMA, orient="row")


class PolicyChanges:
    """Finds them in the ticks, which have all the policies of an xApp's types whenever one has changed."""

    def __init__(self) -> None:
        self._in_force: _Policies = {}
        self._given: dict[str, _Policies] = {}  # By xApp.

    def found_in(self, records: Iterable[bus.TickRecord]) -> Iterator[Event]:
        for record in records:
            if record.tick.HasField("policies"):
                yield from self._compare(record)

    def _compare(self, record: bus.TickRecord) -> Iterator[Event]:
        time_ms = record.tick.time_us / 1000
        given = {(policy.type, policy.id): policy.json for policy in record.tick.policies.policies}
        before = self._given.get(record.receiver, {})
        self._given[record.receiver] = given
        for key in sorted({*before, *given}):
            if given.get(key) == self._in_force.get(key):
                continue
            names = {"type": key[0], "id": key[1]}
            if key in given:
                self._in_force[key] = given[key]
                yield Event(time_ms, POLICY_PUT, {**names, "body": json.loads(given[key])})
            else:
                del self._in_force[key]
                yield Event(time_ms, POLICY_DELETED, names)
