"""The SMO's parts together, and what takes more than one of them."""

import threading
import time
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from pydantic import JsonValue

from e2proto.encryption import Peer
from e2proto.errors import InputError, RunError
from e2proto.lab import Lab
from e2proto.names import xapp_of
from e2proto.v1 import bus_pb2 as bus
from ric.smo import settings
from ric.smo.desired import ConflictError, DesiredState
from ric.smo.labs import Labs
from ric.smo.liaison import BrokerSnapshot, Liaison
from ric.smo.notes import Notes
from ric.smo.reconciler import STABLE_S, Observed, Reconciler, is_busy
from ric.smo.records import Deployment, instance
from ric.smo.runtimes.runtime import Runtime
from ric.smo.views import Controls, State, XAppView

if TYPE_CHECKING:
    from ric.smo.history.collector import Collector

HISTORY_MB = 512
CRASH_LOOP = 3  # Failures in a row.
_ANSWER_S = 10


class Smo:
    def __init__(
        self,
        desired: DesiredState,
        runtime: Runtime,
        broker: Peer,
        bus_key: str,
        labs: Sequence[Lab] = (),
        history_mb: int = HISTORY_MB,
    ) -> None:
        self.desired = desired
        self.runtime = runtime
        self.bus_key = bus_key
        self.labs = Labs(labs)
        self.notes = Notes()
        self.liaison = Liaison(desired, broker, bus_key)
        self.reconciler = Reconciler(desired, runtime, broker, bus_key, self.notes)
        self._configuring = threading.Lock()
        self._history_bytes = history_mb * 2**20
        self._history: Collector | None = None
        self._opening_history = threading.Lock()

    @property
    def history(self) -> "Collector":
        """It is opened when first used, since the xApps must not wait for polars to load."""
        with self._opening_history:
            if self._history is None:
                from ric.smo.history.collector import Collector

                self._history = Collector(
                    self.desired.folder / "history",
                    self._history_bytes,
                    liaison=self.liaison,
                    labs=self.labs,
                    notes=self.notes,
                    desired=self.desired,
                )
            return self._history

    def keep_history(self) -> None:
        """Call it a few times a second, from one thread."""
        self.history.collect(time.monotonic())

    def save_history(self) -> None:
        """Once that thread has ended."""
        if self._history:
            self._history.save()

    @property
    def status(self) -> bus.Status:
        """The broker's latest. If it does not answer, nothing is connected."""
        return snapshot.status if (snapshot := self.liaison.snapshot) else bus.Status()

    def configure(self, name: str, changes: Mapping[str, JsonValue]) -> None:
        """An xApp that works tries the new settings first. For any other, the schema of its fields must do."""
        with self._configuring:
            release = self._configurable(name).current
            config = release.descriptor.config
            for key, default in (("shards", 1), ("shard", None)):
                if key in changes and changes[key] != config.get(key, default):
                    raise InputError(f"{key} cannot be changed live: deploy the xApp again, as in NAME,shards=2")
            key = instance(name, release)
            seen, session = self._seen(key, self.liaison.snapshot)
            is_failing = _is_failing(seen, session)
            served = session is not None and not session.refusal
            view = self.xapps().get(name)
            try:
                if view and view.state in ("running", "refused") and not is_failing:
                    self._ask_to_try(key, settings.with_settings(release.descriptor, changes).config)
                else:
                    settings.check_against_schema(name, release, changes)
                with self.desired.lock:
                    wanted = self._configurable(name)
                    if wanted.current.revision != release.revision:
                        raise ConflictError(f"{name} was deployed again meanwhile, so its settings were not changed")
                    # Going back to settings under which it fails would only undo the steps of a cure.
                    new = settings.changed(wanted, changes, can_go_back=not is_failing, served=served)
                    self.desired.xapps.put(name, new)
            finally:
                self.liaison.proposals = {}
                self.liaison.sync()

    def xapps(self) -> dict[str, XAppView]:
        snapshot = self.liaison.snapshot or BrokerSnapshot(bus.Status(), 0)
        statuses = {status.name: status for status in snapshot.status.xapps}
        with self.desired.lock:
            deployed = self.desired.xapps.now
            trials = self.desired.trials.now.values()
            upgrading = {name for trial in trials for name in self.desired.predecessors(trial.releases)}
            leaving = set(self.desired.removals.now)
        candidates = {name: release for trial in trials for name, release in trial.releases.items()}
        attached = {name for name in statuses if snapshot.session(name)}
        leaving |= {xapp_of(key) for key, seen in dict(self.reconciler.observed).items() if seen.phase != "stopped"}
        views = {}
        for name in sorted({*deployed, *candidates, *attached, *leaving}):
            resting: State = "stopped"
            if name in leaving:
                resting = "stopping"
            elif name in attached:
                resting = "attached"
            view = _figures(name, resting, statuses.get(name, bus.XAppStatus()))
            views[name] = view
            newest = candidates.get(name)
            if wanted := deployed.get(name):
                _describe(view, wanted, *self._seen(instance(name, wanted.current), snapshot))
                newest = newest or wanted.current
            if newest:
                seen, session = self._seen(instance(name, newest), snapshot)
                view.pending_reason = seen.pending_reason
                if self.liaison.snapshot and not seen.pending_reason:  # Either could otherwise last for ever.
                    view.busy = is_busy(session) if session else seen.phase == "started"
            if name in candidates or name in upgrading:
                view.state = "upgrading"
            if name in snapshot.status.stores and self.liaison.storage_error:
                view.last_error = f"its store is not saved yet: {self.liaison.storage_error}"
            view.last_error = self.reconciler.troubles.get(name, view.last_error)
        return views

    def _seen(self, key: str, snapshot: BrokerSnapshot | None) -> tuple[Observed, bus.SessionStatus | None]:
        seen = self.reconciler.observed.get(key, Observed())
        return seen, snapshot.session(key, seen.started_at_s) if snapshot else None

    def _configurable(self, name: str) -> Deployment:
        view = self.xapps().get(name)
        if view is None or (wanted := self.desired.xapps.now.get(name)) is None:
            raise ConflictError(f"{name} has been removed")
        if view.state == "upgrading":
            raise ConflictError(f"a new version of {name} is on trial: change its settings once that has ended")
        return wanted

    def _ask_to_try(self, key: str, config: Mapping[str, JsonValue]) -> None:
        text = settings.config_text(config)
        self.liaison.proposals = {key: text}
        deadline_s = time.monotonic() + _ANSWER_S
        while time.monotonic() < deadline_s:
            self.liaison.sync()
            if snapshot := self.liaison.snapshot:
                session = snapshot.session(key)
                if session is None:
                    return  # It took them and ended at once. The reconciler rolls them back, as after any crash.
                if session.hello.grant.config == text:
                    if session.hello.config_error:
                        raise InputError(session.hello.config_error)
                    return
            time.sleep(0.02)
        raise RunError(f"{xapp_of(key)} did not answer within {_ANSWER_S} s, and keeps its settings")


