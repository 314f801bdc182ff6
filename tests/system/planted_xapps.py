"""xApps with the usual mistakes, and some that only look like them."""

import os
import random
import time
from typing import ClassVar

import numpy as np

from ric.sdk import CellOffset, Control, CpuQuota, Handover, Tilt, TxPower, XApp, on


class NeedsAUe(XApp):
    @on.ues(period_ms=200)
    def act(self, ues):
        self.send(TxPower(ues.id[ues.sinr_db.argmin()], 1))


class NeedsANeighbour(XApp):
    @on.ues(period_ms=200)
    def act(self, ues):
        self.send(Handover(ues.id[:1], ues.neighbour_cell[:1, 0]))


class KnowsItsUes(XApp):
    @on.start
    def begin(self):
        self.reports = None

    @on.ues(period_ms=200)
    def act(self, ues):
        self.reports = self.reports or dict.fromkeys(ues.id.tolist(), 0)
        for ue in ues.id.tolist():
            self.reports[ue] += 1


class RowsAsIds(XApp):
    @on.ues(period_ms=200)
    def act(self, ues):
        self.send(TxPower(np.arange(len(ues)), 1))


class PassesOnNan(XApp):
    @on.ues(period_ms=200)
    def act(self, ues):
        self.send(TxPower(ues.id, (ues.rsrp_dbm / -200).clip(0.1, 1)))


class Spins(XApp):
    @on.cells(period_ms=200)
    def act(self, cells):
        while not cells.on_air.all():
            pass


class Exits(XApp):
    @on.cells(period_ms=200)
    def act(self, cells):
        os._exit(3)


class Unseeded(XApp):
    @on.cells(period_ms=200)
    def act(self, cells):
        self.send(CpuQuota(cells.id, random.uniform(90, 100)))


class WallClock(XApp):
    @on.start
    def begin(self):
        self.last_s = 0

    @on.cells(period_ms=200)
    def act(self, cells):
        if time.time() - self.last_s > 1:
            self.last_s = time.time()
            self.send(CpuQuota(cells.id, 100))


class ClassState(XApp):
    done: ClassVar[set[int]] = set()

    @on.cells(period_ms=200)
    def act(self, cells):
        self.send(CpuQuota([cell for cell in cells.id.tolist() if cell not in self.done], 100))
        self.done.update(cells.id.tolist())


class Waits(XApp):
    """It sends again only after an outcome that is not one of `deaf_to`, or after `timeout_ms`."""

    deaf_to: str = "unknown"
    timeout_ms: float = 1e9

    @on.start
    def begin(self):
        self.busy_until_ms = 0

    @on.cells(period_ms=200)
    def act(self, cells):
        if len(cells) and self.now_ms >= self.busy_until_ms:
            self.busy_until_ms = self.now_ms + self.timeout_ms
            self.send(CpuQuota(cells.id[0], 100))

    @on.outcome
    def hear(self, outcome):
        if outcome.cause != self.deaf_to:
            self.busy_until_ms = 0


class CountsOnItsStore(XApp):
    """It takes anything in its store for a sign that it has been set up, which a crash belies."""

    @on.start
    def begin(self):
        if not self.store:
            self.store["set_up"] = True
            self.quota_pct = 100

    @on.cells(period_ms=200)
    def act(self, cells):
        self.send(CpuQuota(cells.id, self.quota_pct))


class Sends(XApp):
    control: str
    columns: dict

    @on.timer(period_ms=200)
    def act(self):
        self.send(Control(self.control, **self.columns))


class ActsOnce(XApp):
    @on.start
    def begin(self):
        self.has_acted = False

    @on.cells(period_ms=200)
    def act(self, cells):
        self.send(CpuQuota([] if self.has_acted else cells.id, 100))
        self.has_acted = True


class Late(XApp):
    """It acts on the UEs of the report before, some of which have left."""

    @on.start
    def begin(self):
        self.known = []

    @on.ues(period_ms=200)
    def act(self, ues):
        self.send(TxPower(self.known, 1))
        self.known = ues.id


class ForACity(XApp):
    @on.cells(period_ms=1000)
    def act(self, cells):
        self.send(Tilt(cells.id, 10))
        self.send(CellOffset(cells.id[1:], cells.id[:-1], 1))


class FailsSeldom(XApp):
    @on.cells(period_ms=1000)
    def act(self, cells):
        self.send(CpuQuota(cells.id, 100))

    @on.timer(period_ms=60_000)
    def tidy(self):
        raise ValueError("a minute has passed")

    @on.timer(period_ms=3_600_000)
    def archive(self):
        raise ValueError("an hour has passed")
