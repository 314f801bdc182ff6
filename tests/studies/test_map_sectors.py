"""Sectors and bands on traced maps."""

import numpy as np
import pytest
import safetensors.numpy

from e2sim.inputs.bundled import MAPS
from e2sim.inputs.environment import open_environment
from e2sim.inputs.maps import UE_HEIGHT_M, read_traced_map, write_map
from e2sim.inputs.scenarios import load_scenario
from e2sim.radio.antennas import array_gain_db, element_gain_db
from riclab import InputError
from riclab.maps.sites import Equipment, read_sites

LIST = """id,lon,lat,height_m,azimuth,tilt,band,frequency_mhz,power_dbm,prbs,class,gnb
9,8.001,47,35,240,4,n78,3500,44,,macro,a
3,8.001,47,35,0,,n28,700,,52,macro,a
5,8.001,47.001,,,,n78,3500,,,pico,b
"""
CARRIERS = [{"name": "N28", "frequency_ghz": 0.7, "slot_ms": 1}, {"name": "mid", "frequency_ghz": 3.5, "prbs": 51}]


@pytest.fixture
def lay_out(tmp_path):
    """Around a hut. The sites may be the text of a list."""
    pytest.importorskip("sionna", reason="needs the extra [raytrace]")
    import shapely

    from riclab.maps import footprints, site_plan

    def plan(sites, roof_m=3, **equipment):
        if isinstance(sites, str):
            (tmp_path / "sites.csv").write_text(sites)
            sites, _ = read_sites(tmp_path / "sites.csv")
        hut = footprints.Building(shapely.box(8, 47, 8.00002, 47.00002), roof_m)
        return site_plan.lay_out([hut], sites, Equipment(**equipment), resolution_m=10, default_height_m=9)

    return plan


def saved(plan, folder):
    """A map with the same gain everywhere."""
    gain_db = np.full((*plan.outdoors.shape, len(plan.cells)), -90.0)
    write_map(plan.with_gains(gain_db), folder / "flat.map", {})
    return folder / "flat.map"


def opened(path, **settings):
    return open_environment(load_scenario("campus-base", {"channel.map": path} | settings), seed=1)


@pytest.mark.slow
def test_a_map_gives_the_cells_of_its_list_in_the_order_of_their_ids(lay_out, tmp_path):
    cells = opened(saved(lay_out(LIST), tmp_path)).cells
    assert cells.id.tolist() == [3, 5, 9]
    assert [cell.azimuth_deg for cell in cells.each] == [0, None, 240]
    assert [cell.tilt_deg for cell in cells.each] == [12, None, 4]
    assert [cell.energy_class for cell in cells.each] == ["macro", "pico", "macro"]
    assert cells.height_m.tolist() == [35, 10, 35]
    assert cells.frequency_ghz.tolist() == [0.7, 3.5, 3.5]
    assert cells.tx_power_dbm[1:].tolist() == [24, 44]
    assert cells.prbs.tolist() == [52, 273, 273]
    assert cells.node.tolist() == [0, 1, 0]
    assert cells.position[1] - cells.position[0] == pytest.approx(111j, abs=1)


def test_the_scenarios_carriers_are_found_by_name_or_else_by_frequency(lay_out, tmp_path):
    path = saved(lay_out(LIST), tmp_path)
    cells = opened(path, carriers=CARRIERS).cells
    assert (cells.slot_ms.tolist(), cells.prbs.tolist()) == ([1, 0.5, 0.5], [52, 51, 51])
    with pytest.raises(InputError, match=r"cell 3: no carrier is at 0\.7 GHz"):
        opened(path, carriers=CARRIERS[1:])
    with pytest.raises(InputError, match=r"cell 3: the carrier n28 is at 0\.8 GHz, not 0\.7"):
        opened(path, carriers=[{"name": "n28", "frequency_ghz": 0.8}])


@pytest.mark.slow
def test_the_beam_follows_the_tilt(lay_out, tmp_path):
    environment = opened(saved(lay_out(LIST), tmp_path))
    cells = environment.cells
    points = environment.area.outdoor_points()
    for tilt_deg in (4, 20):
        cells.set_tilt(np.array([2]), np.array([tilt_deg]))
        gain_db = environment.coverage.rsrp_dbm(points) - cells.element_dbm
        beam_db = array_gain_db(points - cells.position[2], 35 - UE_HEIGHT_M, tilt_deg, elements=10)
        assert gain_db[:, 2] == pytest.approx(beam_db - 90, abs=0.01)
        assert gain_db[:, 1] == pytest.approx(-90, abs=0.01)


def test_sectors_and_bands_need_no_list_and_a_roof_may_be_high(lay_out, tmp_path):
    cells = opened(saved(lay_out(1, roof_m=200, sectors=3, frequencies_ghz=[3.5, 0.7]), tmp_path)).cells
    assert cells.azimuth_deg.tolist() == [90, 210, 330] * 2
    assert cells.frequency_ghz.tolist() == [0.7] * 3 + [3.5] * 3
    assert (set(cells.height_m), len(cells.node_ids)) == ({203}, 1)


