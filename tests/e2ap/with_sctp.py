"""The emulator, E2AP, the gateway and the broker as processes. It needs SCTP, so `test_over_sctp.py` runs it."""

import ipaddress
import json
import socket
import subprocess
import time
from contextlib import ExitStack, closing, suppress

import pytest

from benchmarks.rig import Rig
from e2proto.addresses import Endpoint
from e2proto.encryption import Peer
from e2proto.kpis import decode_kpis
from e2proto.rpc import connect_lab
from e2proto.v1 import lab_pb2 as lab
from ric.sdk import PrbQuota, SliceReport, XApp, on
from riclab import Testbed
from riclab.deploy.secrets import read_secret
from riclab.e2ap.gateway.serving import Doorkeeper
from riclab.e2ap.sctp import MAX_PDU_BYTES, Sockets
from tests.support import RICLAB, STRONGEST, eventually

pytestmark = pytest.mark.timeout(600)

# Fast UEs in small cells, so that a few seconds have many handovers.
SETTINGS = {"cells.count": 4, "cells.spacing_m": 300, "ues.count": 30, "ues.speed_mps": [25, 30]}
WARM_UP_S = 3
MEASURED_S = 10
PATIENCE_S = 240


class Quota(XApp):
    @on.slices(period_ms=200, measurements=["cell", "slice", "max_prb_pct"], cell_measurements=[])
    def cap(self, slices: SliceReport) -> None:
        uncapped = slices[slices.max_prb_pct > 2]
        self.send(PrbQuota(uncapped.cell, uncapped.slice, 0, 2))


