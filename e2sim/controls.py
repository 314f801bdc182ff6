"""Everything that the network lets an xApp change. A new control is one more entry here."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from e2proto import tables
from e2proto.errors import listing, unknown
from e2proto.tables import Array
from e2proto.v1 import e2_pb2 as e2
from e2sim import tickets
from e2sim.network import Network


class Rows:
    """The rows of a control that have no outcome yet. Ids in them have become indexes."""

    def __init__(self, network: Network, columns: dict[str, Array], tickets: Array) -> None:
        self._network, self._columns, self.tickets = network, columns, tickets

    def __getitem__(self, name: str) -> Array:
        return self._columns[name]

    def where(self, mask: Array) -> "Rows":
        return Rows(self._network, {name: values[mask] for name, values in self._columns.items()}, self.tickets[mask])

    def refuse(self, mask: Array, cause: e2.Cause.ValueType, detail: str) -> "Rows":
        """Fails those rows, and returns the others."""
        if not np.count_nonzero(mask):
            return self
        self._network.outcomes.close(self.tickets[mask], cause, detail)
        return self.where(~mask)

    def within(self, name: str, most: Array | float, limit: str) -> "Rows":
        # The slack lets an xApp send back a limit that it was told in single precision.
        valid = (self[name] >= 0) & (self[name] <= most * (1 + 1e-6))
        return self.refuse(~valid, e2.CAUSE_OUT_OF_RANGE, f"{name} must be from 0 to {limit}")

    def resolve(self, parameter: e2.Parameter) -> "Rows":
        kind, cause, ids = {
            e2.ENTITY_UE: ("UE", e2.CAUSE_UNKNOWN_UE, self._network.ue_ids),
            e2.ENTITY_CELL: ("cell", e2.CAUSE_UNKNOWN_CELL, self._network.cell_ids),
            e2.ENTITY_SLICE: ("slice", e2.CAUSE_UNKNOWN_SLICE, self._network.slices.ids),
        }[parameter.entity]
        given = self[parameter.name]
        index = ids.searchsorted(given)
        rows = Rows(self._network, self._columns | {parameter.name: index}, self.tickets)
        wrong = ids.take(index, mode="clip") != given if len(ids) else np.ones(len(given), bool)
        if not np.count_nonzero(wrong):
            return rows
        strangers = listing(np.unique(given[wrong]), 5)
        return rows.refuse(wrong, cause, f"no {kind} has the id {strangers}. Known: {listing(ids, 20)}")

    def applied(self) -> None:
        self._network.outcomes.close(self.tickets, e2.CAUSE_APPLIED)


def _connected(network: Network, rows: Rows) -> Rows:
    rows = rows.refuse(~network.present[rows["ue"]], e2.CAUSE_UNKNOWN_UE, "the UE is not in the network now")
    return rows.refuse(~network.connections.attached[rows["ue"]], e2.CAUSE_NOT_CONNECTED, "the UE has no serving cell")


def _working(network: Network, rows: Rows, cells: Array) -> Rows:
    return rows.refuse(network.cells.failed[cells], e2.CAUSE_CELL_UNAVAILABLE, "the cell has failed")


def _hand_over(network: Network, rows: Rows) -> None:
    connections = network.connections
    rows = _connected(network, rows)
    rows = rows.refuse(connections.in_handover[rows["ue"]], e2.CAUSE_IN_HANDOVER, "another handover is under way")
    at_home = connections.cell[rows["ue"]] == rows["target_cell"]
    rows = rows.refuse(at_home, e2.CAUSE_ALREADY_SERVING, "the target already serves the UE")
    connections.start_handover(rows["ue"], rows["target_cell"], rows.tickets, network.step + 1)


def _set_power(network: Network, rows: Rows) -> None:
    rows = _connected(network, rows)
    rows = _working(network, rows, network.connections.cell[rows["ue"]])
    rows = rows.within("power_w", network.max_power_w[network.connections.cell[rows["ue"]]], "the cell's max_power_w")
    network.set_power(rows["ue"], rows["power_w"])
    rows.applied()


def _set_site(network: Network, rows: Rows) -> None:
    rows = _working(network, rows, rows["cell"])
    network.transport.assign(rows["cell"], rows["site"])
    rows.applied()


def _set_quota(network: Network, rows: Rows) -> None:
    rows = _working(network, rows, rows["cell"])
    rows = rows.within("quota_pct", 100, "100")
    network.stations.set_quota(rows["cell"], rows["quota_pct"].clip(max=100) / 100)
    rows.applied()


def _set_slices(network: Network, rows: Rows) -> None:
    slices = network.slices
    rows = _working(network, rows, rows["cell"])
    rows = rows.within("max_pct", 100, "100")
    rows = rows.within("min_pct", rows["max_pct"], "max_pct")
    least_pct = slices.min_pct.copy()
    least_pct[rows["cell"] * slices.count + rows["slice"]] = rows["min_pct"]
    too_much = least_pct.reshape(-1, slices.count).sum(axis=1)[rows["cell"]] > 100 + 1e-4
    rows = rows.refuse(too_much, e2.CAUSE_OUT_OF_RANGE, "the cell's minimums would add up to over 100")
    slices.set_quotas(rows["cell"] * slices.count + rows["slice"], rows["min_pct"], rows["max_pct"])
    rows.applied()


def _set_sleep(network: Network, rows: Rows) -> None:
    cells = network.cells
    rows = rows.refuse(~np.isin(rows["asleep"], (0, 1)), e2.CAUSE_OUT_OF_RANGE, "asleep must be true or false")
    busy = (cells.failed | cells.waking)[rows["cell"]]
    rows = rows.refuse(busy, e2.CAUSE_CELL_UNAVAILABLE, "the cell has failed, or is waking up")
    wakes = (rows["asleep"] == 0) & cells.asleep[rows["cell"]]
    cells.wake(rows["cell"][wakes], rows.tickets[wakes], network.step + 1)
    cells.sleep(rows["cell"][rows["asleep"] == 1])
    rows.where(~wakes).applied()


@dataclass(frozen=True)
class Control:
    description: str
    parameters: list[e2.Parameter]  # The first is the key.
    apply: Callable[[Network, Rows], None]
    subkeys: tuple[str, ...] = ()


UE, CELL = e2.Parameter(name="ue", entity=e2.ENTITY_UE), e2.Parameter(name="cell", entity=e2.ENTITY_CELL)

CONTROLS = {
    "Handover": Control(
        "Moves a UE to another cell. The outcome comes when the procedure ends.",
        [UE, e2.Parameter(name="target_cell", entity=e2.ENTITY_CELL)],
        _hand_over,
    ),
    "TxPower": Control(
        "Sets the power of a UE's data PRBs, from 0 to its cell's max_power_w. It lasts through handovers.",
        [UE, e2.Parameter(name="power_w", unit="W")],
        _set_power,
    ),
    "ControllerSite": Control(
        "Puts a node's controller on the node `site`. Every later control to it takes that round trip.",
        [CELL, e2.Parameter(name="site", entity=e2.ENTITY_CELL)],
        _set_site,
    ),
    "CpuQuota": Control(
        "Sets a vBS's CPU quota, from 0 to 100% of a full one.",
        [CELL, e2.Parameter(name="quota_pct", unit="%")],
        _set_quota,
    ),
    "PrbQuota": Control(
        "Sets a slice's least and greatest share of a cell's PRBs. A cell's minimums add up to 100 at most.",
        [
            CELL,
            e2.Parameter(name="slice", entity=e2.ENTITY_SLICE),
            *(e2.Parameter(name=n, unit="%") for n in ("min_pct", "max_pct")),
        ],
        _set_slices,
        subkeys=("slice",),
    ),
    "CellSleep": Control(
        "Puts a cell to sleep, with any UEs still in it; or wakes it, with the outcome once it is back on the air.",
        [CELL, e2.Parameter(name="asleep")],
        _set_sleep,
    ),
}


def declarations(controls: Mapping[str, Control]) -> list[e2.ControlType]:
    return [
        e2.ControlType(
            name=name, key=c.parameters[0].name, subkeys=c.subkeys, parameters=c.parameters, description=c.description
        )
        for name, c in controls.items()
    ]


def schedule(
    controls: Mapping[str, Control], network: Network, request: e2.ControlRequest
) -> Iterator[tuple[int, Control, Rows]]:
    """Fails the rows that can never apply, and gives the others with the step at which each reaches its node."""
    control = controls.get(request.control.name)
    if control is None:
        detail = unknown("control", request.control.name, controls)
        network.outcomes.close_all(request.id, e2.CAUSE_UNKNOWN_CONTROL, detail)
        return
    try:
        columns = _columns(request.control, control)
    except tables.TableError as error:
        network.outcomes.close_all(request.id, e2.CAUSE_MALFORMED, str(error))
        return
    rows = Rows(network, columns, tickets.issue(request.id, request.control.table.rows))
    for parameter in control.parameters:
        if parameter.entity:
            rows = rows.resolve(parameter)
    key = control.parameters[0]
    targets = rows[key.name] * network.slices.count + rows["slice"] if "slice" in columns else rows[key.name]
    if len(set(targets.tolist())) < len(targets):
        repeated = np.ones(len(rows.tickets), bool)
        repeated[np.unique(targets, return_index=True)[1]] = False
        rows = rows.refuse(repeated, e2.CAUSE_DUPLICATE, f"an earlier row has the same {key.name}")
    node = network.connections.cell[rows[key.name]] if key.entity == e2.ENTITY_UE else rows[key.name]
    sent = min(max(request.time_us, 0) // network.step_us, network.step)
    arrival = np.maximum(sent + network.transport.round_trip_steps[node], network.step + 1)
    arrival = np.maximum(arrival, network.last_arrival_at_node[node])
    if key.entity == e2.ENTITY_UE:
        arrival = np.maximum(arrival, network.last_arrival_at_ue[rows[key.name]])
        network.last_arrival_at_ue[rows[key.name]] = arrival
    np.maximum.at(network.last_arrival_at_node, node, arrival)
    steps = sorted(set(arrival.tolist()))
    for step in steps:
        yield step, control, rows if len(steps) == 1 else rows.where(arrival == step)


def _columns(sent: e2.Control, control: Control) -> dict[str, Array]:
    columns, names = tables.decode(sent.table), [parameter.name for parameter in control.parameters]
    if set(columns) != set(names):
        raise tables.TableError(f"{sent.name} takes the columns {listing(names)}, not {listing(columns)}")
    for parameter in control.parameters:
        values = columns[parameter.name]
        if values.ndim != 1 + parameter.vector or (parameter.entity and values.dtype == bool):
            raise tables.TableError(f"{parameter.name} takes {'a vector' if parameter.vector else 'one number'} a row")
    return columns
