"""What 0.1 stored under the name `xapps` finds the bundled xApps, and a user's own `xapps` stays the user's."""

import gzip
import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from ric.smo.desired import DesiredState
from riclab.catalogue import BUNDLED, build
from riclab.deploy.deployments import deployment

STATE = Path(__file__).parent / "stored" / "smo" / "smo.sqlite"
RELEASED = {name: entry for name, entry in BUNDLED.items() if ".son." not in entry}  # Those that 0.1 had.
OLD_A3 = "xapps.handover.a3:A3"


def migrated(folder, change=lambda record: None):
    """0.1's state, with `change` made to its record of a3."""
    path = Path(shutil.copy(STATE, folder))
    with closing(sqlite3.connect(path)) as db, db:
        record = json.loads(db.execute("SELECT json FROM records WHERE kind = 'xapp' AND key = 'a3'").fetchone()[0])
        change(record)
        db.execute("UPDATE records SET json = ? WHERE kind = 'xapp' AND key = 'a3'", [json.dumps(record)])
    DesiredState(path, {}).close()
    with closing(DesiredState(path, {})) as state:
        return state


def test_every_stored_bundled_xapp_gets_todays_entry_on_trial_too(tmp_path):
    state = migrated(tmp_path, lambda a3: a3.update(candidate=a3["current"] | {"revision": "new"}))
    assert {name: state.xapps.now[name].current.descriptor.entry for name in RELEASED} == RELEASED
    assert state.trials.now["new"].releases["a3"].descriptor.entry == BUNDLED["a3"]


@pytest.mark.parametrize("own", [{"image": "mine"}, {"files": {"xapps/handover/a3.py": ""}}])
def test_a_stored_descriptor_with_its_own_image_or_package_is_left_alone(tmp_path, own):
    state = migrated(tmp_path, lambda a3: a3["current"]["descriptor"].update(own))
    assert state.xapps.now["a3"].current.descriptor.entry == OLD_A3


@pytest.mark.parametrize("name", RELEASED)
def test_the_old_entry_builds_the_bundled_xapp(name):
    assert type(build(BUNDLED[name].removeprefix("riclab_"))) is type(build(name))


@pytest.mark.parametrize(("name", "pack"), [("xapp.yaml", bytes), ("xapp.yaml.gz", gzip.compress)])
def test_a_descriptor_file_may_name_the_old_entry(tmp_path, name, pack):
    (tmp_path / name).write_bytes(pack(f"format: 1\nxapp: {OLD_A3},ttt_ms=80\n".encode()))
    described = deployment(str(tmp_path / name), None, None).descriptor
    assert (described.entry, described.config) == (BUNDLED["a3"], {"ttt_ms": 80})


def test_an_image_keeps_the_old_entry():
    assert deployment(OLD_A3, "mine", None).descriptor.entry == OLD_A3
