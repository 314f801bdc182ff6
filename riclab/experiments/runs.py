"""Runs jobs in parallel. One that crashes, even with its whole process, costs no other its result."""

import sys
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, redirect_stdout
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Protocol

import polars as pl

from e2proto.errors import InputError, RunError
from ric.process import is_full_disk
from ric.sdk import XApp
from riclab.interrupts import finish
from riclab.testbed.bed import Testbed

Row = dict[str, Any]


@dataclass(frozen=True)
class Job:
    scenario: str
    arm: str  # Its label.
    xapps: tuple[str, ...]
    seed: int
    seconds: float | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    labels: Mapping[str, Any] = field(default_factory=dict)  # More columns for its row.
    warm_up_s: float = 0  # Run first, and left out of the KPIs.

    def row(self, **results: Any) -> Row:
        return {"scenario": self.scenario, "arm": self.arm, "seed": self.seed, **self.labels, **results}


def run_job(job: Job, built: Sequence[XApp] | None = None) -> Row:
    """`built` stands in for the job's xApps, for a caller that wants to look at them afterwards."""
    xapps = job.xapps if built is None else built
    with Testbed(job.scenario, xapps, seed=job.seed, settings=job.settings) as bed:
        bed.run(job.warm_up_s)
        result = bed.run(job.seconds)
    counts = {f"controls_{key}": value for key, value in result.controls.items() if isinstance(value, int)}
    counts["controls_failed"] = sum(result.controls["failed"].values())
    return {**result.kpis, **counts, "sim_seconds": result.sim_seconds, "digest": result.digest}


class Workers(Protocol):
    def map(self, function: Callable[[Any], Any], items: Sequence[Any]) -> Iterator[tuple[int, Any]]:
        """Each item's index and result, as they end. The result is None if the item's process died."""


@dataclass(frozen=True)
class Runner:
    workers: Workers
    progress: Callable[[str, int], AbstractContextManager[Callable[[int], None]]]

    def each(self, task: str, function: Callable[[Any], Any], items: Sequence[Any]) -> Iterator[tuple[int, Any]]:
        """As Workers.map, with a progress bar."""
        with self.progress(task, len(items)) as advance:
            for ended in self.workers.map(function, items):
                advance(1)
                yield ended

    def run(
        self,
        task: str,
        jobs: Sequence[Job],
        run: Callable[[Job], Row] = run_job,
        save: Callable[[pl.DataFrame], None] | None = None,
    ) -> pl.DataFrame:
        """A row for each job, in their order; `error` says why one has no results.

        `save` gets them too, and gets those that had ended if this is interrupted or loses its cluster.
        """
        rows: dict[int, Row] = {}
        try:
            for index, results in self.each(task, partial(_guarded, run), jobs):
                if results is None:
                    rows[index] = jobs[index].row(error="its process died")
                else:
                    rows[index] = jobs[index].row(**results)
        finally:
            if rows and save:
                finish(lambda: save(_as_table(rows)))
        return _as_table(rows)


def failures(results: pl.DataFrame) -> list[str]:
    """For each arm that crashed: how often, and its first error."""
    crashed = results.filter(pl.col("error").is_not_null()).group_by("arm", maintain_order=True)
    return [
        f"the arm {arm} crashed in {len(rows)} of {(results['arm'] == arm).sum()} runs, "
        f"first in {rows['scenario'][0]} with seed {rows['seed'][0]}: {rows['error'][0]}"
        for (arm,), rows in crashed
    ]


def whole(results: pl.DataFrame) -> pl.DataFrame:
    """The results, unless a run crashed."""
    if crashes := failures(results):
        raise RunError("\n".join(crashes))
    return results


def _as_table(rows: Mapping[int, Row]) -> pl.DataFrame:
    table = pl.DataFrame([rows[index] for index in sorted(rows)], infer_schema_length=None)
    return table.select(pl.exclude("error"), pl.col("error").cast(pl.String)).cast({pl.Null: pl.Float64})


def _guarded(run: Callable[[Job], Row], job: Job) -> Row:
    try:
        with redirect_stdout(sys.stderr):  # What an xApp prints must not break up the table.
            return run(job) | {"error": None}
    except (InputError, RunError) as error:
        return {"error": str(error)}
    except Exception as error:
        return {"error": str(error) if is_full_disk(error) else traceback.format_exc()}
