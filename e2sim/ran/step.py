"""The record of one step of the network."""

from dataclasses import dataclass

from e2proto.arrays import Counts, Flags, Ids
from e2sim.infra.cpu import CpuState, Load
from e2sim.infra.energy import PowerDraw
from e2sim.infra.transport import ControllerSites
from e2sim.radio.channel import Signals
from e2sim.radio.reception import Reception
from e2sim.ran.link_adaptation import Links
from e2sim.ran.scheduler import Allocation
from e2sim.ran.traffic import Delivery


@dataclass(slots=True)
class Step:
    """What each stage gave in one step. None of it changes afterwards."""

    number: int
    ue_ids: Ids
    """A new array just when UEs have come or gone."""
    attached: Flags
    signals: Signals
    reception: Reception
    links: Links
    allocation: Allocation
    delivery: Delivery
    load: Load
    cpu: CpuState
    placement: ControllerSites
    power_draw: PowerDraw
    on_air: Flags
    """(cells,)"""
    stop_cause: Counts
    """(UEs,): the cause of outage for which each one's data last stopped."""
