"""Speaks riclab's E2 for any agent: messages from the RIC in, steps out. It does no I/O and reads no clock."""

import itertools
import secrets
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from e2proto import PROTOCOL_VERSION, subscriptions, tables
from e2proto.arrays import Ids
from e2proto.credentials import fault_token
from e2proto.event_reports import EventEvaluator
from e2proto.names import checked_name
from e2proto.tables import Array
from e2proto.v1 import e2_pb2 as e2
from e2sim.agent.degradation import Conditions, Degradation, DelayLine
from e2sim.agent.disconnection import ConnectedPart
from e2sim.agent.face import Agent, ControlType, Declaration, GlobalCellId, MeasurementType, Parameter, Reading, Request
from e2sim.agent.reporting import Report, Reporter
from e2sim.ran.outcomes import Cause, RequestOutcome

_CAUSES = {cause: e2.Cause.Value(f"CAUSE_{cause.name}") for cause in Cause}


@dataclass
class _Event:
    evaluator: EventEvaluator
    inputs: Reporter
    """The few measurements that it takes. The rest are read only when it fires."""
    reports_sent: int = 0


@dataclass
class _Subscription:
    period_us: int
    reporter: Reporter
    event: _Event | None


@dataclass
class _OpenRequest:
    id: int
    """On this connection."""
    open_rows: int
    rows_on_wire: list[int] | None
    """The number of each row that the agent got, if it did not get all."""


