"""Checks what the RIC promises: under random faults in one process, and then while its real processes are killed.

    make soak ARGS="--faults N --kills N --seed N"

fault_soak.py has the first part. In the second, the emulator, the broker, the SMO and an xApp are killed at random.
A witness xApp, which is never killed, notes each row that it sends and each outcome. The emulator notes each control
that reaches it. Exits with 1 if a promise is broken.
"""

import argparse
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from itertools import cycle, islice
from pathlib import Path

import psutil

from benchmarks import fault_soak, soak_xapps
from benchmarks.rig import until
from benchmarks.soak_xapps import MARK, note
from e2proto.addresses import Endpoint
from e2proto.broker_client import ask_broker
from e2proto.errors import RunError
from e2proto.operator import operator_request
from riclab.deploy.secrets import create_secrets, read_secret

MOST_RECOVERY_S = 3
MOST_GROWTH_MB = 15


def tapped_emulator():
    from e2sim.agent.protobuf import ProtobufAdapter
    from riclab.cli import main

    def receive(adapter, message, untapped=ProtobufAdapter.receive):
        if message.HasField("control_request"):
            note("received", message.control_request.control.reasons[0])
        return untapped(adapter, message)

    ProtobufAdapter.receive = receive
    main()


class Soak:
    def __init__(self, folder):
        self.folder = folder
        self.services = {}
        self.ports = {"e2": 0, "bus": 0}
        create_secrets(folder)
        for service in ("broker", "emulator", "smo"):
            self.start(service)

    def start(self, service):
        e2 = f"127.0.0.1:{self.ports['e2']}"
        bus = f"127.0.0.1:{self.ports['bus']}"
        xapps = [f"--xapp={soak_xapps.__file__}:{name}" for name in ("Victim", "Witness")]
        program = "benchmarks.soak" if service == "emulator" else "riclab"
        arguments = {
            "broker": ["--e2-port", self.ports["e2"], "--bus-port", self.ports["bus"]],
            "emulator": ["demo", "--ric", e2, "--lab-port", 0],
            "smo": ["--port", 0, "--bus", bus, "--state", self.folder / "smo", *xapps],
        }[service]
        command = [sys.executable, "-m", program, "serve", service, "--secrets", self.folder, *arguments]
        with (self.folder / f"{service}.log").open("a") as log:
            environment = os.environ | {MARK: str(self.folder)}
            process = psutil.Popen(list(map(str, command)), env=environment, stdout=subprocess.PIPE, stderr=log)
        self.services[service] = process
        with process.stdout:
            self.ports |= json.loads(process.stdout.readline())

    def processes(self, name=""):
        return [
            process
            for process in psutil.process_iter(["environ"])
            if (found := process.info["environ"] or {}).get(MARK) == str(self.folder)
            and found.get("RICLAB_XAPP_NAME", "").startswith(name)
        ]

    def applied(self):
        try:
            bus = Endpoint("127.0.0.1", self.ports["bus"])
            status = ask_broker(bus, operator_request(read_secret(self.folder, "bus")), 1)
        except RunError:
            return Counter()
        return Counter({xapp.name: xapp.outcomes.get("applied", 0) for xapp in status.xapps})

    def both_act(self):
        before = self.applied()
        until(lambda: len(self.applied() - before) == 2)

    def kill(self, target):
        """Returns the seconds from the new process's start until both xApps have controls applied again."""
        if target == "xApp":
            (old,) = self.processes("victim.")
            old.kill()
            until(lambda: [process for process in self.processes("victim.") if process.pid != old.pid])
            back_s = time.monotonic()
        else:
            self.services[target].kill()
            self.services[target].wait()
            if target == "smo":
                self.both_act()  # Without it.
            back_s = time.monotonic()
            self.start(target)
        self.both_act()
        return time.monotonic() - back_s

    def lines(self, name):
        return Counter((self.folder / name).read_text().splitlines())

    def stop(self):
        for process in reversed(self.services.values()):
            process.terminate()
            process.wait()


def soak(folder, kills, seed):
    targets = list(islice(cycle(["emulator", "broker", "smo", "xApp"]), kills))
    rng = random.Random(seed)
    recoveries_s = {}
    witness_mb = []
    run = Soak(folder)
    try:
        run.both_act()
        (witness,) = run.processes("witness.")
        for target in rng.sample(targets, kills):
            time.sleep(rng.uniform(0, 0.1))  # So that kills land anywhere in a period.
            recoveries_s.setdefault(target, []).append(run.kill(target))
            witness_mb.append(witness.memory_info().rss / 2**20)
        (folder / "enough").touch()
        until(lambda: run.lines("sent").keys() <= run.lines("ended").keys())
        running = len(run.processes())
    finally:
        run.stop()
        _, leaked = psutil.wait_procs(run.processes(), 5)
        for process in leaked:
            process.kill()
    growth_mb = witness_mb[-1] - witness_mb[len(witness_mb) // 4]
    received = run.lines("received")
    sent = run.lines("sent")
    slowest_s = max(max(times_s) for times_s in recoveries_s.values())
    for target, times_s in sorted(recoveries_s.items()):
        median_s = statistics.median(times_s)
        print(f"{target}: {len(times_s)} kills, recovery median {median_s:.2f} s, longest {max(times_s):.2f} s")
    return {
        f"none of {len(received):,} controls reached the network twice": max(received.values()) == 1,
        f"each of the witness's {len(sent):,} rows has exactly one outcome": run.lines("ended") == sent,
        f"{running} processes at the end, of 5, and {len(leaked)} left behind": running == 5 and not leaked,
        f"the witness's memory grew by {growth_mb:.1f} MB": growth_mb < MOST_GROWTH_MB,
        f"controls were applied within {MOST_RECOVERY_S} s of each start": slowest_s < MOST_RECOVERY_S,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", type=int, default=10_000)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    promises = {}
    if options.faults:
        promises |= fault_soak.soak(options.faults, options.seed)
    if options.kills:
        with tempfile.TemporaryDirectory() as folder:
            promises |= soak(Path(folder), options.kills, options.seed)
    for promise, kept in promises.items():
        print(f"{'kept' if kept else 'BROKEN'}: {promise}")
    return 0 if all(promises.values()) else 1


if __name__ == "__main__":
    sys.exit(tapped_emulator() if "serve" in sys.argv else main())
