"""Stand-ins for OCUDU and for FlexRIC's agent, which set up with those programs' own bytes."""

from riclab.e2ap.codec import kpm, modules, pdus, rc
from riclab.e2ap.codec.identities import UeId, encode_ue
from tests.e2ap.captures import captured
from tests.e2ap.rig import BrokerSide, Wire

OAI_HEADER = {"format": ("only", {"start": bytes(4), "vendor": "OAI"})}


class Peer:
    """It asserts on whatever would crash the real one, and reports as that does."""

    header = kpm.encode_header(bytes(8))

    def __init__(self, setup):
        self.link = Wire()
        self.outbox = [setup]
        functions = pdus.items(pdus.decode(setup).ies["RANfunctionsAdded"])
        self.styles = kpm.decode_function(functions[0]["ranFunctionDefinition"]).styles
        self.subscriptions = {}
        self.controls = []
        self.heard = []
        self.of_node = {}
        self.of_ues = {}
        self.is_silent = False

    def hear(self, pdu):
        self.heard.append(pdu.name)
        if pdu.name == "RICsubscriptionRequest":
            details = pdu.ies["RICsubscriptionDetails"]
            (item,) = pdus.items(details["ricAction-ToBeSetup-List"])
            action = kpm.decode_action(item["ricActionDefinition"])
            assert pdu.ies["RANfunctionID"] == 2
            assert kpm.decode_trigger(details["ricEventTriggerDefinition"]) == action.granularity_ms <= 10_000
            assert {column.name for column in action.columns} <= set(self.styles[action.style])
            assert all(test.value is not None for tests in action.conditions for test in tests)
            self.subscriptions[pdu.request] = action
        elif pdu.name == "RICsubscriptionDeleteRequest":
            del self.subscriptions[pdu.request]
        elif pdu.name == "RICcontrolRequest":
            assert pdu.ies["RICcontrolAckRequest"] == "ack"
            control = rc.decode_control(pdu.ies["RICcontrolHeader"], pdu.ies["RICcontrolMessage"])
            self.controls.append(control)
            ids = {"RICrequestID": pdu.ies["RICrequestID"], "RANfunctionID": 3}
            if control.ue in self.of_ues:
                self.outbox.append(pdus.encode("RICcontrolAcknowledge", **ids))
            else:
                self.outbox.append(pdus.encode("RICcontrolFailure", **ids, Cause=("misc", "unspecified")))

    def report(self, now_us):
        for request, action in self.subscriptions.items():
            if (
                now_us % (action.granularity_ms * 1000) == 0
                and not self.is_silent
                and (message := self.message(action))
            ):
                encoded = modules.encode("KpmMessage", {"format": message})
                self.indicate(request, encoded)

    def indicate(self, request, message):
        self.outbox.append(pdus.encode_indication(pdus.Indication(request, 2, 0, self.header, message), 0))

    def message(self, action):
        if action.style == kpm.NODE:
            return "single", self.measurements(action, self.of_node)
        if action.style == kpm.ONE_UE:
            values = self.of_ues.get(action.ues[0])
            return values and ("single", self.measurements(action, values))
        ues = [{"ue": encode_ue(ue), "measurements": self.measurements(action, of)} for ue, of in self.of_ues.items()]
        return ues and ("perUe", {"ues": ues})

    def measurements(self, action, values):
        record = [("real", float(values[c.name])) if c.name in values else ("none", None) for c in action.columns]
        return {"records": [{"values": record}], "columns": kpm.encode_columns(action.columns)}


class Ocudu(Peer):
    is_in_test_mode = False

    def indicate(self, request, message):
        if len(message) + 50 <= 9100:
            super().indicate(request, message)

    def message(self, action):
        return None if self.is_in_test_mode and action.style == kpm.ALL_MATCHING else super().message(action)

    def measurements(self, action, values):
        measurements = super().measurements(action, values)
        if action.style == kpm.ONE_UE:
            record = measurements["records"][0]
            record["values"] = [value for value in record["values"] if value[0] != "none"]
        return measurements


class Site(BrokerSide):
    def __init__(self, *peers, **options):
        super().__init__(**options)
        self.peers = list(peers)
        self.run(400)

    def exchange(self):
        for peer in self.peers:
            for pdu in peer.link.read():
                peer.hear(pdu)
            peer.report(self.now_us)
            while peer.outbox:
                self.gateway.receive(peer.link, peer.outbox.pop(0), self.now_us)


def ocudu(ues=2):
    """Its CU-CP, its CU-UP and its DU."""
    *others, du = map(Ocudu, captured("ocudu-gnb", "E2setupRequest"))
    others[0].of_node = {"RRC.ConnMean": ues, "RRC.ConnEstabAtt": 7}
    du.of_node = {"RRU.PrbTotDl": 88, "RRU.PrbAvailDl": 6, "RRU.PrbUsedDl": 46, "DRB.UEThpDl": 3000}
    du.of_node |= {"DRB.RlcSduTransmittedVolumeDL": 600, "DRB.RlcSduDelayDl": 25, "DRB.RlcPacketDropRateDl": 2}
    du.of_ues = {UeId(f1ap=ue): {"DRB.UEThpDl": 1000 * (ue + 1), "RRU.PrbTotDl": 44} for ue in range(ues)}
    for values in du.of_ues.values():
        values |= {"RRU.PrbTotUl": 1, "RRU.PrbUsedDl": 23, "RRU.PrbUsedUl": 1}
    return *others, du


def oai():
    agent = Peer(captured("flexric-agents", "E2setupRequest")[0])
    agent.header = modules.encode("KpmHeaderV2", OAI_HEADER)
    agent.of_ues = {UeId(5, bytes(6)): {"DRB.PdcpSduVolumeDL": 400, "DRB.RlcSduDelayDl": 2500, "DRB.UEThpDl": 2000}}
    return agent
