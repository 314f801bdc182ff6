"""What a network's pacing allows its xApps. `pacing.py` has the values."""

from dataclasses import dataclass


@dataclass(frozen=True)
class BrokerLimits:
    ticks_between_steps: bool
    """Whether an xApp gets what waits for it as soon as it is free, or only with the network's next step."""
    can_be_watched: bool
    """Whether an operator's look may add a subscription."""
    audits_overload: bool
    most_controls: int
    """In one answer. 0 for no limit."""
    drops_publications: bool
    """Whether an xApp that has not stalled can lose messages too, when too many wait for it."""
    restart_keeps_stream: bool
    """Whether the agent counts the time for which a fault takes the RIC down, or the broker does by the wall clock."""
