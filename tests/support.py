"""What many tests share."""

import csv
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

from ric.sdk import XApp, on
from riclab import Testbed
from riclab.deploy.login import Login

ROOT = Path(__file__).parents[1]
STRONGEST = ROOT / "examples" / "strongest.py"
RICLAB = [sys.executable, "-m", "riclab"]
EXACT = {"measurements.noise_db": 0, "measurements.filter_k": 0}


def riclab(*arguments, code=0, **options):
    """Runs the command line, and checks its exit code."""
    done = subprocess.run([*RICLAB, *map(str, arguments)], capture_output=True, text=True, timeout=240, **options)
    assert done.returncode == code, done.stdout + done.stderr
    return done


def xapps():
    """What the running SMO says of them, by name."""
    return {xapp["name"]: xapp for xapp in Login.current().call("GET", "/api/xapps").json()}


@contextmanager
def background(*arguments, **options):
    """The command line as a process that is stopped at the end."""
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True} | options
    with subprocess.Popen([*RICLAB, *map(str, arguments)], **options) as process:
        try:
            yield process
        finally:
            process.terminate()


def eventually(condition, seconds=60):
    """The condition's value, once it is true."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.05)
    return value


def read_csv(path):
    with path.open() as file:
        return list(csv.DictReader(file))


def run(scenario, xapps=(), seconds=2, seed=1, mode="inproc", **settings):
    """One run. Write the dot in a setting's name as a double underscore."""
    with Testbed(scenario, xapps, seed, {k.replace("__", "."): v for k, v in settings.items()}, mode) as bed:
        return bed.run(seconds)


def traced(folder, samples, xapps=(), settings=None, seconds=10):
    """A Testbed that measures exactly the powers {time_s: {ue: {cell: rsrp_dbm}}}. The last sample lasts `seconds`."""
    samples = samples | {max(samples) + seconds: samples[max(samples)]}
    rows = [
        f"{time_s},{ue},{cell},{dbm}"
        for time_s, ues in samples.items()
        for ue, cells in ues.items()
        for cell, dbm in cells.items()
    ]
    (folder / "trace.csv").write_text("\n".join(["time_s,ue,cell,rsrp_dbm", *rows]))
    return Testbed("campus-base", xapps, settings={"channel.trace": folder / "trace.csv"} | EXACT | (settings or {}))


class Script(XApp):
    """Sends controls at given times, and notes each row's outcome as (time, row, cause)."""

    def at(self, time_ms, *controls):
        self.controls = getattr(self, "controls", {}) | {time_ms: controls}
        self.outcomes, self.details = [], []
        return self

    @on.cells(period_ms=20, measurements=[])
    def act(self, _):
        for control in self.controls.get(self.now_ms, ()):
            self.send(control)

    @on.outcome
    def note(self, outcome):
        self.outcomes += [(self.now_ms, row, outcome.cause) for row in outcome.rows.tolist()]
        self.details.append(outcome.detail)

    @property
    def causes(self):
        return [cause for _, _, cause in sorted(self.outcomes, key=lambda outcome: outcome[1])]


class Reasons(list):
    """(time, reason) for each row that an xApp sends."""

    def __init__(self, xapp):
        send = xapp.send

        def note(control):
            self.extend((xapp.now_ms, reason) for reason in control.reasons[: len(control)])
            send(control)

        xapp.send = note


PLMN = {"mcc": "001", "mnc": "01"}


def steering(preference, cells, **scope):
    """A traffic-steering policy, by default for every UE."""
    resource = {"preference": preference, "cellIdList": [{"plmnId": PLMN, "cId": {"ncI": cell}} for cell in cells]}
    return {"scope": scope or {"sliceId": {"sst": 1, "plmnId": PLMN}}, "tspResources": [resource]}
