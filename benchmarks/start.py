"""How soon the command line answers, and the demo acts."""

import statistics
import subprocess
import sys
import tempfile
import time

from benchmarks.demo import demo, smo_client
from benchmarks.rig import Row, until
from e2sim.inputs.scenarios import FILE_SETTINGS


def seconds(work):
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def python(*arguments):
    return seconds(lambda: subprocess.run([sys.executable, *arguments], capture_output=True, check=True))


def refusal(*settings):
    command = [sys.executable, "-m", "riclab", "run", "hex", *(f"--set={setting}" for setting in settings)]
    started = time.perf_counter()
    if "limit" not in subprocess.run(command, capture_output=True, text=True, check=False).stderr:
        raise SystemExit(f"{settings} were not refused by a limit")
    return time.perf_counter() - started


def slowest_refusal():
    with tempfile.NamedTemporaryFile() as file:
        file.truncate(2**30)
        cases = [["ues.count=1000000000"], ["ues.count=100000", "cells.count=999"], ["cells.count=1000"]]
        cases += [[f"{setting}={file.name}"] for setting in FILE_SETTINGS]
        return max(statistics.median(refusal(*case) for _ in range(3)) for case in cases)


def first_control():
    started = time.perf_counter()
    with demo() as (_, link), smo_client(link) as smo:
        until(lambda: any(xapp["controls"]["applied"] for xapp in smo.get("/api/xapps").json()))
        return time.perf_counter() - started


def rows():
    pairs = [(python("-m", "riclab", "--help"), python("-c", "pass")) for _ in range(9)]
    help_s = statistics.median(ours for ours, _ in pairs)
    bare_s = statistics.median(bare for _, bare in pairs)
    yield Row("riclab --help", f"{help_s:.2f} s, and Python alone {bare_s:.2f}", "0.5 s", help_s < 0.5)
    refusal_s = slowest_refusal()
    yield Row("riclab run to its refusal at a limit", f"{refusal_s:.2f} s", "1 s", refusal_s < 1)
    demo_s = statistics.median(first_control() for _ in range(5))
    yield Row("riclab demo to its first applied control", f"{demo_s:.1f} s", "5 s", demo_s < 5)
