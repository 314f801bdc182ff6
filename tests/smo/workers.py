"""xApps for the rig."""

from pydantic import Field

from ric.sdk import CpuQuota, XApp, on
from tests.smo.rig import StuckError


class Plain(XApp):
    label: str = "a"
    fault: str = ""
    gain: float = Field(default=1, gt=0)
    watch_ms: float | None = None

    @on.start
    def begin(self):
        if self.fault == "start":
            raise StuckError(starting=True)

    @on.timer(period_ms=200)
    def act(self):
        if self.fault == "crash":
            raise ValueError("no luck")
        if self.fault == "hang":
            raise StuckError
        self.send(CpuQuota(1, 100, reason=self.label))

    @on.cells(period_ms="watch_ms", measurements=["no such thing"])
    def watch(self, cells):
        raise AssertionError("the network has no such report")


class Worker(Plain):
    extra: int = 0
