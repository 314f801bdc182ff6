from __future__ import annotations

import subprocess
import sys
from pathlib import Path
from typing import ClassVar, Literal

import numpy as np
import pytest
from pydantic import Field, field_validator, model_validator

from e2proto.v1 import bus_pb2 as bus
from ric.sdk import ControllerSite, Handover, TxPower, XApp, on
from ric.sdk.loading import load_class
from ric.sdk.runner import XAppRunner
from riclab import InputError, RunError, Testbed
from riclab.catalogue import build
from riclab.deploy.packaging import descriptor_of
from tests.support import run


class Tuned(XApp):
    gain: float = Field(default=1, gt=0)
    style: Literal["quick", "calm"] = "calm"
    label: str = ""
    cells: list[int] = Field(default_factory=list)
    file: Path | None = None
    shared: ClassVar[int] = 1
    count = 0


def test_annotated_fields_are_validated_and_other_attributes_are_state():
    xapp = Tuned(gain="2", priority=3)
    xapp.count += 1
    assert (xapp.gain, xapp.priority, xapp.count, Tuned().count) == (2.0, 3, 1, 0)
    assert list(Tuned.settings_model.model_fields)[-5:] == ["gain", "style", "label", "cells", "file"]


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"gian": 1}, "xApp tuned: unknown field 'gian'. Did you mean 'gain'"),
        ({"gain": 0}, "gain is 0, but should be greater than 0"),
        ({"gain": float("inf")}, "finite"),
        ({"style": "quik"}, "Did you mean 'quick'"),
    ],
)
def test_a_bad_field_is_named(config, message):
    with pytest.raises(InputError, match=message):
        Tuned(**config)


def test_pydantics_validators_check_fields_also_in_a_subclass_and_in_a_live_change():
    class Band(XApp):
        low: float = 1
        high: float = 2

        @field_validator("high")
        @classmethod
        def whole(cls, high):
            return round(high)

        @model_validator(mode="after")
        def ordered(self):
            if self.low >= self.high:
                raise ValueError("low must be under high")
            return self

        @on.timer(1000)
        def rest(self):
            pass

    class Wider(Band):
        high = 9

    assert Band(high=3.2).high == 3
    with pytest.raises(InputError, match="xApp wider: low must be under high"):
        Wider(low=9)
    with Testbed("hex", [Band()]) as bed, pytest.raises(InputError, match="low must be under high"):
        bed.configure("band", low=5)


def test_a_subclass_changes_a_default_and_keeps_the_limits():
    class Bolder(Tuned):
        gain = 5

    assert Bolder().gain == 5
    with pytest.raises(InputError, match="greater than 0"):
        Bolder(gain=-1)


def test_fields_from_the_command_line_keep_their_text_and_their_commas():
    xapp = build(f"{__file__}:Tuned,label=007, cells=[1,2],gain=1e-3,file=a,b.csv")
    assert (xapp.label, xapp.cells, xapp.gain, xapp.file) == ("007", [1, 2], 0.001, Path("a,b.csv"))


class Diary(XApp):
    period_ms: int = 40

    @on.timer(period_ms="period_ms")
    def timer(self):
        self.entries.append((self.now_ms, "timer"))

    @on.ues(period_ms=40)
    def ues(self, ues):
        self.entries.append((ues.time_ms, "report"))

    @on.message("news")
    def message(self, message):
        self.entries.append((self.now_ms, message.sender, message.data))

    @on.outcome
    def outcome(self, outcome):
        self.entries.append((self.now_ms, outcome.cause, outcome["ue"].tolist()))

    @on.timer(period_ms=20)
    def act(self):
        if self.now_ms == 20:
            self.send(Handover(ue=5, target_cell=5))
            self.send(Handover(ue=[], target_cell=[]))
            self.publish("news", "not for me")

    @on.start
    def start(self):
        self.entries = [(self.now_ms, "start")]

    @on.stop
    def stop(self):
        self.entries.append((self.now_ms, "stop"))


class Herald(XApp):
    @on.timer(period_ms=20)
    def announce(self):
        self.publish("news" if self.now_ms == 20 else "other", {"ids": np.array([1, 2]), "x": np.float32(0.5)})


def test_events_come_in_a_fixed_order():
    assert run("campus-base", [diary := Diary(), Herald()], seconds=0.06).controls["sent"] == 1
    assert diary.entries == [
        (0, "start"),
        (0, "report"),
        (40, "unknown_ue", [5]),
        (40, "herald", {"ids": [1, 2], "x": 0.5}),
        (40, "report"),
        (40, "timer"),
        (60, "stop"),
    ]


def test_a_period_between_steps_fires_at_the_first_step_after_each_multiple():
    run("campus-base", [diary := Diary(period_ms=50)], seconds=0.2)
    assert [entry[0] for entry in diary.entries if entry[1] == "timer"] == [60, 100, 160, 200]


def test_random_numbers_depend_on_the_seed_and_the_name():
    class Dice(XApp):
        @on.start
        def roll(self):
            self.value = self.rng.random()

    def rolls(seed):
        run("hex", dice := [Dice(), Dice()], seconds=0, seed=seed, cells__count=1)
        return [die.value for die in dice]

    assert rolls(1) == rolls(1)
    assert len({*rolls(1), *rolls(2)}) == 4


