"""Everything that an xApp needs."""

from e2proto import NO_CELL
from e2proto.arrays import Counts, Flags, Ids, Indexes, Values
from e2proto.errors import InputError
from e2proto.tables import Array
from e2proto.triggers import TriggerTimers
from ric.sdk.controls import (
    CellOffset,
    CellPower,
    CellSleep,
    Control,
    ControllerSite,
    CpuQuota,
    Handover,
    HandoverParameters,
    Outcome,
    PrbQuota,
    Scheduler,
    Tilt,
    TxPower,
    UePrbCap,
)
from ric.sdk.events import EventA2, EventA3, EventA5, EventLead
from ric.sdk.handlers import on
from ric.sdk.policies import Policy, PolicyType
from ric.sdk.preferences import Preferences
from ric.sdk.reports import CellReport, EventReport, SliceReport, UeReport
from ric.sdk.state import PerId
from ric.sdk.steering import TRAFFIC_STEERING
from ric.sdk.xapp import Message, ServedNetwork, XApp

__all__ = [
    "NO_CELL",
    "TRAFFIC_STEERING",
    "Array",
    "CellOffset",
    "CellPower",
    "CellReport",
    "CellSleep",
    "Control",
    "ControllerSite",
    "Counts",
    "CpuQuota",
    "EventA2",
    "EventA3",
    "EventA5",
    "EventLead",
    "EventReport",
    "Flags",
    "Handover",
    "HandoverParameters",
    "Ids",
    "Indexes",
    "InputError",
    "Message",
    "Outcome",
    "PerId",
    "Policy",
    "PolicyType",
    "PrbQuota",
    "Preferences",
    "Scheduler",
    "ServedNetwork",
    "SliceReport",
    "Tilt",
    "TriggerTimers",
    "TxPower",
    "UePrbCap",
    "UeReport",
    "Values",
    "XApp",
    "on",
]
