import os
from contextlib import ExitStack, contextmanager

import pytest

from benchmarks.demo import demo
from tests.dashboard.driving import Ric


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api", reason="needs the extra [browser]")
    from benchmarks.browser import CHROMIUM, chromium

    if not CHROMIUM:
        pytest.skip("needs Chromium")
    playwright.expect.set_options(timeout=60_000)
    with chromium() as browser:
        yield browser


@pytest.fixture
def new_page(browser):
    """Opens a browser with nothing stored. No script may fail in it, and it may ask nobody but the SMO."""
    from benchmarks.browser import LAPTOP

    faults = []

    def note_message(message):
        if message.type == "error" and "Failed to load resource" not in message.text:  # Chromium's line for a refusal.
            faults.append(message.text)

    def open_page(link, **options):
        page = stack.enter_context(browser.new_context(**{"viewport": LAPTOP} | options)).new_page()
        origin = link.partition("#")[0]
        page.set_default_timeout(60_000)
        page.on("console", note_message)
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("request", lambda request: request.url.startswith(origin) or faults.append(request.url))
        page.goto(link)
        return page

    with ExitStack() as stack:
        yield open_page
    assert faults == []


@pytest.fixture(scope="module")
def start_demo(browser, tmp_path_factory):
    @contextmanager
    def start(*arguments):
        environment = os.environ | {"RICLAB_HOME": str(tmp_path_factory.mktemp("home"))}
        with demo(*arguments, env=environment) as (process, link), Ric(link, process) as ric:
            yield ric

    return start
