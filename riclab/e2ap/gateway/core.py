"""The gateway's procedures: E2AP from the nodes on one side, riclab's E2 on the other. It does no I/O."""

import itertools
import logging
import secrets
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

from e2proto import PROTOCOL_VERSION, subscriptions
from e2proto.names import checked_name
from e2proto.v1 import e2_pb2 as e2
from e2sim.agent.protobuf import encode_declaration, encode_report
from riclab.e2ap.codec import pdus
from riclab.e2ap.codec.errors import CodecError
from riclab.e2ap.codec.pdus import Indication, Pdu, RequestId
from riclab.e2ap.gateway import setups
from riclab.e2ap.gateway.controls import ControlRelay
from riclab.e2ap.gateway.feeds import Feed
from riclab.e2ap.gateway.nodes import Nodes
from riclab.e2ap.gateway.offers import Vendor
from riclab.e2ap.gateway.planning import wishes
from riclab.e2ap.gateway.unit import Unit, UnitLink

log = logging.getLogger(__name__)

STEP_US = 20_000  # xApps' timers run on the steps.
_SETTLE_US = 300_000  # A gNB's units connect one after another, and each new declaration restarts the xApps' objects.
_REPLAN_US = 250_000
_MOST_LOST = 64


class Gateway:
    """Times are in microseconds, from any start."""

    def __init__(self, name: str, *, slices: Sequence[int] = (1,), cells: Mapping[int, Sequence[int]] = {}) -> None:
        """`slices` are those whose UEs OAI is asked for. `cells` are those of nodes that name none, by gNB id."""
        self._name = checked_name(name)
        self._epoch = secrets.randbits(63)
        self._slices = slices
        self._nodes = Nodes(cells)
        self._requests = _request_ids()
        self._controls = ControlRelay(self._nodes, self._requests, slices[0])
        self._units: dict[UnitLink, Unit] = {}
        self._strangers: set[UnitLink] = set()  # They have spoken without a setup.
        self._displaced: dict[UnitLink, Unit] = {}  # By a newer one with the same id, which may yet prove false.
        self._lost: deque[Unit] = deque(maxlen=_MOST_LOST)

        self._declaration = self._nodes.declare()
        self._network = e2.Network()  # As the broker knows it.
        self._feeds: dict[int, Feed] = {}
        self._declare_at_us: int | None = None
        self._plan_at_us = 0
        self._step_at_us = 0
        self._cells_have_changed = False

    def receive(self, link: UnitLink, data: bytes, now_us: int) -> None:
        """Takes a PDU from a node."""
        try:
            pdu = pdus.decode(data)
        except CodecError as error:
            link.close(str(error))
            return
        if isinstance(pdu, Pdu) and pdu.name == "E2setupRequest":
            self._set_up(link, pdu, now_us)
            return
        unit = self._units.get(link) or self._recognise(link, pdu, now_us)
        if unit is None:
            return
        if isinstance(pdu, Pdu):
            self._hear(unit, pdu, now_us)
        elif read := unit.read(pdu, partial(self._nodes.complete, unit), now_us):
            for feed in self._feeds.values():
                feed.take(*read)

    def lose(self, link: UnitLink, reason: str, now_us: int) -> None:
        self._strangers.discard(link)
        self._displaced.pop(link, None)
        unit = self._units.get(link)
        if unit is None:
            log.debug("the association from %s ended with no setup: %s", link.peer, reason)
            return
        log.warning("%s has left: %s", unit.id, reason)
        self._leave(unit)
        if twin := next((other for other in self._displaced.values() if other.id == unit.id), None):
            self._join(twin, now_us)
        elif unit.offer.vendor is Vendor.OTHER:
            self._lost.append(unit)

    def _leave(self, unit: Unit) -> None:
        del self._units[unit.link]
        self._nodes.remove(unit)
        self._controls.abandon(unit, "the node was lost")
        self._nodes_changed()

    def _set_up(self, link: UnitLink, setup: Pdu, now_us: int) -> None:
        unit_id = setups.unit_of(setup)
        if unit_id is None:
            log.warning("the node at %s is refused: it is no 5G gNB", link.peer)
            link.send(setups.setup_failure(setup))
            return
        unit = Unit(unit_id, link, self._requests, setups.new_functions(setup))
        unit.cells = setups.cells_of(setup)
        link.send(setups.setup_response(setup, unit_id))
        self._join(unit, now_us)

    def _join(self, unit: Unit, now_us: int) -> None:
        self._displaced.pop(unit.link, None)
        for other in list(self._units.values()):
            if other.link is unit.link:
                self._leave(other)
            elif other.id == unit.id:  # Mostly the node has restarted, and its old association does not know yet.
                self._leave(other)
                self._displaced[other.link] = other
        self._lost = deque((other for other in self._lost if other.id != unit.id), _MOST_LOST)
        self._units[unit.link] = unit
        self._nodes.add(unit)
        log.info("%s has joined from %s, with cells %s", unit.id, unit.link.peer, [cell.nci for cell in unit.cells])
        self._declare_at_us = self._declare_at_us or now_us + _SETTLE_US
        self._nodes_changed()

    def _recognise(self, link: UnitLink, pdu: Pdu | Indication, now_us: int) -> Unit | None:
        """Whose PDU this is, if it comes over an association that has no unit now."""
        if twin := self._displaced.get(link):
            holder = next((unit for unit in self._units.values() if unit.id == twin.id), None)
            twin.complain("two nodes have this id", "only the one that reported first is used")
            if holder and (isinstance(pdu, Pdu) or holder.heard_us is not None):
                return None
            self._join(twin, now_us)
            return twin
        for unit in self._lost:  # FlexRIC's agent reconnects with no new setup, and goes on with its subscriptions.
            if isinstance(pdu, Indication) and pdu.request in unit.streams and unit.link.peer.host == link.peer.host:
                unit.link = link
                self._join(unit, now_us)
                return unit
        if link not in self._strangers:  # It is told nothing: that agent aborts on an error or a reset.
            self._strangers.add(link)
            log.warning("the node at %s speaks without an E2 setup, and is ignored: restart it", link.peer)
        return None

    def _hear(self, unit: Unit, pdu: Pdu, now_us: int) -> None:
        match pdu.name:
            case "RICcontrolAcknowledge" | "RICcontrolFailure":
                self._controls.answered(unit, pdu)
            case "RICsubscriptionFailure":
                unit.refused(pdu.request, pdu.cause)
            case "RICsubscriptionDeleteRequired":
                for item in pdus.items(pdu.ies["RICsubscriptionToBeRemoved"]):
                    unit.end_subscription(tuple(item["ricRequestID"].values())[:2])
            case "ResetRequest":
                unit.streams.clear()
                self._controls.abandon(unit, "the node was reset")
                unit.link.send(pdus.encode("ResetResponse", TransactionID=pdu.ies["TransactionID"]))
                self._plan_at_us = 0
            case "RICserviceUpdate":
                unit.link.send(setups.service_update_acknowledge(pdu))
                deleted = [item["ranFunctionID"] for item in pdus.items(pdu.ies.get("RANfunctionsDeleted"))]
                unit.update_functions(setups.new_functions(pdu), deleted, now_us)
                self._declare_at_us = now_us
                self._plan_at_us = 0
            case "E2nodeConfigurationUpdate":
                unit.link.send(setups.configuration_update_acknowledge(pdu))
                unit.cells = setups.cells_of(pdu) or unit.cells
                self._nodes.find_cells()
                self._nodes_changed()
            case "E2RemovalRequest":
                unit.link.send(pdus.encode("E2RemovalResponse", TransactionID=pdu.ies["TransactionID"]))
                unit.link.close("it asked to be removed")
            case "ErrorIndication":
                unit.complain("it reports an error", pdu.cause)
                if "RICrequestID" in pdu.ies:
                    unit.refused(pdu.request, pdu.cause)
                    self._controls.answered(unit, pdu)

    def _nodes_changed(self) -> None:
        self._cells_have_changed = True
        self._plan_at_us = 0

    def must_declare(self, now_us: int) -> bool:
        """True, once, when the broker needs a new Setup. A node that leaves takes nothing back: it may return."""
        if self._declare_at_us is None or now_us < self._declare_at_us:
            return False
        self._declare_at_us = None
        if not self._nodes.units:
            return False
        declaration = self._nodes.declare()
        network = encode_declaration(declaration)
        if (network.measurements, network.controls) == (self._network.measurements, self._network.controls):
            return False
        self._declaration = declaration
        return True

    def setup(self, token: str, now_us: int) -> e2.AgentMessage:
        """The first message of a connection to the broker. What the last one asked for is forgotten."""
        self._feeds.clear()
        self._controls.forget()
        self._plan_at_us = now_us + _REPLAN_US  # The same subscriptions mostly come again, and the nodes' can stay.
        self._network = encode_declaration(replace(self._declaration, cells=self._nodes.known_cells()))
        self._network.name = self._name
        self._network.epoch = self._epoch
        self._network.time_us = now_us
        return e2.AgentMessage(setup=e2.Setup(protocol_version=PROTOCOL_VERSION, token=token, network=self._network))

    def hear_broker(self, message: e2.RicMessage, now_us: int) -> e2.AgentMessage | None:
        """Returns the answer, if it has one at once."""
        match message.WhichOneof("kind"):
            case "setup_response":
                self._cells_have_changed = True  # They may have while it was on its way.
            case "subscription_request":
                request = message.subscription_request
                error = subscriptions.refusal(request.subscription, self._network)
                if error is None:
                    subscription = subscriptions.spelt_out(request.subscription, self._network)
                    self._feeds[request.id] = Feed(subscription, self._declaration, self._nodes, now_us)
                    self._plan_at_us = 0
                return e2.AgentMessage(subscription_response=e2.SubscriptionResponse(id=request.id, error=error))
            case "subscription_delete":
                self._feeds.pop(message.subscription_delete.id, None)
            case "control_request":
                self._controls.submit(message.control_request, now_us)
        return None

    def step(self, now_us: int) -> e2.AgentMessage | None:
        """What the broker should hear now, if anything. Call it after each batch of arrivals, and each few ms."""
        if now_us >= self._plan_at_us:
            self._plan(now_us)
        step = e2.Step(time_us=now_us, outcomes=self._controls.take_outcomes(now_us))
        for feed_id, feed in self._feeds.items():
            if feed.is_ready(now_us):
                report = encode_report(now_us, feed.report(now_us))
                step.indications.add(subscription=feed_id, report=report.SerializeToString())
        if self._cells_have_changed:
            self._cells_have_changed = False
            cells = [e2.Cell(plmn=cell.plmn, nci=cell.nci) for cell in self._nodes.known_cells()]
            step.cells.CopyFrom(e2.ConnectedCells(cells=cells))
        elif not step.outcomes and not step.indications and now_us < self._step_at_us:
            return None
        self._step_at_us = (now_us // STEP_US + 1) * STEP_US
        return e2.AgentMessage(step=step)

    def _plan(self, now_us: int) -> None:
        self._plan_at_us = now_us + _REPLAN_US
        demand: dict[str, dict[str, int]] = {}
        for feed in self._feeds.values():
            for table, name, period_ms in feed.demand():
                periods = demand.setdefault(table, {})
                periods[name] = min(period_ms, periods.get(name, period_ms))
        for unit in self._nodes.units:
            wanted = wishes(unit.offer, demand, self._nodes.place(unit), self._slices, unit.guessed_ues(now_us))
            unit.subscribe(dict.fromkeys(wanted), now_us)


def _request_ids() -> Iterator[RequestId]:
    """FlexRIC tells requests apart by the requestor's id alone, so that is the part that changes each time."""
    for number in itertools.count():
        instance, requestor = divmod(number, 65_535)
        yield requestor + 1, instance % 65_536
