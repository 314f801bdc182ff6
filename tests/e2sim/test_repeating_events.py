import json

import pytest

from e2proto.errors import InputError
from e2sim.scenario.agenda import Agenda
from e2sim.scenario.events import CellFails
from riclab import Recording, Testbed

SMALL = {"ues.count": 5, "cells.count": 2, "xapps": []}
FAILS = {"at_s": 0.1, "event": "cell_fails", "cell": 108}
RETURNS = {"at_s": 0.2, "event": "cell_returns", "cell": 108}
ARRIVES = {"at_s": 0.05, "event": "crowd_arrives", "cell": 101, "count": 3}
LEAVES = {"at_s": 0.25, "event": "crowd_leaves"}


def bed_with(*events, **options):
    return Testbed("hex", settings={**SMALL, "events": list(events)}, **options)


def every(seconds, event):
    return {**event, "every_s": seconds}


def test_events_that_repeat_do_and_record_what_they_would_if_written_out(tmp_path):
    round_ = [FAILS, RETURNS, ARRIVES, LEAVES]
    written_out = [{**event, "at_s": round(event["at_s"] + 0.3 * n, 3)} for n in range(4) for event in round_]
    digests = []
    for name, events in [("repeated", [every(0.3, event) for event in round_]), ("written", written_out)]:
        with bed_with(*events, out=tmp_path / name) as bed:
            digests.append(bed.run(1).digest)
    with bed_with(*round_) as bed:
        assert digests[0] == digests[1] != bed.run(1).digest

    repeated, written = (Recording(tmp_path / name).table("events").collect() for name in ("repeated", "written"))
    assert repeated.equals(written)
    failures = repeated.filter(event="cell_fails")
    assert failures["time_ms"].to_list() == [100, 400, 700]
    assert json.loads(failures["values"][-1]) == {"cell": 108}


@pytest.mark.parametrize(
    ("events", "message"),
    [
        ([every(0, FAILS)], "every_s"),
        ([every(0.01, FAILS)], "less than a step"),
        ([every(1, {**FAILS, "cell": 7})], "no cell has the id 7"),
        ([every(1, ARRIVES), LEAVES], "As many crowds must leave as arrive"),
        ([ARRIVES, every(1, LEAVES)], "As many crowds must leave as arrive"),
        ([every(1, ARRIVES), every(2, LEAVES)], "one every_s"),
        ([every(1, {**ARRIVES, "at_s": 0.5}), every(1, LEAVES)], "at 0.25 s: no crowd has arrived"),
        ([every(1, ARRIVES), every(1, LEAVES), {**LEAVES, "at_s": 7.1}], "at 7.25 s: no crowd has arrived"),
        ([every(1, ARRIVES), every(1, {**LEAVES, "at_s": 50_000})], "within 1,000 rounds"),
    ],
)
def test_what_could_not_repeat_for_ever_is_refused_before_the_run(events, message):
    with pytest.raises(InputError, match=message):
        bed_with(*events).start()


def test_an_event_of_the_moment_neither_repeats_nor_upsets_those_that_do():
    with bed_with(every(0.3, ARRIVES), every(0.3, LEAVES)) as bed:
        bed.run(0.4)
        with pytest.raises(InputError, match="takes no every_s"):
            bed.event("cell_fails", cell=108, every_s=1)
        with pytest.raises(InputError, match=r"at 0\.55 s: no crowd has arrived"):
            bed.event("crowd_leaves")
        bed.run(0.2)
        assert len(bed.ues) == 5


def test_an_event_is_due_at_its_very_time_and_not_before():
    agenda = Agenda([CellFails(**every(0.3, FAILS))])
    due = [agenda.pop_due(now_us) for now_us in (99_999, 100_000, 399_999, 400_000)]
    assert [event and event.at_s for event in due] == [None, 0.1, None, 0.4]
