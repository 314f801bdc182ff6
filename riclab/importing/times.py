"""A log's times, as whole microseconds."""

from pathlib import Path

import polars as pl

from e2proto.errors import InputError
from e2sim.inputs.sheets import BLANKS, LINE
from riclab.importing.column_map import Time

_MICROSECONDS = {"s": 1e6, "ms": 1e3, "us": 1, "ns": 1e-3}
_RECENT_S = (1e9, 4e9)  # From 2001 to 2096.
_YEAR_FIRST = r"^(\d{4})[-./](\d\d?)[-./](\d\d?)[T_ ]+(\d\d?)[:.](\d\d)[:.](\d\d)"
_DAY_FIRST = r"^(\d\d?)\.(\d\d?)\.(\d{4}) "  # No country writes the month first with points.
_ISO = "%Y-%m-%d %H:%M:%S%.f"


def times_us(path: Path, rows: pl.DataFrame, time: Time) -> pl.Series:
    """Null for a row with no time. A date with no zone is taken as UTC."""
    values = rows[time.column]
    if time.unit != "date":
        parsed = (values * _MICROSECONDS[time.unit]).round().cast(pl.Int64, strict=False)
        advice = f"which is too large for a time in {time.unit}"
        if time.epoch and time.unit != "s" and (in_seconds := values.is_between(*_RECENT_S).fill_null(False)).any():
            parsed = parsed.set(in_seconds, None)
            advice = f"which looks like seconds since 1970, but should be in {time.unit}"
    else:
        values = values.set(values.str.to_lowercase().is_in(BLANKS).fill_null(False), None)
        parsed = _dates(values, time.format).dt.epoch("us")
        if time.format:
            advice = f"which does not have the format {time.format}"
        else:
            advice = "but should be like 2024-03-01 09:00:00.250. For another form, give time.format in a column map"
    if len(bad := (parsed.is_null() & values.is_not_null()).arg_true()):
        raise InputError(f"{path}, line {rows[LINE][bad[0]]}: {time.column} is '{values[bad[0]]!s:.40}', {advice}")
    return parsed


def _dates(texts: pl.Series, form: str | None) -> pl.Series:
    if form:
        # To polars, Python's %f counts nanoseconds, so .250 would be no time at all.
        form = form.replace(".%f", "%.f")
        if "%f" in form:
            raise InputError(f"time.format is '{form}': in the place of %f, write %3f for three digits or %6f for six")
        try:
            return texts.str.to_datetime(form, time_unit="us", strict=False)
        except pl.exceptions.PolarsError as error:
            raise InputError(f"time.format is '{form}': {str(error).splitlines()[0]}") from None
    texts = texts.str.replace(_DAY_FIRST, "$3-$2-$1 ").str.replace(_YEAR_FIRST, "$1-$2-$3 $4:$5:$6")
    texts = texts.str.replace(",", ".", literal=True)
    plain = texts.str.to_datetime(_ISO, time_unit="us", time_zone="UTC", strict=False)
    if plain.null_count() == texts.null_count():
        return plain
    return plain.fill_null(texts.str.to_datetime(f"{_ISO}%#z", time_unit="us", time_zone="UTC", strict=False))
