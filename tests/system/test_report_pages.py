"""The pages of `riclab report` and `riclab compare`."""

import json
import re
import shutil

import polars as pl
import pytest

from e2proto.errors import InputError
from ric.sdk import Handover, XApp, on
from riclab import Recording, Testbed
from riclab.experiments import comparison
from riclab.experiments.report import Report
from riclab.recording_page import draw
from riclab.recording_page.rows import outage_rows
from tests.support import EXACT

MARKUP = '</script><img src=x onerror=alert(1)> "so" & <b>bold</b>'
# UE 1 drives from cell 11 into cell 22 at 0.5 s, and UE 2 stays.
TRACE = """time_s,ue,cell,rsrp_dbm
0,1,11,-80\n0,1,22,-130\n0,2,11,-70
0.5,1,11,-135\n0.5,1,22,-85\n0.5,2,11,-70
9,1,11,-135\n9,1,22,-85\n9,2,11,-70
"""


class Tardy(XApp):
    wait_ms: float = 1000

    @on.ues(period_ms=100, measurements=["rsrp_dbm", "neighbour_rsrp_dbm"])
    def steer(self, ues):
        if ues.time_ms == self.wait_ms:
            self.send(Handover(1, 22, reason=MARKUP))


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")
    (folder / "trace.csv").write_text(TRACE)
    settings = EXACT | {"channel.trace": folder / "trace.csv", "description": MARKUP}
    with Testbed("campus-base", [Tardy()], settings=settings, out=folder / "drive") as bed:
        bed.run(2)
    return folder / "drive"


@pytest.fixture
def as_if_live(recorded, tmp_path):
    """The same with the tables of a live network's recording, which has no steps and no ticks."""
    folder = shutil.copytree(recorded, tmp_path / "live", ignore=shutil.ignore_patterns("*_steps", "ticks", "ues"))
    is_late = (pl.col("id") == 1) & pl.col("time_ms").is_between(600, 1000)
    ues = Recording(recorded).table("ues")
    ues = ues.with_columns(
        period_ms=100.0,
        outage_pct=pl.when(is_late).then(100.0).otherwise(0),
        outage_cause=pl.when(is_late).then(pl.lit("late_handover")),
    )
    (folder / "ues").mkdir()
    ues.collect().write_parquet(folder / "ues" / "000000.parquet")
    manifest = json.loads((folder / "recording.json").read_text())
    del manifest["scenario"]
    manifest |= {"description": "", "live": {"network": "town", "run": 3, "from_s": 0, "to_s": 2}}
    (folder / "recording.json").write_text(json.dumps(manifest))
    return folder


def page_of(report, folder):
    report.write(folder / "report.html")
    return folder / "report.html"


def text_of(page):
    return re.sub(r"(?s)<script.*?</script>", "", page.read_text(encoding="utf-8"))


def compared(**outages_pct):
    rows = [
        dict.fromkeys(comparison.DIRECTIONS, 1.0)
        | {"scenario": "town", "arm": arm, "seed": seed, "error": None, "outage_pct": outage_pct}
        | {"cpu_need_pct": 50.0 + outage_pct, "cpu_over_pct": 50.0 - outage_pct}
        for arm, of_seeds in outages_pct.items()
        for seed, outage_pct in enumerate(of_seeds)
    ]
    report = Report("Compared")
    comparison.draw(pl.DataFrame(rows), report)
    return report


def test_a_recording_names_its_scenario_its_settings_and_its_causes(recorded, tmp_path):
    text = text_of(page_of(draw(Recording(recorded)), tmp_path))
    for expected in (
        "The scenario campus-base, with seed 1.",
        "wait_ms=1000",
        "measurements.noise_db",
        "Late handover",
    ):
        assert expected in text
    assert "<img" not in text
    with pytest.raises(InputError, match="no UE 3"):
        draw(Recording(recorded), [3])


def test_the_pages_outage_is_the_kpis_also_where_ues_ask_for_little(tmp_path):
    with Testbed("demo", settings={"xapps": []}, out=tmp_path / "run") as bed:
        outage_pct = bed.run(0.2).kpis["outage_pct"]
    rows = outage_rows(Recording(tmp_path / "run")).collect()
    assert (rows["demand_mbps"] < bed.scenario.traffic.outage_mbps).any()
    assert rows["outage_pct"].mean() == pytest.approx(outage_pct)


def test_a_live_networks_recording_is_drawn(as_if_live):
    text = text_of(page_of(draw(Recording(as_if_live)), as_if_live))
    assert "Run 3 of the live network town, from 0 to 2 s." in text
    assert '>Late handover</td><td class="">12.5<' in text


