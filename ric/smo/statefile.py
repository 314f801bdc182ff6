"""The SQLite file that holds the desired state: its lock, its checks, and its older formats."""

import sqlite3
from collections.abc import Iterable
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from pydantic import ValidationError

from e2proto.errors import InputError, RunError, check_format
from ric.smo.moved import todays_entry
from ric.smo.records import Deployment, Record, Release, Trial
from ric.smo.settings import SHARDING_FIELDS

FORMAT_VERSION = 2
_LOCK_WAIT_S = 1  # An SMO that has just been killed may still hold it.

_Record = TypeVar("_Record", bound=Record)


class StorageError(RunError):
    """A change could not be written, and so was not made."""


class StateRow(NamedTuple):
    kind: str
    key: str
    record: Record | None  # None deletes it.


class _DeploymentOfFormat1(Deployment):
    candidate: Release | None = None


class StateFile:
    def __init__(self, path: Path, initial: Iterable[StateRow]) -> None:
        """`initial` fills a new file. A file that is refused is left as it is."""
        self._path = path
        with ExitStack() as stack:
            try:
                stack.enter_context(closing(_lock(path)))
                if not path.exists():
                    _create(path, initial)
                if path.stat().st_size == 0:
                    raise self._damaged("it is empty")
                self._db = stack.enter_context(closing(sqlite3.connect(path, check_same_thread=False)))
                self._version = self._checked_version()
            except (sqlite3.OperationalError, OSError) as error:
                raise InputError(f"cannot open the SMO's state in {path}: {error}") from None
            except sqlite3.DatabaseError as error:
                raise self._damaged(str(error)) from None
            self._closing = stack.pop_all()

    def read(self, kind: str, model: type[_Record]) -> dict[str, _Record]:
        records = {}
        query = "SELECT key, CAST(json AS BLOB) FROM records WHERE kind = ? ORDER BY key"
        for key, text in self._db.execute(query, [kind]).fetchall():
            try:
                records[key] = model.model_validate_json(text)
            except ValidationError as error:
                quoted = key.replace("'", "''")
                raise InputError(
                    f"the record of the {kind} '{key}' in {self._path} is damaged: {error.errors()[0]['msg']}. "
                    "Nothing was changed. Put back a copy of the file, or give up that one record by running this on "
                    f"it with sqlite3: DELETE FROM records WHERE kind = '{kind}' AND key = '{quoted}';"
                ) from None
        return records

    def migration(self) -> list[StateRow]:
        """What brings an older file up to date. Writing it, or anything, marks the file as of today's format."""
        if self._version == FORMAT_VERSION:
            return []
        rows = []
        for name, old in self.read("xapp", _DeploymentOfFormat1).items():
            fields: dict[str, Any] = {key: getattr(old, key) for key in Deployment.model_fields}
            current = _with_todays_entry(_with_all_changed_live(old.current))
            rows.append(StateRow("xapp", name, Deployment(**fields).but(current=current)))
            if old.candidate:
                trial = Trial(releases={name: _with_todays_entry(old.candidate)}, shadow=False)
                rows.append(StateRow("trial", old.candidate.revision, trial))
        return rows

    def write(self, rows: Iterable[StateRow]) -> None:
        """All of them, or none."""
        try:
            _write(self._db, rows)
        except sqlite3.DatabaseError as error:
            raise StorageError(
                f"the SMO cannot write its state to {self._path} ({error}), so nothing was changed. "
                "If that disk is full, make room on it."
            ) from None

    def close(self) -> None:
        self._closing.close()

    def _checked_version(self) -> int:
        (finding,) = self._db.execute("PRAGMA quick_check(1)").fetchone()
        if finding != "ok":
            raise self._damaged(finding.splitlines()[-1])
        version: int = self._db.execute("PRAGMA user_version").fetchone()[0]
        if version == 0:
            raise self._damaged("no SMO wrote it")
        if version != 1:
            check_format(self._path, version, FORMAT_VERSION)
        self._db.execute("SELECT kind, key, json FROM records LIMIT 0")
        return version

    def _damaged(self, how: str) -> InputError:
        return InputError(
            f"the SMO's state in {self._path} is damaged: {how}. Nothing was changed. Put back a copy of the file, or "
            "move it away to start without its xApps, stores and policies. The xApps' data folders stay either way."
        )


def _lock(path: Path) -> sqlite3.Connection:
    """SQLite's locks work on every system and end with their process. On a file of its own, one stops no backup."""
    lock = sqlite3.connect(f"{path}.lock", timeout=_LOCK_WAIT_S, check_same_thread=False)
    try:
        lock.execute("PRAGMA journal_mode = OFF")  # It must need no room on the disk.
        lock.execute("BEGIN EXCLUSIVE")
    except sqlite3.DatabaseError as error:
        lock.close()
        if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
            raise InputError(f"another SMO is using {path.parent}: stop it, or give this one another --state") from None
        raise InputError(f"cannot lock {path}.lock: {error}") from None
    return lock


def _create(path: Path, initial: Iterable[StateRow]) -> None:
    """Under another name at first, so that an empty file is always a damaged one."""
    partial = path.with_name(f"{path.name}.partial")
    partial.unlink(missing_ok=True)
    with closing(sqlite3.connect(partial)) as db:
        db.execute("CREATE TABLE records (kind TEXT, key TEXT, json TEXT, PRIMARY KEY (kind, key))")
        _write(db, initial)
    partial.replace(path)


def _write(db: sqlite3.Connection, rows: Iterable[StateRow]) -> None:
    with db:
        db.execute("BEGIN")
        for kind, key, record in rows:
            if record is None:
                db.execute("DELETE FROM records WHERE kind = ? AND key = ?", [kind, key])
            else:
                db.execute("INSERT OR REPLACE INTO records VALUES (?, ?, ?)", [kind, key, record.model_dump_json()])
        db.execute(f"PRAGMA user_version = {FORMAT_VERSION}")


def _with_todays_entry(release: Release) -> Release:
    """An image of its own still holds the riclab that it was built with, and so the old name."""
    descriptor = release.descriptor
    if descriptor.image or not descriptor.entry:
        return release
    has_own_package = any(path.startswith("xapps/") for path in descriptor.files)
    entry = todays_entry(descriptor.entry, is_users=lambda _: has_own_package)
    return release.but(descriptor=descriptor.model_copy(update={"entry": entry}))


def _with_all_changed_live(release: Release) -> Release:
    """Format 1 did not note which settings were changed live. Any may have been, and none must be lost unsaid."""
    descriptor = release.descriptor
    sent_files = {key for key, value in descriptor.config.items() if str(value) in descriptor.files}
    changed = descriptor.config.keys() - sent_files - SHARDING_FIELDS
    if descriptor.priority != 0:
        changed.add("priority")
    return release.but(changed_live=frozenset(changed))
