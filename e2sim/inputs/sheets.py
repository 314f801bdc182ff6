"""Reads columns from a CSV file as people and spreadsheets really save it."""

import csv
import gzip
import io
import itertools
import re
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, DTypeLike, NDArray

from e2proto.errors import InputError, listing
from e2proto.files import read_text
from e2sim.scenario.limits import MAX_SHEET_MB

LINE = "line number"
_SEPARATORS = ",;\t|"
_TITLE_LINES = 50
_BLOCK_CHARACTERS = 2**21  # As text, cells take ten times the room that they do in the file.
_MOST_QUOTED_CHARACTERS = 2**23
_MOST_LINE_CHARACTERS = 10_000
_SPREADSHEET_ERROR = r"^#(?i:n/a|[\w/]+[!?])$"
_PERHAPS_THOUSANDS = r"^-?[1-9]\d{0,2}[.,]\d{3}$"
_ROUNDED = r"^\d([.,]\d{0,9})?[eE]\+[1-9]\d$"  # How a spreadsheet shows a number of twelve digits or more.
BLANKS = ["", "nan", "na", "n/a", "#n/a", "null", "none", "-"]


def read_sheet(
    path: Path,
    required: Sequence[str],
    also: Callable[[str], object] = lambda _: False,
    aliases: Mapping[str, str] = {},
) -> pl.DataFrame:
    """The required columns and those that `also` accepts, as floats, with each row's LINE. A blank is null."""
    sheet = Sheet(path, read_text(path, MAX_SHEET_MB), [required], aliases)
    return pl.concat(sheet.blocks([name for name in sheet.names if name in required or also(name)]), rechunk=False)


def stream_text(path: Path) -> Iterator[str]:
    """A user's text file of any size, gzipped or not, in pieces of whole lines."""
    try:
        with path.open("rb") as file:
            unpacked = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(b"\x1f\x8b") else file
            text = io.TextIOWrapper(unpacked, encoding="utf-8-sig")
            while piece := text.read(4 * _BLOCK_CHARACTERS):  # Room to spare, since the file is not held.
                rest = text.readline(_BLOCK_CHARACTERS)
                if len(rest) == _BLOCK_CHARACTERS:
                    raise InputError(f"{path} is no table: it has a line of over {_BLOCK_CHARACTERS:,} characters")
                yield piece + rest
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text: save it as UTF-8") from None
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path} is gzipped, but is cut short or damaged: {error}") from None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None


class GrowingColumn:
    """Gathers a column from blocks. It grows in place, where joining the blocks would take the room twice."""

    def __init__(self, dtype: DTypeLike) -> None:
        self._dtype = dtype
        self._data = bytearray()

    def extend(self, values: ArrayLike) -> None:
        self._data += np.asarray(values, self._dtype).tobytes()

    def take(self) -> NDArray[Any]:
        """The values, which it then holds no longer."""
        values = np.frombuffer(self._data, self._dtype)
        self._data = bytearray()
        return values


def plain_name(heading: str) -> str:
    """`rsrp_dbm` for ` RSRP (dBm)`."""
    return re.sub(r"[\W_]+", "_", heading.lower()).strip("_")


class _Header(NamedTuple):
    line: int
    end: int  # Where the rows start in the text.
    separator: str
    headings: list[str]
    names: list[str]


