"""The table `events`: what was done to the network, and to the policies."""

import json
import math
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import polars as pl

from e2proto.v1 import bus_pb2 as bus
from e2sim.scenario.agenda import Agenda
from e2sim.scenario.events import KINDS

POLICY_PUT = "policy_put"
POLICY_DELETED = "policy_deleted"

_SCHEMA = {"time_ms": pl.Float64(), "event": pl.String(), "values": pl.String()}

_Policies = dict[tuple[str, str], str]  # Their JSON, by type and id.


class RecordedEvent(NamedTuple):
    time_ms: float
    name: str
    values: Mapping[str, Any]


def events_frame(events: Iterable[RecordedEvent]) -> pl.DataFrame:
    rows = [(event.time_ms, event.name, json.dumps(event.values)) for event in events]
    return pl.DataFrame(rows, _SCHEMA, orient="row")


def read_events(table: pl.LazyFrame) -> list[RecordedEvent]:
    """In the order in which they happened."""
    rows = table.collect()
    happened = sorted(rows.select(_SCHEMA.keys()).rows() if len(rows) else [], key=lambda row: row[0])
    return [RecordedEvent(time_ms, name, json.loads(values)) for time_ms, name, values in happened]


class PlannedEvents:
    """A scenario's, each at the time of the step after which it happens."""

    def __init__(self, written: Iterable[Mapping[str, Any]], step_us: int) -> None:
        self._agenda = Agenda(KINDS[keys["event"]].model_validate(keys) for keys in written)
        self._step_us = step_us

    def before(self, now_us: int) -> list[RecordedEvent]:
        """Those that have happened since the last call, if the network's latest step is at that time."""
        events = []
        while event := self._agenda.pop_due(now_us - self._step_us):
            time_us = math.ceil(round(event.at_s * 1e6) / self._step_us) * self._step_us
            events.append(event_of(time_us, event.model_dump(mode="json")))
        return events


def event_of(time_us: int, keys: Mapping[str, Any]) -> RecordedEvent:
    """From its keys as a scenario has them."""
    values = {key: value for key, value in keys.items() if key not in ("at_s", "event") and value is not None}
    return RecordedEvent(time_us / 1000, keys["event"], values)


class PolicyChanges:
    """Finds them in the ticks, which have all the policies of an xApp's types whenever one has changed."""

    def __init__(self) -> None:
        self._in_force: _Policies = {}
        self._given: dict[str, _Policies] = {}  # By xApp.

    def found_in(self, records: Iterable[bus.TickRecord]) -> Iterator[RecordedEvent]:
        for record in records:
            if record.tick.HasField("policies"):
                yield from self._compare(record)

    def _compare(self, record: bus.TickRecord) -> Iterator[RecordedEvent]:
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
                yield RecordedEvent(time_ms, POLICY_PUT, {**names, "body": json.loads(given[key])})
            else:
                del self._in_force[key]
                yield RecordedEvent(time_ms, POLICY_DELETED, names)
