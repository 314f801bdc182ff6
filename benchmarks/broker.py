"""What one broker bears. The networks only repeat a ready report, so that the machine's cores go to the RIC."""

import queue
import threading
import time
from contextlib import ExitStack, suppress
from typing import NamedTuple

import grpc

from benchmarks.rig import Row, children, rig, until
from e2proto import rpc
from e2proto.v1 import e2_pb2 as e2
from e2proto.v1 import e2_pb2_grpc
from e2sim.inputs.scenarios import load_scenario
from e2sim.lab.emulator import Emulator
from ric.sdk import TxPower, XApp, on
from riclab.deploy.secrets import read_secret

STEP_US = 20_000
SECONDS = 6
SETTLE_S = 1
GROWTH = 1.25


class Light(XApp):
    """Answers every report with one row."""

    @on.ues(period_ms=20, measurements=["rsrp_dbm", "neighbour_cell", "neighbour_rsrp_dbm"], cell_measurements=[])
    def answer(self, ues):
        self.send(TxPower(ues.id[0], 1))


class CannedNetwork:
    """It sends one report again and again, and applies every control."""

    def __init__(self, stack, ric, emulator, name):
        setup = emulator.adapter.setup(read_secret(ric.services.secrets, "agent"))
        setup.setup.network.name = name
        self._outbox = queue.SimpleQueue()
        self._outbox.put(setup)
        channel = stack.enter_context(rpc.connect(ric.ric.e2))
        answers = e2_pb2_grpc.E2ServiceStub(channel).Connect(iter(self._outbox.get, None))
        stack.callback(self._outbox.put, None)
        next(answers)
        self._outbox.put(emulator.adapter.receive(next(answers)))  # The subscription.
        self._step = emulator.step_freely().step
        self._controls = queue.SimpleQueue()
        threading.Thread(target=self._read, args=[answers], daemon=True).start()

    def step(self):
        self._step.time_us += STEP_US
        message = e2.AgentMessage(step=self._step)
        while not self._controls.empty():
            message.step.outcomes.add(control=self._controls.get(), cause=e2.CAUSE_APPLIED)
        self._outbox.put(message)

    @property
    def report_bytes(self):
        return len(self._step.indications[0].report)

    def _read(self, answers):
        with suppress(grpc.RpcError):
            for answer in answers:
                self._controls.put(answer.control_request.id)


class Load(NamedTuple):
    networks: int
    reports_per_s: float
    mb_per_s: float
    broker_cores: float
    keeps_up: bool


def keep_pace(networks, seconds):
    started_s = time.monotonic()
    for number in range(round(seconds * 1e6 / STEP_US)):
        time.sleep(max(started_s + number * STEP_US / 1e6 - time.monotonic(), 0))
        for network in networks:
            network.step()


def measure(ric, networks):
    (broker,) = children("serve broker")
    keep_pace(networks, SETTLE_S)
    (before,) = ric.status().xapps
    cpu_s = sum(broker.cpu_times()[:2])
    started_s = time.monotonic()
    keep_pace(networks, SECONDS)
    (after,) = ric.status().xapps
    elapsed_s = time.monotonic() - started_s
    reports_per_s = (after.reports - before.reports) / elapsed_s
    return Load(
        networks=len(networks),
        reports_per_s=reports_per_s,
        mb_per_s=reports_per_s * networks[0].report_bytes / 2**20,
        broker_cores=(sum(broker.cpu_times()[:2]) - cpu_s) / elapsed_s,
        keeps_up=after.dropped == before.dropped and reports_per_s > 0.99 * len(networks) * 1e6 / STEP_US,
    )


def most(ues, first_count):
    """The largest load that keeps up, as networks are added."""
    emulator = Emulator(load_scenario("hex", {"ues.count": ues}), "canned", 1, {}, lockstep=False)
    best = None
    with rig() as ric, ExitStack() as stack:
        ric.add_xapps({"light": Light()})
        networks = []
        count = first_count
        while True:
            while len(networks) < count:
                networks.append(CannedNetwork(stack, ric, emulator, f"canned-{len(networks)}"))
            until(lambda: len(ric.status().networks) == len(networks))
            load = measure(ric, networks)
            if not load.keeps_up:
                return best
            best = load
            count = max(round(count * GROWTH), count + 1)


def rows():
    for ues, first_count in ((100, 8), (10_000, 1)):
        measure_name = f"One broker, with networks of {ues:,} UEs"
        if load := most(ues, first_count):
            carried = f"{load.reports_per_s:,.0f} reports and {load.mb_per_s:.0f} MB a second"
            yield Row(measure_name, f"{load.networks} networks: {carried}, on {load.broker_cores:.2f} of a core")
        else:
            yield Row(measure_name, f"{first_count} do not keep up", met=False)
