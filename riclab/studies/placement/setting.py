"""What training, tuning and the study hold the same."""

from collections.abc import Mapping
from typing import Any

from riclab_xapps.placement.power import Power

HANDOVER = "a3,period_ms=100"
POWER_PRICE = Power.power_price
WARM_UP_S = 1.2  # The first placement has arrived, and the powers have come down from full.
SECONDS = 2.8  # After the warm-up, so that a run is 200 steps.
UES_PER_NODE = 5


def sized(nodes: int) -> dict[str, Any]:
    return {"cells.count": nodes, "ues.count": UES_PER_NODE * nodes}


def reward(kpis: Mapping[str, Any]) -> Any:
    """The controllers' reward over the whole network, where the highest power is 1 W."""
    return kpis["pdr_pct"] / 100 - POWER_PRICE * kpis["tx_power_mean_w"]
