"""`riclab import`: logs with the shapes of the public ones, and users' own maps."""

import gzip
import random
import re

import numpy as np
import polars as pl
import pytest

from e2sim.inputs import sheets
from ric.sdk import XApp, on
from riclab import InputError, Recording, RunError, Testbed
from riclab.cli.importing import FORMATS
from riclab.importing import samples
from riclab.importing.column_map import BUNDLED
from riclab.importing.importer import import_log
from tests.system.test_saving import command, fill_disk  # noqa: F401

NAN = float("nan")

DRIVE = """\
Timestamp,Speed,CellID,NetworkMode,RSRP,RSRQ,SNR,CQI,DL_bitrate,State,RAWCELLID,NRxRSRP,NRxRSRQ
2025.05.06_23.59.59,12,2,5G,-81,-9,14.5,12,51000,D,8194,-99.0,-15.0
2025.05.07_00.00.01,12,2,5G,-85,-9,-,11,700,D,8194,-,-
2025.05.07_00.00.00,12,2,5G,-70,-9,3.0,11,1,D,8194,-,-
2025.05.07_00.00.00,13,2,5G,-83,-10,9.0,11,48000,D,8194,-91.0,2147483647
2025.05.07_00.00.09,15,2,LTE,-200,-,-,-,0,I,8450,-,-
"""
WIDE = """\
measTimeStampRf,nrCellIdentity,ue-id,DRB.UEThpDl,RF.serving.RSRP,nbCellIdentity_0,rsrp_nb0,nbCellIdentity_1,rsrp_nb1
2025-05-06T10:00:00.020,m1/B3,Tram 4,0.25,-88.5,m2/B3,-101.0,m3/B3,-93.5
2025-05-06T10:00:00.000,m1/B3,Tram 4,0.5,-87.0,m1/B3,-87.0,,
2025-05-06T10:00:00.010,m2/B3,Car-9,0.125,-75.0,m1/B3,-90.0,m3/B3,-110.0
"""
CELLS = "measTimeStampRf,nrCellIdentity,throughput,availPrbDl\n2025-05-06T10:00:00.000,m4/N7,0.75,17\n"
METRICS = """\
Timestamp,num_ues,IMSI,,slice_id,,tx_brate downlink [Mbps],dl_cqi,,sum_granted_prbs
1650000000100,3,1010123456007,,2,,1.5,0,,100
1650000000351,3,1010123456007,,2,,0,7.5,,20
1650000000600,3,1010123456007,,2,,4.5,8,,3
"""
DU = """\
timestamp,ueImsiComplete,nrCellId,dlAvailablePrbs,RRU.PrbUsedDl, L1M.RS-SINR.Bin58,RRU.PrbUsedDl.UEID,DRB.UEThpDl.UEID
1650000000100,00004,3,139,30,0,10.000000,2500.000000
1650000000100,00005,3,139,30,0,20.000000,4000.000000
1650000000200,00004,3,139,11,0,11.000000,2750.000000
"""
CU_CP = """\
timestamp,ueImsiComplete,numActiveUes,L3 serving Id(m_cellId),L3 serving SINR,\
L3 neigh Id 1 (cellId),L3 neigh SINR 1,L3 neigh Id 2 (cellId),L3 neigh SINR 2
1650000000100,00004,2,3,-inf,-3,9.5,6,4.25
1650000000203,00004,1,3,12.5,6,2.0
"""
ANCHOR = "timestamp,ueImsiComplete,numActiveUes,eNB id,sameCellSinr\n1650000000100,00004,2,1,20\n"
CU_UP = "timestamp,ueImsiComplete,DRB.PdcpSduDelayDl.UEID(pdcpLatency)\n1650000000100,00004,{}\n"
MAP = """\
version: 1
time: {column: t, unit: s}
max_age_ms: 300
ues:
  id: phone
  serving_cell: pci
  goodput_mbps: {column: rate (kbit/s), scale: 0.001}
  retries: {column: retries, window: sum}
"""
OWN = "t,phone,pci,rate (kbit/s),retries\n10.5,a,7,1500,1\n10.6,a,8,2500,2\n"
LOGS = {"gnettrack": DRIVE, "oran-sc": WIDE, "coloran": METRICS, "ns-o-ran": DU, "map.yaml": OWN}


