"""What the SMO serves the page with. No browser is needed."""

import gzip
from importlib import resources

import pytest
from fastapi import FastAPI
from fastapi.testclient import TestClient

from e2proto.outage import CONGESTION
from e2sim.scenario.events import KINDS, event_schemas
from ric.smo.api import page


@pytest.fixture(scope="module")
def http():
    app = FastAPI()
    app.include_router(page.router)
    page.add_page(app, event_schemas())
    return TestClient(app)


def test_plotly_comes_from_the_installed_package_compressed_and_only_once(http):
    installed = (resources.files("plotly") / "package_data" / "plotly.min.js").read_bytes()
    with http.stream("GET", "/static/plotly.js") as response:
        sent = b"".join(response.iter_raw())
    assert gzip.decompress(sent) == installed
    assert http.get("/static/plotly.js", headers={"Accept-Encoding": "identity"}).content == installed
    again = http.get("/static/plotly.js", headers={"If-None-Match": response.headers["ETag"]})
    assert (again.status_code, again.content) == (304, b"")


def test_the_policy_allows_no_inline_or_foreign_script(http):
    rules = dict(rule.strip().split(" ", 1) for rule in http.get("/").headers["Content-Security-Policy"].split(";"))
    assert rules["default-src"] == "'self'"
    wider = {name: sources for name, sources in rules.items() if sources not in ("'self'", "'none'")}
    assert wider == {"style-src-elem": "'self' 'unsafe-inline'", "img-src": "'self' data:"}


def test_a_browser_asks_before_it_uses_a_file_that_it_has_kept(http):
    assert {http.get(path).headers["Cache-Control"] for path in ("/", "/static/main.js")} == {"no-cache"}


def test_each_kind_of_event_is_described_without_its_time(http):
    kinds = http.get("/api/lab/event-kinds").json()
    assert list(kinds) == list(KINDS)
    assert all(schema["description"] for schema in kinds.values())
    assert list(kinds["cell_degrades"]["properties"]) == ["cell", "factor"]


def test_a_causes_code_is_its_place_in_the_list(http):
    assert http.get("/api/outage-causes").json()[CONGESTION - 1]["kpi"] == "outage_congestion_pct"
