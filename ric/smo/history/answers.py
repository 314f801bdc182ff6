"""What led to a control: the rows of the report that it answered, and the cell that a handover left."""

from collections import deque
from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import polars as pl

from e2proto import NO_CELL, tables
from e2proto.arrays import Ids
from e2proto.v1 import bus_pb2 as bus
from e2proto.v1 import e2_pb2 as e2
from ric.recording.controls import id_values
from ric.recording.reports import Columns, narrowed

HANDOVER = "Handover"
_MOST_OF_ALL = 10
_MOST_OF_SOME = 200


def named_ids(answered: bus.Answered, declared: e2.Network, entity: int) -> set[int]:
    kinds = {kind.name: kind for kind in declared.controls}
    ids: set[int | None] = set()
    for control in answered.controls:
        ids.update(*id_values(tables.decode(control.table), kinds.get(control.name), entity))
    return {id_ for id_ in ids if id_ is not None}


def about(report: e2.Report, ues: Collection[int], cells: Collection[int]) -> e2.Report:
    """The rows of those UEs, and those of these cells and of the UEs' own."""
    found = {}
    if "ues" in report.tables:
        found["ues"] = narrowed(report.tables["ues"], "id", ues)
        cells = {*cells, *found["ues"].get("serving_cell", np.empty(0)).ravel().tolist()}
    for table, key in (("cells", "id"), ("slices", "cell")):
        if table in report.tables:
            found[table] = narrowed(report.tables[table], key, cells)
    encoded = {table: tables.encode(columns) for table, columns in found.items() if columns}
    return e2.Report(time_us=report.time_us, tables=encoded)


class _Sighting(NamedTuple):
    time_us: int
    ues: Ids
    cells: Ids


class ServingCells:
    """Which cell served a UE lately, as far as reports and completed handovers tell."""

    def __init__(self) -> None:
        self._of_all: deque[_Sighting] = deque()  # From history's own reports.
        self._of_some: deque[_Sighting] = deque()  # They are nearer in time to a handover.

    def note_report(self, time_us: int, columns: Columns, *, is_whole: bool) -> None:
        cells = columns.get("serving_cell")
        if cells is not None and cells.ndim == 1 and cells.dtype.kind == "i":
            sightings = self._of_all if is_whole else self._of_some
            sightings.append(_Sighting(time_us, columns["id"], cells))

    def left_by(self, controls: pl.DataFrame) -> pl.Series:
        """For each row of `controls` that is a handover, the cell that served its UE when it was sent."""
        from_cell = pl.repeat(None, len(controls), dtype=pl.Int64, eager=True).alias("from_cell")
        handovers = controls.with_row_index("row").filter(control=HANDOVER).drop_nulls(["ue", "cell"])
        if not len(handovers):
            return from_cell
        for (ended_ms,), rows in handovers.filter(outcome="applied").group_by("ended_ms"):
            self._of_some.append(_Sighting(round(ended_ms * 1000), rows["ue"].to_numpy(), rows["cell"].to_numpy()))
        sightings = [*self._of_all, *self._of_some]
        if not sightings:
            return from_cell
        seen = {
            "seen_ms": np.concatenate([np.full(len(each.ues), each.time_us / 1000) for each in sightings]),
            "ue": np.concatenate([each.ues for each in sightings]),
            "from_cell": np.concatenate([each.cells for each in sightings]),
        }
        # A completed handover cannot have left its own target: that sighting is out of date, or is of itself.
        is_possible = (pl.col("from_cell") != pl.col("cell")) | (pl.col("outcome") != "applied")
        latest = (
            handovers.select("row", "ue", "cell", "outcome", "sent_ms")
            .join(pl.DataFrame(seen), on="ue")
            .filter(pl.col("seen_ms") <= pl.col("sent_ms"))
            .sort("seen_ms")
            .unique("row", keep="last")
            .filter(pl.col("from_cell") != NO_CELL, is_possible)
            .sort("row")
        )
        return from_cell.scatter(latest["row"], latest["from_cell"])

    def forget_old(self) -> None:
        for sightings, most in ((self._of_all, _MOST_OF_ALL), (self._of_some, _MOST_OF_SOME)):
            while len(sightings) > most:
                sightings.popleft()
