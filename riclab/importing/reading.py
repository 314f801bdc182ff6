"""Reads a log's files into rows of UEs and of cells, and counts what it leaves out."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from e2proto import NO_CELL
from e2proto.errors import InputError, listing
from e2sim.agent.face import MeasurementType
from e2sim.inputs.sheets import Sheet, plain_name, stream_text
from riclab.importing.column_map import (
    NEIGHBOUR_MEASUREMENTS,
    ColumnMap,
    ColumnSource,
    FileKind,
    entity_of,
    measurement_type,
)
from riclab.importing.ids import IdNumbers
from riclab.importing.neighbours import slot_name
from riclab.importing.times import times_us

TIME = "time in us"  # No measurement has a space in its name.
FILE = "file number"


class Log:
    """A value that a row gives as unknown is NaN, or NO_CELL. Null is for a column that its file does not have."""

    def __init__(self, column_map: ColumnMap) -> None:
        self.map = column_map
        self.ids = IdNumbers()
        self.frames: defaultdict[str, list[pl.DataFrame]] = defaultdict(list)
        self.measurements: defaultdict[str, dict[str, MeasurementType]] = defaultdict(dict)
        self.rows = 0
        self.main_tables: list[str] = []
        """For each file, the table that its rows are about. In the other they repeat themselves."""
        self._unplaced_rows = 0
        self._unknown_values: Counter[str] = Counter()
        self._unused: dict[str, None] = {}  # Headings, in their order.
        self._absent: dict[str, None] = {}
        self._files_by_remark: defaultdict[str, list[Path]] = defaultdict(list)

    def read(self, path: Path) -> None:
        pieces = stream_text(path)
        layouts = [[self.map.time.column, *kind.required()] for kind in self.map.files]
        sheet = Sheet(path, next(pieces, ""), layouts, self._aliases(), more=pieces)
        kind = self.map.files[layouts.index(list(sheet.layout))]
        self.main_tables.append(next(iter(kind.tables)))
        rows_before = self.rows
        for rows in self._blocks(sheet, kind):
            if len(rows):
                self._add(path, kind, rows)
        if sheet.is_cut:
            self._remark("The last line is cut short, and was left out", path)
        if self.rows == rows_before:
            self._remark("There are no rows", path)
        elif sheet.may_be_cut:
            self._remark("The last line has no line break, so its last value may be cut short", path)

    def notes(self) -> Iterator[str]:
        for remark, paths in self._files_by_remark.items():
            yield f"{remark}, in {counted(len(paths), 'file')}: {listing(paths, 3)}."
        if self._unplaced_rows:
            yield f"Left out {counted(self._unplaced_rows, 'row')} with no time or no id."
        if self._unused:
            yield f"Left out {counted(len(self._unused), 'column')}: {listing(self._unused, 100)}."
        if self._absent:
            yield f"The format also has these columns, which a file lacks: {listing(self._absent)}."
        if unknown := [f"{count:,} of {name}" for name, count in self._unknown_values.items() if count]:
            yield f"Values that are unknown: {listing(unknown)}."

    def _aliases(self) -> dict[str, str]:
        """So a column goes by the map's first name for it, however a file spells it."""
        columns: list[tuple[str, ...]] = [(self.map.time.column,)]
        for kind in self.map.files:
            columns += [(name,) for name in kind.needs]
            for sources in kind.tables.values():
                columns += [names for source in sources.values() for names in source.headings()]
        aliases = {plain_name(name): names[0] for names in columns for name in names}
        for names in columns:
            if aliases[plain_name(names[0])] != names[0]:
                raise InputError(f"the map calls one column both '{names[0]}' and '{aliases[plain_name(names[0])]}'")
        return aliases

    def _blocks(self, sheet: Sheet, kind: FileKind) -> Iterator[pl.DataFrame]:
        time = self.map.time
        numbers = [] if time.unit == "date" else [time.column]
        texts = [time.column] if time.unit == "date" else []
        for table, sources in kind.tables.items():
            for name, source in sources.items():
                present = [names[0] for names in source.headings() if names[0] in sheet.names]
                (texts if entity_of(table, name) else numbers).extend(present)
                if source.column and not present:
                    self._absent[source.column[0]] = None
        if both := set(numbers) & set(texts):
            raise InputError(f"the map takes the column {listing(sorted(both))} both as an id and as a number")
        unused = (heading for name, heading in sheet.headings.items() if name and name not in (*numbers, *texts))
        self._unused |= dict.fromkeys(unused)
        return sheet.blocks(
            list(dict.fromkeys(numbers)),
            list(dict.fromkeys(texts)),
            blanks=self._missing_words(),
            unrounded=list(dict.fromkeys([time.column, *texts])),
            drop_cut_line=True,
        )

    def _missing_words(self) -> list[str]:
        return [word.lower() for word in self.map.missing if isinstance(word, str)]

    def _add(self, path: Path, kind: FileKind, rows: pl.DataFrame) -> None:
        self.rows += len(rows)
        times = times_us(path, rows, self.map.time).alias(TIME)
        is_placed = times.is_not_null()
        for table, sources in kind.tables.items():
            columns = [column for name in sources for column in self._columns(path, table, name, sources[name], rows)]
            frame = pl.DataFrame([times, *columns]).with_columns(pl.lit(len(self.main_tables) - 1).alias(FILE))
            has_id = frame["id"] != NO_CELL
            if table == self.main_tables[-1]:  # It is the first.
                is_placed &= has_id
                self._unplaced_rows += len(frame) - int(is_placed.sum())
            placed = frame.filter(is_placed & has_id)
            if len(placed):
                self.frames[table].append(placed)

    def _columns(
        self, path: Path, table: str, name: str, source: ColumnSource, rows: pl.DataFrame
    ) -> Iterator[pl.Series]:
        """One measurement: no column if the file lacks it, and one for each neighbour if it is theirs."""
        entity = entity_of(table, name)
        found: dict[int, pl.Series] = {}
        for slot, (heading, *_) in enumerate(source.headings()):
            if heading in rows.columns and entity:
                missing = [*self.map.missing, *self._missing_words(), *source.missing]
                found[slot] = self.ids.numbers(entity, rows[heading], missing).fill_null(NO_CELL)
            elif heading in rows.columns:
                found[slot] = self._values(path, rows[heading], source, measurement_type(table, name, source).dtype)
        if entity and not source.column:
            found[0] = pl.repeat(self._id_of_file(path, entity, source), len(rows), dtype=pl.Int64, eager=True)
        if found and name != "id":
            self.measurements[table][name] = measurement_type(table, name, source)
        for slot, values in found.items():
            yield values.alias(slot_name(name, slot) if table == "ues" and name in NEIGHBOUR_MEASUREMENTS else name)

    def _values(self, path: Path, column: pl.Series, source: ColumnSource, dtype: type) -> pl.Series:
        values = column.to_numpy()
        marks = [mark for mark in (*self.map.missing, *source.missing) if not isinstance(mark, str)]
        is_unknown = np.isnan(values) | np.isin(values, marks)
        if source.range:
            is_unknown |= (values < min(source.range)) | (values > max(source.range))
        if len(source.headings()) == 1:  # Most UEs hear fewer neighbours than there are columns.
            self._unknown_values[column.name] += int(is_unknown.sum())
        filler = {"f": np.nan, "b": False, "i": NO_CELL}[np.dtype(dtype).kind]
        with np.errstate(over="raise", invalid="raise"):
            try:
                return pl.Series(np.where(is_unknown, filler, values * source.scale).astype(dtype))
            except FloatingPointError:
                raise InputError(
                    f"{path}: {column.name} has a value that is too large. If it stands for none, "
                    "list it under 'missing' in a column map."
                ) from None

    def _id_of_file(self, path: Path, entity: str, source: ColumnSource) -> int:
        if not source.path:
            self.ids.name(entity, len(self.main_tables), str(path))
            return len(self.main_tables)
        found = re.findall(source.path, path.absolute().as_posix())
        number = self.ids.number(entity, found[-1]) if found else None
        if number is not None:
            return number
        if source.default is None:
            raise InputError(f"{path}: its path should give the {entity}'s id, by the pattern {source.path}")
        self._remark(f"The path does not name the {entity}, so it is taken as {source.default}", path)
        return source.default

    def _remark(self, remark: str, path: Path) -> None:
        if self._files_by_remark[remark][-1:] != [path]:
            self._files_by_remark[remark].append(path)


def counted(count: int, thing: str) -> str:
    return f"{count:,} {thing}" if count == 1 else f"{count:,} {thing}s"
