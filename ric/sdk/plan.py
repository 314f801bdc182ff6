"""What an xApp's handlers ask of the RIC."""

import inspect
import json
import math
from collections import defaultdict

from e2proto.errors import InputError, listing, unknown
from e2proto.v1 import bus_pb2 as bus
from e2proto.v1 import e2_pb2 as e2
from ric.sdk.events import Event
from ric.sdk.handlers import Names, Trigger, triggers
from ric.sdk.reports import IN_CELLS, REPORTS
from ric.sdk.xapp import XApp

_GROUPS = ("site", "domain")
_GROUPS_PERIOD_US = 100_000


class Plan:
    """Handlers go by their methods' names. `reports` and `timers` are in the order of the Hello."""

    def __init__(self, xapp: XApp, name: str) -> None:
        self._xapp = xapp
        self._name = name
        self.per: str | None = getattr(xapp, "per", None)
        self.hello = bus.Hello(name=name, priority=xapp.priority)
        self.reports: list[tuple[str, Trigger]] = []
        self.timers: list[str] = []
        self.topics: defaultdict[str, list[str]] = defaultdict(list)
        self.policies: defaultdict[str, list[str]] = defaultdict(list)
        self.events: defaultdict[str, list[str]] = defaultdict(list)
        if self.per not in (None, *_GROUPS):
            raise self._mistake(unknown("value of per", str(self.per), _GROUPS))
        if xapp.shard is None:  # It runs whole, whatever `shards` says.
            self.shard = 0
            self.shards = 1
            self.family = name
        else:
            self.shard = xapp.shard
            self.shards = xapp.shards
            self.family = name.removesuffix(f"-{xapp.shard}")  # So it draws the random numbers of the whole xApp.
            self.hello.family = self.family
        if xapp.shards > 1 and not self.per:
            raise self._mistake("shards need an xApp that has one object for each site or domain")
        if self.shard >= self.shards:
            raise self._mistake(f"shard is {self.shard}, but should be under shards, which is {self.shards}")
        handlers = triggers(type(xapp))
        if not handlers:
            raise self._mistake("it has no handlers: put @on.ues(period_ms=100), or the like, above a method")
        for method, trigger in handlers:
            self._add(method, trigger)
        self.hello.topics.extend(self.topics)
        if not self.policies and any(trigger.only_with_policies for _, trigger in self.reports):
            raise self._mistake("a handler with only_with_policies would never run, since the xApp has no @on.policy")
        if self.per and not self.reports:
            raise self._mistake("with per, it needs @on.ues or @on.cells, because reports tell it the groups")
        if self.per and all(trigger.when or trigger.only_with_policies for _, trigger in self.reports):
            # Its objects must start and stop with their groups, even while no event fires.
            self.hello.subscriptions.add(
                period_us=_GROUPS_PERIOD_US, selections=[self._selection("cells", [], self.per)]
            )
            self.reports.append((self.reports[0][0], Trigger("groups")))

    def explain(self, refusal: bus.Refusal, network: e2.Network) -> str:
        """The network knows standard names only, and the author may have misspelt an attribute's."""
        method, _ = self.reports[refusal.subscription]
        offered = {(each.table, each.name) for each in network.measurements}
        selections = self.hello.subscriptions[refusal.subscription].selections
        lacking = [(each.table, name) for each in selections for name in each.measurements]
        lacking = [pair for pair in lacking if pair not in offered]
        if not lacking:
            return f"xApp {self._name}, {method}(): {refusal.error.detail}"
        (table, name), *others = lacking
        declared = [each.name for each in network.measurements if each.table == table]
        typed = [attribute for attribute, column in REPORTS[table].typed.items() if column.measurement in declared]
        detail = unknown(f"measurement of {table}", name, dict.fromkeys(typed + declared))
        if not declared:
            detail = refusal.error.detail
        elif others:
            detail += f" The network also lacks {listing(f'{table}.{name}' for table, name in others)}."
        return f"xApp {self._name}, {method}(): {detail}"

    def _add(self, method: str, trigger: Trigger) -> None:
        function = getattr(self._xapp, method)
        if inspect.iscoroutinefunction(function) or inspect.isgeneratorfunction(function):
            raise self._mistake(f"{method}() must be a plain method, with no async or yield")
        fields = self._fields_named(method, trigger)
        if any(value is None for value in fields.values()):
            return  # Turned off by the configuration.
        match trigger.event:
            case "ues" | "cells" | "slices":
                selections = [self._selection("cells", trigger.cell_measurements, self.per)]
                if trigger.event in IN_CELLS:
                    cell_column = IN_CELLS[trigger.event].cell_column if self.per else None
                    selections.append(self._selection(trigger.event, trigger.measurements, cell_column))
                self.hello.subscriptions.add(
                    period_us=self._period_us(method, trigger),
                    selections=selections,
                    event=self._event(method, trigger.when, fields) if trigger.when else None,
                    only_with_policies=trigger.only_with_policies,
                )
                self.reports.append((method, trigger))
            case "timer":
                self.hello.timers_us.append(self._period_us(method, trigger))
                self.timers.append(method)
            case "message":
                self.topics[trigger.topic].append(method)
            case "policy":
                kind = trigger.policy_type
                if isinstance(kind, str):
                    declared = self.hello.policy_types.add(id=kind)
                else:
                    declared = self.hello.policy_types.add(id=kind.id, schema=json.dumps(kind.schema))
                self.policies[declared.id].append(method)
            case event:
                self.events[event].append(method)

    def _selection(self, table: str, names: Names, for_grouping: str | None) -> e2.Selection:
        asked = [*(names or ()), for_grouping]
        wanted = [REPORTS[table].measurement(name) for name in asked if name and name != "id"]
        return e2.Selection(table=table, measurements=wanted, defaults=names is None)

    def _fields_named(self, method: str, trigger: Trigger) -> dict[str, object]:
        """The values of the fields that stand for the trigger's numbers."""
        for name in trigger.fields:
            if not hasattr(self._xapp, name):
                raise self._mistake(f"{method}(): {unknown('field', name, self._xapp.settings_model.model_fields)}")
        return {name: getattr(self._xapp, name) for name in trigger.fields}

    def _event(self, method: str, event: Event, fields: dict[str, object]) -> e2.MeasurementEvent:
        try:
            return event.encode(fields)
        except InputError as error:
            raise self._mistake(f"{method}(): {error}") from None

    def _period_us(self, method: str, trigger: Trigger) -> int:
        period_ms = trigger.period_ms
        if isinstance(period_ms, str):
            period_ms = getattr(self._xapp, period_ms)
        if not isinstance(period_ms, int | float) or not 0 < period_ms <= 1e12:
            raise self._mistake(f"the period of {method}() is {period_ms!r}, but should be above 0 ms and finite")
        return math.ceil(round(period_ms * 1000, 6))  # Without the rounding, a float's last bit could add 1 µs.

    def _mistake(self, detail: str) -> InputError:
        return InputError(f"xApp {self._name}: {detail}")
