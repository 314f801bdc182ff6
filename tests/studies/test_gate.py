"""`riclab compare --baseline`: its rule, the baselines that it takes, and its summary."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import yaml
from rich.markdown import Markdown
from typer.testing import CliRunner

from e2sim.inputs.bundled import SCENARIOS
from riclab import InputError, RunError
from riclab.cli import make_app
from riclab.deploy.scaffold import create
from riclab.experiments import comparison, gate, gate_summary
from riclab.experiments.baseline import Baseline, load_baseline
from riclab.experiments.folder import Folder
from riclab.experiments.gate import GateVerdict
from tests.support import ROOT, STRONGEST

STORED = ROOT / "tests" / "release" / "stored"
COMMAND = shlex.split(json.loads((STORED / "experiment" / "settings.json").read_text())["command"])[1:-2]


def runs(kpi, values, arm="mine", error=None):
    rows = [{"scenario": "town", "arm": arm, "seed": seed, kpi: x, "error": error} for seed, x in enumerate(values)]
    return pl.DataFrame(rows, schema_overrides={kpi: pl.Float64})


def verdict(text, before, after):
    limits = gate.parse_limits([text])
    baseline = Baseline(Path(), runs(limits[0].kpi, before), {})
    (check,) = gate.check_all(runs(limits[0].kpi, after).reverse(), baseline, limits)
    return check.verdict


@pytest.mark.parametrize(
    ("limit", "before", "after", "expected"),
    [
        ("outage_pct", [1, 9, 4], [1, 9, 4], GateVerdict.UNCHANGED),
        ("outage_pct=0", [1.2345678], [1.23456781234], GateVerdict.UNCHANGED),
        ("outage_pct", [2], [9], GateVerdict.WORSE),
        ("outage_pct", [2, 3], [20, 12], GateVerdict.WORSE),
        ("outage_pct", [1, 10, 30], [8, 25, 70], GateVerdict.WORSE),
        ("outage_pct", [1] * 6, [2, 2, 2, 2, 2, 99], GateVerdict.WORSE),
        ("outage_pct", [1] * 6, [0.9, 3, 3, 3, 3, 3], GateVerdict.WORSE),
        ("outage_pct", [10, 50, 90], [10.1, 50.11, 90.12], GateVerdict.WORSE),
        ("outage_pct", [4, 6] * 5, [4, 6, 4, 6, 4, 6, 3.9, 100, 100, 100], GateVerdict.WORSE),
        ("goodput_mean_mbps=2%", [5, 5.4] * 5, [*[5, 5.4] * 4, 0, 0], GateVerdict.WORSE),
        ("outage_pct", [4, 6, 4, 6, 4], [4, 6, 4, 6, 14.5], GateVerdict.WORSE),
        ("outage_pct", [4, 6, 4, 6, 4], [4, 6, 4, 6, 13.5], GateVerdict.UNCLEAR),
        ("outage_pct", [4, 6, 4, 6], [4, 6, 4, 30], GateVerdict.UNCLEAR),
        ("outage_pct", [4, 4.01, 4, 4, 4], [4, 4.01, 4, 4, 4.5], GateVerdict.UNCLEAR),
        ("radio_link_failures", [0] * 5, [0, 0, 0, 0, 1], GateVerdict.UNCLEAR),
        ("outage_pct", [10], [10.6], GateVerdict.WORSE),
        ("outage_pct", [10], [10.4], GateVerdict.UNCLEAR),
        ("outage_pct", [10, 10], [10.1, 10.3], GateVerdict.UNCLEAR),
        ("outage_pct", [5, 5, 5], [4, 7, 6], GateVerdict.UNCLEAR),
        ("outage_pct", [5] * 5, [4] * 5, GateVerdict.BETTER),
        ("goodput_mean_mbps", [5] * 5, [4] * 5, GateVerdict.WORSE),
        ("goodput_mean_mbps=1", [5] * 5, [4] * 5, GateVerdict.TOLERATED),
        ("goodput_mean_mbps=0.9", [5] * 5, [4] * 5, GateVerdict.WORSE),
        (" Goodput_Mean_Mbps = 20 % ", [5] * 5, [4] * 5, GateVerdict.TOLERATED),
        ("goodput_mean_mbps=19%", [5] * 5, [4] * 5, GateVerdict.WORSE),
        ("goodput_mean_mbps=1%", [100, 100], [98, 96], GateVerdict.WORSE),
        ("rsrp_gain_db=50%", [-2, -2], [-2.5, -2.5], GateVerdict.TOLERATED),
        ("radio_link_failures=10%", [0, 0], [1, 3], GateVerdict.WORSE),
        ("handover_success_pct", [99, 98], [None, None], GateVerdict.NO_LONGER_DEFINED),
        ("handover_success_pct", [99, None, 98], [50, 100, None], GateVerdict.WORSE),
        ("handover_success_pct", [None, None], [50, None], GateVerdict.UNDEFINED),
        ("degradation_ms", [80] * 5, [None] * 5, GateVerdict.BETTER),
        ("degradation_ms", [None, None], [80, 300], GateVerdict.WORSE),
    ],
)
def test_the_rule(limit, before, after, expected):
    assert verdict(limit, before, after) is expected


@pytest.mark.parametrize(
    ("seeds", "checks", "noise", "most"), [(2, 1, 0.03, 0.05), (3, 1, 0.2, 0.1), (5, 1, 0.2, 0.045), (10, 6, 0.2, 0.04)]
)
def test_chance_alone_rarely_fails_a_whole_gate(seeds, checks, noise, most):
    level = gate.confidence(checks)
    trials = np.random.default_rng(1).normal(1, noise, (600, checks, 2, seeds))
    limit = gate.Limit("outage_pct")
    failed = [any(gate.check_one("", "", limit, *pair, level).verdict.fails for pair in trial) for trial in trials]
    assert np.mean(failed) < most


@pytest.mark.parametrize(("arms", "expected"), [(1, GateVerdict.WORSE), (4, GateVerdict.UNCLEAR)])
def test_more_arms_widen_each_interval(arms, expected):
    def of_each_arm(values):
        return pl.concat(runs("outage_pct", values, arm=str(arm)) for arm in range(arms))

    baseline = Baseline(Path(), of_each_arm([100] * 5), {})
    checks = gate.check_all(of_each_arm([100, 101, 102, 102, 102]), baseline, [gate.Limit("outage_pct")])
    assert {check.verdict for check in checks} == {expected}


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        (["outage"], "Did you mean 'outage_pct'"),
        (["handover_attempts"], "neither more nor less handover_attempts"),
        (["outage_pct", "OUTAGE_PCT=1"], "outage_pct twice"),
        *(([f"outage_pct={bad}"], "should be a number from 0 up") for bad in ["", "-1", "nan", "inf", "0,5", "%"]),
    ],
)
def test_a_limit_that_means_nothing_is_refused(texts, message):
    with pytest.raises(InputError, match=message):
        gate.parse_limits(texts)


class InTurn:
    """Stands in for the machine's cores, whose processes take seconds to start."""

    def map(self, function, items):
        return enumerate(map(function, items))


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    """The working directory, with 0.1's scenario and its results in `experiment`."""
    shutil.copytree(STORED / "experiment", tmp_path / "experiment")
    shutil.copy(STORED / "scenario.yaml", tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("riclab.experiments.workers.Cores", InTurn)
    monkeypatch.setattr("riclab.experiments.report.get_plotlyjs", str)
    return tmp_path


def compare(*more, command=COMMAND):
    options = ["--out", "new", "--baseline", "experiment", "--fail-if-worse", "outage_pct", *more]
    return CliRunner().invoke(make_app(), [*command, *options], catch_exceptions=False).stdout


def edit(path, old, new):
    text = Path(path).read_text()
    assert old in text
    Path(path).write_text(text.replace(old, new))


@pytest.mark.slow
def test_the_first_releases_results_are_a_baseline_that_todays_code_meets(checkout):
    settings = json.loads(Path("experiment/settings.json").read_text())
    del settings["scenarios"]["scenario.yaml"]["carrier"]["bler"]  # As if a later version had added it.
    Path("experiment/settings.json").write_text(json.dumps(settings))
    edit("scenario.yaml", "Three cells", "3 cells")
    assert compare("--fail-if-worse", "energy_j=0").count("unchanged") == 4
    assert Path("new/gate.md").read_text().startswith("## No check against the baseline failed")
    assert "No check against the baseline failed" in Path("new/report.html").read_text(encoding="utf-8")


@pytest.mark.slow
def test_a_worse_arm_fails_and_is_named(checkout):
    edit("experiment/results.csv", ",12.5,", ",2.5,")
    edit("experiment/results.csv", ",10.354950904846191,", ",20,")
    edit("experiment/results.csv", ",9.955619812011719,", ",15,")
    with pytest.raises(RunError, match=r"1 of 4 checks .*\n  goodput_mean_mbps of a3,.* in scenario.yaml: worse$"):
        compare("--fail-if-worse", "goodput_mean_mbps=2%")
    assert "| 2 of 2 | 2% = 0.35 | **worse** |" in Path("new/gate.md").read_text()


def test_runs_that_all_crash_fail_with_a_summary(checkout, monkeypatch):
    monkeypatch.setattr("riclab.experiments.runs.Testbed", None)
    with pytest.raises(RunError, match="the arm none crashed in 2 of 2 runs"):
        compare()
    summary = Path("new/gate.md").read_text()
    assert summary.count("**crashed**") == 2
    assert "TypeError" in summary


def test_new_results_leave_no_earlier_summary(tmp_path):
    Folder(tmp_path, {}).write_gate("passed")
    Folder(tmp_path, {}).write_results(runs("outage_pct", [1]))
    assert not (tmp_path / "gate.md").exists()


@pytest.mark.parametrize(
    ("more", "message"),
    [
        (["--seeds", "3"], "seeds: 5 to 6 there, 5 to 7 here"),
        (["--seeds", "1"], "seeds: 5 to 6 there, 5 to 5 here"),
        (["--seconds", "1"], "seconds is 0.6 there, 1.0 here"),
        (["--set", "cells.count=4"], "scenario.yaml: cells.count is 3 there, 4 here"),
        (["--set", "events=[]"], r"events is .*cell_fails.* there, \[\] here"),
        (["--set", "xapps=a3"], "xapps is .*hysteresis_db=1"),
        (["--arm", "lookahead"], r"arms: none \| .* there, .*lookahead here"),
        (["hex"], "scenarios: scenario.yaml there, scenario.yaml, hex here"),
        (["--out", "new/../experiment", "--force"], "is the baseline"),
        (["--baseline", "absent"], "not a folder"),
        (["--baseline", "."], "cannot read settings.json"),
    ],
)
def test_another_experiment_is_refused_before_any_run(checkout, more, message):
    with pytest.raises(InputError, match=message):
        compare(*more)
    assert not Path("new").exists()


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("results.csv", "none,6,", "none,7,", "lacks the run of none in scenario.yaml with seed 6"),
        ("results.csv", "none,6,", "none,5,", "lines 2 and 4 are of the same"),
        ("results.csv", "none,6,", "none,six,", "line 4: seed is 'six'"),
        ("results.csv", "826e54,", "826e54,its process died", "line 4: the run of none .* crashed"),
        ("results.csv", "outage_pct", "other", "lacks the column outage_pct"),
        ("results.csv", ",100.0,0.0,0,0.0,", ",100.0,0.0,0,,", "no run of the baseline experiment defines ping_pong"),
        ("settings.json", '\n  "version": 1', '"version": 2', "format version 2"),
        ("settings.json", '"seeds"', '"other"', "not from `riclab compare`"),
        ("settings.json", '"seeds"', "<<<<<<<", "not valid JSON"),
        ("settings.json", '"bler"', '"later"', "cannot read the scenario .* unknown setting 'carrier.later'"),
    ],
)
def test_a_baseline_that_cannot_serve_is_refused_before_any_run(checkout, file, old, new, message):
    edit(f"experiment/{file}", old, new)
    with pytest.raises(InputError, match=message):
        compare("--fail-if-worse", "ping_pong_pct")
    assert not Path("new").exists()


