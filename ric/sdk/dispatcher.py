"""Starts and stops an xApp's objects in one network, and gives them each tick's events in order."""

import copy
import json
import logging
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from e2proto import NO_CELL
from e2proto.arrays import Ids
from e2proto.errors import InputError, RunError, cause_name
from e2proto.v1 import bus_pb2 as bus
from e2proto.v1 import e2_pb2 as e2
from ric.sdk.context import ObjectContext
from ric.sdk.enforcement import PolicyEnforcement
from ric.sdk.instance import XAppInstance
from ric.sdk.outbox import Outbox
from ric.sdk.reports import IN_CELLS, CellReport, EventReport, InCells, decode_cells
from ric.sdk.state import remembering
from ric.sdk.xapp import Message

log = logging.getLogger("ric.sdk")

# These point to a bug in the xApp, so its author hears of them even with no handler for outcomes.
_LOGGED_CAUSES = {
    "duplicate",
    "malformed",
    "node_refused",
    "not_permitted",
    "out_of_range",
    "overload",
    "unknown_cell",
    "unknown_control",
    "unknown_slice",
    "unknown_ue",
}


class Dispatcher:
    def __init__(self, instance: XAppInstance, network: e2.Network, tell_starting: Callable[[bool], None]) -> None:
        self._instance = instance
        self.network = network
        self._tell_starting = tell_starting
        self.outbox = Outbox(network.time_us)
        self.objects: dict[int | None, ObjectContext] = {}  # By group. Without `per` there is one, under None.
        self._enforcement = PolicyEnforcement(instance, network, self.objects.values())

    def tick(self, tick: bus.Tick) -> bus.Done:
        plan = self._instance.plan
        self.outbox.time_us = tick.time_us
        if tick.HasField("joined"):
            self._enforcement.learn_cells(tick.joined.cells)
        if tick.HasField("cells"):
            self._enforcement.learn_cells(tick.cells.cells)
        # These fields are mostly empty, and `or ()` then skips one in 0.2 µs where iterating it takes 0.55 µs.
        for refusal in tick.refusals or ():
            self._refused(refusal)
        if not plan.per and not self.objects:
            self._start(None)
        self._enforcement.give_changes()
        while self.outbox.overloaded:
            sequence = self.outbox.overloaded.pop()
            if sequence in self.outbox.ledger:
                detail = f"one tick may send {tick.most_controls:,} controls: send arrays"
                self._settle(sequence, [], "overload", detail)
        for outcome in tick.outcomes or ():
            self._settle(outcome.control, list(outcome.rows), cause_name(outcome.cause), outcome.detail)
        for publication in tick.publications or ():
            self._deliver(publication)
        for indication in tick.indications:
            self._report(indication)
        for timer in sorted(tick.timers or ()):
            for context in self.objects.values():
                context.call(plan.timers[timer])
        if tick.left:
            self.abandon("the network was lost")
            self.outbox.discard()
        done = self.outbox.take(tick.most_controls)
        self._enforcement.report(tick, done)
        return done

    def set_fields(self, fields: dict[str, Any]) -> None:
        for context in self.objects.values():
            vars(context.xapp).update(copy.deepcopy(fields))

    def stop_objects(self) -> None:
        """If more ticks come, new ones take their place."""
        for group in list(self.objects):
            self._stop(group)

    def abandon(self, detail: str) -> None:
        """Fails every row that has left this process and has no outcome."""
        for sequence in self.outbox.awaited():
            self._settle(sequence, [], "unknown", detail)

    def stop(self) -> None:
        self.outbox.discard()
        self.abandon("the xApp stopped serving this network")
        self.stop_objects()

    def _start(self, group: int | None) -> None:
        self._tell_starting(True)
        context = ObjectContext(self._instance, self.network, self.outbox, group)
        context.start()
        self.objects[group] = context
        self._enforcement.object_started(context)
        self._tell_starting(False)

    def _stop(self, group: int | None) -> None:
        self._enforcement.object_stopped()
        self.objects.pop(group).stop()

    def _refused(self, refusal: bus.Refusal) -> None:
        detail = self._instance.plan.explain(refusal, self.network)
        if self.network.lockstep:
            raise InputError(detail)
        log.error("%s: %s", self.network.name, detail)  # Other networks may still serve it.

    def _settle(self, sequence: int, rows: list[int], cause: str, detail: str) -> None:
        entry = self.outbox.ledger[sequence]
        outcome = self.outbox.settle(sequence, rows, cause, detail)
        failure = (entry.control.name, cause)
        if cause in _LOGGED_CAUSES and failure not in self._instance.logged_failures:
            self._instance.logged_failures.add(failure)
            log.warning("xApp %s: %s failed as %s: %s", self._instance.name, entry.control.name, cause, detail)
        context = self.objects.get(entry.group)
        if context is not None and context.xapp is entry.sender:  # The sender may have stopped since.
            for method in self._instance.plan.events["outcome"]:
                context.call(method, outcome)

    def _deliver(self, publication: bus.Publication) -> None:
        for context in self.objects.values():
            if publication.sender == self._instance.name and publication.part == context.label:
                continue
            for method in self._instance.plan.topics[publication.topic]:
                try:
                    data = json.loads(publication.json)  # Each handler gets a copy of its own.
                except (ValueError, RecursionError):
                    log.warning("xApp %s published something that is not JSON", publication.sender)
                    return
                context.call(method, Message(publication.topic, data, publication.sender))

    def _report(self, indication: e2.Indication) -> None:
        method, trigger = self._instance.plan.reports[indication.subscription]
        report = e2.Report.FromString(indication.report)
        if trigger.event == "cells":
            self._report_cells(method, decode_cells(report))
        elif trigger.event == "groups":
            cells = decode_cells(report)
            list(self._regroup(cells, cells[str(self._instance.plan.per)]))
        elif trigger.when:
            self._report_event(method, report)
        else:
            self._report_rows(method, IN_CELLS[trigger.event].of(report, trigger.event))

    def _report_event(self, method: str, report: e2.Report) -> None:
        ues = EventReport.of(report, "ues")
        all_ues = report.all_ues
        if not all_ues:
            raise RunError(f"xApp {self._instance.name}, {method}(): this RIC is too old for reports on events")
        with remembering(np.frombuffer(all_ues, "<i8")):
            self._report_rows(method, ues)

    def _report_cells(self, method: str, cells: CellReport) -> None:
        per = self._instance.plan.per
        if not per:
            self.objects[None].call(method, cells)
            return
        for context, own_cells in self._regroup(cells, cells[per]):
            context.call(method, own_cells)

    def _report_rows(self, method: str, rows: InCells) -> None:
        per = self._instance.plan.per
        if not per:
            self.objects[None].call(method, rows)
            return
        group_of_row = rows.cells.at(rows[rows.cell_column])[per]
        for context, own_cells in self._regroup(rows.cells, rows.cells[per]):
            own_rows = rows[np.asarray(group_of_row == context.group)]
            own_rows.cells = own_cells
            if not isinstance(rows, EventReport) or own_rows:
                context.call(method, own_rows)

    def _regroup(self, cells: CellReport, group_of_cell: Ids) -> Iterator[tuple[ObjectContext, CellReport]]:
        """Each of this shard's groups has an object, which comes with its cells. Any other object is stopped."""
        plan = self._instance.plan
        all_groups = sorted(set(group_of_cell.tolist()) - {NO_CELL})
        groups = [group for group in all_groups if group % plan.shards == plan.shard]
        for gone in [group for group in self.objects if group not in groups]:
            self._stop(gone)
        for group in groups:
            if group not in self.objects:
                self._start(group)
            yield self.objects[group], cells[group_of_cell == group]
