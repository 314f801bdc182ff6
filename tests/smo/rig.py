"""The real SMO, broker and SDK in one thread, on a clock that the test moves. Only the processes are pretended."""

import json
import sys
from collections import deque
from types import SimpleNamespace

from fastapi.testclient import TestClient

from e2proto.addresses import Endpoint
from e2proto.encryption import Peer
from e2proto.errors import InputError, RunError
from e2proto.names import xapp_of
from e2proto.operator import status_of
from e2proto.v1 import bus_pb2 as bus
from e2proto.v1 import e2_pb2 as e2
from ric.broker.core import Broker, Rules
from ric.sdk.loading import split_entry
from ric.sdk.runner import XAppRunner, config_schema
from ric.smo import api, core, liaison
from ric.smo.desired import DesiredState
from ric.smo.runtimes.driver import InstanceStatus
from ric.smo.runtimes.runtime import Runtime
from riclab.client import Client

STEP_S = 0.2


class StuckError(BaseException):
    """Raised by a handler that stands for one which never returns."""

    def __init__(self, *, starting=False):
        self.starting = starting


def client_of(http, name="test"):
    """`riclab.connect()`, without the socket."""

    def call(method, path, **options):
        response = http.request(method, path, **options)
        if response.is_error:
            raise (InputError if response.is_client_error else RunError)(response.json()["detail"])
        return response

    return Client(SimpleNamespace(call=call), name)


