"""Reads routes from a CSV: a user's own, in metres or degrees, or SUMO's."""

from pathlib import Path

import numpy as np
import polars as pl

from e2proto.arrays import Ids
from e2proto.errors import InputError
from e2sim import layout
from e2sim.geography import LON_LAT_ALIASES
from e2sim.settings import MAX_UE_ID
from e2sim.sheets import LINE, Sheet, plain_name
from e2sim.waypoints import Unit, Waypoints, unit_of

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
    rows = _sumo_rows(sheet) if is_sumos else _own_rows(sheet, with_speed=stated_unit is None)
    if rows["ue"].dtype == pl.String:
        rows = rows.filter(pl.any_horizontal(pl.col("ue", "x", "y").is_not_null()))  # SUMO writes its empty steps too.
    _refuse(path, rows.filter(pl.any_horizontal(pl.col("time_s", "ue", "x", "y").is_null())))
    ue = _numbered(rows) if is_sumos else _own_ids(path, rows)
    time_s = rows["time_s"].to_numpy()
    points = rows["x"].to_numpy() + 1j * rows["y"].to_numpy()
    if stated_unit:
        return Waypoints(time_s, ue, points, stated_unit)
    remedy = "Call the columns time_s, id, lon and lat, or time_s, id, x_m and y_m if they are metres."
    return Waypoints(time_s, ue, points, unit_of(path, time_s, ue, points, rows["speed"].to_numpy(), remedy))


def _stated_unit(sheet: Sheet) -> Unit | None:
    if sheet.layout == _EARTH:
        return "degrees"
    if sheet.layout == _PLANE and plain_name(sheet.headings["x_m"]) == "x_m":
        return "metres"
    return None


def _own_rows(sheet: Sheet, *, with_speed: bool) -> pl.DataFrame:
    """A column called `id` may hold names, as SUMO's does with its plain header."""
    _, _, x, y = sheet.layout
    numbers = ["time_s", x, y]
    if with_speed and "speed" in sheet.names:
        numbers.append("speed")
    if plain_name(sheet.headings["ue"]) == "id":
        rows = sheet.read(numbers, texts=["ue"])
    else:
        rows = sheet.read([*numbers, "ue"])
    return rows.select(LINE, "time_s", "ue", x=x, y=y, speed=_column_or_null("speed", numbers), kind=pl.lit(0, pl.Int8))


def _sumo_rows(sheet: Sheet) -> pl.DataFrame:
    """Vehicles, persons and containers each have their own columns."""
    kinds = [kind for kind, needed in zip(_SUMO_KINDS, _SUMO, strict=True) if set(needed) <= set(sheet.names)]
    numbers = [name for kind in kinds for name in (f"{kind}_x", f"{kind}_y", f"{kind}_speed") if name in sheet.names]
    rows = sheet.read(["time_s", *numbers], texts=[f"{kind}_id" for kind in kinds])
    parts = [
        rows.select(
            LINE,
            "time_s",
            ue=f"{kind}_id",
            x=f"{kind}_x",
            y=f"{kind}_y",
            speed=_column_or_null(f"{kind}_speed", numbers),
            kind=pl.lit(number, pl.Int8),
        )
        for number, kind in enumerate(kinds)
    ]
    return pl.concat(parts, rechunk=False)


def _column_or_null(name: str, present: list[str]) -> pl.Expr:
    return pl.col(name) if name in present else pl.lit(None, pl.Float64)


def _own_ids(path: Path, rows: pl.DataFrame) -> Ids:
    """Whole numbers are kept, and names are numbered."""
    ue = rows["ue"]
    may_be_names = ue.dtype == pl.String
    if may_be_names:
        ue = ue.str.replace(r",0+$", "").cast(pl.Float64, strict=False)
    is_id = ((ue % 1 == 0) & ue.is_between(0, MAX_UE_ID)).fill_null(False)
    if is_id.all():
        return ue.to_numpy().astype(np.int64)
    if not may_be_names:
        _refuse(path, rows.filter(~is_id))
    _refuse(path, rows.filter(pl.col("ue").str.contains(r"(?i)^(#.*|nan?|n/a|null|none|-)$")))
    return _numbered(rows)


def _numbered(rows: pl.DataFrame) -> Ids:
    """In the order in which they first appear in time, whatever the order of the rows."""
    movers = rows.group_by("kind", "ue").agg(pl.min("time_s")).sort("time_s", "kind", "ue")
    movers = movers.select("kind", "ue", id=layout.ue_ids(len(movers)))
    return rows.select("kind", "ue").join(movers, on=["kind", "ue"], how="left", maintain_order="left")["id"].to_numpy()


def _refuse(path: Path, bad: pl.DataFrame) -> None:
    if len(bad):
        where = f"{path}, line {bad[LINE][0]}"
        raise InputError(f"{where}: each row needs a time, a whole number for ue or a name for id, and a position")
