"""A network, a RIC and xApps in lockstep, for tests, notebooks and studies."""

import inspect
import math
import weakref
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self, SupportsIndex

from e2proto import tables
from e2proto.errors import InputError, RunError, unknown
from e2proto.policies import checked_policy, declared_types, policy_status
from e2proto.v1 import bus_pb2 as bus
from e2proto.v1 import lab_pb2 as lab
from e2sim.scenario.events import check_xapps, parse_event
from e2sim.scenario.limits import MAX_SECONDS
from e2sim.scenario.settings import Scenario
from ric.broker.core import Rules
from ric.sdk import CellReport, Control, PolicyType, SliceReport, UeReport, XApp
from ric.sdk.store import to_json
from riclab.deploy.choices import AnyXApp, XAppLike, line_up
from riclab.deploy.programs import Program
from riclab.testbed.inproc import InProcess
from riclab.testbed.lifecycle import Lifecycle
from riclab.testbed.modes import choose_mode
from riclab.testbed.networks import Emulated, plan_network
from riclab.testbed.observer import Observer
from riclab.testbed.results import Result, Results
from riclab.testbed.threads import OneThread
from riclab.testbed.wiring import Setup, Wiring

if TYPE_CHECKING:
    from riclab.testbed.recorder import Recorder

_SHORT_RUN_US = 1_000_000


