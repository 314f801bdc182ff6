"""The city in steps of a second: a whole day's time and memory, and how far the KPIs move from those at 20 ms."""

import statistics

from benchmarks.rig import Row, riclab_run
from riclab import Testbed

DAY_S = 86_400
SEEDS = (1, 2, 3)
COMPARED_S = 120


def whole_day():
    hour, day = (riclab_run("city", "--set", "step_ms=1000", "--seconds", seconds) for seconds in (3600, DAY_S))
    growth = day.peak_mb / hour.peak_mb
    result = f"{day.steps_s:.0f} s, in {growth:.2f} times an hour's memory ({day.peak_mb:.0f} MB)"
    return Row("A day of city", result, "600 s; flat", day.steps_s < 600 and growth < 1.05)


def mean_kpis(step_ms):
    runs = []
    for seed in SEEDS:
        with Testbed("city", seed=seed, settings={"step_ms": step_ms}) as bed:
            runs.append(bed.run(COMPARED_S).kpis)
    names = ("outage_pct", "handover_attempts", "radio_link_failures")
    return {name: statistics.mean(kpis[name] for kpis in runs) for name in names}


def rows():
    fine = mean_kpis(20)
    coarse = mean_kpis(1000)
    for name in fine:
        row = Row(f"{name} at 1 s, and at 20 ms", f"{coarse[name]:.4g}, and {fine[name]:.4g}")
        if name == "outage_pct":
            row = row._replace(target="within 1", met=abs(coarse[name] - fine[name]) < 1)
        yield row
    yield whole_day()