def test_an_azimuth_of_0_is_a_sector_only_beside_another(tmp_path):
    (tmp_path / "sites.csv").write_text("lon,lat,azimuth\n8,47,0\n8.0001,47,120\n8.01,47,0\n8.02,47,360\n8.03,47,90\n")
    sites, notes = read_sites(tmp_path / "sites.csv")
    assert [site.listed.azimuth_deg for site in sites] == [0, 120, None, None, 90]
    assert notes[0].endswith("line 4, line 5")


@pytest.mark.parametrize(
    ("text", "equipment", "message"),
    [
        ("x,y\n0,0", {}, "a map needs lon and lat"),
        ("lon,lat,azimuth\n8.001,47,400", {}, "line 2: .*azimuth_deg"),
        ("lon,lat,azimuth\n8.001,47,-90\n8.001,47,270", {}, "line 3: the antenna is at the same spot"),
        ("lon,lat,band\n8.001,47,low\n8.001,47,mid", {}, "line 2: the carrier 'low' needs a frequency"),
        ("id,lon,lat\n1,8.001,47", {"sectors": 3}, "line 2: .* make 3 cells of this row"),
        (LIST, {"frequencies_ghz": [28]}, "--frequency-ghz would have no effect"),
        ("lon,lat,azimuth\n8.001,47,90", {"sectors": 3}, "--sectors would have no effect"),
    ],
    ids=range(7),
)
def test_a_list_that_cannot_be_traced_is_refused(lay_out, text, equipment, message):
    with pytest.raises(InputError, match=message):
        lay_out(text, **equipment)


def test_a_version_1_map_has_the_frequency_of_its_recipe_and_no_heights(tmp_path):
    tensors = safetensors.numpy.load_file(MAPS["campus"])
    tensors["riclab_map_version"] = np.array([1])
    safetensors.numpy.save_file(tensors, tmp_path / "old.map", {"recipe": '{"frequency_ghz": 28}'})
    cells = opened(tmp_path / "old.map").cells
    assert (set(cells.frequency_ghz), len(cells.node_ids)) == ({28}, 6)
    assert np.isnan(cells.height_m).all()


@pytest.mark.parametrize(
    ("name", "tensor", "message"),
    [
        ("riclab_map_version", np.array([3]), "format version 3"),
        ("cells_json", np.frombuffer(b"[{", np.uint8), "damaged"),
        ("cells_json", np.frombuffer(b"[]", np.uint8), "damaged"),
    ],
)
def test_a_later_or_damaged_map_is_refused(tmp_path, name, tensor, message):
    write_map(read_traced_map(MAPS["campus"]), tmp_path / "bad.map", {})
    tensors = safetensors.numpy.load((tmp_path / "bad.map").read_bytes())
    safetensors.numpy.save_file(tensors | {name: tensor}, tmp_path / "bad.map")
    with pytest.raises(InputError, match=message):
        read_traced_map(tmp_path / "bad.map")


@pytest.mark.slow
def test_traced_sectors_have_the_emulators_element_pattern_on_each_band(lay_out, monkeypatch):
    from riclab.maps import tracer

    monkeypatch.setattr(tracer, "MOST_WORKERS", 1)
    plan = lay_out("lon,lat,height,azimuth,freq_ghz\n8.001,47.0007,30,200,3.5\n8.001,47.0007,30,300,0.7")
    area = plan.with_gains(tracer.trace(plan, rays=300_000, seed=1, done=lambda _: None)).area
    ways = area.all_points() - area.cell_positions[0]
    drop_m = 30 - UE_HEIGHT_M
    is_compared = (np.abs(ways) > 30) & (np.abs(ways) < 80)
    for row, cell in enumerate(plan.cells):
        free_space_db = -20 * np.log10(4 * np.pi * np.hypot(np.abs(ways), drop_m) * cell.frequency_ghz / 0.2998)
        error_db = area.gain_db[..., row] - free_space_db - element_gain_db(ways, drop_m, cell.azimuth_deg)
        assert np.abs(error_db[is_compared]).mean() < 1  # The ground's reflection adds a little.


def test_an_antenna_under_its_roof_is_refused(lay_out):
    on_the_hut = "lon,lat,height_m\n8.00001,47.00001,{}"
    assert lay_out(on_the_hut.format(21), roof_m=20).antennas[0, 2] == 21
    with pytest.raises(InputError, match="at 19 m, but the roof there is at 20 m"):
        lay_out(on_the_hut.format(19), roof_m=20)


def test_a_point_that_no_ray_reached_loses_half_a_db_a_metre():
    pytest.importorskip("mapbox_earcut", reason="needs the extra [raytrace]")
    from riclab.maps.tracer import fill_holes

    gain_db = fill_holes(np.array([[1e-8, 0, 0, 1]]), np.array([[True, True, True, False]]), resolution_m=4)
    assert gain_db[0] == pytest.approx([-80, -82, -84, -84])