class Sheet:
    """A CSV file whose header has all the columns of one of `layouts`. The first that it has is `layout`.

    A file too large to hold gives only its start as `text`, and the rest as `more`, in pieces of whole lines.
    """

    def __init__(
        self,
        path: Path,
        text: str,
        layouts: Sequence[Sequence[str]],
        aliases: Mapping[str, str] = {},
        more: Iterable[str] = (),
    ) -> None:
        self._path = path
        self._text = text.replace("\r\n", "\n").replace("\r", "\n")
        self._more = more
        self.is_cut = False
        """True once `blocks` has dropped a last line."""
        self.may_be_cut = False
        """True once it has kept a last line that has every cell, but no line break."""
        self._header, self.layout = _find_header(path, self._text, layouts, aliases)
        self.names = self._header.names
        self.headings = dict(zip(self.names, self._header.headings, strict=True))  # As the file spells them.

    def blocks(
        self,
        numbers: Sequence[str],
        texts: Sequence[str] = (),
        *,
        blanks: Sequence[str] = (),
        unrounded: Sequence[str] = (),
        drop_cut_line: bool = False,
    ) -> Iterator[pl.DataFrame]:
        """Those columns, a few megabytes at a time, with each row's LINE. A blank is null.

        `blanks` are more words for no number. The columns in `unrounded` need all their digits, as ids and times do.
        It skips empty rows, comments and repeated headers. Read it to its end, since the last check comes there.
        """
        wanted = [*numbers, *texts]
        if repeated := {name for name in wanted if self.names.count(name) > 1}:
            where = f"{self._path}, line {self._header.line}"
            raise InputError(f"{where}: more than one column is called {listing(sorted(repeated))}")
        may_have_commas = self._header.separator != "," or '"' in self._text
        marked = []
        for first_line, text in self._texts():
            cells = self._cells(first_line, self._without_cut_line(text) if drop_cut_line else text, wanted)
            for name in unrounded:
                _check_unrounded(self._path, cells, name)
            if numbers and (may_have_commas or '"' in text):
                marked.append(cells.filter(pl.any_horizontal(map(_is_first_with_its_mark, numbers))))
            yield cells.select(
                LINE,
                *(_numbers(self._path, cells, name, blanks) for name in numbers),
                *(pl.col(name).replace("", None) for name in texts),
            )
        if marked:
            _check_decimal_commas(self._path, pl.concat(marked), numbers)

    def _texts(self) -> Iterator[tuple[int, str]]:
        """Whole rows, with the number of their first line. There is at least one block."""
        line = self._header.line + 1
        waiting = ""
        for piece in itertools.chain(_pieces(self._text, self._header.end), self._more):
            waiting += piece
            if waiting.count('"') % 2 == 0:  # A quoted cell may hold line breaks.
                yield line, waiting
                line += waiting.count("\n")
                waiting = ""
            elif len(waiting) > _MOST_QUOTED_CHARACTERS:
                break  # The mark is never closed, and reading this block will say where it stands.
        if waiting:
            yield line, waiting

    def _without_cut_line(self, text: str) -> str:
        """A logger that is stopped leaves a last line with no line break, and with cells missing."""
        whole, line_break, last = text.rpartition("\n")
        if not last.strip():
            return text
        cells = next(csv.reader([last[:_MOST_LINE_CHARACTERS]], delimiter=self._header.separator))
        named = len(list(itertools.dropwhile(lambda name: not name, reversed(self.names))))
        self.is_cut = len(cells) < named or last.count('"') % 2 == 1
        self.may_be_cut = not self.is_cut
        return whole + line_break if self.is_cut else text

    def _cells(self, first_line: int, text: str, wanted: Sequence[str]) -> pl.DataFrame:
        """The wanted columns of a block's rows, as text."""
        separator = self._header.separator
        # One column more than the header has, to catch rows that are too long. An empty first row sets that width.
        columns = [name if name in wanted else f"unused {i}" for i, name in enumerate([*self.names, ""])]
        body = separator * len(self.names) + "\n" + text
        try:
            cells = pl.read_csv(
                body.encode(),
                separator=separator,
                has_header=False,
                new_columns=columns,
                infer_schema=False,
                truncate_ragged_lines=True,
            )
        except pl.exceptions.PolarsError as error:
            for number, line in enumerate(text.split("\n"), start=first_line):
                if line.count('"') % 2:
                    raise InputError(
                        f"{self._path} is not valid CSV: line {number} has a quotation mark that it does not close. "
                        "Remove it, or put the cell in quotes and double the mark."
                    ) from None
            raise InputError(f"{self._path} is not valid CSV: {str(error).splitlines()[0][:200]}") from None
        first = pl.col(columns[0])
        surplus = pl.col(columns[-1])
        needed = {columns[0], *wanted, columns[-1]}
        cells = cells.select(pl.col(needed).fill_null("").str.strip_chars()).with_row_index(LINE, first_line - 1)
        has_values = pl.any_horizontal((pl.col(name) != "") & (pl.col(name) != "-") for name in wanted)
        is_header = pl.col(wanted[0]) == self.headings[wanted[0]]
        is_comment = first.str.starts_with("#") & ~first.str.contains(_SPREADSHEET_ERROR)
        cells = cells.filter(has_values & ~is_header & ~is_comment)
        if len(long := cells.filter(surplus != "")):
            raise InputError(
                f"{self._path}, line {long[LINE][0]} has more values than the header has names. "
                "With decimal commas, separate the values by semicolons."
            )
        return cells.select(LINE, *wanted)


