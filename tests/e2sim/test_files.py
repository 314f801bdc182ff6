"""Scenarios and traces as people really write them."""

import gzip
import random

import pytest

from e2sim.inputs import sheets
from e2sim.inputs.bundled import MAPS, SCENARIOS
from e2sim.inputs.scenarios import load_scenario
from e2sim.inputs.traces import read_trace
from riclab import InputError, Testbed
from riclab.cli.options import parse_settings
from tests.support import run

HEADER = "time_s,ue,cell,rsrp_dbm"
ROWS = [f"{t / 10},{ue},{cell},{-80.5 - (t * ue * cell) % 23}" for t in range(20) for ue in (1, 4) for cell in (3, 8)]
CLEAN = "\n".join([HEADER, *ROWS]) + "\n"


def run_trace(tmp_path, text, seconds=None):
    (tmp_path / "trace.csv").write_bytes(text.encode() if isinstance(text, str) else text)
    return run("campus-base", ["a3,ttt_ms=100"], seconds, channel__trace=tmp_path / "trace.csv")


def scenario(tmp_path, text):
    (tmp_path / "mine.yaml").write_text(text, encoding="utf-8")
    return load_scenario(tmp_path / "mine.yaml")


@pytest.mark.parametrize("name", SCENARIOS)
def test_every_bundled_scenario_runs(name):
    assert run(name, seconds=0.2).kpis["goodput_mean_mbps"] > 0


def test_a_scenario_builds_on_a_base_and_finds_its_files_beside_it(tmp_path):
    mine = scenario(tmp_path, "version: 1\nbase: campus-high-ue\nchannel: {trace: a.csv}\nxapps: [my.py:Mine]")
    assert (mine.ues.count, mine.traffic.model, mine.channel.trace) == (150, "prbs", tmp_path / "a.csv")
    assert mine.xapps == (f"{tmp_path / 'my.py'}:Mine",)


def test_a_scenario_may_be_typed_loosely(tmp_path):
    typed = "\ufeffVersion: 1\r\n\r\nUEs:\r\n  Count: 010\r\nchannel.model: UMi\r\ncpu:\r\n"
    typed += "cells: {plmn: 00102, spacing_m: 1e2}"
    clean = "version: 1\nues: {count: 10}\nchannel: {model: umi}\ncells: {plmn: '00102', spacing_m: 100}"
    assert scenario(tmp_path, typed) == scenario(tmp_path, clean)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "not a scenario"),
        ("ues: {count: 1}", "add the line 'version: 1'"),
        ("version: 2", "version 2, and this riclab reads version 1"),
        ("version: 1\nues: {cuont: 1}", "Did you mean 'ues.count'"),
        ("version: 1\nuse: {count: 1}", "Did you mean 'ues'"),
        ("version: 1\nues: 5", "ues is a section"),
        ("version: 1\nues: {count: -1}", "ues.count is -1, but should be greater than or equal to 0"),
        ("version: 1\nues: {count: yes}", "ues.count: true is no value"),
        ("version: 1\nues: {speed_mps: [2, 1]}", "lower bound 2 is above"),
        ("version: 1\ncells: {spacing_m: .nan}", "finite"),
        ("version: 1\nchannel: {model: umma}", "Did you mean 'uma'"),
        ("version: 1\nues: {count: 1}\nues: {count: 2}", "line 3: 'ues' is set twice"),
        ("version: 1\nues: {count: 1}\nues.count: 2", "'ues.count' is set twice"),
        ("version: 1\nues: [1", "line 2"),
        ("version: 1\nbase: mine.yaml", "its own base"),
        ("version: 1\na: &a [1]\nb: [*a, *a]", "alias"),
        ("version: 1\na: " + "[" * 5000, "nests more than 20"),
        ("version: 1\nues: {count: 100000}\ncells: {count: 1000}", "over the limit"),
        ("version: 1\na: !!python/object/apply:os.getcwd []", "constructor"),
    ],
    ids=lambda value: value[:40],
)
def test_a_bad_scenario_is_refused_with_its_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        scenario(tmp_path, text)


