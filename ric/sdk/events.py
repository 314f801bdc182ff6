"""Events for `@on.ues(when=...)`, most from TS 38.331 clause 5.5.4. A value is a number or a field's name."""

import numbers
from dataclasses import dataclass
from typing import ClassVar

from e2proto.errors import InputError
from e2proto.v1 import e2_pb2 as e2

_DAY_MS = 86_400_000
_RANGES = {
    "threshold_dbm": (-200, 0),
    "threshold1_dbm": (-200, 0),
    "threshold2_dbm": (-200, 0),
    "offset_db": (-100, 100),
    "hysteresis_db": (0, 100),
    "ttt_ms": (0, _DAY_MS),
    "interval_ms": (1, _DAY_MS),
}


@dataclass(frozen=True, kw_only=True)
class Event:
    kind: ClassVar[e2.EventKind.ValueType]

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if not isinstance(value, str):
                self._checked(name, value)

    def encode(self, fields: dict[str, object]) -> e2.MeasurementEvent:
        """`fields` has the value of each field that the event names."""
        values = {
            name: self._checked(name, fields[value] if isinstance(value, str) else value)
            for name, value in vars(self).items()
        }
        return e2.MeasurementEvent(
            kind=self.kind,
            threshold1_dbm=values.get("threshold_dbm", values.get("threshold1_dbm", 0)),
            threshold2_dbm=values.get("threshold2_dbm", 0),
            offset_db=values.get("offset_db", 0),
            hysteresis_db=values["hysteresis_db"],
            ttt_us=round(values["ttt_ms"] * 1000),
            interval_us=round(values.get("interval_ms", 0) * 1000),
        )

    def _checked(self, name: str, value: object) -> float:
        least, most = _RANGES[name]
        if isinstance(value, bool) or not isinstance(value, numbers.Real) or not least <= float(value) <= most:
            wanted = f"a number from {least:,} to {most:,}"
            raise InputError(f"{name} of {type(self).__name__} is {value!r:.60}, but should be {wanted}")
        return float(value)


@dataclass(frozen=True, kw_only=True)
class _StandardEvent(Event):
    hysteresis_db: float | str = 1
    """The condition must be passed by this much to enter the event, and missed by this much to leave it."""
    ttt_ms: float | str = 160
    """The time-to-trigger: for how long it must be so without a break."""
    interval_ms: float | str = 240
    """A UE reports again after this, while the event holds."""


@dataclass(frozen=True, kw_only=True)
class EventA2(_StandardEvent):
    """The serving cell becomes worse than a threshold."""

    kind = e2.EVENT_KIND_A2

    threshold_dbm: float | str = -110


@dataclass(frozen=True, kw_only=True)
class EventA3(_StandardEvent):
    """A neighbour on the serving cell's carrier becomes better than that cell by an offset."""

    kind = e2.EVENT_KIND_A3

    hysteresis_db: float | str = 3
    offset_db: float | str = 0


@dataclass(frozen=True, kw_only=True)
class EventA5(_StandardEvent):
    """The serving cell becomes worse than the first threshold, and any neighbour better than the second."""

    kind = e2.EVENT_KIND_A5

    threshold1_dbm: float | str = -110
    threshold2_dbm: float | str = -105


@dataclass(frozen=True, kw_only=True)
class EventLead(Event):
    """A neighbour on any carrier has been better than the serving cell, by the offset and the hysteresis, for a time.

    The UE reports in each period while that is so. Any break starts the time again, and so does any handover.
    """

    kind = e2.EVENT_KIND_LEAD

    hysteresis_db: float | str = 3
    offset_db: float | str = 0
    ttt_ms: float | str = 160
