"""The gateway against stand-ins for real gNBs."""

import numpy as np
import pytest

pytest.importorskip("pycrate_asn1dir", reason="needs the extra [e2ap]")

from ric.sdk import Handover, UePrbCap
from riclab.e2ap.codec import kpm, pdus, rc
from riclab.e2ap.codec.identities import UeId
from riclab.e2ap.gateway.offers import Offer
from riclab.testbed.networks import plan_network
from tests.e2ap.captures import captured
from tests.e2ap.rig import Wire
from tests.e2ap.stand_ins import Peer, Site, oai, ocudu

CELL = 0x66C000


@pytest.mark.parametrize(("profile", "peers"), [("ocudu", ocudu), ("oai", lambda: [oai()])])
def test_a_profile_declares_what_the_gateway_does_for_that_gnb(profile, peers):
    def outline(network):
        return {(m.table, m.name, m.unit, m.window, m.on_request) for m in network.measurements}, list(network.controls)

    emulated = plan_network("slicing", {"profile": profile, "ues.count": 1}, 1).open("test", lockstep=True)
    assert outline(Site(*peers()).network) == outline(emulated.adapter.network)


def test_ocudus_three_associations_are_one_node_in_riclabs_units():
    site = Site(*ocudu())
    reports = site.subscribe(200, ues=None, cells=None)
    site.run(800)
    assert (site.setups, site.cells) == (1, [CELL])
    (cell,) = reports[-1]["cells"].rows()
    assert (cell.id, cell.node, cell.load_pct, cell.connected_ues, cell["RRC.ConnEstabAtt"]) == (CELL, CELL, 88, 2, 7)
    assert (cell.prbs_available, cell.goodput_mbps, cell.delay_ms, cell.dropped_pct) == (52, 1.5, 2.5, 2)
    assert cell.volume_mbit == pytest.approx(0.6)
    assert np.isnan(cell.uplink_load_pct)
    ues = reports[-1]["ues"]
    assert (ues.id.tolist(), ues.serving_cell.tolist(), ues.goodput_mbps.tolist()) == ([0, 1], [CELL] * 2, [1, 2])


