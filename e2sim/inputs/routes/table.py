"""Reads routes from a CSV: a user's own, in metres or degrees, or SUMO's."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from e2proto.arrays import Ids, Values
from e2proto.errors import InputError
from e2sim.inputs.geography import LON_LAT_ALIASES
from e2sim.inputs.routes.waypoints import PositionUnit, Waypoints, unit_of
from e2sim.inputs.sheets import LINE, GrowingColumn, Sheet, plain_name
from e2sim.radio import layout
from e2sim.scenario.limits import MAX_UE_ID, check_size

_SUMO_KINDS = ("vehicle", "person", "container")
_PLANE = ("time_s", "ue", "x_m", "y_m")
_EARTH = ("time_s", "ue", "lon", "lat")
_SUMO = [("time_s", f"{kind}_id", f"{kind}_x", f"{kind}_y") for kind in _SUMO_KINDS]
_ALIASES = LON_LAT_ALIASES | {
    "time": "time_s",
    "t": "time_s",
    "timestep_time": "time_s",
    "id": "ue",
    "x": "x_m",
    "y": "y_m",
    "speed_mps": "speed",
    "speed_m_s": "speed",
}


def read_csv(path: Path, text: str) -> Waypoints:
    sheet = Sheet(path, text, [_PLANE, _EARTH, *_SUMO], _ALIASES)
    is_sumos = sheet.layout in _SUMO
    stated_unit = _stated_unit(sheet)
    times = GrowingColumn(np.float64)
    movers = GrowingColumn(np.int32)
    places = GrowingColumn(np.complex128)
    speeds = GrowingColumn(np.float32)
    numbers: dict[str | float, int] = {}  # Of the movers, by what the file calls them.
    for rows in _sumo_blocks(sheet) if is_sumos else _own_blocks(sheet, with_speed=not stated_unit):
        _check_rows(path, rows)
        called = rows["ue"].unique().sort()
        number_of = np.array([numbers.setdefault(name, len(numbers)) for name in called], np.int32)
        check_size(path, len(numbers), 1)
        movers.extend(number_of[rows["ue"].rank("dense").to_numpy() - 1])
        times.extend(rows["time_s"].to_numpy())
        places.extend(rows["x"].to_numpy() + 1j * rows["y"].to_numpy())
        if not stated_unit:
            speeds.extend(rows["speed"].to_numpy())
    time_s = times.take()
    mover = movers.take()
    points = places.take()
    ids = _whole_numbers(pl.Series(list(numbers)))
    if ids is None:
        ids = _in_order_of_appearance(list(map(str, numbers)), mover, time_s)
    ue = ids[mover]
    remedy = "Call the columns time_s, id, lon and lat, or time_s, id, x_m and y_m if they are metres."
    return Waypoints(time_s, ue, points, stated_unit or unit_of(path, time_s, ue, points, speeds.take(), remedy))


def _stated_unit(sheet: Sheet) -> PositionUnit | None:
    if sheet.layout == _EARTH:
        return "degrees"
    if sheet.layout == _PLANE and plain_name(sheet.headings["x_m"]) == "x_m":
        return "metres"
    return None


def _own_blocks(sheet: Sheet, *, with_speed: bool) -> Iterator[pl.DataFrame]:
    """A column called `id` may hold names, as SUMO's does with its plain header."""
    _, _, x, y = sheet.layout
    numbers = ["time_s", x, y]
    if with_speed and "speed" in sheet.names:
        numbers.append("speed")
    columns = [LINE, "time_s", "ue", pl.col(x).alias("x"), pl.col(y).alias("y"), _speed("speed", numbers)]
    if plain_name(sheet.headings["ue"]) == "id":
        for rows in sheet.blocks(numbers, texts=["ue"]):
            yield _without_empty_steps(rows.select(columns)).with_columns(pl.col("ue").str.normalize("NFC"))
    else:
        for rows in sheet.blocks([*numbers, "ue"]):
            yield rows.select(columns)


def _sumo_blocks(sheet: Sheet) -> Iterator[pl.DataFrame]:
    """Vehicles, persons and containers each have their own columns, and their own names."""
    kinds = [kind for kind, needed in zip(_SUMO_KINDS, _SUMO, strict=True) if set(needed) <= set(sheet.names)]
    numbers = [name for kind in kinds for name in (f"{kind}_x", f"{kind}_y", f"{kind}_speed") if name in sheet.names]
    for rows in sheet.blocks(["time_s", *numbers], texts=[f"{kind}_id" for kind in kinds]):
        for rank, kind in enumerate(kinds):
            name = pl.lit(f"{rank}:") + pl.col(f"{kind}_id").str.normalize("NFC")
            speed = _speed(f"{kind}_speed", numbers)
            yield _without_empty_steps(rows.select(LINE, "time_s", speed, ue=name, x=f"{kind}_x", y=f"{kind}_y"))


def _speed(name: str, present: list[str]) -> pl.Expr:
    return (pl.col(name) if name in present else pl.lit(None, pl.Float64)).alias("speed")


def _without_empty_steps(rows: pl.DataFrame) -> pl.DataFrame:
    """SUMO writes a row with only a time for a step in which nobody is about."""
    return rows.filter(pl.any_horizontal(pl.col("ue", "x", "y").is_not_null()))


def _check_rows(path: Path, rows: pl.DataFrame) -> None:
    if rows["ue"].dtype == pl.String:
        has_id = ~rows["ue"].str.contains(r"(?i)^(#.*|nan?|n/a|null|none|-)$")
    else:
        has_id = _is_id(rows["ue"])
    if len(bad := rows.filter(pl.any_horizontal(pl.col("time_s", "ue", "x", "y").is_null()) | ~has_id)):
        where = f"{path}, line {bad[LINE][0]}"
        raise InputError(f"{where}: each row needs a time, a whole number for ue or a name for id, and a position")


def _is_id(numbers: pl.Series) -> pl.Series:
    return ((numbers == numbers.floor()) & numbers.is_between(0, MAX_UE_ID)).fill_null(False)


def _whole_numbers(called: pl.Series) -> Ids | None:
    """None if any is a name."""
    if called.dtype == pl.String:
        called = called.str.replace(r",0+$", "")
    numbers = called.cast(pl.Float64, strict=False)
    return numbers.to_numpy().astype(np.int64) if _is_id(numbers).all() else None


def _in_order_of_appearance(names: list[str], mover: NDArray[np.int32], time_s: Values) -> Ids:
    """An id for each name, by its first time and then by the name, so that the order of the rows does not matter."""
    first_s = np.full(len(names), np.inf)
    np.minimum.at(first_s, mover, time_s)
    ids = np.empty(len(names), np.int64)
    ids[sorted(range(len(names)), key=lambda number: (first_s[number], names[number]))] = layout.ue_ids(len(names))
    return ids
