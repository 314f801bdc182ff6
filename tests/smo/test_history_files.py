"""History's files: their bounds, their damage, and searching them."""

import errno
import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ric.smo.history import store as store_module
from ric.smo.history import streams
from ric.smo.history.runs import PROGRESS
from ric.smo.history.search import Search, find
from ric.smo.history.store import HistoryStore
from ric.smo.history.thinning import thinned
from riclab import Recording

MB = 2**20


def fill(run, second, table="ues", rows=10, xapp=""):
    noise = np.random.default_rng(second).random(rows)
    column = streams.time_column(table)
    run.add(table, pl.DataFrame({column: [1000.0 * second] * rows, "id": range(rows), "noise": noise}), xapp)


def filled(folder, seconds, most_bytes=16 * MB):
    store = HistoryStore(folder / "history", most_bytes)
    run = store.start_run("net", 7)
    for second in range(1, seconds + 1):
        fill(run, second)
        assert store.save()
    return store, run


def kept(run, table="ues", **search):
    rows = find(run, Search(table, **search))
    return (rows[streams.time_column(table)].unique(maintain_order=True) / 1000).to_list() if len(rows) else []


def gaps(run):
    return [json.loads(values) for values in find(run, Search("events")).get_column("values", default=[])]


def files(folder):
    return [path for path in folder.rglob("*") if path.is_file()]


def test_small_files_are_merged_and_the_folder_opens_as_a_recording(tmp_path):
    _, run = filled(tmp_path, 23)
    assert len(files(run.folder / "ues")) == 2 + 3
    assert kept(run) == list(range(1, 24))
    assert kept(run, from_ms=9000, to_ms=11000) == [9, 10, 11]
    assert (kept(run, last=25), kept(run, after=95, limit=10)) == ([21, 22, 23], [10, 11])
    assert Recording(run.folder).table("ues").collect()["number"].to_list() == list(range(1, 231))


def test_it_stays_under_its_size_and_a_busy_xapp_pushes_out_only_itself(tmp_path):
    store = HistoryStore(tmp_path / "history", 2 * MB)
    run = store.start_run("net", 7)
    for second in range(1, 61):
        fill(run, second, "controls", 6000, "busy")
        fill(run, second, "controls", 1, "quiet")
        fill(run, second, "kpis", 1)
        assert store.save()
        assert sum(path.stat().st_size for path in files(tmp_path)) < 2 * MB
    assert kept(run, "kpis") == kept(run, "controls", xapp="quiet") == list(range(1, 61))
    busy = kept(run, "controls", xapp="busy")
    assert busy == list(range(int(busy[0]), 61))
    assert 1 < busy[0] < 55


def test_the_numbers_of_runs_and_of_files_are_bounded(tmp_path, monkeypatch):
    monkeypatch.setattr(store_module, "MOST_RUNS", 3)
    monkeypatch.setattr(store_module, "MOST_FILES", 8)
    store = HistoryStore(tmp_path / "history", 16 * MB)
    for epoch in range(5):
        run = store.start_run("net", epoch)
        for second in range(6):
            fill(run, second, "controls", 1, f"x{epoch}-{second}")
            store.save()
    assert [run.number for run in HistoryStore(tmp_path / "history", 16 * MB).runs] == [3, 4, 5]
    assert len(list(tmp_path.rglob("*.parquet"))) <= 8 + 1


def test_a_connected_run_outlasts_those_that_were_seen_later(tmp_path, monkeypatch):
    monkeypatch.setattr(store_module, "MOST_RUNS", 2)
    store = HistoryStore(tmp_path / "history", 16 * MB)
    for seen_at, network in enumerate(["connected", "older", "newer"]):
        run = store.start_run(network, 7)
        run.progress.seen_at = seen_at
        run.is_connected = network == "connected"
    store.save()
    assert [run.network for run in store.runs] == ["connected", "newer"]


