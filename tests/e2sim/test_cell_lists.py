import json
import math

import pytest

from e2sim.inputs.environment import open_environment
from e2sim.inputs.scenarios import load_scenario, write_scenario
from riclab import InputError, Testbed
from tests.support import ROOT, run
from tests.test_docs import blocks

HEADER = "id,x_m,y_m,azimuth_deg,tilt_deg,tx_power_dbm,carrier"
ROWS = ["7,0,0,30,6.5,43,low", "5,0,0,150,,43,mid", "9,250.5,100,,,30,mid"]
BANDS = [{"name": "low", "frequency_ghz": 0.8, "prbs": 52}, {"name": "mid", "frequency_ghz": 3.5}]


def scenario(folder, text, **settings):
    (folder / "cells.csv").write_bytes(text.encode())
    tree = {"version": 1, "carriers": BANDS, "cells.list": "cells.csv", "ues.count": 20} | settings
    (folder / "mine.yaml").write_text(json.dumps(tree))
    return folder / "mine.yaml"


def digest(path):
    return run(path, seconds=0.2).digest


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffCells of the north\r\n\r\n"
        "Cell ID;X (m);Y (m);Azimuth;Tilt;Power (dBm);Band;Owner\r\n"
        "7;0;0;30;6,5;43;LOW;us\r\n;;;;;;;\r\n5;0;0;150;-;43;Mid;us\r\n9;250,5;100;;;30;mid;them\r\n",
        "\n".join([HEADER, *reversed(ROWS)]),
        "\n".join([HEADER, *ROWS]).replace(",", "\t"),
        "id,easting,northing,azimuth,tilt,power,frequency_mhz\n"
        "7,500000,5200000,30,6.5,43,800\n5,500000,5200000,150,,43,3500\n9,500250.5,5200100,Omni,,30,3500",
    ],
    ids=["spreadsheet", "order", "tabs", "planner"],
)
def test_a_list_as_people_save_it_gives_the_same_run(tmp_path, text):
    assert digest(scenario(tmp_path, text)) == digest(scenario(tmp_path, "\n".join([HEADER, *ROWS])))


def test_an_inline_list_is_the_same_and_survives_being_written(tmp_path):
    keys = HEADER.split(",")
    inline = [{key: value for key, value in zip(keys, row.split(","), strict=True) if value} for row in ROWS]
    loaded = load_scenario(scenario(tmp_path, "", **{"cells.list": inline}))
    assert digest(write_scenario(loaded, tmp_path)) == digest(scenario(tmp_path, "\n".join([HEADER, *ROWS])))


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("7,9,9,0,,,low", "line 5: the id 7 is repeated from line 2"),
        ("8,9,9,0,,,hihg", "line 5: unknown carrier 'hihg'.*low, mid"),
        ("8,9,9,400,,,low", "line 5: azimuth_deg is 400.*360"),
        ("8,9,9,north,,,low", "line 5: azimuth_deg is 'north'"),
        ("8,9,9,0,,,", "line 5: the cell needs a carrier"),
        ("8,9,,0,,,low", "line 5: a cell needs either x_m and y_m"),
        (",9,9,0,,,low", "line 5: give every cell an id"),
        ("8.5,9,9,0,,,low", "line 5: id is 8.5"),
        ("8,9,9,0,,200,low", "line 5: tx_power_dbm is 200"),
        ("8,9e6,9e6,0,,,low", "gain map of 9,000,200 by 9,000,200 m"),
    ],
)
def test_a_bad_row_is_refused_with_its_line(tmp_path, row, message):
    with pytest.raises(InputError, match=message):
        digest(scenario(tmp_path, "\n".join([HEADER, *ROWS, row])))


def test_a_bad_inline_cell_is_refused_with_its_number():
    with pytest.raises(InputError, match=r"entry 2: unknown key 'azimut'.*azimuth_deg"):
        load_scenario("city", {"cells.list": [{"x_m": 0, "y_m": 0}, {"x_m": 0, "y_m": 0, "azimut": 9}]})


def test_degrees_under_bare_x_and_y_are_refused(tmp_path):
    with pytest.raises(InputError, match="lon and lat"):
        digest(scenario(tmp_path, "x,y,carrier\n8.541,47.37,low\n8.551,47.372,low"))


def test_routes_keep_their_place_among_cells_in_degrees(tmp_path):
    (tmp_path / "routes.csv").write_text("time_s,ue,lon,lat\n0,1,8.55,47.37\n9,1,8.551,47.37")
    path = scenario(tmp_path, "lon,lat,carrier\n8.54,47.37,low\n8.55,47.37,low", **{"ues.routes": "routes.csv"})
    with Testbed(path) as bed:
        cells = bed.positions()
        assert cells[108][0] - cells[101][0] == pytest.approx(755, abs=1)
        assert bed.positions("ues")[1] == pytest.approx(cells[108], abs=0.01)


def test_frequencies_need_no_named_carriers(tmp_path):
    with Testbed(scenario(tmp_path, "x_m,y_m,band,frequency_mhz\n0,0,n28,758\n0,0,n78,3500", carriers=[])) as bed:
        assert bed.cells.frequency_ghz == pytest.approx([0.758, 3.5])


@pytest.mark.parametrize("page", ["cells.md", "scenarios.md"])
def test_the_manuals_scenarios_run(tmp_path, page):
    texts = [text for text in blocks(ROOT / "docs" / page, "yaml") if "xapps" not in text]
    assert texts
    for text in texts:
        (tmp_path / "mine.yaml").write_text(text)
        assert run(tmp_path / "mine.yaml", seconds=0.1).kpis["goodput_mean_mbps"] > 0


def test_a_carriers_noise_is_that_of_its_own_subcarrier_spacing(tmp_path):
    carriers = [BANDS[0] | {"slot_ms": 1}, BANDS[1]]
    path = scenario(tmp_path, "x_m,y_m,carrier\n0,0,low\n0,0,mid", carriers=carriers)
    cells = open_environment(load_scenario(path), seed=1).cells
    noise_dbm = [10 * math.log10(cell.carrier.noise_mw) for cell in cells.each]
    assert noise_dbm == pytest.approx([-123.24, -120.23], abs=0.01)  # 15 and 30 kHz, with a noise figure of 9 dB.
