"""What users stored with 0.1 opens whole."""

import json
import shlex

import numpy as np
import pytest

from e2sim.inputs.maps import read_map
from riclab import Recording, Testbed
from riclab.deploy.deployments import deployment
from riclab_xapps.weights import read_weights
from tests.support import read_csv, riclab, run


def lost(old, new, path=""):
    """The paths of those values in `old` that `new` lacks or has changed. `new` may have more keys."""
    if isinstance(old, dict) and isinstance(new, dict):
        return [gone for key in old for gone in lost(old[key], new.get(key, "missing"), f"{path}/{key}")]
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return [gone for index, value in enumerate(old) for gone in lost(value, new[index], f"{path}/{index}")]
    return [] if old == new else [path]


def without_unused_keys(scenario):
    """0.1 wrote every event with the keys of all kinds. These two events take no radius."""
    events = [
        {key: value for key, value in event.items() if value is not None and key != "radius_m"}
        for event in scenario["events"]
    ]
    return scenario | {"events": events}


def test_a_scenario_means_what_it_did(stored):
    with Testbed("scenario.yaml") as bed:
        assert (bed.xapps["a3"].hysteresis_db, bed.xapps["a3"].ttt_ms) == (1, 40)
        assert bed.run().sim_seconds == 1
        assert bed.cells.id.tolist() == [101, 108, 115]
        assert bed.cells.on_air.tolist() == [True, False, True]
        assert bed.cells.max_power_w == pytest.approx([5.01187] * 3)
        assert len(bed.ues) == 6
        first_cell = bed.slices[bed.slices.cell == 101]
    assert first_cell.slice.tolist() == [1, 2 + 256 * 10203]
    assert (first_cell.min_prb_pct.tolist(), first_cell.max_prb_pct.tolist()) == ([0, 20], [90, 100])
    as_0_1_read_it = json.loads((stored / "recording" / "recording.json").read_text())["scenario"]
    assert lost(without_unused_keys(as_0_1_read_it), bed.scenario.model_dump(mode="json")) == []


@pytest.mark.parametrize(
    ("table", "rows", "columns", "last_row"),
    [
        ("ues", 60, 23, {"id": 10016, "rsrp_dbm": -113.38079, "goodput_mbps": 21.020344, "cqi": 7}),
        ("cells", 30, 32, {"id": 115, "prbs_used": 60, "delay_ms": 207.9071, "on_air": True}),
        ("slices", 60, 11, {"cell": 115, "slice": 2611970, "min_prb_pct": 20}),
        ("controls", 26, 10, {"sent_ms": 920, "xapp": "a3", "ue": 10007, "outcome": "preparation_failed"}),
        ("kpis", 1, 30, {"to_ms": 1000, "outage_pct": 8.666667, "digest": "f923e7543ae61d4fd208f347a3c34e46"}),
        ("ue_steps", 300, 12, {"time_ms": 1000, "x_m": 689.5122, "prbs": 60, "has_link": True}),
        ("cell_steps", 150, 7, {"id": 115, "cpu_need": 0.5444953, "site": 101}),
        ("totals", 50, 9, {"handovers_started": 8, "handovers_completed": 0}),
    ],
)
def test_a_recordings_table_is_whole(stored, table, rows, columns, last_row):
    found = Recording("recording").table(table).collect()
    assert found.height == rows
    assert found.width >= columns
    assert found.select(*last_row).row(-1, named=True) == pytest.approx(last_row)


@pytest.mark.slow
def test_a_recording_is_drawn(stored):
    riclab("report", "recording")
    page = (stored / "recording" / "report.html").read_text(encoding="utf-8")
    for text in ("Three cells, two slices and a failure.", "target-sinr", "preparation_failed", "UE 10016"):
        assert text in page


