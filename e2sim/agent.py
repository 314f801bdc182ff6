"""The network's E2 agent: messages from the RIC in, steps out. It does no I/O and reads no clock."""

import secrets
from collections import defaultdict
from collections.abc import Mapping

from e2proto import PROTOCOL_VERSION, subscriptions
from e2proto.dapps import DApp, e2_name
from e2proto.names import checked_name
from e2proto.v1 import e2_pb2 as e2
from e2sim import controls, measurements
from e2sim.hosting import Host
from e2sim.network import Network
from e2sim.reporting import Reporter
from e2sim.view import View


class Agent:
    def __init__(self, network: Network, name: str, seed: int, dapps: Mapping[str, DApp], *, lockstep: bool) -> None:
        self.network = network
        self._hosts = {e2_name(key): Host(dapp, network, lockstep=lockstep) for key, dapp in dapps.items()}
        self._controls = controls.CONTROLS | {key: host.control for key, host in self._hosts.items()}
        of_cells = measurements.MEASUREMENTS["cells"] | {key: host.measurement for key, host in self._hosts.items()}
        self._measurements = measurements.MEASUREMENTS | {"cells": of_cells}
        self.declaration = e2.Network(
            name=checked_name(name),
            epoch=secrets.randbits(63),
            seed=seed,
            lockstep=lockstep,
            cells=[e2.Cell(plmn=network.scenario.cells.plmn, nci=nci) for nci in network.cell_ids.tolist()],
            measurements=measurements.declarations(self._measurements),
            controls=controls.declarations(self._controls),
        )
        self.has_announced = False
        self._reporters: dict[int, Reporter] = {}
        self._under_way: defaultdict[int, list[tuple[controls.Control, controls.Rows]]] = defaultdict(list)

    def setup(self, token: str) -> e2.AgentMessage:
        """The first message of a connection. What the last connection asked for is forgotten."""
        self._reporters.clear()
        self._under_way.clear()
        self.network.connections.forget_tickets()
        self.network.cells.forget_tickets()
        self.network.outcomes.take()
        self.network.last_arrival_at_node[:] = 0
        self.network.last_arrival_at_ue[:] = 0
        self.declaration.time_us = self.network.time_us
        return e2.AgentMessage(setup=e2.Setup(protocol_version=PROTOCOL_VERSION, token=token, network=self.declaration))

    def receive(self, message: e2.RicMessage) -> e2.AgentMessage | None:
        """Takes a subscription or a control, and returns the answer if it has one at once."""
        match message.WhichOneof("kind"):
            case "subscription_request":
                request = message.subscription_request
                error = subscriptions.refusal(request.subscription, self.declaration)
                if error is None:
                    self._reporters[request.id] = Reporter(
                        subscriptions.spelt_out(request.subscription, self.declaration), self._measurements
                    )
                return e2.AgentMessage(subscription_response=e2.SubscriptionResponse(id=request.id, error=error))
            case "subscription_delete":
                self._reporters.pop(message.subscription_delete.id, None)
            case "control_request":
                for step, control, rows in controls.schedule(self._controls, self.network, message.control_request):
                    self._under_way[step].append((control, rows))
        return None

    def advance(self) -> None:
        """Applies the controls that reach their nodes by the next step, and takes that step."""
        for control, rows in self._under_way.pop(self.network.step + 1, ()):
            control.apply(self.network, rows)
        self.network.advance()

    def announce(self) -> e2.AgentMessage:
        """The latest step, for the RIC. Call it once for each."""
        network, message, self.has_announced = self.network, e2.AgentMessage(), True
        step, view = message.step, View(network)
        step.time_us = now_us = network.time_us
        if outcomes := network.outcomes.take():
            step.outcomes.extend(outcomes)
        for host in self._hosts.values():
            host.note_step(view)
        for subscription, reporter in self._reporters.items():
            if subscriptions.is_due(reporter.period_us, now_us - network.step_us, now_us):
                report = reporter.report(view).SerializeToString()
                step.indications.add(subscription=subscription, report=report)
            else:
                reporter.accumulate(view)
        return message
