"""The emulator's nodes, as another RIC sees them. Payloads are read by the libraries, and not by the quick reader."""

import numpy as np
import pytest

pytest.importorskip("pycrate_asn1dir", reason="needs the extra [e2ap]")

from pycrate_asn1dir import RRCNR

from riclab.e2ap.codec import f1ap, kpm, modules, pdus, rc
from riclab.e2ap.codec.identities import UeId, decode_ue
from riclab.e2ap.codec.kpm import Action, Condition, LabelledMeasurement
from riclab.e2ap.gateway.setups import cells_of
from riclab.e2ap.nodes.peers import FLEXRIC, STANDARD
from tests.e2ap.captures import captured
from tests.e2ap.rig import UNIX_US, EmulatedNodes, kpm_request, subscription_request

BUSY = {"ues.count": 15, "traffic.downlink_mbps": 100}
THROUGHPUT = (LabelledMeasurement("DRB.UEThpDl"),)


class Ric:
    """It talks to the first node."""

    def __init__(self, settings=BUSY, peer=STANDARD):
        self.ran = EmulatedNodes(settings=settings, peer=peer)
        (self.setup,) = self.ran.wires[0].read()
        self.ran.step(10)

    def send(self, data, steps=0):
        self.ran.nodes[0].receive(data)
        self.ran.step(steps)
        return self.ran.wires[0].read()

    def one_step(self, action):
        """The report of a single step, which the emulator's own reading is then the truth of."""
        answer, indication = self.send(kpm_request(action), steps=1)
        assert answer.name == "RICsubscriptionResponse"
        return modules.decode("KpmMessage", indication.message)["format"][1]

    def control(self, ue, action, parameters, **ies):
        header, message = rc.encode_control(rc.RcControl(ue, action, parameters))
        ids = {"RICrequestID": pdus.request_ie((9, 9)), "RANfunctionID": 3}
        return self.send(
            pdus.encode("RICcontrolRequest", **ids, RICcontrolHeader=header, RICcontrolMessage=message, **ies), 20
        )

    def own(self, name):
        return self.ran.truth("ues", name)[self.ran.truth("ues", "serving_cell") == 101]


def values(measurements):
    return [[value for _, value in record["values"]] for record in measurements["records"]]


def definitions(setup):
    return [each["ranFunctionDefinition"] for each in pdus.items(setup.ies["RANfunctionsAdded"])]


def test_a_setup_names_the_nodes_cells_and_slices():
    setup = Ric({"cells.count": 2, "cells.sectors": 3, "ues.count": 5}).setup
    assert cells_of(setup) == [f1ap.ServedCell("00101", nci, (1, 2)) for nci in (101, 108, 115)]
    monitor, control = definitions(setup)
    assert list(kpm.decode_function(monitor).styles) == [1, 2, 3, 4, 5]
    assert rc.decode_function(control).keys() >= {rc.HANDOVER, rc.QUOTA}
    assert b"_" not in b"".join(name.encode() for name in kpm.decode_function(monitor).styles[1])


def test_a_nodes_measurements_mean_what_they_do_at_a_real_one():
    ric = Ric({"ues.count": 15, "traffic.downlink_mbps": 3})
    names = ["RRU.PrbAvailDl", "RRU.PrbUsedDl", "DRB.UEThpDl", "DRB.RlcSduTransmittedVolumeDL", "DRB.RlcSduDelayDl"]
    ((free, used, kbps, kbit, delay),) = values(ric.one_step(Action(1, tuple(map(LabelledMeasurement, names)), 20)))
    assert used == round(ric.ran.truth("cells", "RRU.PrbUsedDl")[0]) > 0
    assert free == ric.ran.truth("cells", "RRU.PrbAvailDl")[0] - used
    assert kbps == pytest.approx(ric.own("DRB.UEThpDl").sum())
    assert kbit == round(kbps * 0.02)
    assert delay == pytest.approx(ric.ran.truth("cells", "DRB.RlcSduDelayDl")[0])


def test_a_node_of_several_cells_adds_them_up_unless_one_is_named():
    ric = Ric({"cells.count": 2, "cells.sectors": 3, "ues.count": 30})
    columns = (LabelledMeasurement("RRC.ConnMean"), LabelledMeasurement("RRU.PrbTotDl"))
    ((users, load),) = values(ric.one_step(Action(1, columns, 20)))
    assert users == ric.ran.truth("cells", "RRC.ConnMean")[:3].sum()
    assert load == pytest.approx(ric.ran.truth("cells", "RRU.PrbTotDl")[:3].mean(), abs=0.5)
    assert (
        values(ric.one_step(Action(1, columns, 20, ("00101", 108))))[0][0] == ric.ran.truth("cells", "RRC.ConnMean")[1]
    )


