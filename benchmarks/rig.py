"""What the benchmarks share: a row of the table, measures of memory, and a RIC of local processes."""

import json
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

import psutil

from e2proto.credentials import peer_token
from e2proto.operator import ask_broker, operator_request
from ric.broker.core import Rules
from ric.smo.runtimes.driver import Launch
from riclab.catalogue import build
from riclab.deploy.packaging import descriptor_of
from riclab.deploy.secrets import read_secret
from riclab.deploy.services import Services
from riclab.testbed.remote import local_ric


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
    def __init__(self, stack):
        self._stack = stack
        self.services = Services(stack)
        self.ric = local_ric(self.services, Rules(), stack)
        self._bus_key = read_secret(self.services.secrets, "bus")
        stack.callback(self.ric.driver.stop_all)

    def add_xapps(self, specs):
        """Returns once they are all connected."""
        for name, spec in specs.items():
            self.ric.driver.start(
                Launch(name, descriptor_of(build(spec), with_files=False), peer_token(self._bus_key, name))
            )
        until(lambda: specs.keys() <= {xapp.name for xapp in self.status().xapps if xapp.sessions})

    def add_networks(self, names, *arguments):
        for name in names:
            own = Services(self._stack)
            own.secrets = self.services.secrets
            own.start("emulator", *arguments, "--name", name, "--ric", self.ric.e2, "--lab-port", 0)
        until(lambda: {*names} <= {network.name for network in self.status().networks})

    def status(self):
        return ask_broker(self.ric.bus, operator_request(self._bus_key), 60)


@contextmanager
def rig():
    with ExitStack() as stack:
        yield Rig(stack)
