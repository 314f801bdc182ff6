"""The dashboard in a real Chromium, against the running demo."""

import math
import re
import subprocess
import sys
from contextlib import ExitStack

import psutil
import pytest

from tests.support import ROOT, background, riclab, xapps

expect = pytest.importorskip("playwright.sync_api", reason="needs the extra [browser]").expect

from benchmarks.browser import CHROMIUM, ask, blank_page, wait_until  # noqa: E402
from benchmarks.demo import demo  # noqa: E402

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")
expect.set_options(timeout=60_000)

MARKUP = "<img src=x onerror=alert(1)><b>bold</b>"
PICTURE = "document.querySelector('.stage canvas').toDataURL()"


@pytest.fixture
def page():
    with blank_page() as page:
        page.errors, page.urls = [], []
        page.on("console", lambda message: message.type == "error" and page.errors.append(message.text))
        page.on("pageerror", lambda error: page.errors.append(error.stack))
        page.on("request", lambda request: page.urls.append(request.url))
        yield page


def press(page, name):
    """By keyboard."""
    page.get_by_role("button", name=name, exact=True).press("Enter")


def row(page, name):
    return page.get_by_role("row").filter(has=page.get_by_role("button", name=name, exact=True))


@pytest.mark.slow
def test_a_visitor_watches_every_loop_and_changes_the_network(page):
    with demo() as (_, link):
        page.goto(link)
        wait_until(page, "state.truth && state.reports.length > 2")
        place, picture = ask(page, "state.truth.ues.get(10001).x_m"), page.evaluate(PICTURE)
        wait_until(page, f"state.truth.ues.get(10001).x_m !== {place} && {PICTURE} !== '{picture}'")
        expect(page.get_by_label("Latest handovers")).to_contain_text("by a3")

        page.get_by_label("Kind").select_option("UE")
        page.get_by_label("Id", exact=True).fill("10001")
        press(page, "Inspect")
        expect(page.get_by_label("Controls that touched it")).to_contain_text("TxPower ue 10001")
        expect(page.get_by_role("figure", name=re.compile(r"^rsrp_dbm ?-\d"))).to_be_attached()
        press(page, "Placement")
        expect(page.get_by_label("Latest moves")).to_contain_text("by placement")
        press(page, "CPU")
        expect(page.get_by_text("for usual inputs")).to_have_count(6)

        press(page, "xApps")
        press(page, "a3")
        press(page, "Stop")
        page.get_by_label("Bundled xApp").select_option("lookahead")
        press(page, "Deploy")
        expect(row(page, "a3")).to_contain_text("stopped")
        expect(row(page, "lookahead")).to_contain_text("running")
        page.get_by_label("period_ms").fill("40")
        press(page, "Apply")
        expect(page.get_by_text("Applied.")).to_be_visible()
        assert page.errors == []
        page.get_by_label("period_ms").fill("soon")
        press(page, "Apply")
        expect(page.get_by_text(re.compile("Refused.*period_ms.*number", re.S))).to_be_visible()
        assert xapps()["lookahead"]["config"]["period_ms"] == 40
        assert "status of 400" in page.errors.pop()  # Chromium's own line about the refusal.
        press(page, "KPIs")
        expect(page.get_by_text(re.compile("a3 stopped.*lookahead started.*lookahead changed"))).to_be_visible()

        press(page, "Policies")
        page.get_by_label("Id", exact=True).fill("away")
        expect(page.get_by_label("Policy as JSON")).to_have_value(re.compile("AVOID"))
        press(page, "Save")
        expect(row(page, "away").get_by_role("cell", name="ENFORCED", exact=True)).to_be_visible()
        press(page, "Delete")
        expect(row(page, "away")).to_have_count(0)

        press(page, "Map")
        page.locator(".stage canvas").click(position=place_of_cell(page, 129))
        expect(page.get_by_role("heading", name="Cell 129")).to_be_visible()
        expect(page.get_by_text(re.compile("It serves [1-9]"))).to_be_visible()
        press(page, "Take it down")
        expect(page.get_by_text("It serves 0 UEs")).to_be_visible()
        press(page, "Bring it back")
        expect(page.get_by_text(re.compile("It serves [1-9]"))).to_be_visible()

        press(page, "Pause")
        wait_until(page, "state.truth.speed === 0")
        paused_s = ask(page, "state.truth.time_s")
        press(page, "Step 200 ms")
        wait_until(page, f"state.truth.speed === 0 && state.truth.time_s > {paused_s + 0.1}")
        assert ask(page, "state.truth.time_s") == pytest.approx(paused_s + 0.2)
        assert [error for error in page.errors if "status of 404" not in error] == []  # The deleted policy's status.
        assert all(url.startswith(link.partition("#")[0]) for url in page.urls)


def place_of_cell(page, cell_id, away_px=0):
    """Its mast, or a point so far from that in the direction in which the cell faces."""
    box = page.locator(".stage canvas").bounding_box()
    world, cell = (
        ask(page, "[state.world.width_m, state.world.height_m]"),
        ask(page, f"state.truth.cells.get({cell_id})"),
    )
    azimuth = math.radians(cell["azimuth_deg"] or 0)
    scale = min((box["width"] - 28) / world[0], (box["height"] - 28) / world[1])
    return {
        "x": box["width"] / 2 + (cell["x_m"] - world[0] / 2) * scale + away_px * math.sin(azimuth),
        "y": box["height"] / 2 - (cell["y_m"] - world[1] / 2) * scale - away_px * math.cos(azimuth),
    }