def _pieces(text: str, start: int) -> Iterator[str]:
    """Whole lines, and at least one piece."""
    while True:
        end = _end_of_line(text, start + _BLOCK_CHARACTERS)
        yield text[start:end]
        if end == len(text):
            return
        start = end


def _end_of_line(text: str, position: int) -> int:
    found = text.find("\n", position)
    return len(text) if found < 0 else found + 1


def _find_header(
    path: Path, text: str, layouts: Sequence[Sequence[str]], aliases: Mapping[str, str]
) -> tuple[_Header, Sequence[str]]:
    def fit(option: tuple[_Header, Sequence[str]]) -> tuple[float, int]:
        header, layout = option
        share_found = len(set(layout) & set(header.names)) / len(layout)
        # With no column found, the message should still show the header cut at its own separator.
        return share_found, 0 if share_found else len(header.names)

    options = [(header, layout) for header in _possible_headers(text, aliases) for layout in layouts]
    header, layout = max(options, key=fit)
    if missing := [name for name in layout if name not in header.names]:
        found = f"it has {listing(name[:40] for name in header.names)}" if any(header.names) else "it has no header"
        raise InputError(f"{path} lacks the column {listing(missing)}: it needs {listing(layout)}, and {found}")
    return header, layout


def _possible_headers(text: str, aliases: Mapping[str, str]) -> Iterator[_Header]:
    end = 0
    for line in range(1, _TITLE_LINES + 1):
        start = end
        end = _end_of_line(text, start)
        for separator in _SEPARATORS:
            row = next(csv.reader([text[start : min(end, start + _MOST_LINE_CHARACTERS)]], delimiter=separator), [])
            headings = [heading.strip() for heading in row]
            names = [aliases.get(name, name) for name in map(plain_name, headings)]
            yield _Header(line, end, separator, headings, names)


def _is_first_with_its_mark(name: str) -> pl.Expr:
    """Picks the few rows of a block that show every way in which a column uses commas and points."""
    text = pl.col(name)
    marks = pl.struct(
        comma=text.str.contains(",", literal=True),
        point=text.str.contains(".", literal=True),
        thousands=text.str.contains(_PERHAPS_THOUSANDS),
    )
    return marks.is_first_distinct()


def _check_decimal_commas(path: Path, cells: pl.DataFrame, names: Sequence[str]) -> None:
    """In a file that has commas in its numbers, a comma or a point might also mark thousands."""
    if not any(cells[name].str.contains(",", literal=True).any() for name in names):
        return
    for name in names:
        text = cells[name]
        commas = text.str.contains(",", literal=True).arg_true()
        points = text.str.contains(".", literal=True).arg_true()
        grouped = text.str.contains(_PERHAPS_THOUSANDS).arg_true()
        if len(commas) and len(points):
            row = max(commas[0], points[0])
            doubt = " in a column with both commas and points"
        elif len(commas) and len(grouped) == len(commas):
            row = commas[0]
            doubt = ", where the comma may mark decimals or thousands"
        elif len(points) and len(grouped):
            row = grouped[0]
            doubt = " in a file with decimal commas, so the point may mark thousands"
        else:
            continue
        where = f"{path}, line {cells[LINE][row]}: {name} is '{text[row][:40]}'"
        raise InputError(f"{where}{doubt}. Use a decimal point, and no thousands separator.")


def _check_unrounded(path: Path, cells: pl.DataFrame, name: str) -> None:
    if len(rounded := cells[name].str.contains(_ROUNDED).arg_true()):
        raise InputError(
            f"{path}, line {cells[LINE][rounded[0]]}: {name} is '{cells[name][rounded[0]]}', so a spreadsheet has "
            "rounded it. Use the original file, or save that column with all its digits."
        )


def _numbers(path: Path, cells: pl.DataFrame, name: str, blanks: Sequence[str]) -> pl.Series:
    numbers = cells[name].cast(pl.Float64, strict=False)
    if (numbers.is_finite().fill_null(False) | (cells[name] == "")).all():  # The usual case, and far cheaper.
        return numbers
    text = cells[name].str.to_lowercase().replace({"true": "1", "false": "0"})
    numbers = text.str.replace_many([",", "\N{MINUS SIGN}"], [".", "-"]).cast(pl.Float64, strict=False)
    blank = text.is_in([*BLANKS, *blanks])
    if len(bad := (~blank & ~numbers.is_finite().fill_null(False)).arg_true()):
        raise InputError(f"{path}, line {cells[LINE][bad[0]]}: {name} is '{text[bad[0]][:40]}', which is not a number")
    return numbers.set(blank, None)
