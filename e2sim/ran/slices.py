"""Network slices, with their quotas and their schedulers in each cell."""

from collections.abc import Sequence

import numpy as np

from e2proto.arrays import Counts, Ids, Indexes, Values
from e2proto.schedulers import EQUAL_PRBS, SCHEDULERS
from e2sim.radio.cells import Cells
from e2sim.scenario.settings import SliceSettings


class Slices:
    """Slices go by index, in the order of their ids. Quotas and schedulers have a *row* for each slice in each cell."""

    def __init__(self, settings: Sequence[SliceSettings], cells: Cells) -> None:
        settings = sorted(settings, key=lambda each: each.id)
        self.id: Ids = np.array([each.id for each in settings])
        self._ue_share: Values = np.array([each.ue_share for each in settings])
        self.demand_scale: Values = np.array([each.demand_scale for each in settings], np.float32)
        self.surge: Values = np.ones(len(settings), np.float32)
        """A further factor on the demand, from an event."""
        self.traffic = [each.traffic for each in settings]
        """None stands for the scenario's model."""

        self._cell_prbs = cells.prbs.repeat(len(settings))
        self.min_pct: Values = np.tile([float(each.min_prb_pct) for each in settings], len(cells))
        self.max_pct: Values = np.tile([float(each.max_prb_pct) for each in settings], len(cells))
        self._count_prbs()
        self.scheduler: Indexes = np.tile([SCHEDULERS.index(each.scheduler) for each in settings], len(cells))
        self.have_policies = bool((self.scheduler != EQUAL_PRBS).any())

    def __len__(self) -> int:
        return len(self.id)

    def row(self, cell: Indexes, slice: Indexes) -> Indexes:
        return cell * len(self) + slice

    def deal(self, count: int, rng: np.random.Generator) -> Indexes:
        """A slice for each of `count` UEs, in the scenario's shares and in random order."""
        bounds = self._ue_share.cumsum()
        places = (rng.permutation(count) + 0.5) / max(count, 1) * bounds[-1]
        return np.asarray(bounds.searchsorted(places))

    def set_quotas(self, rows: Indexes, min_pct: Values, max_pct: Values) -> None:
        self.min_pct[rows] = min_pct
        self.max_pct[rows] = max_pct
        self._count_prbs()

    def set_schedulers(self, rows: Indexes, policy: Indexes) -> None:
        self.scheduler[rows] = policy
        self.have_policies = bool((self.scheduler != EQUAL_PRBS).any())

    def _count_prbs(self) -> None:
        self.min_prbs = whole_prbs(self.min_pct, self._cell_prbs)
        self.max_prbs = whole_prbs(self.max_pct, self._cell_prbs)
        self.have_quotas = bool(self.min_pct.any() or self.max_pct.min() < 100)


def whole_prbs(share_pct: Values, cell_prbs: Counts) -> Counts:
    return (share_pct * cell_prbs / 100 + 1e-6).astype(np.int64)
