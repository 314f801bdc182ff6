"""xApps that show what a fault or a change of version does to them, in any mode."""

from ric.sdk import CpuQuota, Handover, XApp, on


class Listener(XApp):
    """In this process, it keeps all that it is given."""

    period_ms: float = 20

    @on.start
    def begin(self):
        self.reports = []
        self.heard_ms = []
        self.outcomes = []

    @on.ues(period_ms="period_ms")
    def listen(self, ues):
        self.reports.append(ues)
        self.heard_ms.append(self.now_ms)

    @on.outcome
    def note(self, outcome):
        self.outcomes.append((self.now_ms, outcome.cause, outcome.rows.tolist()))


class Mover(Listener):
    """It always has rows that wait for their outcomes."""

    @on.ues(period_ms=100)
    def move(self, ues):
        free = ues[~ues.in_handover][:3]
        self.send(Handover(free.id, free.neighbour_cell[:, 0]))


class Counting(XApp):
    """Its quotas, and so the digest, depend on its state, its store, its data folder and its fields."""

    period_ms: float = 100
    base_pct: float = 10

    @on.start
    def begin(self):
        self.seen = 0
        with (self.data_dir / "starts").open("a") as file:
            file.write("x")

    @on.cells(period_ms="period_ms")
    def count(self, cells):
        self.seen += 1
        self.store["seen"] = self.store.get("seen", 0) + 1
        starts = len((self.data_dir / "starts").read_text())
        stops = self.store.get("stops", 0)
        quota_pct = self.base_pct + self.seen % 7 + self.store["seen"] % 11 + 3 * starts + 13 * stops
        self.send(CpuQuota(cells.id, quota_pct))

    @on.stop
    def end(self):
        self.store["stops"] = self.store.get("stops", 0) + 1
        (self.data_dir / "stopped").touch()


class Rival(XApp):
    """It wants the quotas too, so priorities show."""

    @on.cells(period_ms=100)
    def claim(self, cells):
        self.send(CpuQuota(cells.id[:2], 90))