def test_a_slices_label_gives_that_slices_share():
    ric = Ric()
    columns = tuple(LabelledMeasurement("DRB.UEThpDl", slice=each) for each in (1, 2, 9))
    ((first, second, unknown),) = values(ric.one_step(Action(1, columns, 20)))
    by_slice = [ric.own("DRB.UEThpDl")[ric.own("slice") == each].sum() for each in (1, 2)]
    assert [first, second] == pytest.approx(by_slice)
    assert unknown is None


@pytest.mark.parametrize(
    ("conditions", "chosen"),
    [
        ([kpm.in_slice(1)], lambda own: own("slice") == 1),
        ([Condition("slice", "equal", b"\x01\xff\xff\xff")], lambda own: own("slice") == 1),
        ([Condition("uplinkRsrp", "less", 1000)], lambda own: own("id") >= 0),  # What oran-sc-ric's xApps send.
        ([kpm.in_slice(1), Condition("cqi", "greater", 9)], lambda own: (own("slice") == 1) & (own("cqi") > 9)),
        ([kpm.in_slice(1)._replace(or_next=True), kpm.in_slice(2)], lambda own: own("id") >= 0),
    ],
)
def test_style_4_reports_the_nodes_ues_that_match(conditions, chosen):
    ric = Ric()
    listed = ric.one_step(Action(4, THROUGHPUT, 20, conditions=(tuple(conditions),)))["ues"]
    assert [decode_ue(each["ue"]).amf for each in listed] == ric.own("id")[chosen(ric.own)].tolist()
    assert [values(each["measurements"])[0][0] for each in listed] == ric.own("DRB.UEThpDl")[chosen(ric.own)].tolist()


def test_styles_2_3_and_5_report_the_ues_asked_for():
    ric = Ric()
    ues = [{"ue": ("du", {"id": ue})} for ue in ric.own("id")[:2].tolist()]
    wanted = {"columns": kpm.encode_columns(THROUGHPUT), "granularity": 20}
    matches = [{"by": ("test", kpm.encode_test(Condition("uplinkRsrp", "less", 1000)))}]
    each_matching = {"measurements": [{"measured": ("name", "DRB.UEThpDl"), "matches": matches}], "granularity": 20}
    formats = {2: ("oneUe", ues[1] | {"wanted": wanted}), 3: ("eachMatching", each_matching)}
    formats[5] = ("listedUes", {"ues": ues, "wanted": wanted})
    for style, chosen in formats.items():
        definition = modules.encode("KpmAction", {"style": style, "format": chosen})
        ric.send(subscription_request(kpm.encode_trigger(20), definition, request=(1, style)))
    ric.ran.step()
    one, each, listed = (
        modules.decode("KpmMessage", pdu.message)["format"][1] for pdu in sorted(ric.ran.wires[0].read())
    )
    truth = ric.own("DRB.UEThpDl").tolist()
    assert values(one) == [truth[1:2]]
    assert values(each) == [truth]
    assert [values(ue["measurements"]) for ue in listed["ues"]] == [[truth[:1]], [truth[1:2]]]


def test_a_report_has_a_record_for_each_granularity_period():
    ric = Ric()
    _, first, second = ric.send(kpm_request(Action(1, THROUGHPUT, 40), period_ms=200), steps=20)
    assert len(values(modules.decode("KpmMessage", second.message)["format"][1])) == 5
    assert kpm.decode_header(first.header).stamp == kpm.ntp_stamp(UNIX_US + 200_000)


DELETION = {"RICrequestID": pdus.request_ie((7, 1)), "RANfunctionID": 2}


@pytest.mark.parametrize(
    ("name", "ies", "answer"),
    [
        ("RICsubscriptionDeleteRequest", DELETION, "RICsubscriptionDeleteResponse"),
        ("ResetRequest", {"TransactionID": 3, "Cause": ("misc", "om-intervention")}, "ResetResponse"),
    ],
)
def test_a_deletion_and_a_reset_end_the_reports(name, ies, answer):
    ric = Ric()
    assert len(ric.send(kpm_request(Action(1, THROUGHPUT, 20)), steps=2)) == 3
    assert [pdu.name for pdu in ric.send(pdus.encode(name, **ies), steps=3)] == [answer]


