"""Ctrl-C costs an experiment no run that has ended."""

import _thread
import operator
import signal
from contextlib import nullcontext
from functools import partial

import polars as pl
import pytest

from riclab.experiments.folder import Folder
from riclab.experiments.runs import Job, Runner

JOBS = [Job("hex", "a3", ("a3",), seed) for seed in (1, 2, 3)]


class InTurn:
    def map(self, function, items):
        return enumerate(map(function, items))


def run(folder, job_runner):
    runner = Runner(InTurn(), lambda *_: nullcontext(lambda _: None))
    with pytest.raises(KeyboardInterrupt):
        runner.run("Running", JOBS, job_runner, Folder(folder, {}).write_results)
    return pl.read_csv(folder / "results.csv")["seed"].to_list()


def ctrl_c():
    raise KeyboardInterrupt


def ctrl_c_in_polars():
    """No Python runs between the signal and the error: these two calls are made from C."""
    list(map(operator.call, [_thread.interrupt_main, partial(signal.default_int_handler, signal.SIGINT, None)]))


def test_ctrl_c_among_the_runs_saves_those_that_ended(tmp_path):
    assert run(tmp_path, lambda job: ctrl_c() if job.seed == 3 else {}) == [1, 2]


@pytest.mark.parametrize("interrupt", [ctrl_c, ctrl_c_in_polars])
@pytest.mark.parametrize("method", ["cast", "write_csv"])
def test_ctrl_c_while_the_results_are_saved_loses_none(tmp_path, monkeypatch, method, interrupt):
    def interrupted(*_):
        monkeypatch.undo()
        interrupt()

    monkeypatch.setattr(pl.DataFrame, method, interrupted)
    assert run(tmp_path, lambda job: {}) == [1, 2, 3]
