"""The network in one step as its nodes can know it. What several measurements need is computed once."""

from collections.abc import Callable
from functools import cached_property, lru_cache

import numpy as np

from e2proto import NO_CELL
from e2proto.tables import Array
from e2sim.channel import to_db, to_linear
from e2sim.network import Network
from e2sim.nr import CQI_BY_LEVEL
from e2sim.radio import Reception

NEIGHBOURS = 8
_SORTED_CELLS = 16  # With more, picking the strongest one by one is faster than sorting them all.


def strongest(powers_dbm: Array, count: int) -> tuple[Array, Array]:
    """The columns and values of each row's `count` highest, and of equals the first. NaN comes last, in any column."""
    rows, columns = powers_dbm.shape
    if columns <= _SORTED_CELLS:
        losses_db = np.empty((rows, max(columns, count)), np.float32)
        losses_db.fill(np.nan)
        np.negative(powers_dbm, out=losses_db[:, :columns])
        order = losses_db.argsort(kind="stable")[:, :count]
        return np.minimum(order, columns - 1), -losses_db.take(order + _row_starts(*losses_db.shape, count))
    order, found, left = np.empty((count, rows), int), np.empty((count, rows), np.float32), np.fmax(powers_dbm, -np.inf)
    row_start = np.arange(rows) * columns
    for rank in range(count):
        chosen = row_start + left.argmax(axis=1, out=order[rank])
        found[rank] = left.take(chosen)
        left.put(chosen, -np.inf)
    return order.T, np.where(found == -np.inf, np.nan, found).T


@lru_cache(maxsize=4)
def _row_starts(rows: int, columns: int, repeats: int) -> Array:
    return np.repeat(np.arange(rows)[:, None] * columns, repeats, axis=1)


class View:
    def __init__(self, network: Network) -> None:
        self.network = network

    @cached_property
    def _ranked(self) -> tuple[Array, Array, Array]:
        """The serving cell's RSRP; and the indexes and RSRPs of the strongest others, (UEs, NEIGHBOURS)."""
        net = self.network
        others, own = net.sample.measured_dbm.copy(), net.serving_links
        serving_dbm = np.where(net.connections.attached, others.take(own), np.nan)
        others.put(own[net.connections.attached], np.nan)
        return serving_dbm, *strongest(others, NEIGHBOURS)

    @property
    def rsrp_dbm(self) -> Array:
        return self._ranked[0]

    @property
    def neighbour_rsrp_dbm(self) -> Array:
        return self._ranked[2]

    @property
    def neighbour_ids(self) -> Array:
        ids = self.network.cell_ids[self._ranked[1]]
        ids[np.isnan(self._ranked[2])] = NO_CELL
        return np.asarray(ids)

    @cached_property
    def _candidates(self) -> tuple[Reception, Array, Array]:
        """What the filtered powers say; and, with the serving cell first, the cells and whether each is unheard."""
        net, (serving_dbm, cells, others_dbm) = self.network, self._ranked
        reception = Reception(np.fmax(to_linear(net.sample.measured_dbm), 0), net.activity, net.noise_mw)
        unheard = np.isnan(np.concatenate([serving_dbm[:, None], others_dbm], axis=1))
        return reception, np.concatenate([net.connections.cell[:, None], cells], axis=1), unheard

    @cached_property
    def sinr_db(self) -> Array:
        reception, cells, unheard = self._candidates
        sinr = reception.sinr(self.network.ues[:, None], cells) * self.network.power_share[:, None]
        return np.where(unheard, np.nan, to_db(sinr))

    @cached_property
    def rsrq_db(self) -> Array:
        reception, cells, unheard = self._candidates
        return np.where(unheard, np.nan, to_db(reception.rsrq(self.network.ues[:, None], cells)))

    @cached_property
    def used_prbs(self) -> Array:
        return self.network.by_cell(self.network.prbs)

    @cached_property
    def users(self) -> Array:
        return self.network.users()

    @cached_property
    def delay_ms(self) -> Array:
        return self.network.traffic.delay_ms(self.network.goodput_mbps)

    @property
    def dropped_mbit(self) -> Array:
        return np.asarray(self.network.traffic.dropped_mbps * (self.network.step_us / 1e6))

    @cached_property
    def cqi(self) -> Array:
        return np.where(self.network.has_data, CQI_BY_LEVEL[self.network.level], np.nan)

    @property
    def uplink_mbps(self) -> Array:
        return np.asarray(self.network.stations.uplink_mbps * self.network.working_share * (self.network.level > 0))

    def by_slice(self, values: Array) -> Array:
        """Sums a value of each connected UE over its slice in its cell."""
        net = self.network
        return np.bincount(
            net.slices.pairs(net.connections.cell), values * net.connections.attached, len(net.slices.min_pct)
        )

    def mean_delay_ms(self, total: Callable[[Array], Array]) -> Array:
        waiting = total(~np.isnan(self.delay_ms) & self.network.connections.attached)
        delays_ms = total(np.nan_to_num(self.delay_ms) * self.network.connections.attached)
        return np.asarray(delays_ms / np.where(waiting > 0, waiting, np.nan))

    def for_each_cell(self, value: float) -> Array:
        return np.full(self.network.cell_count, value)
