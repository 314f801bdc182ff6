"""Reports on events from the emulator, from the broker, and from recordings."""

import numpy as np
import polars as pl
import pytest

from e2sim.agent.protobuf import ProtobufAdapter
from ric.sdk import NO_CELL, EventA2, EventA3, EventA5, Handover, InputError, XApp, on
from riclab import Recording, Testbed
from riclab.importing.importer import import_log
from tests.support import ROOT, Script, read_csv, run, traced

FAST = "campus-high-mobility"
WEAK_CELL_LEADS = {0: {1: {11: -80, 22: -110}}, 0.1: {1: {11: -80, 22: -70}}}


class Listener(XApp):
    offset_db: float | None = 0
    hysteresis_db: float = 0
    ttt_ms: float = 40
    interval_ms: float = 240
    threshold_dbm: float | None = None

    @on.start
    def begin(self):
        self.seen = []

    @on.ues(when=EventA2(threshold_dbm="threshold_dbm", ttt_ms="ttt_ms", interval_ms="interval_ms"))
    @on.ues(
        when=EventA3(offset_db="offset_db", hysteresis_db="hysteresis_db", ttt_ms="ttt_ms", interval_ms="interval_ms")
    )
    def hear(self, ues):
        self.seen.append(ues)

    def times_ms(self):
        return [ues.time_ms for ues in self.seen]


class Mover(XApp):
    @on.ues(when=EventA5(threshold1_dbm=-95, threshold2_dbm=-90, ttt_ms=40), measurements=["volume_mbit"], period_ms=60)
    @on.ues(when=EventA3(hysteresis_db=0.5, ttt_ms=40), measurements=["volume_mbit"])
    def move(self, ues):
        assert len(ues) > 0
        self.send(Handover(ue=ues.id, target_cell=ues.triggered_cell, reason=str(ues.volume_mbit.sum())))


class SiteMover(Mover):
    per = "site"


def declare_no_events(monkeypatch):
    setup = ProtobufAdapter.setup

    def plain_setup(adapter, token):
        adapter.network.ClearField("events")
        return setup(adapter, token)

    monkeypatch.setattr(ProtobufAdapter, "setup", plain_setup)


@pytest.fixture(params=["agent", "broker"])
def _either_evaluates(request, monkeypatch):
    if request.param == "broker":
        declare_no_events(monkeypatch)


def gaps(bed):
    return sum(xapp.gaps for xapp in bed.wiring.operate().xapps)


@pytest.mark.usefixtures("_either_evaluates")
def test_reports_come_when_ns3s_do(reference, tmp_path):
    inputs = read_csv(reference / "a3_ns3_piecewise2_input.csv")
    leads_db = {int(row["t_ms"]): float(row["neighbour_minus_serving_db"]) for row in inputs}
    samples = {ms / 1000: {1: {11: -80, 22: -80 + lead}} for ms, lead in ({0: -30} | leads_db).items()}
    cases = read_csv(reference / "a3_ns3_piecewise2.csv")
    listeners = [
        Listener(
            interval_ms=case["report_interval_ms"],
            **{key: case[key] for key in ("offset_db", "hysteresis_db", "ttt_ms")},
        )
        for case in cases
    ]
    with traced(tmp_path, samples, listeners) as bed:
        bed.run(seconds=2.2)
    assert len(cases) == 6
    for case, listener in zip(cases, listeners, strict=True):
        reports = [int(ms) for ms in case["expected_report_times_ms"].split()]
        if case["report_on_leave"] == "1":
            reports = [ms for ms in reports if leads_db.get(ms, 0) >= -listener.hysteresis_db]
        assert listener.times_ms() == reports, case


def test_the_broker_gives_the_reports_that_the_agent_would(monkeypatch):
    own, evaluated = Listener(threshold_dbm=-85), Listener(threshold_dbm=-85)
    run(FAST, [own], seconds=0.6)
    declare_no_events(monkeypatch)
    run(FAST, [evaluated], seconds=0.6)
    assert len(own.seen) > 5
    for first, second in zip(own.seen, evaluated.seen, strict=True):
        assert first.to_polars().equals(second.to_polars())
        assert first.cells.to_polars().equals(second.cells.to_polars())


def test_a_sum_covers_the_last_period():
    class Both(XApp):
        @on.ues(period_ms=100, measurements=["volume_mbit"])
        def note(self, ues):
            self.all = ues

        @on.ues(period_ms=100, measurements=["volume_mbit"], when=EventA2(threshold_dbm=0, ttt_ms=300))
        def hear(self, ues):
            self.sums = ues.volume_mbit, self.all.at(ues.id).volume_mbit

    run(FAST, [both := Both()], seconds=0.4)
    assert both.sums[0].sum() > 0
    np.testing.assert_array_equal(*both.sums)


def test_timers_start_again_after_a_handover(tmp_path):
    script = Script().at(100, Handover(ue=1, target_cell=22))
    samples = {0: {1: {11: -80, 22: -81, 33: -110}}, 0.1: {1: {11: -80, 22: -81, 33: -70}}}
    with traced(tmp_path, samples, [script, listener := Listener(ttt_ms=400)]) as bed:
        bed.run_until(lambda: bed.ues.serving_cell[0] == 22)
        moved_ms = bed.now_ms
        bed.run(0.5)
    assert listener.times_ms() == [moved_ms + 400]
    assert listener.seen[0].triggered_cell.tolist() == [33]


