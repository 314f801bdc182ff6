"""What the API says."""

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, JsonValue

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


class ApiModel(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)


class Problem(ApiModel):
    """RFC 7807."""

    title: str
    status: int
    detail: str


class Controls(ApiModel):
    """Rows of controls since the broker started: sent = applied + pending + the sum of failed."""

    sent: int
    applied: int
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
    """Why its last new version was turned down."""
    config_error: str = ""
    """Which change of its settings was rolled back, and why."""
    refusal: str = ""
    """Why a network refused one of its subscriptions."""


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


class ControlView(ApiModel):
    description: str
    identifies: list[str]
    """Which of `ue`, `cell` and `slice` its columns hold ids of."""


class NetworkView(ApiModel):
    name: str
    time_s: float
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


def as_lists(encoded: Mapping[str, Table]) -> Tables:
    return {
        name: {key: _as_list(values) for key, values in tables.decode(table).items()} for name, table in encoded.items()
    }


def _as_list(values: tables.Array) -> list[Any]:
    if values.dtype.kind == "f":
        # JSON has no NaN, and a masked value becomes None.
        values = np.ma.masked_invalid(values.astype(float)).round(6)
    return list(values.tolist())
