"""Routes in every format, in metres and in degrees."""

import gzip
import random

import numpy as np
import pytest

from e2sim.inputs import geography, sheets
from e2sim.inputs.bundled import MAPS
from e2sim.inputs.routes.reading import read_routes
from riclab import InputError, Testbed

DEGREE_EAST_M = 78_846.8  # At 45 degrees north, on WGS 84.
METRES = [(second, 100 + 12 * second, 50) for second in range(4)]
DEGREES = [(second, round(7 + 12 * second / DEGREE_EAST_M, 6), 45) for second in range(4)]
GEO_COMMENT = '<!-- <configuration><fcd-output.geo value="true"/></configuration> -->'


def fcd(track, more=' speed="12.00"'):
    steps = (f'<timestep time="{t}"><vehicle id="bus" x="{x}" y="{y}"{more}/></timestep>' for t, x, y in track)
    return f"<fcd-export>{''.join(steps)}</fcd-export>"


def sheet(header, row, track):
    return "\n".join([header, *(row.format(*point) for point in track)])


def read(tmp_path, content):
    (tmp_path / "routes").write_bytes(content.encode() if isinstance(content, str) else content)
    return read_routes(tmp_path / "routes").routes


def places(routes, *times_s):
    """(times, UEs)"""
    return routes.move(np.rint(np.array(times_s) * 1e6).astype(int)).position.reshape(len(times_s), -1)


SUMO_HEADER = "timestep_time;vehicle_id;vehicle_x;vehicle_y;vehicle_speed"
BUS = {
    "fcd": fcd(METRES),
    "fcd, gzipped": gzip.compress(fcd(METRES).encode()),
    "fcd, degrees": fcd(DEGREES),
    "fcd, degrees and comment": GEO_COMMENT + fcd(DEGREES),
    "fcd, degrees and comment, no speed": GEO_COMMENT + fcd(DEGREES, ""),
    "fcd, comment but no projection": GEO_COMMENT + fcd(METRES),
    "sumo csv": sheet(SUMO_HEADER, "{};bus;{};{};12", METRES),
    "sumo csv, degrees": sheet(SUMO_HEADER, "{};bus;{};{};12", DEGREES),
    "sumo csv, plain header": sheet("time;id;x;y;speed", "{};bus;{};{};12", DEGREES) + "\n4;;;;",
    "lon and lat": sheet("time_s,ue,lon,lat", "{},3,{},{}", DEGREES),
    "longitude and latitude": sheet("Time,ID,Longitude,Latitude", "{},3,{},{}", DEGREES),
    "x and y": sheet("t,ue,x,y", "{},3,{},{}", METRES),
    "ns-2": '$node_(3) set X_ 100\n$node_(3) set Y_ 50\n$ns_ at 0 "$node_(3) setdest 136 50 12"',
}


@pytest.mark.parametrize("form", BUS)
def test_a_bus_goes_east_at_its_speed_in_every_form(tmp_path, form):
    routes = read(tmp_path, BUS[form])
    assert np.diff(places(routes, 0, 1, 2, 3)[:, 0]) == pytest.approx([12, 12, 12], abs=0.1)
    assert routes.end_us == 3_000_000


@pytest.mark.parametrize("scenario", ["hex", "campus-base"])
def test_routes_in_degrees_run(tmp_path, scenario):
    (tmp_path / "bus.xml").write_text(fcd(DEGREES))
    with Testbed(scenario, settings={"ues.routes": tmp_path / "bus.xml"}) as bed:
        assert bed.ues.speed_mps == pytest.approx([12], abs=0.1)


def test_degrees_are_refused_on_a_users_map_that_has_no_place(tmp_path):
    (tmp_path / "bus.xml").write_text(fcd(DEGREES))
    with pytest.raises(InputError, match="does not say where on the Earth"):
        Testbed("campus-base", settings={"ues.routes": tmp_path / "bus.xml", "channel.map": MAPS["campus"]}).start()


def test_sumos_csv_has_empty_steps_and_columns_for_persons(tmp_path):
    rows = ["0;;;;;;", "1;9;500;0;;;", "2;9;510;0;;;", "2;;;;9;0;0", "2;1.10;0;9;;;", "2;1.1;0;7;;;", "3;;;;9;1;0"]
    routes = read(
        tmp_path, "\n".join(["timestep_time;vehicle_id;vehicle_x;vehicle_y;person_id;person_x;person_y", *rows])
    )
    assert routes.ue_ids.tolist() == [10001, 10004, 10007, 10010]
    assert places(routes, 1).tolist() == [[510, 7j, 9j, 0]]


def test_names_get_the_same_ids_in_any_order_of_rows_and_size_of_block(tmp_path, monkeypatch):
    rows = [f"{t},{name},{t},{y}" for y, name in enumerate(["tram", "bus", "caf\xe9"]) for t in range(y, 9)]
    rows[-1] = rows[-1].replace("\xe9", "e\u0301")
    random.Random(1).shuffle(rows)
    monkeypatch.setattr(sheets, "_BLOCK_CHARACTERS", 20)
    routes = read(tmp_path, "\n".join(["time_s,id,x_m,y_m", *rows]))
    assert places(routes, 8).tolist() == [[8, 8 + 1j, 8 + 2j]]


