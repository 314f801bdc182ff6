"""A visitor watches the loops, asks why, and changes things."""

import re

import pytest

from tests.dashboard.driving import POLICIES, apart_from_containers, drawn, expect, figure, press, row, soon
from tests.support import eventually

pytestmark = [pytest.mark.slow, apart_from_containers]

PICTURE = "document.querySelector('.stage canvas').toDataURL()"
VIEWS = ["Overview", "KPIs", "Placement", "CPU", "Tables", "Events", "xApps", "Policies"]


@pytest.fixture(scope="module")
def ric(start_demo):
    with start_demo("demo", "--set", "ues.count=30") as ric:
        yield ric


def test_the_first_screen_shows_each_loop_and_its_entries_lead_on(ric, new_page):
    page = new_page(ric.link)
    expect(page.get_by_role("navigation").get_by_role("button")).to_have_text(VIEWS)
    picture = page.evaluate(PICTURE)
    soon(page, lambda: page.evaluate(PICTURE) != picture)
    expect(page.get_by_label("CPU", exact=True)).to_contain_text(re.compile("cpu-forecast running.*Set the CPU quota"))
    expect(page.get_by_label("Placement and power")).to_contain_text(re.compile("Move the controller.*Set the power"))
    handover = page.get_by_label("Handover", exact=True)
    expect(handover).to_contain_text(re.compile(r"a3 running.*Hand UE \d+ from cell \d+ to cell \d+"))
    assert drawn(figure(handover, "Handovers"))["Handovers"]["x"]

    ric.pause()
    ue = soon(
        page, lambda: re.search(rf"UE {ric.history('controls', xapp='a3', last=1)[0]['ue']}", handover.inner_text())
    )[0]
    ric.set_speed(1)
    press(handover, "Why")
    report = page.get_by_role("dialog")
    expect(report).to_contain_text(re.compile(f"Hand {ue}.*dB stronger.*{ue} at .*RSRP-\\d"))
    press(report, "Show this moment")
    expect(page.get_by_role("heading", name=ue, exact=True)).to_be_visible()
    expect(page.get_by_label("The picked moment")).to_contain_text("Its best neighbour was cell")
    page.get_by_label("Kind of control").select_option("Handover")
    expect(page.get_by_label("Controls that touched it", exact=True)).to_contain_text(f"Hand {ue} from cell")


def test_a_visitor_injects_a_fault_and_finds_who_suffered_and_why(ric, new_page):
    page = new_page(f"{ric.link}&view=KPIs&span=30")
    press(page, "Inject a fault")
    page.get_by_label("What happens").select_option("Cell degrades")
    expect(page.get_by_role("dialog")).to_contain_text("looks well on the air")
    page.get_by_role("dialog").get_by_label("Cell").select_option("129")
    page.get_by_label("Factor").fill("2")
    press(page, "Inject")
    expect(page.get_by_role("alert")).to_contain_text(re.compile("Refused.*factor", re.S))
    page.get_by_label("Factor").fill("0.001")
    press(page, "Inject")
    (fault,) = soon(page, lambda: ric.history("events", event="cell_degrades"))
    assert (fault["values"], fault["by"]) == ({"cell": 129, "factor": 0.001}, "dashboard")
    eventually(lambda: any(row["outage_cause"] for row in ric.history("ues", cell=129, from_s=fault["time_s"] + 1)))
    ric.happen("cell_returns", cell=129)

    press(page.get_by_role("row").filter(has_text=fault["text"]), f"{fault['time_s']:.1f} s")
    sufferers = page.get_by_role("table", name="UEs in outage")
    sufferer = sufferers.get_by_role("row").filter(has_text="Congestion").first.get_by_role("button")
    sufferer.press("Enter")
    outage = page.get_by_label("Its outages", exact=True).get_by_role("listitem").filter(has_text="Congestion").first
    outage.get_by_role("button").press("Enter")
    expect(page.get_by_label("The picked moment")).to_contain_text(
        re.compile(r"in outage: Congestion The link was good enough.*Cell 129 served it at -\d.*PRBs, and wanted")
    )
    inspector = page.get_by_label("Inspector")
    for title, names in [
        ("Signal strength (RSRP)", {"Serving cell", "Best neighbour"}),
        ("Signal quality (SINR)", {"SINR"}),
        ("Capacity (PRBs)", {"Given", "Wanted"}),
    ]:
        assert drawn(figure(inspector, title)).keys() == {"range", *names}
        expect(figure(inspector, title).locator(".band").first).to_be_visible()


def test_charts_hover_and_zoom_together_and_go_back_to_live(ric, new_page):
    page = new_page(f"{ric.link}&view=KPIs")
    first = figure(page, "Mean goodput")
    other = figure(page, "Outage")
    eventually(lambda: ric.time_s() > 12)
    start_s, end_s = drawn(first)["range"]
    box = first.locator(".overlay").bounding_box()

    def point_at(time_s):
        page.mouse.move(box["x"] + box["width"] * (time_s - start_s) / (end_s - start_s), box["y"] + 40, steps=3)

    point_at(5)
    expect(first.locator(".hoverlayer")).to_contain_text(re.compile(r"Mean goodput.*\d Mbit/s"))
    expect(other.locator(".cursor")).to_be_visible()
    page.mouse.down()
    point_at(11)
    page.mouse.up()
    expect(page.get_by_role("button", name="Back to live")).to_be_visible()
    zoomed = soon(page, lambda: (shown := drawn(other)["range"])[0] > 0 and shown)
    assert zoomed == pytest.approx([5, 11], abs=1)
    soon(page, lambda: drawn(first)["range"] == zoomed)
    page.reload()
    assert drawn(first)["range"] == zoomed
    press(page, "Back to live")
    soon(page, lambda: drawn(first)["range"][1] >= ric.time_s() - 2)
    expect(page.locator(".modebar-btn, a[href]")).to_have_count(0)