@pytest.fixture
def imported(tmp_path, monkeypatch):
    """Call it with a format, and a text or texts by path. Gives the recording, and all that the import said."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "map.yaml").write_text(MAP)
    made = []

    def make(log_format, files):
        files = files if isinstance(files, dict) else {"log.csv": files}
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        made.append(f"out-{len(made)}")
        said = command("import", *files, "--format", log_format, "--out", made[-1])
        return Recording(made[-1]), said

    return make


def same(values, expected):
    np.testing.assert_allclose(np.asarray(values, float), expected, rtol=1e-6)


def test_the_command_names_every_bundled_format():
    assert sorted(FORMATS) == sorted(BUNDLED)


def test_a_drive_test_is_put_in_order_and_its_marks_for_missing_are_unknown(imported):
    recording, said = imported("gnettrack", DRIVE)
    ues = recording.table("ues").collect()
    assert ues["time_ms"].to_list() == [0, 1000, 2000, 10_000]
    assert ues["serving_cell"].to_list() == [8194, 8194, 8194, 8450]
    same(ues["rsrp_dbm"], [-81, -83, -85, NAN])
    same(ues["neighbour_rsrp_dbm"].arr.first(), [-99, -91, NAN, NAN])
    same(ues["neighbour_rsrq_db"].arr.first(), [-15, NAN, NAN, NAN])
    assert (ues["DL_bitrate"].to_list(), "goodput_mbps" in ues.columns) == ([51000, 48000, 700, 0], False)
    for words in ("3 columns: CellID, NetworkMode, State", "1 row that a later", "no unit: Speed, DL_bitrate", "8 s"):
        assert words in said


def test_a_value_holds_for_the_stated_time_and_then_its_ue_is_gone(imported):
    recording, said = imported("gnettrack", DRIVE)
    assert "for 5 s at most" in said
    with Testbed(recording.folder) as bed:
        bed.run(7)
        assert (bed.ues.rsrp_dbm.tolist(), bed.ues.DL_bitrate.tolist()) == ([-85], [700])
        assert bed.cells.logged_ues.tolist() == [1, 0]
        bed.step()
        assert (len(bed.ues), bed.cells.id.tolist()) == (0, [8194, 8450])
        assert (bed.run().sim_seconds, bed.ues.serving_cell.tolist()) == (2.9, [8450])
        with pytest.raises(InputError, match="has 0 s left"):
            bed.step()


def test_each_phone_is_a_ue_that_can_be_looked_up(imported):
    recording, _ = imported("gnettrack", {"north.csv": DRIVE, "south.csv": DRIVE})
    assert recording.table("names").collect().rows() == [("ue", 1, "north.csv"), ("ue", 2, "south.csv")]
    assert recording.table("ues").collect()["id"].to_list() == [1, 2] * 4


def test_text_ids_keep_their_numbers_from_one_import_to_the_next_and_neighbours_are_ranked(imported):
    recording, _ = imported("oran-sc", {"ue.csv": WIDE, "cells.csv": CELLS})
    ids = dict(recording.table("names").select("name", "id").collect().rows())
    fewer, _ = imported("oran-sc", "\n".join(WIDE.splitlines()[:2]))
    assert dict(fewer.table("names").select("name", "id").collect().rows()).items() < ids.items()
    assert re.search(rf"{ids['Tram 4']} +Tram 4", command("describe", recording.folder))
    with Testbed(recording.folder) as bed:
        assert bed.ues.neighbour_cell.tolist() == [[-1] * 8]  # Its only one is the serving cell.
        bed.run()
        ues = bed.ues.at([ids["Tram 4"], ids["Car-9"]])
    assert ues.neighbour_cell[0].tolist() == [ids["m3/B3"], ids["m2/B3"], *[-1] * 6]
    same(ues.neighbour_rsrp_dbm[0], [-93.5, -101, *[NAN] * 6])
    assert ues.throughput.tolist() == [0.25, 0.125]
    assert "goodput_mbps" not in ues.columns
    same(ues.cells.at([ids["m4/N7"], ids["m1/B3"]]).availPrbDl, [17, NAN])


class Reader(XApp):
    period_ms: float

    @on.start
    def begin(self):
        self.reports = []

    @on.ues(period_ms="period_ms")
    def read(self, ues):
        self.reports.append(ues)

    def column(self, name):
        return [report[name][0] for report in self.reports]


def test_a_sum_that_the_log_lacks_is_unknown_and_not_zero(imported):
    recording, _ = imported("map.yaml", OWN.replace("2500,2", "2500,") + "10.8,a,8,2500,3\n10.95,a,8,2500,0\n")
    with Testbed(recording.folder, [reader := Reader(period_ms=100)]) as bed:
        bed.run(0.4)
    same(reader.column("retries"), [1, NAN, NAN, 3, 0])


def test_coloran_takes_the_cell_from_the_path_and_keeps_sums_and_means(imported):
    recording, _ = imported("coloran", {"bs1/exp/bs4/slices_bs4/1010123456007_metrics.csv": METRICS})
    quick = Reader(period_ms=100)
    slow = Reader(period_ms=500)
    with Testbed(recording.folder, [quick, slow]) as bed:
        bed.run()
        assert (bed.ues.id.tolist(), bed.ues.serving_cell.tolist()) == ([1010123456007], [4])
        assert (bed.ues.slice.tolist(), bed.cells.connected_ues.tolist()) == ([2], [3])
    same(quick.column("goodput_mbps"), [1.5, 1.5, 1.5, 0, 0, 4.5])
    same(quick.column("cqi"), [NAN, NAN, NAN, 7.5, 7.5, 8])
    same(quick.column("sum_granted_prbs"), [100, 0, 0, 20, 0, 3])
    same(slow.column("goodput_mbps"), [1.5, 2.25])
    same(slow.column("sum_granted_prbs"), [100, 23])
    assert "path does not name the cell, so it is taken as 1" in imported("coloran", METRICS)[1]


def test_the_files_of_ns_o_ran_are_joined(imported):
    files = {"du-cell-3.txt": DU, "cu-cp-cell-3.txt": CU_CP, "cu-cp-cell-1.txt": ANCHOR}
    files |= {"cu-up-cell-1.txt": CU_UP.format(41), "cu-up-cell-3.txt": CU_UP.format("")}
    recording, said = imported("ns-o-ran", files)
    assert "replaces" not in said
    with Testbed(recording.folder) as bed:
        assert (bed.ues.id.tolist(), bed.ues.goodput_mbps.tolist()) == ([4, 5], [2.5, 4])
        same(bed.ues.sinr_db, [NAN, NAN])
        same(bed.ues.pdcp_delay, [41, NAN])
        assert bed.ues.neighbour_cell[:, :2].tolist() == [[6, -1], [-1, -1]]
        same(bed.cells.prbs_used, [NAN, 30, NAN])
        same(bed.cells.connected_ues, [2, 2, NAN])
        bed.run()  # The two files of cell 3 are 3 ms apart.
        assert (bed.ues.goodput_mbps[0], bed.ues.sinr_db[0], bed.ues.neighbour_sinr_db[0, 0]) == (2.75, 12.5, 2)


def test_an_id_is_the_same_however_it_is_spelt(imported):
    phones = ['"1,234,567"', "1 234 567", "001234567.0", "Zo\u00eb", "Zoe\u0308"]
    rows = [f"{second},{phone},7,1,1" for second, phone in enumerate(phones)]
    recording, _ = imported("map.yaml", "\n".join([OWN.splitlines()[0], *rows]))
    [(_, number, name)] = recording.table("names").collect().rows()
    assert (recording.table("ues").collect()["id"].to_list(), name) == ([1234567] * 3 + [number] * 2, "Zo\u00eb")


def test_a_measurement_that_the_log_lacks_is_refused(imported):
    class Wanting(XApp):
        @on.ues(measurements=["rsrp_dbm"])
        def read(self, ues): ...

    with pytest.raises(InputError, match="unknown measurement of ues 'rsrp_dbm'"):
        Testbed(imported("ns-o-ran", DU)[0].folder, [Wanting]).run()


def resaved(text):
    """As a spreadsheet in German saves it: a title, semicolons, decimal commas, and no zeros that add nothing."""

    def cell(value):
        if re.fullmatch(r"-?\d+(\.\d+)?", value):
            return f"{float(value):.15g}".replace(".", ",")
        return re.sub(r"(\d+)-(\d+)-(\d+)T(.*)\.", r"\3.\2.\1 \4,", value)

    rows = [";".join(map(cell, line.split(","))) for line in text.splitlines()]
    return "\ufeff" + "\r\n".join(["My log;;", ";;", *rows, ";;;", ""])


@pytest.mark.parametrize("log_format", LOGS)
@pytest.mark.parametrize("change", [resaved, str.rstrip, lambda text: gzip.compress(text.encode())])
def test_a_log_that_is_saved_again_gives_the_same_recording(imported, log_format, change):
    clean, _ = imported(log_format, LOGS[log_format])
    again, _ = imported(log_format, change(LOGS[log_format]))
    for table in ("ues", "cells", "names"):
        assert again.table(table).collect().equals(clean.table(table).collect())
    assert again.manifest["network"] == clean.manifest["network"]


@pytest.mark.parametrize("log_format", LOGS)
def test_a_cut_last_line_is_counted_and_left_out(imported, log_format):
    *whole, last = LOGS[log_format].splitlines(keepends=True)
    shorter, _ = imported(log_format, "".join(whole))
    for length in (2, last.rindex(",")):
        cut, said = imported(log_format, "".join(whole) + last[:length])
        assert "cut short, and was left out, in 1 file" in said
        assert cut.table("ues").collect().equals(shorter.table("ues").collect())
    assert "may be cut short" in imported(log_format, LOGS[log_format][:-2])[1]


@pytest.mark.parametrize(
    ("log_format", "text", "message"),
    [
        ("gnettrack", DRIVE.replace("RAWCELLID", "RAW"), "lacks the column RAWCELLID"),
        ("oran-sc", WIDE.replace("ue-id", "who"), "lacks the column ue-id"),
        ("ns-o-ran", DU.replace("timestamp", "when"), "lacks the column timestamp"),
        ("coloran", DRIVE, "lacks the column IMSI"),
        ("coloran", "", "it has no header"),
        ("coloran", METRICS.splitlines()[0] + "\n", "the log has no rows"),
        ("coloran", METRICS.replace("1010123456007", ""), "no row with both a time and an id"),
        ("coloran", METRICS.replace("1650000000351", "1.65E+12"), "line 3: Timestamp .* a spreadsheet has rounded"),
        ("coloran", METRICS.replace("1010123456007", "1.01012E+12"), "line 2: IMSI .* a spreadsheet has rounded"),
        ("coloran", METRICS.replace("1650000000351", "351"), "over the limit of 10,000,000 s"),
        ("coloran", METRICS.replace("1650000000351", "1650000000.351"), "line 3: .* looks like seconds since 1970"),
        ("gnettrack", DRIVE.replace("8450", "8.000"), "may have decimals or thousands"),
        ("coloran", METRICS.replace("7.5", "high"), "line 3: dl_cqi is 'high', which is not a number"),
        ("coloran", METRICS.replace("7.5", "1e300"), "dl_cqi has a value that is too large"),
        ("coloran", METRICS.encode("utf-16"), "not UTF-8"),
        ("coloran", gzip.compress(METRICS.encode())[:-9], "cut short or damaged"),
        ("oran-sc", WIDE.replace("2025-05-06T", "05/06/2025 "), "line 2: measTimeStampRf is '05/06/2025.*time.format"),
        ("gnetrack", DRIVE, "Did you mean 'gnettrack'"),
    ],
    ids=lambda value: str(value)[-24:],
)
def test_a_bad_log_is_refused_with_its_cause_and_leaves_nothing(imported, tmp_path, log_format, text, message):
    with pytest.raises(InputError, match=message):
        imported(log_format, text)
    assert not (tmp_path / "out-0").exists()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("version: 1", "version: 2", "format version 2"),
        ("version: 1", "", "no format version"),
        ("unit: s", "unit: h", "unknown time.unit 'h'"),
        ("scale:", "scales:", "Did you mean 'ues.goodput_mbps.scale'"),
        ("  id: phone\n", "", "ues needs an 'id'"),
        ("goodput_mbps", "DRB.UEThpDl", "write goodput_mbps"),
        ("scale: 0.001", "unit: kbit/s", "has its own unit"),
        ("retries: {", "rows: {", "a name that reports use"),
        ("pci", "{path: cell}", "one group"),
        ("pci", "{path: 'cell-(.)'}", "its path should give the cell's id"),
        ("max_age_ms: 300", "max_age_ms: 3", "at least the step"),
        ("column: retries", "column: pci", "both as an id and as a number"),
    ],
)
def test_a_mistake_in_a_map_is_named(imported, tmp_path, old, new, message):
    (tmp_path / "map.yaml").write_text(MAP.replace(old, new))
    with pytest.raises(InputError, match=message):
        imported("map.yaml", OWN)


@pytest.mark.parametrize(
    ("time", "first", "second"),
    [
        ("unit: date", "2025-03-30T01:59:59.5+01:00", "2025-03-30T03:00:00+02:00"),
        ("unit: date", "2025/3/30 0:59:59.5", "2025-03-30T01:00:00Z"),
        ("unit: date, format: '%m/%d/%Y %H:%M:%S%.f'", "01/31/2025 23:59:59.5", "02/01/2025 00:00:00"),
        ("unit: date, format: '%m/%d/%Y %H:%M:%S.%f'", "01/31/2025 23:59:59.25", "01/31/2025 23:59:59.750"),
        ("unit: date, format: '%m/%d/%Y %H:%M:%S:%3f'", "01/31/2025 23:59:59:250", "01/31/2025 23:59:59:750"),
        ("unit: us", "1650000000000000", "1650000000500000"),
        ("unit: ns", "1650000000000000000", "1650000000500000000"),
    ],
)
def test_times_in_other_forms(imported, tmp_path, time, first, second):
    (tmp_path / "map.yaml").write_text(MAP.replace("unit: s", time))
    recording, _ = imported("map.yaml", OWN.replace("10.5", first).replace("10.6", second))
    assert recording.table("ues").collect()["time_ms"].to_list() == [0, 500]


def test_a_format_that_would_take_milliseconds_for_nanoseconds_is_refused(imported, tmp_path):
    (tmp_path / "map.yaml").write_text(MAP.replace("unit: s", "unit: date, format: '%m/%d/%Y %H:%M:%S:%f'"))
    with pytest.raises(InputError, match="%3f"):
        imported("map.yaml", OWN.replace("10.5", "01/31/2025 23:59:59:250").replace("10.6", "01/31/2025 23:59:59:750"))


def test_a_cell_that_one_file_names_is_not_lost_to_a_blank_in_another(imported):
    recording, _ = imported("map.yaml", {"a.csv": OWN, "b.csv": "t,phone,pci\n10.5,a,\n10.6,a,9\n"})
    assert recording.table("ues").collect()["serving_cell"].to_list() == [7, 9]


@pytest.mark.parametrize("seed", range(5))
def test_a_shuffled_log_in_many_parts_replays_what_it_says(imported, monkeypatch, seed):
    monkeypatch.setattr(sheets, "_BLOCK_CHARACTERS", 200)
    monkeypatch.setattr(samples, "_PART_ROWS", 7)
    chance = random.Random(seed)
    keys = [(0, 1), *chance.sample([(ms, ue) for ms in range(1, 2000) for ue in (1, 2, 3)], 60)]
    rows = [(ms, ue, chance.randrange(1, 5), chance.randrange(9000), chance.randrange(4)) for ms, ue in keys]
    lines = [f"{ms / 1000},{ue},{cell},{rate},{retries}" for ms, ue, cell, rate, retries in rows]
    recording, _ = imported("map.yaml", "\n".join([OWN.splitlines()[0], *lines, ""]))
    reader = Reader(period_ms=100)
    Testbed(recording.folder, [reader]).run()
    assert len(reader.reports) >= 18
    for report in reader.reports:
        held = [row for row in sorted(rows) if 0 <= report.time_ms - row[0] <= 300]
        assert report.id.tolist() == sorted({row[1] for row in held})
        for ue in report.rows():
            own = [row for row in held if row[1] == ue.id]
            new = [row for row in own if row[0] > report.time_ms - 100]
            assert (ue.serving_cell, ue.retries) == (own[-1][2], sum(row[4] for row in new))
            if len({-(-row[0] // 20) for row in new}) == len(new):  # Samples of one step count as one.
                assert ue.goodput_mbps == pytest.approx(np.mean([row[3] for row in new or own[-1:]]) / 1000)


@pytest.mark.parametrize(("log_format", "text"), [("oran-sc", WIDE), ("oran-sc", CELLS)], ids=["ues", "cells"])
def test_an_imported_log_is_drawn(imported, log_format, text):
    recording, _ = imported(log_format, text.replace("Car-9", "<b>Car"))
    command("report", recording.folder)
    page = (recording.folder / "report.html").read_text(encoding="utf-8")
    assert ("throughput" in page, "A value holds until the next" in page, "<b>Car" in page) == (True, True, False)
    assert ("UE Tram 4" in page) == (text is WIDE)


def test_an_import_replaces_nothing_and_leaves_nothing_on_a_full_disk(imported, tmp_path, fill_disk):  # noqa: F811
    recording, _ = imported("coloran", METRICS)
    with pytest.raises(InputError, match="already holds a recording"):
        import_log(["log.csv"], "coloran", recording.folder)
    fill_disk("cells")
    with pytest.raises(RunError, match="No space left"):
        import_log(["log.csv"], "coloran", "new/out")
    assert not (tmp_path / "new").exists()
    assert pl.read_parquet(recording.folder / "ues" / "000000.parquet").height == 3


def test_a_trace_of_serving_cells_points_to_import(tmp_path):
    (tmp_path / "trace.csv").write_text("time_s,ue,cell,rsrp_dbm\n0,1,1,-80\n1,1,2,-80\n")
    with pytest.raises(InputError, match="`riclab import`"):
        Testbed("campus-base", settings={"channel.trace": tmp_path / "trace.csv"}).start()


def test_the_ends_of_a_range_are_real_values(imported, tmp_path):
    (tmp_path / "map.yaml").write_text(MAP.replace("window: sum", "range: [1, 2]"))
    recording, _ = imported("map.yaml", OWN + "10.7,a,8,0,3\n10.8,a,8,0,0\n")
    same(recording.table("ues").collect()["retries"], [1, 2, NAN, NAN])


def test_a_number_too_large_for_a_cells_id_is_a_name(imported):
    recording, _ = imported("map.yaml", OWN.replace(",7,", f",{2**36 - 1},").replace(",8,", f",{2**36},"))
    largest, hashed = recording.table("ues").collect()["serving_cell"]
    assert hashed < largest == 2**36 - 1
    assert recording.table("names").filter(entity="cell").collect().rows() == [("cell", hashed, str(2**36))]
