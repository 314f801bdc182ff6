"""The codec against real peers' bytes, and against the libraries."""

import math
import random

import pytest

pytest.importorskip("pycrate_asn1dir", reason="needs the extra [e2ap]")

from pycrate_asn1dir import F1AP

from riclab.e2ap.codec import f1ap, kpm, modules, pdus, per, rc, rrc
from riclab.e2ap.codec.errors import CodecError
from riclab.e2ap.codec.identities import UeId, decode_plmn, decode_ue, encode_plmn
from riclab.e2ap.codec.kpm_reports import ReportReader, ReportWriter
from tests.e2ap.captures import NAMES, captured, lines

TYPES = {
    "E2SM-KPM-RANfunction-Description": "KpmFunction",
    "E2SM-KPM-EventTriggerDefinition": "KpmTrigger",
    "E2SM-KPM-ActionDefinition": "KpmAction",
    "E2SM-KPM-IndicationMessage": "KpmMessage",
    "E2SM-RC-RANFunctionDefinition": "RcFunction",
    "E2SM-RC-ControlHeader": "ControlHeader",
    "E2SM-RC-ControlMessage": "ControlMessage",
    "E2SM-RC-EventTrigger": "RcTrigger",
    "E2SM-RC-ActionDefinition": "RcAction",
}
OUR_WORDS = {"greaterthan": "greater", "lessthan": "less", "uL-DCCH": "ulDcch"}


def given_leaves(value):
    """The values in their order. The names of fields are not on the wire, and riclab has its own."""
    if isinstance(value, dict) and value.keys() == {"bits", "value"}:
        return [value["value"], value["bits"]]
    if isinstance(value, dict | list):
        return [
            leaf for inner in (value.values() if isinstance(value, dict) else value) for leaf in given_leaves(inner)
        ]
    return [OUR_WORDS.get(value, value)]


def our_leaves(value):
    if isinstance(value, bytes):
        return [value.hex()]
    if isinstance(value, tuple) and isinstance(value[0], bytes):
        return [int.from_bytes(value[0]) >> -value[1] % 8, value[1]]
    if isinstance(value, tuple):
        return our_leaves(value[1]) if isinstance(value[0], str) else list(value)
    if isinstance(value, dict | list):
        return [leaf for inner in (value.values() if isinstance(value, dict) else value) for leaf in our_leaves(inner)]
    return [value]


def payloads(pdu):
    """By the names that the captures give them."""
    if isinstance(pdu, pdus.Indication):
        return {"indicationHeader": pdu.header, "indicationMessage": pdu.message}
    found = {"controlHeader": pdu.ies.get("RICcontrolHeader"), "controlMessage": pdu.ies.get("RICcontrolMessage")}
    for function in pdus.items(pdu.ies.get("RANfunctionsAdded")):
        found[f"function {function['ranFunctionID']}"] = function["ranFunctionDefinition"]
    if details := pdu.ies.get("RICsubscriptionDetails"):
        found["trigger"] = details["ricEventTriggerDefinition"]
        for action in pdus.items(details["ricAction-ToBeSetup-List"]):
            found[f"action {action['ricActionID']}"] = action.get("ricActionDefinition")
    return found


def decoded_payloads(name, *types):
    for line in lines(name):
        found = payloads(pdus.decode(bytes.fromhex(line["hex"])))
        for key, given in (line.get("e2sm") or {}).items():
            if given and given.get("type") in types and "value" in given:
                yield given["type"], found[key], given["value"]


@pytest.mark.parametrize("name", NAMES)
def test_every_real_pdu_decodes_to_the_values_given(name):
    for line in lines(name):
        pdu = pdus.decode(bytes.fromhex(line["hex"]))
        given = line["e2ap"]
        if isinstance(pdu, pdus.Indication):
            assert pdu.request == tuple(given["RICrequestID"].values())
            assert (pdu.function, pdu.action) == (given["RANfunctionID"], given["RICactionID"])
            assert (pdu.header.hex(), pdu.message.hex()) == (
                given["RICindicationHeader"],
                given["RICindicationMessage"],
            )
        else:
            assert (pdu.name, list(pdu.ies)) == (line["message"], list(given))
            assert our_leaves(pdu.ies) == given_leaves(given)


@pytest.mark.parametrize("name", NAMES)
def test_every_real_payload_decodes_to_the_values_given(name):
    found = list(decoded_payloads(name, *TYPES))
    assert found
    for kind, data, given in found:
        assert our_leaves(modules.decode(TYPES[kind], data)) == given_leaves(given), kind


