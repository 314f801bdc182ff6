"""A column map: which columns of a log hold which measurements. docs/import.md explains its keys."""

import re
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, ValidationError, field_validator, model_validator

from e2proto.errors import InputError, check_format, explain, unknown
from e2proto.files import read_text
from e2sim.agent.face import MeasurementType, Window
from e2sim.agent.measurements import MEASUREMENTS
from e2sim.inputs.yaml_text import parse_yaml
from e2sim.scenario.section import Item, lower_keys
from ric.sdk.reports import REPORTS

FORMAT_VERSION = 1
BUNDLED = {path.stem: path for path in sorted(Path(__file__).parent.glob("formats/*.yaml"))}
NEIGHBOUR_MEASUREMENTS = ("neighbour_cell", "neighbour_rsrp_dbm", "neighbour_sinr_db", "neighbour_rsrq_db")
_MOST_NEIGHBOURS = 32  # That a log may have columns for. The strongest are kept.
_NUMBER = "{n}"
_OTHER_VECTORS = ("cqi_counts", "latency_ms")
_WINDOWS = {"instant": Window.INSTANT, "mean": Window.PERIOD, "sum": Window.SUM}


def _as_tuple(value: Any) -> Any:
    return tuple(value) if isinstance(value, list | tuple) else (value,)


class ColumnSource(Item):
    """Where one measurement, or an id, comes from."""

    column: tuple[str, ...] = ()
    """Its heading, and any others that it goes by."""
    path: str | None = None
    """For an id: a regular expression, whose group is looked for in the file's path."""
    default: int | None = Field(None, ge=0, lt=2**36)
    """The id where the path has none."""
    one_per_file: bool = False
    required: bool = False
    scale: float = 1
    missing: tuple[float, ...] = ()
    range: tuple[float, float] | None = None
    unit: str = ""
    window: Literal["instant", "mean", "sum"] | None = None

    @model_validator(mode="before")
    @classmethod
    def _only_a_heading(cls, data: Any) -> Any:
        return data if isinstance(data, dict) else {"column": data}

    @field_validator("column", "missing", mode="before")
    @classmethod
    def _one_or_more(cls, value: Any) -> Any:
        return _as_tuple(value)

    @model_validator(mode="after")
    def _has_one_origin(self) -> Self:
        if [bool(self.column), bool(self.path), self.one_per_file].count(True) != 1:
            raise ValueError("give one of column, path and one_per_file")
        if self.path:
            try:
                groups = re.compile(self.path).groups
            except re.error as error:
                raise ValueError(f"path is no regular expression: {error}") from None
            if groups != 1:
                raise ValueError("path needs one group in brackets, around the id")
        return self

    def headings(self) -> list[tuple[str, ...]]:
        """The names of each column that it may take: one column, or one for each neighbour."""
        if not self.column:
            return []
        if _NUMBER not in self.column[0]:
            return [self.column]
        return [tuple(name.replace(_NUMBER, str(n)) for name in self.column) for n in range(_MOST_NEIGHBOURS + 1)]


class Time(Item):
    column: str
    unit: Literal["s", "ms", "us", "ns", "date"]
    epoch: bool = False
    """True if milliseconds count from 1970, so that seconds in their place can be told from them."""
    format: str | None = None
    """For dates that do not start with the year, such as %d/%m/%Y %H:%M:%S."""


class FileKind(Item):
    """What the rows of one kind of file say of UEs, of cells, or of both."""

    ues: dict[str, ColumnSource] = Field(default_factory=dict)
    cells: dict[str, ColumnSource] = Field(default_factory=dict)
    needs: tuple[str, ...] = ()
    """More headings that tell this kind from the others."""

    @property
    def tables(self) -> dict[str, dict[str, ColumnSource]]:
        return {name: sources for name, sources in (("ues", self.ues), ("cells", self.cells)) if sources}

    @model_validator(mode="after")
    def _can_be_reported(self) -> Self:
        if not self.tables:
            raise ValueError("it needs a section 'ues' or 'cells'")
        for table, sources in self.tables.items():
            if "id" not in sources or len(sources) < 2:
                raise ValueError(f"{table} needs an 'id', and at least one measurement")
            for name, source in sources.items():
                if fault := _fault(table, name, source):
                    raise ValueError(f"{table}.{name} {fault}")
        return self

    def required(self) -> list[str]:
        """The headings that every such file has."""
        sources = [(name, source) for table in self.tables.values() for name, source in table.items()]
        needed = [source.column[0] for name, source in sources if source.column and (name == "id" or source.required)]
        return list(dict.fromkeys([*needed, *self.needs]))


