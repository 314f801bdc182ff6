"""The first screen with 1,000 UEs: its frames a second, its memory over time, and what it costs the loop."""

import time

from benchmarks.browser import CHROMIUM, blank_page, wait_until
from benchmarks.demo import demo, smo_client
from benchmarks.rig import Row

SECONDS = 10
CHARTED_S = 30
FRAMES = f"""() => new Promise((resolve) => {{
    const end = performance.now() + {SECONDS * 1000};
    const count = (frames) => requestAnimationFrame((now) => (now < end ? count(frames + 1) : resolve(frames)));
    count(0);
}})"""


def pace(link, meanwhile):
    """Simulated seconds for each wall second, and what `meanwhile` returned."""
    with smo_client(link) as smo:
        before_s = smo.get("/api/lab").json()["time_s"]
        started = time.monotonic()
        result = meanwhile()
        return (smo.get("/api/lab").json()["time_s"] - before_s) / (time.monotonic() - started), result


def memory_mb(tools):
    tools.send("HeapProfiler.collectGarbage")
    usage = tools.send("Runtime.getHeapUsage")
    return (usage["usedSize"] + usage["backingStorageSize"] + usage["embedderHeapUsedSize"]) / 2**20


def rows():
    if not CHROMIUM:
        yield Row("The dashboard", "not measured: it needs Chromium")
        return
    with demo("demo", "--set", "ues.count=1000", "--set", "xapps=[a3]") as (_, link), blank_page() as page:
        alone, _ = pace(link, lambda: time.sleep(SECONDS))
        blank = page.evaluate(FRAMES)
        page.goto(f"{link}&span={CHARTED_S}")
        page.wait_for_selector(".main-svg", timeout=90_000)
        watched, frames = pace(link, lambda: page.evaluate(FRAMES))
        yield Row(
            "The map with 1,000 UEs", f"{frames / SECONDS:.0f} frames a second: {frames / blank:.2f} of a blank page's"
        )
        yield Row("The network meanwhile", f"{watched:.2f} of real time, and {alone:.2f} with no page")

        tools = page.context.new_cdp_session(page)
        wait_until(page, f"state.truth.time_s > {CHARTED_S}")  # The charts are full.
        early = memory_mb(tools)
        page.wait_for_timeout(3 * SECONDS * 1000)
        yield Row(
            "The page's heap", f"{early:.0f} MB, and {memory_mb(tools) / early:.2f} of that {3 * SECONDS} s later"
        )
