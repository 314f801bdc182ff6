"""`riclab record`, and what takes its folder."""

from types import SimpleNamespace

import pytest

from ric.sdk import Policy, XApp, on
from riclab import InputError, Recording, Testbed, live_recording
from riclab.cli import record
from tests.smo.test_history import CAP, Hopper
from tests.system.test_saving import command


class Reader(XApp):
    @on.ues(period_ms=200)
    def read(self, ues):
        self.seen = [*getattr(self, "seen", []), (self.now_ms, ues.rsrp_dbm.tolist(), ues.goodput_mbps.tolist())]

    @on.policy(CAP)
    def take(self, policy: Policy):
        self.policies = [*getattr(self, "policies", []), (policy.id, policy.body)]


@pytest.fixture
def rig(live, monkeypatch):
    rig = live()
    monkeypatch.setattr(record, "ric", lambda: rig.client)
    monkeypatch.setattr(live_recording, "time", SimpleNamespace(monotonic=lambda: rig.now_s, sleep=rig.run))
    return rig


def times_ms(folder, table="cells"):
    return Recording(folder).table(table).collect()["time_ms"].unique(maintain_order=True).to_list()


def test_a_past_stretch_opens_draws_and_replays_with_its_policies(rig, tmp_path):
    out = tmp_path / "out"
    rig.deploy(Hopper, settle_s=0.6)
    rig.client.put_policy("early", {"n": 1}, CAP.id)
    rig.run(2)
    rig.client.delete_policy("early", CAP.id)
    rig.run(1.4)
    assert "from 2.0 s to 3.6 s" in command("record", "--out", out, "--from-s", 2, "--to-s", 3.6)

    recording = Recording(out)
    recording.verify()
    assert times_ms(out) == [200 * number for number in range(1, 9)]
    assert recording.table("kpis").collect().select("from_ms", "to_ms").rows() == [(0, 1000)]
    assert recording.table("controls").collect()["sent_ms"].to_list() == [100, 800, 1500]
    command("report", out)
    assert (out / "report.html").is_file()

    reader = Reader()
    with Testbed(out, [reader]) as bed:
        bed.run()
    live = rig.client.history("ues", from_s=2.1, to_s=3.6).partition_by("time_s")
    for (time_ms, rsrp_dbm, goodput_mbps), ues in zip(reader.seen, live, strict=True):
        assert time_ms == pytest.approx(1000 * (ues["time_s"][0] - 2))
        assert rsrp_dbm == pytest.approx(ues["rsrp_dbm"].to_list(), nan_ok=True)
        assert goodput_mbps == pytest.approx(ues["goodput_mbps"].to_list())
    assert reader.policies == [("early", {"n": 1}), ("early", None)]


def test_it_waits_for_seconds_that_are_to_come(rig, tmp_path):
    rig.run(1)
    command("record", "--out", tmp_path / "next", "--seconds", 1)
    assert times_ms(tmp_path / "next") == [200, 400, 600, 800, 1000]
    command("record", "--out", tmp_path / "last", "--last", 0.5)
    assert len(times_ms(tmp_path / "last")) == 3
    command("record", "--out", tmp_path / "all")
    assert times_ms(tmp_path / "all") == [round(1000 * time_s) for time_s in rig.times("cells")]


@pytest.mark.parametrize("ending", ["net has started over", "it was interrupted"])
def test_a_stretch_that_is_cut_short_keeps_what_came_and_says_why(rig, tmp_path, monkeypatch, ending):
    def sleep(_):
        if rig.emulators["net"].time_us < 1_000_000:
            rig.run(0.6)
        elif ending == "it was interrupted":
            raise KeyboardInterrupt
        else:
            rig.start_emulator()
            rig.run(0.2)

    rig.run(0.4)
    monkeypatch.setattr(live_recording.time, "sleep", sleep)
    assert ending in command("record", "--out", tmp_path / "out", "--seconds", 100)
    assert times_ms(tmp_path / "out") == [600, 800, 1000]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--last", 1, "--to-s", 2], "do not go together"),
        (["--seconds", 0], "above 0"),
        (["--from-s", 5], "not before its end at 0.6 s"),
        (["--to-s", 0.1], "history has reports from 0.2 s to 0.6 s"),
        (["--from-s", 0.25, "--to-s", 0.3], "sent no report in that time"),
        (["--run", 2], "no run 2 of net"),
        (["--network", "nte"], "Did you mean 'net'"),
    ],
)
def test_a_mistake_is_told_and_leaves_no_folder(rig, tmp_path, options, words):
    rig.run(0.6)
    with pytest.raises(InputError, match=words):
        command("record", "--out", tmp_path / "out", *options)
    assert not (tmp_path / "out").exists()
