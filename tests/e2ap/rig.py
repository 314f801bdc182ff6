"""The nodes and the gateway in one process, on a virtual clock and with lists for associations."""

from collections import defaultdict

from e2proto import tables
from e2proto.addresses import Endpoint
from e2proto.errors import cause_name
from e2proto.v1 import e2_pb2 as e2
from ric.sdk.reports import REPORTS
from riclab.e2ap.codec import kpm, pdus
from riclab.e2ap.gateway.core import STEP_US, Gateway
from riclab.e2ap.nodes.functions import RanFunctions
from riclab.e2ap.nodes.node import E2Node
from riclab.e2ap.nodes.peers import STANDARD
from riclab.e2ap.nodes.source import SharedNetwork
from riclab.testbed.networks import plan_network

UNIX_US = 1_800_000_000_000_000


class Wire:
    """One direction of an association."""

    def __init__(self, host="127.0.0.1"):
        self.peer = Endpoint(host, 5000)
        self.sent = []
        self.end_reason = None

    def send(self, pdu):
        self.sent.append(pdu)

    def close(self, reason):
        self.end_reason = reason

    def take(self):
        taken = self.sent
        self.sent = []
        return taken

    def read(self):
        return [pdus.decode(data) for data in self.take()]


class EmulatedNodes:
    def __init__(self, scenario="slicing", settings=None, peer=STANDARD):
        self.emulator = plan_network(scenario, settings, 1).open("test", lockstep=False)
        self.source = SharedNetwork(self.emulator.adapter, self.emulator.step_us)
        self.functions = RanFunctions(self.source, peer, UNIX_US)
        self.wires = [Wire() for _ in self.functions.layout.nodes]
        self.nodes = [
            E2Node(self.functions, own, wire.send)
            for own, wire in zip(self.functions.layout.nodes, self.wires, strict=True)
        ]
        for node in self.nodes:
            node.start()

    def step(self, count=1):
        for _ in range(count):
            self.source.take(self.emulator.step_freely().step)

    def truth(self, table, name):
        reading = self.source.read()
        return reading.ids(table) if name == "id" else reading.column(table, name)


def subscription(period_ms, wanted):
    """A table's measurements are a list of names, or None for all the ordinary ones."""
    selections = [
        e2.Selection(table=table, measurements=names, defaults=names is None) for table, names in wanted.items()
    ]
    return e2.Subscription(period_us=period_ms * 1000, selections=selections)


def decoded(data):
    report = e2.Report.FromString(data)
    return {name: REPORTS[name].decode(table, report.time_us) for name, table in report.tables.items()}


class BrokerSide:
    """Stands where the broker would, and keeps what the gateway tells it."""

    def __init__(self, **options):
        self.gateway = Gateway("test", **options)
        self.now_us = 0
        self.network = None
        self.setups = 0
        self.cells = []
        self.reports = defaultdict(list)
        self.outcomes = defaultdict(dict)
        self._last_id = 0

    def exchange(self):
        """Passes on what the nodes have to say."""

    def run(self, ms):
        for _ in range(ms * 1000 // STEP_US):
            self.now_us += STEP_US
            self.exchange()
            if self.gateway.must_declare(self.now_us):
                self.network = self.gateway.setup("", self.now_us).setup.network
                self.setups += 1
            if self.network and (message := self.gateway.step(self.now_us)):
                self._take(message.step)

    def _take(self, step):
        if step.HasField("cells"):
            self.cells = [cell.nci for cell in step.cells.cells]
        for indication in step.indications:
            self.reports[indication.subscription].append(decoded(indication.report))
        for outcome in step.outcomes:
            for row in outcome.rows or [None]:
                assert row not in self.outcomes[outcome.control]
                self.outcomes[outcome.control][row] = cause_name(outcome.cause)

    def cut(self, link):
        link.close("cut")
        self.gateway.lose(link, "cut", self.now_us)

    def subscribe(self, period_ms, **wanted):
        """Returns the list that its reports will be in."""
        self._last_id += 1
        request = e2.SubscriptionRequest(id=self._last_id, subscription=subscription(period_ms, wanted))
        answer = self.gateway.hear_broker(e2.RicMessage(subscription_request=request), self.now_us)
        assert not answer.subscription_response.HasField("error"), answer
        return self.reports[self._last_id]

    def unsubscribe_last(self):
        message = e2.RicMessage(subscription_delete=e2.SubscriptionDelete(id=self._last_id))
        self.gateway.hear_broker(message, self.now_us)

    def control(self, control):
        """Returns the dict that its causes will be in, by row."""
        self._last_id += 1
        encoded = e2.Control(name=control.name, table=tables.encode(control.columns))
        request = e2.ControlRequest(id=self._last_id, control=encoded)
        self.gateway.hear_broker(e2.RicMessage(control_request=request), self.now_us)
        return self.outcomes[self._last_id]


class Bridge(BrokerSide):
    """The emulator's nodes, joined to the gateway."""

    def __init__(self, *arguments, **options):
        super().__init__()
        self.ran = EmulatedNodes(*arguments, **options)
        self.links = [Wire() for _ in self.ran.nodes]
        self.largest_pdu = 0
        self.run(400)

    def exchange(self):
        for node, link in zip(self.ran.nodes, self.links, strict=True):
            for data in link.take():
                node.receive(data)
        self.ran.step()
        for wire, link in zip(self.ran.wires, self.links, strict=True):
            for data in wire.take() if link.end_reason is None else ():
                self.largest_pdu = max(self.largest_pdu, len(data))
                self.gateway.receive(link, data, self.now_us)


def subscription_request(trigger, definition, *, function=2, request=(7, 1)):
    action = {"ricActionID": 0, "ricActionType": "report", "ricActionDefinition": definition}
    details = {
        "ricEventTriggerDefinition": trigger,
        "ricAction-ToBeSetup-List": pdus.listed("RICaction-ToBeSetup-Item", [action]),
    }
    ids = {"RICrequestID": pdus.request_ie(request), "RANfunctionID": function}
    return pdus.encode("RICsubscriptionRequest", **ids, RICsubscriptionDetails=details)


def kpm_request(action, period_ms=None, **options):
    trigger = kpm.encode_trigger(period_ms or action.granularity_ms)
    return subscription_request(trigger, kpm.encode_action(action), **options)
