"""What a step costs when UEs come and go, against the same number of UEs that stay."""

import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.costs import cpu_ratio
from benchmarks.rig import Row
from riclab import Testbed

SCENARIO = "campus-base"
PRESENT = 100
CROWDS = 1000
VEHICLES = 100_000
MOST = 1.5


def row(measure, ratio):
    return Row(measure, f"{ratio:.2f} times the time", f"{MOST} times", ratio <= MOST)


def after_crowds():
    with Testbed(SCENARIO) as bed, Testbed(SCENARIO) as untouched:
        for _ in range(CROWDS):
            bed.event("crowd_arrives", cell=129, count=5)
            bed.step()
            bed.event("crowd_leaves")
        return row(f"A step after {CROWDS:,} crowds have left", cpu_ratio(bed, untouched, seconds=4))


def write_routes(path, stay_s):
    """As one vehicle leaves, the next arrives. Returns their mean speed."""
    vehicle = np.arange(VEHICLES).repeat(2)
    time_s = (vehicle / PRESENT + np.tile([0, 1], VEHICLES)) * stay_s
    x_m, y_m = np.random.default_rng(1).uniform(50, 450, (2, len(vehicle)))
    pl.DataFrame({"time_s": time_s, "ue": vehicle, "x_m": x_m, "y_m": y_m}).write_csv(path)
    return float(np.hypot(np.diff(x_m)[::2], np.diff(y_m)[::2]).mean() / stay_s)


def on_routes(stay_s):
    with tempfile.TemporaryDirectory() as folder:
        routes = Path(folder) / "routes.csv"
        speed_mps = write_routes(routes, stay_s)  # Faster UEs lose more links, which costs time too.
        with (
            Testbed(SCENARIO, settings={"ues.routes": routes}) as bed,
            Testbed(SCENARIO, settings={"ues.speed_mps": speed_mps}) as walkers,
        ):
            bed.run(stay_s)
            ratio = cpu_ratio(bed, walkers, seconds=4)
    return row(f"A step with {PRESENT} of {VEHICLES:,} vehicles, each there for {stay_s} s", ratio)


def rows():
    yield after_crowds()
    yield on_routes(stay_s=60)
    yield on_routes(stay_s=10)