def test_a_new_configuration_takes_effect(tmp_path):
    with traced(tmp_path, WEAK_CELL_LEADS, [listener := Listener(offset_db=20)]) as bed:
        bed.run(0.4)
        bed.configure("listener", offset_db=5)
        bed.run(0.2)
    assert listener.times_ms() == [460]


@pytest.mark.usefixtures("_either_evaluates")
def test_silence_is_no_gap_and_no_sign_of_ill_health_but_loss_is_a_gap(tmp_path):
    with traced(tmp_path, {0: WEAK_CELL_LEADS[0], 0.5: WEAK_CELL_LEADS[0.1]}, [listener := Listener()]) as bed:
        bed.run(0.4)
        assert bed.wiring.operate().xapps[0].sessions[0].proven
        bed.run(0.5)
        assert (listener.times_ms(), gaps(bed)) == ([540, 780], 0)
        bed.event("e2_degrades", loss=1)
        bed.run(0.2)
        bed.event("e2_degrades")
        bed.run(0.2)
        assert (len(listener.seen), gaps(bed)) == (3, 1)


def test_a_disconnected_nodes_ues_start_afresh(tmp_path):
    with traced(tmp_path, WEAK_CELL_LEADS, [listener := Listener(ttt_ms=200)]) as bed:
        bed.run(0.2)
        bed.event("node_disconnects", cell=11)
        bed.run(0.3)
        bed.event("node_reconnects", cell=11)
        bed.run(0.3)
    assert listener.times_ms() == [720]


def test_a3_keeps_to_the_serving_band_of_a_city():
    run("city", [listener := Listener(offset_db=-30, ttt_ms=0)], seconds=0.1)
    ues = listener.seen[0]
    is_same = ues.cells.at(ues.neighbour_cell).frequency_ghz == ues.cells.at(ues.serving_cell).frequency_ghz[:, None]
    is_strong = ues.neighbour_rsrp_dbm > ues.rsrp_dbm[:, None] - 30
    assert (is_strong & ~is_same).any()
    np.testing.assert_array_equal(ues.neighbour_triggered, is_strong & is_same)


def test_groups_and_shards_hear_only_their_own_ues():
    whole = run("derric", [SiteMover()], seconds=0.4)
    assert whole.controls["applied"] > 0
    assert run("derric", [SiteMover(shards=2)], seconds=0.4).digest == whole.digest


def test_objects_start_though_nothing_fires():
    class Waiting(Listener):
        per = "site"

    run("derric", [waiting := Waiting(offset_db=100)], seconds=0.1)
    assert waiting.seen == []


@pytest.mark.slow
def test_processes_give_the_same_digest():
    assert run(FAST, [Mover()], seconds=1, mode="processes").digest == run(FAST, [Mover()], seconds=1).digest


def test_an_xapp_sends_the_same_controls_on_its_own_recording(tmp_path):
    with Testbed(FAST, [Mover()], out=tmp_path / "live") as bed:
        live = bed.run(0.5)
    assert live.controls["applied"] > 0
    assert Testbed(tmp_path / "live", [Mover()]).run().controls == live.controls


def test_events_fire_on_a_recording_of_version_1():
    folder = ROOT / "tests/release/stored/recording"
    is_entered = pl.col("neighbour_rsrp_dbm").arr.first() > pl.col("rsrp_dbm") - 3
    entered_ms = Recording(folder).table("ues").filter(is_entered).collect()["time_ms"].min()
    Testbed(folder, [listener := Listener(offset_db=-3)]).run()
    first = listener.seen[0]
    assert first.time_ms == entered_ms + 40
    assert (first.neighbour_rsrp_dbm[:, 0] > first.rsrp_dbm - 3).all()
    assert np.isfinite(first.goodput_mbps).all()


def test_events_fire_on_a_log_but_not_for_its_missing_values(tmp_path):
    (tmp_path / "drive.csv").write_text(
        "Timestamp,RSRP,RAWCELLID,NRxRSRP\n"
        "2025.05.06_10.00.00,-81,7,-99\n"
        "2025.05.06_10.00.01,-,7,-\n"
        "2025.05.06_10.00.02,-104,7,-99\n"
        "2025.05.06_10.00.03,-81,7,-99\n"
    )
    import_log([tmp_path / "drive.csv"], "gnettrack", tmp_path / "drive")
    Testbed(tmp_path / "drive", [listener := Listener(threshold_dbm=-100, interval_ms=5000)]).run()
    assert [(ues.time_ms, ues.triggered_cell[0]) for ues in listener.seen] == [(2100, NO_CELL)] * 2


def test_a_log_without_neighbours_refuses_a3(tmp_path):
    (tmp_path / "walk.csv").write_text("t,phone,rsrp\n0,1,-88\n1,1,-104\n")
    (tmp_path / "walk.yaml").write_text("version: 1\ntime: {column: t, unit: s}\nues: {id: phone, rsrp_dbm: rsrp}\n")
    import_log([tmp_path / "walk.csv"], tmp_path / "walk.yaml", tmp_path / "walk")
    with pytest.raises(InputError, match=r"hear\(\): event A3 needs .* lacks: neighbour_cell, neighbour_rsrp_dbm"):
        Testbed(tmp_path / "walk", [Listener()]).run()
