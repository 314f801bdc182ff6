"""The ways in which users call riclab, each timed. It is run as a script, so that riclab 0.1 can run it too.

It reads a call's name and a network from each line of its input, and prints the wall time for each simulated second.
"""

import inspect
import json
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from ric.sdk import CpuQuota
from riclab import Testbed

STEP_S = 0.02
PERIOD_S = 0.1  # Of the environments.


class Network(NamedTuple):
    scenario: str
    settings: dict
    seconds: float  # For how long each call runs it.

    def bed(self, xapps=(), **options):
        return Testbed(self.scenario, xapps, seed=7, settings=self.settings, **options)

    @property
    def steps(self):
        return range(round(self.seconds / STEP_S))


class Stopwatch:
    seconds = 0.0

    @contextmanager
    def running(self):
        started = time.perf_counter()
        yield
        self.seconds += time.perf_counter() - started


def start(network, watch):
    """The whole time, and not that for each simulated second."""
    with watch.running(), network.bed(["a3"]):
        pass
    watch.seconds *= network.seconds


def fixture(network, watch):
    """The whole time too. The fixture records, as this does."""
    with tempfile.TemporaryDirectory() as folder, watch.running(), network.bed(["a3"], out=Path(folder) / "run") as bed:
        assert bed.run(1).kpis
    watch.seconds *= network.seconds


def run(network, watch, xapps=()):
    with network.bed(xapps) as bed, watch.running():
        assert bed.run(network.seconds).kpis


def run_a3(network, watch):
    run(network, watch, ["a3"])


def run_heuristic(network, watch):
    run(network, watch, ["heuristic"])


def step(network, watch, **options):
    with network.bed(**options) as bed:
        bed.step()
        with watch.running():
            for _ in network.steps:
                bed.step()


def step_in_processes(network, watch):
    step(network, watch, mode="processes")


def step_a3_in_processes(network, watch):
    step(network, watch, xapps=["a3"], mode="processes")


def step_and_kpis(network, watch):
    with network.bed() as bed, watch.running():
        for _ in network.steps:
            assert bed.step().kpis


def step_and_column(network, watch):
    with network.bed() as bed, watch.running():
        for _ in network.steps:
            bed.step()
            assert len(bed.ues.rsrp_dbm)


def step_and_kept_report(network, watch):
    with network.bed() as bed, watch.running():
        for _ in network.steps:
            bed.step()
            ues = bed.ues
            assert len(ues.rsrp_dbm)


def run_until(network, watch):
    with network.bed() as bed, watch.running():
        bed.run_until(lambda: bed.ues.rsrp_dbm.size and bed.now_ms >= 1000 * network.seconds)


def recorded_step(network, watch):
    """Writing the recording out counts."""
    with tempfile.TemporaryDirectory() as folder:
        bed = network.bed(out=Path(folder) / "run").start()
        with watch.running():
            for _ in network.steps:
                bed.step()
            bed.stop()


def recorded_run(network, watch):
    with tempfile.TemporaryDirectory() as folder:
        bed = network.bed(["a3"], out=Path(folder) / "run").start()
        with watch.running():
            bed.run(network.seconds)
            bed.stop()


def replay(network, watch):
    with tempfile.TemporaryDirectory() as folder:
        with network.bed(["a3"], out=Path(folder) / "run") as bed:
            bed.run(network.seconds)
        with watch.running(), Testbed(Path(folder) / "run", ["a3"]) as bed:
            bed.run()


def _environment(kind, network):
    """Its learner sees each cell's load and each UE's goodput, and sets CPU quotas. In 0.1 it cannot name them."""
    from gymnasium.spaces import Box

    names = {"measurements": ["goodput_mbps"], "cell_measurements": ["load_pct"]}
    return kind(
        network.scenario,
        observe=lambda ues: ues.cells.load_pct[:1],
        act=lambda action, ues: CpuQuota(ues.cells.id[0], action),
        reward=lambda ues: ues.goodput_mbps.sum(),
        observation_space=Box(0, 100, (1,)),
        action_space=Box(0, 100, (1,)),
        settings=network.settings,
        seconds=network.seconds,
        **names if "measurements" in inspect.signature(kind).parameters else {},
    )


def gymnasium_step(network, watch):
    from riclab.gym import RicEnv

    environment = _environment(RicEnv, network)
    environment.reset(seed=7)
    with watch.running():
        for _ in range(round(network.seconds / PERIOD_S)):
            environment.step(90.0)
    environment.close()


def pettingzoo_step(network, watch):
    from riclab.multi_agent import RicParallelEnv

    environment = _environment(RicParallelEnv, network)
    environment.reset(seed=7)
    with watch.running():
        while environment.agents:
            environment.step(dict.fromkeys(environment.agents, 90.0))
    environment.close()


if __name__ == "__main__":
    for line in sys.stdin:
        name, fields = json.loads(line)
        stopwatch = Stopwatch()
        chosen = Network(*fields)
        globals()[name](chosen, stopwatch)
        print(stopwatch.seconds / chosen.seconds, flush=True)
