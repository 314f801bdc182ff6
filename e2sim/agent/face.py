"""The face that a network shows to a RIC: declare, read and apply. It is the same under any protocol."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple, Protocol

import numpy as np

from e2proto.arrays import Ids
from e2proto.leads import Heard
from e2proto.tables import Array
from e2sim.ran.outcomes import RequestOutcome


class Window(Enum):
    """The time that a reported value stands for. e2.proto explains each."""

    INSTANT = auto()
    PERIOD = auto()
    FILTERED = auto()
    SUM = auto()


class Entity(Enum):
    """What the values of a column identify."""

    UE = auto()
    CELL = auto()
    SLICE = auto()


@dataclass(frozen=True)
class MeasurementType:
    unit: str
    window: Window
    description: str
    dtype: type = np.float32
    """In reports."""
    on_request: bool = False
    """True if it is large, and is reported only when asked for by name."""


@dataclass(frozen=True)
class Parameter:
    name: str
    unit: str = ""
    entity: Entity | None = None
    vector: bool = False


@dataclass(frozen=True)
class ControlType:
    description: str
    parameters: Sequence[Parameter]
    key_count: int = 1
    """So many of the first parameters say what a row acts on."""

    @property
    def keys(self) -> list[str]:
        return [parameter.name for parameter in self.parameters[: self.key_count]]


class GlobalCellId(NamedTuple):
    plmn: str
    nci: int


@dataclass(frozen=True)
class Declaration:
    cells: Sequence[GlobalCellId]
    measurements: Mapping[str, Mapping[str, MeasurementType]]
    """By table and name."""
    controls: Mapping[str, ControlType]


class Request(NamedTuple):
    """A control from the RIC, which nothing has checked yet."""

    number: int
    """Above 0, and new with each. Its outcomes carry it."""
    name: str
    columns: Mapping[str, Array]
    sent_us: int
    """The time of the events that its sender was answering."""


class Reading(Protocol):
    """The measurements of one step. It is good until the network changes."""

    @property
    def time_us(self) -> int: ...

    def ids(self, table: str) -> Ids:
        """Those of the table's rows, sorted."""

    def column(self, table: str, name: str) -> Array:
        """(rows,) or (rows, width). A measurement over a period gives this step's part of it."""

    def heard(self) -> Heard | None:
        """What the UEs measure, before it is ranked. None if the network has only the columns."""


class Agent(Protocol):
    def declare(self) -> Declaration: ...

    def read(self) -> Reading:
        """The latest step."""

    def apply(self, request: Request) -> None:
        """Each of its rows gets one outcome, now or in a later step."""

    def take_outcomes(self) -> list[RequestOutcome]:
        """Those since the last call."""

    def drop_requests(self) -> None:
        """Forgets the controls that have not reached their nodes, when the link to the RIC has broken."""
