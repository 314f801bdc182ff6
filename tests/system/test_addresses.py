"""IPv6 literals, and names, wherever a host is given."""

import json
import socket
from contextlib import ExitStack

import pytest

from e2proto.addresses import Endpoint, listening_socket
from e2proto.broker_client import ask_broker
from e2proto.encryption import Peer
from e2proto.errors import InputError
from e2proto.operator import operator_request
from e2proto.rpc import connect_lab
from e2proto.v1.lab_pb2 import GetTruthRequest
from riclab.deploy.login import Login
from riclab.deploy.secrets import create_secrets, read_secret
from tests.support import background, eventually


@pytest.fixture
def ipv6():
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("needs an IPv6 loopback address")


@pytest.mark.slow
@pytest.mark.parametrize(("host", "dialled"), [("::1", "[::1]"), ("localhost", "localhost")])
def test_the_broker_and_the_emulator_listen_and_are_reached(ipv6, tmp_path, host, dialled):
    create_secrets(tmp_path)
    with ExitStack() as stack:

        def serve(*arguments):
            service = background("serve", *arguments, "--secrets", tmp_path, "--host", host, stderr=None)
            ports = json.loads(stack.enter_context(service).stdout.readline())
            return {purpose: Endpoint.parse(f"{dialled}:{port}", purpose) for purpose, port in ports.items()}

        broker = serve("broker", "--e2-port", 0, "--bus-port", 0)
        emulator = serve("emulator", "hex", "--ric", str(broker["e2"]), "--lab-port", 0)
        status = operator_request(read_secret(tmp_path, "bus"))
        assert eventually(lambda: ask_broker(broker["bus"], status, 10).networks)[0].name == "hex"
        lab = stack.enter_context(connect_lab(Peer(emulator["lab"]), read_secret(tmp_path, "lab"), 10))
        assert lab.get_truth(GetTruthRequest()).speed == 1


@pytest.mark.parametrize("host", ["::1", "[::1]"])
def test_a_listening_socket_takes_a_literal_with_or_without_brackets(ipv6, host):
    with listening_socket(Endpoint(host, 0), "a test") as listener:
        assert listener.getsockname()[0] == "::1"


def test_the_bus_of_an_ipv6_url_keeps_its_brackets(monkeypatch):
    monkeypatch.setenv("RICLAB_URL", "http://[::1]:8080")
    monkeypatch.setenv("RICLAB_TOKEN", "token")
    assert Login.current().bus == "[::1]:4560"


@pytest.mark.parametrize("address", ["[::1]:4560", "127.0.0.1:0", "broker:65535"])
def test_an_endpoint_reads_as_it_was_written(address):
    assert str(Endpoint.parse(address, "bus")) == address


@pytest.mark.parametrize("address", ["", "broker", ":4560", "broker:", "broker:65536", "tcp://broker:4560", "[::1]"])
def test_an_address_without_a_host_and_a_port_is_refused(address):
    with pytest.raises(InputError, match="not of the form host:port"):
        Endpoint.parse(address, "bus")