@pytest.mark.parametrize("period_ms", [100, 200, 1000])
def test_ocudus_volumes_add_up_whatever_the_period(period_ms):
    *others, du = ocudu(ues=1)
    du.of_ues[UeId(f1ap=0)]["DRB.RlcSduTransmittedVolumeDL"] = 600  # In its own 200 ms, whatever it is asked for.
    site = Site(*others, du)
    reports = site.subscribe(period_ms, ues=["DRB.PdcpSduVolumeDL"], cells=["DRB.PdcpSduVolumeDL", "RRU.PrbTotDl"])
    site.run(4000)
    for table in ("ues", "cells"):
        of_a_second = [report[table].volume_mbit[0] for report in reports[-1000 // period_ms :]]
        assert sum(of_a_second) == pytest.approx(3)
    assert reports[-1]["cells"].load_pct.tolist() == [88]


def test_every_measurement_of_150_ues_gets_past_ocudus_limit_of_size():
    site = Site(*ocudu(ues=150))
    reports = site.subscribe(200, ues=None, cells=[])
    site.run(220)
    assert reports[-1]["ues"].goodput_mbps.tolist() == list(range(1, 151))


def test_ues_that_ocudu_does_not_list_are_found_by_their_ids():
    *others, du = ocudu(ues=6)
    du.is_in_test_mode = True
    site = Site(*others, du)
    reports = site.subscribe(200, ues=None, cells=None)
    site.run(2400)
    assert reports[-1]["ues"].id.tolist() == list(range(6))
    assert reports[-1]["ues"].load_pct.tolist() == [44] * 6
    before = dict(du.subscriptions)
    site.run(10_400)
    assert {before[request].ues[0].f1ap for request in before.keys() - du.subscriptions} == {6, 7, 8, 9}  # Renewed.
    assert len(du.subscriptions) == len(before)
    du.is_in_test_mode = False
    site.run(600)
    assert kpm.ONE_UE not in {action.style for action in du.subscriptions.values()}


def test_a_record_whose_counts_differ_is_discarded():
    *others, du = ocudu()
    site = Site(*others, du)
    du.is_silent = True
    reports = site.subscribe(100, cells=["RRU.PrbTotDl", "RRU.PrbAvailDl"])
    site.run(40)
    short, whole = (pdus.decode(data).message for data in captured("ocudu-gnb", "RICindication")[:2])
    (request,) = du.subscriptions
    du.indicate(request, short)
    site.run(800)
    assert np.isnan(reports[-1]["cells"].load_pct).all()
    du.indicate(request, whole)
    site.run(200)
    assert (reports[-1]["cells"].load_pct.tolist(), reports[-1]["cells"].prbs_available.tolist()) == ([88], [52])


def test_a_silent_nodes_rows_age_and_then_are_unknown():
    peers = ocudu()
    site = Site(*peers)
    reports = site.subscribe(200, ues=None, cells=None)
    site.run(600)
    for peer in peers:
        peer.is_silent = True
    site.run(1000)
    assert reports[-1]["ues"].age_ms.tolist() == reports[-1]["cells"].age_ms.tolist() * 2 == [1000, 1000]
    assert reports[-1]["cells"].volume_mbit.tolist() == [0]
    site.run(2000)
    assert not reports[-1]["ues"]
    assert np.isnan(reports[-1]["cells"].load_pct).all()
    assert reports[-1]["cells"].age_ms.tolist() == [3000]


def test_a_node_that_runs_slower_than_the_clock_keeps_its_rows():
    du = ocudu()[2]
    site = Site(du)
    reports = site.subscribe(200, ues=["DRB.UEThpDl", "age_ms"])
    for _ in range(3):
        du.is_silent = False
        site.run(200)
        du.is_silent = True
        site.run(3000)
    assert reports[-1]["ues"].age_ms.tolist() == [3000, 3000]


def test_a_cap_is_only_acknowledged():
    *others, du = ocudu()
    site = Site(*others, du)
    causes = site.control(UePrbCap([1, 999, 0, -4], [20.4, 20, 101, 5]))
    site.run(60)
    assert causes == {0: "acknowledged", 1: "node_refused", 2: "out_of_range", 3: "unknown_ue"}
    real = pdus.decode(captured("ocudu-gnb", "RICcontrolRequest")[1]).ies
    assert rc.encode_control(du.controls[0]) == (real["RICcontrolHeader"], real["RICcontrolMessage"])


def test_a_control_with_no_answer_ends_as_unknown():
    site = Site(*ocudu())
    site.peers.clear()
    causes = site.control(UePrbCap(1, 20))
    site.run(10_100)
    assert causes == {0: "unknown"}


def test_oais_units_become_riclabs_and_all_subscriptions_share_one():
    agent = oai()
    site = Site(agent)
    site.subscribe(200, ues=None, cells=None)
    slow = site.subscribe(20_000, ues=["DRB.PdcpSduVolumeDL", "DRB.RlcSduDelayDl"], cells=[])
    site.run(40_000)
    assert len(agent.subscriptions) == 1
    (ue,) = slow[-1]["ues"].rows()
    assert (ue.id, ue.volume_mbit, ue.delay_ms) == (5, pytest.approx(0.4 * 100), 2.5)


def test_a_node_joins_with_no_known_cell_or_with_those_listed():
    for cells, known, row in (({}, [], 16), ({1: [77]}, [77], 77)):
        site = Site(oai(), cells=cells)
        reports = site.subscribe(100, ues=None, cells=None)
        site.run(300)
        assert site.cells == known
        assert reports[-1]["cells"].age_ms.tolist() == [0]
        assert reports[-1]["cells"].id.tolist() == reports[-1]["ues"].serving_cell.tolist() == [row]


def test_oai_is_asked_for_each_slice_exactly():
    agent = oai()
    site = Site(agent, slices=[1, 0x7B02])
    site.subscribe(100, ues=None)
    site.run(60)
    assert [action.conditions[0][0].value.hex() for action in agent.subscriptions.values()] == ["01", "0200007b"]


def test_flexrics_random_messages_cost_nothing_and_its_repeated_ids_are_one_row():
    agent = oai()
    agent.is_silent = True
    site = Site(agent)
    reports = site.subscribe(100, ues=None, cells=None)
    site.run(40)
    (request,) = agent.subscriptions
    real = [pdus.decode(data).message for data in captured("flexric-agents", "RICindication")]
    for message in [*real, real[0]]:
        agent.indicate(request, message)
        site.run(200)
    assert agent.link.end_reason is None
    assert reports[-1]["ues"].id.tolist() == [112358132134]
    assert reports[-1]["ues"].delay_ms == pytest.approx([0.005504043])


def test_flexrics_agent_is_known_again_when_it_reconnects_with_no_setup():
    agent = oai()
    site = Site(agent)
    reports = site.subscribe(100, ues=None, cells=None)
    site.run(300)
    site.cut(agent.link)
    agent.link = Wire("10.0.0.9")
    site.run(300)
    assert not reports[-1]["ues"]
    assert not agent.link.sent
    agent.link = Wire()
    site.run(300)
    assert reports[-1]["ues"].id.tolist() == [5]


def test_two_gnbs_form_one_network_and_their_ues_do_not_mix():
    agent = oai()
    agent.of_ues = {UeId(1, bytes(6)): {"DRB.UEThpDl": 9000}}
    site = Site(*ocudu())
    site.peers.append(agent)
    site.run(400)
    reports = site.subscribe(200, ues=["DRB.UEThpDl"], cells=[])
    site.run(400)
    assert reports[-1]["ues"].id.tolist() == [0, 1, 2**40 + 1]
    assert reports[-1]["ues"].goodput_mbps.tolist() == [1, 2, 9]
    causes = site.control(UePrbCap(2**40 + 1, 5))
    site.run(40)
    assert causes == {0: "unknown_control"}


def test_a_node_that_restarts_or_resets_is_subscribed_to_again():
    old = ocudu()[2]
    site = Site(old)
    site.subscribe(100, cells=["RRU.PrbTotDl"])
    site.peers[0] = new = ocudu()[2]
    site.run(500)
    assert (len(new.subscriptions), site.setups) == (1, 1)
    new.subscriptions.clear()
    new.outbox.append(pdus.encode("ResetRequest", TransactionID=1, Cause=("misc", "unspecified")))
    site.run(60)
    assert new.heard[-2:] == ["ResetResponse", "RICsubscriptionRequest"]


@pytest.mark.parametrize("impostor_stays", [True, False])
def test_a_setup_with_a_live_nodes_id_does_not_cost_that_node_its_place(impostor_stays):
    du = ocudu()[2]
    site = Site(du)
    reports = site.subscribe(100, cells=["RRU.PrbTotDl"])
    site.run(200)
    impostor = Wire()
    site.gateway.receive(impostor, captured("ocudu-gnb", "E2setupRequest")[2], site.now_us)
    if not impostor_stays:
        site.cut(impostor)
    du.of_node["RRU.PrbTotDl"] = 12
    site.run(400)
    assert du.link.end_reason is None
    assert reports[-1]["cells"].load_pct.tolist() == [12]


def test_a_node_that_withdraws_a_function_is_declared_anew():
    du = ocudu()[2]
    site = Site(du)
    deleted = pdus.listed("RANfunctionID-Item", [{"ranFunctionID": 3, "ranFunctionRevision": 0}])
    du.outbox.append(pdus.encode("RICserviceUpdate", TransactionID=1, RANfunctionsDeleted=deleted))
    site.run(60)
    assert du.heard[-1] == "RICserviceUpdateAcknowledge"
    assert (site.setups, len(site.network.controls)) == (2, 0)


def test_a_gnb_that_declares_a_handover_and_reports_its_ues_gets_oais_form_of_it():
    ies = pdus.decode(captured("flexric-agents", "E2setupRequest")[0]).ies
    functions = pdus.items(ies["RANfunctionsAdded"])
    assert not Offer(functions, is_du=False).controls
    actions = {rc.HANDOVER: rc.STANDARD_ACTIONS[rc.HANDOVER]}
    functions[1]["ranFunctionDefinition"] = rc.encode_function(actions, copies_messages=False, first_format=0)
    agent = oai()
    agent.outbox = [pdus.encode("E2setupRequest", **ies)]
    site = Site(agent)
    site.subscribe(100, ues=None)
    site.run(200)
    causes = site.control(Handover(5, 0x66C001))
    site.run(60)
    assert causes == {0: "acknowledged"}
    assert agent.controls[0].parameters == {1: {2: {3: {4: bytes.fromhex("05f51000066c0010")}}}}


def test_a_reports_records_add_up_for_a_volume_and_average_for_a_rate():
    class InHalves(Peer):
        def measurements(self, action, values):
            measurements = super().measurements(action, values)
            return measurements | {"records": measurements["records"] * 2}

    agent = InHalves(captured("flexric-agents", "E2setupRequest")[0])
    agent.header = oai().header
    agent.of_ues = {UeId(5, bytes(6)): {"DRB.PdcpSduVolumeDL": 400, "DRB.PdcpSduVolumeUL": 100, "DRB.UEThpDl": 2000}}
    site = Site(agent)
    reports = site.subscribe(200, ues=None, cells=[])
    site.run(600)
    (ue,) = reports[-1]["ues"].rows()
    assert (ue.volume_mbit, ue.uplink_volume_mbit, ue.goodput_mbps) == pytest.approx((0.8, 0.2, 2))
