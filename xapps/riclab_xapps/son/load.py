"""Each cell's load, without the ups and downs of single reports."""

import numpy as np

from ric.sdk import CellReport, PerId, Values


class SmoothedLoad:
    """`weight` is that of the newest report."""

    def __init__(self, weight: float) -> None:
        self._weight = weight
        self._load_pct = PerId(np.nan)

    def update(self, cells: CellReport) -> Values:
        """In the order of the report's rows. A cell whose load is unknown keeps its last, or has NaN."""
        load_pct = self._load_pct.align(cells.id)
        is_new = np.isnan(load_pct)
        load_pct[is_new] = cells.load_pct[is_new]
        load_pct += self._weight * np.nan_to_num(cells.load_pct - load_pct)
        return load_pct.copy()