class ProtobufAdapter:
    def __init__(self, agent: Agent, *, name: str, seed: int, lockstep: bool) -> None:
        self._agent = agent
        self._declaration = agent.declare()
        self.network = encode_declaration(self._declaration)
        self.network.name = checked_name(name)
        self.network.epoch = secrets.randbits(63)
        self.network.seed = seed
        self.network.lockstep = lockstep
        self.network.events.extend(subscriptions.EVENT_KINDS)
        self._subscriptions: dict[int, _Subscription] = {}
        self._numbers = itertools.count(1)
        self._open: dict[int, _OpenRequest] = {}  # By the number that the agent knows it by.
        self._refused: list[e2.Outcome] = []  # Of rows that never reach the agent.
        self.announced_us: int | None = None
        self._token = ""
        self.lab_token = ""
        """Whoever connects it sets this, if the RIC is to take its faults."""

        self._degradation = Degradation(seed)
        self._is_degraded = False  # Until the step after it ends, in which all that was on its way arrives.
        self._late_steps: DelayLine[e2.Step] = DelayLine()
        self._late_controls: DelayLine[e2.ControlRequest] = DelayLine()
        self._disconnected: Ids = np.empty(0, np.int64)
        self._cells_have_changed = False

    def read(self) -> Reading:
        """The agent's latest step, with any disconnected nodes in it."""
        return self._agent.read()

    def setup(self, token: str) -> e2.AgentMessage:
        """The first message of a connection. What the last connection asked for is forgotten."""
        self._token = token
        self.forget_connection()
        self.network.time_us = self._agent.read().time_us
        return e2.AgentMessage(setup=e2.Setup(protocol_version=PROTOCOL_VERSION, token=token, network=self.network))

    def setup_again(self) -> e2.AgentMessage:
        return self.setup(self._token)

    def forget_connection(self) -> None:
        self._subscriptions.clear()
        self._open.clear()
        self._refused.clear()
        self._late_steps.clear()
        self._late_controls.clear()
        self._cells_have_changed = False
        self._agent.drop_requests()

    def fault_message(self, fault: e2.Fault) -> e2.AgentMessage:
        message = e2.AgentMessage(fault=fault)
        message.fault.token = fault_token(self.lab_token)
        return message

    def degrade(self, conditions: Conditions) -> None:
        """From now on reports, outcomes and controls are that late. The clock and subscriptions never are."""
        self._degradation.set(conditions)
        self._late_steps.hasten(conditions.delay_us + conditions.jitter_us)
        self._late_controls.hasten(conditions.delay_us + conditions.jitter_us)
        self._is_degraded = True

    def set_connected(self, cell_ids: Ids, *, connected: bool) -> None:
        if connected:
            self._disconnected = np.setdiff1d(self._disconnected, cell_ids)
        else:
            self._disconnected = np.union1d(self._disconnected, cell_ids)
        lost = set(self._disconnected.tolist())
        del self.network.cells[:]
        self.network.cells.extend(_encode_cell(cell) for cell in self._declaration.cells if cell.nci not in lost)
        self._cells_have_changed = True

    def receive(self, message: e2.RicMessage) -> e2.AgentMessage | None:
        """Takes a subscription or a control, and returns the answer if it has one at once."""
        match message.WhichOneof("kind"):
            case "subscription_request":
                return e2.AgentMessage(subscription_response=self._subscribe(message.subscription_request))
            case "subscription_delete":
                self._subscriptions.pop(message.subscription_delete.id, None)
            case "control_request" if self._is_degraded:
                now_us = self._agent.read().time_us
                self._late_controls.put(message.control_request, now_us, self._degradation.luck.downlink_delay_us)
                self._take_late_controls(now_us)
            case "control_request":
                self._control(message.control_request)
        return None

    def announce(self) -> e2.AgentMessage:
        """The latest step, for the RIC. Call this or `news` once for each."""
        return self.news() or empty_step(self.announced_us or 0)

    def news(self) -> e2.AgentMessage | None:
        """The same, or None if the step has nothing but its time."""
        reading: Reading = self._agent.read()
        if len(self._disconnected):
            reading = ConnectedPart(reading, self._disconnected)
        now_us = reading.time_us
        before_us = now_us - 1 if self.announced_us is None else self.announced_us
        self.announced_us = now_us
        outcomes = self._agent.take_outcomes()
        reports = []
        for subscription_id, subscription in self._subscriptions.items():
            if not subscriptions.is_due(subscription.period_us, before_us, now_us):
                subscription.reporter.accumulate(reading)
            elif (report := _due_report(subscription, reading)) is not None:
                reports.append((subscription_id, subscription, report))
        if not (outcomes or reports or self._refused or self._cells_have_changed or self._is_degraded):
            return None

        message = empty_step(now_us)
        step = message.step
        self._add_outcomes(step, outcomes)
        for subscription_id, subscription, report in reports:
            number = subscription.event.reports_sent if subscription.event else 0
            step.indications.add(subscription=subscription_id, report=report.SerializeToString(), number=number)
        if self._cells_have_changed:
            self._cells_have_changed = False
            step.cells.CopyFrom(e2.ConnectedCells(cells=self.network.cells))
        return e2.AgentMessage(step=self._over_bad_link(step)) if self._is_degraded else message

    def _reporter(self, wanted: Mapping[str, Iterable[str]]) -> Reporter:
        return Reporter(self._declaration, wanted)

    def _over_bad_link(self, sent: e2.Step) -> e2.Step:
        """Sets the step's contents off, and returns those of earlier steps that arrive now."""
        now_us = sent.time_us
        self._degradation.draw()
        luck = self._degradation.luck
        if luck.loses_reports:
            sent.ClearField("indications")
        self._late_steps.put(sent, now_us, luck.uplink_delay_us)
        arrived = e2.Step(time_us=now_us)
        for step, _ in self._late_steps.arrivals(now_us):
            arrived.indications.extend(step.indications)
            arrived.outcomes.extend(step.outcomes)
            if step.HasField("cells"):
                arrived.cells.CopyFrom(step.cells)
        self._take_late_controls(now_us)
        self._is_degraded = self._degradation.conditions != Conditions()
        return arrived

    def _take_late_controls(self, now_us: int) -> None:
        for request, delay_us in self._late_controls.arrivals(now_us):
            # Its round trip to the node starts only now.
            request.time_us = min(request.time_us, now_us) + delay_us
            self._control(request)

    def _subscribe(self, request: e2.SubscriptionRequest) -> e2.SubscriptionResponse:
        error = subscriptions.refusal(request.subscription, self.network)
        if error is None:
            subscription = subscriptions.spelt_out(request.subscription, self.network)
            wanted = {selection.table: selection.measurements for selection in subscription.selections}
            event = None
            if subscription.HasField("event"):
                inputs = subscriptions.declared_inputs(subscription.event, self.network)
                event = _Event(EventEvaluator(subscription.event), Reporter(self._declaration, inputs))
            self._subscriptions[request.id] = _Subscription(subscription.period_us, self._reporter(wanted), event)
        return e2.SubscriptionResponse(id=request.id, error=error)

    def _control(self, request: e2.ControlRequest) -> None:
        control = request.control
        try:
            columns = tables.decode(control.table)
        except tables.TableError as error:
            self._refused.append(e2.Outcome(control=request.id, cause=e2.CAUSE_MALFORMED, detail=str(error)))
            return
        rows = control.table.rows
        rows_on_wire = self._reachable_rows(request, columns) if len(self._disconnected) else None
        if rows_on_wire is not None:
            columns = {name: values[rows_on_wire] for name, values in columns.items()}
            rows = len(rows_on_wire)
        if rows:
            number = next(self._numbers)
            self._open[number] = _OpenRequest(request.id, rows, rows_on_wire)
            self._agent.apply(Request(number, control.name, columns, request.time_us))

    def _reachable_rows(self, request: e2.ControlRequest, columns: dict[str, Array]) -> list[int] | None:
        """Refuses the others. None stands for all."""
        control_type = self._declaration.controls.get(request.control.name)
        if control_type is None or not columns:
            return None
        connected = ConnectedPart(self._agent.read(), self._disconnected)
        is_unreachable = connected.unreachable_rows(control_type, columns, request.control.table.rows)
        if not is_unreachable.any():
            return None
        refusal = e2.Outcome(
            control=request.id,
            rows=np.flatnonzero(is_unreachable).tolist(),
            cause=e2.CAUSE_NODE_DISCONNECTED,
            detail="the cell's node has lost its E2 link",
        )
        self._refused.append(refusal)
        reachable: list[int] = np.flatnonzero(~is_unreachable).tolist()
        return reachable

    def _add_outcomes(self, step: e2.Step, outcomes: list[RequestOutcome]) -> None:
        while self._refused:
            step.outcomes.append(self._refused.pop(0))
        for outcome in outcomes:
            request = self._open.get(outcome.control)
            if request is None:  # It came over an earlier connection.
                continue
            rows = outcome.rows
            if request.rows_on_wire is not None:
                rows = [request.rows_on_wire[row] for row in rows] or request.rows_on_wire
            step.outcomes.add(control=request.id, rows=rows, cause=_CAUSES[outcome.cause], detail=outcome.detail)
            request.open_rows -= len(outcome.rows) or request.open_rows
            if not request.open_rows:
                del self._open[outcome.control]


