"""The page with other networks than the demo's: one with sectors and bands, and a user's own."""

import math
import re
import subprocess
import sys
from contextlib import ExitStack

import pytest

from tests.dashboard.driving import MARKUP, apart_from_containers, drawn, expect, figure, press, row
from tests.support import ROOT, eventually

pytestmark = [pytest.mark.slow, apart_from_containers]

LOUD = f"""
from ric.sdk import CpuQuota, XApp, on

print({MARKUP!r}, flush=True)

class Own(XApp):
    note: str = {MARKUP!r}

    @on.cells(period_ms=200, measurements=[])
    def act(self, cells):
        self.send(CpuQuota(cells.id, 55, reason=self.note))
"""


OFFSETS = """
from ric.sdk import CellOffset, XApp, on

class Own(XApp):
    @on.cells(period_ms=1000, measurements=["offset_db"])
    def act(self, cells):
        self.send(CellOffset(111, 412, 3, reason="again" if cells.offset_db.any() else "first"))
"""


@pytest.fixture(scope="module")
def ric(start_demo):
    with start_demo("city", "--set", "ues.count=20") as ric:
        yield ric


def place_of_cell(ric, page, cell_id, away_px):
    """A point so far from its mast, in the direction in which the cell faces."""
    box = page.locator(".stage canvas").bounding_box()
    world = ric.get("/api/lab/world")
    cells = ric.get("/api/lab/truth")["tables"]["cells"]
    cell = {name: values[cells["id"].index(cell_id)] for name, values in cells.items()}
    azimuth = math.radians(cell["azimuth_deg"])
    scale = min((box["width"] - 28) / world["width_m"], (box["height"] - 28) / world["height_m"])
    return {
        "x": box["width"] / 2 + (cell["x_m"] - world["width_m"] / 2) * scale + away_px * math.sin(azimuth),
        "y": box["height"] / 2 - (cell["y_m"] - world["height_m"] / 2) * scale - away_px * math.cos(azimuth),
    }


def test_each_sector_and_band_of_a_mast_can_be_chosen(ric, new_page):
    page = new_page(ric.link)
    expect(page.get_by_label("Bands")).to_contain_text(re.compile("0.7 GHz: solid.*3.5 GHz: dashed"))
    expect(page.get_by_label("Handover", exact=True)).to_contain_text("Any handovers are the network's own")
    for cell_id, away_px, ghz, azimuth in [(111, 17, 0.7, 90), (113, 17, 0.7, 330), (122, 38, 3.5, 210)]:
        page.locator(".stage canvas").click(position=place_of_cell(ric, page, cell_id, away_px))
        expect(page.get_by_role("heading", name=f"Cell {cell_id}")).to_be_visible()
        expect(page.get_by_label("Configuration")).to_contain_text(re.compile(f"node 111 . {ghz} GHz.* {azimuth}°"))
    press(page, "Take it down")
    expect(page.get_by_text("It has failed")).to_be_visible()
    cells = ric.get("/api/lab/truth")["tables"]["cells"]
    assert [cell for cell, failed in zip(cells["id"], cells["failed"], strict=True) if failed] == [122]

    page.get_by_label("Band", exact=True).select_option("0.7 GHz")
    press(page, "Placement")
    nodes = page.get_by_role("table", name="Controller sites").locator("td:nth-child(3)")
    expect(nodes).to_have_text(["13"])  # Seven masts and six small cells, with one controller.


def test_the_report_behind_a_control_names_the_neighbours_of_a_matrix(ric, new_page):
    ric.deploy("offsets", OFFSETS)
    again = eventually(lambda: [each for each in ric.history("controls") if each["reason"] == "again"])[0]
    page = new_page(f"{ric.link}&report=1.{again['number']}")
    expect(page.get_by_role("dialog")).to_contain_text(re.compile("Cell 111.*3 dB to 412.*Cell 412.*0 to every cell"))
    ric.remove("offsets")


def test_a_users_agent_gets_tables_and_charts_and_markup_stays_text(ric, new_page):
    address, token_file = re.search(r"Agents +(\S+), with the token in (.*)", ric.process.stdout.readline()).groups()
    agent = [sys.executable, ROOT / "examples" / "plain_agent.py", address, (ROOT / token_file).read_text()]
    with ExitStack() as stack:
        stack.callback(stack.enter_context(subprocess.Popen(agent)).kill)
        ric.deploy("loud", LOUD)
        page = new_page(ric.link)
        page.get_by_label("Network").select_option("plain")
        page.reload()
        views = ["Overview", "CPU", "Tables", "Events", "xApps", "Policies"]
        expect(page.get_by_role("navigation").get_by_role("button")).to_have_text(views)
        expect(page.get_by_text("This network has no Lab")).to_be_visible()
        expect(page.locator(".loops h2")).to_have_text(["CPU"])
        expect(row(page, "2").get_by_role("cell")).to_have_text(["2", "55", "55", "15"])
        press(page, "2")
        expect(figure(page, "CPU")).to_contain_text(re.compile("Used 55%.*Quota 55%"))
        expect(page.get_by_label("Controls that touched it", exact=True)).to_contain_text(MARKUP)
        press(page, "CPU")
        expect(page.get_by_text(MARKUP)).to_have_count(2)
        assert drawn(page.get_by_label("CPU of cell 2").get_by_role("figure"))["Missing"]["y"][-1] == 15

        press(page, "xApps")
        expect(page.get_by_label("Log", exact=True)).to_contain_text(MARKUP)
        expect(page.get_by_label("Its controls", exact=True)).to_contain_text(MARKUP)
        expect(page.get_by_label("Note")).to_have_value(MARKUP)
        page.get_by_label("Note").fill(f"{MARKUP}!")
        press(page, "Apply")
        press(page, "Put in shadow")
        expect(row(page, "loud")).to_contain_text("in shadow")
        press(page, "Events")
        expect(page.get_by_role("table", name="Events")).to_contain_text(MARKUP)
        expect(page.locator("main img")).to_have_count(0)
    expect(page.get_by_role("status")).to_contain_text("the network plain has left")
    expect(page.get_by_label("Controls", exact=True)).to_contain_text("Set the CPU quota")


def test_plotly_shows_a_name_that_looks_like_markup_as_it_is(ric, new_page):
    page = new_page(ric.link.partition("#")[0])
    name = f'{MARKUP}<a href="/">link</a> &amp; %{{y}}'
    hover = """async (name) => {
        const { loadPlotly, plot } = await import("/static/charts/plotly.js");
        await loadPlotly();
        const element = document.body.appendChild(document.createElement("div"));
        element.style.height = "200px";
        await plot(element, { series: [{ name, x: [1, 2], y: [3, 4] }], unit: name }, { from_s: 0, to_s: 3 });
        Plotly.Fx.hover(element, [{ curveNumber: 0, pointNumber: 0 }]);
    }"""
    page.evaluate(hover, name)
    expect(page.locator(".hoverlayer")).to_contain_text(f"{name}3 {name}")
