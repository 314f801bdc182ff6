"""The record of one step of the network."""

from typing import NamedTuple

from e2proto.arrays import Counts, Flags
from e2sim.infra.cpu import CpuState, Load
from e2sim.radio.channel import Signals
from e2sim.radio.reception import Reception
from e2sim.ran.link_adaptation import Links
from e2sim.ran.scheduler import Allocation
from e2sim.ran.traffic import Delivery


class Step(NamedTuple):
    """What each stage gave in one step. None of it changes afterwards."""

    number: int
    signals: Signals
    reception: Reception
    links: Links
    allocation: Allocation
    delivery: Delivery
    load: Load
    cpu: CpuState
    on_air: Flags
    """(cells,)"""
    stop_cause: Counts
    """(UEs,): the cause of outage for which each one's data last stopped."""