@pytest.mark.parametrize(("option", "value"), [("--baseline", "experiment"), ("--fail-if-worse", "outage_pct")])
def test_half_a_gate_is_refused(checkout, option, value):
    with pytest.raises(InputError, match=f"{option} needs"):
        CliRunner().invoke(make_app(), [*COMMAND, "--out", "new", option, value], catch_exceptions=False)


@pytest.mark.slow
def test_results_that_a_spreadsheet_saved_again_are_the_same_baseline(checkout):
    results = pl.read_csv("experiment/results.csv").reverse()
    text = results.with_columns(pl.col(pl.Float64).round_sig_figs(9)).write_csv(separator=";", decimal_comma=True)
    Path("experiment/results.csv").write_bytes(f"\ufeff{text};;;\n".replace("\n", "\r\n").encode())
    assert compare("--fail-if-worse", "energy_j=0", "--fail-if-worse", "goodput_mean_mbps=0").count("unchanged") == 6


def test_a_checkout_in_another_folder_is_the_same_experiment_until_its_routes_change(tmp_path):
    def recipe(folder):
        arms = comparison.parse_arms([f"{folder / 'strongest.py'},margin_db=2"])
        return comparison.plan([str(folder / "town.yaml")], arms, [2**62 + 1, 2**62 + 2], None, {})

    for folder in (tmp_path / "old", tmp_path / "new"):
        folder.mkdir()
        (folder / "routes.csv").write_text("time_s,ue,x_m,y_m\n0,7,0,0\n0.8,7,5,5\n")
        (folder / "strongest.py").write_text(f"{STRONGEST.read_text()}# {folder.name}\n")
        (folder / "town.yaml").write_text("version: 1\nues: {routes: routes.csv}\nxapps: ['strongest.py:Strongest']")
    jobs, old = recipe(tmp_path / "old")
    Folder(tmp_path, old).write_results(pl.DataFrame([job.row(outage_pct=job.seed % 4, error=None) for job in jobs]))

    jobs, new = recipe(tmp_path / "new")
    stored = load_baseline(tmp_path, new, ["outage_pct"]).runs
    assert stored.to_dicts() == [job.row(outage_pct=job.seed % 4) for job in jobs]
    edit(tmp_path / "new" / "routes.csv", "5,5", "5,6")
    with pytest.raises(InputError, match=r"ues\.routes is a file whose SHA-256"):
        load_baseline(tmp_path, recipe(tmp_path / "new")[1], ["outage_pct"])


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_each_bundled_scenario_can_be_its_own_baseline(tmp_path, scenario):
    _, recipe = comparison.plan([scenario], {"none": ()}, [1], 1, {"xapps": []})
    Folder(tmp_path, recipe).write_results(
        runs("outage_pct", [5], "none").with_columns(scenario=pl.lit(scenario), seed=1)
    )
    assert load_baseline(tmp_path, recipe, ["outage_pct"]).runs["outage_pct"].to_list() == [5]


