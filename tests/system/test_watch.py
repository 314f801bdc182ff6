"""The demo's view in the terminal, of a RIC whose clock the test sets."""

from types import SimpleNamespace

from riclab.cli import watch


def test_the_view_lasts_its_seconds_though_the_clock_stands_still_between_long_steps(monkeypatch, capsys):
    times_s = iter([0, 0, 1, 1, 2, 2, 3, 3, 4])
    ric = SimpleNamespace(lab=lambda: SimpleNamespace(time_s=next(times_s), speed=1, kpis={}), xapps=dict)
    monkeypatch.setattr(watch, "Client", lambda *_: ric)
    monkeypatch.setattr(watch, "_REFRESH_S", 0)
    watch.watch(None, SimpleNamespace(revive=lambda: None), seconds=3)
    assert [line[:3] for line in capsys.readouterr().out.splitlines() if "applied:" in line] == ["1 s", "2 s", "3 s"]
