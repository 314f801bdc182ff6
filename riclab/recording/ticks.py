"""The tables `ticks` and `messages`: what the broker gave each xApp."""

from collections.abc import Iterator, Sequence

import polars as pl

from e2proto.v1 import bus_pb2 as bus
from e2proto.v1 import e2_pb2 as e2
from ric.sdk.reports import IN_CELLS, decode_cells
from ric.sdk.tables import Table

_TICKS = {"time_ms": pl.Float64(), "xapp": pl.String(), "subscriptions": pl.Binary(), "tick": pl.Binary()}
_MESSAGES = {
    "time_ms": pl.Float64(),
    "sender": pl.String(),
    "receiver": pl.String(),
    "topic": pl.String(),
    "data": pl.String(),
}


def ticks_frame(records: Sequence[bus.TickRecord]) -> pl.DataFrame:
    """`subscriptions` is a Hello with nothing else in it. It seldom changes, so in Parquet it takes no room."""
    records = _in_order(records)
    columns = [
        [record.tick.time_us / 1000 for record in records],
        [record.receiver for record in records],
        [bus.Hello(subscriptions=record.subscriptions).SerializeToString() for record in records],
        [record.tick.SerializeToString() for record in records],
    ]
    return pl.DataFrame(columns, _TICKS, orient="col")


def messages_frame(records: Sequence[bus.TickRecord]) -> pl.DataFrame:
    rows = [
        (record.tick.time_us / 1000, message.sender, record.receiver, message.topic, message.json)
        for record in _in_order(records)
        for message in record.tick.publications
    ]
    return pl.DataFrame(rows, _MESSAGES, orient="row")


def _in_order(records: Sequence[bus.TickRecord]) -> list[bus.TickRecord]:
    """Within a step, the broker has them in the order in which the xApps connected."""
    return sorted(records, key=lambda record: (record.tick.time_us, record.receiver))


def reports_in(ticks: pl.DataFrame) -> Iterator[Table]:
    """Those of some rows of the table, as the SDK gives them to a handler."""
    for tick in ticks["tick"]:
        for indication in bus.Tick.FromString(tick).indications:
            report = e2.Report.FromString(indication.report)
            table = next((name for name in IN_CELLS if name in report.tables), None)
            yield IN_CELLS[table].of(report, table) if table else decode_cells(report)