class Testbed:
    """The same scenario, seed and xApps give the same digest in every mode.

    `settings` go by dotted name, as `riclab describe` lists them. `out` is a new folder to record into. `hold_ms=0`
    turns conflict mitigation off. Outside this process, an xApp that takes over `hang_s` for a tick fails the run.
    With no `mode`, it takes the first of inproc, processes and docker that can run its xApps.
    """

    __test__ = False

    def __init__(
        self,
        scenario: str | Path,
        xapps: Iterable[XAppLike] = (),
        seed: int = 1,
        settings: Mapping[str, Any] | None = None,
        mode: str | None = None,
        out: str | Path | None = None,
        hang_s: float = Rules.hang_s,
        hold_ms: float = Rules.hold_ms,
    ) -> None:
        if not isinstance(seed, SupportsIndex):
            raise InputError(f"the seed is {seed!r}, but should be a whole number")
        self.seed = int(seed)
        self._network = plan_network(scenario, settings, self.seed)
        chosen = [xapps] if isinstance(xapps, str | Path | XApp | type | Program) else xapps
        self._first_xapps = line_up(self._network.xapps, chosen)
        self.xapps: dict[str, AnyXApp] = {name: choice.xapp for name, choice in self._first_xapps.items()}
        self.mode = choose_mode(mode, self.xapps)
        if isinstance(self._network, Emulated):
            check_xapps(self._network.scenario.events, self.xapps)
        self.out = None if out is None else Path(out)
        self._setup = Setup(self._network, self.xapps, Rules(hold_ms, hang_s))
        self._one_thread = OneThread()
        self._wiring: Wiring | None = None
        self._lifecycle: Lifecycle | None = None
        self._stack = ExitStack()
        self._stopped = False
        self._unwanted: list[int] = []  # What the network keeps for results and reports that nobody has any more.
        self.recorder: Recorder | None = None
        self._policies: dict[tuple[str, str], bus.Policy] = {}
        self._recorded_policies = self._network.recorded_policies()

    @property
    def scenario(self) -> Scenario:
        """The settings of an emulated network."""
        return self._network.scenario

    def start(self) -> Self:
        """Starts everything, at time 0. Any other call does so too."""
        self._started()
        return self

    def stop(self) -> None:
        self._stopped = True
        self._wiring = None
        self._stack.close()

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        if error_type and self.recorder:
            self.recorder.remove_if_empty()
        self.stop()

    def run(self, seconds: float | None = None) -> Result:
        """Goes on from where it stopped, for `seconds` or for the scenario's duration."""
        return self._run_to_result(None if seconds is None else microseconds(seconds))

    def step(self, ms: float | None = None) -> Result:
        """Runs for one step, or for `ms` rounded up to whole steps."""
        return self.run((self._network.step_ms if ms is None else ms) / 1000)

    def run_until(self, condition: Callable[[], object] | Callable[[Self], object], seconds: float = 60) -> Result:
        """Steps until the condition holds. It may take this Testbed. Raises TimeoutError after `seconds`."""
        parameters = inspect.signature(condition).parameters.values()
        takes_bed = any(parameter.default is parameter.empty for parameter in parameters)
        arguments = [self] if takes_bed else []
        steps_left = math.ceil(microseconds(seconds) / round(self._network.step_ms * 1000))
        while not (holds := condition(*arguments)) and steps_left:
            self._advance(lab.RunRequest(duration_us=1, to_be_continued=True))
            steps_left -= 1
        result = self._run_to_result(0)
        if not holds:
            raise TimeoutError(f"the condition did not hold within {seconds:g} simulated seconds")
        return result

    def send(self, control: Control) -> None:
        """Acts from outside any xApp. The control passes the broker, and takes its round trip like any other."""
        self._started().operate(controls=[control.encode()])

    def event(self, event: str, **keys: Any) -> None:
        """Makes something happen now, as in a scenario's `events`: `bed.event("cell_fails", cell=108)`."""
        text = to_json({"event": event, **keys})
        parsed = parse_event(text)
        check_xapps([parsed], self.xapps)
        self._running()
        self._observer.expect_change()
        wiring = self._started()
        with self._one_thread:
            if self.recorder:
                self.recorder.catch_up()
            response = wiring.lab.happen(lab.HappenRequest(json=text))
            if self.recorder:
                self.recorder.note_event(parsed.model_dump(mode="json"))
            if response.HasField("fault"):
                wiring.recover(response.fault)

    def deploy(self, xapp: XAppLike, name: str | None = None) -> None:
        """Starts an xApp, by default under its own name. If that runs, this is an upgrade: the old version stops, and
        the new one gets its store and its data folder."""
        with self._one_thread:
            self._running().deploy(xapp, name)

    def remove(self, name: str) -> None:
        """Stops an xApp, and deletes its store and its data folder."""
        with self._one_thread:
            self._running().remove(name)

    def configure(self, name: str, /, **fields: Any) -> None:
        """Changes fields of a running xApp. It keeps its state, unless it has an `__init__` of its own."""
        with self._one_thread:
            self._running().configure(name, fields)

    def put_policy(self, policy_type: str | PolicyType, policy_id: str, body: Mapping[str, Any]) -> None:
        """Sets an A1 policy of a type that one of the xApps declares. They get it in the next step."""
        type_id = _type_id(policy_type)
        schemas = declared_types(self._started().operate())
        if type_id not in schemas:
            raise InputError(f"none of the xApps takes this policy: {unknown('policy type', type_id, schemas)}")
        self._policies[type_id, policy_id] = checked_policy(type_id, schemas[type_id], policy_id, body)
        self._send_policies()

    def delete_policy(self, policy_type: str | PolicyType, policy_id: str) -> None:
        del self._policies[self._policy_key(policy_type, policy_id)]
        self._send_policies()

    def policy_status(self, policy_type: str | PolicyType, policy_id: str) -> dict[str, str]:
        """As A1 gives it, such as {"enforceStatus": "ENFORCED"}."""
        return policy_status(self._started().operate(), *self._policy_key(policy_type, policy_id))

    def _policy_key(self, policy_type: str | PolicyType, policy_id: str) -> tuple[str, str]:
        type_id = _type_id(policy_type)
        if (type_id, policy_id) not in self._policies:
            known = [known_id for known_type, known_id in self._policies if known_type == type_id]
            raise InputError(unknown("policy", policy_id, known))
        return type_id, policy_id

    def _send_policies(self) -> None:
        in_force = self._recorded_policies.in_force | self._policies if self._recorded_policies else self._policies
        policies = [in_force[key] for key in sorted(in_force)]
        self._started().operate(directives=bus.Directives(policies=policies))

    @property
    def ues(self) -> UeReport:
        """Every measurement of the latest step, and of any event since."""
        return self._observing().ues()

    @property
    def cells(self) -> CellReport:
        return self.ues.cells

    @property
    def slices(self) -> SliceReport:
        return self._observing().slices()

    @property
    def now_ms(self) -> float:
        return self._observing().now_ms()

    def positions(self, table: Literal["cells", "ues"] = "cells") -> dict[int, tuple[float, float]]:
        """Where each truly is, in metres, by id. No xApp can know that of a UE."""
        columns = tables.decode(getattr(self._started().lab.get_truth(lab.GetTruthRequest()), table))
        places = zip(columns["x_m"].tolist(), columns["y_m"].tolist(), strict=True)
        return dict(zip(columns["id"].tolist(), places, strict=True))

    @property
    def wiring(self) -> Wiring:
        """The parts behind this Testbed, for riclab's own modules."""
        return self._started()

    def _started(self) -> Wiring:
        if self._stopped:
            raise RunError("this Testbed has stopped: make a new one")
        if self._wiring is None:
            weakref.finalize(self, self._stack.close)
            try:
                with self._one_thread:
                    self._wiring = _wire(self.mode, self._setup, self._stack)
                self._results = Results(self._wiring.lab, self._one_thread, self._unwanted)
                self._observer = Observer(self._wiring.lab, self._one_thread, self._unwanted)
                self._stack.callback(_close_readers, self._results, self._observer)
                self._lifecycle = Lifecycle(self.xapps, self._wiring, self.mode)
                for choice in self._first_xapps.values():
                    self._lifecycle.permit(choice)
                if self.out:
                    from riclab.testbed.recorder import Recorder  # Only a recording needs polars.

                    self.recorder = Recorder(self.out, self._setup, self._wiring)
                    self._stack.callback(self.recorder.close)
            except BaseException:
                self.stop()
                raise
        return self._wiring

    def _running(self) -> Lifecycle:
        self._started()
        assert self._lifecycle is not None
        self._lifecycle.follow_fields()
        return self._lifecycle

    def _observing(self) -> Observer:
        """A Testbed that has stopped still has the report that was last asked for."""
        if self._lifecycle is None:
            self._started()
        return self._observer

    def _run_to_result(self, duration_us: int | None) -> Result:
        wiring = self._started()
        # An emulator in another process answers nothing during a run, so Ctrl-C in a long one must leave nothing there.
        defers = self.mode == "inproc" or (duration_us is not None and duration_us <= _SHORT_RUN_US)
        if not defers:
            self._results.fetch_deferred()
            self._observer.expect_change()
            self._observer.fetch_kept()
        response = self._advance(lab.RunRequest(duration_us=duration_us, defers_results=defers))
        result = self._results.make(response, wiring.row_counts)
        if self.recorder:
            self.recorder.note_result(result, response)
        return result

    def _advance(self, request: lab.RunRequest) -> lab.RunResponse:
        lifecycle = self._running()
        self._observer.expect_change()
        while self._unwanted:
            request.unwanted.append(self._unwanted.pop())
        if self._recorded_policies:
            response = self._recorded_policies.run(request, self._run_network, self._send_policies)
        else:
            response = self._run_network(request)
        self._observer.time_us = response.time_us
        lifecycle.note_fields()
        return response

    def _run_network(self, request: lab.RunRequest) -> lab.RunResponse:
        runner = self.recorder or self._started()
        with self._one_thread:
            while (response := runner.run(request)).left_us:  # A fault has stopped it.
                request.duration_us = response.left_us
        return response


def _close_readers(*readers: Results | Observer) -> None:
    for reader in readers:
        with suppress(RunError):  # The network is lost, which they say to whoever reads on.
            reader.close()


def _type_id(policy_type: str | PolicyType) -> str:
    return policy_type if isinstance(policy_type, str) else policy_type.id


def microseconds(seconds: float) -> int:
    if not 0 <= seconds <= MAX_SECONDS:
        raise InputError(f"the length of the run is {seconds:g} seconds, but should be from 0 to {MAX_SECONDS:,.0f}")
    return round(seconds * 1e6)


def _wire(mode: str, setup: Setup, stack: ExitStack) -> Wiring:
    if mode == "inproc":
        return InProcess(setup, stack)
    from riclab.testbed.remote import Remote, local_ric  # Only these modes need gRPC, ZeroMQ or Docker.

    if mode == "processes":
        return Remote(setup, stack, local_ric, with_files=False)
    from riclab.testbed.containers import container_ric

    return Remote(setup, stack, container_ric, with_files=True)