@pytest.mark.parametrize("trouble", ["short of room", "full"])
def test_with_no_room_rows_wait_then_are_lost_and_it_resumes_with_a_gap(tmp_path, monkeypatch, caplog, trouble):
    monkeypatch.setattr(store_module, "MOST_WAITING_BYTES", 1000)
    store, run = filled(tmp_path, 2)
    before = files(tmp_path)

    def refuse(path, _):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        if trouble == "full":
            patch.setattr(Path, "write_bytes", refuse)
        else:
            patch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=60 * MB))
        for second in range(3, 10):
            fill(run, second)
            assert not store.save()
        assert (files(tmp_path), kept(run)) == (before, [1, 2, 7, 8, 9])
        assert store.error
    assert store.save()
    (run,) = HistoryStore(tmp_path / "history", 16 * MB).runs
    assert (kept(run), gaps(run)) == ([1, 2, 7, 8, 9], [{"from_s": 3, "to_s": 6, "tables": ["ues"]}])
    assert (store.error, len(caplog.records)) == ("", 2)


def test_a_backlog_that_is_larger_than_what_may_wait_is_saved_if_there_is_room(tmp_path, monkeypatch):
    monkeypatch.setattr(store_module, "MOST_WAITING_BYTES", 1000)
    store, run = filled(tmp_path, 1)
    fill(run, 2, rows=1000)
    assert store.save()
    assert (kept(run), gaps(run)) == ([1, 2], [])


def test_on_a_small_disk_it_rolls_on_within_what_it_has(tmp_path, monkeypatch):
    monkeypatch.setattr(store_module, "_LEAST_ROLLING_BYTES", 0)
    store = HistoryStore(tmp_path / "history", 16 * MB)
    run = store.start_run("net", 7)

    def used():
        return sum(path.stat().st_size for path in files(tmp_path))

    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=65 * MB - used()))
    for second in range(1, 41):
        fill(run, second, rows=5000)
        assert store.save()
        assert used() < MB
    assert kept(run)[-5:] == [36, 37, 38, 39, 40]


@pytest.mark.parametrize("damage", [lambda data: data[:100], lambda data: b"", lambda data: b"\0" * 200 + data[200:]])
@pytest.mark.parametrize("found_by", ["a search", "a merge"])
def test_a_damaged_file_costs_only_its_own_rows_and_is_marked(tmp_path, damage, found_by):
    _, run = filled(tmp_path, 9)
    victim = sorted(files(run.folder / "ues"))[1]
    victim.write_bytes(damage(victim.read_bytes()))
    store = HistoryStore(tmp_path / "history", 16 * MB)
    (run,) = store.runs
    if found_by == "a search":
        assert kept(run) == [1, *range(3, 10)]
    else:
        fill(run, 10)
    store.save()
    assert (kept(run)[:8], gaps(run)) == ([1, *range(3, 10)], [{"from_s": 2, "to_s": 2, "tables": ["ues"]}])


@pytest.mark.parametrize("name", [PROGRESS, "recording.json"])
def test_a_damaged_note_beside_the_tables_costs_no_row(tmp_path, name):
    _, run = filled(tmp_path, 3)
    (run.folder / name).write_text('{"vers')
    (run,) = HistoryStore(tmp_path / "history", 16 * MB).runs
    fill(run, 4)
    assert find(run, Search("ues"))["number"].to_list() == list(range(1, 41))


def test_a_run_in_a_later_format_is_left_as_it_is(tmp_path, caplog):
    _, run = filled(tmp_path, 1)
    (run.folder / PROGRESS).write_text('{"version": 2}')
    before = files(tmp_path)
    assert (HistoryStore(tmp_path / "history", 16 * MB).runs, files(tmp_path)) == ((), before)
    assert "format version 2" in caplog.text


