"""Speaks riclab's E2 for any agent: messages from the RIC in, steps out. It does no I/O and reads no clock."""

import itertools
import secrets
from dataclasses import dataclass

from e2proto import PROTOCOL_VERSION, subscriptions, tables
from e2proto.names import checked_name
from e2proto.v1 import e2_pb2 as e2
from e2sim.agent.face import Agent, ControlType, Declaration, MeasurementType, Parameter, Request
from e2sim.agent.reporting import Report, Reporter
from e2sim.ran.outcomes import Cause

_CAUSES = {cause: e2.Cause.Value(f"CAUSE_{cause.name}") for cause in Cause}


@dataclass
class _Subscription:
    period_us: int
    reporter: Reporter


@dataclass
class _OpenRequest:
    id: int
    """On this connection."""
    open_rows: int


class ProtobufAdapter:
    def __init__(self, agent: Agent, *, name: str, seed: int, lockstep: bool) -> None:
        self._agent = agent
        self._declaration = agent.declare()
        self.network = encode_declaration(self._declaration)
        self.network.name = checked_name(name)
        self.network.epoch = secrets.randbits(63)
        self.network.seed = seed
        self.network.lockstep = lockstep
        self._subscriptions: dict[int, _Subscription] = {}
        self._numbers = itertools.count(1)
        self._open: dict[int, _OpenRequest] = {}  # By the number that the agent knows it by.
        self._unreadable: list[e2.Outcome] = []
        self._announced_us: int | None = None

    @property
    def has_announced(self) -> bool:
        return self._announced_us is not None

    def setup(self, token: str) -> e2.AgentMessage:
        """The first message of a connection. What the last connection asked for is forgotten."""
        self._subscriptions.clear()
        self._open.clear()
        self._unreadable.clear()
        self._agent.drop_requests()
        self.network.time_us = self._agent.read().time_us
        return e2.AgentMessage(setup=e2.Setup(protocol_version=PROTOCOL_VERSION, token=token, network=self.network))

    def receive(self, message: e2.RicMessage) -> e2.AgentMessage | None:
        """Takes a subscription or a control, and returns the answer if it has one at once."""
        match message.WhichOneof("kind"):
            case "subscription_request":
                return e2.AgentMessage(subscription_response=self._subscribe(message.subscription_request))
            case "subscription_delete":
                self._subscriptions.pop(message.subscription_delete.id, None)
            case "control_request":
                self._control(message.control_request)
        return None

    def announce(self) -> e2.AgentMessage:
        """The latest step, for the RIC. Call it once for each."""
        reading = self._agent.read()
        now_us = reading.time_us
        before_us = now_us - 1 if self._announced_us is None else self._announced_us
        self._announced_us = now_us
        message = e2.AgentMessage()
        message.step.time_us = now_us
        self._add_outcomes(message.step)
        for subscription_id, subscription in self._subscriptions.items():
            if subscriptions.is_due(subscription.period_us, before_us, now_us):
                report = encode_report(now_us, subscription.reporter.report(reading))
                message.step.indications.add(subscription=subscription_id, report=report.SerializeToString())
            else:
                subscription.reporter.accumulate(reading)
        return message

    def _subscribe(self, request: e2.SubscriptionRequest) -> e2.SubscriptionResponse:
        error = subscriptions.refusal(request.subscription, self.network)
        if error is None:
            subscription = subscriptions.spelt_out(request.subscription, self.network)
            wanted = {selection.table: selection.measurements for selection in subscription.selections}
            self._subscriptions[request.id] = _Subscription(subscription.period_us, Reporter(self._declaration, wanted))
        return e2.SubscriptionResponse(id=request.id, error=error)

    def _control(self, request: e2.ControlRequest) -> None:
        control = request.control
        try:
            columns = tables.decode(control.table)
        except tables.TableError as error:
            self._unreadable.append(e2.Outcome(control=request.id, cause=e2.CAUSE_MALFORMED, detail=str(error)))
            return
        if control.table.rows:
            number = next(self._numbers)
            self._open[number] = _OpenRequest(request.id, control.table.rows)
            self._agent.apply(Request(number, control.name, columns, request.time_us))

    def _add_outcomes(self, step: e2.Step) -> None:
        while self._unreadable:
            step.outcomes.append(self._unreadable.pop(0))
        for outcome in self._agent.take_outcomes():
            request = self._open.get(outcome.control)
            if request is None:  # It came over an earlier connection.
                continue
            step.outcomes.add(
                control=request.id, rows=outcome.rows, cause=_CAUSES[outcome.cause], detail=outcome.detail
            )
            request.open_rows -= len(outcome.rows) or request.open_rows
            if not request.open_rows:
                del self._open[outcome.control]


def encode_report(time_us: int, report: Report) -> e2.Report:
    encoded = e2.Report(time_us=time_us)
    for table, columns in report.items():
        tables.encode(columns, encoded.tables[table])
    return encoded


def encode_declaration(declaration: Declaration) -> e2.Network:
    return e2.Network(
        cells=[e2.Cell(plmn=cell.plmn, nci=cell.nci) for cell in declaration.cells],
        measurements=[
            _encode_measurement(table, name, measurement)
            for table, measurements in declaration.measurements.items()
            for name, measurement in measurements.items()
        ],
        controls=[_encode_control(name, control) for name, control in declaration.controls.items()],
    )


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