@pytest.mark.parametrize("name", ["ocudu-gnb", "ocudu-agent-harness", "flexric-agents", "flexric-v3-agent"])
def test_the_quick_reader_reads_real_reports(name):
    reader = ReportReader()
    read = 0
    for _, data, given in decoded_payloads(name, "E2SM-KPM-IndicationMessage"):
        ((kind, message),) = given["indicationMessage-formats"].items()
        if kind.endswith("2"):
            with pytest.raises(CodecError, match="neither format 1 nor 3"):
                reader.read(data)
            continue
        reports = message.get("ueMeasReportList", [{"measReport": message}])
        for ours, report in zip(reader.read(data), reports, strict=True):
            records = [given_leaves(each["measRecord"]) for each in report["measReport"]["measData"]]
            assert [[None if math.isnan(value) else value for value in each] for each in ours.records] == records
            names = [str(*each["measType"].values()) for each in report["measReport"]["measInfoList"]]
            assert [column.name for column in ours.columns] == names
            if report.get("ueID", {}).keys() & {"gNB-UEID", "gNB-DU-UEID"}:
                assert given_leaves(report["ueID"])[0] == (ours.ue.f1ap if ours.ue.amf is None else ours.ue.amf)
            read += 1
    assert read


@pytest.mark.parametrize("name", ["ocudu-gnb", "flexric-agents", "flexric-v3-agent"])
def test_a_header_of_either_version_is_read(name):
    found = list(decoded_payloads(name, "E2SM-KPM-IndicationHeader"))
    assert found
    for _, data, given in found:
        fields = given["indicationHeader-formats"]["indicationHeader-Format1"]
        assert kpm.decode_header(data) == (bytes.fromhex(fields["colletStartTime"]), fields.get("vendorName", ""))


def test_time_stamps_are_as_the_peers_write_them():
    assert kpm.ntp_stamp(1_500_000).hex() == "83aa7e8180000000"
    assert kpm.flexric_stamp(0x000663F8_1DED6466).hex() == "1ded6466000663f8"
    header = kpm.encode_header(bytes(range(8)))
    assert modules.decode("KpmHeaderV2", header)["format"] == ("only", {"start": bytes(range(4))})


def test_a_real_dus_cells_are_read_from_its_f1_setup():
    setup = pdus.decode(captured("ocudu-gnb", "E2setupRequest")[2])
    (component,) = pdus.items(setup.ies["E2nodeComponentConfigAddition"])
    request = component["e2nodeComponentConfiguration"]["e2nodeComponentRequestPart"]
    assert f1ap.served_cells(request) == [f1ap.ServedCell("00101", 0x66C000)]


def test_controls_are_the_bytes_that_ocudu_acknowledged():
    sent = [*captured("ocudu-gnb", "RICcontrolRequest"), captured("ocudu-agent-harness", "RICcontrolRequest")[2]]
    requests = [pdus.decode(data).ies for data in sent]
    controls = [rc.decode_control(each["RICcontrolHeader"], each["RICcontrolMessage"]) for each in requests]
    assert {control.action for control in controls} == {rc.QUOTA, rc.HANDOVER}
    for control, request in zip(controls, requests, strict=True):
        if control.action == rc.HANDOVER:
            assert rc.handover_target(control.parameters) == 0x66C001
            parameters = rc.handover_parameters("00101", 0x66C001, with_preamble=True)
        else:
            parameters = rc.quota_parameters("00101", rc.quotas(control.parameters))
        again = rc.encode_control(control._replace(parameters=parameters))
        assert again == (request["RICcontrolHeader"], request["RICcontrolMessage"])


def test_measurement_reports_are_the_bytes_of_real_ones():
    def result(cell):
        indexes = cell["measResult"]["cellResults"]["resultsSSB-Cell"]
        return rrc.CellResult(
            cell["physCellId"], indexes["rsrp"] - 156.5, indexes["rsrq"] / 2 - 43.25, indexes["sinr"] / 2 - 23.25
        )

    same = 0
    for line in lines("rrc-measurement-reports"):
        given = line["rrc"]["message"]["c1"]["measurementReport"]["criticalExtensions"]["measurementReport"]
        results = given["measResults"]
        if "rsIndexResults" in str(results) or "sinr" not in str(
            results
        ):  # The emulator's have no beams, and all three.
            continue
        serving = result(results["measResultServingMOList"][0]["measResultServingCell"])
        neighbours = map(result, results.get("measResultNeighCells", {}).get("measResultListNR", []))
        assert rrc.encode_measurement_report(serving, list(neighbours), identity=results["measId"]).hex() == line["hex"]
        same += 1
    assert same


@pytest.mark.parametrize(("digits", "octets"), [("00101", "00f110"), ("50501", "05f510"), ("310410", "134001")])
def test_plmns(digits, octets):
    assert encode_plmn(digits).hex() == octets
    assert decode_plmn(bytes.fromhex(octets)) == digits


