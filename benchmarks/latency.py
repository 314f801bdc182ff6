"""From an agent's report to the control that answers it: through the RIC, a bare relay, and a RIC that encrypts."""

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


class Loop:
    """A network whose steps go through a RIC to `Prompt`."""

    def __init__(self, stack, ues, *, encrypted):
        ric = stack.enter_context(rig(encrypted=encrypted))
        ric.add_xapps({"prompt": Prompt()})
        scenario = load_scenario("campus-high-mobility", {"ues.count": ues})
        self._emulator = Emulator(scenario, "probe", 1, {}, lockstep=False)
        self._stream = Stream(ric.ric.e2, stack)
        self._stream.trip(self._emulator.adapter.setup(read_secret(ric.services.secrets, "agent")).SerializeToString())
        self._receive(next(self._stream.answers))  # The subscription.

    def trip(self):
        """The step that it sent, and the milliseconds until its control came."""
        step = self._emulator.step_freely().SerializeToString()
        control, time_ms = self._stream.trip(step)
        self._receive(control)
        return step, time_ms

    def _receive(self, data):
        self._emulator.adapter.receive(e2.RicMessage.FromString(data))


def times_ms(ues):
    """(trips, 3): in plain text, encrypted, and through the relay."""
    with ExitStack() as stack:
        plain = Loop(stack, ues, encrypted=False)
        encrypted = Loop(stack, ues, encrypted=True)
        bare = Stream(bare_relay(stack), stack)
        trips = []
        for _ in range(WARM_UP + TRIPS):
            step, plain_ms = plain.trip()
            _, encrypted_ms = encrypted.trip()
            _, bare_ms = bare.trip(step)
            trips.append((plain_ms, encrypted_ms, bare_ms))
    return trips[WARM_UP:]


def encryption_row(ues, trips):
    plain, encrypted, _ = np.median(trips, axis=0)
    result = f"{encrypted:.2f} ms: {encrypted / plain:.2f} times the {plain:.2f} of plain text"
    return Row(f"Encrypted, with {ues:,} UEs, median", result, "1.2 times", encrypted < 1.2 * plain)


def rows():
    trips = times_ms(100)
    median, _, bare_median = np.median(trips, axis=0)
    p99, _, bare_p99 = np.percentile(trips, 99, axis=0)
    result = f"{median:.2f} ms: {median / bare_median:.1f} times the relay's {bare_median:.2f}"
    yield Row("Report to control, median", result, "2 times", median <= 2 * bare_median)
    yield Row("Report to control, p99", f"{p99:.2f} ms, and the relay's {bare_p99:.2f}", "10 ms", p99 < 10)
    yield encryption_row(100, trips)
    yield encryption_row(2000, times_ms(2000))
