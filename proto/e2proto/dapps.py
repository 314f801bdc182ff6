"""dApps: code that runs inside each E2 node, on that node's own samples, and answers an xApp over E2.

A network that hosts the dApp NAME declares the control `DApp.NAME`, whose column `request` holds a vector for each
`cell`, and the cell measurement `DApp.NAME`, which holds each cell's latest reply until its next request.
"""

from collections.abc import Mapping, Sequence
from typing import Protocol

import numpy as np

from e2proto.tables import Array


class DApp(Protocol):
    """It keeps no state, so that a host may run it in another process."""

    measurements: Sequence[str]
    """The cell measurements of which it is given the recent values, one for each period and oldest first."""

    def __call__(self, request: Array, samples: Mapping[str, Array]) -> Array:
        """The reply: a vector of numbers."""


def e2_name(dapp: str) -> str:
    return f"DApp.{dapp}"


def pack_replies(replies: Sequence[Array]) -> Array:
    """A matrix in which each row starts with its reply's length, and is padded with NaN."""
    packed = np.full((len(replies), 1 + max(map(len, replies))), np.nan)
    for row, reply in zip(packed, replies, strict=True):
        row[0] = len(reply)
        row[1 : 1 + len(reply)] = reply
    return packed


def unpack_replies(packed: Array) -> list[Array]:
    """A row that does not start with a possible length gives an empty reply."""
    replies = []
    for row in packed:
        length = int(row[0]) if 0 <= row[0] < len(row) else 0
        replies.append(row[1 : 1 + length])
    return replies
