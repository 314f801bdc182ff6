"""The desired state, and the steps of a deployment's life. A change is on disk before it is acknowledged."""

import threading
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Generic, TypeVar

from e2proto.errors import InputError, listing
from e2proto.names import checked_name
from ric.smo.descriptor import Descriptor
from ric.smo.records import (
    Deployment,
    Record,
    Release,
    Removal,
    Schema,
    Sharding,
    StoredPolicy,
    Trial,
    XAppData,
    new_revision,
)
from ric.smo.settings import inherit, live_settings, with_settings
from ric.smo.statefile import StateFile, StateRow
from ric.smo.views import RolloutView

_Record = TypeVar("_Record", bound=Record)


class ConflictError(InputError):
    """The request is sound, but not in the present state."""


class Records(Generic[_Record]):
    """Those of one kind, by key. `now` is replaced and never changed, so any thread may read it."""

    def __init__(self, desired: "DesiredState", kind: str, records: Mapping[str, _Record]) -> None:
        self._desired = desired
        self.kind = kind
        self.now = records

    def change(self, key: str, change: Callable[[_Record | None], _Record | None]) -> _Record | None:
        """Replaces a record by a function of it, in one step, and returns the old. None is no record."""
        with self._desired.lock:
            if (new := change(old := self.now.get(key))) is not old:
                self._desired.commit([self.row(key, new)])
            return old

    def put(self, key: str, record: _Record | None) -> _Record | None:
        return self.change(key, lambda _: record)

    def update(self, key: str, **changes: object) -> None:
        self.change(key, lambda old: old and old.but(**changes))

    def row(self, key: str, record: _Record | None) -> StateRow:
        return StateRow(self.kind, key, record)


