"""A Testbed deploys, upgrades, configures and removes xApps between steps."""

import pytest

from ric.sdk import XApp, on
from riclab import InputError, RunError, Testbed
from tests.system.fault_xapps import Counting, Listener, Rival
from tests.system.stories import lifecycle_story

SMALL = {"ues.count": 10}


def small_bed(*xapps):
    return Testbed("campus-base", xapps, settings=SMALL)


def test_an_upgrade_keeps_the_store_and_the_data_folder_and_misses_no_report():
    with small_bed() as bed:
        bed.step(50)
        bed.deploy(old := Counting())
        bed.step(200)
        bed.deploy(new := Counting(base_pct=30))
        result = bed.step(200)
        assert bed.xapps == {"counting": new}
        assert (old.seen, new.seen, dict(new.store)) == (2, 2, {"seen": 4, "stops": 1})
        assert {file.name for file in new.data_dir.iterdir()} == {"starts", "stopped"}
        assert result.xapps["counting"]["applied"] == 2 * len(bed.cells)


def test_a_removal_deletes_the_store_and_the_data_folder_and_rows_still_end():
    with small_bed(old := Counting()) as bed:
        pending = bed.step(100).controls["pending"]
        bed.remove("counting")
        assert not old.data_dir.exists()
        assert bed.xapps == {}
        assert bed.step(200).xapps == {"counting": {"sent": pending, "applied": pending, "pending": 0, "failed": {}}}
        assert pending > 0
        bed.deploy(new := Counting())
        bed.step(100)
        assert dict(new.store) == {"seen": 1}


@pytest.mark.parametrize("before_ms", [None, 100])
def test_configure_keeps_the_object_and_changes_its_subscription(before_ms):
    with small_bed(xapp := Listener(period_ms=100)) as bed:
        if before_ms:
            bed.step(before_ms)
        bed.configure("listener", period_ms=40)
        bed.step(100)
        assert bed.xapps["listener"] is xapp
        assert xapp.heard_ms == ([0, 100, 120, 160, 200] if before_ms else [0, 40, 80])
        bed.event("xapp_crashes", xapp="listener")
        assert bed.xapps["listener"].period_ms == 40


def test_a_period_that_is_set_on_the_object_counts_as_configured():
    with small_bed(xapp := Listener(period_ms=100)) as bed:
        bed.step(100)
        xapp.period_ms = 40
        bed.step(100)
    assert xapp.heard_ms == [0, 100, 120, 160, 200]


class Built(Listener):
    def __init__(self, **config):
        super().__init__(**config)


def test_an_xapp_with_its_own_init_is_built_again():
    with small_bed(old := Built()) as bed:
        bed.step()
        bed.configure("built", period_ms=40)
        bed.step(100)
        assert (old.heard_ms, bed.xapps["built"].heard_ms) == ([0, 20], [40, 80, 120])


def test_each_xapp_has_its_own_counts_and_a_new_priority_counts():
    with small_bed(Counting(), Rival()) as bed:
        result = bed.step(500)
        assert result.xapps["rival"] == {"sent": 12, "applied": 0, "pending": 0, "failed": {"conflict": 12}}
        assert result.xapps["counting"]["applied"] == result.controls["applied"] > 0
        bed.configure("rival", priority=1)
        assert bed.step(500).xapps["rival"]["applied"] == 8


def test_a_name_stands_for_all_its_shards():
    with Testbed("derric", settings=SMALL | {"xapps": []}) as bed:
        bed.deploy("placement,shards=2")
        bed.configure("placement", period_ms=200)
        assert {name: xapp.period_ms for name, xapp in bed.xapps.items()} == {"placement-0": 200, "placement-1": 200}
        bed.step()
        bed.deploy("placement")
        assert list(bed.xapps) == ["placement"]
        bed.step()


class NoHandlers(XApp):
    pass


def test_a_mistake_changes_nothing():
    with small_bed(xapp := Counting()) as bed, small_bed(Counting()) as untouched:
        mistakes = {
            "unknown xApp 'count'. Did you mean 'counting'": lambda: bed.remove("count"),
            "unknown xApp 'a3'": lambda: bed.configure("a3", ttt_ms=0),
            "unknown field 'base'": lambda: bed.configure("counting", base=1),
            "should be above 0": lambda: bed.configure("counting", period_ms=0),
            "shards cannot be changed live": lambda: bed.configure("counting", shards=2),
            "runs already": lambda: bed.deploy(xapp),
            "no handlers": lambda: bed.deploy(NoHandlers(), name="counting"),
            "choose another": lambda: bed.deploy(Rival(), name="operator"),
        }
        for message, mistake in mistakes.items():
            with pytest.raises(InputError, match=message):
                mistake()
            assert bed.step(100).digest == untouched.step(100).digest


class FailsToStop(Listener):
    @on.stop
    def end(self):
        raise ValueError("on purpose")


def test_a_failure_to_stop_is_raised_and_the_run_goes_on_without_the_xapp():
    with small_bed(FailsToStop()) as bed:
        bed.step()
        with pytest.raises(RunError, match="on purpose"):
            bed.remove("fails-to-stop")
        bed.step()
        assert bed.xapps == {}


@pytest.mark.slow
def test_processes_go_through_it_all_as_one_process_does():
    assert lifecycle_story("processes") == lifecycle_story("inproc")
