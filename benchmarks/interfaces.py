"""Each way of calling riclab, against the bare loop and against 0.1. All that are compared run in alternation."""

import json
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from statistics import median

from benchmarks.released import released
from benchmarks.rig import Row
from e2sim.inputs.bundled import SCENARIOS
from e2sim.inputs.scenarios import load_scenario

ROUNDS = 5
NETWORKS = {
    "campus": ("campus-high-mobility", {}, 6),
    "small": ("hex", {"cells.count": 7, "ues.count": 30}, 6),
    "large": ("hex", {"cells.count": 61, "ues.count": 5000}, 1),
}
# Each function of calls.py, with what it is and how many times as fast as 0.1 it should be. None if 0.1 lacks it.
CALLS = {
    "run": ("run()", 0),
    "run_a3": ("run() with a3", 0),
    "run_heuristic": ("run() with heuristic", 1),
    "step": ("step()", 0),
    "step_and_kpis": ("step() and its KPIs", 0),
    "step_and_column": ("step() and one column of ues", 3),
    "step_and_kept_report": ("the same, with the report kept", 0),
    "run_until": ("run_until() on one column", 0),
    "recorded_step": ("a recorded step()", 3),
    "recorded_run": ("a recorded run() with a3", 0),
    "replay": ("its replay", None),
    "gymnasium_step": ("RicEnv.step", 3),
    "pettingzoo_step": ("RicParallelEnv.step", None),
    "step_in_processes": ("step() in processes", 2),
    "step_a3_in_processes": ("the same with a3", 0),
}


@contextmanager
def caller(environment=None):
    """Yields a function that times a call in one process, which stays warm."""
    command = [sys.executable, Path(__file__).with_name("calls.py")]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=environment, cwd=tempfile.gettempdir(), **pipes) as process:

        def seconds(call, network):
            print(json.dumps([call, network]), file=process.stdin, flush=True)
            return float(process.stdout.readline())

        yield seconds


def against_both(ours, old, name, network):
    for call, (title, least) in CALLS.items():
        rounds = []
        for _ in range(ROUNDS):
            before_s = 0 if least is None else old(call, network)
            rounds.append((before_s, ours(call, network), ours("run", network)))
        gap = median(now_s / bare_s for _, now_s, bare_s in rounds)
        gain = median(before_s / now_s for before_s, now_s, _ in rounds)
        result = f"{median(now_s for _, now_s, _ in rounds) * 20_000:,.0f} µs a step, {gap:.1f} times run()'s"
        row = Row(f"{name}: {title}", result if least is None else f"{result}; {gain:.1f} times as fast as 0.1")
        yield row._replace(target=f"{least} times 0.1", met=gain >= least) if least else row
    for call, title in (("start", "a Testbed's start and stop"), ("fixture", "a test of 1 s, as the fixture runs it")):
        rounds = [(old(call, network), ours(call, network)) for _ in range(ROUNDS)]
        gain = median(before_s / now_s for before_s, now_s in rounds)
        yield Row(f"{name}: {title}", f"{median(s for _, s in rounds) * 1000:,.0f} ms; {gain:.1f} times as fast as 0.1")


def bundled_scenarios(ours):
    for name in SCENARIOS:
        if load_scenario(name).xapps:
            alone = (name, {"xapps": [], "dapps": []}, 6)
            rounds = [(ours("run", (name, {}, 6)), ours("run", alone)) for _ in range(ROUNDS)]
            gap = median(whole_s / alone_s for whole_s, alone_s in rounds)
            speed = 1 / median(whole_s for whole_s, _ in rounds)
            yield Row(f"{name} with its xApps", f"{speed:.0f} times real time, {gap:.1f} times its network's time")


def check():
    for name, options in (("its own networks", []), ("city", ["--scenario", "city"])):
        command = [sys.executable, "-m", "riclab", "check", Path(__file__).parents[1] / "examples" / "strongest.py"]
        started = time.perf_counter()
        subprocess.run([*command, *options], capture_output=True, check=True)
        yield Row(f"riclab check on {name}", f"{time.perf_counter() - started:.0f} s")


def rows():
    with released() as environment, caller() as ours, caller(environment) as old:
        for name, network in NETWORKS.items():
            yield from against_both(ours, old, name, network)
        yield from bundled_scenarios(ours)
    yield from check()
