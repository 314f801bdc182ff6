"""The page says what is so: about quotas, cells, forms, xApps and the network's speed."""

import re

import pytest

from tests.dashboard.driving import POLICIES, apart_from_containers, expect, figure, press, row, soon
from tests.support import eventually, steering

pytestmark = [pytest.mark.slow, apart_from_containers]

STINGY = """
from ric.sdk import CpuQuota, XApp, on

class Own(XApp):
    @on.cells(period_ms=200, measurements=[])
    def act(self, cells):
        phase_ms = self.now_ms % 1000
        if phase_ms < 400:
            self.send(CpuQuota(101, 77 if phase_ms >= 200 else 0, reason="in force"))
"""
DREAMER = """
from ric.sdk import CpuQuota, XApp, on

class Own(XApp):
    @on.cells(period_ms=20, measurements=[])
    def act(self, cells):
        self.send(CpuQuota(101, 12, reason="only dreamt"))
"""
SHORT_LIVED = """
from ric.sdk import XApp, on

class Own(XApp):
    @on.start
    def begin(self):
        self.reports = 0

    @on.cells(period_ms=200, measurements=[])
    def act(self, cells):
        self.reports += 1
        if self.reports > 3:
            raise SystemExit("I always end")
"""


@pytest.fixture(scope="module")
def running(start_demo):
    with start_demo("demo", "--set", "ues.count=10", "--set", "xapps=[a3]") as ric:
        ric.wait_for("a3")
        yield ric


@pytest.fixture
def ric(running):
    yield running
    running.set_speed(1)
    for xapp in running.get("/api/xapps"):
        if xapp["name"] != "a3":
            running.remove(xapp["name"])


def test_the_cpu_view_has_the_quota_its_true_reason_and_every_shortage(ric, new_page):
    ric.deploy("stingy", STINGY)
    ric.deploy("dreamer", DREAMER, shadow=True)
    eventually(lambda: ric.xapp("stingy")["controls"]["applied"] >= 8 and ric.xapp("dreamer")["controls"]["sent"])
    ric.pause()
    ric.call("PUT", "/api/lab/speed", {"speed": 1, "for_ms": 1000 - round(ric.time_s() * 1000) % 1000 + 800})
    eventually(lambda: ric.get("/api/lab")["speed"] == 0)

    station = new_page(f"{ric.link}&view=CPU").get_by_label("CPU of cell 101")
    expect(station).to_contain_text("Quota 77%")
    expect(station).to_contain_text(re.compile(r"Asked to be 77% at [\d.]+ s, by stingy.*in force"))
    cuts = [sent for sent in ric.history("controls", xapp="stingy") if sent["values"]["quota_pct"] == 0]
    expect(station).to_contain_text(f"{len(cuts)} shortages")
    real, dreamt = (ric.history("controls", xapp=name, last=1)[0] for name in ("stingy", "dreamer"))
    assert dreamt["time_s"] >= real["time_s"]  # The latest decision was no reason.


def test_a_page_that_lost_one_of_its_files_loads_again(ric, new_page):
    page = new_page(ric.link)
    page.route("**/views/cpu.js", lambda route: route.abort(), times=1)
    with page.expect_event("requestfailed", lambda request: request.url.endswith("cpu.js")):
        page.reload()
    press(page, "CPU")
    expect(page.get_by_label("CPU of cell 101")).to_be_visible()


def test_a_cell_that_is_taken_down_through_the_api_is_marked_and_looks_down_everywhere(ric, new_page):
    page = new_page(f"{ric.link}&view=KPIs")
    ric.happen("cell_fails", cell=108)
    expect(figure(page, "Outage").locator(".mark [data-tip*='108']")).to_have_count(1)
    press(page, "Placement")
    expect(page.get_by_text("Down now: cell 108.")).to_be_visible()
    press(page, "CPU")
    expect(page.get_by_label("CPU of cell 108").get_by_text("down", exact=True)).to_be_visible()
    ric.happen("cell_returns", cell=108)
    expect(page.get_by_text("down", exact=True)).to_have_count(0)
    expect(page.get_by_text("Down now")).to_have_count(0)


def test_a_failure_leaves_the_header_once_the_emulator_answers_again(ric, new_page):
    page = new_page(ric.link)
    alert = page.get_by_role("banner").get_by_role("alert")
    expect(page.get_by_role("button", name="Pause")).to_be_visible()
    page.route("**/api/lab/**", lambda route: route.fulfill(status=503, json={"detail": "no emulator"}))
    press(page, "Pause")
    expect(alert).to_have_text("Failed: no emulator")
    page.unroute("**/api/lab/**")
    expect(alert).to_have_count(0)


def test_a_save_whose_answer_is_lost_is_neither_called_refused_nor_sent_again(ric, new_page):
    page = new_page(f"{ric.link}&view=xApps&xapp=a3")
    sent = []

    def lose_the_answer(route):
        sent.append(route.fetch().status)
        route.abort()

    page.route("**/config?*", lose_the_answer)
    page.get_by_label("Offset, dB").fill("0.5")
    press(page, "Apply")
    alert = page.get_by_label("Settings").get_by_role("alert")
    expect(alert).to_contain_text("may or may not have been done. It is not sent again")
    expect(alert).to_have_text("It was done, although the answer was lost.")
    assert (sent, ric.xapp("a3")["config"]["offset_db"]) == ([204], 0.5)
    expect(page.get_by_text(re.compile("Refused|Trying again"))).to_have_count(0)


