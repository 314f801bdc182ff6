"""Stands in for the broker and the network: each call is one tick, handled by the SDK's own runner."""

import json
import math
import shutil
import tempfile
import weakref
from collections.abc import Callable, Mapping, MutableMapping, Sequence
from pathlib import Path
from typing import Any, Self, TypeVar

from e2proto import TRAFFIC_STEERING, tables
from e2proto.errors import InputError, RunError, cause_name, listing, unknown
from e2proto.event_reports import EventEvaluator, Measured
from e2proto.names import checked_name
from e2proto.policies import checked_policy, status_object
from e2proto.subscriptions import inputs_of, needed_by
from e2proto.v1 import bus_pb2 as bus
from e2proto.v1 import e2_pb2 as e2
from ric.sdk.controls import Control
from ric.sdk.instance import PolicyKey
from ric.sdk.outbox import OpenControl
from ric.sdk.policies import PolicyType
from ric.sdk.reports import IN_CELLS
from ric.sdk.runner import XAppRunner
from ric.sdk.store import to_json
from ric.sdk.testing.columns import GivenTable
from ric.sdk.xapp import Message, XApp, default_name

_Result = TypeVar("_Result")

_NETWORK = "harness"
_CAUSES = {cause_name(cause): cause for cause in e2.Cause.values() if cause != e2.CAUSE_UNSPECIFIED}


