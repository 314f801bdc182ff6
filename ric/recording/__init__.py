"""The format of recordings, which a Testbed's recorder and the SMO's history both write."""

from typing import Any

from google.protobuf.json_format import MessageToDict

from e2proto.v1 import e2_pb2 as e2

FORMAT_VERSION = 2
MANIFEST = "recording.json"
REPORT_TABLES = ("ues", "cells", "slices")


def network_entry(network: e2.Network) -> dict[str, Any]:
    """What a network declares, for the manifest."""
    declared = e2.Network(cells=network.cells, measurements=network.measurements, controls=network.controls)
    return MessageToDict(declared, preserving_proto_field_name=True)
