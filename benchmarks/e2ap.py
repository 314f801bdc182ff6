"""What each E2AP bridge costs in CPU time, with five measurements of every UE each 100 ms.

Both run here on a virtual clock, with each PDU passed as bytes. Where the kernel has SCTP, the bytes go through it.
"""

import time
from collections import deque
from contextlib import closing
from importlib.util import find_spec

from benchmarks.rig import Row
from e2proto.addresses import Endpoint
from e2proto.errors import InputError
from e2proto.v1 import e2_pb2 as e2
from riclab.e2ap.sctp import Sockets, require_sctp
from riclab.testbed.networks import plan_network

MEASUREMENTS = ["DRB.UEThpDl", "DRB.UEThpUl", "DRB.RlcSduDelayDl", "DRB.PdcpSduVolumeDL", "RRU.PrbUsedDl"]
WARM_UP_S = 1
SECONDS = 3


def rows():
    if not (find_spec("pycrate_asn1dir") and find_spec("asn1tools")):
        yield Row("E2AP", "needs the extra [e2ap]")
        return
    try:
        require_sctp()
        transport = "over SCTP"
    except InputError:
        transport = "without sockets"
    for ues in (500, 2000):
        shares = measure(ues, has_sctp=transport == "over SCTP")
        for side, share in zip(("the emulator as E2 nodes", "the gateway"), shares, strict=True):
            yield Row(f"E2AP, {ues:,} UEs, {transport}: {side}", f"{share:.0%} of a core", "100%", share < 1)


class Side:
    """One end of every association, and the CPU time that it has taken."""

    def __init__(self, receive, has_sctp):
        self.cpu_s = 0.0
        self.received = receive
        self.inbox = deque()
        self.sockets = Sockets(self) if has_sctp else None

    def closed(self, association, reason):
        raise SystemExit(f"an association ended: {reason}")

    def turn(self, work):
        started_s = time.process_time()
        while self.inbox:
            self.received(*self.inbox.popleft())
        if self.sockets:
            self.sockets.poll(0)
        result = work()
        self.cpu_s += time.process_time() - started_s
        return result

    def close(self):
        if self.sockets:
            self.sockets.close()


class Pipe:
    """Stands in for an association."""

    peer = Endpoint("127.0.0.1", 0)

    def __init__(self, far_side):
        self._far_side = far_side
        self.far_end = None

    def send(self, pdu):
        self._far_side.inbox.append((self.far_end, pdu))


def pipe(near_side, far_side):
    near = Pipe(far_side)
    near.far_end = Pipe(near_side)
    near.far_end.far_end = near
    return near


def measure(ues, *, has_sctp):
    """The share of a core that each side takes. The emulator's includes the network itself."""
    from riclab.e2ap.gateway.core import Gateway
    from riclab.e2ap.nodes.functions import RanFunctions
    from riclab.e2ap.nodes.node import E2Node
    from riclab.e2ap.nodes.peers import STANDARD
    from riclab.e2ap.nodes.source import SharedNetwork

    emulator = plan_network("hex", {"ues.count": ues}, 1).open("bench", lockstep=False)
    source = SharedNetwork(emulator.adapter, emulator.step_us)
    functions = RanFunctions(source, STANDARD, 0)
    gateway = Gateway("bench")
    nodes = {}
    ran = Side(lambda link, pdu: nodes[link].receive(pdu), has_sctp)
    ric = Side(lambda link, pdu: gateway.receive(link, pdu, emulator.time_us), has_sctp)
    with closing(ran), closing(ric):
        port = ric.sockets.listen(Endpoint("127.0.0.1", 0), lambda _: True) if has_sctp else 0
        for own in functions.layout.nodes:
            link = ran.sockets.dial(Endpoint("127.0.0.1", port)) if has_sctp else pipe(ran, ric)
            nodes[link] = E2Node(functions, own, link.send)
            nodes[link].start()
        rows_carried = 0
        while emulator.time_us < (WARM_UP_S + SECONDS) * 1e6:
            if emulator.time_us == WARM_UP_S * 1e6:
                ran.cpu_s = ric.cpu_s = rows_carried = 0
            ran.turn(lambda: source.take(emulator.step_freely().step))
            if gateway.must_declare(emulator.time_us):
                subscribe(gateway, emulator.time_us)
            sent = ric.turn(lambda: (step := gateway.step(emulator.time_us)) and step.SerializeToString())
            for indication in e2.AgentMessage.FromString(sent or b"").step.indications:
                rows_carried += e2.Report.FromString(indication.report).tables["ues"].rows
    if rows_carried < 0.95 * ues * SECONDS * 10:  # A few UEs have no cell.
        raise SystemExit(f"the bridge carried only {rows_carried:,} rows of {ues:,} UEs in {SECONDS} s")
    return ran.cpu_s / SECONDS, ric.cpu_s / SECONDS


def subscribe(gateway, now_us):
    gateway.setup("", now_us)
    wanted = e2.Subscription(period_us=100_000, selections=[e2.Selection(table="ues", measurements=MEASUREMENTS)])
    gateway.hear_broker(e2.RicMessage(subscription_request=e2.SubscriptionRequest(id=1, subscription=wanted)), now_us)
