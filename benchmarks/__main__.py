"""`python -m benchmarks [PART]...` measures riclab, by default all of it, and prints one table."""

import sys
from importlib import import_module

from riclab.cli.output import show, table

PARTS = (
    "speed",
    "interfaces",
    "latency",
    "load",
    "candidates",
    "broker",
    "costs",
    "turnover",
    "day",
    "importing",
    "start",
    "history",
    "dashboard",
    "e2ap",
)
VERDICTS = {None: "", True: "met", False: "MISSED"}

if strangers := set(sys.argv[1:]) - set(PARTS):
    sys.exit(f"there is no benchmark '{min(strangers)}': choose from {', '.join(PARTS)}")
rows = []
try:
    for part in sys.argv[1:] or PARTS:
        print(f"Measuring {part}", file=sys.stderr)
        rows += import_module(f"benchmarks.{part}").rows()
finally:
    lines = ([row.measure, row.result, row.target, VERDICTS[row.met]] for row in rows)
    show(table(["measure", "result", "target", ""], lines))
