"""The gateway's end of one association that is set up: its subscriptions, and the UEs that those tell of."""

import logging
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from typing import Any, Protocol

import numpy as np

from e2proto.addresses import Endpoint
from riclab.e2ap.codec import f1ap, kpm, pdus
from riclab.e2ap.codec.errors import CodecError
from riclab.e2ap.codec.identities import UeId
from riclab.e2ap.codec.pdus import Indication, RequestId
from riclab.e2ap.gateway.offers import OAI_UNITS, Offer, Vendor
from riclab.e2ap.gateway.setups import UnitId
from riclab.e2ap.gateway.streams import ReportStream, Sample, Wish

log = logging.getLogger(__name__)

UE_IDS = 2**40  # Of one gNB. riclab's id is the node's own, plus a multiple of this.
_RETRY_US = 10_000_000
_PATIENCE_US = 500_000  # Beyond two periods, before style 4 counts as silent.
_SPARE_GUESSES = 4
_MOST_GUESSES = 64
_MOST_KNOWN_UES = 100_000


class UnitLink(Protocol):
    @property
    def peer(self) -> Endpoint: ...

    def send(self, pdu: bytes) -> None: ...

    def close(self, reason: str) -> None: ...


class Unit:
    def __init__(self, id: UnitId, link: UnitLink, requests: Iterator[RequestId], functions: dict[int, Any]) -> None:
        self.id = id
        self.link = link
        self.functions = functions
        self.offer = Offer(functions.values(), is_du=id.du is not None)
        self.cells: list[f1ap.ServedCell] = []
        self.first_ue = 0
        """Where its gNB's UEs begin among riclab's ids."""
        self.ues: dict[int, UeId] = {}
        """What the node calls each, by riclab's id. Controls need it."""
        self.streams: dict[RequestId, ReportStream] = {}
        self.retired: list[ReportStream] = []
        """Their last samples stand in until their successors have some."""
        self.heard_us: int | None = None
        """When its last report came."""
        self._requests = requests
        self._has_read_a_header = False
        self._complaints: set[str] = set()

    def update_functions(self, changed: dict[int, Any], deleted: Collection[int], now_us: int) -> None:
        self.subscribe([], now_us)
        self.functions = {number: item for number, item in (self.functions | changed).items() if number not in deleted}
        self.offer = Offer(self.functions.values(), is_du=self.id.du is not None)
        self._has_read_a_header = False

    def subscribe(self, wishes: Collection[Wish], now_us: int) -> None:
        """Makes those its subscriptions, and no others."""
        self.retired = [stream for stream in self.retired if stream.is_live(now_us) and wishes]
        for request, stream in list(self.streams.items()):
            # OCUDU piles up the empty records of a UE that is not there, for as long as the subscription lasts.
            is_in_vain = stream.is_refused or (stream.wish.one_ue is not None and not stream.is_live(now_us))
            if stream.wish not in wishes or (is_in_vain and now_us - stream.since_us > _RETRY_US):
                del self.streams[request]
                if not stream.is_refused:
                    self._send_about(request, "RICsubscriptionDeleteRequest")
                    self.retired.append(stream)
        present = {stream.wish for stream in self.streams.values()}
        for wish in wishes:
            if wish not in present:
                self._open(ReportStream(wish, self.offer, now_us))

    def _open(self, stream: ReportStream) -> None:
        request = next(self._requests)
        self.streams[request] = stream
        definition = kpm.encode_action(stream.action(self.id.gnb.plmn))
        action = {"ricActionID": 0, "ricActionType": "report", "ricActionDefinition": definition}
        details = {
            "ricEventTriggerDefinition": kpm.encode_trigger(stream.wish.period_ms),
            "ricAction-ToBeSetup-List": pdus.listed("RICaction-ToBeSetup-Item", [action]),
        }
        self._send_about(request, "RICsubscriptionRequest", RICsubscriptionDetails=details)

    def _send_about(self, request: RequestId, name: str, **ies: Any) -> None:
        ids = {"RICrequestID": pdus.request_ie(request), "RANfunctionID": self.offer.kpm_function}
        self.link.send(pdus.encode(name, **ids, **ies))

    def end_subscription(self, request: RequestId) -> None:
        """The node wants it gone. It is tried again later."""
        if request in self.streams:
            self._send_about(request, "RICsubscriptionDeleteRequest")
            self.refused(request, "it asked for its deletion")

    def refused(self, request: RequestId, cause: str) -> None:
        if stream := self.streams.get(request):
            stream.is_refused = True
            self.complain(f"it refused a subscription to {', '.join(stream.wish.names)}", cause)

    def complain(self, what: str, detail: str) -> None:
        """Once for each kind, since a node repeats itself every period."""
        if what not in self._complaints:
            self._complaints.add(what)
            log.warning("%s: %s: %s", self.id, what, detail)

    def read(
        self, indication: Indication, complete: Callable[[Wish, Sample], None], now_us: int
    ) -> tuple[str, Sample] | None:
        """The table and the sample, to which `complete` adds what only the whole node knows."""
        stream = self.streams.get(indication.request)
        if stream is None or indication.function != self.offer.kpm_function:
            return None  # It may have crossed its subscription's deletion.
        self._learn_units(indication.header)
        try:
            sample = stream.read(indication.message, self.offer.units, self._number_ue, now_us)
        except CodecError as error:
            self.complain("a report is left out", str(error))
            return None
        if sample is None:
            return None
        complete(stream.wish, sample)
        stream.keep(sample, indication.header)
        self.heard_us = now_us
        if self.retired and all(each.heard_us is not None for each in self._of(stream.wish.table)):
            self.retired = [each for each in self.retired if each.wish.table != stream.wish.table]
        return stream.wish.table, sample

    def _of(self, table: str) -> list[ReportStream]:
        return [stream for stream in self.streams.values() if stream.wish.table == table]

    def _learn_units(self, header: bytes) -> None:
        """OAI's setup is like any other's. Only its reports name it."""
        if not self._has_read_a_header and self.offer.vendor is Vendor.OTHER:
            with suppress(CodecError):
                if kpm.decode_header(header).vendor == "OAI":
                    self.offer.units = OAI_UNITS
                self._has_read_a_header = True

    def _number_ue(self, ue: UeId) -> int:
        if self.offer.is_emulated and ue.ran is not None:
            number = ue.ran % 2**53
        elif ue.f1ap is not None:  # That is how a CU's UE and a DU's become one row.
            number = ue.f1ap
        else:
            number = ue.amf or ue.e1ap or 0
        number += self.first_ue
        if len(self.ues) >= _MOST_KNOWN_UES:
            self.ues.clear()  # Those that are still there are in the next report.
        self.ues[number] = ue
        return number

    def guessed_ues(self, now_us: int) -> range:
        """OCUDU lists only the UEs that its RLC has measured. While it lists none, the lowest ids are asked about."""
        listing = [stream for stream in self._of("ues") if stream.wish.one_ue is None]
        guesses = [stream for stream in self._of("ues") if stream.wish.one_ue is not None]
        if self.offer.vendor is not Vendor.OCUDU or any(stream.is_live(now_us) for stream in listing):
            return range(0)
        if not guesses and not any(now_us - each.since_us > 2 * each.period_us + _PATIENCE_US for each in listing):
            return range(0)
        known = [stream.wish.one_ue or 0 for stream in [*guesses, *self.retired] if stream.is_live(now_us)]
        return range(min(max(known, default=-1) + 1 + _SPARE_GUESSES, _MOST_GUESSES))

    def samples(self, table: str, now_us: int) -> list[Sample]:
        streams = [*self.retired, *self.streams.values()]
        live = [stream for stream in streams if stream.wish.table == table and stream.is_live(now_us)]
        return [sample for stream in live for sample in stream.samples(now_us)]

    def ue_count(self, now_us: int) -> int:
        return len(np.unique(np.concatenate([[], *(sample.ids for sample in self.samples("ues", now_us))])))
