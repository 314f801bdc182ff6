"""Tickets follow the rows of controls through the network, until each has its outcome."""

from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from e2proto.arrays import Ids

# A ticket is a control's number and a row of it, in one integer. No control has the number 0.
Tickets = Ids
NO_TICKET = 0
_ROWS = 2**24  # More than a message can hold of any control that has an id in it.


class Cause(Enum):
    """How a row of a control ended. e2.proto explains each."""

    APPLIED = auto()
    MALFORMED = auto()
    UNKNOWN_CONTROL = auto()
    UNKNOWN_UE = auto()
    UNKNOWN_CELL = auto()
    UNKNOWN_SLICE = auto()
    OUT_OF_RANGE = auto()
    DUPLICATE = auto()
    NOT_CONNECTED = auto()
    CELL_UNAVAILABLE = auto()
    NOT_RECORDED = auto()
    ALREADY_SERVING = auto()
    IN_HANDOVER = auto()
    PREPARATION_FAILED = auto()
    ADMISSION_REFUSED = auto()
    EXECUTION_FAILED = auto()
    COMPLETION_FAILED = auto()


class RequestOutcome(NamedTuple):
    """Rows of one control that ended together."""

    control: int
    """Its number."""
    rows: list[int]
    """An empty list stands for all."""
    cause: Cause
    detail: str


def issue_tickets(control: int, rows: int) -> Tickets:
    return np.arange(control * _ROWS, control * _ROWS + rows)


class Outcomes:
    """Collects outcomes until the agent takes them."""

    def __init__(self) -> None:
        self._outcomes: list[RequestOutcome] = []

    def close(self, tickets: Tickets, cause: Cause, detail: str = "") -> None:
        rows_of_control: dict[int, list[int]] = {}
        for ticket in tickets.tolist():
            if ticket != NO_TICKET:
                control, row = divmod(ticket, _ROWS)
                rows_of_control.setdefault(control, []).append(row)
        for control, rows in sorted(rows_of_control.items()):
            self._outcomes.append(RequestOutcome(control, rows, cause, detail))

    def close_all(self, control: int, cause: Cause, detail: str) -> None:
        """For a control that is refused before it has tickets."""
        self._outcomes.append(RequestOutcome(control, [], cause, detail))

    def take(self) -> list[RequestOutcome]:
        taken = self._outcomes
        self._outcomes = []
        return taken
