"""The emulator, the broker and each xApp in a process or a container of its own."""

import json
import os
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from e2proto.addresses import Endpoint
from e2proto.broker_client import BrokerClient
from e2proto.credentials import peer_token
from e2proto.encryption import Peer
from e2proto.errors import InputError, RunError
from e2proto.operator import operator_request
from e2proto.rpc import UnreachableError, connect_lab
from e2proto.v1 import bus_pb2 as bus
from e2proto.v1 import e2_pb2 as e2
from e2proto.v1 import lab_pb2 as lab
from ric.broker.accounts import RowCounts
from ric.broker.core import Rules
from ric.process import failure_line
from ric.sdk import XApp
from ric.sdk.plan import Plan
from ric.sdk.xapp import configuration
from ric.smo.descriptor import Descriptor
from ric.smo.runtimes.driver import Driver, InstanceStatus, Launch
from ric.smo.runtimes.processes import Processes
from riclab.deploy.choices import AnyXApp
from riclab.deploy.packaging import descriptor_of
from riclab.deploy.programs import Program
from riclab.deploy.secrets import read_secret
from riclab.deploy.services import Services
from riclab.testbed.drivers import WithCommands
from riclab.testbed.networks import NETWORK
from riclab.testbed.wiring import Setup

QUIET = {"RICLAB_LOG_LEVEL": "WARNING"}
_START_S = 120
_ENDING_S = 2  # A process that is killed closes its sockets a moment before it has ended.
_DYING_S = 30
# A command or an image is held to these, since it may speak only part of the bus's protocol, or none.
_HELLO_S = 30
_PARTING_S = 1
_POLL_S = 0.02
_LOG_LINES = 10_000


@dataclass(frozen=True)
class Ric:
    """A broker's addresses as this host reaches them, and a driver whose xApps reach it too."""

    e2: Endpoint
    bus: Endpoint
    driver: Driver
    check_broker: Callable[[], None]  # Raises the cause if the broker has ended.


def broker_options(rules: Rules) -> list[str]:
    return [f"--hang-s={rules.hang_s}", f"--hold-ms={rules.hold_ms}"]


def local_ric(services: Services, rules: Rules, _: ExitStack) -> Ric:
    services.start("broker", "--e2-port", 0, "--bus-port", 0, *broker_options(rules))
    broker = services.address("broker")
    xapps = local_processes(services, broker["bus"])
    return Ric(e2=broker["e2"], bus=broker["bus"], driver=xapps, check_broker=lambda: services.check("broker"))


def local_processes(services: Services, broker: Endpoint) -> Processes:
    # Whatever this process can import, an xApp's can.
    environment = services.environment | QUIET | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
    # As in one process, a relative path starts where the test runs.
    return Processes(services.folder / "xapps", broker, environment, working_dir=Path.cwd())


