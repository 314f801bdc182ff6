"""Samples of a vBS's features and need, as (samples, 5): measured ones from a CSV, or the emulator's."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import polars as pl

from e2proto.arrays import Values
from e2proto.errors import InputError, listing
from e2sim.inputs.sheets import LINE, read_sheet
from ric.sdk import CellReport, XApp, on
from riclab import Testbed
from riclab.studies import seeds
from riclab_xapps.cpu_forecast.model import COLUMNS, MEASUREMENTS, features, next_period_samples

CLIENTS = 50  # The paper's, as are the samples of each.
SAMPLES = 500
_COLUMNS = ("mcs_dl", "mcs_ul", "dl_kbps", "ul_kbps", "cpu")
_HIGHEST = {"mcs_dl": 31, "mcs_ul": 31, "dl_kbps": 1e8, "ul_kbps": 1e8, "cpu": 2}
_LEAST_SAMPLES = 2000
_PERIOD_MS = 200
_SCENARIOS = ("vran", "demo", "vran", "vran", "hex")


@dataclass(frozen=True)
class Split:
    clients: list[Values]  # For the weights and the scaling.
    calibration: Values  # For the margin, and for tuning.
    test: Values
    note: str


def from_csv(path: Path, seed: int = 1) -> Split:
    """Rows are independent experiments with several vBSs each, so a row goes to one side of the split whole."""
    pattern = re.compile(rf"({'|'.join(_COLUMNS)})_(\d+)")
    rows = read_sheet(
        path, [f"{name}_1" for name in _COLUMNS], lambda name: name == "explode" or pattern.fullmatch(name)
    )
    stations = sorted(
        {int(match[2]) for name in rows.columns if (match := pattern.fullmatch(name)) and match[1] != "cpu"}
    )
    names = [f"{name}_{station}" for station in stations for name in _COLUMNS]
    if missing := [name for name in names if name not in rows.columns]:
        raise InputError(f"{path} lacks the column {listing(missing)}")
    exploded = rows.get_column("explode", default=pl.zeros(len(rows), eager=True)).fill_null(0) != 0
    rows = rows.filter(~exploded)
    for name in names:
        highest = _HIGHEST[name.rpartition("_")[0]]
        if len(bad := rows.filter(~pl.col(name).is_between(0, highest))):
            hint = ": 1 is a full quota" if name.startswith("cpu") else ""
            raise InputError(
                f"{path}, line {bad[LINE][0]}: {name} is {bad[name][0]:g}, but should be from 0 to {highest:g}{hint}"
            )
    # Sorted and rounded, so that neither the rows' order nor a spreadsheet's last digits change the result.
    table = rows.select(pl.col(names).round(6)).sort(names).to_numpy().reshape(len(rows), len(stations), COLUMNS)
    table = table[np.random.default_rng(seed).permutation(len(table))]
    is_whole = ~np.isnan(table).any(axis=2)  # (rows, vBSs)
    usable = np.count_nonzero(is_whole)
    if usable < _LEAST_SAMPLES:
        raise InputError(
            f"{path} has too few rows: {len(rows):,} usable ones give {usable:,} samples, and {CLIENTS} vBSs "
            f"with a test set need {_LEAST_SAMPLES:,}"
        )
    mcs_dl, mcs_ul, dl_kbps, ul_kbps, need = np.moveaxis(table, 2, 0)
    samples = np.dstack([features(mcs_dl, mcs_ul, dl_kbps / 1000, ul_kbps / 1000), need])

    def whole_samples(start: int, end: int) -> Values:
        return np.asarray(samples[start:end][is_whole[start:end]])

    train_end = len(table) // 2
    calibration_end = len(table) * 7 // 10
    train = whole_samples(0, train_end)
    each = min(SAMPLES, len(train) // CLIENTS)
    note = (
        f"{path.name} has {len(exploded):,} rows of {len(stations)} vBSs. Left out: {exploded.sum():,} rows marked "
        f"explode, whose CPU values look imputed, and {is_whole.size - usable:,} samples with an empty value."
    )
    return Split(
        clients=np.split(train[: CLIENTS * each], CLIENTS),
        calibration=whole_samples(train_end, calibration_end),
        test=whole_samples(calibration_end, len(table)),
        note=note,
    )


def from_emulator(seed: int, clients: int = CLIENTS, samples: int = SAMPLES, *, with_test: bool) -> Split:
    """Each client is one vBS. The three parts come from runs with different seeds."""

    def pooled(run_seeds: Sequence[int]) -> Values:
        return np.concatenate(list(_stations(run_seeds, samples)))

    training_seeds = [seeds.training(seed, run) for run in range(clients)]
    return Split(
        clients=list(islice(_stations(training_seeds, samples), clients)),
        calibration=pooled(seeds.VALIDATION[:2]),
        test=pooled(seeds.EVALUATION[:2]) if with_test else np.empty((0, COLUMNS)),
        note="The samples are the emulator's, and each has the next period's need.",
    )


class _CellListener(XApp):
    @on.start
    def begin(self) -> None:
        self.reports: list[CellReport] = []

    @on.cells(period_ms=_PERIOD_MS, measurements=MEASUREMENTS)
    def keep(self, cells: CellReport) -> None:
        self.reports.append(cells)


def _stations(run_seeds: Sequence[int], samples: int) -> Iterator[Values]:
    for run, seed in enumerate(run_seeds):
        listener = _CellListener()
        settings = {"xapps": ["a3,period_ms=100"]}
        with Testbed(_SCENARIOS[run % len(_SCENARIOS)], [listener], seed, settings) as bed:
            bed.run(samples * (_PERIOD_MS / 1000))
        series = {name: np.array([cells[name] for cells in listener.reports]) for name in MEASUREMENTS}
        for cell in range(len(listener.reports[0])):
            yield next_period_samples({name: values[:, cell] for name, values in series.items()})
