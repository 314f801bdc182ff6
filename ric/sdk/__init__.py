"""Everything that an xApp needs."""

from e2proto import NO_CELL
from e2proto.arrays import Counts, Flags, Ids, Indexes, Values
from e2proto.errors import InputError
from e2proto.tables import Array
from ric.sdk.controls import CellSleep, Control, ControllerSite, CpuQuota, Handover, Outcome, PrbQuota, TxPower
from ric.sdk.handlers import on
from ric.sdk.policies import Policy, PolicyType
from ric.sdk.preferences import Preferences
from ric.sdk.reports import CellReport, SliceReport, UeReport
from ric.sdk.state import PerId
from ric.sdk.steering import TRAFFIC_STEERING
from ric.sdk.xapp import Message, ServedNetwork, XApp

__all__ = [
    "NO_CELL",
    "TRAFFIC_STEERING",
    "Array",
    "CellReport",
    "CellSleep",
    "Control",
    "ControllerSite",
    "Counts",
    "CpuQuota",
    "Flags",
    "Handover",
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
    "ServedNetwork",
    "SliceReport",
    "TxPower",
    "UeReport",
    "Values",
    "XApp",
    "on",
]