def test_a_refused_value_is_not_shown_as_live_and_the_other_fields_go_on_refreshing(ric, new_page):
    page = new_page(f"{ric.link}&view=xApps&xapp=a3")
    page.get_by_label("Period, ms").fill("soon")
    expect(page.get_by_text("Not applied yet. In force: 20.")).to_be_visible()
    press(page, "Apply")
    expect(page.get_by_role("alert")).to_contain_text(re.compile("Refused.*period_ms.*number", re.S))
    expect(page.get_by_text("Refused. In force: 20.")).to_be_visible()
    ric.call("PATCH", "/api/xapps/a3/config", {"hysteresis_db": 4})
    expect(page.get_by_label("Hysteresis, dB")).to_have_value("4")
    press(page, "Undo")
    expect(page.get_by_label("Period, ms")).to_have_value("20")
    expect(page.get_by_text("In force").filter(visible=True)).to_have_count(0)


def test_a_new_policy_does_not_replace_one_of_the_same_id(ric, new_page):
    first = steering("PREFER", [115])
    ric.call("PUT", f"{POLICIES}/taken", first)
    page = new_page(f"{ric.link}&view=Policies")
    expect(page.get_by_label("Policy as JSON")).to_have_value(re.compile("AVOID"))
    page.get_by_label("Id", exact=True).fill("taken")
    press(page, "Create")
    expect(page.get_by_role("alert")).to_contain_text("a policy with the id “taken” exists")
    assert ric.get(f"{POLICIES}/taken") == first
    ric.call("DELETE", f"{POLICIES}/taken")


def test_a_failed_upgrades_error_is_said_to_be_the_new_versions(ric, new_page):
    ric.deploy("own", DREAMER, shadow=True)
    ric.wait_for("own")
    ric.deploy("own", "raise ValueError('a bad new version')")
    page = new_page(f"{ric.link}&view=xApps&xapp=own")
    whose = f"revision {ric.xapp('own')['revision']} stays. This error is the new version's"
    expect(page.get_by_label("Its troubles")).to_contain_text(re.compile(f"{whose}.*a bad new version", re.S))
    expect(row(page, "own")).to_contain_text("running")


def test_a_crash_loop_never_reads_running(ric, new_page):
    ric.deploy("brief", SHORT_LIVED)
    page = new_page(f"{ric.link}&view=xApps&xapp=brief")
    state = row(page, "brief").get_by_role("cell").nth(1)
    expect(state).to_have_text("crash loop")
    restarts = ric.xapp("brief")["restarts"]
    reports = ric.xapp("brief")["reports"]
    seen = set()

    def has_lived_again():
        seen.add(state.inner_text())
        now = ric.xapp("brief")
        return now["restarts"] > restarts and now["reports"] > reports + 3

    soon(page, has_lived_again)
    assert seen == {"crash loop"}
    expect(page.get_by_label("Its troubles")).to_contain_text("brief keeps crashing")


def test_a_policy_that_nobody_enforces_says_that_its_xapp_is_stopped(ric, new_page):
    ric.call("PUT", f"{POLICIES}/orphan", steering("AVOID", [115]))
    page = new_page(f"{ric.link}&view=Policies")
    expect(row(page, "orphan").get_by_text("enforced", exact=True)).to_be_visible()
    ric.call("POST", "/api/xapps/a3/stop")
    try:
        expect(row(page, "orphan")).to_contain_text(re.compile("not enforced.*a3 is stopped.*OTHER_REASON"))
    finally:
        ric.call("POST", "/api/xapps/a3/start")
        ric.call("DELETE", f"{POLICIES}/orphan")


def test_the_header_shows_the_speed_that_the_network_really_holds(ric, new_page):
    page = new_page(ric.link)
    ric.set_speed(1000)
    expect(page.get_by_label("Speed", exact=True)).to_have_value("1000")
    expect(page.get_by_label("Real speed")).to_have_text(re.compile(r"^really \d{1,3}(\.\d+)?.$"))
    page.get_by_label("Speed", exact=True).select_option("0.1")
    expect(page.get_by_text("really")).to_have_count(0)


def test_quick_steps_add_up_and_choosing_a_speed_leaves_the_network_paused(ric, new_page):
    page = new_page(ric.link)
    press(page, "Pause")
    expect(page.get_by_label("Real speed")).to_have_text("paused")
    paused_s = ric.time_s()
    page.get_by_label("Speed", exact=True).select_option("2")
    page.get_by_role("button", name="Step").evaluate("(step) => [1, 2, 3, 4, 5].forEach(() => step.click())")
    soon(page, lambda: ric.time_s() > paused_s + 0.99 and ric.get("/api/lab")["speed"] == 0)
    assert ric.time_s() == pytest.approx(paused_s + 1)
    press(page, "Resume")
    soon(page, lambda: ric.get("/api/lab")["speed"] == 2)