@pytest.mark.slow
def test_each_sector_and_band_of_a_mast_can_be_chosen(page):
    with demo("city", "--set", "ues.count=20") as (_, link):
        page.goto(link)
        expect(page.get_by_label("Bands")).to_contain_text(re.compile("0.7 GHz: solid.*3.5 GHz: dashed"))
        page.evaluate("new Promise(requestAnimationFrame)")
        for cell_id, away_px, ghz, azimuth in [(111, 17, 0.7, 90), (113, 17, 0.7, 330), (122, 38, 3.5, 210)]:
            page.locator(".stage canvas").click(position=place_of_cell(page, cell_id, away_px))
            expect(page.get_by_role("heading", name=f"Cell {cell_id}")).to_be_visible()
            expect(page.get_by_label("Configuration")).to_contain_text(re.compile(f"node 111 . {ghz} GHz.* {azimuth}°"))
        press(page, "Take it down")
        expect(page.get_by_text("It is down.")).to_be_visible()
        assert ask(page, "[...state.truth.cells.values()].filter((cell) => cell.failed).map(({ id }) => id)") == [122]

        page.get_by_label("Band", exact=True).select_option("0.7 GHz")
        press(page, "KPIs")
        expect(page.get_by_role("figure", name=re.compile("^Handovers too late"))).to_be_attached()
        press(page, "Placement")
        nodes = page.get_by_label("Controller sites").locator("td:nth-child(3)")
        expect(nodes).to_have_text(["13"])  # Seven masts and six small cells, with one controller.
        assert page.errors == []


@pytest.mark.slow
def test_it_asks_for_a_token_and_recovers_from_the_loss_of_each_service(page):
    with demo("--set", "xapps=[]") as (process, link):
        notice = page.get_by_role("status")
        for address in (link.partition("#")[0], f"{link}wrong"):
            page.goto(address)
            expect(notice).to_contain_text("riclab login")
        page.goto(link)
        wait_until(page, "state.report")
        for service in ("emulator", "broker", "smo"):
            victim = next(child for child in psutil.Process(process.pid).children() if service in child.cmdline())
            victim.suspend()  # Or the demo might replace it before the page can notice.
            try:
                expect(notice).to_contain_text("Disconnected")
            finally:
                victim.kill()
            expect(page.locator("#notice")).to_be_empty()
            truth_s, report_s = ask(page, "[state.truth.time_s, state.report?.time_s ?? 0]")
            wait_until(page, f"state.truth.time_s > {truth_s} && (state.report?.time_s ?? {report_s}) !== {report_s}")
        assert [error for error in page.errors if "Failed to load resource" not in error] == []


@pytest.mark.slow
def test_a_users_agent_gets_tables_and_charts_and_an_xapps_markup_stays_text(page, tmp_path):
    (tmp_path / "loud.py").write_text(f"""
from ric.sdk import CpuQuota, XApp, on

print({MARKUP!r}, flush=True)

class Loud(XApp):
    note: str = {MARKUP!r}

    @on.cells(period_ms=200, measurements=[])
    def act(self, cells):
        self.send(CpuQuota(cells.id, 55, reason=self.note))
""")
    with ExitStack() as stack:
        process = stack.enter_context(background("demo", "--port", 0, "--set", "xapps=[]"))
        page.goto(process.stdout.readline().split()[1])
        address, token_file = re.search(r"Agents +(\S+), with the token in (.*)", process.stdout.readline()).groups()
        agent = [sys.executable, ROOT / "examples" / "plain_agent.py", address, (ROOT / token_file).read_text()]
        stack.callback(stack.enter_context(subprocess.Popen(agent)).kill)
        riclab("xapp", "deploy", tmp_path / "loud.py")

        page.get_by_label("Network").select_option("plain")
        expect(page.get_by_role("navigation").get_by_role("button")).to_have_text(
            ["CPU", "Tables", "xApps", "Policies"]
        )
        expect(page.get_by_text(f"loud: {MARKUP}")).to_have_count(2)
        press(page, "Tables")
        expect(row(page, "2").get_by_role("cell")).to_have_text(["2", "55", "15", "55"])
        press(page, "2")
        expect(page.get_by_role("figure", name=re.compile("cpu_throttled_pct ?15 %"))).to_be_visible()
        expect(page.get_by_label("Controls that touched it")).to_contain_text(MARKUP)
        press(page, "xApps")
        expect(page.get_by_label("Log", exact=True)).to_contain_text(MARKUP)
        expect(page.get_by_label("Its controls")).to_contain_text(MARKUP)
        expect(page.get_by_label("note")).to_have_value(MARKUP)
        press(page, "Put in shadow")
        expect(row(page, "loud")).to_contain_text("in shadow")
        assert (page.locator("main img").count(), page.errors) == (0, [])