class Rig:
    """It is also the SMO's driver, and the network's agent."""

    def __init__(self, folder, monkeypatch):
        self.folder = folder
        self.now_s = 0.0
        self.paused = False
        self.processes = {}
        self.exit_codes = {}
        self.reasons = {}
        self.driver_takes_s = {}  # By xApp, for each start or stop.
        self._slow_jobs = []  # (when it is done, job)
        self.restored = []  # (xApp, label)
        self.stuck = {}
        self._routing_ids = {}
        self.data_removed = []
        self.applied = []  # (time_us, reason)
        self._time_us = 0
        self._to_peers, self._outcomes = deque(), []
        clock = SimpleNamespace(monotonic=lambda: self.now_s, sleep=self._pass)
        monkeypatch.setattr(liaison, "time", clock)
        monkeypatch.setattr(core, "time", clock)
        monkeypatch.setattr(liaison, "ask_broker", self._ask)
        self.smo_options = {}
        self.start_broker()
        self.start_smo()

    def start_broker(self):
        self.broker = Broker("agents", "key", self._to_agent, self._to_peer, Rules(0))
        network = {"name": "net", "controls": [{"name": "CpuQuota", "key": "cell"}]}
        self._from_agent(setup={"protocol_version": 1, "token": "agents", "network": network})

    def start_smo(self):
        self.desired = DesiredState(self.folder / "smo.sqlite", {})
        nowhere = Peer(Endpoint("127.0.0.1", 0))
        self.smo = core.Smo(self.desired, Runtime(self, self._spawn), nowhere, "key", **self.smo_options)
        self.http = TestClient(api.create_app(self.smo, "t"), headers={"Authorization": "Bearer t"})
        self.client = client_of(self.http)

    def restart_smo(self):
        self.desired.close()
        self.start_smo()

    def run(self, seconds):
        for _ in range(round(seconds / STEP_S)):
            self._pass(STEP_S)
            self._finish_slow_jobs()
            if not self.paused:
                self._step_network()
            for name, runtime in list(self.processes.items()):
                if name in self.stuck:
                    self._send(name, keep_alive={"session": runtime.welcome.session, "starting": self.stuck[name]})
                else:
                    self._send(name, hello=runtime.hello.hello)
            self.broker.check_clocks(self.now_s)
            self._deliver()
            self._run_smo()

    def _step_network(self):
        self._time_us += round(STEP_S * 1e6)
        outcomes, self._outcomes = self._outcomes, []
        self._from_agent(step={"time_us": self._time_us, "outcomes": outcomes})

    def _run_smo(self):
        self.smo.liaison.sync()
        self.smo.reconciler.reconcile(self.now_s, self.smo.liaison.snapshot)

    def deploy(self, cls, name="x", params=None, settle_s=4, **config):
        body = {"entry": f"{cls.__module__}:{cls.__name__}", "config": config, "config_schema": config_schema(cls)}
        answer = self.http.put(f"/api/xapps/{name}", json=body, params=params).raise_for_status().json()
        self.run(settle_s)
        return answer

    def configure(self, name="x", **changes):
        return self.http.patch(f"/api/xapps/{name}/config", json=changes)

    def view(self, name="x"):
        return self.smo.xapps()[name]

    def states(self):
        return {name: view.state for name, view in self.smo.xapps().items()}

    def acting(self):
        """The reasons of the controls of one more step."""
        self.applied.clear()
        self.run(STEP_S)
        return sorted(reason for _, reason in self.applied)

    def saved_store(self, name="x"):
        return json.loads(self.desired.data.now[name].text)

    def kill(self, name="x"):
        for key in [key for key in self.processes if xapp_of(key) == name]:
            del self.processes[key]
            self.exit_codes[key] = -9

    def start(self, launch):
        module, class_name = split_entry(launch.descriptor.entry)
        self.exit_codes[launch.name] = None
        self.reasons[launch.name] = ""
        self._routing_ids[launch.name] = f"{launch.name} {self.now_s}".encode()
        try:
            xapp = getattr(sys.modules[module], class_name)(**launch.descriptor.config)
        except InputError as error:
            self._ended(launch.name, error)
        else:
            self.processes[launch.name] = XAppRunner(xapp, launch.name, launch.token, self.folder)

    def stop(self, name, *, forget=False):
        if name in self.processes:
            self._say_goodbye(name)
            self.exit_codes[name] = 130
        if forget:
            del self.exit_codes[name]

    def restore_files(self, xapp_name, descriptor):
        self.restored.append((xapp_name, descriptor.config.get("label")))

    def remove_data(self, xapp_name):
        assert xapp_name not in map(xapp_of, self.exit_codes)
        self.data_removed.append(xapp_name)

    def list(self):
        return {
            name: InstanceStatus("running") if code is None else InstanceStatus("ended", self.reasons[name], code)
            for name, code in self.exit_codes.items()
        }

    def logs(self, name, lines):
        return ""

    def _spawn(self, name, job):
        if takes_s := self.driver_takes_s.get(xapp_of(name)):
            self._slow_jobs.append((self.now_s + takes_s, job))
        else:
            job()

    def _finish_slow_jobs(self):
        for due in [(at_s, job) for at_s, job in self._slow_jobs if at_s <= self.now_s]:
            self._slow_jobs.remove(due)
            due[1]()

    def _pass(self, seconds):
        self.now_s += seconds

    def _say_goodbye(self, name):
        runtime = self.processes.pop(name)
        self.stuck.pop(name, None)
        runtime.stop()
        self._send(name, goodbye={"store": runtime.news_of_store()})

    def _ended(self, name, error):
        self.exit_codes[name] = 1
        self.reasons[name] = str(error)

    def _send(self, name, **message):
        self.broker.from_peer(self._routing_ids[name], bus.PeerMessage(**message).SerializeToString(), self.now_s)

    def _from_agent(self, **message):
        self.broker.from_agent("net", e2.AgentMessage(**message).SerializeToString(), self.now_s)

    def _to_peer(self, *sent):
        self._to_peers.append(sent)
        return True

    def _to_agent(self, _, message):
        if message.HasField("control_request"):
            request = message.control_request
            self.applied.append((self._time_us, request.control.reasons[0]))
            self._outcomes.append({"control": request.id, "cause": e2.CAUSE_APPLIED})

    def _ask(self, _address, request, _timeout_s):
        self._deliver()
        self.broker.from_peer(b"smo", request, self.now_s)
        answers = [message for peer, message in self._to_peers if peer == b"smo"]
        self._deliver()
        if not answers:
            raise RunError("the broker does not answer")
        (answer,) = answers
        return status_of(answer)

    def _deliver(self):
        while self._to_peers:
            peer, message = self._to_peers.popleft()
            name = peer.decode().split()[0]
            if name not in self.processes or name in self.stuck or peer != self._routing_ids[name]:
                continue
            try:
                answer = self.processes[name].receive(message)
            except StuckError as stuck:
                self.stuck[name] = stuck.starting
            except RunError as error:
                self._say_goodbye(name)
                self._ended(name, error)
            else:
                if answer:
                    self.broker.from_peer(peer, answer.SerializeToString(), self.now_s)