class Harness:
    """Runs an xApp's handlers on what a test gives them. Each such method returns the controls that were sent.

    The xApp starts at the first call. Whatever a handler raises comes out of that call unchanged.
    """

    def __init__(
        self,
        xapp: XApp,
        *,
        name: str | None = None,
        seed: int = 1,
        cell_ids: Sequence[int] = (),
        plmn: str = "00101",
        data_dir: str | Path | None = None,
    ) -> None:
        """`cell_ids` and `plmn` say which cells the network has. Without `data_dir`, the xApp gets an empty folder."""
        if not isinstance(xapp, XApp):
            raise InputError(f"Harness takes an object of an xApp, as in Harness(MyXApp()), not {xapp!r:.60}")
        if data_dir is None:
            data_dir = tempfile.mkdtemp(prefix="riclab-harness-")
            weakref.finalize(self, shutil.rmtree, data_dir, ignore_errors=True)
        self.xapp = xapp
        self.data_dir = Path(data_dir)
        self.data_dir.mkdir(parents=True, exist_ok=True)
        self.published: list[Message] = []
        """Every message that the xApp has published, oldest first."""

        self._runner = XAppRunner(xapp, checked_name(name or default_name(type(xapp))), "", self.data_dir)
        self._runner.receive(bus.BrokerMessage(welcome=bus.Welcome(session=b"harness")))
        self._plan = self._runner.instance.plan
        self._cell_ids = list(cell_ids)
        cells = [e2.Cell(plmn=plmn, nci=cell) for cell in self._cell_ids]
        self._network = e2.Network(name=_NETWORK, seed=seed, lockstep=True, cells=cells)
        self._policies: dict[PolicyKey, bus.Policy] = {}
        self._reasons: dict[PolicyKey, str] = {}  # Why each policy is not enforced, as the xApp last said.
        self._now_us = 0
        self._was_time_set = False
        self._report_due_us = [0] * len(self._plan.reports)
        self._evaluators = {
            number: EventEvaluator(subscription.event)
            for number, subscription in enumerate(self._plan.hello.subscriptions)
            if subscription.HasField("event")
        }
        self._timer_due_us = list(self._plan.hello.timers_us)
        self._has_started = False
        self._has_raised = False
        self._has_stopped = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._has_started and not self._has_stopped:
            self.stop()

    @property
    def now_ms(self) -> float:
        """A report or a timer comes one period after its last. Set this, and the next call is at that time instead."""
        return self._now_us / 1000

    @now_ms.setter
    def now_ms(self, time_ms: float) -> None:
        if not math.isfinite(time_ms) or round(time_ms * 1000) < self._now_us:
            raise InputError(f"time only goes forward: it is {self.now_ms:g} ms, and cannot become {time_ms:g} ms")
        self._now_us = round(time_ms * 1000)
        self._was_time_set = True

    @property
    def store(self) -> MutableMapping[str, Any]:
        """The xApp's own. Fill it before the first call to test a restart."""
        return self._runner.instance.store

    @property
    def objects(self) -> dict[int | None, XApp]:
        """The running objects by their `group`: the site or the domain, or None for an xApp without `per`."""
        dispatcher = self._runner.dispatchers.get(_NETWORK)
        if dispatcher is None:
            return {}
        return {group: context.xapp for group, context in dispatcher.objects.items()}

    def start(self) -> list[Control]:
        """Runs @on.start. With `per`, an object starts only when a report shows its group."""
        if self._has_started:
            raise InputError("the xApp has already started: to restart it, give a new object to a new Harness")
        return self._tick(bus.Tick())

    def ues(
        self, *, cells: Mapping[str, Any] | None = None, handler: str | None = None, **columns: Any
    ) -> list[Control]:
        """A report of UEs, to each @on.ues or to the method called `handler`. `cells` has the columns of `.cells`.

        For a handler with `when`, these are one period's measurements, and it runs only if its event fires.
        """
        return self._report("ues", handler, columns, cells or {})

    def slices(
        self, *, cells: Mapping[str, Any] | None = None, handler: str | None = None, **columns: Any
    ) -> list[Control]:
        """A report with a row for each slice in each cell."""
        return self._report("slices", handler, columns, cells or {})

    def cells(self, *, handler: str | None = None, **columns: Any) -> list[Control]:
        """A report of cells."""
        return self._report("cells", handler, {}, columns)

    def timer(self, handler: str | None = None) -> list[Control]:
        """Fires each timer, or that of the method called `handler`."""
        timers = _choose("timer", dict(enumerate(self._plan.timers)), handler)
        self._wait_until(min(self._timer_due_us[timer] for timer in timers))
        for timer in timers:
            self._timer_due_us[timer] = self._now_us + self._plan.hello.timers_us[timer]
        return self._tick(bus.Tick(timers=timers))

    def message(self, topic: str, data: Any, sender: str = "another-xapp") -> list[Control]:
        """A message from another xApp."""
        if topic not in self._plan.hello.topics:
            raise InputError(f"the xApp has no such @on.message: {unknown('topic', topic, self._plan.hello.topics)}")
        return self._tick(bus.Tick(publications=[bus.Publication(topic=topic, json=to_json(data), sender=sender)]))

    def policy(self, policy_type: PolicyType | str, policy_id: str, body: dict[str, Any] | None) -> list[Control]:
        """Sets or changes an A1 policy, which must fit its type's schema. With no body, it deletes it."""
        type_id = _type_id(policy_type)
        schemas = {declared.id: declared.schema for declared in self._plan.hello.policy_types}
        if type_id not in schemas:
            raise InputError(f"the xApp has no such @on.policy: {unknown('policy type', type_id, schemas)}")
        if type_id == TRAFFIC_STEERING and not self._cell_ids:
            raise InputError("a steering policy applies only to the network's cells: use Harness(xapp, cell_ids=[...])")
        if body is None:
            del self._policies[self._key_of(type_id, policy_id)]
        else:
            schema = schemas[type_id] if isinstance(policy_type, str) else json.dumps(policy_type.schema)
            self._policies[type_id, policy_id] = checked_policy(type_id, schema or "{}", policy_id, body)
        return self._tick(bus.Tick(policies=bus.Policies(policies=self._policies.values())))

    def policy_status(self, policy_type: PolicyType | str, policy_id: str) -> dict[str, str]:
        """What A1 would say of the policy."""
        return status_object(self._reasons[self._key_of(_type_id(policy_type), policy_id)])

    def outcome(
        self, control: Control, cause: str = "applied", *, rows: Sequence[int] | None = None, detail: str = ""
    ) -> list[Control]:
        """Ends rows of a control that an earlier call returned: by default, all that have no outcome yet."""
        if cause not in _CAUSES:
            raise InputError(unknown("cause", cause, _CAUSES))
        self._check_running()
        sequence = next((number for number, entry in self._ledger().items() if entry.control is control), None)
        if sequence is None:
            raise InputError(
                f"{control!r:.80} awaits no outcome: give one control that an earlier call returned. "
                "Each of its rows gets exactly one outcome"
            )
        open_rows = self._ledger()[sequence].is_open.nonzero()[0].tolist()
        ended = open_rows if rows is None else list(rows)
        if not ended or len(set(ended)) < len(ended) or not set(ended) <= set(open_rows):
            raise InputError(f"rows is {ended!s:.80}, but should be some of those still open: {listing(open_rows)}")
        outcome = e2.Outcome(control=sequence, rows=ended, cause=_CAUSES[cause], detail=detail)
        return self._tick(bus.Tick(outcomes=[outcome]))

    def stop(self) -> list[Control]:
        """Ends the rows that are still open as `unknown`, and runs @on.stop. A stopping xApp sends nothing."""
        if not self._has_started:
            self.start()
        self._has_stopped = True
        self._unwrapped(self._runner.stop)
        return []

    def _report(
        self, event: str, handler: str | None, columns: Mapping[str, Any], cell_columns: Mapping[str, Any]
    ) -> list[Control]:
        reports = enumerate(self._plan.reports)
        methods = {number: method for number, (method, trigger) in reports if trigger.event == event}
        subscriptions = {number: self._plan.hello.subscriptions[number] for number in _choose(event, methods, handler)}
        if not self._policies:
            subscriptions = {number: each for number, each in subscriptions.items() if not each.only_with_policies}
        if not subscriptions:
            raise InputError("the handler has only_with_policies, so give the xApp a policy first")
        given = self._tables(event, columns, cell_columns)
        encoded: dict[int, e2.Report] = {}
        inputs: dict[int, Measured] = {}
        for number, subscription in subscriptions.items():
            encoded[number] = e2.Report()
            inputs[number] = _event_inputs(subscription.event, given) if number in self._evaluators else {}
            for selection in subscription.selections:
                selected = {**given[selection.table].select(selection), **inputs[number].get(selection.table, {})}
                tables.encode(selected, encoded[number].tables[selection.table])

        # The clock moves only now, so that a call which is refused changes nothing.
        self._wait_until(min(self._report_due_us[number] for number in subscriptions))
        tick = bus.Tick()
        for number, report in encoded.items():
            self._report_due_us[number] = self._now_us + subscriptions[number].period_us
            report.time_us = self._now_us
            if number in self._evaluators:
                firing = self._evaluators[number].evaluate(self._now_us, inputs[number])
                if firing is None:
                    continue
                firing.narrow(report)
            tick.indications.add(subscription=number, report=report.SerializeToString())
        return self._tick(tick)

    def _tables(self, event: str, columns: Mapping[str, Any], cell_columns: Mapping[str, Any]) -> dict[str, GivenTable]:
        given = {}
        named_cells = []
        if event in IN_CELLS:
            given[event] = GivenTable(event, columns, self._subscribed(event))
            named_cells = given[event].cells_named()
        given["cells"] = GivenTable("cells", cell_columns, self._subscribed("cells"), self._cell_ids or named_cells)
        given["cells"].include(named_cells)
        if self._plan.per:  # Without these columns no object would get a row, and the test would pass for nothing.
            for table, rows in given.items():
                needed = self._plan.per if table == "cells" else IN_CELLS[table].cell_column
                if rows.rows > 0 and needed not in rows.columns:
                    raise InputError(f"the xApp has an object for each {self._plan.per}, so give the {table}' {needed}")
        return given

    def _subscribed(self, table: str) -> list[str]:
        names: list[str] = []
        for subscription in self._plan.hello.subscriptions:
            for selection in subscription.selections:
                if selection.table == table:
                    names += selection.measurements
        return names

    def _key_of(self, type_id: str, policy_id: str) -> PolicyKey:
        if (type_id, policy_id) not in self._policies:
            raise InputError(unknown("policy", policy_id, [name for kind, name in self._policies if kind == type_id]))
        return (type_id, policy_id)

    def _ledger(self) -> dict[int, OpenControl]:
        dispatcher = self._runner.dispatchers.get(_NETWORK)
        return dispatcher.outbox.ledger if dispatcher else {}

    def _wait_until(self, due_us: int) -> None:
        if not self._was_time_set:
            self._now_us = max(self._now_us, due_us)

    def _check_running(self) -> None:
        if self._has_raised or self._has_stopped:
            ending = "raised" if self._has_raised else "stopped"
            raise InputError(f"the xApp has {ending}, which ends it: give a new object to a new Harness")

    def _tick(self, tick: bus.Tick) -> list[Control]:
        self._check_running()
        tick.network = _NETWORK
        tick.time_us = self._now_us
        self._was_time_set = False
        if not self._has_started:
            tick.joined.CopyFrom(self._network)
            self._has_started = True
        answer = self._unwrapped(lambda: self._runner.receive(bus.BrokerMessage(tick=tick)))
        assert answer is not None
        for publication in answer.done.publications:
            self.published.append(Message(publication.topic, json.loads(publication.json), self._runner.name))
        for enforcement in answer.done.enforcements:
            self._reasons[enforcement.type, enforcement.id] = enforcement.reason
        return [self._ledger()[numbered.sequence].control for numbered in answer.done.controls]

    def _unwrapped(self, run_handlers: Callable[[], _Result]) -> _Result:
        """The SDK wraps a handler's exception in a RunError. A test wants the exception itself."""
        try:
            return run_handlers()
        except RunError as error:
            self._has_raised = True
            raised = error.__cause__ or error
        raise raised  # Outside the `except`, so that the RunError does not become its context.


def _choose(event: str, methods: Mapping[int, str], handler: str | None) -> list[int]:
    """The numbers of the methods that are called `handler`, or of all."""
    if not methods:
        raise InputError(f"the xApp has no @on.{event} handler, or its fields turn it off")
    if handler is not None and handler not in methods.values():
        raise InputError(unknown(f"@on.{event} handler", handler, methods.values()))
    return [number for number, method in methods.items() if handler in (None, method)]


def _event_inputs(event: e2.MeasurementEvent, given: Mapping[str, GivenTable]) -> Measured:
    needed = needed_by(event)
    missing = [name for name in needed if name not in given["ues"].columns]
    if missing and given["ues"].rows > 0:  # It could never fire, and the test would pass for nothing.
        raise InputError(f"the handler's event needs the ues' {listing(missing)}")
    inputs = {}
    for table, names in inputs_of(event).items():
        known = [name for name in names if name in needed or name in given[table].columns]
        inputs[table] = given[table].select(e2.Selection(table=table, measurements=known))
    return inputs


def _type_id(policy_type: PolicyType | str) -> str:
    return policy_type if isinstance(policy_type, str) else policy_type.id
