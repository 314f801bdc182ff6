"""Costs that could run away: a store of many keys, many policies, a large trace, and a broker that dies."""

import statistics
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.rig import Row, children, riclab_run
from ric.sdk import TRAFFIC_STEERING, XApp, on
from riclab import RunError, Testbed

ROUNDS = 5
POLICIES = 1000
PLMN = {"mcc": "001", "mnc": "01"}
TRACE_UES = 100
TRACE_CELLS = 6
TRACE_SAMPLES = 6120  # For 66 MB.


def cpu_seconds(bed, seconds):
    started = time.process_time()
    bed.run(seconds)
    return time.process_time() - started


def cpu_ratio(bed, baseline, seconds):
    """The median over rounds in which the two run in turn."""
    return statistics.median(cpu_seconds(bed, seconds) / cpu_seconds(baseline, seconds) for _ in range(ROUNDS))


class KeyForEachUe(XApp):
    @on.ues(period_ms=20, measurements=["serving_cell"], cell_measurements=[])
    def note(self, ues):
        for ue in ues.rows():
            self.store[str(ue.id)] = [ue.serving_cell, self.now_ms]


def store():
    with (
        Testbed("hex", [KeyForEachUe()], settings={"ues.count": 4000}) as many,
        Testbed("hex", [KeyForEachUe()], settings={"ues.count": 400}) as few,
    ):
        ratio = cpu_ratio(many, few, seconds=0.1)
    return Row("A store key for each UE: 4,000 against 400", f"{ratio:.1f} times the time", "12 times", ratio <= 12)


def avoid(cell, scope):
    resource = {"preference": "AVOID", "cellIdList": [{"plmnId": PLMN, "cId": {"ncI": cell}}]}
    return {"scope": scope, "tspResources": [resource]}


def policies(ues):
    """Both sides ask the same of every UE. With fewer UEs than policies, the rest name UEs that are not there."""
    settings = {"ues.count": ues}
    with (
        Testbed("campus-high-mobility", ["a3"], settings=settings) as many,
        Testbed("campus-high-mobility", ["a3"], settings=settings) as one,
    ):
        cell = int(one.cells.id[0])
        one.put_policy(TRAFFIC_STEERING, "all", avoid(cell, {"sliceId": {"sst": 1, "plmnId": PLMN}}))
        present = many.ues.id.tolist()
        absent = [max(present) + 1 + number for number in range(POLICIES - len(present))]
        for ue in present + absent:
            many.put_policy(TRAFFIC_STEERING, str(ue), avoid(cell, {"ueId": f"{ue:016x}"}))
        if many.run(0.4).digest != one.run(0.4).digest:
            raise SystemExit("one policy for each UE did not give the run that one for them all gave")
        ratio = cpu_ratio(many, one, seconds=2)
    return Row(f"{POLICIES:,} policies against one, {ues:,} UEs", f"{ratio:.1f} times the time", "3 times", ratio < 3)


def write_trace(path, samples):
    sample, ue, cell = np.indices((samples, TRACE_UES, TRACE_CELLS)).reshape(3, -1)
    rsrp_dbm = np.random.default_rng(1).uniform(-120, -70, len(sample))
    table = pl.DataFrame({"time_s": 0.04 * sample, "ue": ue + 1, "cell": cell + 1, "rsrp_dbm": rsrp_dbm})
    table.write_csv(path, float_precision=2)


def trace():
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "trace.csv"
        write_trace(path, TRACE_SAMPLES)
        file_mb = path.stat().st_size / 2**20
        peak_mb = riclab_run("campus-base", "--set", f"channel.trace={path}", "--seconds", 0.1).peak_mb
    ratio = peak_mb / file_mb
    result = f"{ratio:.1f} times the file, at {peak_mb:.0f} MB"
    return Row(f"The peak memory of a run on a trace of {file_mb:.0f} MB", result, "6.5 times", ratio <= 6.5)


def seconds_to_fail(out):
    """From the broker's death until the Testbed has raised and stopped."""
    bed = Testbed("campus-base", ["a3"], mode="processes", out=out)
    try:
        bed.run(0.2)
        (broker,) = children("serve broker")
        broker.kill()
        started = time.monotonic()
        with suppress(RunError):
            bed.run(1)
            raise SystemExit("a run went on without its broker")
    finally:
        with suppress(RunError):
            bed.stop()
    return time.monotonic() - started


def dead_broker():
    plain_s = seconds_to_fail(out=None)
    with tempfile.TemporaryDirectory() as folder:
        recorded_s = seconds_to_fail(out=Path(folder) / "recording")
    result = f"{recorded_s:.1f} s: {recorded_s / plain_s:.1f} times an unrecorded run's {plain_s:.1f}"
    return Row("A recorded run fails, once its broker is killed", result, "5 s", recorded_s < 5)


def rows():
    yield store()
    yield policies(ues=100)
    yield policies(ues=1000)
    yield trace()
    yield dead_broker()
