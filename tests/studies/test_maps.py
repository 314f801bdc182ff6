import gzip
import json
import os
import random
import subprocess
import sys

import numpy as np
import pytest

from e2sim.inputs.bundled import MAPS
from e2sim.inputs.maps import read_map, read_traced_map, write_map
from riclab import InputError, Testbed
from riclab.maps.sites import Equipment, Site, read_sites
from tests.support import riclab, run

CORNERS = [(8.0, 47.0), (8.0004, 47.0), (8.0004, 47.0003), (8.0, 47.0003)]  # 30 by 33 m.
RING = [*CORNERS, CORNERS[0]]
TAGS = {"building": "yes", "height": "30 m"}
GEOJSON = json.dumps({"type": "Feature", "properties": TAGS, "geometry": {"type": "Polygon", "coordinates": [RING]}})
NODES = [{"type": "node", "id": i, "lon": lon, "lat": lat} for i, (lon, lat) in enumerate(CORNERS)]
HALVES = [{"type": "way", "id": 1, "nodes": [0, 1, 2]}, {"type": "way", "id": 2, "nodes": [2, 3, 0]}]
MEMBERS = [{"type": "way", "ref": ref, "role": "outer"} for ref in (1, 2)]
FORMS = {
    "geojson": "\ufeff" + GEOJSON,
    "lower case": GEOJSON.lower(),
    "overpass": json.dumps({"elements": [{"type": "way", "id": 1, "nodes": [0, 1, 2, 3, 0], "tags": TAGS}, *NODES]}),
    "overpass geom": json.dumps(
        {"elements": [{"type": "way", "id": 1, "geometry": [{"lon": x, "lat": y} for x, y in RING], "tags": TAGS}]}
    ),
    "relation": json.dumps(
        {"elements": [*NODES, *HALVES, {"type": "relation", "id": 1, "members": MEMBERS, "tags": TAGS}]}
    ),
    "xml": '<?xml version="1.0" encoding="UTF-8"?><osm><bounds/>'
    + "".join(f'<node id="{i}" lon="{x}" lat="{y}"/>' for i, (x, y) in enumerate(CORNERS))
    + '<way id="1">'
    + "".join(f'<nd ref="{i}"/>' for i in (0, 1, 2, 3, 0))
    + '<tag k="building" v="yes"/><tag k="height" v="30"/></way><way id="2"><nd ref="0"/><nd ref="2"/></way></osm>',
}
DELETED = (
    '<way id="3" action="delete"><nd ref="0"/><nd ref="1"/><nd ref="2"/><nd ref="0"/><tag k="building" v="yes"/></way>'
)
FORMS["saved by an editor"] = FORMS["xml"].replace("</osm>", DELETED + "</osm>")
FORMS["height_m"] = GEOJSON.replace('"height"', '"Height_m"')


@pytest.fixture
def footprints():
    pytest.importorskip("sionna", reason="needs the extra [raytrace]")
    from riclab.maps import footprints

    return footprints


@pytest.fixture
def tower(tmp_path):
    (tmp_path / "tower.geojson").write_text(GEOJSON)
    return tmp_path / "tower.geojson"


def test_the_campus_is_small_and_comes_back_from_its_file_whole(tmp_path):
    assert MAPS["campus"].stat().st_size < 2 * 2**20
    campus = read_map(MAPS["campus"])
    write_map(read_traced_map(MAPS["campus"]), tmp_path / "copy.map", {})
    assert (len(campus.cell_ids), len(campus.buildings)) == (6, 29)
    assert run("campus-base", channel__map=tmp_path / "copy.map").digest == run("campus-base").digest


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"channel.map": "campos"}, "Did you mean 'campus'"),
        ({"channel.map": __file__}, "not a gain map"),
        ({"cells.count": 7}, "has 6 cells"),
    ],
)
def test_a_bad_map_is_named(settings, message):
    with pytest.raises(InputError, match=message):
        Testbed("campus-base", settings=settings).start()


def test_ues_never_enter_a_building(footprints):
    import shapely

    from e2sim.radio.walks import Walks

    campus = read_map(MAPS["campus"])
    rng = np.random.default_rng(1)
    walks = Walks(np.arange(100), campus, rng, speed_mps=(1, 30), edges=campus.edge_points, edge_share=0.2)
    where = walks.positions(np.arange(0, 60e6, 2e4).astype(int))
    buildings = shapely.union_all([shapely.Polygon(np.column_stack([b.real, b.imag])) for b in campus.buildings])
    assert not shapely.contains_xy(buildings, where.real, where.imag).any()


@pytest.mark.parametrize(
    ("tags", "height_m"),
    [
        *[({"height": text}, 12.5) for text in (12.5, "12.5", "12.5m", "12,5 M", "12.5 metres", "8;12.5", "~12.5")],
        ({"height": "40 ft"}, 12.192),
        ({"height": "7'4\""}, 2.2352),
        ({"height": "tall", "building:levels": "3", "roof:levels": "1"}, 12),
        ({"building:levels": "2-4"}, 12),
        *[({"height": text}, None) for text in ("", "-5", "0", "nan", "99999")],
    ],
)
def test_heights_are_read_as_openstreetmap_spells_them(footprints, tags, height_m):
    assert footprints.height_m(tags) == pytest.approx(height_m)


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_building(footprints, tmp_path, form):
    (tmp_path / "file").write_text(FORMS[form], encoding="utf-8")
    (building,) = footprints.read_buildings(tmp_path / "file")
    assert (set(building.outline.exterior.coords), building.height_m) == (set(CORNERS), 30)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ('{"type": "FeatureCollection", "features": []}', [], "has no buildings"),
        (GEOJSON.replace('"building": "yes"', '"leisure": "park"'), [], "has no buildings"),
        (GEOJSON[:-9], [], "neither valid JSON"),
        ("[1]", [], "is not GeoJSON"),
        (GEOJSON.replace("47.0", "5200000.0"), [], "not in longitude and latitude"),
        (GEOJSON.replace("Polygon", "Polygone"), [], "Unknown geometry type"),
        (GEOJSON, ["--site", "47,8"], "km outside the buildings' area"),
        (GEOJSON, ["--site", "8.0002,47.0001,20"], "the roof there is at 30 m"),
        (GEOJSON, ["--site", "8"], "LON,LAT"),
        (GEOJSON, [], "6 sites do not fit on 1 roofs"),
        (GEOJSON, ["--site", "8,47", "--site", "8,47"], "at the same spot"),
        (FORMS["xml"].replace("</osm>", "<remark>runtime error: Query timed out</remark></osm>"), [], "only a part"),
    ],
    ids=range(12),
)
def test_bad_input_gets_a_clear_message(footprints, tmp_path, text, options, message):
    (tmp_path / "file").write_text(text)
    assert message in riclab("map", tmp_path / "file", "--out", tmp_path / "out.map", *options, code=2).stderr


