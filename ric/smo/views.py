"""What the API says."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, JsonValue, model_validator

from e2proto import tables
from e2proto.kpis import Kpis
from e2proto.v1.table_pb2 import Table

State = Literal[
    "pending",
    "starting",
    "running",
    "refused",
    "upgrading",
    "backing-off",
    "crash-loop",
    "stopping",
    "stopped",
    "attached",
]
Tables = dict[str, dict[str, list[Any]]]  # By table and column. A value is a number, a flag, null or a list of them.

MOST_VALUES = 2_000_000  # In one answer from history: rows times columns.
_OF_REPORTS = {"time_s": "time_ms", "period_s": "period_ms"}
HISTORY_TIMES = {
    "kpis": {"time_s": "to_ms", "from_s": "from_ms"},
    "ues": _OF_REPORTS,
    "cells": _OF_REPORTS,
    "slices": _OF_REPORTS,
    "controls": {"time_s": "sent_ms", "ended_s": "ended_ms"},
    "events": {"time_s": "time_ms"},
}
"""By table: each time that the API gives, with its column in a recording."""
HISTORY_TABLES = tuple(HISTORY_TIMES)

_Id = Annotated[int, Field(ge=-(2**63), lt=2**63)]
_Time = Annotated[float, Field(ge=-1e12, le=1e12)]


class ApiModel(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)


class Problem(ApiModel):
    """RFC 7807."""

    title: str
    status: int
    detail: str


class Controls(ApiModel):
    """Rows of controls since the broker started: sent = applied + acknowledged + pending + the sum of failed."""

    sent: int
    applied: int
    acknowledged: int = 0
    """By real nodes, which do not say whether anything changed."""
    pending: int
    failed: dict[str, int]


class XAppView(ApiModel):
    name: str
    state: State
    """`running` once it has connected and started; `refused` if each network then refused a subscription of its.

    A `pending` one has no process yet. An `attached` one was not started by the SMO.
    """
    pending_reason: str = ""
    """What its newest version waits for before it can start, such as its image."""
    proven: bool = False
    """Whether it has answered its reports with its present settings."""
    busy: bool = False
    """Whether its newest version is loading, or slow over a tick. The SMO's limits bring that to an end."""
    shadow: bool = False
    entry: str | None = None
    image: str | None = None
    version: str | None = None
    revision: str | None = None
    """New with each deployment."""
    priority: int = 0
    config: dict[str, JsonValue] = {}
    config_schema: dict[str, JsonValue] | None = None
    changed_live: list[str] = []
    """The settings that a new version keeps, unless its deployment names them."""
    restarts: int = 0
    reports: int
    dropped: int
    """Reports and messages that it lost by being slow."""
    gaps: int
    """How often a network stopped sending one of its reports."""
    report_age_s: float | None
    handler_mean_ms: float | None
    controls: Controls
    last_error: str
    upgrade_error: str = ""
    """Why its last new version was turned down. The first line names that version, and the last gives the cause."""
    config_error: str = ""
    """Which change of its settings was rolled back, and why."""
    refusal: str = ""
    """Why a network refused one of its subscriptions."""

    @property
    def fields(self) -> dict[str, Any]:
        """The JSON Schema of each of its settings, as far as that is known."""
        fields = (self.config_schema or {}).get("properties")
        return fields if isinstance(fields, dict) else {}

    @property
    def settings(self) -> dict[str, JsonValue]:
        """All that it runs with, the defaults too."""
        defaults = {key: field.get("default") for key, field in self.fields.items()}
        return defaults | self.config | {"priority": self.priority}


class RolloutView(ApiModel):
    revision: str
    names: list[str]
    """The xApp's, or its shards'."""
    predecessors: list[str]
    """Those that act until the new version has passed its trial. With none, it has no trial."""
    kept: dict[str, dict[str, JsonValue]]
    """For each name, the settings that were changed live and still hold."""
    dropped: dict[str, dict[str, JsonValue]]
    """Those that do not: they were reset or named, the new version lacks them, or the old shards differed."""


class PolicyView(ApiModel):
    type: str
    id: str
    body: dict[str, JsonValue]
    enforced: bool
    reason: str
    """A1's, if it is not enforced."""
    hint: str
    """What is behind OTHER_REASON, as far as the SMO can tell."""


class About(ApiModel):
    lab: bool
    """Whether this SMO has an emulator, and so serves `/api/lab`."""
    bundled: dict[str, str]
    """The `entry` of each xApp that comes with riclab, by name."""
    python: str
    """The version that runs xApps which bring no image of their own, such as `3.11`."""


