"""History with a large network: what it costs the loop, its size, a long query, and a kill."""

import shutil
import time
from contextlib import ExitStack

import psutil

from benchmarks.rig import Row, children, memory_mb, until
from e2proto.v1 import bus_pb2 as bus
from e2proto.v1 import e2_pb2 as e2
from ric.smo.history.intake import Intake
from ric.smo.history.search import Search, find
from ric.smo.history.store import HistoryStore
from riclab.client import Client
from riclab.deploy.login import Login
from riclab.deploy.secrets import read_secret
from riclab.deploy.services import Services
from riclab.testbed.networks import plan_network

UES = 1000
PERIODIC_A3 = "a3,prb_filter=true"  # It takes a report in every step, so it has the most to lose.
LIVE_S = 20
LONG_S = 600
SMALL_MB = 32
STEPS = 500
EVERYTHING = [e2.Selection(table=table, defaults=True) for table in ("ues", "cells", "slices")]
QUERIES = {
    "every KPI": ("kpis", {}),
    "one UE, every column": ("ues", {"id": 11501}),
    "every cell, 300 points": ("cells", {"points": 300, "columns": "load_pct,link_failures"}),
    "every UE, 100 points": ("ues", {"points": 100, "columns": "goodput_mbps,outage_pct"}),
}


def rows():
    yield from (step_cost(60, 200_000), step_cost(UES, 10**6), step_cost(10 * UES, 10**7))
    yield from live(UES, speed=1, is_the_target=True)
    yield from live(60, speed=10)
    yield from live(10 * UES, speed=1)
    yield from ten_minutes()


def smo(services, *arguments):
    services.start("smo", "--port", 0, "--state", services.folder / "smo", *arguments)
    return Login(f"http://{services.address('smo')['smo']}", read_secret(services.secrets, "api"), "")


def smo_cpu_s():
    (process,) = children("serve smo")
    return sum(process.cpu_times()[:2])


def emulator_of(settings, period_us=None):
    """In real time, and with history's subscription if that has a period."""
    emulator = plan_network("hex", settings, 1).open("hex", lockstep=False)
    if period_us:
        wanted = e2.SubscriptionRequest(id=1, subscription=e2.Subscription(period_us=period_us, selections=EVERYTHING))
        emulator.adapter.receive(e2.RicMessage(subscription_request=wanted))
    return emulator


