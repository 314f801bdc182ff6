"""Results and a Testbed's reports are worked out when they are read. That must change nothing in them."""

import copy
import dataclasses
import json
import pickle
import tracemalloc

import numpy as np
import pytest

from e2sim.lab import scorekeeper
from ric.sdk import CellPower, CpuQuota, PrbQuota
from riclab import RunError, Testbed
from riclab.lazy_dict import LazyDict

MODES = ["inproc", pytest.param("processes", marks=pytest.mark.slow)]
EVENTS = [
    {"at_s": 0.2, "event": "crowd_arrives", "cell": 101, "count": 10},
    {"at_s": 0.3, "event": "cell_fails", "cell": 108},
    {"at_s": 0.4, "event": "link_slows", "cell": 115, "extra_ms": 9},
    {"at_s": 0.6, "event": "crowd_leaves"},
]


def busy(mode="inproc"):
    return Testbed("demo", ["a3,ttt_ms=40,hysteresis_db=0"], settings={"events": EVENTS, "ues.count": 20}, mode=mode)


def figures(result):
    return result.digest, pytest.approx(result.kpis), result.controls


@pytest.mark.parametrize("mode", MODES)
def test_results_are_the_same_whenever_they_are_read_and_whichever_are_dropped(mode, monkeypatch):
    monkeypatch.setattr(scorekeeper, "BLOCK_ROWS", 300)
    with busy() as bed:
        at_once = [dataclasses.replace(bed.step()) for _ in range(45)]
    with busy(mode) as bed:
        kept = {number: result for number in range(45) if (result := bed.step()) and number % 7 < 2}
    for number, result in kept.items():
        assert (at_once[number].digest, at_once[number].kpis, at_once[number].controls) == figures(result)


def every_column(ues, slices):
    tables = {"ues": ues, "cells": ues.cells, "slices": slices}
    return {(name, column): table[column] for name, table in tables.items() for column in table.columns}


def act(bed, number):
    bed.step()
    bed.send([CellPower(101, 20 + number % 9), CpuQuota(122, number), PrbQuota(129, 1, 0, 50 + number)][number % 3])


@pytest.mark.parametrize("mode", MODES)
def test_a_report_that_is_kept_stays_that_of_its_step(mode):
    with busy() as bed:
        at_once = [act(bed, number) or every_column(bed.ues, bed.slices) for number in range(35)]
    with busy(mode) as bed:
        kept = [act(bed, number) or (bed.ues, bed.slices) for number in range(35)]
        np.testing.assert_equal(every_column(*kept[17]), at_once[17])
    np.testing.assert_equal([every_column(*reports) for reports in kept], at_once)
    assert [ues.time_ms for ues, _ in kept] == list(range(20, 701, 20))


def test_a_part_of_a_report_keeps_its_step_too_and_an_event_starts_a_new_one():
    with Testbed("campus-base") as bed:
        bed.step(ms=bed.ues.time_ms + 20)
        cell = bed.cells.at([108])
        bed.event("cell_fails", cell=108)
        assert (cell.on_air[0], bed.cells.at([108]).on_air[0]) == (True, False)


def test_a_stopped_testbed_has_only_the_report_that_was_last_asked_for():
    with Testbed("campus-base") as asked, Testbed("campus-base") as never_asked:
        asked.step(ms=asked.ues.time_ms + 20)
        assert asked.ues is asked.ues
    assert len(asked.ues.sinr_db) == 100
    with pytest.raises(RunError, match="has stopped"):
        len(never_asked.ues)


def test_an_unread_result_is_a_whole_dataclass():
    with Testbed("campus-base") as bed:
        for duplicate in (copy.deepcopy, lambda result: pickle.loads(pickle.dumps(result))):
            result = bed.step()
            assert duplicate(result) == result
        assert len(dataclasses.asdict(bed.step())["digest"]) == 32
        assert "outage_pct" in repr(bed.step())


def test_results_and_reports_that_nobody_keeps_take_no_memory(monkeypatch):
    def memory_after(steps):
        for _ in range(steps):
            bed.step()
            ues = bed.ues
            bed.step()
            assert ues.time_ms < bed.now_ms
        return tracemalloc.get_traced_memory()[0]

    monkeypatch.setattr(scorekeeper, "BLOCK_ROWS", 200)
    monkeypatch.setattr("e2sim.radio.channel.BLOCK_BYTES", 1000)
    with Testbed("campus-base", settings={"ues.count": 5}) as bed:
        tracemalloc.start()
        try:
            after_few = memory_after(30)
            after_many = memory_after(150)
        finally:
            tracemalloc.stop()
    assert after_many - after_few < 150 * 1000  # Bytes. A step that is kept takes over 5,000.


WHOLE = {"seed": 1, "late": 2}


@pytest.mark.parametrize(
    "read",
    [
        *(dict, list, len, repr, json.dumps, copy.copy, copy.deepcopy, pickle.dumps),
        lambda info: info["late"],
        lambda info: info.get("late"),
        lambda info: info.get("absent", 3),
        lambda info: ("late" in info, "absent" in info),
        lambda info: {**info},
        lambda info: list(info.items()),
        lambda info: list(info.values()),
        lambda info: (info == WHOLE, WHOLE == info),  # noqa: SIM300
        lambda info: {"other": 0} | info,
        lambda info: (info.pop("late"), "late" in info),
        lambda info: (info.update(late=5), sorted(info.items())),
    ],
)
def test_a_lazy_dict_reads_as_a_plain_one(read):
    lazy = read(LazyDict({"seed": 1}, ("late",), lambda _: 2))
    if read is pickle.dumps:
        assert pickle.loads(lazy) == WHOLE
    else:
        assert lazy == read(dict(WHOLE))
