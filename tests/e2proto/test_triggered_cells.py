import numpy as np
import pytest

from e2proto.triggers import TriggeredCells

HYSTERESIS_DB = 1


class OneUe:
    """TS 38.331 clause 5.5.4.1, one cell at a time."""

    def __init__(self, serving):
        self.serving = serving
        self.listed = set()
        self.since_ms = {}
        self.reported_ms = None

    def reports(self, now_ms, margins_db, ttt_ms, interval_ms):
        self.listed &= margins_db.keys()
        since_ms = {}
        has_joined = False
        for cell, margin_db in margins_db.items():
            if margin_db < -HYSTERESIS_DB if cell in self.listed else margin_db > HYSTERESIS_DB:
                since_ms[cell] = self.since_ms.get(cell, now_ms)
                if now_ms - since_ms[cell] >= ttt_ms:
                    del since_ms[cell]
                    self.listed ^= {cell}
                    has_joined |= cell in self.listed
        self.since_ms = since_ms
        if has_joined or (self.listed and now_ms - self.reported_ms >= interval_ms):
            self.reported_ms = now_ms
            return True
        return False


@pytest.mark.parametrize("seed", range(6))
def test_ues_that_come_go_and_hand_over_report_as_each_would_alone(seed):
    rng = np.random.default_rng(seed)
    ttt_ms = 20 * (seed % 3)
    interval_ms = int(rng.choice([20, 50, 120]))
    triggered = TriggeredCells(hysteresis_db=HYSTERESIS_DB, ttt_ms=ttt_ms, interval_ms=interval_ms)
    serving = np.zeros(8, int)
    margins_db = np.zeros((8, 4))
    alone = {}
    total = 0
    for now_ms in range(0, 3000, 20):
        serving += rng.random(8) < 0.04
        margins_db = 0.7 * margins_db + rng.normal(0, 2, margins_db.shape)
        ues = rng.permutation(8)[: rng.choice([0, 7, 8], p=[0.02, 0.3, 0.68])]
        cells = rng.random((len(ues), 4)).argsort(axis=1)
        margin_db = np.where(rng.random(cells.shape) < 0.05, np.nan, margins_db[ues[:, None], cells])
        reports = triggered.update(now_ms, ues, serving[ues], cells, margin_db)
        alone = {
            ue: alone[ue] if ue in alone and alone[ue].serving == serving[ue] else OneUe(serving[ue]) for ue in ues
        }
        for row, ue in enumerate(ues):
            heard = {cell: db for cell, db in zip(cells[row], margin_db[row], strict=True) if not np.isnan(db)}
            assert reports[row] == alone[ue].reports(now_ms, heard, ttt_ms, interval_ms)
            assert set(cells[row, triggered.is_listed[row]]) == alone[ue].listed
        total += reports.sum()
    assert total > 50
