"""Runs a dApp in every cell's node."""

import logging
import multiprocessing
import os
import threading
from collections import deque
from concurrent import futures

import numpy as np

from e2proto.arrays import Values
from e2proto.dapps import DApp, pack_replies
from e2sim.agent.controls import CELL, ControlHandler, in_working_cells
from e2sim.agent.face import Parameter, Window
from e2sim.agent.measurements import MEASUREMENTS, Measurement
from e2sim.agent.observation import Observation
from e2sim.agent.rows import Rows
from e2sim.ran.network import Network

log = logging.getLogger(__name__)

KEPT_SAMPLES = 500


class DAppHost:
    """In lockstep a dApp answers within the step. In real time it works in another process, and holds up no step."""

    def __init__(self, dapp: DApp, network: Network, *, lockstep: bool) -> None:
        self._dapp = dapp
        self._network = network
        self._lockstep = lockstep
        self._period_steps = network.scenario.steps(network.scenario.traffic.period_ms)
        self._samples: deque[Values] = deque(maxlen=KEPT_SAMPLES)  # Each is (measurements, cells).
        self._replies: list[Values] = [np.empty(0)] * len(network.cells)
        self._working: dict[int, futures.Future[Values]] = {}  # By cell.
        self._worker: futures.ProcessPoolExecutor | None = None
        self.control = ControlHandler(
            "Asks a cell's dApp for a reply.", [CELL, Parameter("request", vector=True)], apply=self._ask
        )
        self.measurement = Measurement(
            "",
            Window.INSTANT,
            "The length of the dApp's latest reply, and then that reply.",
            read=lambda _: pack_replies(self._replies),
            dtype=np.float64,
            on_request=True,
        )
        self.note_step()

    def note_step(self) -> None:
        if self._network.latest.number % self._period_steps == 0:
            observation = Observation(self._network)
            columns = [MEASUREMENTS["cells"][name].read(observation) for name in self._dapp.measurements]
            self._samples.append(np.array(columns))
        finished = [cell for cell, work in self._working.items() if work.done()]
        for cell in finished:
            try:
                self._replies[cell] = self._working.pop(cell).result()
            except Exception as error:  # A node outlives its dApp. The xApp sees a reply that never comes.
                log.warning("the dApp of cell %d failed: %r", self._network.cells.id[cell], error)

    def _ask(self, network: Network, rows: Rows) -> None:
        rows = in_working_cells(network, rows, rows["cell"])
        history = np.array(self._samples)  # (samples, measurements, cells)
        for cell, request in zip(rows["cell"].tolist(), rows["request"], strict=True):
            samples = dict(zip(self._dapp.measurements, history[:, :, cell].T, strict=True))
            if self._lockstep:
                self._replies[cell] = self._dapp(request, samples)
            else:
                self._replies[cell] = np.empty(0)
                if cell in self._working:
                    self._working[cell].cancel()
                self._working[cell] = self._submit(request, samples)
        rows.applied()

    def _submit(self, request: Values, samples: dict[str, Values]) -> futures.Future[Values]:
        if self._worker:
            try:
                return self._worker.submit(self._dapp, request, samples)
            except futures.BrokenExecutor:
                log.warning("the dApps' process died, and starts again")
        self._worker = futures.ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _end_with_parent)
        return self._worker.submit(self._dapp, request, samples)


def _end_with_parent() -> None:
    def wait() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(0)

    threading.Thread(target=wait, daemon=True).start()
