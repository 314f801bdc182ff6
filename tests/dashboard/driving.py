"""What a visitor does to the page, and an operator to the RIC behind it."""

import base64
import time

import httpx
import psutil
import pytest

from benchmarks.demo import smo_client
from tests.support import eventually

MARKUP = "<img src=x onerror=alert(1)><b>bold</b>"
# Chromium drops the requests that are under way when a container starts or stops, so no other test may do that.
apart_from_containers = pytest.mark.xdist_group("docker")
POLICIES = "/A1-P/v2/policytypes/ORAN_TrafficSteeringPreference_2.0.0/policies"


def expect(locator):
    from playwright.sync_api import expect

    return expect(locator)


def press(scope, name):
    """By keyboard."""
    button = scope.get_by_role("button", name=name, exact=True).first
    expect(button).to_be_enabled()
    button.press("Enter")


def row(page, name):
    return page.get_by_role("row").filter(has=page.get_by_role("button", name=name, exact=True))


def figure(scope, title):
    return scope.get_by_role("figure", name=title, exact=True)


def drawn(chart):
    """What plotly.js has drawn, once it has: its `range` of time, and for each series by name its `x` and `y`."""
    chart.scroll_into_view_if_needed()
    expect(chart.locator(".main-svg").first).to_be_attached()
    script = """(plot) => ({
        range: plot.layout.xaxis.range,
        ...Object.fromEntries(plot.data.map(({ name, x, y }) => [name, { x, y }])),
    })"""
    return chart.locator(".plot").evaluate(script)


def soon(page, condition, seconds=60):
    """Like `eventually`, while the page's requests go on being handled."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        page.wait_for_timeout(100)
    return value


class Ric:
    """A running SMO, through its API. `process` is that of its demo, if it has one."""

    def __init__(self, link, process=None):
        self.link = link
        self.process = process
        self._http = smo_client(link)

    def __enter__(self):
        eventually(lambda: self.answers() and self.get("/api/history"))
        self.network = self.get("/api/history")[0]["network"]
        return self

    def __exit__(self, *_):
        self._http.close()

    def answers(self):
        try:
            return self._http.get("/api/lab").is_success and bool(self.get("/api/networks"))
        except httpx.TransportError:
            return False

    def call(self, method, path, body=None, **query):
        response = self._http.request(method, path, json=body, params=query)
        assert response.is_success, response.text
        return response

    def get(self, path, **query):
        return self.call("GET", path, **query).json()

    def history(self, table, **query):
        return self.get(f"/api/networks/{self.network}/history/{table}", **query)

    def time_s(self):
        return self.get("/api/lab")["time_s"]

    def set_speed(self, speed):
        self.call("PUT", "/api/lab/speed", {"speed": speed})

    def run_for(self, seconds):
        until_s = self.time_s() + seconds
        eventually(lambda: self.time_s() >= until_s)

    def pause(self):
        """Returns the time at which it stands."""
        self.set_speed(0)
        return self.time_s()

    def happen(self, event, **keys):
        self.call("POST", "/api/lab/events", {"event": event, **keys})

    def xapp(self, name):
        return next((xapp for xapp in self.get("/api/xapps") if xapp["name"] == name), None)

    def wait_for(self, name, state="running"):
        eventually(lambda: self.xapp(name)["state"] == state)

    def deploy(self, name, source, **query):
        """The source defines the class `Own`."""
        files = {"own.py": base64.b64encode(source.encode()).decode()}
        self.call("PUT", f"/api/xapps/{name}", {"entry": "own.py:Own", "files": files}, **query)

    def remove(self, name):
        self.call("DELETE", f"/api/xapps/{name}")

    def service(self, name):
        """The demo's process of the emulator, the broker or the SMO. The demo replaces one that is killed."""
        return next(child for child in psutil.Process(self.process.pid).children() if name in child.cmdline())
