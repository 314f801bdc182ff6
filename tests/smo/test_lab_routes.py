"""Networks as they are now, and their Labs."""

import pytest

from e2proto.errors import InputError


def test_the_first_request_and_a_slow_poller_get_a_report(live):
    rig = live()
    rig.run(0.2)
    rig.start_broker()
    rig._talk("net")
    rig.paused = True
    rig.run(0.2)
    first = rig.http.get("/api/networks/net/report").json()
    rig.paused = False
    rig.run(6)
    later = rig.http.get("/api/networks/net/report").json()
    assert (first["time_s"], later["time_s"]) == (0.2, 6.2)
    assert {name: table.keys() for name, table in first["tables"].items()} == {
        name: table.keys() for name, table in later["tables"].items()
    }


def test_each_lab_says_its_name_and_one_that_is_down_delays_no_other(live):
    rig = live(names=["east", "west"])
    rig.run(1)
    rig.client.inject("cell_fails", "west", cell=101)
    assert [rig.client.lab(name).network for name in ("west", "east")] == ["west", "east"]
    assert [network.lab for network in rig.client.networks()] == [True, True]
    for mistake in (rig.client.lab, lambda: rig.client.history("kpis")):
        with pytest.raises(InputError, match="east, west"):
            mistake()
    assert rig.http.get("/api/lab", params={"network": "north"}).status_code == 404
    rig.labs_down.add("east")
    rig.run(1)
    assert rig.http.get("/api/lab", params={"network": "east"}).status_code == 503
    assert (rig.times("kpis", network="east"), rig.times("kpis", network="west")) == ([1], [1, 2])
    assert [len(rig.rows("events", name, event="cell_fails")) for name in ("east", "west")] == [0, 1]
    rig.labs_down.clear()
    rig.smo.history.collect(rig.now_s)
    while rig.times("kpis", network="east") != [1, 2]:  # Nobody waits for a Lab that was down.
        rig.smo.history.collect(rig.now_s)


def test_quick_steps_add_up(live):
    rig = live()
    rig.client.set_speed(0)
    for _ in range(3):
        rig.client.set_speed(1, for_ms=150)
    emulator = rig.emulators["net"]
    while emulator.speed:
        emulator.step_freely()
    assert (rig.client.lab().time_s, rig.client.lab().held_speed) == (0.6, 0)


def test_the_lab_gives_the_speed_that_is_really_held(live, monkeypatch):
    rig = live()
    monkeypatch.setattr("e2sim.lab.clockwork.time", type("Clock", (), {"monotonic": lambda: rig.now_s}))
    rig.client.set_speed(10)
    assert rig.client.lab().held_speed is None
    rig.speed = 1.5
    rig.run(3)
    assert (rig.client.lab().speed, rig.client.lab().held_speed) == (10, pytest.approx(1.5, rel=0.1))