def test_per_site_objects_see_only_their_nodes_and_come_and_go():
    seen, stopped, heard = {}, [], set()

    class Local(XApp):
        per = "site"

        @on.ues(period_ms=20, measurements=[], cell_measurements=[])
        def look(self, ues):
            assert set(ues.serving_cell) <= set(ues.cells.id)
            seen[self.group] = (ues.cells.id.tolist(), len(ues))
            self.publish("peers", self.group)

        @on.message("peers")
        def hear(self, message):
            heard.add((self.group, message.data))

        @on.stop
        def stop(self):
            stopped.append(self.group)

    with Testbed("hex", [Local()], settings={"cells.count": 4, "ues.count": 30}) as bed:
        bed.step()
        ((first, everything),) = seen.items()
        assert everything == (bed.cells.id.tolist(), 30)
        a, b, _ = (cell for cell in bed.cells.id.tolist() if cell != first)
        bed.send(ControllerSite(cell=bed.cells.id, site=[a, a, b, b]))
        bed.step(ms=60)
        assert stopped == [first]
        assert (seen[a][0], seen[b][0]) == (bed.cells.id[:2].tolist(), bed.cells.id[2:].tolist())
        assert seen[a][1] + seen[b][1] == 30
        assert heard == {(a, b), (b, a)}


def test_columns_go_by_name_and_one_not_asked_for_says_so():
    class Picky(XApp):
        @on.ues(measurements=["sinr_db", "DRB.UEThpDl", "rsrp_dbm"])
        def keep(self, ues):
            self.ues = ues

    with Testbed("campus-base", [picky := Picky()]) as bed:
        bed.run(seconds=0)
        for name in ("sinr_db", "goodput_mbps", "rsrp_dbm"):
            assert picky.ues[name].tolist() == bed.ues[name].tolist()
    with pytest.raises(AttributeError, match="no 'speed_mps': add it to the handler's measurements"):
        _ = picky.ues.speed_mps


def test_an_unsupported_measurement_fails_the_run_with_the_nearest_name():
    class Typo(XApp):
        @on.ues(measurements=["goodput_mpbs"])
        def look(self, ues): ...

    with pytest.raises(InputError, match=r"typo, look\(\): .* Did you mean 'goodput_mbps'"):
        run("campus-base", [Typo()])


def test_an_xapp_that_raises_fails_the_run_with_its_own_traceback():
    class Fragile(XApp):
        @on.timer(period_ms=40)
        def divide(self):
            return 1 / 0

    with Testbed("campus-base", [Fragile()]) as bed:
        with pytest.raises(RunError, match=r"(?s)'fragile' raised at 40 ms.*in divide.*ZeroDivisionError") as caught:
            bed.run(seconds=1)
        assert str(caught.value).count("File") == 1
        with pytest.raises(RunError, match="cannot go on"):
            bed.step()


class Eager(XApp):
    @on.start
    def act(self):
        self.causes = []
        self.send(TxPower(ue=[1, 2], power_w=1))

    @on.outcome
    def note(self, outcome):
        self.causes += [outcome.cause] * len(outcome)


def tick(runtime, name, **fields):
    return runtime.receive(bus.BrokerMessage(tick={"network": name, **fields})).done


def test_a_new_broker_fails_pending_rows_as_unknown_and_nothing_is_resent():
    runtime = XAppRunner(eager := Eager(), "eager", "", Path())
    runtime.receive(bus.BrokerMessage(welcome={"epoch": 1, "session": b"1"}))
    assert len(tick(runtime, "net", joined={"epoch": 5}).controls) == 1
    runtime.receive(bus.BrokerMessage(welcome={"epoch": 2, "session": b"2"}))
    assert eager.causes == ["unknown"] * 2
    assert tick(runtime, "net", joined={"epoch": 5}) == bus.Done(epoch=2)


def test_each_network_and_each_restart_gets_an_object_of_its_own():
    runtime = XAppRunner(eager := Eager(), "eager", "", Path())
    runtime.receive(bus.BrokerMessage(welcome={"session": b"1"}))
    joins = [("a", 1), ("b", 1), ("a", 2)]
    assert [tick(runtime, name, joined={"epoch": epoch}).controls[0].sequence for name, epoch in joins] == [1, 2, 3]
    assert eager.causes == ["unknown"] * 2


def test_the_sdk_loads_no_heavy_library():
    code = "import sys, ric.sdk; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "numpy" in loaded
    assert not {"scipy", "polars", "torch", "fastapi", "grpc", "docker", "plotly", "networkx"} & set(loaded)


def test_two_versions_of_an_xapp_each_get_the_module_beside_them(tmp_path):
    for version in (1, 2):
        (folder := tmp_path / f"v{version}").mkdir()
        (folder / "margins.py").write_text(f"MARGIN = {version}")
        (folder / "mine.py").write_text(
            "from margins import MARGIN\nfrom ric.sdk import XApp\nclass Mine(XApp): margin = MARGIN"
        )
    classes = [load_class(str(tmp_path / f"v{n}" / "mine.py")) for n in (1, 2, 1)]
    assert [cls.margin for cls in classes] == [1, 2, 1]
    sent = [descriptor_of(cls(), with_files=True).contents()["margins.py"] for cls in classes]
    assert sent == [b"MARGIN = 1", b"MARGIN = 2", b"MARGIN = 1"]
