"""Drives a runtime towards the desired state: starts, restarts, upgrades, rollbacks and stops. It reads no clock."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal

from e2proto.credentials import peer_token
from e2proto.encryption import Peer
from e2proto.errors import RunError
from e2proto.names import xapp_of
from e2proto.starting import MAX_START_S, longest_period_us
from e2proto.v1 import bus_pb2 as bus
from ric.smo.descriptor import Descriptor
from ric.smo.desired import DesiredState
from ric.smo.liaison import BrokerSnapshot
from ric.smo.notes import SMO, Notes
from ric.smo.records import Deployment, Release, Trial, instance
from ric.smo.runtimes.driver import InstanceStatus, Launch
from ric.smo.runtimes.runtime import Runtime
from ric.smo.settings import config_text, rolled_back

log = logging.getLogger(__name__)

FIRST_BACKOFF_S = 0.5
MAX_BACKOFF_S = 30
STABLE_S = 30  # An xApp that has run this long starts again from the first back-off, and its settings stand.
RECONNECT_S = 5  # For which an xApp may be missing from a broker that answers.
TRIAL_S = 2  # For which a new version must stay well before it takes over.
EVENT_TRIAL_S = 10  # The same, while one of its events has not fired. It may never do so.
DRAIN_S = 3  # For which an old version may finish its ticks and hear their outcomes.
_OWN_FAILURES = (1, 2)  # The exit codes of a program that gave up. After a kill, its log's last line means nothing.


@dataclass(frozen=True)
class Fault:
    text: str
    blame: Literal["xapp", "runtime", "unknown"]  # A kill may be a crash in native code, or an operator's doing.


@dataclass
class Observed:
    """What has happened to one instance."""

    phase: Literal["stopped", "started", "backing-off", "stopping"] = "stopped"
    pending_reason: str = ""  # What its start waits for, while it does.
    started_at_s: float = float("-inf")  # An adopted xApp has run for who knows how long.
    has_connected: bool = False
    missing_since_s: float | None = None
    well_since_s: float | None = None
    retired_at_s: float | None = None
    config: str = ""  # As it was wanted in the last pass.
    restarts: int = 0
    failures: int = 0  # In a row, each soon after its start.
    longest_life_s: float = 0  # Before one of those, with the present settings.
    was_stopped: bool = False  # By a user, who is then also the one to start it.
    retry_at_s: float = 0
    last_error: str = ""


@dataclass(frozen=True)
class _Pass:
    """What one pass goes by."""

    now_s: float
    snapshot: BrokerSnapshot | None
    statuses: Mapping[str, InstanceStatus]
    being_removed: frozenset[str]

    def is_alive(self, key: str) -> bool:
        return key in self.statuses and self.statuses[key].phase != "ended"

    def session(self, key: str, seen: Observed) -> bus.SessionStatus | None:
        return self.snapshot.session(key, seen.started_at_s) if self.snapshot else None


class Reconciler:
    def __init__(self, desired: DesiredState, runtime: Runtime, broker: Peer, bus_key: str, notes: Notes) -> None:
        self._desired = desired
        self._runtime = runtime
        self._broker = broker
        self._bus_key = bus_key
        self._notes = notes
        self.observed: dict[str, Observed] = {}
        self.troubles: dict[str, str] = {}  # What could not be done in the last pass, by instance or name.
        self._new_troubles: dict[str, str] = {}

    def reconcile(self, now_s: float, snapshot: BrokerSnapshot | None) -> None:
        """One pass. Trouble with one xApp does not hold up the others."""
        with self._desired.lock:
            deployments = self._desired.xapps.now
            trials = self._desired.trials.now
            being_removed = frozenset(self._desired.removals.now)
        this = _Pass(now_s=now_s, snapshot=snapshot, statuses=self._runtime.list(), being_removed=being_removed)
        wanted = {instance(name, deployment.current) for name, deployment in deployments.items()}
        wanted |= {instance(name, release) for trial in trials.values() for name, release in trial.releases.items()}
        self._new_troubles = {}
        on_trial = {name for trial in trials.values() for name in trial.releases}
        survivors = {name: kept.current.descriptor for name, kept in deployments.items() if name not in on_trial}
        for key in sorted({*this.statuses, *self.observed} - wanted):
            with self._noting_trouble(key):
                self._retire(key, survivors.get(xapp_of(key)), this)
        for name in being_removed - {xapp_of(key) for key in self.observed.keys() - wanted}:
            with self._noting_trouble(name):
                if self._runtime.remove_data(name):
                    self._desired.finish_removal(name)
        for name, deployment in deployments.items():
            with self._noting_trouble(name):
                self._converge(name, deployment, this)
        for revision, trial in trials.items():
            with self._noting_trouble(min(trial.releases)):
                self._judge(revision, trial, this)
        self.troubles = self._new_troubles

    @contextmanager
    def _noting_trouble(self, key: str) -> Iterator[None]:
        try:
            yield
        except RunError as error:
            self._new_troubles[key] = str(error)
            if self.troubles.get(key) != str(error):  # It is tried again in each pass.
                log.warning("xApp %s: %s", key, error)

    def _retire(self, key: str, survivor: Descriptor | None, this: _Pass) -> None:
        seen = self.observed.setdefault(key, Observed(phase="stopping"))
        if not self._has_drained(key, seen, this):
            return
        if key in this.statuses:
            self._runtime.forget(key, survivor)
        else:
            del self.observed[key]

    def _has_drained(self, key: str, seen: Observed, this: _Pass) -> bool:
        if seen.retired_at_s is None:
            seen.retired_at_s = this.now_s
        session = this.snapshot.session(key) if this.snapshot else None
        if session is None or this.now_s - seen.retired_at_s > DRAIN_S:
            return True
        return session.hello.grant.shadow and not session.acting

    def _converge(self, name: str, wanted: Deployment, this: _Pass) -> None:
        key = instance(name, wanted.current)
        seen = self.observed.setdefault(key, Observed())
        if not wanted.running:
            if this.is_alive(key):
                if self._has_drained(key, seen, this):
                    seen.phase = "stopping"
                    seen.was_stopped = True
                    self._runtime.stop(key)
                return
            seen.phase = "stopped"
            seen.pending_reason = ""
            seen.failures = 0
            seen.was_stopped = True
            return
        seen.retired_at_s = None
        started_at_s = seen.started_at_s
        if fault := self._keep_running(name, wanted.current, seen, this):
            self._back_off(name, seen, fault, this.now_s)
        if seen.started_at_s != started_at_s:
            if not seen.was_stopped:
                again = " again" if seen.failures else ""
                self._notes.add("xapp_started", f"The xApp {name} has started{again}.", SMO, xapp=name)
            seen.was_stopped = False
        if wanted.fallbacks:
            self._judge_settings(name, wanted, seen=seen, fault=fault, this=this)

    def _keep_running(self, name: str, release: Release, seen: Observed, this: _Pass) -> Fault | None:
        key = instance(name, release)
        config = config_text(release.descriptor.config)
        if seen.config != config:
            seen.config = config
            seen.well_since_s = None
            seen.longest_life_s = 0
            seen.retry_at_s = this.now_s  # New settings may be the cure.
        fault = None
        status = this.statuses.get(key)
        phase = status.phase if status else "ended"
        seen.pending_reason = status.reason if status and phase == "pending" else ""
        if phase == "pending":
            seen.phase = "started"
        elif phase == "running":
            seen.phase = "started"
            if hang := self._hang(key, release, seen, this):
                self._runtime.stop(key)
                fault = Fault(hang, blame="xapp")
        elif phase == "ended":
            is_due = seen.phase != "backing-off" or this.now_s >= seen.retry_at_s
            if seen.phase == "started":
                fault = self._why_ended(key, status)
            elif is_due and name not in this.being_removed:
                self._start(key, release, seen, this.now_s)
        if fault or not _is_well(this.session(key, seen)):
            seen.well_since_s = None
        elif seen.well_since_s is None:
            seen.well_since_s = this.now_s
        return fault

    def _back_off(self, name: str, seen: Observed, fault: Fault, now_s: float) -> None:
        life_s = now_s - seen.started_at_s
        seen.failures = 1 if life_s >= STABLE_S else seen.failures + 1
        seen.longest_life_s = 0 if life_s >= STABLE_S else max(life_s, seen.longest_life_s)
        wait_s = min(FIRST_BACKOFF_S * 2 ** min(seen.failures - 1, 10), MAX_BACKOFF_S)
        seen.last_error = fault.text
        seen.retry_at_s = now_s + wait_s
        seen.phase = "backing-off"
        log.warning("xApp %s: %s; next start in %g s", name, fault.text, wait_s)
        self._notes.add(
            "xapp_crashed", f"The xApp {name} has failed: {fault.text}", "xapp", xapp=name, error=fault.text
        )

    def _start(self, key: str, release: Release, seen: Observed, now_s: float) -> None:
        if seen.phase == "backing-off":
            seen.restarts += 1
        seen.started_at_s = now_s
        seen.has_connected = False
        seen.missing_since_s = None
        seen.phase = "started"
        self._runtime.start(Launch(key, release.descriptor, peer_token(self._bus_key, key), self._broker.public_key))

    def _hang(self, key: str, release: Release, seen: Observed, this: _Pass) -> str | None:
        """How a process that is still there has stopped working, if it has."""
        tick_s = release.descriptor.limits.tick_s
        start_s = max(MAX_START_S, tick_s)
        if this.snapshot is None:
            seen.missing_since_s = None
            return None
        if session := this.session(key, seen):
            seen.missing_since_s = None
            seen.has_connected = True
            if session.starting_s > start_s:
                return f"did not finish starting in {start_s:g} s"
            return f"hung for over {tick_s:g} s in one tick" if session.busy_s > tick_s else None
        if seen.missing_since_s is None:
            seen.missing_since_s = this.now_s
        missing_s = this.now_s - seen.missing_since_s
        if seen.has_connected:
            return "it stopped answering the broker" if missing_s > RECONNECT_S else None
        return f"it did not connect in {start_s:g} s" if missing_s > start_s else None

    def _why_ended(self, key: str, status: InstanceStatus | None) -> Fault:
        if status is None:
            return Fault("it was removed from outside", blame="runtime")
        if status.exit_code is None:
            return Fault(status.reason, blame="runtime")
        exited = f"exited with {status.exit_code}"
        if not status.reason and status.exit_code not in _OWN_FAILURES:
            return Fault(exited, blame="unknown")
        # A program that leaves no termination message has most likely printed why it gave up.
        lines = (status.reason or self._runtime.logs(key, 1)).strip().splitlines()
        return Fault(f"{exited}: {lines[-1].strip()[:500]}" if lines else exited, blame="xapp")

    def _judge_settings(self, name: str, wanted: Deployment, seen: Observed, fault: Fault | None, this: _Pass) -> None:
        """A change of its fields is rolled back if the xApp fails before it has run well with them for a while."""

        def replace(new: Deployment) -> bool:
            """False if the deployment has been changed since this pass began."""
            return self._desired.xapps.change(name, lambda now: new if now is wanted else now) is wanted

        session = this.session(instance(name, wanted.current), seen)
        if session and session.hello.grant.config != seen.config:
            session = None  # It has not heard of the change yet, or is trying a later one.
        harm = ""
        if fault and (fault.blame == "xapp" or (fault.blame == "unknown" and seen.failures > 1)):
            harm = fault.text
        elif session:
            harm = session.hello.config_error or (session.refusal if wanted.fallbacks[-1].was_served else "")
        if harm:
            restored = rolled_back(wanted, harm)
            if not replace(restored):
                return
            seen.failures = 0
            log.warning("xApp %s: %s", name, restored.config_error)
            text = f"The xApp {name} has its earlier settings again. {restored.config_error}"
            self._notes.add("xapp_rolled_back", text, SMO, xapp=name, config=restored.current.descriptor.config)
        elif session and seen.well_since_s is not None:
            two_periods_s = 2 * longest_period_us(session.hello) / 1e6
            if this.now_s - seen.well_since_s >= max(STABLE_S, two_periods_s):
                replace(wanted.but(fallbacks=()))

    def _judge(self, revision: str, trial: Trial, this: _Pass) -> None:
        """A new version gets one chance. It takes over once each shard has answered its reports, and gone on so."""
        passed = []
        for name, release in trial.releases.items():
            key = instance(name, release)
            seen = self.observed.setdefault(key, Observed())
            # The failure is remembered, since a full disk may keep the verdict from being stored.
            seen.last_error = seen.last_error or self._failure_on_trial(name, release, seen, this)
            if seen.last_error:
                heading = f"The new {release.title} failed its trial:"
                self._desired.turn_down(revision, f"{heading}\n{self._runtime.logs(key, 30)}{seen.last_error}")
                log.warning("xApp %s keeps its version; the new one: %s", name, seen.last_error)
                text = f"The xApp {name} keeps its version. {heading} {seen.last_error}"
                self._notes.add("xapp_upgrade_failed", text, SMO, xapp=name, revision=revision, error=seen.last_error)
                return
            session = this.session(key, seen)
            needed_s = EVENT_TRIAL_S if session and session.awaits_event else TRIAL_S
            passed.append(seen.well_since_s is not None and this.now_s - seen.well_since_s >= needed_s)
        if all(passed) and self._desired.promote(revision):
            for name, release in trial.releases.items():
                self._notes.add(
                    "xapp_upgraded", f"The xApp {name} is now {release.title}.", SMO, xapp=name, revision=revision
                )

    def _failure_on_trial(self, name: str, release: Release, seen: Observed, this: _Pass) -> str:
        if fault := self._keep_running(name, release, seen, this):
            return fault.text
        session = this.session(instance(name, release), seen)
        return session.refusal or session.hello.config_error if session else ""


def is_busy(session: bus.SessionStatus) -> bool:
    """Whether it has had its present tick for so long that it may yet turn out to hang."""
    return max(session.busy_s, session.starting_s) > TRIAL_S / 2


def _is_well(session: bus.SessionStatus | None) -> bool:
    return session is not None and session.proven and not is_busy(session)
