"""A RIC of processes in real time: with a large network, with many xApps, and with many networks."""

import time
from itertools import count
from pathlib import Path
from typing import NamedTuple

from benchmarks.rig import Row, children, memory_mb, rig

SECONDS = 15
SETTLE_S = 2
STRONGEST = f"{Path(__file__).parents[1] / 'examples' / 'strongest.py'}"


class Watched(NamedTuple):
    pace: float  # Simulated seconds for each wall second, of the slowest network.
    reports: int
    lost: int  # Drops and gaps, since the start.
    total_mb: float
    broker_mb: float

    @property
    def keeps_up(self):
        return self.pace > 0.99 and self.reports > 0 and not self.lost


def watch(ric, frozen=""):
    """What the xApp called `frozen` loses is not counted."""
    time.sleep(SETTLE_S)
    before = ric.status()
    started = time.monotonic()
    total_mb = 0
    broker_mb = 0
    while time.monotonic() - started < SECONDS:
        time.sleep(0.2)
        total_mb = max(total_mb, memory_mb())
        broker_mb = max(broker_mb, memory_mb("serve broker"))
    after = ric.status()
    elapsed_s = time.monotonic() - started
    passed_us = min(new.time_us - old.time_us for old, new in zip(before.networks, after.networks, strict=True))
    reports = sum(xapp.reports for xapp in after.xapps) - sum(xapp.reports for xapp in before.xapps)
    lost = sum(xapp.dropped + xapp.gaps for xapp in after.xapps if xapp.name != frozen)
    pace = passed_us / 1e6 / elapsed_s
    return Watched(pace=pace, reports=reports, lost=lost, total_mb=total_mb, broker_mb=broker_mb)


def large(ues, xapp):
    with rig() as ric:
        ric.add_xapps({"a3": xapp})
        ric.add_networks(["hex"], "hex", "--set", "cells.count=100", "--set", f"ues.count={ues}")
        return watch(ric)


def largest(title, xapp):
    seen = large(30_000, xapp)
    result = f"{seen.pace:.2f} of real time, {seen.lost} reports lost, {seen.total_mb:.0f} MB in all"
    yield Row(f"30,000 UEs and 100 cells, {title}", result, "real time, 1 GB", seen.keeps_up and seen.total_mb < 1000)
    if not seen.keeps_up:
        return
    for ues in count(40_000, 10_000):
        larger = large(ues, xapp)
        if not larger.keeps_up:
            result = f"{ues - 10_000:,} UEs, in {seen.total_mb:.0f} MB; {ues:,} reach {larger.pace:.2f} of real time"
            yield Row("The most that keep up", result)
            return
        seen = larger


def crowded(name, xapps, networks):
    with rig() as ric:
        ric.add_xapps({f"xapp-{number}": STRONGEST for number in range(xapps)})
        idle_mb = memory_mb("ric.sdk") / xapps
        ric.add_networks([f"campus-{number}" for number in range(networks)], "campus-high-mobility")
        seen = watch(ric)
    lost = f"{seen.lost} of {seen.reports:,} reports lost at {seen.pace:.2f} of real time"
    yield Row(
        name, f"{lost}; the broker {seen.broker_mb:.0f} MB", "none, 100 MB", seen.keeps_up and seen.broker_mb < 100
    )
    if xapps == 1:
        yield Row("An idle xApp", f"{idle_mb:.0f} MB", "80 MB", idle_mb < 80)


def beside_a_frozen_xapp():
    with rig() as ric:
        ric.add_xapps({"frozen": STRONGEST})
        (frozen,) = children("ric.sdk")
        ric.add_xapps({"a3": "a3,prb_filter=true"})
        ric.add_networks(["campus"], "campus-high-mobility")
        frozen.suspend()
        try:
            seen = watch(ric, frozen="frozen")
        finally:
            frozen.resume()
    yield Row("An xApp beside a frozen one", f"{seen.lost} of {seen.reports:,} reports lost", "none", seen.keeps_up)


def rows():
    yield from largest("on events", "a3,period_ms=100")
    yield from largest("with periodic reports of demand", "a3,period_ms=100,prb_filter=true")
    yield from crowded("20 xApps", xapps=20, networks=1)
    yield from crowded("10 networks", xapps=1, networks=10)
    yield from beside_a_frozen_xapp()
