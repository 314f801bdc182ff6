"""The networks' series for Prometheus."""

import re

import pytest
from prometheus_client.parser import text_string_to_metric_families


def samples(rig):
    families = text_string_to_metric_families(rig.http.get("/metrics").text)
    found = [sample for family in families for sample in family.samples if "network" in sample.labels]
    assert all(re.fullmatch("[a-z][a-z0-9_]*", sample.name) for sample in found)
    return {(sample.name, *(sample.labels.get(key) for key in ("cell", "slice"))): sample.value for sample in found}


def test_metrics_have_each_cells_and_slices_kpms_and_no_stale_series(live):
    rig = live()
    rig.run(1)
    cells = rig.client.history("cells", id=101)
    found = samples(rig)
    assert found["ric_cell_load_pct", "101", None] == pytest.approx(cells["load_pct"][-1])
    assert found["ric_cell_volume_mbit_total", "101", None] == pytest.approx(cells["volume_mbit"].sum())
    assert found["ric_slice_prbs_used", "101", "1"] == pytest.approx(cells["prbs_used"][-1])
    assert found["ric_network_outage_pct", None, None] == rig.client.lab().kpis["outage_pct"]
    rig.client.inject("node_disconnects", cell=101)
    rig.run(0.4)
    assert {cell for _, cell, _ in samples(rig)} == {None, "108", "115"}
    rig.client.inject("e2_degrades", loss=1)
    rig.run(1)
    assert {cell for _, cell, _ in samples(rig)} == {None}
    rig.stop_emulator()
    rig.run(0.2)
    assert samples(rig) == {}
