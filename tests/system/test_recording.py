import json
import re

import polars as pl
import pytest

from e2proto.outage import OUTAGE_KPIS
from ric.sdk import CpuQuota, XApp, on
from riclab import InputError, Recording, RunError, Testbed
from tests.e2sim.test_events import EVENTS
from tests.support import background, eventually, riclab, run


def recomputed(recording):
    """Every KPI again, by its definition in the docs, from the recorded steps alone."""
    ues, cells, totals = (recording.table(name).collect() for name in ("ue_steps", "cell_steps", "totals"))
    total, step_s, goodput = totals.row(-1, named=True), 0.02, pl.col("goodput_mbps").cast(float)
    ues = ues.with_columns(out=goodput < pl.min_horizontal(pl.col("demand_mbps").fill_nan(None), 1))
    active = ues.filter((pl.col("demand_mbps") != 0) | (goodput > 0))["goodput_mbps"].cast(float)
    each = ues.group_by("id").agg(
        goodput.mean(), pl.mean("out"), spells=(pl.col("out") > pl.col("out").shift(fill_value=False)).sum()
    )
    served = ues.join(cells, left_on=["time_ms", "serving_cell"], right_on=["time_ms", "id"])
    loads = served.group_by("time_ms", "serving_cell").agg(pl.sum("prbs"))
    spare, energy_j, ended = (
        cells["cpu_quota"] - cells["cpu_need"],
        cells["power_draw_w"].cast(float).sum() * step_s,
        total["handovers_ended"],
    )
    balance = pl.col("prbs").sum() ** 2 / (cells["id"].n_unique() * (pl.col("prbs") ** 2).sum())
    failures = {name: total[name] for name in ("too_late_handovers", "too_early_handovers", "wrong_cell_handovers")}
    return {
        "goodput_mean_mbps": active.mean(),
        "goodput_p05_mbps": round(active.sort()[-(-len(active) // 20) - 1], 3),
        "outage_pct": 100 * ues["out"].mean(),
        **{kpi: 100 * (ues["outage_cause"] == cause).sum() / len(ues) for cause, kpi in OUTAGE_KPIS.items()},
        "degradation_ms": 1000 * step_s * ues["out"].sum() / each["spells"].sum(),
        "qos_satisfaction_pct": 100 * (each["out"] <= 0.05).mean(),
        "fairness": each["goodput_mbps"].mean() ** 2 / (each["goodput_mbps"] ** 2).mean(),
        "handover_attempts": total["handovers_started"],
        "handover_success_pct": 100 * total["handovers_completed"] / ended,
        "admission_failure_pct": 100 * total["admissions_refused"] / ended,
        "ping_pongs": total["ping_pongs"],
        "ping_pong_pct": 100 * total["ping_pongs"] / ended,
        "rsrp_gain_db": total["rsrp_gain_db"] / total["handovers_completed"],
        "interruption_pct": 100 * (~ues["has_link"]).mean(),
        "radio_link_failures": total["link_failures"],
        **failures,
        "handover_failures": sum(failures.values()),
        "prb_satisfaction_pct": 100 * ues["prbs"].sum() / ues["demand_prbs"].sum(),
        "load_balance": loads.group_by("time_ms").agg(balance)["prbs"].mean(),
        "energy_j": energy_j,
        "energy_j_per_mbit": energy_j / (active.sum() * step_s),
        "transport_latency_ms": served["site_latency_ms"].mean(),
        "controllers": cells.group_by("time_ms").agg(pl.n_unique("site"))["site"].mean(),
        "controller_moves": total["controller_moves"],
        "tx_power_mean_w": served["tx_power_w"].mean(),
        "pdr_pct": 100 * ues["pdr"].mean(),
        "cpu_need_pct": 100 * cells["cpu_need"].mean(),
        "cpu_over_pct": 100 * spare.clip(0).mean(),
        "cpu_under_pct": 100 * (-spare).clip(0).mean(),
        "cpu_violation_pct": 100 * (spare < 0).mean(),
    }


@pytest.mark.slow
@pytest.mark.parametrize("mode", ["inproc", "processes"])
def test_a_recording_changes_nothing_and_gives_back_what_the_run_printed(tmp_path, mode):
    command = ["run", "demo", "--seconds", 4, "--set", f"events={json.dumps(EVENTS)}", "--json", "--out", tmp_path]
    printed = json.loads(riclab(*command, "--mode", mode).stdout)
    recording = Recording(tmp_path)
    assert printed["digest"] == run("demo", seconds=4, events=EVENTS).digest
    assert recomputed(recording) == pytest.approx(printed["kpis"], rel=1e-5, abs=1e-6)
    assert recording.table("kpis").select(list(printed["kpis"])).collect().to_dicts() == [printed["kpis"]]
    outcomes = dict(recording.table("controls").group_by("outcome").len().collect().rows())
    assert outcomes == {"applied": printed["controls"]["applied"], **printed["controls"]["failed"]}
    assert recording.table("ues").select("time_ms").unique().collect().height == 40
    assert "already holds a recording" in riclab(*command, code=2).stderr


@pytest.mark.slow
def test_what_was_written_before_a_kill_still_opens_and_draws(tmp_path):
    with background("run", "demo", "--seconds", 100_000, "--out", tmp_path) as process:
        eventually(lambda: len(list(tmp_path.glob("ue_steps/*"))) > 1)
        process.kill()
    assert Recording(tmp_path).table("controls").filter(control="TxPower").collect()["ue"].min() == 10_001
    riclab("report", tmp_path)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert ("did not finish" in page, len(re.findall(r"UE \d+: [\d.]+% outage", page))) == (True, 60)


def test_a_later_format_is_refused(tmp_path):
    Testbed("hex", settings={"ues.count": 0}, out=tmp_path).start().stop()
    riclab("report", tmp_path)
    (tmp_path / "recording.json").write_text('{"version": 3}')
    with pytest.raises(InputError, match="format version 3"):
        Recording(tmp_path)


def test_controls_that_the_broker_could_not_keep_fail_the_recording(tmp_path, monkeypatch):
    monkeypatch.setattr("ric.broker.roster.AUDIT_BYTES", 2000)
    with pytest.raises(RunError, match="more controls than can be recorded"), Testbed("derric", out=tmp_path) as bed:
        bed.run(2)


def test_a_burst_of_controls_after_a_quiet_time_is_fetched_before_the_broker_is_full(tmp_path, monkeypatch):
    class Bursts(XApp):
        @on.cells(period_ms=20, measurements=[])
        def act(self, cells):
            if self.now_ms > 2000:
                self.send(CpuQuota(cells.id[0], 90, reason="x" * 1000))

    monkeypatch.setattr("ric.broker.roster.AUDIT_BYTES", 80_000)  # Enough for one second, and not for two.
    monkeypatch.setattr("riclab.testbed.recorder.FLUSH_S", 1000)
    with Testbed("hex", [Bursts()], settings={"ues.count": 2, "cells.count": 2}, out=tmp_path) as bed:
        applied = bed.run(6).controls["applied"]
    assert Recording(tmp_path).table("controls").collect().height == applied > 190
