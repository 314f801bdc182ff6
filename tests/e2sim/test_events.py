"""Things that happen, and UEs that come and go."""

import numpy as np
import pytest

from ric.sdk import Handover, XApp, on
from riclab import InputError, Testbed
from tests.support import ROOT, Script, run

FCD = ROOT / "tests" / "data" / "grid.fcd.xml"
EVENTS = [
    {"at_s": 0.1, "event": "crowd_arrives", "cell": 129, "count": 40},
    {"at_s": 0.3, "event": "cell_fails", "cell": 108},
    {"at_s": 0.5, "event": "traffic_surges", "factor": 2},
    {"at_s": 0.7, "event": "link_slows", "cell": 101, "extra_ms": 50},
    {"at_s": 1.5, "event": "crowd_leaves"},
    {"at_s": 1.9, "event": "cell_returns", "cell": 108},
]


@pytest.mark.slow
@pytest.mark.parametrize("mode", ["inproc", "processes"])
def test_events_from_a_testbed_give_the_run_of_the_same_events_in_a_scenario(mode):
    with Testbed("demo", mode=mode) as bed:
        for event in EVENTS:
            bed.step(ms=1000 * event["at_s"] - bed.now_ms)
            bed.event(**{key: value for key, value in event.items() if key != "at_s"})
        with pytest.raises(InputError, match="no cell has the id 5"):
            bed.event("cell_fails", cell=5)
        assert (
            bed.step(ms=500).digest == run("demo", seconds=2.4, events=EVENTS).digest != run("demo", seconds=2.4).digest
        )


def test_a_failed_cell_loses_its_ues_and_gets_them_back():
    with Testbed("campus-base", ["a3"], settings={"ues.count": 50}) as bed:
        bed.event("cell_fails", cell=129)
        bed.run(seconds=2)
        assert (129 in bed.ues.serving_cell, 129 in bed.ues.neighbour_cell, bed.cells.at(129).power_draw_w) == (
            False,
            False,
            0,
        )
        bed.event("cell_returns", cell=129)
        bed.run(seconds=2)
        assert bed.cells.at(129).connected_ues > 3


def test_a_crowd_comes_to_its_cell_and_goes_without_disturbing_the_others_walks():
    with Testbed("campus-base") as bed, Testbed("campus-base") as quiet:
        bed.event("crowd_arrives", cell=129, count=30, radius_m=40)
        bed.run(seconds=1), quiet.run(seconds=1)
        where, crowd = bed.positions("ues"), bed.ues.id[100:]
        assert quiet.positions("ues").items() <= where.items()
        assert max(np.hypot(*np.subtract(where[ue], bed.positions()[129])) for ue in crowd) < 44
        bed.event("crowd_leaves")
        bed.send(Handover(crowd[0], 101))
        result = bed.step()
        assert (len(bed.ues), result.controls["failed"], result.kpis["radio_link_failures"]) == (
            100,
            {"unknown_ue": 1},
            0,
        )


def test_a_surge_multiplies_demand_and_a_slow_link_delays_controls():
    with Testbed("slicing", settings={"traffic.drift": 0}) as bed:
        before_ms = bed.cells.latency_ms
        bed.event("traffic_surges", slice=2, factor=5)
        bed.event("link_slows", cell=101, extra_ms=30)
        bed.step()
        assert set(zip(bed.ues.slice.tolist(), bed.ues.demand_mbps.round(3).tolist(), strict=True)) == {(1, 20), (2, 4)}
        assert (bed.cells.latency_ms - before_ms)[0] == pytest.approx([0, 30, 30])


@pytest.mark.parametrize(
    ("event", "message"),
    [
        ({"at_s": 50, "event": "cell_fails", "cell": 5}, "cell_fails at 50 s: no cell has the id 5. Known: 101"),
        ({"event": "cell_fail", "cell": 101}, "Did you mean 'cell_fails'"),
        ({"event": "cell_fails", "cel": 101}, r"Did you mean 'events\.0\.cell'"),
        ({"event": "cell_degrades", "cell": 101}, "takes cell, factor"),
        ({"event": "crowd_leaves"}, "no crowd has arrived"),
        ({"event": "traffic_surges", "factor": 2}, r"needs traffic\.model=sessions"),
        ({"event": "link_slows", "cell": 101, "to": 136, "extra_ms": 1}, "has no link to 136"),
    ],
)
def test_a_bad_event_is_refused_before_the_run_starts(event, message):
    with pytest.raises(InputError, match=message):
        Testbed("campus-base", settings={"events": [event]}).start()


class Census(XApp):
    @on.start
    def begin(self):
        self.counts, self.speeds = {}, {}

    @on.ues(period_ms=1000)
    def count(self, ues):
        self.counts[ues.time_ms], self.speeds[ues.time_ms] = len(ues), ues.speed_mps.tolist()


@pytest.mark.slow
@pytest.mark.parametrize("scenario", ["hex", "campus-base"])
def test_sumos_vehicles_and_persons_come_and_go(scenario):
    result = run(scenario, ["a3", census := Census()], None, ues__routes=FCD, cells__count=4)
    steps = FCD.read_text().split("<timestep ")[1:]
    assert list(census.counts.values()) == [step.count(" id=") for step in steps]
    assert (result.sim_seconds, result.controls["applied"] > 0) == (39, True)


def test_a_csv_of_positions_is_interpolated_and_only_those_present_count(tmp_path):
    (tmp_path / "routes.csv").write_text("Time;ID;X;Y\n5;7;300;290\n7;7;320;290\n6;9;330;300\n9;9;330;300\n")
    script = Script().at(1980, Handover(7, 101))
    with Testbed("campus-base", [census := Census(), script], settings={"ues.routes": tmp_path / "routes.csv"}) as bed:
        bed.run(seconds=0.5)
        assert bed.positions("ues") == {7: (305, 290)}
        kpis = bed.run().kpis
    assert (census.speeds, script.causes) == (
        {0: [10], 1000: [10, 0], 2000: [10, 0], 3000: [0], 4000: [0]},
        ["unknown_ue"],
    )
    assert (kpis["outage_pct"], kpis["interruption_pct"], kpis["radio_link_failures"]) == (0, 0, 0)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("cut.xml", FCD.read_text()[:5000], "is cut short"),
        ("other.xml", "<routes/>", "needs positions at two times"),
        ("far.csv", "time_s,ue,x_m,y_m\n0,1,0,0\n1,1,5000,0", r"to \(5000, 0\) m, but the map only"),
        ("twice.csv", "time_s,ue,x_m,y_m\n0,1,0,0\n1,1,5,0\n1,1,6,0", "two places at 1 s"),
        ("hole.csv", "time_s,ue,x_m,y_m\n0,1,0,0\n1,1,5", "line 3: each row needs"),
    ],
    ids=range(5),
)
def test_bad_routes_are_refused_before_the_run_starts(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=message):
        Testbed("campus-base", settings={"ues.routes": tmp_path / name}).start()
