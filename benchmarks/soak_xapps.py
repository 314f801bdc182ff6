"""The xApps of the soak: one to kill, and a witness that notes each row that it sends and each outcome."""

import os
from pathlib import Path

from ric.sdk import CpuQuota, TxPower, XApp, on

MARK = "RICLAB_SOAK"  # The variable that marks every process of a soak. It names the folder for their notes.


def note(name, line):
    with (Path(os.environ[MARK]) / name).open("a") as file:
        file.write(f"{line}\n")


class Victim(XApp):
    @on.cells(period_ms=100, measurements=[])
    def act(self, cells):
        self.send(CpuQuota(cells.id, 100, reason=os.urandom(8).hex()))


class Witness(XApp):
    @on.ues(period_ms=100, measurements=[], cell_measurements=[])
    def act(self, ues):
        if not (Path(os.environ[MARK]) / "enough").exists():
            control = TxPower([*ues.id[:2], 0], 1, reason=os.urandom(8).hex())
            self.send(control)
            note("sent", "\n".join(f"{control.reasons[0]} {row}" for row in range(3)))

    @on.outcome
    def ended(self, outcome):
        note("ended", "\n".join(f"{outcome.control.reasons[0]} {row}" for row in outcome.rows))
