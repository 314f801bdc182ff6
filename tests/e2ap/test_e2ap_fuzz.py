"""Damaged PDUs, from a seed. RICLAB_FUZZ_ROUNDS makes it a long run."""

import logging
import os
import random

import pytest

pytest.importorskip("pycrate_asn1dir", reason="needs the extra [e2ap]")

from ric.sdk import CellPower, Handover, PrbQuota
from riclab.e2ap.codec import kpm, modules, pdus
from riclab.e2ap.codec.errors import CodecError
from riclab.e2ap.codec.kpm_reports import ReportReader
from riclab.e2ap.nodes.peers import FLEXRIC, STANDARD
from tests.e2ap.captures import NAMES, lines
from tests.e2ap.rig import Bridge, EmulatedNodes, Wire

ROUNDS = int(os.environ.get("RICLAB_FUZZ_ROUNDS", "300"))
SMALL = {"ues.count": 6, "cells.count": 2}


@pytest.fixture(autouse=True)
def _quiet(caplog):
    caplog.set_level(logging.ERROR)


def damaged(data, rng):
    data = bytearray(data)
    at = rng.randrange(len(data))
    match rng.randrange(8):
        case 0:
            del data[at:]
        case 1:
            data[at:at] = rng.randbytes(rng.randrange(1, 9))
        case 2 | 3:
            data[at] = rng.choice([0, 0x7F, 0x80, 0xC4, 0xFF])
        case _:  # Lengths mostly stay right, so these get deepest.
            for _ in range(rng.randrange(1, 4)):
                data[rng.randrange(len(data))] ^= 1 << rng.randrange(8)
    return bytes(data)


def busy_bridge(peer):
    """It also returns all that went to and from the first node."""
    passed = []
    send = Wire.send

    def note(wire, pdu):
        passed.append((wire, pdu))
        send(wire, pdu)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Wire, "send", note)
        bridge = Bridge(settings=SMALL, peer=peer)
        reports = bridge.subscribe(100, ues=None, cells=None)
        bridge.run(200)
        if peer is STANDARD:
            for control in (Handover(reports[-1]["ues"].id, 108), PrbQuota(101, 1, 0, 50), CellPower(101, 30)):
                bridge.control(control)
        bridge.run(100)
    to_node = [pdu for wire, pdu in passed if wire is bridge.links[0]]
    return bridge, reports, to_node, [pdu for wire, pdu in passed if wire is bridge.ran.wires[0]]


@pytest.mark.parametrize("peer", [STANDARD, FLEXRIC])
def test_damage_from_one_node_costs_the_others_nothing(peer):
    bridge, reports, _, from_node = busy_bridge(peer)
    rng = random.Random(1)
    for number in range(ROUNDS):
        data = damaged(rng.choice(from_node[1:]), rng)
        bridge.gateway.receive(bridge.links[0], data, bridge.now_us)
        if number % 20 == 0:
            bridge.run(20)
    bridge.cut(bridge.links[0])
    bridge.run(200)
    assert bridge.links[1].end_reason is None
    assert reports[-1]["cells"].id.tolist() == [108]
    assert reports[-1]["cells"].age_ms < 200


@pytest.mark.parametrize("peer", [STANDARD, FLEXRIC])
def test_a_node_outlives_damage_from_its_ric(peer):
    bridge, _, to_node, _ = busy_bridge(peer)
    node = bridge.ran.nodes[0]
    rng = random.Random(2)
    for number in range(ROUNDS // 2):
        node.receive(damaged(rng.choice(to_node), rng))
        if number % 20 == 0:
            bridge.ran.step(5)
            node.stop()
    bridge.ran.wires[0].take()
    node.receive(pdus.encode("ResetRequest", TransactionID=1, Cause=("misc", "unspecified")))
    assert bridge.ran.wires[0].read()[0].name == "ResetResponse"


@pytest.mark.slow
def test_damaged_real_pdus_raise_nothing_at_either_end():
    real = [bytes.fromhex(line["hex"]) for name in NAMES for line in lines(name)]
    setups = [data for data in real if data.startswith(b"\x00\x01")]
    bridge = Bridge(settings=SMALL)
    reports = bridge.subscribe(100, ues=None, cells=None)
    ran = EmulatedNodes(settings=SMALL)
    rng = random.Random(3)
    for number in range(ROUNDS):
        data = damaged(rng.choice(rng.choice([real, real, setups])), rng)
        link = Wire()
        bridge.gateway.receive(link, data, bridge.now_us)
        ran.nodes[0].receive(data)
        if number % 5 == 0:
            bridge.run(20)
            ran.step()
            ran.wires[0].take()
        bridge.cut(link)
    assert {101, 108} <= set(reports[-1]["cells"].id.tolist())


def test_the_quick_reader_never_reads_what_the_library_reads_otherwise():
    _, _, _, from_node = busy_bridge(FLEXRIC)
    messages = [pdu.message for pdu in map(pdus.decode, from_node) if isinstance(pdu, pdus.Indication)]
    reader = ReportReader()
    rng = random.Random(4)
    compared = 0
    for _ in range(ROUNDS):
        message = damaged(rng.choice(messages), rng)
        try:
            ours = reader.read(message)
            _, fields = modules.decode("KpmMessage", message)["format"]
        except CodecError:
            continue
        theirs = [each["measurements"] for each in fields["ues"]] if "ues" in fields else [fields]
        for mine, other in zip(ours, theirs, strict=True):
            values = [[float("nan") if v is None else v for _, v in each["values"]] for each in other["records"]]
            assert mine.records == [pytest.approx(each, nan_ok=True) for each in values]
            assert mine.columns == (kpm.decode_columns(other["columns"]) if "columns" in other else None)
            compared += 1
    assert compared > 20