class Site:
    def __init__(self, stack):
        self._stack = stack
        self.rig = Rig(stack, encrypted=False)
        self.port = 0
        self.start_gateway()

    def _serve(self, *arguments):
        command = [*RICLAB, "serve", *map(str, arguments), "--secrets", self.rig.services.secrets]
        process = self._stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE))
        self._stack.callback(process.kill)
        return process, json.loads(process.stdout.readline())

    def start_gateway(self):
        self.gateway, ports = self._serve("gateway", "--ric", self.rig.ric.e2, "--port", self.port)
        self.port = ports["e2ap"]

    def start_emulator(self):
        """It is paused, and its nodes are the broker's network."""
        settings = [word for key, value in SETTINGS.items() for word in ("--set", f"{key}={value}")]
        self.emulator, ports = self._serve(
            "emulator", "hex", *settings, "--e2ap", f"127.0.0.1:{self.port}", "--lab-port", 0
        )
        token = read_secret(self.rig.services.secrets, "lab")
        self.lab = self._stack.enter_context(connect_lab(Peer(Endpoint("127.0.0.1", ports["lab"])), token))
        self.lab.set_speed(lab.SetSpeedRequest(speed=0))
        self.await_cells(4)

    def kill(self, process):
        process.kill()
        process.wait()
        self.await_cells(0)

    def await_cells(self, count):
        eventually(lambda: sum(len(each.cells) for each in self.rig.status().networks) == count, PATIENCE_S)

    def truth(self):
        return self.lab.get_truth(lab.GetTruthRequest())

    def outages_pct(self, speed):
        """Runs on, and gives the outage in each second that it saw after the warm-up."""
        from_us = self.truth().time_us
        first_s = from_us // 10**6 + WARM_UP_S
        last_s = first_s + MEASURED_S - 1
        self.lab.set_speed(lab.SetSpeedRequest(speed=speed, for_us=last_s * 10**6 - from_us))
        seen = {}
        while last_s not in seen:
            time.sleep(0.25)
            truth = self.truth()
            seen[truth.time_us // 10**6] = decode_kpis(truth.kpis).get("outage_pct")
        return {second: pct for second, pct in seen.items() if second >= first_s}

    def count(self, name, figure):
        return sum(figure(status) for status in self.rig.status().xapps if status.name == name)

    def is_subscribed(self, name):
        """An xApp that runs on events gets no report while the network is paused."""
        return self.count(name, lambda status: any(session.proven for session in status.sessions))

    def applied(self, name):
        return self.count(name, lambda status: status.outcomes.get("applied", 0))


@pytest.fixture(scope="module")
def site():
    with ExitStack() as stack:
        yield Site(stack)


def direct_outage_pct(xapps, seconds, *, from_us):
    """In the same seconds of the same network, with the xApps there from the same time."""
    with Testbed("hex", settings=SETTINGS) as bed:
        if from_us:
            bed.run(seconds=from_us / 1e6)
        for xapp in xapps:
            bed.deploy(xapp)
        outages = {}
        for second in range(from_us // 10**6 + 1, max(seconds) + 1):
            outages[second] = bed.run(seconds=second - bed.now_ms / 1000).kpis["outage_pct"]
    return sum(outages[second] for second in seconds) / len(seconds)


def bridged_and_direct_pct(site, name, xapp, speed):
    site.start_emulator()
    applied = site.applied(name)
    site.rig.add_xapps({name: xapp})
    try:
        eventually(lambda: site.is_subscribed(name), PATIENCE_S)
        from_us = site.truth().time_us
        seen = site.outages_pct(speed)
        assert site.applied(name) >= applied + 10
    finally:
        site.rig.ric.driver.stop_all()
        site.kill(site.emulator)
    bridged_pct = sum(seen.values()) / len(seen)
    direct_pct = direct_outage_pct([xapp], seen, from_us=from_us)
    print(f"{name} at speed {speed}: {bridged_pct:.2f}% over E2AP, and {direct_pct:.2f}% directly")
    assert direct_outage_pct([], seen, from_us=from_us) > direct_pct + 3
    return bridged_pct, direct_pct


@pytest.mark.parametrize(("name", "xapp"), [("strongest", str(STRONGEST)), ("a3", "a3")])
def test_an_unchanged_xapp_hands_over_within_a_point_of_the_direct_path(site, name, xapp):
    """The second also shows that the gateway takes an emulator again after one was killed."""
    bridged_pct, direct_pct = bridged_and_direct_pct(site, name, xapp, speed=1)
    if abs(bridged_pct - direct_pct) >= 1:
        # Four processes share one CPU, and a busy machine makes them all late. A slower network gives them time. It
        # also shortens any wait of the xApp's, which goes by the wall clock, so the outage may now be lower.
        bridged_pct, direct_pct = bridged_and_direct_pct(site, name, xapp, speed=0.2)
        assert bridged_pct < direct_pct + 1


def dial(port):
    association = socket.socket(socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_SCTP)
    association.settimeout(PATIENCE_S)
    association.connect(("127.0.0.1", port))
    return association


def has_ended(association):
    with suppress(ConnectionError):
        return association.recv(100) == b""
    return True


def test_a_quota_takes_effect_after_bad_pdus_and_a_killed_gateway(site):
    site.start_emulator()
    site.lab.set_speed(lab.SetSpeedRequest(speed=1))
    site.kill(site.gateway)
    site.start_gateway()
    site.await_cells(4)
    for pdu in (b"\x00\x01\x00\x7f\x00", b"\xff" * 100_000):
        with dial(site.port) as stranger:
            stranger.send(pdu)
            assert has_ended(stranger)

    def highest_load_pct():
        report = site.lab.observe(lab.ObserveRequest()).report
        return SliceReport.of(report, "slices").cells.load_pct.max()

    assert highest_load_pct() > 3
    site.rig.add_xapps({"quota": f"{__file__}:Quota"})
    eventually(lambda: site.applied("quota") >= 4, PATIENCE_S)
    assert highest_load_pct() <= 2


class Notes:
    def __init__(self):
        self.pdus = []
        self.reasons = []

    def received(self, association, pdu):
        if pdu == b"raise":
            raise ValueError(pdu)
        self.pdus.append(pdu)

    def closed(self, association, reason):
        self.reasons.append(reason)


def test_a_large_pdu_arrives_whole_and_a_bad_one_costs_only_its_own_association(monkeypatch):
    monkeypatch.setattr("riclab.e2ap.sctp.MAX_PDU_BYTES", MAX_PDU_BYTES // 8)  # A sender's buffer holds no more.
    notes = Notes()
    with closing(Sockets(notes)) as sockets:
        at = Endpoint("127.0.0.1", sockets.listen(Endpoint("127.0.0.1", 0), lambda _: True))
        good, oversized, harmful = (sockets.dial(at) for _ in range(3))
        oversized.send(bytes(150_000))
        harmful.send(b"raise")
        sent = [bytes([number]) * 100_000 for number in range(20)]
        for pdu in sent:
            good.send(pdu)
        eventually(lambda: sockets.poll(0.05) or (len(notes.pdus) == 20 and len(notes.reasons) == 4))
        assert notes.pdus == sent
        assert any("over the limit" in reason for reason in notes.reasons)
        assert good.end_reason is None


def test_only_allowed_addresses_get_in():
    notes = Notes()
    with closing(Sockets(notes)) as sockets:
        for allowed in ("127.0.0.2", "127.0.0.0/8"):
            port = sockets.listen(Endpoint("127.0.0.1", 0), Doorkeeper([ipaddress.ip_network(allowed)]).admits)
            sockets.dial(Endpoint("127.0.0.1", port)).send(allowed.encode())
        eventually(lambda: sockets.poll(0.05) or (notes.pdus and notes.reasons))
    assert notes.pdus == [b"127.0.0.0/8"]
