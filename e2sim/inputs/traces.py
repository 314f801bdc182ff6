"""Reads a CSV of received powers."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from e2proto.arrays import Ids, Values
from e2proto.errors import InputError
from e2proto.files import read_text
from e2sim.inputs.sheets import LINE, GrowingColumn, Sheet
from e2sim.radio.trace import Trace
from e2sim.scenario.limits import MAX_CELL_ID, MAX_SHEET_MB, MAX_UE_ID, check_length, check_size

_COLUMNS = ("time_s", "ue", "cell", "rsrp_dbm")
_TELLING_GAPS = 10  # With fewer between its samples, a UE may just have been out of reach.


class _RepeatingColumn:
    """A column with few distinct values, kept as indexes at half the room."""

    def __init__(self) -> None:
        self._values = GrowingColumn(np.float64)
        self._indexes = GrowingColumn(np.int32)
        self._count = 0

    def extend(self, block: pl.Series) -> None:
        values = block.unique().sort().to_numpy()
        self._values.extend(values)
        self._indexes.extend(self._count + values.searchsorted(block.to_numpy()))
        self._count += len(values)

    def take(self, to_whole: Callable[[Values], Values] = np.rint) -> tuple[Ids, NDArray[np.int32]]:
        """The distinct whole numbers in order, and each row's index among them."""
        values, merged = np.unique(to_whole(self._values.take()), return_inverse=True)
        return values.astype(np.int64), merged.astype(np.int32)[self._indexes.take()]


def read_trace(path: Path) -> Trace:
    times = _RepeatingColumn()
    ues = _RepeatingColumn()
    cells = _RepeatingColumn()
    powers = GrowingColumn(np.float32)
    lines = GrowingColumn(np.uint32)
    for rows in Sheet(path, read_text(path, MAX_SHEET_MB), [_COLUMNS]).blocks(_COLUMNS):
        _check_values(path, rows)
        times.extend(rows["time_s"])
        ues.extend(rows["ue"])
        cells.extend(rows["cell"])
        powers.extend(rows["rsrp_dbm"].to_numpy())
        lines.extend(rows[LINE].to_numpy())
    rsrp_dbm = powers.take()
    if np.isnan(rsrp_dbm).all():
        raise InputError(f"{path} has no measurements under its header")
    times_us, sample = times.take(lambda time_s: np.rint((time_s - time_s.min()) * 1e6))
    ue_ids, ue = ues.take()
    cell_ids, cell = cells.take()
    check_size(path, len(ue_ids), len(cell_ids))
    if len(times_us) < 2:
        raise InputError(f"{path} has only one sample time, so it has no length")

    order = np.lexsort((cell, ue, sample))
    sample = sample[order]
    ue = ue[order]
    cell = cell[order]
    rsrp_dbm = rsrp_dbm[order]
    repeats = np.flatnonzero((sample[1:] == sample[:-1]) & (ue[1:] == ue[:-1]) & (cell[1:] == cell[:-1])) + 1
    agree = np.isclose(rsrp_dbm[repeats], rsrp_dbm[repeats - 1], rtol=0, atol=0, equal_nan=True)
    if len(clashes := repeats[~agree]):
        first, second = lines.take()[order[[clashes[0] - 1, clashes[0]]]]
        raise InputError(f"{path}, lines {first} and {second} give different powers for the same time, UE and cell")
    del order, lines  # A trace may have ten million rows.
    sample = np.delete(sample, repeats)
    ue = np.delete(ue, repeats)
    cell = np.delete(cell, repeats)
    rsrp_dbm = np.delete(rsrp_dbm, repeats)

    _check_common_times(path, sample, ue, ue_ids)
    heard = ~np.isnan(rsrp_dbm)
    _check_neighbours(path, sample[heard], ue[heard], cell[heard])
    trace = Trace(
        times_us=times_us,
        ue_ids=ue_ids,
        cell_ids=cell_ids,
        first_row=sample.searchsorted(np.arange(len(times_us) + 1, dtype=np.int32)),
        ue=ue,
        cell=cell,
        power_dbm=rsrp_dbm,
    )
    check_length(path, trace.end_us / 1e6)
    return trace


def _check_values(path: Path, rows: pl.DataFrame) -> None:
    ue = pl.col("ue")
    cell = pl.col("cell")
    rules = {
        "time_s": (pl.col("time_s").is_between(-1e11, 1e11), "a time in seconds"),
        "ue": ((ue == ue.floor()) & ue.is_between(0, MAX_UE_ID), "a whole number from 0"),
        "cell": ((cell == cell.floor()) & cell.is_between(0, MAX_CELL_ID), "a whole number of 36 bits"),
        "rsrp_dbm": (pl.col("rsrp_dbm").is_between(-300, 0).fill_null(True), "between -300 and 0 dBm"),
    }
    for name, (valid, rule) in rules.items():
        if len(bad := rows.filter(~valid.fill_null(False))):
            value = "empty" if bad[name][0] is None else f"{bad[name][0]:g}"
            raise InputError(f"{path}, line {bad[LINE][0]}: {name} is {value}, but should be {rule}")


def _check_common_times(path: Path, sample: NDArray[np.int32], ue: NDArray[np.int32], ue_ids: Ids) -> None:
    """UEs that were logged in turns, or more slowly, would look unheard at the others' times."""
    is_first = np.append(True, (sample[1:] != sample[:-1]) | (ue[1:] != ue[:-1]))
    by_ue = ue[is_first].argsort(kind="stable")
    sampled_ue = ue[is_first][by_ue]
    is_gap = np.diff(sampled_ue) == 0
    skips_a_time = np.diff(sample[is_first][by_ue]) > 1
    gaps = np.bincount(sampled_ue[1:][is_gap], minlength=len(ue_ids))
    long_gaps = np.bincount(sampled_ue[1:][is_gap & skips_a_time], minlength=len(ue_ids))
    slow_ues = ue_ids[(long_gaps > gaps / 2) & (gaps >= _TELLING_GAPS)]
    if long_gaps.sum() > gaps.sum() / 2:
        fault = "the UEs are sampled at different times"
    elif len(slow_ues):
        fault = f"UE {slow_ues[0]} is sampled less often than the others"
    else:
        return
    raise InputError(
        f"{path}: {fault}, and a UE with no row at a sample time hears no cell. "
        "Give every UE rows at the same times, with an empty power where it hears nothing."
    )


def _check_neighbours(path: Path, sample: NDArray[np.int32], ue: NDArray[np.int32], cell: NDArray[np.int32]) -> None:
    """A log of serving cells alone would turn each of its handovers into a link failure."""
    has_neighbour = ((sample[1:] == sample[:-1]) & (ue[1:] == ue[:-1])).any()
    if has_neighbour:
        return
    some_cell = np.zeros(ue.max() + 1, np.int32)
    some_cell[ue] = cell
    if (cell != some_cell[ue]).any():
        raise InputError(
            f"{path} has only serving cells: no sample has a neighbour, so each change of cell would be a link "
            "failure. A trace needs a row for every cell that a UE hears at each time. To replay a log of serving "
            "cells as it was, use `riclab import`."
        )
