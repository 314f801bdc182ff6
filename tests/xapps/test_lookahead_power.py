"""`lookahead,power=true`."""

import numpy as np
import pytest

from ric.sdk import NO_CELL, TxPower
from ric.sdk.plan import Plan
from ric.sdk.testing import Harness
from riclab import Testbed
from riclab_xapps.handover.lookahead import Lookahead
from tests.support import run, traced

POWER = "lookahead,power=true"
EMBB = {"traffic.latency_sensitive_share": 0}
NEAR = {ue: {11: -80, 22: -130} for ue in range(1, 21)}  # With about 35 dB of SINR, and most of cell 11's PRBs.
VICTIM = {99: {11: -100, 22: -99}}
MAX_W = 2


def trims_db(bed):
    ues = bed.ues
    return 10 * np.log10(ues.cells.at(ues.serving_cell).max_power_w / ues.tx_power_w)


def report(harness, handler="steer", trim_db=0, **changes):
    """UE 1 has 35 dB at full power in cell 11, which leaves UE 2 of cell 22 at its threshold."""
    columns = {
        "id": [1, 2],
        "serving_cell": [11, 22],
        "rsrp_dbm": [-80, -105],
        "sinr_db": [35 - trim_db, 0],
        "neighbour_cell": [[22], [11]],
        "neighbour_rsrp_dbm": [[-130], [-100]],
        "neighbour_sinr_db": [[-40 - trim_db], [-10]],
        "tx_power_w": [MAX_W * 10 ** (-trim_db / 10), MAX_W],
        "prbs": 8,
        "demand_prbs": 8,
        "speed_mps": 0,
    }
    cells = {"id": [11, 22], "load_pct": 32, "free_prbs": 14, "prbs_available": 25, "max_power_w": MAX_W}
    return harness.ues(handler=handler, cells=cells, **columns | changes)


def powers(control):
    assert control.name == "TxPower"
    return dict(zip(control.columns["ue"].tolist(), control.columns["power_w"].tolist(), strict=True))


def restarted_without_power():
    old = Harness(Lookahead(power=True))
    report(old)
    new = Harness(Lookahead())
    new.store.update(old.store)
    return new


def test_it_has_less_outage_than_handovers_alone():
    alone, both = (run("campus-high-ue", [xapp], seconds=2, seed=101).kpis for xapp in ("lookahead", POWER))
    assert both["outage_pct"] < 0.85 * alone["outage_pct"]


def test_without_power_it_neither_asks_for_powers_nor_sets_them():
    _, steering = Plan(Lookahead(), "lookahead").hello.subscriptions
    asked = {name for selection in steering.selections for name in selection.measurements}
    assert not asked & {"tx_power_w", "prbs", "max_power_w"}
    harness = Harness(Lookahead())
    assert report(harness, handler=None, trim_db=10) == []  # As if another xApp had set it.
    assert not harness.store


def test_it_trims_while_a_neighbours_ue_gains_and_no_longer(tmp_path):
    with traced(tmp_path, {0: NEAR | VICTIM, 1: NEAR | VICTIM | {99: {11: -150, 22: -70}}}, [POWER], EMBB) as bed:
        before_db = bed.ues.sinr_db[-1]
        bed.run(seconds=0.9)
        assert (trims_db(bed)[:-1] > 10).all()
        assert (bed.ues.sinr_db[:-1] > 20).all()
        assert bed.ues.sinr_db[-1] > before_db + 8
        bed.run(seconds=3)
        assert (trims_db(bed) == 0).all()


def test_a_ue_whose_link_fades_gets_its_power_back(tmp_path):
    samples = {0: NEAR | VICTIM, 0.55: NEAR | VICTIM | {1: {11: -122, 22: -150}}}
    with traced(tmp_path, samples, [POWER], EMBB) as bed:
        bed.run(seconds=0.5)
        assert trims_db(bed)[0] > 10
        bed.step(ms=160)
        assert trims_db(bed)[0] == 0
        assert (trims_db(bed)[1:-1] > 10).all()


def test_it_recovers_from_a_power_of_zero(tmp_path):
    with traced(tmp_path, {0: NEAR}, [POWER], EMBB) as bed:
        bed.send(TxPower(ue=1, power_w=0))
        assert bed.run(seconds=0.3).controls["sent"] >= 1
        assert (trims_db(bed) == 0).all()


