"""What a node's E2 setup and its updates say, and the answers to them."""

import logging
from typing import Any, NamedTuple

from riclab.e2ap.codec import f1ap, pdus
from riclab.e2ap.codec.errors import CodecError
from riclab.e2ap.codec.identities import decode_plmn, encode_plmn
from riclab.e2ap.codec.pdus import Pdu

log = logging.getLogger(__name__)

_COMPONENT_LISTS = ("Addition", "Update", "Removal")
_NCI_BITS = 36


class GnbId(NamedTuple):
    plmn: str
    number: int
    bits: int

    @property
    def first_nci(self) -> int:
        """A cell's identity begins with its gNB's."""
        return self.number << (_NCI_BITS - self.bits)

    def __str__(self) -> str:
        return f"gNB {self.number} of PLMN {self.plmn}"


class UnitId(NamedTuple):
    """The end of one association: a whole gNB or its CU, a CU-UP, or a DU."""

    gnb: GnbId
    cu_up: int | None
    du: int | None

    def __str__(self) -> str:
        parts = [
            f"{kind} {number} of " for kind, number in (("CU-UP", self.cu_up), ("DU", self.du)) if number is not None
        ]
        return "".join([*parts, str(self.gnb)])


def unit_of(setup: Pdu) -> UnitId | None:
    """None for a node that is no 5G gNB."""
    kind, fields = setup.ies["GlobalE2node-ID"]
    if kind != "gNB" or fields["global-gNB-ID"]["gnb-id"][0] != "gnb-ID":
        return None
    number, bits = fields["global-gNB-ID"]["gnb-id"][1]
    gnb = GnbId(decode_plmn(fields["global-gNB-ID"]["plmn-id"]), number, bits)
    return UnitId(gnb, fields.get("gNB-CU-UP-ID"), fields.get("gNB-DU-ID")) if gnb.plmn.isdecimal() else None


def cells_of(pdu: Pdu) -> list[f1ap.ServedCell]:
    cells = []
    for change in ("Addition", "Update"):
        for component in pdus.items(pdu.ies.get(f"E2nodeComponentConfig{change}")):
            if component["e2nodeComponentInterfaceType"] == "f1":
                try:
                    cells += f1ap.served_cells(component["e2nodeComponentConfiguration"]["e2nodeComponentRequestPart"])
                except CodecError as error:  # Some nodes send a dummy.
                    log.debug("%s", error)
    return cells


def setup_response(setup: Pdu, unit: UnitId) -> bytes:
    return pdus.encode(
        "E2setupResponse",
        TransactionID=setup.ies["TransactionID"],
        GlobalRIC_ID={"pLMN-Identity": encode_plmn(unit.gnb.plmn), "ric-ID": (1, 20)},
        RANfunctionsAccepted=_accepted(setup),
        **_acknowledged_components(setup),
    )


def setup_failure(setup: Pdu) -> bytes:
    transaction = setup.ies["TransactionID"]
    return pdus.encode("E2setupFailure", TransactionID=transaction, Cause=("misc", "unspecified"), TimeToWait="v60s")


def service_update_acknowledge(update: Pdu) -> bytes:
    transaction = update.ies["TransactionID"]
    return pdus.encode("RICserviceUpdateAcknowledge", TransactionID=transaction, RANfunctionsAccepted=_accepted(update))


def configuration_update_acknowledge(update: Pdu) -> bytes:
    components = _acknowledged_components(update)
    return pdus.encode("E2nodeConfigurationUpdateAcknowledge", TransactionID=update.ies["TransactionID"], **components)


def new_functions(pdu: Pdu) -> dict[int, dict[str, Any]]:
    items = [*pdus.items(pdu.ies.get("RANfunctionsAdded")), *pdus.items(pdu.ies.get("RANfunctionsModified"))]
    return {item["ranFunctionID"]: item for item in items}


def _accepted(pdu: Pdu) -> list[dict[str, Any]] | None:
    """All of them. One that the gateway has no use for is never asked for anything."""
    keys = ("ranFunctionID", "ranFunctionRevision")
    return pdus.listed("RANfunctionID-Item", [{key: item[key] for key in keys} for item in new_functions(pdu).values()])


def _acknowledged_components(pdu: Pdu) -> dict[str, Any]:
    ies = {}
    for change in _COMPONENT_LISTS:
        acknowledged = [
            {
                "e2nodeComponentInterfaceType": component["e2nodeComponentInterfaceType"],
                "e2nodeComponentID": component["e2nodeComponentID"],
                "e2nodeComponentConfigurationAck": {"updateOutcome": "success"},
            }
            for component in pdus.items(pdu.ies.get(f"E2nodeComponentConfig{change}"))
        ]
        ies[f"E2nodeComponentConfig{change}Ack"] = pdus.listed(f"E2nodeComponentConfig{change}Ack-Item", acknowledged)
    return ies