class MeasurementView(ApiModel):
    unit: str
    description: str
    column: str
    """Its name in history and in an xApp's report, where it may have another unit."""


class ControlView(ApiModel):
    description: str
    identifies: list[str]
    """Which of `ue`, `cell` and `slice` its columns hold ids of."""


class NetworkView(ApiModel):
    name: str
    time_s: float
    lab: bool
    """Whether the SMO has its emulator's Lab."""
    cells: list[int]
    measurements: dict[str, dict[str, MeasurementView]]
    """By table and name."""
    controls: dict[str, ControlView]


class ReportView(ApiModel):
    time_s: float
    tables: Tables


class LabView(ApiModel):
    network: str
    time_s: float
    speed: float
    """Simulated seconds for each wall second, as last set. 0 is paused."""
    held_speed: float | None
    """The same as the network has really held it over the last two seconds. Null just after a change."""
    ues: int
    cells: int
    kpis: Kpis
    """True figures of the last whole simulated second."""


class TruthView(LabView):
    tables: Tables
    """`ues` and `cells`, with the columns that lab.proto gives."""


class WorldView(ApiModel):
    width_m: float
    height_m: float
    tables: Tables
    """`corners`, `coverage` and `links`, with the columns that lab.proto gives."""


class AuditQuery(ApiModel):
    xapp: str | None = None
    network: str | None = None
    control: str | None = None
    ue: int | None = Field(None, ge=-1, lt=2**63)
    cell: int | None = Field(None, ge=-1, lt=2**63)
    """Like `ue`, it matches any column that is declared to hold such ids."""
    limit: int = Field(100, ge=1, le=10_000)


class AuditEntry(ApiModel):
    """One row of a control."""

    network: str
    sent_s: float
    ended_s: float
    xapp: str
    revision: str | None
    control: str
    values: dict[str, int | float | None]
    reason: str
    outcome: str
    detail: str


class HistoryQuery(ApiModel):
    """A row must pass each filter. A filter that is repeated takes any of its values."""

    model_config = ConfigDict(extra="forbid")

    from_s: _Time | None = None
    to_s: _Time | None = None
    """Both are inclusive."""
    id: list[_Id] = []
    """For controls: any UE or cell that they name."""
    ue: list[_Id] = []
    cell: list[_Id] = []
    """For UEs their serving cell. For controls any that they name, or that a handover left."""
    slice: list[_Id] = []
    xapp: list[str] = []
    control: list[str] = []
    outcome: list[str] = []
    event: list[str] = []
    columns: str | None = None
    """With commas between them. `time_s`, `number` and any `id` always come."""
    points: int | None = Field(None, ge=2, le=MOST_VALUES)
    """At most so many rows for each id, which keep each column's highest and lowest values."""
    after: int = Field(0, ge=0, lt=2**63)
    """Only rows with a higher `number`."""
    limit: int | None = Field(None, ge=1, le=MOST_VALUES)
    """Only so many, with the lowest numbers."""
    last: int | None = Field(None, ge=1, le=MOST_VALUES)
    """Only so many, with the highest numbers."""
    run: int | None = None
    """By default the current one."""
    format: Literal["json", "parquet"] = "json"

    @model_validator(mode="after")
    def _agree(self) -> Self:
        if self.from_s is not None and self.to_s is not None and self.from_s > self.to_s:
            raise ValueError(f"from_s is {self.from_s:g}, which is after to_s, {self.to_s:g}")
        if self.limit and self.last:
            raise ValueError("give `limit` or `last`, and not both")
        return self


class SpanView(ApiModel):
    from_s: float
    to_s: float


class RunView(ApiModel):
    """A network from one start to the next."""

    network: str
    run: int
    current: bool
    connected: bool
    started_at: float
    """When the SMO first saw it, in Unix seconds."""
    from_s: float
    to_s: float
    """The network's times of its oldest row, and when it was last seen."""
    bytes: int
    tables: dict[str, SpanView]
    """What is still kept of each that has rows."""
    error: str
    """Why history cannot be saved, while that is so."""


class AnsweredView(ApiModel):
    exact: bool
    """Whether these are the very rows that the xApp was handed, or those of the nearest stored report."""
    time_s: float | None
    note: str
    tables: dict[str, list[dict[str, JsonValue]]]


def as_lists(encoded: Mapping[str, Table]) -> Tables:
    return {
        name: {key: _as_list(values) for key, values in tables.decode(table).items()} for name, table in encoded.items()
    }


def _as_list(values: tables.Array) -> list[Any]:
    if values.dtype.kind == "f":
        # JSON has no NaN, and a masked value becomes None.
        values = np.ma.masked_invalid(values.astype(float)).round(6)
    return list(values.tolist())
