"""A run in one process: against CRRM, and against itself at ten times the size."""

import statistics
import time

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.rig import Row, riclab_run
from ric.sdk import TRAFFIC_STEERING
from riclab import Testbed

ROUNDS = 9
SECONDS = 20
STEP_S = 0.02
CELLS = 6
UES = 100
# It is for a UE that is not there, so it changes nothing but the reports that a3 takes.
IDLE_POLICY = {
    "scope": {"ueId": "0000000000000001"},
    "tspResources": [
        {"preference": "AVOID", "cellIdList": [{"plmnId": {"mcc": "001", "mnc": "01"}, "cId": {"ncI": 101}}]}
    ],
}


def ours(xapps, policy=None):
    with Testbed("campus-high-mobility", xapps) as bed:
        if policy:
            bed.put_policy(TRAFFIC_STEERING, "idle", policy)
        started = time.perf_counter()
        assert bed.run(SECONDS).kpis  # They count too, and are worked out only when they are read.
        return SECONDS / (time.perf_counter() - started)


def crrm(*, tuned):
    """With its defaults, or without its bookkeeping of what moved, which is faster."""
    import CRRM

    settings = {"n_cell_locations": CELLS, "n_ues": UES, "distance_scale": 200, "bw_MHz": 100}
    simulator = CRRM.Simulator(CRRM.Parameters(**settings, smart_update=not tuned))
    simulator.update()
    everyone = "all" if tuned else list(range(UES))
    headings = np.random.default_rng(1).uniform(0, 2 * np.pi, UES)
    stride_m = 10 * STEP_S * np.column_stack([np.cos(headings), np.sin(headings)])
    with threadpool_limits(1):
        started = time.perf_counter()
        for _ in range(round(SECONDS / STEP_S)):
            simulator.move_ue_locations(everyone, stride_m)
            simulator.get_UE_throughputs()
        return SECONDS / (time.perf_counter() - started)


def against_crrm():
    rounds = [
        (crrm(tuned=False), ours([]), ours(["a3"]), crrm(tuned=True), ours(["a3"], IDLE_POLICY), ours(["heuristic"]))
        for _ in range(ROUNDS)
    ]
    default, alone, on_events, tuned, periodic, full = np.transpose(rounds)
    yield Row("CRRM", f"{np.median(default):.0f} times real time with its defaults, and {np.median(tuned):.0f} tuned")
    for name, speeds, target in (
        ("No xApp", alone, 4),
        ("a3, on events", on_events, 2),
        ("a3 under a policy, for which it takes a report in every step", periodic, None),
        ("heuristic, which takes a full one", full, None),
    ):
        ratio = np.median(speeds / default)
        against = f"{ratio:.1f} times CRRM, and {np.median(speeds / tuned):.1f} times CRRM tuned"
        row = Row(name, f"{np.median(speeds):.0f} times real time; {against}")
        yield row._replace(target=f"{target} times", met=ratio >= target) if target else row


def more_ues():
    def steps_s(ues):
        settings = ["--set", "cells.count=100", "--set", f"ues.count={ues}"]
        return riclab_run("hex", *settings, "--xapp", "a3,period_ms=100", "--seconds", 4).steps_s

    ratio = statistics.median(steps_s(10_000) / steps_s(1000) for _ in range(3))
    return Row("10,000 UEs against 1,000", f"{ratio:.1f} times the time", "12 times", ratio <= 12)


def more_time():
    def cost(seconds):
        return riclab_run("campus-high-mobility", "--xapp", "a3", "--seconds", seconds)

    pairs = [(cost(30), cost(300)) for _ in range(3)]
    ratio = statistics.median(long.steps_s / short.steps_s for short, long in pairs)
    growth = statistics.median(long.peak_mb / short.peak_mb for short, long in pairs)
    peak_mb = statistics.median(long.peak_mb for _, long in pairs)
    result = f"{ratio:.1f} times the time, and {growth:.2f} times the memory ({peak_mb:.0f} MB)"
    return Row("300 s against 30 s", result, "12 times; flat", ratio <= 12 and growth < 1.05)


def rows():
    yield from against_crrm()
    yield more_ues()
    yield more_time()