def test_a_kill_during_a_merge_or_a_save_doubles_no_row(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(streams.Part, "delete", lambda _: None)
        _, run = filled(tmp_path, 10)
    fill(run, 11)
    run.streams["ues", ""].write()  # The progress does not have it, so the next SMO fetches it again.
    (run,) = HistoryStore(tmp_path / "history", 16 * MB).runs
    assert find(run, Search("ues"))["number"].to_list() == list(range(1, 101))
    assert len(files(run.folder / "ues")) == 1


def test_a_search_that_a_merge_overtakes_misses_nothing(tmp_path, monkeypatch):
    store, run = filled(tmp_path, 9)
    sources = run.sources

    def overtaken(*arguments):
        found = sources(*arguments)
        monkeypatch.undo()
        fill(run, 10)
        store.save()
        return found

    monkeypatch.setattr(run, "sources", overtaken)
    assert kept(run) == list(range(1, 11))


def test_two_searches_that_one_merge_overtakes_both_miss_nothing(tmp_path, monkeypatch):
    store, run = filled(tmp_path, 9)
    before_the_merge = run.sources("ues")
    fill(run, 10)
    store.save()
    sources = run.sources
    stale = []
    monkeypatch.setattr(run, "sources", lambda *arguments: stale.pop() if stale else sources(*arguments))
    for _ in range(2):
        stale.append(before_the_merge[-1:])
        assert kept(run) == list(range(1, 11))


def test_columns_may_come_go_and_change_their_width(tmp_path):
    store = HistoryStore(tmp_path / "history", 16 * MB)
    run = store.start_run("net", 7)
    for second in range(1, 12):
        extra = {"cells": np.ones((1, second % 3 + 1))} if second % 4 else {"odd": [1 if second < 8 else 0.5]}
        run.add("ues", pl.DataFrame({"time_ms": [1000.0 * second], **extra}))
        assert store.save()
    rows = find(run, Search("ues"))
    assert (rows["cells"].list.len()[:4].to_list(), rows["odd"].drop_nulls().to_list()) == ([2, 3, 1, None], [1, 0.5])


@settings(max_examples=15)
@given(st.lists(st.sampled_from([0.0, 1.0, 19.0, -3.0, float("nan")]), min_size=2, max_size=60), st.integers(2, 12))
def test_thinning_keeps_every_stretchs_peak_and_trough(values, points):
    count = len(values)
    times_ms = np.repeat(1000.0 * np.arange(count), 2)
    both = np.column_stack([values, values[::-1]]).ravel()
    rows = pl.DataFrame({"time_ms": times_ms, "id": [1, 2] * count, "x": both, "number": range(2 * count)})
    span_ms = (0, times_ms[-1])
    stretch = (pl.col("time_ms") / span_ms[1] * (points // 2)).floor().clip(0, points // 2 - 1)
    extremes = {"low": pl.col("x").fill_nan(None).min(), "high": pl.col("x").fill_nan(None).max()}

    def summary(frame):
        return frame.group_by("id", stretch).agg(**extremes).sort("id", "time_ms").rows()

    half = 2 * (count // 2)
    in_pieces = pl.concat([thinned(rows[:half], "cells", points, span_ms), rows[half:]])
    for given_rows in (rows, in_pieces):
        thin = thinned(given_rows, "cells", points, span_ms)
        assert summary(thin) == summary(rows)
        assert (thin["id"].value_counts()["count"].max() <= points, thin["number"].max()) == (True, 2 * count - 1)


def test_thinning_keeps_an_outage_with_its_cause_and_a_flag_that_dropped():
    rows = pl.DataFrame(
        {
            "time_ms": [0.0, 1, 2, 3],
            "number": [1, 2, 3, 4],
            "outage_pct": [0.0, 20, 0, 0],
            "outage_cause": [None, "interruption", None, None],
            "serving_cell": [9, 1, 5, 5],
            "in_handover": [False, True, False, False],
        }
    )
    assert thinned(rows, "ues", 2, (0, 3)).rows() == [(0, 1, 0, None, 9, False), (3, 4, 20, "interruption", 5, True)]
