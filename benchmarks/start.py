"""How soon the command line answers, and the demo acts."""

import statistics
import subprocess
import sys
import tempfile
import time

from benchmarks.demo import demo, smo_client
from benchmarks.released import released
from benchmarks.rig import Row, until
from e2sim.inputs.scenarios import FILE_SETTINGS


def seconds(work):
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def python(*arguments):
    return seconds(lambda: subprocess.run([sys.executable, *arguments], capture_output=True, check=True))


def riclab_run(arguments, environment, *, is_refused):
    command = [sys.executable, "-m", "riclab", "run", *arguments]
    started = time.perf_counter()
    done = subprocess.run(
        command, capture_output=True, text=True, env=environment, cwd=tempfile.gettempdir(), check=False
    )
    took_s = time.perf_counter() - started
    if ("limit" in done.stderr) != is_refused or bool(done.returncode) != is_refused:
        raise SystemExit(f"{arguments} ended in another way than expected: {done.stderr}")
    return took_s


def old_and_new_s(arguments, old, *, is_refused=False):
    pairs = [[riclab_run(arguments, each, is_refused=is_refused) for each in (old, None)] for _ in range(7)]
    return [statistics.median(times_s) for times_s in zip(*pairs, strict=True)]


def against_old(measure, old_s, new_s):
    return Row(measure, f"{new_s:.2f} s, or {new_s / old_s:.2f} of 0.1's", "two thirds", new_s <= old_s * 2 / 3)


def slowest_refusal(old):
    with tempfile.NamedTemporaryFile() as file:
        file.truncate(2**30)
        cases = [["ues.count=1000000000"], ["ues.count=100000", "cells.count=999"], ["cells.count=1000"]]
        cases += [[f"{setting}={file.name}"] for setting in FILE_SETTINGS if setting != "cells.list"]  # 0.1 has none.
        commands = [["hex", *(f"--set={setting}" for setting in case)] for case in cases]
        times_s = [old_and_new_s(command, old, is_refused=True) for command in commands]
    old_s, new_s = zip(*times_s, strict=True)
    yield against_old("riclab run to its refusal at a limit: the slowest of seven", max(old_s), max(new_s))
    yield against_old("  their mean", statistics.mean(old_s), statistics.mean(new_s))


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
    with released() as old:
        for network in (["campus-base"], ["campus-base", "--xapp", "a3"], ["demo"], ["hex"]):
            times_s = old_and_new_s([*network, "--seconds", "0.02"], old)
            yield against_old(f"riclab run {' '.join(network)}, for one step", *times_s)
        yield from slowest_refusal(old)
    demo_s = statistics.median(first_control() for _ in range(5))
    yield Row("riclab demo to its first applied control", f"{demo_s:.1f} s", "5 s", demo_s < 5)
