"""The kinds of event. A new one is a class here, a place in `Event`, and its effect in `e2sim/lab/events.py`."""

from collections.abc import Collection, Iterable
from typing import Annotated, Any, Literal, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, TypeAdapter, ValidationError

from e2proto.errors import InputError, explain, listing, unknown
from e2sim.scenario.limits import MAX_SECONDS, MAX_UES
from e2sim.scenario.section import Milliseconds, Section, Share, lower_keys

_CROWD_RADIUS_M = 50
MAX_E2_DELAY_MS = 10_000  # The reports that are on their way take memory.


class _Timed(BaseModel):
    model_config = Section.model_config

    at_s: float = Field(0, ge=0, le=MAX_SECONDS)
    every_s: float | None = Field(None, gt=0, le=MAX_SECONDS)


class CellFails(_Timed):
    """A cell goes off the air, and draws no power."""

    event: Literal["cell_fails"]
    cell: int


class CellDegrades(_Timed):
    """A cell delivers a share of its throughput, and looks well on the air."""

    event: Literal["cell_degrades"]
    cell: int
    factor: Share
    """The share that it still delivers, from 0 to 1."""


class CellReturns(_Timed):
    """A cell that failed or was degraded recovers."""

    event: Literal["cell_returns"]
    cell: int


class CrowdArrives(_Timed):
    """New UEs walk about near a cell."""

    event: Literal["crowd_arrives"]
    cell: int
    count: int = Field(ge=1, le=MAX_UES)
    """How many UEs."""
    radius_m: float = Field(_CROWD_RADIUS_M, gt=0)
    """How far from the cell they go."""


class CrowdLeaves(_Timed):
    """The latest crowd goes."""

    event: Literal["crowd_leaves"]


class TrafficSurges(_Timed):
    """Sessions ask for a multiple of their usual demand."""

    event: Literal["traffic_surges"]
    factor: float = Field(ge=0, le=1000)
    """The multiple. 1 ends the surge."""
    slice: int | None = None
    """Only the slice with this id. By default all."""


class LinkSlows(_Timed):
    """A node's transport links take longer."""

    event: Literal["link_slows"]
    cell: int
    extra_ms: Milliseconds
    """What is added to the latency. 0 ends it."""
    to: int | None = None
    """Only the link to the node of the cell with this id. By default all."""


class E2Degrades(_Timed):
    """Reports, controls and outcomes are late, and some reports are lost. All zero ends it."""

    event: Literal["e2_degrades"]
    delay_ms: float = Field(0, ge=0, le=MAX_E2_DELAY_MS)
    """In each direction."""
    jitter_ms: float = Field(0, ge=0, le=MAX_E2_DELAY_MS)
    """How far the delay varies either way."""
    loss: Share = 0
    """The share of steps whose reports are lost, from 0 to 1."""


class NodeDisconnects(_Timed):
    """The RIC no longer sees or reaches a cell's node, which goes on serving its UEs."""

    event: Literal["node_disconnects"]
    cell: int


class NodeReconnects(_Timed):
    """A node that was disconnected comes back to the RIC."""

    event: Literal["node_reconnects"]
    cell: int


class RicRestarts(_Timed):
    """The broker loses its memory, and everyone connects again."""

    event: Literal["ric_restarts"]
    down_ms: Milliseconds = 0
    """How long it stays away."""


class XAppCrashes(_Timed):
    """An xApp dies, and is started again."""

    event: Literal["xapp_crashes"]
    xapp: str
    down_ms: Milliseconds = 0
    """How long it stays away."""


class XAppStalls(_Timed):
    """An xApp falls behind, and loses reports."""

    event: Literal["xapp_stalls"]
    xapp: str
    for_ms: Milliseconds
    """How long it stands still."""


NetworkEvent = CellFails | CellDegrades | CellReturns | CrowdArrives | CrowdLeaves | TrafficSurges | LinkSlows
E2Fault = E2Degrades | NodeDisconnects | NodeReconnects
RicFault = RicRestarts | XAppCrashes | XAppStalls
Event = NetworkEvent | E2Fault | RicFault

KINDS: dict[str, type[Event]] = {get_args(kind.model_fields["event"].annotation)[0]: kind for kind in get_args(Event)}


def event_schemas() -> dict[str, dict[str, Any]]:
    """For each kind, the JSON Schema of its own keys: those that say when it happens are left out."""
    schemas = {name: kind.model_json_schema() for name, kind in KINDS.items()}
    for schema in schemas.values():
        for key in ("event", *_Timed.model_fields):
            del schema["properties"][key]
        schema["required"].remove("event")
    return schemas


def _of_a_known_kind(written: Any) -> Any:
    """Its keys, with the kind in lower case. A mistake in them is told by what that kind takes."""
    if isinstance(written, _Timed):
        return written
    if not isinstance(written, dict):
        raise ValueError("an event has keys, such as {at_s: 1, event: cell_fails, cell: 108}")
    keys = {key: value for key, value in lower_keys(written).items() if value is not None}
    if "event" not in keys:
        raise ValueError(f"the key 'event' is missing. It is one of {listing(KINDS)}")
    name = str(keys["event"]).lower()
    if name not in KINDS:
        raise ValueError(unknown("event", name, KINDS))
    for key, value in keys.items():
        if isinstance(value, bool):
            raise ValueError(f"{str(value).lower()} is no value for {key}")
    fields = KINDS[name].model_fields
    if keys.get("radius_m") == _CROWD_RADIUS_M:  # Recordings and experiments have stored it for every kind.
        del keys["radius_m"]
    missing = [key for key, field in fields.items() if field.is_required() and key not in keys]
    if missing and keys.keys() <= fields.keys():  # A misspelt key is told as such.
        own = {key: field.is_required() for key, field in fields.items() if key not in (*_Timed.model_fields, "event")}
        takes = listing(key if is_required else f"optionally {key}" for key, is_required in own.items())
        raise ValueError(f"{name} takes {takes}")
    return keys | {"event": name}


WrittenEvent = Annotated[Event, Field(discriminator="event"), BeforeValidator(_of_a_known_kind)]


_EVENT: TypeAdapter[Event] = TypeAdapter(WrittenEvent, config=ConfigDict(defer_build=True))


def parse_event(text: str) -> Event:
    """From a JSON object. It is one that happens once."""
    try:
        event = _EVENT.validate_json(text)
    except ValidationError as error:
        raise InputError(explain(error, Event, "key")) from None
    if event.every_s is not None:
        raise InputError("this event happens once, and takes no every_s: to repeat one, use the scenario's events")
    return event


def title(event: Event) -> str:
    """How an error names it."""
    return f"the event {event.event} at {event.at_s:g} s" if event.at_s else f"the event {event.event}"


def check_xapps(events: Iterable[Event], running: Collection[str]) -> None:
    """The network does not know the xApps, so whoever runs them must ask this."""
    for event in events:
        if isinstance(event, XAppCrashes | XAppStalls) and event.xapp not in running:
            raise InputError(f"{title(event)}: {unknown('xApp', event.xapp, running)}")