TROUBLES = [
    (lambda: kpm_request(Action(1, (LabelledMeasurement("DRB.Nonsense"),), 20)), "RICsubscriptionFailure"),
    (lambda: kpm_request(Action(1, THROUGHPUT, 20), function=9), "RICsubscriptionFailure"),
    (lambda: kpm_request(Action(1, THROUGHPUT, 20, ("00101", 108))), "RICsubscriptionFailure"),
    (lambda: kpm_request(Action(1, THROUGHPUT, 1), period_ms=10**6), "RICsubscriptionFailure"),
    (lambda: subscription_request(b"\xff", b"\xff"), "RICsubscriptionFailure"),
    (lambda: pdus.encode("RICsubscriptionDeleteRequest", **DELETION), "RICsubscriptionDeleteFailure"),
    (lambda: b"\x00\x08\x00\x40", "ErrorIndication"),
]


@pytest.mark.parametrize(("make", "answer"), TROUBLES)
def test_what_cannot_be_served_is_refused_but_flexric_is_never_told(make, answer):
    assert [pdu.name for pdu in Ric().send(make())] == [answer]
    assert {pdu.name for pdu in Ric(peer=FLEXRIC).send(make())} <= {answer.replace("Failure", "Response")} - {
        "ErrorIndication"
    }


def test_the_o_ran_sc_rics_check_of_health_is_answered():
    (answer,) = Ric().send(pdus.encode("RICserviceQuery", TransactionID=5))
    assert answer == ("RICserviceUpdate", {"TransactionID": 5})


def test_flexric_gets_only_what_it_bears():
    ric = Ric({"ues.count": 600, "cells.count": 1, "traffic.idle_s": 50}, FLEXRIC)
    monitor, control = definitions(ric.setup)
    styles = kpm.decode_function(monitor).styles
    assert list(styles) == [1, 4]
    assert not rc.decode_function(control)
    action = Action(4, tuple(map(LabelledMeasurement, styles[4])), 20, conditions=((kpm.in_slice(1),),))
    ric.ran.nodes[0].receive(kpm_request(action))
    ric.ran.step()
    _, *sent = ric.ran.wires[0].take()
    assert max(map(len, sent)) < 16_384 < sum(map(len, sent))
    listed = [ue for data in sent for ue in modules.decode("KpmMessage", pdus.decode(data).message)["format"][1]["ues"]]
    delays_us = [values(ue["measurements"])[0][styles[4].index("DRB.RlcSduDelayDl")] for ue in listed]
    truth = ric.own("DRB.RlcSduDelayDl")[ric.own("slice") == 1]
    assert np.isnan(truth).any()
    assert delays_us == pytest.approx(np.nan_to_num(truth) * 100)


def test_what_flexrics_stock_xapps_sent_is_served():
    ric = Ric(peer=FLEXRIC)
    answer, *reports = ric.send(captured("flexric-ric", "RICsubscriptionRequest")[1], steps=10)
    assert (answer.name, len(reports)) == ("RICsubscriptionResponse", 2)
    (failure,) = ric.send(captured("flexric-ric", "RICcontrolRequest")[0])
    assert (failure.name, failure.ies["Cause"]) == ("RICcontrolFailure", ("ricRequest", "action-not-supported"))


@pytest.mark.parametrize(("peer", "cause"), [(STANDARD, "control-failed-to-execute"), (FLEXRIC, "unspecified")])
def test_a_handover_is_acknowledged_once_it_has_happened(peer, cause):
    ric = Ric(BUSY | {"ues.edge_share": 1}, peer)
    row = (ric.own("neighbour_rsrp_dbm")[:, 0] - ric.own("rsrp_dbm")).argmax()
    ue = ric.ran.functions.layout.ue_id(int(ric.own("id")[row]))
    target = int(ric.own("neighbour_cell")[row, 0])
    parameters = rc.handover_parameters("00101", target, with_preamble=peer is STANDARD)
    assert [pdu.name for pdu in ric.control(ue, rc.HANDOVER, parameters)] == ["RICcontrolAcknowledge"]
    assert ric.ran.truth("ues", "serving_cell")[ric.ran.truth("ues", "id") == ue.amf] == target
    for stranger in (ue, UeId(f1ap=999)):
        (failure,) = ric.control(stranger, rc.HANDOVER, parameters)
        assert (failure.name, failure.ies["Cause"][1]) == ("RICcontrolFailure", cause)