class Remote:
    def __init__(
        self,
        setup: Setup,
        stack: ExitStack,
        start_ric: Callable[[Services, Rules, ExitStack], Ric],
        *,
        with_files: bool,
    ) -> None:
        if "RICLAB_XAPP_NAME" in os.environ:
            raise InputError('an xApp\'s file starts a Testbed when it is imported: use `if __name__ == "__main__":`')
        self._xapps = setup.xapps
        self._with_files = with_files
        self._hello_s = max(_HELLO_S, setup.rules.hang_s)
        self._descriptors = {name: self._describe(name, xapp) for name, xapp in setup.xapps.items()}
        self._names_with_data: set[str] = set()
        self._quoted_output = ""
        services = Services(stack)
        self._services = services
        self._failed = True
        self._ric = start_ric(services, setup.rules, stack)
        # A command may be another Python, which must not get this one's path.
        commands = Processes(services.folder / "xapps", self._ric.bus, services.environment | QUIET)
        self._driver = WithCommands(self._ric.driver, commands)
        self._bus_key = read_secret(services.secrets, "bus")
        self._broker = stack.enter_context(closing(BrokerClient(self._ric.bus)))
        self._counts_request = operator_request(self._bus_key, only_counts=True)
        self._is_synced = False  # True from a run until anything is changed in the RIC.
        emulator = ["--name", NETWORK, "--ric", self._ric.e2, "--lab-port", 0, "--lockstep"]
        services.start("emulator", *setup.network.serve_arguments(services.folder), *emulator)
        stack.callback(self._stop_xapps)
        for name in self._descriptors:
            self._launch(name)
        lab_address = services.address("emulator", self._ric.check_broker)["lab"]
        lab_token = read_secret(services.secrets, "lab")
        self.lab = stack.enter_context(connect_lab(Peer(lab_address), lab_token, diagnose=self._diagnose))
        self._wait_for_sessions()
        self._failed = False

    def run(self, request: lab.RunRequest) -> lab.RunResponse:
        self._failed = True
        request.is_synced = self._is_synced
        response = self.lab.run(request)
        self._is_synced = True
        self._failed = False
        if response.HasField("fault"):
            self.recover(response.fault)
        return response

    def recover(self, fault: e2.Fault) -> None:
        if fault.kind == e2.FAULT_KIND_XAPP_CRASHES and fault.xapp in self._descriptors:
            self._wait_for_death(fault.xapp)
            self._retire(fault.xapp)
            self._launch(fault.xapp)
        self._wait_for_sessions()

    def operate(self, **request: Any) -> bus.Status:
        self._is_synced = False
        message = operator_request(self._bus_key, network=NETWORK, **request)
        return self._broker.ask(message, _START_S, self._ric.check_broker)

    def row_counts(self) -> list[RowCounts]:
        status = self._broker.ask(self._counts_request, _START_S, self._ric.check_broker)
        return [RowCounts(xapp.name, xapp.sent, xapp.pending, xapp.outcomes) for xapp in status.xapps]

    def check_xapp(self, name: str, xapp: AnyXApp) -> None:
        self._describe(name, xapp)

    def start_xapp(self, name: str, xapp: AnyXApp) -> None:
        self._descriptors[name] = self._describe(name, xapp)
        self._launch(name)
        self._wait_for_sessions()

    def stop_xapp(self, name: str) -> None:
        self.operate(may_leave=name)
        is_program = _is_program(self._descriptors.pop(name))
        failure = self._retire(name)
        stopped_at_s = time.monotonic()
        while name in self._sessions():  # Until its Goodbye has come, or else its lease has run out.
            if is_program and time.monotonic() - stopped_at_s > _PARTING_S:
                self.operate(has_ended=name)
            time.sleep(_POLL_S)
        if failure:
            raise RunError(failure)

    def configure_xapp(self, name: str, wanted: XApp) -> None:
        descriptor = self._describe(name, wanted)
        if descriptor.files != self._descriptors[name].files:
            raise InputError(f"the files of xApp '{name}' are in its container, and have changed: deploy it again")
        config = json.dumps(descriptor.config)
        self.operate(may_leave=name, configure=bus.Grant(name=name, config=config))
        self._wait_for_sessions(lambda session: session.hello.name != name or session.hello.grant.config == config)
        if error := self._sessions()[name].hello.config_error:
            raise InputError(error)
        self._descriptors[name] = descriptor
        vars(self._xapps[name]).update({key: getattr(wanted, key) for key in wanted.settings_model.model_fields})

    def remove_data(self, name: str) -> None:
        self._driver.remove_data(name)
        self._names_with_data.discard(name)

    def _describe(self, name: str, xapp: AnyXApp) -> Descriptor:
        if isinstance(xapp, Program):
            return xapp.descriptor
        Plan(xapp, name)  # Its mistakes read best from here.
        descriptor = descriptor_of(xapp, with_files=self._with_files)
        if "priority" not in configuration(xapp):
            return descriptor
        # A descriptor keeps the priority apart, for the SMO to grant. Here the xApp must state it in its Hello.
        return descriptor.model_copy(update={"config": descriptor.config | {"priority": xapp.priority}})

    def _launch(self, name: str) -> None:
        self._names_with_data.add(name)
        self._driver.start(Launch(name, self._descriptors[name], peer_token(self._bus_key, name)))

    def _diagnose(self, error: InputError | RunError) -> None:
        """If a service has ended, raises an error that says which and how, rather than what the others made of it."""
        if isinstance(error, UnreachableError):
            self._services.check("emulator", _ENDING_S)
        elif isinstance(error, RunError):
            self.operate()

    def _sessions(self) -> dict[str, bus.SessionStatus]:
        return {xapp.name: xapp.sessions[0] for xapp in self.operate().xapps if xapp.sessions}

    def _wait_for_sessions(self, is_ready: Callable[[bus.SessionStatus], bool] = lambda _: True) -> None:
        """The next step must find every xApp subscribed."""
        began_at_s = time.monotonic()
        while True:
            ready = {name for name, session in self._sessions().items() if is_ready(session)}
            missing = self._descriptors.keys() - ready
            if not missing:
                return
            for name, status in sorted(self._driver.list().items()):
                if status.phase == "ended":
                    self._failed = True
                    raise RunError(f"xApp '{name}' did not start: {status.reason or self._ending(name, status)}")
            for name in sorted(missing):
                most_s = self._hello_s if _is_program(self._descriptors[name]) else _START_S
                if time.monotonic() - began_at_s > most_s:
                    self._failed = True
                    silence = f"xApp '{name}' has said no Hello to the broker within {most_s:g} s"
                    raise RunError(f"{silence}\n{self._last_output(name)}".strip())
            time.sleep(_POLL_S)

    def _wait_for_death(self, name: str) -> None:
        """To stop it before that would run its handlers for stop, which a crash does not."""
        most_s = _PARTING_S if _is_program(self._descriptors[name]) else _DYING_S
        deadline_s = time.monotonic() + most_s
        while self._driver.list()[name].phase != "ended" and time.monotonic() < deadline_s:
            time.sleep(_POLL_S)

    def _ending(self, name: str, status: InstanceStatus) -> str:
        return f"it ended with exit code {status.exit_code}\n{self._last_output(name)}".strip()

    def _last_output(self, name: str) -> str:
        """For an error, which then says it in place of `_retire`."""
        self._quoted_output = self._driver.logs(name, 100)
        return self._quoted_output.strip()

    def _retire(self, name: str) -> str:
        """Stops it, and shows what it printed, as a run in one process would have. Returns its failure, if any."""
        driver = self._driver
        driver.stop(name)
        failure = driver.list()[name].reason
        output = driver.logs(name, _LOG_LINES)
        driver.stop(name, forget=True)
        if failure:
            output = output.replace(failure_line(failure), "")  # The error that ends the run says it.
        sys.stderr.write(output.removesuffix(self._quoted_output))
        return failure

    def _stop_xapps(self) -> None:
        failures = [failure for name in self._driver.list() if (failure := self._retire(name))]
        for name in sorted(self._names_with_data):
            self.remove_data(name)
        if failures and not self._failed:  # In a handler for stop.
            raise RunError(failures[0])


def _is_program(descriptor: Descriptor) -> bool:
    """Whether it may run without the SDK."""
    return descriptor.entry is None