class ColumnMap(Item):
    version: Literal[1]
    description: str = ""
    time: Time
    step_ms: int = Field(20, ge=1, le=1000)
    max_age_ms: float = Field(1000, gt=0, le=3_600_000)
    missing: tuple[float | str, ...] = ()
    files: tuple[FileKind, ...] = Field(min_length=1)

    @field_validator("missing", mode="before")
    @classmethod
    def _one_or_more(cls, value: Any) -> Any:
        return _as_tuple(value)

    @model_validator(mode="after")
    def _no_sample_is_skipped(self) -> Self:
        if self.max_age_ms < self.step_ms:
            raise ValueError(f"max_age_ms is {self.max_age_ms:g}, but should be at least the step, {self.step_ms} ms")
        return self


class _MapOfOneKind(ColumnMap, FileKind):
    """As a map with one kind of file is written, so that a message names a key by its place there."""

    files: tuple[FileKind, ...] = ()


def load_map(name: str | Path) -> ColumnMap:
    """A bundled map by name, or a user's by path."""
    path = BUNDLED.get(str(name).lower(), Path(name).expanduser())
    if not path.suffix and not path.is_file():
        raise InputError(f"{unknown('format', str(name), BUNDLED)} Your own is a YAML file that maps the columns.")
    tree = parse_yaml(read_text(path, 1), path, as_text=["description"])
    if not isinstance(tree, dict):
        raise InputError(f"{path} is not a column map: it should hold keys, starting with 'version: 1'")
    tree = lower_keys(tree)
    if "version" not in tree:
        raise InputError(f"{path} has no format version: add the line 'version: {FORMAT_VERSION}'")
    check_format(path, tree["version"], FORMAT_VERSION)
    model = ColumnMap if "files" in tree else _MapOfOneKind
    try:
        loaded = model.model_validate(tree | {"version": FORMAT_VERSION})
    except ValidationError as error:
        raise InputError(f"{path}: {explain(error, model, 'key')}") from None
    return loaded.model_copy(update={"files": (loaded,)}) if isinstance(loaded, FileKind) else loaded


def entity_of(table: str, name: str) -> str | None:
    """What a column holds the ids of: "ue", "cell" or nothing."""
    if name == "id":
        return table.removesuffix("s")
    return "cell" if table == "ues" and name in ("serving_cell", "neighbour_cell") else None


def measurement_type(table: str, name: str, source: ColumnSource) -> MeasurementType:
    """One of riclab's own measurements keeps its meaning. Any other is what the map says."""
    description = f"The log's {source.column[0]}." if source.column else "From the file's path."
    if name not in REPORTS[table].typed:
        return MeasurementType(source.unit, _WINDOWS[source.window or "instant"], description, float)
    standard = MEASUREMENTS[table][REPORTS[table].measurement(name)]
    window = Window.INSTANT if standard.window is Window.FILTERED else standard.window  # A log's filter is unknown.
    return MeasurementType(standard.unit, window, description, standard.dtype)


def _fault(table: str, name: str, source: ColumnSource) -> str | None:
    report = REPORTS[table]
    attributes = {column.measurement: attribute for attribute, column in report.typed.items()}
    if attributes.get(name, name) != name:
        return f"is a name on E2: write {attributes[name]}, with a scale to that unit, or choose a name of your own"
    if name not in report.typed and (hasattr(report, name) or name in ("time_ms", "cells", "logged_ues")):
        return "is a name that reports use: choose another"
    if not re.fullmatch(r"[A-Za-z][\w.-]*", name):
        return "is no name for a measurement: use letters, digits and underscores"
    if name in _OTHER_VECTORS and table == "cells":
        return "is a vector, which cannot be imported: choose a name of your own"
    if name in report.typed and (source.unit or source.window):
        return "has its own unit and window: use scale to convert to that unit"
    if not source.column and not entity_of(table, name):
        return "needs a column: only an id can come from the file's path"
    if len(source.headings()) > 1 and (name not in NEIGHBOUR_MEASUREMENTS or source.required):
        return f"cannot have {_NUMBER}, which is for the neighbours' measurements, and is never required"
    return None