class DesiredState:
    """Hold `lock` to read records of several kinds that must agree."""

    def __init__(self, path: Path, initial: Mapping[str, Descriptor]) -> None:
        """`initial` fills a new file only, so that what a user has removed stays removed."""
        self.folder = path.parent
        self.lock = threading.RLock()
        self.generation = 0
        rows = [
            StateRow("xapp", name, Deployment(current=Release(descriptor=given))) for name, given in initial.items()
        ]
        self._file = StateFile(path, rows)
        self._kinds: list[Records[Any]] = []
        try:
            self.xapps = self._load("xapp", Deployment)
            self.trials = self._load("trial", Trial)  # By revision.
            self.removals = self._load("removal", Removal)
            self.policy_types = self._load("policy type", Schema)
            self.policies = self._load("policy", StoredPolicy)  # By "TYPE/ID".
            self.data = self._load("data", XAppData)
            self.commit(self._file.migration())  # Last, so that a file with a damaged record is left as it is.
        except Exception:
            self.close()
            raise

    def commit(self, rows: list[StateRow]) -> None:
        """Makes all the changes or, with a StorageError, none."""
        if not rows:
            return
        with self.lock:
            self._file.write(rows)
            for records in self._kinds:
                if changes := {row.key: row.record for row in rows if row.kind == records.kind}:
                    merged = {**records.now, **changes}
                    records.now = {key: merged[key] for key in sorted(merged) if merged[key] is not None}
            self.generation += 1

    def close(self) -> None:
        self._file.close()

    def deploy(
        self,
        name: str,
        descriptor: Descriptor,
        *,
        shadow: bool = False,
        reset: bool = False,
        shards: int = 1,
        config_schema: str = "",
    ) -> RolloutView:
        """If the xApp runs, whole or in any number of shards, the new version gets a trial first."""
        revision = new_revision()
        with self.lock:
            releases: dict[str, Release] = {}
            dropped = {}
            for part, described in split(name, descriptor, shards).items():
                release = Release(descriptor=described, revision=revision, config_schema=config_schema)
                before = [wanted.current for wanted in self._same_xapp({part: release}).values()]
                releases[part], dropped[part] = inherit(release, before, reset=reset)
            running = self.predecessors(releases)
            rows = self._ending_trials(releases)
            if running:
                rows += [self.xapps.row(old, wanted.but(upgrade_error="")) for old, wanted in running.items()]
                rows.append(self.trials.row(revision, Trial(releases=releases, shadow=shadow)))
            else:
                rows += self._taking_over(releases, shadow=shadow)
            self.commit(rows)
        kept = {part: live_settings(release) for part, release in releases.items()}
        return RolloutView(
            revision=revision, names=list(releases), predecessors=list(running), kept=kept, dropped=dropped
        )

    def predecessors(self, releases: Mapping[str, Release]) -> dict[str, Deployment]:
        """The running xApps whose place these would take."""
        return {name: wanted for name, wanted in self._same_xapp(releases).items() if wanted.running}

    def promote(self, revision: str) -> bool:
        """Says whether it was still on trial."""
        with self.lock:
            if trial := self.trials.now.get(revision):
                self.commit([self.trials.row(revision, None), *self._taking_over(trial.releases, shadow=trial.shadow)])
            return trial is not None

    def turn_down(self, revision: str, error: str) -> None:
        with self.lock:
            if trial := self.trials.now.get(revision):
                rows = self._ending_trial(revision, spared={})
                for name, wanted in self.predecessors(trial.releases).items():
                    rows.append(self.xapps.row(name, wanted.but(upgrade_error=error)))
                self.commit(rows)

    def start(self, name: str) -> bool:
        """Says whether it was stopped."""
        with self.lock:
            if (wanted := self.xapps.now.get(name)) is None or wanted.running:
                return False
            if rivals := self.predecessors({name: wanted.current}):
                raise ConflictError(f"{name} would act on the same cells as {listing(rivals)}: stop that first")
            self.xapps.update(name, running=True)
            return True

    def stop(self, name: str) -> bool:
        """Says whether it was running."""
        with self.lock:
            if (wanted := self.xapps.now.get(name)) is None:
                return False
            self.commit([*self._ending_trials_of(name, wanted), self.xapps.row(name, wanted.but(running=False))])
            return wanted.running

    def remove(self, name: str) -> None:
        with self.lock:
            if wanted := self.xapps.now.get(name):
                rows = [self.xapps.row(name, None), self.removals.row(name, Removal()), self._emptying_store(name)]
                self.commit(self._ending_trials_of(name, wanted) + rows)

    def finish_removal(self, name: str) -> None:
        """Its instances have ended, and so has their writing to the store."""
        with self.lock:
            self.commit([self.removals.row(name, None), self._emptying_store(name)])

    def _load(self, kind: str, model: type[_Record]) -> Records[_Record]:
        records = Records(self, kind, self._file.read(kind, model))
        self._kinds.append(records)
        return records

    def _same_xapp(self, releases: Mapping[str, Release]) -> dict[str, Deployment]:
        """Deployments of these names, and then those of the same xApp in another number of shards."""
        deployed = self.xapps.now
        found = {name: deployed[name] for name in releases if name in deployed}
        return found | {name: wanted for name, wanted in deployed.items() if _clash(name, wanted.current, releases)}

    def _taking_over(self, releases: Mapping[str, Release], *, shadow: bool) -> list[StateRow]:
        running = self.predecessors(releases)
        rows = []
        for name, old in self._same_xapp(releases).items():
            if name not in releases:
                # It is stopped and not removed, which would delete its data. Its live settings have moved on.
                replaced = Deployment(current=old.current.but(changed_live=frozenset()), running=False)
                rows.append(self.xapps.row(name, replaced))
        for name, release in releases.items():
            before = [running[name]] if name in running else running.values()
            in_shadow = shadow or any(old.shadow for old in before)
            rows.append(self.xapps.row(name, Deployment(current=release, shadow=in_shadow)))
        return rows

    def _ending_trials_of(self, name: str, wanted: Deployment) -> list[StateRow]:
        """One that was replaced earlier has no part in a trial, unless that has its name."""
        rows = []
        for revision, trial in self.trials.now.items():
            if name in trial.releases or (wanted.running and _clash(name, wanted.current, trial.releases)):
                rows += self._ending_trial(revision, spared={})
        return rows

    def _ending_trials(self, newer: Mapping[str, Release]) -> list[StateRow]:
        rows = []
        for revision, trial in self.trials.now.items():
            if any(_clash(name, release, newer) for name, release in trial.releases.items()):
                rows += self._ending_trial(revision, spared=newer)
        return rows

    def _ending_trial(self, revision: str, spared: Mapping[str, Release]) -> list[StateRow]:
        """A name that only the trial had leaves nothing behind: nobody could remove it."""
        unused = self.trials.now[revision].releases.keys() - self.xapps.now.keys() - spared.keys()
        return [self.trials.row(revision, None), *(self.removals.row(name, Removal()) for name in unused)]

    def _emptying_store(self, name: str) -> StateRow:
        # The broker has a copy, which may be some versions ahead. This outranks it.
        old = self.data.now.get(name)
        return self.data.row(name, XAppData(version=(old.version if old else 0) + 2**24, text="{}"))


def split(name: str, descriptor: Descriptor, shards: int) -> dict[str, Descriptor]:
    """The xApp under its name, or as shards called NAME-0 and so on."""
    if shards == 1:
        return {name: descriptor}
    return {
        checked_name(f"{name}-{shard}"): with_settings(descriptor, {"shards": shards, "shard": shard})
        for shard in range(shards)
    }


def _clash(name: str, release: Release, others: Mapping[str, Release]) -> bool:
    """Whether it must not act beside the others: it has one's name, or is the same xApp split differently."""
    layout = Sharding.of(name, release.descriptor)
    return name in others or any(layout.overlaps(Sharding.of(key, other.descriptor)) for key, other in others.items())