def test_tables_page_search_and_sort_and_choices_survive_a_reload(ric, new_page):
    page = new_page(ric.link)
    press(page, "Tables")
    page.get_by_label("Table", exact=True).select_option("UEs")
    table = page.get_by_role("table", name="Measurements")
    expect(page.get_by_text("20 of 30")).to_be_visible()
    press(page, "Next")
    expect(table.locator("tbody tr")).to_have_count(10)
    press(table, "Id")
    press(table, "Id")
    expect(table.locator("tbody tr").last).to_contain_text("10001")
    page.get_by_label("Search Measurements").fill("10001")
    expect(table.locator("tbody tr")).to_have_count(1)
    expect(table.get_by_role("columnheader").nth(4)).to_have_text("Downlink goodput, kbit/s")
    table.get_by_role("button", name="RSRP, dBm").focus()
    expect(page.get_by_role("tooltip")).to_contain_text("The serving cell's power")
    press(table, "10001")
    page.reload()
    expect(page.get_by_role("heading", name="UE 10001")).to_be_visible()
    expect(page.get_by_label("Table", exact=True)).to_have_value("ues")


def test_nothing_scrolls_sideways_on_a_phone(ric, new_page):
    from benchmarks.browser import PHONE

    page = new_page(ric.link, viewport=PHONE, has_touch=True)
    too_wide = """() => [...document.querySelectorAll("html, body *")]
        .filter((one) => one === document.documentElement || /auto|scroll/.test(getComputedStyle(one).overflowX))
        .filter((one) => one.scrollWidth > one.clientWidth)
        .map((one) => one.outerHTML.slice(0, 80))"""
    filled = {
        "Overview": ".loops .main-svg",
        "Overview&ue=10001": ".inspector .main-svg",
        "KPIs": ".main-svg",
        "Placement": ".entries li",
        "CPU": ".reason .link",
        "Tables": "td.number",
        "Events": ".entries li",
        "xApps": ".entries li",
        "Policies": "textarea",
    }
    for view, sign in filled.items():
        page.goto(f"{ric.link}&view={view}")
        expect(page.locator("[aria-current=true]")).to_have_text(view.partition("&")[0])
        if "svg" in sign:
            page.locator(".frame:visible").first.scroll_into_view_if_needed()
        expect(page.locator(sign).first).to_be_visible()
        assert (view, page.evaluate(too_wide)) == (view, [])


def test_a_policy_is_made_changed_and_deleted_only_after_a_question(ric, new_page):
    page = new_page(f"{ric.link}&view=Policies")
    text = page.get_by_label("Policy as JSON")
    expect(text).to_have_value(re.compile("AVOID"))
    example = text.input_value()
    page.get_by_label("Id", exact=True).fill("away")
    text.fill("{")
    press(page, "Create")
    expect(page.get_by_role("alert")).to_contain_text("Not sent: the policy is not JSON")
    text.fill(example)
    press(page, "Create")
    expect(row(page, "away").get_by_text("enforced", exact=True)).to_be_visible()
    expect(page.get_by_role("heading", name="The policy “away”")).to_be_visible()
    text.fill(example.replace("AVOID", "PREFER"))
    press(page, "Save")
    soon(page, lambda: ric.get(f"{POLICIES}/away")["tspResources"][0]["preference"] == "PREFER")
    press(page, "Delete")
    page.keyboard.press("Enter")  # Cancel has the focus.
    expect(page.get_by_role("dialog")).to_have_count(0)
    assert ric.get(POLICIES) == ["away"]
    press(page, "Delete")
    press(page.get_by_role("dialog"), "Delete")
    expect(row(page, "away")).to_have_count(0)
    assert ric.get(POLICIES) == []


def test_an_xapp_is_deployed_set_through_a_menu_and_removed_after_a_question(ric, new_page):
    page = new_page(f"{ric.link}&view=xApps")
    press(page, "power")
    settings = page.get_by_label("Settings")
    expect(settings.get_by_label("Power price")).to_have_accessible_description(re.compile(r"\w+ \w+.* power_price"))
    settings.get_by_role("combobox", name="Policy").select_option("fixed")
    press(page, "Apply")
    expect(page.get_by_text("Applied.")).to_be_visible()
    assert ric.xapp("power")["config"] == {"policy": "fixed"}

    page.get_by_label("Bundled xApp").select_option("heuristic")
    press(page, "Deploy")
    expect(settings.get_by_role("heading", name="heuristic")).to_be_visible()
    press(page, "Stop")
    expect(row(page, "heuristic")).to_contain_text("stopped")
    press(page, "Remove")
    assert ric.xapp("heuristic")
    press(page.get_by_role("dialog", name="Remove heuristic?"), "Remove")
    expect(row(page, "heuristic")).to_have_count(0)
    press(page, "Events")
    page.get_by_label("Search Events").fill("heuristic dashboard")
    expect(page.get_by_role("table", name="Events").locator("tbody tr").first).to_contain_text("removed")
