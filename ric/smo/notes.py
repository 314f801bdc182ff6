"""Events for history, each with a sentence for people and who caused it."""

import json
import time
from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

SMO = "smo"
_MOST_WAITING = 1000

_LAB_SENTENCES = {
    "cell_fails": "Cell {cell} fails.",
    "cell_degrades": "Cell {cell} is down to {factor:.0%} of its capacity.",
    "cell_returns": "Cell {cell} works again.",
    "crowd_arrives": "A crowd of {count} arrives at cell {cell}.",
    "crowd_leaves": "The last crowd leaves.",
    "traffic_surges": "Traffic is now {factor:g} times the usual{slice}.",
    "link_slows": "Transport from cell {cell}{to} now takes {extra_ms:g} ms longer than usual.",
    "e2_degrades": "E2 now has {delay_ms:g} ms of delay and {jitter_ms:g} ms of jitter, and loses {loss:.0%}.",
    "node_disconnects": "The node of cell {cell} loses its E2 link.",
    "node_reconnects": "The node of cell {cell} has its E2 link again.",
    "ric_restarts": "The broker is made to restart, and stays down for {down_ms:g} ms.",
    "xapp_crashes": "The xApp {xapp} is made to crash.",
    "xapp_stalls": "The xApp {xapp} is made to stall for {for_ms:g} ms.",
}


class _Normal(NamedTuple):
    """The keys with which an event undoes an earlier one."""

    values: Mapping[str, float]
    sentence: str


_BACK_TO_NORMAL = {
    "cell_degrades": _Normal({"factor": 1}, "Cell {cell} has its full capacity again."),
    "traffic_surges": _Normal({"factor": 1}, "Traffic{slice} is back to normal."),
    "link_slows": _Normal({"extra_ms": 0}, "Transport from cell {cell}{to} is back to normal."),
    "e2_degrades": _Normal({"delay_ms": 0, "jitter_ms": 0, "loss": 0}, "E2 is back to normal."),
}


@dataclass(frozen=True)
class Note:
    event: str
    text: str
    by: str
    values: Mapping[str, Any] = field(default_factory=dict)
    wall_time: float = field(default_factory=time.time)


class Notes:
    """Those of the RIC as a whole, until history puts them into each network's run. Any thread may add one."""

    def __init__(self) -> None:
        self._waiting: deque[Note] = deque(maxlen=_MOST_WAITING)

    def add(self, event: str, text: str, by: str, **values: Any) -> None:
        self._waiting.append(Note(event, text, by, values))

    def take(self) -> Iterator[Note]:
        while self._waiting:
            yield self._waiting.popleft()


def lab_note(written: str, by: str) -> Note:
    """From an event's JSON."""
    values = json.loads(written)
    event = values.pop("event")
    if (normal := _BACK_TO_NORMAL.get(event)) and normal.values.items() <= values.items():
        sentence = normal.sentence
    else:
        sentence = _LAB_SENTENCES.get(event, "The event {event} happens.")
    optional = {
        "slice": f" in slice {values['slice']}" if "slice" in values else "",
        "to": f" to cell {values['to']}" if "to" in values else "",
    }
    text = sentence.format_map({**values, **optional, "event": event})
    return Note(event, text, by, values)


def listed(settings: Mapping[str, Any]) -> str:
    return ", ".join(f"{key}={json.dumps(value, ensure_ascii=False)}" for key, value in settings.items())
