"""xApps' files, through the whole RIC."""

import sqlite3
from contextlib import closing

import psutil
import pytest

from riclab import Testbed
from tests.support import background, eventually, riclab
from tests.system.writers import Keeper, write_logger

pytestmark = pytest.mark.slow


def test_a_database_lasts_through_an_upgrade_while_each_version_reads_its_own_files(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))

    def seen():
        with closing(sqlite3.connect(data_dir / "kpm.sqlite")) as db:
            return set(db.execute("SELECT * FROM seen"))

    with background("demo", "demo", "--port", 0, "--set", "xapps=[]", "--set", "ues.count=5") as demo:
        demo.stdout.readline()
        riclab("xapp", "deploy", write_logger(tmp_path, "one"), cwd=tmp_path)
        data_dir = eventually(lambda: list(tmp_path.glob("riclab-*/**/logger/one")))[0].parent
        eventually(seen)
        riclab("xapp", "deploy", write_logger(tmp_path, "second"), cwd=tmp_path)
        eventually(lambda: len(seen()) > 1)
        riclab("xapp", "config", "logger", "note=changed")
        eventually(lambda: len(seen()) > 2)
        assert seen() == {("one", "one", ""), ("second", "second", ""), ("second", "second", "changed")}


def test_each_testbed_has_a_new_data_folder_keeps_its_working_directory_and_needs_no_signal(
    tmp_path, monkeypatch, capfd
):
    monkeypatch.setattr(psutil.Process, "terminate", psutil.Process.kill)  # As on Windows.
    monkeypatch.chdir(tmp_path)
    for _ in range(2):
        with Testbed("hex", [Keeper()], mode="processes") as bed:
            bed.step()
    assert capfd.readouterr().err.count("found []") == 2
    assert [file.name for file in tmp_path.iterdir()] == ["stopped"]
