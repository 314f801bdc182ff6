"""Under a profile, the emulator offers only what a real gNB does."""

import re

import numpy as np
import pytest
from safetensors.numpy import save_file
from typer.testing import CliRunner

from e2proto.errors import InputError, RunError
from ric.sdk import Handover, UePrbCap, XApp, on
from riclab import Testbed
from riclab.catalogue import BUNDLED
from riclab.cli import make_app
from tests.support import ROOT, STRONGEST, Script, riclab

SMALL = {"ues.count": 6, "xapps": []}
EXAMPLES = sorted(path.name for path in (ROOT / "examples").glob("*.py") if "(XApp):" in path.read_text())


class Listener(XApp):
    @on.ues(period_ms=100)
    def keep(self, ues):
        self.latest = ues


def test_a_handover_xapp_is_refused_with_the_names_that_there_are():
    with pytest.raises((InputError, RunError), match=r"unknown measurement of .* Valid: .* also lacks .*ues.sinr_db"):
        Testbed("campus-base", ["heuristic"], settings={"profile": "ocudu"}).run(seconds=1)


def test_an_xapp_that_names_no_measurement_hears_what_the_network_has():
    with pytest.raises(Exception, match=r"no 'neighbour_rsrp_dbm'.* if the network offers it.*goodput_mbps"):
        Testbed("campus-base", [str(STRONGEST)], settings={"profile": "oai"}).run(seconds=1)


@pytest.mark.parametrize(("profile", "cap"), [("ocudu", "applied"), ("oai", "unknown_control")])
def test_only_the_gnbs_controls_are_there(profile, cap):
    with Testbed("slicing", [], settings=SMALL | {"profile": profile}) as bed:
        ue = bed.ues.id[0]
        script = Script().at(20, Handover(ue, bed.cells.id[0]), UePrbCap(ue, 10))
        bed.deploy(script)
        controls = bed.run(seconds=0.2).controls
    assert controls["failed"]["unknown_control"] == (1 if cap == "applied" else 2)
    assert controls["applied"] == (cap == "applied")


def test_a_test_sees_more_than_the_xapp_and_the_run_is_the_same():
    listener = Listener()
    with Testbed("slicing", [listener], settings=SMALL | {"profile": "ocudu"}) as bed:
        digest = bed.run(seconds=0.2).digest
        assert np.isfinite(bed.ues.rsrp_dbm).all()
        assert len(bed.slices) == 6
    ues = listener.latest
    assert "rsrp_dbm" not in ues.columns
    assert ues.load_pct.sum() == pytest.approx(ues.cells.load_pct.sum())
    assert ues.uplink_load_pct.sum() == pytest.approx(ues.cells.uplink_load_pct.sum())
    assert np.isnan(ues.cells["RRC.ConnEstabAtt"]).all()
    with Testbed("slicing", [], settings=SMALL) as bed:
        assert bed.run(seconds=0.2).digest == digest


def test_describe_lists_what_the_profile_offers():
    text = CliRunner().invoke(make_app(), ["describe", "hex", "--set", "profile=ocudu"], env={"COLUMNS": "200"}).output
    assert "UePrbCap" in text
    assert "RACH.PreambleDedCell" in text
    assert "neighbour_rsrp_dbm" not in text
    assert "CellSleep" not in text


@pytest.mark.slow
@pytest.mark.parametrize("profile", ["ocudu", "oai"])
def test_a_run_under_a_profile_is_recorded_drawn_and_replayed(tmp_path, profile):
    with Testbed("slicing", [Listener()], settings=SMALL | {"profile": profile}, out=tmp_path / "run") as bed:
        bed.run(seconds=0.5)
    riclab("report", tmp_path / "run")
    listener = Listener()
    with Testbed(tmp_path / "run", [listener]) as bed:
        bed.run()
    assert listener.latest.load_pct.any()
    assert "rsrp_dbm" not in listener.latest.columns


def documented():
    """The profiles on which each xApp runs, by the table in the manual."""
    page = (ROOT / "docs" / "e2ap.md").read_text(encoding="utf-8")
    rows = re.findall(r"(?m)^\| (`.*?`) \| (yes|no) \| (yes|no) \| (yes|no) \|", page)
    columns = ("ocudu", "oai", "bridge")
    return {
        name: {column for column, answer in zip(columns, answers, strict=True) if answer == "yes"}
        for names, *answers in rows
        for name in re.findall(r"`(.*?)`", names)
    }


def spec(name, folder):
    """As --xapp takes it."""
    if name == "rl_agent.py":
        save_file({"weight": np.zeros(1)}, folder / "weights")  # It fails for its measurements before it uses them.
    more = {"anomaly.py": ":Detector", "rl_agent.py": f",weights={folder / 'weights'}"}
    return name if name in BUNDLED else str(ROOT / "examples" / name) + more.get(name, "")


def test_the_manuals_table_has_every_xapp():
    assert documented().keys() == {*BUNDLED, *EXAMPLES}


@pytest.mark.parametrize("profile", ["ocudu", "oai"])
@pytest.mark.parametrize("name", [*BUNDLED, *EXAMPLES])
def test_the_manuals_table_is_true(name, profile, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    try:
        with Testbed("slicing", [spec(name, tmp_path)], settings=SMALL | {"profile": profile}) as bed:
            lacks = "unknown_control" in bed.run(seconds=1.1).controls["failed"]
    except (InputError, RunError, KeyError) as error:
        assert re.search("unknown (measurement|table)|this report has no", str(error))  # noqa: PT017
        lacks = True
    assert lacks == (profile not in documented()[name])