@pytest.mark.slow
def test_a_missing_or_broken_ray_tracer_gets_a_clear_message(footprints, tower, tmp_path):
    command = ["map", str(tower), "--cells", "1", "--out", str(tmp_path / "out.map")]
    hidden = "import sys; sys.modules['sionna'] = None; from riclab.cli import main; main()"
    done = subprocess.run([sys.executable, "-c", hidden, *command], capture_output=True, text=True, check=False)
    assert (done.returncode, "[raytrace]" in done.stderr) == (2, True)
    (tmp_path / "sionna.py").write_text("import os; os._exit(134)")
    assert "LLVM 19" in riclab(*command, code=2, env=os.environ | {"PYTHONPATH": str(tmp_path)}).stderr


@pytest.mark.slow
def test_rays_give_free_space_in_the_open_and_a_shadow_behind_a_building(footprints, tower, tmp_path):
    (tmp_path / "sites.csv").write_text("Cell ID;Latitude;Longitude;Height;Owner\n7;47,00015;7,9990;10;us\n")
    done = riclab("map", tower, "--sites", tmp_path / "sites.csv", "--rays", 1_000_000, "--out", tmp_path / "tower.map")
    assert "not used: Owner" in done.stdout
    area = read_map(tmp_path / "tower.map")
    near_db, behind_db = area.gains_db(area.cell_positions[0] + np.array([30, 120]))[:, 0]
    free_space_db = -20 * np.log10(4 * np.pi * np.hypot([30, 120], 8.5) * 3.5e9 / 3e8)
    assert (area.cell_ids.tolist(), near_db) == ([7], pytest.approx(free_space_db[0], abs=2))
    assert behind_db < free_space_db[1] - 15
    assert (tmp_path / "tower.png").read_bytes().startswith(b"\x89PNG")
    (tmp_path / "walk.csv").write_text("time_s,ue,lon,lat\n0,1,7.9990,47.00015\n1,1,7.9991,47.00015")
    with Testbed(
        "hex", settings={"channel.map": tmp_path / "tower.map", "ues.routes": tmp_path / "walk.csv", "cells.count": 1}
    ) as bed:
        assert bed.positions("ues")[1] == pytest.approx(bed.positions("cells")[7], abs=0.01)


@pytest.mark.parametrize("heading", ["id", "Cell ID", "CellID", "NCI"])
def test_sites_keep_their_ids_and_name_the_other_columns(tmp_path, heading):
    (tmp_path / "sites.csv").write_text(f"Name,{heading},Long,Lat,Antenna height (m),Azimuth\nmast,7001,8,47,35,\n")
    (site,), notes = read_sites(tmp_path / "sites.csv")
    assert (site.listed.id, site.lon, site.lat, site.height_m) == (7001, 8, 47, 35)
    assert notes == [f"Columns of {tmp_path / 'sites.csv'} that are not used: Name"]


def test_footprints_may_be_gzipped(footprints, tower, tmp_path):
    (tmp_path / "tower.gz").write_bytes(gzip.compress(tower.read_bytes()))
    assert footprints.read_buildings(tmp_path / "tower.gz") == footprints.read_buildings(tower)


@pytest.mark.slow
def test_one_seed_gives_one_map_of_a_town_with_thousands_of_edges(footprints, tmp_path, monkeypatch):
    import shapely

    from riclab.maps import site_plan, tracer

    rng = random.Random(1)
    towers = [
        footprints.Building(
            shapely.Point(i / 4000, j / 4000).buffer(rng.uniform(4e-5, 7e-5), quad_segs=6), rng.uniform(6, 20)
        )
        for i in range(20)
        for j in range(20)
    ]
    plan = site_plan.lay_out(
        towers, [Site("mast", 0.0024, 0.0024, height_m=80)], Equipment(), resolution_m=10, default_height_m=9
    )
    monkeypatch.setattr(tracer, "BATCH_RAYS", 100_000)
    maps = []
    for workers in (1, 2):
        monkeypatch.setattr(tracer, "MOST_WORKERS", workers)
        maps.append(tracer.trace(plan, rays=800_000, seed=1, done=lambda _: None))
    assert np.array_equal(*maps)


@pytest.mark.slow
def test_a3_runs_on_a_real_campus(footprints, reference, tmp_path):
    out = tmp_path / "real.map"
    riclab("map", reference / "montgomery_buildings.geojson", "--rays", 500_000, "--out", out)
    idle, a3 = (run("campus-high-mobility", xapps, 10, channel__map=out) for xapps in ([], ["a3"]))
    assert a3.controls["applied"]
    assert a3.kpis["outage_pct"] < idle.kpis["outage_pct"]
