"""What all reports share: named, read-only columns that are decoded when first used."""

from collections import namedtuple
from collections.abc import Callable, Iterator
from functools import cache
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Self, TypeVar, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from e2proto import NO_CELL, tables
from e2proto.arrays import Flags, Ids, Indexes
from e2proto.errors import listing, unknown
from e2proto.tables import Array
from e2proto.v1 import table_pb2

if TYPE_CHECKING:
    import polars as pl

_Value = TypeVar("_Value", bound=np.generic)


class MissingColumnError(KeyError, AttributeError):
    """The report has no such column."""

    def __str__(self) -> str:
        return str(self.args[0])


class Column(Generic[_Value]):
    """A typed attribute for a measurement. If it has a standard name, `per_unit` of its units make one of ours."""

    dtype: type[_Value]

    def __init__(self, standard_name: str = "", per_unit: float = 1) -> None:
        self.measurement = standard_name
        self.per_unit = per_unit

    def __set_name__(self, owner: type["Table"], name: str) -> None:
        self._name = name
        self.measurement = self.measurement or name
        owner.typed = owner.typed | {name: self}

    def __get__(self, report: "Table", owner: object = None) -> NDArray[_Value]:
        if report is None:
            return self
        values = report._get(self._name)
        vars(report)[self._name] = values  # From now on Python finds it there, and does not call this.
        return values


class IdColumn(Column[np.int64]):
    dtype = np.int64


class FlagColumn(Column[np.bool_]):
    dtype = np.bool_


class ValueColumn(Column[np.float32]):
    dtype = np.float32


class PreciseColumn(Column[np.float64]):
    dtype = np.float64


class Table:
    typed: ClassVar[dict[str, Column[Any]]] = {}

    id = IdColumn()

    def __init__(self, time_ms: float, names: tuple[str, ...], load: Callable[[str], Array]) -> None:
        self.time_ms = time_ms
        self._names = names
        self._load = load
        self._loaded: dict[str, Array] = {}
        self._whole: Table | None = None  # The report that this one is a part of.

    @classmethod
    def decode(cls, table: table_pb2.Table, time_us: int) -> Self:
        columns = {column.name: column for column in table.columns}
        rows = table.rows
        return cls(time_us / 1000, tuple(columns), lambda name: tables.decode_column(columns[name], rows))

    @classmethod
    def measurement(cls, name: str) -> str:
        """What the network calls a column."""
        return cls.typed[name].measurement if name in cls.typed else name

    @property
    def columns(self) -> list[str]:
        """The columns that this report has, by their attributes' names."""
        attributes = {column.measurement: name for name, column in self.typed.items()}
        return [attributes.get(name, name) for name in self._names]

    def __len__(self) -> int:
        return len(self.id)

    @overload
    def __getitem__(self, key: str) -> Array: ...  # type: ignore[overload-overlap]
    @overload
    def __getitem__(self, key: ArrayLike | slice) -> Self: ...
    def __getitem__(self, key: ArrayLike | slice) -> Array | Self:
        """A column by its attribute's or its standard name, or the rows that a mask, a slice or row numbers pick."""
        if isinstance(key, str):
            return self._get(key)
        if np.isscalar(key):
            raise TypeError("a report takes a mask or a column's name: use .at(ids) for ids, and .rows() to loop")
        rows = np.arange(len(self))[key]  # type: ignore[index]
        return self._derive(lambda name: self._get(name)[rows])

    if not TYPE_CHECKING:  # Type checkers must go on finding misspelt columns themselves.

        def __getattr__(self, name):
            if name.startswith("_"):
                raise AttributeError(name)
            return self[name]

    def at(self, ids: ArrayLike) -> Self:
        """Looks rows up by id. Each column has the shape of `ids`, with NaN for NO_CELL and for rows left out here."""
        ids = np.array(ids)
        rows, found = find(self.id, ids)
        missing = found.size - np.count_nonzero(found)
        if not missing:
            return self._derive(lambda name: self._get(name)[rows])
        if missing > np.count_nonzero(ids == NO_CELL):
            self._check_known(ids[~found & (ids != NO_CELL)])
        padded_rows = np.where(found, rows, -1)

        def load(name: str) -> Array:
            values = self._get(name)
            padded = np.empty((len(values) + 1, *values.shape[1:]), values.dtype)
            padded[:-1] = values
            padded[-1] = unknown_value(values.dtype)
            return np.asarray(padded.take(padded_rows, axis=0))

        return self._derive(load)

    def rows(self) -> Iterator[Any]:
        """Each row as a named tuple of plain Python values."""
        row_type = _row_type(tuple(self.columns))
        columns = [self[name].tolist() for name in self.columns]
        return map(row_type._make, zip(*columns, strict=True))

    def to_polars(self) -> "pl.DataFrame":
        import polars as pl

        return pl.DataFrame({name: self[name] for name in self.columns})

    def __bool__(self) -> bool:
        return self.id.size > 0

    def __repr__(self) -> str:
        return f"<{type(self).__name__} at {self.time_ms:g} ms: {self.id.size} rows of {', '.join(self.columns)}>"

    def _check_known(self, ids: Ids) -> None:
        known = (self if self._whole is None else self._whole).id
        if not find(known, ids)[1].all():
            raise KeyError(f"no row has the id {listing(np.setdiff1d(ids, known), 5)}. Known: {listing(known, 20)}")

    def _get(self, name: str) -> Array:
        values = self._loaded.get(name)
        if values is None:
            values = np.asarray(self._load(name) if name in self._names else self._converted(name))
            values.setflags(write=False)
            self._loaded[name] = values
        return values

    def _converted(self, name: str) -> Array:
        if name not in self.typed:
            raise MissingColumnError(unknown("column", name, dict.fromkeys([*self.columns, *self._names])))
        typed = self.typed[name]
        if typed.measurement not in self._names:
            raise MissingColumnError(
                f"this report has no '{name}': add it to the handler's measurements, if the network offers it. "
                f"The report has: {listing(self.columns)}"
            )
        values = self._get(typed.measurement)
        return values if typed.per_unit == 1 and values.dtype.kind == "f" else values / typed.per_unit

    def _derive(self, load: Callable[[str], Array]) -> Self:
        part = type(self)(self.time_ms, self._names, load)
        part._whole = self if self._whole is None else self._whole
        return part


def unknown_value(dtype: np.dtype[Any]) -> float:
    """What stands for a value that is not known. A flag has nothing of the kind, and is false."""
    match dtype.kind:
        case "f":
            return np.nan
        case "b":
            return False
    return NO_CELL


def find(known: Ids, ids: Ids) -> tuple[Indexes, Flags]:
    """Where each id stands in `known`, which may be in any order, and whether it is there at all."""
    if not len(known):
        return np.zeros(ids.shape, int), np.zeros(ids.shape, bool)
    order = known.argsort(kind="stable")
    rows = order.take(known[order].searchsorted(ids), mode="clip")
    return rows, np.asarray(known[rows] == ids)


@cache
def _row_type(names: tuple[str, ...]) -> Any:
    class Row(namedtuple("Row", names, rename=True)):  # type: ignore[misc]
        def __getitem__(self, key: Any) -> Any:
            return super().__getitem__(names.index(key) if isinstance(key, str) else key)

    return Row
