"""The time and the memory that a large log takes to import."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.rig import Row

ROWS = 1_000_000
_BLOCK = 50_000


def wide_rows(rng):
    """As the O-RAN SC's: unsorted, with ids as text, five neighbours and every digit of each number."""
    cells = pl.Series([f"c{site}/B{band}" for site in range(13) for band in (2, 13, 77)])
    times_ms = 1_700_000_000_000 + 10 * rng.integers(ROWS // 4, size=_BLOCK)
    columns = {
        "measTimeStampRf": pl.Series(times_ms).cast(pl.Datetime("ms")),
        "ue-id": "Car-" + pl.Series(rng.integers(200, size=_BLOCK)).cast(str),
        "nrCellIdentity": cells[rng.integers(len(cells), size=_BLOCK)],
    }
    levels = ["prb_usage", "targetTput", "throughput", "x", "y", "rsrp", "rsrq", "rssinr"]
    for neighbour in range(5):
        columns[f"nbCellIdentity_{neighbour}"] = cells[rng.integers(len(cells), size=_BLOCK)]
        levels += [f"{level}_nb{neighbour}" for level in ("rsrp", "rsrq", "rssinr")]
    return pl.DataFrame(columns | {name: rng.uniform(-120, -60, _BLOCK) for name in levels})


def import_wide_log(folder, rows):
    """The log's size in MB, the seconds, and the peak memory in MB."""
    log = folder / "log.csv"
    rng = np.random.default_rng(1)
    with log.open("wb") as file:
        for start in range(0, rows, _BLOCK):
            wide_rows(rng).head(rows).write_csv(file, include_header=start == 0)
    command = [sys.executable, "-m", "riclab", "import", log, "--format", "oran-sc", "--out", folder / "out"]
    started = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        said = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status or f"Read {rows:,} rows" not in said:
        raise SystemExit(f"the import failed: {said}")
    peak_bytes = usage.ru_maxrss if sys.platform == "darwin" else usage.ru_maxrss * 1024
    return log.stat().st_size / 1e6, time.perf_counter() - started, peak_bytes / 1e6


def rows():
    with tempfile.TemporaryDirectory() as folder:
        _, seconds, _ = import_wide_log(Path(folder), 1000)
    yield Row("riclab import of 1,000 rows", f"{seconds:.1f} s")
    with tempfile.TemporaryDirectory() as folder:
        size_mb, seconds, peak_mb = import_wide_log(Path(folder), ROWS)
    measure = f"riclab import of {ROWS:,} rows, {size_mb:.0f} MB"
    yield Row(measure, f"{seconds:.1f} s", "30 s", seconds < 30)
    yield Row("Its peak memory", f"{peak_mb:.0f} MB", "1000 MB", peak_mb < 1000)
