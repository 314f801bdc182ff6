"""An xApp's objects in one network, the order of their events, and the ledger of their controls."""

import copy
import json
import logging
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from e2proto import NO_CELL
from e2proto.errors import InputError, cause_name
from e2proto.policies import best_reason
from e2proto.tables import Array
from e2proto.v1 import bus_pb2 as bus
from e2proto.v1 import e2_pb2 as e2
from ric.sdk.context import Entry, ObjectContext
from ric.sdk.controls import Outcome
from ric.sdk.policies import Policy
from ric.sdk.reports import IN_CELLS, CellReport, decode_cells
from ric.sdk.xapp import Message

if TYPE_CHECKING:
    from ric.sdk.runner import XAppRunner

log = logging.getLogger("ric.sdk")

# These point to a bug in the xApp, so its author hears of them even with no handler for outcomes.
_BUGS = {"malformed", "overload", "not_permitted", "out_of_range", "duplicate"}
_BUGS |= {"unknown_control", "unknown_ue", "unknown_cell", "unknown_slice"}


class Dispatcher:
    def __init__(self, runtime: "XAppRunner", declaration: e2.Network) -> None:
        self.runtime, self.declaration = runtime, declaration
        self.time_us = declaration.time_us
        self.done = bus.Done()
        self.ledger: dict[int, Entry] = {}
        self._parts: dict[int | None, ObjectContext] = {}
        self._policies: dict[tuple[str, str], str] = {}
        self._reported: dict[tuple[str, str], str] = {}
        self._check_every_policy = False  # Set when policies or objects come or go.
        self._overloaded: list[int] = []
        self._plmns = {cell.nci: cell.plmn for cell in declaration.cells}

    def tick(self, tick: bus.Tick) -> bus.Done:
        self.time_us = tick.time_us
        for refusal in tick.refusals or ():  # An empty field is quicker to test than to iterate.
            detail = self.runtime.plan.explain(refusal, self.declaration)
            if self.declaration.lockstep:
                raise InputError(detail)
            log.error("%s: %s", tick.network, detail)  # Other networks may still serve it.
        if not self.runtime.plan.per and not self._parts:
            self._start(None)
        if self._policies is not self.runtime.policies:  # The runtime replaces them, and never changes them in place.
            self._update_policies()
        while self._overloaded:
            if (sequence := self._overloaded.pop()) in self.ledger:
                self._settle(
                    sequence, [], "overload", f"one tick may send {tick.most_controls:,} controls: send arrays"
                )
        for outcome in tick.outcomes or ():
            self._settle(outcome.control, list(outcome.rows), cause_name(outcome.cause), outcome.detail)
        for publication in tick.publications or ():
            self._deliver(publication)
        for indication in tick.indications:
            self._report(indication)
        for timer in sorted(tick.timers or ()):
            for part in self._parts.values():
                part.call(self.runtime.plan.timers[timer])
        if tick.left:
            self.abandon("the network was lost")
            self.done = bus.Done()
        done, self.done = self.done, bus.Done()
        if tick.most_controls:
            for numbered in done.controls[tick.most_controls :]:
                self._overloaded.append(numbered.sequence)
                done.overloaded_rows += numbered.control.table.rows
            del done.controls[tick.most_controls :]
        if self._policies:
            self._report_enforcement(done, anew=tick.HasField("joined") or tick.HasField("policies"))
        return done

    def reconfigure(self, fields: dict[str, Any] | None) -> None:
        """Sets the objects' fields or, with none, stops the objects so that new ones take their place."""
        for part in list(self._parts.values()):
            if fields is None:
                self._stop(part.group)
            else:
                vars(part.xapp).update(copy.deepcopy(fields))

    def abandon(self, detail: str) -> None:
        """Fails every row that has left this process and has no outcome."""
        unsent = {numbered.sequence for numbered in self.done.controls}
        for sequence in [sequence for sequence in self.ledger if sequence not in unsent]:
            self._settle(sequence, [], "unknown", detail)

    def stop(self) -> None:
        self.done = bus.Done()
        self.abandon("the xApp stopped serving this network")
        self.reconfigure(None)

    def _start(self, group: int | None) -> None:
        part = ObjectContext(self, self.runtime.new_object(), group)
        for method in self.runtime.plan.events["start"]:
            part.call(method)
        self._parts[group] = part
        self._check_every_policy = True
        for key, text in self._policies.items():
            self._give_policy(part, key, text)

    def _stop(self, group: int | None) -> None:
        self._check_every_policy = True
        self._parts.pop(group).stop()

    def _update_policies(self) -> None:
        before = self._policies
        self._policies = self.runtime.policies
        self._check_every_policy = True
        for key in sorted({*before, *self._policies}):
            if before.get(key) != self._policies.get(key):
                for part in self._parts.values():
                    self._give_policy(part, key, self._policies.get(key))

    def _give_policy(self, part: "ObjectContext", key: tuple[str, str], text: str | None) -> None:
        part.policies[key] = policy = Policy(*key, None if text is None else json.loads(text), self._plmns)
        for method in self.runtime.plan.policies[policy.type]:
            part.call(method, policy)
        if text is None:
            del part.policies[key]

    def _report_enforcement(self, done: bus.Done, *, anew: bool) -> None:
        """Tells the broker each status that has changed. With `anew`, the broker may have forgotten them all."""
        changed = {key for part in self._parts.values() for key in part.changed_policies()}
        if anew:
            self._reported = {}
        if anew or self._check_every_policy:
            changed = set(self._policies)
            self._check_every_policy = False
        for key in sorted(changed):
            reason = best_reason(part.policies[key].reason for part in self._parts.values())
            if self._reported.get(key) != reason:
                self._reported[key] = reason
                policy_type, policy_id = key
                done.enforcements.add(type=policy_type, id=policy_id, reason=reason)

    def _settle(self, sequence: int, rows: list[int], cause: str, detail: str) -> None:
        entry = self.ledger[sequence]
        outcome = Outcome(entry.control, np.array(rows) if rows else entry.open.nonzero()[0], cause, detail)
        entry.open[outcome.rows] = False
        if not np.count_nonzero(entry.open):
            del self.ledger[sequence]
        if cause in _BUGS and (kind := (entry.control.name, cause)) not in self.runtime.warned:
            self.runtime.warned.add(kind)
            log.warning("xApp %s: %s failed as %s: %s", self.runtime.name, *kind, detail)
        if self._parts.get(entry.sender.group) is entry.sender:
            for method in self.runtime.plan.events["outcome"]:
                entry.sender.call(method, outcome)

    def _deliver(self, publication: bus.Publication) -> None:
        for part in self._parts.values():
            if (publication.sender, publication.part) != (self.runtime.name, part.label):
                for method in self.runtime.plan.topics[publication.topic]:
                    try:
                        data = json.loads(publication.json)
                    except (ValueError, RecursionError):
                        log.warning("xApp %s published something that is not JSON", publication.sender)
                        return
                    part.call(method, Message(publication.topic, data, publication.sender))

    def _report(self, indication: e2.Indication) -> None:
        method, trigger = self.runtime.plan.reports[indication.subscription]
        report = e2.Report.FromString(indication.report)
        rows = IN_CELLS[trigger.event].of(report, trigger.event) if trigger.event in IN_CELLS else None
        if not (per := self.runtime.plan.per):
            self._parts[None].call(method, decode_cells(report) if rows is None else rows)
            return
        cells = decode_cells(report) if rows is None else rows.cells
        group_of_row = None if rows is None else cells.at(rows[rows.cell_column])[per]
        for part, own_cells in self._regroup(cells, cells[per]):
            if rows is None:
                part.call(method, own_cells)
            else:
                own_rows = rows[np.asarray(group_of_row == part.group)]
                own_rows.cells = own_cells
                part.call(method, own_rows)

    def _regroup(self, cells: CellReport, group_of_cell: Array) -> Iterator[tuple["ObjectContext", CellReport]]:
        everyone = sorted(set(group_of_cell.tolist()) - {NO_CELL})
        groups = [group for group in everyone if group % self.runtime.plan.shards == self.runtime.plan.shard]
        for gone in [group for group in self._parts if group not in groups]:
            self._stop(gone)
        for group in groups:
            if group not in self._parts:
                self._start(group)
            yield self._parts[group], cells[group_of_cell == group]
