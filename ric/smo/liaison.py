"""The SMO's end of the bus: the desired state goes to the broker, and what the broker sees comes back."""

import logging
import secrets
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass

from e2proto.broker_client import ask_broker
from e2proto.encryption import Peer, check_curve
from e2proto.errors import InputError, RunError
from e2proto.operator import operator_request
from e2proto.policies import MAX_ID_LENGTH, declared_types
from e2proto.v1 import bus_pb2 as bus
from ric.smo.desired import DesiredState
from ric.smo.records import Release, Schema, StoredPolicy, XAppData, instance
from ric.smo.settings import config_text
from ric.smo.statefile import StateRow, StorageError

log = logging.getLogger(__name__)

TIMEOUT_S = 1.0


@dataclass(frozen=True)
class BrokerSnapshot:
    """A status of the broker, and when it was asked for."""

    status: bus.Status
    at_s: float
    policies: Mapping[str, StoredPolicy] | None = None  # Those that the broker had then, if that is known.

    def session(self, key: str, since_s: float = float("-inf")) -> bus.SessionStatus | None:
        """One older than `since_s` is that of a killed predecessor, whose lease has not run out."""
        sessions = (session for xapp in self.status.xapps for session in xapp.sessions)
        return next((s for s in sessions if s.hello.name == key and self.at_s - s.connected_s >= since_s - 0.05), None)


class Liaison:
    def __init__(self, desired: DesiredState, broker: Peer, bus_key: str) -> None:
        self._desired = desired
        self._broker = broker
        self._bus_key = bus_key
        self._lock = threading.Lock()
        self._last_complaint = ""
        self._boot = secrets.token_hex(4)
        self.snapshot: BrokerSnapshot | None = None  # None while the broker does not answer.
        self.proposals: dict[str, str] = {}  # Configurations that instances are asked to try before they are stored.
        self.storage_error = ""  # Why the xApps' stores are not on disk, if they are not.

    def sync(self) -> None:
        with self._lock:
            try:
                self._exchange()
                if self.snapshot and self.snapshot.status.revision != self._revision():
                    self._exchange()  # It has restarted, or sent data.
            except RunError as error:
                self._complain(error)
                self.snapshot = None

    def _complain(self, error: RunError) -> None:
        """Once for each loss of the broker, or new cause. One that has not started yet is no news."""
        complaint = str(error)
        is_news = self.snapshot is not None
        try:
            self._broker.look_again(check_curve, "broker")
        except InputError as refusal:
            complaint = str(refusal)
            is_news = is_news or complaint != self._last_complaint
        if is_news:
            log.warning("%s", complaint)
        self._last_complaint = complaint

    def public_key(self) -> str:
        """The broker's, or empty in plain text. One that has not answered yet may have only just started."""
        if self.snapshot is None:
            with suppress(InputError):  # `sync` says what is wrong.
                self._broker.look_again(check_curve, "broker")
        return self._broker.public_key

    def latest_report(self, network: str) -> bytes:
        request = operator_request(self._bus_key, network=network, watch=True)
        return self._ask(request).report

    def fetch_history(self, cursor: bus.HistoryRequest) -> bus.Status:
        return self._ask(operator_request(self._bus_key, history=cursor))

    def _revision(self) -> str:
        return f"{self._boot} {self._desired.generation} {hash(frozenset(self.proposals.items()))}"

    def _exchange(self) -> None:
        with self._desired.lock:
            revision = self._revision()
            is_current = self.snapshot and self.snapshot.status.revision == revision
            directives = None if is_current else self._directives(revision)
            policies = self._desired.policies.now
        # History is slow to start, and from this request on the broker keeps all that it will ask for.
        request = operator_request(self._bus_key, directives=directives, history=bus.HistoryRequest())
        asked_at_s = time.monotonic()
        status = self._ask(request)
        known = policies if status.revision == revision else None
        self.snapshot = BrokerSnapshot(status, (asked_at_s + time.monotonic()) / 2, known)
        self._save(self.snapshot)

    def _ask(self, request: bytes) -> bus.Status:
        return ask_broker(self._broker.endpoint, request, TIMEOUT_S)

    def _save(self, snapshot: BrokerSnapshot) -> None:
        """What cannot be written now is written later: the broker goes on sending it."""
        try:
            with self._desired.lock:
                self._desired.commit(list(self._news(snapshot)))
        except StorageError as error:
            if not self.storage_error:
                log.warning("%s The xApps go on, and their stores are saved once there is room.", error)
            self.storage_error = str(error)
        else:
            self.storage_error = ""

    def _news(self, snapshot: BrokerSnapshot) -> Iterator[StateRow]:
        desired = self._desired
        for name, store in snapshot.status.stores.items():
            saved = desired.data.now.get(name)
            if saved is None or saved.version < store.version:
                yield desired.data.row(name, XAppData(version=store.version, text=store.json))
        for type_id, text in declared_types(snapshot.status).items():
            usable = 0 < len(type_id) <= MAX_ID_LENGTH and "/" not in type_id
            if usable and desired.policy_types.now.get(type_id) != Schema(text=text):
                yield desired.policy_types.row(type_id, Schema(text=text))
        for name, wanted in desired.xapps.now.items():
            session = snapshot.session(instance(name, wanted.current))
            if session is None:
                continue
            release = wanted.current.but(
                config_schema=session.hello.config_schema or wanted.current.config_schema,
                policy_types=tuple(kind.id for kind in session.hello.policy_types),
            )
            if release != wanted.current:
                yield desired.xapps.row(name, wanted.but(current=release))

    def _directives(self, revision: str) -> bus.Directives:
        directives = bus.Directives(revision=revision)

        def grant(name: str, release: Release, *, shadow: bool, keeps_store: bool) -> None:
            key = instance(name, release)
            directives.grants.add(
                name=key,
                priority=release.descriptor.priority,
                controls=release.descriptor.controls,
                shadow=shadow,
                keeps_store=keeps_store,
                config=self.proposals.get(key, config_text(release.descriptor.config)),
            )

        for name, wanted in self._desired.xapps.now.items():
            if wanted.running:
                grant(name, wanted.current, shadow=wanted.shadow, keeps_store=True)
        for trial in self._desired.trials.now.values():
            for name, release in trial.releases.items():
                grant(name, release, shadow=True, keeps_store=False)
        for key, policy in self._desired.policies.now.items():
            type_id, policy_id = key.split("/")
            directives.policies.add(type=type_id, id=policy_id, json=policy.body)
        for name, data in self._desired.data.now.items():
            directives.stores[name].CopyFrom(bus.Store(version=data.version, json=data.text))
        return directives