def test_a_quota_is_for_a_slice_and_is_acknowledged_only_if_asked():
    ric = Ric()
    parameters = rc.quota_parameters("00101", [rc.Quota(1, 0, 20)])
    assert ric.control(UeId(f1ap=0), rc.QUOTA, parameters, RICcontrolAckRequest="noAck") == []
    shares = ric.ran.truth("slices", "RRU.PrbUsedDl") / ric.ran.truth("cells", "RRU.PrbAvailDl")[0]
    assert 0.15 < shares[0] <= 0.2 < shares[2]


def test_under_ocudus_profile_a_quota_caps_one_ue():
    ric = Ric(BUSY | {"profile": "ocudu"})
    row = ric.own("RRU.PrbTotDl").argmax()
    assert ric.own("RRU.PrbTotDl")[row] > 10
    parameters = rc.quota_parameters("00101", [rc.Quota(257, 0, 5)])  # oran-sc-ric's xApps always name this slice.
    (answer,) = ric.control(UeId(f1ap=int(ric.own("id")[row])), rc.QUOTA, parameters)
    assert answer.name == "RICcontrolAcknowledge"
    assert ric.own("RRU.PrbTotDl")[row] <= 5


def test_copies_of_measurement_reports_say_whose_they_are():
    ric = Ric()
    message = ("rrc", {"message": {"channel": ("nr", "ulDcch"), "id": 1}})
    trigger = modules.encode("RcTrigger", {"format": ("messages", {"events": [{"condition": 2, "message": message}]})})
    action = modules.encode("RcAction", {"style": 1, "format": ("report", {"parameters": [{"id": 3}]})})
    ric.send(subscription_request(trigger, action, function=3))
    heard = []
    for _ in range(12):
        ric.ran.step()
        for indication in ric.ran.wires[0].read():
            assert modules.decode("RcHeader", indication.header)["format"] == ("report", {"condition": 2})
            parameters = modules.decode("RcMessage", indication.message)["format"][1]["parameters"]
            copied = {each["id"]: each["content"][1]["value"][1] for each in parameters}
            heard.append(decode_ue(modules.decode("UeId", copied[4])).amf)
            row = ric.own("id").tolist().index(heard[-1])
            RRCNR.NR_RRC_Definitions.UL_DCCH_Message.from_uper(copied[3])
            report = RRCNR.NR_RRC_Definitions.UL_DCCH_Message.get_val()["message"][1][1]["criticalExtensions"][1]
            neighbours = report["measResults"]["measResultNeighCells"][1]
            assert [each["physCellId"] for each in neighbours] == ric.own("neighbour_cell")[row, :2].tolist()
            dbm = [each["measResult"]["cellResults"]["resultsSSB-Cell"]["rsrp"] - 156.5 for each in neighbours]
            assert dbm == pytest.approx(ric.own("neighbour_rsrp_dbm")[row, :2], abs=0.5)
    assert sorted(heard) == ric.own("id").tolist()


def test_a_nodes_load_weighs_each_cell_by_its_prbs():
    cells = [{"x_m": 0, "y_m": 0, "prbs": 10}, {"x_m": 200, "y_m": 0, "prbs": 270}]
    ric = Ric({"cells.list": [cell | {"node": "one"} for cell in cells], "ues.count": 15})
    ((load_pct,),) = values(ric.one_step(Action(1, (LabelledMeasurement("RRU.PrbTotDl"),), 20)))
    narrow_pct, wide_pct = ric.ran.truth("cells", "RRU.PrbTotDl")
    assert abs(narrow_pct - wide_pct) > 10
    assert load_pct == round((10 * narrow_pct + 270 * wide_pct) / 280)


def test_a_rate_is_not_spread_over_the_reports_that_a_bad_link_lost():
    ric = Ric()
    ric.send(kpm_request(Action(1, THROUGHPUT, 20)), steps=1)
    for _ in range(3):
        ric.ran.emulator.step_freely()  # The nodes never get these.
    ric.ran.step()
    (indication,) = ric.ran.wires[0].read()
    ((kbps,),) = values(modules.decode("KpmMessage", indication.message)["format"][1])
    assert kbps == pytest.approx(ric.own("DRB.UEThpDl").sum())
    assert kbps > 0
