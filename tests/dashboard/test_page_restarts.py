"""The charts have every second whatever restarts, and the page says what has."""

import re
import socket
from itertools import pairwise

import pytest

from riclab.deploy.login import Login
from tests.dashboard.driving import Ric, apart_from_containers, drawn, expect, figure, press, soon
from tests.support import eventually, riclab
from tests.system.test_containers import compose  # noqa: F401

pytestmark = pytest.mark.slow

AS_FAST_AS_IT_CAN = 1000
WHOLE_RUN = "&view=KPIs&span=0"


@pytest.fixture(scope="module")
def running(start_demo):
    with start_demo("demo", "--set", "ues.count=40", "--set", "xapps=[a3,power]") as ric:
        yield ric


@pytest.fixture
def ric(running):
    eventually(running.answers)
    running.set_speed(1)
    return running


def sprint(ric, seconds=15):
    """As fast as the machine goes, and then stands. Returns the whole seconds that the run then has."""
    eventually(ric.answers)
    ric.call("PUT", "/api/lab/speed", {"speed": AS_FAST_AS_IT_CAN, "for_ms": 1000 * seconds})
    eventually(lambda: ric.get("/api/lab")["speed"] == 0)
    return list(range(1, int(ric.time_s()) + 1))


def check_every_second(page, seconds):
    chart = figure(page, "Power drawn")  # It has a value in every second.
    soon(page, lambda: drawn(chart)["Power drawn"]["x"][-1:] == seconds[-1:])
    line = drawn(chart)["Power drawn"]
    assert line["x"] == seconds
    assert None not in line["y"]


def every_second_story(ric, new_page, restart):
    page = new_page(ric.link + WHOLE_RUN)
    seconds = sprint(ric)
    check_every_second(page, seconds)
    page.reload()
    check_every_second(page, seconds)
    second = new_page(ric.link + WHOLE_RUN)
    check_every_second(second, seconds)
    second.close()
    for service in ("broker", "smo"):
        ric.set_speed(1)
        restart(service)
        check_every_second(page, sprint(ric))
    before = drawn(figure(page, "Power drawn"))["Power drawn"]["x"]
    restart("emulator")
    expect(page.get_by_role("status")).to_contain_text("The network started over")
    check_every_second(page, sprint(ric))
    press(page, "See the run before")
    check_every_second(page, before)


def kill(ric, service):
    victim = ric.service(service)
    victim.kill()
    eventually(lambda: not victim.is_running())


@apart_from_containers
def test_at_full_speed_the_charts_have_every_second_through_reloads_and_restarts(ric, new_page):
    every_second_story(ric, new_page, lambda service: kill(ric, service))


@apart_from_containers
def test_a_new_run_is_announced_and_the_dead_runs_controls_are_not_its_latest(ric, new_page):
    page = new_page(ric.link)
    loop = page.get_by_label("Placement and power")
    expect(loop).to_contain_text("Set the power of UE")
    ric.call("POST", "/api/xapps/power/stop")
    ric.wait_for("power", "stopped")
    run = ric.get("/api/history")[-1]["run"]
    kill(ric, "emulator")
    expect(page.get_by_role("status")).to_contain_text(re.compile(f"The network started over.*This is run {run + 1}"))
    expect(loop).to_contain_text("No xApp has moved a controller or set a UE's power in this run")
    press(page, "See the run before")
    expect(page.get_by_role("status")).to_contain_text(f"show run {run}, which has ended")
    expect(loop).to_contain_text("Set the power of UE")
    ric.call("POST", "/api/xapps/power/start")


@apart_from_containers
def test_a_broker_restart_is_one_mark_and_a_gap_and_marks_never_overprint(ric, new_page):
    for name in ("a3", "power"):
        ric.wait_for(name)
    ric.run_for(2)
    since_s = ric.time_s()
    kill(ric, "broker")
    eventually(lambda: ric.answers() and ric.history("events", event="gap", from_s=since_s - 1))
    for event in 2 * ["cell_fails", "cell_returns"]:
        ric.happen(event, cell=108)
    ric.run_for(2)
    page = new_page(f"{ric.link}&cell=101&from={since_s - 1}&to={ric.pause()}")
    chart = figure(page, "Load")
    assert None in drawn(chart)["Load"]["y"]
    expect(chart.locator(".gap").first).to_be_visible()
    expect(chart.locator("[data-tip*='108']").first).to_be_attached()
    marks = chart.locator(".mark b").all()
    said = "\n".join(mark.get_attribute("data-tip") for mark in marks)
    assert len(re.findall("broker", said, re.I)) == 1
    assert not re.search("a3|power", said)
    boxes = [mark.bounding_box() for mark in marks]
    assert len(boxes) < len(said.splitlines())
    assert all(left["x"] + left["width"] <= right["x"] for left, right in pairwise(boxes))


@apart_from_containers
def test_it_asks_for_a_token_and_names_each_service_that_it_has_lost(ric, new_page):
    page = new_page(ric.link.partition("#")[0])
    notices = page.get_by_role("status")
    expect(notices).to_contain_text("riclab login")
    page.goto(f"{ric.link}wrong")
    page.reload()
    expect(notices).to_contain_text("riclab login")
    page.goto(ric.link)
    expect(page.get_by_role("button", name="Pause")).to_be_visible()
    for service, words in [("emulator", "emulator does not"), ("broker", "broker is down"), ("smo", "SMO does not")]:
        victim = ric.service(service)
        victim.suspend()  # Or the demo might replace it before the page can notice.
        try:
            expect(notices).to_contain_text(words)
        finally:
            victim.resume()
        expect(notices).not_to_contain_text("Disconnected")


@pytest.mark.xdist_group("docker")
@pytest.mark.timeout(900)
def test_under_compose_the_charts_have_every_second_too(browser, compose, new_page, monkeypatch):  # noqa: F811
    with socket.socket() as free:  # A port that Compose picks would change with the SMO's restart.
        free.bind(("127.0.0.1", 0))
        monkeypatch.setenv("RICLAB_PORT", str(free.getsockname()[1]))
    monkeypatch.setenv("RICLAB_SCENARIO", "campus-base")
    compose("up", "--detach", "--wait")
    riclab("login")
    with Ric(Login.current().link) as ric:
        every_second_story(ric, new_page, lambda service: compose("restart", "--no-deps", "--timeout", "0", service))
