"""The dashboard in Chromium, for tests, benchmarks and pictures."""

import shutil
import time
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("google-chrome")
LAPTOP = {"width": 1366, "height": 768}
PHONE = {"width": 360, "height": 740}


@contextmanager
def chromium():
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=CHROMIUM) as browser:
        yield browser


@contextmanager
def blank_page():
    with chromium() as browser:
        yield browser.new_page(viewport=LAPTOP)


def ask(page, expression):
    """The value of JavaScript that may use the page's `state`."""
    return page.evaluate(f"import('/static/state.js').then(({{ state }}) => {expression})")


def wait_until(page, expression, seconds=90):
    deadline = time.monotonic() + seconds
    while not ask(page, expression):
        assert time.monotonic() < deadline, f"never true: {expression}"
        page.wait_for_timeout(50)
