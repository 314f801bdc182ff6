"""Recordings and experiments' folders after a refusal, Ctrl-C, a full disk or damage."""

import _thread
import errno
import itertools
import json
import operator
import os
import re
import signal
import sys
from functools import partial
from pathlib import Path

import polars as pl
import pytest
from typer.testing import CliRunner

from riclab import InputError, Recording, RunError, Testbed
from riclab.cli import make_app
from riclab.experiments.folder import Folder
from riclab.experiments.report import Report
from riclab.recording import TABLES
from riclab.testbed import recorder
from tests.support import steering

SMALL = {"ues.count": 5}


def command(*arguments):
    """The command line in this process. Returns what it printed."""
    return CliRunner().invoke(make_app(), list(map(str, arguments)), catch_exceptions=False).stdout


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def times_ms(folder, table="totals"):
    return Recording(folder).table(table).collect()["time_ms"].to_list()


@pytest.fixture
def fill_disk(monkeypatch):
    """Call it with part of a path. Writing such a file then stops halfway."""
    write_bytes = Path.write_bytes

    def fill(part):
        def write(path, content):
            if part not in path.as_posix():
                return write_bytes(path, content)
            write_bytes(path, content[: len(content) // 2])
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

        monkeypatch.setattr(Path, "write_bytes", write)

    return fill


@pytest.fixture
def two_parts(tmp_path):
    """A recording of 100 ms in each part."""
    with Testbed("hex", settings=SMALL, out=tmp_path / "out") as bed:
        bed.step(ms=100)
        bed.recorder.flush()
        bed.step(ms=100)
    return tmp_path / "out"


def test_run_prints_the_status_of_each_policy(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("all.json").write_text(json.dumps(steering("AVOID", [101])))
    Path("none.json").write_text(json.dumps(steering("FORBID", [101], ueId="f" * 16)))
    run = ["run", "campus-base", "--xapp", "a3", "--seconds", 0.1, "--policy", "all.json", "--policy", "none.json"]
    assert json.loads(command(*run, "--json"))["policies"] == [
        {"file": "all.json", "enforceStatus": "ENFORCED"},
        {"file": "none.json", "enforceStatus": "NOT_ENFORCED", "enforceReason": "SCOPE_NOT_APPLICABLE"},
    ]
    assert [line.split() for line in command(*run).splitlines()[-2:]] == [
        ["all.json", "ENFORCED", "-"],
        ["none.json", "NOT_ENFORCED", "SCOPE_NOT_APPLICABLE"],
    ]


MISTAKEN = """
from ric.sdk import XApp, on

class Misspelt(XApp):
    @on.ues(measurements=["rsrq_dbm"])
    def read(self, ues): ...

class Raising(XApp):
    @on.start
    def begin(self): 1 / 0
"""


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (["--xapp", "a3", "--policy", "bad.json"], r"bad\.json: the policy is not a valid"),
        (["--xapp", "a3", "--policy", "absent.json"], r"cannot read absent\.json"),
        (["--policy", "bad.json"], "none of the xApps takes this policy"),
        (["--seconds", -1], "the length of the run"),
        (["--xapp", "mistaken.py:Misspelt"], "rsrq_dbm"),
        (["--xapp", "mistaken.py:Raising"], "ZeroDivisionError"),
    ],
)
def test_a_run_that_never_began_leaves_nothing_in_the_way_of_the_next(tmp_path, monkeypatch, mistake, message):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delitem(sys.modules, "mistaken", raising=False)
    Path("bad.json").write_text("{}")
    Path("mistaken.py").write_text(MISTAKEN)
    with pytest.raises((InputError, RunError), match=message):
        command("run", "campus-base", *mistake, "--out", "new/out")
    assert not Path("new").exists()
    command("run", "campus-base", "--seconds", 0.04, "--out", "new/out")
    assert times_ms("new/out") == [20, 40]


def test_a_refused_run_leaves_the_users_own_folder_as_it_was(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match="the length of the run"):
        command("run", "campus-base", "--seconds", -1, "--out", tmp_path)
    assert contents(tmp_path) == {"notes.txt": b"mine"}


@pytest.mark.parametrize("is_last_flush", [False, True])
@pytest.mark.parametrize("is_renamed", [False, True])
@pytest.mark.parametrize("files_before", [0, 2])
def test_ctrl_c_during_a_flush_loses_and_doubles_no_row(tmp_path, monkeypatch, files_before, is_renamed, is_last_flush):
    replace = Path.replace
    calls = itertools.count()

    def interrupted(path, target):
        is_now = next(calls) == files_before
        if is_renamed or not is_now:
            replace(path, target)
        if is_now:
            raise KeyboardInterrupt

    def record(out, before_flush):
        with Testbed("hex", settings=SMALL, out=out) as bed:
            bed.step(ms=200)
            before_flush()
            if not is_last_flush:
                bed.recorder.flush()

    monkeypatch.setattr(recorder, "FLUSH_S", float("inf"))
    record(tmp_path / "calm", lambda: None)
    with pytest.raises(KeyboardInterrupt):
        record(tmp_path / "hit", lambda: monkeypatch.setattr(Path, "replace", interrupted))
    for table in TABLES:
        calm = Recording(tmp_path / "calm").table(table).collect()
        assert Recording(tmp_path / "hit").table(table).collect().equals(calm), table
    assert not list((tmp_path / "hit").rglob(".*"))


@pytest.mark.parametrize("is_last_flush", [False, True])
def test_one_ctrl_c_that_polars_and_python_both_raise_loses_no_row(tmp_path, monkeypatch, is_last_flush):
    write_parquet = pl.DataFrame.write_parquet

    def interrupted(*_):
        monkeypatch.setattr(pl.DataFrame, "write_parquet", write_parquet)
        # As in polars, no Python runs between the signal and the error: these two calls are made from C.
        list(map(operator.call, [_thread.interrupt_main, partial(signal.default_int_handler, signal.SIGINT, None)]))

    def record():
        with bed:
            bed.step()
            monkeypatch.setattr(pl.DataFrame, "write_parquet", interrupted)
            monkeypatch.setattr(recorder, "FLUSH_S", float("inf") if is_last_flush else -1)
            bed.step()

    bed = Testbed("hex", settings=SMALL, out=tmp_path)
    with pytest.raises(KeyboardInterrupt):
        record()
    assert times_ms(tmp_path) == [20, 40]


def test_ctrl_c_while_a_step_is_kept_leaves_the_tables_at_one_step(tmp_path, monkeypatch):
    calls = itertools.count()

    def interrupted(_):
        if next(calls) == 1:
            raise KeyboardInterrupt
        return 0

    with Testbed("hex", settings=SMALL, out=tmp_path) as bed:
        bed.step()
        monkeypatch.setattr(pl.DataFrame, "estimated_size", interrupted)
        monkeypatch.setattr(recorder, "FLUSH_S", -1)
        with pytest.raises(KeyboardInterrupt):
            bed.step()
    assert [max(times_ms(tmp_path, table)) for table in ("ue_steps", "cell_steps")] == [40, 40]
    assert times_ms(tmp_path) == [20, 40]


def test_a_full_disk_names_the_file_and_keeps_the_rows_that_were_written(tmp_path, fill_disk):
    bed = Testbed("hex", settings=SMALL, out=tmp_path)
    bed.step(ms=40)
    bed.recorder.flush()
    before = contents(tmp_path)
    bed.step(ms=40)
    fill_disk(".parquet")
    with pytest.raises(RunError, match=r"cannot write .*00\d\.parquet: No space left on device"):
        bed.stop()
    assert contents(tmp_path) == before
    assert times_ms(tmp_path) == [20, 40]


def test_a_disk_that_is_full_from_the_start_leaves_no_recording(tmp_path, fill_disk):
    fill_disk("recording.json")
    with pytest.raises(InputError, match=r"recording\.json: No space left on device"):
        Testbed("hex", settings=SMALL, out=tmp_path / "out").start()
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("kept_bytes", [0, 7, 1000, -1])
def test_a_cut_part_is_named_and_the_others_still_open(two_parts, kept_bytes):
    part = max((two_parts / "ue_steps").iterdir())
    rows = Recording(two_parts).table("ue_steps").collect().height - pl.read_parquet(part).height
    part.write_bytes(part.read_bytes()[:kept_bytes])
    with pytest.raises(InputError, match=f"{re.escape(str(part))} is cut short"):
        Recording(two_parts).table("ue_steps")
    with pytest.raises(InputError, match=f"{re.escape(str(part))} is cut short"):
        command("report", two_parts)
    assert len(times_ms(two_parts)) == 10
    part.rename(part.with_name(f"._{part.name}"))
    assert len(times_ms(two_parts, "ue_steps")) == rows >= 25


def test_report_names_a_part_that_is_damaged_in_its_middle(two_parts):
    part = max((two_parts / "ue_steps").iterdir())
    whole = part.read_bytes()
    part.write_bytes(whole[:4] + bytes(400) + whole[404:])
    with pytest.raises(InputError, match=re.escape(str(part))):
        command("report", two_parts)


EARLIER = dict.fromkeys(("results.csv", "settings.json", "report.html", "closed_loop.csv"), b"earlier")
RESULTS = pl.DataFrame({"arm": ["a", "b"], "error": [None, "it raised"]})


@pytest.fixture
def earlier(tmp_path):
    """The folder of an earlier experiment."""
    for name, content in EARLIER.items():
        (tmp_path / name).write_bytes(content)
    return tmp_path


@pytest.mark.parametrize("file", ["results.csv", "settings.json"])
def test_earlier_results_stay_if_the_new_ones_cannot_be_written(earlier, fill_disk, file):
    fill_disk(file)
    with pytest.raises(RunError, match=f"cannot write .*{file}: No space left on device"):
        Folder(earlier, {}).write_results(RESULTS)
    assert contents(earlier) == EARLIER


def test_earlier_results_stay_until_a_run_has_ended_well(earlier):
    folder = Folder(earlier, {"seeds": [1]})
    folder.write_results(RESULTS.tail(1))
    assert contents(earlier) == EARLIER
    folder.write_results(RESULTS, "closed_loop.csv")
    assert sorted(contents(earlier)) == ["closed_loop.csv", "settings.json"]
    folder.write_results(RESULTS)
    assert sorted(contents(earlier)) == ["closed_loop.csv", "results.csv", "settings.json"]
    assert json.loads(contents(earlier)["settings.json"])["seeds"] == [1]


def test_a_report_that_does_not_fit_leaves_the_results(earlier, fill_disk):
    folder = Folder(earlier, {})
    folder.write_results(RESULTS)
    fill_disk("report.html")
    with pytest.raises(RunError, match=r"cannot write .*report\.html: No space left on device"):
        folder.write_report(Report("title"))
    assert sorted(contents(earlier)) == ["results.csv", "settings.json"]
    assert pl.read_csv(earlier / "results.csv").equals(RESULTS)
