"""From an agent's report of 100 UEs to the control that answers it, through the RIC and through a bare relay."""

import queue
import subprocess
import sys
import time
from contextlib import ExitStack

import numpy as np

from benchmarks import relay
from benchmarks.rig import Row, rig
from e2proto import rpc
from e2proto.addresses import Endpoint
from e2proto.v1 import e2_pb2 as e2
from e2sim.inputs.scenarios import load_scenario
from e2sim.lab.emulator import Emulator
from ric.sdk import Handover, XApp, on
from riclab.deploy.secrets import read_secret

TRIPS = 1000
WARM_UP = 50
PAUSE_S = 0.01


class Prompt(XApp):
    """Answers every report, by moving the UE that would gain most."""

    @on.ues(period_ms=20, measurements=["rsrp_dbm", "neighbour_cell", "neighbour_rsrp_dbm"], cell_measurements=[])
    def steer(self, ues):
        row = np.fmax(ues.neighbour_rsrp_dbm[:, 0] - ues.rsrp_dbm, -np.inf).argmax()
        self.send(Handover(ue=ues.id[row], target_cell=ues.neighbour_cell[row, 0]))


class Stream:
    def __init__(self, endpoint, stack):
        self._outbox = queue.SimpleQueue()
        connect = stack.enter_context(rpc.connect(endpoint)).stream_stream("/e2proto.v1.E2Service/Connect")
        self.answers = connect(iter(self._outbox.get, None))
        stack.callback(self._outbox.put, None)

    def trip(self, data):
        """The answer, and the milliseconds until it came."""
        time.sleep(PAUSE_S)
        started = time.perf_counter()
        self._outbox.put(data)
        return next(self.answers), 1000 * (time.perf_counter() - started)


def bare_relay(stack):
    def start(*arguments):
        process = stack.enter_context(
            subprocess.Popen([sys.executable, relay.__file__, *arguments], stdout=subprocess.PIPE, text=True)
        )
        stack.callback(process.kill)
        return process.stdout

    ports = start()
    start(ports.readline().strip())
    return Endpoint("127.0.0.1", int(ports.readline()))


def rows():
    emulator = Emulator(load_scenario("campus-high-mobility"), "probe", 1, {}, lockstep=False)
    adapter = emulator.adapter
    with rig() as ric, ExitStack() as stack:
        ric.add_xapps({"prompt": Prompt()})
        ours = Stream(ric.ric.e2, stack)
        bare = Stream(bare_relay(stack), stack)
        ours.trip(adapter.setup(read_secret(ric.services.secrets, "agent")).SerializeToString())
        adapter.receive(e2.RicMessage.FromString(next(ours.answers)))  # The subscription.
        times_ms = []
        for _ in range(WARM_UP + TRIPS):
            step = emulator.step_freely().SerializeToString()
            control, ours_ms = ours.trip(step)
            _, bare_ms = bare.trip(step)
            times_ms.append((ours_ms, bare_ms))
            adapter.receive(e2.RicMessage.FromString(control))
    median, bare_median = np.median(times_ms[WARM_UP:], axis=0)
    p99, bare_p99 = np.percentile(times_ms[WARM_UP:], 99, axis=0)
    result = f"{median:.2f} ms: {median / bare_median:.1f} times the relay's {bare_median:.2f}"
    yield Row("Report to control, median", result, "2 times", median <= 2 * bare_median)
    yield Row("Report to control, p99", f"{p99:.2f} ms, and the relay's {bare_p99:.2f}", "10 ms", p99 < 10)
