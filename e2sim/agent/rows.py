"""The rows of a control that have no outcome yet."""

from collections.abc import Mapping

import numpy as np

from e2proto.arrays import Flags, Ids, Values
from e2proto.errors import listing
from e2proto.tables import Array
from e2sim.agent.face import Entity
from e2sim.ran.outcomes import Cause, Outcomes, Tickets

_UNKNOWN = {
    Entity.UE: ("UE", Cause.UNKNOWN_UE),
    Entity.CELL: ("cell", Cause.UNKNOWN_CELL),
    Entity.SLICE: ("slice", Cause.UNKNOWN_SLICE),
}


class Rows:
    """A method that refuses some of them returns the others."""

    def __init__(self, columns: Mapping[str, Array], tickets: Tickets, outcomes: Outcomes) -> None:
        self._columns = columns
        self.tickets = tickets
        self._outcomes = outcomes

    def __getitem__(self, name: str) -> Array:
        return self._columns[name]

    def __len__(self) -> int:
        return len(self.tickets)

    def where(self, chosen: Flags) -> "Rows":
        columns = {name: values[chosen] for name, values in self._columns.items()}
        return Rows(columns, self.tickets[chosen], self._outcomes)

    def replace(self, name: str, values: Array) -> "Rows":
        return Rows({**self._columns, name: values}, self.tickets, self._outcomes)

    def refuse(self, chosen: Flags, cause: Cause, detail: str) -> "Rows":
        if not np.count_nonzero(chosen):  # Three times as quick as `any`, and there are several for each control.
            return self
        self._outcomes.close(self.tickets[chosen], cause, detail)
        return self.where(~chosen)

    def within(self, name: str, most: Values | float, limit: str = "", *, least: float = 0) -> "Rows":
        """Refuses the rows whose value is not from `least` to `most`, which people know as `limit` if it varies."""
        # The slack lets an xApp send back a limit that it was told in single precision.
        is_valid = (self[name] >= least) & (self[name] <= most + np.abs(most) * 1e-6)
        return self.refuse(~is_valid, Cause.OUT_OF_RANGE, f"{name} must be from {least} to {limit or most}")

    def resolve(self, name: str, entity: Entity, known: Ids) -> "Rows":
        """Turns a column of ids into indexes of `known`, and refuses the rows whose id is not there."""
        ids = self[name]
        indexes = known.searchsorted(ids)
        is_unknown = known.take(indexes, mode="clip") != ids if len(known) else np.ones(len(ids), bool)
        rows = self.replace(name, indexes)
        if not np.count_nonzero(is_unknown):
            return rows
        kind, cause = _UNKNOWN[entity]
        strangers = listing(np.unique(ids[is_unknown]), 5)
        return rows.refuse(is_unknown, cause, f"no {kind} has the id {strangers}. Known: {listing(known, 20)}")

    def without_repeats(self, keys: list[str]) -> "Rows":
        """Refuses each row that has the keys of an earlier one."""
        targets = list(zip(*(self[key].tolist() for key in keys), strict=True))
        if len(set(targets)) == len(targets):
            return self
        is_repeat = np.ones(len(self), bool)
        is_repeat[np.unique(targets, axis=0, return_index=True)[1]] = False
        return self.refuse(is_repeat, Cause.DUPLICATE, f"an earlier row has the same {' and '.join(keys)}")

    def applied(self) -> None:
        self._outcomes.close(self.tickets, Cause.APPLIED)