def step_cost(ues, period_us):
    """The two take turns, so that a busy machine slows both alike."""
    pair = [emulator_of({"ues.count": ues}), emulator_of({"ues.count": ues}, period_us)]
    cpu_s = [0, 0]
    for _ in range(STEPS // 10):
        for index, emulator in enumerate(pair):
            began_s = time.thread_time()
            for _ in range(10):
                emulator.step_freely()
            cpu_s[index] += time.thread_time() - began_s
    without_ms, with_ms = (1000 * seconds / STEPS for seconds in cpu_s)
    return Row(
        f"history, {ues:,} UEs: the emulator's step", f"{with_ms:.2f} ms, and {without_ms:.2f} ms with no reports"
    )


def live(ues, speed, is_the_target=False):
    with ExitStack() as stack:
        services = Services(stack)
        services.start("broker", "--e2-port", 0, "--bus-port", 0)
        broker = services.address("broker")
        services.start("emulator", "hex", "--set", f"ues.count={ues}", "--ric", broker["e2"], "--lab-port", 0)
        peers = ["--bus", broker["bus"], "--lab", services.address("emulator")["lab"], "--xapp", PERIODIC_A3]
        ric = Client(smo(services, *peers), "benchmark")
        until(lambda: ric.xapps()["a3"].proven and ric.runs())
        ric.set_speed(speed)
        time.sleep(3)
        before = ric.xapps()["a3"]
        from_s = ric.lab().time_s
        cpu_before_s = smo_cpu_s()
        time.sleep(LIVE_S)
        cpu_s = smo_cpu_s() - cpu_before_s
        after = ric.xapps()["a3"]
        held = (ric.lab().time_s - from_s) / LIVE_S
        periods_s = ric.history("cells", columns=["period_s"]).get_column("period_s")
        seconds = ric.history("kpis")["time_s"].to_list()
        lost = after.dropped + after.gaps - before.dropped - before.gaps
        case = f"history, {ues:,} UEs at {speed}x"
        result = f"{lost} of {after.reports - before.reports:,}, at {held:.1f}x"
        yield Row(f"{case}: a3's reports lost", result, "0", lost == 0)
        outages = ric.history("ues", from_s=from_s, columns=["outage_pct"])["outage_pct"]
        yield Row(f"{case}: rows of UEs without their outage", f"{outages.null_count():,} of {len(outages):,}")
        missing = round(seconds[-1]) - len(seconds)
        yield Row(f"{case}: seconds without KPIs", f"{missing} of {len(seconds)}", "0", missing == 0)
        yield Row(
            f"{case}: the SMO",
            f"{cpu_s / LIVE_S:.0%} of a core, {memory_mb('serve smo'):.0f} MB, a period of {periods_s[-1]:g} s",
        )
        if is_the_target:
            yield kill(ric, services)


def kill(ric, services):
    """Of all three services, so that none can make up for it."""
    time_s = ric.lab().time_s
    victims = [process for words in ("serve smo", "serve broker", "serve emulator") for process in children(words)]
    for victim in victims:
        victim.kill()
    psutil.wait_procs(victims)
    (run,) = HistoryStore(services.folder / "smo" / "history", 2**30).runs
    lost_s = time_s - find(run, Search("controls", last=1))["ended_ms"][0] / 1000
    return Row("history: lost by killing every service", f"{lost_s:.2f} s", "1 s at most", lost_s <= 1)


def ten_minutes():
    """The emulator takes steps of a second here, to be quick. The reports and the files are those of a live run."""
    with ExitStack() as stack:
        services = Services(stack)
        (services.folder / "smo").mkdir()
        small = services.folder / "small"
        stores = [HistoryStore(services.folder / "smo" / "history", 512 * 2**20), HistoryStore(small, SMALL_MB * 2**20)]
        intakes = [Intake(store.start_run("hex", 1)) for store in stores]
        emulator = emulator_of({"ues.count": UES, "step_ms": 1000}, period_us=10**6)
        peak_bytes = 0
        for _ in range(LONG_S):
            (indication,) = emulator.step_freely().step.indications
            for store, intake in zip(stores, intakes, strict=True):
                intake.take_record(bus.HistoryRecord(report={"period_us": 10**6, "report": indication.report}))
                cursor = intake.cursor()
                cursor.epoch = emulator.adapter.network.epoch
                intake.take_backlog(emulator.get_backlog(cursor))
                intake.finish()
                store.save()
            peak_bytes = max(peak_bytes, sum(path.stat().st_size for path in small.rglob("*")))
        shutil.rmtree(small)
        services.start("broker", "--e2-port", 0, "--bus-port", 0)
        login = smo(services, "--bus", services.address("broker")["bus"])
        (run,) = Client(login, "benchmark").runs()
        yield Row(f"history, {UES:,} UEs: size of ten minutes", f"{run.bytes / 2**20:.0f} MB")
        peak_mb = peak_bytes / 2**20
        yield Row(
            f"the same under a limit of {SMALL_MB} MB", f"{peak_mb:.1f} MB at most", "under it", peak_mb < SMALL_MB
        )
        for title, (table, query) in QUERIES.items():
            began_s = time.perf_counter()
            cpu_before_s = smo_cpu_s()
            answer = login.call("GET", f"/api/networks/hex/history/{table}", params=query)
            took_s = time.perf_counter() - began_s
            result = f"{took_s:.2f} s ({smo_cpu_s() - cpu_before_s:.2f} s of CPU) for {len(answer.json()):,} rows"
            yield Row(f"a query of those ten minutes: {title}", result, "under 1 s", took_s < 1)
