"""Settings that a map, a trace, routes or a graph take the place of."""

import json
from contextlib import chdir

import pytest

from e2sim.inputs.overrides import overridden
from e2sim.inputs.scenarios import load_scenario
from riclab import InputError, reference
from tests.support import run

FILES = {
    "trace.csv": "time_s,ue,cell,rsrp_dbm\n0,1,1,-80\n0,1,2,-90\n1,1,1,-80",
    "routes.csv": "time_s,ue,x_m,y_m\n0,1,0,0\n1,1,9,0\n0,2,5,5",
    "line.gml": "graph [ node [ id 0 x 0 y 0 ] node [ id 1 x 1 y 0 ] edge [ source 0 target 1 dist 3 ] ]",
}
SOURCES = [
    {"channel.map": "campus"},
    {"channel.trace": "trace.csv"},
    {"ues.routes": "routes.csv"},
    {"transport.graph": "line.gml"},
    {"cells.list": [{"x_m": 0, "y_m": 0}, {"x_m": 90, "y_m": 0}]},
]
CHANGES = {
    "carrier.frequency_ghz": 28,
    "cells.count": 3,
    "cells.layout": "random",
    "cells.sectors": 3,
    "cells.wrap_around": True,
    "cells.list": [{"x_m": 0, "y_m": 0}],
    "carriers": [{"name": "low", "frequency_ghz": 0.7, "prbs": 20}],
    "ues.floors": 1,
    "ues.indoor_share": 0.5,
    "ues.min_distance_m": 50,
    "cells.spacing_m": 90,
    "cells.height_m": 10,
    "ues.count": 7,
    "ues.speed_mps": 30,
    "ues.edge_share": 1,
    "ues.height_m": 9,
    "channel.model": "umi",
    "channel.shadowing_scale": 0,
    "channel.resolution_m": 9,
    "channel.map": "campus",
    "transport.stretch": 1e5,
    "transport.ms_per_km": 99,
}


@pytest.fixture(autouse=True)
def _in_a_folder_with_the_files(tmp_path):
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)
    with chdir(tmp_path):
        yield


def written(tmp_path, settings):
    (tmp_path / "mine.yaml").write_text(json.dumps({"version": 1} | settings))
    return tmp_path / "mine.yaml"


@pytest.mark.parametrize("source", SOURCES, ids=str)
def test_a_setting_without_effect_gives_way_in_a_file_and_is_refused_for_a_run(tmp_path, source):
    idle = {name: CHANGES[name] for name in overridden(load_scenario(written(tmp_path, source)))}
    assert idle
    plain = run(written(tmp_path, source), ["a3"], 0.2)
    assert run(written(tmp_path, source | idle), ["a3"], 0.2).digest == plain.digest
    for name, value in idle.items():
        with pytest.raises(InputError, match=f"{name} would have no effect, since .* or set {next(iter(source))}=null"):
            load_scenario(written(tmp_path, source), {name: value})


def test_the_refusal_says_what_the_map_has():
    with pytest.raises(InputError, match=r"channel.map \(campus\) sets it to 3.5"):
        load_scenario("campus-base", {"carrier": {"frequency_ghz": 28}})


@pytest.mark.parametrize(
    "settings",
    [
        {"cells.count": 4, "ues.count": 9, "ues.speed_mps": 3},
        {"carrier.frequency_ghz": 3.5},
        {"channel.map": None, "carrier.frequency_ghz": 28},
        {"channel.trace": "trace.csv", "channel.map": None, "cells.count": None, "cells.tx_power_dbm": 30},
        {"channel.map": None, "transport.graph": "line.gml", "cells.count": 2, "cells.spacing_m": 90},
    ],
)
def test_a_setting_that_takes_effect_or_agrees_with_the_file_is_accepted(settings):
    assert run("campus-base", seconds=0.1, **settings).sim_seconds == 0.1


def test_describe_shows_what_is_used(tmp_path):
    def described(settings):
        return {name: value for name, value, _ in reference.settings(load_scenario(written(tmp_path, settings)))}

    on_map = described({"channel.map": "campus", "carrier.frequency_ghz": 28, "ues.routes": "routes.csv"})
    assert on_map["carrier.frequency_ghz"] == "3.5, from channel.map"
    assert on_map["cells.height_m"] == "replaced by channel.map"
    assert (on_map["cells.count"], on_map["ues.count"]) == ("6", "2, from ues.routes")
    on_trace = described({"base": "hex", "channel.trace": "trace.csv"})
    assert (on_trace["cells.count"], on_trace["ues.count"]) == ("2, from channel.trace", "1, from channel.trace")
    assert described({"base": "hex", "transport.graph": "line.gml"})["cells.count"] == "2, from transport.graph"


def test_a_value_that_every_carrier_has_of_its_own_is_refused_for_a_run():
    with pytest.raises(InputError, match=r"carrier\.prbs would have no effect, since carriers"):
        load_scenario("city", {"carrier.prbs": 20})


@pytest.mark.parametrize(
    ("grid", "on_top", "count"),
    [
        ({"cells.count": 2}, {"channel.map": "campus"}, None),
        ({"cells.count": 2}, {"channel.map": "campus", "cells.count": 3}, 3),
        ({"cells.count": 2}, {"channel.map": None}, 2),
        ({"cells.count": 2, "channel.map": "campus"}, {"channel.map": "campus"}, 2),
    ],
)
def test_a_map_is_not_cut_down_to_the_size_of_the_grid_that_it_replaces(tmp_path, grid, on_top, count):
    base = written(tmp_path, grid).rename(tmp_path / "base.yaml")
    assert load_scenario(base, on_top).cells.count == count
    assert load_scenario(written(tmp_path, {"base": "base.yaml"} | on_top)).cells.count == count
