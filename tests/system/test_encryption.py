"""Keys, and what each kind of link says when its two sides disagree."""

import datetime
import os
import shutil
import socket
import stat
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from threading import Lock
from types import SimpleNamespace

import grpc
import pytest
import zmq
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from e2proto import rpc
from e2proto.addresses import Endpoint, bind_bus
from e2proto.encryption import HandshakeError, check_curve, check_tls
from e2proto.errors import InputError, RunError
from e2proto.lab import SERVICE, python_name
from e2proto.v1.lab_pb2 import GetTruthRequest, GetTruthResponse
from e2sim.server.lab_service import lab_service
from ric.smo.liaison import Liaison
from riclab.cli.serve.links import LinkSecurity
from riclab.deploy import keys

ANY_PORT = Endpoint("127.0.0.1", 0)


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def ours(tmp_path):
    keys.create_keys(tmp_path / "ours")
    return tmp_path / "ours"


@pytest.fixture
def theirs(tmp_path):
    keys.create_keys(tmp_path / "theirs")
    return tmp_path / "theirs"


def serve_lab(stack, secrets):
    """Its address. With no secrets, it speaks plain text."""
    methods = {python_name(method): lambda _: GetTruthResponse(network="here") for method in SERVICE.methods}
    server = grpc.server(ThreadPoolExecutor(1), [lab_service(SimpleNamespace(**methods), "token", Lock())])
    port = rpc.listen(server, ANY_PORT, "the Lab", secrets and keys.read_certificate(secrets, keys.LAB))
    server.start()
    stack.callback(server.stop, None)
    return Endpoint("127.0.0.1", port)


def serve_bus(stack, secrets):
    router = stack.enter_context(stack.enter_context(zmq.Context()).socket(zmq.ROUTER))
    return Endpoint("127.0.0.1", bind_bus(router, ANY_PORT, secrets and keys.read_curve_key(secrets)))


def ask(peer):
    with rpc.connect_lab(peer, "token", 10) as lab:
        return lab.get_truth(GetTruthRequest()).network


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_keys_are_private_and_are_made_once(ours):
    before = contents(ours)
    assert {stat.S_IMODE(path.stat().st_mode) for path in before} == {0o666 if os.name == "nt" else 0o600}
    assert len({before[path] for path in ours.rglob("tls.key")}) == 3
    keys.create_keys(ours)
    assert contents(ours) == before


def test_a_host_with_copies_keeps_trusting_the_rics_certificate(ours, tmp_path):
    shutil.copytree(ours / "agent", tmp_path / "copies" / "agent")
    keys.create_keys(tmp_path / "copies")
    assert keys.read_trust(tmp_path / "copies", keys.E2) == keys.read_trust(ours, keys.E2)


@pytest.mark.parametrize(
    ("host", "plaintext", "encrypts"),
    [
        ("127.0.0.1", False, False),
        ("localhost", False, False),
        ("::1", False, False),
        ("0.0.0.0", False, True),
        ("::", False, True),
        ("192.0.2.1", False, True),
        ("0.0.0.0", True, False),
    ],
)
def test_a_link_is_encrypted_off_loopback(ours, host, plaintext, encrypts):
    links = LinkSecurity(ours, plaintext)
    endpoint = Endpoint(host, 1)
    assert bool(links.certificate(keys.API, endpoint)) == encrypts
    assert bool(links.curve_key(endpoint)) == encrypts
    for peer in (links.e2, links.lab, links.bus):
        assert bool(peer(str(endpoint)).endpoint.trust) == encrypts


def test_secrets_with_no_keys_serve_on_loopback_and_say_what_is_needed_elsewhere(tmp_path):
    links = LinkSecurity(tmp_path, plaintext=False)
    assert links.e2("127.0.0.1:1").endpoint.trust is None
    with pytest.raises(InputError, match=r"agent.ca\.crt, which is missing.*riclab serve secrets.*--plaintext"):
        links.e2("192.0.2.1:1")


def test_damaged_keys_are_named_and_not_shown(ours, theirs):
    shutil.copy(theirs / "api" / "tls.key", ours / "api")
    with pytest.raises(InputError, match="not a certificate and its key"):
        keys.read_certificate(ours, keys.API)
    (ours / "lab" / "ca.crt").write_text("hello")
    with pytest.raises(InputError, match=r"ca\.crt holds no certificate"):
        keys.read_trust(ours, keys.LAB)
    for text in ("short", "a" * 35, "#" * 40, "é" * 40):
        (ours / "bus" / "curve.key").write_text(text, encoding="utf-8")
        with pytest.raises(InputError, match=r"curve\.key is no CURVE key") as refusal:
            keys.read_curve_key(ours)
        assert text not in str(refusal.value).partition("curve.key")[2]


