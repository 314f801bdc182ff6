"""What a handler with `when=` is given, with no network."""

import numpy as np
import pytest

from ric.sdk import NO_CELL, EventA2, EventA3, EventA5, InputError, PerId, XApp, on
from ric.sdk.testing import Harness


def listener(event, **config):
    class Listener(XApp):
        level: float | None = 3

        @on.start
        def begin(self):
            self.seen = []

        @on.ues(when=event, measurements=[])
        def hear(self, ues):
            self.seen.append(ues)

    return Listener(**config)


def heard(xapp):
    return [(ues.time_ms, ues.id.tolist(), ues.triggered_cell.tolist()) for ues in xapp.seen]


def test_only_the_ues_that_fired_are_reported_with_their_neighbours():
    harness = Harness(xapp := listener(EventA3(ttt_ms=40, interval_ms=100)))
    for _ in range(8):
        harness.ues(
            serving_cell=1,
            rsrp_dbm=[-80, -90],
            neighbour_cell=[[2, 3, 4]] * 2,
            neighbour_rsrp_dbm=[[-82, -84, -88]] * 2,
        )
    assert heard(xapp) == [(40, [2], [2]), (140, [2], [2])]
    assert xapp.seen[0].neighbour_triggered[0, :3].tolist() == [True, True, False]
    assert xapp.seen[0].cells.id.tolist() == [1, 2, 3, 4]


@pytest.mark.parametrize(("event", "cell"), [(EventA3(ttt_ms=0), 3), (EventA5(ttt_ms=0), 2)])
def test_a3_keeps_to_the_serving_carrier_and_a5_does_not(event, cell):
    harness = Harness(xapp := listener(event))
    cells = {"id": [3, 1, 2], "frequency_ghz": [3.5, 3.5, 0.8]}
    harness.ues(serving_cell=1, rsrp_dbm=-115, neighbour_cell=[[2, 3]], neighbour_rsrp_dbm=[[-80, -100]], cells=cells)
    assert heard(xapp) == [(0, [1], [cell])]


def test_a5_needs_both_thresholds():
    harness = Harness(xapp := listener(EventA5(threshold1_dbm=-100, threshold2_dbm=-90, ttt_ms=0)))
    harness.ues(serving_cell=1, rsrp_dbm=[-102, -100.5, -102], neighbour_cell=2, neighbour_rsrp_dbm=[-89.5, -88, -88])
    assert heard(xapp) == [(0, [3], [2])]


def test_a2_fires_for_a_weak_or_unheard_cell_but_not_without_a_cell_or_any_measurement():
    harness = Harness(xapp := listener(EventA2(threshold_dbm=-100, ttt_ms=0)))
    harness.ues(
        serving_cell=[1, 1, 1, NO_CELL, 1],
        rsrp_dbm=[-100.5, -102, None, None, None],
        neighbour_rsrp_dbm=[-90, -90, -90, -90, None],
    )
    assert heard(xapp) == [(0, [2, 3], [NO_CELL, NO_CELL])]


def test_per_id_keeps_silent_ues_and_forgets_those_that_left():
    class Counter(XApp):
        @on.start
        def begin(self):
            self.reports = PerId(0)
            self.seen = []

        @on.ues(when=EventA2(ttt_ms=0))
        def count(self, ues):
            reports = self.reports.align(ues.id)
            reports += 1
            self.seen.append(dict(zip(ues.id.tolist(), reports.tolist(), strict=True)))

    harness = Harness(xapp := Counter())
    harness.ues(id=[1, 2], rsrp_dbm=[-120, -80])
    harness.ues(id=[1, 2], rsrp_dbm=[-80, -120])
    xapp.reports.put(np.array([1]), 10)
    harness.ues(id=[1, 2], rsrp_dbm=[-120, -80])
    harness.ues(id=[3], rsrp_dbm=[-120])
    harness.ues(id=[1, 2], rsrp_dbm=[-120, -120])
    assert xapp.seen == [{1: 1}, {2: 1}, {1: 11}, {3: 1}, {1: 1, 2: 1}]


def test_a_value_may_name_a_field_and_none_turns_the_handler_off():
    event = EventA3(hysteresis_db="level", ttt_ms=0)
    for level, reports in ((3, 1), (6, 0)):
        Harness(xapp := listener(event, level=level)).ues(rsrp_dbm=-85, neighbour_cell=2, neighbour_rsrp_dbm=-80)
        assert len(xapp.seen) == reports
    with pytest.raises(InputError, match="turn it off"):
        Harness(listener(event, level=None)).ues()


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: EventA2(threshold_dbm=110), "threshold_dbm of EventA2 is 110, but should be a number from -200 to 0"),
        (lambda: EventA3(ttt_ms=-1), "ttt_ms of EventA3 is -1"),
        (lambda: EventA3(offset_db=float("nan")), "offset_db of EventA3 is nan"),
        (lambda: EventA5(interval_ms=0), "interval_ms of EventA5 is 0"),
        (lambda: EventA5(hysteresis_db=None), "hysteresis_db of EventA5 is None"),
        (lambda: Harness(listener(EventA3(ttt_ms="levle"))), r"hear\(\).*'levle'.*level"),
        (lambda: Harness(listener(EventA3(hysteresis_db="level"), level=-2)), r"hear\(\): hysteresis_db .* is -2"),
        (lambda: Harness(listener(EventA3())).ues(rsrp_dbm=-80), "needs the ues' neighbour_cell"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises(InputError, match=message):
        mistake()


@pytest.mark.parametrize(
    "mistake", [lambda: on.ues(when=EventA3), lambda: on.ues(EventA3()), lambda: on.ues(when="A3")]
)
def test_a_misplaced_event_is_shown_its_place(mistake):
    with pytest.raises(TypeError, match=r"when=EventA3\("):
        mistake()
