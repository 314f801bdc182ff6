"""Sums over groups of rows, such as each cell's UEs."""

import numpy as np

from e2proto.arrays import Indexes, Values
from e2proto.tables import Array


def sum_by(group: Indexes, values: Array, groups: int) -> Values:
    """(groups,)"""
    return np.bincount(group, values, groups).astype(float, copy=False)  # With no rows, it would give integers.


def running_total(group: Indexes, amount: Array) -> Array:
    """For each item, the sum of the amounts up to it in its own group. Groups are under 65,536."""
    if len(group) < 2:
        return amount
    order = group.astype(np.uint16).argsort(kind="stable")  # With so small a type it is a radix sort.
    in_order = group[order]
    before = np.concatenate([[0], amount[order].cumsum()])
    total = np.empty_like(amount)
    sizes = np.bincount(group)
    total[order] = before[1:] - before[(sizes.cumsum() - sizes)[in_order]]
    return total
