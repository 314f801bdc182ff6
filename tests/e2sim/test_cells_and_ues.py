"""The tables of cells and of UEs."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from e2sim.agent.emulated import EmulatedAgent
from e2sim.agent.face import Request
from e2sim.inputs.scenarios import load_scenario
from e2sim.radio.cells import Carrier, Cell, Cells
from e2sim.radio.environment import Environment
from e2sim.radio.trace import Trace
from e2sim.ran.network import Network
from e2sim.ran.outcomes import Cause
from e2sim.turnover import Turnover
from ric.sdk import ControllerSite, TxPower
from riclab import Testbed
from tests.support import EXACT, Script, run

NOISE_MW = 1e-12
WIDE = Carrier(3.5, prbs=273, slot_ms=0.5, noise_mw=NOISE_MW, leave_under_dbm=-112, enter_over_dbm=-108)
NARROW = Carrier(4, prbs=50, slot_ms=1, noise_mw=NOISE_MW / 2, leave_under_dbm=-112, enter_over_dbm=-108)
FULL = {"traffic.embb_prbs": 273, "traffic.latency_sensitive_share": 0}


def three_cells(*, carrier, node):
    """Three UEs that each hear their own cell at -80 dBm, and the others at -90."""
    carriers = [[WIDE, NARROW][number] for number in carrier]
    cells = Cells(
        [
            Cell(cell_id, 100 * node, 25, carrier, carrier.prbs, power_dbm, site=node, node=node)
            for cell_id, carrier, power_dbm, node in zip([11, 22, 33], carriers, [30, 30, 20], node, strict=True)
        ]
    )
    ue, cell = np.divmod(np.arange(9), 3)
    trace = Trace(
        ue_ids=np.array([1, 2, 3]),
        cell_ids=cells.id,
        times_us=np.array([0]),
        first_row=np.array([0, 9]),
        ue=ue,
        cell=cell,
        power_dbm=np.where(ue == cell, -80, -90),
    )
    network = Network(load_scenario("campus-base", EXACT | FULL), Environment(cells, [trace], most_ues=3), seed=1)
    return EmulatedAgent(network, {}, lockstep=True)


def test_only_cells_on_one_carrier_interfere_and_each_has_its_own_prbs_and_power():
    reading = three_cells(carrier=[0, 0, 1], node=[0, 1, 2]).read()
    shared_db = 10 * np.log10(1e-8 / (1e-9 + NOISE_MW))
    alone_db = 10 * np.log10(1e-8 / (NOISE_MW / 2))
    assert reading.column("ues", "sinr_db") == pytest.approx([shared_db, shared_db, alone_db], abs=0.01)
    assert reading.column("ues", "prbs").tolist() == [273, 273, 50]
    assert reading.column("ues", "DRB.UEThpDl")[2] == pytest.approx(36_896 * 0.9)  # MCS 28 on 50 PRBs, each 1 ms.
    assert reading.column("cells", "max_power_w") == pytest.approx([1, 1, 0.1])


def test_the_cells_of_one_node_share_its_controller():
    agent = three_cells(carrier=[0, 1, 0], node=[0, 0, 1])
    agent.apply(Request(1, "ControllerSite", {"cell": np.array([22]), "site": np.array([33])}, sent_us=0))
    agent.advance()
    assert [outcome.cause for outcome in agent.take_outcomes()] == [Cause.APPLIED]
    reading = agent.read()
    assert reading.column("cells", "site").tolist() == [33, 33, 11]
    assert reading.column("cells", "latency_ms").shape == (3, 2)


@given(st.sets(st.integers(0, 20)), st.sets(st.integers(0, 20)))
def test_a_turnover_keeps_each_value_with_its_id(before, after):
    before_ids = np.array(sorted(before), int)
    after_ids = np.array(sorted(after), int)
    turnover = Turnover(before_ids, after_ids)
    assert turnover.carry(before_ids * 10, -1).tolist() == [10 * id_ if id_ in before else -1 for id_ in after_ids]
    assert set(before_ids[turnover.left]) == before - after
    assert set(after_ids[turnover.arrived]) == after - before


def write_routes(path, stays):
    rows = [f"{time_s},{ue},{300 + ue % 20},290" for ue, stay in stays.items() for time_s in stay]
    path.write_text("\n".join(["time_s,ue,x_m,y_m", *rows]))
    return path


def test_a_control_finds_its_ue_though_others_come_and_go_on_its_way(tmp_path):
    routes = write_routes(tmp_path / "routes.csv", {1: (0, 0.05), 2: (0.1, 1), 3: (0.1, 1), 5: (0, 1), 7: (0, 0.1)})
    script = Script().at(20, TxPower(ue=[5, 7], power_w=0.5))
    with Testbed("campus-base", [script], settings={"ues.routes": routes, "cells.tx_power_dbm": 30}) as bed:
        bed.send(ControllerSite(bed.cells.id, 101))
        bed.event("link_slows", cell=101, extra_ms=100)
        bed.run(seconds=0.5)
        assert dict(zip(bed.ues.id.tolist(), bed.ues.tx_power_w.tolist(), strict=True)) == {2: 1, 3: 1, 5: 0.5}
    assert script.causes == ["applied", "unknown_ue"]


def test_a_session_starts_when_its_ue_arrives(tmp_path):
    routes = write_routes(tmp_path / "routes.csv", {1: (0, 1), 2: (0.06, 1)})
    settings = {"ues.routes": routes, "xapps": [], "traffic.idle_s": 0, "traffic.drift": 0}
    with Testbed("demo", settings=settings) as bed:
        bed.step(ms=60)
        assert bed.ues.goodput_mbps.tolist() == [3, 3]
        assert bed.ues.uplink_mbps.tolist() == [1, 1]


def test_the_kpis_count_the_ues_that_have_left(tmp_path):
    routes = write_routes(tmp_path / "routes.csv", {1: (0, 1), 2: (0.1, 0.3), 3: (0.72, 1)})
    blackout = [{"at_s": 0.5, "event": "cell_degrades", "cell": 101 + 7 * n, "factor": 0} for n in range(6)]
    kpis = run("campus-base", seconds=1, ues__routes=routes, events=blackout).kpis
    assert kpis["qos_satisfaction_pct"] == pytest.approx(100 / 3)
    assert kpis["outage_pct"] == pytest.approx(100 * (25 + 15) / (50 + 11 + 15))
    assert kpis["degradation_ms"] == (500 + 300) / 2


def test_memory_does_not_grow_with_the_crowds_that_have_left():
    def come_and_go(crowds):
        for _ in range(crowds):
            bed.event("crowd_arrives", cell=129, count=50)
            bed.step()
            bed.event("crowd_leaves")
        assert bed.step().kpis  # Until they are read, a block of steps may wait to be scored.
        return tracemalloc.get_traced_memory()[0]

    with Testbed("campus-base", settings={"ues.count": 5}) as bed:
        tracemalloc.start()
        try:
            after_few = come_and_go(5)
            after_many = come_and_go(25)
        finally:
            tracemalloc.stop()
        assert len(bed.ues) == 5
    assert after_many - after_few < 25 * 50 * 40  # Bytes. One row of the table alone has more than 40.
