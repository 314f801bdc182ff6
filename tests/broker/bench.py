"""A broker's core, driven message by message."""

from collections import defaultdict

import numpy as np

from e2proto import tables
from e2proto.credentials import fault_token, peer_token
from e2proto.operator import operator_request
from e2proto.v1 import bus_pb2 as bus
from e2proto.v1 import e2_pb2 as e2
from ric.broker.core import Broker, Rules


class Bench:
    """A broker, and the last things that it sent to each side."""

    def __init__(self):
        self.sent, self.now_s, self.epoch = defaultdict(list), 0, None
        self.broker = Broker("agents", "key", self._keep, self._keep, Rules(), lab_token="lab")

    def _keep(self, to, message):
        self.sent[to].append(message)
        return True

    def take(self, who, kind):
        found = [m for m in self.sent[who] if m is not None and m.HasField(kind)]
        self.sent[who] = [m for m in self.sent[who] if m not in found]
        return [getattr(message, kind) for message in found]

    def agent(self, name="net", **message):
        self.broker.from_agent(name, e2.AgentMessage(**message).SerializeToString(), self.now_s)

    def fault(self, name="net", lab_token="lab", **fields):
        self.agent(name, fault={"token": fault_token(lab_token), **fields})

    def peer(self, name, **message):
        self.broker.from_peer(name, bus.PeerMessage(**message).SerializeToString(), self.now_s)

    def network(self, stream="net", version=1, token="agents", **fields):
        measurements = [{"table": "ues", "name": name} for name in ("a", "b")]
        network = {"name": stream, "measurements": measurements, "controls": [{"name": "Poke", "key": "ue"}]} | fields
        self.agent(stream, setup={"protocol_version": version, "token": token, "network": network})

    def hello(self, peer, names=("a",), name=None, **fields):
        name = name or peer.decode()
        wanted = [{"period_us": 20, "selections": [{"table": "ues", "measurements": names}]}]
        hello = {"protocol_version": 1, "name": name, "token": peer_token("key", name), "subscriptions": wanted}
        self.peer(peer, hello=hello | fields)
        for welcome in self.take(peer, "welcome"):
            self.epoch = welcome.epoch
            return welcome
        return None

    def done(self, peer, *rows, first=1):
        controls = [
            {"sequence": first + i, "control": {"name": "Poke", "table": tables.encode({"ue": np.array(ues)})}}
            for i, ues in enumerate(rows)
        ]
        self.peer(peer, done={"epoch": self.epoch, "controls": controls})

    def report(self, time_us, subscription=1, **more):
        indications = [{"subscription": subscription, "report": str(time_us).encode()}]
        self.agent(step={"time_us": time_us, "indications": indications, **more})

    def account(self, name):
        return next(xapp for xapp in self.broker.status(self.now_s).xapps if xapp.name == name)

    def operate(self, **request):
        self.broker.from_peer(b"smo", operator_request("key", **request), self.now_s)
        return self.take(b"smo", "status")[-1]

    def direct(self, **shadows):
        """Grants the instances of `x`, each in shadow or not."""
        grants = [
            {"name": f"x.{key}", "shadow": shadow, "controls": ["*"], "keeps_store": not shadow}
            for key, shadow in shadows.items()
        ]
        return self.operate(directives={"grants": grants})

    def forwarded(self):
        return [tables.decode(request.control.table)["ue"].tolist() for request in self.take("net", "control_request")]