def test_a_map_too_large_is_refused_before_it_is_made():
    with pytest.raises(InputError, match=r"limit of 512 MB: raise channel\.resolution_m"):
        run("hex", cells__count=1000, channel__resolution_m=1)


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + CLEAN.upper().replace(",", ";").replace(".", ",").replace("\n", "\r\n;;;\r\n\r\n"),
        "\n".join([HEADER, *random.Random(1).sample(ROWS, len(ROWS))]),
        "Drive test, Monday\n\n" + CLEAN.replace(",", "\t"),
        CLEAN.replace(HEADER, "Time (s),UE,Cell,RSRP (dBm)").replace(",", ", "),
        "\n".join(",".join([f'"{value}"' for value in reversed(row.split(","))] + ["x"]) for row in [HEADER, *ROWS]),
        CLEAN + CLEAN,
        CLEAN + "-,-,-,-",
        gzip.compress(CLEAN.encode(), mtime=0),
    ],
    ids=[
        "european",
        "shuffled",
        "title-and-tabs",
        "units-and-spaces",
        "quoted-reordered-extra",
        "twice",
        "dashes",
        "gzipped",
    ],
)
def test_a_trace_from_a_spreadsheet_gives_the_same_digest(tmp_path, saved):
    clean = run_trace(tmp_path, CLEAN)
    assert clean.controls["applied"]
    assert run_trace(tmp_path, saved).digest == clean.digest


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no header"),
        (HEADER, "no measurements"),
        (CLEAN.replace("rsrp_dbm", "rsrq"), "lacks the column rsrp_dbm"),
        (CLEAN + "2.0,1,3,strong", "line 82: rsrp_dbm is 'strong'"),
        (CLEAN + "2.0,1,3,80", "line 82: rsrp_dbm is 80, but should be between"),
        (CLEAN + "2.0,1.5,3,-80", "line 82: ue is 1.5"),
        (CLEAN + "2.0,,3,-80", "line 82: ue is empty"),
        (CLEAN + "#DIV/0!,1,3,-80", "line 82: time_s is '#div/0!'"),
        ("time_s;ue;cell;rsrp_dbm\n1.000;1;3;-80,5", "line 2: time_s is '1.000' in a file with decimal commas"),
        ("time_s;ue;cell;rsrp_dbm\n1,000;1;3;-80", "line 2: time_s is '1,000', where the comma may mark"),
        (CLEAN + "2.0,1", "line 82: cell is empty"),
        (CLEAN + "2,0,1,3,-80,5", "line 82 has more values"),
        (CLEAN + "0.0,1,3,-99", "lines 2 and 82 give different powers"),
        (CLEAN + '"2,0",1,3,-80', "both commas and points"),
        (HEADER + "\n0,1,1,-80", "only one sample time"),
        ("\n".join([HEADER, *(f"{t},{t % 2},1,-80" for t in range(9))]), "sampled at different times"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-20], "gzipped, but is cut short"),
        ("a;b;c\n1;2;3", "it has a, b, c"),
        (HEADER + "\n0,1,11,-85\n1,1,11,-85\n2,1,12,-85", "no sample has a neighbour"),
        (HEADER + "\n0,1,11,-85\n0,1,12,\n1,1,11,\n1,1,12,-85", "no sample has a neighbour"),
        (HEADER + ',note\n0,1,1,-80,\n1,1,1,-80,5" mast\n2,1,1,-80,\n', "line 3 has a quotation mark"),
    ],
    ids=range(22),
)
def test_a_bad_trace_is_refused_with_its_line(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        run_trace(tmp_path, text)


@pytest.mark.parametrize("block", [1, 50, 700])
def test_a_sheet_reads_the_same_in_blocks_of_any_size(tmp_path, monkeypatch, block):
    monkeypatch.setattr(sheets, "_BLOCK_CHARACTERS", block)
    path = tmp_path / "trace.csv"
    path.write_text("\n".join([HEADER + ",note", *(f'{row},"two\nlines"' for row in ROWS)]))
    assert read_trace(path).power_dbm.tolist() == [float(row.split(",")[3]) for row in ROWS]
    for text, message in [
        (CLEAN + "\n\n2.0,1,3,strong", "line 84: rsrp_dbm is 'strong'"),
        (CLEAN + "0.0,1,3,-99", "lines 2 and 82"),
        (CLEAN + '"2,0",1,3,-80', "line 82: .* both commas and points"),
    ]:
        path.write_text(text)
        with pytest.raises(InputError, match=message):
            read_trace(path)


@pytest.mark.parametrize(
    ("written", "sd"),
    [
        *[(text, 0x010203) for text in ('"010203"', "010203", "0x010203", "'10203'", "66051")],
        ("000010", 16),
        ("10", 10),
        ("ABC123", 0xABC123),
        ("12e345", 0x12E345),
        ("0b0101", 0x0B0101),
        ("FFFFFF", None),
    ],
)
def test_an_sd_is_hexadecimal_unless_it_is_a_plain_number(tmp_path, written, sd):
    slices = f"[{{sst: 1, sd: {written}}}]"
    loaded = scenario(tmp_path, f"version: 1\nslices: {slices}")
    assert loaded.slices[0].sd == sd
    assert load_scenario("hex", parse_settings([f"slices={slices}"])).slices == loaded.slices
    assert scenario(tmp_path, loaded.model_dump_json()) == loaded


def test_an_sd_in_a_testbeds_settings_is_the_same_as_in_a1():
    with Testbed("hex", settings={"slices": [{"sst": 1, "sd": "010203"}], "ues.count": 1}) as bed:
        assert bed.ues.slice.tolist() == [1 + 256 * 0x010203]
    with pytest.raises(InputError, match="up to six hexadecimal digits"):
        Testbed("hex", settings={"slices": [{"sst": 1, "sd": "0102030"}]})


def test_text_that_looks_like_a_number_stays_text(tmp_path):
    mine = scenario(tmp_path, "version: 1\ndescription: 2024-01-01\ncells: {plmn: 310260}")
    assert (mine.description, mine.cells.plmn) == ("2024-01-01", "310260")


def test_a_scenario_and_its_map_may_be_gzipped(tmp_path):
    (tmp_path / "campus.map.gz").write_bytes(gzip.compress(MAPS["campus"].read_bytes(), 1))
    (tmp_path / "mine.yaml.gz").write_bytes(gzip.compress(b"version: 1\nbase: campus-base\nchannel.map: campus.map.gz"))
    assert run(tmp_path / "mine.yaml.gz", seconds=0.1).digest == run("campus-base", seconds=0.1).digest


def test_a_run_ends_with_its_trace(tmp_path):
    assert run_trace(tmp_path, CLEAN).sim_seconds == 2
    with Testbed("vran", settings={"channel.trace": tmp_path / "trace.csv"}) as bed:
        with pytest.raises(InputError, match="has 2 s left, less than the 3 s"):
            bed.run(seconds=3)
        assert bed.run().sim_seconds == 2


def test_a3_halves_the_outage_on_a_street_recorded_elsewhere(reference):
    idle, a3 = (run("campus-base", x, None, channel__trace=reference / "street_rsrp.csv") for x in ([], ["a3"]))
    assert a3.kpis["outage_pct"] < min(3, idle.kpis["outage_pct"] / 2)


def test_a_trace_in_which_one_ue_is_sampled_more_slowly_is_refused(tmp_path):
    def read(between):
        rows = [f"{t},{ue},1,-80" for t in range(100) for ue in (1, 2)]
        rows += [f"{t},7,1,{'-80' if t % 5 == 0 else ''}" for t in range(100) if t % 5 == 0 or between]
        rows += ["0,8,1,-80", "50,8,1,-80"]  # Heard only twice, which is no rate of sampling.
        (tmp_path / "trace.csv").write_text("\n".join([HEADER, *rows]))
        return read_trace(tmp_path / "trace.csv")

    with pytest.raises(InputError, match="UE 7 is sampled less often"):
        read(between=False)
    assert read(between=True).ue_ids.tolist() == [1, 2, 7, 8]


def test_a_negative_number_with_a_leading_zero_is_not_octal(tmp_path):
    mine = scenario(tmp_path, "version: 1\ncells.list: [{x_m: -0100, y_m: 0100, azimuth_deg: -030}]")
    (cell,) = mine.cells.list
    assert (cell.x_m, cell.y_m, cell.azimuth_deg) == (-100, 100, -30)


def test_the_slices_minimums_may_add_up_to_100_and_no_more():
    def with_minimums(*minimums_pct):
        slices = [{"sst": sst, "min_prb_pct": pct} for sst, pct in enumerate(minimums_pct, 1)]
        return load_scenario("hex", {"slices": slices})

    assert len(with_minimums(60, 40).slices) == 2
    with pytest.raises(InputError, match="add up to 100 at most"):
        with_minimums(60, 41)
