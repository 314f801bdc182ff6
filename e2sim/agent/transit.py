"""Controls on their way from the RIC to their nodes."""

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from e2proto.arrays import Counts, Ids
from e2proto.errors import listing, unknown
from e2proto.tables import Array
from e2sim.agent.controls import ControlHandler
from e2sim.agent.face import ControlType, Entity, Request
from e2sim.agent.rows import Rows
from e2sim.ran.network import Network
from e2sim.ran.outcomes import Cause, issue_tickets


class _UnderWay(NamedTuple):
    control: ControlHandler
    rows: Rows
    ue_ids: Ids
    """The table of UEs that its indexes are of."""


class Transit:
    """A row takes the round trip to its node's controller, and never overtakes one to the same node or UE."""

    def __init__(self, network: Network, controls: Mapping[str, ControlHandler]) -> None:
        self._network = network
        self._controls = controls
        self._arrivals: defaultdict[int, list[_UnderWay]] = defaultdict(list)  # By step.
        self._last_control_at: Counts = np.zeros(len(network.cells.node_ids), np.int64)  # For each node.

    def send(self, request: Request) -> None:
        """Refuses the rows that can never apply, and sets the others off."""
        outcomes = self._network.outcomes
        control = self._controls.get(request.name)
        if control is None:
            outcomes.close_all(request.number, Cause.UNKNOWN_CONTROL, unknown("control", request.name, self._controls))
            return
        if fault := fault_in_columns(request.name, request.columns, control):
            outcomes.close_all(request.number, Cause.MALFORMED, fault)
            return

        row_count = len(request.columns[control.parameters[0].name])
        rows = Rows(request.columns, issue_tickets(request.number, row_count), outcomes)
        for parameter in control.parameters:
            if parameter.entity:
                rows = rows.resolve(parameter.name, parameter.entity, self._known_ids(parameter.entity))
        rows = rows.without_repeats(control.keys)

        arrival = self._arrival(control, rows, request.sent_us)
        steps = set(arrival.tolist())
        for step in steps:
            arriving = rows if len(steps) == 1 else rows.where(arrival == step)
            self._arrivals[step].append(_UnderWay(control, arriving, self._network.ues.id))

    def deliver(self) -> None:
        """Applies the rows that arrive in the step that has just started."""
        ues = self._network.ues
        for control, rows, ue_ids in self._arrivals.pop(self._network.next_step, ()):
            if ue_ids is not ues.id:
                for parameter in control.parameters:
                    if parameter.entity is Entity.UE:
                        rows = rows.replace(parameter.name, ue_ids[rows[parameter.name]])
                        rows = rows.resolve(parameter.name, Entity.UE, ues.id)
            control.apply(self._network, rows)

    def clear(self) -> None:
        self._arrivals.clear()
        self._last_control_at[:] = 0
        self._network.ues.last_control_at[:] = 0

    def _known_ids(self, entity: Entity) -> Ids:
        match entity:
            case Entity.UE:
                return self._network.ues.id
            case Entity.CELL:
                return self._network.cells.id
            case Entity.SLICE:
                return self._network.slices.id

    def _arrival(self, control: ControlHandler, rows: Rows, sent_us: int) -> Counts:
        """The step in which each row reaches its node."""
        network = self._network
        ues = network.ues
        key = control.parameters[0]
        target = rows[key.name]
        cell = ues.cell[target] if key.entity is Entity.UE else target
        node = network.cells.node[cell]
        sent = min(max(sent_us, 0) // network.step_us, network.latest.number)
        earliest = np.maximum(self._last_control_at[node], network.next_step)
        arrival: Counts = np.maximum(sent + network.transport.placement.round_trip_steps[cell], earliest)
        if key.entity is Entity.UE:
            arrival = np.maximum(arrival, ues.last_control_at[target])
            ues.last_control_at[target] = arrival
        np.maximum.at(self._last_control_at, node, arrival)
        return arrival


def fault_in_columns(name: str, columns: Mapping[str, Array], control: ControlType) -> str | None:
    names = [parameter.name for parameter in control.parameters]
    if columns.keys() != set(names):
        return f"{name} takes the columns {listing(names)}, not {listing(columns)}"
    for parameter in control.parameters:
        values = columns[parameter.name]
        if parameter.vector and values.ndim != 2:
            return f"{parameter.name} takes a vector a row"
        if not parameter.vector and (values.ndim != 1 or (parameter.entity and values.dtype == bool)):
            return f"{parameter.name} takes one number a row"
    return None
