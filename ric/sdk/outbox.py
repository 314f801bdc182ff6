"""What an xApp sends to one network: its answer to the present tick, and the ledger of controls without an outcome."""

from dataclasses import dataclass

import numpy as np

from e2proto.arrays import Flags
from e2proto.v1 import bus_pb2 as bus
from ric.sdk.controls import Control, Outcome
from ric.sdk.xapp import XApp


@dataclass
class OpenControl:
    control: Control
    sender: XApp
    group: int | None
    """The sender's."""
    is_open: Flags
    """True for each row that has no outcome yet."""


class Outbox:
    def __init__(self, time_us: int) -> None:
        self.time_us = time_us  # That of the tick which is being answered.
        self.done = bus.Done()
        self.ledger: dict[int, OpenControl] = {}  # By sequence number.
        self.overloaded: list[int] = []  # Controls that did not fit in the last answer.

    def add(self, sequence: int, control: Control, sender: XApp, group: int | None) -> None:
        control.encode(self.done.controls.add(sequence=sequence).control)
        self.ledger[sequence] = OpenControl(control, sender, group, is_open=np.ones(len(control), bool))

    def take(self, most_controls: int) -> bus.Done:
        """The answer, with at most so many controls. 0 is no limit."""
        done = self.done
        self.done = bus.Done()
        if most_controls:
            for numbered in done.controls[most_controls:]:
                self.overloaded.append(numbered.sequence)
                done.overloaded_rows += numbered.control.table.rows
            del done.controls[most_controls:]
        return done

    def discard(self) -> None:
        """Forgets the answer. Its controls stay in the ledger."""
        self.done = bus.Done()

    def awaited(self) -> list[int]:
        """The controls that have left this process, and have rows without an outcome."""
        unsent = {numbered.sequence for numbered in self.done.controls}
        return [sequence for sequence in self.ledger if sequence not in unsent]

    def settle(self, sequence: int, rows: list[int], cause: str, detail: str) -> Outcome:
        """Ends those rows of a control or, with none, all that are still open."""
        entry = self.ledger[sequence]
        ended = np.array(rows) if rows else entry.is_open.nonzero()[0]
        entry.is_open[ended] = False
        if np.count_nonzero(entry.is_open) == 0:  # It takes under a third of the time of any().
            del self.ledger[sequence]
        return Outcome(entry.control, ended, cause, detail)