def test_a_session_keeps_the_fastest_mcs_even_if_goodput_has_no_value():
    (fixed,) = report(Harness(Lookahead(power=True, goodput_weight=0)))
    (session,) = report(Harness(Lookahead(power=True, goodput_weight=0)), demand_mbps=3)
    assert powers(fixed) == {1: pytest.approx(MAX_W / 100)}
    assert powers(session) == {1: pytest.approx(MAX_W / 10)}


def test_nobody_is_trimmed_for_a_ue_that_wants_no_data():
    assert report(Harness(Lookahead(power=True)), demand_mbps=[3, 0]) == []


def test_a_trimmed_ue_is_handed_over_by_its_full_power_sinr_and_at_full_power():
    harness = Harness(Lookahead(power=True, interference_weight=0))
    # At its setting, the neighbour would be under the lowest SINR that a handover is tried at.
    handover, power = report(harness, trim_db=20, sinr_db=[-25, 0], neighbour_sinr_db=[[-10], [-10]])
    assert handover.columns["target_cell"].tolist() == [22]
    assert powers(power) == {1: MAX_W}

    harness.outcome(power)  # It must not pass for the handover's outcome.
    assert report(harness, sinr_db=[-5, 0], neighbour_sinr_db=[[10], [-10]]) == []


def test_a_ue_in_a_handover_has_full_power_whatever_its_sinr():
    (power,) = report(Harness(Lookahead(power=True)), trim_db=10, in_handover=[True, False])
    assert powers(power) == {1: MAX_W}


@pytest.mark.parametrize("cause", ["unknown", "overload", "conflict", None])
def test_a_trim_that_did_not_happen_is_sent_again_and_one_that_did_is_not(cause):
    harness = Harness(Lookahead(power=True))
    (first,) = report(harness)
    if cause:
        harness.outcome(first, cause)
    (second,) = report(harness)
    assert powers(second) == powers(first)
    assert report(harness, trim_db=10 * np.log10(MAX_W / powers(second)[1])) == []


def test_switching_it_off_restores_every_ue_and_then_leaves_powers_alone():
    with Testbed("campus-base", [xapp := Lookahead(power=True)]) as bed:
        bed.run(seconds=0.5)
        assert trims_db(bed).max() > 10
        xapp.power = False
        bed.run(seconds=0.3)
        assert (trims_db(bed) == 0).all()
        assert not xapp.store

        bed.send(TxPower(ue=bed.ues.id[0], power_w=0.1))
        bed.run(seconds=0.5)
        assert bed.ues.tx_power_w[0] == pytest.approx(0.1)


def test_after_a_restart_it_restores_each_ue_until_that_has_worked():
    harness = restarted_without_power()
    (first,) = report(harness, "obey", trim_db=10, serving_cell=[11, NO_CELL])
    assert powers(first) == {1: MAX_W}
    harness.outcome(first, "unknown")
    (second,) = report(harness, "obey", trim_db=10, serving_cell=[11, NO_CELL])
    harness.outcome(second)
    (third,) = report(harness, "obey")
    assert powers(third) == {2: MAX_W}
    harness.outcome(third)
    assert report(harness, "obey") == []
    assert not harness.store


def test_until_a_ue_is_restored_its_trim_causes_no_handover():
    harness = restarted_without_power()
    links = {"trim_db": 20, "sinr_db": [-4, 0], "neighbour_sinr_db": [[3], [-10]]}  # 16 dB will do at full power.
    assert [control.name for control in report(harness, handler=None, **links)] == ["TxPower"]
    assert [control.name for control in report(Harness(Lookahead()), **links)] == ["Handover"]


@pytest.mark.parametrize("settings", [{"ues__count": 0}, {"cells__count": 1, "ues__count": 30}])
def test_with_no_ues_or_one_cell_it_sends_nothing(settings):
    assert run("hex", [POWER], seconds=0.5, **settings).controls["sent"] == 0


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("model", ["prbs", "sessions"])
def test_it_goes_on_through_a_failed_cell_and_a_crowd(model):
    with Testbed("campus-base", [POWER], settings={"traffic.model": model, "ues.count": 40}) as bed:
        cell = int(bed.cells.id[0])
        for event, keys in [
            ("crowd_arrives", {"cell": cell, "count": 20}),
            ("cell_fails", {"cell": cell}),
            ("crowd_leaves", {}),
            ("cell_returns", {"cell": cell}),
        ]:
            bed.event(event, **keys)
            assert "out_of_range" not in bed.run(seconds=0.6).controls["failed"]
        assert 3 < np.nanmax(trims_db(bed)) < 20.01
