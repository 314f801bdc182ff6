"""How long an xApp's handlers take."""

import time
from collections.abc import Callable
from typing import Any

from ric.sdk import XApp


def timed(xapp: XApp, handler: str) -> list[float]:
    """A list to which each call of the handler adds its milliseconds of CPU time."""
    method: Callable[..., None] = getattr(xapp, handler)
    times_ms: list[float] = []

    def measure(*arguments: Any) -> None:
        started_s = time.thread_time()
        method(*arguments)
        times_ms.append((time.thread_time() - started_s) * 1000)

    setattr(xapp, handler, measure)
    return times_ms
