"""Runs that every mode must tell alike."""

from riclab import Testbed
from tests.system.fault_xapps import Counting, Mover, Rival

ALL_FAULTS = [
    {"at_s": 0.1, "event": "e2_degrades", "delay_ms": 60, "jitter_ms": 40, "loss": 0.2},
    {"at_s": 0.3, "event": "node_disconnects", "cell": 108},
    {"at_s": 0.5, "event": "xapp_stalls", "xapp": "mover", "for_ms": 700},
    {"at_s": 0.8, "event": "ric_restarts", "down_ms": 200},
    {"at_s": 0.9, "event": "xapp_crashes", "xapp": "counting", "down_ms": 300},
    {"at_s": 1.5, "event": "node_reconnects", "cell": 108},
    {"at_s": 1.6, "event": "ric_restarts", "down_ms": 0},
    {"at_s": 1.6, "event": "xapp_crashes", "xapp": "mover", "down_ms": 0},
    {"at_s": 1.9, "event": "e2_degrades", "delay_ms": 0, "jitter_ms": 0, "loss": 0},
]


def repeatable(result):
    return result.digest, result.kpis, result.controls, result.xapps


def fault_story(mode, out=None):
    settings = {"ues.count": 20, "events": ALL_FAULTS}
    with Testbed("campus-base", [Mover(), Counting()], settings=settings, mode=mode, out=out) as bed:
        return repeatable(bed.run(2.5))


def lifecycle_story(mode):
    told = []
    counting = Counting()
    with Testbed("campus-base", [counting, Rival(priority=1)], settings={"ues.count": 10}, mode=mode) as bed:
        changes = [
            lambda: None,
            lambda: setattr(counting, "base_pct", 25),
            lambda: bed.configure("counting", base_pct=5, period_ms=60),
            lambda: bed.configure("rival", priority=-1),
            lambda: bed.event("xapp_crashes", xapp="counting", down_ms=100),
            lambda: bed.deploy(Counting(base_pct=30)),
            lambda: bed.event("ric_restarts", down_ms=400),
            lambda: bed.remove("counting"),
            lambda: bed.deploy(Counting()),
        ]
        for change in changes:
            change()
            told.append(repeatable(bed.step(300)))
    return told