@pytest.mark.parametrize("encrypted", [True, False])
def test_a_service_on_loopback_is_dialled_as_it_speaks(stack, ours, encrypted):
    links = LinkSecurity(ours, plaintext=False)
    secrets = ours if encrypted else None
    assert ask(links.lab(str(serve_lab(stack, secrets)))) == "here"
    broker = links.bus(str(serve_bus(stack, secrets)))
    broker.look_again(check_curve, "broker")
    assert broker.public_key == (keys.read_bus_trust(ours).key if encrypted else "")


def test_the_smo_gives_xapps_the_key_of_a_broker_that_it_has_not_yet_heard_from(stack, ours):
    broker = LinkSecurity(ours, plaintext=False).bus(str(serve_bus(stack, ours)))
    assert Liaison(None, broker, "key").public_key() == keys.read_bus_trust(ours).key


def test_a_service_off_loopback_cannot_talk_its_client_out_of_encryption(stack, ours, monkeypatch):
    monkeypatch.setattr(Endpoint, "is_loopback", False)
    links = LinkSecurity(ours, plaintext=False)
    with pytest.raises(RunError, match="expects plain text, but this side speaks TLS"):
        ask(links.lab(str(serve_lab(stack, None))))
    broker = links.bus(str(serve_bus(stack, None)))
    with pytest.raises(HandshakeError, match="expects plain text, but this side speaks CURVE"):
        broker.look_again(check_curve, "broker")
    assert broker.public_key


def test_a_client_in_plain_text_is_told_that_the_service_encrypts(stack, ours):
    links = LinkSecurity(ours, plaintext=True)
    with pytest.raises(RunError, match=r"emulator at .* expects TLS, but this side speaks plain text.*--plaintext"):
        ask(links.lab(str(serve_lab(stack, ours))))
    with pytest.raises(HandshakeError, match="expects CURVE encryption, but this side speaks plain text"):
        links.bus(str(serve_bus(stack, ours))).look_again(check_curve, "broker")


def test_another_rics_keys_are_refused(stack, ours, theirs):
    with pytest.raises(RunError, match=r"certificate of the emulator .* is refused"):
        ask(LinkSecurity(ours, plaintext=False).lab(str(serve_lab(stack, theirs))))
    bus = serve_bus(stack, theirs)
    check_curve(bus.trusting(keys.read_bus_trust(theirs)), "broker", "")
    with pytest.raises(HandshakeError, match="has another CURVE key"):
        check_curve(bus.trusting(keys.read_bus_trust(ours)), "broker", "")


def test_a_service_that_is_down_is_not_blamed_on_encryption(stack, ours):
    closed = stack.enter_context(socket.socket())
    closed.bind(("127.0.0.1", 0))
    endpoint = Endpoint(*closed.getsockname())
    check_tls(endpoint.trusting(keys.read_trust(ours, keys.LAB)), "emulator", "")
    check_curve(endpoint.trusting(keys.read_bus_trust(ours)), "broker", "")
    with pytest.raises(RunError, match="does not answer"):
        ask(LinkSecurity(ours, plaintext=False).lab(str(endpoint)))


def issue(subject, key, issuer, issuers_key, extension):
    now = datetime.datetime.now(datetime.UTC)
    return (
        x509.CertificateBuilder(
            issuer_name=x509.Name.from_rfc4514_string(f"CN={issuer}"),
            subject_name=x509.Name.from_rfc4514_string(f"CN={subject}"),
            public_key=key.public_key(),
            serial_number=x509.random_serial_number(),
            not_valid_before=now - datetime.timedelta(hours=1),
            not_valid_after=now + datetime.timedelta(hours=1),
        )
        .add_extension(extension, critical=False)
        .sign(issuers_key, hashes.SHA256())
        .public_bytes(serialization.Encoding.PEM)
    )


def test_a_users_own_certificate_must_be_for_the_host_that_is_dialled(stack, ours):
    authority = ec.generate_private_key(ec.SECP256R1())
    key = ec.generate_private_key(ec.SECP256R1())
    names = x509.SubjectAlternativeName([x509.DNSName("localhost"), x509.DNSName(keys.OWN_NAME)])
    lab = ours / "lab"
    (lab / "ca.crt").write_bytes(issue("Uni", authority, "Uni", authority, x509.BasicConstraints(True, None)))
    (lab / "tls.crt").write_bytes(issue("emulator", key, "Uni", authority, names))
    pem = (serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    (lab / "tls.key").write_bytes(key.private_bytes(*pem))
    port = serve_lab(stack, ours).port
    links = LinkSecurity(ours, plaintext=False)
    assert ask(links.lab(f"localhost:{port}")) == "here"
    with pytest.raises(RunError, match=r"is refused: .*not valid for '127\.0\.0\.1'"):
        ask(links.lab(f"127.0.0.1:{port}"))
