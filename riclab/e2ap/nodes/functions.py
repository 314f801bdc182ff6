"""What all the nodes of one network have in common: their RAN functions, and what stands behind those."""

from typing import Any

from riclab.e2ap.codec import kpm, rc
from riclab.e2ap.nodes.catalogue import catalogue
from riclab.e2ap.nodes.layout import NetworkLayout
from riclab.e2ap.nodes.peers import RicDialect
from riclab.e2ap.nodes.rc_service import RRC_INPUTS, control_names, declared_action
from riclab.e2ap.nodes.source import SharedNetwork

# FlexRIC and oran-sc-ric's xApps know them by these numbers, whatever the setup says.
KPM_FUNCTION = 2
RC_FUNCTION = 3


class RanFunctions:
    def __init__(self, source: SharedNetwork, peer: RicDialect, unix_us: int) -> None:
        self.source = source
        self.peer = peer
        reading = source.read()
        self.layout = NetworkLayout(source.network, reading)
        self.unix_at_0_us = unix_us - reading.time_us
        """Time stamps run on the network's clock from here."""
        self.catalogue = catalogue(source.network, peer)
        self.controls = control_names([control.name for control in source.network.controls])
        self.copies_messages = all(self.layout.has("ues", name) for name in RRC_INPUTS)
        self.declared = [
            _item(KPM_FUNCTION, kpm.OID, self._kpm_definition()),
            _item(RC_FUNCTION, rc.OID, self._rc_definition()),
        ]

    def _kpm_definition(self) -> bytes:
        of_node = list(self.catalogue["cells"] | self.catalogue["slices"])
        styles = {style: of_node if style == kpm.NODE else list(self.catalogue["ues"]) for style in self.peer.styles}
        return kpm.encode_function(kpm.Function(self.peer.description, styles))

    def _rc_definition(self) -> bytes:
        actions = {action: declared_action(action, name) for action, name in sorted(self.controls.items())}
        return rc.encode_function(
            actions if self.peer.declares_controls else {},
            copies_messages=self.copies_messages,
            first_format=self.peer.first_format,
        )


def _item(function: int, oid: str, definition: bytes) -> dict[str, Any]:
    return {
        "ranFunctionID": function,
        "ranFunctionDefinition": definition,
        "ranFunctionRevision": 1,
        "ranFunctionOID": oid,
    }
