"""Fetches what the broker and the Labs have kept, and files it under its run. It is in nobody's way."""

import json
import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from polars.exceptions import PanicException

from e2proto.errors import RunError
from e2proto.v1 import bus_pb2 as bus
from ric.smo.desired import DesiredState
from ric.smo.history.intake import Intake
from ric.smo.history.kpms import Kpms
from ric.smo.history.runs import Run
from ric.smo.history.store import HistoryStore
from ric.smo.labs import Labs
from ric.smo.liaison import Liaison
from ric.smo.notes import SMO, Note, Notes

log = logging.getLogger(__name__)

SAVE_S = 0.5
_MOST_PAGES = 40  # In one round. That is all that the broker can hold.
_OPEN_S = 300  # For so long after a network was last seen, its run is told what happens to the RIC.
_DETACHED_S = 5  # An attached xApp that is missing for less may only be finding a new broker.


class Collector:
    def __init__(
        self, folder: Path, most_bytes: int, *, liaison: Liaison, labs: Labs, notes: Notes, desired: DesiredState
    ) -> None:
        self.store = HistoryStore(folder, most_bytes)
        self._liaison = liaison
        self._labs = labs
        self._notes = notes
        self._desired = desired
        self._intakes: dict[Run, Intake] = {}
        self._saved_at_s = float("-inf")
        self._attached_at_s: dict[str, float] = {}
        self._last_failure = ""
        self._own_notes: list[Note] = []
        self._cursor = bus.HistoryRequest(after=0)
        self._has_looked = False
        self._follows_another = folder.exists()
        with suppress(OSError):  # Saving tries again, and says why it cannot.
            folder.mkdir(exist_ok=True)
        if self.store.runs:
            self._cursor.epoch = max(self.store.runs, key=lambda run: run.progress.seen_at).progress.broker_epoch
        if self._follows_another:
            self._own_notes.append(Note("smo_restarted", "The SMO has restarted.", SMO))

    def kpms(self, run: Run) -> Kpms:
        intake = self._intakes.get(run)
        return intake.kpms if intake else Kpms()

    def collect(self, now_s: float) -> None:
        """One round."""
        with self._surviving():
            self._take_news(now_s)
        if now_s - self._saved_at_s >= SAVE_S:
            self._saved_at_s = now_s
            self.save()

    def save(self) -> None:
        with self._surviving():
            self._file_notes()
            if self.store.save():
                self._cursor.saved = self._cursor.after
        kept = self.store.current().values()
        self._intakes = {run: intake for run, intake in self._intakes.items() if run in kept}

    @contextmanager
    def _surviving(self) -> Iterator[None]:
        """No network's odd data may cost another its history, or end the SMO, which has xApps to look after."""
        try:
            yield
        except (Exception, PanicException) as error:
            if repr(error) != self._last_failure:
                log.exception("history has left something out, and goes on")
            self._last_failure = repr(error)

    def _take_news(self, now_s: float) -> None:
        status = None
        for status in self._pages():
            for record in status.history:
                self._cursor.after = record.number
                with self._surviving():
                    self._take_record(record, status.epoch)
        self._take_status(status or bus.Status())
        if status is not None:
            self._note_attached(status, now_s)
        # After the broker, so that the Labs know the truth of every report that it has sent.
        cursors = {(run.network, run.epoch): self._intake(run).cursor() for run in self.store.current().values()}
        for backlog in self._labs.fetch_backlogs(cursors):
            run = self.store.find(backlog.network, backlog.epoch)
            run = run or self._start_run(backlog.network, backlog.epoch, time_us=0)
            _reach(run, backlog.time_us)
            with self._surviving():
                self._intake(run).take_backlog(backlog)
        for intake in self._intakes.values():
            with self._surviving():
                intake.finish()
        self._file_notes()

    def _pages(self) -> Iterator[bus.Status]:
        for _ in range(_MOST_PAGES):
            if self._liaison.snapshot is None:
                return
            try:
                status = self._liaison.fetch_history(self._cursor)
            except RunError:
                return
            if status.epoch != self._cursor.epoch:
                self._note_new_broker(status)
            yield status
            if not status.has_more_history:
                return

    def _note_new_broker(self, status: bus.Status) -> None:
        is_told_by_a_lab = status.restarted_by_fault and len(self._labs) > 0
        if self._cursor.epoch and not is_told_by_a_lab:
            self._own_notes.append(Note("broker_restarted", "The broker has restarted.", "broker"))
        self._cursor = bus.HistoryRequest(epoch=status.epoch, after=0)
        self._attached_at_s = dict.fromkeys(self._attached_at_s, float("inf"))
        for run in self.store.current().values():
            if run.progress.broker_epoch != status.epoch:
                run.progress.broker_epoch = status.epoch
                run.progress.broker_number = 0

    def _take_record(self, record: bus.HistoryRecord, broker_epoch: int) -> None:
        run = self.store.find(record.network, record.epoch)
        if run and run.progress.broker_epoch == broker_epoch and record.number <= run.progress.broker_number:
            return  # An earlier SMO has saved it.
        if run and record.HasField("joined") and record.time_us < (run.progress.broker_time_us or record.time_us):
            run = None  # An agent that never changes its epoch has started over.
        run = run or self._start_run(record.network, record.epoch, record.time_us)
        run.progress.broker_epoch = broker_epoch
        run.progress.broker_number = record.number
        run.progress.broker_time_us = record.time_us
        _reach(run, record.time_us)
        self._intake(run).take_record(record)

    def _take_status(self, status: bus.Status) -> None:
        connected = []
        for network in status.networks:
            run = self.store.find(network.name, network.epoch)
            run = run or self._start_run(network.name, network.epoch, network.time_us)
            if not run.declared.measurements and not run.declared.controls:
                run.declare(network)
            _reach(run, network.time_us)
            connected.append(run)
        for run in self.store.runs:
            run.is_connected = run in connected

    def _start_run(self, network: str, epoch: int, time_us: int) -> Run:
        run = self.store.start_run(network, epoch)
        run.progress.broker_epoch = self._cursor.epoch
        if run.number == 1:
            notes = [Note("network_started", f"The network {network} has started.", "network", {"run": run.number})]
        else:
            text = f"The network {network} has started over, as run {run.number}."
            notes = [Note("network_restarted", text, "network", {"run": run.number})]
        for key, policy in self._desired.policies.now.items():
            type_id, policy_id = key.split("/")
            values = {"type": type_id, "id": policy_id, "body": json.loads(policy.body)}
            notes.append(Note("policy_put", f"The policy {policy_id} is in force from before.", SMO, values))
        run.note(notes, time_us)
        return run

    def _intake(self, run: Run) -> Intake:
        if run not in self._intakes:
            self._intakes = {**self._intakes, run: Intake(run)}
        return self._intakes[run]

    def _note_attached(self, status: bus.Status, now_s: float) -> None:
        """The SMO neither starts nor stops them, so only the broker can tell."""
        is_first_look = not self._has_looked and self._follows_another
        self._has_looked = True
        for xapp in status.xapps:
            sessions = [session for session in xapp.sessions if session.hello.name == xapp.name]
            if sessions and xapp.name not in self._attached_at_s and not is_first_look:
                self._notes.add("xapp_started", f"The xApp {xapp.name} is attached.", "xapp", xapp=xapp.name)
            if sessions:
                self._attached_at_s[xapp.name] = now_s
        for name, seen_s in list(self._attached_at_s.items()):
            self._attached_at_s[name] = min(seen_s, now_s)
            if now_s - seen_s > _DETACHED_S:
                del self._attached_at_s[name]
                self._notes.add("xapp_stopped", f"The xApp {name} is no longer attached.", "xapp", xapp=name)

    def _file_notes(self) -> None:
        """They wait while there is no network."""
        runs = [run for run in self.store.current().values() if time.time() - run.progress.seen_at < _OPEN_S]
        if runs and (notes := [*self._own_notes, *self._notes.take()]):
            self._own_notes = []
            for run in runs:
                run.note(notes)


def _reach(run: Run, time_us: int) -> None:
    run.progress.time_us = max(run.progress.time_us, time_us)
    run.progress.seen_at = time.time()
