"""What the benchmarks share: a row of the table, measures of memory, and a RIC of local processes."""

import json
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

import psutil

from e2proto.addresses import Endpoint
from e2proto.broker_client import ask_broker
from e2proto.credentials import peer_token
from e2proto.encryption import Peer
from e2proto.operator import operator_request
from ric.broker.core import Rules
from ric.smo.runtimes.driver import Launch
from riclab.catalogue import build
from riclab.deploy import keys
from riclab.deploy.packaging import descriptor_of
from riclab.deploy.secrets import read_secret
from riclab.deploy.services import LOOPBACK, Services
from riclab.testbed.remote import Ric, local_processes, local_ric


class Row(NamedTuple):
    measure: str
    result: str
    target: str = ""
    met: bool | None = None


def until(condition, seconds=120):
    deadline_s = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline_s:
            raise SystemExit(f"a benchmark waited {seconds} s in vain")
        time.sleep(0.02)
    return value


def children(words):
    """This process's children that have those words in their command line."""
    return [child for child in psutil.Process().children() if words in " ".join(child.cmdline())]


def memory_mb(words=""):
    return sum(child.memory_info().rss for child in children(words)) / 2**20


class RunCost(NamedTuple):
    steps_s: float
    peak_mb: float


def riclab_run(*arguments):
    """The memory is sampled, since the system's own peak would include this process's."""
    command = [sys.executable, "-m", "riclab", "run", *map(str, arguments), "--json"]
    peak_bytes = 0
    with psutil.Popen(command, stdout=subprocess.PIPE) as process:
        while process.poll() is None:
            peak_bytes = max(peak_bytes, process.memory_info().rss)
            time.sleep(0.005)
        return RunCost(json.load(process.stdout)["wall_seconds"], peak_bytes / 2**20)


class Rig:
    def __init__(self, stack, encrypted):
        self._stack = stack
        self.services = Services(stack)
        self.ric = self._encrypted_ric() if encrypted else local_ric(self.services, Rules(), stack)
        self._bus_key = read_secret(self.services.secrets, "bus")
        stack.callback(self.ric.driver.stop_all)

    def add_xapps(self, specs):
        """Returns once they are all connected."""
        for name, spec in specs.items():
            descriptor = descriptor_of(build(spec), with_files=False)
            token = peer_token(self._bus_key, name)
            self.ric.driver.start(Launch(name, descriptor, token, Peer(self.ric.bus).public_key))
        until(lambda: specs.keys() <= {xapp.name for xapp in self.status().xapps if xapp.sessions})

    def add_networks(self, names, *arguments):
        for name in names:
            own = Services(self._stack)
            own.secrets = self.services.secrets
            own.start("emulator", *arguments, "--name", name, "--ric", self.ric.e2, "--lab-port", 0)
        until(lambda: {*names} <= {network.name for network in self.status().networks})

    def status(self):
        return ask_broker(self.ric.bus, operator_request(self._bus_key), 60)

    def _encrypted_ric(self):
        secrets = self.services.secrets
        keys.create_keys(secrets)
        command = [sys.executable, "-m", "benchmarks.encrypted_broker", secrets]
        broker = self._stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE))
        self._stack.callback(broker.kill)
        ports = json.loads(broker.stdout.readline())
        e2 = Endpoint(LOOPBACK, ports["e2"], keys.read_trust(secrets, keys.E2))
        bus = Endpoint(LOOPBACK, ports["bus"], keys.read_bus_trust(secrets))
        return Ric(e2=e2, bus=bus, driver=local_processes(self.services, bus), check_broker=lambda: None)


@contextmanager
def rig(*, encrypted=False):
    with ExitStack() as stack:
        yield Rig(stack, encrypted)
