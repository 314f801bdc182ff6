"""The nodes' shell: it keeps an association for each, and steps the network in real time."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass
from typing import NamedTuple

from threadpoolctl import threadpool_limits

from e2proto.addresses import Endpoint
from e2proto.encryption import Certificate
from e2proto.v1 import e2_pb2 as e2
from e2sim.lab.clockwork import Clockwork
from e2sim.server import serving_lab
from e2sim.server.real_time import run_in_real_time
from riclab.e2ap.nodes.functions import RanFunctions
from riclab.e2ap.nodes.layout import NodeLayout
from riclab.e2ap.nodes.node import E2Node
from riclab.e2ap.nodes.peers import RicDialect
from riclab.e2ap.nodes.source import SharedNetwork
from riclab.e2ap.sctp import Association, Sockets, resolve

log = logging.getLogger(__name__)

_REDIAL_S = 1
_AFTER_REFUSAL_S = 5  # The O-RAN SC RIC refuses a node for 10 s after it has lost it.
_SETUP_S = 10


class LabOptions(NamedTuple):
    at: Endpoint
    token: str
    certificate: Certificate | None


def serve(
    emulator: Clockwork, *, ric: Endpoint, peer: RicDialect, lab: LabOptions | None, ready: Callable[..., None]
) -> None:
    """Runs until the process is interrupted. Calls `ready` with the Lab's port, if it has one."""
    lock = threading.Lock()  # Whoever uses the emulator holds it.
    with threadpool_limits(1), closing(_Nodes(emulator, lock, resolve(ric), peer)) as nodes, ExitStack() as stack:
        ports = {"lab": stack.enter_context(serving_lab(emulator, lock, *lab))} if lab else {}
        ready(**ports)
        run_in_real_time(emulator, lock, nodes)


@dataclass
class _Link:
    own: NodeLayout
    node: E2Node
    give_up_at_s: float
    """Unless it is set up by then."""


class _Nodes:
    def __init__(self, emulator: Clockwork, lock: threading.Lock, ric: Endpoint, peer: RicDialect) -> None:
        self._emulator = emulator
        self._lock = lock
        self._ric = ric
        self._source = SharedNetwork(emulator.adapter, emulator.step_us)
        self._functions = RanFunctions(self._source, peer, time.time_ns() // 1000)
        self._sockets = Sockets(self)
        self._links: dict[Association, _Link] = {}
        self._dial_at_s = dict.fromkeys(self._functions.layout.nodes, 0.0)  # Of the nodes that have no association.
        self._connected_cells = {cell.nci for cell in self._source.network.cells}  # An event may cut a node off.
        self._last_complaint = ""

    def listen(self, wait_s: float) -> None:
        now_s = time.monotonic()
        for own, due_s in list(self._dial_at_s.items()):
            if due_s <= now_s and own.cells[0] in self._connected_cells:
                self._dial(own, now_s)
        for association, link in self._links.items():
            if not link.node.is_set_up and now_s > link.give_up_at_s:
                association.close("the RIC did not answer the setup")
        self._sockets.poll(wait_s)

    def announce(self, step: e2.AgentMessage) -> None:
        with self._lock:
            self._source.take(step.step)
            if self._emulator.unsent_faults:
                log.warning("an event that fails the RIC or an xApp needs riclab's own RIC, and is left out")
                self._emulator.unsent_faults.clear()
        if step.step.HasField("cells"):
            self._connected_cells = {cell.nci for cell in step.step.cells.cells}
            for association, link in self._links.items():
                if link.own.cells[0] not in self._connected_cells:
                    association.close("an event cut the node off")

    def received(self, association: Association, pdu: bytes) -> None:
        link = self._links[association]
        was_set_up = link.node.is_set_up
        with self._lock:
            link.node.receive(pdu)
        if link.node.refusal:
            association.close(link.node.refusal)
        elif link.node.is_set_up and not was_set_up:
            self._last_complaint = ""
            log.info("node %d is set up with the RIC", link.own.gnb_id)

    def closed(self, association: Association, reason: str) -> None:
        link = self._links.pop(association)
        with self._lock:
            link.node.stop()
        self._dial_at_s[link.own] = time.monotonic() + (_AFTER_REFUSAL_S if link.node.refusal else _REDIAL_S)
        if link.node.is_set_up:
            log.warning("node %d lost the RIC, and dials again: %s", link.own.gnb_id, reason)
        else:
            self._cannot_reach(reason)

    def close(self) -> None:
        self._sockets.close()

    def _dial(self, own: NodeLayout, now_s: float) -> None:
        try:
            association = self._sockets.dial(self._ric)
        except OSError as error:  # Such as too many open files.
            self._dial_at_s[own] = now_s + _AFTER_REFUSAL_S
            self._cannot_reach(str(error))
            return
        del self._dial_at_s[own]
        node = E2Node(self._functions, own, association.send)
        self._links[association] = _Link(own, node, now_s + _SETUP_S)
        node.start()

    def _cannot_reach(self, reason: str) -> None:
        if reason != self._last_complaint:
            self._last_complaint = reason
            log.warning("cannot set up with the RIC at %s, and will go on trying: %s", self._ric, reason)