@pytest.mark.parametrize(
    ("arms", "sentence"),
    [
        (
            {"a3": [5, 6] * 3, "mine": [1, 2] * 3},
            "Compared with a3 in town, mine has less outage (1.5% against 5.5%) and no clear difference in goodput",
        ),
        ({"a3": [5, 6], "mine": [1, 2]}, "no clear difference in outage (1.5% against 5.5%)"),
        ({"a3": [5, 6]}, "In town, a3 has a mean outage of 5.5% and a mean goodput of 1 Mbit/s."),
    ],
)
def test_a_comparison_opens_with_its_finding_and_the_kpis_that_matter(tmp_path, arms, sentence):
    text = text_of(page_of(compared(**arms), tmp_path))
    assert sentence in re.search(r"</h1><p>(.*?)</p>", text)[1]
    lead, rest = text.split("<details>")
    assert re.findall(r'<tr><td class="">([^<]+)', lead) == ["Outage, %", "Mean goodput, Mbit/s"]
    assert "energy_j" in rest


def test_the_terminal_leads_with_no_slight_change_and_hides_no_clear_one():
    rows = [
        dict.fromkeys(comparison.DIRECTIONS, 1.0)
        | {"scenario": "town", "arm": arm, "seed": seed, "error": None, "tx_power_mean_w": watts}
        | {"load_balance": balance + seed * watts / 1000}
        for arm, watts, balance in (("none", 34.9, 0.5), ("mine", 34.91, 0.6))
        for seed in range(5)
    ]
    report = Report("Compared")
    comparison.draw(pl.DataFrame(rows), report)
    lead, others = ([row[0] for row in table[1:] if row[0]] for table in report.summary)
    assert (lead, others) == (["outage_pct", "goodput_mean_mbps"], ["load_balance", "tx_power_mean_w"])


@pytest.mark.slow
def test_in_a_browser_the_pages_explain_keep_text_as_text_and_keep_to_themselves(recorded, as_if_live, tmp_path):
    expect = pytest.importorskip("playwright.sync_api", reason="needs the extra [browser]").expect
    from benchmarks.browser import CHROMIUM, blank_page

    if not CHROMIUM:
        pytest.skip("needs Chromium")
    with blank_page() as page:
        page.set_default_timeout(120_000)
        errors, urls = [], []
        page.on("console", lambda message: message.type == "error" and errors.append(message.text))
        page.on("pageerror", lambda error: errors.append(error.stack))
        page.on("request", lambda request: urls.append(request.url))

        def visit(file):
            page.goto(file.as_uri())
            buttons = page.locator(".modebar-btn").evaluate_all("all => all.map(button => button.dataset.title)")
            assert "Zoom" in buttons
            assert not re.search("share|cloud|studio", " ".join(buttons), re.IGNORECASE)
            assert page.locator("img").count() == 0

        visit(page_of(draw(Recording(recorded)), recorded))
        moment, control = page.locator(".moment"), page.locator(".control")
        page.get_by_label("Time, s").fill("0.8")
        expect(moment).to_contain_text(re.compile(r"Outage: Late handover.*RSRP, dBm-135.*RSRP, dBm-85.*wanted(8|12)"))
        page.get_by_label("Time, s").fill("0.3")
        expect(moment).to_contain_text("No outage.")
        assert page.locator(".chart .shapelayer path").count() >= 1

        page.locator(".chart .point").hover(force=True)
        expect(page.locator(".chart .hovertext")).to_have_text(f"tardy: {MARKUP}")
        expect(control).to_contain_text(MARKUP)
        expect(control).to_contain_text(re.compile(r"answered the report of 1 s.*rsrp_dbm-85.*rsrp_dbm-135"))
        page.get_by_role("combobox").first.select_option(label="UE 2: 0.0% outage")
        assert page.locator(".chart .shapelayer path").count() == 0

        visit(page_of(draw(Recording(as_if_live)), as_if_live))
        page.get_by_label("Control").select_option(label="1 s: Handover")
        expect(control).to_contain_text(re.compile(r"lacks what the xApp was given. At 1 s.*rsrp_dbm-135"))

        visit(page_of(compared(**{"a3": [5, 6] * 3, MARKUP: [1, 2] * 3}), tmp_path))
        assert MARKUP in page.locator(".ytick").all_text_contents()
        assert errors == []
        assert all(url.startswith(("file:", "data:", "blob:")) for url in urls)