def _is_failing(seen: Observed, session: bus.SessionStatus | None) -> bool:
    if session is None or not session.proven:
        return seen.failures > 0
    return seen.failures > 1 and session.connected_s < STABLE_S


def _figures(name: str, state: State, status: bus.XAppStatus) -> XAppView:
    failed = dict(sorted(status.outcomes.items()))
    applied = failed.pop("applied", 0)
    acknowledged = failed.pop("acknowledged", 0)
    ticks = sum(status.handler_s.counts)
    return XAppView(
        name=name,
        state=state,
        reports=status.reports,
        dropped=status.dropped,
        gaps=status.gaps,
        report_age_s=status.report_age_s if status.HasField("report_age_s") else None,
        handler_mean_ms=1000 * status.handler_s.sum / ticks if ticks else None,
        controls=Controls(
            sent=status.sent, applied=applied, acknowledged=acknowledged, pending=status.pending, failed=failed
        ),
        last_error=status.last_error,
    )


def _describe(view: XAppView, wanted: Deployment, seen: Observed, session: bus.SessionStatus | None) -> None:
    release = wanted.current
    for name in ("entry", "image", "version", "priority", "config"):
        setattr(view, name, getattr(release.descriptor, name))
    view.revision = release.revision
    view.changed_live = sorted(release.changed_live)
    view.config_schema = settings.parsed_schema(session.hello.config_schema if session else release.config_schema)
    view.shadow = wanted.shadow
    view.upgrade_error = wanted.upgrade_error
    view.config_error = wanted.config_error
    view.restarts = seen.restarts
    view.refusal = session.refusal if session else ""
    view.last_error = view.refusal or seen.last_error
    view.proven = session is not None and session.proven
    if wanted.running:
        view.state = _state(seen, session)


def _has_recovered(seen: Observed, session: bus.SessionStatus | None) -> bool:
    """One that crashes after a while works until then, so it must first outlast its earlier lives by far."""
    return session is not None and session.proven and session.connected_s >= min(2 * seen.longest_life_s, STABLE_S)


def _state(seen: Observed, session: bus.SessionStatus | None) -> State:
    if seen.pending_reason and seen.failures < CRASH_LOOP:
        return "pending"
    if seen.phase != "started":
        session = None
    if seen.failures >= CRASH_LOOP and not _has_recovered(seen, session):
        return "crash-loop"
    if seen.phase == "backing-off":
        return "backing-off"
    if session is None or (session.HasField("starting_s") and not session.proven):
        return "starting"
    return "refused" if session.refused_by_all else "running"
