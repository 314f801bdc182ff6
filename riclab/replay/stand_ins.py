"""Sends the messages of a recorded xApp that does not take part in the replay."""

import json
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from e2proto.names import hyphenate
from ric.sdk import XApp, on
from riclab.recording import Recording

# An xApp is named after its class, and every mode can load a class from a file.
_SOURCE = "from riclab.replay.stand_ins import StandIn\n\n\nclass {}(StandIn):\n    pass\n"


class StandIn(XApp):
    """Publishes each recorded message one step before it arrived."""

    messages: Path
    step_ms: float

    @on.start
    def begin(self) -> None:
        self._waiting: Iterator[tuple[float, str, str]] = pl.read_parquet(self.messages, glob=False).iter_rows()
        self._next = next(self._waiting, None)
        self.publish_due()

    @on.timer(period_ms="step_ms")
    def publish_due(self) -> None:
        while self._next and self._next[0] <= self.now_ms + self.step_ms:
            time_ms, topic, data = self._next
            if time_ms > self.now_ms:  # After a crash it starts over.
                self.publish(topic, json.loads(data))
            self._next = next(self._waiting, None)


def write_stand_ins(recording: Recording, step_ms: float, folder: Path) -> list[str]:
    """One for each xApp that another one heard, under its name, so that the xApp itself replaces it."""
    messages = recording.table("messages")
    if not messages.collect_schema():
        return []
    # The shards and the copies of an xApp have a number after its name.
    messages = messages.with_columns(pl.col("sender").str.replace(r"-\d+$", ""))
    heard = messages.filter(pl.col("sender") != pl.col("receiver").str.replace(r"-\d+$", "")).collect()
    once = heard.filter(pl.col("receiver") == pl.col("receiver").first().over("time_ms", "sender", "topic"))
    specs = []
    for (sender,), sent in once.group_by("sender", maintain_order=True):
        class_name = "_" + hyphenate(sender).replace("-", "_")
        source = folder / f"{class_name}.py"
        source.write_text(_SOURCE.format(class_name))
        sent.select("time_ms", "topic", "data").write_parquet(source.with_suffix(".parquet"))
        specs.append(f"{source}:{class_name},messages={source.with_suffix('.parquet')},step_ms={step_ms}")
    return specs