def test_ns2_nodes_wait_turn_stop_and_jump(tmp_path):
    routes = read(
        tmp_path,
        r"""# nodes: 2
        $node_(0) set X_ 0.0
        $node_(0) set Y_ 0.0
        $node_(0) set Z_ 0.0
        $god_ set-dist 0 1 1
        $ns_ at 4.0 "$node_(0) setdest 20.0 30.0 5.0"
        $ns_ at 2.0 "\$node_(0) setdest 100.0 0.0 10.0"
        $ns_ at 12 "$node_(0) set X_ 70"
        $ns_ at 12 "$node_(0) set Y_ 80"
        $ns_ at 0.0 "$node_(5) setdest 1.0E2 5 1"
        $ns_ at 3.0 "$node_(5) setdest 0 0 0.0"
        $node_(5) set X_ 5
        $node_(5) set Y_ 5
        """,
    )
    first, second = places(routes, 1, 3, 4, 7, 11.9, 12).T
    assert first == pytest.approx([0, 10, 20, 20 + 15j, 20 + 30j, 70 + 80j])
    assert second == pytest.approx(np.array([6, 8, 8, 8, 8, 8]) + 5j)
    assert routes.ue_ids.tolist() == [0, 5]
    assert routes.count(np.array([0, 12_000_000])).tolist() == [2, 2]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (sheet("time,id,x,y", "{},3,{},{}", DEGREES), "look like longitude and latitude.* lon and lat"),
        ("time,id,x,y\n0,1,7.1,45\n9,1,7.1,45\n0,2,7.2,45", "look like longitude and latitude"),
        (fcd(DEGREES, ""), "look like longitude and latitude.* speed"),
        ("time_s,ue,lon,lat\n0,1,7,45\n1,1,7,95", "a latitude from -90 to 90"),
        ("time_s,ue,lon,lat\n0,1,7,45\n1,1,0,0\n2,1,7,45", "longitude 0, latitude 0 is 5,0.. km from"),
        ("time,ue,x_m,y_m\n1700000000000,1,0,0\n1700000001000,1,9,0", "cannot be in seconds"),
        ("time_s,ue,x_m,y_m\n0,1,0,0\n1,1.5,9,0", "line 3: each row needs"),
        ("time_s,id,x_m,y_m\n0,1,0,0\n1,#N/A,9,0", "line 3: each row needs"),
        ("time_s,ue,x_m,y_m", "two times at least"),
        (SUMO_HEADER, "two times at least"),
        (SUMO_HEADER + "\n0;bus;1;;0", "line 2: each row needs"),
        ('$ns_ at 0 "$node_(3) setdest 136 50 12"', "node 3 has no place to start from"),
        ("$node_(3) set X_ 1\n$node_(3) set Y_ 1,5", "line 2: .* is no ns-2 movement"),
        (BUS["ns-2"].replace("136", "100.0004"), "seems to be in degrees"),
    ],
    ids=range(14),
)
def test_routes_that_are_wrong_or_in_doubt_are_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)


def test_routes_may_cross_the_180th_meridian(tmp_path):
    start, end = places(read(tmp_path, "time_s,ue,lon,lat\n0,1,179.999,45\n9,1,-179.999,45"), 0, 9)[:, 0]
    assert end - start == pytest.approx(0.002 * DEGREE_EAST_M, abs=0.01)


def test_the_projection_agrees_with_the_one_that_maps_are_made_in():
    pyproj = pytest.importorskip("pyproj", reason="needs the extra [raytrace]")
    rng = random.Random(1)
    for _ in range(20):
        centre = complex(rng.uniform(-179, 179), rng.uniform(-80, 80))
        place = centre + complex(rng.uniform(-0.05, 0.05), rng.uniform(-0.05, 0.05))
        expected = pyproj.Proj(proj="aeqd", lon_0=centre.real, lat_0=centre.imag, datum="WGS84")(place.real, place.imag)
        assert geography.project(np.array([place]), geography.Anchor(centre)) == pytest.approx(
            [complex(*expected)], abs=0.01
        )


def test_sumos_readable_times_count_days_hours_and_minutes(tmp_path):
    track = [("00:00:00.50", 100, 50), ("1:02:03:04.50", 200, 50)]
    assert read(tmp_path, fcd(track, "")).end_us == (86_400 + 2 * 3600 + 3 * 60 + 4) * 10**6


def test_routes_in_degrees_may_reach_250_km_from_their_middle(tmp_path):
    northwards = "time_s,ue,lon,lat\n0,1,7,45\n9000,1,7,{}"
    assert abs(np.diff(read(tmp_path, northwards.format(47.2)).points)) == pytest.approx([244_500], abs=500)
    with pytest.raises(InputError, match=r"is 256 km from .* limit of 250 km"):
        read(tmp_path, northwards.format(47.3))