def test_an_arm_that_passes_over_its_descriptor_is_told_so(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    create(Path("mine"))
    [note] = comparison.unused_descriptors(comparison.parse_arms(["mine/mine.py", "mine", "a3"]))
    assert "mine/mine.py runs without the settings in mine/xapp.yaml" in note.replace(os.sep, "/")


def test_an_arm_that_looks_like_a_formula_is_found_again(tmp_path):
    jobs, recipe = comparison.plan(["hex"], {"=mine.py": ()}, [1], None, {})
    Folder(tmp_path, recipe).write_results(pl.DataFrame([jobs[0].row(outage_pct=3, error=None)]))
    assert load_baseline(tmp_path, recipe, ["outage_pct"]).runs.rows() == [("hex", "=mine.py", 1, 3)]


@pytest.mark.parametrize("text", ["a|b", "`` <img src=x> `", "[x](y) @team *a* \\", "a\n\n# b\n```\n<b>"])
def test_users_text_stays_text_in_the_summary(text):
    baseline = Baseline(Path(), runs("outage_pct", [1], text), {})
    checks = gate.check_all(runs("outage_pct", [1], text), baseline, [gate.Limit("outage_pct")])
    tokens = Markdown(gate_summary.as_markdown(checks, baseline, [text])).parsed
    _, arm = (tokens[index + 1] for index, token in enumerate(tokens) if token.type == "heading_open")
    assert [(part.type, part.content) for part in arm.children] == [
        ("code_inline", text.replace("\n", " ")),
        ("text", " in "),
        ("code_inline", "town"),
    ]
    assert [token.content for token in tokens if token.type == "fence"] == [f"{text}\n"]


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="the workflow's steps are for bash")
def test_the_example_workflow_fails_a_pull_request_that_breaks_the_xapp(tmp_path):
    workflow = yaml.safe_load((ROOT / "examples" / "github" / "gate.yml").read_text())
    for name in ("old", "new"):
        (tmp_path / name).mkdir()
        shutil.copy(STRONGEST, tmp_path / name)
        (tmp_path / name / "town.yaml").write_text("version: 1\nbase: campus-high-mobility\nduration_s: 5")
    code = STRONGEST.read_text()
    (tmp_path / "new" / "strongest.py").write_text(re.sub(r"(margin_db: float = )\S+", r"\g<1>99", code))
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    variables = {"SCENARIO": "town.yaml", "SEEDS": "2", "PATH": path, "GITHUB_STEP_SUMMARY": "summary"}
    codes = [
        subprocess.call(
            ["bash", "-c", step["run"]],
            cwd=tmp_path / step.get("working-directory", ""),
            env=os.environ | workflow["env"] | variables,
        )
        for step in workflow["jobs"]["gate"]["steps"]
        if "name" in step
    ]
    assert codes == [0, 1, 0]
    assert re.search(r"`outage_pct` .* \*\*worse\*\*", (tmp_path / "summary").read_text())
