"""From SINR to bits: the MCS tables and transport block sizes of TS 38.214."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from functools import cache

import numpy as np

from e2proto.arrays import Counts, Indexes, Values
from e2sim.radio.cells import SUBCARRIERS_PER_PRB, Grid
from e2sim.radio.ladder import Ladder

# (bits per symbol, code rate x 1024) by MCS index: tables 5.1.3.1-1 and 5.1.3.1-2.
_CODE_RATES: dict[int, dict[int, tuple[float, ...]]] = {
    1: {
        2: (120, 157, 193, 251, 308, 379, 449, 526, 602, 679),
        4: (340, 378, 434, 490, 553, 616, 658),
        6: (438, 466, 517, 567, 616, 666, 719, 772, 822, 873, 910, 948),
    },
    2: {
        2: (120, 193, 308, 449, 602),
        4: (378, 434, 490, 553, 616, 658),
        6: (466, 517, 567, 616, 666, 719, 772, 822, 873),
        8: (682.5, 711, 754, 797, 841, 885, 916.5, 948),
    },
}
MCS_TABLES = {
    table: [(order, rate) for order, rates in orders.items() for rate in rates] for table, orders in _CODE_RATES.items()
}

# fmt: off
# Table 5.1.3.2-1.
_SMALL_BLOCKS = (
    *range(24, 193, 8), *range(208, 385, 16), 408, 432, 456, 480, 504, 528, 552, 576, 608, 640, 672, 704, 736, 768, 808,
    848, 888, 928, 984, 1032, 1064, 1128, 1160, 1192, 1224, 1256, 1288, 1320, 1352, 1416, 1480, 1544, 1608, 1672, 1736,
    1800, 1864, 1928, 2024, 2088, 2152, 2216, 2280, 2408, 2472, 2536, 2600, 2664, 2728, 2792, 2856, 2976, 3104, 3240,
    3368, 3496, 3624, 3752, 3824,
)
# The SINR at which each MCS of table 1 loses 10% of its blocks, measured with Sionna 2.2.0's LDPC chain on AWGN.
SINR_THRESHOLDS_DB = (
    -6.04, -4.81, -3.97, -2.73, -1.61, -0.46, 0.56, 1.42, 2.38, 3.29, 3.59, 4.21, 5.28, 6.11, 7.23, 8.07, 8.75, 9.23,
    9.78, 10.82, 11.70, 12.74, 13.75, 14.74, 15.73, 16.61, 17.68, 18.56, 19.74,
)
# fmt: on

LEVELS = len(SINR_THRESHOLDS_DB) + 1

# Table 5.2.2.1-2's bits per symbol for CQIs 1 to 15, and from them the CQI for each level of a LinkTable.
_CQI_BITS = (0.15, 0.23, 0.37, 0.60, 0.87, 1.17, 1.47, 1.91, 2.40, 2.73, 3.32, 3.90, 4.52, 5.11, 5.55)
CQI_BY_LEVEL = np.searchsorted(_CQI_BITS, [0, *(order * rate / 1024 for order, rate in MCS_TABLES[1])], side="right")


def transport_block_size(mcs: int, prbs: int, *, table: int = 1, symbols: int = 12, dmrs_res: int = 12) -> int:
    """Bits in one slot on one layer, by TS 38.214 clause 5.1.3.2. `dmrs_res` is per PRB."""
    if table not in MCS_TABLES:
        raise ValueError(f"there is no MCS table {table}: use 1 or 2")
    if not 0 <= mcs < len(MCS_TABLES[table]):
        raise ValueError(f"MCS table {table} runs from 0 to {len(MCS_TABLES[table]) - 1}, not to {mcs}")
    if prbs < 0 or not 1 <= symbols <= 14 or not 0 <= dmrs_res < SUBCARRIERS_PER_PRB * symbols:
        raise ValueError(f"{prbs} PRBs of {symbols} symbols with {dmrs_res} DM-RS elements are no allocation")
    if prbs == 0:
        return 0
    order, rate_x1024 = MCS_TABLES[table][mcs]
    rate = rate_x1024 / 1024
    info = min(156, SUBCARRIERS_PER_PRB * symbols - dmrs_res) * int(prbs) * rate * order
    if info <= 3824:
        quantum = 1 << max(3, math.floor(math.log2(info)) - 6)
        return _SMALL_BLOCKS[bisect_left(_SMALL_BLOCKS, max(24, quantum * math.floor(info / quantum)))]
    quantum = 1 << (math.floor(math.log2(info - 24)) - 5)
    bits = max(3840, quantum * math.floor((info - 24) / quantum + 0.5)) + 24  # Ties go up, unlike with round().
    if rate <= 1 / 4:
        blocks = math.ceil(bits / 3816)
    elif bits - 24 > 8424:
        blocks = math.ceil(bits / 8424)
    else:
        blocks = 1
    return 8 * blocks * math.ceil(bits / (8 * blocks)) - 24


@cache
def _block_sizes(prbs: int) -> Counts:
    """(levels, 0 to `prbs`)"""
    sizes = [[transport_block_size(mcs, n) for n in range(prbs + 1)] for mcs in range(len(MCS_TABLES[1]))]
    return np.array([[0] * (prbs + 1), *sizes])


class LinkTable:
    """Goodput by look-up.

    A link's *level* is its MCS plus one, and level 0 carries nothing. Its *mode* is its level on its cell's grid:
    grid * LEVELS + level.
    """

    def __init__(self, grids: Sequence[Grid], sinr_margin_db: float, bler: float) -> None:
        thresholds = (10 ** ((np.array(SINR_THRESHOLDS_DB) + sinr_margin_db) / 10)).astype(np.float32)
        self._thresholds = Ladder(thresholds, counts_equal=True)
        self.most_prbs = max(grid.prbs for grid in grids)
        tables = []
        for grid in grids:
            usable_prbs = np.arange(self.most_prbs + 1).clip(max=grid.prbs)
            tables.append(_block_sizes(self.most_prbs)[:, usable_prbs] * (1 - bler) / grid.slot_ms / 1000)
        self.goodput_mbps: Values = np.ascontiguousarray(np.vstack(tables), np.float32)  # Or `take` would copy it.
        """(modes, 0 to `most_prbs`)"""
        self._row_length = np.array(self.most_prbs + 1)  # NumPy takes twice as long with a Python number.
        self.carrier_mbps: Values = self.goodput_mbps[:, -1].copy()
        """(modes,): with all of the carrier's PRBs."""
        grid_prbs = np.repeat([grid.prbs for grid in grids], LEVELS)
        self.carrier_prbs: Counts = np.where(self.carrier_mbps > 0, grid_prbs, 0)
        """(modes,): how many those are, or 0 where they carry nothing."""

        # All rows in one rising array, so that a single search inverts them.
        modes = np.arange(len(self.goodput_mbps))
        self._floor: Values = (float(self.goodput_mbps.max()) + 1) * modes
        self._ladder = Ladder((self.goodput_mbps + self._floor[:, None]).ravel(), counts_equal=False)
        self._prbs_of_rung = np.tile(np.arange(self.most_prbs + 1), len(modes))

    def level(self, sinr: Values) -> Indexes:
        """The highest level that each linear SINR supports."""
        return self._thresholds.count_under(sinr)

    def goodput(self, mode: Indexes, prbs: Counts) -> Values:
        """In Mbit/s. Taking from the flattened table is about twice as quick as indexing it by rows and columns."""
        goodput_mbps: Values = self.goodput_mbps.take(mode * self._row_length + prbs)
        return goodput_mbps

    def prbs_for(self, mode: Indexes, mbps: Values) -> Counts:
        """The fewest PRBs that carry `mbps`: the whole carrier if none do, and none at level 0."""
        rung = self._ladder.count_under(np.minimum(mbps, self.carrier_mbps[mode]) + self._floor[mode])
        return np.asarray(self._prbs_of_rung[rung])