def test_a_map_has_its_cells_buildings_and_gains(stored):
    with Testbed("campus-base", settings={"channel.map": "blocks.map", "cells.count": None}) as bed:
        assert bed.step().kpis["goodput_mean_mbps"] > 0
        assert bed.positions() == {101: pytest.approx((44.3398, 118.9834)), 108: pytest.approx((123.2044, 41.12302))}
    area = read_map(stored / "blocks.map")
    assert (area.resolution_m, area.gain_db.shape, area.outdoors.sum()) == (10, (19, 18, 2), 306)
    assert area.gain_db[3, 5] == pytest.approx([-117.17, -80.92])
    assert area.gain_db.mean(dtype=float) == pytest.approx(-87.169678)
    assert [len(outline) for outline in area.buildings] == [4, 3]


@pytest.mark.parametrize(
    ("name", "model", "count", "magnitude", "scenario", "xapp"),
    [
        ("ddqn", "ddqn", 41414, 1426.310946, "campus-high-mobility", "ddqn"),
        ("derric", "placement", 3332, 338.493398, "derric", "placement,policy=derric"),
        ("sodc", "placement", 3332, 342.404009, "derric", "placement,policy=sodc"),
        ("ppo", "power", 3012, 319.121343, "derric", "power,policy=ppo"),
        ("flmr", "flmr", 2478, 3742.073605, "vran", "cpu-forecast,policy=flmr"),
        ("deepcog", "deepcog", 2478, 13559.025725, "vran", "cpu-forecast,policy=deepcog"),
    ],
)
def test_weights_are_whole_and_their_xapp_acts_on_them(stored, name, model, count, magnitude, scenario, xapp):
    file = stored / "weights" / f"{name}.safetensors"
    numbers = np.concatenate([tensor.ravel() for tensor in read_weights(file, model, {}).values()], dtype=float)
    assert (len(numbers), np.abs(numbers).sum()) == (count, pytest.approx(magnitude))
    with_these = run(scenario, [f"{xapp},weights={file}"], seconds=1.2)
    with_the_shipped = run(scenario, [xapp], seconds=1.2)
    assert with_these.digest != with_the_shipped.digest


@pytest.mark.slow
def test_a_training_resumes_from_its_checkpoint(stored, torch):
    options = ["--policy", "flmr", "--rounds", 40, "--stations", 2, "--samples", 20, "--seed", 3]
    assert "resuming after round 5" in riclab("train", "cpu", *options, "--out", "weights/flmr.safetensors").stdout
    history = read_weights(stored / "weights" / "flmr.safetensors", "flmr", {})["history"]
    assert history[0] == pytest.approx([5, 0.1879], abs=1e-4)
    assert history[-1, 0] == 40


@pytest.mark.slow
def test_an_experiments_settings_repeat_it(stored):
    folder = stored / "experiment"
    settings = json.loads((folder / "settings.json").read_text())
    results = read_csv(folder / "results.csv")
    riclab(*shlex.split(settings["command"])[1:], "--force")

    again = json.loads((folder / "settings.json").read_text())
    assert (again["seeds"], again["seconds"]) == ([5, 6], 0.6)
    assert lost(without_unused_keys(settings["scenarios"]["scenario.yaml"]), again["scenarios"]["scenario.yaml"]) == []
    assert lost(settings["xapps"], again["xapps"]) == []
    new_results = read_csv(folder / "results.csv")
    assert [(row["arm"], row["seed"]) for row in new_results] == [(row["arm"], row["seed"]) for row in results]
    assert new_results[0].keys() >= results[0].keys()


def test_the_scenario_in_an_experiments_settings_opens_as_a_file(stored):
    scenario = json.loads((stored / "experiment" / "settings.json").read_text())["scenarios"]["scenario.yaml"]
    (stored / "again.yaml").write_text(json.dumps(scenario))
    assert run("again.yaml", seconds=0.6).digest == run("scenario.yaml", seconds=0.6, ues__count=4).digest


def test_a_descriptor_keeps_its_grant_and_its_limits(stored):
    descriptor = deployment("counter", None, None).descriptor
    assert descriptor.controls == ["CpuQuota"]
    assert (descriptor.limits.memory_mb, descriptor.limits.cpus, descriptor.limits.tick_s) == (2048, 1.5, 60)
