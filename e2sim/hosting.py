"""Runs a dApp in every node."""

import logging
import multiprocessing
import os
import threading
from collections import deque
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor

import numpy as np

from e2proto.dapps import DApp, pack_replies
from e2proto.tables import Array
from e2proto.v1 import e2_pb2 as e2
from e2sim.controls import CELL, Control, Rows, _working
from e2sim.measurements import MEASUREMENTS, Measurement
from e2sim.network import Network
from e2sim.view import View

log = logging.getLogger(__name__)

KEPT_SAMPLES = 500


class Host:
    """In lockstep a dApp answers within the step. In real time it works in another process, and holds up no step."""

    def __init__(self, dapp: DApp, network: Network, *, lockstep: bool) -> None:
        self._dapp, self._lockstep = dapp, lockstep
        self._period_steps = network.scenario.steps(network.scenario.traffic.period_ms)
        self._samples: deque[list[Array]] = deque(maxlen=KEPT_SAMPLES)
        self._replies: list[Array] = [np.empty(0)] * network.cell_count
        self._working: dict[int, Future[Array]] = {}
        self._worker: ProcessPoolExecutor | None = None
        self.control = Control(
            "Asks a cell's dApp for a reply.", [CELL, e2.Parameter(name="request", vector=True)], self._ask
        )
        self.measurement = Measurement(
            "", e2.WINDOW_INSTANT, "The length of the dApp's latest reply, and then that reply.",
            lambda _: pack_replies(self._replies), np.float64, on_request=True,
        )  # fmt: skip

    def note_step(self, view: View) -> None:
        if view.network.step % self._period_steps == 0:
            self._samples.append([np.array(MEASUREMENTS["cells"][name].read(view)) for name in self._dapp.measurements])
        for cell in [cell for cell, work in self._working.items() if work.done()]:
            try:
                self._replies[cell] = self._working.pop(cell).result()
            except Exception as error:  # A node outlives its dApp. The xApp sees a reply that never comes.
                log.warning("the dApp of cell %d failed: %r", view.network.cell_ids[cell], error)

    def _ask(self, network: Network, rows: Rows) -> None:
        rows = _working(network, rows, rows["cell"])
        history: Array = np.array(self._samples).reshape(-1, len(self._dapp.measurements), network.cell_count)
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

    def _submit(self, request: Array, samples: dict[str, Array]) -> Future[Array]:
        if self._worker:
            try:
                return self._worker.submit(self._dapp, request, samples)
            except BrokenExecutor:
                log.warning("the dApps' process died, and starts again")
        self._worker = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _end_with_parent)
        return self._worker.submit(self._dapp, request, samples)


def _end_with_parent() -> None:
    def wait() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(0)

    threading.Thread(target=wait, daemon=True).start()
