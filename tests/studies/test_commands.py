"""`riclab compare` and `riclab reproduce`."""

import json
import re

import polars as pl
import pytest

from tests.support import STRONGEST, riclab, run

MISBEHAVING = """
import os
from ric.sdk import XApp, on

class Bad(XApp):
    how: str
    @on.timer(period_ms=20)
    def act(self):
        os._exit(3) if self.how == "die" else {}["<b>bold</b>"]
"""


def page_text(folder):
    return re.sub(r"(?s)<script.*?</script>", "", (folder / "report.html").read_text(encoding="utf-8"))


@pytest.mark.slow
def test_compare_pairs_the_arms_and_writes_what_repeats_it(tmp_path):
    arms = ["--arm", "none", "--arm", f"{STRONGEST},margin_db=2+power,policy=max", "--arm", "none"]
    command = ["compare", "campus-high-mobility", *arms, "--seeds", 6, "--seconds", 3, "--set", "ues.count=60"]
    printed = riclab(*command, "--out", tmp_path).stdout
    results = pl.read_csv(tmp_path / "results.csv")
    assert len(results) == 18
    assert (
        results.filter(arm="none", seed=2)["digest"].item()
        == run("campus-high-mobility", [], 3, 2, ues__count=60).digest
    )
    outage, twin = printed.splitlines()[3:5]
    assert (outage.split()[-1], twin.split()[:2], twin.split()[-1]) == ("better", ["none", "#2"], "0")
    assert not re.search(r"\bnan\b", printed + page_text(tmp_path), re.IGNORECASE)
    assert not re.search(r"(src|href)=.https?:", page_text(tmp_path))
    settings = json.loads((tmp_path / "settings.json").read_text())
    assert (settings["seeds"], settings["scenarios"]["campus-high-mobility"]["ues"]["count"]) == (
        [1, 2, 3, 4, 5, 6],
        60,
    )
    assert list(settings["sha256"]) == [str(STRONGEST)]

    before = (tmp_path / "results.csv").read_bytes()
    assert "--force" in riclab(*command, "--out", tmp_path, code=2).stderr
    assert "unknown xApp" in riclab("compare", "hex", "--arm", "a4", "--out", tmp_path, "--force", code=2).stderr
    assert (tmp_path / "results.csv").read_bytes() == before


@pytest.mark.slow
@pytest.mark.parametrize(("how", "why"), [("raise", "KeyError"), ("die", "its process died")])
def test_an_arm_that_crashes_is_named_and_the_others_are_kept(tmp_path, how, why):
    (tmp_path / "=bad.py").write_text(MISBEHAVING)
    bad = f"=bad.py,how={how}"
    done = riclab(
        "compare",
        "hex",
        "--arm",
        "a3",
        "--arm",
        bad,
        "--seeds",
        2,
        "--seconds",
        0.2,
        "--out",
        "out",
        code=1,
        cwd=tmp_path,
    )
    assert f"the arm {bad} crashed in 2 of 2 runs" in done.stderr
    assert why in done.stderr
    results = pl.read_csv(tmp_path / "out" / "results.csv")
    assert results.select("arm", pl.col("outage_pct").is_not_null()).rows() == [("a3", True), (f"'{bad}", False)] * 2
    assert "<b>" not in page_text(tmp_path / "out")


@pytest.mark.slow
def test_a_comparison_whose_runs_all_crash_replaces_nothing(tmp_path):
    (tmp_path / "bad.py").write_text(MISBEHAVING)
    (tmp_path / "results.csv").write_text("earlier")
    command = ["compare", "hex", "--arm", "bad.py,how=raise", "--seeds", 1, "--out", ".", "--force"]
    assert "crashed in 1 of 1 runs" in riclab(*command, code=1, cwd=tmp_path).stderr
    assert (tmp_path / "results.csv").read_text() == "earlier"
    assert not (tmp_path / "settings.json").exists()


@pytest.mark.slow
def test_the_quick_handover_study_judges_every_claim_and_settles_none(tmp_path):
    printed = riclab("reproduce", "handover", "--quick", "--out", tmp_path).stdout
    assert len(re.findall(r"heuristic has the least outage .* too close to call", printed)) == 3
    results = pl.read_csv(tmp_path / "results.csv")
    assert len(results) == 3 * 9 * 2
    assert results.filter(arm="heuristic")["critic"].is_between(0, 1).all()
    assert "The paper&#x27;s claims" in page_text(tmp_path)


@pytest.mark.slow
def test_the_quick_placement_study_has_every_arm_and_plot(tmp_path):
    assert (
        "derric's latency is lower than sosc's" in riclab("reproduce", "placement", "--quick", "--out", tmp_path).stdout
    )
    cost = dict(pl.read_csv(tmp_path / "results.csv").filter(part="sweep").group_by("arm").agg(pl.mean("cost")).rows())
    assert cost["derric"] == pytest.approx(cost["optimal"], rel=0.05)
    assert cost["sosc"] > 1.025
    assert page_text(tmp_path).count("plotly-graph-div") == 8
