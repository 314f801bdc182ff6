"""The rig with real emulators in real time, and with history, still in one thread and with no socket."""

from collections import defaultdict, deque

from e2proto.encryption import Peer
from e2proto.errors import RunError
from ric.broker.core import Broker, Rules
from ric.smo import labs
from riclab.testbed.networks import plan_network
from tests.smo.rig import STEP_S, Rig

SMALL = {"ues.count": 6, "cells.count": 3, "step_ms": 100}


class LabLink:
    """Whichever emulator has that name now."""

    def __init__(self, rig, name):
        self._rig, self._name = rig, name

    def __getattr__(self, method):
        if self._name in self._rig.labs_down:
            raise RunError(f"the emulator at {self._name}:36422 does not answer")
        return getattr(self._rig.emulators[self._name], method)


class EmulatedRig(Rig):
    def __init__(self, folder, monkeypatch, settings=None, scenario="hex", names=("net",), lab=True, **smo_options):
        monkeypatch.setattr(labs, "_PATIENCE_S", 60)
        monkeypatch.setattr(Peer, "look_again", lambda *_: None)
        self._plan = plan_network(scenario, (SMALL if scenario == "hex" else {}) | (settings or {}), 1)
        self.emulators = {}
        self.labs_down = set()
        self.smo_is_down = False
        self.speed = 1
        self._connected = set()
        self._inboxes = defaultdict(deque)
        self._options = smo_options | {"labs": [LabLink(self, name) for name in names if lab]}
        super().__init__(folder, monkeypatch)
        for name in names:
            self.start_emulator(name)
        self._run_smo()

    def start_broker(self):
        self.broker = Broker("agents", "key", self._to_agent, self._to_peer, Rules(0), lab_token="lab")
        self._connected.clear()

    def start_smo(self):
        self.smo_options = self._options
        self.smo_is_down = False
        super().start_smo()

    def start_emulator(self, name="net"):
        self.stop_emulator(name)
        self.emulators[name] = self._plan.open(name, lockstep=False)
        self.emulators[name].adapter.lab_token = "lab"
        self.labs_down.discard(name)
        self._talk(name)

    def stop_emulator(self, name="net"):
        self.broker.agent_left(name, self.now_s)
        self.emulators.pop(name, None)
        self._connected.discard(name)
        self.labs_down.add(name)

    def get(self, table, network="net", **query):
        return self.http.get(f"/api/networks/{network}/history/{table}", params=query)

    def rows(self, table, network="net", **query):
        return self.get(table, network, **query).raise_for_status().json()

    def times(self, table, **query):
        return sorted({row["time_s"] for row in self.rows(table, columns="time_s", **query)})

    def events(self, **query):
        return [
            (row["event"], row["by"]) for row in sorted(self.rows("events", **query), key=lambda row: row["number"])
        ]

    def gaps(self):
        return [row["values"] for row in self.rows("events", event="gap")]

    def _step_network(self):
        for name, emulator in self.emulators.items():
            for _ in range(round(self.speed * STEP_S * 1e6 / emulator.step_us)):
                self._talk(name)
                step = emulator.step_freely()
                while emulator.unsent_faults:
                    self._say(name, emulator.adapter.fault_message(emulator.unsent_faults.popleft()))
                    self._talk(name, may_dial=False)
                self._say(name, step)
                self._deliver()

    def _run_smo(self):
        if not self.smo_is_down:
            super()._run_smo()
            self.smo.keep_history()
            assert not self.smo.history._last_failure

    def _talk(self, name, may_dial=True):
        adapter = self.emulators[name].adapter
        if name not in self._connected and may_dial:
            self._inboxes[name].clear()
            self._connected.add(name)
            self._say(name, adapter.setup("agents"))
        while self._inboxes[name]:
            message = self._inboxes[name].popleft()
            if message is None:
                self._connected.discard(name)
            elif reply := adapter.receive(message):
                self._say(name, reply)

    def _say(self, name, message):
        if name in self._connected:
            self.broker.from_agent(name, message.SerializeToString(), self.now_s)

    def _to_agent(self, name, message):
        self._inboxes[name].append(message)