def _due_report(subscription: _Subscription, reading: Reading) -> e2.Report | None:
    """That of the period which ends now, unless it has an event that does not fire."""
    reporter = subscription.reporter
    event = subscription.event
    if event is None:
        return encode_report(reading.time_us, reporter.report(reading))
    if event.evaluator.takes_heard and (heard := reading.heard()):
        firing = event.evaluator.evaluate_heard(reading.time_us, heard)
    else:
        firing = event.evaluator.evaluate(reading.time_us, event.inputs.report(reading))
    if firing is None:
        reporter.skip()
        return None
    event.reports_sent += 1
    other_tables = reporter.report(reading)
    ues = other_tables.pop("ues", None) or {"id": reading.ids("ues")}
    report = encode_report(reading.time_us, other_tables)
    firing.encode(ues, report)
    return report


def empty_step(time_us: int) -> e2.AgentMessage:
    message = e2.AgentMessage()
    message.step.time_us = time_us
    return message


def encode_report(time_us: int, report: Report) -> e2.Report:
    encoded = e2.Report(time_us=time_us)
    for table, columns in report.items():
        tables.encode(columns, encoded.tables[table])
    return encoded


def encode_declaration(declaration: Declaration) -> e2.Network:
    return e2.Network(
        cells=map(_encode_cell, declaration.cells),
        measurements=[
            _encode_measurement(table, name, measurement)
            for table, measurements in declaration.measurements.items()
            for name, measurement in measurements.items()
        ],
        controls=[_encode_control(name, control) for name, control in declaration.controls.items()],
    )


def _encode_cell(cell: GlobalCellId) -> e2.Cell:
    return e2.Cell(plmn=cell.plmn, nci=cell.nci)


def _encode_measurement(table: str, name: str, measurement: MeasurementType) -> e2.Measurement:
    return e2.Measurement(
        table=table,
        name=name,
        unit=measurement.unit,
        window=e2.Window.Value(f"WINDOW_{measurement.window.name}"),
        description=measurement.description,
        on_request=measurement.on_request,
    )


def _encode_control(name: str, control: ControlType) -> e2.ControlType:
    key, *subkeys = control.keys
    parameters = map(_encode_parameter, control.parameters)
    return e2.ControlType(name=name, key=key, subkeys=subkeys, parameters=parameters, description=control.description)


def _encode_parameter(parameter: Parameter) -> e2.Parameter:
    entity = e2.Entity.Value(f"ENTITY_{parameter.entity.name}") if parameter.entity else e2.ENTITY_UNSPECIFIED
    return e2.Parameter(name=parameter.name, unit=parameter.unit, entity=entity, vector=parameter.vector)
