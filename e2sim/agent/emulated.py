"""The agent of the emulated network."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from e2proto.arrays import Ids
from e2proto.dapps import DApp, e2_name
from e2proto.leads import Heard
from e2proto.tables import Array
from e2sim.agent.controls import CONTROLS
from e2sim.agent.dapps import DAppHost
from e2sim.agent.face import Declaration, GlobalCellId, Request
from e2sim.agent.measurements import MEASUREMENTS, Measurement
from e2sim.agent.observation import Observation, heard
from e2sim.agent.profiles import PROFILES
from e2sim.agent.transit import Transit
from e2sim.ran.network import Network
from e2sim.ran.outcomes import RequestOutcome
from e2sim.scenario.limits import MAX_SLICES


class EmulatedAgent:
    """It has the face of `Agent`, and `advance` for whoever keeps its time."""

    def __init__(self, network: Network, dapps: Mapping[str, DApp], *, lockstep: bool) -> None:
        self._network = network
        self._hosts = {e2_name(name): DAppHost(dapp, network, lockstep=lockstep) for name, dapp in dapps.items()}
        self._controls = CONTROLS | {name: host.control for name, host in self._hosts.items()}
        replies = {name: host.measurement for name, host in self._hosts.items()}
        self._measurements = MEASUREMENTS | {"cells": MEASUREMENTS["cells"] | replies}
        self._offered = self._measurements
        if network.scenario.profile:
            profile = PROFILES[network.scenario.profile]
            self._offered = profile.measurements()
            self._measurements = {name: own | self._offered.get(name, {}) for name, own in self._measurements.items()}
            self._controls = {name: CONTROLS[name] for name in profile.controls}
        self._transit = Transit(network, self._controls)

    def declare(self) -> Declaration:
        plmn = self._network.scenario.cells.plmn
        cells = [GlobalCellId(plmn, nci) for nci in self._network.cells.id.tolist()]
        return Declaration(cells=cells, measurements=self._offered, controls=self._controls)

    def declare_to_lab(self) -> Declaration:
        """With every measurement: a profile limits xApps, and not whoever tests them."""
        return replace(self.declare(), measurements=self._measurements)

    def read(self) -> "_Reading":
        return _Reading(self._network, self._measurements)

    def read_for_later(self) -> "_Reading":
        """One that stays good when the network changes."""
        reading = _Reading(self._network.frozen(), self._measurements)
        for name in self._hosts:  # A dApp's reply is not the network's.
            reading.known["cells", name] = self.read().column("cells", name)
        return reading

    def apply(self, request: Request) -> None:
        self._transit.send(request)

    def take_outcomes(self) -> list[RequestOutcome]:
        return self._network.outcomes.take()

    def drop_requests(self) -> None:
        self._transit.clear()

    def advance(self) -> None:
        """Takes one step, with the controls that reach their nodes in it."""
        self._network.start_step()
        self._transit.deliver()
        self._network.finish_step()
        for host in self._hosts.values():
            host.note_step()


class _Reading:
    def __init__(self, network: Network, measurements: Mapping[str, Mapping[str, Measurement]]) -> None:
        self.time_us = network.time_us
        self._network = network
        self._measurements = measurements
        self._observation: Observation | None = None  # Many steps have no reader.
        self.known: dict[tuple[str, str], Array] = {}
        """The columns that have been read, by table and name. Several subscriptions may want one."""

    def ids(self, table: str) -> Ids:
        network = self._network
        if table == "slices":
            return (network.cells.id[:, None] * MAX_SLICES + np.arange(len(network.slices))).ravel()
        return network.ues.id if table == "ues" else network.cells.id

    def column(self, table: str, name: str) -> Array:
        values = self.known.get((table, name))
        if values is None:
            if self._observation is None:
                self._observation = Observation(self._network)
            values = self._measurements[table][name].read(self._observation)
            self.known[table, name] = values
        return values

    def heard(self) -> Heard:
        return heard(self._network)
