"""E2AP's procedures at one node, for as long as one association lasts. It does no I/O and reads no clock."""

import itertools
import logging
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from riclab.e2ap.codec import kpm, pdus, rc
from riclab.e2ap.codec.errors import CodecError
from riclab.e2ap.codec.identities import encode_plmn
from riclab.e2ap.codec.pdus import Cause, Indication, Pdu, RequestId
from riclab.e2ap.nodes.functions import KPM_FUNCTION, RC_FUNCTION, RanFunctions
from riclab.e2ap.nodes.kpm_service import KpmReporter
from riclab.e2ap.nodes.layout import NodeLayout
from riclab.e2ap.nodes.rc_service import ControlRefusedError, RrcReporter, control_columns
from riclab.e2ap.nodes.source import Ending

log = logging.getLogger(__name__)

_MOST_SUBSCRIPTIONS = 256
_NO_FUNCTION = ("ricRequest", "ran-function-id-invalid")
_NOT_SUPPORTED = ("ricRequest", "action-not-supported")
_UNSPECIFIED = ("misc", "unspecified")

Reporter = KpmReporter | RrcReporter


class E2Node:
    def __init__(self, functions: RanFunctions, own: NodeLayout, send: Callable[[bytes], None]) -> None:
        self._functions = functions
        self._peer = functions.peer
        self._own = own
        self._send = send
        self._subscriptions: dict[tuple[RequestId, int], list[Reporter]] = {}  # By request and function.
        self.is_set_up = False
        self.refusal: str | None = None
        """Why the RIC does not want the node, once it has said so."""

    def start(self) -> None:
        layout = self._functions.layout
        request, response = layout.f1_setup(self._own)
        component = {
            "e2nodeComponentInterfaceType": "f1",
            "e2nodeComponentID": ("e2nodeComponentInterfaceTypeF1", {"gNB-DU-ID": 0}),
            "e2nodeComponentConfiguration": {
                "e2nodeComponentRequestPart": request,
                "e2nodeComponentResponsePart": response,
            },
        }
        gnb = {"plmn-id": encode_plmn(layout.plmn), "gnb-id": ("gnb-ID", (self._own.gnb_id, 32))}
        self._tell(
            "E2setupRequest",
            TransactionID=0,
            GlobalE2node_ID=("gNB", {"global-gNB-ID": gnb}),
            RANfunctionsAdded=pdus.listed("RANfunction-Item", self._functions.declared),
            E2nodeComponentConfigAddition=pdus.listed("E2nodeComponentConfigAddition-Item", [component]),
        )

    def stop(self) -> None:
        """Ends every subscription."""
        for key in list(self._subscriptions):
            self._unsubscribe(key)

    def receive(self, data: bytes) -> None:
        try:
            pdu = pdus.decode(data)
        except CodecError as error:
            self._complain(("protocol", "transfer-syntax-error"), str(error))
            return
        if isinstance(pdu, Indication):
            self._complain(("protocol", "message-not-compatible-with-receiver-state"), "a RIC sends no indications")
            return
        transaction = pdu.ies.get("TransactionID")
        match pdu.name:
            case "E2setupResponse":
                self.is_set_up = True
            case "E2setupFailure":
                self.refusal = f"the RIC refused the setup: {pdu.cause}"
            case "RICsubscriptionRequest":
                self._subscribe(pdu)
            case "RICsubscriptionDeleteRequest":
                self._delete(pdu)
            case "RICcontrolRequest":
                self._control(pdu)
            case "ResetRequest":
                self.stop()
                self._tell("ResetResponse", TransactionID=transaction)
            case "RICserviceQuery":  # The O-RAN SC RIC's check of health. Nothing has changed.
                self._tell("RICserviceUpdate", TransactionID=transaction)
            case "E2connectionUpdate":
                self._tell("E2connectionUpdateFailure", TransactionID=transaction, Cause=_UNSPECIFIED)
            case "E2RemovalRequest":
                self._tell("E2RemovalResponse", TransactionID=transaction)
                self.refusal = "the RIC removed the node"
            case "ErrorIndication":
                log.warning("node %d: the RIC reports an error: %s", self._own.gnb_id, pdu.cause)
            case "RICserviceUpdateAcknowledge" | "RICserviceUpdateFailure":
                pass
            case _:
                self._complain(
                    ("protocol", "abstract-syntax-error-reject"), f"{pdu.name or 'the procedure'} is not served"
                )

    def _tell(self, name: str, **ies: Any) -> None:
        self._send(pdus.encode(name, **ies))

    def _answer(self, request: Pdu, name: str, **ies: Any) -> None:
        ids = {"RICrequestID": pdus.request_ie(request.request), "RANfunctionID": request.ies["RANfunctionID"]}
        self._tell(name, **ids, **ies)

    def _complain(self, cause: Cause, detail: str) -> None:
        log.warning("node %d: %s", self._own.gnb_id, detail)
        if self._peer.bears_errors:
            self._tell("ErrorIndication", Cause=cause)

    def _subscribe(self, pdu: Pdu) -> None:
        function = pdu.ies["RANfunctionID"]
        key = (pdu.request, function)
        self._unsubscribe(key)  # A RIC that missed the answer asks again.
        details = pdu.ies["RICsubscriptionDetails"]
        reporters: dict[int, Reporter] = {}
        refused = []
        for action in pdus.items(details["ricAction-ToBeSetup-List"]):
            try:
                reporters[action["ricActionID"]] = self._reporter(pdu, details["ricEventTriggerDefinition"], action)
            except CodecError as error:
                log.warning("node %d cannot serve a subscription: %s", self._own.gnb_id, error)
                refused.append(action["ricActionID"])
        admitted = list(reporters)
        if not self._peer.bears_errors:  # It is told that all is well, and hears nothing.
            admitted = [*admitted, *refused] or [0]
            refused = []
        if not admitted:
            cause = _NOT_SUPPORTED if function in (KPM_FUNCTION, RC_FUNCTION) else _NO_FUNCTION
            self._answer(pdu, "RICsubscriptionFailure", Cause=cause)
            return
        self._answer(
            pdu,
            "RICsubscriptionResponse",
            RICactions_Admitted=pdus.listed("RICaction-Admitted-Item", [{"ricActionID": each} for each in admitted]),
            RICactions_NotAdmitted=pdus.listed(
                "RICaction-NotAdmitted-Item", [{"ricActionID": each, "cause": _NOT_SUPPORTED} for each in refused]
            ),
        )
        if reporters:
            self._subscriptions[key] = list(reporters.values())
        for reporter in reporters.values():
            self._functions.source.subscribe(reporter.granularity_ms, reporter.wanted(), reporter.take)

    def _reporter(self, pdu: Pdu, trigger: bytes, action: dict[str, Any]) -> Reporter:
        functions = self._functions
        function = pdu.ies["RANfunctionID"]
        definition = action.get("ricActionDefinition", b"")
        numbers = itertools.count()

        def emit(header_at: Callable[[int], bytes], start_us: int, messages: Iterable[bytes]) -> None:
            header = header_at(start_us)
            for message in messages:
                indication = Indication(pdu.request, function, action["ricActionID"], header, message)
                self._send(pdus.encode_indication(indication, next(numbers)))

        if len(self._subscriptions) >= _MOST_SUBSCRIPTIONS:
            raise CodecError(f"a node serves {_MOST_SUBSCRIPTIONS} subscriptions at most")
        if action["ricActionType"] != "report":
            raise CodecError("of the types of action, only reports are served")
        if function == KPM_FUNCTION:
            return KpmReporter(
                kpm.decode_action(definition),
                kpm.decode_trigger(trigger),
                node=self._own,
                layout=functions.layout,
                catalogue=functions.catalogue,
                peer=self._peer,
                emit=partial(emit, self._kpm_header),
            )
        if function == RC_FUNCTION and functions.copies_messages:
            wanted = rc.decode_report_subscription(trigger, definition)
            header = rc.encode_report_header(wanted.condition)
            return RrcReporter(wanted.ues, self._own, functions.layout, partial(emit, lambda _: header))
        raise CodecError(f"function {function} has no reports")

    def _kpm_header(self, start_us: int) -> bytes:
        return kpm.encode_header(self._peer.stamp(self._functions.unix_at_0_us + start_us))

    def _delete(self, pdu: Pdu) -> None:
        key = (pdu.request, pdu.ies["RANfunctionID"])
        if key in self._subscriptions or not self._peer.bears_errors:
            self._unsubscribe(key)
            self._answer(pdu, "RICsubscriptionDeleteResponse")
        else:
            self._answer(pdu, "RICsubscriptionDeleteFailure", Cause=("ricRequest", "request-id-unknown"))

    def _unsubscribe(self, key: tuple[RequestId, int]) -> None:
        for reporter in self._subscriptions.pop(key, ()):
            self._functions.source.unsubscribe(reporter.take)

    def _control(self, pdu: Pdu) -> None:
        source = self._functions.source
        if pdu.ies["RANfunctionID"] != RC_FUNCTION:
            self._fail(pdu, _NO_FUNCTION, [("unknown_control", "the function has no controls")])
            return
        try:
            control = rc.decode_control(pdu.ies["RICcontrolHeader"], pdu.ies["RICcontrolMessage"])
            name = self._functions.controls.get(control.action)
            if name is None:
                self._fail(pdu, _NOT_SUPPORTED, [("unknown_control", f"there is no action {control.action}")])
                return
            columns = control_columns(name, control, self._own, source.read())
        except CodecError as error:
            self._fail(pdu, ("ricRequest", "control-message-invalid"), [("malformed", str(error))])
        except ControlRefusedError as refused:
            self._ended(pdu, [(refused.cause, refused.detail)])
        else:
            source.control(name, columns, partial(self._ended, pdu))

    def _ended(self, pdu: Pdu, endings: list[Ending]) -> None:
        """A control is acknowledged only once the network has changed."""
        if any(cause != "applied" for cause, _ in endings):
            cause = ("ricRequest", "control-failed-to-execute") if self._peer.bears_errors else _UNSPECIFIED
            self._fail(pdu, cause, endings)
        elif pdu.ies.get("RICcontrolAckRequest") != "noAck":
            self._answer(pdu, "RICcontrolAcknowledge", **self._outcome(pdu, endings))

    def _fail(self, pdu: Pdu, cause: Cause, endings: list[Ending]) -> None:
        self._answer(pdu, "RICcontrolFailure", Cause=cause, **self._outcome(pdu, endings))

    def _outcome(self, pdu: Pdu, endings: list[Ending]) -> dict[str, Any]:
        return {
            "RICcallProcessID": pdu.ies.get("RICcallProcessID"),
            "RICcontrolOutcome": rc.encode_outcomes(endings) if self._peer.bears_errors else None,
        }