COLUMNS = (
    kpm.LabelledMeasurement("RRU.PrbTotDl"),
    kpm.LabelledMeasurement("DRB.UEThpDl", slice=1),
    kpm.LabelledMeasurement("DRB.UEThpDl", slice=258),
    kpm.LabelledMeasurement("vector", bin=1),
    kpm.LabelledMeasurement("vector", bin=2),
)


def random_report(ues, rng, records=1):
    def record():
        reals = [rng.choice([math.nan, 0.0, -1.0, 1e-60, 2.0**200, rng.uniform(-200, 1e6)]) for _ in range(4)]
        return [rng.choice([math.nan, 0, 255, 256, 2**32 - 1]), *reals]

    ids = [rng.randrange(2 ** rng.randrange(1, 33)) for _ in range(ues)]
    return [(UeId(ue, bytes(range(6)), ue, None, ue), [record() for _ in range(records)]) for ue in ids]


def same(records, others):
    return repr([[float(value) for value in each] for each in records]) == repr(
        [[float(value) for value in each] for each in others]
    )


@pytest.mark.parametrize("records", [1, 3])
def test_the_library_reads_what_is_written_by_hand(records):
    report = random_report(30, random.Random(records), records)
    writer = ReportWriter(COLUMNS, [True, False, False, False, False], 100)
    (message,) = writer.per_ue(report, 16_000)
    listed = modules.decode("KpmMessage", message)["format"][1]["ues"]
    listed.append({"measurements": modules.decode("KpmMessage", writer.single(report[0][1]))["format"][1]})
    for (ue, written), read in zip([*report, report[0]], listed, strict=True):
        assert "ue" not in read or decode_ue(read["ue"]) == ue
        assert kpm.decode_columns(read["measurements"]["columns"]) == COLUMNS
        values = [[math.nan if v is None else v for _, v in each["values"]] for each in read["measurements"]["records"]]
        assert same(values, written)


@pytest.mark.parametrize("ues", [150, 700, 2000])
def test_a_report_over_16_kib_survives_a_round_trip(ues):
    report = random_report(ues, random.Random(ues))
    (message,) = ReportWriter(COLUMNS, [True, False, False, False, False], 100).per_ue(report, 10**6)
    assert len(message) > per.FRAGMENT
    indication = pdus.Indication((1, 2), 2, 0, kpm.encode_header(bytes(8)), message)
    data = pdus.encode_indication(indication, 7)
    assert data == pdus.encode(  # pycrate fragments rightly.
        "RICindication",
        RICrequestID=pdus.request_ie((1, 2)),
        RANfunctionID=2,
        RICactionID=0,
        RICindicationSN=7,
        RICindicationType="report",
        RICindicationHeader=indication.header,
        RICindicationMessage=message,
    )
    read = ReportReader().read(pdus.decode(data).message)
    assert [each.ue for each in read] == [ue for ue, _ in report]
    assert all(same(each.records, records) for each, (_, records) in zip(read, report, strict=True))


@pytest.mark.parametrize("size", [0, 127, 128, 16_383, 16_384, 16_385, 65_536, 81_920, 200_000])
def test_lengths_at_their_edges(size):
    content = random.Random(size).randbytes(size)
    assert per.with_length(content) == modules.encode("Scalar", ("octets", content))[1:]
    assert per.Reader(per.with_length(content)).content() == content


def test_a_shape_that_the_quick_reader_lacks_is_left_to_the_library():
    columns = [{"measured": ("name", "A"), "labels": [{"label": {"mean": "true"}}]}]
    measurements = {"records": [{"values": [("integer", 7)], "incomplete": "true"}], "columns": columns}
    ues = [{"ue": ("du", {"id": ue}), "measurements": measurements} for ue in range(2000)]
    message = b"\x40\x00" + per.with_length(modules.encode("PerUe", {"ues": ues}))
    assert len(message) > per.FRAGMENT
    assert [(each.ue.f1ap, each.records) for each in ReportReader().read(message)] == [(n, [[7]]) for n in range(2000)]


@pytest.mark.parametrize(("frequency_ghz", "arfcn"), [(0.7, 140_000), (3.6, 640_000), (28.00008, 2_079_167)])
def test_an_f1_setup_has_the_arfcn_of_each_range(frequency_ghz, arfcn):
    request, _ = f1ap.encode_setup(0, [(f1ap.ServedCell("00101", 1), f1ap.Radio(1, frequency_ghz, 273))])
    pdu = F1AP.F1AP_PDU_Descriptions.F1AP_PDU
    pdu.from_aper(request)
    assert f"nRARFCN {arfcn}," in pdu.to_asn1()
