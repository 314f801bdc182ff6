import json
from pathlib import Path

from counter_policy import QUOTA

from ric.sdk import CpuQuota, XApp, on


class Counter(XApp):
    """Sends the quota of its policy. The reason shows its fields, its file and its store."""

    label: str
    greeting: Path
    period_ms: float = 100

    @on.start
    def begin(self):
        self.store["starts"] = self.store.get("starts", 0) + 1
        if self.store["starts"] == 1:
            self.store["first"] = {"label": self.label, "values": [0.5, None]}
        self.quota_pct = 100

    @on.policy(QUOTA)
    def take(self, policy):
        self.quota_pct = policy.body["pct"] if policy.body else 100
        policy.enforced()

    @on.cells(period_ms="period_ms", measurements=[])
    def act(self, cells):
        seen = [self.label, self.greeting.read_text(encoding="utf-8"), self.store["starts"], self.store["first"]]
        self.send(CpuQuota(cells.id[0], self.quota_pct, reason=json.dumps(seen)))
